//! BIDS eye tracking: tables without a header, whose columns are named in JSON files beside or above them.

use itertools::Itertools;
use serde_json::Value;

use super::reading::{Eye, Reading, Trial};
use crate::dataset::{Kind, Screen, simplified};
use crate::error::{Error, Result};
use crate::import::coordinates::{Coordinates, Origin};
use crate::import::recordings::plain_spelling;
use crate::import::sheet::{self, Sheet};
use crate::import::time_units::TimeUnit;
use crate::import::{File, FileAudit, Options};
use crate::json::Object;

/// One eye in one run.
pub struct Run<'a> {
    pub samples: Described<'a>,
    eye_events: Option<Described<'a>>,
    /// The task's events, which say when each stimulus was shown.
    task_events: Option<&'a File>,
    presentation: Value,
}

pub struct Described<'a> {
    pub file: &'a File,
    sidecar: Value,
}

/// A name such as `sub-01_task-dots_physio.tsv`, as its entities and its suffix.
fn parts(file: &File) -> (Vec<&str>, &str) {
    let name = file.name.rsplit('/').next().unwrap_or_default();
    let mut entities = name.split('.').next().unwrap_or_default().split('_').collect_vec();
    let suffix = entities.pop().unwrap_or_default();
    (entities, suffix)
}

/// Whether `other` has the suffix, and applies to `file` by BIDS's principle of inheritance.
fn applies(other: &File, suffix: &str, file: &File) -> bool {
    let ((theirs, their_suffix), (ours, _)) = (parts(other), parts(file));
    their_suffix == suffix && theirs.iter().all(|entity| ours.contains(entity))
}

/// Takes the eye-tracking runs out of `files`, with all that belongs to them.
pub fn take_runs<'a>(files: &mut Vec<&'a File>) -> Result<Vec<Run<'a>>> {
    let as_json = |file: &&'a File| {
        let object: Object =
            file.start().trim_start().starts_with('{').then(|| serde_json::from_str(&file.text()).ok())??;
        Some((*file, object))
    };
    let sidecars = files.iter().filter_map(as_json).sorted_by_key(|(file, _)| parts(file).0.len()).collect_vec();
    let sidecar = |suffix: &str, file: &File| {
        let inherited = sidecars.iter().filter(|(sidecar, _)| applies(sidecar, suffix, file));
        Value::Object(inherited.flat_map(|(_, fields)| fields.clone()).collect())
    };
    let is_table = |file: &&File| !sidecars.iter().any(|(sidecar, _)| std::ptr::eq(*sidecar, *file));
    let tables = files.iter().copied().filter(is_table).collect_vec();
    let mut runs = Vec::new();
    for &file in &tables {
        let samples = Described { file, sidecar: sidecar(parts(file).1, file) };
        if samples.names().iter().any(|name| name == "x_coordinate") {
            let beside = |suffix| {
                tables
                    .iter()
                    .copied()
                    .filter(|other| applies(other, suffix, file))
                    .max_by_key(|other| parts(other).0.len())
            };
            let presentation =
                [&sidecar("events", file), &samples.sidecar].map(|fields| fields["StimulusPresentation"].clone());
            runs.push(Run {
                eye_events: beside("physioevents")
                    .map(|file| Described { file, sidecar: sidecar("physioevents", file) }),
                task_events: beside("events"),
                presentation: presentation.into_iter().find(Value::is_object).unwrap_or_default(),
                samples,
            });
        } else if parts(file).1 == "physio" && samples.names().is_empty() {
            let detail = match file.name.ends_with(".json").then(|| serde_json::from_str::<Object>(&file.text())) {
                Some(Err(error)) => format!("the JSON is not valid: {error}. Correct it or export it again."),
                _ => "a BIDS table has no header. Upload it with the JSON file that names its columns.".into(),
            };
            return Err(Error::file(&file.name, detail));
        }
    }
    let used = runs
        .iter()
        .flat_map(|run| [Some(run.samples.file), run.eye_events.as_ref().map(|events| events.file), run.task_events]);
    let used = used.flatten().collect_vec();
    if !runs.is_empty() {
        files.retain(|file| is_table(file) && !used.iter().any(|used| std::ptr::eq(*used, *file)));
    }
    Ok(runs)
}

impl Described<'_> {
    fn names(&self) -> Vec<String> {
        serde_json::from_value(self.sidecar["Columns"].clone()).unwrap_or_default()
    }

    fn sheet(&self, options: &Options) -> Result<Sheet> {
        sheet::read_headless(&self.file.name, &self.file.text(), None, &self.names(), options)
    }

    fn unit(&self, column: &str) -> Option<TimeUnit> {
        TimeUnit::named(self.sidecar[column]["Units"].as_str()?)
    }
}

fn position(sheet: &Sheet, name: &str) -> Result<usize> {
    let missing =
        || Error::file(&sheet.name, format!("it has no column \"{name}\". Check `Columns` in its JSON file."));
    sheet.names().position(|own| own == name).ok_or_else(missing)
}

fn milliseconds(sheet: &Sheet, name: &str, unit: TimeUnit) -> Result<Vec<f64>> {
    Ok(sheet.numbers(position(sheet, name)?)?.into_iter().map(|time| unit.to_ms(time)).collect())
}

impl Run<'_> {
    pub fn offers(&self, kind: Kind) -> bool {
        kind == Kind::Samples
            || self
                .eye_events
                .as_ref()
                .is_some_and(|events| events.file.text().to_ascii_lowercase().contains("fixation"))
    }

    pub fn read(&self, kind: Kind, options: &Options) -> Result<Reading> {
        let (sheet, sidecar) = (self.samples.sheet(options)?, &self.samples.sidecar);
        let mut audit = FileAudit {
            format: "BIDS eye tracking".into(),
            rate_hz: sidecar["SamplingFrequency"].as_f64(),
            ..sheet.audit.clone()
        };
        let interval_ms = 1000.0 / audit.rate_hz.unwrap_or(f64::NAN);
        let stamps = position(&sheet, "timestamp").ok().map(|column| sheet.numbers(column)).transpose()?;
        let unit = self.samples.unit("timestamp").unwrap_or_else(|| {
            TimeUnit::fitting(stamps.iter().flatten().tuple_windows().map(|(a, b)| b - a), interval_ms.max(0.5))
        });
        let times: Vec<f64> = match stamps {
            Some(stamps) => stamps.into_iter().map(|time| unit.to_ms(time)).collect(),
            None => (0..sheet.rows()).map(|row| row as f64 * interval_ms).collect(),
        };
        if let Some(row) =
            (0..times.len()).find(|&row| times[row].is_nan() || times[row] < times[row.saturating_sub(1)])
        {
            return Err(sheet.error_at(
                row,
                0,
                "the sample has no time, or one before the last. Export the recording again.",
            ));
        }
        let [x, y] = ["x_coordinate", "y_coordinate"].map(|name| sheet.numbers(position(&sheet, name)?));
        audit.column("timestamp", "clock_ms", Some(unit.symbol()));
        for (name, meaning) in [("x_coordinate", "x"), ("y_coordinate", "y")] {
            audit.column(name, meaning, sidecar[name]["Units"].as_str());
        }
        let mut reading =
            Reading { audit, version: self.samples.file.version, times, x: x?, y: y?, ..Reading::default() };
        let first_ms = reading.times.first().copied().unwrap_or(0.0);
        match self.eye_events.as_ref().filter(|_| kind == Kind::Fixations) {
            Some(events) => to_fixations(events, unit, &mut reading, options)?,
            None => {
                for (column, name) in sheet
                    .names()
                    .enumerate()
                    .filter(|(_, name)| !["timestamp", "x_coordinate", "y_coordinate"].contains(name))
                {
                    reading.others.push(sheet.numbers_or_texts(column, name));
                    reading.audit.column(name, name, sidecar[name]["Units"].as_str());
                }
            }
        }
        self.place_on_screen(&mut reading, options);
        self.split(first_ms, &mut reading, options)?;
        Ok(reading)
    }

    fn place_on_screen(&self, reading: &mut Reading, options: &Options) {
        let positive = |value: &Value, scale: f64| value.as_f64().filter(|size| *size > 0.0).map(|size| size * scale);
        let size = |field: &str, axis: usize, scale| positive(&self.presentation[field][axis], scale);
        let screen = Screen {
            width_px: size("ScreenResolution", 0, 1.0),
            height_px: size("ScreenResolution", 1, 1.0),
            width_cm: size("ScreenSize", 0, 100.0),
            height_cm: size("ScreenSize", 1, 100.0),
            distance_cm: positive(&self.presentation["ScreenDistance"], 100.0),
        };
        let origin = match self.presentation["ScreenOrigin"][0].as_str() {
            Some("bottom") => Origin::BottomLeft,
            Some("center") => Origin::Centre,
            _ => Origin::TopLeft,
        };
        let unit = self.samples.sidecar["x_coordinate"]["Units"].as_str().unwrap_or("pixel");
        if !unit.to_lowercase().starts_with('p') {
            return reading.notes.push(format!("Positions are in the file's own unit, {unit}, and not in pixels."));
        }
        let coordinates = options.coordinates.unwrap_or(Coordinates { fractions: false, origin });
        let converted = coordinates.convert(&mut reading.x, &mut reading.y, options.screen.or(screen));
        reading.screen = converted.screen;
        reading.notes.extend(converted.note);
    }

    /// A trial for each stimulus that the task's events name, or else one for the run.
    fn split(&self, first_ms: f64, reading: &mut Reading, options: &Options) -> Result<()> {
        let entities = parts(self.samples.file).0;
        let run = Trial {
            participant: entities.iter().find_map(|entity| entity.strip_prefix("sub-")).unwrap_or_default().into(),
            name: entities
                .iter()
                .filter(|entity| !entity.starts_with("sub-") && !entity.starts_with("recording-"))
                .join("_"),
            eye: self.samples.sidecar["RecordedEye"].as_str().and_then(Eye::named),
            start_ms: Some(first_ms),
            rows: 0..reading.times.len(),
            ..Trial::default()
        };
        let events =
            self.task_events.map(|file| sheet::read(file, options)).transpose()?.and_then(|mut sheets| sheets.pop());
        if let Some((events, stimulus)) =
            events.as_ref().and_then(|events| Some((events, position(events, "stim_file").ok()?)))
        {
            let zero_ms = first_ms - 1000.0 * self.samples.sidecar["StartTime"].as_f64().unwrap_or(0.0);
            let (onsets, durations) =
                (milliseconds(events, "onset", TimeUnit::S)?, milliseconds(events, "duration", TimeUnit::S)?);
            let shown = (0..events.rows())
                .filter(|&row| durations[row] > 0.0 && !sheet::is_missing(events.columns[stimulus].get(row)));
            let mut taken = 0;
            for (number, row) in shown.sorted_by(|&a, &b| onsets[a].total_cmp(&onsets[b])).enumerate() {
                let start_ms = zero_ms + onsets[row];
                let [from, to] = [start_ms, start_ms + durations[row]]
                    .map(|ms| reading.times.partition_point(|time| *time < ms).max(taken));
                taken = to;
                let variables = events
                    .columns
                    .iter()
                    .filter(|cells| !["onset", "duration", "stim_file"].contains(&cells.name.as_str()));
                reading.trials.push(Trial {
                    name: format!("{}_{}", run.name, number + 1),
                    stimulus: events.columns[stimulus].get(row).into(),
                    start_ms: Some(start_ms),
                    rows: from..to,
                    variables: variables.map(|cells| (cells.name.clone(), cells.get(row).into())).collect(),
                    ..run.clone()
                });
            }
        }
        if reading.trials.is_empty() {
            reading.trials.push(run);
        }
        let in_trials: usize = reading.trials.iter().map(|trial| trial.rows.len()).sum();
        reading.audit.left_out.add("no_stimulus_shown", reading.times.len() - in_trials);
        Ok(())
    }
}

/// Replaces the samples by the tracker's fixations, each at the mean of its samples.
fn to_fixations(events: &Described, sample_unit: TimeUnit, reading: &mut Reading, options: &Options) -> Result<()> {
    let sheet = events.sheet(options)?;
    let (times, x, y) =
        (std::mem::take(&mut reading.times), std::mem::take(&mut reading.x), std::mem::take(&mut reading.y));
    let onsets = match events.sidecar["OnsetSource"].as_str() {
        // With no source, onsets are the numbers of the samples' rows.
        Some("n/a") => {
            let rows = sheet.numbers(position(&sheet, "onset")?)?;
            rows.into_iter().map(|row| times.get(row as usize).copied().unwrap_or(f64::NAN)).collect()
        }
        _ => milliseconds(&sheet, "onset", sample_unit)?,
    };
    let durations = milliseconds(&sheet, "duration", events.unit("duration").unwrap_or(TimeUnit::S))?;
    let kinds = sheet.columns[position(&sheet, "trial_type")?].iter();
    let kinds = kinds.map(|kind| simplified(&plain_spelling(kind))).collect_vec();
    reading.audit.rows_read += sheet.rows();
    reading.audit.left_out.add("raw_sample", times.len());
    reading.audit.blinks = Some(kinds.iter().filter(|kind| *kind == "blink").count());
    for row in (0..sheet.rows()).sorted_by(|&a, &b| onsets[a].total_cmp(&onsets[b])) {
        let [from, to] = [onsets[row], onsets[row] + durations[row]].map(|ms| times.partition_point(|time| *time < ms));
        let valid = (from..to).filter(|&i| !(x[i] + y[i]).is_nan() && (x[i], y[i]) != (0.0, 0.0)).collect_vec();
        if kinds[row] != "fixation" {
            reading.audit.left_out.add("not_a_fixation", 1);
        } else if valid.is_empty() {
            reading.audit.left_out.add("missing_position", 1);
        } else {
            let mean = |axis: &[f64]| valid.iter().map(|&i| axis[i]).sum::<f64>() / valid.len() as f64;
            reading.times.push(onsets[row]);
            reading.durations.push(durations[row]);
            reading.x.push(mean(&x));
            reading.y.push(mean(&y));
        }
    }
    reading.notes.push("BIDS events have no position, so each fixation lies at the mean of its samples.".into());
    Ok(())
}
