//! Lloyd's k-means from greedy k-means++ starts (Arthur and Vassilvitskii, 2007).

use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::error::Result;
use crate::learn::gram::vectorised;
use crate::learn::points::{BLOCK, Points};
use crate::progress::Progress;

const MAX_STEPS: usize = 300;
/// A restart ends once its centres' squared movement is this share of a feature's variance.
const RESTART_TOLERANCE: f64 = 1e-4;
const BLOCKS_PER_TASK: usize = 512;

/// Rows prepared for any number of k-means runs.
pub struct KMeans {
    /// Centred, so that single precision is spent on the differences between rows.
    points: Points,
    mean: Array1<f64>,
    /// The sum of the points' squared lengths.
    scatter: f64,
}

/// A run's state: sums change only when a row moves, so late steps cost little more than a scan.
struct Run {
    centres: Array2<f32>,
    sums: Array2<f64>,
    sizes: Vec<usize>,
    cluster_of: Vec<u32>,
}

const UNASSIGNED: u32 = u32::MAX;

impl KMeans {
    pub fn new(rows: ArrayView2<f64>) -> Self {
        let mean = rows.sum_axis(Axis(0)) / rows.nrows().max(1) as f64;
        let centred = |row: usize| {
            let values = rows.index_axis_move(Axis(0), row).into_iter();
            values.zip(&mean).map(|(value, mean)| (value - mean) as f32)
        };
        let points = Points::new(rows.ncols(), (0..rows.nrows()).map(centred));
        let squares = |row| points.point(row).map(|value| f64::from(value).powi(2)).sum::<f64>();
        let scatter = (0..points.len()).map(squares).sum();
        Self { points, mean, scatter }
    }

    /// How many different rows there are, counting no further than `enough`.
    pub fn distinct_points(&self, enough: usize) -> usize {
        // Adding zero makes the two zeros one.
        let bits = |row| self.points.point(row).map(|value| (value + 0.0).to_bits()).collect_vec();
        (0..self.points.len()).map(bits).unique().take(enough).count()
    }

    /// Each row's cluster in the best of `restarts` runs. There must be `k` distinct points.
    pub fn fit(&self, k: usize, restarts: usize, seed: u64, progress: &Progress) -> Result<Vec<usize>> {
        let tolerance = RESTART_TOLERANCE * self.variance();
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(seed);
        let seeds = (0..restarts.max(1)).map(|_| seeds.r#gen::<u64>()).collect_vec();
        let best = seeds
            .into_par_iter()
            .with_max_len(1)
            .map(|seed| {
                let mut run = self.start(self.spread_centres(k, seed, progress)?);
                self.converge(&mut run, tolerance, progress)?;
                progress.step()?;
                Ok((self.inertia(&run), run))
            })
            .try_reduce_with(|first, second| Ok(if second.0 < first.0 { second } else { first }));
        let (_, run): (f64, Run) = Result::<_>::from(best.expect("there is at least one restart"))?;
        self.finish(run, 0.0, progress)
    }

    /// Each row's cluster after one run from the given centres, until no row moves.
    pub fn fit_from(&self, centres: ArrayView2<f64>, progress: &Progress) -> Result<Vec<usize>> {
        let centred = (&centres - &self.mean).mapv(|value| value as f32);
        self.finish(self.start(centred.as_standard_layout().into_owned()), 0.0, progress)
    }

    fn finish(&self, mut run: Run, tolerance: f64, progress: &Progress) -> Result<Vec<usize>> {
        self.converge(&mut run, tolerance, progress)?;
        Ok(run.cluster_of[..self.points.len()].iter().map(|&cluster| cluster as usize).collect())
    }

    fn variance(&self) -> f64 {
        self.scatter / (self.points.len() * self.points.dimensions()) as f64
    }

    fn inertia(&self, run: &Run) -> f64 {
        let clusters = run.sums.rows().into_iter().zip(&run.sizes);
        self.scatter - clusters.map(|(sum, &size)| sum.dot(&sum) / size.max(1) as f64).sum::<f64>()
    }

    fn start(&self, centres: Array2<f32>) -> Run {
        Run {
            sums: Array2::zeros(centres.raw_dim()),
            sizes: vec![0; centres.nrows()],
            cluster_of: vec![UNASSIGNED; self.points.blocks() * BLOCK],
            centres,
        }
    }

    fn converge(&self, run: &mut Run, tolerance: f64, progress: &Progress) -> Result<()> {
        for _ in 0..MAX_STEPS {
            let moves = (0..self.points.blocks().div_ceil(BLOCKS_PER_TASK))
                .into_par_iter()
                .map(|task| progress.check().map(|()| self.moves(run, task)))
                .collect::<Result<Vec<_>>>()?;
            for (row, cluster) in moves.into_iter().flatten() {
                self.assign(run, row as usize, cluster as usize);
            }
            self.fill_empty_clusters(run);
            if run.recentre() <= tolerance {
                break;
            }
        }
        Ok(())
    }

    /// The rows of one task whose nearest centre has changed, each with that centre.
    fn moves(&self, run: &Run, task: usize) -> Vec<(u32, u32)> {
        let centres = run.centres.as_slice().expect("centres are stored by row");
        let first = task * BLOCKS_PER_TASK;
        let mut moves = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for block in first..self.points.blocks().min(first + BLOCKS_PER_TASK) {
                    let mut least = [f32::INFINITY; BLOCK];
                    let mut nearest = [0u32; BLOCK];
                    for (cluster, centre) in centres.chunks_exact(self.points.dimensions()).enumerate() {
                        let distances = self.points.block_distances(block, centre);
                        for lane in 0..BLOCK {
                            let nearer = distances[lane] < least[lane];
                            nearest[lane] = if nearer { cluster as u32 } else { nearest[lane] };
                            least[lane] = if nearer { distances[lane] } else { least[lane] };
                        }
                    }
                    let rows = self.points.in_block(block);
                    let current = &run.cluster_of.as_chunks::<BLOCK>().0[block];
                    let mut changed = 0u64;
                    for lane in 0..BLOCK {
                        changed |= u64::from(nearest[lane] != current[lane]) << lane;
                    }
                    changed &= u64::MAX >> (BLOCK - rows.len());
                    while changed != 0 {
                        let lane = changed.trailing_zeros() as usize;
                        moves.push(((rows.start + lane) as u32, nearest[lane]));
                        changed &= changed - 1;
                    }
                }
            },
        );
        moves
    }

    #[inline]
    fn assign(&self, run: &mut Run, row: usize, cluster: usize) {
        let width = self.points.dimensions();
        let sums = run.sums.as_slice_mut().expect("sums are stored by row");
        let mut add = |cluster: usize, sign: f64| {
            for (sum, value) in sums[cluster * width..][..width].iter_mut().zip(self.points.point(row)) {
                *sum += sign * f64::from(value);
            }
        };
        let previous = std::mem::replace(&mut run.cluster_of[row], cluster as u32);
        if previous != UNASSIGNED {
            add(previous as usize, -1.0);
            run.sizes[previous as usize] -= 1;
        }
        add(cluster, 1.0);
        run.sizes[cluster] += 1;
    }

    /// Gives each empty cluster the row that lies farthest from its own centre.
    fn fill_empty_clusters(&self, run: &mut Run) {
        while let Some(empty) = run.sizes.iter().position(|&size| size == 0) {
            let distance = |row: usize| -> f32 {
                let centre = run.centres.row(run.cluster_of[row] as usize);
                self.points.point(row).zip(centre).map(|(a, b)| (a - b).powi(2)).sum()
            };
            let farthest = (0..self.points.len())
                .filter(|&row| run.sizes[run.cluster_of[row] as usize] > 1)
                .map(|row| (distance(row), row))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, row)) = farthest else { return };
            self.assign(run, row, empty);
        }
    }

    /// Draws each centre far from the earlier ones, keeping the best of a few draws.
    fn spread_centres(&self, k: usize, seed: u64, progress: &Progress) -> Result<Array2<f32>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let point = |row| self.points.point(row).collect_vec();
        let draws = 2 + (k as f64).ln() as usize;
        // Padding stays at zero, so it is never drawn and adds nothing to a sum.
        let mut gaps = vec![[0.0; BLOCK]; self.points.blocks()];
        gaps.as_flattened_mut()[..self.points.len()].fill(f32::INFINITY);
        let mut newest = point(rng.gen_range(0..self.points.len()));
        let mut centres = newest.clone();
        for _ in 1..k {
            progress.check()?;
            let running_totals = self.shorten_gaps(&mut gaps, &newest);
            let mut candidates = (0..draws).map(|_| point(draw_row(&gaps, &running_totals, rng.r#gen()))).collect_vec();
            let left = self.gaps_left(&gaps, &candidates);
            let best = left.iter().position_min_by(|a, b| a.total_cmp(b)).unwrap_or(0);
            newest = candidates.swap_remove(best);
            centres.extend(&newest);
        }
        Ok(Array2::from_shape_vec((k, self.points.dimensions()), centres).expect("k whole points"))
    }

    /// Lowers each row's squared distance to a centre, and returns running totals by block.
    fn shorten_gaps(&self, gaps: &mut [[f32; BLOCK]], centre: &[f32]) -> Vec<f64> {
        let mut totals = Vec::with_capacity(gaps.len());
        vectorised(
            #[inline(always)]
            || {
                let mut total = 0.0;
                for (block, gaps) in gaps.iter_mut().enumerate() {
                    *gaps = lesser(gaps, self.points.block_distances(block, centre));
                    total += block_sum(gaps);
                    totals.push(total);
                }
            },
        );
        totals
    }

    /// The sum of squared distances that each candidate would leave.
    fn gaps_left(&self, gaps: &[[f32; BLOCK]], candidates: &[Vec<f32>]) -> Vec<f64> {
        let mut left = vec![0.0; candidates.len()];
        vectorised(
            #[inline(always)]
            || {
                for (block, gaps) in gaps.iter().enumerate() {
                    for (left, candidate) in left.iter_mut().zip(candidates) {
                        *left += block_sum(&lesser(gaps, self.points.block_distances(block, candidate)));
                    }
                }
            },
        );
        left
    }
}

impl Run {
    /// Moves each centre to its members' mean, and returns the squared movement.
    fn recentre(&mut self) -> f64 {
        let mut movement = 0.0;
        for ((cluster, feature), centre) in self.centres.indexed_iter_mut() {
            let mean = (self.sums[[cluster, feature]] / self.sizes[cluster].max(1) as f64) as f32;
            movement += f64::from(mean - *centre).powi(2);
            *centre = mean;
        }
        movement
    }
}

#[inline(always)]
fn lesser(first: &[f32; BLOCK], mut second: [f32; BLOCK]) -> [f32; BLOCK] {
    for (second, &first) in second.iter_mut().zip(first) {
        *second = if first < *second { first } else { *second };
    }
    second
}

/// Adds by halves, which vectorises without leaving the order to the compiler.
#[inline(always)]
fn block_sum(values: &[f32; BLOCK]) -> f64 {
    let mut sums = *values;
    for half in [32, 16, 8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    f64::from(sums[0])
}

/// The row at `share` of the way through the total of all gaps.
fn draw_row(gaps: &[[f32; BLOCK]], running_totals: &[f64], share: f64) -> usize {
    let target = share * running_totals[gaps.len() - 1];
    let block = running_totals.partition_point(|&total| total <= target).min(gaps.len() - 1);
    let mut left = target - block.checked_sub(1).map_or(0.0, |before| running_totals[before]);
    let apart = gaps[block].iter().enumerate().filter(|(_, gap)| **gap > 0.0);
    let drawn = apart.find_or_last(|(_, gap)| {
        left -= f64::from(**gap);
        left < 0.0
    });
    block * BLOCK + drawn.map_or(0, |(lane, _)| lane)
}
