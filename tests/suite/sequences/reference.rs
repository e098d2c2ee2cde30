//! Real studies, against LIBSVM's answers.

use serde_json::{Value, json};

use crate::common::{Finished, analyse, file, import_for, read_json, shared};

fn run(path: &str, frame: &Value, model: &str, encodings: &[&str]) -> Option<Finished> {
    let data = import_for("sequence_svm", &[file(&shared(path)?)], json!({})).unwrap().dataset;
    let params = json!({
        "frame": frame, "fold_column": "fold", "class_weight": "none", "permutations": 0, "model": model, "encodings": encodings,
    });
    Some(analyse("sequence_svm", &data, params).unwrap())
}

fn count(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

#[test]
fn the_sweep_matches_libsvm() {
    let Some(path) = shared("gaze/fixations/expected.json") else { return };
    let expected = read_json(&path);
    for name in ["reading_adults_children.csv", "search_or_count.csv", "osie_12_scenes.csv"] {
        for (encoding, right) in expected[name]["encodings"].as_object().unwrap() {
            let result = run(&format!("gaze/fixations/{name}"), &expected[name]["frame"], "best_cell", &[encoding])
                .unwrap()
                .result;
            assert_eq!(result["n"], expected[name]["scanpaths"]);
            let gap = |cell: &Value| {
                let theirs = &right["right_by_alphabet_and_ngram"][count(&cell["alphabet"]) as usize - 2]
                    [count(&cell["ngram"]) as usize - 1];
                (count(&cell["right"]) - count(theirs)).abs()
            };
            let gaps: Vec<i64> = result["sweep"].as_array().unwrap().iter().map(gap).collect();
            let (equal, worst) = (gaps.iter().filter(|gap| **gap == 0).count(), *gaps.iter().max().unwrap());
            println!(
                "{name} {encoding}: {equal} equal, worst {worst}; nested {} for {}",
                result["right"], right["nested_right"]
            );
            assert!(gaps.len() == 250 && equal >= 225 && worst <= 2, "{name}, {encoding}");
            assert!((count(&result["right"]) - count(&right["nested_right"])).abs() <= 2, "{name}, {encoding}");
        }
    }
}

#[test]
fn both_models_match_their_python_references() {
    let encodings = ["grid", "percentile", "amplitude", "amplitude_pooled", "direction", "duration"];
    for (path, frame, right) in [
        ("gaze/fixations/reading_adults_children.csv", [1920, 1080], [43, 41, 41]),
        ("gaze/fixations/search_or_count.csv", [1680, 1050], [168, 155, 185]),
        ("gaze/fixations/osie_12_scenes.csv", [800, 600], [161, 156, 176]),
        ("gaze/reading/document_types.csv.gz", [1920, 1080], [200, 198, 198]),
    ] {
        let Some(best_cell) = run(path, &json!(frame), "best_cell", &encodings[..3]) else { return };
        let combined = run(path, &json!(frame), "combined", &encodings).unwrap();
        let got =
            [&best_cell.result["best_cell"], &best_cell.result, &combined.result].map(|scores| count(&scores["right"]));
        println!("{path}: {got:?} for {right:?}");
        assert!(got.iter().zip(right).all(|(got, right)| (got - right).abs() <= 2), "{path}");
    }
}
