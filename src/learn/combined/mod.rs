//! Many kernels in one SVM, each weighted by the square of its alignment with the training labels
//! (after Cortes, Mohri and Rostamizadeh 2012).
//!
//! There is no inner loop, and both the weights and the weighted sums of a whole batch of labellings are matrix
//! products. That is what makes a permutation test affordable.

mod alignment;
mod packed;
mod sums;
mod tiles;

pub use alignment::{Weights, weights};
pub use packed::{PackedKernel, PairOrder};
pub use sums::map_sums;

/// An upper bound on the bytes needed, which is reached if no kernel is sparse.
pub fn memory(rows: usize, kernels: usize, splits: usize, labellings: usize) -> f64 {
    let pairs = (rows * (rows + 1) / 2) as f64;
    let weights = (kernels * (splits + 1)) as f64 * labellings as f64;
    pairs * 2.0 * kernels as f64 + (pairs * 4.0 * tiles::BATCH as f64).max(sums::ROUND_BYTES as f64) + weights * 4.0
}
