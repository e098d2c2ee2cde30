//! `classify`: SVMs on a table or on images.

mod cases;
mod figures;
mod outcome;
mod plan;
mod report;
mod run;
mod stored;

use std::io::Cursor;

use image::ImageFormat;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::classifier::Validation;
use super::{Analysis, Cost, Example, Output};
use crate::dataset::csv::Csv;
use crate::dataset::{Dataset, Filter, Kind};
use crate::error::Result;
use crate::features::recipe::Features;
use crate::features::simulate;
use crate::import::File;
use crate::json::{Object, OneOrMany};
use crate::learn::svm::{Kernel, Multiclass, Path, Scheme, Settings};
use crate::progress::Progress;
use crate::row;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = ClassifyParams)]
pub struct Classify {
    /// For a table, column names and recipes such as `["year", {"ratio": ["height", "width"]}, {"text": "title"}]`;
    /// by default the numeric columns less ids, folds and the label. For images, any of `pixels`, `hog` and `lbp`;
    /// by default the last two.
    features: Option<Features>,
    /// `standard` is learnt from each split's training rows. It is the default for a table, and `none` for images.
    scale: Option<Scale>,
    /// The kernels to compare. By default both, but only `linear` past 30,000 rows, or 5,000 with text.
    kernels: Option<OneOrMany<KernelName>>,
    /// The cost of a training error: a number, or a list to search. By default 1, 10 and 100.
    c: Option<OneOrMany<f64>>,
    /// The linear kernel's own cost. By default `c` if that is given, and otherwise three values that suit the data.
    linear_c: Option<OneOrMany<f64>>,
    /// The RBF kernel is exp(-gamma |x - y|²). A number, or a list to search. By default three that suit the data.
    gamma: Option<OneOrMany<f64>>,
    /// A machine for each class, or one for each pair of classes.
    multiclass: Multiclass,
    /// Whether one-vs-rest margins become probabilities, calibrated on held-out rows. By default they do.
    probability: Option<bool>,
    /// The longer side, in pixels, to which images are scaled. By default their own, up to 128 with `lbp` and 64 without.
    #[schema(minimum = 16, maximum = 256)]
    size: Option<usize>,
    /// Whether to cut out faces by the eyes' positions in the manifest. By default on if most images have them.
    align: Option<bool>,
    /// The rows to use: `{"pose": ["straight"], "year": {"min": 1800}}`.
    #[serde(rename = "where")]
    filter: Filter,
    #[serde(flatten)]
    validation: Validation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KernelName {
    Linear,
    Rbf,
}

impl KernelName {
    fn in_words(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Rbf => "RBF",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ClassifyScale)]
enum Scale {
    /// Numbers lose the training rows' mean and are divided by their standard deviation. Indicators and words stay
    /// as they are.
    Standard,
    None,
}

fn listed<T>(values: &Option<OneOrMany<T>>) -> &[T] {
    values.as_ref().map_or(&[], OneOrMany::as_slice)
}

impl Classify {
    /// The simpler first, as it wins ties.
    fn kernels(&self) -> Vec<KernelName> {
        listed(&self.kernels).iter().copied().sorted().dedup().collect()
    }

    fn settings(&self, classes: usize) -> Settings {
        let paths = |kernel| match kernel {
            KernelName::Linear => vec![Path::new(Kernel::Linear, listed(&self.linear_c))],
            KernelName::Rbf => Path::rbf(listed(&self.c), listed(&self.gamma)),
        };
        let Validation { class_weight, solver, .. } = self.validation;
        Settings {
            scheme: Scheme { classes, multiclass: self.multiclass, class_weight, solver },
            paths: self.kernels().into_iter().flat_map(paths).collect(),
            standardise: self.scale == Some(Scale::Standard),
            calibrate: self.probability == Some(true) && self.multiclass == Multiclass::OneVsRest,
        }
    }
}

impl Analysis for Classify {
    const NAME: &'static str = "classify";
    const SUMMARY: &'static str = "Do a table's columns, or photographs, tell the labels apart?";
    const KINDS: &'static [Kind] = &[Kind::Table, Kind::Images];
    const MAIN: &'static [&'static str] = &["label", "group", "features", "kernels"];

    type Outcome = outcome::Outcome;

    fn plan(&mut self, dataset: &Dataset) -> Result<Cost> {
        plan::plan(self, dataset)
    }

    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<Self::Outcome>> {
        run::run(self, dataset, progress)
    }

    fn predict(&self, _trained_on: &Dataset, model: &[u8], new: &Dataset, progress: &Progress) -> Result<Object> {
        serde_json::from_slice::<stored::Stored>(model)?.predict(new, progress)
    }

    fn example() -> Example {
        let (mut manifest, mut files) = (Csv::new(["file", "label", "person"]), Vec::new());
        for (person, (expression, label)) in (1..=20).cartesian_product(simulate::EXPRESSIONS.into_iter().enumerate()) {
            let (name, mut png) = (format!("{label}_{person:02}.png"), Cursor::new(Vec::new()));
            simulate::face(person, expression, 0).write_to(&mut png, ImageFormat::Png).expect("a PNG fits in memory");
            row!(manifest, &name, label, format!("p{person:02}"));
            files.push(File::new(name, png.into_inner()));
        }
        files.push(File::new("manifest.csv", manifest.into_bytes()));
        Example { name: "Simulated faces", files, options: json!({}), params: json!({"permutations": 99}) }
    }
}
