//! A fitted multiclass SVM with all that it needs to score new rows.

use itertools::Itertools;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::calibration::Calibration;
use super::kernel_cache::{Kernel, Space};
use super::machines::{Examinees, Machine, Multiclass, Scheme};
use super::settings::ScoreKind;
use crate::error::Result;
use crate::learn::design::{Design, Rows, Scaling};
use crate::progress::Progress;

/// It is stored as JSON, so its fields keep their names and meanings.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SvmModel {
    pub scheme: Scheme,
    pub kernel: Kernel,
    scaling: Scaling,
    /// A linear model has none: its machines hold weights.
    support: Rows,
    pub support_vectors: Option<usize>,
    pub machines: Vec<Machine>,
    calibration: Option<Calibration>,
}

impl SvmModel {
    /// Keeps only those of `rows` that the machines rest on.
    pub fn new(
        scheme: Scheme,
        kernel: Kernel,
        scaling: Scaling,
        rows: &Rows,
        mut machines: Vec<Machine>,
        calibration: Option<Calibration>,
    ) -> Self {
        let mut used = machines
            .iter()
            .flat_map(|machine| &machine.support)
            .map(|(row, _)| *row)
            .sorted_unstable()
            .dedup()
            .collect_vec();
        let support_vectors = machines.iter().all(|machine| machine.weights.is_empty()).then_some(used.len());
        if kernel == Kernel::Linear {
            machines.iter_mut().for_each(|machine| machine.collapse(rows));
            used.clear();
        }
        for (row, _) in machines.iter_mut().flat_map(|machine| &mut machine.support) {
            *row = used.partition_point(|used| used < row);
        }
        Self { scheme, kernel, scaling, support: rows.select(&used), support_vectors, machines, calibration }
    }

    pub fn score_kind(&self) -> ScoreKind {
        ScoreKind::of(self.scheme, self.calibration.is_some())
    }

    /// A row for each row of `design` and a column for each class: probabilities, margins or votes.
    pub fn scores(&self, design: &Design, progress: &Progress) -> Result<Array2<f32>> {
        let (support, space) = (Space::plain(self.support.clone()), Space::plain(design.scaled(&self.scaling)));
        let examinees = Examinees::new(&space, &(0..design.len()).collect_vec());
        let mut scores = examinees
            .scores(self.scheme, self.kernel, &support, std::slice::from_ref(&self.machines), progress)?
            .remove(0);
        self.calibration.iter().for_each(|calibration| calibration.apply(scores.view_mut()));
        Ok(scores)
    }

    /// The dual objective of an RBF machine, as LIBSVM prints it.
    pub fn dual_objective(&self, machine: &Machine, progress: &Progress) -> Result<f64> {
        let support = Space::plain(self.support.clone());
        let alone = Scheme { multiclass: Multiclass::OneVsRest, ..self.scheme };
        let rows = machine.support.iter().map(|(row, _)| *row).collect_vec();
        let margins = Examinees::new(&support, &rows)
            .scores(alone, self.kernel, &support, &[vec![machine.clone()]], progress)?
            .remove(0);
        let terms = machine.support.iter().zip(margins.column(machine.sides.positive.into()));
        Ok(terms
            .map(|((_, coefficient), margin)| {
                f64::from(coefficient * (margin - machine.bias) / 2.0 - coefficient.abs())
            })
            .sum())
    }
}
