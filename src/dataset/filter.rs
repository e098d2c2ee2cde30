//! The `where` parameter, which picks rows.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::table::{Column, Table, Values, finite_number};
use crate::error::{Error, Result, quoted, suggest};
use crate::json::OneOrMany;

/// A condition for each named column. A row is used if it meets them all.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Filter(pub IndexMap<String, Condition>);

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a value, a list of values, {\"not\": …} or {\"min\": …, \"max\": …}"
)]
pub enum Condition {
    Among(OneOrMany<Scalar>),
    Not {
        #[schema(no_recursion)]
        not: Box<Condition>,
    },
    /// Ends included.
    Range {
        #[serde(skip_serializing_if = "Option::is_none")]
        min: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        max: Option<f64>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Scalar {
    Number(f64),
    Flag(bool),
    Text(String),
}

impl Filter {
    /// Whether each row of `table` is picked.
    pub fn picks(&self, table: &Table) -> Result<Vec<bool>> {
        let mut picked = vec![true; table.rows()];
        for (name, condition) in &self.0 {
            let meets = condition.test(table.column("where", name)?)?;
            picked.iter_mut().zip(meets).for_each(|(picked, meets)| *picked &= meets);
        }
        if !picked.contains(&true) {
            return Err(Error::parameter("where", "no row meets these conditions. Loosen them."));
        }
        Ok(picked)
    }
}

impl Condition {
    fn test(&self, column: &Column) -> Result<Vec<bool>> {
        match (self, &column.values) {
            (Self::Not { not }, _) => Ok(not.test(column)?.into_iter().map(|meets| !meets).collect()),
            (Self::Range { min, max }, _) => {
                let range = min.unwrap_or(f64::MIN)..=max.unwrap_or(f64::MAX);
                Ok((0..column.rows()).map(|row| range.contains(&column.number(row))).collect())
            }
            (Self::Among(wanted), Values::Numbers(numbers)) => {
                let wanted: Vec<f64> = wanted.as_slice().iter().filter_map(|one| finite_number(&one.text())).collect();
                Ok(numbers.iter().map(|number| wanted.contains(number)).collect())
            }
            (Self::Among(wanted), Values::Texts(texts)) => {
                let levels: Vec<&str> = texts.levels().collect();
                let mut meets = vec![false; levels.len()];
                for value in wanted.as_slice() {
                    value.positions_in(&levels, &column.name)?.into_iter().for_each(|level| meets[level] = true);
                }
                Ok(texts.codes().iter().map(|&code| meets[code as usize]).collect())
            }
        }
    }
}

impl Scalar {
    fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Flag(flag) => flag.to_string(),
            Self::Text(text) => text.clone(),
        }
    }

    /// A value that matches nothing is refused: a misspelt name would keep the very rows that were meant to go.
    fn positions_in(&self, levels: &[&str], column: &str) -> Result<Vec<usize>> {
        let text = self.text();
        if let Some(exact) = levels.iter().position(|level| *level == text) {
            return Ok(vec![exact]);
        }
        let (lower, number) = (text.to_lowercase(), finite_number(&text));
        let alike = |level: &str| level.to_lowercase() == lower || (number.is_some() && finite_number(level) == number);
        let found: Vec<usize> = (0..levels.len()).filter(|&level| alike(levels[level])).collect();
        if found.is_empty() && !text.is_empty() {
            let advice = suggest(&text, levels.iter().copied());
            return Err(Error::parameter(
                "where",
                format!("column {} never holds {}. {advice}", quoted(column), quoted(&text)),
            ));
        }
        Ok(found)
    }
}
