//! Jobs as their workers see them. An accepted job runs at least once and has exactly one recorded outcome:
//! every write names its lease, and a write under a lease that has been lost changes nothing.

use std::time::Duration;

use uuid::Uuid;

use super::jobs::SCANLAB_VERSION;
use super::sql::{Row, json, sql};
use super::{Change, PackedOutput, Store, Transaction};
use crate::error::{Code, Error, Result};
use crate::json::Object;
use crate::progress::ProgressReport;

pub const MOST_ATTEMPTS: i64 = 3;

/// Which jobs a worker can take.
#[derive(Debug)]
pub struct Capacity<'a> {
    pub analyses: &'a [&'a str],
    pub most_bytes: f64,
    pub most_seconds: f64,
}

/// The right to run a job and record its outcome.
#[derive(Debug, Clone, Copy)]
pub struct Lease {
    pub job: Uuid,
    pub attempt: i64,
    token: Uuid,
}

#[derive(Debug)]
pub struct Claim {
    pub lease: Lease,
    pub analysis: String,
    pub params: Object,
    pub dataset: Option<Uuid>,
    pub dataset_version: Option<i64>,
}

fn lease(row: &Row) -> Result<Lease> {
    Ok(Lease { job: row.get("id")?, attempt: row.get("attempts")?, token: row.get("lease")? })
}

impl Store {
    /// Takes the job that has been due longest. The attempt counts from now, so a job that kills its worker runs out.
    pub async fn claim(&self, worker: &str, capacity: &Capacity<'_>, term: Duration) -> Result<Option<Claim>> {
        let update = sql!(
            "UPDATE jobs SET state = 'running', stage = 'starting', attempts = attempts + 1, started_at = {now},
                             lease = $1, lease_until = {now} + $2, worker = $3, scanlab_version = $4
             WHERE id = (SELECT id FROM jobs WHERE state = 'queued' AND due_at <= {now}
                         AND cost_bytes <= $5 AND cost_seconds <= $6 AND analysis IN (''",
            Uuid::new_v4(),
            term,
            worker,
            SCANLAB_VERSION,
            capacity.most_bytes,
            capacity.most_seconds,
        );
        let update = capacity.analyses.iter().fold(update, |update, name| update.with(", $?", *name)).then(
            ") ORDER BY due_at LIMIT 1 {skip_locked})
             RETURNING id, attempts, lease, analysis, params, dataset, dataset_version",
        );
        let Some(row) = self.write(update).await?.pop() else { return Ok(None) };
        Ok(Some(Claim {
            lease: lease(&row)?,
            analysis: row.get("analysis")?,
            params: row.json("params")?,
            dataset: row.get("dataset")?,
            dataset_version: row.get("dataset_version")?,
        }))
    }

    /// False if the lease is lost: the job was cancelled, deleted or given to another worker.
    pub async fn renew(&self, lease: Lease, term: Duration, progress: &ProgressReport) -> Result<bool> {
        let update = "UPDATE jobs SET lease_until = {now} + $3, stage = $4, fraction = $5
                      WHERE id = $1 AND lease = $2 RETURNING id";
        let update = sql!(update, lease.job, lease.token, term, &progress.stage, progress.fraction.max(0.0));
        Ok(!self.write(update).await?.is_empty())
    }

    /// Records the state and all of the output together. False if the lease is lost.
    pub async fn succeed(&self, lease: Lease, output: &PackedOutput) -> Result<bool> {
        let mut transaction = self.begin().await?;
        if !transaction.succeed(lease, output).await? {
            return Ok(false);
        }
        transaction.commit().await?;
        self.announce(Change::JobEnded(lease.job)).await;
        Ok(true)
    }

    /// Ends the job with an error that another attempt would only repeat. False if the lease is lost.
    pub async fn fail(&self, lease: Lease, error: &Error) -> Result<bool> {
        let update = "UPDATE jobs SET state = 'failed', lease = NULL, finished_at = {now}, error = $3
                      WHERE id = $1 AND lease = $2 RETURNING id";
        let held = !self.write(sql!(update, lease.job, lease.token, json(error)?)).await?.is_empty();
        self.announce(Change::JobEnded(lease.job)).await;
        Ok(held)
    }

    /// Queues the job again after a pause, unless that was its last attempt. False if the lease is lost.
    pub async fn retry(&self, lease: Lease, error: &Error) -> Result<bool> {
        let pause = Duration::from_secs_f64(lease.attempt.pow(2) as f64 * (1.0 + rand::random::<f64>()));
        self.lose_attempt(lease, error, pause, "").await
    }

    /// Hands the job back without counting the attempt. It keeps its place in the queue unless there is a `pause`.
    pub async fn release(&self, lease: Lease, pause: Duration) -> Result<()> {
        let update =
            "UPDATE jobs SET state = 'queued', stage = 'queued', fraction = 0, lease = NULL, started_at = NULL,
                                      attempts = attempts - 1, due_at = CASE WHEN $3 > 0 THEN {now} + $3 ELSE due_at END
                      WHERE id = $1 AND lease = $2";
        self.write(sql!(update, lease.job, lease.token, pause)).await?;
        self.announce(Change::JobQueued).await;
        Ok(())
    }

    /// Takes back the jobs of workers that have fallen silent.
    pub async fn recover_expired(&self) -> Result<()> {
        let expired = sql!("SELECT id, attempts, lease FROM jobs WHERE state = 'running' AND lease_until < {now}");
        for row in self.read(expired).await? {
            let lease = lease(&row)?;
            let detail = format!(
                "The worker stopped answering in attempt {} of {MOST_ATTEMPTS}. It may have run out of memory.",
                lease.attempt
            );
            let error = Error::new(Code::WorkerLost, detail);
            if self.lose_attempt(lease, &error, Duration::ZERO, "AND lease_until < {now}").await? {
                tracing::warn!(job = %lease.job, "{error}");
            }
        }
        Ok(())
    }

    async fn lose_attempt(&self, lease: Lease, error: &Error, pause: Duration, only_if: &'static str) -> Result<bool> {
        let (update, change) = if lease.attempt < MOST_ATTEMPTS {
            let update = "UPDATE jobs SET state = 'queued', stage = 'queued', fraction = 0, started_at = NULL,
                                          due_at = CASE WHEN $3 > 0 THEN {now} + $3 ELSE due_at END";
            (sql!(update, lease.job, lease.token, pause), Change::JobQueued)
        } else {
            let update = "UPDATE jobs SET state = 'failed', finished_at = {now}, error = $3";
            (sql!(update, lease.job, lease.token, json(error)?), Change::JobEnded(lease.job))
        };
        let update = update.then(", lease = NULL WHERE id = $1 AND lease = $2").then(only_if).then("RETURNING id");
        let mut transaction = self.begin().await?;
        if transaction.run(update).await?.is_empty() {
            return Ok(false);
        }
        let insert = "INSERT INTO lost_attempts (job, attempt, worker, ended_at, error)
                      SELECT id, attempts, worker, {now}, $2 FROM jobs WHERE id = $1";
        transaction.run(sql!(insert, lease.job, json(error)?)).await?;
        transaction.commit().await?;
        self.announce(change).await;
        Ok(true)
    }
}

impl Transaction {
    /// False if the lease is lost. Announce [`Change::JobEnded`] after the commit.
    pub async fn succeed(&mut self, lease: Lease, output: &PackedOutput) -> Result<bool> {
        let update = "UPDATE jobs SET state = 'succeeded', stage = 'done', fraction = 1, lease = NULL,
                                      finished_at = {now}, finding = $3, timings = $4
                      WHERE id = $1 AND lease = $2 RETURNING id";
        let update = sql!(update, lease.job, lease.token, json(&output.finding)?, json(&output.timings)?);
        if self.run(update).await?.is_empty() {
            return Ok(false);
        }
        self.add_output(lease.job, output).await.map(|()| true)
    }
}
