//! The routes under `/datasets`.

use axum::body::Body;
use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::Idempotency;
use super::reply::{self, FileBytes};
use crate::dataset::Kind;
use crate::error::Result;
use crate::http::{Form, Path};
use crate::service::Service;
use crate::store::{DatasetFilter, DatasetVersion, Page, User};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(upload_dataset, list_datasets))
        .routes(routes!(get_dataset, delete_dataset))
        .routes(routes!(add_version))
        .routes(routes!(get_tidy_table))
        .routes(routes!(get_file))
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it is only a schema")]
struct DatasetForm {
    /// Zip and gzip files are opened.
    #[schema(inline)]
    file: Vec<FileBytes>,
    /// By default, that of the first file.
    name: Option<String>,
    /// By default it is worked out from the files.
    kind: Option<Kind>,
    /// JSON, as in the schema `Options`.
    options: Option<String>,
    /// Your own by default.
    project: Option<Uuid>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it is only a schema")]
struct VersionForm {
    /// Added to the last version's files. One with the same name as an earlier file replaces it.
    #[schema(inline, required = false)]
    file: Vec<FileBytes>,
    name: Option<String>,
    kind: Option<Kind>,
    /// JSON, merged into the last version's options. A null removes one.
    options: Option<String>,
    /// Keeps none of the last version's files and options.
    replace: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Version {
    /// The latest by default.
    pub version: Option<i64>,
}

fn created(service: &Service, dataset: DatasetVersion) -> Response {
    let version = if dataset.version > 1 { format!("?version={}", dataset.version) } else { String::new() };
    let location = service.link(format_args!("datasets/{}{version}", dataset.id));
    (StatusCode::CREATED, [(header::LOCATION, location)], Json(dataset)).into_response()
}

/// Upload a dataset
#[utoipa::path(post, path = "/datasets", tag = "datasets", params(Idempotency),
    request_body(content = DatasetForm, content_type = "multipart/form-data"),
    responses((status = CREATED, description = "It is stored", body = DatasetVersion)))]
async fn upload_dataset(State(service): State<Service>, user: Extension<User>, request: Request) -> Result<Response> {
    let Idempotency { key } = Idempotency::of(request.headers());
    let upload = Form::read(request, &["name", "kind", "options", "project"]).await?.into_upload()?;
    Ok(created(&service, service.upload(&user, upload, key.as_deref()).await?))
}

/// Make a dataset's next version
#[utoipa::path(post, path = "/datasets/{id}/versions", tag = "datasets", params(("id" = Uuid, Path), Idempotency),
    request_body(content = VersionForm, content_type = "multipart/form-data"),
    responses((status = CREATED, description = "It is stored", body = DatasetVersion)))]
async fn add_version(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    request: Request,
) -> Result<Response> {
    let Idempotency { key } = Idempotency::of(request.headers());
    let form = Form::read(request, &["name", "kind", "options", "project", "replace"]).await?;
    let replace = form.literal("replace")?.unwrap_or(false);
    Ok(created(&service, service.add_version(&user, id, form.into_upload()?, replace, key.as_deref()).await?))
}

/// List datasets, newest first
///
/// Each is at its latest version, without `options`, `files` and `audit`.
#[utoipa::path(get, path = "/datasets", tag = "datasets", params(DatasetFilter),
    responses((status = OK, description = "One page", body = Page<DatasetVersion>)))]
async fn list_datasets(
    State(service): State<Service>,
    user: Extension<User>,
    Query(filter): Query<DatasetFilter>,
) -> Result<Json<Page<DatasetVersion>>> {
    service.datasets(&user, &filter).await.map(Json)
}

/// Get a dataset
#[utoipa::path(get, path = "/datasets/{id}", tag = "datasets", params(("id" = Uuid, Path), Version),
    responses((status = OK, description = "The dataset", body = DatasetVersion)))]
async fn get_dataset(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(Version { version }): Query<Version>,
) -> Result<Json<DatasetVersion>> {
    service.dataset(&user, id, version).await.map(Json)
}

/// Delete a dataset, with all of its versions, files and jobs
#[utoipa::path(delete, path = "/datasets/{id}", tag = "datasets", params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It is gone")))]
async fn delete_dataset(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    _: Query<NoQuery>,
) -> Result<StatusCode> {
    service.delete_dataset(&user, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Whoever deletes with `?version=2` does not mean to lose every version.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoQuery {}

/// Get the tidy table, as the server understood the files
#[utoipa::path(get, path = "/datasets/{id}/data.csv", tag = "datasets", params(("id" = Uuid, Path), Version),
    responses((status = OK, description = "The table", body = String, content_type = "text/csv")))]
async fn get_tidy_table(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(Version { version }): Query<Version>,
) -> Result<Response> {
    Ok(reply::file("data.csv", "text/csv", service.dataset_csv(&user, id, version).await?))
}

/// Get an uploaded file, unchanged
#[utoipa::path(get, path = "/datasets/{id}/files/{name}", tag = "datasets",
    params(("id" = Uuid, Path), ("name" = String, Path), Version),
    responses((status = OK, description = "Its bytes", body = inline(FileBytes), content_type = "application/octet-stream")))]
async fn get_file(
    State(service): State<Service>,
    user: Extension<User>,
    Path((id, name)): Path<(Uuid, String)>,
    Query(Version { version }): Query<Version>,
) -> Result<impl IntoResponse> {
    let (size, chunks) = service.dataset_file(&user, id, version, &name).await?;
    Ok(([(header::CONTENT_LENGTH, size)], reply::file(&name, "application/octet-stream", Body::from_stream(chunks))))
}
