//! How alike scanpaths are, over every pair.
//!
//! Each measure fills a table whose cells depend on their neighbours, so one comparison cannot
//! use vector instructions. Eight can: one scanpath meets a batch of eight, one in each lane.

mod levenshtein;
mod multimatch;
mod scanmatch;
mod subsmatch;
mod warp;

use rayon::prelude::*;

pub use levenshtein::Levenshtein;
pub use multimatch::{MultiMatch, Simplification};
pub use scanmatch::ScanMatch;
pub use subsmatch::SubsMatch;
pub use warp::Dtw;

use crate::error::Result;
use crate::learn::gram::vectorised;
use crate::progress::Progress;

pub const LANES: usize = 8;
type Lanes<T> = [T; LANES];

/// A measure with `N` scores a pair, over scanpaths that it knows by number. NaN is undefined.
pub trait Measure<const N: usize>: Sync {
    /// A batch laid out for the lanes, with room to work in.
    type Batch;

    fn lengths(&self) -> Vec<usize>;
    fn batch(&self, members: Lanes<usize>) -> Self::Batch;
    /// Implementations are `#[inline(always)]`, to be compiled for each instruction set.
    fn compare(&self, one: usize, batch: &mut Self::Batch) -> Lanes<[f64; N]>;
}

/// Where the pair `a < b` of `n` scanpaths comes in the order (0, 1), (0, 2), … (1, 2), …
pub fn pair_index(n: usize, a: usize, b: usize) -> usize {
    a * (2 * n - a - 1) / 2 + b - a - 1
}

/// Each of a measure's scores for every pair. Each scanpath is a step of `progress`.
pub fn all_pairs<const N: usize>(measure: &impl Measure<N>, progress: &Progress) -> Result<[Vec<f64>; N]> {
    let lengths = measure.lengths();
    let n = lengths.len();
    // A batch takes as long as its longest member, so like goes with like.
    let mut order: Vec<usize> = (0..n).collect();
    order.sort_by_key(|&i| lengths[i]);

    let scores = std::sync::Mutex::new([(); N].map(|()| vec![0.0; n * n.saturating_sub(1) / 2]));
    order.chunks(LANES).enumerate().rev().par_bridge().try_for_each(|(number, members)| -> Result<()> {
        let mut batch = measure.batch(std::array::from_fn(|l| members[l.min(members.len() - 1)]));
        let earlier = &order[..number * LANES + members.len() - 1];
        let mut found = Vec::with_capacity(earlier.len());
        let at_a_time = (1 << 22) / (lengths[members[members.len() - 1]] + 1).pow(2) + 1;
        for some in earlier.chunks(at_a_time) {
            vectorised(
                #[inline(always)]
                || {
                    for &one in some {
                        found.push(measure.compare(one, &mut batch));
                    }
                },
            );
            progress.check()?;
        }
        let mut scores = scores.lock().unwrap_or_else(|poison| poison.into_inner());
        for (lane, &member) in members.iter().enumerate() {
            for (&one, lanes) in earlier.iter().zip(&found).take(number * LANES + lane) {
                let pair = pair_index(n, one.min(member), one.max(member));
                for (column, score) in scores.iter_mut().zip(lanes[lane]) {
                    column[pair] = score;
                }
            }
        }
        members.iter().try_for_each(|_| progress.step())
    })?;
    Ok(scores.into_inner().unwrap_or_else(|poison| poison.into_inner()))
}

/// Eight sequences of points side by side, as x and y lanes. What pads the shorter ones lies
/// beyond their last column, and so never reaches their result.
fn interleave(members: Lanes<&[[f64; 2]]>) -> Vec<[Lanes<f64>; 2]> {
    let longest = members.iter().map(|points| points.len()).max().unwrap_or(0);
    let at = |j: usize, axis: usize| members.map(|points| points.get(j).map_or(0.0, |p| p[axis]));
    (0..longest).map(|j| [at(j, 0), at(j, 1)]).collect()
}

#[inline(always)]
fn distance([x0, y0]: [f64; 2], [x1, y1]: [f64; 2]) -> f64 {
    ((x1 - x0) * (x1 - x0) + (y1 - y0) * (y1 - y0)).sqrt()
}
