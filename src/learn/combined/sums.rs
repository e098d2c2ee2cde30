//! Thousands of weighted sums of the kernels, a batch at a time.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::{PackedKernel, PairOrder};
use crate::error::Result;
use crate::learn::gram::{Aligned, Gram, add_scaled, padded, vectorised, zeros};
use crate::progress::Progress;

/// Sums computed side by side. Sizes are fixed, so that rounding does not depend on the number of threads.
pub(super) const BATCH: usize = 128;
/// Small kernels go several batches to a round, to keep all threads busy.
pub(super) const ROUND_BYTES: usize = 24 << 20;
const TILE_PAIRS: usize = 384;
const TILE_KERNELS: usize = 256;

/// For each of `count` sets of `weights`, hands `use_sum` the weighted sum of the kernels, scaled to unit spread.
pub fn map_sums<W, T: Send>(
    kernels: &[PackedKernel],
    order: &PairOrder,
    count: usize,
    weights: impl Fn(usize) -> Vec<f32> + Sync,
    workspace: impl Fn() -> W + Sync,
    use_sum: impl Fn(&mut W, usize, &Gram) -> T + Sync,
    progress: &Progress,
) -> Result<Vec<T>> {
    let (dense, sparse): (Vec<usize>, Vec<usize>) =
        (0..kernels.len()).partition(|&kernel| kernels[kernel].positions.is_none());
    let summer = Summer { kernels, dense, sparse, width: padded(count).min(BATCH), pairs: order.pairs.len() };
    let (width, tiles) = (summer.width, order.pairs.len().div_ceil(TILE_PAIRS));
    let batch_size = tiles * width * TILE_PAIRS;
    let batches = (ROUND_BYTES / 4 / batch_size).clamp(1, count.div_ceil(width));
    let mut buffer = zeros(batches * batch_size);
    let mut results = Vec::with_capacity(count);

    for first in (0..count).step_by(batches * width) {
        let round = first..count.min(first + batches * width);
        let factors: Vec<Aligned> = (round.clone().into_par_iter().step_by(width))
            .map(|start| summer.factors((start..round.end.min(start + width)).map(&weights)))
            .collect();
        let scratch = || (zeros(TILE_PAIRS * width), zeros(TILE_PAIRS * TILE_KERNELS));
        let used = buffer[..factors.len() * batch_size].par_chunks_mut(width * TILE_PAIRS);
        used.enumerate().try_for_each_init(scratch, |(by_pair, expanded), (index, sums)| {
            summer.sum_tile(index % tiles * TILE_PAIRS, &factors[index / tiles], sums, by_pair, expanded);
            progress.check()
        })?;

        let fit = |(gram, workspace): &mut (Gram, W), index: usize| {
            let (batch, place) = ((index - first) / width, (index - first) % width);
            let tiles = buffer[batch * batch_size + place * TILE_PAIRS..].chunks(width * TILE_PAIRS);
            gram.write(|values, stride| {
                for (pairs, sums) in order.pairs.chunks(TILE_PAIRS).zip(tiles) {
                    for (pair, &sum) in pairs.iter().zip(sums) {
                        let [i, j] = pair.map(usize::from);
                        (values[i * stride + j], values[j * stride + i]) = (sum, sum);
                    }
                }
            });
            progress.step().map(|()| use_sum(workspace, index, gram))
        };
        let fitted = round.into_par_iter().with_min_len(4).map_init(|| (Gram::new(order.rows), workspace()), fit);
        results.append(&mut fitted.collect::<Result<_>>()?);
    }
    Ok(results)
}

struct Summer<'a> {
    kernels: &'a [PackedKernel],
    dense: Vec<usize>,
    sparse: Vec<usize>,
    /// The number of sums in a batch.
    width: usize,
    pairs: usize,
}

impl Summer<'_> {
    /// What each kernel's stored values are multiplied by in each sum of a batch, with the dense kernels first.
    fn factors(&self, batch: impl Iterator<Item = Vec<f32>>) -> Aligned {
        let mut factors = zeros(self.kernels.len() * self.width);
        for (place, weights) in batch.enumerate() {
            let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            for (at, &kernel) in self.dense.iter().chain(&self.sparse).enumerate() {
                factors[at * self.width + place] = weights[kernel] / total * self.kernels[kernel].unit;
            }
        }
        factors
    }

    /// Writes each sum's values for the tile of pairs from `start`.
    fn sum_tile(&self, start: usize, factors: &[f32], sums: &mut [f32], by_pair: &mut [f32], expanded: &mut [f32]) {
        let (width, pairs) = (self.width, start..self.pairs.min(start + TILE_PAIRS));
        let (dense_factors, sparse_factors) = factors.split_at(self.dense.len() * width);
        vectorised(
            #[inline(always)]
            || {
                by_pair.fill(0.0);
                for (&kernel, factors) in self.sparse.iter().zip(sparse_factors.chunks_exact(width)) {
                    self.kernels[kernel].each_in(
                        &pairs,
                        #[inline(always)]
                        |at, value| add_scaled(&mut by_pair[at * width..][..width], value, factors),
                    );
                }
            },
        );
        for (kernels, factors) in self.dense.chunks(TILE_KERNELS).zip(dense_factors.chunks(TILE_KERNELS * width)) {
            let expanded = &mut expanded[..kernels.len() * pairs.len()];
            vectorised(
                #[inline(always)]
                || {
                    for (&kernel, values) in kernels.iter().zip(expanded.chunks_exact_mut(pairs.len())) {
                        for (value, &stored) in values.iter_mut().zip(&self.kernels[kernel].values[pairs.clone()]) {
                            *value = stored.into();
                        }
                    }
                },
            );
            matmul(
                MatMut::from_column_major_slice_mut(&mut by_pair[..pairs.len() * width], width, pairs.len()),
                Accum::Add,
                MatRef::from_column_major_slice(factors, width, kernels.len()),
                MatRef::from_row_major_slice(expanded, kernels.len(), pairs.len()),
                1.0,
                Par::Seq,
            );
        }
        // Sixteen pairs at a time, so that both sides of the transposition stay in the cache.
        for (chunk, by_pair) in by_pair.chunks_exact(16 * width).enumerate() {
            for (place, sums) in sums.chunks_exact_mut(TILE_PAIRS).enumerate() {
                sums[16 * chunk..][..16]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(at, sum)| *sum = by_pair[at * width + place]);
            }
        }
    }
}
