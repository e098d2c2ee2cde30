//! The model that a job keeps, and its predictions for new scanpaths.

use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::SequenceSvm;
use super::cells::Kernels;
use super::sweep::Term;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::gaze::letters::Coder;
use crate::gaze::ngrams::Ngrams;
use crate::gaze::viewing::{Scanpath, Viewing};
use crate::json::Object;
use crate::learn::lanes::vectorised;
use crate::learn::one_vs_one::Model;
use crate::progress::Progress;

/// New scanpaths join the training ones in batches whose kernel has about this many values.
const BATCH_VALUES: usize = 1 << 20;
const LEAST_BATCH: usize = 256;
/// Kernel rows are summed as whole numbers of this unit, so that the threads' order cannot change them.
const UNIT: f32 = 1.0 / (1_u64 << 40) as f32;

#[derive(Debug, Serialize, Deserialize)]
pub struct Stored {
    pub classes: Vec<String>,
    /// The participant and trial of each of the model's rows.
    pub scanpaths: Vec<(String, String)>,
    pub coders: Vec<Coder>,
    pub terms: Vec<Term>,
    pub svm: Model,
}

impl Stored {
    pub fn predict(
        &self,
        params: &SequenceSvm,
        trained_on: &Dataset,
        new: &Dataset,
        progress: &Progress,
    ) -> Result<Object> {
        let earlier = Viewing::new(trained_on, &params.selection)?;
        let new = earlier.extended_to(new, &params.selection)?;
        self.coders.iter().try_for_each(|coder| coder.check(&new.scanpaths))?;
        let by_id: foldhash::HashMap<_, _> =
            earlier.scanpaths.iter().map(|path| ((&path.recording.participant, &path.recording.trial), path)).collect();
        let known =
            self.scanpaths.iter().map(|(participant, trial)| by_id.get(&(participant, trial)).copied().cloned());
        let known: Vec<Scanpath> =
            known.collect::<Option<_>>().ok_or_else(|| Error::internal("a training scanpath is missing"))?;

        let mut predictions = Vec::new();
        for batch in new.scanpaths.chunks((BATCH_VALUES / known.len()).max(LEAST_BATCH)) {
            let rows = self.kernel_rows(params, &known, batch, progress)?;
            for (path, row) in batch.iter().zip(rows.chunks_exact(known.len())) {
                let ((class, margin), recording) = (self.svm.predict(row), &path.recording);
                predictions.push(json!({
                    "id": recording.id(),
                    "label": self.classes[usize::from(class)],
                    "margin": margin,
                    "participant": recording.participant,
                    "trial": recording.trial,
                    "fixations": path.fixations.len(),
                }));
            }
        }
        crate::json::object(&json!({"predictions": predictions, "left_out": new.left_out}))
    }

    /// For each of `new`, its kernel with all of `known`.
    fn kernel_rows(
        &self,
        params: &SequenceSvm,
        known: &[Scanpath],
        new: &[Scanpath],
        progress: &Progress,
    ) -> Result<Vec<f32>> {
        let (all, cells) = ([known, new].concat(), self.terms.iter().map(|term| term.cell).collect_vec());
        let sums = Mutex::new(vec![0_i64; new.len() * known.len()]);
        let kernels = Kernels::new(&self.coders, &all, params.weighting, known.len());
        let add = |cosines: &mut Vec<f32>, position: usize, ngrams: &Ngrams| {
            ngrams.kernel_of_new(cosines);
            let factor = self.terms[position].factor / UNIT;
            let mut sums = sums.lock().unwrap_or_else(PoisonError::into_inner);
            vectorised!(sums.iter_mut().zip(cosines).for_each(|(sum, cosine)| *sum += (factor * *cosine) as i64));
            progress.check()
        };
        kernels.map(&cells, Vec::new, add)?;
        Ok(sums.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().map(|sum| sum as f32 * UNIT).collect())
    }
}
