//! The most visited places: take the smoothed map's peak, thin out the fixations around it, and repeat.

use serde::{Deserialize, Serialize};

use crate::gaze::viewing::Scanpath;

/// The lattice is fine enough for the smoothing to span this many cells.
const CELLS_PER_DEVIATION: f64 = 1.5;
const KEPT_AFTER_A_ROUND: f64 = 0.4;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Hotspot {
    pub x: f64,
    pub y: f64,
    /// The radius of a disc as large as the area above half the peak.
    pub half_width: f64,
    pub peak: f64,
}

/// `width` is the smoothing's standard deviation, as a share of the longer side of all frames together.
pub fn find(scanpaths: &[&Scanpath], width: f64, rounds: usize) -> Vec<Hotspot> {
    let frames = || scanpaths.iter().map(|path| path.frame);
    let (left, top) =
        frames().fold((f64::MAX, f64::MAX), |(left, top), frame| (left.min(frame.left), top.min(frame.top)));
    let (across, down) = frames().fold((0.0_f64, 0.0_f64), |(across, down), frame| {
        (across.max(frame.right() - left), down.max(frame.bottom() - top))
    });
    let side = width * across.max(down) / CELLS_PER_DEVIATION;
    let (columns, rows) = (((across / side).ceil() as usize).max(1), ((down / side).ceil() as usize).max(1));
    let mut counts = vec![0.0; columns * rows];
    for at in scanpaths.iter().flat_map(|path| &path.fixations) {
        let (column, row) = (((at.x - left) / side) as usize, ((at.y - top) / side) as usize);
        counts[row.min(rows - 1) * columns + column.min(columns - 1)] += 1.0;
    }
    let in_pixels = |spot: Hotspot| Hotspot {
        x: left + (spot.x + 0.5) * side,
        y: top + (spot.y + 0.5) * side,
        half_width: spot.half_width * side,
        peak: spot.peak,
    };
    on_lattice(counts, columns, CELLS_PER_DEVIATION, rounds).into_iter().map(in_pixels).collect()
}

/// Hotspots of a map of counts, stored row after row, in units of cells.
pub fn on_lattice(mut counts: Vec<f64>, columns: usize, deviation: f64, rounds: usize) -> Vec<Hotspot> {
    let (mut hotspots, mut taken) = (Vec::new(), vec![false; counts.len()]);
    for _ in 0..rounds {
        let map = smoothed(&counts, columns, deviation);
        let peak = map.iter().copied().fold(0.0, f64::max);
        let Some(summit) = map.iter().position(|value| *value >= peak * (1.0 - 1e-12) && peak > 0.0) else { break };
        let region = above(&map, columns, summit, peak / 2.0);
        if !taken[summit] {
            let half_width = (region.len() as f64 / std::f64::consts::PI).sqrt();
            hotspots.push(Hotspot { x: (summit % columns) as f64, y: (summit / columns) as f64, half_width, peak });
            region.iter().for_each(|&cell| taken[cell] = true);
        }
        region.iter().for_each(|&cell| counts[cell] *= KEPT_AFTER_A_ROUND);
    }
    hotspots
}

/// A map, stored row after row, under a Gaussian of `deviation` cells, with zero beyond its border.
pub fn smoothed(map: &[f64], columns: usize, deviation: f64) -> Vec<f64> {
    let reach = (3.0 * deviation).ceil() as isize;
    let bell = |offset: isize| (-0.5 * (offset as f64 / deviation).powi(2)).exp();
    let total: f64 = (-reach..=reach).map(bell).sum();
    let weights: Vec<(isize, f64)> = (-reach..=reach).map(|offset| (offset, bell(offset) / total)).collect();
    let spread = |target: &mut [f64], source: &[f64], step: usize| {
        for &(offset, weight) in &weights {
            let shift = (offset.unsigned_abs() * step).min(source.len());
            let (target, source) =
                if offset < 0 { (&mut target[..], &source[shift..]) } else { (&mut target[shift..], source) };
            target.iter_mut().zip(source).for_each(|(target, source)| *target += weight * source);
        }
    };
    let (mut along_rows, mut both) = (vec![0.0; map.len()], vec![0.0; map.len()]);
    along_rows.chunks_mut(columns).zip(map.chunks(columns)).for_each(|(target, source)| spread(target, source, 1));
    spread(&mut both, &along_rows, columns);
    both
}

/// The cells at or above `level` that are joined to `start` by shared sides.
fn above(map: &[f64], columns: usize, start: usize, level: f64) -> Vec<usize> {
    let (mut region, mut seen, mut frontier) = (Vec::new(), vec![false; map.len()], vec![start]);
    while let Some(cell) = frontier.pop() {
        if cell < map.len() && map[cell] >= level && !std::mem::replace(&mut seen[cell], true) {
            region.push(cell);
            frontier.extend((cell % columns > 0).then(|| cell - 1));
            frontier.extend((cell % columns + 1 < columns).then_some(cell + 1));
            frontier.extend(cell.checked_sub(columns));
            frontier.push(cell + columns);
        }
    }
    region
}
