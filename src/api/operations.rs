//! The routes for those who run the server.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::bearer_token;
use crate::error::Result;
use crate::service::{Queue, Service};
use crate::store::User;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(get_queue))
}

/// It checks its token itself, as that need not be a user's.
pub fn metrics_route() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(get_metrics))
}

/// See the workers and the queue (administrators)
#[utoipa::path(get, path = "/queue", tag = "operations", responses((status = OK, description = "As they are now", body = Queue)))]
async fn get_queue(State(service): State<Service>, user: Extension<User>) -> Result<Json<Queue>> {
    service.queue(&user).await.map(Json)
}

/// Get metrics for Prometheus (administrators, or `SCANLAB_METRICS_TOKEN`)
#[utoipa::path(get, path = "/metrics", tag = "operations",
    responses((status = OK, description = "In the OpenMetrics format", body = String, content_type = "application/openmetrics-text")))]
async fn get_metrics(
    State(service): State<Service>,
    signed_in: Option<Extension<User>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let text = match signed_in {
        Some(user) => service.metrics(&user).await?,
        None => service.metrics_for_token(bearer_token(&headers)?).await?,
    };
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text))
}
