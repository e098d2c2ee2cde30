//! What a user can tell the importer where a file does not speak for itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::coordinates::Coordinates;
use super::sheet::Decimal;
use super::time_units::TimeUnit;
use super::tracker::Eye;
use crate::dataset::{Region, Screen};
use crate::error::{Error, Result, quoted};
use crate::json::OneOrMany;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Options {
    /// Our column names, each with the file's: `{"x": "GazeX"}`. A list joins columns: `{"trial": ["block", "trial"]}`.
    pub columns: BTreeMap<String, OneOrMany<String>>,
    /// The file's unit for each of our time columns: `{"onset_ms": "s"}`.
    pub units: BTreeMap<String, TimeUnit>,
    /// The decimal mark, for a file whose numbers can be read either way.
    pub decimal: Option<Decimal>,
    /// The one sheet of a workbook to read.
    pub sheet: Option<String>,
    /// The eye to read where both were tracked.
    pub eye: Option<Eye>,
    /// How the file measures positions, if not as its format does or in pixels from the top left.
    pub coordinates: Option<Coordinates>,
    /// The screen's size in pixels, which frames the gaze, and in centimetres with its distance, which gives degrees.
    pub screen: Screen,
    /// Each stimulus's place on the screen as `[left, top, width, height]`. The name `*` stands for all others.
    pub stimuli: BTreeMap<String, [f64; 4]>,
    /// Areas of interest, for the `drawn` encoding.
    pub regions: Vec<Region>,
    /// Set for a version that is stored already, whose numbers stay as they were read when it was accepted.
    #[serde(skip)]
    pub is_accepted: bool,
}

impl Options {
    pub(super) fn check(&self) -> Result<()> {
        let Screen { width_px, height_px, width_cm, height_cm, distance_cm } = self.screen;
        if [width_px, height_px, width_cm, height_cm, distance_cm].iter().flatten().any(|size| *size <= 0.0) {
            return Err(Error::parameter("screen", "sizes and the distance must be above zero."));
        }
        if width_px.is_some() != height_px.is_some() {
            return Err(Error::parameter("screen", "give both `width_px` and `height_px`."));
        }
        if let Some((name, _)) = self.stimuli.iter().find(|(_, place)| place[2] <= 0.0 || place[3] <= 0.0) {
            let detail = format!("{} needs [left, top, width, height] with a size above zero.", quoted(name));
            return Err(Error::parameter("stimuli", detail));
        }
        self.regions.iter().try_for_each(|region| region.shape().map(drop))
    }
}
