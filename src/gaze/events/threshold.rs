//! The two fixed-threshold detectors of Salvucci and Goldberg (2000).

use std::ops::Range;

use memchr::memchr;

use super::trace::Trace;
use crate::learn::gram::vectorised;

/// I-VT: maximal runs of samples strictly slower than `speed`.
pub(super) fn by_velocity(trace: &Trace, speed: f64) -> Vec<Range<usize>> {
    let mut fixations = Vec::new();
    for stretch in trace.stretches.iter().filter(|stretch| stretch.len() > 1) {
        let mut slow = vec![0; stretch.len()];
        vectorised(
            #[inline(always)]
            || {
                slow[1..]
                    .iter_mut()
                    .zip(trace.speeds(stretch.clone()))
                    .for_each(|(slow, own)| *slow = u8::from(own < speed))
            },
        );
        slow[0] = slow[1];
        let mut end = 0;
        while let Some(start) = memchr(1, &slow[end..]).map(|offset| end + offset) {
            end = memchr(0, &slow[start..]).map_or(slow.len(), |offset| start + offset);
            fixations.push(stretch.start + start..stretch.start + end);
        }
    }
    fixations
}

/// I-DT: windows of at least `minimum_ms` whose width plus height stays within `dispersion`.
pub(super) fn by_dispersion(trace: &Trace, dispersion: f64, minimum_ms: f64) -> Vec<Range<usize>> {
    let mut fixations = Vec::new();
    for stretch in &trace.stretches {
        let (mut start, mut end) = (stretch.start, stretch.start);
        while let Some(shortest) =
            (end.max(start + 1)..=stretch.end).find(|&end| trace.lasts(&(start..end), minimum_ms))
        {
            end = shortest;
            let mut bounds = Bounds::EMPTY;
            let mut breaks = |i: &usize| bounds.grow(trace.x[*i], trace.y[*i]) > dispersion;
            // Looking backwards finds at once every start that the same sample would spoil.
            if let Some(spoiler) = (start..end).rev().find(&mut breaks) {
                start = spoiler + 1;
            } else {
                end = (end..stretch.end).find(&mut breaks).unwrap_or(stretch.end);
                fixations.push(start..end);
                start = end;
            }
        }
    }
    fixations
}

struct Bounds {
    low: [f64; 2],
    high: [f64; 2],
}

impl Bounds {
    const EMPTY: Self = Self { low: [f64::INFINITY; 2], high: [f64::NEG_INFINITY; 2] };

    /// Takes in a point and gives the dispersion so far.
    fn grow(&mut self, x: f64, y: f64) -> f64 {
        self.low = [self.low[0].min(x), self.low[1].min(y)];
        self.high = [self.high[0].max(x), self.high[1].max(y)];
        (self.high[0] - self.low[0]) + (self.high[1] - self.low[1])
    }
}
