//! `classify`, on small and simulated data.

use itertools::Itertools;
use rand::Rng;
use scanlab::analysis::{self, Limits};
use scanlab::dataset::Dataset;
use scanlab::error::Code;
use scanlab::learn::generator;
use scanlab::progress::Progress;
use serde_json::{Value, json};

use super::{assert_refused, column, drawn, example, generated, has_note, number, on_threads, predict, run, table};
use crate::common::assert_close;

/// A disc inside a ring, which no line divides, measured on twenty people.
fn ring(rows: usize) -> Dataset {
    let mut random = generator(0, 0);
    generated("x,y,label,person", rows, |row| {
        let (radius, angle) = (random.gen_range(0.0..1.0) + (row % 2) as f64 * 1.2, random.gen_range(0.0..6.3_f64));
        format!(
            "{},{},{},p{}",
            radius * angle.cos(),
            1000.0 * radius * angle.sin(),
            ["disc", "ring"][row % 2],
            row / 2 % 20
        )
    })
}

#[test]
fn the_search_picks_the_kernel_that_suits_and_predicts_with_it() {
    let data = ring(200);
    let job = run("classify", &data, json!({"permutations": 39}));
    let result = &job.result;
    assert_eq!((&result["kernels"][0]["kernel"], &result["model"]["kernel"]), (&json!("linear"), &json!("rbf")));
    assert!(number(&result["kernels"][0]["accuracy"]) < 0.75 && number(&result["accuracy"]) > 0.95);
    assert_eq!((&result["p_value"], &result["generalises_to"]), (&json!(0.025), &json!("new people")));

    let reply = predict("classify", &data, &job, &table("y,x\n0,0\n1700,0\nfar,0\n")).unwrap();
    let [inner, outer, faulty] = reply["predictions"].as_array().unwrap().iter().collect_array().unwrap();
    assert_eq!([&inner["label"], &outer["label"], &faulty["left_out"]], ["disc", "ring", "not_a_number_in_y"]);
    assert!(number(&inner["probability"]) > 0.9 && inner["probability"] == inner["scores"]["disc"]);
}

#[test]
fn threads_change_nothing_and_planning_again_changes_nothing() {
    let data = ring(120);
    let [one, four] = [1, 4].map(|threads| on_threads(threads, || run("classify", &data, json!({"permutations": 5}))));
    assert_eq!((&one.result, &one.output.model), (&four.result, &four.output.model));
    assert_eq!(run("classify", &data, one.params.clone()).params, one.params);
}

#[test]
fn a_held_out_folds_labels_cannot_reach_its_answers() {
    let answers = |flipped: bool| {
        let mut random = generator(1, 0);
        let data = generated("x,y,label,fold", 160, |row| {
            let (class, fold) = (row % 2, row / 20);
            let label = if flipped && fold == 0 { 1 - class } else { class };
            format!("{},{},{label},{fold}", random.gen_range(0.0..2.0) + class as f64, random.gen_range(0.0..1.0))
        });
        column(
            &run("classify", &data, json!({"fold_column": "fold", "permutations": 0})),
            "predictions.csv",
            "probability_1",
        )
    };
    let (true_labels, flipped) = (answers(false), answers(true));
    assert_eq!(true_labels[..20], flipped[..20]);
    assert_ne!(true_labels[20..], flipped[20..]);
}

#[test]
fn recognising_people_earns_nothing_once_they_are_held_out() {
    let mut random = generator(2, 0);
    let faces = (0..30).map(|_| [(); 8].map(|()| random.gen_range(0.0..1.0))).collect_vec();
    let data = generated("a,b,c,d,e,f,g,h,label,person", 150, |row| {
        format!(
            "{},{},p{}",
            faces[row / 5].map(|value| value + random.gen_range(0.0..0.01)).iter().join(","),
            row / 5 % 2,
            row / 5
        )
    });
    let score = |group| run("classify", &data, json!({"group": group, "permutations": 39})).result;
    assert!(number(&score("none")["accuracy"]) > 0.95);
    assert_eq!(score("person")["verdict"], "no_evidence");
}

/// With unit normal classes two apart, the true probability of the second is the logistic function of 2x.
#[test]
fn probabilities_are_calibrated_and_the_highest_wins() {
    let mut random = generator(3, 0);
    let data = generated("x,label", 1200, |row| {
        format!("{},{}", random.sample::<f64, _>(rand_distr::StandardNormal) + (row % 2 * 2) as f64 - 1.0, row % 2)
    });
    let job = run("classify", &data, json!({"kernels": "linear", "c": 1, "permutations": 0}));
    let reply = predict("classify", &data, &job, &table("x\n-1\n0.25\n1\n")).unwrap();
    for (answer, x) in reply["predictions"].as_array().unwrap().iter().zip_eq([-1.0_f64, 0.25, 1.0]) {
        assert_close(number(&answer["scores"]["1"]), 1.0 / (1.0 + (-2.0 * x).exp()), 0.04);
    }
    for row in job.table("predictions.csv") {
        let [first, second, shown] =
            ["probability_0", "probability_1", "probability"].map(|name| row[name].parse::<f64>().unwrap());
        assert_close(first + second, 1.0, 1e-5);
        assert_eq!((shown, row["predicted"].as_str()), if first >= second { (first, "0") } else { (second, "1") });
    }
}

#[test]
fn with_too_few_rows_to_calibrate_the_scores_are_called_margins() {
    let data = table("x,label\n-2,0\n-2,0\n2,1\n2,1\n");
    let job = run("classify", &data, json!({"kernels": "linear", "c": 1, "probability": true}));
    assert!(job.result["scores"] == "margin" && has_note(&job, "too few held-out rows"));
    let reply = predict("classify", &data, &job, &table("x\n-2\n")).unwrap();
    assert_eq!(
        reply["predictions"],
        json!([{"id": "1", "label": "0", "margin": 1.0, "scores": {"0": 1.0, "1": -1.0}}])
    );
}

#[test]
fn the_confusion_matrix_has_the_truth_in_its_rows() {
    let data =
        generated("x,label,fold", 25, |row| format!("{},{}", ["0,n", "0,n", "9,n", "9,m", "9,m"][row % 5], row / 5));
    let result = run("classify", &data, json!({"fold_column": "fold", "permutations": 0})).result;
    assert_eq!(result["confusion"], json!({"classes": ["m", "n"], "counts": [[10, 0], [5, 10]]}));
    assert_eq!(result["by_class"][0], json!({"class": "m", "precision": 2.0 / 3.0, "recall": 1.0}));
}

#[test]
fn fifty_thousand_rows_need_no_kernel_matrix() {
    let data = generated("a,b,label", 50_000, |row| {
        let u = (row % 100) as f64 / 100.0;
        format!("{},{u},{}", if row % 2 == 1 { 1.0 + u } else { -1.0 - u }, row % 2)
    });
    let plan = analysis::find("classify").unwrap().plan(&data, &Default::default(), Limits::default()).unwrap();
    assert!(plan.cost.bytes < 1e9, "{:?}", plan.cost);
    let result = run("classify", &data, json!({"permutations": 0})).result;
    assert_eq!((&result["accuracy"], &result["unconverged"]), (&json!(1.0), &json!(0)));
}

#[test]
fn unscaled_features_end_and_are_reported() {
    let data = table("x,label\n0,0\n10000,1\n20000,0\n30000,1\n");
    let fit = |scale| run("classify", &data, json!({"kernels": "linear", "c": 1, "scale": scale, "permutations": 0}));
    assert_eq!(fit("standard").result["unconverged"], 0);
    assert!(has_note(&fit("none"), "did not converge"));
}

#[test]
fn a_cancelled_job_stops() {
    for (name, params) in [("classify", json!({})), ("cluster", json!({})), ("cluster", json!({"method": "dbscan"}))] {
        let (data, entry, progress) = (ring(200), analysis::find(name).unwrap(), Progress::default());
        let plan = entry.plan(&data, params.as_object().unwrap(), Limits::default()).unwrap();
        progress.cancel();
        assert_eq!(entry.run(&data, &plan.params, &progress).unwrap_err().code, Code::Cancelled);
    }
}

#[test]
fn linfa_gives_the_same_answers() {
    let mut random = generator(4, 0);
    let data = generated("x,y,label", 90, |row| {
        format!("{},{},{}", random.gen_range(0.0..2.0) + (row % 3) as f64, random.gen_range(0.0..1.0), row % 3)
    });
    for (kernel, multiclass) in ["linear", "rbf"].into_iter().cartesian_product(["one_vs_rest", "one_vs_one"]) {
        let answers = |solver| {
            let params = json!({"kernels": kernel, "multiclass": multiclass, "solver": solver, "c": 2, "gamma": 0.5, "folds": 3, "probability": false, "permutations": 0});
            column(&run("classify", &data, params), "predictions.csv", "predicted")
        };
        assert_eq!(answers("scanlab"), answers("linfa"), "{kernel} {multiclass}");
    }
}

#[test]
fn words_that_carry_the_decision_are_named() {
    let (data, _) = example("cluster");
    let job = run(
        "classify",
        &data,
        json!({"label": "motive", "group": "artist", "features": [{"text": "title"}], "kernels": "linear", "permutations": 0}),
    );
    assert!(number(&job.result["accuracy"]) > 0.75);
    assert!(job.result["model"]["top_features"]["other"].as_array().unwrap().contains(&json!("title: untitled")));
    let reply = predict("classify", &data, &job, &table("id,title\n7,Portrait of a Zebra\n8,Distant Hills\n")).unwrap();
    assert_eq!([&reply["predictions"][0]["label"], &reply["predictions"][1]["label"]], ["portrait", "landscape"]);
}

#[test]
fn the_example_reads_expressions_and_not_borders() {
    let (data, params) = example("classify");
    let job = run("classify", &data, params);
    assert!(
        number(&job.result["accuracy"]) > 0.75 && number(&job.result["baselines"]["border"]) < 0.5,
        "{}",
        job.result
    );
    assert!(["mistakes", "kernels", "search", "confusion"].iter().all(|name| drawn(&job).contains(name)));
    assert_eq!(job.table("mistakes.csv").len() as f64, 60.0 - number(&job.result["right"]));
    assert!(predict("classify", &data, &job, &table("x\n1\n")).unwrap_err().detail.contains("trained on images"));
}

#[test]
fn parameters_that_cannot_work_are_refused() {
    let faults: [(Value, &str); 7] = [
        (json!({"c": 0}), "above zero"),
        (json!({"gamma": []}), "above zero"),
        (json!({"kernels": []}), "empty"),
        (json!({"features": ["x", "label"]}), "is the label"),
        (json!({"size": 64}), "for images"),
        (json!({"label": "lable"}), "Did you mean \"label\""),
        (json!({"solver": "linfa"}), "up to 1000 rows"),
    ];
    faults.into_iter().for_each(|(params, words)| assert_refused("classify", &ring(1001), params, words));
}
