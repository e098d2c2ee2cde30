//! Real processes that are killed, stopped or started together.
#![cfg(unix)]

use serde_json::json;

use super::harness::{Database, Server, eventually};
use super::{ended, endless, is_running, job_when, quick, study, submit};

crate::on_both_databases!(
    accepted_jobs_outlive_a_killed_server,
    a_killed_workers_job_runs_again_and_a_stopped_one_hands_it_back,
    servers_can_start_together_on_an_empty_database,
    a_damaged_upload_fails_its_own_job_alone,
    a_newer_database_is_refused,
);

fn accepted_jobs_outlive_a_killed_server(database: Database) {
    let server = Server::start(&database, &["--lease", "1"]);
    let dataset = server.upload(&study(), &json!({}));
    let undisturbed = server.analyse("sequence_svm", &dataset, &quick());
    let jobs = [(); 6].map(|()| submit(&server, &dataset, quick()));
    drop(server);
    let server = Server::start(&database, &["--threads", "1"]);
    for job in jobs {
        assert_eq!(ended(&server, &job)["result"], undisturbed["result"]);
    }
    assert_eq!(database.rows("results"), 7);
}

fn a_killed_workers_job_runs_again_and_a_stopped_one_hands_it_back(database: Database) {
    let server = Server::start(&database, &["--workers", "0"]);
    let path = submit(&server, &server.upload(&study(), &json!({})), endless());
    let killed = database.worker(&["--threads", "1", "--lease", "1"]);
    job_when(&server, &path, is_running);
    drop(killed);

    let mut stopped = database.worker(&["--threads", "1"]);
    let job = job_when(&server, &path, |job| job["attempts"] == 2);
    assert_eq!(job["lost_attempts"][0]["error"]["code"], "worker_lost");
    stopped.signal("TERM");
    assert!(stopped.wait().success());
    let job = server.get(&path).expect(200);
    assert_eq!((&job["state"], &job["attempts"]), (&json!("queued"), &json!(1)));
}

#[test]
fn stopping_ends_event_streams_and_leaves_one_whole_file() {
    let mut server = Server::start(&Database::sqlite(), &["--workers", "0"]);
    let path = submit(&server, &server.upload(&study(), &json!({})), quick());
    let events = server.request(reqwest::Method::GET, &format!("{path}/events")).send().unwrap();
    server.process.signal("TERM");
    assert!(events.text().unwrap().contains("\"queued\""));
    assert!(server.process.wait().success());
    assert!(!server.database.folder().join("scanlab.db-wal").exists());
}

fn servers_can_start_together_on_an_empty_database(database: Database) {
    let servers = std::thread::scope(|scope| {
        let starting = [(); 3].map(|()| scope.spawn(|| Server::spawn(&database, &mut database.command(&["serve"]))));
        starting.map(|server| server.join().unwrap())
    });
    assert_eq!(servers.iter().filter(|server| server.greeting.contains("TOKEN=")).count(), 1);
    assert_eq!(["users", "projects", "tokens"].map(|table| database.rows(table)), [1; 3]);
}

fn a_damaged_upload_fails_its_own_job_alone(database: Database) {
    let server = Server::start(&database, &["--workers", "0"]);
    let damaged = submit(&server, &server.upload(&study(), &json!({})), quick());
    database.sql("UPDATE chunks SET bytes = substr(bytes, 1, 1000)");
    let sound = submit(&server, &server.upload(&study(), &json!({"screen": {"distance_cm": 60}})), quick());
    database.run(&["worker", "--exit-when-idle"]);
    assert_eq!([&damaged, &sound].map(|job| ended(&server, job)["state"].clone()), ["failed", "succeeded"]);
    server.get(&format!("{damaged}/result")).refused(409, "damaged");
}

fn a_newer_database_is_refused(database: Database) {
    database.run(&["user", "list"]);
    database.sql(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
         SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1",
    );
    let output = database.command(&["user", "list"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("newer than this program"));
}

#[test]
fn lost_postgres_connections_heal() {
    let Some(database) = Database::postgres() else { return };
    let name = uuid::Uuid::new_v4().to_string();
    let server = Server::start(&database.named(&name), &[]);
    let dataset = server.upload(&study(), &json!({}));
    assert!(database.cut_connections(&name) > 0);
    eventually("the server is ready", || (server.get("readyz").status == 200).then_some(()));
    server.analyse("sequence_svm", &dataset, &quick());
}
