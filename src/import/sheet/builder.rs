//! Finds the header among a file's first rows, and collects the rows below it.

use itertools::Itertools;
use rayon::prelude::*;

use super::delimited::CELLS_A_BYTE;
use super::marks::Hints;
use super::numbers::{is_missing, looks_numeric};
use super::totals::is_footer;
use super::{Cells, Plan, Sheet};
use crate::dataset::csv::FORMULA_STARTS;
use crate::dataset::{is_same, simplified};
use crate::error::{Code, Error, Result};
use crate::import::FileAudit;

/// The header is sought among this many rows that are not empty.
pub const ROWS_SEARCHED: usize = 100;
const MAX_COLUMNS: usize = 100_000;
pub const MAX_CELLS: usize = 500_000_000;
/// Up to this many cells, it does not matter how few are filled.
pub const FEW_CELLS: usize = 16_000_000;
const UNITS: [&str; 18] = [
    "ms", "msec", "s", "sec", "us", "µs", "μs", "ns", "px", "pixel", "pixels", "deg", "mm", "cm", "m", "g", "kg", "hz",
];

type Row = (u64, Vec<String>);

pub struct Builder<'a> {
    sheet: Sheet,
    plan: &'a Plan,
    savings: Savings,
    most_cells: usize,
    /// The rows so far, until the header is found.
    waiting: Vec<Row>,
    /// Rows that look like a footer, and are one if no data follows.
    doubtful: Vec<Row>,
    repeated: usize,
}

/// The plan, once the header says where its columns are.
#[derive(Clone, Default)]
struct Savings {
    /// The cell of a row that each of the sheet's columns takes.
    kept: Option<Vec<usize>>,
    /// Among the sheet's columns.
    repeats: Option<(usize, Vec<usize>)>,
}

impl<'a> Builder<'a> {
    /// `most_cells` is as many as a file of this size can be meant to have.
    pub fn new(name: String, format: &str, hints: Hints, most_cells: usize, plan: &'a Plan) -> Self {
        let audit = FileAudit { name: name.clone(), format: format.into(), ..FileAudit::default() };
        Self {
            sheet: Sheet { audit, name, hints, ..Sheet::default() },
            plan,
            savings: Savings::default(),
            most_cells: if hints.is_accepted { MAX_CELLS } else { most_cells.clamp(FEW_CELLS, MAX_CELLS) },
            waiting: Vec::new(),
            doubtful: Vec::new(),
            repeated: 0,
        }
    }

    pub fn name(&self) -> &str {
        &self.sheet.name
    }

    /// An empty builder for `size` bytes of rows that follow these, which took `before`, once the header is known.
    pub fn continuation(&self, size: usize, before: usize) -> Option<Self> {
        let mut next = Self::new(String::new(), "", Hints::default(), 0, self.plan);
        next.name_columns(self.sheet.names().map(String::from).collect());
        (next.savings, next.most_cells) = (self.savings.clone(), CELLS_A_BYTE * size);
        for (cells, earlier) in next.sheet.columns.iter_mut().zip(&self.sheet.columns) {
            cells.reserve([earlier.text.len(), earlier.ends.len()], size as f64 / before as f64);
        }
        next.sheet.header_line = self.sheet.header_line;
        (!self.sheet.columns.is_empty()).then_some(next)
    }

    /// Takes in its continuations, each with the lines that it covered, and makes room for `times` as many rows. Gives
    /// the lines covered in all, or `None` if the rows must be read in one go.
    pub fn append(&mut self, mut lines: u64, rest: Vec<(Self, u64)>, times: f64) -> Option<u64> {
        for (next, covered) in &rest {
            let (rows, sheet) = (self.sheet.rows(), &mut self.sheet);
            if !self.doubtful.is_empty() || (rows + next.sheet.rows()) * sheet.columns.len() > self.most_cells {
                return None;
            }
            sheet.short_rows.extend(next.sheet.short_rows.iter().map(|&(row, cells)| (rows + row, cells)));
            sheet.lines.append(&next.sheet.lines, lines);
            sheet.audit.left_out.merge(&next.sheet.audit.left_out);
            (self.doubtful, self.repeated) = (next.doubtful.clone(), self.repeated + next.repeated);
            lines += covered;
        }
        self.sheet.columns.par_iter_mut().enumerate().for_each(|(column, cells)| {
            cells.append(rest.iter().map(|(next, _)| &next.sheet.columns[column]), times);
        });
        Some(lines)
    }

    /// Names the columns of a table that has no header.
    pub fn name_columns(&mut self, names: Vec<String>) {
        self.sheet.columns = names.into_iter().map(|name| Cells { name, ..Cells::default() }).collect();
    }

    /// Adds a row of `count` cells. `row` is room to work in, which a caller may use again.
    #[inline(always)]
    pub fn push<'c>(
        &mut self,
        line: u64,
        count: usize,
        cell: impl Fn(usize) -> &'c str,
        row: &mut Vec<&'c str>,
    ) -> Result<()> {
        row.clear();
        match &self.savings.kept {
            Some(kept) => row.extend(
                kept[..kept.partition_point(|column| *column < count)].iter().map(|&column| cleaned(cell(column))),
            ),
            None => row.extend((0..count).map(|column| cleaned(cell(column)))),
        }
        if self.sheet.columns.is_empty() {
            self.push_above_header(line, row)
        } else {
            self.push_below_header(line, row)
        }
    }

    fn push_above_header(&mut self, line: u64, row: &[&str]) -> Result<()> {
        if row.len() > MAX_COLUMNS {
            let detail = format!("{}: line {line} has more than the limit of {MAX_COLUMNS} columns.", self.sheet.name);
            return Err(Error::new(Code::TooLarge, detail));
        }
        if row.iter().any(|cell| !cell.is_empty()) {
            self.waiting.push((line, row.iter().copied().map(String::from).collect()));
        }
        if self.waiting.len() == ROWS_SEARCHED { self.settle_header() } else { Ok(()) }
    }

    /// The sheet, or none if every row was empty.
    pub fn finish(mut self) -> Result<Option<Sheet>> {
        if !self.waiting.is_empty() {
            self.settle_header()?;
        }
        self.sheet.audit.left_out.add("totals_or_footer", self.doubtful.len());
        self.sheet.audit.left_out.add("further_row_of_an_event", self.repeated);
        self.sheet.audit.rows_read = self.sheet.rows() + self.sheet.audit.left_out.total();
        // A separator at the end of each row makes a column with neither name nor values.
        self.sheet.columns.retain(|column| !column.name.is_empty() || !column.text.is_empty());
        for (index, column) in self.sheet.columns.iter_mut().enumerate().filter(|(_, column)| column.name.is_empty()) {
            column.name = format!("column_{}", index + 1);
        }
        self.sheet.drop_full_totals();
        Ok((!self.sheet.columns.is_empty()).then_some(self.sheet))
    }

    fn settle_header(&mut self) -> Result<()> {
        let mut rows = std::mem::take(&mut self.waiting);
        let mut below = rows.split_off(header_position(&rows));
        let (line, mut names) = below.remove(0);
        // R's write.table numbers its rows, and gives that column no heading.
        let numbered =
            |(index, (_, cells)): (usize, &Row)| cells.len() == names.len() + 1 && cells[0] == (index + 1).to_string();
        if below.len() > 1 && below.iter().enumerate().all(numbered) {
            names.insert(0, String::new());
        }
        self.sheet.preamble = rows.into_iter().map(|(_, cells)| cells).collect();
        self.sheet.header_line = line;
        self.name_columns(names);
        if below.len() > 1 && is_units_row(&below[0].1) {
            for (column, unit) in self.sheet.columns.iter_mut().zip(below.remove(0).1) {
                column.unit = Some(simplified(&unit)).filter(|unit| !unit.is_empty());
            }
            self.sheet.audit.left_out.add("row_of_units", 1);
        }
        self.settle_plan();
        below
            .iter()
            .try_for_each(|(line, cells)| self.push(*line, cells.len(), |column| &cells[column], &mut Vec::new()))
    }

    fn settle_plan(&mut self) {
        let (Plan { unused, repeats }, columns) = (self.plan, &mut self.sheet.columns);
        if !unused.is_empty() {
            self.savings.kept = Some(columns.iter().positions(|cells| !unused.contains(&cells.name)).collect());
            columns.retain(|cells| !unused.contains(&cells.name));
        }
        self.savings.repeats = repeats.as_ref().and_then(|(time, same)| {
            let same = columns.iter().positions(|cells| same.contains(&cells.name)).collect();
            Some((columns.iter().position(|cells| cells.name == *time)?, same))
        });
    }

    fn is_repeat(&self, row: &[&str]) -> bool {
        let (Some((time, same)), Some(above)) = (&self.savings.repeats, self.sheet.rows().checked_sub(1)) else {
            return false;
        };
        let before = |column: usize| self.sheet.columns[column].get(above);
        row.len() == self.sheet.columns.len()
            && (row[*time].len(), row[*time]) >= (before(*time).len(), before(*time))
            && same.iter().all(|&column| is_same(row[column], before(column)))
    }

    fn push_below_header(&mut self, line: u64, row: &[&str]) -> Result<()> {
        if self.is_repeat(row) {
            self.repeated += 1;
            return Ok(());
        }
        let cells = row.iter().copied();
        let mut filled = cells.clone().filter(|cell| !cell.is_empty());
        let Some(first) = filled.next() else {
            self.sheet.audit.left_out.add("empty_row", 1);
            return Ok(());
        };
        // In a table with no header, a row's position may be its time.
        if is_missing(first)
            && self.sheet.header_line > 0
            && self.sheet.columns.len() > 1
            && filled.clone().all(is_missing)
        {
            self.sheet.audit.left_out.add("empty_row", 1);
        } else if row.len() == self.sheet.columns.len()
            && cells.clone().zip(self.sheet.names()).all(|(a, b)| is_same(a, b))
        {
            self.sheet.audit.left_out.add("repeated_header", 1);
        } else if is_footer(first, filled)
            && cells.clone().filter(|cell| !cell.is_empty()).count() < self.sheet.columns.len()
        {
            self.doubtful.push((line, cells.map(String::from).collect()));
        } else {
            if !self.doubtful.is_empty() {
                let doubtful = std::mem::take(&mut self.doubtful);
                doubtful
                    .iter()
                    .try_for_each(|(line, cells)| self.store(*line, &cells.iter().map(String::as_str).collect_vec()))?;
            }
            self.store(line, row)?;
        }
        Ok(())
    }

    fn store(&mut self, line: u64, row: &[&str]) -> Result<()> {
        let sheet = &mut self.sheet;
        let width = sheet.columns.len();
        if sheet.rows() * width > self.most_cells {
            let detail = format!(
                "{}: line {line} takes its {width} columns past {} cells, the limit for a file of this size. Remove \
                 empty columns, or split it.",
                sheet.name, self.most_cells
            );
            return Err(Error::new(Code::TooLarge, detail));
        }
        sheet.columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
        if let Some(extra) = row.iter().skip(width).position(|cell| !cell.is_empty()) {
            let detail = format!(
                "line {line}, column {}: the row has more cells than the {width} names on line {}. Put quotes around \
                 cells that hold the separator, or name the column.",
                width + extra + 1,
                sheet.header_line
            );
            return Err(Error::file(&sheet.name, detail));
        }
        if row.len() < width {
            sheet.columns[row.len()..].iter_mut().for_each(|column| column.push(""));
            sheet.short_rows.push((sheet.rows(), row.len()));
        }
        sheet.lines.push(line);
        Ok(())
    }
}

/// A cell without spaces around it, or the apostrophe that keeps a spreadsheet from running it.
#[inline(always)]
fn cleaned(cell: &str) -> &str {
    let is_clean = matches!(cell.as_bytes(), [] | [b'('..=b'~'] | [b'('..=b'~', .., b'!'..=b'~']);
    if is_clean { cell } else { trimmed(cell) }
}

#[inline(never)]
fn trimmed(cell: &str) -> &str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(cell)
}

/// The header has the most distinct words, and comes no later than the first of the fullest rows.
fn header_position(rows: &[Row]) -> usize {
    let counts: Vec<(usize, usize)> = rows
        .iter()
        .map(|(_, cells)| {
            let distinct: Vec<&String> = cells.iter().filter(|cell| !cell.is_empty()).unique().collect();
            (distinct.iter().filter(|cell| !looks_numeric(cell) && !is_missing(cell)).count(), distinct.len())
        })
        .collect();
    let fullest = counts.iter().map(|count| count.1).max().unwrap_or(0);
    let last = counts.iter().position(|count| count.1 == fullest).unwrap_or(0);
    // A title has words too, but is far narrower than the table.
    (0..=last)
        .rev()
        .filter(|&row| 2 * counts[row].1 > fullest || counts[row].0 > 2)
        .max_by_key(|&row| counts[row])
        .unwrap_or(0)
}

fn is_units_row(cells: &[String]) -> bool {
    let is_unit = |cell: &&String| UNITS.contains(&simplified(cell).as_str());
    let filled = || cells.iter().filter(|cell| !is_missing(cell));
    // "m" and "s" alone could as well be data.
    filled().filter(is_unit).any(|cell| cell.len() > 1)
        && 2 * filled().filter(is_unit).count() >= filled().count()
        && !filled().any(|cell| looks_numeric(cell))
}
