//! Runs the chosen method on scaled rows.

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis};

use super::outcome::Tried;
use super::plan::MAX_K;
use super::{Cluster, Method};
use crate::error::{Error, Result};
use crate::learn::cluster::library::{dbscan, dbscan_radius, gaussian_mixture, linfa_k_means};
use crate::learn::cluster::{KMeans, Partition, Rule};
use crate::learn::one_vs_one::Solver;
use crate::progress::Progress;

/// With more features than this, no one of them moves the clusters far, and an ablation starts from those found.
const MAX_FEATURES_ABLATED_AFRESH: usize = 5;

pub struct Fitted {
    pub partition: Partition,
    /// DBSCAN has none.
    pub rule: Option<Rule>,
    /// The cluster at each position of the rule. A mixture's component may have won no row.
    pub numbers: Vec<Option<u32>>,
    pub radius: Option<f64>,
}

/// Those of the rising `ks` for which there are enough different rows, of which there must be one.
pub fn possible(points: &KMeans, ks: &[usize]) -> Result<Vec<usize>> {
    let distinct = points.distinct_points(ks.last().copied().unwrap_or(0));
    match ks.first() {
        Some(least) if *least > distinct => {
            let points =
                if distinct == 1 { "is 1 distinct point".into() } else { format!("are {distinct} distinct points") };
            Err(Error::unsuitable(format!(
                "There {points}, too few for {least} clusters. Lower `k`, or add `features`."
            )))
        }
        _ => Ok(ks.iter().copied().filter(|&k| k <= distinct).collect()),
    }
}

/// The clustering with the highest silhouette, its position among those tried, and each one's figures.
pub fn best(params: &Cluster, rows: ArrayView2<f64>, progress: &Progress) -> Result<(Fitted, usize, Vec<Tried>)> {
    let points = KMeans::new(rows);
    let ks = match &params.k {
        Some(ks) => possible(&points, &ks.within("k", 1..=MAX_K)?)?,
        None => vec![0],
    };
    progress.stage("clustering", 0.1..0.6, ks.len() * params.restarts);
    let (mut best, mut tried) = (None::<(Fitted, usize)>, Vec::<Tried>::new());
    for k in ks {
        let fitted = fit(params, rows, &points, k, progress)?;
        let partition = &fitted.partition;
        let (distances, silhouette) =
            rayon::join(|| partition.squared_distances(rows), || partition.silhouette(rows, params.seed));
        let own = Tried { k: partition.k(), inertia: distances.iter().sum(), silhouette };
        if best.as_ref().is_none_or(|(_, leader)| silhouette > tried[*leader].silhouette) {
            best = Some((fitted, tried.len()));
        }
        tried.push(own);
    }
    let (fitted, position) = best.ok_or_else(|| Error::internal("no number of clusters was tried"))?;
    Ok((fitted, position, tried))
}

fn fit(params: &Cluster, rows: ArrayView2<f64>, points: &KMeans, k: usize, progress: &Progress) -> Result<Fitted> {
    let Cluster { restarts, seed, .. } = *params;
    let partition = match (params.method, params.solver) {
        (Method::KMeans, Solver::Scanlab) => Partition::new(points.fit(k, restarts, seed, progress)?),
        (Method::KMeans, Solver::Linfa) => linfa_k_means(rows, k, restarts, seed, progress)?,
        (Method::GaussianMixture, _) => {
            let rule = Rule::Likeliest(gaussian_mixture(rows, k, restarts, seed, progress)?);
            let places = rule.place(rows, progress)?;
            let (partition, mut numbers) = (Partition::new(places.iter().copied()), vec![None; k]);
            places.iter().zip(&partition.cluster_of).for_each(|(&place, &cluster)| numbers[place] = cluster);
            return Ok(Fitted { partition, rule: Some(rule), numbers, radius: None });
        }
        (Method::Dbscan, _) => {
            let min_points = params.min_points.unwrap_or(4);
            let radius = params.radius.unwrap_or_else(|| dbscan_radius(rows, min_points, seed));
            return Ok(Fitted {
                partition: dbscan(rows, radius, min_points, progress)?,
                rule: None,
                numbers: Vec::new(),
                radius: Some(radius),
            });
        }
    };
    let rule = Rule::NearestCentre(lists(&partition.centres(rows)));
    Ok(Fitted { numbers: (0..partition.k() as u32).map(Some).collect(), partition, rule: Some(rule), radius: None })
}

pub fn ablates_afresh(params: &Cluster, features: usize) -> bool {
    features <= MAX_FEATURES_ABLATED_AFRESH || params.method != Method::KMeans || params.solver != Solver::Scanlab
}

/// As many clusters from the `kept` columns alone, if they can make them. `centres` are those of all columns.
pub fn again(
    params: &Cluster,
    rows: ArrayView2<f64>,
    centres: &Array2<f64>,
    kept: &[usize],
    afresh: bool,
    progress: &Progress,
) -> Result<Option<Partition>> {
    let rows = Array2::from_shape_fn((rows.nrows(), kept.len()), |(row, column)| rows[[row, kept[column]]]);
    let (points, k) = (KMeans::new(rows.view()), centres.nrows());
    if kept.is_empty() || (params.method != Method::Dbscan && points.distinct_points(k) < k) {
        return Ok(None);
    }
    if !afresh {
        progress.step()?;
        return Ok(Some(Partition::new(points.fit_from(centres.select(Axis(1), kept).view(), progress)?)));
    }
    let fitted = fit(params, rows.view(), &points, k, progress).ok();
    progress.check().map(|()| fitted.map(|fitted| fitted.partition))
}

pub fn lists(matrix: &Array2<f64>) -> Vec<Vec<f64>> {
    matrix.outer_iter().map(|row| row.to_vec()).collect_vec()
}
