//! Fixations, grouped into scanpaths.

use std::ops::Range;

use itertools::Itertools;
use serde_json::Value;

use super::{Scene, Table};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fixation {
    pub x: f64,
    /// Grows downwards.
    pub y: f64,
    /// From the trial's start.
    pub onset_ms: f64,
    /// NaN if the file gave no durations.
    pub duration_ms: f64,
}

/// The rows of one participant's trial, which stand together and in time order.
#[derive(Debug, Clone)]
pub struct Recording {
    pub participant: String,
    pub trial: String,
    pub stimulus: String,
    pub rows: Range<usize>,
}

impl Recording {
    /// The recordings of a sorted table whose first columns are participant, trial and stimulus.
    pub fn all_in(table: &Table) -> Vec<Self> {
        let text = |column: usize, row| table.columns[column].text(row);
        let recording = |rows: Range<usize>| Self {
            participant: text(0, rows.start).into(),
            trial: text(1, rows.start).into(),
            stimulus: text(2, rows.start).into(),
            rows,
        };
        table.runs(2).into_iter().map(recording).collect()
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.participant, self.trial)
    }
}

#[derive(Debug, Clone)]
pub struct Fixations {
    /// [`Self::COLUMNS`], then the file's other columns.
    pub table: Table,
    pub scanpaths: Vec<Recording>,
    pub scene: Scene,
}

impl Fixations {
    pub const COLUMNS: [&str; 7] = ["participant", "trial", "stimulus", "x", "y", "onset_ms", "duration_ms"];

    /// `table` starts with [`Self::COLUMNS`], and is sorted by participant, trial and onset.
    pub fn new(table: Table, scene: Scene) -> Self {
        Self { scanpaths: Recording::all_in(&table), table, scene }
    }

    pub(super) fn counts(&self) -> Vec<(&'static str, Value)> {
        let participants = self.scanpaths.iter().map(|path| &path.participant).unique().count();
        vec![("participants", participants.into()), ("scanpaths", self.scanpaths.len().into())]
    }
}
