//! What the pages show of a dataset or a job, for programs too.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Response;
use axum::{Extension, Json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::datasets::Version;
use super::reply;
use crate::error::Result;
use crate::http::{Path, ReportWriter};
use crate::service::{Service, Suggestion};
use crate::store::{Holdings, Page, User};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_suggestions))
        .routes(routes!(get_picture))
        .routes(routes!(get_holdings))
        .routes(routes!(get_report))
}

/// List the analyses that take this kind of dataset, each with what its defaults come to
#[utoipa::path(get, path = "/datasets/{id}/analyses", tag = "datasets", params(("id" = Uuid, Path), Version),
    responses((status = OK, description = "All of them", body = Page<Suggestion>)))]
async fn list_suggestions(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(Version { version }): Query<Version>,
) -> Result<Json<Page<Suggestion>>> {
    service.suggestions(&user, id, version).await.map(Arc::unwrap_or_clone).map(Page::whole).map(Json)
}

/// Get a picture of the data
#[utoipa::path(get, path = "/datasets/{id}/picture.svg", tag = "datasets", params(("id" = Uuid, Path), Version),
    responses((status = OK, description = "The figure", body = String, content_type = "image/svg+xml")))]
async fn get_picture(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(Version { version }): Query<Version>,
) -> Result<Response> {
    Ok(reply::file("picture.svg", "image/svg+xml", service.dataset_picture(&user, id, version).await?))
}

/// Count what would be deleted with a dataset
#[utoipa::path(get, path = "/datasets/{id}/holdings", tag = "datasets", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The counts", body = Holdings)))]
async fn get_holdings(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<Json<Holdings>> {
    service.holdings(&user, id).await.map(Json)
}

/// Get a job's report as one HTML file, figures included
#[utoipa::path(get, path = "/jobs/{id}/report.html", tag = "jobs", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The report", body = String, content_type = "text/html")))]
async fn get_report(
    State(service): State<Service>,
    user: Extension<User>,
    Extension(write): Extension<ReportWriter>,
    Path(id): Path<Uuid>,
) -> Result<Response> {
    let report = service.whole_report(&user, id).await?;
    Ok(reply::file(&format!("{}-report.html", report.job.analysis), "text/html", write(&report)))
}
