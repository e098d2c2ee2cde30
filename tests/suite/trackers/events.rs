//! The `events` analysis, and samples that go straight into other analyses.

use itertools::Itertools;
use scanlab::analysis::{self, Content, Focus};
use scanlab::dataset::Dataset;
use scanlab::import::File;
use serde_json::{Value, json};

use super::tracker_formats::one;
use crate::common::{Finished, analyse, assert_close, import_for};

/// Samples of one trial, as rows under `trial,time_ms,x,y`.
fn trial(name: &str, start_ms: f64, step_ms: f64, points: impl IntoIterator<Item = [f64; 2]>) -> String {
    points
        .into_iter()
        .zip(0..)
        .map(|([x, y], i)| format!("{name},{},{x},{y}\n", start_ms + step_ms * f64::from(i)))
        .join("")
}

fn run(rows: &str, params: Value) -> Finished {
    analyse("events", &one(&format!("trial,time_ms,x,y\n{rows}"), &[]).dataset, params).unwrap()
}

fn cells(finished: &Finished, table: &str, columns: &[&str]) -> Vec<String> {
    finished.table(table).iter().map(|row| columns.iter().map(|column| &row[*column]).join(" ")).collect()
}

pub fn example(name: &str) -> Dataset {
    let example = analysis::find(name).unwrap().example();
    import_for(name, &example.files, example.options).unwrap().dataset
}

#[test]
fn no_saccade_crosses_from_one_trial_to_the_next() {
    let rows = trial("1", 0.0, 10.0, [[0.0, 0.0]; 4]) + &trial("2", 40.0, 10.0, [[10.0, 0.0]; 4]);
    let found = run(&rows, json!({"detector": "ivt", "velocity_threshold": 30, "min_duration_ms": 30}));
    assert_eq!(cells(&found, "fixations.csv", &["trial", "onset_ms", "offset_ms", "x"]), ["1 0 30 0", "2 40 70 10"]);
    assert_eq!(found.result["saccades"], 0);
}

#[test]
fn lost_samples_written_as_zeros_make_no_fixation() {
    let points = [[[400.0, 300.0]; 4], [[0.0, 0.0]; 4], [[400.0, 300.0]; 4]].concat();
    let found = run(&trial("1", 0.0, 10.0, points), json!({"detector": "idt", "min_duration_ms": 30}));
    assert_eq!(cells(&found, "fixations.csv", &["onset_ms", "duration_ms"]), ["0 40", "80 40"]);
    assert_close(found.result["data_loss"].as_f64().unwrap(), 4.0 / 12.0, 1e-12);
}

#[test]
fn a_threshold_of_zero_fails_one_recording_and_not_the_rest() {
    let flat = (0..40).map(|i| [if i < 20 { 5.0 } else { 9.0 }, 5.0]);
    let noisy = (0..200).map(|i| [f64::from(i / 100 * 300 + i * i % 7), f64::from(100 + i * i % 11)]);
    let found =
        run(&(trial("flat", 0.0, 4.0, flat) + &trial("noisy", 0.0, 4.0, noisy)), json!({"detector": "engbert"}));
    assert_eq!(found.result["failed"], json!(["p7/flat"]));
    assert!(found.result["recordings"][0]["error"].as_str().unwrap().contains("I-VT"));
    assert_eq!(cells(&found, "fixations.csv", &["trial"]), ["noisy"; 2]);
}

#[test]
fn a_minimum_under_one_interval_runs_with_a_warning() {
    let points = (0..120).map(|i| [f64::from(i / 30 * 200 + i * i % 7), f64::from(100 + i * i % 11)]);
    let found = run(&trial("1", 0.0, 1000.0 / 60.0, points), json!({"detector": "engbert", "min_saccade_ms": 10}));
    assert!(found.result["warnings"][0].as_str().unwrap().contains("under one sample interval (16.67 ms)"));
    assert_eq!(found.result["fixations"], 4);
}

#[test]
fn amplitudes_and_precision_are_in_degrees_where_the_screen_is_known() {
    // One pixel is 0.01 of the distance, or 0.572939 degrees.
    let screen = json!({"width_px": 100, "height_px": 100, "width_cm": 60, "height_cm": 60, "distance_cm": 60});
    let points = (0..60).map(|i| [f64::from(10 + i / 30 * 20), 50.0 + 0.01 * f64::from(i % 2)]);
    let file = File::new("a.csv", format!("trial,time_ms,x,y\n{}", trial("1", 0.0, 10.0, points)));
    let dataset = import_for("events", &[file], json!({"screen": screen})).unwrap().dataset;
    let found = analyse("events", &dataset, json!({"detector": "idt"})).unwrap();
    assert_close(found.table("saccades.csv")[0]["amplitude"].parse().unwrap(), 20.0 * 0.572939, 1e-4);
    assert_close(found.result["precision_rms"].as_f64().unwrap(), 0.00572939, 1e-7);
    assert_eq!(cells(&found, "fixations.csv", &["x"]), ["10", "30"]);
    assert_eq!(
        analyse("events", &dataset, json!({"where": {"time_ms": {"max": 290}}})).unwrap().result["fixations"],
        1
    );
}

#[test]
fn samples_give_other_analyses_the_fixations_that_events_finds() {
    let samples = example("events");
    let found = analyse("events", &samples, json!({})).unwrap();
    let table = found.output.artifacts.iter().find(|artifact| artifact.name == "fixations.csv").unwrap();
    let Content::Csv(bytes) = &table.content else { panic!("no table") };
    let fixations = import_for("roi", &[File::new("a.csv", bytes.clone())], json!({})).unwrap().dataset;
    let [direct, by_hand] =
        [&samples, &fixations].map(|data| analyse("roi", data, json!({"frame": [1280, 800]})).unwrap());
    assert_eq!(direct.result["sequences"], by_hand.result["sequences"]);
    assert!(direct.output.methods.contains("were detected") && !by_hand.output.methods.contains("were detected"));

    let focus = Focus { participant: Some("P03".into()), stimulus: None };
    let figure = analysis::find("events").unwrap().redraw(&samples, found.params.as_object().unwrap(), "trace", &focus);
    assert!(figure.unwrap().svg().unwrap().contains("participant P03"));
}
