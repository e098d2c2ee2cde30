//! Thousands of weighted sums of the kernels, a batch at a time.

use rayon::prelude::*;

use super::tiles::{BATCH, Scratch, TILE_PAIRS, Tiles};
use super::{PackedKernel, PairOrder};
use crate::error::Result;
use crate::learn::gram::{Aligned, Gram, padded, zeros};
use crate::progress::Progress;

/// Small kernels go several batches to a round, to keep all threads busy.
pub(super) const ROUND_BYTES: usize = 12 << 20;

/// For each of `count` sets of `weights`, hands `use_sum` the weighted sum of the kernels, scaled to unit spread.
pub fn map_sums<W, T: Send>(
    kernels: Vec<PackedKernel>,
    order: &PairOrder,
    count: usize,
    weights: impl Fn(usize) -> Vec<f32> + Sync,
    workspace: impl Fn() -> W + Sync,
    use_sum: impl Fn(&mut W, usize, &Gram) -> T + Sync,
    progress: &Progress,
) -> Result<Vec<T>> {
    let kernels = Tiles::new(kernels, order.pairs.len());
    let (width, tiles) = (padded(count).min(BATCH), order.pairs.len().div_ceil(TILE_PAIRS));
    let batch_size = tiles * width * TILE_PAIRS;
    let batches = (ROUND_BYTES / 4 / batch_size).clamp(1, count.div_ceil(width));
    let mut buffer = zeros(batches * batch_size);
    let mut results = Vec::with_capacity(count);

    for first in (0..count).step_by(batches * width) {
        let round = first..count.min(first + batches * width);
        let factors: Vec<Aligned> = (round.clone().into_par_iter().step_by(width))
            .map(|start| kernels.factors((start..round.end.min(start + width)).map(&weights)))
            .collect();
        let used = buffer[..factors.len() * batch_size].par_chunks_mut(width * TILE_PAIRS);
        used.enumerate().try_for_each_init(Scratch::default, |scratch, (index, sums)| {
            kernels.sum(index % tiles, &factors[index / tiles], sums, scratch);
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
