//! Engbert and Kliegl's (2003) saccade detector.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::trace::{Trace, runs};
use crate::gaze::order::median;

/// How the spread of a recording's velocities is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Spread {
    /// sqrt(median((v - median v)²))
    #[default]
    Engbert2015,
    /// sqrt(median(v²) - (median v)²)
    Engbert2003,
}

impl Spread {
    pub fn of(self, velocities: &[f64]) -> f64 {
        let mut values: Vec<f64> = velocities.iter().copied().filter(|v| !v.is_nan()).collect();
        let centre = median(&mut values);
        let (shift, less) = match self {
            Self::Engbert2015 => (centre, 0.0),
            Self::Engbert2003 => (0.0, centre * centre),
        };
        values.iter_mut().for_each(|v| *v = (*v - shift).powi(2));
        (median(&mut values) - less).sqrt()
    }
}

/// Five-point velocities along one axis; NaN for the two samples at either end of a stretch.
pub fn velocities(trace: &Trace, axis: &[f64]) -> Vec<f64> {
    let across = |v: &[f64], i: usize| (v[i + 2] - v[i - 2]) + (v[i + 1] - v[i - 1]);
    let mut velocities = vec![f64::NAN; axis.len()];
    for stretch in &trace.stretches {
        for (i, velocity) in velocities[..stretch.end.saturating_sub(2)].iter_mut().enumerate().skip(stretch.start + 2)
        {
            // With even steps the divisor is the published six intervals.
            *velocity = 1000.0 * across(axis, i) / across(trace.time, i);
        }
    }
    velocities
}

/// Runs outside the ellipse of `lambda` spreads, or `None` where a spread is zero.
pub fn saccades(
    trace: &Trace,
    [vx, vy]: [&[f64]; 2],
    spread: Spread,
    lambda: f64,
    minimum_ms: f64,
) -> Option<Vec<Range<usize>>> {
    let (sx, sy) = rayon::join(|| spread.of(vx), || spread.of(vy));
    let outside = |i: usize| (vx[i] / sx).powi(2) + (vy[i] / sy).powi(2) > lambda * lambda;
    (sx >= 1e-10 && sy >= 1e-10)
        .then(|| runs(0..vx.len(), outside).filter(|run| trace.lasts(run, minimum_ms)).collect())
}

/// What is left of the stretches without the saccades.
pub(super) fn between(trace: &Trace, saccades: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut saccades = saccades.into_iter().peekable();
    let mut fixations = Vec::new();
    for stretch in &trace.stretches {
        let mut start = stretch.start;
        while let Some(saccade) = saccades.next_if(|saccade| saccade.start < stretch.end) {
            fixations.push(start..saccade.start);
            start = saccade.end;
        }
        fixations.push(start..stretch.end);
    }
    fixations
}
