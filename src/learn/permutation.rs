//! Permutation tests that shuffle labels as the study's design demands.

use itertools::Itertools;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use statrs::function::factorial::ln_factorial;
use utoipa::ToSchema;

use super::{Class, Factor, Study, generator};

/// Scores closer than this count as equal.
const TOLERANCE: f64 = 1e-9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    /// Each group has one label, and labels are shuffled among groups.
    BetweenGroups,
    /// Labels are shuffled among each group's own recordings.
    WithinGroups,
    /// As within groups, but some have one label only, and cannot contribute.
    Mixed,
    /// Each stimulus has one label, and labels are shuffled among stimuli.
    BetweenStimuli,
    /// The label goes with both groups and stimuli. Each is tested, and the larger p-value counts.
    BetweenGroupsAndStimuli,
}

#[derive(Debug, Clone)]
pub struct PermutationTest {
    pub design: Design,
    /// Whether labels stay inside the user's folds.
    pub within_folds: bool,
    /// The true labels, then the shuffled ones.
    pub labellings: Vec<Vec<Class>>,
    /// Whether every possible labelling is listed.
    pub exact: bool,
    /// How many shuffled labellings each way of shuffling gave.
    batches: Vec<usize>,
}

impl PermutationTest {
    /// `given_folds` may have been dealt class by class, which would favour the true labels over free shuffles.
    pub fn new(study: &Study, given_folds: Option<&Factor>, permutations: usize, seed: u64) -> Self {
        let (design, schemes) = schemes(study);
        let labellings = vec![study.labels.clone()];
        let mut test = Self { design, within_folds: false, labellings, exact: permutations > 0, batches: Vec::new() };
        for mut scheme in schemes.into_iter().filter(|_| permutations > 0) {
            test.within_folds |= given_folds.is_some_and(|folds| scheme.confine_to(folds, &study.labels));
            let (labellings, exact) = scheme.labellings(&study.labels, permutations, seed);
            test.exact &= exact;
            test.batches.push(labellings.len());
            test.labellings.extend(labellings);
        }
        test
    }

    /// The number of shuffled labellings behind the p-value.
    pub fn permutations(&self) -> usize {
        self.batches.iter().copied().min().unwrap_or(0)
    }

    /// The p-value, given a score for each of [`Self::labellings`]. None if no permutations were asked for.
    pub fn p_value(&self, scores: &[f64]) -> Option<f64> {
        let mut shuffled = scores[1..].iter();
        let of_batch = |&batch: &usize| {
            let as_good = shuffled.by_ref().take(batch).filter(|score| **score >= scores[0] - TOLERANCE).count();
            (1 + as_good) as f64 / (1 + batch) as f64
        };
        self.batches.iter().map(of_batch).max_by(f64::total_cmp)
    }

    pub fn smallest_p(&self) -> Option<f64> {
        (!self.batches.is_empty()).then(|| 1.0 / (1 + self.permutations()) as f64)
    }
}

fn schemes(study: &Study) -> (Design, Vec<Scheme>) {
    let anywhere = Factor::new(&vec![0; study.rows()]);
    let among = |units: &Factor| Scheme { units: units.clone(), strata: anywhere.clone() };
    let between_groups = study.groups.determines(&study.labels);
    match study.crossed_stimuli().filter(|stimuli| stimuli.determines(&study.labels)) {
        Some(stimuli) if between_groups => {
            (Design::BetweenGroupsAndStimuli, vec![among(&study.groups), among(stimuli)])
        }
        Some(stimuli) => {
            (Design::BetweenStimuli, vec![Scheme { units: stimuli.clone(), strata: stimuli.joined(&study.groups) }])
        }
        None if between_groups => (Design::BetweenGroups, vec![among(&study.groups)]),
        None => {
            let own_stimuli = study.held_out_stimuli.as_ref().filter(|stimuli| stimuli.determines(&study.labels));
            let scheme =
                Scheme { units: own_stimuli.unwrap_or(&study.recordings).clone(), strata: study.groups.clone() };
            (if groups_with_one_label(study) == 0 { Design::WithinGroups } else { Design::Mixed }, vec![scheme])
        }
    }
}

pub fn groups_with_one_label(study: &Study) -> usize {
    study.groups.members().iter().filter(|rows| rows.iter().map(|&row| study.labels[row]).all_equal()).count()
}

/// A unit's rows share a label, and units trade labels only within their stratum.
struct Scheme {
    units: Factor,
    strata: Factor,
}

impl Scheme {
    /// Keeps labels within folds, unless most folds hold one label, so that nothing could move.
    fn confine_to(&mut self, folds: &Factor, labels: &[Class]) -> bool {
        let mixed = folds.members().into_iter().filter(|rows| !rows.iter().map(|&row| labels[row]).all_equal());
        let confines = 2 * mixed.map(|rows| rows.len()).sum::<usize>() >= labels.len()
            && self.units.determines(&folds.of_row)
            && !self.strata.determines(&folds.of_row);
        if confines {
            self.strata = Factor::new(&self.strata.of_row.iter().zip(&folds.of_row).collect_vec());
        }
        confines
    }

    /// All other labellings if there are at most `wanted`, or else that many random ones.
    fn labellings(&self, labels: &[Class], wanted: usize, seed: u64) -> (Vec<Vec<Class>>, bool) {
        let mut dealt: Vec<Vec<Class>> = vec![Vec::new(); self.strata.levels];
        let mut places = Vec::new();
        for rows in self.units.members() {
            let stratum = self.strata.of_row[rows[0]];
            places.push((stratum, dealt[stratum].len()));
            dealt[stratum].push(labels[rows[0]]);
        }
        let by_row = |dealt: &[Vec<Class>]| {
            self.units.of_row.iter().map(|&unit| dealt[places[unit].0][places[unit].1]).collect_vec()
        };

        let ln_orders = |hand: &Vec<Class>| {
            let repeats = hand.iter().sorted().dedup_with_count().map(|(count, _)| ln_factorial(count as u64));
            ln_factorial(hand.len() as u64) - repeats.sum::<f64>()
        };
        let others = dealt.iter().map(ln_orders).sum::<f64>().exp().round() - 1.0;
        let exact = others <= wanted as f64;
        let mut random = generator(seed, 3);
        let next = |_| {
            if exact {
                // An odometer: a stratum that wraps round carries to the next.
                dealt.iter_mut().any(|hand| next_order(hand));
            } else {
                dealt.iter_mut().for_each(|hand| hand.shuffle(&mut random));
            }
            by_row(&dealt)
        };
        ((0..if exact { others as usize } else { wanted }).map(next).collect(), exact)
    }
}

/// Steps to the next distinct order. After the last it returns to the first, and gives false.
fn next_order(hand: &mut [Class]) -> bool {
    let pivot = hand.windows(2).rposition(|pair| pair[0] < pair[1]);
    if let Some(pivot) = pivot {
        let successor = hand.iter().rposition(|class| *class > hand[pivot]).unwrap_or(pivot);
        hand.swap(pivot, successor);
    }
    hand[pivot.map_or(0, |pivot| pivot + 1)..].reverse();
    pivot.is_some()
}
