//! What ties the database to portals: datasets' sources, projects' keys, and the progress of deposits.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::jobs::SCANLAB_VERSION;
use super::sql::{Row, Value, json, sql, word};
use super::{Store, Transaction};
use crate::error::{Code, Error, Result};
use crate::json::Object;
use crate::portal::{Portal, Shelved, Source};

/// The key itself is never shown.
#[derive(Debug, Serialize, ToSchema)]
pub struct PortalKey {
    pub id: Uuid,
    pub project: Uuid,
    pub portal: Portal,
    /// The key is sent to this origin alone.
    #[schema(value_type = String)]
    pub url: Url,
    pub created_at: DateTime<Utc>,
    #[serde(skip)]
    pub sealed: String,
}

const SELECT_KEY: &str = "SELECT id, project, portal, site, sealed, created_at FROM portal_keys";

fn key(row: &Row) -> Result<PortalKey> {
    Ok(PortalKey {
        id: row.get("id")?,
        project: row.get("project")?,
        portal: row.word("portal")?,
        url: row.word("site")?,
        created_at: row.time("created_at")?,
        sealed: row.get("sealed")?,
    })
}

impl Store {
    pub async fn source(&self, dataset: Uuid, version: i64) -> Result<Option<Source>> {
        let select = "SELECT source FROM sources WHERE dataset = $1 AND version <= $2 ORDER BY version DESC LIMIT 1";
        self.read(sql!(select, dataset, version)).await?.first().map_or(Ok(None), |row| row.json("source"))
    }

    pub async fn portal_keys(&self, project: Uuid) -> Result<Vec<PortalKey>> {
        self.read(sql!(SELECT_KEY).with("WHERE project = $? ORDER BY site", project)).await?.iter().map(key).collect()
    }

    pub async fn portal_key(&self, id: Uuid) -> Result<Option<PortalKey>> {
        self.read(sql!(SELECT_KEY).with("WHERE id = $?", id)).await?.first().map(key).transpose()
    }

    /// Replaces the project's key for that site.
    pub async fn set_portal_key(&self, key: &PortalKey) -> Result<()> {
        let upsert = "INSERT INTO portal_keys (id, project, portal, site, sealed, created_at)
                      VALUES ($1, $2, $3, $4, $5, {now}) ON CONFLICT (project, site)
                      DO UPDATE SET id = $1, portal = $3, sealed = $5, created_at = {now}";
        self.write(sql!(upsert, key.id, key.project, word(key.portal), key.url.as_str(), &key.sealed)).await.map(drop)
    }

    pub async fn delete_portal_key(&self, id: Uuid) -> Result<()> {
        self.write(sql!("DELETE FROM portal_keys WHERE id = $1", id)).await.map(drop)
    }

    pub async fn shelved(&self, job: Uuid, site: &Url) -> Result<Shelved> {
        let select = "SELECT record, {now} - asked_at AS waited FROM deposits WHERE job = $1 AND site = $2";
        let Some(row) = self.read(sql!(select, job, site.as_str())).await?.pop() else { return Ok(Shelved::default()) };
        let unanswered = row.get::<Option<i64>>("waited")?.map(|waited| Duration::from_micros(waited.max(0) as u64));
        Ok(Shelved { record: row.get("record")?, unanswered })
    }

    pub async fn note_deposit(&self, job: Uuid, site: &Url, record: Option<String>, is_asking: bool) -> Result<()> {
        let update = "UPDATE deposits SET record = $3, asked_at = CASE WHEN $4 THEN {now} END
                      WHERE job = $1 AND site = $2";
        self.write(sql!(update, job, site.as_str(), Value::Text(record), is_asking)).await.map(drop)
    }
}

impl Transaction {
    pub async fn set_source(&mut self, dataset: Uuid, version: i64, source: &Source) -> Result<()> {
        let upsert = "INSERT INTO sources (dataset, version, source) VALUES ($1, $2, $3)
                      ON CONFLICT (dataset, version) DO UPDATE SET source = $3";
        self.run(sql!(upsert, dataset, version, json(source)?)).await.map(drop)
    }

    /// Queues an import or a deposit: a job that has no dataset and computes nothing.
    pub async fn add_transfer(
        &mut self,
        id: Uuid,
        kind: &str,
        [project, owner]: [Uuid; 2],
        params: &Object,
    ) -> Result<()> {
        let insert =
            "INSERT INTO jobs (id, analysis, project, owner, params, scanlab_version, cost_seconds, cost_bytes,
                                        state, created_at, due_at)
                      VALUES ($1, $2, $3, $4, $5, $6, 0, 0, 'queued', {now}, {now})";
        self.run(sql!(insert, id, kind, project, owner, json(params)?, SCANLAB_VERSION)).await.map(drop)
    }

    /// Gives `transfer` the sole right to deposit `job` at `site`. Call it before queueing the transfer.
    pub async fn begin_deposit(&mut self, job: Uuid, site: &Url, transfer: Uuid) -> Result<()> {
        // The first statement only locks the row, so that the second sees whatever a rival has committed.
        let lock = "INSERT INTO deposits (job, site, transfer) VALUES ($1, $2, $3)
                    ON CONFLICT (job, site) DO UPDATE SET site = $2";
        self.run(sql!(lock, job, site.as_str(), transfer)).await?;
        let take = "UPDATE deposits SET transfer = $3 WHERE job = $1 AND site = $2 AND NOT EXISTS
                    (SELECT 1 FROM jobs WHERE id = deposits.transfer AND state IN ('queued', 'running')) RETURNING job";
        if self.run(sql!(take, job, site.as_str(), transfer)).await?.is_empty() {
            return Err(Error::new(Code::Conflict, "This job is being deposited there now. Wait for that to end."));
        }
        Ok(())
    }
}
