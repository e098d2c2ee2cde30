//! The public data sets, against figures measured with an independent NumPy implementation.

use itertools::{Itertools, iproduct};
use scanlab::dataset::Dataset;
use serde_json::json;

use super::analysis::error;
use super::gestures;
use crate::common::{analyse, file, import_for, shared};

fn public(name: &str) -> Option<Dataset> {
    let path = shared(&format!("gestures/{name}"))?;
    Some(import_for("prototypes", &[file(&path)], json!({})).unwrap().dataset)
}

#[test]
fn the_zipped_logs_hold_what_the_tidy_files_do() {
    for (name, counts) in [("gds", [367_599, 5280, 11, 16]), ("mmg", [721_663, 9598, 20, 16])] {
        let (Some(tidy), Some(logs)) = (public(&format!("{name}.csv.gz")), public(&format!("{name}_xml.zip"))) else {
            return;
        };
        assert_eq!(tidy.summary().into_values().collect_vec(), counts);
        assert_eq!(logs.summary(), tidy.summary());
        for (a, b) in gestures(&tidy).all.iter().zip(&gestures(&logs).all) {
            assert_eq!((&a.id, &a.participant, &a.label, &a.ink), (&b.id, &b.participant, &b.label, &b.ink));
        }
    }
}

#[test]
fn errors_agree_with_the_reference_and_synthesis_beats_hill_climbing() {
    let Some(gds) = public("gds.csv.gz") else { return };
    let params = json!({
        "methods": ["random", "rmhc", "ga", "k_medoids", "swap", "synthesis"],
        "k": [1, 2, 3, 5],
        "max_rotation": "invariant",
        "where": {"participant": {"not": "s01"}},
    });
    let job = analyse("prototypes", &gds, params).unwrap();
    let mean = |errors: Vec<f64>| (errors.iter().map(|error| error.ln()).sum::<f64>() / errors.len() as f64).exp();
    let recognizers = ["penny_pincher", "protractor"];
    let ours = |method| {
        mean(
            iproduct!(recognizers, [1, 2, 3, 5])
                .map(|(recognizer, k)| 100.0 * error(&job, recognizer, method, k))
                .collect(),
        )
    };
    // Percentages with writers held out. The reference had other folds, and seeds differ by up to a quarter.
    let reference = [
        ("random", [8.60, 5.50, 3.88, 3.60, 13.81, 7.67, 6.17, 5.10]),
        ("rmhc", [2.50, 2.65, 1.79, 1.96, 4.29, 3.12, 2.73, 2.96]),
        ("ga", [2.94, 2.60, 1.62, 1.94, 4.77, 3.83, 2.75, 2.31]),
        ("k_medoids", [3.52, 2.83, 2.06, 1.94, 5.62, 2.75, 2.83, 2.42]),
        ("swap", [2.52, 1.88, 1.21, 1.23, 3.52, 1.77, 2.02, 1.60]),
    ];
    let full = mean(recognizers.map(|recognizer| 100.0 * error(&job, recognizer, "full", ())).into());
    let ratios = reference.map(|(method, errors)| (method, ours(method) / mean(errors.into())));
    for (method, ratio) in ratios.into_iter().chain([("full", full / mean(vec![0.79, 1.38]))]) {
        assert!((0.75..1.25).contains(&ratio), "{method}: {ratio} times the reference's error");
    }
    assert!(ours("synthesis") < 0.6 * ours("rmhc"));
}
