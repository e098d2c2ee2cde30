//! Turns a table's rows into numbers, and later new rows into the same numbers.

use std::borrow::Cow;

use indexmap::IndexSet;
use itertools::Itertools;
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::measure::{Measure, Source};
use super::recipe::{Feature, Features, Recipe, SPARSE_COLUMN, holds_numbers};
use super::words::{weighted_words, words};
use crate::dataset::{Column, LeftOut, Table, natural_order};
use crate::error::{Error, Result, quoted};
use crate::learn::design::{Design, SparseRows};

/// A column with more names than this is stored sparse, like words.
const MAX_DENSE_INDICATORS: usize = 30;

/// One entry of `features`, with its columns found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Kind {
    Measure(Measure),
    /// A column for each of the terms that the rows hold.
    Terms { column: String, reading: Reading, terms: IndexSet<String> },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    Name,
    Words,
    /// LIBSVM's `index:value`.
    Pairs,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Encoder {
    pub steps: Vec<Step>,
}

/// The rows that have every feature, and their numbers.
pub struct Encoded {
    pub rows: Vec<usize>,
    pub design: Design,
    /// The other rows, each with its reason.
    pub faults: Vec<(usize, String)>,
}

impl Encoded {
    /// Adds the faults to `left_out`, and fails if they leave no row.
    pub fn account(&self, left_out: &mut LeftOut) -> Result<()> {
        self.faults.iter().for_each(|(_, reason)| left_out.add(reason, 1));
        if self.rows.is_empty() {
            return Err(Error::unsuitable(format!("No row has every feature ({left_out}). Choose other `features`, or widen their limits.")));
        }
        Ok(())
    }
}

impl Encoder {
    /// Finds the columns that the features name. None may be the `label`, which would give the answer away.
    pub fn new(table: &Table, features: &Features, label: Option<&str>) -> Result<Self> {
        let column = |name: &str| match table.column("features", name)? {
            column if Some(column.name.as_str()) == label => {
                Err(Error::parameter("features", format!("{} is the label, and would give the answer away. Remove it.", quoted(name))))
            }
            column => Ok(column),
        };
        let step = |feature: &Feature| match feature {
            Feature::Recipe(recipe) => Step::from_recipe(recipe, column),
            Feature::Name(name) => Ok(match column(name)? {
                column if column.name == SPARSE_COLUMN => Step::terms(column, Reading::Pairs),
                column if holds_numbers(column) => Step { name: column.name.clone(), kind: Kind::Measure(Source::Column(column.name.clone()).into()) },
                column => Step::terms(column, Reading::Name),
            }),
        };
        Ok(Self { steps: features.0.iter().map(step).try_collect()? })
    }

    /// Learns the names and words in `rows`: the commonest `limit` of each column. No label is looked at.
    pub fn learn_terms(&mut self, table: &Table, rows: &[usize], limit: usize) -> Result<()> {
        for step in &mut self.steps {
            let Kind::Terms { column, reading, terms } = &mut step.kind else { continue };
            let (column, reading) = (table.column("features", column)?, *reading);
            let mut counts = foldhash::HashMap::<String, usize>::default();
            for (term, _) in rows.iter().flat_map(|&row| reading.terms(&column.text(row))) {
                *counts.entry(term).or_default() += 1;
            }
            let commonest = counts.into_iter().sorted_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0))).take(limit);
            *terms = commonest.map(|(term, _)| term).sorted_by(|a, b| natural_order(a, b)).collect();
        }
        Ok(())
    }

    /// Each column of the design with the step that makes it: the dense ones, then the sparse ones.
    pub fn columns(&self) -> Vec<(usize, String)> {
        let steps = self.steps.iter().enumerate().sorted_by_key(|(_, step)| step.is_sparse());
        steps.flat_map(|(index, step)| step.column_names().into_iter().map(move |name| (index, name))).collect()
    }

    pub fn encode(&self, table: &Table, rows: &[usize]) -> Result<Encoded> {
        let inputs: Vec<Input> = self.steps.par_iter().map(|step| step.input(table)).collect::<Vec<_>>().into_iter().try_collect()?;
        let width = |sparse| self.steps.iter().filter(|step| step.is_sparse() == sparse).map(Step::width).sum();
        let (dense_width, mut sparse) = (width(false), SparseRows::new(width(true)));
        let (mut kept, mut faults) = (Vec::with_capacity(rows.len()), Vec::new());
        let (mut dense, mut entries) = (Vec::with_capacity(rows.len() * dense_width), Vec::new());
        for &row in rows {
            entries.clear();
            let mut offset = 0;
            let written = self.steps.iter().zip(&inputs).try_for_each(|(step, input)| {
                match *input {
                    Input::Measure(measure, ref raw) => {
                        dense.push(measure.value(raw[row]).ok_or_else(|| measure.fault(&step.name, table, row, raw[row]))?);
                    }
                    Input::Terms(column, reading, terms) => {
                        let text = column.text(row);
                        if reading == Reading::Name && text.is_empty() {
                            return Err(format!("missing_{}", column.name));
                        }
                        let known = reading.terms(&text).into_iter().filter_map(|(term, value)| Some((terms.get_index_of(&term)?, value)));
                        if step.is_sparse() {
                            entries.extend(known.map(|(term, value)| ((offset + term) as u32, value)));
                            offset += terms.len();
                        } else {
                            let start = dense.len();
                            dense.resize(start + terms.len(), 0.0);
                            known.for_each(|(term, value)| dense[start + term] = value.into());
                        }
                    }
                }
                Ok(())
            });
            match written {
                Ok(()) => {
                    kept.push(row);
                    if sparse.width > 0 {
                        sparse.push(entries.iter().copied());
                    }
                }
                Err(fault) => {
                    dense.truncate(kept.len() * dense_width);
                    faults.push((row, fault));
                }
            }
        }
        let dense = Array2::from_shape_vec((kept.len(), dense_width), dense).map_err(Error::internal)?;
        Ok(Encoded { rows: kept, design: Design { dense, sparse }, faults })
    }

    /// The features in words, for a methods paragraph.
    pub fn describe(&self) -> String {
        const LISTED: usize = 8;
        let listed = self.steps.iter().take(LISTED).map(Step::describe).join("; ");
        if self.steps.len() > LISTED { format!("{listed}; and {} more", self.steps.len() - LISTED) } else { listed }
    }
}

enum Input<'a> {
    Measure(&'a Measure, Cow<'a, [f64]>),
    Terms(&'a Column, Reading, &'a IndexSet<String>),
}

impl Reading {
    fn terms(self, text: &str) -> Vec<(String, f32)> {
        let pair = |pair: &str| pair.split_once(':').and_then(|(index, value)| Some((index.into(), value.parse().ok()?)));
        match self {
            Self::Name => (!text.is_empty()).then(|| (text.into(), 1.0)).into_iter().collect(),
            Self::Words => weighted_words(text),
            Self::Pairs => text.split(' ').filter_map(pair).collect(),
        }
    }
}

impl Step {
    fn terms(column: &Column, reading: Reading) -> Self {
        Self { name: column.name.clone(), kind: Kind::Terms { column: column.name.clone(), reading, terms: IndexSet::new() } }
    }

    fn from_recipe<'a>(recipe: &Recipe, column: impl Fn(&str) -> Result<&'a Column>) -> Result<Self> {
        let invalid = |detail: &str| Err(Error::parameter("features", detail));
        let numeric = |name: &str| match column(name)? {
            column if holds_numbers(column) => Ok(column.name.clone()),
            _ => Err(Error::parameter("features", format!("column {} holds text, not numbers. Use its name alone, `text` or `keywords`.", quoted(name)))),
        };
        let Recipe { min, max, log, .. } = *recipe;
        let measure = |name: String, source| Self { name: if log { format!("log {name}") } else { name }, kind: Kind::Measure(Measure { source, min, max, log }) };
        let step = match (&recipe.column, &recipe.ratio, &recipe.keywords, &recipe.text, &recipe.categories) {
            (Some(name), None, None, None, None) => measure(numeric(name)?, Source::Column(numeric(name)?)),
            (None, Some([over, under]), None, None, None) => measure(format!("{over} / {under}"), Source::Ratio([numeric(over)?, numeric(under)?])),
            (None, None, Some(keywords), None, None) => {
                let Some(within) = &recipe.within else { return invalid("`keywords` needs `in`, the column to look in.") };
                check_keywords("features", keywords)?;
                let name = format!("{}{} in {within}", keywords.iter().take(2).join(", "), if keywords.len() > 2 { ", …" } else { "" });
                measure(name, Source::Keywords { column: column(within)?.name.clone(), keywords: keywords.clone() })
            }
            (None, None, None, Some(name), None) => Self::terms(column(name)?, Reading::Words),
            (None, None, None, None, Some(name)) => Self::terms(column(name)?, Reading::Name),
            _ => return invalid("a recipe needs exactly one of `column`, `ratio`, `keywords`, `text` and `categories`."),
        };
        if matches!(step.kind, Kind::Terms { .. }) && (min.or(max).is_some() || log) {
            return invalid("`min`, `max` and `log` are for numbers. Remove them from `text` and `categories`.");
        }
        if recipe.within.is_some() && recipe.keywords.is_none() {
            return invalid("`in` goes with `keywords`. Remove it.");
        }
        if min.zip(max).is_some_and(|(min, max)| min > max) {
            return invalid("`min` is above `max`. Swap them.");
        }
        Ok(Self { name: recipe.name.clone().unwrap_or(step.name), ..step })
    }

    fn input<'a>(&'a self, table: &'a Table) -> Result<Input<'a>> {
        Ok(match &self.kind {
            Kind::Measure(measure) => Input::Measure(measure, measure.raw(table)?),
            Kind::Terms { column, reading, terms } => Input::Terms(table.column("features", column)?, *reading, terms),
        })
    }

    pub fn width(&self) -> usize {
        if let Kind::Terms { terms, .. } = &self.kind { terms.len() } else { 1 }
    }

    pub fn is_sparse(&self) -> bool {
        matches!(&self.kind, Kind::Terms { reading, terms, .. } if *reading != Reading::Name || terms.len() > MAX_DENSE_INDICATORS)
    }

    fn column_names(&self) -> Vec<String> {
        match &self.kind {
            Kind::Measure(_) => vec![self.name.clone()],
            Kind::Terms { terms, .. } => terms.iter().map(|term| format!("{}: {term}", self.name)).collect(),
        }
    }

    fn describe(&self) -> String {
        match &self.kind {
            Kind::Measure(Measure { source: Source::Keywords { column, keywords }, .. }) => format!("the count of {} keywords in {column}", keywords.len()),
            Kind::Measure(Measure { source: Source::Shape(_), .. }) => "height / width".into(),
            Kind::Measure(_) => self.name.clone(),
            Kind::Terms { column, reading: Reading::Name, terms } => format!("indicators for {} values of {column}", terms.len()),
            Kind::Terms { column, reading: Reading::Words, terms } => format!("the counts of {} words in {column}, scaled to unit length", terms.len()),
            Kind::Terms { terms, .. } => format!("{} sparse features", terms.len()),
        }
    }
}

/// A keyword with no letters could never match.
pub fn check_keywords(parameter: &str, keywords: &[String]) -> Result<()> {
    match keywords.iter().find(|keyword| words(keyword).next().is_none()) {
        Some(keyword) => Err(Error::parameter(parameter, format!("the keyword {} has no letters, and only words are matched. Remove it.", quoted(keyword)))),
        None if keywords.is_empty() => Err(Error::parameter(parameter, "the list of keywords is empty. Give at least one.")),
        None => Ok(()),
    }
}
