//! The routes for imports, deposits, crates and portal keys.

use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, Idempotency, Wait};
use super::reply::{self, FileBytes};
use crate::error::Result;
use crate::http::Path;
use crate::service::Service;
use crate::service::portals::{DepositRequest, ImportRequest, KeyRequest, Listing};
use crate::store::{Job, Page, PortalKey, User};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(submit_import))
        .routes(routes!(preview_import))
        .routes(routes!(submit_deposit))
        .routes(routes!(get_crate))
        .routes(routes!(set_portal_key, list_portal_keys))
        .routes(routes!(delete_portal_key))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct InProject {
    /// Your own by default.
    pub project: Option<Uuid>,
}

async fn queued(service: &Service, user: &User, id: Uuid, patience: Duration) -> Result<Response> {
    let job = service.job(user, id, patience).await?;
    let status = if job.state.has_ended() && !patience.is_zero() { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, [(header::LOCATION, service.link(format_args!("jobs/{id}")))], Json(job)).into_response())
}

/// Import a dataset from a portal or an address
///
/// The job's `result.dataset` is the new dataset's id.
#[utoipa::path(post, path = "/imports", tag = "portals", params(Wait, Idempotency), request_body = ImportRequest,
    responses((status = OK, description = "It ended within `wait`", body = Job),
        (status = ACCEPTED, description = "It is stored, and will run", body = Job)))]
async fn submit_import(
    State(service): State<Service>,
    user: Extension<User>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    Body(request): Body<ImportRequest>,
) -> Result<Response> {
    let (patience, Idempotency { key }) = (wait.patience()?, Idempotency::of(&headers));
    queued(&service, &user, service.submit_import(&user, request, key.as_deref()).await?, patience).await
}

/// List the files that an import could take
#[utoipa::path(post, path = "/imports/preview", tag = "portals", request_body = ImportRequest,
    responses((status = OK, description = "The record and its files", body = Listing)))]
async fn preview_import(
    State(service): State<Service>,
    user: Extension<User>,
    Body(request): Body<ImportRequest>,
) -> Result<Json<Listing>> {
    service.list_import(&user, &request).await.map(Json)
}

/// Deposit a job's results at a portal
///
/// Doing so again continues the same record. The new job's `result` has the record's `url`.
#[utoipa::path(post, path = "/jobs/{id}/deposits", tag = "portals", params(("id" = Uuid, Path), Wait, Idempotency),
    request_body = DepositRequest,
    responses((status = OK, description = "It ended within `wait`", body = Job),
        (status = ACCEPTED, description = "It is stored, and will run", body = Job)))]
async fn submit_deposit(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    Body(request): Body<DepositRequest>,
) -> Result<Response> {
    let (patience, Idempotency { key }) = (wait.patience()?, Idempotency::of(&headers));
    queued(&service, &user, service.submit_deposit(&user, id, request, key.as_deref()).await?, patience).await
}

/// Get a job as an RO-Crate
///
/// It holds the data, the results, and the command that reproduces them.
#[utoipa::path(get, path = "/jobs/{id}/crate.zip", tag = "jobs", params(("id" = Uuid, Path)),
    responses((status = OK, description = "A Process Run Crate", body = inline(FileBytes), content_type = "application/zip")))]
async fn get_crate(State(service): State<Service>, user: Extension<User>, Path(id): Path<Uuid>) -> Result<Response> {
    Ok(reply::file("crate.zip", "application/zip", service.ro_crate(&user, id).await?))
}

/// Store a project's key for a portal, or replace it
#[utoipa::path(post, path = "/portal-keys", tag = "portals", request_body = KeyRequest,
    responses((status = CREATED, description = "It is stored, and is never shown", body = PortalKey)))]
async fn set_portal_key(
    State(service): State<Service>,
    user: Extension<User>,
    Body(request): Body<KeyRequest>,
) -> Result<(StatusCode, Json<PortalKey>)> {
    Ok((StatusCode::CREATED, Json(service.set_portal_key(&user, request).await?)))
}

/// List the portals that a project has keys for
#[utoipa::path(get, path = "/portal-keys", tag = "portals", params(InProject),
    responses((status = OK, description = "All of them", body = Page<PortalKey>)))]
async fn list_portal_keys(
    State(service): State<Service>,
    user: Extension<User>,
    Query(InProject { project }): Query<InProject>,
) -> Result<Json<Page<PortalKey>>> {
    service.portal_keys(&user, project).await.map(Page::whole).map(Json)
}

/// Delete a portal key
#[utoipa::path(delete, path = "/portal-keys/{id}", tag = "portals", params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It is gone")))]
async fn delete_portal_key(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    service.delete_portal_key(&user, id).await.map(|()| StatusCode::NO_CONTENT)
}
