//! Feature recipes: from a table's rows, or from photographs, to numbers.

pub mod artwork;
pub mod dimensions;
pub mod encoder;
pub mod hog;
pub mod lbp;
pub mod libsvm;
pub mod measure;
pub mod names;
pub mod photographs;
pub mod picture;
pub mod recipe;
pub mod simulate;
pub mod words;
