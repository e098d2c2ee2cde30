//! Real data against scikit-learn's figures.

use std::sync::LazyLock;

use itertools::Itertools;
use scanlab::dataset::{Column, Dataset};
use serde_json::{Value, json};

use super::{has_note, number, read, run};
use crate::common::{Finished, assert_close, file, read_json, shared};

fn dataset(name: &str) -> Option<Dataset> {
    Some(read(&[file(&shared(&format!("tables/{name}"))?)]).unwrap().dataset)
}

fn expected() -> Option<Value> {
    Some(read_json(&shared("tables/expected.json")?))
}

fn tate() -> Option<(&'static Dataset, Value)> {
    static TATE: LazyLock<Dataset> = LazyLock::new(|| dataset("tate.csv.gz").unwrap());
    let mut expected = expected()?;
    Some((&TATE, expected["tate"].take()))
}

fn merged(mut params: Value, more: Value) -> Value {
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    params
}

/// Each classic table with its figures, and the parameters that say how to read it.
fn classic_tables() -> Option<Vec<(Dataset, Value, Value)>> {
    let expected = expected()?;
    let Dataset::Table(mut heart) = dataset("heart_scale")? else { panic!("heart_scale is a table") };
    heart.columns.push(Column::numbers("fold", (0..270).map(|row| f64::from(row % 5)).collect()));
    let measurements = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"];
    let tables = [
        ("heart_scale", Dataset::Table(heart), json!({"scale": "none"})),
        ("wine", dataset("wine.csv")?, json!({"label": "cultivar"})),
        ("penguins", dataset("penguins.csv")?, json!({"label": "species", "features": measurements})),
        ("digits", dataset("digits.csv")?, json!({"label": "digit", "scale": "none"})),
        ("letter", dataset("letter.csv")?, json!({"label": "letter", "scale": "none"})),
    ];
    Some(tables.into_iter().map(|(name, data, params)| (data, expected["tables"][name].clone(), params)).collect())
}

/// Runs one of the reference's SVMs, and gives the rows that we get right in its test folds.
fn as_in_reference(data: &Dataset, svm: &Value, params: Value) -> (f64, Finished) {
    let rules = json!({
        "kernels": [svm["kernel"]], "c": svm["c"], "gamma": svm["gamma"].as_f64(),
        "multiclass": if svm["scheme"] == "ovo" { "one_vs_one" } else { "one_vs_rest" },
        "fold_column": "fold", "probability": false, "class_weight": "none", "permutations": 0,
    });
    let job = run("classify", data, merged(rules, params));
    let is_tested = |fold: &str| svm["test_folds"] != json!([4]) || fold == "1";
    let right =
        job.table("predictions.csv").iter().filter(|row| is_tested(&row["fold"]) && row["right"] == "true").count();
    (right as f64, job)
}

#[test]
fn svm_counts_are_within_two_rows_per_thousand() {
    let Some(tables) = classic_tables() else { return };
    for (data, figures, params) in tables {
        for (name, svm) in figures["svm"].as_object().unwrap() {
            // Where the reference tests the last fold alone, the others are merged, which saves three long fits.
            let merged_folds = (svm["test_folds"] == json!([4])).then(|| {
                let mut table = data.table().clone();
                let folds = table.columns.pop().unwrap();
                table.columns.push(Column::numbers(
                    "fold",
                    (0..table.rows()).map(|row| (folds.number(row) / 4.0).floor()).collect(),
                ));
                Dataset::Table(table)
            });
            let (right, _) = as_in_reference(merged_folds.as_ref().unwrap_or(&data), svm, params.clone());
            let allowed = (0.002 * number(&svm["total"])).floor();
            assert!(
                (right - number(&svm["correct"])).abs() <= allowed,
                "{params} {name}: {right}, not {}",
                svm["correct"]
            );
        }
    }
}

#[test]
fn heart_scale_has_libsvms_objective_and_support_vectors() {
    let Some((data, expected)) = dataset("heart_scale").zip(expected()) else { return };
    let params = json!({"kernels": "rbf", "c": 1, "gamma": 1.0 / 13.0, "scale": "none", "class_weight": "none", "permutations": 0});
    let (model, right) =
        (&run("classify", &data, params).result["model"], &expected["tables"]["heart_scale"]["rbf_on_all_rows"]);
    assert_close(number(&model["objective"]), number(&right["dual_objective"]), 1e-3);
    assert_close(number(&model["intercept"]), number(&right["intercept"]), 1e-3);
    assert_eq!(model["support_vectors"], right["support_vectors"]);
}

#[test]
fn k_means_inertia_is_within_half_a_percent() {
    let Some(tables) = classic_tables() else { return };
    for (data, figures, params) in tables {
        let result = run("cluster", &data, merged(params.clone(), json!({"ablation": false}))).result;
        let best = &figures["kmeans"]["best_of_10"];
        assert_eq!((&result["n"], &result["k"]), (&figures["rows"], &figures["kmeans"]["k"]));
        assert_close(number(&result["inertia"]) / number(&best["inertia"]), 1.0, 0.005);
        if result["k"] == 3 {
            assert_eq!(result["confusion"]["counts"], best["confusion"]);
            assert_close(number(&result["ari"]), number(&best["ari"]), 1e-9);
        }
    }
}

/// The values are scikit-learn's, on the four standardised measurements.
#[test]
fn other_clusterings_of_penguins_agree_with_scikit_learn() {
    let Some(data) = dataset("penguins.csv") else { return };
    let features = json!({"features": ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]});
    let cluster = |params| run("cluster", &data, merged(features.clone(), params));
    let sizes = |job: &Finished| {
        job.result["sizes"].as_array().unwrap().iter().map(|size| number(size) as usize).sorted().collect_vec()
    };

    let chosen = cluster(json!({"k": {"min": 2, "max": 4}}));
    assert_eq!(chosen.result["k"], 2);
    for (tried, width) in chosen.result["by_k"].as_array().unwrap().iter().zip_eq([0.5315, 0.4472, 0.3996]) {
        assert_close(number(&tried["silhouette"]), width, 1e-3);
    }
    let with_year = run("cluster", &data, json!({"k": 2}));
    for (axis, share) in [("x", 0.554017), ("y", 0.198698)] {
        let squares =
            super::column(&with_year, "clusters.csv", axis).into_iter().map(|at| at.parse::<f64>().unwrap().powi(2));
        assert_close(squares.sum::<f64>() / 342.0 / 5.0, share, 1e-4);
    }

    assert_close(number(&cluster(json!({"k": 3, "solver": "linfa"})).result["inertia"]), 379.393, 0.01);
    let mixture = cluster(json!({"method": "gaussian_mixture", "label": "species"}));
    assert_eq!(sizes(&mixture), [67, 123, 152]);
    assert_close(number(&mixture.result["ari"]), 0.960306, 1e-6);
    let dense = cluster(json!({"method": "dbscan", "radius": 0.6, "min_points": 8}));
    assert_eq!((sizes(&dense), &dense.result["noise"]), (vec![46, 115, 136], &json!(45)));
}

#[test]
fn tate_with_the_references_recipes_has_its_rows_and_inertia() {
    let Some((data, expected)) = tate() else { return };
    let (ratio, trimmed) =
        (json!({"ratio": ["width", "height"]}), json!({"ratio": ["width", "height"], "min": 0.2, "max": 5}));
    let subsets = [
        ("all", &ratio, json!({})),
        ("trimmed", &trimmed, json!({})),
        ("paintings", &trimmed, json!({"classification": ["painting"]})),
    ];
    for ((subset, ratio, filter), (scale, key)) in
        subsets.into_iter().cartesian_product([("none", "kmeans_raw"), ("standard", "kmeans_standardised")])
    {
        let [portrait, landscape] =
            ["portrait_keywords", "landscape_keywords"].map(|list| json!({"keywords": expected[list], "in": "title"}));
        let params = json!({"features": [ratio, portrait, landscape], "label": "motive", "scale": scale, "where": filter, "ablation": false});
        let result = run("cluster", data, params).result;
        assert_eq!(result["n"], expected[subset]["rows"]);
        let left_out: f64 = result["left_out"].as_object().unwrap().values().map(number).sum();
        assert_eq!(left_out + number(&result["n"]), number(&expected["rows_in_file"]));
        let excess = number(&result["inertia"]) / number(&expected[subset][key]["best_of_10"]["inertia"]);
        assert!((0.98..1.005).contains(&excess), "{subset}, {scale}: {excess}");
    }
}

#[test]
fn the_artwork_preset_finds_tates_motives() {
    let Some((data, expected)) = tate() else { return };
    let job = run("cluster", data, json!({"preset": "artwork", "label": "motive"}));
    let result = &job.result;
    for rule in ["majority", "ratio", "title"] {
        let right = &expected["trimmed"][format!("{rule}_baseline")];
        assert_close(number(&result["baselines"][rule]["accuracy"]), number(&right["accuracy"]), 0.005);
        assert_close(
            number(&result["baselines"][rule]["balanced_accuracy"]),
            number(&right["balanced_accuracy"]),
            0.005,
        );
    }
    assert!(number(&result["accuracy"]) > number(&result["baselines"]["majority"]["accuracy"]) + 0.1);
    assert!(result["sizes"].as_array().unwrap().iter().all(|size| number(size) > 1000.0), "{}", result["sizes"]);
    let portraits = result["pairing"].as_array().unwrap().iter().position(|class| class == "P").unwrap();
    assert!(number(&result["centres"][portraits][0]) > 1.0, "portraits are upright");
    assert!(has_note(&job, "swapped"));
}

#[test]
fn titles_classify_tates_works_by_new_artists() {
    let Some((data, _)) = tate() else { return };
    let params =
        json!({"label": "motive", "group": "artist", "features": [{"text": "title"}, {"ratio": ["width", "height"]}]});
    let result = run("classify", data, params).result;
    assert_eq!((&result["n"], &result["unconverged"]), (&json!(55939), &json!(0)));
    assert!(number(&result["accuracy"]) >= 0.73, "{}", result["accuracy"]);
}

#[test]
fn faces_score_as_with_scikit_image_and_scikit_learn() {
    let Some(expected) = expected() else { return };
    for (name, set, label) in [
        ("faces.zip", "london", "label"),
        ("faces-photos.zip", "london_photos", "label"),
        ("faces-cmu.zip", "cmu_pose", "pose"),
    ] {
        let data = dataset(name).unwrap();
        for features in ["pixels", "hog"] {
            let figures = &expected["faces"][set][features];
            let (right, job) =
                as_in_reference(&data, &figures["linear_ovr"], json!({"features": features, "label": label}));
            assert_eq!(job.result["model"]["features"], figures["features"]);
            // JPEG decoders differ in the last bit, and rounding decides whether a level gradient is at 0° or 180°.
            let allowed = if set == "london_photos" || features == "hog" { 3.0 } else { 0.0 };
            assert!((right - number(&figures["linear_ovr"]["correct"])).abs() <= allowed, "{set} {features}: {right}");
        }
    }
}

#[test]
fn the_defaults_tell_smiles_in_new_people() {
    let Some(data) = dataset("faces.zip") else { return };
    let result = run("classify", &data, json!({"permutations": 0})).result;
    assert_eq!(result["generalises_to"], "new people");
    assert!(number(&result["accuracy"]) >= 0.82, "{}", result["accuracy"]);
}

#[test]
fn expressions_with_almost_no_signal_are_called_so() {
    let Some(data) = dataset("faces-cmu.zip") else { return };
    let job = run("classify", &data, json!({"permutations": 24}));
    let sentence = &job.output.finding.sentence;
    assert!(number(&job.result["accuracy"]) < 0.4);
    assert!(sentence.contains("little better than guessing") || sentence.contains("no evidence"), "{sentence}");
}
