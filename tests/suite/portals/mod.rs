//! Imports, deposits, crates, schedules and webhooks. Every request goes to a server that the test starts on loopback.

mod addresses;
mod crates;
mod deposits;
mod guard;
mod imports;
pub mod mock;
mod pages;
pub mod repository;
mod schedules;
pub mod shelves;
mod ticks;
mod webhooks;

use std::fmt::Write;

use itertools::Itertools;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::server::harness::{Caller, Database, Server};
use mock::Mock;

pub const KEY: &str = "a-portal-key-0123456789";

/// A server that may reach these mocks.
pub fn server_for(database: &Database, mocks: &[&Mock], flags: &[&str]) -> Server {
    let hosts = mocks.iter().map(|mock| mock.host()).join(",");
    Server::start(database, &[&["--allow-hosts", &hosts], flags].concat())
}

/// Four rows for each of `people`, in two classes that lie `apart`. A person's rows depend on nobody else.
fn study(people: std::ops::Range<u64>, apart: f64) -> Vec<u8> {
    let mut csv = String::from("participant,label,speed,size\n");
    for person in people {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(person);
        for (label, centre) in [("calm", 0.0), ("busy", apart)].repeat(2) {
            let [speed, size] = [(); 2].map(|()| centre + random.r#gen::<f64>());
            writeln!(csv, "person{person:02},{label},{speed:.3},{size:.3}").unwrap();
        }
    }
    csv.into()
}

/// Parameters that make `classify` quick.
fn quick() -> Value {
    json!({"kernels": "linear", "c": 1, "folds": 3, "permutations": 199})
}

fn id(item: &Value) -> &str {
    item["id"].as_str().unwrap()
}

impl Caller {
    /// The import's job, once it has ended.
    fn try_import(&self, request: Value) -> Value {
        self.post("imports?wait=60", &request).expect(200)
    }

    /// The new dataset.
    #[track_caller]
    fn import(&self, request: Value) -> Value {
        let job = self.try_import(request);
        assert_eq!(job["state"], "succeeded", "{}", job["error"]);
        crate::server::document::assert_result_is_documented(&job);
        self.get(&format!("datasets/{}", job["result"]["dataset"].as_str().unwrap())).expect(200)
    }

    fn add_key(&self, portal: &str, mock: &Mock) -> Value {
        self.post("portal-keys", &json!({"portal": portal, "url": mock.url(""), "key": KEY})).expect(201)
    }

    /// The path of a new schedule of `classify`, which no tick fires while a test runs.
    fn schedule(&self, dataset: &Value, params: Value) -> String {
        let request = json!({"analysis": "classify", "dataset": dataset["id"], "params": params, "cron": "0 0 29 2 *"});
        format!("schedules/{}", id(&self.post("schedules", &request).expect(201)))
    }

    /// Fires the schedule, and expects this outcome.
    #[track_caller]
    fn fire(&self, schedule: &str, outcome: &str) -> Value {
        let run = self.post(&format!("{schedule}/run?wait=120"), &json!({})).expect(200);
        assert_eq!(run["outcome"], outcome, "{run}");
        run
    }
}

/// Of a job or a run.
#[track_caller]
fn assert_failed(ended: &Value, words: &str) {
    assert!(
        ended["error"]["detail"].as_str().is_some_and(|detail| detail.contains(words)),
        "{ended} does not say {words:?}"
    );
}
