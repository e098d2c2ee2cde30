//! Dense points laid out so that one point is compared with many at once.

use std::ops::Range;

use super::gram::vectorised;

/// Points per block: four of the widest vectors, enough to hide the latency of a multiply-add.
pub const BLOCK: usize = 64;

/// One coordinate of every point in a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lane([f32; BLOCK]);

/// Vector lanes run across points, so every instruction set adds in the same order.
pub struct Points {
    lanes: Vec<Lane>,
    len: usize,
    dimensions: usize,
}

impl Points {
    pub fn new<P: IntoIterator<Item = f32>>(dimensions: usize, points: impl ExactSizeIterator<Item = P>) -> Self {
        let len = points.len();
        let mut lanes = vec![Lane([0.0; BLOCK]); len.div_ceil(BLOCK) * dimensions];
        for (index, point) in points.enumerate() {
            let block = &mut lanes[index / BLOCK * dimensions..][..dimensions];
            for (lane, value) in block.iter_mut().zip(point) {
                lane.0[index % BLOCK] = value;
            }
        }
        Self { lanes, len, dimensions }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    pub fn blocks(&self) -> usize {
        self.len.div_ceil(BLOCK)
    }

    #[inline(always)]
    fn block(&self, block: usize) -> &[Lane] {
        &self.lanes[block * self.dimensions..][..self.dimensions]
    }

    #[inline(always)]
    pub fn point(&self, index: usize) -> impl Iterator<Item = f32> + '_ {
        self.block(index / BLOCK).iter().map(move |lane| lane.0[index % BLOCK])
    }

    /// Squared distances from `other` to one block. Call it inside [`vectorised`].
    #[inline(always)]
    pub fn block_distances(&self, block: usize, other: &[f32]) -> [f32; BLOCK] {
        let mut sums = [0.0f32; BLOCK];
        for (lane, &coordinate) in self.block(block).iter().zip(other) {
            for (sum, value) in sums.iter_mut().zip(&lane.0) {
                let gap = value - coordinate;
                *sum = gap.mul_add(gap, *sum);
            }
        }
        sums
    }

    /// Writes the squared distance from `other` to each point.
    pub fn distances(&self, other: &[f32], out: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                let (whole, rest) = out[..self.len].as_chunks_mut::<BLOCK>();
                for (block, out) in whole.iter_mut().enumerate() {
                    *out = self.block_distances(block, other);
                }
                if !rest.is_empty() {
                    rest.copy_from_slice(&self.block_distances(whole.len(), other)[..rest.len()]);
                }
            },
        );
    }

    /// The points that a block holds; the last block may be short.
    #[inline(always)]
    pub fn in_block(&self, block: usize) -> Range<usize> {
        block * BLOCK..self.len.min((block + 1) * BLOCK)
    }
}
