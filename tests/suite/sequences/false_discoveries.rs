//! Simulated studies in which people have habits and stimuli differ, but labels mean nothing.

use rayon::prelude::*;
use scanlab::analysis;
use scanlab::gaze::simulate::{Assignment, SCREEN, Simulation};
use scanlab::progress::Progress;
use serde_json::{Value, json};

use super::dataset;
use crate::common::{Finished, analyse};

/// With `SCANLAB_TEST_THOROUGH`, every cell takes part, which takes some minutes.
fn run(simulation: Simulation, mut params: Value) -> Finished {
    params["frame"] = json!(SCREEN);
    if std::env::var_os("SCANLAB_TEST_THOROUGH").is_none() {
        (params["alphabet"], params["ngram"]) = (json!([4, 12]), json!([1, 2]));
        params["encodings"] = json!(["grid", "amplitude_pooled", "duration"]);
    }
    analyse("sequence_svm", &dataset(simulation.csv()), params).unwrap()
}

fn covers(result: &Value, truth: f64) -> bool {
    (result["interval"][0].as_f64().unwrap()..=result["interval"][1].as_f64().unwrap()).contains(&truth)
}

fn finds_nothing(assignment: Assignment, people: usize, stimuli: usize, design: &str) {
    const STUDIES: u64 = 300;
    let study = |seed| Simulation { people, stimuli, fixations: 20, classes: 2, assignment, effect: 0.0, seed };
    let results: Vec<Value> =
        (0..STUDIES).into_par_iter().map(|seed| run(study(seed), json!({"permutations": 39})).result).collect();
    assert!(results.iter().all(|result| result["permutation_test"]["design"] == design));
    let mean = |of: &dyn Fn(&Value) -> f64| results.iter().map(of).sum::<f64>() / STUDIES as f64;
    let accuracy = mean(&|result| result["accuracy"].as_f64().unwrap());
    let discoveries = mean(&|result| f64::from(result["p_value"].as_f64().unwrap() <= 0.05));
    let coverage = mean(&|result| f64::from(covers(result, 0.5)));
    println!("{design}: accuracy {accuracy:.3}, discoveries {discoveries:.3}, coverage {coverage:.3}");
    // Two standard errors above chance, and above one in twenty.
    assert!(accuracy < 0.515 && discoveries < 0.075 && coverage >= 0.93, "{accuracy}, {discoveries}, {coverage}");
}

#[test]
fn labels_within_people() {
    finds_nothing(Assignment::Trial, 12, 4, "within_groups");
}

#[test]
fn labels_between_people() {
    finds_nothing(Assignment::Person, 16, 3, "between_groups");
}

#[test]
fn labels_given_to_stimuli() {
    finds_nothing(Assignment::Stimulus, 6, 12, "between_stimuli");
}

#[test]
fn the_interval_covers_the_accuracy_on_new_people() {
    let covered = |seed| {
        let study = Simulation { people: 14, fixations: 20, seed, ..Simulation::default() };
        let trained = run(study, json!({"permutations": 0}));
        // The same stimuli, and after the first fourteen other people.
        let (seen, everyone) = (dataset(study.csv()), dataset(Simulation { people: 74, ..study }.csv()));
        let (entry, model) = (analysis::find("sequence_svm").unwrap(), trained.output.model.as_ref().unwrap());
        let answers =
            entry.predict(&seen, trained.params.as_object().unwrap(), model, &everyone, &Progress::default()).unwrap();
        let scanlab::dataset::Dataset::Fixations(all) = &everyone else { unreachable!() };
        let truth = all.scanpaths.iter().map(|path| all.table.find("label").unwrap().text(path.rows.start));
        let pairs = truth.zip(answers["predictions"].as_array().unwrap()).skip(14 * 4);
        covers(&trained.result, pairs.filter(|(truth, answer)| answer["label"] == **truth).count() as f64 / 240.0)
    };
    let hits = (0..100).into_par_iter().filter(|&seed| covered(seed)).count();
    println!("{hits} of 100 intervals cover");
    assert!(hits >= 93);
}

#[test]
fn with_too_few_stimuli_the_finding_is_about_them_alone() {
    let study = Simulation { assignment: Assignment::Stimulus, effect: 0.0, ..Simulation::default() };
    let finished = run(study, json!({}));
    assert_eq!(finished.params["hold_out_stimuli"], false);
    assert!(finished.result["accuracy"].as_f64().unwrap() > 0.8);
    assert!(finished.output.finding.sentence.contains("these stimuli alone"));
}
