//! The rows that a job clusters, their labels and their numbers.

use itertools::Itertools;
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::{Cluster, Scale};
use crate::dataset::{LeftOut, Table, natural_order};
use crate::error::{Error, Result, quoted};
use crate::features::artwork;
use crate::features::encoder::{Encoder, Usable};
use crate::learn::Class;
use crate::learn::design::Scaling;

/// Each word or name becomes a whole column, so only the commonest are kept.
const MAX_TERMS: usize = 200;
const MAX_CLASSES: usize = 500;

pub struct Chosen<'a> {
    pub encoder: Encoder,
    /// The preset's features, which its baselines use even where others are clustered.
    pub preset: Option<Encoder>,
    pub usable: Usable<'a>,
    pub labels: Option<Labels>,
    pub left_out: LeftOut,
    pub notes: Vec<String>,
}

pub struct Labels {
    pub classes: Vec<String>,
    pub of_row: Vec<Class>,
}

impl<'a> Chosen<'a> {
    pub fn new(params: &Cluster, table: &'a Table) -> Result<Self> {
        let label = params.label.as_ref().map(|name| table.column("label", name)).transpose()?;
        let keywords = params.portrait_keywords.as_ref().zip(params.landscape_keywords.as_ref());
        let preset = keywords.map(|(portrait, landscape)| artwork::steps(table, portrait, landscape)).transpose()?;
        let (preset, mut notes) = preset.map_or((None, Vec::new()), |(steps, notes)| (Some(Encoder { steps }), notes));
        let mut encoder = match &params.features {
            Some(features) => Encoder::new(table, features, params.label.as_deref())?,
            None => preset.clone().unwrap_or_default(),
        };

        let mut left_out = LeftOut::default();
        let mut rows = params.filter.picks(table)?.into_iter().positions(|picked| picked).collect_vec();
        left_out.add("not_picked_by_where", table.rows() - rows.len());
        if let Some(label) = label {
            left_out.add("no_label", rows.extract_if(.., |row| label.is_missing(*row)).count());
            if rows.is_empty() {
                return Err(Error::parameter(
                    "label",
                    format!("column {} is empty. Choose another.", quoted(&label.name)),
                ));
            }
        }
        let usable = encoder.usable(table, rows)?;
        usable.account(&mut left_out)?;
        notes.extend(encoder.learn_terms(table, &usable.rows, MAX_TERMS)?);
        let labels = label
            .map(|label| Labels::new(&usable.rows.iter().map(|&row| label.text(row)).collect_vec()))
            .transpose()?;
        Ok(Self { encoder, preset, usable, labels, left_out, notes })
    }
}

impl Labels {
    fn new(texts: &[impl AsRef<str>]) -> Result<Self> {
        let distinct: foldhash::HashSet<&str> = texts.iter().map(AsRef::as_ref).collect();
        let classes = distinct.into_iter().sorted_by(|a, b| natural_order(a, b)).collect_vec();
        if !(2..=MAX_CLASSES).contains(&classes.len()) {
            let detail = format!(
                "2 to {MAX_CLASSES} different labels are needed, and the rows have {}. Choose another column.",
                classes.len()
            );
            return Err(Error::parameter("label", detail));
        }
        let numbers: foldhash::HashMap<&str, Class> = classes.iter().copied().zip(0..).collect();
        let of_row = texts.iter().map(|text| numbers[text.as_ref()]).collect();
        Ok(Self { classes: classes.into_iter().map(String::from).collect(), of_row })
    }
}

/// The numbers of `rows` in the table's units, with a column for each of the encoder's.
pub fn values(encoder: &Encoder, usable: &Usable, rows: &[usize]) -> Result<Array2<f64>> {
    let design = encoder.encode(usable, rows)?;
    let (measures, width) = (design.dense.ncols(), encoder.columns().len());
    if measures == width {
        return Ok(design.dense);
    }
    let mut values = Array2::zeros((rows.len(), width));
    values.slice_axis_mut(Axis(1), (..measures).into()).assign(&design.dense);
    for (row, mut own) in values.outer_iter_mut().enumerate() {
        let terms = design.sparse.row(row).iter().map(|&(column, value)| (measures + column as usize, value));
        terms.filter(|(column, _)| *column < width).for_each(|(column, value)| own[column] = value.into());
    }
    Ok(values)
}

/// From the table's units to those in which distances are measured. It is stored with models.
#[derive(Debug, Serialize, Deserialize)]
pub enum Scaler {
    /// Covers the leading columns, which are the measures.
    Linear(Scaling),
    Artwork,
}

impl Scaler {
    pub fn fit(scale: Option<Scale>, encoder: &Encoder, values: &Array2<f64>) -> Self {
        let measures = values.slice_axis(Axis(1), (..encoder.measures().count()).into());
        match scale {
            Some(Scale::Preset) => Self::Artwork,
            _ => Self::Linear(Scaling::fit(measures, 0..values.nrows(), scale == Some(Scale::Standard))),
        }
    }

    pub fn apply(&self, values: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Linear(scaling) => scaling.apply(values.view()),
            Self::Artwork => Array2::from_shape_fn(values.dim(), |at| artwork::balance(at.1, values[at])),
        }
    }
}
