//! Probes for proxies and orchestrators.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::error::Result;
use crate::service::Service;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(check_health)).routes(routes!(check_readiness))
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "health", security(()), responses((status = OK, description = "It is", body = Health)))]
async fn check_health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether the server can reach its database
#[utoipa::path(get, path = "/readyz", tag = "health", security(()), responses((status = OK, description = "It can", body = Health)))]
async fn check_readiness(State(service): State<Service>) -> Result<Json<Health>> {
    service.ready().await?;
    Ok(check_health().await)
}
