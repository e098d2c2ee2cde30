//! Stroke recognizers, and the choice of the few templates that they need.
//!
//! Every recognizer reports a *gap*: zero for a perfect match, about one for unrelated shapes, and
//! ranked as its published score is. Selection works on gaps alone, so it serves all eight.

mod cloud;
mod distort;
pub mod evaluate;
mod kernel;
pub mod path;
pub mod recognizer;
pub mod rotation;
pub mod select;
pub mod simulate;
pub mod stopwatch;
pub mod table;
pub mod templates;
pub mod training;

use rand::{RngCore, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

/// A generator of its own for each piece of work, so that no result depends on the threads' order.
fn stream(seed: u64, piece: [u64; 2]) -> Random {
    piece.iter().fold(Random::seed_from_u64(seed), |mut rng, part| Random::seed_from_u64(rng.next_u64() ^ part))
}
