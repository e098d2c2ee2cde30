//! Features of a window of consecutive fixations.

mod extended;
mod kunze;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::order::mean;
use crate::dataset::Fixation;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FeatureSet {
    /// Those of Kunze and others (2013).
    Kunze,
    /// Those, and the shape and rhythm of the scanpath at several scales.
    #[default]
    Extended,
}

/// Each feature's name and value, in a fixed order. NaN is undefined.
pub type Features = Vec<(&'static str, f64)>;

/// A window needs this many fixations to have two saccades.
pub const FEWEST_FIXATIONS: usize = 3;

/// The windows of a recording of `length` fixations. One that is shorter than `size` is one window.
pub fn windows(length: usize, size: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..=length.saturating_sub(size)).step_by(step).map(move |start| start..length.min(start + size))
}

impl FeatureSet {
    /// Kunze's features come first in both sets.
    pub const KUNZE_COUNT: usize = 10;

    /// `fixations` holds at least [`FEWEST_FIXATIONS`].
    pub fn of(self, fixations: &[Fixation]) -> Features {
        let window = Window::new(fixations);
        let mut features = kunze::features(&window);
        if self == Self::Extended {
            features.extend(extended::features(&window));
        }
        features.iter_mut().filter(|(_, value)| value.is_infinite()).for_each(|(_, value)| *value = f64::NAN);
        features
    }
}

struct Window<'a> {
    fixations: &'a [Fixation],
    x: Vec<f64>,
    y: Vec<f64>,
    /// Every saccade's length.
    lengths: Vec<f64>,
    /// The angle in degrees (0 is right, 90 is up) and the length of each saccade that has a direction.
    directed: Vec<(f64, f64)>,
}

impl<'a> Window<'a> {
    fn new(fixations: &'a [Fixation]) -> Self {
        let (x, y) = fixations.iter().map(|fixation| (fixation.x, fixation.y)).unzip();
        let moves = || fixations.array_windows().map(|[from, to]| (to.x - from.x, from.y - to.y));
        let lengths: Vec<f64> = moves().map(|(right, up)| right.hypot(up)).collect();
        let angles = moves().map(|(right, up)| up.atan2(right).to_degrees().rem_euclid(360.0));
        let directed = angles.zip(lengths.iter().copied()).filter(|(_, length)| *length > 0.0).collect();
        Self { fixations, x, y, lengths, directed }
    }
}

fn covariance(a: &[f64], b: &[f64]) -> f64 {
    let [mean_a, mean_b] = [a, b].map(|values| mean(values.iter().copied()));
    mean(a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)))
}
