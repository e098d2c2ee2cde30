//! Kernel rows computed on demand, and kept in a cache of bounded size.

use std::f32::consts::{LN_2, LOG2_E};

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learn::design::{Rows, SparseRows};
use crate::learn::gram::{Aligned, padded, vectorised, zeros};
use crate::learn::points::Points;
use crate::learn::smo::KernelRows;
use crate::progress::Progress;

/// What the caches of one job's threads may hold together, in bytes.
pub const CACHE_BYTES: usize = 512 << 20;
/// Rows this wide are compared far faster by one matrix product than one at a time…
const WIDE: usize = 128;
/// …if there are few enough of them to keep every product.
const MAX_STORED_ROWS: usize = 8000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kernel {
    Linear,
    /// exp(-gamma |x - y|²)
    Rbf {
        gamma: f64,
    },
}

/// Scaled rows, ready to be compared.
pub struct Space {
    pub rows: Rows,
    squared_lengths: Vec<f32>,
    /// The squared lengths of the sparse parts alone.
    sparse_lengths: Vec<f32>,
    /// The product of every pair of dense parts, where that pays.
    products: Option<Vec<f32>>,
}

impl Space {
    /// A space whose rows will be compared once or not at all.
    pub fn plain(rows: Rows) -> Self {
        let squared_lengths = (0..rows.len).map(|row| rows.squared_length(row) as f32).collect();
        let sparse_lengths =
            (0..rows.len).map(|row| rows.sparse.row(row).iter().map(|(_, value)| value * value).sum()).collect();
        Self { rows, squared_lengths, sparse_lengths, products: None }
    }

    pub fn new(rows: Rows, progress: &Progress) -> Result<Self> {
        let products =
            Self::stores_products(rows.len, rows.dense_width).then(|| products(&rows, progress)).transpose()?;
        Ok(Self { products, ..Self::plain(rows) })
    }

    pub fn stores_products(rows: usize, dense_width: usize) -> bool {
        dense_width >= WIDE && rows <= MAX_STORED_ROWS
    }

    pub fn has_products(&self) -> bool {
        self.products.is_some()
    }
}

/// Bands of a fixed height keep the order of additions the same on any number of threads.
fn products(rows: &Rows, progress: &Progress) -> Result<Vec<f32>> {
    const BAND: usize = 64;
    let all = MatRef::from_row_major_slice(&rows.dense, rows.len, rows.dense_width);
    let mut products = vec![0.0; rows.len * rows.len];
    products.par_chunks_mut(BAND * rows.len).enumerate().with_max_len(1).try_for_each(|(band, out)| {
        let (first, height) = (band * BAND, out.len() / rows.len);
        let lower = MatMut::from_row_major_slice_mut(out, height, rows.len).subcols_mut(0, first + height);
        matmul(
            lower,
            Accum::Replace,
            all.subrows(first, height),
            all.subrows(0, first + height).transpose(),
            1.0,
            Par::Seq,
        );
        progress.check()
    })?;
    for row in 0..rows.len {
        (0..row).for_each(|column| products[column * rows.len + row] = products[row * rows.len + column]);
    }
    Ok(products)
}

/// Some rows of a space, arranged so that any row can be compared with all of them.
pub struct Targets<'a> {
    pub space: &'a Space,
    pub rows: Vec<usize>,
    points: Option<Points>,
    /// For each sparse column, the targets that have it.
    postings: SparseRows,
}

impl<'a> Targets<'a> {
    pub fn new(space: &'a Space, rows: Vec<usize>) -> Self {
        let dense =
            || Points::new(space.rows.dense_width, rows.iter().map(|&row| space.rows.dense_row(row).iter().copied()));
        Self {
            space,
            points: space.products.is_none().then(dense),
            postings: space.rows.sparse.select(&rows).transposed(),
            rows,
        }
    }

    /// The kernel between each target and the row `source` of `from`, which may be another space.
    pub fn kernel_row(&self, kernel: Kernel, from: &Space, source: usize, out: &mut [f32]) {
        let out = &mut out[..self.rows.len()];
        self.squared_distances(from, source, out);
        match kernel {
            Kernel::Linear => {
                for (value, &target) in out.iter_mut().zip(&self.rows) {
                    *value = (from.squared_lengths[source] + self.space.squared_lengths[target] - *value) / 2.0;
                }
            }
            Kernel::Rbf { gamma } => vectorised(
                #[inline(always)]
                || {
                    for value in out {
                        *value = exp_of_negative(gamma as f32 * *value);
                    }
                },
            ),
        }
    }

    fn squared_distances(&self, from: &Space, source: usize, out: &mut [f32]) {
        if let Some(points) = &self.points {
            points.distances(from.rows.dense_row(source), out);
        } else if let Some(products) = &self.space.products {
            debug_assert!(std::ptr::eq(from, self.space), "products are stored within one space");
            let length = |row: usize| products[row * (from.rows.len + 1)];
            let products = &products[source * from.rows.len..];
            for (out, &target) in out.iter_mut().zip(&self.rows) {
                *out = length(source) + length(target) - 2.0 * products[target];
            }
        }
        if from.rows.sparse.width > 0 {
            for (out, &target) in out.iter_mut().zip(&self.rows) {
                *out += from.sparse_lengths[source] + self.space.sparse_lengths[target];
            }
            for &(column, value) in from.rows.sparse.row(source) {
                self.postings
                    .row(column as usize)
                    .iter()
                    .for_each(|&(target, other)| out[target as usize] -= 2.0 * value * other);
            }
        }
    }
}

/// exp(-x) to a few parts in ten million, in a form that vectorises. It never falls below about 1e-20,
/// because arithmetic on subnormal numbers is slow.
#[inline(always)]
fn exp_of_negative(x: f32) -> f32 {
    /// Adding this rounds to a whole number, which then stands in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = -x.clamp(0.0, 46.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-LN_2, x);
    let mut series = 1.0_f32 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

const ABSENT: u32 = u32::MAX;

/// The kernel among some rows. When it is full, rows that were not asked for lately make way.
pub struct RowCache<'a> {
    targets: &'a Targets<'a>,
    kernel: Kernel,
    diagonal: Aligned,
    slot_of: Vec<u32>,
    slots: Vec<Slot>,
    capacity: usize,
    /// Where the search for a slot to reuse goes on.
    hand: usize,
    /// The row loaded last, which the solver may still be reading.
    last: usize,
    progress: &'a Progress,
}

struct Slot {
    values: Aligned,
    target: usize,
    asked_lately: bool,
}

impl<'a> RowCache<'a> {
    /// A cache with one thread's share of [`CACHE_BYTES`]. Its size changes no answer.
    pub fn new(targets: &'a Targets<'a>, kernel: Kernel, progress: &'a Progress) -> Self {
        Self::with_bytes(targets, kernel, CACHE_BYTES / rayon::current_num_threads().max(2), progress)
    }

    pub fn with_bytes(targets: &'a Targets<'a>, kernel: Kernel, bytes: usize, progress: &'a Progress) -> Self {
        let mut diagonal = zeros(padded(targets.rows.len()));
        for (own, &row) in diagonal.iter_mut().zip(&targets.rows) {
            *own = if kernel == Kernel::Linear { targets.space.squared_lengths[row] } else { 1.0 };
        }
        let capacity = (bytes / (4 * diagonal.len()).max(1)).max(2);
        Self {
            targets,
            kernel,
            slot_of: vec![ABSENT; diagonal.len()],
            diagonal,
            slots: Vec::new(),
            capacity,
            hand: 0,
            last: 0,
            progress,
        }
    }

    pub fn compute(&self, target: usize, out: &mut [f32]) {
        // The solver may ask for a row of the padding, which is all zeros.
        match self.targets.rows.get(target) {
            Some(&row) => self.targets.kernel_row(self.kernel, self.targets.space, row, out),
            None => out.fill(0.0),
        }
    }

    #[inline(never)]
    fn admit(&mut self, target: usize) {
        if self.slots.len() < self.capacity {
            self.hand = self.slots.len();
            self.slots.push(Slot { values: zeros(self.diagonal.len()), target, asked_lately: false });
        } else {
            while std::mem::take(&mut self.slots[self.hand].asked_lately) || self.slots[self.hand].target == self.last {
                self.hand = (self.hand + 1) % self.slots.len();
            }
            self.slot_of[self.slots[self.hand].target] = ABSENT;
        }
        let mut values = std::mem::replace(&mut self.slots[self.hand].values, zeros(0));
        self.compute(target, &mut values);
        self.slots[self.hand] = Slot { values, target, asked_lately: true };
        self.slot_of[target] = self.hand as u32;
        self.hand = (self.hand + 1) % self.slots.len();
    }
}

impl KernelRows for &mut RowCache<'_> {
    #[inline(always)]
    fn diagonal(&self) -> &[f32] {
        &self.diagonal
    }

    #[inline(always)]
    fn row(&self, i: usize) -> &[f32] {
        &self.slots[self.slot_of[i] as usize].values
    }

    #[inline(always)]
    fn load(&mut self, i: usize) {
        match self.slot_of[i] {
            ABSENT => self.admit(i),
            slot => self.slots[slot as usize].asked_lately = true,
        }
        self.last = i;
    }

    #[inline(always)]
    fn interrupted(&self) -> bool {
        self.progress.check().is_err()
    }
}
