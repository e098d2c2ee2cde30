//! One recording's samples, cut into the stretches in which the eye was tracked.

use std::ops::Range;

use itertools::izip;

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
        for i in eventful(time, x, y, max_gap).into_iter().flatten() {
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

    /// For each of the samples but the first: units a second, from the sample before. Samples that share a time are one
    /// interval apart.
    #[inline(always)]
    pub(super) fn speeds(&self, samples: Range<usize>) -> impl Iterator<Item = f64> {
        let [time, x, y] = [self.time, self.x, self.y].map(|values| &values[samples.clone()]);
        let interval_ms = self.interval_ms;
        izip!(time, &time[1..], x, &x[1..], y, &y[1..]).map(move |(t0, t1, x0, x1, y0, y1)| {
            1000.0 * length(x1 - x0, y1 - y0) / if t1 - t0 > 0.0 { t1 - t0 } else { interval_ms }
        })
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

/// The blocks of samples that hold a loss or a pause. Most do not, and that is quickly seen.
fn eventful(time: &[f64], x: &[f64], y: &[f64], max_gap: f64) -> Vec<Range<usize>> {
    const BLOCK: usize = 128;
    let blocks = (0..time.len()).step_by(BLOCK).map(|start| start..time.len().min(start + BLOCK));
    let is_eventful = |block: &Range<usize>| {
        let time = &time[block.start.saturating_sub(1)..block.end];
        time.iter().zip(&time[1..]).fold(false, |any, (earlier, later)| any | (later - earlier > max_gap))
            | x[block.clone()].iter().zip(&y[block.clone()]).fold(false, |any, (x, y)| any | (x + y).is_nan())
    };
    blocks.filter(is_eventful).collect()
}

/// `hypot` without its guard against overflow, which costs ten times as much.
#[inline]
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
