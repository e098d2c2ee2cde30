//! Gestures: reading them, recognising them, and choosing prototypes.

mod analysis;
mod export;
mod import;
mod recognizers;
mod reference;
mod selection;

use scanlab::dataset::Dataset;
use scanlab::dataset::gestures::{Gestures, Ink, Point};
use scanlab::error::Result;
use scanlab::gesture::recognizer::Kind;
use scanlab::gesture::simulate;
use scanlab::import::{File, Imported};
use serde_json::json;

use crate::common::import_for;

const KINDS: [Kind; 8] = [
    Kind::Protractor,
    Kind::NProtractor,
    Kind::PennyPincher,
    Kind::DollarOne,
    Kind::DollarN,
    Kind::DollarP,
    Kind::DollarQ,
    Kind::OneCent,
];

fn ink(strokes: &[&[(f64, f64)]]) -> Ink {
    Ink::new(strokes.iter().map(|stroke| stroke.iter().map(|&(x, y)| Point::new(x, y)))).unwrap()
}

fn read(name: &str, text: &str) -> Result<Imported> {
    import_for("prototypes", &[File::new(name, text.to_string())], json!({}))
}

fn dataset(csv: &str) -> Dataset {
    read("gestures.csv", csv).unwrap().dataset
}

fn simulated_csv(writers: usize, repetitions: usize, seed: u64) -> String {
    String::from_utf8(simulate::table(writers, repetitions, seed).into_bytes()).unwrap()
}

fn simulated(writers: usize, repetitions: usize, seed: u64) -> Dataset {
    dataset(&simulated_csv(writers, repetitions, seed))
}

fn gestures(dataset: &Dataset) -> &Gestures {
    let Dataset::Gestures(gestures) = dataset else { panic!("these are no gestures") };
    gestures
}
