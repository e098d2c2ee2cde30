//! Do scanpaths tell the labels apart? SVMs on the n-grams of their letters.

mod best_cell;
mod cells;
mod combined;
mod cost;
mod figures;
mod model;
mod outcome;
mod patterns;
mod sweep;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::classifier::{Cases, Evaluation, Validation};
use super::{Analysis, Cost, Example, Output};
use crate::dataset::{Dataset, Kind};
use crate::error::{Error, Result};
use crate::gaze::letters::{self, Encoding, Lettering};
use crate::gaze::ngrams::Weighting;
use crate::gaze::simulate::{SCREEN, Simulation};
use crate::gaze::viewing::{Selection, Viewing};
use crate::import::File;
use crate::json::{Counts, Object, OneOrMany};
use crate::progress::Progress;
use cells::Cell;
use sweep::Sweep;

const LONGEST_NGRAM: usize = 10;
const DEFAULT_ENCODINGS: [Encoding; 7] = [
    Encoding::Grid,
    Encoding::Percentile,
    Encoding::Hotspot,
    Encoding::Amplitude,
    Encoding::AmplitudePooled,
    Encoding::Direction,
    Encoding::Duration,
];

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SequenceSvm {
    #[serde(flatten)]
    pub validation: Validation,
    #[serde(flatten)]
    pub selection: Selection,
    /// `combined` sums all cells' kernels, each weighted by how well it agrees with the training labels.
    /// `best_cell` picks one cell inside each outer fold.
    pub model: SequenceModel,
    /// How fixations become letters. By default `grid`, `percentile`, `hotspot`, `amplitude`, `amplitude_pooled`,
    /// `direction`, and `duration` if the data has durations.
    pub encodings: Option<OneOrMany<Encoding>>,
    /// The alphabet sizes to try, from 2 to 26.
    pub alphabet: Counts,
    /// The n-gram lengths to try, from 1 to 10.
    pub ngram: Counts,
    /// What an n-gram's entry in a vector is.
    pub weighting: Weighting,
    /// The SVM's cost. With `best_cell`, a list is searched along with the cells.
    pub c: OneOrMany<f64>,
    #[serde(flatten)]
    pub lettering: Lettering,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SequenceModel {
    #[default]
    Combined,
    BestCell,
}

impl Default for SequenceSvm {
    fn default() -> Self {
        Self {
            validation: Validation::default(),
            selection: Selection::default(),
            model: SequenceModel::default(),
            encodings: None,
            alphabet: Counts::Range { min: *letters::ALPHABETS.start(), max: *letters::ALPHABETS.end() },
            ngram: Counts::Range { min: 1, max: LONGEST_NGRAM },
            weighting: Weighting::default(),
            c: OneOrMany::One(1.0),
            lettering: Lettering::default(),
        }
    }
}

/// What planning finds, and a run starts from.
struct Setting<'a> {
    viewing: Viewing<'a>,
    evaluation: Evaluation,
    cells: Vec<Cell>,
}

impl SequenceSvm {
    fn settle<'a>(&mut self, dataset: &'a Dataset) -> Result<Setting<'a>> {
        let mut viewing = Viewing::new(dataset, &self.selection)?;
        let cases =
            Cases { noun: "scanpaths", table: &viewing.data.table, rows: &viewing.first_rows(), recordings: None };
        let evaluation = Evaluation::new(&mut self.validation, cases);
        // A column that varies within a scanpath is the cause of whatever else went wrong.
        self.validation.columns().try_for_each(|(parameter, name)| viewing.values(parameter, name).map(drop))?;
        let mut evaluation = evaluation?;
        viewing.keep(&evaluation.kept);
        evaluation.left_out.merge(&viewing.left_out);

        let timed = letters::has_durations(&viewing.scanpaths);
        let encodings = match &self.encodings {
            Some(given) => given.as_slice().iter().copied().unique().collect_vec(),
            None => DEFAULT_ENCODINGS.into_iter().filter(|encoding| timed || *encoding != Encoding::Duration).collect(),
        };
        if encodings.is_empty() {
            return Err(Error::parameter("encodings", "give at least one."));
        }
        encodings.iter().try_for_each(|&encoding| self.lettering.check("encodings", encoding, &viewing))?;
        let alphabets = self.alphabet.within("alphabet", letters::ALPHABETS)?;
        let drawn = self.lettering.drawn_letters(&viewing);
        let cells = cells::list(&encodings, &alphabets, drawn, &self.ngram.within("ngram", 1..=LONGEST_NGRAM)?);
        self.encodings = Some(OneOrMany::Many(encodings));
        self.check_model(&evaluation)?;
        Ok(Setting { viewing, evaluation, cells })
    }

    fn check_model(&self, evaluation: &Evaluation) -> Result<()> {
        let costs = self.c.as_slice();
        if !(1..=20).contains(&costs.len()) || !costs.iter().all(|c| (1e-4..=1e4).contains(c)) {
            return Err(Error::parameter("c", "give 1 to 20 numbers between 0.0001 and 10000."));
        }
        match self.model {
            SequenceModel::Combined if costs.len() > 1 => Err(Error::parameter(
                "c",
                "the combined model has no inner search. Give one number, or use `model`: \"best_cell\".",
            )),
            SequenceModel::BestCell if !crate::learn::nested::Nest::serves_all(&evaluation.splits) => {
                Err(Error::parameter(
                    "model",
                    "`best_cell` chooses on folds inside each training set, so it needs three or more. Use more folds, or \"combined\".",
                ))
            }
            _ => Ok(()),
        }
    }
}

impl Analysis for SequenceSvm {
    const NAME: &'static str = "sequence_svm";
    const SUMMARY: &'static str = "Do scanpaths tell tasks, stimuli or groups of people apart?";
    const KINDS: &'static [Kind] = &[Kind::Fixations, Kind::Samples];
    const MAIN: &'static [&'static str] = &["label", "frame"];

    type Outcome = outcome::SequenceOutcome;

    fn plan(&mut self, dataset: &Dataset) -> Result<Cost> {
        let setting = self.settle(dataset)?;
        cost::estimate(self, &setting)
    }

    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<Self::Outcome>> {
        let setting = self.clone().settle(dataset)?;
        let coders = cells::coders(self, &setting);
        let sweep = Sweep::new(self, &setting, &coders, progress);
        let fitted = match self.model {
            SequenceModel::Combined => combined::fit(&sweep)?,
            SequenceModel::BestCell => best_cell::fit(&sweep)?,
        };
        outcome::report(&sweep, &coders, fitted)
    }

    fn predict(&self, trained_on: &Dataset, model: &[u8], new: &Dataset, progress: &Progress) -> Result<Object> {
        serde_json::from_slice::<model::Stored>(model)?.predict(self, trained_on, new, progress)
    }

    fn example() -> Example {
        Example {
            name: "Simulated viewing study",
            files: vec![File::new("simulated_fixations.csv", Simulation::default().csv())],
            options: json!({"screen": {"width_px": SCREEN[0], "height_px": SCREEN[1]}}),
            params: json!({}),
        }
    }
}
