//! Whose job runs next, and beside which others.

use scanlab::store::{Capacity, Company, Store};
use serde_json::json;

use crate::server::harness::{Database, Server, block_on};
use crate::server::queue::{ANY, LONG, output};
use crate::server::{ended, endless, is_running, job_when, quick, study, submit};

crate::on_both_databases!(people_take_turns, a_job_without_room_keeps_its_turn_only_behind_short_jobs);

fn people_take_turns(database: Database) {
    let server = Server::start(&database, &["--workers", "0"]);
    let mut jobs = Vec::new();
    for (name, count) in [("a", 6), ("b", 3), ("c", 1)] {
        let user = server.add_user(name);
        let dataset = user.upload(&study(), &json!({}));
        jobs.extend((1..=count).map(|number| (submit(&user, &dataset, quick()), format!("{name}{number}"))));
    }
    let order = block_on(async {
        let (store, mut order) = (Store::open(&database.url).await.unwrap(), Vec::new());
        while let Some(claim) = store.claim("worker", &ANY, LONG).await.unwrap() {
            let name = &jobs.iter().find(|(path, _)| path.ends_with(&claim.lease.job.to_string())).unwrap().1;
            // One of b's goes on running, so from then on b has more of the server than a.
            if name != "b2" {
                assert!(store.succeed(claim.lease, &output("done")).await.unwrap());
            }
            order.push(name.as_str());
        }
        order
    });
    assert_eq!(order.join(" "), "a1 b1 c1 a2 b2 a3 a4 a5 a6 b3");
}

fn a_job_without_room_keeps_its_turn_only_behind_short_jobs(database: Database) {
    let server = Server::start(&database, &["--workers", "0"]);
    let dataset = server.upload(&study(), &json!({}));
    let [large, small] = [(); 2].map(|()| submit(&server, &dataset, quick()));
    database
        .sql("UPDATE jobs SET cost_bytes = CASE WHEN due_at = (SELECT min(due_at) FROM jobs) THEN 900 ELSE 100 END");
    block_on(async {
        let store = Store::open(&database.url).await.unwrap();
        let next = async |company| {
            let claim = store.claim("worker", &Capacity { company, ..ANY }, LONG).await.unwrap();
            claim.map(|claim| format!("jobs/{}", claim.lease.job))
        };
        assert_eq!(next(Some(Company { free_bytes: 500.0, ends_soon: true })).await, None);
        assert_eq!(next(Some(Company { free_bytes: 500.0, ends_soon: false })).await, Some(small));
        assert_eq!(next(Some(Company { free_bytes: 500.0, ends_soon: false })).await, None);
        assert_eq!(next(None).await, Some(large));
    });
}

#[test]
fn a_workers_jobs_fit_its_memory_together() {
    let database = Database::sqlite();
    let server = Server::start(&database, &["--workers", "0"]);
    let dataset = server.upload(&study(), &json!({}));
    let [first, second] = [(); 2].map(|()| submit(&server, &dataset, endless()));
    database.sql("UPDATE jobs SET cost_bytes = 600e6");
    let _worker = database.worker(&["--workers", "3", "--threads", "1", "--memory", "1GB"]);
    job_when(&server, &first, is_running);
    // It is later in the queue, so the worker has looked at the second job and left it.
    server.analyse("sequence_svm", &dataset, &quick());
    assert_eq!(server.get(&second).expect(200)["state"], "queued");
    server.post(&format!("{first}/cancel"), &json!({})).expect(200);
    job_when(&server, &second, is_running);
    assert_eq!(ended(&server, &first)["state"], "cancelled");
}

#[test]
fn a_busy_worker_leaves_postgres_connections_for_others() {
    let Some(database) = Database::postgres() else { return };
    let (server, name) = (Server::start(&database, &["--workers", "0"]), uuid::Uuid::new_v4().to_string());
    let dataset = server.upload(&study(), &json!({}));
    let jobs: Vec<_> = (0..20).map(|_| submit(&server, &dataset, quick())).collect();
    let _worker = database.named(&name).worker(&["--workers", "2"]);
    jobs.iter().for_each(|job| assert_eq!(ended(&server, job)["state"], "succeeded"));
    let held = database.sql(&format!("SELECT count(*) FROM pg_stat_activity WHERE application_name = '{name}'"));
    std::assert_matches!(held, Some(1..=4));
}
