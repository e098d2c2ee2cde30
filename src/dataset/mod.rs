//! The tidy types that analyses work on. They know nothing of the files that they came from.

pub mod csv;
mod filter;
mod fixations;
pub mod gestures;
mod images;
mod levels;
mod region;
mod samples;
mod scene;
mod table;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::words::whole;

pub use filter::{Condition, Filter};
pub use fixations::{Fixation, Fixations, Recording};
pub use gestures::Gestures;
pub use images::{Images, Photograph};
pub use region::{Region, Shape};
pub use samples::{Samples, sample_interval, usual_rate_hz};
pub use scene::{Picture, Rect, Scene, Screen};
pub use table::{Column, Table, Texts, Values, is_same, natural_order, simplified};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Fixations,
    Samples,
    Gestures,
    Table,
    Images,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a dataset is made once, and then shared")]
pub enum Dataset {
    Fixations(Fixations),
    Samples(Samples),
    Gestures(Gestures),
    Table(Table),
    Images(Images),
}

/// The counts that describe a dataset at a glance. Which there are depends on its kind.
pub type Summary = IndexMap<String, serde_json::Value>;

/// How many rows or items were left out, by reason.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeftOut(pub std::collections::BTreeMap<String, usize>);

impl LeftOut {
    pub fn add(&mut self, reason: &str, count: usize) {
        if count > 0 {
            *self.0.entry(reason.into()).or_default() += count;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(reason, count)| self.add(reason, *count));
    }

    pub fn total(&self) -> usize {
        self.0.values().sum()
    }
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts: Vec<String> = self
            .0
            .iter()
            .map(|(reason, count)| format!("{}: {}", reason.replace('_', " "), whole(*count as f64)))
            .collect();
        formatter.write_str(&if parts.is_empty() { "none".into() } else { parts.join("; ") })
    }
}

impl Dataset {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Fixations(_) => Kind::Fixations,
            Self::Samples(_) => Kind::Samples,
            Self::Gestures(_) => Kind::Gestures,
            Self::Table(_) => Kind::Table,
            Self::Images(_) => Kind::Images,
        }
    }

    /// The tidy table, as `data.csv` shows it.
    pub fn table(&self) -> &Table {
        match self {
            Self::Fixations(Fixations { table, .. })
            | Self::Samples(Samples { table, .. })
            | Self::Gestures(Gestures { table, .. })
            | Self::Table(table)
            | Self::Images(Images { table, .. }) => table,
        }
    }

    pub fn summary(&self) -> Summary {
        let counts = match self {
            Self::Fixations(fixations) => fixations.counts(),
            Self::Samples(samples) => samples.counts(),
            Self::Gestures(gestures) => gestures.counts(),
            Self::Table(table) => vec![("columns", table.columns.len().into())],
            Self::Images(images) => images.counts(),
        };
        let rows = ("rows", self.table().rows().into());
        std::iter::once(rows).chain(counts).map(|(name, count)| (name.into(), count)).collect()
    }

    /// Roughly how many bytes the dataset takes in memory.
    pub fn memory(&self) -> usize {
        let beside_table = match self {
            Self::Fixations(Fixations { scene, .. }) | Self::Samples(Samples { scene, .. }) => scene.memory(),
            Self::Gestures(gestures) => gestures.memory(),
            Self::Table(_) => 0,
            Self::Images(images) => images.memory(),
        };
        self.table().memory() + beside_table
    }
}
