//! A schedule's runs. A server holds one under a lease, first to refresh the data and queue a job, and again to
//! compare the results once that job has ended. As with jobs, a write under a lost lease changes nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::sql::{Row, json, sql, word};
use super::{Page, Store, Transaction};
use crate::error::{Error, Result};
use crate::json::Object;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Ran,
    Unchanged,
    /// The run before it had not ended.
    Skipped,
    Failed,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = ScheduleRun)]
pub struct Run {
    pub id: Uuid,
    pub schedule: Uuid,
    /// Null until it has ended.
    pub outcome: Option<RunOutcome>,
    /// Null if it queued none, or the job has been deleted.
    pub job: Option<Uuid>,
    /// Null unless it ran.
    pub changes: Option<RunChanges>,
    pub error: Option<Error>,
    /// Its tick, or null if it was asked for.
    pub due_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

/// What differs from the schedule's last analysis.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunChanges {
    /// All of it in words.
    pub summary: String,
    /// `first_run`, or some of `data`, `params` and `scanlab_version`.
    pub reasons: Vec<String>,
    pub dataset_version: Shift,
    pub rows: Shift,
    pub participants: Shift,
    pub participants_added: Vec<String>,
    pub participants_removed: Vec<String>,
    /// The headline figures.
    pub figures: IndexMap<String, Shift>,
    /// Null where the analysis gives no p-value.
    pub look: Option<Look>,
    /// The last look's conclusion before this one.
    pub conclusion_before: Option<Conclusion>,
    /// Whether the conclusion is another than it was.
    pub turned: bool,
}

/// Null where there is no such number, as before the first run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shift {
    #[schema(value_type = Option<f64>)]
    #[serde(serialize_with = "plainly")]
    pub before: Option<f64>,
    #[schema(value_type = Option<f64>)]
    #[serde(serialize_with = "plainly")]
    pub after: Option<f64>,
}

/// Counts are written as integers.
fn plainly<S: serde::Serializer>(number: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match number {
        Some(whole) if whole.fract() == 0.0 && whole.abs() < 1e15 => serializer.serialize_i64(*whole as i64),
        other => other.serialize(serializer),
    }
}

/// One test of a growing study.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Look {
    /// From 1.
    pub number: u32,
    pub p_value: f64,
    /// The most that `p_value` may be. The thresholds of all looks add up to 0.05.
    pub threshold: f64,
    pub conclusion: Conclusion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = LookConclusion)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    AboveChance,
    NoEvidence,
    /// The test could give no p-value as small as the threshold.
    NotTested,
}

/// All that decides whether there is anything new to analyse.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub dataset_sha256: String,
    pub params: Object,
    pub scanlab_version: String,
}

/// What a schedule keeps of its last analysis, so that deleting a job loses neither looks nor folds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub basis: Option<Basis>,
    pub dataset_version: Option<f64>,
    pub rows: Option<f64>,
    pub participants: Option<Vec<String>>,
    pub figures: IndexMap<String, f64>,
    pub look: Option<Look>,
    pub folds: BTreeMap<String, usize>,
}

/// The right to take a run one step further.
#[derive(Debug, Clone)]
pub struct RunClaim {
    pub id: Uuid,
    pub schedule: Uuid,
    pub attempt: i64,
    pub age: Duration,
    pub job: Option<Uuid>,
    /// Set once a job has been queued.
    pub basis: Option<Basis>,
    token: Uuid,
}

const SELECT: &str = "SELECT id, schedule, '\"' || outcome || '\"' AS quoted_outcome, job, changes, error, due_at,
    created_at, finished_at FROM runs";

fn run(row: &Row) -> Result<Run> {
    Ok(Run {
        id: row.get("id")?,
        schedule: row.get("schedule")?,
        outcome: row.json("quoted_outcome")?,
        job: row.get("job")?,
        changes: row.json("changes")?,
        error: row.json("error")?,
        due_at: row.optional_time("due_at")?,
        created_at: row.time("created_at")?,
        finished_at: row.optional_time("finished_at")?,
    })
}

impl Store {
    pub async fn schedule_run(&self, id: Uuid) -> Result<Option<Run>> {
        self.read(sql!(SELECT).with("WHERE id = $?", id)).await?.first().map(run).transpose()
    }

    /// Those that have ended.
    pub async fn runs(
        &self,
        schedule: Uuid,
        outcome: Option<RunOutcome>,
        cursor: Option<Uuid>,
        limit: Option<usize>,
    ) -> Result<Page<Run>> {
        let select = sql!(SELECT).with("WHERE outcome IS NOT NULL AND schedule = $?", schedule);
        self.page(select.with_some("AND outcome = $?", outcome.map(word)), cursor, limit, run).await
    }

    pub async fn memory(&self, schedule: Uuid) -> Result<Memory> {
        let row = self.read(sql!("SELECT memory FROM schedules WHERE id = $1", schedule)).await?.pop();
        Ok(row.map(|row| row.json::<Option<Memory>>("memory")).transpose()?.flatten().unwrap_or_default())
    }

    /// Takes a run that nobody holds and that is not waiting for its job.
    pub async fn claim_run(&self, term: Duration) -> Result<Option<RunClaim>> {
        let update = "UPDATE runs SET lease = $1, free_at = {now} + $2, attempts = attempts + 1
            WHERE id = (SELECT id FROM runs r WHERE outcome IS NULL AND free_at <= {now}
                        AND NOT EXISTS (SELECT 1 FROM jobs j WHERE j.id = r.job AND j.state IN ('queued', 'running'))
                        ORDER BY free_at LIMIT 1 {skip_locked})
            RETURNING id, schedule, attempts, {now} - created_at AS age, job, basis";
        let token = Uuid::new_v4();
        let Some(row) = self.write(sql!(update, token, term)).await?.pop() else { return Ok(None) };
        Ok(Some(RunClaim {
            id: row.get("id")?,
            schedule: row.get("schedule")?,
            attempt: row.get("attempts")?,
            age: Duration::from_micros(row.get::<i64>("age")?.max(0) as u64),
            job: row.get("job")?,
            basis: row.json("basis")?,
            token,
        }))
    }

    /// False if the lease is lost.
    pub async fn renew_run(&self, claim: &RunClaim, term: Duration) -> Result<bool> {
        let update = "UPDATE runs SET free_at = {now} + $3 WHERE id = $1 AND lease = $2 RETURNING id";
        Ok(!self.write(sql!(update, claim.id, claim.token, term)).await?.is_empty())
    }

    /// Hands the run back without counting the attempt.
    pub async fn postpone_run(&self, claim: &RunClaim, pause: Duration) -> Result<()> {
        let update = "UPDATE runs SET free_at = {now} + $3, lease = NULL, attempts = attempts - 1
                      WHERE id = $1 AND lease = $2";
        self.write(sql!(update, claim.id, claim.token, pause)).await.map(drop)
    }

    /// Runs that did nothing are kept for a year.
    pub async fn forget_idle_runs(&self) -> Result<()> {
        let delete = "DELETE FROM runs WHERE outcome IN ('unchanged', 'skipped') AND created_at < {now} - $1";
        self.write(sql!(delete, Duration::from_hours(366 * 24))).await.map(drop)
    }
}

impl Transaction {
    /// Lets the run go until `job` has ended. False if the lease is lost.
    pub async fn await_job(&mut self, claim: &RunClaim, job: Uuid, basis: &Basis) -> Result<bool> {
        let update = "UPDATE runs SET job = $3, basis = $4, lease = NULL, attempts = 0, free_at = {now}
                      WHERE id = $1 AND lease = $2 RETURNING id";
        Ok(!self.run(sql!(update, claim.id, claim.token, job, json(basis)?)).await?.is_empty())
    }

    /// False if the lease is lost.
    pub async fn end_run(&mut self, claim: &RunClaim, end: Result<Option<&RunChanges>, &Error>) -> Result<bool> {
        let outcome = match end {
            Ok(Some(_)) => RunOutcome::Ran,
            Ok(None) => RunOutcome::Unchanged,
            Err(_) => RunOutcome::Failed,
        };
        let update = "UPDATE runs SET outcome = $3, changes = $4, error = $5, lease = NULL, finished_at = {now}
                      WHERE id = $1 AND lease = $2 RETURNING id";
        let update = sql!(update, claim.id, claim.token, word(outcome), json(&end.ok())?, json(&end.err())?);
        Ok(!self.run(update).await?.is_empty())
    }

    pub async fn set_memory(&mut self, schedule: Uuid, memory: &Memory) -> Result<()> {
        self.run(sql!("UPDATE schedules SET memory = $2 WHERE id = $1", schedule, json(memory)?)).await.map(drop)
    }
}
