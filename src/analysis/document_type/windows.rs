//! The windows of all recordings, and their features.

use std::ops::Range;

use itertools::Itertools;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use crate::analysis::classifier::Evaluation;
use crate::dataset::Column;
use crate::dataset::csv::{Cell, Csv, rounded};
use crate::error::{Error, Result};
use crate::gaze::viewing::{Scanpath, Viewing};
use crate::gaze::window::{FEWEST_FIXATIONS, FeatureSet, Features, windows};
use crate::progress::Progress;

#[derive(Debug, Clone)]
pub struct Window {
    /// Among the viewing's scanpaths.
    pub path: usize,
    pub fixations: Range<usize>,
}

pub struct Windows<'a> {
    pub scanpaths: &'a [Scanpath],
    /// By recording, then in time order.
    pub all: Vec<Window>,
    /// The recordings that have too few fixations for a window.
    pub too_short: usize,
}

impl<'a> Windows<'a> {
    pub fn new(viewing: &'a Viewing, size: usize, step: usize) -> Result<Self> {
        let lengths = viewing.scanpaths.iter().map(|path| path.fixations.len());
        let long_enough = lengths.enumerate().filter(|(_, length)| *length >= FEWEST_FIXATIONS);
        let too_short = viewing.scanpaths.len() - long_enough.clone().count();
        let cut = |(path, length)| windows(length, size, step).map(move |fixations| Window { path, fixations });
        let all = long_enough.flat_map(cut).collect_vec();
        if all.is_empty() {
            return Err(Error::unsuitable(format!(
                "No recording has the {FEWEST_FIXATIONS} fixations that a window needs."
            )));
        }
        Ok(Self { scanpaths: &viewing.scanpaths, all, too_short })
    }

    pub fn path(&self, window: usize) -> &'a Scanpath {
        &self.scanpaths[self.all[window].path]
    }

    /// The features' names, and a row of them for each window. Each window is a step of `progress`.
    pub fn features(&self, set: FeatureSet, progress: &Progress) -> Result<(Vec<&'static str>, Array2<f64>)> {
        let of = |window: &Window| {
            progress.step().map(|()| set.of(&self.scanpaths[window.path].fixations[window.fixations.clone()]))
        };
        let rows: Vec<Features> = self.all.par_iter().map(of).collect::<Result<_>>()?;
        let names = rows[0].iter().map(|(name, _)| *name).collect_vec();
        let values = Array2::from_shape_fn((rows.len(), names.len()), |(row, feature)| rows[row][feature].1);
        Ok((names, values))
    }

    /// What identifies each window.
    pub fn columns(&self) -> Vec<Column> {
        let each = || (0..self.all.len()).map(|window| (&self.path(window).recording, &self.all[window].fixations));
        vec![
            Column::texts(
                "id",
                each().map(|(recording, fixations)| format!("{}/{}", recording.id(), fixations.start + 1)),
            ),
            Column::texts("participant", each().map(|(recording, _)| &recording.participant)),
            Column::texts("trial", each().map(|(recording, _)| &recording.trial)),
            Column::numbers("first_fixation", each().map(|(_, fixations)| fixations.start as f64 + 1.0).collect()),
            Column::numbers("fixations", each().map(|(_, fixations)| fixations.len() as f64).collect()),
        ]
    }

    pub fn to_csv(&self, evaluation: &Evaluation, names: &[&str], features: ArrayView2<f64>) -> Csv {
        let keys = self.columns();
        let mut csv = Csv::new(keys.iter().map(|key| key.name.as_str()).chain(["label"]).chain(names.iter().copied()));
        for (row, (values, &class)) in features.outer_iter().zip(&evaluation.study.labels).enumerate() {
            let keys = keys
                .iter()
                .map(|key| Cell::from(key.text(row)))
                .chain([(&evaluation.classes[usize::from(class)]).into()]);
            csv.row(keys.chain(values.iter().map(|&value| rounded(value).into())));
        }
        csv
    }
}
