//! The `features` parameter: how users say what a model should see of a table.

use itertools::{Either, Itertools};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::libsvm::PAIRS_COLUMN;
use crate::dataset::{Column, Table, Values, simplified};
use crate::error::{Error, Result, quoted};

/// A list of features. One alone needs no brackets.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Value")]
pub struct Features(pub Vec<Feature>);

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Feature {
    /// A column. One of names becomes an indicator for each name.
    Name(String),
    Recipe(Box<Recipe>),
}

/// Exactly one of `column`, `ratio`, `keywords`, `text` and `categories` says what the feature is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// A column of numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The first column divided by the second.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub ratio: Option<[String; 2]>,
    /// How often these words or phrases occur in the column `in`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keywords: Option<Vec<String>>,
    /// The column that `keywords` are looked for in.
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    pub within: Option<String>,
    /// A column of text, as the counts of its words scaled to unit length.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A column whose values are names, even if they are written as numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categories: Option<String>,
    /// Rows below this are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// Rows above this are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// Take the natural logarithm, after `min` and `max`. For keywords, that of one plus the count.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub log: bool,
    /// What to call the feature in results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl TryFrom<Value> for Features {
    type Error = serde_json::Error;

    /// An untagged enum would hide which key of a recipe is misspelt.
    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let feature = |entry| match entry {
            Value::String(name) => Ok(Feature::Name(name)),
            recipe => serde_json::from_value(recipe).map(Feature::Recipe),
        };
        match value {
            Value::Array(entries) if entries.is_empty() => {
                Err(serde::de::Error::custom("the list is empty. Name at least one feature"))
            }
            Value::Array(entries) => entries.into_iter().map(feature).try_collect().map(Self),
            one => Ok(Self(vec![feature(one)?])),
        }
    }
}

impl Features {
    /// The columns of numbers, less ids, folds and the `reserved` ones.
    pub fn numeric_columns(table: &Table, reserved: &[&str]) -> Result<Self> {
        let (features, _) = sort_columns(table, reserved);
        if features.is_empty() {
            let example = r#"["year", {"ratio": ["height", "width"]}, {"text": "title"}]"#;
            return Err(Error::parameter(
                "features",
                format!("the table has no column of measurements. Say what to use, as in {example}."),
            ));
        }
        Ok(Self(features.into_iter().map(|name| Feature::Name(name.into())).collect()))
    }
}

/// If `features` are the default ones, a note on the columns that the default passes over.
pub fn passed_over(table: &Table, features: &Features, reserved: &[&str]) -> Option<String> {
    let (defaults, others) = sort_columns(table, reserved);
    let names = features.0.iter().map(|feature| if let Feature::Name(name) = feature { name.as_str() } else { "" });
    let listed = others.iter().take(20).map(|(name, reason)| format!("{} {reason}", quoted(name))).join("; ");
    (names.eq(defaults) && !others.is_empty()).then(|| format!("Not used as features unless you name them: {listed}."))
}

/// The default features, and the other free columns, each with the reason.
fn sort_columns<'a>(table: &'a Table, reserved: &[&str]) -> (Vec<&'a str>, Vec<(&'a str, &'static str)>) {
    let free = table.columns.iter().filter(|column| !reserved.contains(&column.name.as_str())).collect_vec();
    free.iter().partition_map(|column| {
        let filled = (0..column.rows()).filter(|&row| column.number(row).is_finite());
        let (name, half) = (column.name.as_str(), column.rows().div_ceil(2));
        match name {
            PAIRS_COLUMN => Either::Left(name),
            _ if !holds_numbers(column) => Either::Right((name, "holds text")),
            _ if is_bookkeeping(name) || (free.len() > 1 && counts_rows(column)) => {
                Either::Right((name, "looks like an id or a fold"))
            }
            _ if filled.take(half).count() < half => Either::Right((name, "is mostly empty")),
            _ => Either::Left(name),
        }
    })
}

/// Whether at least half of the filled cells are numbers, so that a stray word costs only its row.
pub fn holds_numbers(column: &Column) -> bool {
    let Values::Texts(texts) = &column.values else { return true };
    let vote = |text: &str| {
        if text.is_empty() {
            0
        } else if fast_float2::parse::<f64, _>(text).is_ok() {
            1
        } else {
            -1
        }
    };
    let votes: Vec<i64> = texts.levels().map(vote).collect();
    texts.codes().iter().map(|&code| votes[code as usize]).sum::<i64>() >= 0
}

/// Whether the column holds phrases that seldom repeat, as titles do. Such a column's words say more than its values.
pub fn is_free_text(column: &Column) -> bool {
    let Values::Texts(texts) = &column.values else { return false };
    let phrases = texts.levels().filter(|text| text.contains(' ')).count();
    phrases > 20 && 4 * phrases > column.rows()
}

pub fn is_id(name: &str) -> bool {
    const IDS: [&str; 10] =
        ["id", "objectid", "artistid", "rowid", "index", "row", "unnamed0", "accessionnumber", "objectnumber", "acno"];
    let camel_case =
        name.strip_suffix("Id").or(name.strip_suffix("ID")).is_some_and(|rest| rest.ends_with(char::is_lowercase));
    let lower = name.to_lowercase();
    let mut words = lower.split(|c: char| !c.is_alphanumeric());
    camel_case || words.any(|word| word == "id") || IDS.contains(&simplified(name).as_str())
}

fn is_bookkeeping(name: &str) -> bool {
    const NAMES: [&str; 10] =
        ["fold", "folds", "cvfold", "kfold", "split", "participant", "person", "subject", "trial", "label"];
    is_id(name) || NAMES.contains(&simplified(name).as_str())
}

/// Whether the column just numbers the rows, from 0 or from 1.
fn counts_rows(column: &Column) -> bool {
    let first = column.number(0);
    column.rows() >= 10
        && (first == 0.0 || first == 1.0)
        && (0..column.rows()).all(|row| column.number(row) == first + row as f64)
}
