//! Tables with a row for each participant, trial or stimulus, whose other columns label the recordings.

use std::collections::HashMap;

use itertools::Itertools;

use super::columns::{Mapping, PARTICIPANT, Role, STIMULUS, TRIAL, unused_name};
use super::recordings::plain_spelling;
use super::sheet::Sheet;
use super::{Audit, FileAudit, Options, stimuli};
use crate::dataset::{Column, Recording, Table, simplified};
use crate::error::{Error, Result, quoted};

const KEYS: [&str; 3] = ["participant", "trial", "stimulus"];
/// Where no column has a usual name: Pupil Cloud's, Data Viewer's, and the plainest.
const OTHER_NAMES: [Role; 2] = [
    Role { name: "participant", aliases: &["recordingid", "recordingsessionlabel", "id"] },
    Role { name: "trial", aliases: &["sectionid"] },
];

pub struct Labels {
    audit: FileAudit,
    /// Which of participant, trial and stimulus the rows name.
    keys: Vec<usize>,
    rows: HashMap<Vec<String>, usize>,
    columns: Vec<Column>,
}

/// A name as people retype it: in any case, with or without `sub-`, leading zeros or an image's extension.
fn loosely(name: &str) -> String {
    let name = stimuli::bare_name(&plain_spelling(name));
    let name = name.strip_prefix("sub-").unwrap_or(&name);
    name.parse::<u64>().map_or(name.into(), |number| number.to_string())
}

impl Labels {
    /// `None` if the sheet names no participant, trial or stimulus, or has times or coordinates as gaze data would.
    pub fn read(sheet: &Sheet) -> Result<Option<Self>> {
        let options = Options::default();
        let usual = Mapping::new(sheet, &[PARTICIPANT, TRIAL, STIMULUS], &options)?;
        let other = Mapping::by_aliases(sheet, &OTHER_NAMES, &options)?;
        let is_gaze =
            |name: &str| ["x", "y", "onsetms", "timems", "durationms"].contains(&name) || name.contains("timestamp");
        let mut found = KEYS
            .iter()
            .enumerate()
            .filter_map(|(key, role)| Some((key, usual.get(role).or(other.get(role))?)))
            .collect_vec();
        if found.is_empty()
            || found.len() == sheet.columns.len()
            || sheet.names().any(|name| is_gaze(&simplified(name)))
        {
            return Ok(None);
        }
        let (mut audit, columns) = (
            FileAudit { format: format!("label table ({})", sheet.audit.format), ..sheet.audit.clone() },
            &sheet.columns,
        );
        // Beside the trial, a stimulus is something to add.
        if found.iter().any(|(key, _)| *key == 1) {
            found.retain(|(key, _)| *key != 2);
        }
        let mut labels = Vec::new();
        for (column, cells) in columns.iter().enumerate() {
            let key = found.iter().find(|found| found.1 == column).map(|found| KEYS[found.0]);
            let name = key.or(usual.role_of(column)).unwrap_or(&cells.name);
            audit.column(&cells.name, name, None);
            labels.extend(key.is_none().then(|| sheet.texts(column, name)));
        }
        let mut rows = HashMap::new();
        for row in 0..sheet.rows() {
            let key = found.iter().map(|&(_, column)| loosely(columns[column].get(row))).collect_vec();
            let first = *rows.entry(key).or_insert(row);
            if labels.iter().any(|label| label.text(first) != label.text(row)) {
                let detail = format!(
                    "line {} labels this differently. A table of labels has one row for each participant or trial; a table \
                     of gaze needs the columns \"x\" and \"y\", which `options.columns` can name.",
                    sheet.line(first)
                );
                return Err(sheet.error_at(row, found[0].1, detail));
            }
        }
        audit.left_out.add("row_of_labels", sheet.rows());
        Ok(Some(Self { audit, keys: found.into_iter().map(|(key, _)| key).collect(), rows, columns: labels }))
    }

    /// Adds the labels to a sorted table. A column that is there already is overwritten where a label is given.
    pub fn apply(self, table: &mut Table, audit: &mut Audit) -> Result<()> {
        let recordings = Recording::all_in(table);
        let key = |recording: &Recording| {
            self.keys
                .iter()
                .map(|&key| loosely([&recording.participant, &recording.trial, &recording.stimulus][key]))
                .collect_vec()
        };
        let rows = recordings.iter().map(|recording| self.rows.get(&key(recording)).copied()).collect_vec();
        let (name, by) = (&self.audit.name, self.keys.iter().map(|&key| KEYS[key]).join(" and "));
        let unmatched =
            recordings.iter().zip(&rows).filter(|(_, row)| row.is_none()).map(|(recording, _)| recording).collect_vec();
        let examples = unmatched.iter().map(|recording| quoted(&key(recording).join("/"))).unique().take(5).join(", ");
        if unmatched.len() == recordings.len() {
            return Err(Error::file(
                name,
                format!("no row of these labels matches the data by {by}. Name them as the data does: {examples}."),
            ));
        }
        if !unmatched.is_empty() {
            audit.note(format!(
                "{name} has no row for {} of {} recordings, such as {examples}.",
                unmatched.len(),
                recordings.len()
            ));
        }
        let unused = self.rows.len() - rows.iter().flatten().unique().count();
        if unused > 0 {
            audit.note(format!("{unused} rows of {name} match no recording."));
        }
        for label in &self.columns {
            let given = |row: &Option<usize>| row.map(|row| label.text(row)).unwrap_or_default();
            let by_recording = recordings.iter().zip(&rows).map(|(recording, row)| (given(row), recording.rows.len()));
            let new = Column::repeated(unused_name(&label.name, &table.columns), by_recording);
            match table
                .columns
                .iter_mut()
                .skip(2)
                .find(|old| old.name.eq_ignore_ascii_case(&label.name) && old.name != "clock_ms")
            {
                Some(old) => {
                    let newest = (0..new.rows()).map(|row| {
                        Some(new.text(row)).filter(|text| !text.is_empty()).unwrap_or_else(|| old.text(row))
                    });
                    *old = Column::texts(&old.name, newest);
                    audit.note(format!("{name} overwrites the column {}.", quoted(&old.name)));
                }
                None => table.columns.push(new),
            }
        }
        audit.note(format!(
            "{name} adds, by {by}: {}.",
            self.columns.iter().map(|column| quoted(&column.name)).join(", ")
        ));
        audit.files.push(self.audit);
        Ok(())
    }
}
