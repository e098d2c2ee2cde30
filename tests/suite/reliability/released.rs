//! What users stored with a release opens whole. `tests/fixtures` has each release's files, and its server's answers.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use scanlab::import::File;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::common::read_json;
use crate::server::ended;
use crate::server::harness::{Database, Server};

crate::on_both_databases!(every_released_backup_is_restored_whole);

fn releases() -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").read_dir().unwrap();
    let folders = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect_vec();
    assert!(!folders.is_empty());
    folders
}

#[test]
fn every_released_sqlite_file_opens_whole() {
    for release in releases() {
        let database = Database::sqlite();
        std::fs::copy(release.join("scanlab.db"), database.folder().join("scanlab.db")).unwrap();
        check(&database, &release);
    }
}

fn every_released_backup_is_restored_whole(first: Database) {
    let is_postgres = first.url.starts_with("postgres");
    let others =
        std::iter::repeat_with(|| if is_postgres { Database::postgres().unwrap() } else { Database::sqlite() });
    for (release, database) in releases().into_iter().zip([first].into_iter().chain(others)) {
        database.run(&["restore", release.join("scanlab.backup").to_str().unwrap()]);
        check(&database, &release);
    }
}

fn check(database: &Database, release: &Path) {
    let (server, answers) = (Server::start(database, &[]), read_json(&release.join("answers.json")));
    let each = |section: &str| answers[section].as_object().unwrap().iter();
    for (path, then) in each("json") {
        assert_holds(&server.get(path).expect(200), then, path);
    }
    for (path, then) in each("sha256") {
        assert_eq!(hex::encode(Sha256::digest(server.get(path).bytes)), *then, "{path}");
    }
    // The drawing may improve, but the labels come from the stored data.
    for (path, labels) in each("figures") {
        let svg = server.get(path).text();
        labels
            .as_array()
            .unwrap()
            .iter()
            .for_each(|label| assert!(svg.contains(label.as_str().unwrap()), "{path} {label}"));
    }
    for (job, then) in each("predictions") {
        let file = File::new(then["name"].as_str().unwrap(), server.get(then["file"].as_str().unwrap()).bytes);
        let now = server.post_form(&format!("{job}/predict"), &[file], &[]).expect(200);
        let labels = now["predictions"].as_array().unwrap().iter().map(|prediction| prediction["label"].clone());
        assert_eq!(labels.collect::<Value>(), then["labels"], "{job}");
    }
    assert_eq!(ended(&server, answers["queued"].as_str().unwrap())["state"], "succeeded");
    assert_eq!(database.sql("SELECT count(*) FROM jobs WHERE state = 'succeeded' AND output_bytes = 0"), Some(0));
}

/// A reply may have gained fields.
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().for_each(|(key, then)| assert_holds(now.get(key).expect(key), then, &format!("{place}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}
