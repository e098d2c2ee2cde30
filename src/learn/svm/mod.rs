//! SVMs on rows of features, in bounded memory: linear or RBF, searched, calibrated and cross-validated.

pub mod calibration;
mod inner_folds;
pub mod kernel_cache;
mod linear;
pub mod machines;
mod model;
mod search;
mod settings;

pub use inner_folds::INNER_BLOCKS;
pub use kernel_cache::Kernel;
pub use machines::{Multiclass, Scheme, winners};
pub use model::SvmModel;
pub use search::{Answers, Search, Validation};
pub use settings::{Choice, Path, ScoreKind, Settings, Size, USUAL_CS, usual_gammas, usual_linear_cs};
