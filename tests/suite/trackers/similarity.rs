//! The `similarity` analysis: its table of pairs, its test and its limits.

use itertools::Itertools;
use scanlab::dataset::Dataset;
use scanlab::error::Code;
use scanlab::gaze::simulate::{Assignment, Simulation};
use scanlab::import::File;
use serde_json::json;

use super::tracker_formats::one;
use crate::common::{Finished, analyse, assert_close, import_for};

fn simulated(simulation: Simulation) -> Dataset {
    import_for("similarity", &[File::new("a.csv", simulation.csv())], json!({})).unwrap().dataset
}

/// A scanpath of one fixation for each of the people, labels and places.
fn glances(rows: &[(&str, &str, u32)]) -> Dataset {
    let rows = rows.iter().enumerate().map(|(trial, (who, label, x))| format!("{who},{trial},{label},{x},5,200"));
    one(&format!("participant,trial,label,x,y,duration_ms\n{}", rows.format("\n")), &[]).dataset
}

#[test]
fn the_worked_case_of_multimatch_comes_out_in_the_table() {
    let text = "participant,x,y,duration_ms\na,0,0,200\na,30,0,200\na,30,40,200\nb,0,10,100\nb,40,10,400\nb,70,50,200";
    let found = analyse("similarity", &one(text, &[]).dataset, json!({"frame": [80, 60], "alphabet": 4})).unwrap();
    let pair = &found.table("pairs.csv")[0];
    let wanted = [("shape", 0.9), ("direction", 0.897584), ("length", 0.9), ("position", 0.879289), ("duration", 0.5)];
    wanted
        .iter()
        .for_each(|(name, score)| assert_close(pair[&format!("multimatch_{name}")].parse().unwrap(), *score, 1e-6));
    // On 2 x 2 cells they are aac and abd.
    assert_eq!([&pair["a"], &pair["b"], &pair["levenshtein_distance"]], ["a/1", "b/1", "2"]);
    assert!(found.result["p_value"].is_null());
    assert_eq!(found.table("recurrence.csv")[0]["rec"], "0");
}

#[test]
fn labels_are_shuffled_as_the_design_demands() {
    let params = json!({"measures": "dtw", "frame": [20, 20]});
    let between = [("a", "m", 0), ("b", "m", 1), ("c", "m", 2), ("d", "n", 10), ("e", "n", 11), ("f", "n", 12)];
    let Finished { result, output, .. } = analyse("similarity", &glances(&between), params.clone()).unwrap();
    assert!(output.finding.sentence.contains("cannot be tested with so few"), "{}", output.finding.sentence);
    assert_close(result["measures"][0]["within"].as_f64().unwrap(), 4.0 / 3.0, 1e-12);
    assert_eq!((&result["measures"][0]["between"], &result["p_value"]), (&json!(10.0), &json!(0.1)));

    let within = ["a", "b", "c", "d"]
        .into_iter()
        .zip(0..)
        .flat_map(|(who, x)| [(who, "m", x), (who, "n", x + 10)])
        .collect_vec();
    let result = analyse("similarity", &glances(&within), params).unwrap().result;
    // A person's own pair is not among those between labels.
    assert_eq!((&result["measures"][0]["between_pairs"], &result["p_value"]), (&json!(12), &json!(0.125)));
}

#[test]
fn habits_and_stimuli_make_no_discoveries_but_an_effect_does() {
    let p_value = |assignment, effect, seed| {
        let study =
            Simulation { people: 8, stimuli: 10, fixations: 10, assignment, effect, seed, ..Simulation::default() };
        let params = json!({"measures": "levenshtein", "alphabet": 6, "permutations": 99});
        analyse("similarity", &simulated(study), params).unwrap().result["p_value"].as_f64().unwrap()
    };
    for assignment in [Assignment::Trial, Assignment::Person, Assignment::Stimulus] {
        let discoveries = (0..40).filter(|&seed| p_value(assignment, 0.0, seed) < 0.05).count();
        assert!(discoveries <= 5, "{assignment:?}: {discoveries} of 40");
    }
    let result = analyse("similarity", &simulated(Simulation::default()), json!({"label": "stimulus"})).unwrap().result;
    assert_close(result["p_value"].as_f64().unwrap(), 9.0 * 0.001, 1e-12);
}

#[test]
fn thirty_thousand_rows_are_refused_as_raw_samples() {
    let rows = (0..60_000).map(|i| format!("{},{},{},200", i / 30_000, i % 800, i % 600));
    let dataset = one(&format!("participant,x,y,duration_ms\n{}", rows.format("\n")), &[]).dataset;
    let error = analyse("similarity", &dataset, json!({"measures": ["multimatch"]})).unwrap_err();
    assert!(error.code == Code::JobTooLarge && error.detail.contains("Are the rows raw samples?"));
}
