use std::collections::BTreeMap;

use scanlab::import::File;
use scanlab::service::portals::threshold;
use serde_json::{Value, json};

use super::mock::{Answer, Fault, Mock};
use super::repository::{PAGES, Repository};
use super::{assert_failed, id, quick, server_for, study};
use crate::common::assert_close;
use crate::on_both_databases;
use crate::server::harness::{Database, Reply, Server, eventually, path_of};

on_both_databases!(a_growing_study_is_followed_night_after_night);

fn folds(server: &Server, run: &Value) -> BTreeMap<String, String> {
    let table = server.get(&format!("jobs/{}/artifacts/predictions.csv", run["job"].as_str().unwrap())).bytes;
    let rows = csv::Reader::from_reader(&table[..]).into_deserialize::<BTreeMap<String, String>>().map(Result::unwrap);
    rows.map(|row| (row["group"].clone(), row["fold"].clone())).collect()
}

fn patch(server: &Server, schedule: &str, change: Value) -> Reply {
    Reply::to(server.request(reqwest::Method::PATCH, schedule).json(&change))
}

fn a_growing_study_is_followed_night_after_night(database: Database) {
    let repository = Repository::holding(&[("first.csv", &study(10..16, 2.0))]);
    let server = server_for(&database, &repository.mocks(), &[]);
    let dataset = server.import(json!({"url": repository.site.url(PAGES[0].1)}));
    let schedule = server.schedule(&dataset, quick());
    server.get(&format!("{schedule}/trend.png")).refused(409, "Run it first");
    let first = server.fire(&schedule, "ran");
    assert_eq!(
        first["changes"]["look"],
        json!({"number": 1, "p_value": 0.005, "threshold": 0.01, "conclusion": "above_chance"})
    );
    assert_eq!(server.fire(&schedule, "unchanged")["job"], Value::Null);
    let first_folds = folds(&server, &first);
    server.delete(&format!("jobs/{}", first["job"].as_str().unwrap())).expect(200);

    repository.put("second.csv", &study(0..3, 2.0));
    let second = server.fire(&schedule, "ran");
    let changes = &second["changes"];
    assert_eq!(
        (&changes["rows"], &changes["participants"]),
        (&json!({"before": 24, "after": 36}), &json!({"before": 6, "after": 9}))
    );
    assert_eq!(
        (&changes["reasons"], &changes["participants_added"]),
        (&json!(["data"]), &json!(["person00", "person01", "person02"]))
    );
    assert_eq!(
        (&changes["figures"]["accuracy"], &changes["turned"]),
        (&json!({"before": 1, "after": 1}), &json!(false))
    );
    assert!(changes["summary"].as_str().unwrap().starts_with("The finding still stands"));
    let second_folds = folds(&server, &second);
    assert!(first_folds.iter().all(|(person, fold)| second_folds[person] == *fold), "{first_folds:?} {second_folds:?}");
    assert_eq!(repository.downloads(), 2);

    // A portal that is down, and then a file that cannot be read, each cost one run.
    repository.site.spoil("", 4, Fault::Instead(Answer::bytes(503, "").header("retry-after", 0)));
    assert_failed(&server.fire(&schedule, "failed"), "503");
    repository.put("second.csv", b"PK\x03\x04 half a zip");
    assert_failed(&server.fire(&schedule, "failed"), "second.csv");
    assert_eq!(server.get(&path_of(&dataset)).expect(200)["summary"]["rows"], 36);

    repository.remove("second.csv");
    repository.put("first.csv", &study(10..16, 0.0));
    let changes = &server.fire(&schedule, "ran")["changes"];
    assert_eq!((&changes["turned"], &changes["conclusion_before"]), (&json!(true), &json!("above_chance")));
    assert_eq!((&changes["look"]["number"], &changes["look"]["conclusion"]), (&json!(3), &json!("no_evidence")));
    assert_eq!(changes["participants_removed"].as_array().unwrap().len(), 3);
    let latest = server.get(&path_of(&dataset)).expect(200);
    assert_eq!(
        (&latest["version"], &latest["source"]["version"]),
        (&json!(3), &json!(format!("{}.0", repository.version())))
    );
    assert_eq!(server.get(&format!("{}?version=1", path_of(&dataset))).expect(200)["source"]["version"], "1.0");

    let mut params = quick();
    params["c"] = 2.into();
    patch(&server, &schedule, json!({"params": params})).expect(200);
    assert_eq!(server.fire(&schedule, "ran")["changes"]["reasons"], json!(["params"]));
    database.sql(&format!(
        "UPDATE schedules SET memory = replace(memory, '\"{}\"', '\"0.0.0\"')",
        env!("CARGO_PKG_VERSION")
    ));
    assert_eq!(server.fire(&schedule, "ran")["changes"]["reasons"], json!(["scanlab_version"]));

    let runs = server.get(&format!("{schedule}/runs")).expect(200);
    let outcomes: Vec<&Value> = runs["items"].as_array().unwrap().iter().map(|run| &run["outcome"]).collect();
    assert_eq!(outcomes, ["ran", "ran", "ran", "failed", "failed", "ran", "unchanged", "ran"]);
    assert_eq!(server.get(&format!("{schedule}/trend.csv")).text().lines().count(), 6);
    assert!(server.get(&format!("{schedule}/trend.svg")).text().contains("The conclusion turned"));
    server.delete(&path_of(&dataset));
    assert_eq!(["schedules", "runs", "sources"].map(|table| database.rows(table)), [0; 3]);
}

#[test]
fn the_thresholds_of_all_looks_add_up_to_five_percent() {
    // 0.2 / (4 × 5), 0.2 / (5 × 6), and what is left after n looks is 0.2 / (n + 4).
    assert_eq!((threshold(1), threshold(2)), (0.01, 0.2 / 30.0));
    assert_close((1..=996).map(threshold).sum(), 0.05 - 0.2 / 1000.0, 1e-12);
}

#[test]
fn a_late_look_gets_the_permutations_that_its_threshold_needs() {
    let server = Server::on_sqlite();
    let dataset = server.upload(&[File::new("a.csv", study(0..8, 2.0))], &json!({}));
    let (mut unset, looked) =
        (quick(), r#"{"look": {"number": 7, "p_value": 0.001, "threshold": 0.0018, "conclusion": "above_chance"}}"#);
    unset["permutations"] = Value::Null;
    let schedules = [server.schedule(&dataset, unset), server.schedule(&dataset, quick())];
    server.database.sql(&format!("UPDATE schedules SET memory = '{looked}'"));
    let [raised, fixed] = schedules.map(|schedule| server.fire(&schedule, "ran")["changes"]["look"].clone());
    // The eighth threshold is 0.2 / (11 × 12) = 1/660.
    assert_eq!((&raised["p_value"], &raised["conclusion"]), (&json!(1.0 / 1320.0), &json!("above_chance")));
    assert_eq!((&fixed["p_value"], &fixed["conclusion"]), (&json!(0.005), &json!("not_tested")));
}

#[test]
fn only_what_a_portal_says_has_changed_is_downloaded() {
    let repository = Repository::holding(&[("a.csv", &study(0..3, 1.0)), ("b.csv", &study(3..6, 1.0))]);
    let tagged = Mock::start(|request| {
        match (request.url.path(), request.header("if-none-match"), request.header("if-modified-since")) {
            (_, "\"1\"", _) | (_, _, "Sun, 01 Mar 2026 10:00:00 GMT") => Answer::bytes(304, ""),
            ("/tag.csv", ..) => Answer::bytes(200, study(0..6, 1.0)).header("etag", "\"1\""),
            ("/date.csv", ..) => {
                Answer::bytes(200, study(0..6, 1.0)).header("last-modified", "Sun, 01 Mar 2026 10:00:00 GMT")
            }
            _ => Answer::bytes(200, study(0..6, 1.0)),
        }
    });
    let server = server_for(&Database::sqlite(), &[&repository.site, &repository.storage, &tagged], &[]);
    let urls = PAGES
        .map(|(_, page)| repository.site.url(page))
        .into_iter()
        .chain(["tag.csv", "date.csv", "bare.csv"].map(|name| tagged.url(name)));
    let mut params = quick();
    params["permutations"] = 0.into();
    let schedules: Vec<String> =
        urls.map(|url| server.schedule(&server.import(json!({"url": url})), params.clone())).collect();
    let fire =
        |schedules: &[String], outcome| schedules.iter().for_each(|schedule| drop(server.fire(schedule, outcome)));
    fire(&schedules, "ran");
    assert_eq!(repository.downloads(), 10);
    assert_eq!(
        tagged
            .requests()
            .iter()
            .filter(|request| request.header("if-none-match") != request.header("if-modified-since"))
            .count(),
        2
    );
    // The same bytes again: only CKAN, which has no checksums, cannot show that, and it is asked once.
    repository.put("b.csv", &study(3..6, 1.0));
    fire(&[&schedules[..], &schedules].concat(), "unchanged");
    assert_eq!(repository.downloads(), 11);
    repository.put("b.csv", &study(3..7, 1.0));
    fire(&schedules[..5], "ran");
    assert_eq!(repository.downloads(), 16);
}

#[test]
fn what_was_added_here_survives_a_refresh() {
    let repository = Repository::holding(&[("a.csv", &study(0..3, 1.0))]);
    let server = server_for(&Database::sqlite(), &repository.mocks(), &[]);
    let dataset = server.import(json!({"url": repository.site.url(PAGES[1].1), "options": {"decimal": "."}}));
    server
        .post_form(&format!("{}/versions", path_of(&dataset)), &[File::new("own.csv", study(20..22, 1.0))], &[])
        .expect(201);
    repository.put("a.csv", &study(0..4, 1.0));
    // Two schedules that find the same change make one version of it.
    let schedules = [(); 2].map(|()| server.schedule(&dataset, quick()));
    std::thread::scope(|scope| {
        for schedule in &schedules {
            scope.spawn(|| assert_eq!(server.fire(schedule, "ran")["changes"]["rows"]["after"], 24));
        }
    });
    let latest = server.get(&path_of(&dataset)).expect(200);
    assert_eq!((&latest["version"], &latest["options"]), (&json!(3), &dataset["options"]));
    assert_eq!(server.get(&format!("{}/files/a.csv", path_of(&dataset))).bytes, study(0..4, 1.0));

    let (versions, other) = (format!("{}/versions", path_of(&dataset)), [File::new("b.csv", study(30..35, 1.0))]);
    assert_eq!(server.post_form(&versions, &other, &[("replace", "true")]).expect(201)["source"], Value::Null);
    repository.put("a.csv", &study(0..2, 1.0));
    assert_eq!(server.fire(&schedules[0], "ran")["changes"]["rows"]["after"], 20);
}

#[test]
fn a_run_is_skipped_while_the_last_has_not_ended() {
    let server = Server::start(&Database::sqlite(), &["--workers", "0"]);
    let schedule = server.schedule(&server.upload(&[File::new("a.csv", study(0..6, 1.0))], &json!({})), quick());
    let waiting = server.post(&format!("{schedule}/run"), &json!({})).expect(202);
    server.fire(&schedule, "skipped");
    assert_eq!(server.get(&schedule).expect(200)["running"], true);
    let job = eventually("its job is queued", || server.get("jobs").expect(200)["items"].get(0).cloned());
    server.post(&format!("{}/cancel", path_of(&job)), &json!({})).expect(200);
    let run = eventually("the run ends", || {
        server.get(&format!("{schedule}/runs?outcome=failed")).expect(200)["items"].get(0).cloned()
    });
    assert_eq!(id(&run), id(&waiting));
    assert_failed(&run, "cancelled");
}

#[test]
fn a_schedule_that_cannot_work_is_refused_when_it_is_made() {
    let server = Server::on_sqlite();
    let dataset = server.upload(&[File::new("a.csv", study(0..6, 1.0))], &json!({}));
    let make = |field: &str, value: Value| {
        let mut request = json!({"analysis": "classify", "dataset": dataset["id"]});
        request[field] = value;
        server.post("schedules", &request)
    };
    make("cron", json!("every night")).refused(422, "0 3 * * *");
    make("cron", json!("0 0 30 2 *")).refused(422, "no date to come");
    make("time_zone", json!("Berlin")).refused(422, "Did you mean \"Europe/Berlin\"?");
    make("params", json!({"label": "lable"})).refused(422, "Did you mean \"label\"?");
    make("analysis", json!("roi")).refused(422, "needs a dataset of kind");
    let made = make("time_zone", json!(" asia/tokyo ")).expect(201);
    assert_eq!((&made["cron"], &made["time_zone"]), (&json!("0 3 * * *"), &json!("Asia/Tokyo")));
    assert!(made["next_run_at"].as_str().unwrap().ends_with("T18:00:00Z"));
    let schedule = format!("schedules/{}", id(&made));
    assert_eq!(patch(&server, &schedule, json!({"paused": true})).expect(200)["next_run_at"], Value::Null);
    assert_eq!(patch(&server, &schedule, json!({"paused": false})).expect(200)["next_run_at"], made["next_run_at"]);
}
