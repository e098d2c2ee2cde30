//! Further features. Most are ratios, ranks or correlations, which differ less between people and trackers than sizes
//! do. Shares are given as square roots, which evens out their variances.

use itertools::Itertools;

use super::{Features, Window, covariance, mean};
use crate::gaze::order::{median, quantile};

/// Feature names: a prefix before each ending.
macro_rules! names {
    ($prefix:literal: $($ending:literal),+) => { [$(concat!($prefix, "_", $ending)),+] };
}

pub(super) fn features(window: &Window) -> Features {
    let usual = median(&mut window.directed.iter().map(|(_, length)| *length).collect_vec());
    let mut features = Features::new();
    histograms(window, usual, &mut features);
    course(window, usual, &mut features);
    rhythm(window, usual, &mut features);
    features
}

fn sector(angle: f64, sectors: usize) -> usize {
    (angle * sectors as f64 / 360.0 + 0.5) as usize % sectors
}

fn shares<const N: usize>(weighted_bins: impl Iterator<Item = (usize, f64)>) -> [f64; N] {
    let mut sums = [0.0; N];
    weighted_bins.for_each(|(bin, weight)| sums[bin.min(N - 1)] += weight);
    let total: f64 = sums.iter().sum();
    sums.map(|sum| sum / total)
}

fn named<const N: usize>(names: [&'static str; N], values: [f64; N]) -> impl Iterator<Item = (&'static str, f64)> {
    names.into_iter().zip(values)
}

fn correlation(a: &[f64], b: &[f64]) -> f64 {
    covariance(a, b) / (covariance(a, a) * covariance(b, b)).sqrt()
}

fn autocorrelation(values: &[f64], lag: usize) -> f64 {
    if values.len() > lag + 2 { correlation(&values[lag..], &values[..values.len() - lag]) } else { f64::NAN }
}

fn steps(axis: &[f64], lag: usize) -> impl Iterator<Item = f64> {
    axis.iter().zip(axis.iter().skip(lag)).map(|(from, to)| to - from)
}

/// Which way saccades go, how far, and how sharply they turn.
fn histograms(window: &Window, usual: f64, features: &mut Features) {
    let saccades = || window.directed.iter().copied();
    let by_size =
        shares(saccades().map(|(angle, length)| (sector(angle, 4) * 2 + usize::from(length > 2.0 * usual), 1.0)));
    let names = names!("saccades": "right_short", "right_long", "up_short", "up_long", "left_short", "left_long", "down_short", "down_long");
    features.extend(named(names, by_size.map(f64::sqrt)));

    let travel = shares(saccades().map(|(angle, length)| (sector(angle, 8), length)));
    features.extend(named(
        names!("travel": "right", "up_right", "up", "up_left", "left", "down_left", "down", "down_right"),
        travel,
    ));

    let octaves = shares(saccades().map(|(_, length)| (((length / usual).log2() + 2.0).ceil() as usize, 1.0)));
    let names = names!("length": "under_quarter", "under_half", "under_median", "under_double", "under_fourfold", "over_fourfold");
    features.extend(named(names, octaves.map(f64::sqrt)));

    let turns =
        saccades().tuple_windows().map(|((from, _), (to, _))| ((to - from + 180.0).rem_euclid(360.0) - 180.0).abs());
    let turns = shares(turns.map(|turn| ((turn / 36.0) as usize, 1.0)));
    features.extend(named(names!("turn": "0_36", "36_72", "72_108", "108_144", "144_180"), turns.map(f64::sqrt)));
}

/// How the gaze makes its way over 1 to 16 fixations.
fn course(window: &Window, usual: f64, features: &mut Features) {
    let (x, y) = (&window.x[..], &window.y[..]);
    let memory = |axis| [1, 2, 4, 8, 16].map(|lag| autocorrelation(axis, lag));
    features.extend(named(names!("x_autocorrelation": 1, 2, 4, 8, 16), memory(x)));
    features.extend(named(names!("y_autocorrelation": 1, 2, 4, 8, 16), memory(y)));

    let reach =
        |axis| [1, 4, 16].map(|lag| (median(&mut steps(axis, lag).map(f64::abs).collect_vec()) + usual / 100.0).ln());
    let (across, down) = (reach(x), reach(y));
    features.extend(named(names!("x_log_reach": 1, 4, 16), across));
    features.extend(named(names!("y_log_reach": 1, 4, 16), down));
    features.extend(named(names!("log_aspect": 1, 4, 16), [0, 1, 2].map(|lag| across[lag] - down[lag])));
    features.extend([("x_reach_growth", across[2] - across[0]), ("y_reach_growth", down[2] - down[0])]);

    let onwards = |axis| [1, 2, 4, 8].map(|lag| mean(steps(axis, lag).map(|step| f64::from(step > 0.0))));
    features.extend(named(names!("rightwards_after": 1, 2, 4, 8), onwards(x)));
    features.extend(named(names!("downwards_after": 1, 2, 4, 8), onwards(y)));

    let [dx, dy] = [x, y].map(|axis| steps(axis, 1).collect_vec());
    let spread = |mut steps: Vec<f64>| [0.05, 0.25, 0.5, 0.75, 0.95].map(|q| (quantile(&mut steps, q) / usual).asinh());
    features.push(("x_y_step_correlation", correlation(&dx, &dy)));
    features.extend(named(names!("x_step_percentile": 5, 25, 50, 75, 95), spread(dx)));
    features.extend(named(names!("y_step_percentile": 5, 25, 50, 75, 95), spread(dy)));

    let straightness = |lag| {
        let direct = steps(x, lag).zip(steps(y, lag)).map(|(dx, dy)| dx.hypot(dy));
        let ratios = direct.zip(window.lengths.windows(lag)).map(|(direct, legs)| direct / legs.iter().sum::<f64>());
        median(&mut ratios.filter(|ratio| !ratio.is_nan()).collect_vec())
    };
    features.extend(named(names!("straightness": 2, 4, 8), [2, 4, 8].map(straightness)));
}

/// The pace of fixations, and how their durations go with saccades' lengths.
fn rhythm(window: &Window, usual: f64, features: &mut Features) {
    let (fixations, count) = (window.fixations, window.fixations.len());
    let elapsed = fixations[count - 1].onset_ms + fixations[count - 1].duration_ms - fixations[0].onset_ms;
    let durations = fixations.iter().map(|fixation| (fixation.duration_ms + 1.0).ln()).collect_vec();
    let lengths = window.lengths.iter().map(|length| (length + usual / 100.0).ln()).collect_vec();
    features.extend([
        ("log_ms_per_fixation", (elapsed / count as f64).ln()),
        ("time_in_fixations", fixations.iter().map(|fixation| fixation.duration_ms).sum::<f64>() / elapsed),
        ("log_duration_sd", covariance(&durations, &durations).sqrt()),
        ("log_length_sd", covariance(&lengths, &lengths).sqrt()),
        ("length_autocorrelation", autocorrelation(&lengths, 1)),
        ("duration_autocorrelation", autocorrelation(&durations, 1)),
        ("length_with_next_duration", correlation(&lengths, &durations[1..])),
        ("length_with_last_duration", correlation(&lengths, &durations[..count - 1])),
    ]);
}
