//! Cross-validation splits that keep groups, and if need be stimuli, on one side.

use itertools::Itertools;
use rand::seq::SliceRandom;

use super::{Class, Factor, Study, generator};

/// Each group fold is tested once with each of these, so that every row is predicted once.
pub const STIMULUS_FOLDS: usize = 4;

/// The rows that share a group fold and a stimulus fold form a block, and each block is one split's test set.
#[derive(Debug, Clone)]
pub struct Splits {
    pub outer: Vec<Split>,
    /// The split that tests each row.
    pub blocks: Factor,
    /// Each row's group fold.
    pub folds: Factor,
    /// Whether the user made the folds, perhaps with an eye on the labels.
    pub given: bool,
}

#[derive(Debug, Clone)]
pub struct Split {
    pub train: Vec<bool>,
    pub test: Vec<usize>,
    /// The group fold, and the stimulus fold if there is one.
    pub(super) folds: (usize, Option<usize>),
}

/// Rows to fit to, and rows to classify.
#[derive(Debug, Clone, Copy)]
pub struct Task<'a> {
    pub train: &'a [bool],
    pub test: &'a [usize],
}

impl Split {
    pub fn task(&self) -> Task<'_> {
        Task { train: &self.train, test: &self.test }
    }
}

impl Splits {
    /// Deals groups into `folds` folds, blind to the labels.
    pub fn dealt(study: &Study, folds: usize, seed: u64) -> Self {
        Self::new(study, deal(&study.groups, folds, seed, 1), false, seed)
    }

    /// As [`Self::dealt`], but each group with a fold in `kept` stays there, and the others fill the smallest folds.
    pub fn dealt_around(study: &Study, folds: usize, kept: &[Option<usize>], seed: u64) -> Self {
        let mut sizes = vec![0; folds];
        kept.iter().flatten().for_each(|&fold| sizes[fold] += 1);
        let (mut fold_of_group, mut newcomers) = (kept.to_vec(), kept.iter().positions(Option::is_none).collect_vec());
        newcomers.shuffle(&mut generator(seed, 1));
        for group in newcomers {
            fold_of_group[group] = sizes.iter().position_min();
            fold_of_group[group].into_iter().for_each(|fold| sizes[fold] += 1);
        }
        Self::new(
            study,
            Factor::new(&study.groups.of_row.iter().map(|&group| fold_of_group[group]).collect_vec()),
            false,
            seed,
        )
    }

    pub fn given(study: &Study, folds: Factor, seed: u64) -> Self {
        Self::new(study, folds, true, seed)
    }

    fn new(study: &Study, folds: Factor, given: bool, seed: u64) -> Self {
        let stimulus_folds = study.crossed_stimuli().map(|stimuli| deal(stimuli, STIMULUS_FOLDS, seed, 2));
        let of_row = |row: usize| (folds.of_row[row], stimulus_folds.as_ref().map(|folds| folds.of_row[row]));
        let pairs: Vec<_> = (0..study.rows()).map(of_row).collect();
        let blocks = Factor::new(&pairs);
        let split = |test: Vec<usize>| {
            let own = pairs[test[0]];
            let train = pairs.iter().map(|other| other.0 != own.0 && (own.1.is_none() || other.1 != own.1));
            Split { train: train.collect(), test, folds: own }
        };
        Self { outer: blocks.members().into_iter().map(split).collect(), blocks, folds, given }
    }

    /// Whether split `outer` trains on the rows that split `block` tests.
    pub fn trains_on(&self, outer: usize, block: usize) -> bool {
        self.outer[outer].train[self.outer[block].test[0]]
    }

    /// Every row's prediction, from `predict`, which gives a split's for its test rows.
    pub fn pooled(&self, mut predict: impl FnMut(usize, &Split) -> Vec<Class>) -> Vec<Class> {
        let mut predictions = vec![0; self.blocks.of_row.len()];
        for (index, split) in self.outer.iter().enumerate() {
            split.test.iter().zip(predict(index, split)).for_each(|(&row, class)| predictions[row] = class);
        }
        predictions
    }
}

/// How many training rows each class has.
pub fn class_counts(labels: &[Class], classes: usize, train: &[bool]) -> Vec<usize> {
    let mut counts = vec![0; classes];
    labels.iter().zip(train).for_each(|(&class, &trains)| counts[usize::from(class)] += usize::from(trains));
    counts
}

fn deal(factor: &Factor, folds: usize, seed: u64, purpose: u64) -> Factor {
    let mut fold_of_level = (0..factor.levels).map(|position| position % folds).collect_vec();
    fold_of_level.shuffle(&mut generator(seed, purpose));
    Factor::new(&factor.of_row.iter().map(|&level| fold_of_level[level]).collect_vec())
}
