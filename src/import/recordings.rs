//! Joins the files' fixations into one table of scanpaths, each in time order.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use super::Audit;
use crate::dataset::{Column, Recording, Table, natural_order};
use crate::error::{Code, Error, Result, quoted};

const PARTICIPANT: usize = 0;
const TRIAL: usize = 1;
const STIMULUS: usize = 2;
const ONSET: usize = 5;
const DURATION: usize = 6;

/// One sheet's fixations, under the tidy columns. Participants are blank if it names none.
pub struct Part {
    pub name: String,
    pub version: i32,
    pub table: Table,
    pub lines: Vec<u64>,
    pub onsets: Onsets,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Onsets {
    FromTrialStart,
    /// They may count from the start of the session, or of the tracker.
    MaybeClock,
    /// The column gives the order and no more.
    OrderOnly,
}

pub fn assemble(mut parts: Vec<Part>, audit: &mut Audit) -> Result<Table> {
    name_participants_after_files(&mut parts, audit);
    let origins: Vec<(usize, u64)> =
        parts.iter().enumerate().flat_map(|(index, part)| part.lines.iter().map(move |&line| (index, line))).collect();
    let mut table = Table::stack(parts.iter_mut().map(|part| std::mem::take(&mut part.table)).collect());
    if table.rows() == 0 {
        return Err(Error::new(
            Code::InvalidFile,
            format!("{}: no row has both a position and a time. Export it again.", parts[0].name),
        ));
    }
    for column in table
        .columns
        .iter_mut()
        .filter(|column| ["participant", "trial", "stimulus", "label"].contains(&column.name.as_str()))
    {
        unify_case(column, audit);
    }
    split_trials_by_stimulus(&mut table, audit);

    let (mut order, mut kinds) = (Vec::with_capacity(table.rows()), Vec::new());
    for mut rows in scanpath_rows(&table) {
        let part = |row: usize| &parts[origins[row].0];
        let newest = rows.iter().map(|&row| part(row).version).max();
        let all = rows.len();
        rows.retain(|&row| Some(part(row).version) == newest);
        audit.left_out.add("replaced_by_a_later_version", all - rows.len());

        let number = |column: usize, row: usize| table.columns[column].number(row);
        rows.sort_by(|&a, &b| number(ONSET, a).total_cmp(&number(ONSET, b)));
        let current = rows.len();
        rows.dedup_by(|a, b| {
            number(ONSET, *a) == number(ONSET, *b)
                && table.columns.iter().all(|column| column.text(*a) == column.text(*b))
        });
        audit.left_out.add("duplicate_row", current - rows.len());

        let onsets = part(rows[0]).onsets;
        if let Some((a, b)) = interleaved(&table, &rows, onsets) {
            let detail = format!(
                "line {}, column \"onset_ms\": this fixation and the one on line {} of {} happen at once, in trial {} of \
                 participant {}. If trials repeat across blocks, sessions or eyes, join the columns that tell them apart: \
                 {{\"columns\": {{\"trial\": [\"block\", \"trial\"]}}}}. If times are not in milliseconds, set `units`.",
                origins[b].1,
                origins[a].1,
                part(a).name,
                quoted(&table.columns[TRIAL].text(a)),
                quoted(&table.columns[PARTICIPANT].text(a)),
            );
            return Err(Error::file(&part(b).name, detail));
        }
        kinds.push(onsets);
        order.extend(rows);
    }
    let mut table = table.select(&order);
    count_from_trial_start(&mut table, &kinds, audit);
    Ok(table)
}

fn name_participants_after_files(parts: &mut [Part], audit: &mut Audit) {
    let stem = |name: &str| {
        let last = name.rsplit('/').next().unwrap_or(name);
        last.rsplit_once('.').map_or(last, |(stem, _)| stem).to_string()
    };
    // Files of one name in several folders are told apart by the folders.
    let stems_differ = parts.iter().map(|part| (stem(&part.name), part.version)).all_unique();
    for part in
        parts.iter_mut().filter(|part| part.table.rows() > 0 && part.table.columns[PARTICIPANT].text(0).is_empty())
    {
        let name = if stems_differ { stem(&part.name) } else { part.name.clone() };
        part.table.columns[PARTICIPANT] = Column::texts("participant", std::iter::repeat_n(name, part.table.rows()));
        audit.note("A file has no participant column, so it counts as one participant, named after the file.");
    }
}

/// `p01` is `P01`: as two people they would end up on both sides of a split. The commonest spelling wins.
fn unify_case(column: &mut Column, audit: &mut Audit) {
    let counts = (0..column.rows()).map(|row| column.text(row)).dedup().counts();
    // Short codes such as `a` and `A` may well differ on purpose.
    let may_merge = |text: &str| column.name == "participant" || text.chars().count() > 2;
    let spellings =
        counts.iter().filter(|(text, _)| may_merge(text)).into_group_map_by(|(text, _)| text.to_lowercase());
    let mut respelt: HashMap<String, String> = HashMap::new();
    for mut variants in spellings.into_values().filter(|variants| variants.len() > 1) {
        variants.sort_by_key(|(text, count)| (Reverse(**count), *text));
        respelt.extend(variants[1..].iter().map(|(text, _)| (text.to_string(), variants[0].0.to_string())));
    }
    for (from, to) in respelt.iter().sorted() {
        audit.note(format!("In column {}, {} is read as {}.", quoted(&column.name), quoted(from), quoted(to)));
    }
    if !respelt.is_empty() {
        let texts = (0..column.rows()).map(|row| column.text(row));
        *column = Column::texts(&column.name, texts.map(|text| respelt.get(&*text).map_or(text, Into::into)));
    }
}

/// Each scanpath's rows, with participants and trials in natural order.
fn scanpath_rows(table: &Table) -> Vec<Vec<usize>> {
    let key = |row: usize| (table.columns[PARTICIPANT].text(row), table.columns[TRIAL].text(row));
    let mut scanpaths: HashMap<_, Vec<usize>> = HashMap::new();
    for (key, rows) in &(0..table.rows()).chunk_by(|&row| key(row)) {
        scanpaths.entry(key).or_default().extend(rows);
    }
    let sorted = scanpaths
        .into_iter()
        .sorted_by(|(a, _), (b, _)| natural_order(&a.0, &b.0).then_with(|| natural_order(&a.1, &b.1)));
    sorted.map(|(_, rows)| rows).collect()
}

/// A scanpath lies on one stimulus, so a trial that shows several becomes several.
fn split_trials_by_stimulus(table: &mut Table, audit: &mut Audit) {
    let (trial, stimulus) = (&table.columns[TRIAL], &table.columns[STIMULUS]);
    let mut is_split = vec![false; table.rows()];
    for rows in scanpath_rows(table)
        .iter()
        .filter(|rows| !rows.iter().map(|&row| stimulus.text(row)).filter(|text| !text.is_empty()).all_equal())
    {
        rows.iter().for_each(|&row| is_split[row] = true);
    }
    if is_split.contains(&true) {
        audit
            .note("Some trials show several stimuli. Each stimulus makes a scanpath, whose trial is named after both.");
        let name = |row| {
            if is_split[row] { format!("{}-{}", trial.text(row), stimulus.text(row)).into() } else { trial.text(row) }
        };
        table.columns[TRIAL] = Column::texts("trial", (0..table.rows()).map(name));
    }
}

/// Two fixations that overlap, if so many do that `rows` must be two recordings shuffled together.
fn interleaved(table: &Table, rows: &[usize], onsets: Onsets) -> Option<(usize, usize)> {
    let number = |column: usize, row: usize| table.columns[column].number(row);
    let overlap = |&(a, b): &(usize, usize)| {
        let step = number(ONSET, b) - number(ONSET, a);
        step == 0.0 || (onsets != Onsets::OrderOnly && step < number(DURATION, a) / 2.0)
    };
    let overlapping: Vec<(usize, usize)> = rows.iter().copied().tuple_windows().filter(overlap).collect();
    (overlapping.len() > 2 && 5 * overlapping.len() > rows.len()).then(|| overlapping[0])
}

fn count_from_trial_start(table: &mut Table, kinds: &[Onsets], audit: &mut Audit) {
    /// No trial's first fixation comes this late after its start.
    const LATE_MS: f64 = 10_000.0;
    let recordings = Recording::all_in(table);
    let clock: Vec<f64> = (0..table.rows()).map(|row| table.columns[ONSET].number(row)).collect();
    let starts_late =
        |(recording, kind): (&Recording, &Onsets)| *kind == Onsets::MaybeClock && clock[recording.rows.start] > LATE_MS;
    let has_clock = 3 * recordings.iter().zip(kinds).filter(|&pair| starts_late(pair)).count()
        >= kinds.iter().filter(|kind| **kind == Onsets::MaybeClock).count().max(1);
    let mut onsets = clock.clone();
    for (recording, kind) in recordings.iter().zip(kinds) {
        let mut elapsed = 0.0;
        for row in recording.rows.clone() {
            match kind {
                Onsets::MaybeClock if has_clock => onsets[row] -= clock[recording.rows.start],
                Onsets::OrderOnly => onsets[row] = elapsed,
                _ => {}
            }
            elapsed += table.columns[DURATION].number(row);
        }
    }
    table.columns[ONSET] = Column::numbers("onset_ms", onsets);
    if kinds.contains(&Onsets::OrderOnly) {
        audit.note("A file has no onsets, so `onset_ms` is the sum of the scanpath's earlier durations.");
    }
    if has_clock && table.find("clock_ms").is_none() {
        audit.note("Times run on across trials, so `onset_ms` counts from each scanpath's first fixation, and `clock_ms` keeps the file's times.");
        table.columns.push(Column::numbers("clock_ms", clock));
    }
}
