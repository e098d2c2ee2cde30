//! Turns a table's rows into numbers, and later new rows into the same numbers.

use std::borrow::Cow;
use std::sync::OnceLock;

use indexmap::IndexSet;
use itertools::Itertools;
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::libsvm::{self, PAIRS_COLUMN};
use super::measure::{Measure, Source};
use super::recipe::{Feature, Features, Recipe, holds_numbers, is_free_text};
use super::words::{weighted_words, words};
use crate::dataset::{Column, LeftOut, Table, natural_order};
use crate::error::{Error, Result, quoted};
use crate::learn::design::{Design, SparseRows};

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
    Terms {
        column: String,
        reading: Reading,
        terms: IndexSet<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    Name,
    Words,
    /// LIBSVM's `index:value`.
    Pairs,
}

/// Measures are the dense columns of a design, and terms the sparse ones. It is stored with models, as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Encoder {
    pub steps: Vec<Step>,
}

/// The rows that have every feature.
pub struct Usable<'a> {
    pub rows: Vec<usize>,
    /// The other rows, each with its reason.
    pub faults: Vec<(usize, String)>,
    table: &'a Table,
    /// One for each measure. Those that can lose no row wait until they are needed, which spares the planning.
    raw: Vec<OnceLock<Cow<'a, [f64]>>>,
}

impl Usable<'_> {
    /// Adds the faults to `left_out`, and fails if they leave no row.
    pub fn account(&self, left_out: &mut LeftOut) -> Result<()> {
        self.faults.iter().for_each(|(_, reason)| left_out.add(reason, 1));
        if self.rows.is_empty() {
            return Err(Error::unsuitable(format!(
                "No row has every feature ({left_out}). Choose other `features`, or widen their limits."
            )));
        }
        Ok(())
    }
}

impl Encoder {
    /// Finds the columns that the features name. None may be the `label`, which would give the answer away.
    pub fn new(table: &Table, features: &Features, label: Option<&str>) -> Result<Self> {
        let column = |name: &str| match table.column("features", name)? {
            column if Some(column.name.as_str()) == label => Err(Error::parameter(
                "features",
                format!("{} is the label, and would give the answer away. Remove it.", quoted(name)),
            )),
            column => Ok(column),
        };
        let step = |feature: &Feature| match feature {
            Feature::Recipe(recipe) => Step::from_recipe(recipe, column),
            Feature::Name(name) => Ok(match column(name)? {
                column if column.name == PAIRS_COLUMN => Step::terms(column, Reading::Pairs),
                column if holds_numbers(column) => {
                    Step { name: column.name.clone(), kind: Kind::Measure(Source::Column(column.name.clone()).into()) }
                }
                column => Step::terms(column, Reading::Name),
            }),
        };
        Ok(Self { steps: features.0.iter().map(step).try_collect()? })
    }

    pub fn measures(&self) -> impl Iterator<Item = &Measure> {
        self.steps.iter().filter_map(|step| if let Kind::Measure(measure) = &step.kind { Some(measure) } else { None })
    }

    /// Whether a row has many terms of many, as with words.
    pub fn has_text(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.kind, Kind::Terms { reading: Reading::Words | Reading::Pairs, .. }))
    }

    /// A new table, with the columns that its format lets it leave out.
    pub fn completed<'a>(&self, table: &'a Table) -> Cow<'a, Table> {
        let columns = self.steps.iter().flat_map(|step| match &step.kind {
            Kind::Terms { column, .. } => std::slice::from_ref(column),
            Kind::Measure(measure) => measure.source.number_columns(),
        });
        libsvm::with_columns(table, &columns.map(String::as_str).unique().collect_vec())
    }

    /// The rows of a new table that a model can answer for.
    pub fn usable_for_prediction<'a>(&self, table: &'a Table) -> Result<Usable<'a>> {
        self.usable(table, (0..table.rows()).collect()).map_err(|error| {
            Error::unsuitable(format!(
                "The new table needs the columns that the model was trained on, and {}",
                error.detail.trim_start_matches("`features`: ")
            ))
        })
    }

    pub fn usable<'a>(&self, table: &'a Table, mut rows: Vec<usize>) -> Result<Usable<'a>> {
        let (mut faults, mut raw) = (Vec::new(), Vec::new());
        for step in &self.steps {
            match &step.kind {
                Kind::Measure(Measure { source: Source::Keywords { column, .. }, min: None, max: None, .. }) => {
                    table.column("features", column)?;
                    raw.push(OnceLock::new());
                }
                Kind::Measure(measure) => {
                    let values = measure.raw(table)?;
                    let lacking = rows.extract_if(.., |row| measure.value(values[*row]).is_none());
                    faults.extend(lacking.map(|row| (row, measure.fault(&step.name, table, row, values[row]))));
                    raw.push(values.into());
                }
                Kind::Terms { column, reading, .. } => {
                    let column = table.column("features", column)?;
                    let lacking = rows.extract_if(.., |row| *reading == Reading::Name && column.is_missing(*row));
                    faults.extend(lacking.map(|row| (row, format!("missing_{}", column.name))));
                }
            }
        }
        Ok(Usable { rows, faults, table, raw })
    }

    /// Learns the commonest `limit` names or words of each column, blind to any label. Gives a note for each
    /// column that has more, or whose names are free text.
    pub fn learn_terms(&mut self, table: &Table, rows: &[usize], limit: usize) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for step in &mut self.steps {
            let Kind::Terms { column, reading, terms } = &mut step.kind else { continue };
            let (column, reading) = (table.column("features", column)?, *reading);
            let mut counts = foldhash::HashMap::<String, usize>::default();
            for (term, _) in rows.iter().flat_map(|&row| reading.terms(&column.text(row))) {
                *counts.entry(term).or_default() += 1;
            }
            if counts.len() > limit {
                notes.push(format!(
                    "Of the {} terms in {}, the commonest {limit} were used.",
                    counts.len(),
                    quoted(&column.name)
                ));
            }
            if reading == Reading::Name && is_free_text(column) {
                notes.push(format!(
                    "Each whole value of {0} was one feature, though few repeat. For its words, use `{{\"text\": {0}}}`.",
                    quoted(&column.name)
                ));
            }
            let commonest =
                counts.into_iter().sorted_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0))).take(limit);
            *terms = commonest.map(|(term, _)| term).sorted_by(|a, b| natural_order(a, b)).collect();
        }
        Ok(notes)
    }

    /// Each column of the design with the step that makes it: the dense ones, then the sparse ones.
    pub fn columns(&self) -> Vec<(usize, String)> {
        let steps = self.steps.iter().enumerate().sorted_by_key(|(_, step)| matches!(step.kind, Kind::Terms { .. }));
        steps.flat_map(|(index, step)| step.column_names().into_iter().map(move |name| (index, name))).collect()
    }

    /// For each measure, the value of every row of the table before limits and logarithm.
    pub fn raw<'u>(&self, usable: &'u Usable) -> Result<Vec<&'u [f64]>> {
        let mut all = Vec::new();
        for (measure, raw) in self.measures().zip(&usable.raw) {
            if raw.get().is_none() {
                let values = measure.raw(usable.table)?;
                raw.get_or_init(|| values);
            }
            all.extend(raw.get().map(|values| &values[..]));
        }
        Ok(all)
    }

    /// The numbers of `rows`, which are among the usable ones.
    pub fn encode(&self, usable: &Usable, rows: &[usize]) -> Result<Design> {
        let (measures, mut vocabularies) = (self.measures().collect_vec(), Vec::new());
        for step in &self.steps {
            if let Kind::Terms { column, reading, terms } = &step.kind {
                vocabularies.push((usable.table.column("features", column)?, *reading, terms));
            }
        }
        let (raw, mut dense) = (self.raw(usable)?, vec![0.0; rows.len() * measures.len()]);
        dense.par_chunks_mut(measures.len().max(1)).zip(rows).with_min_len(4096).for_each(|(values, &row)| {
            for (value, measure, raw) in itertools::izip!(values, &measures, &raw) {
                *value = measure.value(raw[row]).unwrap_or(f64::NAN);
            }
        });
        let dense = Array2::from_shape_vec((rows.len(), measures.len()), dense).map_err(Error::internal)?;
        Ok(Design {
            dense,
            sparse: if vocabularies.is_empty() { SparseRows::default() } else { sparse_rows(&vocabularies, rows) },
        })
    }

    /// The features in words, for a methods paragraph.
    pub fn describe(&self) -> String {
        const LISTED: usize = 8;
        let listed = self.steps.iter().take(LISTED).map(Step::describe).join("; ");
        if self.steps.len() > LISTED { format!("{listed}; and {} more", self.steps.len() - LISTED) } else { listed }
    }
}

/// A last column holds the length of a row's unknown terms, so that a new row lies as far from the training rows
/// as a held-out one did.
fn sparse_rows(vocabularies: &[(&Column, Reading, &IndexSet<String>)], rows: &[usize]) -> SparseRows {
    let known: usize = vocabularies.iter().map(|(_, _, terms)| terms.len()).sum();
    let (mut sparse, mut entries) = (SparseRows::new(known + 1), Vec::new());
    for &row in rows {
        let (mut offset, mut unknown) = (0, 0.0_f32);
        for (column, reading, terms) in vocabularies {
            for (term, value) in reading.terms(&column.text(row)) {
                match terms.get_index_of(&term) {
                    Some(index) => entries.push(((offset + index) as u32, value)),
                    None => unknown = unknown.hypot(value),
                }
            }
            offset += terms.len();
        }
        sparse.push(entries.drain(..).chain((unknown > 0.0).then_some((known as u32, unknown))));
    }
    sparse
}

impl Reading {
    fn terms(self, text: &str) -> Vec<(String, f32)> {
        let pair =
            |pair: &str| pair.split_once(':').and_then(|(index, value)| Some((index.into(), value.parse().ok()?)));
        match self {
            Self::Name => (!text.is_empty()).then(|| (text.into(), 1.0)).into_iter().collect(),
            Self::Words => weighted_words(text),
            Self::Pairs => text.split(' ').filter_map(pair).collect(),
        }
    }
}

impl Step {
    fn terms(column: &Column, reading: Reading) -> Self {
        Self {
            name: column.name.clone(),
            kind: Kind::Terms { column: column.name.clone(), reading, terms: IndexSet::new() },
        }
    }

    fn from_recipe<'a>(recipe: &Recipe, column: impl Fn(&str) -> Result<&'a Column>) -> Result<Self> {
        let invalid = |detail: &str| Err(Error::parameter("features", detail));
        let numeric = |name: &str| match column(name)? {
            column if holds_numbers(column) => Ok(column.name.clone()),
            _ => Err(Error::parameter(
                "features",
                format!("column {} holds text, not numbers. Use its name alone, `text` or `keywords`.", quoted(name)),
            )),
        };
        let Recipe { min, max, log, .. } = *recipe;
        let measure = |name: String, source| Self {
            name: if log { format!("log {name}") } else { name },
            kind: Kind::Measure(Measure { source, min, max, log }),
        };
        let step = match (&recipe.column, &recipe.ratio, &recipe.keywords, &recipe.text, &recipe.categories) {
            (Some(name), None, None, None, None) => measure(numeric(name)?, Source::Column(numeric(name)?)),
            (None, Some([over, under]), None, None, None) => {
                measure(format!("{over} / {under}"), Source::Ratio([numeric(over)?, numeric(under)?]))
            }
            (None, None, Some(keywords), None, None) => {
                let Some(within) = &recipe.within else {
                    return invalid("`keywords` needs `in`, the column to look in.");
                };
                check_keywords("features", keywords)?;
                let name = format!(
                    "{}{} in {within}",
                    keywords.iter().take(2).join(", "),
                    if keywords.len() > 2 { ", …" } else { "" }
                );
                measure(name, Source::Keywords { column: column(within)?.name.clone(), keywords: keywords.clone() })
            }
            (None, None, None, Some(name), None) => Self::terms(column(name)?, Reading::Words),
            (None, None, None, None, Some(name)) => Self::terms(column(name)?, Reading::Name),
            _ => {
                return invalid(
                    "a recipe needs exactly one of `column`, `ratio`, `keywords`, `text` and `categories`.",
                );
            }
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

    fn column_names(&self) -> Vec<String> {
        match &self.kind {
            Kind::Measure(_) => vec![self.name.clone()],
            Kind::Terms { terms, .. } => terms.iter().map(|term| format!("{}: {term}", self.name)).collect(),
        }
    }

    fn describe(&self) -> String {
        match &self.kind {
            Kind::Measure(Measure { source: Source::Keywords { column, keywords }, .. }) => {
                let examples = keywords.iter().take(3).map(|keyword| quoted(keyword)).join(", ");
                format!(
                    "the count in {column} of {} keywords ({examples}{})",
                    keywords.len(),
                    if keywords.len() > 3 { ", …" } else { "" }
                )
            }
            Kind::Measure(Measure { source: Source::Shape(_), .. }) => "height / width".into(),
            Kind::Measure(_) => self.name.clone(),
            Kind::Terms { column, reading: Reading::Name, terms } => {
                format!("indicators for {} values of {column}", terms.len())
            }
            Kind::Terms { column, reading: Reading::Words, terms } => {
                format!("the counts of {} words in {column}, scaled to unit length", terms.len())
            }
            Kind::Terms { terms, .. } => format!("{} sparse features", terms.len()),
        }
    }
}

/// A keyword with no letters could never match.
pub fn check_keywords(parameter: &str, keywords: &[String]) -> Result<()> {
    match keywords.iter().find(|keyword| words(keyword).next().is_none()) {
        Some(keyword) => Err(Error::parameter(
            parameter,
            format!("the keyword {} has no letters, and only words are matched. Remove it.", quoted(keyword)),
        )),
        None if keywords.is_empty() => {
            Err(Error::parameter(parameter, "the list of keywords is empty. Give at least one."))
        }
        None => Ok(()),
    }
}
