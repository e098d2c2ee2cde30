//! Features that give each row one number.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::artwork::Shape;
use super::words::count_keywords;
use crate::dataset::{Table, Values};
use crate::error::Result;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Measure {
    pub source: Source,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub log: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Source {
    Column(String),
    Ratio([String; 2]),
    Keywords { column: String, keywords: Vec<String> },
    Shape(Shape),
}

impl Source {
    pub fn number_columns(&self) -> &[String] {
        match self {
            Self::Column(column) => std::slice::from_ref(column),
            Self::Ratio(columns) => columns,
            Self::Keywords { .. } | Self::Shape(_) => &[],
        }
    }
}

impl From<Source> for Measure {
    fn from(source: Source) -> Self {
        Self { source, min: None, max: None, log: false }
    }
}

impl Measure {
    /// Each row's value before limits and logarithm, which is not finite where there is none.
    pub fn raw<'a>(&self, table: &'a Table) -> Result<Cow<'a, [f64]>> {
        Ok(match &self.source {
            Source::Column(name) => numbers(table, name)?,
            Source::Ratio([over, under]) => {
                numbers(table, over)?.iter().zip(&*numbers(table, under)?).map(|(over, under)| over / under).collect()
            }
            Source::Keywords { column, keywords } => count_keywords(table.column("features", column)?, keywords).into(),
            Source::Shape(shape) => shape.ratios(table)?.into(),
        })
    }

    /// The value that a model sees, or none if the row is to be left out.
    #[inline]
    pub fn value(&self, raw: f64) -> Option<f64> {
        let within = self.min.is_none_or(|min| raw >= min) && self.max.is_none_or(|max| raw <= max);
        let value = match (self.log, &self.source) {
            (false, _) => raw,
            (true, Source::Keywords { .. }) => raw.ln_1p(),
            (true, _) => raw.ln(),
        };
        // Solvers work in single precision, where the square of anything larger overflows.
        (within && value.abs() < 1e17).then_some(value)
    }

    /// Why `row` has no value, as a key for counts of rows left out.
    pub fn fault(&self, name: &str, table: &Table, row: usize, raw: f64) -> String {
        if matches!(self.source, Source::Shape(_)) {
            return if raw.is_finite() { "implausible_size" } else { "no_size" }.into();
        }
        let columns = self.source.number_columns();
        match columns.iter().filter_map(|name| table.find(name)).find(|column| column.number(row).is_nan()) {
            Some(column) if column.text(row).is_empty() => format!("missing_{}", column.name),
            Some(column) => format!("not_a_number_in_{}", column.name),
            None if raw.is_finite() => format!("out_of_range_{name}"),
            None => format!("division_by_zero_in_{name}"),
        }
    }
}

pub fn numbers<'a>(table: &'a Table, name: &str) -> Result<Cow<'a, [f64]>> {
    let column = table.column("features", name)?;
    Ok(match &column.values {
        Values::Numbers(numbers) => numbers.into(),
        Values::Texts(_) => (0..column.rows()).map(|row| column.number(row)).collect(),
    })
}
