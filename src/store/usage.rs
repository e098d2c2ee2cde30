//! How much of the queue and the storage is in use, and by whom.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::sql::{Row, sql};
use super::{JobState, Store};
use crate::error::Result;
use crate::progress::ProgressReport;

/// One person's queued jobs.
#[derive(Debug, Serialize, ToSchema)]
pub struct Backlog {
    pub user: String,
    pub jobs: i64,
    /// When the first of them became due.
    pub since: DateTime<Utc>,
    /// The most that any of them is estimated to need.
    pub largest_memory_bytes: f64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct RunningJob {
    pub id: Uuid,
    pub analysis: String,
    pub user: String,
    pub worker: String,
    pub attempts: i64,
    pub started_at: DateTime<Utc>,
    pub progress: ProgressReport,
}

#[derive(Debug)]
pub struct JobCount {
    pub analysis: String,
    pub state: JobState,
    pub jobs: i64,
}

impl Store {
    pub async fn queued_by(&self, owner: Uuid) -> Result<i64> {
        let select = "SELECT count(*) AS jobs FROM jobs WHERE state = 'queued' AND owner = $1";
        self.read_one(sql!(select, owner)).await?.get("jobs")
    }

    /// The project's files and outputs, as they are packed.
    pub async fn stored_bytes(&self, project: Uuid) -> Result<u64> {
        let select = "SELECT CAST(
            coalesce((SELECT sum(length(bytes)) FROM datasets JOIN chunks ON dataset = id WHERE project = $1), 0)
            + coalesce((SELECT sum(output_bytes) FROM jobs WHERE project = $1 AND output_bytes > 0), 0)
            AS BIGINT) AS bytes";
        Ok(self.read_one(sql!(select, project)).await?.get::<i64>("bytes")? as u64)
    }

    /// The longest first.
    pub async fn backlogs(&self) -> Result<Vec<Backlog>> {
        let select = "SELECT name, queued, since, largest FROM users JOIN
            (SELECT owner, count(*) AS queued, min(due_at) AS since, CAST(max(cost_bytes) AS DOUBLE PRECISION) AS largest
             FROM jobs WHERE state = 'queued' GROUP BY owner) AS backlogs ON owner = id ORDER BY queued DESC, name";
        let backlog = |row: &Row| {
            let (user, jobs, since) = (row.get("name")?, row.get("queued")?, row.time("since")?);
            Ok(Backlog { user, jobs, since, largest_memory_bytes: row.get("largest")? })
        };
        self.read(sql!(select)).await?.iter().map(backlog).collect()
    }

    /// The oldest first.
    pub async fn running_jobs(&self) -> Result<Vec<RunningJob>> {
        let select = "SELECT id, analysis, worker, attempts, started_at, stage, fraction,
                             (SELECT name FROM users WHERE users.id = owner) AS name FROM jobs WHERE state = 'running'";
        let job = |row: &Row| {
            Ok(RunningJob {
                id: row.get("id")?,
                analysis: row.get("analysis")?,
                user: row.get("name")?,
                worker: row.get("worker")?,
                attempts: row.get("attempts")?,
                started_at: row.time("started_at")?,
                progress: ProgressReport { stage: row.get("stage")?, fraction: row.get("fraction")? },
            })
        };
        self.read(sql!(select).then("ORDER BY started_at")).await?.iter().map(job).collect()
    }

    pub async fn job_counts(&self) -> Result<Vec<JobCount>> {
        let select = "SELECT analysis, state, count(*) AS jobs FROM jobs GROUP BY analysis, state";
        let count = |row: &Row| {
            Ok(JobCount { analysis: row.get("analysis")?, state: row.word("state")?, jobs: row.get("jobs")? })
        };
        self.read(sql!(select)).await?.iter().map(count).collect()
    }

    pub async fn lost_attempt_count(&self) -> Result<i64> {
        self.read_one(sql!("SELECT count(*) AS attempts FROM lost_attempts")).await?.get("attempts")
    }
}
