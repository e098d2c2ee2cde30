//! Classifiers, clusterings and their honest evaluation. Nothing here knows what the rows are.

pub mod cluster;
pub mod combined;
pub mod design;
pub mod gram;
pub mod lanes;
pub mod nested;
pub mod one_vs_one;
pub mod permutation;
mod points;
mod reference;
pub mod score;
pub mod smo;
pub mod splits;
mod study;
pub mod svm;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

pub use study::{Factor, Study};

/// A position among the classes, which are sorted by name.
pub type Class = u16;

/// A generator for one purpose, so that drawing more for one leaves the others as they were.
pub fn generator(seed: u64, purpose: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed ^ purpose.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
