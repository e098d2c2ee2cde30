//! What participants looked at: the screen, the stimuli's pictures and places, and drawn regions.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Region;

#[derive(Debug, Clone, Default)]
pub struct Scene {
    pub screen: Screen,
    /// By stimulus.
    pub pictures: BTreeMap<String, Picture>,
    /// Where each stimulus stood on the screen.
    pub places: BTreeMap<String, Rect>,
    pub regions: Vec<Region>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Screen {
    /// The resolution across. It goes with `height_px`.
    pub width_px: Option<f64>,
    /// The resolution down.
    pub height_px: Option<f64>,
    /// The width of the picture on the screen, without its bezel.
    pub width_cm: Option<f64>,
    /// Its height. Without it, pixels are taken to be square.
    pub height_cm: Option<f64>,
    /// From the eye to the screen.
    pub distance_cm: Option<f64>,
}

/// An image file, still encoded.
#[derive(Debug, Clone)]
pub struct Picture {
    pub bytes: Bytes,
    pub width: u32,
    pub height: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Scene {
    pub fn memory(&self) -> usize {
        self.pictures.values().map(|picture| picture.bytes.len()).sum()
    }
}

impl Screen {
    /// This screen, with what it leaves open taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            width_px: self.width_px.or(other.width_px),
            height_px: self.height_px.or(other.height_px),
            width_cm: self.width_cm.or(other.width_cm),
            height_cm: self.height_cm.or(other.height_cm),
            distance_cm: self.distance_cm.or(other.distance_cm),
        }
    }

    pub fn rect(&self) -> Option<Rect> {
        Some(Rect::sized(self.width_px?, self.height_px?))
    }

    /// The visual angle of one pixel at the centre, across and down, if the geometry is known.
    pub fn degrees_per_pixel(&self) -> Option<[f64; 2]> {
        let angle = |cm: Option<f64>, px: Option<f64>| Some((cm? / px? / self.distance_cm?).atan().to_degrees());
        let (across, down) = (angle(self.width_cm, self.width_px), angle(self.height_cm, self.height_px));
        Some([across.or(down)?, down.or(across)?])
    }
}

impl Rect {
    pub fn sized(width: f64, height: f64) -> Self {
        Self { left: 0.0, top: 0.0, width, height }
    }

    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    /// Edges included.
    #[inline]
    pub fn contains(&self, x: f64, y: f64) -> bool {
        (self.left..=self.right()).contains(&x) && (self.top..=self.bottom()).contains(&y)
    }
}

impl From<[f64; 4]> for Rect {
    fn from([left, top, width, height]: [f64; 4]) -> Self {
        Self { left, top, width, height }
    }
}
