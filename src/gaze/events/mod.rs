//! Fixations and saccades from raw samples.

mod adaptive;
mod dataset;
pub mod engbert;
mod settings;
mod threshold;
mod trace;

use std::ops::Range;

pub use adaptive::default_noise_factor;
pub use dataset::{Detected, detect, fixations_of, methods_of, tidy};
pub use settings::{Detection, Detector, Scale};
pub use trace::{Trace, interpolate};

use trace::length;

/// A detector with its thresholds, in the trace's own units.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Adaptive { noise_factor: Option<f64> },
    Velocity { speed: f64 },
    Dispersion { dispersion: f64 },
    Engbert { lambda: f64, spread: engbert::Spread, min_saccade_ms: f64 },
}

/// A fixation or a saccade. Onset and offset are the times of its first and last sample.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    pub samples: Range<usize>,
    pub onset_ms: f64,
    pub offset_ms: f64,
    /// Offset less onset, plus one sample interval, as EyeLink counts it.
    pub duration_ms: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fixation {
    pub timing: Timing,
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Saccade {
    pub timing: Timing,
    pub from: [f64; 2],
    pub to: [f64; 2],
    /// Units a second.
    pub peak_speed: f64,
}

/// How steady the signal is within fixations.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    /// The root mean square distance from one sample to the next.
    pub rms: f64,
    /// The root mean square distance from a sample to its fixation's centre.
    pub sd: f64,
}

impl Trace<'_> {
    /// `None` where Engbert and Kliegl's threshold is zero.
    pub fn fixations(&self, rule: Rule, minimum_ms: f64) -> Option<Vec<Fixation>> {
        let candidates = match rule {
            Rule::Adaptive { noise_factor } => {
                let factor = noise_factor.unwrap_or(default_noise_factor(self.interval_ms));
                adaptive::fixations(self, factor)
            }
            Rule::Velocity { speed } => threshold::by_velocity(self, speed),
            Rule::Dispersion { dispersion } => threshold::by_dispersion(self, dispersion, minimum_ms),
            Rule::Engbert { lambda, spread, min_saccade_ms } => {
                let [vx, vy] = [self.x, self.y].map(|axis| engbert::velocities(self, axis));
                let saccades = engbert::saccades(self, [&vx, &vy], spread, lambda, min_saccade_ms)?;
                engbert::between(self, saccades)
            }
        };
        let kept = candidates.into_iter().filter(|samples| self.lasts(samples, minimum_ms));
        let fixation = |samples: Range<usize>| {
            let [x, y] = self.centre(samples.clone());
            Fixation { timing: self.timing(samples), x, y }
        };
        Some(kept.map(fixation).collect())
    }

    /// The movement between each two fixations of one stretch.
    pub fn saccades(&self, fixations: &[Fixation]) -> Vec<Saccade> {
        let stretch = |i: usize| self.stretches.partition_point(|stretch| stretch.end <= i);
        let ends = fixations
            .array_windows()
            .map(|[before, after]| (before.timing.samples.end - 1, after.timing.samples.start));
        ends.filter(|&(from, to)| stretch(from) == stretch(to))
            .map(|(from, to)| Saccade {
                timing: if from + 1 < to {
                    self.timing(from + 1..to)
                } else {
                    // On a slow tracker a whole saccade fits between two samples.
                    let (onset_ms, offset_ms) = (self.time[from], self.time[to]);
                    Timing { samples: to..to, onset_ms, offset_ms, duration_ms: offset_ms - onset_ms }
                },
                from: [self.x[from], self.y[from]],
                to: [self.x[to], self.y[to]],
                peak_speed: self.speeds(from..to + 1).fold(0.0, f64::max),
            })
            .collect()
    }

    pub fn precision(&self, fixations: &[Fixation]) -> Option<Precision> {
        let (mut steps, mut offsets, mut count) = (0.0, 0.0, 0);
        for fixation in fixations {
            let samples = &fixation.timing.samples;
            let mut last = [self.x[samples.start], self.y[samples.start]];
            for (&x, &y) in self.x[samples.clone()].iter().zip(&self.y[samples.clone()]) {
                steps += (x - last[0]).powi(2) + (y - last[1]).powi(2);
                offsets += (x - fixation.x).powi(2) + (y - fixation.y).powi(2);
                last = [x, y];
            }
            count += samples.len();
        }
        (count > fixations.len()).then(|| Precision {
            rms: (steps / (count - fixations.len()) as f64).sqrt(),
            sd: (offsets / count as f64).sqrt(),
        })
    }

    fn timing(&self, samples: Range<usize>) -> Timing {
        let (onset_ms, offset_ms) = (self.time[samples.start], self.time[samples.end - 1]);
        Timing { samples, onset_ms, offset_ms, duration_ms: offset_ms - onset_ms + self.interval_ms }
    }
}

impl Saccade {
    pub fn amplitude(&self) -> f64 {
        length(self.to[0] - self.from[0], self.to[1] - self.from[1])
    }
}
