//! The workers that have reported lately.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Store;
use super::sql::{Row, json, sql};
use crate::error::Result;

pub const REPORT_EVERY: Duration = Duration::from_secs(5);
const SILENT_AFTER: Duration = Duration::from_secs(15);
const FORGOTTEN_AFTER: Duration = Duration::from_hours(1);

/// What a worker has to offer.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WorkerProfile {
    pub scanlab_version: String,
    /// Jobs at once.
    pub slots: usize,
    pub threads: usize,
    /// The most that one job may need.
    pub job_memory_bytes: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct WorkerStatus {
    /// Its host, its process, and a random part.
    pub name: String,
    #[serde(flatten)]
    #[schema(inline)]
    pub profile: WorkerProfile,
    pub started_at: DateTime<Utc>,
    pub seen_at: DateTime<Utc>,
    /// It was killed or cut off. It leaves the list after an hour.
    pub is_silent: bool,
}

impl Store {
    pub async fn report_worker(&self, name: &str, profile: &WorkerProfile) -> Result<()> {
        let upsert = "INSERT INTO workers (name, profile, started_at, seen_at) VALUES ($1, $2, {now}, {now})
                      ON CONFLICT (name) DO UPDATE SET seen_at = {now}";
        self.write(sql!(upsert, name, json(profile)?)).await.map(drop)
    }

    pub async fn forget_worker(&self, name: &str) -> Result<()> {
        self.write(sql!("DELETE FROM workers WHERE name = $1", name)).await.map(drop)
    }

    pub async fn forget_silent_workers(&self) -> Result<()> {
        self.write(sql!("DELETE FROM workers WHERE seen_at < {now} - $1", FORGOTTEN_AFTER)).await.map(drop)
    }

    pub async fn workers(&self) -> Result<Vec<WorkerStatus>> {
        let select = "SELECT name, profile, started_at, seen_at, seen_at < {now} - $1 AS is_silent FROM workers
                      WHERE seen_at >= {now} - $2 ORDER BY is_silent, name";
        let worker = |row: &Row| {
            Ok(WorkerStatus {
                name: row.get("name")?,
                profile: row.json("profile")?,
                started_at: row.time("started_at")?,
                seen_at: row.time("seen_at")?,
                is_silent: row.get("is_silent")?,
            })
        };
        self.read(sql!(select, SILENT_AFTER, FORGOTTEN_AFTER)).await?.iter().map(worker).collect()
    }
}
