//! The kill trial: clients upload and submit while servers and workers are killed, stopped and frozen.
//!
//! `SCANLAB_TRIAL_KILLS` makes it longer, and `SCANLAB_TRIAL_SEED` changes it. Postgres has its connections cut, or
//! is restarted by the shell command in `SCANLAB_TRIAL_RESTART`.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use rand::Rng;
use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use scanlab::gaze::simulate::Simulation;
use scanlab::import::File;
use scanlab::learn::generator;
use serde_json::{Value, json};

use crate::common::{analyse, import_for};
use crate::server::ended;
use crate::server::harness::{Caller, Database, Process, Reply, Server, eventually, form, path_of};

crate::on_both_databases!(nothing_accepted_is_lost);

const FLAGS: [&str; 4] = ["--lease", "1", "--threads", "1"];
const STUDIES: u64 = 6;
/// Clients pause while this many jobs wait, so that the trial ends soon after its last fault.
const BACKLOG: usize = 6;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

fn study(seed: u64) -> File {
    File::new("study.csv", Simulation { seed, fixations: 400, ..Simulation::default() }.csv())
}

fn params() -> Value {
    json!({"encodings": ["amplitude", "grid"], "alphabet": {"min": 2, "max": 12}, "permutations": 99})
}

struct Cluster {
    database: Database,
    servers: Vec<Server>,
    workers: Vec<Process>,
}

/// Repeats a request under one key, at one server or another, until it is accepted.
fn insist(doors: &Mutex<Vec<Caller>>, request: impl Fn(&Caller) -> RequestBuilder) -> Value {
    let (key, mut tries) = (uuid::Uuid::new_v4(), 0);
    eventually("the request is accepted", || {
        tries += 1;
        let door = doors.lock().unwrap()[(key.as_bytes()[0] as usize + tries) % 2].clone();
        let reply = Reply::if_any(request(&door).header("idempotency-key", key.to_string())).ok()?;
        assert!(reply.status < 300 || reply.status == 503, "{}", reply.text());
        (reply.status < 300).then(|| reply.expect(reply.status))
    })
}

impl Cluster {
    /// Returns what it did. Postgres may be away, so the database is only touched once it is back.
    fn disturb(&mut self, random: &mut impl Rng, round: u64, cut_database: &dyn Fn() -> bool) -> &'static str {
        let which = random.gen_range(0..2);
        match (round % 10, random.r#gen()) {
            (2, _) => {
                self.workers[which].signal("STOP");
                sleep(Duration::from_millis(2000));
                self.workers[which].signal("CONT");
                "freezes"
            }
            (4, _) if cut_database() => "database faults",
            (6, _) => {
                self.workers[which].signal("TERM");
                self.workers[which].wait();
                self.workers[which] = self.database.worker(&FLAGS);
                "stops"
            }
            (_, true) => {
                self.workers[which].0.kill().unwrap();
                self.workers[which] = self.database.worker(&FLAGS);
                "kills"
            }
            (_, false) => {
                self.servers[which].process.0.kill().unwrap();
                self.servers[which] = Server::start(&self.database, &FLAGS);
                "kills"
            }
        }
    }

    fn doors(&self) -> Vec<Caller> {
        self.servers.iter().map(|server| Caller::clone(server)).collect()
    }
}

fn nothing_accepted_is_lost(database: Database) {
    let (kills, seed) = (setting("SCANLAB_TRIAL_KILLS", 6), setting("SCANLAB_TRIAL_SEED", 0));
    let (is_postgres, name) = (database.url.starts_with("postgres"), uuid::Uuid::new_v4().to_string());
    let named = if is_postgres { database.named(&name) } else { database.clone() };
    let cut_database = || match std::env::var("SCANLAB_TRIAL_RESTART") {
        Ok(restart) if is_postgres => Command::new("sh").args(["-c", &restart]).status().unwrap().success(),
        _ => is_postgres && database.cut_connections(&name) > 0,
    };
    let mut cluster = Cluster {
        servers: (0..2).map(|_| Server::start(&named, &FLAGS)).collect(),
        workers: (0..2).map(|_| named.worker(&FLAGS)).collect(),
        database: named,
    };
    let studies: Vec<File> = (0..STUDIES).map(study).collect();
    let (doors, is_over) = (Mutex::new(cluster.doors()), AtomicBool::new(false));
    let (accepted, mut faults) = (Mutex::new(Vec::new()), BTreeMap::from([("kills", 0)]));

    let client = |number: u64| {
        let mut random = generator(seed, 1 + number);
        while !is_over.load(Relaxed) {
            let queued = insist(&doors, |door| door.request(Method::GET, "jobs?state=queued"));
            if queued["items"].as_array().unwrap().len() >= BACKLOG {
                sleep(Duration::from_millis(100));
                continue;
            }
            let which = random.gen_range(0..studies.len());
            let upload =
                |door: &Caller| door.request(Method::POST, "datasets").multipart(form(&studies[which..=which], &[]));
            let dataset = insist(&doors, upload);
            let request = json!({"analysis": "sequence_svm", "dataset": dataset["id"], "params": params()});
            let job = insist(&doors, |door| door.request(Method::POST, "jobs").json(&request));
            accepted.lock().unwrap().push((which, path_of(&dataset), path_of(&job)));
        }
    };
    std::thread::scope(|scope| {
        // Clients must end even if this thread panics.
        let _end = End(&is_over);
        (0..3).for_each(|number| drop(scope.spawn(move || client(number))));
        let mut random = generator(seed, 0);
        for round in 0.. {
            if faults["kills"] == kills {
                break;
            }
            sleep(Duration::from_millis(random.gen_range(0..600)));
            *faults.entry(cluster.disturb(&mut random, round, &cut_database)).or_default() += 1;
            *doors.lock().unwrap() = cluster.doors();
        }
    });

    let undisturbed = |file: &File| {
        let data = import_for("sequence_svm", std::slice::from_ref(file), json!({})).unwrap().dataset;
        analyse("sequence_svm", &data, params()).unwrap().result
    };
    let right: Vec<Value> = studies.iter().map(undisturbed).collect();
    let (server, accepted) = (&cluster.servers[0], accepted.into_inner().unwrap());
    eventually("the server is ready", || (server.get("readyz").status == 200).then_some(()));
    for (which, dataset, job) in &accepted {
        assert!(server.get(&format!("{dataset}/files/study.csv")).bytes == studies[*which].bytes, "{dataset} changed");
        let job = ended(server, job);
        assert_eq!(job["result"], right[*which], "{} {}", job["state"], job["error"]);
    }
    let count = accepted.len() as i64;
    assert!(count > 0);
    assert_eq!(["datasets", "jobs", "results"].map(|table| database.rows(table)), [count; 3]);
    if !is_postgres {
        assert_eq!(database.sql("SELECT count(*) FROM pragma_integrity_check WHERE integrity_check <> 'ok'"), Some(0));
    }
    let again = database.sql("SELECT count(*) FROM jobs WHERE attempts > 1 OR shared_losses > 0").unwrap();
    let most = database.sql("SELECT max(attempts) FROM jobs").unwrap();
    println!("{faults:?}: {count} uploads and jobs, {again} run again, in at most {most} attempts");
}

struct End<'a>(&'a AtomicBool);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
