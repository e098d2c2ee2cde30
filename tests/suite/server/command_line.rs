//! `scanlab run`, and what the commands say when they cannot start.

use serde_json::Value;

use super::harness::{Database, Server};
use super::{quick, study};
use crate::common::read_json;

#[test]
fn run_prints_the_result_and_writes_the_figures() {
    let scratch = Database::sqlite();
    std::fs::write(scratch.folder().join("study.csv"), &study()[0].bytes).unwrap();
    let run = |params: &str| scratch.run(&["run", "sequence_svm", "study.csv", "--params", params, "--out", "a/b"]);
    let printed = run(&quick().to_string());
    let out = scratch.folder().join("a/b");
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), read_json(&out.join("result.json")));
    assert!(image::open(out.join("sweep.png")).is_ok() && out.join("sweep.svg").exists());
    assert_eq!(std::fs::read_to_string(out.join("predictions.csv")).unwrap().lines().count(), 1 + 64);
    assert_eq!(run("@a/b/params.json"), printed);
    assert!(!scratch.folder().join("scanlab.db").exists());
}

#[test]
fn mistakes_are_explained() {
    let server = Server::on_sqlite();
    let taken = server.origin.trim_start_matches("http://");
    let cases: [(&[&str], &str); 8] = [
        (&["run", "sequence_svn", "a.csv"], "sequence_svm"),
        (&["run", "roi", "missing.csv"], "Cannot read missing.csv"),
        (&["run", "roi", "a.csv", "--params", r#"{"alfabet": 3}"#], "Did you mean \"alphabet\""),
        (&["serve", "--listen", taken], "--listen"),
        (&["worker", "--database-url", "lab.db"], "sqlite://FILE"),
        (&["worker", "--database-url", "sqlite://no/such/folder.db"], "no/such/folder.db"),
        (&["user", "add", "admin"], "already a user"),
        (&["user", "token", "admn"], "Did you mean \"admin\""),
    ];
    for (arguments, words) in cases {
        let output = server.database.command(arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && output.stdout.is_empty() && said.contains(words), "{arguments:?}: {said}");
    }
}
