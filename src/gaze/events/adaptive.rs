//! The default detector. Its thresholds are multiples of the recording's own noise, so it needs
//! neither units nor the screen's geometry.
//!
//! A burst of fast samples ends a fixation if it leaves the eye somewhere else. The wobble after
//! a saccade and the eyelid's slide after a blink belong to no fixation.

use std::ops::Range;

use super::trace::{SLACK_MS, Trace, length};
use crate::gaze::order::{median, quantile};

/// Speed is measured across this long.
const SPAN_MS: f64 = 8.0;
/// Noise is estimated block by block, from each block and its two neighbours.
const BLOCK_MS: f64 = 120.0;
const SMALLEST_BLOCK: usize = 12;
/// A burst goes on until the eye has been slow for this long.
const SETTLE_MS: f64 = 10.0;
/// A burst's displacement is measured between the mean positions of this long on either side.
const FLANK_MS: f64 = 20.0;
/// The least displacement, in spans travelled at the threshold speed.
const DISPLACEMENT: f64 = 1.6;
const AFTER_SACCADE_MS: f64 = 4.0;
/// From a saccade's peak, the eye slows down and wobbles for at least this long.
const AFTER_PEAK_MS: f64 = 20.0;
/// Shorter steps show that slowing down themselves.
const LONG_STEP_MS: f64 = 18.0;
/// A loss this long is taken for a blink, and this much more is left out once the eye is still.
const BLINK_MS: f64 = 20.0;

/// The threshold in medians of speed. A slow tracker averages a saccade over a longer step, and
/// so sees it stand out less.
pub fn default_noise_factor(interval_ms: f64) -> f64 {
    (3.5 * (5.0 / interval_ms).sqrt()).clamp(2.0, 3.5)
}

pub(super) fn fixations(trace: &Trace, factor: f64) -> Vec<Range<usize>> {
    if trace.interval_ms <= 0.0 {
        return Vec::new();
    }
    let detector = Adaptive::new(trace, factor);
    let mut fixations = Vec::new();
    let mut previous_end = None;
    for stretch in &trace.stretches {
        let lost_ms = previous_end.map_or(0.0, |end| trace.time[stretch.start] - trace.time[end]);
        let start = if lost_ms >= BLINK_MS { detector.after_blink(stretch) } else { stretch.start };
        detector.split(start..stretch.end, &mut fixations);
        previous_end = Some(stretch.end);
    }
    fixations
}

struct Adaptive<'a> {
    trace: &'a Trace<'a>,
    /// Steps in a span.
    span: usize,
    /// The distance covered in the span around each sample.
    travel: Vec<f32>,
    /// The most that a still eye travels: around each sample, and over the whole recording.
    limits: Vec<f32>,
    overall_limit: f32,
}

impl<'a> Adaptive<'a> {
    fn new(trace: &'a Trace, factor: f64) -> Self {
        let steps = |ms: f64| (ms / trace.interval_ms).round().min(1e6) as usize;
        let span = steps(SPAN_MS).max(1);
        let travel = travel(trace, span);

        // Spans overlap, so one value a span holds nearly all that there is to know of the noise.
        let gather = |values: &[f32], into: &mut Vec<f64>| {
            into.clear();
            into.extend(values.iter().step_by(span).filter(|v| !v.is_nan()).map(|&v| f64::from(v)));
        };
        let mut values = Vec::new();
        gather(&travel, &mut values);
        // Positions rounded to whole pixels can have a median speed of zero.
        let wild = quantile(&mut values, 0.99);
        let floor = 0.1 * values.iter().map(|v| v.min(wild)).sum::<f64>() / values.len() as f64;
        let overall = median(&mut values).max(floor);

        let block = steps(BLOCK_MS).max(SMALLEST_BLOCK);
        let mut limits = Vec::with_capacity(travel.len() + block);
        for start in (0..travel.len()).step_by(block) {
            let around = start.saturating_sub(block)..travel.len().min(start + 2 * block);
            gather(&travel[around], &mut values);
            let local = median(&mut values).max(floor);
            limits.resize(start + block, (factor * (local * overall).sqrt()) as f32);
        }
        Self { trace, span, travel, limits, overall_limit: (factor * overall) as f32 }
    }

    /// Whole samples that fit in a time.
    fn samples(&self, ms: f64) -> usize {
        (ms / self.trace.interval_ms + SLACK_MS).min(1e6) as usize
    }

    fn after_blink(&self, stretch: &Range<usize>) -> usize {
        let still = stretch.clone().find(|&i| self.travel[i] <= self.overall_limit);
        match still {
            // A signal that comes back still shows no eyelid.
            Some(i) if i == stretch.start => i,
            Some(i) => stretch.end.min(i + self.samples(BLINK_MS)),
            None => stretch.end,
        }
    }

    fn split(&self, stretch: Range<usize>, fixations: &mut Vec<Range<usize>>) {
        let fast = |i: &usize| self.travel[*i] > self.limits[*i];
        let settle = self.samples(SETTLE_MS);
        let (mut start, mut next) = (stretch.start, stretch.start);
        while let Some(first) = (next..stretch.end).find(fast) {
            let mut last = first;
            while let Some(later) = (last + 1..stretch.end.min(last + settle + 2)).find(fast) {
                last = later;
            }
            next = last + 1;
            if self.moves_the_eye(first, last, &stretch) {
                fixations.push(start..first.max(start));
                // A span of one step ends on its sample, where the eye has already landed.
                let landed = last + usize::from(self.span > 1);
                let still = (landed + self.samples(AFTER_SACCADE_MS)).max(self.past_the_peak(first..next));
                start = stretch.end.min(still);
            }
        }
        fixations.push(start..stretch.end);
    }

    /// The earliest start of a fixation after a burst. A slow tracker may see a whole saccade as one step, whose middle
    /// is then the best guess of its peak.
    fn past_the_peak(&self, burst: Range<usize>) -> usize {
        let unresolved = burst.filter(|_| self.trace.interval_ms > LONG_STEP_MS);
        let peak = unresolved.max_by(|&a, &b| self.travel[a].total_cmp(&self.travel[b]));
        peak.map_or(0, |peak| peak + self.samples(AFTER_PEAK_MS + self.trace.interval_ms / 2.0))
    }

    /// Noise comes back to where it started. At a stretch's ends there is no telling.
    fn moves_the_eye(&self, first: usize, last: usize, stretch: &Range<usize>) -> bool {
        let flank = self.samples(FLANK_MS).max(1);
        if first < stretch.start + flank || last + flank > stretch.end {
            return true;
        }
        let [x0, y0] = self.trace.centre(first - flank..first);
        let [x1, y1] = self.trace.centre(last..last + flank);
        length(x1 - x0, y1 - y0) >= DISPLACEMENT * f64::from(self.limits[first])
    }
}

fn travel(trace: &Trace, span: usize) -> Vec<f32> {
    let (behind, ahead) = (span - span / 2, span / 2);
    let mut travel = vec![f32::NAN; trace.time.len()];
    for stretch in trace.stretches.iter().filter(|stretch| stretch.len() > span) {
        let (x, y) = (&trace.x[stretch.clone()], &trace.y[stretch.clone()]);
        let out = &mut travel[stretch.clone()];
        let moves = x.iter().zip(&x[span..]).zip(y.iter().zip(&y[span..]));
        for (out, ((x0, x1), (y0, y1))) in out[behind..].iter_mut().zip(moves) {
            let (dx, dy) = ((x1 - x0) as f32, (y1 - y0) as f32);
            *out = (dx * dx + dy * dy).sqrt();
        }
        let end = out.len() - ahead;
        let (first, last) = (out[behind], out[end - 1]);
        out[..behind].fill(first);
        out[end..].fill(last);
    }
    travel
}
