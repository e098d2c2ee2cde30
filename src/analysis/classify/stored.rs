//! The model that a job keeps, and its answers for new rows or photographs.

use std::borrow::Cow;

use itertools::Itertools;
use ndarray::ArrayView1;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cases::{NO_EYES, Reader, Source};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::features::names::predictions;
use crate::json::Object;
use crate::learn::Class;
use crate::learn::svm::{SvmModel, winners};
use crate::progress::Progress;

/// A thread scores this many new rows at a time, which bounds memory whatever is uploaded.
const BATCH: usize = 512;

#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub reader: Reader,
    pub classes: Vec<String>,
    pub svm: SvmModel,
}

/// Single precision holds no more digits than this.
pub fn shown(score: f32) -> f64 {
    (f64::from(score) * 1e6).round() / 1e6
}

impl Stored {
    pub fn predict(self, new: &Dataset, progress: &Progress) -> Result<Object> {
        let table = &match &self.reader {
            Reader::Table(encoder) => encoder.completed(new.table()),
            Reader::Images(_) => Cow::Borrowed(new.table()),
        };
        let (rows, faults, source) = match (self.reader, new) {
            (Reader::Table(encoder), Dataset::Table(_)) => {
                let usable = encoder.usable_for_prediction(table)?;
                (usable.rows.clone(), usable.faults.clone(), Source::Table(encoder, usable))
            }
            (Reader::Images(encoder), Dataset::Images(images)) => {
                let (rows, others): (Vec<_>, Vec<_>) =
                    (0..table.rows()).partition(|&row| encoder.picture(&images.photographs[row]).is_some());
                if rows.is_empty() {
                    return Err(Error::unsuitable(
                        "The model was trained on faces aligned on the eyes. Add a manifest with the eyes' positions.",
                    ));
                }
                (rows, others.into_iter().map(|row| (row, NO_EYES.into())).collect(), Source::Images(encoder, images))
            }
            (Reader::Table(_), _) => {
                return Err(Error::unsuitable("The model was trained on a table. Send a table with the same columns."));
            }
            (Reader::Images(_), _) => {
                return Err(Error::unsuitable("The model was trained on images. Send images, alone or in a zip."));
            }
        };
        let kind = self.svm.score_kind().name();
        let answer = |(own, class): (ArrayView1<f32>, Class)| {
            let mut answer = json!({"label": self.classes[usize::from(class)], kind: shown(own[usize::from(class)])});
            answer["scores"] = self.classes.iter().cloned().zip(own.iter().copied().map(shown)).collect();
            answer
        };
        let of_batch = |batch: &[usize]| {
            let scores = self.svm.scores(&source.encode(batch, progress)?, progress)?;
            Ok(scores.outer_iter().zip(winners(scores.view())).map(answer).collect())
        };
        let answers: Vec<Vec<Value>> = rows.par_chunks(BATCH).map(of_batch).collect::<Result<_>>()?;
        let mut reply = predictions(table, rows.into_iter().zip_eq(answers.into_iter().flatten()), &faults);
        reply.insert("scores".into(), kind.into());
        Ok(reply)
    }
}
