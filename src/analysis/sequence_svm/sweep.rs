//! What both models share: every cell's cross-validated score, and the shape of their answers.

use serde::Serialize;
use utoipa::ToSchema;

use super::cells::{Cell, Kernels};
use super::{SequenceSvm, Setting};
use crate::error::Result;
use crate::gaze::letters::Coder;
use crate::gaze::ngrams::Ngrams;
use crate::learn::gram::Gram;
use crate::learn::one_vs_one::{Model, OneVsOne};
use crate::learn::permutation::PermutationTest;
use crate::learn::{Class, Study, score};
use crate::progress::Progress;

pub struct Sweep<'a> {
    pub params: &'a SequenceSvm,
    pub setting: &'a Setting<'a>,
    pub kernels: Kernels<'a>,
    pub test: PermutationTest,
    pub progress: &'a Progress,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct CellScore {
    #[serde(flatten)]
    pub cell: Cell,
    pub right: usize,
    pub accuracy: f64,
    pub balanced_accuracy: f64,
    /// The cost that scored best.
    pub c: f64,
    /// Scanpaths with fewer letters than the n-gram, whose vectors are zero.
    pub too_short: usize,
    #[serde(skip)]
    pub unconverged: usize,
}

/// A model's answers.
pub struct Fitted {
    pub scores: Vec<CellScore>,
    pub predictions: Vec<Class>,
    pub shuffled_scores: Vec<f64>,
    /// The predictions of the same model on the cells of each baseline.
    pub baselines: [Vec<Class>; 2],
    /// For `best_cell`, the cell and cost that each split chose.
    pub picks: Vec<(Cell, f64)>,
    /// Fitted to all scanpaths.
    pub model: Model,
    pub terms: Vec<Term>,
}

/// A cell in the kernel of the model that is fitted to all scanpaths.
#[derive(Debug, Clone, Copy, Serialize, serde::Deserialize)]
pub struct Term {
    pub cell: Cell,
    /// Its share of the whole.
    pub weight: f32,
    /// What its cosines are multiplied by.
    pub factor: f32,
}

impl<'a> Sweep<'a> {
    pub fn new(params: &'a SequenceSvm, setting: &'a Setting<'a>, coders: &'a [Coder], progress: &'a Progress) -> Self {
        let scanpaths = &setting.viewing.scanpaths;
        let kernels = Kernels::new(coders, scanpaths, params.weighting, scanpaths.len());
        Self { params, setting, kernels, test: setting.evaluation.permutation_test(&params.validation), progress }
    }

    pub fn study(&self) -> &'a Study {
        &self.setting.evaluation.study
    }

    pub fn machines(&self) -> OneVsOne<'a> {
        let validation = &self.params.validation;
        OneVsOne::new(self.study().classes, validation.class_weight, validation.solver, self.progress)
    }

    /// Scores every cell, and hands its position and kernel to `visit`.
    pub fn scores<T: Send>(
        &self,
        visit: impl Fn(&mut OneVsOne, usize, &Gram) -> Result<T> + Sync,
    ) -> Result<(Vec<CellScore>, Vec<T>)> {
        let of_cell = |(machines, gram): &mut (OneVsOne, Gram), position: usize, ngrams: &Ngrams| {
            ngrams.kernel(gram);
            let too_short = ngrams.totals().filter(|total| *total == 0).count();
            let scores = self.params.c.as_slice().iter().map(|&c| {
                let (predictions, truth) = (self.cross_validate(machines, gram, c), &self.study().labels);
                CellScore {
                    cell: self.setting.cells[position],
                    right: score::right(truth, &predictions),
                    accuracy: score::accuracy(truth, &predictions),
                    balanced_accuracy: score::balanced_accuracy(truth, &predictions),
                    c,
                    too_short,
                    unconverged: std::mem::take(&mut machines.unconverged),
                }
            });
            let best = scores.reduce(|best, next| if next.right > best.right { next } else { best });
            let visited = visit(machines, position, gram)?;
            machines.unconverged = 0;
            self.progress.step().map(|()| best.map(|best| (best, visited)))
        };
        let workspace = || (self.machines(), Gram::new(self.study().rows()));
        Ok(self.kernels.map(&self.setting.cells, workspace, of_cell)?.into_iter().flatten().unzip())
    }

    fn cross_validate(&self, machines: &mut OneVsOne, gram: &Gram, c: f64) -> Vec<Class> {
        let splits = &self.setting.evaluation.splits;
        let tasks: Vec<_> = splits.outer.iter().map(|split| split.task()).collect();
        let mut answers = machines.prepare(gram, &self.study().labels).predict(c, &tasks);
        splits.pooled(|split, _| std::mem::take(&mut answers[split]))
    }

    /// The answers of an SVM that sees only the logarithm of each scanpath's length.
    pub fn by_fixation_count(&self) -> Vec<Class> {
        let lengths: Vec<f32> =
            self.setting.viewing.scanpaths.iter().map(|path| (path.fixations.len() as f32).ln()).collect();
        let mean = lengths.iter().sum::<f32>() / lengths.len() as f32;
        let variance = lengths.iter().map(|length| (length - mean).powi(2)).sum::<f32>() / lengths.len() as f32;
        let scale = if variance > 1e-8 { 1.0 / variance } else { 0.0 };
        let gram = Gram::from_fn(lengths.len(), |i, j| (lengths[i] - mean) * (lengths[j] - mean) * scale);
        self.cross_validate(&mut self.machines(), &gram, 1.0)
    }
}
