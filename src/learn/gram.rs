//! A kernel matrix, laid out for vector instructions.

use aligned_vec::{AVec, ConstAlign};
use pulp::{Arch, Simd, WithSimd};

use super::lanes::{LANES, fence};
use super::smo::KernelRows;

pub type Aligned = AVec<f32, ConstAlign<64>>;

/// Rows are padded with zeros to whole vectors.
pub fn padded(length: usize) -> usize {
    length.next_multiple_of(LANES)
}

pub fn zeros(length: usize) -> Aligned {
    let mut vector = Aligned::with_capacity(64, length);
    vector.resize(length, 0.0);
    vector
}

/// Adds `factor` times `source` to `target`. Inside [`vectorised`] it uses the processor's widest vectors.
#[inline(always)]
pub fn add_scaled(target: &mut [f32], factor: f32, source: &[f32]) {
    let add = |(target, source): (&mut f32, &f32)| *target += factor * source;
    let length = target.len().min(source.len());
    let ((chunks, rest), (source_chunks, source_rest)) =
        (target[..length].as_chunks_mut::<LANES>(), source[..length].as_chunks::<LANES>());
    for (target, source) in chunks.iter_mut().zip(source_chunks) {
        *target = std::array::from_fn(|lane| target[lane] + factor * source[lane]);
        fence();
    }
    rest.iter_mut().zip(source_rest).for_each(add);
}

/// Runs `work`, an `#[inline(always)]` closure, compiled for the best instructions that this processor has.
/// Any other kind of closure than `FnOnce` would be called through a shim that is not inlined.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// The dot product of two padded rows.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    struct Dot<'a>(&'a [f32], &'a [f32]);
    impl WithSimd for Dot<'_> {
        type Output = f32;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f32 {
            let mut sum = simd.splat_f32s(0.0);
            for (a, b) in S::as_simd_f32s(self.0).0.iter().zip(S::as_simd_f32s(self.1).0) {
                sum = simd.mul_add_e_f32s(*a, *b, sum);
            }
            simd.reduce_sum_f32s(sum)
        }
    }
    Arch::new().dispatch(Dot(a, b))
}

/// The sum of the listed `vectors`, each times its weight.
pub fn weighted_sum(vectors: &[[f32; LANES]], listed: &[usize], weights: &[f32]) -> [f32; LANES] {
    struct Sum<'a>(&'a [[f32; LANES]], &'a [usize], &'a [f32]);
    impl WithSimd for Sum<'_> {
        type Output = [f32; LANES];

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
            let mut sums = [0.0; LANES];
            for (part, sum) in S::as_mut_simd_f32s(&mut sums).0.iter_mut().enumerate() {
                let mut total = *sum;
                for (&at, &weight) in self.1.iter().zip(self.2) {
                    total = simd
                        .add_f32s(total, simd.mul_f32s(simd.splat_f32s(weight), S::as_simd_f32s(&self.0[at]).0[part]));
                }
                *sum = total;
            }
            sums
        }
    }
    Arch::new().dispatch(Sum(vectors, listed, weights))
}

#[derive(Debug, Clone)]
pub struct Gram {
    size: usize,
    stride: usize,
    values: Aligned,
    diagonal: Aligned,
}

impl Gram {
    pub fn new(size: usize) -> Self {
        let stride = padded(size);
        Self { size, stride, values: zeros(size * stride), diagonal: zeros(stride) }
    }

    pub fn from_fn(size: usize, kernel: impl Fn(usize, usize) -> f32) -> Self {
        let mut gram = Self::new(size);
        gram.write(|values, stride| {
            (0..size).for_each(|i| (0..size).for_each(|j| values[i * stride + j] = kernel(i, j)))
        });
        gram
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Row `i`, with its padding.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &[f32] {
        &self.values[i * self.stride..][..self.stride]
    }

    /// Hands `fill` the values, row after row, and the distance between rows. The padding must stay zero.
    #[inline(always)]
    pub fn write(&mut self, fill: impl FnOnce(&mut [f32], usize)) {
        fill(&mut self.values, self.stride);
        (0..self.size).for_each(|i| self.diagonal[i] = self.values[i * self.stride + i]);
    }

    /// Becomes the part of `whole` among `rows`, in the memory that it already has.
    pub fn gather(&mut self, whole: &Self, rows: &[usize]) {
        (self.size, self.stride) = (rows.len(), padded(rows.len()));
        for (buffer, length) in [(&mut self.values, self.size * self.stride), (&mut self.diagonal, self.stride)] {
            buffer.clear();
            buffer.resize(length, 0.0);
        }
        self.write(|values, stride| {
            for (target, &i) in values.chunks_exact_mut(stride.max(1)).zip(rows) {
                let source = whole.row(i);
                target.iter_mut().zip(rows).for_each(|(value, &j)| *value = source[j]);
            }
        });
    }

    /// Each row's mean, and the mean of those.
    pub fn means(&self) -> (Vec<f64>, f64) {
        let mean = |i| {
            let mut sums = [0.0; LANES];
            for chunk in self.row(i).as_chunks::<LANES>().0 {
                sums = std::array::from_fn(|lane| sums[lane] + f64::from(chunk[lane]));
            }
            sums.iter().sum::<f64>() / self.size as f64
        };
        let means: Vec<f64> = (0..self.size).map(mean).collect();
        let overall = means.iter().sum::<f64>() / self.size as f64;
        (means, overall)
    }
}

impl KernelRows for &Gram {
    #[inline(always)]
    fn diagonal(&self) -> &[f32] {
        &self.diagonal
    }

    #[inline(always)]
    fn row(&self, i: usize) -> &[f32] {
        Gram::row(self, i)
    }
}
