//! The result of `classify`.

use indexmap::IndexMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::KernelName;
use crate::analysis::classifier::Verdict;
use crate::learn::svm::{Choice, Kernel, ScoreKind};

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClassifyResult)]
pub struct Outcome {
    /// With several kernels, each fold chose between them on its own training rows.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Each kernel alone, with its own parameters searched in the same way.
    pub kernels: Vec<KernelScore>,
    pub by_class: Vec<ClassScore>,
    /// What the number beside each class is, in `predictions.csv` and from `predict`.
    pub scores: ScoreKind,
    /// What each outer split chose.
    pub choices: Vec<Setting>,
    /// Each candidate's score on the inner folds. The best of them flatters: report `accuracy`.
    pub search: Vec<Searched>,
    /// The model for `predict`, fitted to all rows.
    pub model: Fitted,
    /// The machines that stopped at the limit of steps.
    pub unconverged: usize,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct KernelScore {
    pub kernel: KernelName,
    pub right: usize,
    pub accuracy: f64,
    pub balanced_accuracy: f64,
    #[schema(value_type = Vec<f64>)]
    pub interval: [f64; 2],
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClassifyClassScore)]
pub struct ClassScore {
    pub class: String,
    /// Null if the class was never predicted.
    pub precision: Option<f64>,
    pub recall: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[schema(as = ClassifySetting)]
pub struct Setting {
    pub kernel: KernelName,
    pub c: f64,
    pub gamma: Option<f64>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClassifySearched)]
pub struct Searched {
    #[serde(flatten)]
    pub setting: Setting,
    /// Balanced, unless `class_weight` is `none`.
    pub inner_accuracy: f64,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ClassifyModel)]
pub struct Fitted {
    #[serde(flatten)]
    pub setting: Setting,
    pub features: usize,
    /// Null for a large linear model, which is fitted as weights.
    pub support_vectors: Option<usize>,
    /// With two classes and the RBF kernel, the dual objective as LIBSVM prints it.
    pub objective: Option<f64>,
    /// Likewise its intercept, where a positive decision stands for the second.
    pub intercept: Option<f64>,
    /// For a linear one-vs-rest model of a table, the features that speak most for each class.
    pub top_features: IndexMap<String, Vec<String>>,
}

impl From<Choice> for Setting {
    fn from(Choice { kernel, c }: Choice) -> Self {
        match kernel {
            Kernel::Linear => Self { kernel: KernelName::Linear, c, gamma: None },
            Kernel::Rbf { gamma } => Self { kernel: KernelName::Rbf, c, gamma: Some(gamma) },
        }
    }
}
