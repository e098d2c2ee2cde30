//! Joins the files' fixations or samples into one table of recordings, each in time order.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::sheet::{Lines, Sheet};
use super::{Audit, stacking};
use crate::dataset::{Column, Kind, Table, Values, natural_order};
use crate::error::{Code, Error, Result, quoted};

const PARTICIPANT: usize = 0;
const TRIAL: usize = 1;
const STIMULUS: usize = 2;
/// Of fixations.
const DURATION: usize = 6;

/// One sheet's rows, under the tidy columns. Participants are blank if it names none.
pub struct Part {
    pub name: String,
    pub version: i32,
    pub table: Table,
    /// Each row's line. A tracker's reader, which sorts its own rows, gives none.
    pub lines: Lines,
    pub onsets: Onsets,
}

impl Part {
    /// The rows that are kept, of columns as long as the sheet.
    pub fn of_rows(sheet: &Sheet, version: i32, columns: Vec<Column>, kept: &[bool], onsets: Onsets) -> Self {
        let mut table = Table { columns };
        let runs = kept.iter().positions(|kept| *kept).map(|row| row..row + 1).coalesce(joined);
        table.rearrange(&runs.collect_vec());
        Self { name: sheet.name.clone(), version, table, lines: sheet.lines.of(kept), onsets }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Onsets {
    FromTrialStart,
    /// They may count from the start of the session, or of the tracker.
    MaybeClock,
    /// The column gives the order and no more.
    OrderOnly,
}

/// The parts' rows, one below another.
struct Stack {
    table: Table,
    parts: Vec<Part>,
    /// Each part's first row.
    starts: Vec<usize>,
    kind: Kind,
}

fn time_column(kind: Kind) -> usize {
    if kind == Kind::Samples { 3 } else { 5 }
}

pub fn assemble(mut parts: Vec<Part>, kind: Kind, audit: &mut Audit) -> Result<Table> {
    name_participants_after_files(&mut parts, audit);
    let starts = parts.iter().scan(0, |next, part| Some(std::mem::replace(next, *next + part.table.rows()))).collect();
    let mut table = stacking::stack(parts.iter_mut().map(|part| std::mem::take(&mut part.table)).collect())?;
    if table.rows() == 0 {
        let name = parts.first().map_or("The upload", |part| &part.name);
        let left_out = audit.files.first().map(|file| file.left_out.clone()).unwrap_or_default();
        let detail = match left_out.total() {
            0 => format!("{name}: there are no rows under the header. Export it again."),
            _ => format!("{name}: no row has both a position and a time (rows left out: {left_out}). Export it again."),
        };
        return Err(Error::new(Code::InvalidFile, detail));
    }
    for column in &mut table.columns {
        if ["participant", "trial", "stimulus", "label"].contains(&column.name.as_str()) {
            unify_case(column, audit);
        }
    }
    split_trials_by_stimulus(&mut table, audit);

    let stack = Stack { table, parts, starts, kind };
    let (mut order, mut kinds) = (Vec::<Range<usize>>::new(), Vec::new());
    for runs in recording_runs(&stack.table) {
        let runs = stack.in_time_order(runs, audit)?;
        kinds.push(stack.origin(runs[0].start).0.onsets);
        order.extend(runs);
    }
    let mut table = stack.table;
    table.rearrange(&order);
    count_from_trial_start(&mut table, time_column(kind), &kinds, audit);
    Ok(table)
}

fn joined(a: Range<usize>, b: Range<usize>) -> Result<Range<usize>, (Range<usize>, Range<usize>)> {
    if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) }
}

impl Stack {
    /// The part that a row came from, and its line there.
    fn origin(&self, row: usize) -> (&Part, Option<u64>) {
        let index = self.starts.partition_point(|start| *start <= row) - 1;
        (&self.parts[index], self.parts[index].lines.get(row - self.starts[index]))
    }

    fn time(&self, row: usize) -> f64 {
        self.table.columns[time_column(self.kind)].number(row)
    }

    /// Whether each row comes plainly after the one above.
    fn is_in_order(&self, rows: Range<usize>) -> bool {
        let numbers = |column: usize| self.table.columns[column].as_numbers().get(rows.clone()).unwrap_or_default();
        let times = numbers(time_column(self.kind));
        let overlaps = |([a, b], duration): (&[f64; 2], &f64)| b - a < duration / 2.0;
        times.is_sorted_by(|a, b| a < b)
            && (self.kind == Kind::Samples
                || self.origin(rows.start).0.onsets == Onsets::OrderOnly
                || !times.array_windows().zip(numbers(DURATION)).any(overlaps))
    }

    /// One recording's rows in its newest version, without duplicates.
    fn in_time_order(&self, runs: Vec<Range<usize>>, audit: &mut Audit) -> Result<Vec<Range<usize>>> {
        let part = |row: usize| self.origin(row).0;
        if let [run] = &runs[..]
            && std::ptr::eq(part(run.start), part(run.end - 1))
            && self.is_in_order(run.clone())
        {
            return Ok(runs);
        }
        let mut rows = runs.into_iter().flatten().collect_vec();
        let all = rows.len();
        if !self.parts.iter().map(|part| part.version).all_equal() {
            rows = rows.into_iter().max_set_by_key(|&row| part(row).version);
        }
        audit.left_out.add("replaced_by_a_later_version", all - rows.len());

        rows.sort_by(|&a, &b| self.time(a).total_cmp(&self.time(b)));
        let repeats = |a: usize, b: usize| {
            self.time(a) == self.time(b) && self.table.columns.iter().all(|column| column.code(a) == column.code(b))
        };
        let current = rows.len();
        rows.dedup_by(|a, b| repeats(*a, *b));
        audit.left_out.add("duplicate_row", current - rows.len());
        match self.interleaved(&rows) {
            Some((a, b)) => Err(self.at_once(a, b)),
            None => Ok(rows.into_iter().map(|row| row..row + 1).coalesce(joined).collect()),
        }
    }

    /// Two rows that overlap, if so many do that `rows` must be two recordings shuffled together.
    fn interleaved(&self, rows: &[usize]) -> Option<(usize, usize)> {
        let (part, line) = self.origin(rows[0]);
        let overlap = |&(a, b): &(usize, usize)| {
            let step = self.time(b) - self.time(a);
            match self.kind {
                // A fast tracker's neighbouring samples share their millisecond.
                Kind::Samples => step == 0.0 && a.abs_diff(b) > 1,
                _ if part.onsets == Onsets::OrderOnly => step == 0.0,
                _ => step == 0.0 || (line.is_some() && step < self.table.columns[DURATION].number(a) / 2.0),
            }
        };
        let overlapping = rows.iter().copied().tuple_windows().filter(overlap).collect_vec();
        // Rows that the file already has in time order are more likely one recording with loose durations.
        let fifths = if rows.is_sorted() { 2 } else { 1 };
        (overlapping.len() > 2 && 5 * overlapping.len() > fifths * rows.len()).then(|| overlapping[0])
    }

    fn at_once(&self, a: usize, b: usize) -> Error {
        let place = |row| self.origin(row).1.map_or("a row".into(), |line| format!("line {line}"));
        let detail = format!(
            "{}, column {}: this and {} of {} happen at once, in trial {} of participant {}. If trials repeat across \
             blocks, sessions or eyes, join the columns that tell them apart: \
             {{\"columns\": {{\"trial\": [\"block\", \"trial\"]}}}}. If times are not in milliseconds, set `units`.",
            place(b),
            quoted(&self.table.columns[time_column(self.kind)].name),
            place(a),
            self.origin(a).0.name,
            quoted(&self.table.columns[TRIAL].text(a)),
            quoted(&self.table.columns[PARTICIPANT].text(a)),
        );
        Error::file(&self.origin(b).0.name, detail)
    }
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
        part.table.columns[PARTICIPANT] = Column::repeated("participant", [(name, part.table.rows())]);
        audit.note("A file has no participant column, so it counts as one participant, named after the file.");
    }
}

/// `p01` is `P01`: as two people they would end up on both sides of a split. The commonest spelling wins.
pub fn unify_case(column: &mut Column, audit: &mut Audit) {
    unify_spellings(column).into_iter().for_each(|note| audit.note(note));
}

/// A name without what only a keyboard or a spreadsheet changes: forms of letters and spaces, a full stop, `.0`.
pub fn plain_spelling(name: &str) -> String {
    let name = name.nfkc().collect::<String>().split_whitespace().join(" ");
    let whole = name.strip_suffix(".0").filter(|digits| digits.parse::<i64>().is_ok());
    whole.or(name.strip_suffix('.')).unwrap_or(&name).into()
}

/// Gives a note on each name that it changed.
pub fn unify_spellings(column: &mut Column) -> Vec<String> {
    let Values::Texts(texts) = &column.values else { return Vec::new() };
    let key = |text: &str| match plain_spelling(text) {
        // Short codes such as `a` and `A` may well differ on purpose.
        short if column.name != "participant" && short.chars().count() <= 2 => short,
        name => name.to_lowercase(),
    };
    let mut names = texts.levels().collect_vec();
    let spellings = (0..names.len()).into_group_map_by(|&level| key(names[level]));
    if spellings.len() == names.len() {
        return Vec::new();
    }
    let (counts, mut notes) = (texts.codes().iter().counts_by(|&code| code as usize), Vec::new());
    for mut levels in spellings.into_values() {
        levels.sort_by_key(|level| (Reverse(counts.get(level)), names[*level]));
        for &level in &levels[1..] {
            let (from, to) = (quoted(names[level]), quoted(names[levels[0]]));
            notes.push(format!("In column {}, {from} is read as {to}.", quoted(&column.name)));
            names[level] = names[levels[0]];
        }
    }
    *column = Column::texts(&column.name, texts.codes().iter().map(|&code| names[code as usize]));
    notes.sort();
    notes
}

/// Each recording's runs of rows, with participants and trials in natural order.
fn recording_runs(table: &Table) -> Vec<Vec<Range<usize>>> {
    let keys = [PARTICIPANT, TRIAL].map(|key| &table.columns[key]);
    let recordings = table.runs(2).into_iter().into_group_map_by(|run| keys.map(|key| key.code(run.start)));
    let sorted = recordings.into_values().sorted_by(|a, b| {
        let by = |key: &Column| natural_order(&key.text(a[0].start), &key.text(b[0].start));
        by(keys[0]).then_with(|| by(keys[1]))
    });
    sorted.collect()
}

/// A scanpath lies on one stimulus, so a trial that shows several becomes several.
fn split_trials_by_stimulus(table: &mut Table, audit: &mut Audit) {
    let [participant, trial, stimulus] = [PARTICIPANT, TRIAL, STIMULUS].map(|key| &table.columns[key]);
    let key = |run: &Range<usize>| [participant, trial].map(|key| key.code(run.start));
    let runs = table.runs(3);
    let named = runs.iter().filter(|run| !stimulus.text(run.start).is_empty());
    let stimuli = named.map(|run| (key(run), stimulus.code(run.start))).unique().counts_by(|(key, _)| key);
    if stimuli.values().all(|count| *count == 1) {
        return;
    }
    audit.note("Some trials show several stimuli. Each stimulus makes a scanpath, whose trial is named after both.");
    let name = |run: &Range<usize>| match stimuli.get(&key(run)) {
        Some(2..) => format!("{}-{}", trial.text(run.start), stimulus.text(run.start)).into(),
        _ => trial.text(run.start),
    };
    table.columns[TRIAL] = Column::repeated("trial", runs.iter().map(|run| (name(run), run.len())));
}

fn count_from_trial_start(table: &mut Table, time: usize, kinds: &[Onsets], audit: &mut Audit) {
    /// No trial's first row comes this late after its start.
    const LATE_MS: f64 = 10_000.0;
    let (recordings, clock) = (table.runs(2), &table.columns[time]);
    let doubtful = recordings.iter().zip(kinds).filter(|(_, kind)| **kind == Onsets::MaybeClock);
    let late = doubtful.clone().filter(|(rows, _)| clock.number(rows.start) > LATE_MS).count();
    let has_clock = 3 * late >= doubtful.count().max(1);
    let has_order_only = kinds.contains(&Onsets::OrderOnly);
    if !has_clock && !has_order_only {
        return;
    }
    let mut onsets = Vec::with_capacity(table.rows());
    for (rows, kind) in recordings.into_iter().zip(kinds) {
        let start = if has_clock && *kind == Onsets::MaybeClock { clock.number(rows.start) } else { 0.0 };
        let durations = rows.clone().map(|row| table.columns[DURATION].number(row));
        match kind {
            Onsets::OrderOnly => onsets.extend(durations.scan(0.0, |sum, ms| Some(std::mem::replace(sum, *sum + ms)))),
            _ => onsets.extend(rows.map(|row| elapsed_ms(start, clock.number(row)))),
        }
    }
    let name = clock.name.clone();
    let clock = std::mem::replace(&mut table.columns[time], Column::numbers(&name, onsets));
    if has_order_only {
        audit.note("A file has no onsets, so `onset_ms` is the sum of the scanpath's earlier durations.");
    }
    if has_clock {
        audit.note(format!(
            "Times run on across trials, so `{name}` counts from each trial's first row, and `clock_ms` keeps the file's times."
        ));
        if table.find("clock_ms").is_none() {
            table.columns.push(Column { name: "clock_ms".into(), ..clock });
        }
    }
}

/// Rounded to the microsecond, below which a difference of two large times is noise.
pub fn elapsed_ms(start: f64, time: f64) -> f64 {
    ((time - start) * 1e3).round() / 1e3
}
