//! The XML logs of the $1 and $N programs, in which $1-GDS and MMG come: one file for each gesture.

use itertools::Itertools;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use rayon::prelude::*;

use crate::dataset::gestures::Gestures;
use crate::dataset::{Column, Table};
use crate::error::{Error, Result, quoted};
use crate::import::sheet::Decimal;
use crate::import::{Audit, File, FileAudit};

#[derive(Default)]
struct Log {
    participant: String,
    label: String,
    speed: String,
    /// Each point's stroke, x, y and time.
    points: Vec<[f64; 4]>,
    has_pressure: bool,
}

pub fn is_log(file: &File) -> bool {
    let text = file.start();
    // A style sheet that converts the logs may lie among them.
    text.trim_start().starts_with('<') && text.contains("<Gesture") && !text.contains("<xsl:")
}

/// The gestures of all `files`, numbered from zero. A later version of a file replaces an earlier one.
pub fn read(files: &[&File], audit: &mut Audit) -> Result<Table> {
    let parsed: Vec<Result<Vec<Log>>> = files.par_iter().map(|file| parse(file)).collect();
    let name = if let [only] = files { only.name.clone() } else { format!("{} XML files", files.len()) };
    let mut summary = FileAudit { name, format: "gesture logs ($1 and $N XML)".into(), ..FileAudit::default() };
    let newest = files.iter().map(|file| (&file.name, file.version)).into_grouping_map().max();
    let mut logs = Vec::new();
    for (file, parsed) in files.iter().zip(parsed) {
        for log in parsed? {
            summary.rows_read += log.points.len();
            if file.version < newest[&file.name] {
                summary.left_out.add("replaced_by_a_later_version", log.points.len());
            } else if log.points.is_empty() {
                audit.note(format!("{} holds a gesture with no points, which was left out.", file.name));
            } else {
                logs.push(log);
            }
        }
    }
    summary.column("Subject", "participant", None);
    summary.column("Name", "label", None);
    summary.column("Stroke", "stroke", None);
    summary.column("X", "x", None);
    summary.column("Y", "y", None);
    summary.column("T", "t", Some("ms"));
    summary.column("Speed", "speed", None);
    audit.files.push(summary);
    audit.note("A log's label is its `Name` without the repetition's number, and `t` counts from its first point.");
    if logs.iter().any(|log| log.has_pressure) {
        audit.note("The points' `Pressure` is not read, as no recognizer uses it.");
    }

    let ids = (0..logs.len()).map(|number| number.to_string()).collect_vec();
    let texts = |name, texts: Vec<&String>| {
        Column::repeated(name, texts.into_iter().zip(logs.iter().map(|log| log.points.len())))
    };
    let mut columns = vec![
        texts("gesture_id", ids.iter().collect()),
        texts("participant", logs.iter().map(|log| &log.participant).collect()),
        texts("label", logs.iter().map(|log| &log.label).collect()),
    ];
    for (field, name) in Gestures::COLUMNS[3..].iter().enumerate() {
        columns
            .push(Column::numbers(*name, logs.iter().flat_map(|log| &log.points).map(|point| point[field]).collect()));
    }
    columns.push(texts("speed", logs.iter().map(|log| &log.speed).collect()));
    Ok(Table { columns })
}

fn parse(file: &File) -> Result<Vec<Log>> {
    let text = file.text();
    let mut reader = Reader::from_str(&text);
    elements(&mut reader).map_err(|cause| {
        let position = (reader.buffer_position() as usize).min(text.len());
        let line = 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..position]).count();
        Error::file(&file.name, format!("line {line}: {cause}. Correct the file, or remove it."))
    })
}

/// A cause in words, which the caller places in its file.
type Cause = Box<dyn std::error::Error>;

fn elements(reader: &mut Reader<&[u8]>) -> Result<Vec<Log>, Cause> {
    let (mut logs, mut open) = (Vec::new(), None::<Log>);
    let mut stroke = 0.0;
    loop {
        let (tag, opens, closes) = match reader.read_event()? {
            Event::Start(tag) => (tag, true, false),
            Event::Empty(tag) => (tag, true, true),
            Event::End(tag) if tag.local_name().as_ref() == "Gesture" => (BytesStart::new("Gesture"), false, true),
            Event::Eof if open.is_some() => return Err("the file ends inside a <Gesture>, so it was cut off".into()),
            Event::Eof if logs.is_empty() => return Err("there is no <Gesture> element".into()),
            Event::Eof => return Ok(logs),
            _ => continue,
        };
        match (tag.local_name().as_ref(), &mut open) {
            ("Gesture", Some(_)) if opens => return Err("a <Gesture> lies inside another".into()),
            ("Gesture", _) => {
                if opens {
                    (open, stroke) = (Some(header(&tag)?), 0.0);
                }
                logs.extend(open.take_if(|_| closes).map(Log::timed_from_start));
            }
            ("Stroke", Some(log)) => stroke = log.points.last().map_or(0.0, |point| point[0] + 1.0),
            ("Point", Some(log)) => log.add_point(stroke, &tag)?,
            _ => {}
        }
    }
}

fn header(tag: &BytesStart) -> Result<Log, Cause> {
    let value = |name: &str| -> Result<String, Cause> {
        let Some(attribute) = tag.try_get_attribute(name)? else { return Ok(String::new()) };
        Ok(attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?.trim().replace('\0', ""))
    };
    let (subject, input) = (value("Subject")?, value("InputType")?);
    // Writers are named as the data sets' folders are: s02 in $1-GDS, and 10-stylus in MMG.
    let participant = match subject.parse::<u32>() {
        _ if !input.is_empty() => format!("{subject}-{input}"),
        Ok(number) => format!("s{number:02}"),
        Err(_) => subject,
    };
    let label = label(&value("Name")?, value("Number")?.parse().ok()).into();
    Ok(Log { participant, label, speed: value("Speed")?.to_lowercase(), ..Log::default() })
}

/// `T~10` is a T, and `arrow01` an arrow. The `Number` tells where a class that ends in a digit ends.
fn label(name: &str, number: Option<u32>) -> &str {
    let without_tilde = name.rsplit_once('~').map(|(label, _)| label);
    let without_number = || name.strip_suffix(&format!("{:02}", number?));
    let label = without_tilde.or_else(without_number).unwrap_or(name.trim_end_matches(|c: char| c.is_ascii_digit()));
    if label.is_empty() { name } else { label }
}

impl Log {
    fn add_point(&mut self, stroke: f64, tag: &BytesStart) -> Result<(), Cause> {
        let mut point = [stroke, f64::NAN, f64::NAN, f64::NAN];
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            let field = match attribute.key.as_ref() {
                "X" | "x" => 1,
                "Y" | "y" => 2,
                "T" | "t" => 3,
                other => {
                    self.has_pressure |= other == "Pressure";
                    continue;
                }
            };
            // The logging programs write numbers in the machine's language, and never group digits.
            let text = attribute.value.trim();
            let decimal = if text.contains(',') { Decimal::Comma } else { Decimal::Point };
            point[field] = decimal.parse(text).ok_or_else(|| format!("{} is not a number", quoted(text)))?;
        }
        if point[1].is_nan() || point[2].is_nan() {
            return Err("a <Point> lacks X or Y".into());
        }
        self.points.push(point);
        Ok(())
    }

    fn timed_from_start(mut self) -> Self {
        let start = self.points.first().map_or(0.0, |point| point[3]);
        self.points.iter_mut().for_each(|point| point[3] -= start);
        self
    }
}
