//! The routes under `/jobs`.

use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::StreamExt;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Idempotency, Wait, json_body};
use super::reply::{self, FileBytes};
use crate::dataset::Kind;
use crate::error::{Error, Result};
use crate::http::{Form, Path, is_multipart};
use crate::json::{self, Object};
use crate::service::{Drawing, JobData, Service, Submission};
use crate::store::{Job, JobFilter, Page, User};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(submit_job, list_jobs))
        .routes(routes!(get_job, delete_job))
        .routes(routes!(get_result))
        .routes(routes!(get_artifact))
        .routes(routes!(follow_job))
        .routes(routes!(cancel_job))
        .routes(routes!(predict))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct JobRequest {
    analysis: String,
    dataset: Uuid,
    /// The latest by default.
    dataset_version: Option<i64>,
    #[schema(value_type = Option<Object>)]
    params: Option<Object>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it is only a schema")]
struct JobForm {
    analysis: String,
    /// The files become a dataset if the job is accepted.
    #[schema(inline, required = false)]
    file: Vec<FileBytes>,
    /// The analysis's parameters, as JSON.
    params: Option<String>,
    /// How to read the files, as JSON.
    options: Option<String>,
    name: Option<String>,
    kind: Option<Kind>,
    project: Option<Uuid>,
    /// A stored dataset, in place of files.
    dataset: Option<Uuid>,
    dataset_version: Option<i64>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it is only a schema")]
struct PredictionForm {
    #[schema(inline)]
    file: Vec<FileBytes>,
    /// JSON, merged into the options of the job's dataset.
    options: Option<String>,
    kind: Option<Kind>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it is only a schema")]
struct Predictions {
    /// Each has `id` and `label`, and whatever else the analysis can say.
    #[schema(value_type = Vec<Object>)]
    predictions: Vec<Object>,
}

/// Submit a job, on a stored dataset or on files sent with it
#[utoipa::path(post, path = "/jobs", tag = "jobs", params(Wait, Idempotency),
    request_body(content((JobRequest = "application/json"), (JobForm = "multipart/form-data"))),
    responses((status = OK, description = "It ended within `wait`", body = Job),
        (status = ACCEPTED, description = "It is stored, and will run", body = Job)))]
async fn submit_job(
    State(service): State<Service>,
    user: Extension<User>,
    Query(wait): Query<Wait>,
    request: Request,
) -> Result<impl IntoResponse> {
    let (patience, Idempotency { key }) = (wait.patience()?, Idempotency::of(request.headers()));
    let submission = if is_multipart(request.headers()) { from_form(request).await } else { from_json(request).await }?;
    let id = service.submit(&user, submission, key.as_deref()).await?;
    let job = service.job(&user, id, patience).await?;
    let status = if job.state.has_ended() && !patience.is_zero() { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, [(header::LOCATION, service.link(format_args!("jobs/{id}")))], Json(job)))
}

async fn from_json(request: Request) -> Result<Submission> {
    let cure = r#"Send {"analysis": …, "dataset": …}, or a multipart form with `file` and `analysis`."#;
    let value = json_body(request, cure).await?;
    let JobRequest { analysis, dataset, dataset_version: version, params } = json::from_value("body", value)?;
    Ok(Submission { analysis, data: JobData::Stored { dataset, version }, params: params.unwrap_or_default() })
}

async fn from_form(request: Request) -> Result<Submission> {
    const FIELDS: [&str; 8] =
        ["options", "name", "kind", "project", "analysis", "params", "dataset", "dataset_version"];
    let form = Form::read(request, &FIELDS).await?;
    let (analysis, params) = (form.text("analysis").unwrap_or_default().into(), form.object("params")?);
    let describes_files = form.has_files() || FIELDS[..4].iter().any(|field| form.text(field).is_some());
    let data = match (form.named("dataset")?, form.literal("dataset_version")?) {
        (Some(dataset), version) if !describes_files => JobData::Stored { dataset, version },
        (None, None) => JobData::Uploaded(form.into_upload()?),
        _ => {
            let detail =
                "send either a stored `dataset`, or a `file` with its `options`, `name`, `kind` and `project`.";
            return Err(Error::parameter("dataset", detail));
        }
    };
    Ok(Submission { analysis, data, params })
}

/// List jobs, newest first
#[utoipa::path(get, path = "/jobs", tag = "jobs", params(JobFilter),
    responses((status = OK, description = "One page", body = Page<Job>)))]
async fn list_jobs(
    State(service): State<Service>,
    user: Extension<User>,
    Query(filter): Query<JobFilter>,
) -> Result<Json<Page<Job>>> {
    service.jobs(&user, &filter).await.map(Json)
}

/// Get a job, or wait for it to end
#[utoipa::path(get, path = "/jobs/{id}", tag = "jobs", params(("id" = Uuid, Path), Wait),
    responses((status = OK, description = "The job, in whatever state", body = Job)))]
async fn get_job(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(wait): Query<Wait>,
) -> Result<Json<Job>> {
    service.job(&user, id, wait.patience()?).await.map(Json)
}

/// Delete a job, stopping it if it is running
#[utoipa::path(delete, path = "/jobs/{id}", tag = "jobs", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The job as it was", body = Job)))]
async fn delete_job(State(service): State<Service>, user: Extension<User>, Path(id): Path<Uuid>) -> Result<Json<Job>> {
    service.delete_job(&user, id).await.map(Json)
}

/// Cancel a job
#[utoipa::path(post, path = "/jobs/{id}/cancel", tag = "jobs", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The job, unchanged if it had already ended", body = Job)))]
async fn cancel_job(State(service): State<Service>, user: Extension<User>, Path(id): Path<Uuid>) -> Result<Json<Job>> {
    service.cancel_job(&user, id).await.map(Json)
}

/// Get a job's result alone
#[utoipa::path(get, path = "/jobs/{id}/result", tag = "jobs", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The result", body = Object)))]
async fn get_result(State(service): State<Service>, user: Extension<User>, Path(id): Path<Uuid>) -> Result<Response> {
    Ok(([(header::CONTENT_TYPE, "application/json")], service.job_result(&user, id).await?).into_response())
}

/// Get a figure or a table
#[utoipa::path(get, path = "/jobs/{id}/artifacts/{name}", tag = "jobs",
    params(("id" = Uuid, Path), ("name" = String, Path, example = "sweep.png"), Drawing),
    responses((status = OK, description = "The file", content((inline(FileBytes) = "image/png"),
        (String = "image/svg+xml"), (String = "text/csv"), (Object = "application/json")))))]
async fn get_artifact(
    State(service): State<Service>,
    user: Extension<User>,
    Path((id, name)): Path<(Uuid, String)>,
    Query(drawing): Query<Drawing>,
) -> Result<Response> {
    let download = service.artifact(&user, id, &name, drawing).await?;
    Ok(reply::file(&name, download.media_type, download.bytes))
}

/// Follow a job's progress
///
/// Server-sent events, each holding the job as a list shows it. The stream ends when the job does.
#[utoipa::path(get, path = "/jobs/{id}/events", tag = "jobs", params(("id" = Uuid, Path)),
    responses((status = OK, description = "One event for each change", body = String, content_type = "text/event-stream")))]
async fn follow_job(State(service): State<Service>, user: Extension<User>, Path(id): Path<Uuid>) -> Result<Response> {
    let events = service.follow_job(user.0, id).await?.map(|job| Event::default().json_data(job));
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

/// Apply the model that a job trained to new files
///
/// The files are not stored.
#[utoipa::path(post, path = "/jobs/{id}/predict", tag = "jobs", params(("id" = Uuid, Path)),
    request_body(content = PredictionForm, content_type = "multipart/form-data"),
    responses((status = OK, description = "The model's answers", body = Predictions)))]
async fn predict(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    request: Request,
) -> Result<Json<Object>> {
    let upload = Form::read_unstored(request, &["options", "kind"]).await?.into_upload()?;
    service.predict(&user, id, upload).await.map(Json)
}
