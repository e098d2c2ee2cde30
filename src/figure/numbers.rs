//! Numbers as a figure stores them and as it writes them.

use serde::{Deserialize, Deserializer, Serialize};

use crate::words::whole;

/// JSON has no NaN: whatever is not finite is stored as null, and is not drawn.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Numbers(Vec<f64>);

impl Numbers {
    pub fn of_rows<const N: usize>(rows: impl IntoIterator<Item = [f64; N]>) -> Self {
        rows.into_iter().flatten().collect()
    }

    pub fn rows<const N: usize>(&self) -> &[[f64; N]] {
        self.0.as_chunks().0
    }
}

impl std::ops::Deref for Numbers {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl FromIterator<f64> for Numbers {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().map(|value| finite(value).unwrap_or(f64::NAN)).collect())
    }
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Vec::<Option<f64>>::deserialize(deserializer)?;
        Ok(stored.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect())
    }
}

pub fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// The least and greatest of the finite values.
pub fn span(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let single = values.into_iter().filter_map(finite).map(|value| [value, value]);
    single.reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Plain,
    /// A fraction, written as a percentage.
    Percent,
    /// Ticks stand at whole numbers only.
    Whole,
}

impl Format {
    /// With just the digits that tell values `step` apart.
    pub fn write(self, value: f64, step: f64) -> String {
        let (factor, unit) = if self == Self::Percent { (100.0, "%") } else { (1.0, "") };
        let (value, step) = (value * factor, step * factor);
        let last_digit = (step.log10() + 1e-9).floor();
        let digits = if value.abs() < step * 1e-6 {
            "0".into()
        } else if (9999.5..1e15).contains(&value.abs()) && (0.0..7.0).contains(&last_digit) {
            whole(value)
        } else if (-5.0..7.0).contains(&last_digit) || (1e-3..1e6).contains(&value.abs()) {
            format!("{value:.*}", -last_digit.min(0.0) as usize)
        } else {
            format!("{value:.*e}", ((value.abs().log10() + 1e-9).floor() - last_digit).clamp(0.0, 15.0) as usize)
        };
        digits.replace('-', "−") + unit
    }
}
