//! A batch of weighted sums for one tile of pairs. The sparse kernels are rearranged by pair for it.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use pulp::{Arch, Simd, WithSimd};

use super::PackedKernel;
use crate::learn::gram::{Aligned, vectorised, zeros};

/// Sums computed side by side. Sizes are fixed, so that rounding does not depend on the number of threads.
pub const BATCH: usize = 128;
pub const TILE_PAIRS: usize = 384;
const TILE_KERNELS: usize = 192;

pub struct Tiles {
    pairs: usize,
    /// Each kernel's position among those given, and its unit: the dense ones first.
    members: Vec<(usize, f32)>,
    /// Each dense kernel's values. A copy laid out by tile would be a tenth faster, at twice the memory.
    dense: Vec<Vec<u16>>,
    /// For each pair, where its entries in `sparse` end.
    ends: Vec<usize>,
    /// A position in `members`, and a value.
    sparse: Vec<[u16; 2]>,
}

/// A thread's memory.
pub struct Scratch {
    by_pair: Aligned,
    expanded: Aligned,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { by_pair: zeros(TILE_PAIRS * BATCH), expanded: zeros(TILE_PAIRS * TILE_KERNELS) }
    }
}

impl Tiles {
    pub fn new(kernels: Vec<PackedKernel>, pairs: usize) -> Self {
        let (dense, sparse): (Vec<_>, Vec<_>) =
            kernels.into_iter().enumerate().partition(|(_, kernel)| kernel.positions.is_none());
        let members = dense.iter().chain(&sparse).map(|(position, kernel)| (*position, kernel.unit)).collect();

        let mut ends = vec![0; pairs];
        sparse
            .iter()
            .flat_map(|(_, kernel)| kernel.positions.iter().flatten())
            .for_each(|&pair| ends[pair as usize] += 1);
        let total = ends.iter_mut().fold(0, |earlier, end| earlier + std::mem::replace(end, earlier));
        let mut entries = vec![[0; 2]; total];
        for ((_, kernel), member) in sparse.into_iter().zip(dense.len() as u16..) {
            for (&pair, &value) in kernel.positions.iter().flatten().zip(&kernel.values) {
                entries[ends[pair as usize]] = [member, value];
                ends[pair as usize] += 1;
            }
        }

        let dense = dense.into_iter().map(|(_, kernel)| kernel.values).collect();
        Self { pairs, members, dense, ends, sparse: entries }
    }

    /// What each member's stored values are multiplied by in each sum of a batch, given the sums' weights.
    pub fn factors(&self, batch: impl Iterator<Item = Vec<f32>>) -> Aligned {
        let mut factors = zeros(self.members.len() * BATCH);
        for (place, weights) in batch.enumerate() {
            let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            for (at, &(kernel, unit)) in self.members.iter().enumerate() {
                factors[at * BATCH + place] = weights[kernel] / total * unit;
            }
        }
        factors
    }

    /// Writes a tile's values for the first sums of a batch, as many as fit in `sums`, one sum after another.
    pub fn sum(&self, tile: usize, factors: &[f32], sums: &mut [f32], Scratch { by_pair, expanded }: &mut Scratch) {
        let (pairs, width) = (tile * TILE_PAIRS..self.pairs.min((tile + 1) * TILE_PAIRS), sums.len() / TILE_PAIRS);
        let begin = pairs.start.checked_sub(1).map_or(0, |before| self.ends[before]);
        Arch::new().dispatch(SparseSums {
            entries: &self.sparse,
            begin,
            ends: &self.ends[pairs.clone()],
            factors,
            by_pair,
        });
        for (run, factors) in self.dense.chunks(TILE_KERNELS).zip(factors.chunks(TILE_KERNELS * BATCH)) {
            let (kernels, expanded) = (run.len(), &mut expanded[..run.len() * TILE_PAIRS]);
            vectorised(
                #[inline(always)]
                || {
                    for (values, stored) in expanded.as_chunks_mut::<TILE_PAIRS>().0.iter_mut().zip(run) {
                        values
                            .iter_mut()
                            .zip(&stored[pairs.clone()])
                            .for_each(|(value, &stored)| *value = stored.into());
                    }
                },
            );
            matmul(
                MatMut::from_column_major_slice_mut(by_pair, BATCH, TILE_PAIRS).submatrix_mut(0, 0, width, pairs.len()),
                Accum::Add,
                MatRef::from_column_major_slice(&factors[..kernels * BATCH], BATCH, kernels).subrows(0, width),
                MatRef::from_row_major_slice(expanded, kernels, TILE_PAIRS).subcols(0, pairs.len()),
                1.0,
                Par::Seq,
            );
        }
        // Sixteen pairs at a time, so that both sides of the transposition stay in the cache.
        for (chunk, by_pair) in by_pair.as_chunks::<BATCH>().0.as_chunks::<16>().0.iter().enumerate() {
            for (sums, place) in sums.as_chunks_mut::<TILE_PAIRS>().0.iter_mut().zip(0..BATCH) {
                sums[16 * chunk..][..16].iter_mut().zip(by_pair).for_each(|(sum, of_pair)| *sum = of_pair[place]);
            }
        }
    }
}

/// Sets each pair's sums to what the sparse kernels give.
struct SparseSums<'a> {
    entries: &'a [[u16; 2]],
    begin: usize,
    ends: &'a [usize],
    factors: &'a [f32],
    by_pair: &'a mut [f32],
}

impl WithSimd for SparseSums<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // Eight vectors of sums stay in registers.
        let (factors, parts) = (S::as_simd_f32s(self.factors).0.as_chunks::<8>().0, BATCH / S::F32_LANES / 8);
        for (sums, &end) in self.by_pair.as_chunks_mut::<BATCH>().0.iter_mut().zip(self.ends) {
            let entries = &self.entries[std::mem::replace(&mut self.begin, end)..end];
            for (part, sums) in S::as_mut_simd_f32s(sums).0.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                let mut totals = [simd.splat_f32s(0.0); 8];
                for &[member, value] in entries {
                    let value = simd.splat_f32s(value.into());
                    for (total, factor) in totals.iter_mut().zip(&factors[usize::from(member) * parts + part]) {
                        *total = simd.mul_add_e_f32s(value, *factor, *total);
                    }
                }
                *sums = totals;
            }
        }
    }
}
