//! Colours, chosen to stay apart for colour-blind readers.

use serde::{Deserialize, Serialize};

use super::numbers::{Format, finite};

/// Okabe and Ito's palette, then those of Paul Tol's muted one that differ most from it.
const SERIES: [u32; 13] = [
    0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0x332288, 0xDDCC77, 0x882255, 0x44AA99, 0x999933,
    0xAA4499, 0x555555,
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Colour {
    /// The palette's nth. After 13 come their tints; points also differ in shape.
    Series(usize),
    /// Nearly black, as text is.
    Ink,
    Grey,
    Pale,
    White,
    /// For what must stand out against a heat map, or is wrong.
    Accent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rgb(pub [u8; 3]);

impl Default for Colour {
    fn default() -> Self {
        Self::Series(0)
    }
}

impl Colour {
    pub(super) fn rgb(self) -> Rgb {
        let (code, tinted) = match self {
            Self::Series(index) => (SERIES[index % SERIES.len()], index / SERIES.len() % 2 == 1),
            Self::Ink => (0x222222, false),
            Self::Grey => (0x707070, false),
            Self::Pale => (0xE4E4E4, false),
            Self::White => (0xFFFFFF, false),
            Self::Accent => (0xD55E00, false),
        };
        let [_, channels @ ..] = code.to_be_bytes();
        Rgb(channels.map(|channel| if tinted { channel / 2 + 128 } else { channel }))
    }
}

impl Rgb {
    /// The colour of text that can be read on this one.
    pub fn contrast(self) -> Colour {
        let [red, green, blue] = self.0.map(f64::from);
        if 0.299 * red + 0.587 * green + 0.114 * blue > 135.0 { Colour::Ink } else { Colour::White }
    }
}

impl std::fmt::Display for Rgb {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [red, green, blue] = self.0;
        write!(formatter, "#{red:02x}{green:02x}{blue:02x}")
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ramp {
    #[default]
    Viridis,
    Blues,
    /// Blue through white to red. Give it a range whose middle means no difference.
    Diverging,
    /// Yellow to dark purple, for density over a picture.
    Heat,
}

impl Ramp {
    pub(super) fn at(self, share: f64) -> Rgb {
        let share = share.clamp(0.0, 1.0);
        let colour = match self {
            Self::Viridis => colorous::VIRIDIS.eval_continuous(share),
            Self::Blues => colorous::BLUES.eval_continuous(share),
            Self::Diverging => colorous::RED_BLUE.eval_continuous(1.0 - share),
            Self::Heat => colorous::INFERNO.eval_continuous(0.97 - 0.8 * share),
        };
        Rgb(colour.into_array())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ColourBar {
    pub(super) label: String,
    pub(super) ramp: Ramp,
    /// An end that is not given is fitted to the cells.
    pub(super) range: [Option<f64>; 2],
    pub(super) format: Format,
}

impl ColourBar {
    pub fn new(label: impl Into<String>, ramp: Ramp) -> Self {
        Self { label: label.into(), ramp, ..Self::default() }
    }

    /// NaN leaves that end to the data.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: [finite(low), finite(high)], ..self }
    }

    /// For fractions, written as percentages.
    pub fn percent(self) -> Self {
        Self { format: Format::Percent, ..self }
    }
}
