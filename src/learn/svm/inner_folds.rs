//! The fits inside each outer split's training rows, on which it chooses parameters and calibrates.

use std::ops::Range;

use itertools::Itertools;

use crate::learn::nested::Nest;
use crate::learn::splits::Splits;
use crate::learn::{Factor, Study};

/// More outer folds than this are merged into this many blocks. An outer fold's choices are cross-validated on
/// the blocks that it is not in, so that ten inner fits serve any number of folds.
pub const INNER_BLOCKS: usize = 5;

/// The inner fits of all outer splits. A *chooser* is a set of outer splits that share their inner fits.
pub(super) struct InnerFolds {
    pub fits: Vec<InnerFit>,
    pub chooser_of_split: Vec<usize>,
}

pub(super) struct InnerFit {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
    /// The stretches of `test`, each with the chooser that may look at it.
    pub serves: Vec<(usize, Range<usize>)>,
}

impl InnerFolds {
    pub fn new(study: &Study, splits: &Splits, nested: bool, seed: u64) -> Self {
        let mut folds = Self { fits: Vec::new(), chooser_of_split: (0..splits.outer.len()).collect() };
        if nested && splits.folds.levels > 2 {
            let merged = Factor::new(&splits.folds.of_row.iter().map(|fold| fold % INNER_BLOCKS).collect_vec());
            let blocks = Splits::given(study, merged, seed);
            folds.chooser_of_split = splits.outer.iter().map(|split| blocks.blocks.of_row[split.test[0]]).collect();
            for fit in Nest::new(&blocks).fits {
                folds.add(
                    &fit.train,
                    fit.serves.iter().map(|&(chooser, block)| (chooser, blocks.outer[block].test.clone())),
                );
            }
        } else if nested {
            // With two folds there is no third to test on, so each training half is dealt afresh.
            let dealt = Splits::dealt(study, INNER_BLOCKS.min(study.groups.levels), seed.wrapping_add(1));
            for ((chooser, outer), inner) in splits.outer.iter().enumerate().cartesian_product(&dealt.outer) {
                let train = outer.train.iter().zip(&inner.train).map(|(a, b)| a & b).collect_vec();
                folds.add(&train, [(chooser, inner.test.iter().copied().filter(|&row| outer.train[row]).collect())]);
            }
        }
        folds
    }

    fn add(&mut self, train: &[bool], tests: impl IntoIterator<Item = (usize, Vec<usize>)>) {
        let mut fit = InnerFit { train: marked(train), test: Vec::new(), serves: Vec::new() };
        for (chooser, rows) in tests {
            fit.serves.push((chooser, fit.test.len()..fit.test.len() + rows.len()));
            fit.test.extend(rows);
        }
        if !fit.train.is_empty() && !fit.test.is_empty() {
            self.fits.push(fit);
        }
    }

    /// Whether every outer split has held-out rows to choose and calibrate on.
    pub fn is_nested(&self) -> bool {
        let served = self.fits.iter().flat_map(|fit| &fit.serves).map(|(chooser, _)| chooser).counts();
        self.chooser_of_split.iter().all(|chooser| served.contains_key(chooser))
    }
}

pub(super) fn marked(mask: &[bool]) -> Vec<usize> {
    mask.iter().positions(|&is_in| is_in).collect()
}
