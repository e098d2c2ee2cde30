//! Lloyd's k-means from greedy k-means++ starts (Arthur and Vassilvitskii, 2007).

use itertools::{Itertools, izip};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use pulp::{Arch, Simd, WithSimd};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::error::Result;
use crate::learn::points::{BLOCK, Points};
use crate::progress::Progress;

const MAX_STEPS: usize = 300;
/// A restart ends once its centres' squared movement is this share of a feature's variance.
const RESTART_TOLERANCE: f64 = 1e-4;
/// With so few clusters one misplaced centre costs much, so each of the best restart's is also tried where
/// one more centre would go.
pub const MAX_K_RESEATED: usize = 5;
const RESEATING_DRAWS: usize = 16;
const BLOCKS_PER_TASK: usize = 512;
/// This many blocks stay in the nearest cache while several centres are tried on it.
const STRETCH: usize = 8;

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
        let settle = |centres: Result<Array2<f32>>| {
            let mut run = self.start(centres?);
            self.converge(&mut run, tolerance, progress)?;
            Ok((self.inertia(&run), run))
        };
        let better = |first: (f64, Run), second: (f64, Run)| Ok(if second.0 < first.0 { second } else { first });
        let draws = 2 + (k as f64).ln() as usize;
        let restart =
            |seed| settle(progress.step().and_then(|()| self.spread_centres(k, Vec::new(), draws, seed, progress)));
        let best = seeds.into_par_iter().with_max_len(1).map(restart).try_reduce_with(better);
        let mut best: (f64, Run) = Result::<_>::from(best.expect("there is at least one restart"))?;
        if (2..=MAX_K_RESEATED).contains(&k) {
            let kept = best.1.centres.outer_iter().map(|centre| centre.to_vec()).collect();
            let one_more = self.spread_centres(k + 1, kept, RESEATING_DRAWS, seed, progress)?;
            let reseat = |moved: usize| {
                settle(Ok(one_more.select(Axis(0), &(0..=k).filter(|&centre| centre != moved).collect_vec())))
            };
            if let Some(reseated) = (0..k).into_par_iter().with_max_len(1).map(reseat).try_reduce_with(better) {
                best = better(best, reseated?)?;
            }
        }
        self.finish(best.1, 0.0, progress)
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
        let mut nearest = vec![[0; BLOCK]; BLOCKS_PER_TASK.min(self.points.blocks() - first)];
        self.points.nearest(first, centres, &mut nearest);
        let (mut moves, current) = (Vec::new(), &run.cluster_of.as_chunks::<BLOCK>().0[first..]);
        for (block, nearest, current) in
            izip!(first.., &nearest, current).filter(|(_, nearest, current)| nearest != current)
        {
            let changed = izip!(self.points.in_block(block), nearest, current).filter(|(_, new, old)| new != old);
            moves.extend(changed.map(|(row, &cluster, _)| (row as u32, cluster)));
        }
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

    /// Adds to the `kept` centres by drawing each far from the earlier ones, and keeping the best of a few `draws`.
    fn spread_centres(
        &self,
        k: usize,
        kept: Vec<Vec<f32>>,
        draws: usize,
        seed: u64,
        progress: &Progress,
    ) -> Result<Array2<f32>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let point = |row| self.points.point(row).collect_vec();
        let mut kept = kept.into_iter();
        // Padding stays at zero, so it is never drawn and adds nothing to a sum.
        let mut gaps = vec![[0.0; BLOCK]; self.points.blocks()];
        gaps.as_flattened_mut()[..self.points.len()].fill(f32::INFINITY);
        let (mut centres, mut candidates) =
            (Vec::new(), vec![kept.next().unwrap_or_else(|| point(rng.gen_range(0..self.points.len())))]);
        let mut newest: Option<Vec<f32>> = None;
        for _ in 1..k {
            progress.check()?;
            let (best, totals) = self.try_candidates(&mut gaps, newest.as_deref(), &candidates);
            let chosen = newest.insert(candidates.swap_remove(best));
            centres.extend_from_slice(chosen);
            candidates = match kept.next() {
                Some(centre) => vec![centre],
                None => (0..draws).map(|_| point(self.draw_row(&gaps, chosen, &totals, rng.r#gen()))).collect(),
            };
        }
        centres.extend(&candidates[self.try_candidates(&mut gaps, newest.as_deref(), &candidates).0]);
        Ok(Array2::from_shape_vec((k, self.points.dimensions()), centres).expect("k whole points"))
    }

    /// Gives the candidate that would leave the least gaps, with their running totals by stretch. The gaps are
    /// lowered for the `newest` centre on the way, as a pass over the rows costs more than the arithmetic in it.
    fn try_candidates(
        &self,
        gaps: &mut [[f32; BLOCK]],
        newest: Option<&[f32]>,
        candidates: &[Vec<f32>],
    ) -> (usize, Vec<f64>) {
        let (mut totals, mut distances) = (vec![vec![0.0]; candidates.len()], [[0.0; BLOCK]; STRETCH]);
        for (stretch, gaps) in gaps.chunks_mut(STRETCH).enumerate() {
            let distances = &mut distances[..gaps.len()];
            if let Some(newest) = newest {
                self.points.block_distances(stretch * STRETCH, newest, distances);
                lower_and_sum(gaps, distances);
            }
            for (totals, candidate) in totals.iter_mut().zip(candidates) {
                self.points.block_distances(stretch * STRETCH, candidate, distances);
                totals.push(totals[stretch] + lower_and_sum(distances, gaps));
            }
        }
        let left = |totals: &[f64]| totals[totals.len() - 1];
        totals.into_iter().enumerate().min_by(|a, b| left(&a.1).total_cmp(&left(&b.1))).unwrap_or_default()
    }

    /// The row at `share` of the way through the gaps that the `newest` centre leaves.
    fn draw_row(&self, gaps: &[[f32; BLOCK]], newest: &[f32], totals: &[f64], share: f64) -> usize {
        let target = share * totals[totals.len() - 1];
        let stretch = totals.partition_point(|&total| total <= target).clamp(1, totals.len() - 1) - 1;
        let gaps = &gaps[stretch * STRETCH..gaps.len().min((stretch + 1) * STRETCH)];
        let (mut lowered, mut left) = (vec![[0.0; BLOCK]; gaps.len()], target - totals[stretch]);
        self.points.block_distances(stretch * STRETCH, newest, &mut lowered);
        lower_and_sum(&mut lowered, gaps);
        let drawn =
            lowered.as_flattened().iter().enumerate().filter(|(_, gap)| **gap > 0.0).find_or_last(|(_, gap)| {
                left -= f64::from(**gap);
                left < 0.0
            });
        stretch * STRETCH * BLOCK + drawn.map_or(0, |(row, _)| row)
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

/// Lowers each value to its limit, and gives the sum of the values.
fn lower_and_sum(values: &mut [[f32; BLOCK]], limits: &[[f32; BLOCK]]) -> f64 {
    struct Lower<'a>(&'a mut [f32], &'a [f32]);
    impl WithSimd for Lower<'_> {
        type Output = f32;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f32 {
            let mut sum = simd.splat_f32s(0.0);
            for (value, &limit) in S::as_mut_simd_f32s(self.0).0.iter_mut().zip(S::as_simd_f32s(self.1).0) {
                *value = simd.min_f32s(*value, limit);
                sum = simd.add_f32s(sum, *value);
            }
            simd.reduce_sum_f32s(sum)
        }
    }
    Arch::new().dispatch(Lower(values.as_flattened_mut(), limits.as_flattened())).into()
}
