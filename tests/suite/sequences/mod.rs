//! Letters, n-grams, the solver, honest evaluation, and `sequence_svm` as a whole.

mod analysis;
mod evaluation;
mod false_discoveries;
mod letters;
mod ngrams;
mod reference;
mod solver;

use scanlab::dataset::Dataset;
use scanlab::import::File;
use serde_json::json;

use crate::common::{import_for, seeded};

fn dataset(csv: impl Into<Vec<u8>>) -> Dataset {
    import_for("sequence_svm", &[File::new("study.csv", csv.into())], json!({})).unwrap().dataset
}
