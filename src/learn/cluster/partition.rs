//! A division of rows into clusters, and how good it is.

use itertools::Itertools;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::learn::points::Points;

/// The silhouette is measured on a sample of this many rows, as it compares every pair.
pub const SILHOUETTE_ROWS: usize = 2000;

/// Clusters are numbered by their first member, so equal divisions are equal values.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    /// `None` is a row that belongs to no cluster.
    pub cluster_of: Vec<Option<u32>>,
    pub sizes: Vec<usize>,
}

impl Partition {
    pub fn new<C: Into<Option<usize>>>(clusters: impl IntoIterator<Item = C>) -> Self {
        let mut numbers: Vec<Option<u32>> = Vec::new();
        let mut sizes = Vec::new();
        let mut renumber = |cluster: usize| {
            if numbers.len() <= cluster {
                numbers.resize(cluster + 1, None);
            }
            let number = *numbers[cluster].get_or_insert_with(|| {
                sizes.push(0);
                sizes.len() as u32 - 1
            });
            sizes[number as usize] += 1;
            number
        };
        let cluster_of = clusters.into_iter().map(|cluster| cluster.into().map(&mut renumber)).collect();
        Self { cluster_of, sizes }
    }

    pub fn k(&self) -> usize {
        self.sizes.len()
    }

    /// Each clustered row with its cluster.
    pub fn members(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let rows = self.cluster_of.iter().enumerate();
        rows.filter_map(|(row, cluster)| Some((row, (*cluster)? as usize)))
    }

    /// The mean of each cluster's rows.
    pub fn centres(&self, rows: ArrayView2<f64>) -> Array2<f64> {
        let mut centres = Array2::zeros((self.k(), rows.ncols()));
        for (row, cluster) in self.members() {
            for feature in 0..rows.ncols() {
                centres[[cluster, feature]] += rows[[row, feature]];
            }
        }
        for (mut centre, &size) in centres.rows_mut().into_iter().zip(&self.sizes) {
            centre /= size as f64;
        }
        centres
    }

    /// Each row's squared distance to its cluster's mean. Their sum is the inertia.
    pub fn squared_distances(&self, rows: ArrayView2<f64>) -> Vec<f64> {
        let centres = self.centres(rows);
        let distance = |(row, cluster): (usize, &Option<u32>)| {
            cluster.map_or(0.0, |cluster| squared_distance(rows.row(row), centres.row(cluster as usize)))
        };
        self.cluster_of.par_iter().enumerate().with_min_len(4096).map(distance).collect()
    }

    /// The mean silhouette width (Rousseeuw, 1987); none with fewer than two clusters.
    pub fn silhouette(&self, rows: ArrayView2<f64>, seed: u64) -> Option<f64> {
        let clustered = self.members().collect_vec();
        let mut sample =
            sample_rows(clustered.len(), SILHOUETTE_ROWS, seed).into_iter().map(|at| clustered[at]).collect_vec();
        sample.sort_by_key(|&(_, cluster)| cluster);
        let clusters = sample.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).collect_vec();
        if clusters.len() < 2 {
            return None;
        }
        let points = centred_points(rows.select(Axis(0), &sample.iter().map(|member| member.0).collect_vec()));
        let width = |distances: &mut Vec<f32>, member: usize| {
            points.distances(&points.point(member).collect_vec(), distances);
            distances.iter_mut().for_each(|distance| *distance = distance.sqrt());
            let (mut within, mut between, mut start) = (f64::NAN, f64::INFINITY, 0);
            for &size in &clusters {
                let total = f64::from(ArrayView1::from(&distances[start..start + size]).sum());
                if (start..start + size).contains(&member) {
                    within = total / (size - 1) as f64;
                } else {
                    between = between.min(total / size as f64);
                }
                start += size;
            }
            // A cluster of one has no distance within it, and by convention a width of zero.
            Some((between - within) / between.max(within)).filter(|width| width.is_finite()).unwrap_or(0.0)
        };
        let widths: Vec<f64> = (0..sample.len()).into_par_iter().map_init(|| vec![0.0; sample.len()], width).collect();
        Some(widths.iter().sum::<f64>() / widths.len() as f64)
    }
}

pub(super) fn squared_distance(first: ArrayView1<f64>, second: ArrayView1<f64>) -> f64 {
    first.iter().zip(second).map(|(a, b)| (a - b).powi(2)).sum()
}

/// Centring first keeps the differences between large values in single precision.
pub fn centred_points(mut rows: Array2<f64>) -> Points {
    rows -= &(rows.sum_axis(Axis(0)) / rows.nrows() as f64);
    Points::new(rows.ncols(), rows.outer_iter().map(|row| row.into_iter().map(|&value| value as f32)))
}

/// At most `limit` of the rows, in order.
pub fn sample_rows(rows: usize, limit: usize, seed: u64) -> Vec<usize> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    rand::seq::index::sample(&mut rng, rows, limit.min(rows)).into_iter().sorted_unstable().collect()
}

/// The class that each cluster stands for, in the one-to-one pairing that gets most rows right.
/// `counts` has a row per class and a column per cluster; surplus clusters stand for none.
pub fn best_pairing(counts: &Array2<usize>) -> Vec<Option<usize>> {
    let (classes, clusters) = counts.dim();
    // The algorithm wants no more rows than columns.
    let weights = Matrix::from_fn(classes, clusters, |at| counts[at] as i64);
    if clusters <= classes {
        return kuhn_munkres(&weights.transposed()).1.into_iter().map(Some).collect();
    }
    let cluster_of_class = kuhn_munkres(&weights).1;
    (0..clusters).map(|cluster| cluster_of_class.iter().position(|&own| own == cluster)).collect()
}

/// Agreement between two divisions beyond chance (Hubert and Arabie, 1985), from their cross table.
pub fn adjusted_rand_index(counts: &Array2<usize>) -> f64 {
    let pairs = |count: &usize| *count as f64 * (*count as f64 - 1.0) / 2.0;
    let together: f64 = counts.iter().map(pairs).sum();
    let [first, second] = [0, 1].map(|axis| counts.sum_axis(Axis(axis)).iter().map(pairs).sum::<f64>());
    let by_chance = first * second / pairs(&counts.sum()).max(1.0);
    let most = (first + second) / 2.0;
    if most == by_chance { 1.0 } else { (together - by_chance) / (most - by_chance) }
}
