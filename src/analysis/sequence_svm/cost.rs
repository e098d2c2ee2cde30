//! A job's needs, from its sizes alone. The constants are rough seconds on one core.

use itertools::Itertools;

use super::{SequenceModel, SequenceSvm, Setting};
use crate::analysis::Cost;
use crate::error::{Code, Error, Result};
use crate::learn::combined;
use crate::learn::one_vs_one::Solver;

const MOST_FOR_LINFA: usize = 500;
const MOST_SCANPATHS: usize = 60_000;
/// Each thread has a kernel and n-grams of its own. The estimate allows for this many, on any machine.
const THREADS: f64 = 4.0;

/// Also settles the number of permutations.
pub fn estimate(params: &mut SequenceSvm, Setting { viewing, evaluation, cells }: &Setting) -> Result<Cost> {
    let (study, linfa) = (&evaluation.study, params.validation.solver == Solver::Linfa);
    let most = if linfa { MOST_FOR_LINFA } else { MOST_SCANPATHS };
    if study.rows() > most {
        let solver = if linfa { " with `solver`: \"linfa\"" } else { "" };
        let detail = format!(
            "There are {} scanpaths, and the limit{solver} is {most}. Choose fewer with `where`.",
            study.rows()
        );
        return Err(Error::new(Code::JobTooLarge, detail));
    }
    let [rows, classes, splits, kernels, fixations, costs] = [
        study.rows(),
        study.classes,
        evaluation.splits.outer.len(),
        cells.len(),
        viewing.fixations(),
        params.c.as_slice().len(),
    ]
    .map(|count| count as f64);
    let (pairs, machines, per_machine) =
        (rows * (rows + 1.0) / 2.0, classes * (classes - 1.0) / 2.0, 2.0 * rows / classes);
    let fit = machines * (2e-7 + 6e-8 * per_machine + 2.5e-10 * per_machine.powi(2)) * if linfa { 200.0 } else { 1.0 };

    let per_labelling = match params.model {
        SequenceModel::Combined => splits * (pairs * (1e-11 * kernels + 3e-9) + fit),
        // About half of the inner fits are skipped.
        SequenceModel::BestCell => kernels * costs * splits * splits / 4.0 * fit,
    };
    let labellings = 1 + params.validation.settle_permutations(per_labelling)?;
    let seconds =
        kernels * (8e-9 * fixations + 4e-9 * pairs + costs * splits * fit) + labellings as f64 * per_labelling;

    let per_thread =
        12.0 * rows * rows + 4.0 * machines * per_machine * (per_machine + 16.0) + 400.0 * machines + 40.0 * fixations;
    let encodings = cells.iter().map(|cell| cell.encoding).dedup().count() as f64;
    let of_model = match params.model {
        SequenceModel::Combined => {
            combined::memory(study.rows(), cells.len(), evaluation.splits.outer.len(), labellings)
        }
        SequenceModel::BestCell => splits * splits * rows / 2.0,
    };
    let answers = labellings as f64 * (12.0 * rows + 120.0 * splits);
    Ok(Cost {
        bytes: THREADS * per_thread + (40.0 + 8.0 * encodings) * fixations + of_model + answers,
        seconds,
        size: format!("{rows} scanpaths in {classes} classes, {kernels} cells and {} permutations", labellings - 1),
        advice: "Choose fewer scanpaths with `where`, fewer cells with `encodings`, `alphabet` or `ngram`, or fewer `permutations`.",
    })
}
