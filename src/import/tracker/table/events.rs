//! Turns each trial's rows into samples or fixations.

use itertools::Itertools;

use super::View;
use super::trials::{Timed, TrialRows, is_calibration};
use crate::dataset::{LeftOut, sample_interval};
use crate::error::Result;
use crate::import::sheet::{Decimal, is_missing};
use crate::import::time_units::TimeUnit;
use crate::import::tracker::layout::Rows;
use crate::import::tracker::reading::Reading;

/// Pupil Player's own default for the confidence of a usable sample. Flags of 0 and 1 fall on its two sides too.
const LEAST_CONFIDENCE: f64 = 0.6;

/// Adds the trials to `reading`, and gives the sheet's row behind each of the rows added.
pub fn collect(view: &View, trials: Vec<TrialRows>, time_unit: TimeUnit, reading: &mut Reading) -> Result<Vec<usize>> {
    let mut collector = Collector { view, time_unit, left_out: LeftOut::default(), open: None, sources: Vec::new() };
    for (mut trial, rows) in trials {
        let start = reading.times.len();
        if is_calibration(&trial) {
            collector.left_out.add("calibration", rows.len());
            collector.open = rows.last().map(|&(row, _)| row);
            continue;
        }
        match view.layout.rows {
            Rows::Samples => collector.samples(&rows, reading)?,
            _ => collector.fixations(&rows, reading)?,
        }
        trial.rows = start..reading.times.len();
        reading.trials.push(trial);
    }
    reading.audit.left_out.merge(&collector.left_out);
    if let Some(column) = view.mapping.get("duration_ms") {
        reading.audit.column(&view.sheet.columns[column].name, "duration_ms", Some(collector.duration_unit().symbol()));
    } else if view.layout.rows != Rows::Samples && view.mapping.get("end_ms").is_none() {
        reading.notes.push(match view.layout.rows {
            Rows::Fixations => {
                "A file has no durations, so dwell times and the `duration` encoding are not available.".into()
            }
            _ => {
                "A file has no durations. A fixation lasts from its first sample to its last, plus one interval.".into()
            }
        });
    }
    Ok(collector.sources)
}

struct Collector<'a> {
    view: &'a View<'a>,
    time_unit: TimeUnit,
    left_out: LeftOut,
    /// The last row of the trial before, whose fixation may run on into this one.
    open: Option<usize>,
    sources: Vec<usize>,
}

impl Collector<'_> {
    fn duration_unit(&self) -> TimeUnit {
        self.view.stated_unit("duration_ms").unwrap_or(self.view.layout.duration_unit)
    }

    /// Positions, NaN where the tracker marks them as not valid.
    fn positions(&self, rows: &[usize]) -> Result<[Vec<f64>; 2]> {
        let (mut x, mut y) = (self.view.numbers("x", rows)?, self.view.numbers("y", rows)?);
        let valid = self.view.cell("valid");
        for (i, &row) in rows.iter().enumerate() {
            if (x[i] + y[i]).is_nan() || !valid(row).is_none_or(is_valid) {
                (x[i], y[i]) = (f64::NAN, f64::NAN);
            }
        }
        Ok([x, y])
    }

    fn samples(&mut self, timed: &[Timed], reading: &mut Reading) -> Result<()> {
        let rows = timed.iter().map(|&(row, _)| row).collect_vec();
        let [x, y] = self.positions(&rows)?;
        reading.times.extend(timed.iter().map(|&(_, time)| time));
        reading.x.extend(x);
        reading.y.extend(y);
        self.sources.extend(rows);
        Ok(())
    }

    fn fixations(&mut self, timed: &[Timed], reading: &mut Reading) -> Result<()> {
        let view = self.view;
        let (event_type, index, x_cell, y_cell) =
            (view.cell("event_type"), view.cell("event_index"), view.cell("x"), view.cell("y"));
        let is_fixation = |row| match (event_type(row), index(row)) {
            (Some(kind), _) => ["fixation", "visual"]
                .iter()
                .any(|name| kind.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))),
            _ if view.layout.rows == Rows::Fixations => true,
            (None, index) => index.or(x_cell(row)).is_some_and(|cell| !is_missing(cell)),
        };
        let by_position = view.layout.rows != Rows::Marked || view.mapping.get("event_type").is_none();
        let same = |a: usize, b: usize| match index(a) {
            _ if view.layout.rows == Rows::Fixations => false,
            Some(number) => index(b) == Some(number),
            None => by_position && (x_cell(a), y_cell(a)) == (x_cell(b), y_cell(b)),
        };
        // Where only its type marks a fixation, any other row ends it.
        let is_run = !by_position && view.mapping.get("event_index").is_none();

        let members = (0..timed.len()).filter(|&i| is_fixation(timed[i].0)).collect_vec();
        self.left_out.add("not_a_fixation", timed.len() - members.len());
        let rows = members.iter().map(|&i| timed[i].0).collect_vec();
        let [x, y] = self.positions(&rows)?;
        let (durations, ends) = (view.numbers("duration_ms", &rows)?, view.numbers("end_ms", &rows)?);
        let interval = sample_interval(&timed.iter().map(|&(_, time)| time).collect_vec()).unwrap_or(0.0);
        let (duration_unit, end_unit) = (self.duration_unit(), view.stated_unit("end_ms").unwrap_or(self.time_unit));

        let numbers = (0..rows.len()).collect_vec();
        for event in numbers.chunk_by(|&a, &b| same(rows[a], rows[b]) || (is_run && members[a] + 1 == members[b])) {
            let (first, last) = (event[0], event[event.len() - 1]);
            // A fixation belongs to the stimulus on which it started.
            if first == 0
                && self.open.is_some_and(|open| {
                    view.layout.clock
                        && open + 1 == timed[0].0
                        && is_fixation(open)
                        && same(open, rows[0])
                        && runs_on(view, open, rows[0])
                })
            {
                self.left_out.add("fixation_begun_on_the_stimulus_before", event.len());
                continue;
            }
            let is_lost = |i: usize| x[i].is_nan() || (view.layout.rows == Rows::Marked && (x[i], y[i]) == (0.0, 0.0));
            let valid = event.iter().copied().filter(|&i| !is_lost(i)).collect_vec();
            let Some(&chosen) = (if view.layout.rows == Rows::Growing { valid.last() } else { valid.first() }) else {
                let off = view.mapping.get("valid").is_some();
                self.left_out.add(if off { "marked_as_not_valid" } else { "missing_position" }, event.len());
                continue;
            };
            self.left_out.add("further_row_of_a_fixation", event.len() - 1);
            let time = |i: usize| timed[members[i]].1;
            let onset = time(if view.layout.rows == Rows::Growing { chosen } else { first });
            let spanned = if view.layout.rows == Rows::Fixations { f64::NAN } else { time(last) - onset + interval };
            let until_end = if reading.order_only { f64::NAN } else { end_unit.to_ms(ends[chosen]) - onset };
            let stated = [duration_unit.to_ms(durations[chosen]), until_end, (spanned * 1e3).round() / 1e3];
            let position = |axis: &[f64]| match view.layout.rows {
                Rows::Marked => {
                    axis[chosen] + valid.iter().map(|&i| axis[i] - axis[chosen]).sum::<f64>() / valid.len() as f64
                }
                _ => axis[chosen],
            };
            reading.times.push(onset);
            reading.durations.push(stated.into_iter().find(|ms| *ms >= 0.0).unwrap_or(f64::NAN));
            reading.x.push(position(&x));
            reading.y.push(position(&y));
            self.sources.push(rows[chosen]);
        }
        self.open = timed.last().map(|&(row, _)| row);
        Ok(())
    }
}

/// Fixations' numbers start again in each recording.
fn runs_on(view: &View, earlier: usize, later: usize) -> bool {
    ["participant", "recording", "trial", "duration_ms"]
        .into_iter()
        .all(|role| view.cell(role)(earlier) == view.cell(role)(later))
}

fn is_valid(cell: &str) -> bool {
    match Decimal::Point.parse(cell).filter(|number| *number <= 1.0).or_else(|| Decimal::Comma.parse(cell)) {
        Some(confidence) => confidence >= LEAST_CONFIDENCE,
        // Spreadsheets write truth in their own language.
        None => ["true", "wahr", "vrai", "verdadero", "vero", "waar", "yes"]
            .iter()
            .any(|word| cell.eq_ignore_ascii_case(word)),
    }
}
