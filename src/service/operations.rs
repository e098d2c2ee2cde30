//! What those who run the server can see of it: its workers, its queue and its metrics. They see no project's data.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use serde::Serialize;
use utoipa::ToSchema;

use super::Service;
use super::accounts::require_admin;
use super::people::hashed;
use crate::error::{Error, Result};
use crate::store::{Backlog, JobCount, RunningJob, User, WorkerStatus};

const SECONDS: [f64; 10] = [0.002, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0, 300.0];

type Labels = Vec<(&'static str, String)>;

#[derive(Debug, Serialize, ToSchema)]
pub struct Queue {
    pub workers: Vec<WorkerStatus>,
    pub running: Vec<RunningJob>,
    /// One for each person with queued jobs.
    pub waiting: Vec<Backlog>,
}

/// How long this process took to answer.
#[derive(Clone)]
pub(super) struct RequestTimes(Family<Labels, Histogram, fn() -> Histogram>);

impl Default for RequestTimes {
    fn default() -> Self {
        Self(Family::new_with_constructor(|| Histogram::new(SECONDS)))
    }
}

impl Service {
    pub async fn queue(&self, admin: &User) -> Result<Queue> {
        require_admin(admin)?;
        let store = &self.store;
        Ok(Queue {
            workers: store.workers().await?,
            running: store.running_jobs().await?,
            waiting: store.backlogs().await?,
        })
    }

    /// Each label is one of a few values, never what a client wrote.
    pub fn count_request(&self, method: &str, route: &str, status: u16, took: Duration) {
        let labels = vec![("method", method.into()), ("route", route.into()), ("status", status.to_string())];
        self.request_times.0.get_or_create(&labels).observe(took.as_secs_f64());
    }

    /// In the OpenMetrics text format.
    pub async fn metrics(&self, admin: &User) -> Result<String> {
        require_admin(admin)?;
        self.measure().await
    }

    /// For an administrator's token, or the one that serves for this alone.
    pub async fn metrics_for_token(&self, token: &str) -> Result<String> {
        match self.settings.metrics_token.as_deref().map(hashed) == Some(hashed(token)) {
            true => self.measure().await,
            false => self.metrics(&self.authenticate(token).await?).await,
        }
    }

    async fn measure(&self) -> Result<String> {
        let mut registry = Registry::with_prefix("scanlab");
        registry.register(
            "http_request_duration_seconds",
            "Time to the start of a reply",
            self.request_times.0.clone(),
        );

        let jobs = Family::<Labels, Gauge>::default();
        for JobCount { analysis, state, jobs: count } in self.store.job_counts().await? {
            jobs.get_or_create(&vec![("analysis", analysis), ("state", state.to_string())]).set(count);
        }
        registry.register("jobs", "Stored jobs", jobs);

        let (backlogs, now) = (self.store.backlogs().await?, self.store.clock().await?);
        let wait = backlogs.iter().map(|backlog| (now - backlog.since).as_seconds_f64()).fold(0.0, f64::max);
        let (silent, alive): (Vec<_>, _) = self.store.workers().await?.into_iter().partition(|worker| worker.is_silent);
        for (name, help, value) in [
            ("queued_jobs", "Jobs that wait for a worker", backlogs.iter().map(|own| own.jobs).sum::<i64>() as f64),
            ("queue_wait_seconds", "How long the oldest queued job has been due", wait),
            ("workers", "Workers that are reporting", alive.len() as f64),
            ("silent_workers", "Workers that were lost in the last hour", silent.len() as f64),
            (
                "worker_slots",
                "Jobs that can run at once",
                alive.iter().map(|own| own.profile.slots).sum::<usize>() as f64,
            ),
            (
                "lost_attempts",
                "Attempts of stored jobs that were cut short",
                self.store.lost_attempt_count().await? as f64,
            ),
        ] {
            let gauge = Gauge::<f64, AtomicU64>::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }
}
