//! linfa's clusterings.

use itertools::Itertools;
use linfa::DatasetBase;
use linfa::traits::{Fit, Predict, Transformer};
use linfa_clustering::{Dbscan, GaussianMixtureModel, KMeans};
use linfa_nn::CommonNearestNeighbour;
use linfa_nn::distance::{Distance, L2Dist};
use ndarray::{ArrayView, ArrayView2, Axis, Dimension};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::partition::{Partition, centred_points, sample_rows};
use super::rule::{Component, log_likelihood};
use crate::error::{Error, Result};
use crate::progress::Progress;

/// A mixture's fit cannot be interrupted, so it sees only as many rows as take about a second.
const MIXTURE_WORK: usize = 3_000_000;

/// Makes every point look alike once the job is cancelled, which ends linfa's loops at once.
#[derive(Clone)]
struct Interruptible<'a> {
    progress: &'a Progress,
    once_cancelled: f64,
}

impl Distance<f64> for Interruptible<'_> {
    fn distance<D: Dimension>(&self, a: ArrayView<f64, D>, b: ArrayView<f64, D>) -> f64 {
        self.rdistance(a, b).sqrt()
    }

    fn rdistance<D: Dimension>(&self, a: ArrayView<f64, D>, b: ArrayView<f64, D>) -> f64 {
        self.progress.check().map_or(self.once_cancelled, |()| L2Dist.rdistance(a, b))
    }

    fn rdist_to_dist(&self, rdist: f64) -> f64 {
        rdist.sqrt()
    }

    fn dist_to_rdist(&self, dist: f64) -> f64 {
        dist * dist
    }
}

/// The best of `restarts` runs of linfa's k-means.
pub fn linfa_k_means(
    rows: ArrayView2<f64>,
    k: usize,
    restarts: usize,
    seed: u64,
    progress: &Progress,
) -> Result<Partition> {
    // linfa's tolerance is a distance, so it must follow the data's scale.
    let tolerance = 1e-4 * rows.var_axis(Axis(0), 0.0).sum().sqrt();
    best_restart(restarts, seed, progress, |rng| {
        let settings =
            KMeans::params_with(k, rng, Interruptible { progress, once_cancelled: 1.0 }).n_runs(1).tolerance(tolerance);
        let model = settings.fit(&DatasetBase::from(rows)).map_err(|error| error.to_string())?;
        let partition = Partition::new(model.predict(&rows));
        Ok((partition.squared_distances(rows).iter().sum(), partition))
    })
}

/// The rows that a mixture is fitted to. The others are then assigned by it.
pub fn mixture_rows(rows: usize, features: usize, k: usize) -> usize {
    (MIXTURE_WORK / (k * (features + 6).pow(2) / 4)).max(10 * k).min(rows)
}

/// The likeliest of `restarts` Gaussian mixtures with full covariances.
pub fn gaussian_mixture(
    rows: ArrayView2<f64>,
    k: usize,
    restarts: usize,
    seed: u64,
    progress: &Progress,
) -> Result<Vec<Component>> {
    let sample = rows.select(Axis(0), &sample_rows(rows.nrows(), mixture_rows(rows.nrows(), rows.ncols(), k), seed));
    let floor = 1e-6 * sample.var_axis(Axis(0), 0.0).mean().unwrap_or(1.0);
    best_restart(restarts, seed, progress, |rng| {
        let settings = GaussianMixtureModel::params_with_rng(k, rng).reg_covariance(floor).max_n_iterations(200);
        let model = settings.fit(&DatasetBase::from(sample.view())).map_err(|error| error.to_string())?;
        let parts = itertools::izip!(model.weights(), model.means().outer_iter(), model.precisions().outer_iter());
        let components =
            parts.map(|(&weight, mean, precision)| Component::new(weight, mean, precision)).collect::<Option<Vec<_>>>();
        let components = components.ok_or("a covariance is singular")?;
        Ok((-log_likelihood(&components, sample.view()), components))
    })
}

/// The result with the lowest loss. A restart may fail, so long as one does not.
fn best_restart<T: Send>(
    restarts: usize,
    seed: u64,
    progress: &Progress,
    run: impl Fn(Xoshiro256PlusPlus) -> Result<(f64, T), String> + Sync,
) -> Result<T> {
    let restart = |restart: usize| {
        progress.step().map_err(|error| error.detail)?;
        run(Xoshiro256PlusPlus::seed_from_u64(seed.wrapping_add((restart as u64) << 32)))
    };
    let best = (0..restarts).into_par_iter().map(restart).min_by(|a, b| {
        let loss = |outcome: &Result<(f64, T), String>| outcome.as_ref().map_or(f64::INFINITY, |outcome| outcome.0);
        loss(a).total_cmp(&loss(b))
    });
    progress.check()?;
    let failure = |cause| {
        Error::unsuitable(format!(
            "No restart gave a clustering ({cause}). Ask for fewer clusters, or use the default k-means."
        ))
    };
    Ok(best.unwrap_or(Err("there were none".into())).map_err(failure)?.1)
}

/// DBSCAN (Ester et al., 1996). `min_points` counts the point itself.
pub fn dbscan(rows: ArrayView2<f64>, radius: f64, min_points: usize, progress: &Progress) -> Result<Partition> {
    let distance = Interruptible { progress, once_cancelled: f64::MAX };
    let settings = Dbscan::params_with(min_points, distance, CommonNearestNeighbour::KdTree).tolerance(radius);
    let clusters = settings.transform(&rows.as_standard_layout()).map_err(Error::internal)?;
    progress.check()?;
    Ok(Partition::new(clusters))
}

/// A radius within which nine rows in ten have `min_points` rows, judging by a sample.
pub fn dbscan_radius(rows: ArrayView2<f64>, min_points: usize, seed: u64) -> f64 {
    let points = centred_points(rows.to_owned());
    let reach = |distances: &mut Vec<f32>, row: usize| {
        points.distances(&points.point(row).collect_vec(), distances);
        let reach = *distances.select_nth_unstable_by(min_points.min(rows.nrows()) - 1, f32::total_cmp).1;
        // Where rows repeat, half the way to the nearest different row keeps the repeats together.
        if reach > 0.0 {
            reach
        } else {
            distances.iter().copied().filter(|&distance| distance > 0.0).reduce(f32::min).unwrap_or(1.0) / 4.0
        }
    };
    let mut reaches: Vec<f32> =
        sample_rows(rows.nrows(), 1000, seed).into_par_iter().map_init(|| vec![0.0; rows.nrows()], reach).collect();
    reaches.sort_by(f32::total_cmp);
    f64::from(reaches[reaches.len() * 9 / 10]).sqrt() * 1.0001
}
