//! Making, changing and firing schedules.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Timetable;
use crate::analysis;
use crate::error::{Error, Result};
use crate::json::Object;
use crate::service::datasets::checked_name;
use crate::service::idempotency::key_for;
use crate::service::{Service, not_found};
use crate::store::{Made, Page, Role, Run, RunOutcome, Schedule, ScheduleFilter, User};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleRequest {
    pub analysis: String,
    pub dataset: Uuid,
    #[schema(value_type = Option<Object>)]
    pub params: Option<Object>,
    /// Minute, hour, day, month and weekday. By default `0 3 * * *`, which is 03:00 every night.
    pub cron: Option<String>,
    /// An IANA name, such as `Europe/Berlin`. By default `UTC`.
    pub time_zone: Option<String>,
    /// By default it names the analysis and the dataset.
    pub name: Option<String>,
}

/// Whatever is left out stays as it is.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleChange {
    /// They replace the old ones whole.
    #[schema(value_type = Option<Object>)]
    pub params: Option<Object>,
    pub cron: Option<String>,
    pub time_zone: Option<String>,
    pub name: Option<String>,
    pub paused: Option<bool>,
}

impl Service {
    pub async fn make_schedule(&self, user: &User, request: ScheduleRequest, key: Option<&str>) -> Result<Schedule> {
        let key = key_for(user, key, || json!(["schedule", request]))?;
        let dataset = self.find_dataset(user, request.dataset, None, Role::Editor).await?;
        let usual_name = format!("{} of {}", request.analysis, dataset.name.chars().take(200).collect::<String>());
        let mut schedule = Schedule {
            id: Uuid::now_v7(),
            name: request.name.unwrap_or(usual_name),
            project: dataset.project,
            owner: user.id,
            analysis: request.analysis,
            dataset: dataset.id,
            params: request.params.unwrap_or_default(),
            cron: request.cron.unwrap_or(Timetable::NIGHTLY.into()),
            time_zone: request.time_zone.unwrap_or("UTC".into()),
            paused: false,
            next_run_at: None,
            running: false,
            last_outcome: None,
            summary: None,
            created_at: Utc::now(),
        };
        let make = async {
            self.check_params(user, &schedule).await?;
            self.settle_schedule(&mut schedule).await?;
            let (made, mut transaction) = (Made { id: schedule.id, version: None }, self.store.begin().await?);
            transaction.remember(key.as_ref(), made).await?;
            transaction.add_schedule(&schedule).await?;
            transaction.commit().await.map(|()| made)
        };
        self.schedule(user, self.once(key.as_ref(), make).await?.id).await
    }

    /// Whoever changes a schedule takes it over. Its count of looks goes on.
    pub async fn change_schedule(&self, user: &User, id: Uuid, change: ScheduleChange) -> Result<Schedule> {
        let old = self.find_schedule(user, id, Role::Editor).await?;
        let mut new = Schedule {
            owner: user.id,
            name: change.name.unwrap_or(old.name.clone()),
            params: change.params.unwrap_or(old.params.clone()),
            cron: change.cron.unwrap_or(old.cron.clone()),
            time_zone: change.time_zone.unwrap_or(old.time_zone.clone()),
            paused: change.paused.unwrap_or(old.paused),
            ..old.clone()
        };
        if new.params != old.params {
            self.check_params(user, &new).await?;
        }
        self.settle_schedule(&mut new).await?;
        let retimed = (&new.cron, &new.time_zone, new.paused) != (&old.cron, &old.time_zone, old.paused);
        self.store.change_schedule(&new, retimed).await?;
        self.schedule(user, id).await
    }

    pub async fn schedule(&self, user: &User, id: Uuid) -> Result<Schedule> {
        self.find_schedule(user, id, Role::Viewer).await
    }

    pub async fn schedules(&self, user: &User, filter: &ScheduleFilter) -> Result<Page<Schedule>> {
        let project = match (filter.project, filter.dataset) {
            (None, Some(dataset)) => self.find_dataset(user, dataset, None, Role::Viewer).await?.project,
            (project, _) => project.unwrap_or(user.project),
        };
        self.authorize(user, project, Role::Viewer, "project").await?;
        self.store.schedules(project, filter).await
    }

    pub async fn delete_schedule(&self, user: &User, id: Uuid) -> Result<()> {
        self.find_schedule(user, id, Role::Editor).await?;
        self.store.delete_schedule(id).await
    }

    /// Starts a run beside the timetable. Returns it once it has ended or `patience` has run out.
    pub async fn run_schedule(&self, user: &User, id: Uuid, patience: Duration, key: Option<&str>) -> Result<Run> {
        self.find_schedule(user, id, Role::Editor).await?;
        let key = key_for(user, key, || json!(["run", id]))?;
        let make = async {
            let (made, mut transaction) = (Made { id: Uuid::now_v7(), version: None }, self.store.begin().await?);
            transaction.remember(key.as_ref(), made).await?;
            transaction.start_run(made.id, id, None).await?;
            transaction.commit().await.map(|()| made)
        };
        let (made, start) = (self.once(key.as_ref(), make).await?, tokio::time::Instant::now());
        self.wake_errands();
        loop {
            let run = self.store.schedule_run(made.id).await?.ok_or_else(|| not_found("schedule"))?;
            if run.outcome.is_some() || start.elapsed() >= patience || self.stopping.is_cancelled() {
                return Ok(run);
            }
            tokio::time::sleep((start.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(500))).await;
        }
    }

    /// The runs that have ended, newest first.
    pub async fn runs(
        &self,
        user: &User,
        id: Uuid,
        outcome: Option<RunOutcome>,
        cursor: Option<Uuid>,
        limit: Option<usize>,
    ) -> Result<Page<Run>> {
        self.find_schedule(user, id, Role::Viewer).await?;
        self.store.runs(id, outcome, cursor, limit).await
    }

    /// Starts one run for each schedule that is due, however many ticks it has missed. Any number of servers may
    /// call this at once.
    pub async fn fire_due_schedules(&self, now: DateTime<Utc>) -> Result<()> {
        loop {
            let due = self.store.due_schedules(now).await?;
            if due.is_empty() {
                return Ok(());
            }
            let mut transaction = self.store.begin().await?;
            for schedule in &due {
                let timetable = Timetable::new(&schedule.cron, &schedule.time_zone).ok();
                transaction.fire(schedule, timetable.and_then(|timetable| timetable.next_after(now))).await?;
            }
            transaction.commit().await?;
            self.wake_errands();
        }
    }

    async fn find_schedule(&self, user: &User, id: Uuid, role: Role) -> Result<Schedule> {
        let schedule = self.store.schedule(id).await?.ok_or_else(|| not_found("schedule"))?;
        self.authorize(user, schedule.project, role, "schedule").await.map(|()| schedule)
    }

    /// Refuses now what would fail tonight.
    async fn check_params(&self, user: &User, schedule: &Schedule) -> Result<()> {
        let entry = analysis::find(&schedule.analysis)?;
        let data = self.load(&self.find_dataset(user, schedule.dataset, None, Role::Editor).await?).await?;
        self.plan(entry, data, schedule.params.clone()).await.map(drop)
    }

    /// Checks the name and the timetable, and sets the next tick.
    async fn settle_schedule(&self, schedule: &mut Schedule) -> Result<()> {
        let timetable = Timetable::new(&schedule.cron, &schedule.time_zone)?;
        let next = timetable.next_after(self.store.clock().await?);
        if next.is_none() && !schedule.paused {
            return Err(Error::parameter("cron", "no date to come matches it. Check the day and the month."));
        }
        schedule.name = checked_name(&schedule.name)?.into();
        schedule.time_zone = timetable.zone.name().into();
        schedule.next_run_at = next.filter(|_| !schedule.paused);
        Ok(())
    }
}
