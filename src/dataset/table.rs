//! Named columns of numbers or text.

use std::borrow::Cow;
use std::cmp::Ordering;

use indexmap::IndexSet;

use super::csv::{Cell, Csv};
use crate::error::{Error, Result, quoted, suggest};

#[derive(Debug, Clone, Default)]
pub struct Table {
    pub columns: Vec<Column>,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub values: Values,
}

#[derive(Debug, Clone)]
pub enum Values {
    /// NaN marks a missing number.
    Numbers(Vec<f64>),
    /// The empty string marks missing text.
    Texts(Texts),
}

/// A column of text that stores each distinct value once.
#[derive(Debug, Clone, Default)]
pub struct Texts {
    levels: IndexSet<String, foldhash::fast::RandomState>,
    codes: Vec<u32>,
}

impl Texts {
    pub fn push(&mut self, text: &str) {
        // Neighbouring rows mostly agree, which saves the hashing.
        let code = match self.codes.last() {
            Some(&last) if self.levels[last as usize] == text => last,
            _ => self.levels.get_index_of(text).unwrap_or_else(|| self.levels.insert_full(text.into()).0) as u32,
        };
        self.codes.push(code);
    }

    pub fn get(&self, row: usize) -> &str {
        &self.levels[self.codes[row] as usize]
    }

    /// Each row's position in [`Self::levels`].
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The distinct values, in order of first appearance.
    pub fn levels(&self) -> impl ExactSizeIterator<Item = &str> {
        self.levels.iter().map(String::as_str)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut column = Self::default();
        texts.into_iter().for_each(|text| column.push(text.as_ref()));
        column
    }
}

impl Column {
    pub fn numbers(name: impl Into<String>, numbers: Vec<f64>) -> Self {
        Self { name: name.into(), values: Values::Numbers(numbers) }
    }

    pub fn texts<S: AsRef<str>>(name: impl Into<String>, texts: impl IntoIterator<Item = S>) -> Self {
        Self { name: name.into(), values: Values::Texts(texts.into_iter().collect()) }
    }

    pub fn rows(&self) -> usize {
        match &self.values {
            Values::Numbers(numbers) => numbers.len(),
            Values::Texts(texts) => texts.codes.len(),
        }
    }

    /// The cell as text, which is empty where the value is missing.
    pub fn text(&self, row: usize) -> Cow<'_, str> {
        match &self.values {
            Values::Numbers(numbers) if numbers[row].is_nan() => "".into(),
            Values::Numbers(numbers) => numbers[row].to_string().into(),
            Values::Texts(texts) => texts.get(row).into(),
        }
    }

    /// The cell as a number, which is NaN where it holds none.
    pub fn number(&self, row: usize) -> f64 {
        match &self.values {
            Values::Numbers(numbers) => numbers[row],
            Values::Texts(texts) => finite_number(texts.get(row)).unwrap_or(f64::NAN),
        }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        match &self.values {
            Values::Numbers(numbers) => Self::numbers(&self.name, rows.iter().map(|&row| numbers[row]).collect()),
            Values::Texts(texts) => Self::texts(&self.name, rows.iter().map(|&row| texts.get(row))),
        }
    }
}

impl Table {
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::rows)
    }

    /// The column of that name, or else of that name in another case or spacing.
    pub fn find(&self, name: &str) -> Option<&Column> {
        let exact = self.columns.iter().find(|column| column.name == name);
        exact.or_else(|| self.columns.iter().find(|column| simplified(&column.name) == simplified(name)))
    }

    /// The column that `parameter` names, or an error that offers the nearest one.
    pub fn column(&self, parameter: &str, name: &str) -> Result<&Column> {
        self.find(name).ok_or_else(|| {
            let advice = suggest(name, self.columns.iter().map(|column| column.name.as_str()));
            Error::parameter(parameter, format!("there is no column {}. {advice}", quoted(name)))
        })
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self { columns: self.columns.iter().map(|column| column.select(rows)).collect() }
    }

    /// Tables one below another, with columns matched by name. A table that lacks a column leaves it missing.
    pub fn stack(mut tables: Vec<Self>) -> Self {
        if tables.len() == 1 {
            return tables.remove(0);
        }
        let mut names: Vec<&str> = Vec::new();
        for table in &tables {
            let earlier: Vec<String> = names.iter().map(|name| simplified(name)).collect();
            let all = table.columns.iter().map(|column| column.name.as_str());
            names.extend(all.filter(|name| !earlier.contains(&simplified(name))));
        }
        let stacked = names.into_iter().map(|name| {
            let parts: Vec<_> = tables.iter().map(|table| (table.find(name), table.rows())).collect();
            let cells = parts.iter().flat_map(|&(column, rows)| (0..rows).map(move |row| (column, row)));
            if parts.iter().filter_map(|part| part.0).all(|column| matches!(column.values, Values::Numbers(_))) {
                Column::numbers(name, cells.map(|(column, row)| column.map_or(f64::NAN, |c| c.number(row))).collect())
            } else {
                Column::texts(name, cells.map(|(column, row)| column.map(|c| c.text(row)).unwrap_or_default()))
            }
        });
        Self { columns: stacked.collect() }
    }

    pub fn to_csv(&self) -> Csv {
        let mut csv = Csv::new(self.columns.iter().map(|column| column.name.as_str()));
        for row in 0..self.rows() {
            csv.row(self.columns.iter().map(|column| match &column.values {
                Values::Numbers(numbers) => Cell::Number(numbers[row]),
                Values::Texts(texts) => texts.get(row).into(),
            }));
        }
        csv
    }

    pub fn memory(&self) -> usize {
        let of_column = |column: &Column| match &column.values {
            Values::Numbers(numbers) => 8 * numbers.len(),
            Values::Texts(texts) => 4 * texts.codes.len() + texts.levels().map(|level| level.len() + 48).sum::<usize>(),
        };
        self.columns.iter().map(of_column).sum()
    }
}

pub(super) fn finite_number(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|number: &f64| number.is_finite())
}

/// A name without case, spaces or punctuation, so that `Onset (ms)` equals `onset_ms`.
pub fn simplified(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Numbers by value, then everything else by its characters.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    let value = |text| finite_number(text).unwrap_or(f64::INFINITY);
    value(a).total_cmp(&value(b)).then_with(|| a.cmp(b))
}
