//! Jobs, from their submission to their figures and predictions.

use std::io::{BufRead, BufReader};

use itertools::Itertools;
use reqwest::Method;
use scanlab::gaze::simulate::Simulation;
use scanlab::import::File;
use serde_json::{Value, json};

use super::harness::{Database, Reply, Server, form, path_of};
use super::{ended, endless, is_running, job_when, quick, study, submit};
use crate::common::{analyse, import_for};

crate::on_both_databases!(
    one_request_takes_a_file_to_a_stored_result,
    a_repeated_request_makes_one_thing,
    short_jobs_pass_a_long_one_and_cancelling_frees_its_slot,
);

fn one_request_takes_a_file_to_a_stored_result(database: Database) {
    let server = Server::start(&database, &[]);
    let reply =
        server.post_form("jobs?wait=60", &study(), &[("analysis", "sequence_svm"), ("params", &quick().to_string())]);
    let job = reply.expect(200);
    let path = path_of(&job);
    assert_eq!(reply.header("location"), format!("/api/v1/{path}"));
    let direct =
        analyse("sequence_svm", &import_for("sequence_svm", &study(), json!({})).unwrap().dataset, quick()).unwrap();
    assert_eq!(
        (&job["result"], &job["params"], &job["methods"]),
        (&direct.result, &direct.params, &json!(direct.output.methods))
    );
    assert_eq!(
        (&job["state"], &job["attempts"], &job["progress"]["fraction"]),
        (&json!("succeeded"), &json!(1), &json!(1.0))
    );
    assert!(job["timings"]["queued_ms"].as_f64() >= Some(0.0) && job["timings"]["run_ms"].as_f64() > Some(0.0));
    let dataset = server.get(&format!("datasets/{}", job["dataset"].as_str().unwrap())).expect(200);
    assert_eq!(job["provenance"]["dataset_sha256"], dataset["sha256"]);

    drop(server);
    let server = Server::start(&database, &[]);
    assert_eq!(server.get(&path).expect(200), job);
    assert_eq!(server.get(&format!("{path}/result")).text(), direct.output.result.get());
    let png = image::load_from_memory(&server.get(&format!("{path}/artifacts/sweep.png?width=400")).bytes).unwrap();
    assert_eq!(png.width(), 400);
    server.get(&format!("{path}/artifacts/sweep.png?width=1000000")).refused(422, "width");
    server.get(&format!("{path}/artifacts/sweap.png")).refused(404, "Did you mean \"sweep.png\"");
    server.get(&format!("{path}/artifacts/sweep.csv?participant=p1")).refused(400, "Only figures");
    let new = [File::new("new.csv", Simulation { people: 3, ..Default::default() }.csv())];
    let predicted = server.post_form(&format!("{path}/predict"), &new, &[]).expect(200);
    assert_eq!(predicted["predictions"].as_array().unwrap().len(), 12);
    assert_eq!(database.rows("datasets"), 1);

    let listed = |query: &str| server.get(&format!("jobs?{query}")).expect(200)["items"].as_array().unwrap().len();
    let of_dataset = format!("dataset={}", job["dataset"].as_str().unwrap());
    assert_eq!(["state=succeeded", "state=failed", "analysis=roi", &of_dataset].map(listed), [1, 0, 0, 1]);
    assert_eq!(server.post(&format!("{path}/cancel"), &json!({})).expect(200), job);
    assert_eq!(server.delete(&path).expect(200)["id"], job["id"]);
    assert_eq!(["jobs", "artifacts", "datasets"].map(|table| database.rows(table)), [0, 0, 1]);
}

fn a_repeated_request_makes_one_thing(database: Database) {
    let server = Server::start(&database, &["--workers", "0"]);
    let send = |path: &str, key: &str, fields: &[(&str, &str)]| {
        Reply::to(server.request(Method::POST, path).header("Idempotency-Key", key).multipart(form(&study(), fields)))
    };
    let at_once = |path: &str, key: &str, fields: &[(&str, &str)], status: u16| {
        let replies: Vec<Value> = std::thread::scope(|scope| {
            let senders = [(); 4].map(|()| scope.spawn(|| send(path, key, fields).expect(status)));
            senders.map(|sender| sender.join().unwrap()).into()
        });
        replies.into_iter().all_equal_value().unwrap()
    };
    let dataset = at_once("datasets", "one", &[], 201);
    assert_eq!(at_once(&format!("{}/versions", path_of(&dataset)), "two", &[], 201)["version"], 2);
    at_once("jobs", "three", &[("analysis", "roi")], 202);
    assert_eq!(["datasets", "dataset_versions", "jobs"].map(|table| database.rows(table)), [2, 3, 1]);
    send("datasets", "one", &[("name", "another")]).refused(409, "different request");
    send("jobs", "four", &[("analysis", "none")]).expect(422);
    send("jobs", "four", &[("analysis", "roi")]).expect(202);
}

fn short_jobs_pass_a_long_one_and_cancelling_frees_its_slot(database: Database) {
    let server = Server::start(&database, &["--threads", "1"]);
    let dataset = server.upload(&study(), &json!({}));
    let [first, second, third] = [(); 3].map(|()| submit(&server, &dataset, endless()));
    job_when(&server, &first, is_running);
    server.analyse("sequence_svm", &dataset, &quick());
    assert_eq!(server.get(&format!("{second}?wait=0.01")).expect(200)["state"], "queued");
    server.get(&format!("{first}/result")).refused(409, "running");

    for job in [&second, &first] {
        assert_eq!(server.post(&format!("{job}/cancel"), &json!({})).expect(200)["state"], "cancelled");
    }
    job_when(&server, &third, is_running);
    assert_eq!([&first, &second].map(|job| ended(&server, job)["attempts"].clone()), [1, 0]);
    server.get(&format!("{first}/result")).refused(409, "cancelled");
}

#[test]
fn events_follow_a_job_to_its_end() {
    let server = Server::start(&Database::sqlite(), &["--threads", "1"]);
    let path = submit(&server, &server.upload(&study(), &json!({})), endless());
    let stream = server.request(Method::GET, &format!("{path}/events")).send().unwrap();
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    let mut events = BufReader::new(stream)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line.unwrap().strip_prefix("data: ")?).ok());
    assert!(events.any(|job| is_running(&job) && job["progress"]["stage"] != "starting"));
    server.post(&format!("{path}/cancel"), &json!({})).expect(200);
    assert_eq!(events.last().unwrap()["state"], "cancelled");
}

#[test]
fn a_job_keeps_the_version_that_it_was_given() {
    let database = Database::sqlite();
    let server = Server::start(&database, &["--workers", "0", "--public-url", "https://lab.example.org/scanlab/"]);
    let dataset = server.upload(&study(), &json!({}));
    let before = submit(&server, &dataset, quick());
    let fewer = File::new("study.csv", Simulation { people: 10, ..Default::default() }.csv());
    server.post_form(&format!("{}/versions", path_of(&dataset)), &[fewer], &[]).expect(201);
    let after = submit(&server, &dataset, quick());
    let request =
        json!({"analysis": "sequence_svm", "dataset": dataset["id"], "dataset_version": 1, "params": quick()});
    let named = path_of(&server.post("jobs?wait=0.01", &request).expect(202));
    database.run(&["worker", "--exit-when-idle"]);
    assert_eq!([&before, &after, &named].map(|job| ended(&server, job)["result"]["n"].clone()), [64, 40, 64]);
    let link = ended(&server, &named)["artifacts"][0]["url"].clone();
    assert!(link.as_str().unwrap().starts_with("https://lab.example.org/scanlab/api/v1/jobs/"), "{link}");
}

#[test]
fn a_figure_can_be_drawn_for_one_participant() {
    let server = Server::on_sqlite();
    let job = server.analyse("roi", &server.upload(&study(), &json!({})), &json!({}));
    let people = job["result"]["sequences"].as_array().unwrap().iter().map(|row| row["participant"].as_str().unwrap());
    let draw = |person: &str| server.get(&format!("{}/artifacts/scanpath.svg?participant={person}", path_of(&job)));
    let drawn = people.unique().take(2).map(draw).collect_vec();
    assert!(
        drawn.iter().all(|figure| figure.header("content-type") == "image/svg+xml") && drawn[0].bytes != drawn[1].bytes
    );
    draw("nobody").refused(422, "nobody");
    server.post_form(&format!("{}/predict", path_of(&job)), &study(), &[]).refused(409, "no model");
}
