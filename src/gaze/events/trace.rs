//! One recording's samples, cut into the stretches in which the eye was tracked.

use std::ops::Range;

use crate::dataset::sample_interval;

/// Times are compared with this much slack, so that rounding cannot undo "at least 30 ms".
pub(super) const SLACK_MS: f64 = 1e-6;

/// Samples in time order. A lost sample has a position of NaN.
pub struct Trace<'a> {
    pub time: &'a [f64],
    pub x: &'a [f64],
    pub y: &'a [f64],
    /// The nominal time from one sample to the next.
    pub interval_ms: f64,
    /// Runs of samples with none lost and no long pause. No event leaves its stretch.
    pub stretches: Vec<Range<usize>>,
    /// Samples that the pauses would have held.
    pub skipped: usize,
}

impl<'a> Trace<'a> {
    /// `max_gap_ms` defaults to 50 ms, or two and a half intervals on a slow tracker.
    pub fn new(time: &'a [f64], x: &'a [f64], y: &'a [f64], max_gap_ms: Option<f64>) -> Self {
        let interval_ms = sample_interval(time).unwrap_or(0.0);
        let max_gap = max_gap_ms.unwrap_or((2.5 * interval_ms).max(50.0)) + SLACK_MS;
        let (mut stretches, mut start, mut skipped) = (Vec::new(), 0, 0usize);
        for i in 0..time.len() {
            let step = time[i] - time[i.saturating_sub(1)];
            let lost = (x[i] + y[i]).is_nan();
            if lost || step > max_gap {
                if start < i {
                    stretches.push(start..i);
                }
                start = i + usize::from(lost);
                if step > max_gap {
                    let absent = (step / interval_ms).round() - 1.0;
                    skipped = skipped.saturating_add(absent.min(1e12) as usize);
                }
            }
        }
        if start < time.len() {
            stretches.push(start..time.len());
        }
        Self { time, x, y, interval_ms, stretches, skipped }
    }

    /// The share of samples that were lost, or never written.
    pub fn data_loss(&self) -> f64 {
        let tracked: usize = self.stretches.iter().map(Range::len).sum();
        1.0 - tracked as f64 / (self.time.len() + self.skipped).max(1) as f64
    }

    pub(super) fn distance(&self, from: usize, to: usize) -> f64 {
        length(self.x[to] - self.x[from], self.y[to] - self.y[from])
    }

    /// Units a second, from the sample before. Samples that share a time are one interval apart.
    pub(super) fn speed(&self, i: usize) -> f64 {
        let step = self.time[i] - self.time[i - 1];
        1000.0 * self.distance(i - 1, i) / if step > 0.0 { step } else { self.interval_ms }
    }

    pub(super) fn lasts(&self, samples: &Range<usize>, minimum_ms: f64) -> bool {
        !samples.is_empty() && self.time[samples.end - 1] - self.time[samples.start] + SLACK_MS >= minimum_ms
    }

    pub(super) fn centre(&self, samples: Range<usize>) -> [f64; 2] {
        [self.x, self.y].map(|axis| {
            let values = &axis[samples.clone()];
            // Summing offsets keeps the mean of equal values exact.
            values[0] + values.iter().map(|v| v - values[0]).sum::<f64>() / values.len() as f64
        })
    }
}

/// `hypot` without its guard against overflow, which costs ten times as much.
pub(super) fn length(dx: f64, dy: f64) -> f64 {
    (dx * dx + dy * dy).sqrt()
}

/// The maximal runs of `samples` that pass `test`.
pub(super) fn runs(samples: Range<usize>, test: impl Fn(usize) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut next = samples.start;
    std::iter::from_fn(move || {
        let start = (next..samples.end).find(|&i| test(i))?;
        next = (start + 1..samples.end).find(|&i| !test(i)).unwrap_or(samples.end);
        Some(start..next)
    })
}

/// One axis with each loss of at most `longest_ms` bridged by a straight line.
pub fn interpolate(time: &[f64], axis: &[f64], longest_ms: f64) -> Vec<f64> {
    let mut filled = axis.to_vec();
    for lost in runs(0..axis.len(), |i| axis[i].is_nan()) {
        let (Some(before), after) = (lost.start.checked_sub(1), lost.end) else { continue };
        if after < axis.len() && time[after] - time[lost.start] <= longest_ms + SLACK_MS {
            let slope = (axis[after] - axis[before]) / (time[after] - time[before]);
            for i in lost {
                filled[i] = axis[before] + slope * (time[i] - time[before]);
            }
        }
    }
    filled
}
