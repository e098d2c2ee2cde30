//! The same two-class fit by linfa-svm, as an independent check. linfa takes no kernel matrix, so the kernel
//! is factored into features, to which a linear machine is fitted.

use faer::{Mat, Side};
use linfa::prelude::{Dataset, Fit};
use linfa_svm::Svm;
use ndarray::{Array1, Array2, Axis};

use super::gram::Gram;

#[derive(Debug, Clone)]
pub struct Factored {
    features: Array2<f64>,
    means: Vec<f64>,
}

impl Factored {
    /// The kernel is centred first: that changes no decision, and a kernel less a constant may not factor.
    pub fn new(gram: &Gram) -> Self {
        let (size, (means, overall)) = (gram.size(), gram.means());
        let centred = Mat::from_fn(size, size, |i, j| f64::from(gram.row(i)[j]) - means[i] - means[j] + overall);
        let features = centred.self_adjoint_eigen(Side::Lower).map_or(Array2::zeros((size, 1)), |eigen| {
            let kept: Vec<usize> = (0..size).filter(|&k| k + 1 == size || eigen.S()[k] > 1e-6).collect();
            Array2::from_shape_fn((size, kept.len()), |(i, k)| {
                eigen.U()[(i, kept[k])] * eigen.S()[kept[k]].max(0.0).sqrt()
            })
        });
        Self { features, means }
    }

    /// Takes `costs` as [`super::smo::Smo::solve`] does, writes the coefficients, and gives the bias.
    pub fn solve(&self, costs: &[f32], coefficients: &mut [f32]) -> Option<f32> {
        coefficients.fill(0.0);
        let rows: Vec<usize> = (0..costs.len()).filter(|&row| costs[row] != 0.0).collect();
        let targets = Array1::from_iter(rows.iter().map(|&row| costs[row] > 0.0));
        let [positive, negative] =
            [1.0, -1.0].map(|sign| costs.iter().map(|&cost| sign * f64::from(cost)).fold(0.0, f64::max));
        let data = Dataset::new(self.features.select(Axis(0), &rows), targets);
        let params = Svm::<f64, bool>::params().linear_kernel().pos_neg_weights(positive, negative).eps(1e-4);
        let machine = params.fit(&data).ok()?;
        rows.iter().zip(&machine.alpha).for_each(|(&row, &alpha)| coefficients[row] = alpha as f32);
        let centring: f64 = rows.iter().zip(&machine.alpha).map(|(&row, alpha)| alpha * self.means[row]).sum();
        let bias = -machine.rho - centring;
        // Factoring leaves dust on what is exactly zero, and exact ties have a rule of their own.
        Some(if bias.abs() < 1e-6 { 0.0 } else { bias as f32 })
    }
}
