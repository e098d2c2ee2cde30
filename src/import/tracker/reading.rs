//! What every reader hands back, and its way into the tidy table.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::naming;
use crate::dataset::{Column, Kind, Rect, Scene, Screen, Table};
use crate::error::quoted;
use crate::import::columns::unused_name;
use crate::import::recordings::{Onsets, Part, elapsed_ms};
use crate::import::sheet::MAX_CELLS;
use crate::import::{Audit, FileAudit};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Eye {
    Left,
    Right,
}

impl Eye {
    pub fn name(self) -> &'static str {
        ["left", "right"][self as usize]
    }

    /// From `L`, `RIGHT`, `Fixation L` and the like.
    pub fn named(text: &str) -> Option<Self> {
        let word = text.rsplit(' ').next()?;
        let is = |eye: &Self| [eye.name(), &eye.name()[..1]].iter().any(|name| word.eq_ignore_ascii_case(name));
        [Self::Left, Self::Right].into_iter().find(is)
    }

    /// The left eye, unless the right has over a tenth more data.
    pub fn choose([left, right]: [f64; 2], wanted: Option<Self>) -> Self {
        wanted.unwrap_or(if right > 1.1 * left { Self::Right } else { Self::Left })
    }
}

/// One file's fixations or samples.
#[derive(Default)]
pub struct Reading {
    pub audit: FileAudit,
    pub version: i32,
    pub trials: Vec<Trial>,
    /// Milliseconds, as the file counts them.
    pub times: Vec<f64>,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// Empty for samples.
    pub durations: Vec<f64>,
    pub others: Vec<Column>,
    /// Whether `times` gives the order and no more.
    pub order_only: bool,
    /// Where two files cover one recording, the higher rank is read.
    pub rank: u8,
    pub screen: Screen,
    pub places: BTreeMap<String, Rect>,
    pub notes: Vec<String>,
}

/// What the file does not name is left empty.
#[derive(Debug, Clone, Default)]
pub struct Trial {
    pub participant: String,
    pub name: String,
    pub stimulus: String,
    pub eye: Option<Eye>,
    /// On the tracker's clock. `None` where times already count from the trial's start.
    pub start_ms: Option<f64>,
    pub rows: Range<usize>,
    pub variables: IndexMap<String, String>,
}

/// Names the trials, keeps one eye and one copy of each, and adds what the files say of the screen to `scene`.
pub fn into_parts(
    mut readings: Vec<Reading>,
    kind: Kind,
    eye: Option<Eye>,
    scene: &mut Scene,
    audit: &mut Audit,
) -> Vec<Part> {
    name_participants(&mut readings, audit);
    keep_one_eye(&mut readings, eye, audit);
    keep_best_files(&mut readings);
    let (mut seen, mut taken) = (HashSet::new(), HashMap::new());
    for reading in &mut readings {
        reading.leave_out("duplicate_row", |reading, trial| {
            let ends = [trial.rows.start, trial.rows.end - 1];
            let values = ends.map(|row| [reading.times[row], reading.x[row], reading.y[row]].map(f64::to_bits));
            let names = [&trial.participant, &trial.name, &trial.stimulus].map(String::clone);
            !seen.insert((reading.version, names, trial.rows.len(), values))
        });
        for trial in &mut reading.trials {
            let name = [&trial.name, &trial.stimulus].into_iter().find(|name| !name.is_empty());
            trial.name = name.map_or("1", String::as_str).into();
            let key = (reading.version, trial.participant.to_lowercase(), trial.name.to_lowercase());
            let showings = taken.entry(key).and_modify(|count| *count += 1).or_insert(1);
            if *showings > 1 {
                trial.name = format!("{} #{showings}", trial.name);
                audit.note("A participant has a trial more than once. The later ones are named with #2, #3 and so on.");
            }
        }
        reading.notes.drain(..).for_each(|note| audit.note(note));
        scene.places.append(&mut reading.places);
    }
    let screens = readings.iter().map(|reading| reading.screen).filter(|screen| screen.rect().is_some()).collect_vec();
    if screens.iter().map(Screen::rect).all_equal() {
        scene.screen = screens.first().copied().unwrap_or_default();
    } else {
        audit.note(
            "The files name screens of different sizes, so none is assumed. Set `options.screen` if they share one.",
        );
    }
    readings.into_iter().map(|reading| reading.into_part(kind, audit)).collect()
}

fn name_participants(readings: &mut [Reading], audit: &mut Audit) {
    let names = naming::from_files(&readings.iter().map(|reading| reading.audit.name.as_str()).collect_vec());
    for (reading, name) in readings.iter_mut().zip(names) {
        for trial in reading.trials.iter_mut().filter(|trial| trial.participant.is_empty()) {
            trial.participant = name.clone();
            audit.note("A file does not name its participant, who is named after the file.");
        }
        let (full, empty): (Vec<Trial>, _) = reading.trials.drain(..).partition(|trial| !trial.rows.is_empty());
        let has_rows: HashSet<_> =
            full.iter().map(|trial| (&trial.participant, &trial.name, &trial.stimulus)).collect();
        for trial in
            empty.iter().filter(|trial| !has_rows.contains(&(&trial.participant, &trial.name, &trial.stimulus)))
        {
            let (name, participant) =
                (if trial.name.is_empty() { &trial.stimulus } else { &trial.name }, &trial.participant);
            reading.notes.push(format!(
                "Trial {} of participant {} has no usable row.",
                quoted(name),
                quoted(participant)
            ));
        }
        reading.trials = full;
    }
}

/// One eye a participant, and the other for the trials in which only that was tracked.
fn keep_one_eye(readings: &mut [Reading], wanted: Option<Eye>, audit: &mut Audit) {
    let key = |trial: &Trial, eye| (trial.participant.clone(), trial.name.clone(), trial.stimulus.clone(), eye);
    let (mut tracked, mut present) = (HashMap::<String, [f64; 2]>::new(), HashSet::new());
    for reading in readings.iter() {
        for (trial, eye) in reading.trials.iter().filter_map(|trial| Some((trial, trial.eye?))) {
            let valid = trial.rows.clone().filter(|&row| !reading.x[row].is_nan());
            let amount: f64 = valid.map(|row| reading.durations.get(row).map_or(1.0, |ms| ms.max(1.0))).sum();
            tracked.entry(trial.participant.clone()).or_default()[eye as usize] += amount;
            present.extend((amount > 0.0 || eye == Eye::Left).then(|| (key(trial, eye), amount > 0.0)));
        }
    }
    for reading in readings.iter_mut() {
        reading.leave_out("other_eye", |_, trial| {
            let Some(eye) = trial.eye else { return false };
            let has_data = |eye| present.contains(&(key(trial, eye), true));
            match (has_data(Eye::Left), has_data(Eye::Right)) {
                (true, true) => eye != Eye::choose(tracked[&trial.participant], wanted),
                (false, false) => eye == Eye::Right && present.contains(&(key(trial, Eye::Left), false)),
                _ => !has_data(eye),
            }
        });
        let eyes = reading.trials.iter().filter_map(|trial| trial.eye).unique().map(Eye::name).join(" or ");
        reading.audit.eye = Some(eyes).filter(|eyes| !eyes.is_empty());
    }
    let files = readings.iter().filter_map(|reading| reading.audit.eye.as_ref()).sorted().dedup_with_count();
    let eyes = match &files.collect_vec()[..] {
        [] => return,
        [(_, eye)] => format!("the {eye} eye"),
        several => {
            several.iter().map(|(count, eye)| format!("the {eye} eye in {count}")).join(" and ") + " of the files"
        }
    };
    audit.note(format!("Positions are those of {eyes}, as the column `eye` says. The option `eye` chooses."));
}

fn keep_best_files(readings: &mut [Reading]) {
    let span = |reading: &Reading, trial: &Trial| (reading.times[trial.rows.start], reading.times[trial.rows.end - 1]);
    let spans = readings.iter().filter(|reading| reading.rank > 0).flat_map(|reading| {
        reading.trials.iter().map(move |trial| (trial.participant.clone(), (reading.rank, span(reading, trial))))
    });
    let spans = spans.into_group_map();
    for reading in readings {
        reading.leave_out("also_in_a_file_with_stimuli", |reading, trial| {
            let (start, end) = span(reading, trial);
            let mut others = spans.get(&trial.participant).into_iter().flatten();
            others.any(|&(rank, (from, to))| rank > reading.rank && from <= end && start <= to)
        });
    }
}

impl Reading {
    fn leave_out(&mut self, reason: &str, mut goes: impl FnMut(&Self, &Trial) -> bool) {
        for trial in std::mem::take(&mut self.trials) {
            if goes(self, &trial) {
                self.audit.left_out.add(reason, trial.rows.len());
            } else {
                self.trials.push(trial);
            }
        }
    }

    fn into_part(self, kind: Kind, audit: &mut Audit) -> Part {
        let Self { trials, mut times, mut x, mut y, mut durations, mut others, .. } = self;
        if !trials.iter().flat_map(|trial| trial.rows.clone()).eq(0..times.len()) {
            let rows = trials.iter().flat_map(|trial| trial.rows.clone()).collect_vec();
            for values in [&mut times, &mut x, &mut y, &mut durations].into_iter().filter(|values| !values.is_empty()) {
                *values = rows.iter().map(|&row| values[row]).collect();
            }
            others.iter_mut().for_each(|column| *column = column.select(&rows));
        }
        let starts =
            trials.iter().flat_map(|trial| std::iter::repeat_n(trial.start_ms.unwrap_or(0.0), trial.rows.len()));
        let mut elapsed = Vec::with_capacity(times.len());
        elapsed.extend(times.iter().zip(starts).map(|(time, start)| elapsed_ms(start, *time)));

        let by_trial = |name: &str, text: &dyn Fn(&Trial) -> &str| {
            Column::repeated(name, trials.iter().map(|trial| (text(trial), trial.rows.len())))
        };
        let mut columns = vec![
            by_trial("participant", &|trial| &trial.participant),
            by_trial("trial", &|trial| &trial.name),
            by_trial("stimulus", &|trial| &trial.stimulus),
        ];
        let numbers = match kind {
            Kind::Samples => vec![("time_ms", elapsed), ("x", x), ("y", y)],
            _ => vec![("x", x), ("y", y), ("onset_ms", elapsed), ("duration_ms", durations)],
        };
        columns.extend(numbers.into_iter().map(|(name, values)| Column::numbers(name, values)));
        if !self.order_only && trials.iter().any(|trial| trial.start_ms.is_some()) {
            columns.push(Column::numbers("clock_ms", times));
        }
        if trials.iter().any(|trial| trial.eye.is_some()) {
            columns.push(by_trial("eye", &|trial| trial.eye.map_or("", Eye::name)));
        }
        let names: IndexSet<&String> = trials.iter().flat_map(|trial| trial.variables.keys()).collect();
        // An experiment may log hundreds of variables, and each takes a cell on every sample's row.
        let room = MAX_CELLS / columns[0].rows().max(1);
        if names.len() > room {
            let (name, all) = (&self.audit.name, names.len());
            audit.note(format!("{name} has so many rows that only the first {room} of its {all} variables are kept."));
        }
        let variables = names
            .into_iter()
            .take(room)
            .map(|name| by_trial(name, &|trial| trial.variables.get(name).map_or("", String::as_str)));
        for column in variables.chain(others) {
            columns.push(Column { name: unused_name(&column.name, &columns), ..column });
        }
        let name = self.audit.name.clone();
        audit.files.push(self.audit);
        let onsets = if self.order_only { Onsets::OrderOnly } else { Onsets::FromTrialStart };
        Part { name, version: self.version, table: Table { columns }, lines: Default::default(), onsets }
    }
}
