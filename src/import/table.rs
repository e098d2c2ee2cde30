//! Anything with rows and columns, with each column typed by what most of its cells hold.

use std::borrow::Cow;

use itertools::Itertools;
use rayon::prelude::*;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::columns::unused_name;
use super::sheet::{self, Decimal, Sheet, any_number, is_code, is_missing};
use super::{Audit, File, FileAudit, Options, json_records, libsvm, stacking};
use crate::dataset::{Column, Table, Values};
use crate::error::{Code, Error, Result, quoted};

/// What archives hold beside their data.
const PAPERWORK: [&str; 7] = ["readme", "license", "licence", "credit", "copyright", "copying", "citation"];

/// A table with the account of its reading.
pub(super) struct Part {
    pub table: Table,
    pub audit: FileAudit,
}

/// The cells of a column of numbers that hold something else.
pub(super) struct Words {
    count: usize,
    first_row: usize,
}

pub fn read(files: &[File], options: &Options, audit: &mut Audit) -> Result<Table> {
    let (mut tables, mut records, mut sparse) = (Vec::new(), Vec::new(), Vec::new());
    for file in newest(files, audit) {
        let name = file.name.rsplit('/').next().unwrap_or("").to_lowercase();
        if files.len() > 1 && PAPERWORK.iter().any(|word| name.split('.').any(|part| part == *word)) {
            audit.note(format!("{} was not read, as it is no table.", file.name));
        } else if json_records::recognises(file) {
            records.push(file);
        } else if libsvm::recognises(file) {
            sparse.push(file);
        } else {
            tables.push(file);
        }
    }
    let read = |file: &&File| sheet::read(file, options)?.into_iter().map(from_sheet).collect::<Result<Vec<_>>>();
    let mut parts = Vec::new();
    for sheets in tables.par_iter().map(read).collect::<Vec<_>>() {
        for (part, notes) in sheets? {
            notes.into_iter().for_each(|note| audit.note(note));
            parts.push(part);
        }
    }
    if !records.is_empty() {
        parts.push(json_records::read(&records, audit)?);
    }
    if !sparse.is_empty() {
        parts.push(libsvm::read(&sparse, audit)?);
    }
    let mut table = stack(parts, audit)?;
    if table.rows() == 0 {
        return Err(Error::new(
            Code::InvalidFile,
            "The upload has no rows of data. Send a table with a header and at least one row below it.",
        ));
    }
    compose_accents(&mut table.columns);
    rename(&mut table, options, audit)?;
    Ok(table)
}

/// Of `files`, which are sorted by name, those that no later version replaces.
pub(super) fn newest<'a>(files: &'a [File], audit: &mut Audit) -> Vec<&'a File> {
    let alike = files.chunk_by(|a, b| a.name == b.name);
    let newest = alike.flat_map(|alike| alike.iter().max_set_by_key(|file| file.version)).collect_vec();
    if newest.len() < files.len() {
        audit.note(format!("Files replaced by later ones of the same name: {}.", files.len() - newest.len()));
    }
    newest
}

/// macOS stores an accent apart from its letter, which would split a word or a class in two.
pub(super) fn compose_accents(columns: &mut [Column]) {
    columns.par_iter_mut().for_each(|column| {
        if let Values::Texts(texts) = &mut column.values
            && !texts.levels().all(|text| text.is_ascii() || is_nfc(text))
        {
            let composed = texts.levels().map(|text| text.nfc().collect::<String>()).collect_vec();
            *texts = texts.codes().iter().map(|&code| &composed[code as usize]).collect();
        }
    });
}

/// Joins the tables that have most of the largest one's columns, and sets the others aside.
fn stack(parts: Vec<Part>, audit: &mut Audit) -> Result<Table> {
    let Some(largest) = parts.iter().position_max_by_key(|part| part.table.rows() * part.table.columns.len()) else {
        return Ok(Table::default());
    };
    let main = &parts[largest];
    let shared =
        |part: &Part| main.table.columns.iter().filter(|column| part.table.find(&column.name).is_some()).count();
    let belongs =
        parts.iter().map(|part| std::ptr::eq(part, main) || 2 * shared(part) > main.table.columns.len()).collect_vec();
    let main_name = main.audit.name.clone();
    let mut tables = Vec::new();
    for (mut part, belongs) in parts.into_iter().zip(belongs) {
        if belongs {
            tables.push(part.table);
        } else {
            part.audit.left_out.add("table_with_other_columns", part.table.rows());
            audit.note(format!("{} has other columns than {main_name}, and was set aside. Upload it alone, or name it in the option `sheet`.", part.audit.name));
        }
        audit.files.push(part.audit);
    }
    stacking::stack(tables)
}

fn rename(table: &mut Table, options: &Options, audit: &mut Audit) -> Result<()> {
    for (ours, theirs) in &options.columns {
        let sources: Vec<&Column> = theirs.as_slice().iter().map(|name| table.column("columns", name)).try_collect()?;
        let column = match sources.as_slice() {
            [source] => Column { name: ours.clone(), values: source.values.clone() },
            _ => Column::texts(
                ours,
                (0..table.rows()).map(|row| sources.iter().map(|source| source.text(row)).join("-")),
            ),
        };
        let sources = sources.iter().map(|source| source.name.clone()).collect_vec();
        if table.columns.iter().any(|other| other.name == *ours && !sources.contains(ours)) {
            return Err(Error::parameter(
                "columns",
                format!("the table already has a column {}. Choose another name.", quoted(ours)),
            ));
        }
        let position = table.columns.iter().position(|column| sources.contains(&column.name)).unwrap_or(0);
        table.columns.retain(|column| !sources.contains(&column.name));
        table.columns.insert(position, column);
        let accounts = audit.files.iter_mut().flat_map(|file| &mut file.columns);
        accounts
            .filter(|account| sources.contains(&account.meaning))
            .for_each(|account| account.meaning = ours.clone());
    }
    Ok(())
}

/// The table, and notes for the audit.
fn from_sheet(sheet: Sheet) -> Result<(Part, Vec<String>)> {
    let mut notes = Vec::new();
    let typed: Vec<_> = (0..sheet.columns.len()).into_par_iter().map(|index| column(&sheet, index)).collect();
    let mut part = Part { table: Table::default(), audit: sheet.audit.clone() };
    let has_twins = !sheet.names().map(str::to_lowercase).all_unique();
    for (typed, cells) in typed.into_iter().zip(&sheet.columns) {
        let (mut column, words) = typed?;
        if has_twins {
            column.name = unused_name(&cells.name, &part.table.columns);
        }
        if let Some(words) = words {
            notes.push(words.note(&column, &format!("{}, line {}", sheet.name, sheet.line(words.first_row))));
        }
        part.audit.column(&cells.name, &column.name, cells.unit.as_deref());
        part.table.columns.push(column);
    }
    Ok((part, notes))
}

/// A sheet's column, as numbers where that loses nothing.
pub(super) fn column(sheet: &Sheet, index: usize) -> Result<(Column, Option<Words>)> {
    let cells = &sheet.columns[index];
    if !mostly(cells.iter(), |cell| any_number(cell).is_some()) {
        return Ok((sheet.texts(index, &cells.name), None));
    }
    Ok(numbers(&cells.name, cells.iter(), sheet.decimal(index)?))
}

/// Whether at least half of the filled cells pass the test, judging by some two thousand of them.
pub(super) fn mostly<'a>(cells: impl Iterator<Item = &'a str>, test: impl Fn(&'a str) -> bool) -> bool {
    let step = cells.size_hint().0 / 2000 + 1;
    let mut cells = cells.peekable();
    let mut balance = 0;
    // Each stretch gives its first filled cell, so a column that is nearly empty is judged too.
    while cells.peek().is_some() {
        let mut stretch = cells.by_ref().take(step);
        balance += stretch.find(|cell| !is_missing(cell)).map_or(0, |cell| if test(cell) { 1 } else { -1 });
        stretch.for_each(drop);
    }
    balance >= 0
}

/// A column that mostly holds numbers. Words among them, and codes such as `007`, keep their text.
pub(super) fn numbers<'a>(
    name: &str,
    cells: impl Iterator<Item = &'a str> + Clone,
    decimal: Decimal,
) -> (Column, Option<Words>) {
    let (mut words, mut has_codes) = (None::<Words>, false);
    let number = |(row, cell): (usize, &str)| {
        has_codes |= is_code(cell);
        decimal.parse(cell).unwrap_or_else(|| {
            if !is_missing(cell) {
                words.get_or_insert(Words { count: 0, first_row: row }).count += 1;
            }
            f64::NAN
        })
    };
    let numbers: Vec<f64> = cells.clone().enumerate().map(number).collect();
    if words.is_none() && !has_codes {
        return (Column::numbers(name, numbers), None);
    }
    let texts = cells.zip(numbers).map(|(cell, number)| match number.is_nan() {
        true if is_missing(cell) => Cow::from(""),
        false if !cell.bytes().all(|byte| byte.is_ascii_digit()) => number.to_string().into(),
        _ => cell.into(),
    });
    (Column::texts(name, texts), words)
}

impl Words {
    pub fn first_row(&self) -> usize {
        self.first_row
    }

    pub fn note(&self, column: &Column, place: &str) -> String {
        format!(
            "Column {} holds numbers, but for {} of its cells, such as {} ({place}). Those rows are left out wherever it is used as a number.",
            quoted(&column.name),
            self.count,
            quoted(&column.text(self.first_row))
        )
    }
}
