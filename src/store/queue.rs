//! Jobs as their workers see them. An accepted job runs at least once and has exactly one recorded outcome:
//! every write names its lease, and a write under a lease that has been lost changes nothing.

use std::time::Duration;

use uuid::Uuid;

use super::sql::{Row, json, sql};
use super::{Change, PackedOutput, Store, Transaction};
use crate::error::{Code, Error, Result};
use crate::progress::ProgressReport;

/// A kill from outside looks the same as a job that kills its worker, so this must outlast a run of bad luck.
pub const MOST_ATTEMPTS: i64 = 6;
/// Not after the first, which is usually a restart: a long job that ran alone would keep short ones waiting.
pub(super) const SHARED_LOSSES_UNTIL_ALONE: i64 = 2;

/// After the pause `$3`, or else in its old place.
const REQUEUE: &str = "UPDATE jobs SET state = 'queued', stage = 'queued', fraction = 0, lease = NULL,
    started_at = NULL, due_at = CASE WHEN $3 > 0 THEN {now} + $3 ELSE due_at END";

/// The right to run a job and record its outcome.
#[derive(Debug, Clone, Copy)]
pub struct Lease {
    pub job: Uuid,
    pub attempt: i64,
    token: Uuid,
}

pub(super) fn lease(row: &Row) -> Result<Lease> {
    Ok(Lease { job: row.get("id")?, attempt: row.get("attempts")?, token: row.get("lease")? })
}

impl Store {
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
        let update = sql!(REQUEUE, lease.job, lease.token, pause);
        self.write(update.then(", attempts = attempts - 1 WHERE id = $1 AND lease = $2")).await?;
        self.announce(Change::JobQueued).await;
        Ok(())
    }

    /// Takes back the jobs of workers that have fallen silent. When several were lost together, any one may be the
    /// cause, so none is charged. In the end each runs alone, and only the guilty one runs out of attempts.
    pub async fn recover_expired(&self) -> Result<()> {
        let expired = "SELECT id, attempts, lease, worker FROM jobs WHERE state = 'running' AND lease_until < {now}";
        for row in self.read(sql!(expired)).await? {
            let lease = lease(&row)?;
            // All are marked before the first is taken back, as their leases end at different moments.
            let excuse = "UPDATE jobs SET excused = TRUE WHERE state = 'running' AND worker = $1 AND shared_losses < $2
                          AND (SELECT count(*) FROM jobs WHERE state = 'running' AND worker = $1) > 1";
            self.write(sql!(excuse, row.get::<&str>("worker")?, SHARED_LOSSES_UNTIL_ALONE)).await?;
            let release = sql!(REQUEUE, lease.job, lease.token, Duration::ZERO).then(
                ", attempts = attempts - 1, shared_losses = shared_losses + 1
                 WHERE id = $1 AND lease = $2 AND excused AND lease_until < {now} RETURNING id",
            );
            if !self.write(release).await?.is_empty() {
                tracing::warn!(job = %lease.job, "The worker was lost with several jobs, so this attempt is not counted");
                self.announce(Change::JobQueued).await;
                continue;
            }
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
            (sql!(REQUEUE, lease.job, lease.token, pause), Change::JobQueued)
        } else {
            let update = "UPDATE jobs SET state = 'failed', lease = NULL, finished_at = {now}, error = $3";
            (sql!(update, lease.job, lease.token, json(error)?), Change::JobEnded(lease.job))
        };
        let update = update.then("WHERE id = $1 AND lease = $2").then(only_if).then("RETURNING id");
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
                                      finished_at = {now}, finding = $3, timings = $4, output_bytes = $5
                      WHERE id = $1 AND lease = $2 RETURNING id";
        let (finding, timings) = (json(&output.finding)?, json(&output.timings)?);
        let update = sql!(update, lease.job, lease.token, finding, timings, output.size());
        if self.run(update).await?.is_empty() {
            return Ok(false);
        }
        self.add_output(lease.job, output).await.map(|()| true)
    }
}
