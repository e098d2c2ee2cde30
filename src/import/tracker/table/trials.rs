//! Sorts a table's rows into trials, each in time order.

use indexmap::IndexMap;
use itertools::Itertools;

use super::View;
use crate::dataset::{Column, simplified};
use crate::error::{Error, Result};
use crate::import::recordings::unify_spellings;
use crate::import::sheet::is_missing;
use crate::import::time_units::TimeUnit;
use crate::import::tracker::layout::Rows;
use crate::import::tracker::naming;
use crate::import::tracker::reading::{Eye, Reading, Trial};

/// A clock that falls back by this much has been restarted.
const RESTART_MS: f64 = 1000.0;
/// After this long without a stimulus, the same one counts as shown again.
const BLANK_MS: f64 = 100.0;
const CALIBRATIONS: [&str; 5] =
    ["eyetrackercalibration", "calibration", "validation", "calibrationvalidation", "eyetrackervalidation"];

/// A row of the sheet, with its time in milliseconds.
pub type Timed = (usize, f64);
pub type TrialRows = (Trial, Vec<Timed>);

pub fn split(view: &View, reading: &mut Reading) -> Result<(Vec<TrialRows>, TimeUnit)> {
    let rows = trackers_rows(view, reading);
    let (times, unit) = times(view, &rows, reading)?;
    let mut keys: Vec<Option<Column>> =
        ["participant", "recording", "trial", "stimulus"].into_iter().map(|role| view.mapping.labels(role)).collect();
    reading.notes.extend(keys.iter_mut().flatten().flat_map(unify_spellings));
    let text = |key: usize, row| keys[key].as_ref().map(|column| column.text(row)).unwrap_or_default();
    let code = |key: usize, row| keys[key].as_ref().map_or(0, |column| column.code(row));
    let (eye_cell, type_cell) = (view.cell("eye"), view.cell("event_type"));
    let eye = |row| view.layout.eye.or_else(|| Eye::named(eye_cell(row).or(type_cell(row))?));
    // Where each stimulus restarts the time, it has to part the rows before they are sorted.
    let key = |row| ([0, 1, 2].map(|key| code(key, row)), eye(row), if view.layout.clock { 0 } else { code(3, row) });

    let mut recordings: IndexMap<_, Vec<Timed>> = IndexMap::new();
    let timed = rows.iter().copied().zip(times).filter(|(_, time)| !time.is_nan());
    for (key, rows) in &timed.chunk_by(|&(row, _)| key(row)) {
        recordings.entry(key).or_default().extend(rows);
    }
    reading.audit.left_out.add("missing_time", rows.len() - recordings.values().map(Vec::len).sum::<usize>());

    let is_blank = |row| is_missing(&text(3, row));
    let names_stimuli = view.layout.clock && keys[2].is_none() && rows.iter().any(|&row| !is_blank(row));
    let mut trials = Vec::new();
    for recording in recordings.into_values().flat_map(in_time_order) {
        let runs = recording.chunk_by(|a, b| code(3, a.0) == code(3, b.0));
        let mut showings: Vec<Vec<Timed>> = Vec::new();
        let mut blank_since = None;
        for run in runs {
            let (row, time) = run[0];
            if names_stimuli && is_blank(row) {
                reading.audit.left_out.add("no_stimulus_shown", run.len());
                blank_since = Some(time);
                continue;
            }
            let resumes = blank_since.take().is_some_and(|since| time - since < BLANK_MS);
            match showings.last_mut().filter(|last| is_blank(row) || (resumes && code(3, last[0].0) == code(3, row))) {
                Some(last) => last.extend(run),
                None => showings.push(run.to_vec()),
            }
        }
        let several = showings.len() > 1 && keys[2].is_some();
        for rows in showings {
            let (row, first_ms) = rows[0];
            let stimulus =
                if is_blank(row) { naming::surface(&view.sheet.name).unwrap_or_default().into() } else { text(3, row) };
            let stated_start = view.numbers("trial_start", &[row]).ok().map(|start| start[0]);
            let trial = Trial {
                participant: text(0, row).into(),
                name: if several { format!("{}-{stimulus}", text(2, row)) } else { text(2, row).into() },
                stimulus: stimulus.into(),
                eye: eye(row),
                start_ms: view
                    .layout
                    .clock
                    .then(|| stated_start.filter(|start| *start <= first_ms).unwrap_or(first_ms)),
                ..Trial::default()
            };
            trials.push((trial, rows));
        }
    }
    share_starts_between_eyes(&mut trials);
    Ok((trials, unit))
}

pub fn is_calibration(trial: &Trial) -> bool {
    CALIBRATIONS.contains(&simplified(&trial.stimulus).as_str())
}

/// Without the rows of the mouse, the gyroscope and the like, or a last row that was cut off.
fn trackers_rows(view: &View, reading: &mut Reading) -> Vec<usize> {
    let whole = view.sheet.rows() - usize::from(view.sheet.is_cut_off());
    reading.audit.left_out.add("last_row_cut_off", view.sheet.rows() - whole);
    let sensor = view.cell("sensor");
    // Tobii Studio numbers the rows that hold a sample.
    let is_gaze = |cell: &str| {
        cell.starts_with(|c: char| c.is_ascii_digit())
            || ["eye tracker", "eye", "smp"].iter().any(|name| cell.eq_ignore_ascii_case(name))
    };
    let rows = (0..whole).filter(|&row| sensor(row).is_none_or(is_gaze)).collect_vec();
    reading.audit.left_out.add("not_from_the_eye_tracker", whole - rows.len());
    rows
}

fn times(view: &View, rows: &[usize], reading: &mut Reading) -> Result<(Vec<f64>, TimeUnit)> {
    let role = view.layout.time_role();
    let mut times = view.numbers(role, rows)?;
    let unit = view.stated_unit(role).or(view.layout.time_unit).unwrap_or_else(|| {
        let unit = milli_or_micro(view, rows, &times);
        let symbol = unit.symbol();
        reading.notes.push(format!(
            "The timestamps state no unit, and by their values are in {symbol}. The option `units` overrides this."
        ));
        unit
    });
    times.iter_mut().for_each(|time| *time = unit.to_ms(*time));

    let cell = view.cell(role);
    let is_rounded = |row| cell(row).is_some_and(|cell| cell.contains(['E', 'e']) && cell.len() <= 12);
    let ruined =
        rows.len() > 2 && rows.iter().all(|&row| is_rounded(row)) && 2 * times.iter().dedup().count() <= times.len();
    if let Some(column) = view.mapping.get(role).filter(|_| !ruined) {
        reading.audit.column(&view.sheet.columns[column].name, role, Some(unit.symbol()));
        return Ok((times, unit));
    }
    if ruined {
        let cause = "a spreadsheet has rounded the timestamps to a few digits";
        if view.layout.rows != Rows::Fixations {
            return Err(Error::file(
                &view.sheet.name,
                format!("line {}: {cause}. Upload the file as the tracker wrote it.", view.sheet.line(rows[0])),
            ));
        }
        reading.notes.push(format!("{}: {cause}, so the rows' order is used.", view.sheet.name));
    }
    reading.order_only = true;
    let order = match view.mapping.get("event_index") {
        Some(_) => view.numbers("event_index", rows)?,
        None => rows.iter().map(|&row| row as f64).collect(),
    };
    Ok((order, unit))
}

/// Events last some hundreds of milliseconds, and samples a few.
fn milli_or_micro(view: &View, rows: &[usize], times: &[f64]) -> TimeUnit {
    let index = view.cell("event_index");
    let usual_ms = if view.layout.rows == Rows::Repeated { 100.0 } else { 8.0 };
    let starts = rows.iter().zip(times).dedup_by(|a, b| index(*a.0).is_some() && index(*a.0) == index(*b.0));
    let mut steps = starts.tuple_windows().map(|(a, b)| b.1 - a.1).take(10_000).collect_vec();
    if steps.len() < 3 {
        steps = times.array_windows().map(|[a, b]| b - a).collect();
    }
    match TimeUnit::fitting(steps.into_iter(), usual_ms) {
        TimeUnit::S | TimeUnit::Ms => TimeUnit::Ms,
        TimeUnit::Us | TimeUnit::Ns => TimeUnit::Us,
    }
}

/// A time that falls back now and then starts another recording. One that often does was sorted by something else.
fn in_time_order(mut rows: Vec<Timed>) -> Vec<Vec<Timed>> {
    let backwards = rows.array_windows().filter(|[a, b]| b.1 < a.1).count();
    let mut recordings = Vec::new();
    if backwards > 0 && 5 * backwards < rows.len() {
        recordings.extend(rows.chunk_by(|a, b| b.1 > a.1 - RESTART_MS).map(<[_]>::to_vec));
    } else {
        recordings.push(std::mem::take(&mut rows));
    }
    recordings.iter_mut().for_each(|rows| rows.sort_by(|a, b| a.1.total_cmp(&b.1)));
    recordings
}

/// Where rows name their eye, a trial starts with the first row of either eye or of none, such as a message.
fn share_starts_between_eyes(trials: &mut [TrialRows]) {
    if trials.iter().map(|(trial, _)| trial.eye).all_equal() {
        return;
    }
    let key = |trial: &Trial| (trial.participant.clone(), trial.name.clone(), trial.stimulus.clone());
    let starts = trials.iter().filter_map(|(trial, _)| Some((key(trial), trial.start_ms?)));
    let starts = starts.into_grouping_map().min_by(|_, a, b| a.total_cmp(b));
    trials.iter_mut().for_each(|(trial, _)| trial.start_ms = starts.get(&key(trial)).copied());
}
