//! The unit of a column of times, from the options, the heading, or the size of its values.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::sheet::Cells;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TimeUnit {
    S,
    Ms,
    Us,
    Ns,
}

impl TimeUnit {
    const SPELLINGS: [(Self, &[&str]); 4] = [
        (Self::Ms, &["ms", "msec", "milliseconds"]),
        (Self::S, &["s", "sec", "secs", "seconds"]),
        (Self::Us, &["us", "µs", "μs", "microseconds"]),
        (Self::Ns, &["ns", "nanoseconds"]),
    ];

    pub fn symbol(self) -> &'static str {
        Self::SPELLINGS.iter().find(|(unit, _)| *unit == self).map_or("", |(_, spellings)| spellings[0])
    }

    pub fn to_ms(self, value: f64) -> f64 {
        match self {
            // Rounded to the nanosecond, so that 0.246 s is exactly 246 ms.
            Self::S => (value * 1e9).round() / 1e6,
            Self::Ms => value,
            Self::Us => value / 1e3,
            Self::Ns => value / 1e6,
        }
    }

    /// The unit in the row under the heading, or in the heading's last word.
    pub fn stated_by(column: &Cells) -> Option<Self> {
        let heading = column.name.to_lowercase();
        let last_word = heading.rsplit(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        column.unit.as_deref().and_then(Self::named).or_else(|| last_word.and_then(Self::named))
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::SPELLINGS.iter().find(|(_, spellings)| spellings.contains(&word)).map(|(unit, _)| *unit)
    }

    /// The unit in which the median of the positive `spans` comes nearest to `usual_ms`.
    pub fn fitting(spans: impl Iterator<Item = f64>, usual_ms: f64) -> Self {
        let mut spans: Vec<f64> = spans.filter(|span| *span > 0.0).collect();
        if spans.is_empty() {
            return Self::Ms;
        }
        let middle = spans.len() / 2;
        let median = *spans.select_nth_unstable_by(middle, f64::total_cmp).1;
        let misfit = |unit: &Self| (unit.to_ms(median) / usual_ms).ln().abs();
        Self::SPELLINGS
            .map(|(unit, _)| unit)
            .into_iter()
            .min_by(|a, b| misfit(a).total_cmp(&misfit(b)))
            .unwrap_or(Self::Ms)
    }
}
