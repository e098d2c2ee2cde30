//! Kernels kept small: one triangle, in 16 bits, and sparse where that pays.

use std::ops::Range;

use itertools::Itertools;

use crate::learn::Study;
use crate::learn::gram::Gram;
use crate::learn::lanes::LANES;
use crate::learn::splits::Splits;

/// Below this spread a kernel is constant but for rounding, and scaling it up would give only noise.
const LEAST_SPREAD: f64 = 1e-5;
/// A sparse value takes ten bytes while it is being rearranged, and a dense one takes two.
const SPARSE_BELOW: f64 = 0.2;

/// The order in which pairs of rows are stored.
#[derive(Debug)]
pub struct PairOrder {
    pub(super) rows: usize,
    pub(super) pairs: Vec<[u16; 2]>,
    /// For each two blocks of the splits, the pairs between them that count as evidence for a kernel.
    pub(super) evidence: Vec<([usize; 2], Range<usize>)>,
}

impl PairOrder {
    /// Two rows of one group, or on one held-out stimulus, are alike whatever their labels: no evidence.
    pub fn new(study: &Study, splits: &Splits) -> Self {
        let factors: Vec<_> = std::iter::once(&study.groups).chain(&study.held_out_stimuli).collect();
        let (mut pairs, mut others, mut evidence) = (Vec::new(), Vec::new(), Vec::new());
        for (a, b) in (0..splits.outer.len()).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            let start = pairs.len();
            for (&i, &j) in
                splits.outer[a].test.iter().cartesian_product(&splits.outer[b].test).filter(|(i, j)| a != b || j <= i)
            {
                let strangers = factors.iter().all(|factor| factor.of_row[i] != factor.of_row[j]);
                (if strangers { &mut pairs } else { &mut others }).push([i as u16, j as u16]);
            }
            evidence.push(([a, b], start..pairs.len()));
        }
        evidence.retain(|(_, range)| !range.is_empty());
        pairs.append(&mut others);
        Self { rows: study.rows(), pairs, evidence }
    }
}

#[derive(Debug, Default)]
pub struct PackedKernel {
    /// The mean squared distance from the centre in feature space, or zero for a constant kernel.
    pub spread: f64,
    /// The kernel, less a constant and divided by its spread, is this times the stored values.
    pub(super) unit: f32,
    /// Taking both rows' offsets from a scaled value centres the kernel.
    pub(super) offsets: Vec<f32>,
    pub(super) values: Vec<u16>,
    /// The pairs that `values` belong to. None if that is all of them.
    pub(super) positions: Option<Vec<u32>>,
}

impl PackedKernel {
    pub fn new(gram: &Gram, order: &PairOrder) -> Self {
        let (size, (means, overall)) = (gram.size(), gram.means());
        let diagonal = || (0..size).map(|i| f64::from(gram.row(i)[i]));
        let spread = diagonal().sum::<f64>() / size as f64 - overall;
        if spread <= LEAST_SPREAD {
            return Self { positions: Some(Vec::new()), ..Self::default() };
        }
        let lowest = (0..size).map(|i| lowest(&gram.row(i)[..size])).fold(f32::MAX, f32::min);
        // No value of a kernel exceeds the largest on its diagonal.
        let steps = f32::from(u16::MAX) / (diagonal().fold(f64::MIN, f64::max) as f32 - lowest);
        let packed = |&[i, j]: &[u16; 2]| ((gram.row(i.into())[usize::from(j)] - lowest) * steps + 0.5) as u16;
        let mut values: Vec<u16> = order.pairs.iter().map(packed).collect();
        let filled = values.iter().filter(|value| **value != 0).count();
        let positions = ((filled as f64) < SPARSE_BELOW * values.len() as f64).then(|| {
            let mut positions = Vec::with_capacity(filled);
            positions.extend(values.iter().positions(|value| *value != 0).map(|position| position as u32));
            values = positions.iter().map(|&position| values[position as usize]).collect();
            positions
        });
        let offsets = means.iter().map(|mean| ((mean - (overall + f64::from(lowest)) / 2.0) / spread) as f32).collect();
        Self { spread, unit: (1.0 / f64::from(steps) / spread) as f32, offsets, values, positions }
    }

    /// Calls `visit` with the stored values among `pairs`, and their positions counted from the first.
    #[inline(always)]
    pub(super) fn each_in(&self, pairs: &Range<usize>, mut visit: impl FnMut(usize, f32)) {
        let Some(positions) = &self.positions else {
            return self.values[pairs.clone()].iter().enumerate().for_each(|(at, &value)| visit(at, value.into()));
        };
        let first = positions.partition_point(|&position| (position as usize) < pairs.start);
        for (&position, &value) in positions[first..].iter().zip(&self.values[first..]) {
            if position as usize >= pairs.end {
                break;
            }
            visit(position as usize - pairs.start, value.into());
        }
    }
}

fn lowest(values: &[f32]) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lowest = [f32::MAX; LANES];
    for chunk in chunks {
        lowest = std::array::from_fn(|lane| if chunk[lane] < lowest[lane] { chunk[lane] } else { lowest[lane] });
    }
    lowest.iter().chain(rest).copied().fold(f32::MAX, f32::min)
}
