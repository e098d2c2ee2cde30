//! The analyses. Each is a pure function from a dataset and typed parameters to an [`Output`].

pub mod classifier;
mod classify;
mod cluster;
mod document_type;
mod entry;
mod events;
mod output;
mod prototypes;
mod roi;
pub mod schema;
mod sequence_svm;
mod similarity;

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use entry::{Entry, Limits, Plan, Schemas};
pub use output::{Artifact, Content, Finding, Output};

use crate::dataset::{Dataset, Kind};
use crate::error::{Code, Error, Result, quoted, suggest};
use crate::figure::Figure;
use crate::import::File;
use crate::json::Object;
use crate::progress::Progress;

pub static ALL: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    vec![
        Entry::of::<sequence_svm::SequenceSvm>(),
        Entry::of::<roi::Roi>(),
        Entry::of::<similarity::Similarity>(),
        Entry::of::<document_type::DocumentType>(),
        Entry::of::<events::Events>(),
        Entry::of::<prototypes::Prototypes>(),
        Entry::of::<cluster::Cluster>(),
        Entry::of::<classify::Classify>(),
    ]
});

pub fn find(name: &str) -> Result<&'static Entry> {
    ALL.iter().find(|entry| entry.name == name).ok_or_else(|| {
        let advice = suggest(name, ALL.iter().map(|entry| entry.name));
        let cause = if name.is_empty() { "name one".into() } else { format!("there is no analysis {}", quoted(name)) };
        Error::parameter("analysis", format!("{cause}. {advice}"))
    })
}

/// Implemented by an analysis's parameters. Their doc comments are the users' reference, and each has a default.
pub trait Analysis: Serialize + DeserializeOwned + Default + ToSchema {
    const NAME: &'static str;
    /// The question that it answers, in a line.
    const SUMMARY: &'static str;
    /// What it takes. A file that could be read as several of these is read as the first.
    const KINDS: &'static [Kind];
    /// The few parameters that most users set, which a form shows first.
    const MAIN: &'static [&'static str];

    /// The job's `result`.
    type Outcome: Serialize + ToSchema;

    /// Fills in the defaults that depend on the data, and refuses whatever cannot work. Runs at submission, so it
    /// is quick. Planning again with the filled-in parameters changes nothing.
    fn plan(&mut self, dataset: &Dataset) -> Result<Cost>;

    /// Takes planned parameters. Computes on the current rayon pool, with the same result on any number of threads.
    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<Self::Outcome>>;

    /// `{"predictions": [{"id", "label", …}], …}` for `new`, from a run on `trained_on` and the model that it kept.
    fn predict(&self, _trained_on: &Dataset, _model: &[u8], _new: &Dataset, _progress: &Progress) -> Result<Object> {
        Err(Error::new(Code::Conflict, format!("`{}` trains no model, so it cannot predict.", Self::NAME)))
    }

    /// The figure `name`, drawn again for part of the data.
    fn redraw(&self, _dataset: &Dataset, name: &str, _focus: &Focus) -> Result<Figure> {
        let detail = format!("The figure {} cannot be drawn for one stimulus or participant.", quoted(name));
        Err(Error::new(Code::BadRequest, detail))
    }

    /// Simulated data and parameters that show the analysis off in a second or so.
    fn example() -> Example;
}

/// What a job will need, from its sizes alone.
#[derive(Debug, Clone)]
pub struct Cost {
    /// Peak memory beyond the dataset itself.
    pub bytes: f64,
    /// A rough time on one core. It tells short jobs from long ones, and never changes a result.
    pub seconds: f64,
    /// The job's size in the user's terms: "5000 scanpaths in 1750 cells".
    pub size: String,
    /// What to reduce if it is too large, as a sentence.
    pub advice: &'static str,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Focus {
    pub stimulus: Option<String>,
    pub participant: Option<String>,
}

/// Examples with the same `name` have the same files, and share one dataset.
#[derive(Debug)]
pub struct Example {
    /// It says that the data is simulated.
    pub name: &'static str,
    pub files: Vec<File>,
    pub options: serde_json::Value,
    pub params: serde_json::Value,
}
