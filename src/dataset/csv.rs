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
        let (whole, fraction) = (units.unsigned_abs() / SCALE, units.unsigned_abs() % SCALE);
        if units < 0 {
            out.push(b'-');
        }
        let (digits, zeros) = (eight_digits(whole), u64::from_ne_bytes([b'0'; 8]));
        let leading = (digits.trailing_zeros() / 8).min(7);
        write_start((digits | zeros) >> (8 * leading), 8 - leading, out);
        if fraction > 0 {
            // The first of eight digits is a zero, and gives its place to the point.
            let digits = eight_digits(fraction);
            write_start((digits | zeros) - u64::from(b'0' - b'.'), 8 - digits.leading_zeros() / 8, out);
        }
    } else if (1e-4..1e15).contains(&number.abs()) && number.fract() != 0.0 {
        // In this range JSON has the same digits, several times sooner.
        serde_json::to_writer(out, &number).expect("memory takes any number");
    } else if number.is_finite() {
        write!(out, "{number}").expect("memory takes any number");
    }
}

/// A digit a byte, the first in the lowest, by halving all parts at once.
#[inline]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((twos - 10 * tens) << 8)
}

/// Copying all eight bytes is quicker than copying some.
#[inline]
fn write_start(bytes: u64, count: u32, out: &mut Vec<u8>) {
    let end = out.len() + count as usize;
    out.extend_from_slice(&bytes.to_le_bytes());
    out.truncate(end);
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

    #[inline]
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
