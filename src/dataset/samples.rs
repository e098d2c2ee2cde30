//! Raw gaze samples, grouped into recordings.

use std::sync::OnceLock;

use itertools::Itertools;
use serde_json::Value;

use super::{Fixations, Recording, Scene, Table};

#[derive(Debug, Clone)]
pub struct Samples {
    /// [`Self::COLUMNS`], then the file's other columns. A lost sample has no position.
    pub table: Table,
    pub recordings: Vec<Recording>,
    pub scene: Scene,
    /// What the default detector finds, kept for the next analysis that needs it.
    pub fixations: OnceLock<Fixations>,
}

impl Samples {
    pub const COLUMNS: [&str; 6] = ["participant", "trial", "stimulus", "time_ms", "x", "y"];

    /// `table` starts with [`Self::COLUMNS`], and is sorted by participant, trial and time.
    pub fn new(table: Table, scene: Scene) -> Self {
        Self { recordings: Recording::all_in(&table), table, scene, fixations: OnceLock::new() }
    }

    /// A recording's times, x and y.
    pub fn signals(&self, recording: &Recording) -> [&[f64]; 3] {
        [3, 4, 5].map(|column| self.table.columns[column].as_numbers().get(recording.rows.clone()).unwrap_or_default())
    }

    pub fn rate_hz(&self) -> Option<f64> {
        usual_rate_hz(self.recordings.iter().filter_map(|recording| sample_interval(self.signals(recording)[0])))
    }

    pub(super) fn counts(&self) -> Vec<(&'static str, Value)> {
        let participants = self.recordings.iter().map(|recording| &recording.participant).unique().count();
        vec![
            ("participants", participants.into()),
            ("recordings", self.recordings.len().into()),
            ("rate_hz", self.rate_hz().into()),
        ]
    }
}

/// The median rate of recordings with these intervals, to a tenth of a hertz.
pub fn usual_rate_hz(intervals_ms: impl Iterator<Item = f64>) -> Option<f64> {
    let intervals = intervals_ms.filter(|ms| *ms > 0.0).sorted_by(f64::total_cmp).collect_vec();
    intervals.get(intervals.len() / 2).map(|interval| (1e4 / interval).round() / 10.0)
}

/// The nominal time between samples: the mean of the steps that are no pause. Unlike the median, it is right for
/// times rounded to 17, 16, 17 ms, and for two samples a millisecond.
pub fn sample_interval(times: &[f64]) -> Option<f64> {
    const CONSULTED: usize = 3000;
    let steps = || times.array_windows().take(CONSULTED).map(|[earlier, later]| later - earlier);
    let first = steps().next()?;
    if first > 0.0 && first.fract() == 0.0 && steps().all(|step| step == first) {
        return Some(first);
    }
    let mut positive = steps().filter(|step| *step > 0.0).collect_vec();
    let middle = positive.len().checked_sub(1)? / 2;
    let usual = *positive.select_nth_unstable_by(middle, f64::total_cmp).1;
    let regular = steps().filter(|step| (0.0..=1.5 * usual).contains(step));
    let (sum, count) = regular.fold((0.0, 0.0), |(sum, count), step| (sum + step, count + 1.0));
    Some(sum / count)
}
