//! Datasets, their versions, and the bytes of their files.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::page::containing;
use super::sql::{Row, json, sql, word};
use super::{Page, Store, Transaction};
use crate::dataset::{Kind, Summary};
use crate::error::{Code, Error, Result};
use crate::import::{Audit, Options};
use crate::json::Object;
use crate::portal::Source;

/// One version of a dataset. It never changes, though a later one may rename the dataset.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = Dataset)]
pub struct DatasetVersion {
    pub id: Uuid,
    pub name: String,
    pub kind: Kind,
    pub version: i64,
    pub latest_version: i64,
    /// Covers the kind, the options, and each file's name and bytes.
    pub sha256: String,
    /// Counts that describe the data. Which there are depends on the kind.
    #[schema(value_type = Object)]
    pub summary: Summary,
    pub project: Uuid,
    pub owner: Uuid,
    /// When this version was made.
    pub created_at: DateTime<Utc>,
    #[serde(flatten)]
    #[schema(inline)]
    pub contents: Contents,
}

/// The bulky part of a version, which lists leave out.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Contents {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Options>)]
    pub options: Option<Object>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<StoredFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    /// Where it was imported from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

/// A file as it was uploaded.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct StoredFile {
    pub name: String,
    /// In bytes.
    pub size: usize,
    pub sha256: String,
    /// The version that brought it. A portal's files all count as the first's.
    pub version: i64,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DatasetFilter {
    /// Your own project by default.
    pub project: Option<Uuid>,
    pub kind: Option<Kind>,
    /// Part of the name, in any case.
    pub search: Option<String>,
    /// The `next` of the page before.
    pub cursor: Option<Uuid>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    pub limit: Option<usize>,
}

const SELECT: &str = "SELECT id, name, kind, version, latest_version, sha256, summary, project, owner, v.created_at";
const FROM: &str = "FROM datasets JOIN dataset_versions v ON dataset = id";

fn brief(row: &Row) -> Result<DatasetVersion> {
    Ok(DatasetVersion {
        id: row.get("id")?,
        name: row.get("name")?,
        kind: row.word("kind")?,
        version: row.get("version")?,
        latest_version: row.get("latest_version")?,
        sha256: row.get("sha256")?,
        summary: row.json("summary")?,
        project: row.get("project")?,
        owner: row.get("owner")?,
        created_at: row.time("created_at")?,
        contents: Contents::default(),
    })
}

impl Store {
    /// The latest version unless one is named, without its [`Contents`].
    pub async fn dataset(&self, id: Uuid, version: Option<i64>) -> Result<Option<DatasetVersion>> {
        let select =
            sql!(SELECT, id, version).then(FROM).then("WHERE id = $1 AND version = coalesce($2, latest_version)");
        self.read(select).await?.first().map(brief).transpose()
    }

    pub async fn contents(&self, dataset: &DatasetVersion) -> Result<Contents> {
        let select = "SELECT options, files, audit FROM dataset_versions WHERE dataset = $1 AND version = $2";
        let row = self.read(sql!(select, dataset.id, dataset.version)).await?.pop().ok_or_else(deleted)?;
        let files: Vec<StoredFile> = row.json("files")?;
        // Once uploads have replaced all of a source's files, the data is no longer from there.
        let source = self.source(dataset.id, dataset.version).await?;
        let source = source.filter(|source| files.iter().any(|file| source.has(&file.sha256)));
        Ok(Contents { options: row.json("options")?, files, audit: row.json("audit")?, source })
    }

    pub async fn datasets(&self, project: Uuid, filter: &DatasetFilter) -> Result<Page<DatasetVersion>> {
        let select = sql!(SELECT)
            .then(FROM)
            .with("WHERE version = latest_version AND project = $?", project)
            .with_some("AND kind = $?", filter.kind.map(word))
            .with_some("AND lowercase_name LIKE $? ESCAPE '!'", filter.search.as_deref().map(containing));
        self.page(select, filter.cursor, filter.limit, brief).await
    }

    /// One packed chunk of a file.
    pub async fn chunk(&self, dataset: Uuid, file_sha256: &str, position: usize) -> Result<Vec<u8>> {
        let select = "SELECT bytes FROM chunks WHERE dataset = $1 AND file_sha256 = $2 AND position = $3";
        self.read(sql!(select, dataset, file_sha256, position)).await?.first().ok_or_else(deleted)?.get("bytes")
    }

    /// Deletes its versions, files and jobs too. Returns each version's `sha256`.
    pub async fn delete_dataset(&self, id: Uuid) -> Result<Vec<String>> {
        let versions = self.read(sql!("SELECT sha256 FROM dataset_versions WHERE dataset = $1", id)).await?;
        self.write(sql!("DELETE FROM datasets WHERE id = $1", id)).await?;
        self.erase_deleted().await?;
        versions.iter().map(|row| row.get("sha256")).collect()
    }
}

fn deleted() -> Error {
    Error::new(Code::NotFound, "The dataset has just been deleted.")
}

impl Transaction {
    /// Adds a version, and the dataset itself with its first. Fails unless it follows the latest one.
    pub async fn add_version(&mut self, dataset: &DatasetVersion, author: Uuid) -> Result<()> {
        let DatasetVersion { id, name, version, sha256, project, owner, contents, .. } = dataset;
        let advance = if *version == 1 {
            let insert = "INSERT INTO datasets (id, name, lowercase_name, latest_version, project, owner, created_at)
                          VALUES ($1, $2, $3, $4, $5, $6, {now})";
            sql!(insert, *id, name, name.to_lowercase(), *version, *project, *owner)
        } else {
            let update = "UPDATE datasets SET name = $2, lowercase_name = $3, latest_version = $4
                          WHERE id = $1 AND latest_version = $4 - 1";
            sql!(update, *id, name, name.to_lowercase(), *version)
        };
        if self.run(advance.then("RETURNING id")).await?.is_empty() {
            let detail = "The dataset changed while this version was being read. Nothing was stored: send it again.";
            return Err(Error::new(Code::Conflict, detail));
        }
        let insert = "INSERT INTO dataset_versions
                      (dataset, version, author, kind, sha256, summary, options, files, audit, created_at)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, {now})";
        let (kind, summary) = (word(dataset.kind), json(&dataset.summary)?);
        let (options, files, audit) = (json(&contents.options)?, json(&contents.files)?, json(&contents.audit)?);
        self.run(sql!(insert, *id, *version, author, kind, sha256, summary, options, files, audit)).await.map(drop)
    }

    /// Does nothing if the dataset has these bytes already.
    pub async fn add_chunk(
        &mut self,
        dataset: Uuid,
        file_sha256: &str,
        position: usize,
        packed: Vec<u8>,
    ) -> Result<()> {
        let insert = "INSERT INTO chunks (dataset, file_sha256, position, bytes) VALUES ($1, $2, $3, $4)
                      ON CONFLICT DO NOTHING";
        self.run(sql!(insert, dataset, file_sha256, position, packed)).await.map(drop)
    }
}
