//! Numbers as spreadsheets around the world write them.

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Sheet;
use super::marks::ROWS_CONSULTED;
use crate::dataset::Column;
use crate::error::{Result, quoted};

const MISSING: [&str; 12] = ["", ".", "-", "–", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    #[serde(alias = ".")]
    Point,
    #[serde(alias = ",")]
    Comma,
}

#[inline]
pub fn is_missing(cell: &str) -> bool {
    let may_be = !matches!(cell.as_bytes(), [b'0'..=b'9' | b'A'..=b'M' | b'O'..=b'm' | b'o'..=b'z', ..]);
    may_be && MISSING.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}

/// The number in a cell that stands alone, with either decimal mark.
pub fn any_number(cell: &str) -> Option<f64> {
    Decimal::Point.parse(cell).or_else(|| Decimal::Comma.parse(cell))
}

pub fn looks_numeric(cell: &str) -> bool {
    any_number(cell).is_some()
}

/// Digits that a number would not give back: leading zeros, or more than a float holds.
#[inline]
pub fn is_code(cell: &str) -> bool {
    (cell.len() > 15 || (cell.len() > 1 && cell.starts_with('0'))) && cell.bytes().all(|byte| byte.is_ascii_digit())
}

impl Decimal {
    fn mark(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    /// The finite number in `cell`, whose thousands may be grouped.
    #[inline]
    pub fn parse(self, cell: &str) -> Option<f64> {
        self.parse_short(cell.as_bytes()).or_else(|| self.parse_any(cell))
    }

    /// Up to 15 digits and their power of ten are exact as floats, so one division rounds correctly.
    #[inline]
    fn parse_short(self, cell: &[u8]) -> Option<f64> {
        const POWERS: [f64; 15] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
        let mark = self.mark() as u8;
        let (sign, digits) = cell.strip_prefix(b"-").map_or((1.0, cell), |digits| (-1.0, digits));
        if digits.len() > POWERS.len() || !digits.last()?.is_ascii_digit() {
            return None;
        }
        let (mut value, mut decimals) = (0_i64, 0);
        for (position, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => value = 10 * value + i64::from(byte - b'0'),
                _ if byte == mark && decimals == 0 => decimals = digits.len() - position - 1,
                _ => return None,
            }
        }
        Some(sign * value as f64 / POWERS[decimals])
    }

    fn parse_any(self, cell: &str) -> Option<f64> {
        let plain = if self == Self::Point || !cell.contains('.') { fast_float2::parse(cell).ok() } else { None };
        plain.or_else(|| self.parse_decorated(cell)).filter(|number: &f64| number.is_finite())
    }

    fn parse_decorated(self, cell: &str) -> Option<f64> {
        let (mark, grouper) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let cell = cell.strip_suffix("px").or(cell.strip_suffix("ms")).unwrap_or(cell).trim_end();
        let (sign, digits) = cell.strip_prefix(['-', '−']).map_or(("", cell), |digits| ("-", digits));
        if !digits.starts_with(|c: char| c.is_ascii_digit() || c == mark) {
            return None;
        }
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let groups: Vec<&str> = whole.split([grouper, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let well_grouped = groups.len() == 1
            || (groups[0].len() <= 3
                && !groups[0].starts_with('0')
                && groups[1..].iter().all(|group| group.len() == 3)
                && groups.iter().flat_map(|group| group.bytes()).all(|byte| byte.is_ascii_digit()));
        let mark = if fraction.is_empty() { "" } else { "." };
        well_grouped.then(|| fast_float2::parse(format!("{sign}{}{mark}{fraction}", groups.concat())).ok())?
    }
}

impl Sheet {
    /// The column's numbers, with NaN where one is missing. Any other cell is an error.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        self.require_whole(column)?;
        const BLOCK: usize = 1 << 15;
        // Worked out once, here, and not by every thread.
        self.decimal(column)?;
        let mut numbers = vec![0.0; self.rows()];
        let fill = |(number, block): (usize, &mut [f64])| {
            let read = self.numbers_at(column, number * BLOCK..number * BLOCK + block.len());
            read.map(|read| block.copy_from_slice(&read)).err()
        };
        numbers.par_chunks_mut(BLOCK).enumerate().find_map_first(fill).map_or(Ok(numbers), Err)
    }

    /// The numbers in some rows. One that ends early has none.
    pub fn numbers_at(&self, column: usize, rows: impl Iterator<Item = usize>) -> Result<Vec<f64>> {
        let decimal = self.decimal(column)?;
        let mut numbers = Vec::with_capacity(rows.size_hint().0);
        for row in rows {
            let cell = self.columns[column].get(row);
            numbers.push(decimal.parse(cell).or_else(|| is_missing(cell).then_some(f64::NAN)).ok_or_else(|| {
                let cure = match looks_numeric(cell) {
                    true => "Use one decimal mark throughout, or set the option `decimal`.",
                    false => "Correct the cell, or empty it to leave the row out.",
                };
                self.error_at(row, column, format!("{} is not a number. {cure}", quoted(cell)))
            })?);
        }
        Ok(numbers)
    }

    /// A column that is only carried along. Measurements, which are mostly distinct, take less room as numbers.
    pub fn carried(&self, column: usize, name: &str) -> Column {
        let some = self.columns[column].iter().take(ROWS_CONSULTED);
        let is_measurement = self.rows() > ROWS_CONSULTED && {
            let written = some.unique().filter(|cell| !is_missing(cell)).collect_vec();
            // Words 1.1 and 1.10 of a text would become one.
            let mut values = written.iter().map(|cell| any_number(cell).filter(|_| !is_code(cell)).map(f64::to_bits));
            written.len() > ROWS_CONSULTED / 5 && !values.clone().contains(&None) && values.all_unique()
        };
        if is_measurement { self.numbers_or_texts(column, name) } else { self.texts(column, name) }
    }

    pub fn numbers_or_texts(&self, column: usize, name: &str) -> Column {
        let numbers = self.certain_decimal(column).and_then(|_| self.numbers(column).ok());
        numbers.map_or_else(|| self.texts(column, name), |numbers| Column::numbers(name, numbers))
    }

    /// The column as written, except that a column of numbers loses its local marks, and NA is missing.
    pub fn texts(&self, column: usize, name: &str) -> Column {
        let cells =
            self.columns[column].iter().map(|cell| if matches!(cell, "NA" | "NaN" | "#N/A") { "" } else { cell });
        let is_local = |cell: &str| cell.contains([',', '.', '\u{a0}', '\u{202f}']);
        let text = &self.columns[column].text;
        let may_be_local = !text.is_ascii()
            || text.contains(',')
            || (text.contains('.') && self.certain_decimal(column) != Some(Decimal::Point));
        let local_numbers = may_be_local
            && cells.clone().all(|cell| cell.is_empty() || looks_numeric(cell))
            && cells.clone().any(is_local);
        let Some(decimal) = local_numbers.then(|| self.certain_decimal(column)).flatten() else {
            return Column::texts(name, cells);
        };
        Column::texts(
            name,
            cells.map(|cell| match decimal.parse(cell) {
                // A float would round a time in nanoseconds.
                Some(1e15..) if !cell.contains([decimal.mark(), 'e', 'E']) => {
                    cell.replace(|c: char| !c.is_ascii_digit(), "").into()
                }
                // "1.10" and "01" may be names, so what is already plain stays as it is.
                Some(number) if cell.parse() != Ok(number) => number.to_string().into(),
                _ => std::borrow::Cow::from(cell),
            }),
        )
    }
}
