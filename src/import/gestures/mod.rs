//! Gestures, from tables with a row for each point and from the XML logs of the $ family.

mod logs;
mod runs;
mod tidy;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Audit, File, Options, recordings};
use crate::dataset::gestures::Gestures;
use crate::dataset::{Column, Table, Values};
use crate::error::{Code, Error, Result};

/// One source's points under the tidy columns, with ids that are unique within it.
struct Part {
    name: String,
    version: i32,
    table: Table,
}

/// Whether a file is a gesture log, or a table whose header speaks of gestures or strokes.
pub fn recognises(file: &File, options: &Options) -> bool {
    logs::is_log(file) || tidy::recognises(file, options)
}

pub fn read(files: &[File], options: &Options, audit: &mut Audit) -> Result<Gestures> {
    let (logs, others): (Vec<&File>, Vec<&File>) = files.par_iter().partition(|file| logs::is_log(file));
    let (mut parts, mut passed_over) = (Vec::new(), Vec::new());
    if let Some(version) = logs.iter().map(|file| file.version).max() {
        parts.push(Part { name: "logs".into(), version, table: logs::read(&logs, audit)? });
    }
    for file in others {
        parts.extend(tidy::read(file, options, audit, &mut passed_over)?);
    }
    if parts.iter().all(|part| part.table.rows() == 0) {
        let cure = "Add a table with the columns gesture_id, label, x and y, or a zip of $1 or $N logs.";
        let nothing = Error::new(Code::InvalidFile, format!("The upload holds no gestures. {cure}"));
        return Err(passed_over.into_iter().next().unwrap_or(nothing));
    }
    for error in passed_over {
        audit.note(format!("Not read as gestures: {error}"));
    }
    let mut table = join(parts, audit)?;
    recordings::unify_case(&mut table.columns[1], audit);
    if case_tells_classes_apart(&table) {
        audit.note("Some writer has labels that differ only in case, so those are taken as different classes.");
    } else {
        recordings::unify_case(&mut table.columns[2], audit);
    }
    let gestures = Gestures::new(table, &mut audit.left_out);
    if gestures.flawed().total() > 0 {
        audit.note(format!("Gestures left out ({}).", gestures.flawed()));
    }
    Ok(gestures)
}

/// One writer who draws both `Delta` and `delta` means two symbols.
fn case_tells_classes_apart(table: &Table) -> bool {
    let (writers, labels) = (&table.columns[1], &table.columns[2]);
    if matches!(&labels.values, Values::Texts(texts) if texts.levels().map(str::to_lowercase).all_unique()) {
        return false;
    }
    let drawn = Gestures::rows_by_id(table).map(|rows| (writers.code(rows.start), labels.text(rows.start))).unique();
    !drawn.map(|(writer, label)| (writer, label.to_lowercase())).all_unique()
}

/// Stacks the parts. A later version's gesture replaces the one with its writer and id.
fn join(mut parts: Vec<Part>, audit: &mut Audit) -> Result<Table> {
    if parts.len() == 1 {
        return Ok(parts.remove(0).table);
    }
    let key = |part: &Part, row: usize| [0, 1].map(|column| part.table.columns[column].text(row).into_owned());
    let keys = |part: &Part| Gestures::rows_by_id(&part.table).map(|rows| (key(part, rows.start), rows)).collect_vec();
    let all = parts.iter().flat_map(|part| keys(part).into_iter().map(|(key, _)| (key, part.version)));
    let newest = all.into_grouping_map().max();
    let mut ids = Vec::new();
    for part in &mut parts {
        let current = keys(part).into_iter().filter(|(key, _)| newest[key] == part.version).collect_vec();
        let rows = current.iter().flat_map(|(_, rows)| rows.clone()).collect_vec();
        audit.left_out.add("replaced_by_a_later_version", part.table.rows() - rows.len());
        part.table = part.table.select(&rows);
        ids.extend(current.into_iter().map(|([id, _], _)| id));
    }
    if !ids.iter().all_unique() {
        audit.note("The files use the same gesture ids, so each id now starts with its file's name.");
        let mut namesakes = foldhash::HashMap::<String, usize>::default();
        for Part { name, table, .. } in &mut parts {
            let copy = namesakes.entry(name.clone()).and_modify(|copy| *copy += 1).or_insert(1);
            let name = if *copy > 1 { format!("{name} ({copy})") } else { name.clone() };
            let ids = (0..table.rows()).map(|row| format!("{name}/{}", table.columns[0].text(row)));
            table.columns[0] = Column::texts("gesture_id", ids);
        }
    }
    super::stacking::stack(parts.into_iter().map(|part| part.table).collect())
}
