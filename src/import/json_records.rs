//! JSON as a table: a list of records, JSON Lines, a file for each record, or pandas' columns.

use std::borrow::Cow;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Deserializer, Map, Value};

use super::sheet::Decimal;
use super::table::{Part, mostly, numbers};
use super::{Audit, File, FileAudit};
use crate::dataset::{Column, Table};
use crate::error::{Code, Error, Result};

const MAX_COLUMNS: usize = 20_000;
const MAX_CELLS: usize = 200_000_000;
/// Files are parsed this many at a time, so that their fields' names need not all be in memory.
const BATCH: usize = 1024;
/// JSON Lines are parsed side by side, in pieces of about this many bytes.
const PIECE: usize = 1 << 18;
/// Where web services put their records.
const WRAPPERS: [&str; 8] = ["data", "records", "items", "results", "rows", "objects", "artworks", "hits"];

/// Values by path, such as `dateRange.startYear`. A list's values are joined by bars.
#[derive(Default)]
struct Records {
    count: usize,
    fields: IndexMap<String, Field, foldhash::fast::RandomState>,
}

/// A field's values end to end, and for each its record and its end.
#[derive(Default)]
struct Field {
    text: String,
    ends: Vec<(usize, usize)>,
}

pub fn recognises(file: &File) -> bool {
    let name = file.name.to_lowercase();
    let start: String = file.start().chars().filter(|c| !c.is_whitespace()).take(3).collect();
    [".json", ".jsonl", ".ndjson"].iter().any(|ending| name.ends_with(ending))
        || ["{\"", "[{", "[["].iter().any(|mark| start.starts_with(mark))
}

pub(super) fn read(files: &[&File], audit: &mut Audit) -> Result<Part> {
    let name = if let [only] = files { only.name.clone() } else { format!("{} JSON files", files.len()) };
    let mut all = Records::default();
    for batch in files.chunks(BATCH) {
        let parsed: Vec<Result<Records>> = batch.par_iter().map(|file| records(file, files.len() == 1)).collect();
        for records in parsed {
            all.append(records?);
            if all.fields.len() > MAX_COLUMNS || all.fields.len() * all.count > MAX_CELLS {
                let limits = format!("{MAX_COLUMNS} fields or {MAX_CELLS} cells");
                return Err(Error::new(
                    Code::TooLarge,
                    format!("{name}: past the limit of {limits}. Export a list of records with fewer fields."),
                ));
            }
        }
    }
    // A null in place of a nested record is no column of its own.
    let parents = all.fields.keys().filter_map(|path| Some(path.rsplit_once('.')?.0.to_string())).counts();
    all.fields.retain(|path, field| !parents.contains_key(path) || !field.text.is_empty());

    let mut part = Part {
        table: Table::default(),
        audit: FileAudit { name, format: "JSON records".into(), rows_read: all.count, ..FileAudit::default() },
    };
    let typed = |(path, field): (String, Field)| {
        let cells = field.cells(all.count);
        match mostly(cells.iter().copied(), |cell| Decimal::Point.parse(cell).is_some()) {
            true => numbers(&path, cells.iter().copied(), Decimal::Point),
            false => (Column::texts(path, cells), None),
        }
    };
    let columns: Vec<_> = all.fields.into_iter().collect_vec().into_par_iter().map(typed).collect();
    for (column, words) in columns {
        if let Some(words) = words {
            audit.note(words.note(&column, &format!("record {}", words.first_row() + 1)));
        }
        part.audit.column(&column.name, &column.name, None);
        part.table.columns.push(column);
    }
    if !parents.is_empty() {
        audit.note("Nested fields are named by their paths, with dots, and the values of a list are joined by bars.");
    }
    Ok(part)
}

fn records(file: &File, alone: bool) -> Result<Records> {
    let text = with_nulls(file.text());
    let pieces = pieces(&text);
    if pieces.len() > 1
        && let Ok(parts) = pieces.into_par_iter().map(|piece| parse(file, piece, None)).collect::<Result<Vec<_>>>()
    {
        let mut all = Records::default();
        parts.into_iter().for_each(|part| all.append(part));
        return Ok(all);
    }
    // A piece's error would name the wrong line.
    parse(file, &text, Some(alone))
}

/// Cuts where a line ends in `}` and the next starts with `{`, which cannot happen inside a value.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    loop {
        let starts = memchr::memmem::find_iter(text.as_bytes().get(PIECE..).unwrap_or_default(), b"\n{");
        let cut = starts.map(|at| PIECE + at).find(|&at| text[..at].trim_end().ends_with('}'));
        let (piece, rest) = text.split_at(cut.unwrap_or(text.len()));
        pieces.push(piece);
        if rest.is_empty() {
            return pieces;
        }
        text = rest;
    }
}

/// `alone` is given for a whole file, and says whether it is the only one.
fn parse(file: &File, text: &str, alone: Option<bool>) -> Result<Records> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>().peekable();
    let (mut records, mut path) = (Records::default(), String::new());
    while let Some(value) = values.next() {
        let value = value.map_err(|error| {
            Error::file(&file.name, format!("the JSON is not valid: {error}. Correct it or export it again."))
        })?;
        let listed = match (value, alone.filter(|_| records.count == 0 && values.peek().is_none())) {
            (Value::Array(items), _) => with_header(items),
            (Value::Object(fields), Some(alone)) => unwrapped(fields, alone),
            (record, _) => vec![record],
        };
        for item in listed {
            if !item.is_object() {
                let detail =
                    format!("record {} has no named fields. Write each as {{\"name\": value, …}}.", records.count + 1);
                return Err(Error::file(&file.name, detail));
            }
            records.flatten(&mut path, &item);
            records.count += 1;
        }
    }
    Ok(records)
}

/// Python writes missing numbers as `NaN` and `Infinity`, which JSON does not have.
fn with_nulls(text: Cow<str>) -> Cow<str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text;
    }
    let (mut mended, mut quoted) = (String::with_capacity(text.len()), false);
    for piece in text.split_inclusive('"') {
        match quoted {
            true => mended += piece,
            false => {
                mended += &["-Infinity", "Infinity", "NaN"]
                    .iter()
                    .fold(piece.to_string(), |piece, word| piece.replace(word, "null"))
            }
        }
        let is_escaped = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count() % 2 == 1;
        quoted ^= !is_escaped;
    }
    mended.into()
}

/// Turns lists of values below a list of names into records, and leaves any other list as it is.
fn with_header(items: Vec<Value>) -> Vec<Value> {
    let names: Option<Vec<String>> = items.first().and_then(|first| serde_json::from_value(first.clone()).ok());
    let Some(names) = names else { return items };
    let record = |row: Value| match row {
        Value::Array(cells) if cells.len() <= names.len() => names.iter().cloned().zip(cells).collect(),
        other => other,
    };
    items.into_iter().skip(1).map(record).collect()
}

/// The records in a file that is one object. Among other files it is itself a record, unless it is a service's page.
fn unwrapped(mut fields: Map<String, Value>, alone: bool) -> Vec<Value> {
    let holds_records =
        |value: &Value| value.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(Value::is_object));
    let lists = fields.iter().filter(|(_, value)| holds_records(value)).map(|(key, _)| key).collect_vec();
    let is_small = |most: usize| fields.len() <= most;
    let wrapper = lists
        .iter()
        .find(|key| (WRAPPERS.contains(&key.as_str()) && is_small(8)) || (alone && lists.len() == 1 && is_small(5)));
    if let Some(Value::Array(items)) = wrapper.map(|key| key.to_string()).and_then(|key| fields.remove(&key)) {
        return items;
    }
    if let (Some(names @ Value::Array(_)), Some(Value::Array(rows))) = (fields.get("columns"), fields.get("data")) {
        return with_header(std::iter::once(names).chain(rows).cloned().collect());
    }
    if !alone || fields.is_empty() || !fields.values().all(|value| value.is_array() || value.is_object()) {
        return vec![fields.into()];
    }
    let numbered =
        |value: &Value| value.as_object().is_none_or(|cells| cells.keys().all(|key| key.parse::<u64>().is_ok()));
    if !fields.values().all(numbered) {
        let keyed = |(key, mut record): (String, Value)| {
            record.as_object_mut().map(|fields| fields.entry("id").or_insert(key.into()));
            record
        };
        return fields.into_iter().map(keyed).collect();
    }
    let mut rows: IndexMap<String, Map<String, Value>> = IndexMap::new();
    for (name, column) in fields {
        let cells = match column {
            Value::Object(cells) => cells,
            Value::Array(cells) => cells.into_iter().enumerate().map(|(row, cell)| (row.to_string(), cell)).collect(),
            _ => Map::new(),
        };
        for (row, cell) in cells {
            rows.entry(row).or_default().insert(name.clone(), cell);
        }
    }
    rows.into_values().map(Value::from).collect()
}

impl Records {
    /// Adds `value` to the record in hand.
    fn flatten(&mut self, path: &mut String, value: &Value) {
        let text: Cow<str> = match value {
            Value::Object(fields) => {
                let parent = path.len();
                for (key, value) in fields {
                    path.push_str(if parent == 0 { "" } else { "." });
                    path.extend(key.split('\0'));
                    self.flatten(path, value);
                    path.truncate(parent);
                }
                return;
            }
            Value::Array(items) => return items.iter().for_each(|item| self.flatten(path, item)),
            Value::Null => "".into(),
            Value::String(text) => text.trim().into(),
            other => other.to_string().into(),
        };
        let known = self.fields.get_index_of(path.as_str());
        let index = known.unwrap_or_else(|| self.fields.insert_full(path.clone(), Field::default()).0);
        self.fields[index].push(self.count, &text);
    }

    fn append(&mut self, later: Self) {
        for (path, Field { text, ends }) in later.fields {
            let own = self.fields.entry(path).or_default();
            own.ends.extend(ends.into_iter().map(|(record, end)| (self.count + record, own.text.len() + end)));
            own.text += &text;
        }
        self.count += later.count;
    }
}

impl Field {
    fn push(&mut self, record: usize, text: &str) {
        let earlier = self.ends.pop_if(|(last, _)| *last == record);
        if earlier.is_some_and(|(_, end)| end > self.ends.last().map_or(0, |&(_, start)| start)) {
            self.text.push('|');
        }
        self.text.extend(text.split('\0'));
        self.ends.push((record, self.text.len()));
    }

    fn cells(&self, records: usize) -> Vec<&str> {
        let (mut cells, mut start) = (vec![""; records], 0);
        for &(record, end) in &self.ends {
            cells[record] = &self.text[std::mem::replace(&mut start, end)..end];
        }
        cells
    }
}
