//! From scanpaths to strings of letters.

mod areas;
pub mod hotspots;
mod reading;

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use areas::Area;
pub use reading::Reading;

use super::viewing::{Scanpath, Viewing};
use crate::dataset::Region;
use crate::error::{Error, Result};
use hotspots::Hotspot;

pub const ALPHABETS: std::ops::RangeInclusive<usize> = 2..=26;
/// Stands for a fixation in no drawn region, or a saccade with no direction.
pub const NO_LETTER: u8 = u8::MAX;
const MOST_REGIONS: usize = 250;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    Grid,
    GridX,
    GridY,
    Percentile,
    PercentileX,
    PercentileY,
    Hotspot,
    Amplitude,
    AmplitudePooled,
    Direction,
    Duration,
    Drawn,
}

impl std::fmt::Display for Encoding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Encoding {
    /// Whether letter i belongs to the saccade from fixation i, and not to the fixation.
    pub fn of_saccades(self) -> bool {
        matches!(self, Self::Amplitude | Self::AmplitudePooled | Self::Direction)
    }

    /// What a letter is, for a methods paragraph.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Grid => "cells of a regular grid",
            Self::GridX => "columns of equal width",
            Self::GridY => "rows of equal height",
            Self::Percentile => "cells with equal shares of the scanpath's fixations",
            Self::PercentileX => "columns with equal shares of the scanpath's fixations",
            Self::PercentileY => "rows with equal shares of the scanpath's fixations",
            Self::Hotspot => "the nearest fixation hotspot",
            Self::Amplitude => "saccade length ranked within the scanpath",
            Self::AmplitudePooled => "saccade length ranked among all scanpaths",
            Self::Direction => "saccade direction",
            Self::Duration => "fixation duration ranked among all scanpaths",
            Self::Drawn => "drawn regions",
        }
    }
}

/// `a` to `z`, then capitals and further scripts for many drawn regions, and a dot for no letter.
pub fn character(letter: u8) -> char {
    match letter {
        0..26 => char::from(b'a' + letter),
        26..52 => char::from(b'A' + letter - 26),
        NO_LETTER => '.',
        _ => char::from_u32(0x100 + u32::from(letter) - 52).unwrap_or('?'),
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Lettering {
    /// Whether a run of one letter counts once.
    pub collapse: bool,
    /// Named shapes for the `drawn` encoding. By default those kept with the dataset.
    pub regions: Vec<Region>,
    /// How many times the highest peak is taken in the search for hotspots.
    #[schema(minimum = 1, maximum = 500)]
    pub hotspot_rounds: usize,
    /// The standard deviation of the hotspots' smoothing, as a share of the frame's longer side.
    #[schema(minimum = 0.005, maximum = 0.2)]
    pub hotspot_width: f64,
}

impl Default for Lettering {
    fn default() -> Self {
        Self { collapse: false, regions: Vec::new(), hotspot_rounds: 20, hotspot_width: 0.02 }
    }
}

impl Lettering {
    /// Refuses an encoding that this data cannot have. `parameter` is the one that asked for it.
    pub fn check(&self, parameter: &str, encoding: Encoding, viewing: &Viewing) -> Result<()> {
        if !(1..=500).contains(&self.hotspot_rounds) {
            return Err(Error::parameter("hotspot_rounds", "give a number from 1 to 500."));
        }
        if !(0.005..=0.2).contains(&self.hotspot_width) {
            return Err(Error::parameter("hotspot_width", "give a share from 0.005 to 0.2."));
        }
        let regions = self.regions_for(viewing);
        regions.iter().try_for_each(|region| region.shape().map(drop))?;
        let stimuli = viewing.data.scanpaths.iter().map(|path| path.stimulus.as_str()).unique().collect_vec();
        if let Some(name) =
            regions.iter().filter_map(|region| region.stimulus.as_deref()).find(|name| !stimuli.contains(name))
        {
            let (name, advice) = (crate::error::quoted(name), crate::error::suggest(name, stimuli));
            return Err(Error::parameter("regions", format!("the data has no stimulus {name}. {advice}")));
        }
        match encoding {
            Encoding::Duration if !has_durations(&viewing.scanpaths) => {
                Err(Error::parameter(parameter, "`duration` needs every fixation's duration, and the data lacks some."))
            }
            Encoding::Drawn if regions.is_empty() => Err(Error::parameter(
                "regions",
                "the `drawn` encoding needs some, such as [{\"name\": \"face\", \"rectangle\": [left, top, width, height]}].",
            )),
            Encoding::Drawn if names(regions).len() > MOST_REGIONS => {
                Err(Error::parameter("regions", format!("there are more than {MOST_REGIONS} different names.")))
            }
            _ => Ok(()),
        }
    }

    /// The size of the `drawn` encoding's one alphabet.
    pub fn drawn_letters(&self, viewing: &Viewing) -> usize {
        names(self.regions_for(viewing)).len()
    }

    pub fn regions_for<'a>(&'a self, viewing: &'a Viewing) -> &'a [Region] {
        if self.regions.is_empty() { &viewing.data.scene.regions } else { &self.regions }
    }
}

pub fn has_durations(scanpaths: &[Scanpath]) -> bool {
    scanpaths.iter().flat_map(|path| &path.fixations).all(|fixation| !fixation.duration_ms.is_nan())
}

/// Regions of one name share a letter, and letters follow the order in which names first occur.
fn names(regions: &[Region]) -> Vec<&str> {
    regions.iter().map(|region| region.name.as_str()).unique().collect()
}

/// An encoding, with what it has learned from all scanpaths, blind to their labels.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Coder {
    pub encoding: Encoding,
    collapse: bool,
    /// The angle of one pixel across and down, if the screen's geometry is known.
    degrees: Option<[f64; 2]>,
    /// For each alphabet size, the pooled encodings' bounds between letters.
    cuts: BTreeMap<usize, Vec<f64>>,
    pooled_hotspots: Vec<Hotspot>,
    hotspots_by_stimulus: BTreeMap<String, Vec<Hotspot>>,
    regions: Vec<Region>,
}

impl Coder {
    /// `lettering` has been checked. With `per_stimulus`, each stimulus has hotspots of its own.
    pub fn fit(encoding: Encoding, lettering: &Lettering, viewing: &Viewing, per_stimulus: bool) -> Self {
        let mut coder = Self {
            encoding,
            collapse: lettering.collapse,
            degrees: viewing.data.scene.screen.degrees_per_pixel(),
            cuts: BTreeMap::new(),
            pooled_hotspots: Vec::new(),
            hotspots_by_stimulus: BTreeMap::new(),
            regions: Vec::new(),
        };
        let find = |paths: &[&Scanpath]| hotspots::find(paths, lettering.hotspot_width, lettering.hotspot_rounds);
        match encoding {
            Encoding::AmplitudePooled | Encoding::Duration => {
                let mut values = viewing.scanpaths.iter().flat_map(|path| coder.magnitudes(path)).collect_vec();
                values.sort_unstable_by(f64::total_cmp);
                coder.cuts = ALPHABETS.map(|alphabet| (alphabet, cuts(&values, alphabet))).collect();
            }
            Encoding::Hotspot => {
                coder.pooled_hotspots = find(&viewing.scanpaths.iter().collect_vec());
                let by_stimulus = viewing
                    .scanpaths
                    .iter()
                    .filter(|_| per_stimulus)
                    .into_group_map_by(|path| &path.recording.stimulus);
                coder.hotspots_by_stimulus =
                    by_stimulus.into_par_iter().map(|(name, paths)| (name.clone(), find(&paths))).collect();
            }
            Encoding::Drawn => coder.regions = lettering.regions_for(viewing).to_vec(),
            _ => {}
        }
        coder
    }

    /// Refuses new scanpaths that lack what this encoding reads.
    pub fn check(&self, scanpaths: &[Scanpath]) -> Result<()> {
        if self.encoding == Encoding::Duration && !has_durations(scanpaths) {
            return Err(Error::unsuitable("The model uses fixations' durations, and this file lacks some. Add them."));
        }
        Ok(())
    }

    /// Does the work on `scanpaths` that all alphabet sizes share.
    pub fn read<'a>(&'a self, scanpaths: &'a [Scanpath]) -> Reading<'a> {
        Reading::new(self, scanpaths)
    }

    /// A stimulus's hotspots, the most visited first.
    pub fn hotspots(&self, stimulus: &str) -> &[Hotspot] {
        self.hotspots_by_stimulus.get(stimulus).unwrap_or(&self.pooled_hotspots)
    }

    /// How many letters there are when `alphabet` are asked for: hotspots may be fewer, and drawn regions are given.
    pub fn letters_in_use(&self, alphabet: usize) -> usize {
        let most_found = self.hotspots_by_stimulus.values().map(Vec::len).max();
        match self.encoding {
            Encoding::Hotspot => most_found.unwrap_or(self.pooled_hotspots.len()).min(alphabet),
            Encoding::Drawn => names(&self.regions).len(),
            _ => alphabet,
        }
    }

    /// Fixations' durations for the `duration` encoding, and otherwise saccades' lengths.
    fn magnitudes(&self, path: &Scanpath) -> Vec<f64> {
        if self.encoding == Encoding::Duration {
            return path.fixations.iter().map(|fixation| fixation.duration_ms).collect();
        }
        let [across, down] = self.degrees.unwrap_or([1.0; 2]);
        let length = |[from, to]: &[crate::dataset::Fixation; 2]| {
            ((to.x - from.x).powi(2) + ((to.y - from.y) * (down / across)).powi(2)).sqrt() * across
        };
        path.fixations.array_windows().map(length).collect()
    }
}

/// The quantiles k / `bins` of sorted values, at exact positions.
fn cuts(sorted: &[f64], bins: usize) -> Vec<f64> {
    let cut = |k: usize| {
        let position = k * sorted.len().checked_sub(1)?;
        let (low, high) = (sorted[position / bins], sorted[position.div_ceil(bins)]);
        Some(low + (high - low) * (position % bins) as f64 / bins as f64)
    };
    (1..bins).filter_map(cut).collect()
}

/// Columns and rows. Two axes get the most nearly square shape with exactly `alphabet` cells.
fn grid_shape(encoding: Encoding, alphabet: usize) -> (usize, usize) {
    let rows = match encoding {
        Encoding::Grid | Encoding::Percentile => {
            (1..=alphabet.isqrt()).rfind(|&rows| alphabet.is_multiple_of(rows)).unwrap_or(1)
        }
        Encoding::GridY | Encoding::PercentileY => alphabet,
        _ => 1,
    };
    (alphabet / rows, rows)
}
