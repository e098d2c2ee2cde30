//! Submitting, following, cancelling and using jobs.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt, stream};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::Instant;
use uuid::Uuid;

use super::idempotency::key_for;
use super::{Service, Upload, artifact_files, blocking, in_url, not_found};
use crate::analysis::{self, Entry, Plan};
use crate::dataset::Dataset;
use crate::error::{Code, Error, Result};
use crate::json::Object;
use crate::progress::Progress;
use crate::store::packing::unpack;
use crate::store::{
    ArtifactLink, Change, DatasetVersion, IdempotencyKey, Job, JobFilter, JobState, Made, NewJob, Page, Role, User,
};

/// In case a notification is lost.
const POLL: Duration = Duration::from_secs(1);
const BETWEEN_REPORTS: Duration = Duration::from_millis(250);

pub struct Submission {
    pub analysis: String,
    pub data: JobData,
    pub params: Object,
}

pub enum JobData {
    /// The latest version, unless one is named.
    Stored { dataset: Uuid, version: Option<i64> },
    /// It becomes a dataset only if the job is accepted.
    Uploaded(Upload),
}

impl Service {
    /// Checks the job against its data and queues it. It is on disk by the time that its id is returned.
    #[inline(never)]
    pub fn submit<'a>(
        &'a self,
        user: &'a User,
        submission: Submission,
        key: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Uuid>> {
        Box::pin(async move {
            let Submission { analysis, data, params } = submission;
            let entry = analysis::find(&analysis)?;
            entry.check(&params)?;
            let key = key_for(user, key, || match &data {
                JobData::Stored { dataset, version } => json!(["job", analysis, params, dataset, version]),
                JobData::Uploaded(upload) => json!(["job", analysis, params, upload.fingerprint()]),
            })?;
            Ok(self.once(key.as_ref(), self.enqueue(user, entry, data, params, key.as_ref())).await?.id)
        })
    }

    /// The whole job, once it has ended or `patience` has run out.
    #[inline(never)]
    pub fn job<'a>(&'a self, user: &'a User, id: Uuid, patience: Duration) -> BoxFuture<'a, Result<Job>> {
        Box::pin(async move {
            let mut job = self.await_job(user, id, patience).await?;
            if job.state == JobState::Succeeded {
                let (result, artifacts) = tokio::try_join!(self.result_and_methods(id), self.store.artifacts(id))?;
                (job.result, job.methods) = (Some(result.0), Some(result.1));
                for artifact in artifacts {
                    job.artifacts.extend(artifact_files(&artifact.name, artifact.format).map(|(name, media_type)| {
                        let url = self.link(format_args!("jobs/{id}/artifacts/{}", in_url(&name)));
                        ArtifactLink { name, media_type, url, caption: artifact.caption.clone() }
                    }));
                }
            }
            if job.attempts > i64::from(job.state == JobState::Succeeded) {
                job.lost_attempts = self.store.lost_attempts(id).await?;
            }
            Ok(job)
        })
    }

    /// The job as a list shows it, once it has ended or `patience` has run out.
    pub async fn await_job(&self, user: &User, id: Uuid, patience: Duration) -> Result<Job> {
        let (deadline, mut changes) = (Instant::now() + patience, self.store.changes());
        loop {
            let job = self.find_job(user, id, Role::Viewer).await?;
            let left = deadline.saturating_duration_since(Instant::now());
            if job.state.has_ended() || left.is_zero() || self.stopping.is_cancelled() {
                return Ok(job);
            }
            self.stopping.run_until_cancelled(changes.wait_for(Change::JobEnded(id), left.min(POLL))).await;
        }
    }

    /// The job as a list shows it, now and after each change, until it ends or is deleted, or the server stops.
    pub async fn follow_job(&self, user: User, id: Uuid) -> Result<impl Stream<Item = Job> + use<>> {
        let first = self.find_job(&user, id, Role::Viewer).await?;
        let start = (self.clone(), user, first.state, first.progress.clone());
        let later = stream::unfold(start, move |(service, user, state, progress)| async move {
            while !state.has_ended() && !service.stopping.is_cancelled() {
                let job = service.await_job(&user, id, BETWEEN_REPORTS).await.ok()?;
                if job.state != state || job.progress != progress {
                    let next = (service, user, job.state, job.progress.clone());
                    return Some((job, next));
                }
            }
            None
        });
        Ok(stream::iter([first]).chain(later))
    }

    pub async fn jobs(&self, user: &User, filter: &JobFilter) -> Result<Page<Job>> {
        let project = match (filter.project, filter.dataset) {
            (None, Some(dataset)) => self.find_dataset(user, dataset, None, Role::Viewer).await?.project,
            (project, _) => project.unwrap_or(user.project),
        };
        self.authorize(user, project, Role::Viewer, "project").await?;
        self.store.jobs(project, filter).await
    }

    /// The JSON text of the `result`, as it was stored.
    pub async fn job_result(&self, user: &User, id: Uuid) -> Result<Vec<u8>> {
        self.succeeded_job(user, id).await?;
        let (packed, _) = self.store.result(id).await?;
        blocking(move || unpack(&packed)).await
    }

    /// A job that has ended stays as it is.
    pub async fn cancel_job(&self, user: &User, id: Uuid) -> Result<Job> {
        self.find_job(user, id, Role::Editor).await?;
        self.store.cancel_job(id).await?;
        self.job(user, id, Duration::ZERO).await
    }

    /// Stops the job if it is running. Returns it as it was.
    pub async fn delete_job(&self, user: &User, id: Uuid) -> Result<Job> {
        let job = self.find_job(user, id, Role::Editor).await?;
        self.store.delete_job(id).await.map(|()| job)
    }

    /// Applies the job's model to new files, which are not stored. They are read with the options of the job's
    /// dataset under the upload's own.
    pub async fn predict(&self, user: &User, id: Uuid, upload: Upload) -> Result<Object> {
        let job = self.succeeded_job(user, id).await?;
        let entry = analysis::find(&job.analysis)?;
        let model = self.store.model(id).await?.ok_or_else(|| {
            Error::new(Code::Conflict, format!("This `{}` job trained no model, so it cannot predict.", entry.name))
        })?;
        let stored = self.dataset(user, job.dataset.ok_or_else(|| not_found("dataset"))?, job.dataset_version).await?;
        let trained_on = self.load(&stored).await?;
        let new = self.read_like(&stored, upload, entry).await?;
        let progress = CancelOnDrop(Arc::default());
        let watched = progress.0.clone();
        self.compute(new.memory(), move || entry.predict(&trained_on, &job.params, &unpack(&model)?, &new, &watched))
            .await
    }

    pub(super) async fn succeeded_job(&self, user: &User, id: Uuid) -> Result<Job> {
        let job = self.find_job(user, id, Role::Viewer).await?;
        let detail = match job.state {
            JobState::Succeeded => return Ok(job),
            JobState::Queued | JobState::Running => {
                format!("The job is {}, so it has no result yet. Ask for the job with ?wait=60 first.", job.state)
            }
            JobState::Failed => format!("The job failed. {}", job.error.map(|error| error.detail).unwrap_or_default()),
            JobState::Cancelled => "The job was cancelled, so it has no result. Submit it again.".into(),
        };
        Err(Error::new(Code::Conflict, detail))
    }

    pub(super) async fn find_job(&self, user: &User, id: Uuid, role: Role) -> Result<Job> {
        let job = self.store.job(id).await?.ok_or_else(|| not_found("job"))?;
        self.authorize(user, job.project, role, "job").await.map(|()| job)
    }

    async fn enqueue(
        &self,
        user: &User,
        entry: &'static Entry,
        data: JobData,
        params: Object,
        key: Option<&IdempotencyKey>,
    ) -> Result<Made> {
        let (dataset, data, draft) = match data {
            JobData::Stored { dataset, version } => {
                let stored = self.find_dataset(user, dataset, version, Role::Editor).await?;
                self.admit_job(user.id, stored.project).await?;
                let data = self.load(&stored).await?;
                (stored, data, None)
            }
            JobData::Uploaded(upload) => {
                let draft = self.first_draft(user, upload, entry.kinds).await?;
                self.admit_job(user.id, draft.stored.project).await?;
                (draft.stored.clone(), draft.data.clone(), Some(draft))
            }
        };
        let plan = self.plan(entry, data, params.clone()).await?;
        let made = Made { id: Uuid::now_v7(), version: None };
        let mut transaction = self.store.begin().await?;
        transaction.remember(key, made).await?;
        if let Some(draft) = &draft {
            draft.save(&mut transaction, user).await?;
        }
        let job = NewJob { id: made.id, owner: user.id, analysis: entry.name, dataset: &dataset, plan: &plan };
        transaction.add_job(job).await?;
        transaction.add_requested_params(made.id, &params).await?;
        transaction.commit().await?;
        if let Some(draft) = draft {
            self.parsed.insert(draft.stored.sha256, draft.data);
        }
        self.store.announce(Change::JobQueued).await;
        tracing::info!(job = %made.id, analysis = entry.name, "The job is queued");
        Ok(made)
    }

    pub(super) async fn plan(&self, entry: &'static Entry, data: Arc<Dataset>, params: Object) -> Result<Plan> {
        let limits = self.settings.limits;
        self.compute(0, move || entry.plan(&data, &params, limits)).await
    }

    async fn read_like(&self, stored: &DatasetVersion, upload: Upload, entry: &Entry) -> Result<Dataset> {
        let mut options = stored.contents.options.clone().unwrap_or_default();
        super::datasets::merge(&mut options, upload.options);
        let kinds = upload.kind.map_or(entry.kinds.to_vec(), |kind| vec![kind]);
        Ok(self.parse(&upload.files, kinds, &options).await?.dataset)
    }

    async fn result_and_methods(&self, id: Uuid) -> Result<(Box<RawValue>, String)> {
        let (packed, methods) = self.store.result(id).await?;
        let text = move || Ok(RawValue::from_string(String::from_utf8(unpack(&packed)?).map_err(Error::internal)?)?);
        Ok((blocking(text).await?, methods))
    }
}

/// Stops a computation whose client has left.
struct CancelOnDrop(Arc<Progress>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
