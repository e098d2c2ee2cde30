//! What an analysis hands back.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::dataset::csv::Csv;
use crate::figure::Figure;

#[derive(Debug)]
pub struct Output<R = Box<RawValue>> {
    pub result: R,
    pub finding: Finding,
    /// A paragraph for a paper, with the real numbers and citations. Scanlab's version is added to it.
    pub methods: String,
    /// The most telling first.
    pub artifacts: Vec<Artifact>,
    /// What `predict` needs, beside the parameters and the dataset. It is stored, so later releases must read it.
    pub model: Option<Vec<u8>>,
    /// Measured times, which must stay out of `result`.
    pub timings: IndexMap<String, f64>,
}

/// A result at a glance.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// The finding in plain words, as plain when there is none.
    pub sentence: String,
    /// The headline figures, most important first, under their names in `result`.
    pub figures: IndexMap<String, f64>,
}

#[derive(Debug)]
pub struct Artifact {
    /// With its extension. A figure has none, and is served as `NAME.png` and `NAME.svg`.
    pub name: String,
    /// What it shows, in a sentence.
    pub caption: String,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    Figure(Box<Figure>),
    Csv(Vec<u8>),
    Json(Vec<u8>),
}

impl<R> Output<R> {
    pub fn new(result: R, finding: Finding, methods: String, artifacts: Vec<Artifact>) -> Self {
        Self { result, finding, methods, artifacts, model: None, timings: IndexMap::new() }
    }
}

impl Finding {
    /// Undefined figures are left out.
    pub fn new<'a>(sentence: String, figures: impl IntoIterator<Item = (&'a str, f64)>) -> Self {
        let defined = figures.into_iter().filter(|(_, value)| value.is_finite());
        Self { sentence, figures: defined.map(|(name, value)| (name.into(), value)).collect() }
    }
}

impl Artifact {
    pub fn figure(stem: &str, caption: impl Into<String>, figure: Figure) -> Self {
        Self { name: stem.into(), caption: caption.into(), content: Content::Figure(figure.into()) }
    }

    pub fn csv(stem: &str, caption: impl Into<String>, csv: Csv) -> Self {
        Self { name: format!("{stem}.csv"), caption: caption.into(), content: Content::Csv(csv.into_bytes()) }
    }

    pub fn json(stem: &str, caption: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self { name: format!("{stem}.json"), caption: caption.into(), content: Content::Json(bytes) }
    }
}
