//! The features of Kunze, Bulling, Utsumi, Shiga and Kise (2013).

use itertools::Itertools;

use super::{Features, Window, covariance, mean};
use crate::gaze::order::quantile;

/// A saccade counts in a sector if it is within this many degrees of its axis, so diagonals count nowhere.
const HALF_SECTOR: f64 = 25.0;

pub(super) fn features(window: &Window) -> Features {
    let angles = window.directed.iter().map(|(angle, _)| *angle).collect_vec();
    let share = |axis: f64| {
        let off_axis = angles.iter().map(|angle| ((angle - axis + 180.0).rem_euclid(360.0) - 180.0).abs());
        off_axis.filter(|off| *off <= HALF_SECTOR + 1e-9).count() as f64 / window.lengths.len() as f64
    };
    let [cos, sin] = [f64::cos, f64::sin].map(|of| mean(angles.iter().map(|angle| of(angle.to_radians()))));
    let [width, height] =
        [window.x.clone(), window.y.clone()].map(|mut axis| quantile(&mut axis, 0.95) - quantile(&mut axis, 0.05));
    let slope = -covariance(&window.x, &window.y) / covariance(&window.x, &window.x);
    vec![
        ("share_right", share(0.0)),
        ("share_up", share(90.0)),
        ("share_left", share(180.0)),
        ("share_down", share(270.0)),
        ("angle_mean", mean(angles.iter().copied())),
        ("angle_variance", covariance(&angles, &angles)),
        ("angle_circular_mean", sin.atan2(cos).to_degrees().rem_euclid(360.0)),
        ("angle_circular_variance", 1.0 - cos.hypot(sin)),
        ("quantile_distance", width.hypot(height)),
        ("slope", if window.x.iter().all_equal() { f64::NAN } else { slope }),
    ]
}
