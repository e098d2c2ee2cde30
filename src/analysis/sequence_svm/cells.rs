//! The cells of the sweep, and their kernels.

use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{SequenceSvm, Setting};
use crate::error::Result;
use crate::gaze::letters::{Coder, Encoding, Reading};
use crate::gaze::ngrams::{Ngrams, Weighting};
use crate::gaze::viewing::Scanpath;

/// The baselines' names and n-gram lengths. Their cells are computed even if they were not asked for.
pub const BASELINES: [(&str, usize); 2] = [("unigram", 1), ("markov", 2)];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SequenceCell)]
pub struct Cell {
    pub encoding: Encoding,
    pub alphabet: usize,
    pub ngram: usize,
    #[serde(skip)]
    pub for_baseline_only: bool,
}

/// In the order that breaks ties. Drawn regions have one alphabet, of `drawn` letters.
pub fn list(encodings: &[Encoding], alphabets: &[usize], drawn: usize, ngrams: &[usize]) -> Vec<Cell> {
    let lengths = BASELINES.map(|(_, n)| n).into_iter().chain(ngrams.iter().copied()).sorted().dedup().collect_vec();
    let mut cells = Vec::new();
    for &encoding in encodings {
        let alphabets = if encoding == Encoding::Drawn { &[drawn] } else { alphabets };
        for (&alphabet, &ngram) in alphabets.iter().cartesian_product(&lengths) {
            cells.push(Cell { encoding, alphabet, ngram, for_baseline_only: !ngrams.contains(&ngram) });
        }
    }
    cells
}

pub fn coders(params: &SequenceSvm, Setting { viewing, evaluation, cells }: &Setting) -> Vec<Coder> {
    let study = &evaluation.study;
    // Otherwise the stimulus hints at the label, and would hand that hint to its hotspots.
    let per_stimulus = study.held_out_stimuli.is_none()
        && evaluation.stimuli.as_ref().is_some_and(|stimuli| {
            stimuli.levels_per_class(&study.labels, study.classes).iter().all(|&count| count == stimuli.levels)
        });
    let encodings = cells.iter().map(|cell| cell.encoding).dedup().collect_vec();
    encodings.into_par_iter().map(|encoding| Coder::fit(encoding, &params.lettering, viewing, per_stimulus)).collect()
}

pub struct Kernels<'a> {
    readings: Vec<(Encoding, Reading<'a>)>,
    weighting: Weighting,
    fitted: usize,
}

impl<'a> Kernels<'a> {
    /// Document frequencies come from the first `fitted` scanpaths.
    pub fn new(coders: &'a [Coder], scanpaths: &'a [Scanpath], weighting: Weighting, fitted: usize) -> Self {
        let readings = coders.par_iter().map(|coder| (coder.encoding, coder.read(scanpaths))).collect();
        Self { readings, weighting, fitted }
    }

    /// Calls `visit` with each cell's position in `cells` and its n-grams. Neighbours that differ only in a rising
    /// n-gram length share their work. A `workspace` serves one cell after another.
    pub fn map<W: Send, T: Send>(
        &self,
        cells: &[Cell],
        workspace: impl Fn() -> W + Sync,
        visit: impl Fn(&mut W, usize, &Ngrams) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let numbered = cells.iter().enumerate().collect_vec();
        let families = numbered
            .chunk_by(|(_, a), (_, b)| (a.encoding, a.alphabet) == (b.encoding, b.alphabet) && a.ngram <= b.ngram);
        // Fresh memory costs page faults, which would take a fifth of a small job.
        let spares: Mutex<Vec<(Ngrams, W)>> = Mutex::default();
        let of_family = |family: &[(usize, &Cell)]| -> Result<Vec<T>> {
            let first = family[0].1;
            let reading = self.readings.iter().find(|(encoding, _)| *encoding == first.encoding);
            let strings = reading.map(|(_, reading)| reading.strings(first.alphabet)).unwrap_or_default();
            let spare = spares.lock().unwrap_or_else(PoisonError::into_inner).pop();
            let (mut ngrams, mut workspace) =
                spare.unwrap_or_else(|| (Ngrams::new(&[], self.weighting, self.fitted), workspace()));
            ngrams.restart(&strings);
            let of_cell = |&(position, cell): &(usize, &Cell)| {
                ngrams.lengthen_to(cell.ngram);
                visit(&mut workspace, position, &ngrams)
            };
            let results = family.iter().map(of_cell).collect();
            spares.lock().unwrap_or_else(PoisonError::into_inner).push((ngrams, workspace));
            results
        };
        let results: Vec<Vec<T>> =
            families.collect_vec().into_par_iter().with_max_len(1).map(of_family).collect::<Result<_>>()?;
        Ok(results.into_iter().flatten().collect())
    }
}
