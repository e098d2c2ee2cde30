//! Schedules, and the firing of their ticks.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::sql::{Row, json, sql};
use super::{Page, RunChanges, RunOutcome, Store, Transaction};
use crate::error::{Error, Result};
use crate::json::Object;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Schedule {
    pub id: Uuid,
    pub name: String,
    pub project: Uuid,
    /// Its runs act as this user.
    pub owner: Uuid,
    pub analysis: String,
    pub dataset: Uuid,
    /// As they were given. Defaults are filled in afresh for each version of the data.
    #[schema(value_type = Object)]
    pub params: Object,
    pub cron: String,
    pub time_zone: String,
    pub paused: bool,
    pub next_run_at: Option<DateTime<Utc>>,
    /// Whether a run is under way.
    pub running: bool,
    /// That of the last run that was not skipped.
    pub last_outcome: Option<RunOutcome>,
    /// That of its last analysis's `changes`.
    pub summary: Option<String>,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ScheduleFilter {
    /// Your own by default.
    pub project: Option<Uuid>,
    pub dataset: Option<Uuid>,
    /// The `next` of the page before.
    pub cursor: Option<Uuid>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    pub limit: Option<usize>,
}

const SELECT: &str =
    "SELECT id, name, project, owner, analysis, dataset, params, cron, time_zone, next_due, created_at,
    EXISTS (SELECT 1 FROM runs WHERE schedule = s.id AND outcome IS NULL) AS running,
    (SELECT '\"' || outcome || '\"' FROM runs r WHERE schedule = s.id AND outcome <> 'skipped'
     ORDER BY r.id DESC LIMIT 1) AS last_outcome,
    (SELECT changes FROM runs r WHERE schedule = s.id AND outcome = 'ran' ORDER BY r.id DESC LIMIT 1) AS changes
    FROM schedules s";

fn schedule(row: &Row) -> Result<Schedule> {
    let next_run_at = row.optional_time("next_due")?;
    Ok(Schedule {
        id: row.get("id")?,
        name: row.get("name")?,
        project: row.get("project")?,
        owner: row.get("owner")?,
        analysis: row.get("analysis")?,
        dataset: row.get("dataset")?,
        params: row.json("params")?,
        cron: row.get("cron")?,
        time_zone: row.get("time_zone")?,
        paused: next_run_at.is_none(),
        next_run_at,
        running: row.get("running")?,
        last_outcome: row.json("last_outcome")?,
        summary: row.json::<Option<RunChanges>>("changes")?.map(|changes| changes.summary),
        created_at: row.time("created_at")?,
    })
}

fn micros(time: Option<DateTime<Utc>>) -> Option<i64> {
    time.map(|time| time.timestamp_micros())
}

impl Store {
    /// The clock that all servers share.
    pub async fn clock(&self) -> Result<DateTime<Utc>> {
        self.read(sql!("SELECT {now} AS now")).await?.first().ok_or(Error::internal("no clock"))?.time("now")
    }

    pub async fn schedule(&self, id: Uuid) -> Result<Option<Schedule>> {
        self.read(sql!(SELECT).with("WHERE id = $?", id)).await?.first().map(schedule).transpose()
    }

    pub async fn schedules(&self, project: Uuid, filter: &ScheduleFilter) -> Result<Page<Schedule>> {
        let select = sql!(SELECT).with("WHERE project = $?", project).with_some("AND dataset = $?", filter.dataset);
        self.page(select, filter.cursor, filter.limit, schedule).await
    }

    /// The hundred that have been due longest.
    pub async fn due_schedules(&self, now: DateTime<Utc>) -> Result<Vec<Schedule>> {
        let select = sql!(SELECT).with("WHERE next_due <= $? ORDER BY next_due, id LIMIT 100", now.timestamp_micros());
        self.read(select).await?.iter().map(schedule).collect()
    }

    /// Leaves the next tick alone unless `retimed`, so that an edit can neither lose nor repeat one.
    pub async fn change_schedule(&self, changed: &Schedule, retimed: bool) -> Result<()> {
        let Schedule { id, name, owner, params, cron, time_zone, next_run_at, .. } = changed;
        let update = "UPDATE schedules SET name = $2, owner = $3, params = $4, cron = $5, time_zone = $6,
                                           next_due = CASE WHEN $7 THEN $8 ELSE next_due END WHERE id = $1";
        let update = sql!(update, *id, name, *owner, json(params)?, cron, time_zone, retimed, micros(*next_run_at));
        self.write(update).await.map(drop)
    }

    /// Its runs go with it, and their jobs stay.
    pub async fn delete_schedule(&self, id: Uuid) -> Result<()> {
        self.write(sql!("DELETE FROM schedules WHERE id = $1", id)).await?;
        self.erase_deleted().await
    }
}

impl Transaction {
    pub async fn add_schedule(&mut self, new: &Schedule) -> Result<()> {
        let Schedule { id, name, project, owner, analysis, dataset, params, cron, time_zone, next_run_at, .. } = new;
        let insert = "INSERT INTO schedules
                      (id, name, project, owner, analysis, dataset, params, cron, time_zone, next_due, created_at)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, {now})";
        let (params, next) = (json(params)?, micros(*next_run_at));
        let insert = sql!(insert, *id, name, *project, *owner, analysis, *dataset, params, cron, time_zone, next);
        self.run(insert).await.map(drop)
    }

    /// Moves the schedule on to `next` and starts a run, unless another server has fired this tick.
    pub async fn fire(&mut self, due: &Schedule, next: Option<DateTime<Utc>>) -> Result<()> {
        let advance = "UPDATE schedules SET next_due = $3 WHERE id = $1 AND next_due = $2 RETURNING id";
        if !self.run(sql!(advance, due.id, micros(due.next_run_at), micros(next))).await?.is_empty() {
            self.start_run(Uuid::now_v7(), due.id, due.next_run_at).await?;
        }
        Ok(())
    }

    /// Records a skip instead if a run is under way.
    pub async fn start_run(&mut self, id: Uuid, schedule: Uuid, tick: Option<DateTime<Utc>>) -> Result<()> {
        let start = "INSERT INTO runs (id, schedule, due_at, created_at, free_at) VALUES ($1, $2, $3, {now}, {now})
                     ON CONFLICT DO NOTHING RETURNING id";
        if self.run(sql!(start, id, schedule, micros(tick))).await?.is_empty() {
            let skip = "INSERT INTO runs (id, schedule, due_at, created_at, free_at, finished_at, outcome)
                        VALUES ($1, $2, $3, {now}, {now}, {now}, 'skipped') ON CONFLICT DO NOTHING";
            self.run(sql!(skip, id, schedule, micros(tick))).await?;
        }
        Ok(())
    }
}
