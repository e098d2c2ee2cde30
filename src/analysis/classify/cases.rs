//! The rows or photographs that a job classifies, and their numbers.

use image::GrayImage;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Classify;
use crate::analysis::classifier::{Cases, Evaluation};
use crate::dataset::{Dataset, Images, LeftOut};
use crate::error::{Error, Result, quoted};
use crate::features::encoder::{Encoder, Usable};
use crate::features::photographs::PhotographEncoder;
use crate::features::recipe::{Features, passed_over};
use crate::learn::design::Design;
use crate::progress::Progress;

const MAX_TERMS: usize = 500_000;

/// From a dataset to numbers. It is stored with models.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reader {
    Table(Encoder),
    Images(PhotographEncoder),
}

/// A reader, with the dataset that it reads.
pub enum Source<'a> {
    Table(Encoder, Usable<'a>),
    Images(PhotographEncoder, &'a Images),
}

pub struct Chosen<'a> {
    pub source: Source<'a>,
    pub evaluation: Evaluation,
    /// The table's row for each of the study's.
    pub rows: Vec<usize>,
    pub left_out: LeftOut,
    pub notes: Vec<String>,
}

impl<'a> Chosen<'a> {
    /// Fills in the parameters that say what is read and how it is split.
    pub fn new(params: &mut Classify, dataset: &'a Dataset) -> Result<Self> {
        let (table, mut left_out, mut notes) = (dataset.table(), LeftOut::default(), Vec::new());
        let mut rows = params.filter.picks(table)?.into_iter().positions(|picked| picked).collect_vec();
        left_out.add("not_picked_by_where", table.rows() - rows.len());
        let (noun, mut source) = if let Dataset::Images(images) = dataset {
            ("images", Source::Images(photograph_encoder(params, images, &mut rows, &mut left_out)?, images))
        } else {
            let encoder = table_encoder(params, dataset, &mut notes)?;
            let mut usable = encoder.usable(table, rows)?;
            usable.account(&mut left_out)?;
            rows = std::mem::take(&mut usable.rows);
            ("rows", Source::Table(encoder, usable))
        };
        let evaluation = Evaluation::new(&mut params.validation, Cases { noun, table, rows: &rows, recordings: None })?;
        let rows = evaluation.kept.iter().map(|&case| rows[case]).collect_vec();
        if let Source::Table(encoder, _) = &mut source {
            notes.extend(encoder.learn_terms(table, &rows, MAX_TERMS)?);
        }
        Ok(Self { source, evaluation, rows, left_out, notes })
    }
}

fn table_encoder(params: &mut Classify, dataset: &Dataset, notes: &mut Vec<String>) -> Result<Encoder> {
    if let Some(name) =
        [("size", params.size.is_some()), ("align", params.align.is_some())].iter().find(|given| given.1)
    {
        return Err(Error::parameter(name.0, "it is for images, and this dataset is a table. Remove it."));
    }
    let (table, validation) = (dataset.table(), &params.validation);
    validation.columns().try_for_each(|(parameter, name)| table.column(parameter, name).map(drop))?;
    let label = validation.label.as_deref().into_iter().chain(["label", "stimulus"]).find_map(|name| table.find(name));
    let named = validation.columns().filter_map(|(_, name)| table.find(name));
    let reserved = named.chain(label).map(|column| column.name.as_str()).collect_vec();
    let features = match params.features.take() {
        Some(features) => features,
        None => Features::numeric_columns(table, &reserved)?,
    };
    notes.extend(passed_over(table, &features, &reserved));
    Encoder::new(table, params.features.insert(features), label.map(|label| label.name.as_str()))
}

fn photograph_encoder(
    params: &mut Classify,
    images: &Images,
    rows: &mut Vec<usize>,
    left_out: &mut LeftOut,
) -> Result<PhotographEncoder> {
    let has_eyes = |row: &usize| images.photographs[*row].face.is_some();
    let with_eyes = rows.iter().copied().filter(has_eyes).count();
    let aligned = *params.align.get_or_insert(2 * with_eyes > rows.len());
    if aligned && with_eyes == 0 {
        let columns = ["left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y"].map(quoted).join(", ");
        return Err(Error::parameter(
            "align",
            format!("no image has its eyes' positions. Add the columns {columns} to the manifest."),
        ));
    }
    left_out.add(NO_EYES, rows.extract_if(.., |row| aligned && !has_eyes(row)).count());
    let features = params.features.get_or_insert_with(PhotographEncoder::default_features);
    let encoder = PhotographEncoder::new(images, rows, features, params.size, aligned)?;
    params.size = Some(encoder.frame[0].max(encoder.frame[1]));
    Ok(encoder)
}

pub const NO_EYES: &str = "no_eye_positions";

impl<'a> Source<'a> {
    pub fn encode(&self, rows: &[usize], progress: &Progress) -> Result<Design> {
        match self {
            Self::Table(encoder, usable) => encoder.encode(usable, rows),
            Self::Images(encoder, _) => encoder.encode(&self.pictures(rows), progress),
        }
    }

    /// What the model sees of each of `rows`, which is nothing in a table.
    pub fn pictures(&self, rows: &[usize]) -> Vec<&'a GrayImage> {
        let Self::Images(encoder, images) = self else { return Vec::new() };
        rows.iter().filter_map(|&row| encoder.picture(&images.photographs[row])).collect()
    }

    pub fn into_reader(self) -> Reader {
        match self {
            Self::Table(encoder, _) => Reader::Table(encoder),
            Self::Images(encoder, _) => Reader::Images(encoder),
        }
    }
}
