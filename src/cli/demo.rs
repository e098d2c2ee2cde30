//! `--demo`: each analysis's example, added as a user would add it.

use std::time::Duration;

use uuid::Uuid;

use crate::analysis::{self, Entry};
use crate::error::Result;
use crate::json;
use crate::service::{JobData, Service, Submission, Upload};
use crate::store::{DatasetFilter, JobFilter, User};

/// The server starts after this long even if the examples are still behind other jobs.
const PATIENCE: Duration = Duration::from_secs(30);

/// Adds those that are not there already. An example that fails does not keep the server from starting.
pub async fn add_examples(service: &Service, admin: &User, wait: bool) {
    let mut jobs = Vec::new();
    for entry in analysis::ALL.iter() {
        match add_example(service, admin, entry).await {
            Ok(job) => jobs.push(job),
            Err(error) => tracing::error!("Cannot add the example of {}: {error}", entry.name),
        }
    }
    if wait {
        futures_util::future::join_all(jobs.into_iter().map(|job| service.job(admin, job, PATIENCE))).await;
    }
}

async fn add_example(service: &Service, admin: &User, entry: &Entry) -> Result<Uuid> {
    let example = entry.example();
    let named = DatasetFilter { search: Some(example.name.into()), ..Default::default() };
    let stored = service.datasets(admin, &named).await?.items.into_iter().find(|dataset| dataset.name == example.name);
    let dataset = match stored {
        Some(dataset) => dataset.id,
        None => {
            let options = json::object(&example.options)?;
            let mut upload = Upload { name: Some(example.name.into()), options, ..Default::default() };
            for file in &example.files {
                upload.files.receive_file(file).await?;
            }
            service.upload(admin, upload, None).await?.id
        }
    };
    let earlier = JobFilter { dataset: Some(dataset), analysis: Some(entry.name.into()), ..Default::default() };
    if let Some(job) = service.jobs(admin, &earlier).await?.items.last() {
        return Ok(job.id);
    }
    let (data, params) = (JobData::Stored { dataset, version: None }, json::object(&example.params)?);
    service.submit(admin, Submission { analysis: entry.name.into(), data, params }, None).await
}
