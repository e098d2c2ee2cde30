//! What holds for every analysis, checked on its example.

use scanlab::analysis::{self, Entry};
use serde_json::Value;

use super::ended;
use super::harness::{Database, Server, path_of};

#[test]
fn every_example_runs_the_same_on_the_server_and_on_one_thread_without_it() {
    let database = Database::sqlite();
    drop(Server::start(&database, &["--demo", "--workers", "0"]));
    let datasets = database.rows("datasets");
    // A second start adds nothing, and has to read each dataset again from its stored bytes.
    let server = Server::start(&database, &["--demo"]);
    assert_eq!((database.rows("datasets"), database.rows("jobs")), (datasets, analysis::ALL.len() as i64));
    for entry in analysis::ALL.iter() {
        let listed = server.get(&format!("jobs?analysis={}", entry.name)).expect(200);
        let job = ended(&server, &path_of(&listed["items"][0]));
        assert_eq!(job["state"], "succeeded", "{}: {}", entry.name, job["error"]);
        assert!(entry.example().name.to_lowercase().contains("simulated"));
        assert!(job["result"] == run_without_server(&database, entry, &job["params"]), "{} differs", entry.name);
        for artifact in job["artifacts"].as_array().unwrap() {
            let file = server.get(&format!("{}?width=200", artifact["url"].as_str().unwrap()));
            let media_type = artifact["media_type"].as_str().unwrap();
            assert!(file.header("content-type").starts_with(media_type), "{}: {artifact}: {}", entry.name, file.text());
        }
    }
}

fn run_without_server(database: &Database, entry: &Entry, params: &Value) -> Value {
    let example = entry.example();
    let (params, options) = (params.to_string(), example.options.to_string());
    let mut arguments = vec!["run", entry.name, "--threads", "1", "--params", &params, "--options", &options];
    for file in &example.files {
        std::fs::write(database.folder().join(&file.name), &file.bytes).unwrap();
        arguments.push(&file.name);
    }
    serde_json::from_str(&database.run(&arguments)).unwrap()
}
