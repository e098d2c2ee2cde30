//! The server, the queue and the command line, through real processes and databases.

mod access;
mod command_line;
mod datasets;
pub mod document;
mod examples;
pub mod harness;
mod jobs;
pub mod queue;
mod recovery;

use scanlab::gaze::simulate::Simulation;
use scanlab::import::File;
use serde_json::{Value, json};

use harness::{Caller, eventually, path_of};

/// 64 scanpaths of 16 people, whose label shows.
pub fn study() -> [File; 1] {
    [File::new("study.csv", Simulation::default().csv())]
}

/// Parameters of `sequence_svm` that take milliseconds.
pub fn quick() -> Value {
    json!({"encodings": ["amplitude"], "alphabet": [3, 4], "ngram": [1, 2], "permutations": 19})
}

/// Parameters of `sequence_svm` that outlast any test.
pub fn endless() -> Value {
    json!({"model": "best_cell", "permutations": 9999})
}

/// Returns the job's path.
pub fn submit(caller: &Caller, dataset: &Value, params: Value) -> String {
    path_of(
        &caller
            .post("jobs", &json!({"analysis": "sequence_svm", "dataset": dataset["id"], "params": params}))
            .expect(202),
    )
}

pub fn job_when(caller: &Caller, path: &str, reached: impl Fn(&Value) -> bool) -> Value {
    eventually("the job gets there", || Some(caller.get(path).expect(200)).filter(&reached))
}

pub fn is_running(job: &Value) -> bool {
    job["state"] == "running"
}

pub fn ended(caller: &Caller, path: &str) -> Value {
    caller.get(&format!("{path}?wait=60")).expect(200)
}
