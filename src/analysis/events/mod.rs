//! `events`: fixations and saccades from raw samples.

mod example;
mod figures;
mod report;

use std::borrow::Cow;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Analysis, Artifact, Cost, Example, Finding, Focus, Output};
use crate::dataset::{Dataset, Filter, Kind, LeftOut, Rect, Samples, usual_rate_hz};
use crate::error::{Code, Error, Result, quoted, suggest};
use crate::figure::Figure;
use crate::gaze::events::{Detected, Detection, Scale, detect, tidy};
use crate::progress::Progress;
use crate::words::{counted, percent};
use report::{Measures, Outcome};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = EventsParams)]
pub struct Events {
    #[serde(flatten)]
    detection: Detection,
    /// The samples to use, by column: `{"participant": {"not": ["s01"]}, "time_ms": {"max": 20000}}`.
    #[serde(rename = "where")]
    filter: Filter,
    /// `[width, height]`; fixations outside are left out. By default all are kept.
    #[schema(value_type = Option<Vec<f64>>, min_items = 2, max_items = 2)]
    frame: Option<[f64; 2]>,
}

impl Analysis for Events {
    const NAME: &'static str = "events";
    const SUMMARY: &'static str = "Where are the fixations and saccades in raw samples, and how good is the signal?";
    const KINDS: &'static [Kind] = &[Kind::Samples];
    const MAIN: &'static [&'static str] = &["detector", "min_duration_ms"];

    type Outcome = Outcome;

    fn plan(&mut self, dataset: &Dataset) -> Result<Cost> {
        self.detection.check()?;
        self.detection.min_duration_ms = Some(self.detection.minimum_ms());
        if self.frame.is_some_and(|frame| frame.iter().any(|side| *side <= 0.0)) {
            return Err(Error::parameter("frame", "the width and height must be above zero."));
        }
        let (rows, is_filtered) = (dataset.table().rows(), !self.filter.0.is_empty());
        if is_filtered {
            self.filter.picks(dataset.table())?;
        }
        Ok(Cost {
            bytes: (64 * rows + usize::from(is_filtered) * dataset.memory()) as f64,
            seconds: 5e-8 * rows as f64,
            size: format!("{rows} samples"),
            advice: "Upload the recordings in several datasets.",
        })
    }

    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<Outcome>> {
        let scale = Scale::of(samples_of(dataset)?);
        let samples = self.chosen(dataset)?;
        let mut left_out = LeftOut::default();
        left_out.add("samples_not_chosen", dataset.table().rows() - samples.table.rows());
        progress.stage("detecting", 0.0..0.8, samples.recordings.len());
        let detected = self.detect(&samples, scale, &mut left_out, progress)?;

        let rate_hz = usual_rate_hz(detected.iter().map(|found| found.measures.interval_ms));
        let interval_ms = rate_hz.map_or(0.0, |rate| 1000.0 / rate);
        let warnings = self.detection.warnings(scale, interval_ms);
        let outcome = Outcome::new(&samples, &detected, self.detection.detector, scale, warnings, left_out);
        let shown = detected.iter().position(|found| found.fixations.is_some()).unwrap_or(0);
        let ((fixations, overview), (saccades, (trace, trace_table))) = rayon::join(
            || (tidy(&samples, &detected).table.to_csv(), figures::overview(&detected, scale)),
            || (report::saccades(&samples, &detected, scale), figures::trace(&samples, shown, &detected[shown])),
        );
        let artifacts = vec![
            Artifact::figure("trace", "The start of one recording, with its fixations shaded.", trace),
            Artifact::figure("overview", "Fixations' durations, and saccades' speed by their length.", overview),
            Artifact::csv("fixations", "Every fixation, as a tidy table that can be uploaded.", fixations),
            Artifact::csv("saccades", "The movement between each two fixations with no loss between.", saccades),
            Artifact::csv("recordings", "Counts, data loss and precision of each recording.", outcome.to_csv()),
            Artifact::csv("trace", "The samples in the figure of the trace.", trace_table),
        ];
        let methods = format!(
            "We analysed {} gaze samples in {}, taken at {} Hz. {} This gave {} fixations and {} saccades; {} of the \
             samples were lost{}.",
            outcome.samples,
            counted(outcome.recordings.len(), "recording"),
            rate_hz.unwrap_or(0.0),
            self.detection.describe(scale, interval_ms),
            outcome.fixations,
            outcome.saccades,
            percent(outcome.data_loss),
            outcome.precision_rms.map_or(String::new(), |rms| format!(
                ", and the median precision within fixations was {rms:.3} {} (sample-to-sample RMS)",
                scale.unit()
            )),
        );
        let finding = finding(&outcome);
        Ok(Output::new(outcome, finding, methods, artifacts))
    }

    fn redraw(&self, dataset: &Dataset, name: &str, focus: &Focus) -> Result<Figure> {
        let (scale, samples) = (Scale::of(samples_of(dataset)?), self.chosen(dataset)?);
        let mut recordings = samples.recordings.iter().collect_vec();
        for (column, parameter, wanted) in [(0, "participant", &focus.participant), (1, "stimulus", &focus.stimulus)] {
            let Some(wanted) = wanted else { continue };
            let names = recordings.iter().map(|&own| [&own.participant, &own.stimulus][column].as_str()).unique();
            let advice = suggest(wanted, names);
            recordings.retain(|own| [&own.participant, &own.stimulus][column] == wanted);
            if recordings.is_empty() {
                return Err(Error::parameter(parameter, format!("no recording has {}. {advice}", quoted(wanted))));
            }
        }
        recordings.truncate(if name == "trace" { 1 } else { usize::MAX });
        let rows = recordings.iter().flat_map(|recording| recording.rows.clone()).collect_vec();
        let samples = Samples::new(samples.table.select(&rows), samples.scene.clone());
        let detected = self.detect(&samples, scale, &mut LeftOut::default(), &Progress::default())?;
        match name {
            "trace" => Ok(figures::trace(&samples, 0, &detected[0]).0),
            "overview" => Ok(figures::overview(&detected, scale)),
            _ => Err(Error::new(Code::NotFound, format!("There is no figure {}.", quoted(name)))),
        }
    }

    fn example() -> Example {
        example::simulated()
    }
}

impl Events {
    fn chosen<'a>(&self, dataset: &'a Dataset) -> Result<Cow<'a, Samples>> {
        let samples = samples_of(dataset)?;
        if self.filter.0.is_empty() {
            return Ok(Cow::Borrowed(samples));
        }
        let rows = self.filter.picks(&samples.table)?.into_iter().positions(|picked| picked).collect_vec();
        Ok(Cow::Owned(Samples::new(samples.table.select(&rows), samples.scene.clone())))
    }

    fn detect(
        &self,
        samples: &Samples,
        scale: Scale,
        left_out: &mut LeftOut,
        progress: &Progress,
    ) -> Result<Vec<Detected<Measures>>> {
        let mut detected = detect(samples, &self.detection, scale, progress, Measures::of)?;
        if let Some([width, height]) = self.frame {
            for fixations in detected.iter_mut().flat_map(|found| &mut found.fixations) {
                let outside = fixations.extract_if(.., |at| !Rect::sized(width, height).contains(at.x, at.y));
                left_out.add("fixations_outside_frame", outside.count());
            }
        }
        Ok(detected)
    }
}

fn samples_of(dataset: &Dataset) -> Result<&Samples> {
    match dataset {
        Dataset::Samples(samples) => Ok(samples),
        _ => Err(Error::unsuitable("`events` needs raw samples.")),
    }
}

fn finding(outcome: &Outcome) -> Finding {
    let failed = match outcome.failed.len() {
        0 => String::new(),
        count => format!(" Detection failed in {}.", counted(count, "recording")),
    };
    let sentence = format!(
        "{} fixations and {} saccades were found in {}, with {} of the samples lost.{failed}",
        outcome.fixations,
        outcome.saccades,
        counted(outcome.recordings.len(), "recording"),
        percent(outcome.data_loss)
    );
    let figures = [
        ("fixations", outcome.fixations as f64),
        ("saccades", outcome.saccades as f64),
        ("data_loss", outcome.data_loss),
    ];
    Finding::new(sentence, figures)
}
