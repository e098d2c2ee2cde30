//! What every classifier shares: its parameters, the study's design, and the verdict with its figures and wording.
//!
//! An analysis flattens [`Validation`] into its parameters and [`Verdict`] into its result. In between, it makes an
//! [`Evaluation`], predicts every labelling of its permutation test under its splits, and hands the answers back.

mod artifacts;
mod evaluation;
mod figures;
mod verdict;
mod wording;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use artifacts::Extra;
pub use evaluation::{Cases, Evaluation};
pub use verdict::Verdict;

use crate::error::{Error, Result};
use crate::learn::one_vs_one::{ClassWeight, Solver};

const MOST_PERMUTATIONS: usize = 99_999;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Validation {
    /// The column to predict. By default `label`, else `stimulus`.
    pub label: Option<String>,
    /// The column whose groups are never on both sides of a split, or `none`. By default `participant` or `person`.
    pub group: Option<String>,
    /// How many folds the groups are dealt into. By default 10, or the number of groups if that is less.
    /// `document_type` leaves out one group at a time.
    #[schema(minimum = 2, maximum = 200)]
    pub folds: Option<usize>,
    /// A column that gives the folds, in place of `folds`.
    pub fold_column: Option<String>,
    /// Groups that keep their fold from an earlier run, such as `{"P01": 0}`. The others fill the smallest folds.
    pub kept_folds: BTreeMap<String, usize>,
    /// Whether to test on stimuli that training never saw. By default on where each stimulus has one label and each
    /// class four or more stimuli, unless `fold_column` is given.
    pub hold_out_stimuli: Option<bool>,
    /// `balanced` gives each class the same total cost, however many rows it has.
    pub class_weight: ClassWeight,
    /// How many times labels are shuffled for the p-value. By default 999, on larger jobs 199, and past that none.
    #[schema(maximum = 99999)]
    pub permutations: Option<usize>,
    /// `linfa` fits the same models with linfa-svm, as an independent check on small data.
    pub solver: Solver,
    /// Decides the folds and the shuffles.
    pub seed: u64,
}

impl Validation {
    /// Fills in `permutations`, and gives it. `work` is what one more labelling costs, worked out from the job's
    /// sizes alone, in units of about a second on one core.
    pub fn settle_permutations(&mut self, work: f64) -> Result<usize> {
        let by_size = match work {
            _ if self.solver == Solver::Linfa => 0,
            ..=0.03 => 999,
            ..=0.5 => 199,
            _ => 0,
        };
        match *self.permutations.get_or_insert(by_size) {
            permutations @ ..=MOST_PERMUTATIONS => Ok(permutations),
            _ => Err(Error::parameter("permutations", format!("the limit is {MOST_PERMUTATIONS}."))),
        }
    }

    /// The parameters that name a column, each with the column, once an [`Evaluation`] has filled them in.
    pub fn columns(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let named = [("label", &self.label), ("group", &self.group), ("fold_column", &self.fold_column)];
        let columns = named.into_iter().filter_map(|(parameter, name)| Some((parameter, name.as_deref()?)));
        columns.filter(|named| *named != ("group", evaluation::NO_GROUPS))
    }
}
