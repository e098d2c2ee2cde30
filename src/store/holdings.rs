//! What a dataset or a job holds, read without its bulk.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::sql::{json, sql};
use super::{Store, Transaction};
use crate::error::Result;
use crate::json::Object;

/// What is deleted with a dataset.
#[derive(Debug, Serialize, ToSchema)]
pub struct Holdings {
    pub versions: i64,
    /// The uploaded files of all versions.
    pub files: i64,
    /// With their results, figures and models.
    pub jobs: i64,
    pub schedules: i64,
}

impl Store {
    pub async fn holdings(&self, dataset: Uuid) -> Result<Holdings> {
        let select = "SELECT (SELECT count(*) FROM dataset_versions WHERE dataset = $1) AS versions,
                             (SELECT count(*) FROM chunks WHERE dataset = $1 AND position = 0) AS files,
                             (SELECT count(*) FROM jobs WHERE dataset = $1) AS jobs,
                             (SELECT count(*) FROM schedules WHERE dataset = $1) AS schedules";
        let row = self.read_one(sql!(select, dataset)).await?;
        Ok(Holdings {
            versions: row.get("versions")?,
            files: row.get("files")?,
            jobs: row.get("jobs")?,
            schedules: row.get("schedules")?,
        })
    }

    pub async fn has_model(&self, job: Uuid) -> Result<bool> {
        Ok(!self.read(sql!("SELECT job FROM results WHERE job = $1 AND model IS NOT NULL", job)).await?.is_empty())
    }

    /// The parameters as they were sent, with no default filled in.
    pub async fn requested_params(&self, job: Uuid) -> Result<Option<Object>> {
        let rows = self.read(sql!("SELECT params FROM job_requests WHERE job = $1", job)).await?;
        rows.first().map(|row| row.json("params")).transpose()
    }
}

impl Transaction {
    pub async fn add_requested_params(&mut self, job: Uuid, params: &Object) -> Result<()> {
        self.run(sql!("INSERT INTO job_requests (job, params) VALUES ($1, $2)", job, json(params)?)).await.map(drop)
    }
}
