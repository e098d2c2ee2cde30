//! Jobs as their users see them.

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::page::containing;
use super::sql::{Row, json, sql, word};
use super::{Change, DatasetVersion, Page, Store, Transaction};
use crate::analysis::{Finding, Plan};
use crate::error::{Error, Result};
use crate::json::Object;
use crate::progress::ProgressReport;

pub const SCANLAB_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

/// Lists and events leave `result`, `methods`, `artifacts` and `lost_attempts` empty.
#[derive(Debug, Serialize, ToSchema)]
pub struct Job {
    pub id: Uuid,
    pub analysis: String,
    pub dataset: Option<Uuid>,
    pub dataset_version: Option<i64>,
    pub dataset_name: Option<String>,
    pub project: Uuid,
    pub owner: Uuid,
    pub state: JobState,
    /// Every parameter, with its default filled in.
    #[schema(value_type = Object)]
    pub params: Object,
    pub progress: ProgressReport,
    #[schema(value_type = Option<Object>)]
    pub result: Option<Box<RawValue>>,
    /// A paragraph for a paper, with the real numbers and citations.
    pub methods: Option<String>,
    pub artifacts: Vec<ArtifactLink>,
    pub provenance: Provenance,
    /// `queued_ms`, `run_ms`, and whatever the analysis measured.
    pub timings: IndexMap<String, f64>,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
    pub attempts: i64,
    pub lost_attempts: Vec<LostAttempt>,
    pub error: Option<Error>,
    pub finding: Option<Finding>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ArtifactLink {
    pub name: String,
    pub media_type: &'static str,
    pub url: String,
    pub caption: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Provenance {
    pub dataset_sha256: Option<String>,
    /// The version that ran the job.
    pub scanlab_version: String,
}

/// An attempt that ended because its worker or the database was lost.
#[derive(Debug, Serialize, ToSchema)]
pub struct LostAttempt {
    pub attempt: i64,
    pub worker: String,
    pub ended_at: DateTime<Utc>,
    pub error: Error,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct JobFilter {
    /// By default that of `dataset`, or else your own.
    pub project: Option<Uuid>,
    pub dataset: Option<Uuid>,
    pub analysis: Option<String>,
    pub state: Option<JobState>,
    /// Part of the dataset's name, in any case.
    pub search: Option<String>,
    /// The `next` of the page before.
    pub cursor: Option<Uuid>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    pub limit: Option<usize>,
}

pub struct NewJob<'a> {
    pub id: Uuid,
    pub owner: Uuid,
    pub analysis: &'a str,
    pub dataset: &'a DatasetVersion,
    pub plan: &'a Plan,
}

impl JobState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl std::fmt::Display for JobState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Named one by one, as Postgres refuses a prepared `*` once another process has added a column.
const SELECT: &str =
    "SELECT id, analysis, dataset, dataset_version, dataset_sha256, project, owner, state, params, stage,
    fraction, scanlab_version, timings, created_at, started_at, finished_at, attempts, error, finding,
    (SELECT name FROM datasets WHERE datasets.id = dataset) AS dataset_name FROM jobs";

fn job(row: &Row) -> Result<Job> {
    let created_at = row.time("created_at")?;
    let (started_at, finished_at) = (row.optional_time("started_at")?, row.optional_time("finished_at")?);
    let spans = [("queued_ms", Some(created_at), started_at), ("run_ms", started_at, finished_at)];
    let milliseconds = |(name, from, to): (&str, Option<DateTime<Utc>>, Option<DateTime<Utc>>)| {
        Some((name.to_owned(), (to? - from?).num_microseconds()? as f64 / 1000.0))
    };
    let measured: Option<IndexMap<String, f64>> = row.json("timings")?;
    Ok(Job {
        id: row.get("id")?,
        analysis: row.get("analysis")?,
        dataset: row.get("dataset")?,
        dataset_version: row.get("dataset_version")?,
        dataset_name: row.get("dataset_name")?,
        project: row.get("project")?,
        owner: row.get("owner")?,
        state: row.word("state")?,
        params: row.json("params")?,
        progress: ProgressReport { stage: row.get("stage")?, fraction: row.get("fraction")? },
        result: None,
        methods: None,
        artifacts: Vec::new(),
        provenance: Provenance {
            dataset_sha256: row.get("dataset_sha256")?,
            scanlab_version: row.get("scanlab_version")?,
        },
        timings: spans.into_iter().filter_map(milliseconds).chain(measured.into_iter().flatten()).collect(),
        created_at,
        started_at,
        finished_at,
        attempts: row.get("attempts")?,
        lost_attempts: Vec::new(),
        error: row.json("error")?,
        finding: row.json("finding")?,
    })
}

impl Store {
    /// The job as a list shows it.
    pub async fn job(&self, id: Uuid) -> Result<Option<Job>> {
        self.read(sql!(SELECT).with("WHERE id = $?", id)).await?.first().map(job).transpose()
    }

    pub async fn jobs(&self, project: Uuid, filter: &JobFilter) -> Result<Page<Job>> {
        let select = sql!(SELECT)
            .with("WHERE project = $?", project)
            .with_some("AND dataset = $?", filter.dataset)
            .with_some("AND analysis = $?", filter.analysis.as_ref())
            .with_some("AND state = $?", filter.state.map(word))
            .with_some(
                "AND dataset IN (SELECT id FROM datasets WHERE project = $1 AND lowercase_name LIKE $? ESCAPE '!')",
                filter.search.as_deref().map(containing),
            );
        self.page(select, filter.cursor, filter.limit, job).await
    }

    pub async fn lost_attempts(&self, job: Uuid) -> Result<Vec<LostAttempt>> {
        let select = "SELECT attempt, worker, ended_at, error FROM lost_attempts WHERE job = $1 ORDER BY attempt";
        let attempt = |row: &Row| {
            let (attempt, worker) = (row.get("attempt")?, row.get("worker")?);
            Ok(LostAttempt { attempt, worker, ended_at: row.time("ended_at")?, error: row.json("error")? })
        };
        self.read(sql!(select, job)).await?.iter().map(attempt).collect()
    }

    /// Its worker learns of it at the next renewal of its lease. A job that has ended stays as it is.
    pub async fn cancel_job(&self, id: Uuid) -> Result<()> {
        let update = "UPDATE jobs SET state = 'cancelled', lease = NULL, finished_at = {now}
                      WHERE id = $1 AND state IN ('queued', 'running')";
        self.write(sql!(update, id)).await?;
        self.announce(Change::JobEnded(id)).await;
        Ok(())
    }

    pub async fn delete_job(&self, id: Uuid) -> Result<()> {
        self.write(sql!("DELETE FROM jobs WHERE id = $1", id)).await?;
        self.announce(Change::JobEnded(id)).await;
        self.erase_deleted().await
    }
}

impl Transaction {
    /// Announce [`Change::JobQueued`] after the commit.
    pub async fn add_job(&mut self, NewJob { id, owner, analysis, dataset, plan }: NewJob<'_>) -> Result<()> {
        let insert = sql!(
            "INSERT INTO jobs (id, owner, analysis, project, dataset, dataset_version, dataset_sha256, params,
                               cost_seconds, cost_bytes, scanlab_version, state, created_at, due_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 'queued', {now}, {now})",
            id,
            owner,
            analysis,
            dataset.project,
            dataset.id,
            dataset.version,
            &dataset.sha256,
            json(&plan.params)?,
            // `max` turns NaN, which the databases treat differently, into zero.
            plan.cost.seconds.max(0.0),
            plan.cost.bytes.max(0.0),
            SCANLAB_VERSION,
        );
        self.run(insert).await.map(drop)
    }
}
