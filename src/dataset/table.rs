//! Named columns of numbers or text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::csv::{Cell, Csv};
use super::levels::Levels;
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
    levels: Levels,
    codes: Vec<u32>,
}

impl Texts {
    fn with_room(rows: usize) -> Self {
        Self { codes: Vec::with_capacity(rows), ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        // Neighbouring rows mostly agree, which saves the hashing.
        let code = match self.codes.last() {
            Some(&last) if is_same(&self.levels[last], text) => last,
            _ => self.levels.code_of(text),
        };
        self.codes.push(code);
    }

    fn push_repeated(&mut self, text: &str, count: usize) {
        if count > 0 {
            let code = self.levels.code_of(text);
            self.codes.resize(self.codes.len() + count, code);
        }
    }

    /// Adds the cells of `other` that have these codes, looking each distinct one up once.
    fn extend_from(&mut self, other: &Self, codes: impl Iterator<Item = u32>) {
        let mut own = vec![None; other.levels().len()];
        codes.for_each(|code| {
            let code = *own[code as usize].get_or_insert_with(|| self.levels.code_of(&other.levels[code]));
            self.codes.push(code);
        });
    }

    #[inline]
    pub fn get(&self, row: usize) -> &str {
        &self.levels[self.codes[row]]
    }

    /// Each row's position in [`Self::levels`].
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The distinct values, in order of first appearance.
    pub fn levels(&self) -> impl ExactSizeIterator<Item = &str> {
        self.levels.iter()
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let texts = texts.into_iter();
        let mut column = Self::with_room(texts.size_hint().0);
        texts.for_each(|text| column.push(text.as_ref()));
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

    /// Each text, as many times as its count says.
    pub fn repeated<S: AsRef<str>>(name: impl Into<String>, runs: impl IntoIterator<Item = (S, usize)>) -> Self {
        let mut texts = Texts::default();
        runs.into_iter().for_each(|(text, count)| texts.push_repeated(text.as_ref(), count));
        texts.codes.shrink_to_fit();
        Self { name: name.into(), values: Values::Texts(texts) }
    }

    /// A number that two cells of this column share only if they are the same.
    #[inline]
    pub fn code(&self, row: usize) -> u64 {
        match &self.values {
            Values::Numbers(numbers) => numbers[row].to_bits(),
            Values::Texts(texts) => texts.codes[row].into(),
        }
    }

    pub fn rows(&self) -> usize {
        match &self.values {
            Values::Numbers(numbers) => numbers.len(),
            Values::Texts(texts) => texts.codes.len(),
        }
    }

    pub fn is_missing(&self, row: usize) -> bool {
        match &self.values {
            Values::Numbers(numbers) => numbers[row].is_nan(),
            Values::Texts(texts) => texts.get(row).is_empty(),
        }
    }

    pub fn missing_rows(&self) -> impl Iterator<Item = usize> {
        let has_none = matches!(&self.values, Values::Texts(texts) if !texts.levels().any(str::is_empty));
        (0..if has_none { 0 } else { self.rows() }).filter(|&row| self.is_missing(row))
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
    #[inline]
    pub fn number(&self, row: usize) -> f64 {
        match &self.values {
            Values::Numbers(numbers) => numbers[row],
            Values::Texts(texts) => finite_number(texts.get(row)).unwrap_or(f64::NAN),
        }
    }

    /// The cells of a column of numbers. One of text has none.
    pub fn as_numbers(&self) -> &[f64] {
        if let Values::Numbers(numbers) = &self.values { numbers } else { &[] }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        self.gather(rows.iter().copied(), rows.len())
    }

    fn gather(&self, rows: impl Iterator<Item = usize>, count: usize) -> Self {
        match &self.values {
            Values::Numbers(numbers) => {
                let mut selected = Vec::with_capacity(count);
                rows.for_each(|row| selected.push(numbers[row]));
                Self::numbers(&self.name, selected)
            }
            Values::Texts(texts) => {
                let mut selected = Texts::with_room(count);
                selected.extend_from(texts, rows.map(|row| texts.codes[row]));
                Self { name: self.name.clone(), values: Values::Texts(selected) }
            }
        }
    }

    /// The rows that differ from the row above.
    fn changes(&self) -> Vec<usize> {
        match &self.values {
            Values::Numbers(numbers) => {
                (1..numbers.len()).filter(|&row| self.code(row) != self.code(row - 1)).collect()
            }
            Values::Texts(texts) => texts.codes.array_windows().positions(|[a, b]| a != b).map(|row| row + 1).collect(),
        }
    }

    /// A column of `total` rows, from parts that each start at their row. The rows between them are missing.
    fn stack(name: String, parts: Vec<(usize, Self)>, total: usize) -> Self {
        if parts.iter().all(|(_, column)| matches!(column.values, Values::Numbers(_))) {
            let mut all = Vec::with_capacity(total);
            for (start, column) in parts {
                all.resize(start, f64::NAN);
                all.extend_from_slice(column.as_numbers());
            }
            all.resize(total, f64::NAN);
            return Self::numbers(name, all);
        }
        let mut all = Texts::default();
        for (start, column) in parts {
            all.push_repeated("", start - all.codes.len());
            match column.values {
                Values::Texts(first) if start == 0 => {
                    all = first;
                    all.codes.reserve_exact(total - all.codes.len());
                }
                Values::Texts(texts) => all.extend_from(&texts, texts.codes.iter().copied()),
                Values::Numbers(_) => (0..column.rows()).for_each(|row| all.push(&column.text(row))),
            }
        }
        all.push_repeated("", total - all.codes.len());
        Self { name, values: Values::Texts(all) }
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

    /// Keeps these runs of rows, in this order, with a column's worth of memory to spare for each thread.
    pub fn rearrange(&mut self, runs: &[Range<usize>]) {
        let count = runs.iter().map(Range::len).sum();
        if count < self.rows() || !runs.is_sorted_by_key(|run| run.start) {
            self.columns
                .par_iter_mut()
                .for_each(|column| *column = column.gather(runs.iter().cloned().flatten(), count));
        }
    }

    /// The runs of rows that agree in the first `keys` columns.
    pub fn runs(&self, keys: usize) -> Vec<Range<usize>> {
        let changes = self.columns[..keys].iter().map(Column::changes).kmerge();
        let edges = [0].into_iter().chain(changes).chain([self.rows()]).dedup();
        edges.tuple_windows().map(|(start, end)| start..end).collect()
    }

    /// Tables one below another, with columns matched by name. A table that lacks a column leaves it missing.
    pub fn stack(mut tables: Vec<Self>) -> Self {
        if tables.len() == 1 {
            return tables.remove(0);
        }
        type Parts = Vec<(usize, Column)>;
        // Two columns of one table may have the same simplified name, and are then told apart by their order.
        let (mut stacks, mut total) = (IndexMap::<(String, usize), Parts>::new(), 0);
        for table in tables {
            let (mut seen, rows) = (foldhash::HashMap::<String, usize>::default(), table.rows());
            for column in table.columns {
                let name = simplified(&column.name);
                let twins = *seen.entry(name.clone()).and_modify(|twins| *twins += 1).or_default();
                stacks.entry((name, twins)).or_default().push((total, column));
            }
            total += rows;
        }
        let stacked = Vec::from_iter(stacks.into_values())
            .into_par_iter()
            .map(|parts| Column::stack(parts[0].1.name.clone(), parts, total));
        Self { columns: stacked.collect() }
    }

    pub fn to_csv(&self) -> Csv {
        let mut csv = Csv::new(self.columns.iter().map(|column| column.name.as_str()));
        csv.extend_in_parallel(self.rows(), 1024, |row, csv| {
            csv.row(self.columns.iter().map(|column| match &column.values {
                Values::Numbers(numbers) => Cell::Number(numbers[row]),
                Values::Texts(texts) => texts.get(row).into(),
            }));
        });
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

/// Equality for cells, which are mostly too short to be worth a call to `memcmp`.
#[inline(always)]
pub fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && if a.len() > 8 { a == b } else { a.bytes().zip(b.bytes()).all(|(a, b)| a == b) }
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
