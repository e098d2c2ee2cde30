//! A job that takes its worker down with it.

use serde_json::{Value, json};

use crate::server::harness::{Database, Server, eventually};
use crate::server::{ended, endless, is_running, job_when, study, submit};

crate::on_both_databases!(only_the_job_that_kills_workers_is_charged);

/// The test plays the kernel, which kills any worker that starts the greedy job.
fn only_the_job_that_kills_workers_is_charged(database: Database) {
    let server = Server::start(&database, &["--workers", "0"]);
    let dataset = server.upload(&study(), &json!({}));
    let [greedy, neighbour] = [(); 2].map(|()| submit(&server, &dataset, endless()));
    let worker = || database.worker(&["--workers", "3", "--threads", "1", "--lease", "2"]);
    let running = || database.sql("SELECT count(*) FROM jobs WHERE state = 'running'").unwrap();
    let mut running_at_each_crash = Vec::new();
    while server.get(&greedy).expect(200)["state"] == "queued" {
        let doomed = worker();
        job_when(&server, &greedy, |job| job["progress"]["stage"] != "starting" && is_running(job));
        running_at_each_crash.push(running());
        drop(doomed);
        database.sql("UPDATE jobs SET lease_until = 0");
        eventually("its jobs are taken back", || (running() == 0).then_some(()));
    }
    assert_eq!(running_at_each_crash, [2, 2, 1, 1, 1, 1, 1, 1]);
    let summary =
        |job: Value| json!([job["attempts"], job["lost_attempts"].as_array().unwrap().len(), job["error"]["code"]]);
    assert_eq!(summary(ended(&server, &greedy)), json!([6, 6, "worker_lost"]));
    let _worker = worker();
    assert_eq!(summary(job_when(&server, &neighbour, is_running)), json!([1, 0, null]));
}
