//! The account of what was read, what each column was taken to mean, and what was left out.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::dataset::LeftOut;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Audit {
    /// The formats recognised.
    pub format: String,
    /// Always `rows_kept` plus the rows in `left_out`.
    pub rows_read: usize,
    pub rows_kept: usize,
    pub left_out: LeftOut,
    pub files: Vec<FileAudit>,
    /// Whatever was assumed, converted or set aside.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct FileAudit {
    pub name: String,
    pub format: String,
    pub rows_read: usize,
    pub left_out: LeftOut,
    pub columns: Vec<ColumnAudit>,
    /// The eye that was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eye: Option<String>,
    /// The sampling rate that the file states.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_hz: Option<f64>,
    /// The blinks that the tracker marked, and their total duration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blinks: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blink_ms: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ColumnAudit {
    /// The file's name for the column.
    pub column: String,
    /// Its name in the tidy table.
    pub meaning: String,
    /// Its unit in the file.
    pub unit: Option<String>,
}

impl Audit {
    pub fn note(&mut self, note: impl Into<String>) {
        const MOST: usize = 200;
        let note = if self.notes.len() < MOST { note.into() } else { "There are more notes than are listed.".into() };
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Adds the files' counts to those of the whole.
    pub(super) fn total(&mut self) {
        for file in &self.files {
            self.rows_read += file.rows_read;
            self.left_out.merge(&file.left_out);
        }
        self.rows_kept = self.rows_read.saturating_sub(self.left_out.total());
        self.format = self.files.iter().map(|file| &file.format).unique().join("; ");
    }
}

impl FileAudit {
    pub fn column(&mut self, column: &str, meaning: &str, unit: Option<&str>) {
        self.columns.push(ColumnAudit { column: column.into(), meaning: meaning.into(), unit: unit.map(Into::into) });
    }
}
