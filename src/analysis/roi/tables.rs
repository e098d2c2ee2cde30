//! The tables that cover every scanpath.

use rayon::prelude::*;

use super::study::{Measures, Study};
use crate::analysis::Artifact;
use crate::dataset::csv::{Cell, Csv};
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
}

/// Adds a row that starts with the scanpath's [`KEYS`].
macro_rules! keyed {
    ($writer:expr, $($cell:expr),+ $(,)?) => {{
        let (own, label) = (&$writer.study.viewing.scanpaths[$writer.scanpath].recording, &$writer.study.labels[$writer.scanpath]);
        crate::row!($writer.csv, &own.participant, &own.trial, &own.stimulus, label, $($cell),+)
    }};
}

pub fn all(study: &Study, measures: &[Measures], progress: &Progress) -> Result<Vec<Artifact>> {
    let write = |(name, caption, columns, rows): (&str, &str, &[&str], Rows)| {
        let mut writer = Writer { csv: Csv::new(KEYS.iter().chain(columns).copied()), study, scanpath: 0 };
        for (scanpath, own) in measures.iter().enumerate() {
            progress.check()?;
            writer.scanpath = scanpath;
            rows(&mut writer, own);
        }
        Ok(Artifact::csv(name, caption, writer.csv))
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
    for (at, letter) in study.viewing.scanpaths[writer.scanpath].fixations.iter().zip(letters) {
        let region = own.regions.iter().find(|(other, _)| *other == letter).map_or("", |(_, name)| name);
        keyed!(writer, at.x, at.y, at.onset_ms, at.duration_ms, text(letter), region);
    }
}

fn transitions(writer: &mut Writer, own: &Measures) {
    for step in &own.steps {
        let (from, to) = (&own.regions[step.from], &own.regions[step.to]);
        keyed!(writer, text(from.0), text(to.0), &from.1, &to.1, step.count, step.probability);
    }
}

fn text(letter: u8) -> Cell<'static> {
    if letter == NO_LETTER { "".into() } else { String::from(character(letter)).into() }
}
