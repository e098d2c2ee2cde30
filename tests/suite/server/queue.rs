//! The queue's rules, stepped through on the store itself.

use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use scanlab::analysis::{Finding, Output};
use scanlab::error::{Code, Error};
use scanlab::progress::Progress;
use scanlab::service::unpanicked;
use scanlab::store::{Capacity, Change, JobState, Lease, MOST_ATTEMPTS, PackedOutput, Store, packing};
use serde_json::json;

use super::harness::{Database, Server, block_on};
use super::{quick, study, submit};

crate::on_both_databases!(
    a_lost_lease_writes_nothing,
    a_job_that_loses_every_worker_fails,
    each_job_is_claimed_once,
    another_process_hears_of_a_change,
);

pub const ANY: Capacity =
    Capacity { analyses: &["sequence_svm"], most_bytes: f64::MAX, most_seconds: f64::MAX, company: None };
pub const LONG: Duration = Duration::from_secs(600);

fn with_queued(database: &Database, jobs: usize, test: impl AsyncFnOnce(Store)) {
    let server = Server::start(database, &["--workers", "0"]);
    let dataset = server.upload(&study(), &json!({}));
    (0..jobs).for_each(|_| drop(submit(&server, &dataset, quick())));
    drop(server);
    block_on(async { test(Store::open(&database.url).await.unwrap()).await });
}

async fn claim(store: &Store, term: Duration) -> Option<Lease> {
    let worker = uuid::Uuid::new_v4().to_string();
    store.claim(&worker, &ANY, term).await.unwrap().map(|claim| claim.lease)
}

pub fn output(result: &str) -> PackedOutput {
    let result = serde_json::value::to_raw_value(result).unwrap();
    PackedOutput::new(Output::new(result, Finding::default(), "With a \0 in it.".into(), Vec::new())).unwrap()
}

fn a_lost_lease_writes_nothing(database: Database) {
    with_queued(&database, 2, async |store| {
        let (report, error) = (Progress::default().report(), Error::internal("late\0"));
        let frozen = claim(&store, Duration::ZERO).await.unwrap();
        store.recover_expired().await.unwrap();
        let current = claim(&store, LONG).await.unwrap();
        assert_eq!((current.job, current.attempt), (frozen.job, 2));
        store.recover_expired().await.unwrap();
        store.release(frozen, Duration::ZERO).await.unwrap();
        assert!(!store.renew(frozen, LONG, &report).await.unwrap());
        assert!(!store.succeed(frozen, &output("late")).await.unwrap());
        assert!(!store.fail(frozen, &error).await.unwrap() && !store.retry(frozen, &error).await.unwrap());
        assert!(store.succeed(current, &output("right")).await.unwrap());
        assert!(!store.fail(current, &error).await.unwrap());
        assert_eq!(packing::unpack(&store.result(current.job).await.unwrap().0).unwrap(), b"\"right\"");

        let cancelled = claim(&store, LONG).await.unwrap();
        store.cancel_job(cancelled.job).await.unwrap();
        assert!(!store.succeed(cancelled, &output("late")).await.unwrap());
        assert_eq!(store.job(cancelled.job).await.unwrap().unwrap().state, JobState::Cancelled);
    });
}

fn a_job_that_loses_every_worker_fails(database: Database) {
    with_queued(&database, 2, async |store| {
        let paused = claim(&store, LONG).await.unwrap();
        let mut last = None;
        for attempt in 1..=MOST_ATTEMPTS {
            last = claim(&store, Duration::ZERO).await;
            assert_eq!(last.unwrap().attempt, attempt);
            store.recover_expired().await.unwrap();
        }
        let job = store.job(last.unwrap().job).await.unwrap().unwrap();
        assert_eq!((job.state, job.error.unwrap().code), (JobState::Failed, Code::WorkerLost));
        assert_eq!(store.lost_attempts(job.id).await.unwrap().len() as i64, MOST_ATTEMPTS);

        assert!(store.retry(paused, &Error::new(Code::Unavailable, "for a moment")).await.unwrap());
        assert_eq!(store.job(paused.job).await.unwrap().unwrap().state, JobState::Queued);
        assert!(claim(&store, LONG).await.is_none());
    });
}

fn each_job_is_claimed_once(database: Database) {
    with_queued(&database, 12, async |store| {
        for unfit in [Capacity { analyses: &["roi"], ..ANY }, Capacity { most_bytes: 1.0, ..ANY }] {
            assert!(store.claim("worker", &unfit, LONG).await.unwrap().is_none());
        }
        let stores = [store, Store::open(&database.url).await.unwrap()];
        let claims = join_all(stores.iter().cycle().take(20).map(|store| claim(store, LONG))).await;
        let jobs = claims.into_iter().flatten().map(|lease| lease.job).collect_vec();
        assert!(jobs.len() == 12 && jobs.iter().all_unique());
    });
}

/// The wait has no timeout to fall back on.
fn another_process_hears_of_a_change(database: Database) {
    with_queued(&database, 1, async |store| {
        let other = Store::open(&database.url).await.unwrap();
        let mut changes = other.changes();
        // Starting to listen counts as a change.
        changes.wait_for(Change::Unknown, Duration::from_millis(200)).await;
        let job = claim(&store, LONG).await.unwrap().job;
        store.cancel_job(job).await.unwrap();
        tokio::time::timeout(Duration::from_secs(30), changes.wait_for(Change::JobEnded(job), LONG)).await.unwrap();
    });
}

#[test]
fn a_panic_becomes_an_error_even_on_another_thread() {
    let error = unpanicked(|| Ok(rayon::join(|| 1, || -> u8 { panic!("index {} is out of range", 7) }))).unwrap_err();
    assert!(error.code == Code::Internal && error.detail.contains("index 7 is out of range"));
}

/// Earlier versions can corrupt the file when a write races a checkpoint.
#[test]
fn sqlite_is_at_least_3_51_3() {
    let version: String = block_on(async {
        let pool = sqlx::SqlitePool::connect("sqlite::memory:").await.unwrap();
        sqlx::query_scalar("SELECT sqlite_version()").fetch_one(&pool).await.unwrap()
    });
    assert!(version.split('.').map(|part| part.parse::<u32>().unwrap()).ge([3, 51, 3]), "{version}");
}
