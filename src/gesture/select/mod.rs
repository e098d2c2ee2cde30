//! Seven ways to choose k prototypes for each class.

mod agglomerative;
mod ga;
mod medoids;
mod rmhc;
mod soft;
mod swap;
mod synthesis;

use std::ops::Range;
use std::sync::OnceLock;

use rand::Rng;
use rand::seq::index;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::agglomerative::LARGEST_CLASS as LARGEST_AGGLOMERATIVE_CLASS;
use super::distort::Examples;
use super::table::Table;
use super::training::Training;
use crate::error::Result;
use crate::progress::Progress;

/// A way to choose prototypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SelectionMethod)]
pub enum Method {
    Random,
    Rmhc,
    Ga,
    KMedoids,
    Agglomerative,
    Swap,
    Synthesis,
}

impl std::fmt::Display for Method {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Method {
    pub fn title(self) -> &'static str {
        match self {
            Self::Random => "Random",
            Self::Rmhc => "RMHC",
            Self::Ga => "GA",
            Self::KMedoids => "k-medoids",
            Self::Agglomerative => "Agglomerative",
            Self::Swap => "Swap",
            Self::Synthesis => "Synthesis",
        }
    }
}

/// The places of the chosen gestures, class by class.
type Choice = Vec<Vec<usize>>;

/// Prototypes in the order of their classes. A class with k gestures or fewer has one for each.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    /// Gestures, by their numbers in the table.
    Recorded(Vec<usize>),
    /// Each prototype's class and vector.
    Synthesised(Vec<(usize, Vec<f32>)>),
}

impl Selection {
    /// The size of the templates, ready to match.
    pub fn bytes(&self, table: &Table) -> usize {
        match self {
            Self::Recorded(gestures) => {
                gestures.iter().map(|&gesture| table.recognizer.template_bytes(table.inks[gesture])).sum()
            }
            Self::Synthesised(prototypes) => prototypes.iter().map(|(_, vector)| size_of_val(&vector[..])).sum(),
        }
    }
}

/// Chooses from one training set, and keeps what several values of k can share.
pub struct Selector<'a> {
    training: Training<'a>,
    /// The budget of RMHC and GA.
    evaluations: usize,
    seed: u64,
    examples: OnceLock<Examples>,
}

impl<'a> Selector<'a> {
    pub fn new(training: Training<'a>, evaluations: usize, seed: u64) -> Self {
        Self { training, evaluations, seed, examples: OnceLock::new() }
    }

    /// The result depends on the seed, `k` and `draw`, and not on what else was selected.
    pub fn select(&self, method: Method, k: usize, draw: u64, progress: &Progress) -> Result<Selection> {
        let training = &self.training;
        let rng = &mut super::stream(self.seed, [k as u64, draw]);
        let choice = match method {
            Method::Random => random(training, k, rng),
            Method::Rmhc => rmhc::select(training, k, self.evaluations, rng, progress)?,
            Method::Ga => ga::select(training, k, self.evaluations, rng, progress)?,
            Method::KMedoids => medoids::select(training, k, progress)?,
            Method::Agglomerative => agglomerative::select(training, k, progress)?,
            Method::Swap => swap::select(training, k, rng, progress)?,
            Method::Synthesis => {
                let examples =
                    self.examples.get_or_init(|| Examples::new(training, &mut super::stream(self.seed, [0, 0])));
                return synthesis::train(training, examples, k, rng, progress).map(Selection::Synthesised);
            }
        };
        Ok(Selection::Recorded(choice.iter().flatten().map(|&place| training.gesture(place)).collect()))
    }
}

fn random(training: &Training, k: usize, rng: &mut Random) -> Choice {
    let draw = |places: &Range<usize>| {
        index::sample(rng, places.len(), k.min(places.len())).iter().map(|offset| places.start + offset).collect()
    };
    training.classes.iter().map(draw).collect()
}

/// Puts an unused gesture of a class into one of its slots.
#[derive(Clone, Copy)]
struct Mutation {
    class: usize,
    slot: usize,
    place: usize,
}

/// The classes that have a gesture to spare, and so a choice to make.
fn open_classes(training: &Training, k: usize) -> Vec<usize> {
    (0..training.classes.len()).filter(|&class| training.classes[class].len() > k).collect()
}

impl Mutation {
    fn draw<'c>(training: &Training, open: &[usize], chosen: impl Fn(usize) -> &'c [usize], rng: &mut Random) -> Self {
        let class = open[rng.gen_range(0..open.len())];
        let chosen = chosen(class);
        loop {
            let place = rng.gen_range(training.classes[class].clone());
            if !chosen.contains(&place) {
                return Self { class, slot: rng.gen_range(0..chosen.len()), place };
            }
        }
    }
}

/// Where each class's prototypes lie when all are put in one list.
fn slots(training: &Training, k: usize) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |places: &Range<usize>| {
        let start = end;
        end += k.min(places.len());
        start..end
    };
    training.classes.iter().map(next).collect()
}
