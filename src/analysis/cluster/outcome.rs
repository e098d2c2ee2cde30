//! The result of `cluster`.

use serde::Serialize;
use utoipa::ToSchema;

use super::Method;
use crate::dataset::LeftOut;
use crate::learn::score::Confusion;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClusterResult)]
pub struct Outcome {
    /// The rows clustered.
    pub n: usize,
    pub k: usize,
    pub method: Method,
    /// The sum of squared distances from rows to their cluster's mean, after scaling.
    pub inertia: f64,
    /// Clusters are numbered from 0, in the order of their first rows.
    pub sizes: Vec<usize>,
    /// The rows that DBSCAN put in no cluster.
    pub noise: usize,
    /// The columns of `centres`.
    pub features: Vec<String>,
    /// Each cluster's mean, in the table's own units.
    pub centres: Vec<Vec<f64>>,
    /// From -1 to 1. Below 0.25 the clusters are hardly apart.
    pub silhouette: Option<f64>,
    /// For each cluster, the names of the rows nearest to its centre.
    pub typical_members: Vec<Vec<String>>,
    /// Every number of clusters that was tried.
    pub by_k: Vec<Tried>,
    /// DBSCAN's neighbourhood.
    pub radius: Option<f64>,
    #[serde(flatten)]
    pub agreement: Option<Agreement>,
    pub left_out: LeftOut,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClusterTried)]
pub struct Tried {
    pub k: usize,
    pub inertia: f64,
    pub silhouette: Option<f64>,
}

/// Present with a label.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClusterAgreement)]
pub struct Agreement {
    #[serde(flatten)]
    pub score: Score,
    /// The class that each cluster stands for, in the one-to-one pairing that gets most rows right.
    pub pairing: Vec<Option<String>>,
    pub baselines: Baselines,
    /// The score without each feature.
    pub ablation: Vec<Ablated>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClusterScore)]
pub struct Score {
    pub right: usize,
    pub accuracy: f64,
    pub balanced_accuracy: f64,
    /// The adjusted Rand index: 0 by chance, and 1 for the same division.
    pub ari: f64,
    pub confusion: Confusion,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClusterBaselines)]
pub struct Baselines {
    /// Always the commonest class.
    pub majority: Score,
    /// Upright works are portraits, and wide ones landscapes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio: Option<Score>,
    /// The kind with more keywords in the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<Score>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClusterAblated)]
pub struct Ablated {
    /// The feature that was left out.
    pub feature: String,
    /// Null where the other features cannot make as many clusters.
    pub accuracy: Option<f64>,
    pub balanced_accuracy: Option<f64>,
    pub ari: Option<f64>,
}

impl Baselines {
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &Score)> {
        let all = [("majority", Some(&self.majority)), ("ratio", self.ratio.as_ref()), ("title", self.title.as_ref())];
        all.into_iter().filter_map(|(name, score)| Some((name, score?)))
    }
}
