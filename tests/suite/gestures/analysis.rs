//! The `prototypes` analysis, from parameters to result.

use itertools::Itertools;
use scanlab::analysis::{self, Content, Limits};
use scanlab::error::Code;
use scanlab::progress::Progress;
use serde_json::{Value, json};

use super::{KINDS, dataset, simulated, simulated_csv};
use crate::common::{Finished, analyse, assert_close};

fn rows(job: &Finished) -> &[Value] {
    job.result["errors"].as_array().unwrap()
}

pub fn error(job: &Finished, recognizer: &str, method: &str, k: impl Into<Value>) -> f64 {
    let wanted = json!([recognizer, method, k.into()]);
    let row = rows(job).iter().find(|row| json!([row["recognizer"], row["method"], row["k"]]) == wanted);
    row.unwrap()["error"].as_f64().unwrap()
}

/// Straight lines. Each entry is a writer, a label and an angle in degrees.
fn lines(entries: impl IntoIterator<Item = (usize, &'static str, f64)>) -> String {
    let line = |(id, (writer, label, degrees)): (usize, (usize, &str, f64))| {
        let (y, x) = degrees.to_radians().sin_cos();
        format!("{id},w{writer},{label},0,0\n{id},w{writer},{label},{x:.9},{y:.9}\n")
    };
    format!("gesture_id,participant,label,x,y\n{}", entries.into_iter().enumerate().map(line).join(""))
}

#[test]
fn the_default_job_reports_reductions_by_their_definitions_and_draws_its_figures() {
    let job = analyse("prototypes", &simulated(5, 3, 0), json!({"k": [1, 3]})).unwrap();
    assert_eq!(job.params["methods"], json!(["random", "rmhc", "swap", "synthesis"]));
    assert_eq!((rows(&job).len(), job.table("errors.csv").len()), (18, 18));
    for row in rows(&job).iter().filter(|row| row["method"] != "full") {
        let (recognizer, k) = (row["recognizer"].as_str().unwrap(), row["k"].as_u64().unwrap());
        let (random, full) = (error(&job, recognizer, "random", k), error(&job, recognizer, "full", ()));
        let own = row["error"].as_f64().unwrap();
        assert_close(row["error_reduction"].as_f64().unwrap(), (random - own) / (random - full), 1e-9);
        assert_close(row["memory_reduction"].as_f64().unwrap(), 1.0 - k as f64 / 12.0, 1e-9);
        assert!(row["interval"][0].as_f64().unwrap() <= own && own < row["interval"][1].as_f64().unwrap());
    }
    let mistakes = job.table("mistakes.csv").iter().map(|row| row["share_wrong"].parse::<f64>().unwrap()).sum::<f64>();
    assert_close(mistakes / 150.0, job.result["recommended"]["error"].as_f64().unwrap(), 1e-9);
    assert!(job.output.timings["recognition_full_us"] > 0.0);
    for name in ["error_reduction", "prototypes", "errors"] {
        let artifact = job.output.artifacts.iter().find(|artifact| artifact.name == name).unwrap();
        assert!(matches!(&artifact.content, Content::Figure(figure) if figure.svg().unwrap().contains("<svg")));
    }
}

#[test]
fn every_method_works_with_every_recognizer() {
    let methods = ["random", "rmhc", "ga", "k_medoids", "agglomerative", "swap"];
    let params = json!({"recognizers": KINDS, "methods": methods, "k": 2, "evaluations": 100, "max_rotation": 30});
    let job = analyse("prototypes", &simulated(4, 2, 1), params).unwrap();
    assert_eq!(rows(&job).len(), 8 * 7);
    for row in rows(&job) {
        assert!(row["error"].as_f64().unwrap() < 0.6, "guessing gets 0.9 wrong: {row}");
    }
}

#[test]
fn holding_out_writers_shows_what_a_random_split_hides() {
    // Each writer's "a" lies next to another writer's "b".
    let entries = (0..6).cartesian_product(0..5).flat_map(|(writer, _)| {
        let [a, b] = if writer % 2 == 0 { ["a", "b"] } else { ["b", "a"] };
        [(writer, a, 20.0 * writer as f64), (writer, b, 180.0 + 20.0 * writer as f64)]
    });
    let dataset = dataset(&lines(entries));
    let full = |split| {
        let params = json!({"recognizers": "penny_pincher", "methods": "random", "k": 1, "split": split, "folds": 6});
        error(&analyse("prototypes", &dataset, params).unwrap(), "penny_pincher", "full", ())
    };
    assert_eq!((full("participants"), full("random")), (1.0, 0.0));
}

#[test]
fn no_method_learns_labels_that_are_noise() {
    use rand::{Rng, SeedableRng};
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
    let entries = (0..400).map(|id| (id % 10, ["a", "b"][rng.gen_range(0..2)], rng.gen_range(0.0..360.0)));
    let job =
        analyse("prototypes", &dataset(&lines(entries)), json!({"recognizers": "penny_pincher", "k": 20})).unwrap();
    rows(&job).iter().for_each(|row| assert_close(row["error"].as_f64().unwrap(), 0.5, 0.08));
    assert!(job.output.finding.sentence.starts_with("There is no evidence"), "{}", job.output.finding.sentence);
}

#[test]
fn the_smallest_good_set_is_recommended_and_rotation_is_limited_where_it_must_be() {
    // "level" is drawn both ways, so it needs two prototypes, and a third adds nothing.
    let drawn = [("level", 0.0), ("level", 180.0), ("upright", 90.0), ("upright", 270.0)];
    let entries =
        (0..5).cartesian_product(drawn).map(|(writer, (label, angle))| (writer, label, angle + writer as f64));
    let params = json!({"recognizers": "protractor", "methods": "k_medoids", "k": {"min": 1, "max": 4}});
    let job = analyse("prototypes", &dataset(&lines(entries)), params).unwrap();
    let chosen = &job.result["recommended"];
    assert_eq!(
        json!([chosen["k"], chosen["prototypes"], chosen["error"], chosen["error_with_choice"]]),
        json!([2, 4, 0.0, 0.0])
    );
    assert!(chosen["max_rotation"].as_f64().unwrap() < 90.0);
}

#[test]
fn error_reduction_is_null_where_random_is_as_good_as_the_full_set() {
    let entries = (0..6).flat_map(|writer| [(writer, "right", writer as f64), (writer, "left", 180.0)]);
    let job = analyse("prototypes", &dataset(&lines(entries)), json!({"k": 1})).unwrap();
    assert!(rows(&job).iter().all(|row| row["error"] == 0.0 && row["error_reduction"].is_null()));
    assert!(job.result["recommended"]["interval"][1].as_f64().unwrap() > 0.05);
}

#[test]
fn one_writer_gets_a_random_split_and_is_told() {
    let job = analyse("prototypes", &simulated(1, 5, 2), json!({"methods": "swap", "k": 1})).unwrap();
    assert_eq!(job.params["split"], "random");
    assert_eq!(job.result["generalises_to"], "new gestures by the same writer");
}

#[test]
fn whatever_is_left_out_is_counted() {
    let extra = "a,,vee,0,0,0,0\na,,vee,0,1,1,1\nb,x,,0,0,0,0\nb,x,,0,1,1,1\nc,x,vee,0,7,7,0\nd,x,vee,0,0,0,0\nd,x,vee,0,1,1,900\n";
    let filter = json!({"participant": {"not": "simulated_01"}, "t": {"max": 800}});
    let params = json!({"methods": "random", "k": 1, "where": filter});
    let job = analyse("prototypes", &dataset(&(simulated_csv(3, 2, 3) + extra)), params).unwrap();
    assert_eq!(job.result["left_out"], json!({"where": 20, "no_participant": 1, "no_label": 1, "zero_length": 2}));
    assert_eq!(json!([job.result["n"], job.params["folds"]]), json!([40, 2]));
}

#[test]
fn the_result_depends_on_the_seed_and_not_on_the_threads() {
    let dataset = simulated(4, 3, 4);
    let run = |threads: usize, seed: u64| {
        let params = json!({"methods": ["ga", "swap", "synthesis"], "k": 2, "folds": 2, "repeats": 2, "seed": seed});
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let job = pool.install(|| analyse("prototypes", &dataset, params)).unwrap();
        (job.result, job.output.model)
    };
    assert_eq!(run(1, 0), run(3, 0));
    assert_ne!(run(2, 0), run(2, 1));
}

#[test]
fn what_cannot_work_is_refused_at_submission_by_name() {
    let (entry, dataset) = (analysis::find("prototypes").unwrap(), simulated(3, 2, 5));
    let cases = [
        (
            json!({"recognizers": ["protractor", "dollar_p"], "methods": ["synthesis"]}),
            "\"synthesis\" cannot be used with \"dollar_p\"",
        ),
        (json!({"recognizers": ["protracter"]}), "Did you mean \"protractor\"?"),
        (json!({"methods": ["swap", "kmedoids"]}), "Did you mean \"k_medoids\"?"),
        (json!({"recognizers": []}), "at least one"),
        (json!({"k": 0}), "`k`"),
        (json!({"folds": 4}), "only 3 writers"),
        (json!({"repeats": 0}), "`repeats`"),
        (json!({"max_rotation": -5}), "0 to 180"),
        (json!({"max_rotation": "none"}), "0 to 180"),
        (json!({"max_train": 3}), "at least 10"),
        (json!({"where": {"label": "vee"}}), "every gesture is labelled \"vee\""),
        (json!({"evaluations": 10_000_000, "repeats": 1000, "k": {"min": 1, "max": 200}}), "hours on one core"),
    ];
    for (params, part) in cases {
        let detail = entry.plan(&dataset, params.as_object().unwrap(), Limits::default()).unwrap_err().detail;
        assert!(detail.contains(part), "{params}: {detail}");
    }
}

#[test]
fn a_cancelled_job_stops() {
    let (entry, dataset, progress) = (analysis::find("prototypes").unwrap(), simulated(3, 2, 6), Progress::default());
    progress.cancel();
    assert_eq!(entry.run(&dataset, &Default::default(), &progress).unwrap_err().code, Code::Cancelled);
}
