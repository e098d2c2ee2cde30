//! Tables with a row for each point of a gesture.

use std::iter::repeat_n;
use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;

use super::Part;
use super::runs::{Layout, PIECE, Runs};
use crate::dataset::gestures::{changes, runs};
use crate::dataset::{Column, Table, simplified};
use crate::error::{Error, Result, quoted};
use crate::import::columns::{Mapping, Role, unused_name};
use crate::import::fixations::is_meant_as_data;
use crate::import::sheet::{self, Head, Sheet};
use crate::import::{Audit, File, FileAudit, Options, unpack};

/// Logged times do run backwards now and then. Past this share of steps, the rows were reordered.
const MOST_BACKWARD_STEPS: f64 = 0.2;

#[rustfmt::skip]
const ROLES: [Role; 7] = [
    Role { name: "gesture_id", aliases: &["gestureindex", "gesturenumber", "gestureno", "gesturenr", "sampleid", "drawingid", "trial", "trialid", "id", "sample", "repetition", "rep"] },
    Role { name: "participant", aliases: &["writer", "writerid", "participantid", "subject", "subjectid", "user", "userid", "person", "author"] },
    Role { name: "label", aliases: &["class", "classname", "gesturename", "gestureclass", "gesturetype", "gesture", "symbol", "shape", "category"] },
    Role { name: "stroke", aliases: &["strokeid", "strokeindex", "strokenumber", "strokeno", "strokenr"] },
    Role { name: "x", aliases: &["posx", "xpos", "pointx", "positionx", "xcoord"] },
    Role { name: "y", aliases: &["posy", "ypos", "pointy", "positiony", "ycoord"] },
    Role { name: "t", aliases: &["time", "timestamp"] },
];

pub fn recognises(file: &File, options: &Options) -> bool {
    let telling = |name: &str| name.starts_with("gesture") || name.starts_with("stroke");
    let suits = |sheet: &Sheet| {
        let positioned = mapping(sheet, options).is_ok_and(|mapping| mapping.get("y").is_some());
        positioned && sheet.names().any(|name| telling(&simplified(name)))
    };
    options.columns.keys().any(|role| telling(role))
        || Head::first_rows(file, options).iter().any(|head| suits(&head.sheet))
}

/// The tables of points in a file. Why any other was not read is added to `passed_over`.
pub fn read(file: &File, options: &Options, audit: &mut Audit, passed_over: &mut Vec<Error>) -> Result<Vec<Part>> {
    if let Some(table) = by_runs(file, options, audit) {
        return Ok(vec![Part { name: file.name.clone(), version: file.version, table }]);
    }
    let is_data = is_meant_as_data(&file.name);
    let sheets = match sheet::read(file, options) {
        Err(error) if !is_data => {
            passed_over.push(error);
            Vec::new()
        }
        sheets => sheets?,
    };
    let mut parts = Vec::new();
    for sheet in &sheets {
        match mapping(sheet, options) {
            Ok(mapping) => parts.push(Part {
                name: sheet.name.clone(),
                version: file.version,
                table: points(sheet, &mapping, audit)?,
            }),
            Err(error) if is_data && sheets.len() == 1 => return Err(error),
            Err(error) => passed_over.push(error),
        }
    }
    Ok(parts)
}

/// What [`points`] would give for the whole file, unless the file is short, or not plain, or at fault.
fn by_runs(file: &File, options: &Options, audit: &mut Audit) -> Option<Table> {
    if file.bytes.size() < PIECE || unpack::is_zip(file) || options.decimal.is_some() {
        return None;
    }
    let text = file.text();
    let lines = text[..text.floor_char_boundary(PIECE / 16)].rsplit_once('\n')?.0;
    let head = plain_sheet(&file.name, lines.into(), options)?;
    let roles = mapping(&head, options).ok()?;
    let layout = match ["x", "y", "t"].map(|role| roles.all(role)) {
        [&[x], &[y], &[]] if y == x + 1 => Layout { first: x, count: 2 },
        [&[x], &[y], &[t]] if y == x + 1 && t == x + 2 => Layout { first: x, count: 3 },
        _ => return None,
    };
    let runs = Runs::find(&text, layout)
        .filter(|runs| runs.most_backward_steps() as f64 <= MOST_BACKWARD_STEPS * runs.rows() as f64)?;
    let sheet = plain_sheet(&file.name, runs.first_rows(), options).filter(|sheet| sheet.rows() == runs.count())?;
    let mut own = Audit::default();
    let table = points(&sheet, &mapping(&sheet, options).ok()?, &mut own).ok()?;
    own.notes.into_iter().for_each(|note| audit.note(note));
    audit.files.extend(own.files.into_iter().map(|file| FileAudit { rows_read: runs.rows(), ..file }));
    Some(runs.expand(&table))
}

/// The text as a table, if its first line is a header with commas and no row was left out.
fn plain_sheet(name: &str, text: String, options: &Options) -> Option<Sheet> {
    let headings = text.lines().next()?.split(',').map(|heading| heading.trim().to_owned()).collect_vec();
    let sheet = sheet::read(&File::new(name, text), options).ok()?.pop()?;
    (sheet.header_line == 1 && sheet.names().eq(&headings) && sheet.audit.left_out.total() == 0).then_some(sheet)
}

fn mapping<'a>(sheet: &'a Sheet, options: &Options) -> Result<Mapping<'a>> {
    let mapping = Mapping::new(sheet, &ROLES, options)?;
    mapping.require("x")?;
    Ok(mapping)
}

fn points(sheet: &Sheet, mapping: &Mapping, audit: &mut Audit) -> Result<Table> {
    sheet.require_rows()?;
    if mapping.get("label").or(mapping.get("participant")).is_some() {
        mapping.require("gesture_id")?;
    } else if mapping.get("gesture_id").is_none() {
        audit.note(format!("{} has no column \"gesture_id\", so all its points are one gesture.", sheet.name));
    }
    let constant = |name, text| Column::repeated(name, [(text, sheet.rows())]);
    let role = |name: &'static str| -> Result<Column> {
        Ok(match (name, mapping.get(name)) {
            ("x" | "y", _) => Column::numbers(name, sheet.numbers(mapping.require(name)?)?),
            // No recognizer uses time, so dates and the like are simply carried along.
            ("t", Some(column)) => {
                sheet.numbers(column).map_or_else(|_| sheet.texts(column, name), |times| Column::numbers(name, times))
            }
            ("t", None) => Column::numbers(name, vec![f64::NAN; sheet.rows()]),
            _ => mapping.texts(name)?.unwrap_or_else(|| constant(name, if name == "gesture_id" { "0" } else { "" })),
        })
    };
    let columns: Vec<Result<Column>> = ROLES.par_iter().map(|Role { name, .. }| role(name)).collect();
    let mut columns: Vec<Column> = columns.into_iter().try_collect()?;

    let gestures = separate(sheet, mapping, &mut columns, audit)?;
    check_order(sheet, mapping, &columns[6], &gestures)?;
    let mut strokes = Vec::with_capacity(sheet.rows());
    for rows in gestures {
        runs(rows, |row| changes(&columns[3], row))
            .enumerate()
            .for_each(|(number, rows)| strokes.extend(repeat_n(number as f64, rows.len())));
    }
    columns[3] = Column::numbers("stroke", strokes);

    let mut file = FileAudit { format: format!("gesture table ({})", sheet.audit.format), ..sheet.audit.clone() };
    for (index, cells) in sheet.columns.iter().enumerate() {
        let role = mapping.role_of(index);
        let name = unused_name(&cells.name, &columns);
        if role.is_none_or(|role| mapping.all(role).len() > 1) {
            columns.push(sheet.texts(index, &name));
        }
        file.column(&cells.name, role.unwrap_or(&name), cells.unit.as_deref());
    }
    audit.files.push(file);
    Ok(Table { columns })
}

/// The rows of each gesture. Ids that start again for each writer or class are made unique.
fn separate(sheet: &Sheet, mapping: &Mapping, columns: &mut [Column], audit: &mut Audit) -> Result<Vec<Range<usize>>> {
    let keys = &columns[..3];
    let gestures = runs(0..sheet.rows(), |row| keys.iter().any(|key| changes(key, row))).collect_vec();
    let key = |rows: &Range<usize>| [0, 1, 2].map(|column| keys[column].text(rows.start));
    let fault = |rows: &Range<usize>, role: usize, detail: &str| {
        Err(sheet.error_at(rows.start, mapping.get(ROLES[role].name).unwrap_or(0), detail))
    };
    let by_id = gestures.iter().into_group_map_by(|rows| keys[0].text(rows.start));
    let ids_restart = 2 * by_id.values().filter(|uses| uses.len() > 1).count() > by_id.len();
    let mut first_rows = foldhash::HashMap::default();
    for (index, rows) in gestures.iter().enumerate() {
        let own = key(rows);
        let above = index.checked_sub(1).map(|above| key(&gestures[above])).filter(|above| above[0] == own[0]);
        let is_gap = |role: usize| {
            own[role].is_empty() && (role == 0 || above.as_ref().is_some_and(|above| !above[role].is_empty()))
        };
        if let Some(role) = (0..3).find(|&role| is_gap(role)) {
            return fault(rows, role, "the cell is empty. Fill it in on every row of the gesture.");
        }
        if let Some(earlier) = first_rows.insert(own.clone(), rows.start) {
            let detail = format!(
                "gesture {} began on line {}, and other rows have come between. Sort the rows by gesture, or if ids \
                 repeat across sessions, join the columns that tell them apart: \
                 {{\"columns\": {{\"gesture_id\": [\"session\", \"gesture_id\"]}}}}.",
                quoted(&own[0]),
                sheet.line(earlier)
            );
            return fault(rows, 0, &detail);
        }
        if let Some(above) = above.filter(|_| !ids_restart) {
            let role = if above[1] == own[1] { 2 } else { 1 };
            let detail = format!(
                "gesture {} changes from {} to {}. Correct the cell, or give the rows an id of their own.",
                quoted(&own[0]),
                quoted(&above[role]),
                quoted(&own[role])
            );
            return fault(rows, role, &detail);
        }
    }
    if by_id.len() < gestures.len() {
        audit.note("Gesture ids repeat across writers or classes, so each id is now participant/label/id.");
        let id = |rows| {
            let [id, participant, label] = key(rows);
            [participant, label, id].join("/")
        };
        let ids = gestures.iter().map(id).collect_vec();
        columns[0] = Column::repeated("gesture_id", ids.iter().zip(gestures.iter().map(Range::len)));
    }
    Ok(gestures)
}

/// Points are taken in the file's order, so a table that was sorted some other way must be refused.
fn check_order(sheet: &Sheet, mapping: &Mapping, times: &Column, gestures: &[Range<usize>]) -> Result<()> {
    let steps = gestures.iter().flat_map(|rows| rows.start + 1..rows.end);
    let backward = steps.filter(|&row| times.number(row) < times.number(row - 1)).collect_vec();
    match (mapping.get("t"), &backward[..]) {
        (Some(column), [row, _, _, ..]) if backward.len() as f64 > MOST_BACKWARD_STEPS * sheet.rows() as f64 => {
            let cure = "Sort each gesture's rows into drawing order, or remove this column if they are in that order.";
            Err(sheet.error_at(
                *row,
                column,
                format!("time runs backwards here and on {} more rows. {cure}", backward.len() - 1),
            ))
        }
        _ => Ok(()),
    }
}
