//! `cluster`, on small and simulated tables.

use serde_json::json;

use super::{assert_refused, column, drawn, example, generated, has_note, number, on_threads, predict, run, table};
use crate::common::assert_close;

#[test]
fn clusters_are_numbered_by_first_member_on_any_number_of_threads() {
    for (threads, seed) in [(1, 0), (4, 0), (4, 1), (4, 2)] {
        let job = on_threads(threads, || {
            run("cluster", &table("x\n0\n1\n10\n11\n"), json!({"k": 2, "scale": "none", "seed": seed}))
        });
        assert_eq!(column(&job, "assignments.csv", "cluster"), ["0", "0", "1", "1"]);
        assert_eq!((&job.result["centres"], &job.result["inertia"]), (&json!([[0.5], [10.5]]), &json!(1.0)));
        // The outer points have widths 9.5 / 10.5, and the inner ones 8.5 / 9.5.
        assert_close(number(&job.result["silhouette"]), (9.5 / 10.5 + 8.5 / 9.5) / 2.0, 1e-6);
    }
    let large = generated("x,y,z", 40_000, |row| format!("{},{},{}", row % 97, row * row % 89, row % 13));
    let [one, four] =
        [1, 4].map(|threads| on_threads(threads, || run("cluster", &large, json!({"k": 5, "restarts": 3})).result));
    assert_eq!(one, four);
}

#[test]
fn fewer_distinct_points_than_clusters_is_refused() {
    let data = table("x\n1\n1\n1\n5\n5\n");
    assert_refused("cluster", &data, json!({"k": 3}), "2 distinct points");
    assert_eq!(run("cluster", &data, json!({})).result["k"], 2);
}

fn blobs() -> scanlab::dataset::Dataset {
    generated("name,x,y,kind", 120, |row| {
        let (blob, wobble) = (row % 4, |step: usize| (row * step % 23) as f64 / 23.0);
        format!(
            "item {row},{},{},{}",
            (blob / 2 * 10) as f64 + wobble(7),
            (blob % 2 * 10) as f64 + wobble(row),
            ["a", "b", "c", "d"][blob]
        )
    })
}

#[test]
fn every_method_finds_four_blobs_with_no_k() {
    for method in ["k_means", "gaussian_mixture", "dbscan"] {
        let radius = (method == "dbscan").then_some(0.2);
        let job = run("cluster", &blobs(), json!({"method": method, "restarts": 2, "radius": radius}));
        assert_eq!(job.result["sizes"], json!([30, 30, 30, 30]), "{method}");
        assert!(job.output.finding.sentence.contains("well apart"));
        assert_eq!(drawn(&job).contains(&"k"), method != "dbscan");
    }
}

#[test]
fn a_shapeless_cloud_is_not_called_groups() {
    let mut random = scanlab::learn::generator(0, 0);
    let data = generated("a,b,c,d,e,f", 300, |_| {
        [(); 6].map(|()| rand::Rng::gen_range(&mut random, 0..1000).to_string()).join(",")
    });
    assert!(run("cluster", &data, json!({})).output.finding.sentence.contains("no real groups"));
}

#[test]
fn surplus_clusters_and_noise_count_as_wrong() {
    let data = table("x,kind\n0,a\n1,a\n10,b\n11,b\n50,b\n");
    for params in
        [json!({"label": "kind", "k": 3}), json!({"label": "kind", "method": "dbscan", "min_points": 2, "radius": 0.2})]
    {
        let job = run("cluster", &data, params);
        assert_eq!(job.result["accuracy"], 0.8);
        assert_eq!(
            job.result["confusion"],
            json!({"classes": ["a", "b", "(no class)"], "counts": [[2, 0, 0], [0, 2, 1], [0, 0, 0]]})
        );
        assert!(drawn(&job).contains(&"confusion"));
    }
}

#[test]
fn the_ablation_finds_the_feature_that_matters() {
    for idle in [1, 6] {
        let header = (0..idle).fold("kind,signal".to_string(), |header, column| format!("{header},idle_{column}"));
        let data = generated(&header, 200, |row| {
            (0..idle).fold(format!("{},{}", row % 2, row % 2 * 100), |line, column| {
                format!("{line},{}", row / 2 * (column + 3) % 11)
            })
        });
        let result = run("cluster", &data, json!({"label": "kind", "scale": "none"})).result;
        let ablation = result["ablation"].as_array().unwrap();
        assert_eq!((&ablation[0]["feature"], &ablation[0]["accuracy"]), (&json!("signal"), &json!(0.5)));
        assert!(ablation.len() == idle + 1 && ablation[1..].iter().all(|without| without["accuracy"] == 1.0));
    }
}

#[test]
fn new_rows_go_to_the_nearest_cluster() {
    let data = blobs();
    for method in ["k_means", "gaussian_mixture"] {
        let job = run("cluster", &data, json!({"label": "kind", "method": method}));
        let reply = predict("cluster", &data, &job, &table("id,Y,x\nq,0.4,10.2\nr,,3\ns,10.5,0.5\n")).unwrap();
        let right = json!([{"id": "q", "label": "c", "cluster": 2}, {"id": "r", "label": null, "left_out": "missing_Y"}, {"id": "s", "label": "b", "cluster": 1}]);
        assert_eq!(reply["predictions"], right);
        assert!(predict("cluster", &data, &job, &table("x,z\n1,2\n")).unwrap_err().detail.contains("no column \"y\""));
    }
}

#[test]
fn the_dimensions_text_wins_over_swapped_columns() {
    let data =
        table("title,dimensions,width,height\nA,support: 600 x 400 mm,600,400\nB,,300,200\nC,2400 x 4 mm,2400,4\n");
    let job = run("cluster", &data, json!({"preset": "artwork", "k": 1}));
    assert_eq!((&job.result["centres"][0][0], &job.result["left_out"]), (&json!(1.5), &json!({"implausible_size": 1})));
    assert!(has_note(&job, "disagree with the text"));
}

#[test]
fn the_presets_baselines_follow_their_rules_under_any_names() {
    let data = table(
        "Title,Height (cm),Width (in),genre\nDame,50,10,Bildnis\nDame am See,20,10,Bildnis\nSee,20,10,Natur\nWald,50,10,Natur\nObst,25.4,10,Rest\n",
    );
    let job = run(
        "cluster",
        &data,
        json!({"preset": "artwork", "label": "genre", "portrait_keywords": ["dame"], "landscape_keywords": ["see", "wald"]}),
    );
    assert_eq!((&job.params["portrait_class"], &job.params["landscape_class"]), (&json!("Bildnis"), &json!("Natur")));
    let counts = |rule: &str| &job.result["baselines"][rule]["confusion"]["counts"];
    assert_eq!(counts("ratio"), &json!([[1, 1, 0], [1, 1, 0], [0, 0, 1]]));
    assert_eq!(counts("title"), &json!([[1, 0, 1], [0, 2, 0], [0, 0, 1]]));
    assert_eq!(counts("majority"), &json!([[2, 0, 0], [2, 0, 0], [1, 0, 0]]));
}

#[test]
fn the_example_beats_the_majority_and_names_its_members() {
    let (data, params) = example("cluster");
    let job = run("cluster", &data, params);
    assert!(number(&job.result["accuracy"]) > 0.7 && number(&job.result["baselines"]["majority"]["accuracy"]) < 0.5);
    let landscapes = job.result["pairing"].as_array().unwrap().iter().position(|class| class == "landscape").unwrap();
    let typical = job.result["typical_members"][landscapes][0].as_str().unwrap();
    assert!(["View", "River", "Distant", "Trees"].iter().any(|word| typical.starts_with(word)), "{typical}");
    assert!(["clusters", "confusion", "ablation", "assignments.csv"].iter().all(|name| drawn(&job).contains(name)));
    assert_eq!(run("cluster", &data, job.params.clone()).params, job.params);
}

#[test]
fn parameters_that_cannot_work_are_refused() {
    let faults = [
        (json!({"k": 0}), "from 1 to 1000"),
        (json!({"restarts": 0}), "from 1 to 1000"),
        (json!({"method": "dbscan", "k": 3}), "finds the number"),
        (json!({"radius": 1}), "`dbscan`"),
        (json!({"label": "knid"}), "Did you mean \"kind\""),
        (json!({"label": "kind", "where": {"kind": "a"}}), "2 to 500"),
        (json!({"preset": "artwork"}), "no column for the height and width"),
    ];
    faults.into_iter().for_each(|(params, words)| assert_refused("cluster", &blobs(), params, words));
}
