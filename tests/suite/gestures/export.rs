//! `predict`, and the loader in the docs, which must recognise as it does.

use std::process::Command;

use itertools::{Itertools, izip};
use scanlab::analysis::{self, Content};
use scanlab::dataset::Dataset;
use scanlab::import::File;
use scanlab::progress::Progress;
use serde_json::{Value, json};

use super::{KINDS, dataset, gestures, simulated, simulated_csv};
use crate::common::{Finished, analyse, assert_close, skip};
use crate::server::harness::{Server, path_of};

fn predict(model: &[u8], new: &Dataset) -> Vec<Value> {
    let entry = analysis::find("prototypes").unwrap();
    let reply = entry.predict(new, &Default::default(), model, new, &Progress::default()).unwrap();
    reply["predictions"].as_array().unwrap().clone()
}

fn artifact<'a>(job: &'a Finished, name: &str) -> &'a [u8] {
    match &job.output.artifacts.iter().find(|artifact| artifact.name == name).unwrap().content {
        Content::Json(bytes) | Content::Csv(bytes) => bytes,
        Content::Figure(_) => panic!("{name} is a figure"),
    }
}

/// Written out, because every later release must read what this one stored.
const STORED: &str = r#"{"version": 1, "recognizer": "penny_pincher", "points": 3, "max_rotation": 0.0, "prototypes": [
    {"label": "right", "gesture_id": "4", "strokes": [[[0, 0], [2, 0]]], "vector": [1, 0, 1, 0]},
    {"label": "down", "gesture_id": null, "strokes": [[[0, 0], [0, 2]]], "vector": [0, 1, 0, 1]}]}"#;

#[test]
fn a_stored_model_answers_each_gesture_in_order_and_says_why_a_dot_has_no_match() {
    let new = dataset("gesture_id,x,y\ndot,7,7\nb,3,0\nb,3,10\ndots,7,7\ndots,7,7\ndots,7,7\na,0,0\na,4,3\n");
    let answers = predict(STORED.as_bytes(), &new);
    let labelled = answers.iter().map(|answer| json!([answer["id"], answer["label"]])).collect_vec();
    assert_eq!(json!(labelled), json!([["dot", null], ["b", "down"], ["dots", null], ["a", "right"]]));
    assert!(answers[0]["reason"].as_str().unwrap().contains("zero length"));
    assert_close(answers[3]["score"].as_f64().unwrap(), 1.6, 1e-6);
}

#[test]
fn a_job_on_the_server_exports_its_prototypes_and_recognises_new_writers() {
    let server = Server::on_sqlite();
    let uploaded = server.upload(&[File::new("strokes.csv", simulated_csv(12, 2, 3))], &json!({}));
    let job = server.analyse("prototypes", &uploaded, &json!({"methods": "synthesis", "k": 3, "folds": 2}));
    assert!(job["timings"]["recognition_full_us"].is_number(), "{}", job["timings"]);
    let export = server.get(&format!("{}/artifacts/prototypes.json", path_of(&job))).expect(200);
    assert_eq!(export["prototypes"].as_array().unwrap().len(), 30);

    let new = simulated_csv(5, 2, 4);
    let files = [File::new("new.csv", new.clone())];
    let reply = server.post_form(&format!("{}/predict", path_of(&job)), &files, &[]).expect(200);
    let new = dataset(&new);
    let answers = reply["predictions"].as_array().unwrap().iter().zip_eq(&gestures(&new).all);
    let right = answers.filter(|(answer, truth)| answer["id"] == truth.id && answer["label"] == truth.label).count();
    assert!(right >= 85, "{right} of 100");
}

#[test]
fn synthesised_penny_pincher_prototypes_reload_as_ordinary_strokes() {
    let params = json!({"recognizers": "penny_pincher", "methods": "synthesis", "k": 1});
    let job = analyse("prototypes", &simulated(2, 3, 0), params).unwrap();
    let strokes = dataset(str::from_utf8(artifact(&job, "prototypes.csv")).unwrap());
    let answers = predict(job.output.model.as_ref().unwrap(), &strokes);
    assert_eq!(answers.len(), 10);
    for (number, answer) in answers.iter().enumerate() {
        assert_eq!(answer["prototype"], number);
        assert_close(answer["score"].as_f64().unwrap(), 15.0, 1e-4);
    }
}

#[test]
fn the_documented_loader_recognises_as_the_server_does() {
    if Command::new("node").arg("--version").output().is_err() {
        return skip("it needs Node.js");
    }
    let (training, new) = (simulated(2, 2, 1), simulated(2, 1, 2));
    let rotations = [json!("invariant"), json!("sensitive"), json!(20)];
    let swapped = KINDS.iter().flat_map(|kind| {
        rotations[..if kind.turns() { 3 } else { 1 }].iter().map(move |rotation| (kind, rotation, "swap"))
    });
    let synthesised = [&KINDS[0], &KINDS[2]].map(|kind| (kind, &rotations[2], "synthesis"));
    let run = |(kind, rotation, method)| {
        let params = json!({"recognizers": kind, "max_rotation": rotation, "methods": method, "k": 1});
        analyse("prototypes", &training, params).unwrap()
    };
    let jobs = swapped.chain(synthesised).map(run).collect_vec();

    let exports = jobs.iter().map(|job| serde_json::from_slice::<Value>(artifact(job, "prototypes.json")).unwrap());
    let pairs =
        |stroke: &[scanlab::dataset::gestures::Point]| stroke.iter().map(|point| [point.re, point.im]).collect_vec();
    let strokes = gestures(&new).usable().map(|(_, ink)| ink.strokes().map(pairs).collect_vec());
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, json!([exports.collect_vec(), strokes.collect_vec()]).to_string()).unwrap();
    let script = r#"
        import { readFileSync } from "node:fs";
        import { load } from "./docs/examples/recognizer.mjs";
        const [files, gestures] = JSON.parse(readFileSync(0, "utf8"));
        console.log(JSON.stringify(files.map((file) => gestures.map(load(file)))));"#;
    let mut node = Command::new("node");
    node.current_dir(env!("CARGO_MANIFEST_DIR")).args(["--input-type=module", "--eval", script]);
    let output = node.stdin(input.reopen().unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let theirs: Vec<Vec<Value>> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(theirs.iter().map(Vec::len).collect_vec(), [20; 18]);
    for (job, theirs) in izip!(&jobs, theirs) {
        for (ours, theirs) in izip!(predict(job.output.model.as_ref().unwrap(), &new), theirs) {
            assert_eq!(ours["label"], theirs["label"], "{}", job.params);
            let [ours, theirs] = [ours, theirs].map(|answer| answer["score"].as_f64().unwrap_or(0.0));
            assert_close(ours, theirs, 1e-4 * ours.abs().max(1.0));
        }
    }
}
