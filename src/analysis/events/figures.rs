//! What a researcher looks at to judge the detection.

use itertools::Itertools;

use super::report::Measures;
use crate::dataset::Samples;
use crate::dataset::csv::Csv;
use crate::figure::{Axis, Colour, Figure, Layer, Panel};
use crate::gaze::events::{Detected, Scale};
use crate::gaze::order::quantile;
use crate::row;

const SHOWN_MS: f64 = 6000.0;
const MOST_POINTS: usize = 2000;
const BINS: usize = 30;

/// The first seconds of a recording, and the samples drawn.
pub fn trace(samples: &Samples, number: usize, detected: &Detected<Measures>) -> (Figure, Csv) {
    let recording = &samples.recordings[number];
    let [time, x, y] = samples.signals(recording);
    let start = x.iter().position(|x| !x.is_nan()).unwrap_or(0);
    let end = time.partition_point(|ms| *ms <= time[start] + SHOWN_MS);
    let shown = (start..end).step_by((end - start).div_ceil(MOST_POINTS)).collect_vec();
    let fixations = detected.fixations.iter().flatten().take_while(|at| at.timing.samples.start < end).collect_vec();

    let spans = fixations.iter().map(|at| [at.timing.onset_ms / 1e3, at.timing.offset_ms.min(time[end - 1]) / 1e3]);
    let line = |axis: &[f64]| Layer::line(shown.iter().map(|&i| [time[i] / 1e3, axis[i]])).size(1.2);
    let panel = Panel::new(
        Axis::linear("Time (s)").range(time[start] / 1e3, time[end - 1] / 1e3 + 1e-6),
        Axis::linear("Position"),
    )
    .size(720.0, 280.0)
    .with(
        Layer::rectangles(spans.map(|[from, to]| [from, f64::NAN, to, f64::NAN]))
            .colour(Colour::Pale)
            .named("Fixation"),
    )
    .with(line(x).series(0, "x"))
    .with(line(y).series(1, "y, downwards"));
    let title = format!("Gaze of participant {} in trial {}", recording.participant, recording.trial);
    let figure = Figure::new(title, panel).note("Positions are in the data's own units. A gap in a line is lost data.");

    let mut csv = Csv::new(["time_ms", "x", "y", "in_fixation"]);
    for i in shown {
        row!(csv, time[i], x[i], y[i], fixations.iter().any(|at| at.timing.samples.contains(&i)));
    }
    (figure, csv)
}

pub fn overview(detected: &[Detected<Measures>], scale: Scale) -> Figure {
    let fixations = detected.iter().flat_map(|found| found.fixations.iter().flatten());
    let mut durations = fixations.map(|at| at.timing.duration_ms).collect_vec();
    let width = (quantile(&mut durations, 0.99).max(1.0) / BINS as f64 / 10.0).ceil() * 10.0;
    let counts = durations.iter().counts_by(|ms| (ms / width) as usize);
    let bar = |bin: usize| [bin as f64 * width, 0.0, (bin + 1) as f64 * width, *counts.get(&bin).unwrap_or(&0) as f64];
    let histogram =
        Panel::new(Axis::linear("Duration (ms)").from_zero(), Axis::linear("Fixations").from_zero().whole())
            .title("Fixations")
            .with(Layer::rectangles((0..=BINS).map(bar)));

    let all = detected.iter().flat_map(|found| &found.measures.saccades);
    let some = all.clone().step_by(all.count() / MOST_POINTS + 1);
    let points =
        some.map(|saccade| [saccade.amplitude(), saccade.peak_speed]).filter(|[amplitude, _]| *amplitude > 0.0);
    let unit = scale.unit();
    let sequence =
        Panel::new(Axis::log(format!("Amplitude ({unit})")), Axis::log(format!("Peak velocity ({unit} a second)")))
            .title("Saccades: the main sequence")
            .with(Layer::points(points.map(|point| point.map(|value| f64::from(value as f32)))));
    Figure::grid("The events found", [histogram, sequence])
        .note(format!("The longest 1% of fixations may lie beyond the axis. At most {MOST_POINTS} saccades are drawn."))
}
