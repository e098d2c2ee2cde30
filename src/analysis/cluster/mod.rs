//! `cluster`: the groups in a table, and how well they agree with a label.

mod agreement;
mod figures;
mod fit;
mod outcome;
mod plan;
mod report;
mod rows;
mod run;
mod stored;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Analysis, Cost, Example, Output};
use crate::dataset::{Dataset, Filter, Kind};
use crate::error::Result;
use crate::features::recipe::Features;
use crate::features::simulate;
use crate::import::File;
use crate::json::{Counts, Object};
use crate::learn::one_vs_one::Solver;
use crate::progress::Progress;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = ClusterParams)]
pub struct Cluster {
    /// Column names and recipes, such as `["year", {"ratio": ["height", "width"]}, {"text": "title"}]`. By default
    /// the preset's, or else the numeric columns less ids, folds and the label.
    features: Option<Features>,
    /// `artwork` clusters a museum's works by shape and title, and adds the ratio and title baselines.
    preset: Option<Preset>,
    /// A column to compare the clusters with. It takes no part in the clustering, but rows without it are left out.
    /// By default the column `label`, if it has several values.
    label: Option<String>,
    /// The number of clusters, or a list or range to choose from by silhouette. By default the number of classes,
    /// or else 3 with the preset, or else 2 to 10.
    k: Option<Counts>,
    /// `gaussian_mixture` and `dbscan` are linfa's.
    method: Method,
    /// By default `preset` for the preset's features, and otherwise `standard`.
    scale: Option<Scale>,
    /// The best of this many starts is kept.
    restarts: usize,
    /// `linfa` runs linfa's k-means, as an independent check.
    solver: Solver,
    /// DBSCAN's neighbourhood, in scaled units. By default nine rows in ten have `min_points` within it.
    radius: Option<f64>,
    /// The rows that make a dense neighbourhood for DBSCAN, the row itself included. By default twice the features,
    /// from 4 to 50.
    min_points: Option<usize>,
    /// Whether to score the clusters without each feature in turn. By default on if there is a label, with up to
    /// 100 features for k-means and 10 otherwise.
    ablation: Option<bool>,
    /// The column that names typical members. By default `title`, `name` or an id.
    name: Option<String>,
    /// The preset's title words that suggest a portrait. By default an English list.
    portrait_keywords: Option<Vec<String>>,
    /// The preset's title words that suggest a landscape. By default an English list.
    landscape_keywords: Option<Vec<String>>,
    /// The label's value for portraits, for the preset's baselines. By default found by its name, or else its titles.
    portrait_class: Option<String>,
    /// The label's value for landscapes, found in the same way.
    landscape_class: Option<String>,
    /// The rows to use: `{"classification": ["painting"], "year": {"min": 1800}}`.
    #[serde(rename = "where")]
    filter: Filter,
    /// Decides the starts, and which rows are sampled.
    seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ClusterPreset)]
enum Preset {
    Artwork,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ClusterMethod)]
pub enum Method {
    KMeans,
    GaussianMixture,
    Dbscan,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ClusterScale)]
enum Scale {
    /// Numbers lose their mean and are divided by their standard deviation. Indicators and words stay as they are.
    Standard,
    None,
    /// The preset's three features each run from 0 to 1.
    Preset,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            features: None,
            preset: None,
            label: None,
            k: None,
            method: Method::KMeans,
            scale: None,
            restarts: 10,
            solver: Solver::Scanlab,
            radius: None,
            min_points: None,
            ablation: None,
            name: None,
            portrait_keywords: None,
            landscape_keywords: None,
            portrait_class: None,
            landscape_class: None,
            filter: Filter::default(),
            seed: 0,
        }
    }
}

impl Analysis for Cluster {
    const NAME: &'static str = "cluster";
    const SUMMARY: &'static str = "Which groups are there in a table, and do they agree with a label?";
    const KINDS: &'static [Kind] = &[Kind::Table];
    const MAIN: &'static [&'static str] = &["preset", "features", "label", "k"];

    type Outcome = outcome::Outcome;

    fn plan(&mut self, dataset: &Dataset) -> Result<Cost> {
        plan::plan(self, dataset.table())
    }

    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<Self::Outcome>> {
        run::run(self, dataset.table(), progress)
    }

    fn predict(&self, _trained_on: &Dataset, model: &[u8], new: &Dataset, progress: &Progress) -> Result<Object> {
        serde_json::from_slice::<stored::Stored>(model)?.predict(new.table(), progress)
    }

    fn example() -> Example {
        Example {
            name: "Simulated museum collection",
            files: vec![File::new("collection.csv", simulate::collection(600, 0).into_bytes())],
            options: json!({}),
            params: json!({"preset": "artwork", "label": "motive"}),
        }
    }
}
