//! Past a limit, the refusal names it, nothing is stored, and others are served as before.

use std::process::Command;

use rand::RngCore;
use scanlab::import::File;
use scanlab::learn::generator;
use serde_json::json;

use crate::common::skip;
use crate::server::harness::{ADMIN_TOKEN, Database, Server, path_of};
use crate::server::{quick, study, submit};

crate::on_both_databases!(queued_jobs_are_limited_for_each_person, storage_is_limited_for_each_project);

/// A table that packs to about `kilobytes`.
fn noise(kilobytes: usize) -> [File; 1] {
    let mut random = generator(0, 0);
    let rows: String = (0..kilobytes * 120).map(|row| format!("{},k{:016x}\n", row % 2, random.next_u64())).collect();
    [File::new("noise.csv", format!("side,key\n{rows}"))]
}

fn queued_jobs_are_limited_for_each_person(database: Database) {
    let server = Server::start(&database, &["--workers", "0", "--max-queued-jobs", "2"]);
    let dataset = server.upload(&study(), &json!({}));
    let [first, _] = [(); 2].map(|()| submit(&server, &dataset, quick()));
    let refusal = server.post("jobs", &json!({"analysis": "sequence_svm", "dataset": dataset["id"]}));
    refusal.refused(429, "limit of 2 queued jobs");
    assert_ne!(refusal.header("retry-after"), "");
    server.post_form("jobs", &study(), &[("analysis", "sequence_svm")]).refused(429, "--max-queued-jobs");
    assert_eq!(["jobs", "datasets"].map(|table| database.rows(table)), [2, 1]);

    let other = server.add_user("other");
    submit(&other, &other.upload(&study(), &json!({})), quick());
    server.post(&format!("{first}/cancel"), &json!({})).expect(200);
    submit(&server, &dataset, quick());
}

fn storage_is_limited_for_each_project(database: Database) {
    let server = Server::start(&database, &["--max-project-storage", "200KiB"]);
    let first = server.upload(&noise(120), &json!({}));
    server.post_form("datasets", &noise(120), &[]).refused(413, "limit is 200.0 KiB");
    server.post_form(&format!("{}/versions", path_of(&first)), &noise(121), &[]).refused(413, "--max-project-storage");
    assert_eq!(database.rows("dataset_versions"), 1);
    server.add_user("other").upload(&noise(120), &json!({}));
    server.delete(&path_of(&first)).expect(204);

    let dataset = server.upload(&study(), &json!({}));
    server.analyse("sequence_svm", &dataset, &quick());
    let outputs =
        "SELECT (SELECT length(result) + coalesce(length(model), 0) FROM results) + sum(length(bytes)) FROM artifacts";
    assert_eq!(database.sql("SELECT output_bytes FROM jobs"), database.sql(outputs));
    database.sql("UPDATE jobs SET output_bytes = 200000");
    let request = json!({"analysis": "sequence_svm", "dataset": dataset["id"]});
    Server::start(&database, &["--max-project-storage", "200KiB"]).post("jobs", &request).refused(413, "Delete");
}

#[test]
fn requests_are_limited_for_each_person() {
    let server = Server::start(&Database::sqlite(), &["--max-requests", "3"]);
    assert_eq!([(); 3].map(|()| server.get("jobs").status), [200; 3]);
    server.get("jobs").refused(429, "limit of 3 requests a minute");
    server.add_user("other").get("jobs").expect(200);
    server.get("readyz").expect(200);
}

#[test]
fn a_full_disk_stores_nothing_and_work_goes_on_once_there_is_room() {
    let database = Database::sqlite();
    let on_small_disk = |script: &str| {
        let mut command = Command::new("unshare");
        let script = format!("mount -t tmpfs -o size=8m small \"$1\" && cd \"$1\" && {script}");
        command.args(["--map-root-user", "--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_scanlab")]);
        command.arg(database.folder()).env("SCANLAB_ADMIN_TOKEN", ADMIN_TOKEN).env("RUST_LOG", "off");
        command
    };
    if !on_small_disk("true").output().is_ok_and(|output| output.status.success()) {
        return skip("it needs `unshare` to mount a small disk");
    }
    let server = Server::spawn(&database, &mut on_small_disk("exec \"$0\" serve --database-url sqlite://scanlab.db"));
    let ballast = format!("/proc/{}/cwd/ballast", server.process.0.id());
    std::fs::write(&ballast, vec![1; 4 << 20]).unwrap();
    let (file, mut stored) = (noise(700), Vec::new());
    let refusal = loop {
        match server.post_form("datasets", &file, &[]) {
            reply if reply.status == 201 => stored.push(path_of(&reply.expect(201))),
            reply => break reply,
        }
    };
    refusal.refused(507, "disk is full, and nothing was stored");
    assert_eq!(server.get("datasets").expect(200)["items"].as_array().unwrap().len(), stored.len());
    assert!(!stored.is_empty());
    for dataset in &stored {
        assert!(server.get(&format!("{dataset}/files/noise.csv")).bytes == file[0].bytes);
    }
    std::fs::remove_file(ballast).unwrap();
    server.analyse("sequence_svm", &server.upload(&study(), &json!({})), &quick());
}
