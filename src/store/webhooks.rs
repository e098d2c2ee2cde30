//! Webhooks, and the outbox of their deliveries.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::sql::{Row, json, sql, word};
use super::{Page, Store, Transaction};
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = WebhookEvent)]
pub enum Event {
    #[serde(rename = "job.ended")]
    JobEnded,
    #[serde(rename = "schedule.failed")]
    ScheduleFailed,
    #[serde(rename = "result.changed")]
    ResultChanged,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Webhook {
    pub id: Uuid,
    pub project: Uuid,
    #[schema(value_type = String)]
    pub url: Url,
    pub events: Vec<Event>,
    /// Set once the receiver answers 410.
    pub disabled: bool,
    pub created_at: DateTime<Utc>,
    /// Shown only when the webhook is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    #[serde(skip)]
    pub sealed: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    Pending,
    Delivered,
    Failed,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Delivery {
    /// The header `webhook-id`.
    pub id: Uuid,
    pub webhook: Uuid,
    pub state: DeliveryState,
    /// The very text that is signed and sent.
    pub body: String,
    pub attempts: Vec<DeliveryAttempt>,
    /// Null unless it is pending.
    pub next_attempt_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeliveryAttempt {
    pub at: DateTime<Utc>,
    /// Null if there was no answer.
    pub status: Option<u16>,
    pub error: Option<String>,
}

const SELECT: &str = "SELECT id, project, url, events, sealed, disabled, created_at FROM webhooks";
const DELIVERY: &str = "id, webhook, state, body, attempts, due_at, created_at";

fn webhook(row: &Row) -> Result<Webhook> {
    Ok(Webhook {
        id: row.get("id")?,
        project: row.get("project")?,
        url: row.word("url")?,
        events: row.json("events")?,
        disabled: row.get("disabled")?,
        created_at: row.time("created_at")?,
        secret: None,
        sealed: row.get("sealed")?,
    })
}

fn delivery(row: &Row) -> Result<Delivery> {
    let state = row.word("state")?;
    Ok(Delivery {
        id: row.get("id")?,
        webhook: row.get("webhook")?,
        state,
        body: row.get("body")?,
        attempts: row.json("attempts")?,
        next_attempt_at: row.optional_time("due_at")?.filter(|_| state == DeliveryState::Pending),
        created_at: row.time("created_at")?,
    })
}

impl Store {
    pub async fn webhooks(&self, project: Uuid) -> Result<Vec<Webhook>> {
        self.read(sql!(SELECT).with("WHERE project = $? ORDER BY id DESC", project))
            .await?
            .iter()
            .map(webhook)
            .collect()
    }

    pub async fn webhook(&self, id: Uuid) -> Result<Option<Webhook>> {
        self.read(sql!(SELECT).with("WHERE id = $?", id)).await?.first().map(webhook).transpose()
    }

    pub async fn add_webhook(&self, new: &Webhook) -> Result<()> {
        let insert = "INSERT INTO webhooks (id, project, url, events, sealed, created_at)
                      VALUES ($1, $2, $3, $4, $5, {now})";
        self.write(sql!(insert, new.id, new.project, new.url.as_str(), json(&new.events)?, &new.sealed)).await.map(drop)
    }

    pub async fn set_webhook_disabled(&self, id: Uuid, disabled: bool) -> Result<()> {
        self.write(sql!("UPDATE webhooks SET disabled = $2 WHERE id = $1", id, disabled)).await.map(drop)
    }

    pub async fn delete_webhook(&self, id: Uuid) -> Result<()> {
        self.write(sql!("DELETE FROM webhooks WHERE id = $1", id)).await.map(drop)
    }

    pub async fn deliveries(
        &self,
        webhook: Uuid,
        cursor: Option<Uuid>,
        limit: Option<usize>,
    ) -> Result<Page<Delivery>> {
        let select = sql!("SELECT").then(DELIVERY).with("FROM deliveries WHERE webhook = $?", webhook);
        self.page(select, cursor, limit, delivery).await
    }

    /// Takes a delivery that is due. If it is not settled within `term`, it is due again.
    pub async fn claim_delivery(&self, term: Duration) -> Result<Option<Delivery>> {
        let update = "UPDATE deliveries SET due_at = {now} + $1
                      WHERE id = (SELECT id FROM deliveries WHERE state = 'pending' AND due_at <= {now}
                                  ORDER BY due_at LIMIT 1 {skip_locked}) RETURNING";
        self.write(sql!(update, term).then(DELIVERY)).await?.first().map(delivery).transpose()
    }

    /// Stores its state and attempts. One that is still pending is due after `pause`.
    pub async fn settle_delivery(&self, delivery: &Delivery, pause: Duration) -> Result<()> {
        let update = "UPDATE deliveries SET state = $2, attempts = $3, due_at = {now} + $4
                      WHERE id = $1 AND state = 'pending'";
        self.write(sql!(update, delivery.id, word(delivery.state), json(&delivery.attempts)?, pause)).await.map(drop)
    }

    pub async fn forget_old_deliveries(&self) -> Result<()> {
        let delete = "DELETE FROM deliveries WHERE state <> 'pending' AND created_at < {now} - $1";
        self.write(sql!(delete, Duration::from_hours(30 * 24))).await.map(drop)
    }

    /// Queues `job.ended` for some of the jobs that have ended, each once. False if there were none.
    pub async fn announce_ended_jobs(&self, link: impl Fn(Uuid) -> String) -> Result<bool> {
        const ENDED: &str = "SELECT id FROM jobs WHERE finished_at IS NOT NULL AND NOT announced";
        if self.read(sql!(ENDED).then("LIMIT 1")).await?.is_empty() {
            return Ok(false);
        }
        let update = sql!("UPDATE jobs SET announced = TRUE WHERE id IN (").then(ENDED).then(
            "ORDER BY finished_at LIMIT 500 {skip_locked})
             RETURNING id, project, analysis, dataset, state, finding, error, finished_at,
                       EXISTS (SELECT 1 FROM webhooks w WHERE w.project = jobs.project) AS is_heard",
        );
        let mut transaction = self.begin().await?;
        let ended = transaction.run(update).await?;
        for row in &ended {
            if row.get("is_heard")? {
                let (id, project): (Uuid, Uuid) = (row.get("id")?, row.get("project")?);
                let data = serde_json::json!({
                    "job": id,
                    "url": link(id),
                    "project": project,
                    "analysis": row.get::<&str>("analysis")?,
                    "dataset": row.get::<Option<Uuid>>("dataset")?,
                    "state": row.get::<&str>("state")?,
                    "finding": row.json::<Value>("finding")?,
                    "error": row.json::<Value>("error")?,
                });
                transaction.publish(project, Event::JobEnded, row.time("finished_at")?, data).await?;
            }
        }
        transaction.commit().await.map(|()| !ended.is_empty())
    }
}

impl Transaction {
    /// Queues a delivery to each of the project's webhooks that wants `event` and was there when it happened.
    pub async fn publish(&mut self, project: Uuid, event: Event, at: DateTime<Utc>, data: Value) -> Result<()> {
        let select = sql!(SELECT).with("WHERE NOT disabled AND project = $?", project);
        for row in self.run(select.with("AND created_at <= $?", at.timestamp_micros())).await? {
            let hook = webhook(&row)?;
            if hook.events.contains(&event) {
                self.add_delivery(hook.id, &word(event), at, &data).await?;
            }
        }
        Ok(())
    }

    pub async fn add_delivery(&mut self, webhook: Uuid, kind: &str, at: DateTime<Utc>, data: &Value) -> Result<()> {
        let body = serde_json::json!({"type": kind, "timestamp": at, "data": data}).to_string();
        let insert = "INSERT INTO deliveries (id, webhook, body, state, attempts, due_at, created_at)
                      VALUES ($1, $2, $3, 'pending', '[]', {now}, {now})";
        self.run(sql!(insert, Uuid::now_v7(), webhook, body)).await.map(drop)
    }
}
