//! Dense points laid out so that one point is compared with many at once.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

/// Points are compared this many vectors at a time, enough to hide the latency of a multiply-add.
const VECTORS: usize = 4;
/// Points per block: that many of the widest vectors.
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

    /// Writes the squared distance from `other` to each point.
    pub fn distances(&self, other: &[f32], out: &mut [f32]) {
        let (whole, rest) = out[..self.len].as_chunks_mut::<BLOCK>();
        self.block_distances(0, other, whole);
        if !rest.is_empty() {
            let mut last = [[0.0; BLOCK]];
            self.block_distances(whole.len(), other, &mut last);
            rest.copy_from_slice(&last[0][..rest.len()]);
        }
    }

    /// The same for as many blocks as `out` holds, from the block `first` on.
    pub fn block_distances(&self, first: usize, other: &[f32], out: &mut [[f32; BLOCK]]) {
        Arch::new().dispatch(Distances { points: self, first, other, out });
    }

    /// Writes the position of each point's nearest centre, for blocks as above. `centres` stand end to end.
    pub fn nearest(&self, first: usize, centres: &[f32], out: &mut [[u32; BLOCK]]) {
        Arch::new().dispatch(Nearest { points: self, first, centres, out });
    }

    /// The points that a block holds; the last block may be short.
    #[inline(always)]
    pub fn in_block(&self, block: usize) -> Range<usize> {
        block * BLOCK..self.len.min((block + 1) * BLOCK)
    }
}

/// Squared distances from `other` to one part of a block. With the widest vectors a block has one part.
#[inline(always)]
fn part_distances<S: Simd>(simd: S, block: &[Lane], part: usize, other: &[f32]) -> [S::f32s; VECTORS] {
    let mut sums = [simd.splat_f32s(0.0); VECTORS];
    for (lane, &coordinate) in block.iter().zip(other) {
        let (values, coordinate) =
            (&S::as_simd_f32s(&lane.0).0.as_chunks::<VECTORS>().0[part], simd.splat_f32s(coordinate));
        for (sum, &value) in sums.iter_mut().zip(values) {
            let gap = simd.sub_f32s(value, coordinate);
            *sum = simd.mul_add_e_f32s(gap, gap, *sum);
        }
    }
    sums
}

struct Distances<'a> {
    points: &'a Points,
    first: usize,
    other: &'a [f32],
    out: &'a mut [[f32; BLOCK]],
}

impl WithSimd for Distances<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (block, out) in (self.first..).zip(self.out) {
            for (part, out) in S::as_mut_simd_f32s(out).0.as_chunks_mut().0.iter_mut().enumerate() {
                *out = part_distances(simd, self.points.block(block), part, self.other);
            }
        }
    }
}

struct Nearest<'a> {
    points: &'a Points,
    first: usize,
    centres: &'a [f32],
    out: &'a mut [[u32; BLOCK]],
}

impl WithSimd for Nearest<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (block, out) in (self.first..).zip(self.out) {
            for (part, out) in S::as_mut_simd_u32s(out).0.as_chunks_mut().0.iter_mut().enumerate() {
                let (mut least, mut nearest) =
                    ([simd.splat_f32s(f32::INFINITY); VECTORS], [simd.splat_u32s(0); VECTORS]);
                for (position, centre) in (0..).zip(self.centres.chunks_exact(self.points.dimensions)) {
                    let distances = part_distances(simd, self.points.block(block), part, centre);
                    for at in 0..VECTORS {
                        let nearer = simd.less_than_f32s(distances[at], least[at]);
                        nearest[at] = simd.select_u32s(nearer, simd.splat_u32s(position), nearest[at]);
                        least[at] = simd.min_f32s(distances[at], least[at]);
                    }
                }
                *out = nearest;
            }
        }
    }
}
