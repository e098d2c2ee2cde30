//! JSON as a table: a list of records, JSON Lines, a file for each record, or pandas' columns.

use std::borrow::Cow;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Deserializer, Map, Value};

use super::sheet::Decimal;
use super::table::{Part, mostly, numbers};
use super::{Audit, File, FileAudit};
use crate::dataset::{Column, Table, Texts, Values};
use crate::error::{Code, Error, Result};

const MAX_COLUMNS: usize = 20_000;
const MAX_CELLS: usize = 200_000_000;
/// Files are parsed this many at a time, so that their trees need not all be in memory.
const BATCH: usize = 1024;
/// Where web services put their records.
const WRAPPERS: [&str; 8] = ["data", "records", "items", "results", "rows", "objects", "artworks", "hits"];

/// A record's values by path, such as `dateRange.startYear`. A list's values are joined by bars.
type Record = IndexMap<String, String, foldhash::fast::RandomState>;

pub fn recognises(file: &File) -> bool {
    let name = file.name.to_lowercase();
    let start: String = file.start().chars().filter(|c| !c.is_whitespace()).take(3).collect();
    [".json", ".jsonl", ".ndjson"].iter().any(|ending| name.ends_with(ending))
        || ["{\"", "[{", "[["].iter().any(|mark| start.starts_with(mark))
}

pub(super) fn read(files: &[&File], audit: &mut Audit) -> Result<Part> {
    let name = if let [only] = files { only.name.clone() } else { format!("{} JSON files", files.len()) };
    let mut columns: IndexMap<String, Texts> = IndexMap::new();
    let mut rows = 0;
    for batch in files.chunks(BATCH) {
        let parsed: Vec<Result<Vec<Record>>> = batch.par_iter().map(|file| records(file, files.len() == 1)).collect();
        for record in parsed.into_iter().flatten_ok() {
            for (path, text) in record? {
                let column = columns.entry(path).or_default();
                fill(column, rows);
                column.push(&text);
                if columns.len() > MAX_COLUMNS || columns.len() * rows > MAX_CELLS {
                    let limits = format!("{MAX_COLUMNS} fields or {MAX_CELLS} cells");
                    return Err(Error::new(
                        Code::TooLarge,
                        format!("{name}: past the limit of {limits}. Export a list of records with fewer fields."),
                    ));
                }
            }
            rows += 1;
        }
    }
    // A null in place of a nested record is no column of its own.
    let parents = columns.keys().filter_map(|path| Some(path.rsplit_once('.')?.0.to_string())).counts();
    columns.retain(|path, texts| !parents.contains_key(path) || texts.levels().any(|text| !text.is_empty()));

    let mut part = Part {
        table: Table::default(),
        audit: FileAudit { name, format: "JSON records".into(), rows_read: rows, ..FileAudit::default() },
    };
    for (path, mut texts) in columns {
        fill(&mut texts, rows);
        let cells = (0..rows).map(|row| texts.get(row));
        let (column, words) = if mostly(cells.clone(), |cell| Decimal::Point.parse(cell).is_some()) {
            numbers(&path, cells, Decimal::Point)
        } else {
            (Column { name: path, values: Values::Texts(texts) }, None)
        };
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

fn fill(column: &mut Texts, rows: usize) {
    (column.codes().len()..rows).for_each(|_| column.push(""));
}

fn records(file: &File, alone: bool) -> Result<Vec<Record>> {
    let text = with_nulls(file.text());
    let mut values = Deserializer::from_str(&text).into_iter::<Value>().peekable();
    let mut records = Vec::new();
    while let Some(value) = values.next() {
        let value = value.map_err(|error| {
            Error::file(&file.name, format!("the JSON is not valid: {error}. Correct it or export it again."))
        })?;
        let whole_file = records.is_empty() && values.peek().is_none();
        let listed = match value {
            Value::Array(items) => with_header(items),
            Value::Object(fields) if whole_file => unwrapped(fields, alone),
            record => vec![record],
        };
        for item in listed {
            if !item.is_object() {
                let detail =
                    format!("record {} has no named fields. Write each as {{\"name\": value, …}}.", records.len() + 1);
                return Err(Error::file(&file.name, detail));
            }
            let mut record = Record::default();
            flatten(&mut String::new(), item, &mut record);
            records.push(record);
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

fn flatten(path: &mut String, value: Value, record: &mut Record) {
    let text = match value {
        Value::Object(fields) => {
            let parent = path.len();
            for (key, value) in fields {
                path.extend([if parent == 0 { "" } else { "." }, &key.replace('\0', "")]);
                flatten(path, value, record);
                path.truncate(parent);
            }
            return;
        }
        Value::Array(items) => return items.into_iter().for_each(|item| flatten(path, item, record)),
        Value::Null => String::new(),
        Value::String(text) => text.trim().replace('\0', ""),
        other => other.to_string(),
    };
    match record.get_mut(path.as_str()) {
        Some(earlier) if !earlier.is_empty() => earlier.extend(["|", &text]),
        _ => drop(record.insert(path.clone(), text)),
    }
}
