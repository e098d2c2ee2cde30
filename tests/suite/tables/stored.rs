//! Models as the first release stored them, which every later one must read. Their answers are worked on paper.

use scanlab::analysis;
use scanlab::progress::Progress;
use serde_json::{Value, json};

use super::{number, table};
use crate::common::assert_close;

fn answers(name: &str, model: Value, csv: &str) -> Value {
    let (data, model) = (table(csv), model.to_string());
    let reply = analysis::find(name).unwrap().predict(
        &data,
        &Default::default(),
        model.as_bytes(),
        &data,
        &Progress::default(),
    );
    reply.unwrap()["predictions"].take()
}

fn measure(source: Value) -> Value {
    json!({"name": "a measure", "kind": {"Measure": {"source": source, "min": null, "max": null, "log": false}}})
}

#[test]
fn a_stored_svm_still_predicts() {
    let words = json!({"name": "title", "kind": {"Terms": {"column": "title", "reading": "Words", "terms": ["red"]}}});
    let model = json!({
        "reader": {"Table": {"steps": [measure(json!({"Column": "x"})), words]}},
        "classes": ["a", "b"],
        "svm": {
            "scheme": {"classes": 2, "multiclass": "one_vs_rest", "class_weight": "balanced", "solver": "scanlab"},
            "kernel": {"Rbf": {"gamma": 0.5}},
            "scaling": {"means": [1], "factors": [0.5]},
            "support": {"len": 1, "dense_width": 1, "dense": "AACAPw==", "sparse": {"ends": [1], "entries": [[0, 1]], "width": 2}},
            "support_vectors": 1,
            "machines": [{"sides": {"positive": 0, "negative": 1}, "support": [[0, 2]], "weights": [], "bias": -1, "converged": true}],
            "calibration": [[1, 0], [1, 0]],
        },
    });
    // The first row is the support vector. The second has another word, at a squared distance of 2.
    let answers = answers("classify", model, "x,title\n3,Red\n3,Blue\n");
    for (row, margin) in [1.0, 2.0 * (-1.0_f64).exp() - 1.0].into_iter().enumerate() {
        assert_close(number(&answers[row]["scores"]["a"]), 1.0 / (1.0 + (-margin).exp()), 1e-5);
    }
}

#[test]
fn a_stored_clustering_still_predicts() {
    let keywords = |word| measure(json!({"Keywords": {"column": "title", "keywords": [word]}}));
    let shape = measure(json!({"Shape": {"text": "size", "sides": null}}));
    let model = json!({
        "encoder": {"steps": [shape, keywords("lady"), keywords("bay")]},
        "scaler": "Artwork",
        "rule": {"NearestCentre": [[0.7, 0, 0], [0.3, 0, 0], [0.5, 0, 1]]},
        "numbers": [0, 1, 2],
        "labels": ["upright", "wide", "coast"],
    });
    let answers = answers("cluster", model, "title,size\nA,40 x 60 cm\nB,60 x 40 cm\nThe Bay,60 x 40 cm\n");
    assert_eq!([0, 1, 2].map(|row| &answers[row]["label"]), ["wide", "upright", "coast"]);
}
