//! Measures on areas of interest: dwell, visits, transitions and their entropies. What is undefined is None.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::dataset::Fixation;

/// How one scanpath met one area.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Dwell {
    pub count: usize,
    /// Runs of consecutive fixations in the area.
    pub visits: usize,
    /// Without the saccades in between.
    pub dwell_ms: Option<f64>,
    /// Of all fixation time, in any area or none.
    pub share: Option<f64>,
    pub time_to_first_ms: Option<f64>,
    pub first_duration_ms: Option<f64>,
}

impl Dwell {
    /// `inside` says for each fixation whether it lies in the area.
    pub fn new(fixations: &[Fixation], inside: &[bool], stimulus_onset_ms: f64) -> Self {
        let own = || fixations.iter().zip(inside).filter(|(_, inside)| **inside).map(|(fixation, _)| fixation);
        let total: f64 = fixations.iter().map(|fixation| fixation.duration_ms).sum();
        let dwell_ms = own().fold(0.0, |sum, fixation| sum + fixation.duration_ms);
        let first = own().next();
        Self {
            dwell_ms: defined(dwell_ms).filter(|_| fixations.iter().any(|fixation| !fixation.duration_ms.is_nan())),
            share: defined(dwell_ms / total),
            time_to_first_ms: first.and_then(|first| defined(first.onset_ms - stimulus_onset_ms)).map(|ms| ms.max(0.0)),
            first_duration_ms: first.and_then(|first| defined(first.duration_ms)),
            ..Self::untimed(inside)
        }
    }

    /// For saccades, which dwell nowhere.
    pub fn untimed(inside: &[bool]) -> Self {
        let count = inside.iter().filter(|inside| **inside).count();
        Self { count, visits: inside.iter().dedup().filter(|inside| **inside).count(), ..Self::default() }
    }

    pub fn revisits(&self) -> usize {
        self.visits.saturating_sub(1)
    }
}

/// How much each area weighs in the entropies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stationary {
    #[default]
    Shares,
    Solved,
}

/// In bits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entropies {
    pub stationary: f64,
    pub transition: f64,
}

/// Counts of consecutive pairs, with a row for the area left and a column for the area reached.
#[derive(Debug, Clone, PartialEq)]
pub struct Transitions {
    areas: usize,
    counts: Vec<usize>,
    items: Vec<usize>,
}

impl Transitions {
    pub fn new(areas: usize) -> Self {
        Self { areas, counts: vec![0; areas * areas], items: vec![0; areas] }
    }

    /// Adds one scanpath, as the area of each fixation that has one. `collapse` leaves out steps within an area.
    pub fn add(&mut self, sequence: &[usize], collapse: bool) {
        sequence.iter().for_each(|&area| self.items[area] += 1);
        for [from, to] in sequence.array_windows().filter(|[from, to]| from != to || !collapse) {
            self.counts[from * self.areas + to] += 1;
        }
    }

    pub fn row(&self, from: usize) -> &[usize] {
        &self.counts[from * self.areas..][..self.areas]
    }

    /// How many steps lead from `from` to another area.
    pub fn exits(&self, from: usize) -> usize {
        self.row(from).iter().sum::<usize>() - self.row(from)[from]
    }

    /// Each step's share of those from the same area: NaN if there are none.
    pub fn probabilities(&self, from: usize) -> impl Iterator<Item = f64> {
        let total = self.row(from).iter().sum::<usize>() as f64;
        self.row(from).iter().map(move |&count| count as f64 / total)
    }

    /// An area that is never left leads everywhere alike.
    fn chances(&self, from: usize) -> impl Iterator<Item = f64> {
        self.probabilities(from).map(|share| if share.is_nan() { 1.0 / self.areas as f64 } else { share })
    }

    /// None if no fixation lay in an area.
    pub fn entropies(&self, stationary: Stationary) -> Option<Entropies> {
        let total = Some(self.items.iter().sum::<usize>()).filter(|&total| total > 0)? as f64;
        let weights = match stationary {
            Stationary::Shares => self.items.iter().map(|&count| count as f64 / total).collect(),
            Stationary::Solved => self.solved(),
        };
        let weighed = weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0);
        let transition = weighed.map(|(from, weight)| weight * entropy(self.chances(from))).sum();
        Some(Entropies { stationary: entropy(weights.into_iter()), transition })
    }

    /// The solution of πP = π that sums to one. For one scanpath it is unique, as every area leads to its last.
    fn solved(&self) -> Vec<f64> {
        use faer::linalg::solvers::Solve;
        let chances = (0..self.areas).map(|from| self.chances(from).collect_vec()).collect_vec();
        // Adding 1 throughout folds the sum into the equations: π(I - P + 1) = 1.
        let system =
            faer::Mat::from_fn(self.areas, self.areas, |to, from| f64::from(to == from) - chances[from][to] + 1.0);
        let solution = system.partial_piv_lu().solve(faer::Col::<f64>::ones(self.areas));
        solution.iter().map(|&weight| if weight > 1e-12 { weight } else { 0.0 }).collect()
    }
}

impl Entropies {
    /// As shares of the most that so many areas allow.
    pub fn normalised(self, areas: usize) -> Option<Self> {
        let most = (areas as f64).log2();
        (areas > 1).then(|| Self { stationary: self.stationary / most, transition: self.transition / most })
    }
}

fn entropy(shares: impl Iterator<Item = f64>) -> f64 {
    shares.filter(|share| *share > 0.0).fold(0.0, |sum, share| sum - share * share.log2())
}

fn defined(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
