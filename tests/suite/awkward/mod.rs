//! Every analysis meets the same awkward data. Unless a test names it among those that refuse, it must give a sane
//! result, so a new analysis is covered as soon as it is in the registry.

mod sanity;
mod subject;

use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use rand::seq::SliceRandom;
use scanlab::analysis::Limits;
use scanlab::dataset::Kind;
use scanlab::error::{Code, Error};
use scanlab::learn::generator;
use scanlab::progress::Progress;
use serde_json::{Value, json};

use crate::common::Finished;
use crate::server::harness::eventually;
use subject::Subject;

/// What is wrong.
type Check<T = ()> = Result<T, String>;

/// Reports every subject that fails, and not just the first.
fn for_each(check: impl Fn(Subject) -> Check) {
    static ALL: LazyLock<Vec<Subject>> = LazyLock::new(subject::all);
    let faults = ALL.iter().filter_map(|own| Some(format!("{}: {}", own.name(), check(own.clone()).err()?))).join("\n");
    assert!(faults.is_empty(), "\n{faults}");
}

fn sane(subject: &Subject) -> Check<Finished> {
    let finished = subject.run().map_err(|error| format!("refused: {error}"))?;
    let faults = sanity::faults(subject.entry, &finished);
    if faults.is_empty() { Ok(finished) } else { Err(faults.join("; ")) }
}

fn refused(subject: &Subject, words: &str) -> Check {
    match subject.run() {
        Err(Error { code, detail, .. }) if code.status_and_title().0 == 422 && detail.contains(words) => Ok(()),
        Err(error) => Err(format!("the refusal does not say {words:?}: {error}")),
        Ok(finished) => Err(format!("not refused: {}", finished.output.finding.sentence)),
    }
}

/// `refusals` pair the start of a subject's name with words that its refusal must hold.
fn sane_unless(subject: &Subject, refusals: &[(&str, &str)]) -> Check {
    match refusals.iter().find(|(name, _)| subject.name().starts_with(name)) {
        Some((_, words)) => refused(subject, words),
        None => sane(subject).map(drop),
    }
}

fn same(got: &Value, right: &Value) -> Check {
    let differing = right.as_object().unwrap().keys().filter(|name| got[name] != right[name]).collect_vec();
    let shown = differing
        .iter()
        .map(|name| format!("{name} is {:.150}, not {:.150}", got[name].to_string(), right[name].to_string()));
    if differing.is_empty() { Ok(()) } else { Err(shown.format("; ").to_string()) }
}

#[test]
fn no_rows() {
    for_each(|mut subject| {
        subject.rows.clear();
        refused(&subject, if subject.kind == Kind::Images { "names none of the uploaded images" } else { "no row" })
    });
}

#[test]
fn one_row() {
    for_each(|mut subject| {
        subject.rows.truncate(1);
        if subject.kind == Kind::Samples && subject.entry.name != "events" {
            return refused(&subject, "No fixation was found");
        }
        let refusals = [
            ("sequence_svm", "nothing to tell apart"),
            ("similarity", "only one scanpath"),
            ("document_type", "3 fixations that a window needs"),
            ("prototypes", "No gesture is left to choose from (left out: zero length: 1)"),
            ("cluster", "1 distinct point"),
            ("classify", "nothing to tell apart"),
        ];
        sane_unless(&subject, &refusals)
    });
}

#[test]
fn one_class() {
    for_each(|mut subject| {
        subject.fill("label", "same");
        let learners = ["sequence_svm", "document_type", "prototypes", "classify"];
        sane_unless(&subject, &learners.map(|name| (name, "\"same\"")))
    });
}

#[test]
fn one_participant() {
    for_each(|mut subject| {
        subject.keep_people(1);
        // In these, a person has one recording or photograph of each class.
        let learners = ["sequence_svm on samples", "document_type", "classify on images"];
        sane_unless(&subject, &learners.map(|name| (name, "needs two that are independent")))
    });
}

#[test]
fn a_constant_column_that_means_nothing_changes_nothing() {
    for_each(|mut subject| {
        let before = sane(&subject)?;
        subject.add_column("room", |_| "7".into());
        same(&json!(sane(&subject)?.output.finding), &json!(before.output.finding))
    });
}

#[test]
fn one_measure_is_constant() {
    for_each(|mut subject| {
        subject.measures().iter().take(1).for_each(|column| subject.fill(column, "100"));
        sane(&subject).map(drop)
    });
}

#[test]
fn all_measures_are_constant() {
    for_each(|mut subject| {
        subject.measures().iter().for_each(|column| subject.fill(column, "100"));
        subject.make_pictures_alike();
        match (subject.entry.name, subject.kind) {
            ("document_type", Kind::Samples) => refused(&subject, "3 fixations that a window needs"),
            ("prototypes", _) => refused(&subject, "No gesture is left to choose from (left out: zero length: 360)"),
            // Fixations' number and durations still go with the label.
            ("sequence_svm", Kind::Fixations) => sane(&subject).map(drop),
            _ if sane(&subject)?.result["verdict"] == "above_chance" => Err("it found an effect in nothing".into()),
            _ => Ok(()),
        }
    });
}

#[test]
fn a_row_with_a_missing_measure_is_as_if_absent_and_is_counted() {
    for_each(|mut subject| {
        let Some(at) = subject.measures().first().map(|name| subject.column(name)) else { return Ok(()) };
        let mut without = subject.clone();
        let holes = subject.rows.iter_mut().step_by(97).update(|row| row[at].clear()).count();
        without.rows = subject.rows.iter().filter(|row| !row[at].is_empty()).cloned().collect();
        let holed = sane(&subject)?;
        // A lost sample is kept, as it ends a fixation.
        if subject.kind == Kind::Samples {
            return Ok(());
        }
        let in_job: u64 = holed.result["left_out"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
        match subject.import().unwrap().audit.left_out.total() + in_job as usize {
            counted if counted < holes => Err(format!("{counted} of {holes} missing values were counted")),
            _ => same(&json!(holed.output.finding.figures), &json!(sane(&without)?.output.finding.figures)),
        }
    });
}

#[test]
fn a_case_with_a_missing_label_is_never_a_class_of_its_own() {
    for_each(|mut subject| {
        let (at, mut cases) = (subject.column("label"), subject.cases());
        let before = sane(&subject)?;
        cases.last_mut().unwrap().iter_mut().for_each(|row| row[at].clear());
        subject.rows = cases.concat();
        let classes = |result: &Value| json!({"classes": [result["classes"], result["confusion"]["classes"]]});
        let Finished { result, output, .. } = sane(&subject)?;
        if result["verdict"].is_string() && !output.methods.contains("without label") {
            return Err(format!("the methods do not own up to it: {}", output.methods));
        }
        same(&classes(&result), &classes(&before.result))
    });
}

#[test]
fn shuffled_rows_give_the_same_result() {
    for_each(|mut subject| {
        let (before, mut random) = (sane(&subject)?, generator(0, 0));
        if subject.kind == Kind::Gestures {
            // The order of a gesture's rows is its drawing.
            let mut gestures = subject.cases();
            subject.rows.shuffle(&mut random);
            refused(&subject, "")?;
            gestures.shuffle(&mut random);
            subject.rows = gestures.concat();
        } else {
            subject.rows.shuffle(&mut random);
        }
        let (after, before) = (sane(&subject)?.result, before.result);
        if matches!(subject.kind, Kind::Table | Kind::Gestures) {
            same(&apart_from_draws(&after), &apart_from_draws(&before))?;
            let [after, before] = [after, before].map(|result| result["right"].as_u64().unwrap_or(0));
            return if after.abs_diff(before) <= 2 { Ok(()) } else { Err(format!("{after} are right, not {before}")) };
        }
        same(&after, &before)
    });
}

/// A table's rows and gestures have no order but the file's. Random draws and solvers' steps follow it, as they do a seed.
fn apart_from_draws(result: &Value) -> Value {
    let sizes = result["sizes"].as_array().into_iter().flatten().map(Value::as_u64).sorted().collect_vec();
    let with_all = result["errors"].as_array().into_iter().flatten().find(|row| row["method"] == "full");
    let (n, majority) = (&result["n"], &result["baselines"]["majority"]);
    json!({"n": n, "majority": majority["accuracy"].as_f64().or(majority.as_f64()), "sizes": sizes, "full": with_all})
}

fn stopped(outcome: Result<(), Error>) -> Check {
    match outcome {
        Err(Error { code: Code::Cancelled, .. }) => Ok(()),
        other => Err(format!("a cancelled job ended in {other:?}")),
    }
}

#[test]
fn a_job_that_is_cancelled_at_once_gives_no_result() {
    for_each(|subject| {
        let (dataset, progress) = (subject.import().unwrap().dataset, Progress::default());
        let plan = subject.entry.plan(&dataset, subject.params.as_object().unwrap(), Limits::default()).unwrap();
        progress.cancel();
        stopped(subject.entry.run(&dataset, &plan.params, &progress).map(drop))
    });
}

#[test]
fn a_long_job_stops_when_it_is_cancelled() {
    for_each(|subject| {
        let (stage, params) = match subject.entry.name {
            // These few recordings allow only eight labellings.
            _ if subject.kind == Kind::Samples => return Ok(()),
            "sequence_svm" => ("permutations", json!({"permutations": 9999, "model": "best_cell"})),
            "document_type" => ("cross-validation", json!({"permutations": 9999, "window": 5, "step": 20})),
            "classify" => ("permutations", json!({"permutations": 99_999, "c": 1, "kernels": "rbf"})),
            "prototypes" => ("selecting", json!({"methods": "rmhc", "evaluations": 10_000_000})),
            "cluster" => ("clustering", json!({"k": {"min": 2, "max": 60}, "restarts": 1000})),
            // No parameter makes these slow.
            "roi" | "similarity" => return Ok(()),
            _ => return Err("name parameters that outlast any test".into()),
        };
        let (entry, dataset, progress) =
            (subject.entry, subject.import().unwrap().dataset, Arc::new(Progress::default()));
        let plan =
            entry.plan(&dataset, params.as_object().unwrap(), Limits::default()).map_err(|error| error.detail)?;
        let watched = progress.clone();
        // In a pool of its own, or it would keep the other tests waiting.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let job = std::thread::spawn(move || pool.install(|| entry.run(&dataset, &plan.params, &progress).map(drop)));
        eventually(stage, || (watched.report().stage.contains(stage) || job.is_finished()).then_some(()));
        watched.cancel();
        eventually("the job stops", || job.is_finished().then_some(()));
        stopped(job.join().unwrap())
    });
}
