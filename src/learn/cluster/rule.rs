//! How a finished clustering places any row.

use itertools::Itertools;
use ndarray::{Array1, ArrayView1, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::partition::squared_distance;
use crate::error::Result;
use crate::progress::Progress;

/// It is stored with models, as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Rule {
    NearestCentre(Vec<Vec<f64>>),
    Likeliest(Vec<Component>),
}

/// One Gaussian of a mixture.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Component {
    /// The logarithm of its weighted density at its mean, up to a constant.
    peak: f64,
    mean: Vec<f64>,
    precision: Vec<Vec<f64>>,
}

impl Component {
    pub(super) fn new(weight: f64, mean: ArrayView1<f64>, precision: ArrayView2<f64>) -> Option<Self> {
        let factor =
            faer::Mat::from_fn(mean.len(), mean.len(), |i, j| precision[[i, j]]).llt(faer::Side::Lower).ok()?;
        let peak = weight.ln() + (0..mean.len()).map(|i| factor.L()[(i, i)].ln()).sum::<f64>();
        Some(Self { peak, mean: mean.to_vec(), precision: precision.outer_iter().map(|row| row.to_vec()).collect() })
    }

    fn log_density(&self, row: ArrayView1<f64>) -> f64 {
        let centred: Array1<f64> = &row - &ArrayView1::from(&self.mean);
        let terms = self.precision.iter().zip(&centred).map(|(line, own)| own * centred.dot(&ArrayView1::from(line)));
        self.peak - terms.sum::<f64>() / 2.0
    }
}

/// Up to a constant. linfa keeps its own private.
pub(super) fn log_likelihood(components: &[Component], rows: ArrayView2<f64>) -> f64 {
    let of_row = |row: ArrayView1<f64>| {
        let densities = components.iter().map(|component| component.log_density(row)).collect_vec();
        let most = densities.iter().copied().fold(f64::MIN, f64::max);
        most + densities.iter().map(|density| (density - most).exp()).sum::<f64>().ln()
    };
    rows.outer_iter().map(of_row).sum()
}

impl Rule {
    /// Each row's position among the centres or components.
    pub fn place(&self, rows: ArrayView2<f64>, progress: &Progress) -> Result<Vec<usize>> {
        let place = |row: usize| {
            let row = rows.row(row);
            let best = match self {
                Self::NearestCentre(centres) => {
                    centres.iter().map(|centre| squared_distance(row, centre.into())).position_min_by(f64::total_cmp)
                }
                Self::Likeliest(components) => {
                    components.iter().map(|component| -component.log_density(row)).position_min_by(f64::total_cmp)
                }
            };
            progress.check().map(|()| best.unwrap_or(0))
        };
        (0..rows.nrows()).into_par_iter().map(place).collect()
    }
}
