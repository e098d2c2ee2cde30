//! Writing CSV in which users' text stays text, in a spreadsheet too.

use std::borrow::Cow;
use std::fmt::Write;

use super::table::finite_number;

const IN_MEMORY: &str = "rows of any length can be written to memory";

/// A spreadsheet runs a cell that starts with one of these, unless an apostrophe stands before it.
pub const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct Csv {
    writer: csv::Writer<Vec<u8>>,
    field: String,
}

pub enum Cell<'a> {
    Text(Cow<'a, str>),
    /// Written as an empty cell unless it is finite.
    Number(f64),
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
        let writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        let mut csv = Self { writer, field: String::new() };
        csv.row(header.into_iter().map(Cell::from));
        csv
    }

    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) {
        for cell in cells {
            self.field.clear();
            match cell {
                Cell::Text(text) if text.starts_with(FORMULA_STARTS) && finite_number(&text).is_none() => {
                    self.field.extend(["'", &text]);
                }
                Cell::Text(text) => self.field.push_str(&text),
                // Whole numbers are common, and three times quicker to write as such.
                Cell::Number(number) if number.abs() < 1e15 && number == number as i64 as f64 => {
                    write!(self.field, "{}", number as i64).expect(IN_MEMORY)
                }
                Cell::Number(number) if number.is_finite() => write!(self.field, "{number}").expect(IN_MEMORY),
                Cell::Number(_) => {}
            }
            self.writer.write_field(&self.field).expect(IN_MEMORY);
        }
        self.writer.write_record(None::<&[u8]>).expect(IN_MEMORY);
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.writer.into_inner().expect(IN_MEMORY)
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
