//! The `document_type` analysis, on real recordings and simulated ones.

use itertools::Itertools;
use scanlab::analysis;
use scanlab::dataset::Dataset;
use scanlab::gaze::simulate::{Assignment, Simulation};
use scanlab::import::File;
use scanlab::progress::Progress;
use serde_json::{Value, json};

use super::events::example;
use crate::common::{analyse, assert_close, file, import_for, shared};

fn dataset(file: File) -> Dataset {
    import_for("document_type", &[file], json!({})).unwrap().dataset
}

fn share(result: &Value, name: &str) -> f64 {
    result[name].as_f64().unwrap()
}

#[test]
fn desktop_activities_are_told_apart_in_new_people() {
    let Some(path) = shared("gaze/reading/desktop_activity_samples.csv.gz") else { return };
    let found = analyse("document_type", &dataset(file(&path)), json!({"permutations": 0})).unwrap();
    assert_eq!((&found.params["folds"], &found.result["recordings"]), (&json!(8), &json!(48)));
    assert!(share(&found.result, "accuracy") >= 0.72 && share(&found.result, "vote_accuracy") >= 0.85);
    assert_eq!(found.result["user_dependent_basis"], "within_recording");
}

#[test]
fn code_and_scripts_are_told_apart_in_new_people() {
    let Some(path) = shared("gaze/reading/document_types.csv.gz") else { return };
    let params = json!({"permutations": 0, "hold_out_stimuli": false});
    let result = analyse("document_type", &dataset(file(&path)), params).unwrap().result;
    assert!(share(&result, "accuracy") >= 0.9);
    assert_eq!(result["user_dependent_basis"], "other_recordings");
}

#[test]
fn overlapping_windows_of_personal_habits_make_no_discoveries() {
    let results = (0..20).map(|seed| {
        let study = Simulation {
            people: 10,
            stimuli: 1,
            fixations: 80,
            assignment: Assignment::Person,
            effect: 0.0,
            seed,
            ..Simulation::default()
        };
        let params = json!({"window": 40, "step": 10, "permutations": 39});
        analyse("document_type", &dataset(File::new("a.csv", study.csv())), params).unwrap().result
    });
    let results = results.collect_vec();
    assert!(results.iter().filter(|result| share(result, "p_value") < 0.05).count() <= 3);
    assert!(results.iter().map(|result| share(result, "accuracy")).sum::<f64>() / 20.0 < 0.55);
    assert!(results[0]["user_dependent_accuracy"].is_null());
}

#[test]
fn a_prediction_is_a_timeline_with_the_minutes_of_each_type() {
    let all = example("document_type");
    let params = json!({"window": 100, "permutations": 0, "where": {"participant": {"not": ["P06"]}}});
    let found = analyse("document_type", &all, params).unwrap();
    // The person left out reads the novel for 500 fixations, and then the newspaper.
    let Dataset::Fixations(fixations) = &all else { panic!("not fixations") };
    let read = fixations.scanpaths.iter().filter(|path| path.participant == "P06" && path.trial != "2");
    let line = |row| ["x", "y", "duration_ms"].map(|name| fixations.table.find(name).unwrap().text(row)).join(",");
    let text = read.flat_map(|path| path.rows.clone()).map(line).join("\n");
    let new = dataset(File::new("evening.csv", format!("x,y,duration_ms\n{text}")));

    let (params, model) = (found.params.as_object().unwrap(), found.output.model.unwrap());
    let answer =
        analysis::find("document_type").unwrap().predict(&all, params, &model, &new, &Progress::default()).unwrap();
    let timeline = answer["predictions"][0]["timeline"].as_array().unwrap();
    assert_eq!([&timeline[0]["label"], &timeline[timeline.len() - 1]["label"]], ["novel", "newspaper"]);
    let minutes = (0..1000).map(|row| new.table().columns[6].number(row)).sum::<f64>() / 60_000.0;
    assert_close(answer["minutes"].as_object().unwrap().values().filter_map(Value::as_f64).sum(), minutes, 1e-9);
    assert_close(share(&answer["minutes"], "newspaper"), minutes / 2.0, 0.5);
}
