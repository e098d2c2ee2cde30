//! Platt's sigmoids (1999), fitted to scores of rows that the machines never saw.

use linfa::ParamGuard;
use linfa::composing::platt_scaling::{Platt, platt_newton_method};
use ndarray::{Array1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

/// A class needs this many rows before its probability means anything.
pub const MIN_ROWS_PER_CLASS: usize = 5;
/// The slope for margins that tell nothing, which then only break ties.
const NEARLY_FLAT: f64 = 1e-3;

/// The slope and the offset of each class's log odds against the rest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Calibration(Vec<(f64, f64)>);

impl Calibration {
    /// `margins` has a row for each held-out row and a column for each class.
    pub fn fit(margins: ArrayView2<f32>, truth: &[usize]) -> Self {
        let sigmoid = |class: usize| {
            // A machine that never met its class has no margin.
            let scored = margins.column(class).into_iter().zip(truth).filter(|(margin, _)| margin.is_finite());
            let (margins, is_class): (Vec<f64>, Vec<bool>) =
                scored.map(|(&margin, &truth)| (f64::from(margin), truth == class)).unzip();
            let members = is_class.iter().filter(|&&is_class| is_class).count() as f64;
            let prior_odds = (members + 1.0) / (is_class.len() as f64 - members + 1.0);
            let settings = Platt::<f64, ()>::params().check_unwrap();
            let fitted =
                platt_newton_method(Array1::from(margins).view(), Array1::from(is_class).view(), &settings).ok();
            // Holding out a class's rows makes it rarer in training, so with no signal margins point the wrong way.
            // A falling sigmoid would turn that into accuracy.
            let rising =
                fitted.map(|(a, b)| (-a, -b)).filter(|(slope, offset)| *slope > 0.0 && (slope + offset).is_finite());
            rising.unwrap_or((NEARLY_FLAT, prior_odds.ln()))
        };
        Self(match margins.ncols() {
            // Two classes share one machine.
            2 => Some(sigmoid(1)).into_iter().flat_map(|(slope, offset)| [(slope, -offset), (slope, offset)]).collect(),
            classes => (0..classes).map(sigmoid).collect(),
        })
    }

    /// Replaces margins by probabilities that sum to one in each row.
    pub fn apply(&self, mut margins: ArrayViewMut2<f32>) {
        for mut row in margins.rows_mut() {
            for (score, (slope, offset)) in row.iter_mut().zip(&self.0) {
                // The limit keeps the row's sum above zero.
                let log_odds = (slope * f64::from(*score) + offset).max(-80.0);
                *score =
                    if score.is_finite() { (1.0 / (1.0 + (-log_odds).exp())) as f32 } else { f32::from(*score > 0.0) };
            }
            row /= row.sum().max(f32::MIN_POSITIVE);
        }
    }
}
