//! The tables that cover every scanpath.

use rayon::prelude::*;

use super::study::{Measures, Study};
use crate::analysis::Artifact;
use crate::dataset::csv::{Cell, Csv, Written};
use crate::error::Result;
use crate::gaze::letters::{NO_LETTER, character};
use crate::progress::Progress;

const KEYS: [&str; 4] = ["participant", "trial", "stimulus", "label"];

/// Writes one scanpath's rows.
type Rows = fn(&mut Writer, &Measures);

const TABLES: [(&str, &str, &[&str], Rows); 4] = [
    (
        "measures",
        "Each scanpath's dwell, first fixation, visits and transitions in each region, and its entropies.",
        &[
            "letter",
            "region",
            "count",
            "dwell_ms",
            "dwell_share",
            "time_to_first_fixation_ms",
            "first_fixation_duration_ms",
            "visits",
            "revisits",
            "transitions",
            "stationary_entropy",
            "transition_entropy",
            "stationary_entropy_normalised",
            "transition_entropy_normalised",
        ],
        measures,
    ),
    ("sequences", "Each scanpath as a string of letters.", &["letters"], sequence),
    (
        "letters",
        "Each fixation with its letter, or that of the saccade that leaves it.",
        &["x", "y", "onset_ms", "duration_ms", "letter", "region"],
        letters,
    ),
    (
        "transitions",
        "How often each scanpath went from one letter to another. Steps that never occur are not listed.",
        &["from", "to", "from_region", "to_region", "count", "probability"],
        transitions,
    ),
];

struct Writer<'a> {
    csv: Csv,
    study: &'a Study<'a>,
    scanpath: usize,
    /// Its [`KEYS`].
    keys: [Written; 4],
}

/// Adds a row that starts with the scanpath's keys.
macro_rules! keyed {
    ($writer:expr, $($cell:expr),+ $(,)?) => {{
        let [participant, trial, stimulus, label] = $writer.keys.each_ref().map(Cell::Written);
        crate::row!($writer.csv, participant, trial, stimulus, label, $($cell),+)
    }};
}

pub fn all(study: &Study, measures: &[Measures], progress: &Progress) -> Result<Vec<Artifact>> {
    let write = |(name, caption, columns, rows): (&str, &str, &[&str], Rows)| {
        let mut csv = Csv::new(KEYS.iter().chain(columns).copied());
        for (scanpath, own) in measures.iter().enumerate() {
            progress.check()?;
            let names = &study.viewing.scanpaths[scanpath].recording;
            let keys =
                [&names.participant[..], &names.trial, &names.stimulus, &study.labels[scanpath][..]].map(Written::new);
            let mut writer = Writer { csv, study, scanpath, keys };
            rows(&mut writer, own);
            csv = writer.csv;
        }
        Ok(Artifact::csv(name, caption, csv))
    };
    TABLES.into_par_iter().map(write).collect()
}

fn measures(writer: &mut Writer, own: &Measures) {
    let normalised = own.entropies.and_then(|bits| bits.normalised(own.regions.len()));
    for (((letter, name), dwell), exits) in own.regions.iter().zip(&own.dwells).zip(&own.exits) {
        keyed!(
            writer,
            text(*letter),
            name,
            dwell.count,
            dwell.dwell_ms,
            dwell.share,
            dwell.time_to_first_ms,
            dwell.first_duration_ms,
            dwell.visits,
            dwell.revisits(),
            *exits,
            own.entropies.map(|bits| bits.stationary),
            own.entropies.map(|bits| bits.transition),
            normalised.map(|share| share.stationary),
            normalised.map(|share| share.transition),
        );
    }
}

fn sequence(writer: &mut Writer, _: &Measures) {
    keyed!(writer, writer.study.string(writer.scanpath));
}

fn letters(writer: &mut Writer, own: &Measures) {
    let study = writer.study;
    let letters = study.letters[writer.scanpath].iter().copied().chain([NO_LETTER]);
    let (regions, nowhere) = (written(own), [""; 2].map(Written::new));
    for (at, letter) in study.viewing.scanpaths[writer.scanpath].fixations.iter().zip(letters) {
        let place = own.regions.partition_point(|(other, _)| *other < letter);
        let names =
            if own.regions.get(place).is_some_and(|region| region.0 == letter) { &regions[place] } else { &nowhere };
        let [letter, region] = names.each_ref().map(Cell::Written);
        keyed!(writer, at.x, at.y, at.onset_ms, at.duration_ms, letter, region);
    }
}

fn transitions(writer: &mut Writer, own: &Measures) {
    let regions = written(own);
    for step in &own.steps {
        let [[from, from_region], [to, to_region]] =
            [step.from, step.to].map(|at| regions[at].each_ref().map(Cell::Written));
        keyed!(writer, from, to, from_region, to_region, step.count, step.probability);
    }
}

/// Each region's letter and name.
fn written(own: &Measures) -> Vec<[Written; 2]> {
    own.regions.iter().map(|(letter, name)| [&text(*letter), name].map(|text| Written::new(text))).collect()
}

fn text(letter: u8) -> String {
    if letter == NO_LETTER { String::new() } else { character(letter).into() }
}
