//! The model that a job keeps, and its answers for new rows or photographs.

use std::borrow::Cow;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cases::{NO_EYES, Reader, Source};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::features::names::predictions;
use crate::json::Object;
use crate::learn::svm::{SvmModel, winners};
use crate::progress::Progress;

/// New rows are scored this many at a time, which bounds memory whatever is uploaded.
const BATCH: usize = 4096;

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
        let (kind, mut answers) = (self.svm.score_kind().name(), Vec::new());
        for batch in rows.chunks(BATCH) {
            let scores = self.svm.scores(&source.encode(batch, progress)?, progress)?;
            for (own, class) in scores.outer_iter().zip(winners(scores.view())) {
                let by_class: Value = self.classes.iter().cloned().zip(own.iter().copied().map(shown)).collect();
                answers.push(json!({"label": self.classes[usize::from(class)], kind: shown(own[usize::from(class)]), "scores": by_class}));
            }
        }
        let mut reply = predictions(table, rows.into_iter().zip_eq(answers), &faults);
        reply.insert("scores".into(), kind.into());
        Ok(reply)
    }
}
