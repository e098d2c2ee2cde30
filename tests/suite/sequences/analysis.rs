//! `sequence_svm` as a user meets it.

use scanlab::analysis;
use scanlab::error::Code;
use scanlab::gaze::simulate::{Assignment, Simulation};
use scanlab::progress::Progress;
use serde_json::{Value, json};

use super::dataset;
use crate::common::{analyse, assert_close};

fn small(mut params: Value) -> Value {
    for (name, value) in
        [("alphabet", json!([3, 8])), ("ngram", json!({"min": 1, "max": 3})), ("permutations", json!(19))]
    {
        params.as_object_mut().unwrap().entry(name).or_insert(value);
    }
    params
}

#[test]
fn the_defaults_find_a_real_effect() {
    let finished = analyse("sequence_svm", &dataset(Simulation::default().csv()), json!({})).unwrap();
    let result = &finished.result;
    assert_eq!(
        (&result["n"], &result["permutations"], &result["verdict"]),
        (&json!(64), &json!(999), &json!("above_chance"))
    );
    assert_eq!((result["sweep"].as_array().unwrap().len(), &result["generalises_to"]), (1750, &json!("new people")));
    assert_eq!(
        result["baselines"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["majority", "fixation_count", "unigram", "markov"]
    );
    assert_eq!(
        [&finished.params["label"], &finished.params["group"], &finished.params["folds"]],
        [&json!("label"), &json!("participant"), &json!(10)]
    );
    let right = finished.table("predictions.csv").iter().filter(|row| row["label"] == row["predicted"]).count();
    assert_eq!(result["right"], right);
    assert!(finished.output.methods.contains(&format!("{right} of 64 scanpaths")));
}

#[test]
fn threads_and_the_order_of_rows_change_nothing() {
    let csv = String::from_utf8(Simulation { classes: 3, stimuli: 6, ..Simulation::default() }.csv()).unwrap();
    let (header, rows) = csv.split_once('\n').unwrap();
    let reversed = std::iter::once(header).chain(rows.lines().rev()).collect::<Vec<_>>().join("\n");
    for model in ["combined", "best_cell"] {
        let [one, three] = [(1, &csv), (3, &reversed)].map(|(threads, csv)| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let finished = pool
                .install(|| analyse("sequence_svm", &dataset(csv.clone()), small(json!({"model": model}))).unwrap());
            (finished.result, finished.output.model)
        });
        assert!(one == three, "{model}");
    }
}

#[test]
fn linfa_gives_the_same_answers() {
    for (model, classes) in [("combined", 2), ("combined", 3), ("best_cell", 2)] {
        let data = dataset(Simulation { classes, people: 10, stimuli: 6, ..Simulation::default() }.csv());
        let [ours, theirs] = ["scanlab", "linfa"].map(|solver| {
            let params = json!({"solver": solver, "model": model, "encodings": ["duration", "amplitude_pooled"], "alphabet": [3, 6], "ngram": [1, 2], "permutations": (solver == "scanlab").then_some(0)});
            analyse("sequence_svm", &data, params).unwrap().result
        });
        assert_eq!(theirs["p_value"], Value::Null);
        assert_close(ours["right"].as_f64().unwrap(), theirs["right"].as_f64().unwrap(), 1.0);
    }
}

/// One class zigzags and the other goes round, over the same four corners.
fn routes(people: std::ops::Range<usize>) -> String {
    let mut csv = "participant,trial,label,x,y\n".to_string();
    for person in people {
        for (label, corners) in [("round", [0, 1, 3, 2]), ("zigzag", [0, 1, 2, 3])] {
            for corner in corners.iter().cycle().skip(person).take(12 + person % 3) {
                csv += &format!(
                    "p{person},{label},{label},{},{}\n",
                    20 + 60 * (corner % 2) + person,
                    20 + 60 * (corner / 2)
                );
            }
        }
    }
    csv
}

#[test]
fn order_alone_is_found_named_and_predicted() {
    let (data, new) = (dataset(routes(0..8)), dataset(routes(8..10).replace(",label,", ",note,")));
    for (model, weighting) in
        [("combined", "count"), ("best_cell", "count"), ("combined", "tfidf"), ("best_cell", "binary")]
    {
        let params = json!({"model": model, "weighting": weighting, "frame": [100, 100], "encodings": "grid", "alphabet": 4, "ngram": 2});
        let finished = analyse("sequence_svm", &data, params).unwrap();
        let result = &finished.result;
        assert_eq!((&result["accuracy"], &result["p_value"]), (&json!(1.0), &json!(2.0 / 256.0)), "{model}");
        assert!(result["baselines"]["unigram"].as_f64().unwrap() < 0.8 && result["baselines"]["markov"] == 1.0);
        for pattern in &result["top_ngrams"].as_array().unwrap()[..6] {
            let goes_round = ["bd", "dc", "ca"].contains(&pattern["letters"].as_str().unwrap());
            assert_eq!(pattern["favours"], if goes_round { "round" } else { "zigzag" });
            assert_eq!(pattern["rates"][if goes_round { "zigzag" } else { "round" }], 0.0);
        }
        let (entry, stored) = (analysis::find("sequence_svm").unwrap(), finished.output.model.unwrap());
        let answers =
            entry.predict(&data, finished.params.as_object().unwrap(), &stored, &new, &Progress::default()).unwrap();
        let answers = answers["predictions"].as_array().unwrap();
        assert!(answers.len() == 4 && answers.iter().all(|answer| answer["label"] == answer["trial"]), "{answers:?}");
    }
}

#[test]
fn identical_scanpaths_score_no_better_than_chance() {
    let rows = (0..60).flat_map(|path| {
        (0..9).map(move |at| format!("p{},{path},{},{},{}\n", path / 3, path * 7 % 5 % 2, 10 * at, at * at))
    });
    let data = dataset(format!("participant,trial,label,x,y\n{}", rows.collect::<String>()));
    for model in ["combined", "best_cell"] {
        let result = analyse("sequence_svm", &data, small(json!({"model": model}))).unwrap().result;
        assert!(
            result["best_cell"]["accuracy"].as_f64().unwrap() <= 0.6 && result["p_value"].as_f64().unwrap() > 0.05,
            "{model}"
        );
    }
}

#[test]
fn mistakes_are_refused_by_name() {
    let data = dataset(Simulation { assignment: Assignment::Person, ..Simulation::default() }.csv());
    for (params, words) in [
        (json!({"permutation": 9}), "Did you mean \"permutations\""),
        (json!({"label": "lable"}), "Did you mean \"label\""),
        (json!({"encodings": ["grid", "amplitud"]}), "Did you mean \"amplitude\""),
        (json!({"alphabet": {"min": 2, "max": 27}}), "from 2 to 26"),
        (json!({"ngram": []}), "from 1 to 10"),
        (json!({"label": "x"}), "needs one value throughout"),
        (json!({"label": "participant"}), "only one value of \"participant\""),
        (json!({"where": {"label": "search"}}), "nothing to tell apart"),
        (json!({"folds": 17}), "from 2 to 16"),
        (json!({"fold_column": "trial"}), "both sides of a split"),
        (json!({"folds": 2, "model": "best_cell"}), "three or more"),
        (json!({"c": [1, 10]}), "best_cell"),
        (json!({"encodings": "drawn"}), "`regions`"),
        (json!({"frame": [1, 1]}), "no fixation lies inside"),
    ] {
        let error = analyse("sequence_svm", &data, params.clone()).unwrap_err();
        assert!(error.detail.contains(words), "{params}: {error}");
    }
}

#[test]
fn size_decides_the_permutations_and_the_refusal() {
    let plan = |people, assignment| {
        let data = dataset(Simulation { people, stimuli: 10, fixations: 3, assignment, ..Simulation::default() }.csv());
        analysis::find("sequence_svm").unwrap().plan(&data, &Default::default(), Default::default())
    };
    for assignment in [Assignment::Trial, Assignment::Stimulus] {
        assert_eq!(plan(25, assignment).unwrap().params["permutations"], 999);
        assert_eq!(plan(100, assignment).unwrap().params["permutations"], 199);
    }
    let error = plan(600, Assignment::Trial).unwrap_err();
    assert!(
        error.code == Code::JobTooLarge
            && ["6000 scanpaths", "8.0 GiB", "`where`"].iter().all(|words| error.detail.contains(words)),
        "{error}"
    );
}

#[test]
fn people_keep_their_folds_as_a_study_grows() {
    let folds = |people, kept: Value| -> std::collections::BTreeMap<String, usize> {
        let params = small(json!({"encodings": "duration", "kept_folds": kept}));
        let finished = analyse("sequence_svm", &dataset(Simulation { people, ..Simulation::default() }.csv()), params);
        finished
            .unwrap()
            .table("predictions.csv")
            .iter()
            .map(|row| (row["group"].clone(), row["fold"].parse().unwrap()))
            .collect()
    };
    let earlier = folds(7, json!({}));
    let later = folds(20, json!(earlier));
    assert!(earlier.iter().all(|(person, fold)| later[person] == *fold));
    assert!((0..10).all(|fold| later.values().filter(|own| **own == fold).count() == 2), "{later:?}");
}
