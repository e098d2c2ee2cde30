//! Each kernel's correlation with "same class", for every labelling and every set of training rows.
//!
//! With m the training share of a row's class, the centred target of a pair is same - mᵢ - mⱼ plus a constant.
//! The first term is summed once for each two blocks, and serves every split that trains on both. The others
//! need only the kernel's row sums.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::{PackedKernel, PairOrder};
use crate::error::Result;
use crate::learn::Class;
use crate::learn::gram::{add_scaled, vectorised, zeros};
use crate::learn::splits::{Splits, class_counts};
use crate::progress::Progress;

/// Kernels side by side in a tile. The last place holds a kernel of ones, which yields the target's mean.
const WIDTH: usize = 64;
const ONES: usize = WIDTH - 1;
const TILE_PAIRS: usize = 256;
/// Sums for this many pairs of blocks are gathered before they are shared out among the splits.
const PENDING: usize = 16;
/// Spreads and correlations below this are rounding.
const NOISE: f64 = 1e-6;

#[derive(Debug)]
pub struct Weights {
    labellings: usize,
    /// For each run of [`ONES`] kernels, their weights by training set and labelling.
    runs: Vec<Vec<f32>>,
    kernels: usize,
}

impl Weights {
    /// The kernels' weights in a split, or after the last split for all rows. Their scale is arbitrary.
    pub fn get(&self, labelling: usize, split: usize) -> Vec<f32> {
        let at = (split * self.labellings + labelling) * WIDTH;
        self.runs.iter().flat_map(|run| &run[at..at + ONES]).copied().take(self.kernels).collect()
    }
}

pub fn weights(
    kernels: &[PackedKernel],
    order: &PairOrder,
    splits: &Splits,
    labellings: &[Vec<Class>],
    classes: usize,
    progress: &Progress,
) -> Result<Weights> {
    let by_row: Vec<Vec<Class>> =
        (0..order.rows).map(|row| labellings.iter().map(|labels| labels[row]).collect()).collect();
    let everything = vec![true; order.rows];
    let training_sets: Vec<&[bool]> =
        splits.outer.iter().map(|split| &split.train[..]).chain([&everything[..]]).collect();
    let shares = |train: &&[bool]| -> Vec<f32> {
        let total = train.iter().filter(|trains| **trains).count() as f32;
        labellings
            .iter()
            .flat_map(|labels| class_counts(labels, classes, train))
            .map(|count| count as f32 / total)
            .collect()
    };
    let shares = training_sets.iter().map(shares).collect();
    let aligner =
        Aligner { order, splits, by_row, training_sets, shares, classes, labellings: labellings.len(), progress };
    let runs = kernels.par_chunks(ONES).map(|run| aligner.weights(run)).collect::<Result<_>>()?;
    Ok(Weights { labellings: labellings.len(), runs, kernels: kernels.len() })
}

struct Aligner<'a> {
    order: &'a PairOrder,
    splits: &'a Splits,
    /// Each row's class in every labelling.
    by_row: Vec<Vec<Class>>,
    training_sets: Vec<&'a [bool]>,
    /// For each training set, the share of each class in each labelling.
    shares: Vec<Vec<f32>>,
    classes: usize,
    labellings: usize,
    progress: &'a Progress,
}

/// Sums over the evidence, for a run of kernels.
struct Sums {
    /// Of kernel times target, by training set, labelling and kernel.
    products: Vec<f32>,
    /// Of the kernel and its square, by training set and kernel.
    moments: Vec<[[f64; WIDTH]; 2]>,
    /// Of the kernel, by row, the other row's block, and kernel.
    by_row_and_block: Vec<[f32; WIDTH]>,
}

impl Aligner<'_> {
    fn trains_on(&self, set: usize, block: usize) -> bool {
        self.training_sets[set][self.splits.outer[block].test[0]]
    }

    fn weights(&self, kernels: &[PackedKernel]) -> Result<Vec<f32>> {
        let mut sums = self.sum_evidence(kernels)?;
        for (set, products) in sums.products.chunks_exact_mut(self.labellings * WIDTH).enumerate() {
            self.subtract_class_shares(set, &sums.by_row_and_block, products);
            let [totals, squares] = &sums.moments[set];
            let pairs = totals[ONES].max(1.0);
            let means = totals.map(|total| (total / pairs) as f32);
            let scales: [f32; WIDTH] = std::array::from_fn(|kernel| {
                let deviation = (squares[kernel] / pairs - (totals[kernel] / pairs).powi(2)).sqrt();
                if deviation > NOISE { (1.0 / deviation / pairs) as f32 } else { 0.0 }
            });
            for products in products.as_chunks_mut::<WIDTH>().0 {
                let merit = |kernel: usize| (products[kernel] - means[kernel] * products[ONES]) * scales[kernel];
                *products =
                    std::array::from_fn(merit).map(|merit| if merit > NOISE as f32 { merit * merit } else { 0.0 });
            }
        }
        kernels.iter().try_for_each(|_| self.progress.step())?;
        Ok(sums.products)
    }

    fn sum_evidence(&self, kernels: &[PackedKernel]) -> Result<Sums> {
        let (sets, blocks, size) = (self.training_sets.len(), self.splits.outer.len(), self.labellings * WIDTH);
        let mut sums = Sums {
            products: vec![0.0; sets * size],
            moments: vec![[[0.0; WIDTH]; 2]; sets],
            by_row_and_block: vec![[0.0; WIDTH]; self.order.rows * blocks],
        };
        let offset =
            |kernel: usize, row: usize| kernels.get(kernel).and_then(|kernel| kernel.offsets.get(row)).copied();
        let offsets: Vec<[f32; WIDTH]> =
            (0..self.order.rows).map(|row| std::array::from_fn(|kernel| offset(kernel, row).unwrap_or(0.0))).collect();
        let (mut tile, mut same, mut pending) =
            (zeros(TILE_PAIRS * WIDTH), zeros(TILE_PAIRS * self.labellings), zeros(PENDING * size));

        for batch in self.order.evidence.chunks(PENDING) {
            pending.fill(0.0);
            for (([a, b], range), products) in batch.iter().zip(pending.chunks_exact_mut(size)) {
                let mut moments = [[0.0; WIDTH]; 2];
                for start in range.clone().step_by(TILE_PAIRS) {
                    self.progress.check()?;
                    let range = start..range.end.min(start + TILE_PAIRS);
                    let (tile, same) = (&mut tile[..range.len() * WIDTH], &mut same[..range.len() * self.labellings]);
                    tile.fill(0.0);
                    for (lane, kernel) in kernels.iter().enumerate() {
                        kernel.each_in(&range, |at, value| tile[at * WIDTH + lane] = value * kernel.unit);
                    }
                    let rows = tile.as_chunks_mut::<WIDTH>().0.iter_mut().zip(same.chunks_exact_mut(self.labellings));
                    vectorised(
                        #[inline(always)]
                        || {
                            for ((values, same), pair) in rows.zip(&self.order.pairs[range.clone()]) {
                                let [i, j] = pair.map(usize::from);
                                add_scaled(values, -1.0, &offsets[i]);
                                add_scaled(values, -1.0, &offsets[j]);
                                values[ONES] = 1.0;
                                add_scaled(&mut sums.by_row_and_block[i * blocks + b], 1.0, values);
                                add_scaled(&mut sums.by_row_and_block[j * blocks + a], 1.0, values);
                                for (lane, &value) in values.iter().enumerate() {
                                    moments[0][lane] += f64::from(value);
                                    moments[1][lane] += f64::from(value) * f64::from(value);
                                }
                                for ((same, own), other) in same.iter_mut().zip(&self.by_row[i]).zip(&self.by_row[j]) {
                                    *same = if own == other { 1.0 } else { 0.0 };
                                }
                            }
                        },
                    );
                    self.add_product(products, 1.0, tile, same);
                }
                for set in (0..sets).filter(|&set| self.trains_on(set, *a) && self.trains_on(set, *b)) {
                    let totals = sums.moments[set].as_flattened_mut().iter_mut();
                    totals.zip(moments.as_flattened()).for_each(|(total, part)| *total += part);
                }
            }
            let trains = |at: usize, set| f32::from(batch[at].0.iter().all(|&block| self.trains_on(set, block)));
            matmul(
                MatMut::from_column_major_slice_mut(&mut sums.products, size, sets),
                Accum::Add,
                MatRef::from_column_major_slice(&pending[..batch.len() * size], size, batch.len()),
                Mat::from_fn(batch.len(), sets, trains),
                1.0,
                Par::Seq,
            );
        }
        Ok(sums)
    }

    fn subtract_class_shares(&self, set: usize, by_row_and_block: &[[f32; WIDTH]], products: &mut [f32]) {
        let blocks = self.splits.outer.len();
        let (mut row_sums, mut shares) = (Vec::new(), Vec::<f32>::new());
        for row in (0..self.order.rows).filter(|&row| self.training_sets[set][row]) {
            let mut sum = [0.0; WIDTH];
            for block in (0..blocks).filter(|&block| self.trains_on(set, block)) {
                add_scaled(&mut sum, 1.0, &by_row_and_block[row * blocks + block]);
            }
            row_sums.extend(sum);
            let by_labelling = self.shares[set].chunks_exact(self.classes).zip(&self.by_row[row]);
            shares.extend(by_labelling.map(|(shares, &class)| shares[usize::from(class)]));
        }
        self.add_product(products, -1.0, &row_sums, &shares);
    }

    /// For each labelling and kernel, adds the sum over items of the kernel's value times the labelling's.
    fn add_product(&self, products: &mut [f32], sign: f32, by_kernel: &[f32], by_labelling: &[f32]) {
        let items = by_kernel.len() / WIDTH;
        matmul(
            MatMut::from_column_major_slice_mut(products, WIDTH, self.labellings),
            Accum::Add,
            MatRef::from_column_major_slice(by_kernel, WIDTH, items),
            MatRef::from_row_major_slice(by_labelling, items, self.labellings),
            sign,
            Par::Seq,
        );
    }
}
