//! Writing CSV in which users' text stays text, in a spreadsheet too.

use std::borrow::Cow;
use std::io::Write;

use rayon::prelude::*;

use super::table::finite_number;

/// The decimals that [`rounded`] keeps, as a factor.
const SCALE: u64 = 10_000_000;

/// A spreadsheet runs a cell that starts with one of these, unless an apostrophe stands before it.
pub const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct Csv {
    bytes: Vec<u8>,
}

pub enum Cell<'a> {
    Text(Cow<'a, str>),
    /// Written as an empty cell unless it is finite.
    Number(f64),
    Written(&'a Written),
}

/// Text that is made safe once, to be written many times.
pub struct Written(Vec<u8>);

impl Written {
    pub fn new(text: &str) -> Self {
        let mut bytes = Vec::new();
        write_text(text, &mut bytes);
        Self(bytes)
    }
}

/// To seven decimals, which makes a table half the size and several times quicker to write.
#[inline]
pub fn rounded(number: f64) -> f64 {
    if number.abs() < 1e8 { scaled(number) as f64 / SCALE as f64 } else { number }
}

#[inline]
fn scaled(number: f64) -> i64 {
    (number * SCALE as f64 + 0.5_f64.copysign(number)) as i64
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    let guard = if text.starts_with(FORMULA_STARTS) && finite_number(text).is_none() { "'" } else { "" };
    if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        out.extend(format!("\"{guard}{}\"", text.replace('"', "\"\"")).bytes());
    } else {
        out.extend_from_slice(guard.as_bytes());
        out.extend_from_slice(text.as_bytes());
    }
}

/// The shortest digits that give the number back, as `Display` writes them.
#[inline]
fn write_number(number: f64, out: &mut Vec<u8>) {
    if number.abs() < 1e8 && rounded(number) == number {
        let units = scaled(number);
        let (mut whole, mut fraction) = (units.unsigned_abs() / SCALE, units.unsigned_abs() % SCALE);
        // The point stands at a fixed place, with the digits growing away from it.
        const POINT: usize = 10;
        let (mut digits, mut start, mut end) = ([b'.'; 18], POINT, POINT);
        while start == POINT || whole > 0 {
            start -= 1;
            digits[start] = b'0' + (whole % 10) as u8;
            whole /= 10;
        }
        if units < 0 {
            start -= 1;
            digits[start] = b'-';
        }
        if fraction > 0 {
            for digit in digits[POINT + 1..].iter_mut().rev() {
                *digit = b'0' + (fraction % 10) as u8;
                fraction /= 10;
            }
            end = digits.iter().rposition(|digit| *digit != b'0').unwrap_or(POINT) + 1;
        }
        out.extend_from_slice(&digits[start..end]);
    } else if number.is_finite() {
        write!(out, "{number}").expect("memory takes any number");
    }
}

/// Adds a row of mixed types to a [`Csv`]: `row!(csv, name, 3, 0.5)`.
#[macro_export]
macro_rules! row {
    ($csv:expr, $($cell:expr),+ $(,)?) => {
        $csv.row([$($crate::dataset::csv::Cell::from($cell)),+])
    };
}

impl Csv {
    pub fn new<'a>(header: impl IntoIterator<Item = &'a str>) -> Self {
        let mut csv = Self { bytes: Vec::new() };
        csv.row(header.into_iter().map(Cell::from));
        csv
    }

    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) {
        let (start, out) = (self.bytes.len(), &mut self.bytes);
        for cell in cells {
            match cell {
                Cell::Text(text) => write_text(&text, out),
                Cell::Number(number) => write_number(number, out),
                Cell::Written(text) => out.extend_from_slice(&text.0),
            }
            out.push(b',');
        }
        out.truncate(start.max(out.len().saturating_sub(1)));
        // Readers skip a line with nothing on it.
        out.extend_from_slice(if out.len() == start { b"\"\"\n" } else { b"\n" });
    }

    /// Adds the rows that `write` makes for each of `0..count`, in that order. A thread takes `together` at a time.
    pub fn extend_in_parallel(&mut self, count: usize, together: usize, write: impl Fn(usize, &mut Self) + Sync) {
        let mut parts: Vec<Self> = (0..32).map(|_| Self { bytes: Vec::new() }).collect();
        for first in (0..count).step_by(together * parts.len()) {
            parts.par_iter_mut().enumerate().for_each(|(number, part)| {
                let start = first + number * together;
                part.bytes.clear();
                (start..count.min(start + together)).for_each(|item| write(item, part));
            });
            parts.iter().for_each(|part| self.bytes.extend_from_slice(&part.bytes));
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

macro_rules! cell_from {
    ($($source:ty => |$value:ident| $cell:expr;)+) => {$(
        impl<'a> From<$source> for Cell<'a> {
            fn from($value: $source) -> Self {
                $cell
            }
        }
    )+};
}

cell_from! {
    &'a str => |text| Self::Text(text.into());
    &'a String => |text| Self::Text(text.into());
    String => |text| Self::Text(text.into());
    Cow<'a, str> => |text| Self::Text(text);
    f64 => |number| Self::Number(number);
    Option<f64> => |number| Self::Number(number.unwrap_or(f64::NAN));
    usize => |count| Self::Number(count as f64);
    bool => |flag| Self::Text(flag.to_string().into());
}
