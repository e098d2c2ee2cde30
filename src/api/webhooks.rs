//! The routes under `/webhooks`.

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::Body;
use super::portals::InProject;
use crate::error::Result;
use crate::http::Path;
use crate::service::Service;
use crate::service::portals::WebhookRequest;
use crate::store::{Delivery, Page, User, Webhook};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(make_webhook, list_webhooks))
        .routes(routes!(delete_webhook))
        .routes(routes!(test_webhook))
        .routes(routes!(list_deliveries))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The `next` of the page before.
    cursor: Option<Uuid>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<usize>,
}

/// Have a project's events posted to an address
#[utoipa::path(post, path = "/webhooks", tag = "webhooks", request_body = WebhookRequest,
    responses((status = CREATED, description = "The webhook with its secret, shown only this once", body = Webhook)))]
async fn make_webhook(
    State(service): State<Service>,
    user: Extension<User>,
    Body(request): Body<WebhookRequest>,
) -> Result<(StatusCode, Json<Webhook>)> {
    Ok((StatusCode::CREATED, Json(service.make_webhook(&user, request).await?)))
}

/// List a project's webhooks
#[utoipa::path(get, path = "/webhooks", tag = "webhooks", params(InProject),
    responses((status = OK, description = "All of them", body = Page<Webhook>)))]
async fn list_webhooks(
    State(service): State<Service>,
    user: Extension<User>,
    Query(InProject { project }): Query<InProject>,
) -> Result<Json<Page<Webhook>>> {
    service.webhooks(&user, project).await.map(Page::whole).map(Json)
}

/// Delete a webhook and its log
#[utoipa::path(delete, path = "/webhooks/{id}", tag = "webhooks", params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It is gone")))]
async fn delete_webhook(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    service.delete_webhook(&user, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Send a test message, and turn the webhook on if it is disabled
#[utoipa::path(post, path = "/webhooks/{id}/test", tag = "webhooks", params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It is queued")))]
async fn test_webhook(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    service.test_webhook(&user, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// List the last 30 days' deliveries, newest first
#[utoipa::path(get, path = "/webhooks/{id}/deliveries", tag = "webhooks", params(("id" = Uuid, Path), Paging),
    responses((status = OK, description = "One page", body = Page<Delivery>)))]
async fn list_deliveries(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(Paging { cursor, limit }): Query<Paging>,
) -> Result<Json<Page<Delivery>>> {
    service.deliveries(&user, id, cursor, limit).await.map(Json)
}
