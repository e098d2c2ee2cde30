//! Counts and the quality of the signal, by recording and in all.

use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use crate::dataset::csv::{Cell, Csv, Written, rounded};
use crate::dataset::{LeftOut, Recording, Samples, usual_rate_hz};
use crate::gaze::events::{Detected, Detector, Fixation, Precision, Saccade, Scale, Trace};
use crate::gaze::order::median;
use crate::row;

const NO_THRESHOLD: &str = "The velocities have no spread along one axis, so Engbert and Kliegl's threshold is zero. \
                            Use the detector `ivt` (I-VT), or `adaptive`.";

/// What is measured on a trace, in the units of its [`Scale`].
pub struct Measures {
    pub saccades: Vec<Saccade>,
    precision: Option<Precision>,
    pub interval_ms: f64,
    data_loss: f64,
    /// With those that were never written.
    samples_due: usize,
}

impl Measures {
    pub fn of(trace: &Trace, fixations: &[Fixation]) -> Self {
        Self {
            saccades: trace.saccades(fixations),
            precision: trace.precision(fixations),
            interval_ms: trace.interval_ms,
            data_loss: trace.data_loss(),
            samples_due: trace.time.len() + trace.skipped,
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = EventsResult)]
pub struct Outcome {
    pub detector: Detector,
    /// Of thresholds, amplitudes, speeds and precision: degrees if the screen's geometry is known.
    pub unit: String,
    pub samples: usize,
    pub fixations: usize,
    pub saccades: usize,
    /// The share of samples that were lost, or never written.
    pub data_loss: f64,
    /// The median of the recordings'.
    pub precision_rms: Option<f64>,
    /// The recordings in which nothing could be detected. Each has an `error`.
    pub failed: Vec<String>,
    pub warnings: Vec<String>,
    pub left_out: LeftOut,
    pub recordings: Vec<RecordingReport>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct RecordingReport {
    participant: String,
    trial: String,
    stimulus: String,
    samples: usize,
    rate_hz: Option<f64>,
    fixations: usize,
    saccades: usize,
    mean_fixation_ms: Option<f64>,
    data_loss: f64,
    /// Within fixations: the root mean square distance from one sample to the next.
    precision_rms: Option<f64>,
    /// Within fixations: the root mean square distance from a sample to the centre.
    precision_sd: Option<f64>,
    error: Option<String>,
}

impl RecordingReport {
    fn new(recording: &Recording, Detected { fixations, measures }: &Detected<Measures>) -> Self {
        let durations = fixations.iter().flatten().map(|fixation| fixation.timing.duration_ms);
        let count = durations.clone().count();
        Self {
            participant: recording.participant.clone(),
            trial: recording.trial.clone(),
            stimulus: recording.stimulus.clone(),
            samples: recording.rows.len(),
            rate_hz: usual_rate_hz([measures.interval_ms].into_iter()),
            fixations: count,
            saccades: measures.saccades.len(),
            mean_fixation_ms: (count > 0).then(|| rounded(durations.sum::<f64>() / count as f64)),
            data_loss: measures.data_loss,
            precision_rms: measures.precision.map(|precision| precision.rms),
            precision_sd: measures.precision.map(|precision| precision.sd),
            error: fixations.is_none().then(|| NO_THRESHOLD.into()),
        }
    }
}

impl Outcome {
    pub fn new(
        samples: &Samples,
        detected: &[Detected<Measures>],
        detector: Detector,
        scale: Scale,
        mut warnings: Vec<String>,
        left_out: LeftOut,
    ) -> Self {
        let pairs = || samples.recordings.iter().zip(detected);
        let recordings = pairs().map(|(recording, found)| RecordingReport::new(recording, found)).collect_vec();
        let failed = pairs().filter(|(_, found)| found.fixations.is_none()).map(|(own, _)| own.id()).collect_vec();
        if !failed.is_empty() {
            warnings.push(format!("Detection failed in {}. {NO_THRESHOLD}", failed.iter().take(10).join(", ")));
        }
        let due = |found: &Detected<Measures>| found.measures.samples_due as f64;
        let lost: f64 = detected.iter().map(|found| found.measures.data_loss * due(found)).sum();
        let precision = median(&mut recordings.iter().filter_map(|own| own.precision_rms).collect_vec());
        Self {
            detector,
            unit: scale.unit().into(),
            samples: samples.table.rows(),
            fixations: recordings.iter().map(|own| own.fixations).sum(),
            saccades: recordings.iter().map(|own| own.saccades).sum(),
            data_loss: lost / detected.iter().map(due).sum::<f64>(),
            precision_rms: Some(precision).filter(|rms| rms.is_finite()),
            failed,
            warnings,
            left_out,
            recordings,
        }
    }

    #[rustfmt::skip]
    pub fn to_csv(&self) -> Csv {
        let mut csv = Csv::new([
            "participant", "trial", "stimulus", "samples", "rate_hz", "fixations", "saccades", "mean_fixation_ms",
            "data_loss", "precision_rms", "precision_sd", "error",
        ]);
        for own in &self.recordings {
            row!(
                csv, &own.participant, &own.trial, &own.stimulus, own.samples, own.rate_hz, own.fixations, own.saccades,
                own.mean_fixation_ms, own.data_loss, own.precision_rms, own.precision_sd, own.error.as_deref().unwrap_or(""),
            );
        }
        csv
    }
}

/// Positions are in the data's units, and amplitudes and speeds in those of `scale`.
#[rustfmt::skip]
pub fn saccades(samples: &Samples, detected: &[Detected<Measures>], scale: Scale) -> Csv {
    let mut csv = Csv::new([
        "participant", "trial", "stimulus", "onset_ms", "offset_ms", "duration_ms", "start_x", "start_y", "end_x", "end_y",
        "amplitude", "peak_velocity",
    ]);
    let [across, down] = scale.per_position();
    csv.extend_in_parallel(detected.len(), 1, |number, csv| {
        let (recording, found) = (&samples.recordings[number], &detected[number]);
        let names = [&recording.participant, &recording.trial, &recording.stimulus].map(|name| Written::new(name));
        for saccade @ Saccade { timing, from, to, peak_speed } in &found.measures.saccades {
            let numbers = [
                timing.onset_ms, timing.offset_ms, timing.duration_ms, from[0] / across, from[1] / down, to[0] / across,
                to[1] / down, saccade.amplitude(), *peak_speed,
            ];
            csv.row(names.iter().map(Cell::Written).chain(numbers.iter().map(|number| rounded(*number).into())));
        }
    });
    csv
}
