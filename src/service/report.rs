//! All that a job's report shows.

use std::io::Read;
use std::time::Duration;

use itertools::Itertools;
use uuid::Uuid;

use super::{Drawing, Service, blocking};
use crate::error::Result;
use crate::json::Object;
use crate::store::{ArtifactFormat, Job, JobState, Role, StoredArtifact, User};

/// How much of a table a report shows.
const ROWS: usize = 12;
const BYTES: u64 = 1 << 16;

pub struct Report {
    pub job: Job,
    pub exhibits: Vec<Exhibit>,
    pub can_predict: bool,
}

pub struct Exhibit {
    pub artifact: StoredArtifact,
    pub shown: Shown,
}

pub enum Shown {
    /// Its SVG, in a report that must stand alone.
    Figure(Option<Vec<u8>>),
    /// The header and the first rows.
    Table {
        rows: Vec<Vec<String>>,
        is_whole: bool,
    },
    File,
}

impl Service {
    /// A job that has not succeeded has no exhibits.
    pub async fn report(&self, user: &User, id: Uuid) -> Result<Report> {
        let job = self.job(user, id, Duration::ZERO).await?;
        if job.state != JobState::Succeeded {
            return Ok(Report { job, exhibits: Vec::new(), can_predict: false });
        }
        let mut exhibits = Vec::new();
        for artifact in self.store.artifacts(id).await? {
            let shown = match artifact.format {
                ArtifactFormat::Figure => Shown::Figure(None),
                ArtifactFormat::Json => Shown::File,
                ArtifactFormat::Csv => {
                    let packed = self.store.artifact(id, &artifact.name).await?;
                    blocking(move || first_rows(&packed)).await?
                }
            };
            exhibits.push(Exhibit { artifact, shown });
        }
        Ok(Report { job, exhibits, can_predict: self.store.has_model(id).await? })
    }

    /// With its figures drawn.
    pub async fn whole_report(&self, user: &User, id: Uuid) -> Result<Report> {
        self.succeeded_job(user, id).await?;
        let mut report = self.report(user, id).await?;
        for Exhibit { artifact, shown } in &mut report.exhibits {
            if let Shown::Figure(svg) = shown {
                let name = format!("{}.svg", artifact.name);
                *svg = Some(self.artifact(user, id, &name, Drawing::default()).await?.bytes);
            }
        }
        Ok(report)
    }

    /// A job's parameters as they were sent, where that is known.
    pub async fn requested_params(&self, user: &User, id: Uuid) -> Result<Object> {
        let job = self.find_job(user, id, Role::Viewer).await?;
        Ok(self.store.requested_params(id).await?.unwrap_or(job.params))
    }
}

fn first_rows(packed: &[u8]) -> Result<Shown> {
    let mut start = Vec::new();
    zstd::Decoder::new(packed)?.take(BYTES).read_to_end(&mut start)?;
    let records =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&start[..]).into_byte_records();
    let cells = |record: csv::ByteRecord| record.iter().map(|cell| String::from_utf8_lossy(cell).into()).collect();
    let mut rows = records.flatten().take(ROWS + 2).map(cells).collect_vec();
    let is_whole = rows.len() < ROWS + 2 && (start.len() as u64) < BYTES;
    if !is_whole {
        // It is one too many, or cut short.
        rows.pop();
    }
    Ok(Shown::Table { rows, is_whole })
}
