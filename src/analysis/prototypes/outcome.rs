//! The result: each way's held-out error, and the set that we recommend.

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::material::Material;
use super::wording;
use crate::dataset::LeftOut;
use crate::gesture::evaluate::{Split, Study, Tally, Tested};
use crate::gesture::recognizer::{Kind, Rotation};
use crate::gesture::select::Method;
use crate::learn::{Factor, score};

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = PrototypesResult)]
pub struct Outcome {
    /// The gestures used. Each is tested once in every repeat.
    pub n: usize,
    pub participants: usize,
    pub classes: Vec<String>,
    pub split: Split,
    /// Whom or what the errors hold for.
    pub generalises_to: &'static str,
    pub recommended: Recommended,
    pub errors: Vec<Row>,
    pub rotations: Vec<Limits>,
    /// In gestures.
    pub left_out: LeftOut,
    pub notes: Vec<String>,
}

/// One recognizer with one way to get its templates. Errors and reductions are fractions.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = PrototypeError)]
pub struct Row {
    pub recognizer: Kind,
    /// `full` for the whole training set.
    #[serde(serialize_with = "method_or_full")]
    #[schema(value_type = String)]
    pub method: Option<Method>,
    /// Null for the whole training set.
    pub k: Option<usize>,
    pub error: f64,
    /// 95%, from the spread between writers.
    pub interval: [f64; 2],
    /// (random − this) / (random − full) at equal k. Null where random is no worse than full.
    pub error_reduction: Option<f64>,
    /// The share of the full set's bytes that is saved.
    pub memory_reduction: f64,
    /// The mean number of templates in a training set.
    pub templates: f64,
}

/// The smallest set whose error is within one standard error of the best set's, chosen again from everyone.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = RecommendedPrototypes)]
pub struct Recommended {
    pub recognizer: Kind,
    pub method: Method,
    pub k: usize,
    pub max_rotation: Rotation,
    pub prototypes: usize,
    /// Its entry in `errors`, which flatters a little, as it was picked for being low.
    pub error: f64,
    pub interval: [f64; 2],
    /// The error when each writer gets the set that the other writers' errors would recommend.
    pub error_with_choice: f64,
    pub memory_reduction: f64,
}

/// The limits on rotation of a recognizer that turns gestures.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = RotationLimits)]
pub struct Limits {
    pub recognizer: Kind,
    /// With everyone as the training set.
    pub max_rotation: Rotation,
    pub by_split: Vec<Rotation>,
}

pub fn method_name(method: Option<Method>) -> String {
    method.map_or("full".into(), |method| method.to_string())
}

fn method_or_full<S: serde::Serializer>(method: &Option<Method>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&method_name(*method))
}

impl Outcome {
    /// Also gives, for each gesture, the share of its tests that the recommended set got wrong.
    pub fn new<'a>(material: &Material, study: &Study, tested: &'a [Tested]) -> (Self, &'a [f64]) {
        let units = material.units();
        let arms =
            tested.iter().flat_map(|tested| tested.tallies.iter().map(move |tally| (tested, tally))).collect_vec();
        let errors: Vec<Row> = arms.par_iter().map(|(tested, tally)| Row::new(tested, tally, &units)).collect();

        let candidate = |(row, (_, tally)): (usize, &(_, &Tally))| {
            let (method, k) = tally.arm.filter(|(method, _)| study.methods.contains(method))?;
            Some(Candidate { row, method, k, wrong: sums(&tally.wrong, &units) })
        };
        let candidates = arms.iter().enumerate().filter_map(candidate).collect_vec();
        let sizes = sums(&vec![1.0; material.gestures.len()], &units);
        let &Candidate { row, method, k, .. } = recommend(&candidates, &sizes, |_| true);
        let (Row { recognizer, error, interval, memory_reduction, .. }, (winner, tally)) = (&errors[row], arms[row]);
        let recommended = Recommended {
            recognizer: *recognizer,
            method,
            k,
            max_rotation: winner.recognizer.rotation,
            prototypes: study.refit_size(&material.corpus(), k),
            error: *error,
            interval: *interval,
            error_with_choice: error_with_choice(&candidates, &sizes),
            memory_reduction: *memory_reduction,
        };
        let limits = |Tested { recognizer, rotations, .. }: &Tested| {
            let (max_rotation, by_split) = (recognizer.rotation, rotations.clone());
            recognizer.kind.turns().then_some(Limits { recognizer: recognizer.kind, max_rotation, by_split })
        };
        let outcome = Self {
            n: material.gestures.len(),
            participants: material.writers.levels,
            classes: material.class_names.iter().map(ToString::to_string).collect(),
            split: study.split,
            generalises_to: match (study.split, material.writers.levels) {
                (Split::Participants, _) => "new writers",
                (Split::Random, 1) => "new gestures by the same writer",
                (Split::Random, _) => "new gestures by the same writers",
            },
            notes: wording::notes(material, study, &errors),
            recommended,
            errors,
            rotations: tested.iter().filter_map(limits).collect(),
            left_out: material.left_out.clone(),
        };
        (outcome, &tally.wrong)
    }

    pub fn row(&self, recognizer: Kind, method: Option<Method>, k: Option<usize>) -> &Row {
        let found = self.errors.iter().find(|row| (row.recognizer, row.method, row.k) == (recognizer, method, k));
        found.expect("the full set and random selection are always measured")
    }
}

impl Row {
    fn new(tested: &Tested, tally: &Tally, units: &Factor) -> Self {
        let full = &tested.tallies[0];
        let random =
            tally.arm.and_then(|(_, k)| tested.tallies.iter().find(|other| other.arm == Some((Method::Random, k))));
        let error = tally.error();
        Self {
            recognizer: tested.recognizer.kind,
            method: tally.arm.map(|(method, _)| method),
            k: tally.arm.map(|(_, k)| k),
            error,
            interval: score::interval_of_share(&tally.wrong, &[units]),
            error_reduction: random.map(Tally::error).and_then(|random| {
                // Sums of tenths may differ in their last bits, where the errors are really equal.
                Some(random - full.error()).filter(|&room| room > 1e-12).map(|room| (random - error) / room)
            }),
            memory_reduction: 1.0 - tally.bytes / full.bytes,
            templates: tally.templates,
        }
    }
}

/// A row that may be recommended, with its errors summed for each unit.
struct Candidate {
    row: usize,
    method: Method,
    k: usize,
    wrong: Vec<f64>,
}

fn sums(values: &[f64], units: &Factor) -> Vec<f64> {
    let mut sums = vec![0.0; units.levels];
    units.of_row.iter().zip(values).for_each(|(&unit, value)| sums[unit] += value);
    sums
}

/// The one-standard-error rule (Breiman and others, 1984), on the units that `count`.
fn recommend<'a>(candidates: &'a [Candidate], sizes: &[f64], counts: impl Fn(usize) -> bool) -> &'a Candidate {
    let units = (0..sizes.len()).filter(|&unit| counts(unit)).collect_vec();
    let total = |values: &[f64]| units.iter().map(|&unit| values[unit]).sum::<f64>();
    let mut ranked = candidates.iter().map(|candidate| (total(&candidate.wrong), candidate)).collect_vec();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (least, best) = ranked[0];
    let (error, count) = (least / total(sizes), units.len() as f64);
    let squares: f64 = units.iter().map(|&unit| (best.wrong[unit] - error * sizes[unit]).powi(2)).sum();
    let margin = (squares * count / (count - 1.0).max(1.0)).sqrt();
    let near = ranked.iter().take_while(|(wrong, _)| *wrong <= least + margin);
    near.map(|&(_, candidate)| candidate).min_by_key(|candidate| candidate.k).unwrap_or(best)
}

fn error_with_choice(candidates: &[Candidate], sizes: &[f64]) -> f64 {
    /// Past this many, units are left out in groups.
    const MOST_GROUPS: usize = 20;
    let of_group = |group: usize| {
        let chosen = recommend(candidates, sizes, |unit| unit % MOST_GROUPS != group);
        chosen.wrong.iter().skip(group).step_by(MOST_GROUPS).sum::<f64>()
    };
    (0..sizes.len().min(MOST_GROUPS)).map(of_group).sum::<f64>() / sizes.iter().sum::<f64>()
}
