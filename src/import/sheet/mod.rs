//! The one table reader: delimited text and workbooks, as people really save them.

mod builder;
mod delimited;
mod head;
mod lines;
mod marks;
mod numbers;
mod pieces;
mod separator;
mod totals;
mod workbook;

use std::sync::OnceLock;

pub use builder::{FEW_CELLS, MAX_CELLS};
pub use delimited::read_headless;
pub use head::{Head, Plan};
pub use lines::Lines;
pub use numbers::{Decimal, any_number, is_code, is_missing};

use super::{File, FileAudit, Options, unpack};
use crate::error::{Error, Result, quoted};

/// A table's cells as trimmed text, without the titles, empty rows and totals around them.
#[derive(Debug, Clone, Default)]
pub struct Sheet {
    /// The file's name, and for a workbook of several sheets the sheet's too.
    pub name: String,
    pub columns: Vec<Cells>,
    pub header_line: u64,
    /// The rows above the header, where trackers describe the recording.
    pub preamble: Vec<Vec<String>>,
    /// The format, and the rows counted so far. A reader adds its own findings.
    pub audit: FileAudit,
    pub lines: Lines,
    /// Rows that ended early, each with its number of cells.
    short_rows: Vec<(usize, usize)>,
    hints: marks::Hints,
    marks_shown: OnceLock<Vec<Decimal>>,
}

#[derive(Debug, Clone, Default)]
pub struct Cells {
    pub name: String,
    /// From a row of units under the header.
    pub unit: Option<String>,
    text: String,
    ends: Vec<u32>,
    decimal: OnceLock<marks::Verdict>,
}

impl Cells {
    #[inline]
    pub fn get(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |above| self.ends[above] as usize)..self.ends[row] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.ends.len()).map(|row| self.get(row))
    }

    #[inline]
    fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len() as u32);
    }

    fn reserve(&mut self, sizes: [usize; 2], times: f64) {
        let [bytes, rows] = sizes.map(|size| (1.1 * times * size as f64) as usize);
        self.text.reserve(bytes);
        self.ends.reserve(rows);
    }

    /// Makes room for `times` as much as there is with the `others`, since growing later would copy it all.
    fn append<'a>(&mut self, others: impl Iterator<Item = &'a Self> + Clone, times: f64) {
        let total = |size: fn(&Self) -> usize| size(self) + others.clone().map(size).sum::<usize>();
        self.reserve([total(|cells| cells.text.len()), total(|cells| cells.ends.len())], times);
        for other in others {
            let above = self.text.len() as u32;
            self.ends.extend(other.ends.iter().map(|end| end + above));
            self.text.push_str(&other.text);
        }
    }

    /// Frees a column that has been read, but for the rows that other columns consult.
    pub fn release(&mut self) {
        self.truncate(marks::ROWS_CONSULTED);
        self.ends.shrink_to_fit();
        self.text.shrink_to_fit();
    }

    fn truncate(&mut self, rows: usize) {
        self.ends.truncate(rows);
        self.text.truncate(self.ends.last().map_or(0, |end| *end as usize));
    }
}

/// The tables in a file: one for text, and one for each sheet of a workbook that holds any.
pub fn read(file: &File, options: &Options) -> Result<Vec<Sheet>> {
    Ok(read_cells(file, options)?.into_iter().map(|sheet| sheet.unwrapped(options).unwrap_or(sheet)).collect())
}

fn read_cells(file: &File, options: &Options) -> Result<Vec<Sheet>> {
    if unpack::is_zip(file) {
        return workbook::read(file, options, u64::MAX);
    }
    if file.bytes.start().starts_with(b"\xD0\xCF\x11\xE0") {
        return Err(Error::file(&file.name, "this is an old or encrypted Office file. Save it as .xlsx or CSV."));
    }
    Ok(vec![delimited::read_file(file, &Plan::default(), options)?])
}

impl Sheet {
    /// A spreadsheet that expects another separator puts each whole row into one cell, and saves it so.
    fn unwrapped(&self, options: &Options) -> Option<Self> {
        let [column] = &self.columns[..] else { return None };
        (column.name.matches([',', ';', '\t']).count() > 1).then_some(())?;
        let (mut text, mut line) = (String::new(), 1);
        for (own, row) in
            [(self.header_line, column.name.as_str())].into_iter().chain(self.lines.iter().zip(column.iter()))
        {
            text.extend((line..own).map(|_| "\n").chain([row]));
            line = own;
        }
        delimited::read(&self.name, &text, options).ok()
    }

    pub fn rows(&self) -> usize {
        self.lines.rows()
    }

    pub fn line(&self, row: usize) -> u64 {
        self.lines.get(row).unwrap_or_default()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// An error that names the file, the line and the column.
    pub fn error_at(&self, row: usize, column: usize, detail: impl std::fmt::Display) -> Error {
        let column = quoted(&self.columns[column].name);
        Error::file(&self.name, format!("line {}, column {column}: {detail}", self.line(row)))
    }

    /// Whether the last row, and no other, ends early.
    pub fn is_cut_off(&self) -> bool {
        matches!(self.short_rows[..], [(row, _)] if row > 0 && row + 1 == self.rows())
    }

    pub fn require_rows(&self) -> Result<()> {
        let detail = || format!("there are no rows under the header on line {}. Export it again.", self.header_line);
        if self.rows() == 0 { Err(Error::file(&self.name, detail())) } else { Ok(()) }
    }

    /// Fails if a row ends before `column`, as in a file that was cut off.
    pub fn require_whole(&self, column: usize) -> Result<()> {
        match self.short_rows.iter().find(|(_, cells)| *cells <= column) {
            Some(&(row, cells)) => {
                let expected = self.columns.len();
                Err(self.error_at(
                    row,
                    column,
                    format!("the row ends after {cells} of {expected} cells. Complete or remove it."),
                ))
            }
            None => Ok(()),
        }
    }
}
