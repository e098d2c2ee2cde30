//! What a job leaves: its result, methods paragraph, model and artifacts.

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::packing::pack;
use super::sql::{Row, sql, word};
use super::{Store, Transaction};
use crate::analysis::{Artifact, Content, Finding, Output};
use crate::error::{Code, Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArtifactFormat {
    /// A figure's data, as JSON.
    Figure,
    Csv,
    Json,
}

/// An [`Output`] that is ready to store, so that no transaction waits for compression.
#[derive(Debug)]
pub struct PackedOutput {
    pub(super) finding: Finding,
    pub(super) timings: IndexMap<String, f64>,
    methods: String,
    result: Vec<u8>,
    model: Option<Vec<u8>>,
    artifacts: Vec<(StoredArtifact, Vec<u8>)>,
}

#[derive(Debug)]
pub struct StoredArtifact {
    pub name: String,
    pub format: ArtifactFormat,
    pub caption: String,
}

/// Captions and methods quote users' labels, which can hold a NUL.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

impl PackedOutput {
    pub fn new(mut output: Output) -> Result<Self> {
        let artifact = |Artifact { name, caption, content }: &Artifact| {
            let (format, packed) = match content {
                Content::Figure(figure) => (ArtifactFormat::Figure, pack(&serde_json::to_vec(figure)?)?),
                Content::Csv(bytes) => (ArtifactFormat::Csv, pack(bytes)?),
                Content::Json(bytes) => (ArtifactFormat::Json, pack(bytes)?),
            };
            Ok((StoredArtifact { name: storable(name), format, caption: storable(caption) }, packed))
        };
        output.timings.retain(|_, time| time.is_finite());
        Ok(Self {
            methods: storable(&output.methods),
            result: pack(output.result.get().as_bytes())?,
            model: output.model.as_deref().map(pack).transpose()?,
            artifacts: output.artifacts.par_iter().map(artifact).collect::<Result<_>>()?,
            finding: output.finding,
            timings: output.timings,
        })
    }

    pub(super) fn size(&self) -> usize {
        let artifacts = self.artifacts.iter().map(|(_, packed)| packed);
        artifacts.chain(&self.model).chain([&self.result]).map(Vec::len).sum()
    }
}

impl Store {
    /// The packed result and the methods paragraph of a job that succeeded.
    pub async fn result(&self, job: Uuid) -> Result<(Vec<u8>, String)> {
        let row = self.read(sql!("SELECT result, methods FROM results WHERE job = $1", job)).await?.pop();
        let row = row.ok_or_else(deleted)?;
        Ok((row.get("result")?, row.get("methods")?))
    }

    /// Packed.
    pub async fn model(&self, job: Uuid) -> Result<Option<Vec<u8>>> {
        self.read(sql!("SELECT model FROM results WHERE job = $1", job))
            .await?
            .first()
            .ok_or_else(deleted)?
            .get("model")
    }

    pub async fn artifacts(&self, job: Uuid) -> Result<Vec<StoredArtifact>> {
        let select = sql!("SELECT name, format, caption FROM artifacts WHERE job = $1 ORDER BY position", job);
        let artifact = |row: &Row| {
            Ok(StoredArtifact { name: row.get("name")?, format: row.word("format")?, caption: row.get("caption")? })
        };
        self.read(select).await?.iter().map(artifact).collect()
    }

    /// Packed.
    pub async fn artifact(&self, job: Uuid, name: &str) -> Result<Vec<u8>> {
        let select = sql!("SELECT bytes FROM artifacts WHERE job = $1 AND name = $2", job, name);
        self.read(select).await?.first().ok_or_else(deleted)?.get("bytes")
    }
}

fn deleted() -> Error {
    Error::new(Code::NotFound, "The job has just been deleted.")
}

impl Transaction {
    pub(super) async fn add_output(&mut self, job: Uuid, output: &PackedOutput) -> Result<()> {
        let insert = "INSERT INTO results (job, methods, result, model) VALUES ($1, $2, $3, $4)";
        self.run(sql!(insert, job, &output.methods, output.result.clone(), output.model.clone())).await?;
        if output.artifacts.is_empty() {
            return Ok(());
        }
        let mut insert = sql!("INSERT INTO artifacts (job, position, name, format, caption, bytes) VALUES", job);
        for (position, (artifact, packed)) in output.artifacts.iter().enumerate() {
            insert = insert
                .with(if position == 0 { "($1, $?," } else { ", ($1, $?," }, position)
                .with("$?,", &artifact.name)
                .with("$?,", word(artifact.format))
                .with("$?,", &artifact.caption)
                .with("$?)", packed.clone());
        }
        self.run(insert).await.map(drop)
    }
}
