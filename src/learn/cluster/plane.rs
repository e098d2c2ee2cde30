//! Principal components, for drawing clusters.
//!
//! linfa's PCA iterates, and among few or similar columns it gives a wrong second component or panics.

use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis};

/// Each row's place along the two directions of greatest variance, and their shares of the total variance.
pub fn principal_plane(rows: ArrayView2<f64>) -> Option<(Array2<f64>, Array1<f64>)> {
    let centred = &rows - &rows.mean_axis(Axis(0))?;
    // The products of columns and those of rows have the same eigenvalues, so the smaller serves.
    let by_columns = rows.ncols() <= rows.nrows();
    let products = if by_columns { centred.t().dot(&centred) } else { centred.dot(&centred.t()) };
    let (size, total) = (products.nrows(), products.diag().sum());
    let largest = [size.checked_sub(1)?, size.checked_sub(2)?];
    let eigen = Mat::from_fn(size, size, |i, j| products[[i, j]]).self_adjoint_eigen(Side::Lower).ok()?;
    let values = Array1::from_iter(largest.map(|at| eigen.S()[at].max(0.0)));
    let vectors = Array2::from_shape_fn((size, 2), |(i, axis)| eigen.U()[(i, largest[axis])]);
    let places = if by_columns { centred.dot(&vectors) } else { vectors * values.sqrt() };
    (total > 0.0).then(|| (places, values / total))
}
