//! What an axis measures.

use serde::{Deserialize, Serialize};

use super::numbers::{Format, finite};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Axis {
    pub(super) label: String,
    pub(super) scale: Scale,
    /// An end that is not given is fitted to the data.
    pub(super) range: [Option<f64>; 2],
    pub(super) format: Format,
    pub(super) reversed: bool,
    pub(super) hidden: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    #[default]
    Linear,
    Log,
    Categories(Vec<String>),
    /// Each name, and how many categories in a row share it.
    Groups(Vec<(String, usize)>),
}

impl Axis {
    /// The label names the unit: "Time (s)".
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    pub fn log(label: impl Into<String>) -> Self {
        Self { scale: Scale::Log, ..Self::linear(label) }
    }

    /// Category i stands at coordinate i and is one wide. The first is at the left, or at the top.
    pub fn categories(label: impl Into<String>, names: impl IntoIterator<Item = impl ToString>) -> Self {
        let names = names.into_iter().map(|name| name.to_string()).collect();
        Self { scale: Scale::Categories(names), ..Self::linear(label) }
    }

    /// As [`Self::categories`], but neighbours of the same name are labelled once, as a block.
    pub fn groups(label: impl Into<String>, names: impl IntoIterator<Item = impl ToString>) -> Self {
        let runs = itertools::Itertools::dedup_with_count(names.into_iter().map(|name| name.to_string()));
        Self { scale: Scale::Groups(runs.map(|(count, name)| (name, count)).collect()), ..Self::linear(label) }
    }

    pub fn hidden() -> Self {
        Self { hidden: true, ..Self::default() }
    }

    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: [finite(low), finite(high)], ..self }
    }

    pub fn from_zero(self) -> Self {
        Self { range: [Some(0.0), self.range[1]], ..self }
    }

    /// For fractions, written as percentages.
    pub fn percent(self) -> Self {
        Self { format: Format::Percent, ..self }
    }

    /// Ticks at whole numbers only.
    pub fn whole(self) -> Self {
        Self { format: Format::Whole, ..self }
    }

    /// Growing downwards, or to the left.
    pub fn reversed(self) -> Self {
        Self { reversed: true, ..self }
    }

    /// How many categories there are, unless the axis is numeric.
    pub(super) fn count(&self) -> Option<usize> {
        match &self.scale {
            Scale::Linear | Scale::Log => None,
            Scale::Categories(names) => Some(names.len()),
            Scale::Groups(groups) => Some(groups.iter().map(|(_, count)| count).sum()),
        }
    }
}
