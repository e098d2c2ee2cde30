//! Nested selection: each outer split picks a candidate by cross-validation on its own training rows.
//!
//! Two things keep it cheap, and neither changes the answer. The model that leaves out folds i and j serves
//! both of them. And a candidate is dropped once it has more errors than the best so far has in all.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use itertools::Itertools;

use super::Class;
use super::smo::SIDE_BY_SIDE;
use super::splits::{Splits, Task, class_counts};

/// The inner fits of all outer splits.
#[derive(Debug)]
pub struct Nest<'a> {
    splits: &'a Splits,
    pub(super) fits: Vec<InnerFit>,
}

#[derive(Debug)]
pub(super) struct InnerFit {
    pub(super) train: Vec<bool>,
    /// Outer splits, each with the block on which it tests this model.
    pub(super) serves: Vec<(usize, usize)>,
}

/// The best candidate so far in each outer split, for one labelling. Threads may offer candidates in any order.
#[derive(Debug)]
pub struct Contest<'a> {
    labels: &'a [Class],
    /// For each outer split, what an error in each class costs.
    penalties: Vec<Vec<u64>>,
    leaders: Mutex<Vec<Leader>>,
}

#[derive(Debug, Clone)]
struct Leader {
    /// Inner errors, then the candidate's number: ties go to the first.
    rank: (u64, usize),
    predictions: Vec<Class>,
}

impl<'a> Nest<'a> {
    pub fn new(splits: &'a Splits) -> Self {
        let mut fits: BTreeMap<_, InnerFit> = BTreeMap::new();
        let blocks = 0..splits.outer.len();
        for (outer, block) in
            blocks.clone().cartesian_product(blocks).filter(|&(outer, block)| splits.trains_on(outer, block))
        {
            let (a, b) = (&splits.outer[outer], &splits.outer[block]);
            // In order of distance round the circle, all outer splits gather their errors at the same pace.
            let gap = a.folds.0.abs_diff(b.folds.0);
            let left_out = (
                a.folds.0.min(b.folds.0),
                a.folds.0.max(b.folds.0),
                a.folds.1.min(b.folds.1),
                a.folds.1.max(b.folds.1),
            );
            let fit = fits.entry((gap.min(splits.folds.levels - gap), left_out)).or_insert_with(|| InnerFit {
                train: a.train.iter().zip(&b.train).map(|(a, b)| a & b).collect(),
                serves: Vec::new(),
            });
            fit.serves.push((outer, block));
        }
        Self { splits, fits: fits.into_values().collect() }
    }

    /// Whether every outer split has two or more folds to cross-validate on.
    pub fn serves_all(splits: &Splits) -> bool {
        let folds_in =
            |train: &[bool]| splits.folds.of_row.iter().zip(train).filter(|(_, trains)| **trains).unique().count();
        splits.outer.iter().all(|split| folds_in(&split.train) >= 2)
    }

    /// With `balanced`, candidates are ranked by balanced accuracy, and otherwise by plain accuracy.
    pub fn contest<'l>(&self, labels: &'l [Class], classes: usize, balanced: bool) -> Contest<'l> {
        let penalty = |count: usize| if balanced { (1 << 40) / count.max(1) as u64 } else { 1 };
        let of_split = |train| class_counts(labels, classes, train).into_iter().map(penalty).collect();
        let nobody = Leader { rank: (u64::MAX, usize::MAX), predictions: Vec::new() };
        Contest {
            labels,
            penalties: self.splits.outer.iter().map(|split| of_split(&split.train)).collect(),
            leaders: Mutex::new(vec![nobody; self.splits.outer.len()]),
        }
    }

    /// Enters a candidate in `contests`, which share their labels.
    ///
    /// `predict` fits the candidate for each of some tasks, and gives its classes for their test rows.
    pub fn offer(&self, contests: &[&Contest], candidate: usize, mut predict: impl FnMut(&[Task]) -> Vec<Vec<Class>>) {
        let Some(first) = contests.first() else { return };
        let outer = &self.splits.outer;
        let to_beat = |split: usize| contests.iter().map(|contest| contest.leaders()[split].rank).max();
        let to_beat: Vec<_> = (0..outer.len()).filter_map(to_beat).collect();
        let (mut errors, mut fits) = (vec![0; outer.len()], self.fits.iter());
        loop {
            let contending = |split: usize| (errors[split], candidate) < to_beat[split];
            let needed = fits.by_ref().filter_map(|fit| {
                let served = fit.serves.iter().copied().filter(|&(split, _)| contending(split)).collect_vec();
                let test = served.iter().flat_map(|&(_, block)| &outer[block].test).copied().collect_vec();
                (!served.is_empty()).then_some((fit, served, test))
            });
            let batch = needed.take(SIDE_BY_SIDE).collect_vec();
            if batch.is_empty() {
                break;
            }
            let tasks = batch.iter().map(|(fit, _, test)| Task { train: &fit.train, test }).collect_vec();
            for ((_, served, _), guesses) in batch.iter().zip(predict(&tasks)) {
                let mut guesses = guesses.into_iter();
                for &(split, block) in served {
                    let answers = outer[block].test.iter().map(|&row| first.labels[row]).zip(&mut guesses);
                    let penalty =
                        |(truth, guess)| u64::from(truth != guess) * first.penalties[split][usize::from(truth)];
                    errors[split] += answers.map(penalty).sum::<u64>();
                }
            }
        }
        let won = (0..outer.len()).filter(|&split| (errors[split], candidate) < to_beat[split]).collect_vec();
        for (&split, predictions) in
            won.iter().zip(predict(&won.iter().map(|&split| outer[split].task()).collect_vec()))
        {
            let entrant = Leader { rank: (errors[split], candidate), predictions };
            for contest in contests {
                let leader = &mut contest.leaders()[split];
                if entrant.rank < leader.rank {
                    *leader = entrant.clone();
                }
            }
        }
    }

    /// Each row's class according to its split's winner.
    pub fn predictions(&self, contest: &Contest) -> Vec<Class> {
        let leaders = contest.leaders();
        self.splits.pooled(|split, _| leaders[split].predictions.clone())
    }
}

impl Contest<'_> {
    /// Each outer split's winner.
    pub fn picks(&self) -> Vec<usize> {
        self.leaders().iter().map(|leader| leader.rank.1).collect()
    }

    fn leaders(&self) -> MutexGuard<'_, Vec<Leader>> {
        self.leaders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
