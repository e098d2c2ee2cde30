//! The choice of detector, and its thresholds' way from degrees to the data's own units.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Rule;
use super::engbert::Spread;
use crate::dataset::Samples;
use crate::error::{Error, Result};
use crate::gaze::order::quantile;

const DEFAULT_DEGREES_A_SECOND: f64 = 20.0;
const DEFAULT_DISPERSION_DEGREES: f64 = 1.0;
/// A usual desktop set-up, for default thresholds where the real one is not known.
const USUAL_PIXELS_A_DEGREE: f64 = 35.0;
const USUAL_DEGREES_A_SCREEN: f64 = 40.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Detector {
    #[default]
    Adaptive,
    Ivt,
    Idt,
    Engbert,
}

/// Thresholds are in degrees if the dataset's `screen` gives its size and distance, and otherwise in the data's units.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Detection {
    /// `adaptive` follows the recording's noise. `ivt`, `idt` and `engbert` are the published detectors.
    pub detector: Detector,
    /// The shortest fixation, from first sample to last: 40 for `adaptive`, 100 for `ivt` and `idt`, 0 for `engbert`.
    pub min_duration_ms: Option<f64>,
    /// `adaptive`: the threshold, in medians of speed. From 3.5 at 200 Hz and above to 2 at 60 Hz and below.
    pub noise_factor: Option<f64>,
    /// `ivt`: fixations are slower than this, per second. By default 20 degrees.
    pub velocity_threshold: Option<f64>,
    /// `idt`: a fixation's width plus height is at most this. By default 1 degree.
    pub dispersion_threshold: Option<f64>,
    /// `engbert`: the threshold, in spreads of velocity.
    pub lambda: f64,
    /// `engbert`: how that spread is estimated.
    pub spread: Spread,
    /// `engbert`: the shortest saccade.
    pub min_saccade_ms: f64,
    /// A longer pause between samples ends an event. By default 50, or two and a half sample intervals if that is more.
    pub max_gap_ms: Option<f64>,
    /// Losses up to this long are bridged by a straight line first. At 0, any lost sample ends an event.
    pub interpolate_ms: f64,
}

impl Default for Detection {
    fn default() -> Self {
        Self {
            detector: Detector::default(),
            min_duration_ms: None,
            noise_factor: None,
            velocity_threshold: None,
            dispersion_threshold: None,
            lambda: 6.0,
            spread: Spread::default(),
            min_saccade_ms: 6.0,
            max_gap_ms: None,
            interpolate_ms: 0.0,
        }
    }
}

/// The units in which speeds and distances are measured.
#[derive(Debug, Clone, Copy)]
pub enum Scale {
    /// Degrees a pixel, across and down.
    Degrees([f64; 2]),
    /// The data's own, of which about this many are taken to make a degree.
    Own(f64),
}

impl Scale {
    pub fn of(samples: &Samples) -> Self {
        samples.scene.screen.degrees_per_pixel().map(Self::Degrees).unwrap_or_else(|| {
            let (rows, x) = (samples.table.rows(), &samples.table.columns[4]);
            let mut some: Vec<f64> =
                (0..rows).step_by(rows / 2000 + 1).map(|row| x.number(row).abs()).filter(|x| !x.is_nan()).collect();
            Self::Own(match quantile(&mut some, 0.9) {
                ..1.0 => 1.0 / USUAL_DEGREES_A_SCREEN,
                ..60.0 => 1.0,
                _ => USUAL_PIXELS_A_DEGREE,
            })
        })
    }

    pub fn per_position(self) -> [f64; 2] {
        if let Self::Degrees(per_pixel) = self { per_pixel } else { [1.0; 2] }
    }

    pub fn unit(self) -> &'static str {
        if let Self::Degrees(_) = self { "degrees" } else { "position units" }
    }
}

impl Detection {
    pub fn check(&self) -> Result<()> {
        let own = [
            ("noise_factor", self.noise_factor, Detector::Adaptive),
            ("velocity_threshold", self.velocity_threshold, Detector::Ivt),
            ("dispersion_threshold", self.dispersion_threshold, Detector::Idt),
        ];
        if let Some((name, ..)) = own.iter().find(|(_, value, detector)| value.is_some() && *detector != self.detector)
        {
            return Err(Error::parameter(name, "it belongs to another detector. Set `detector` too, or leave it out."));
        }
        let others = [("lambda", Some(self.lambda)), ("max_gap_ms", self.max_gap_ms)];
        let mut positive = own.iter().map(|&(name, value, _)| (name, value)).chain(others);
        if let Some((name, _)) = positive.find(|(_, value)| value.is_some_and(|value| value <= 0.0)) {
            return Err(Error::parameter(name, "it must be above zero."));
        }
        let times = [
            ("min_duration_ms", self.minimum_ms()),
            ("min_saccade_ms", self.min_saccade_ms),
            ("interpolate_ms", self.interpolate_ms),
        ];
        match times.iter().find(|(_, ms)| *ms < 0.0) {
            Some((name, _)) => Err(Error::parameter(name, "it cannot be negative.")),
            None => Ok(()),
        }
    }

    pub fn minimum_ms(&self) -> f64 {
        self.min_duration_ms.unwrap_or(match self.detector {
            Detector::Adaptive => 40.0,
            Detector::Ivt | Detector::Idt => 100.0,
            Detector::Engbert => 0.0,
        })
    }

    pub fn rule(&self, scale: Scale) -> Rule {
        let degree = if let Scale::Own(units) = scale { units } else { 1.0 };
        match self.detector {
            Detector::Adaptive => Rule::Adaptive { noise_factor: self.noise_factor },
            Detector::Ivt => {
                Rule::Velocity { speed: self.velocity_threshold.unwrap_or(DEFAULT_DEGREES_A_SECOND * degree) }
            }
            Detector::Idt => Rule::Dispersion {
                dispersion: self.dispersion_threshold.unwrap_or(DEFAULT_DISPERSION_DEGREES * degree),
            },
            Detector::Engbert => {
                Rule::Engbert { lambda: self.lambda, spread: self.spread, min_saccade_ms: self.min_saccade_ms }
            }
        }
    }

    pub fn warnings(&self, scale: Scale, interval_ms: f64) -> Vec<String> {
        let mut warnings = Vec::new();
        let is_fixed = matches!(self.detector, Detector::Ivt | Detector::Idt);
        if let (Scale::Own(units), true, None) =
            (scale, is_fixed, self.velocity_threshold.or(self.dispersion_threshold))
        {
            warnings.push(format!(
                "The screen's geometry is not known, so the default threshold assumes {units} position units a degree. \
                 Give `options.screen` with the dataset, or set the threshold in the data's units."
            ));
        }
        let saccade = (self.detector == Detector::Engbert).then_some(("min_saccade_ms", self.min_saccade_ms));
        for (name, ms) in saccade.into_iter().chain([("min_duration_ms", self.minimum_ms())]) {
            if 0.0 < ms && ms < interval_ms {
                warnings.push(format!("`{name}` is {ms}, which is under one sample interval ({interval_ms:.2} ms), so it asks for two samples."));
            }
        }
        warnings
    }

    /// A sentence for a methods paragraph.
    pub fn describe(&self, scale: Scale, interval_ms: f64) -> String {
        let unit = scale.unit();
        let how = match self.rule(scale) {
            Rule::Adaptive { noise_factor } => format!(
                "with a velocity threshold that adapts to noise ({:.1} times the median speed, taken between that of the \
                 recording and that of the surrounding samples), leaving out post-saccadic oscillations and the edges of blinks",
                noise_factor.unwrap_or(super::default_noise_factor(interval_ms))
            ),
            Rule::Velocity { speed } => {
                format!("by I-VT (Salvucci & Goldberg, 2000) with a threshold of {speed} {unit} a second")
            }
            Rule::Dispersion { dispersion } => {
                format!("by I-DT (Salvucci & Goldberg, 2000) with a dispersion of at most {dispersion} {unit}")
            }
            Rule::Engbert { lambda, min_saccade_ms, .. } => format!(
                "as the intervals between saccades of at least {min_saccade_ms} ms, found by the method of Engbert and Kliegl (2003) with λ = {lambda}"
            ),
        };
        let losses = match self.interpolate_ms {
            0.0 => "Any lost sample ended an event".into(),
            ms => format!("Losses of up to {ms} ms were interpolated linearly, and longer ones ended an event"),
        };
        format!("Fixations of at least {} ms were detected in each recording {how}. {losses}.", self.minimum_ms())
    }
}
