//! EyeLink ASC, as SR Research's edf2asc writes it. A trial is one block from START to END.

mod blocks;
mod messages;
mod samples;

use bytes::Bytes;
use memchr::memmem;

use super::reading::{Eye, Reading, Trial};
use crate::dataset::{Column, Kind};
use crate::error::{Error, Result};
use crate::import::{File, FileAudit, Options};
use blocks::{Block, Recording};

const KEYWORDS: [&str; 9] = ["MSG", "START", "EFIX", "SFIX", "ESACC", "SSACC", "EBLINK", "SBLINK", "INPUT"];

pub fn is_asc(start: &str) -> bool {
    // A keyword, perhaps an eye, and then a time.
    let is_event = |line: &str| {
        let mut words = line.split([' ', '\t', ',', ';', '"']).filter(|word| !word.is_empty());
        words.next().is_some_and(|word| KEYWORDS.contains(&word))
            && words.find(|word| !["L", "R"].contains(word)).is_some_and(|time| time.parse::<f64>().is_ok())
    };
    let mut lines =
        start.split(['\n', '\r']).map(|line| line.trim_start_matches('"')).filter(|line| !line.trim().is_empty());
    lines.clone().take(20).any(|line| line.starts_with("** CONVERTED FROM") || line.starts_with("** TYPE: EDF"))
        || lines.next().is_some_and(is_event)
        || lines.take(200).filter(|line| is_event(line)).count() > 2 && start.contains("\nSTART")
}

/// The bytes as they are, unless they are UTF-16: a stray byte in a message must not cost a copy of the whole file.
fn ascii(file: &File) -> Bytes {
    match encoding_rs::Encoding::for_bom(file.bytes.start()) {
        Some((encoding, _)) if encoding != encoding_rs::UTF_8 => file.text().into_owned().into_bytes().into(),
        bom => file.bytes.on_loan().slice(bom.map_or(0, |(_, length)| length)..),
    }
}

pub fn offers(file: &File, kind: Kind) -> bool {
    let has_fixations = |text: &[u8]| memmem::find(text, b"EFIX").is_some();
    kind == Kind::Samples || has_fixations(file.bytes.first()) || has_fixations(&ascii(file))
}

pub fn read(file: &File, kind: Kind, options: &Options) -> Result<Reading> {
    let text = ascii(file);
    let failed = |(line, detail): (usize, String)| Error::file(&file.name, format!("line {line}: {detail}"));
    let recording = Recording::scan(&text).map_err(failed)?;
    let blocks = &recording.blocks;
    let audit = FileAudit {
        name: file.name.clone(),
        format: "EyeLink ASC".into(),
        rows_read: recording.lines,
        rate_hz: blocks.iter().find_map(|block| block.rate_hz),
        blinks: Some(recording.blinks.len()),
        blink_ms: Some(recording.blinks.iter().fold(0.0, |sum, duration| sum + duration)),
        ..FileAudit::default()
    };
    let mut reading = Reading { audit, version: file.version, screen: recording.screen(), ..Reading::default() };
    let sample_lines: usize = blocks.iter().map(|block| block.samples).sum();
    let fixation_lines: usize = blocks.iter().flat_map(|block| &block.fixations).map(Vec::len).sum();
    let left_out = &mut reading.audit.left_out;
    left_out.add("message_or_other_event", recording.lines - sample_lines - fixation_lines);
    if kind == Kind::Samples {
        left_out.add("trackers_fixation", fixation_lines);
        samples::read(&recording, options, &mut reading).map_err(failed)?;
    } else {
        left_out.add("raw_sample", sample_lines);
        read_fixations(blocks, options, &mut reading);
    }
    for (column, meaning, unit) in
        [("time", "clock_ms", "ms"), ("gaze x", "x", "px"), ("gaze y", "y", "px, y downwards")]
    {
        reading.audit.column(column, meaning, Some(unit));
    }
    let is_known = |name: &String| blocks.iter().any(|block| block.notes.variables.contains_key(name));
    if let Some((ours, names)) = options.columns.iter().find(|(_, names)| !names.as_slice().iter().all(is_known)) {
        let detail =
            format!("{} has no trial variable {} to serve as `{ours}`.", file.name, names.as_slice().join(" or "));
        return Err(Error::parameter("columns", detail));
    }
    reading.others.extend(messages::column(blocks, &reading.trials));
    Ok(reading)
}

fn read_fixations(blocks: &[Block], options: &Options, reading: &mut Reading) {
    let total_ms = [0, 1]
        .map(|eye| blocks.iter().flat_map(|block| &block.fixations[eye]).map(|fixation| fixation.duration_ms).sum());
    let chosen = Eye::choose(total_ms, options.eye) as usize;
    let mut pupils = Vec::new();
    for (number, block) in blocks.iter().enumerate() {
        let eye = if block.fixations[chosen].is_empty() { 1 - chosen } else { chosen };
        reading.audit.left_out.add("other_eye", block.fixations[1 - eye].len());
        let start = reading.times.len();
        for fixation in &block.fixations[eye] {
            if (fixation.x + fixation.y).is_nan() {
                reading.audit.left_out.add("missing_position", 1);
                continue;
            }
            reading.times.push(fixation.start_ms);
            reading.durations.push(fixation.duration_ms);
            reading.x.push(fixation.x);
            reading.y.push(fixation.y);
            pupils.push(fixation.pupil);
        }
        let eye = Some([Eye::Left, Eye::Right][eye]);
        reading.trials.push(Trial { eye, rows: start..reading.times.len(), ..block.trial(number, options) });
    }
    reading.others.push(Column::numbers("pupil", pupils));
}
