//! Detection over a whole dataset, recording by recording.

use std::borrow::Cow;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Detection, Fixation, Scale, Trace, interpolate};
use crate::dataset::{Column, Dataset, Fixations, Samples, Table};
use crate::error::{Error, Result};
use crate::progress::Progress;

pub struct Detected<T> {
    /// In the data's own units. `None` where the detector could set no threshold.
    pub fixations: Option<Vec<Fixation>>,
    pub measures: T,
}

/// A gaze dataset's fixations: its own, or those that the default detector finds in its samples.
pub fn fixations_of(dataset: &Dataset) -> Result<&Fixations> {
    let samples = match dataset {
        Dataset::Fixations(fixations) => return Ok(fixations),
        Dataset::Samples(samples) => samples,
        other => {
            return Err(Error::unsuitable(format!("This needs gaze, and the dataset's kind is {}.", other.kind())));
        }
    };
    if let Some(fixations) = samples.fixations.get() {
        return Ok(fixations);
    }
    // Not inside `get_or_init`: a thread that waits for rayon may take up another job on the same dataset.
    let detected = detect(samples, &Detection::default(), Scale::of(samples), &Progress::default(), |_, _| ())?;
    let fixations = tidy(samples, &detected);
    if fixations.scanpaths.is_empty() {
        return Err(Error::unsuitable("No fixation was found in the samples. Run `events` to see why."));
    }
    Ok(samples.fixations.get_or_init(|| fixations))
}

/// What a methods paragraph says of [`fixations_of`], with a space after it. Nothing if there were no samples.
pub fn methods_of(dataset: &Dataset) -> String {
    let Dataset::Samples(samples) = dataset else { return String::new() };
    let interval_ms = samples.rate_hz().map_or(0.0, |rate| 1000.0 / rate);
    Detection::default().describe(Scale::of(samples), interval_ms) + " "
}

/// Counts a step of `progress` for each recording. `measure` sees each trace and its fixations in the units of `scale`.
pub fn detect<T: Send>(
    samples: &Samples,
    detection: &Detection,
    scale: Scale,
    progress: &Progress,
    measure: impl Fn(&Trace, &[Fixation]) -> T + Sync,
) -> Result<Vec<Detected<T>>> {
    let (rule, factors) = (detection.rule(scale), scale.per_position());
    let one = |recording| {
        let [time, x, y] = samples.signals(recording);
        let [x, y] = [(x, factors[0]), (y, factors[1])].map(|(axis, factor)| {
            let mut axis = Cow::from(axis);
            if detection.interpolate_ms > 0.0 {
                axis = interpolate(time, &axis, detection.interpolate_ms).into();
            }
            if factor == 1.0 { axis } else { axis.iter().map(|value| value * factor).collect() }
        });
        let trace = Trace::new(time, &x, &y, detection.max_gap_ms);
        let mut fixations = trace.fixations(rule, detection.minimum_ms());
        let measures = measure(&trace, fixations.as_deref().unwrap_or_default());
        for fixation in fixations.iter_mut().flatten() {
            (fixation.x, fixation.y) = (fixation.x / factors[0], fixation.y / factors[1]);
        }
        progress.step().map(|()| Detected { fixations, measures })
    };
    samples.recordings.par_iter().map(one).collect()
}

/// The tidy table of the fixations. Each takes the other columns from its middle sample, and the clock from its first.
pub fn tidy<T>(samples: &Samples, detected: &[Detected<T>]) -> Fixations {
    let all = samples.recordings.iter().zip(detected).flat_map(|(recording, detected)| {
        detected
            .fixations
            .iter()
            .flatten()
            .map(|fixation| (recording.rows.start + fixation.timing.samples.start, fixation))
    });
    let (firsts, fixations): (Vec<usize>, Vec<&Fixation>) = all.unzip();
    let middles =
        firsts.iter().zip(&fixations).map(|(first, fixation)| first + fixation.timing.samples.len() / 2).collect_vec();
    // Six decimals hold all that a tracker can know, in any unit.
    let numbers = |name, value: fn(&Fixation) -> f64| {
        Column::numbers(name, fixations.iter().map(|found| (value(found) * 1e6).round() / 1e6).collect())
    };
    let mut columns = samples.table.columns[..3].iter().map(|column| column.select(&firsts)).collect_vec();
    columns.extend([
        numbers("x", |found| found.x),
        numbers("y", |found| found.y),
        numbers("onset_ms", |found| found.timing.onset_ms),
        numbers("duration_ms", |found| found.timing.duration_ms),
        numbers("offset_ms", |found| found.timing.offset_ms),
    ]);
    for column in &samples.table.columns[Samples::COLUMNS.len()..] {
        if !columns.iter().any(|ours| ours.name == column.name) {
            columns.push(column.select(if column.name == "clock_ms" { &firsts } else { &middles }));
        }
    }
    Fixations::new(Table { columns }, samples.scene.clone())
}
