//! The numbers that a model sees: a dense block of measurements beside a sparse block of words.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

/// Rows that are mostly zeros, each a list of columns and values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SparseRows {
    ends: Vec<usize>,
    entries: Vec<(u32, f32)>,
    pub width: usize,
}

impl SparseRows {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = (u32, f32)>) {
        self.entries.extend(row);
        self.ends.push(self.entries.len());
    }

    /// Rows past the last are empty, so a design with no sparse columns stores nothing.
    #[inline]
    pub fn row(&self, row: usize) -> &[(u32, f32)] {
        let Some(&end) = self.ends.get(row) else { return &[] };
        &self.entries[row.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::new(self.width);
        if self.width > 0 {
            rows.iter().for_each(|&row| selected.push(self.row(row).iter().copied()));
        }
        selected
    }

    /// For each column, the rows that have it.
    pub fn transposed(&self) -> Self {
        let mut columns = vec![Vec::new(); self.width];
        for row in 0..self.ends.len() {
            for &(column, value) in self.row(row) {
                columns[column as usize].push((row as u32, value));
            }
        }
        let mut transposed = Self::new(self.ends.len());
        columns.into_iter().for_each(|column| transposed.push(column));
        transposed
    }
}

/// Features in the user's units. Only the dense block is ever scaled: centring would fill the other.
pub struct Design {
    pub dense: Array2<f64>,
    pub sparse: SparseRows,
}

impl Design {
    /// Measurements alone, with a row of `values` for each row.
    pub fn dense(values: Array2<f64>) -> Self {
        let dense = if values.is_standard_layout() { values } else { values.as_standard_layout().into_owned() };
        Self { dense, sparse: SparseRows::default() }
    }

    /// Half the mean squared distance between two rows, once they are scaled.
    pub fn spread(&self, standardise: bool) -> f64 {
        self.scaled(&Scaling::fit(self.dense.view(), 0..self.len(), standardise)).spread()
    }

    pub fn len(&self) -> usize {
        self.dense.nrows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn width(&self) -> usize {
        self.dense.ncols() + self.sparse.width
    }

    /// The values stored for a row, on average.
    pub fn values_per_row(&self) -> usize {
        self.dense.ncols() + self.sparse.entries.len().div_ceil(self.len().max(1))
    }

    pub fn scaled(&self, scaling: &Scaling) -> Rows {
        let mut dense = Vec::with_capacity(self.dense.len());
        for row in 0..self.len() {
            let values = itertools::izip!(self.row(row), &scaling.means, &scaling.factors);
            dense.extend(values.map(|(value, mean, factor)| ((value - mean) * factor) as f32));
        }
        Rows { len: self.len(), dense_width: self.dense.ncols(), dense, sparse: self.sparse.clone() }
    }

    fn row(&self, row: usize) -> &[f64] {
        self.dense.row(row).to_slice().expect("a design is stored by row")
    }
}

/// What is taken from each dense column, and what it is then multiplied by.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scaling {
    pub means: Vec<f64>,
    pub factors: Vec<f64>,
}

impl Scaling {
    /// Centres on the mean of `rows`, which changes no SVM's answer but helps single precision.
    /// `standardise` also divides by their population standard deviation.
    pub fn fit(values: ArrayView2<f64>, rows: impl ExactSizeIterator<Item = usize> + Clone, standardise: bool) -> Self {
        let count = rows.len().max(1) as f64;
        let mut means = Array1::<f64>::zeros(values.ncols());
        rows.clone().for_each(|row| means += &values.row(row));
        means /= count;
        let mut factors = vec![1.0; values.ncols()];
        if standardise {
            let mut squares = vec![0.0; values.ncols()];
            for row in rows {
                for (square, value, mean) in itertools::izip!(&mut squares, values.row(row), &means) {
                    *square += (value - mean).powi(2);
                }
            }
            for (factor, square, mean) in itertools::izip!(&mut factors, squares, &means) {
                // The spread of a constant column is the rounding of its mean, and must not be blown up.
                let deviation = (square / count).sqrt();
                if deviation > count * f64::EPSILON * mean.abs() {
                    *factor = 1.0 / deviation;
                }
            }
        }
        Self { means: means.to_vec(), factors }
    }

    pub fn apply(&self, values: ArrayView2<f64>) -> Array2<f64> {
        let mut scaled = values.to_owned();
        for row in scaled.axis_iter_mut(Axis(0)) {
            for (value, mean, factor) in itertools::izip!(row, &self.means, &self.factors) {
                *value = (*value - mean) * factor;
            }
        }
        scaled
    }
}

/// Scaled rows, as the solvers take them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rows {
    pub len: usize,
    pub dense_width: usize,
    #[serde(with = "packed")]
    pub dense: Vec<f32>,
    pub sparse: SparseRows,
}

impl Rows {
    pub fn width(&self) -> usize {
        self.dense_width + self.sparse.width
    }

    #[inline]
    pub fn dense_row(&self, row: usize) -> &[f32] {
        &self.dense[row * self.dense_width..][..self.dense_width]
    }

    /// Every stored value of a row, with its column.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f32)> + '_ {
        let sparse = self.sparse.row(row).iter().map(|&(column, value)| (self.dense_width + column as usize, value));
        self.dense_row(row).iter().copied().enumerate().chain(sparse)
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let mut dense = Vec::with_capacity(rows.len() * self.dense_width);
        rows.iter().for_each(|&row| dense.extend_from_slice(self.dense_row(row)));
        Self { len: rows.len(), dense_width: self.dense_width, dense, sparse: self.sparse.select(rows) }
    }

    pub fn squared_length(&self, row: usize) -> f64 {
        self.entries(row).map(|(_, value)| f64::from(value).powi(2)).sum()
    }

    /// The sum of all columns' variances.
    fn spread(&self) -> f64 {
        let mut sums = vec![0.0; self.width()];
        let mut squares = 0.0;
        for row in 0..self.len {
            self.entries(row).for_each(|(column, value)| sums[column] += f64::from(value));
            squares += self.squared_length(row);
        }
        let count = self.len.max(1) as f64;
        squares / count - sums.iter().map(|sum| (sum / count).powi(2)).sum::<f64>()
    }

    /// The product of a row with one weight per column.
    #[inline(always)]
    pub fn dot(&self, row: usize, weights: &[f64]) -> f64 {
        let (dense_weights, sparse_weights) = weights.split_at(self.dense_width);
        let (values, last_values) = self.dense_row(row).as_chunks::<8>();
        let (weights, last_weights) = dense_weights.as_chunks::<8>();
        let mut sums = [0.0; 8];
        for (values, weights) in values.iter().zip(weights) {
            for lane in 0..8 {
                sums[lane] += f64::from(values[lane]) * weights[lane];
            }
        }
        let mut sum = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
        for (&value, weight) in last_values.iter().zip(last_weights) {
            sum += f64::from(value) * weight;
        }
        for &(column, value) in self.sparse.row(row) {
            sum += f64::from(value) * sparse_weights[column as usize];
        }
        sum
    }

    /// Adds a multiple of a row to the weights.
    #[inline(always)]
    pub fn add_to(&self, row: usize, multiple: f64, weights: &mut [f64]) {
        let (dense_weights, sparse_weights) = weights.split_at_mut(self.dense_width);
        for (weight, &value) in dense_weights.iter_mut().zip(self.dense_row(row)) {
            *weight += multiple * f64::from(value);
        }
        for &(column, value) in self.sparse.row(row) {
            sparse_weights[column as usize] += multiple * f64::from(value);
        }
    }
}

/// Stores floats as Base64 of their little-endian bytes: a model of photographs holds millions.
mod packed {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
        let bytes: Vec<[u8; 4]> = values.iter().map(|value| value.to_le_bytes()).collect();
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes.as_flattened()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
        Ok(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    }
}
