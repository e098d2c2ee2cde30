//! The HTTP API: a thin door onto [`crate::service`].

mod analyses;
mod datasets;
mod document;
mod extract;
mod health;
mod jobs;
mod operations;
mod people;
mod portals;
mod projects;
mod reply;
mod schedules;
mod views;
mod webhooks;

use axum::http::{HeaderValue, StatusCode, header};
use axum::routing::{any, get};
use axum::{Router, middleware};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use document::document;

use crate::http::{BODY_PATIENCE, problem};
use crate::service::Service;

const PREFIX: &str = "/api/v1";

/// The routes that need a token.
fn guarded() -> OpenApiRouter<Service> {
    let parts = [
        datasets::routes(),
        analyses::routes(),
        jobs::routes(),
        views::routes(),
        projects::routes(),
        people::routes(),
        portals::routes(),
        schedules::routes(),
        webhooks::routes(),
        operations::routes(),
    ];
    OpenApiRouter::new().nest(PREFIX, parts.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge))
}

/// The routes that need no user. Probes and Prometheus find them at the root too.
fn for_monitors() -> OpenApiRouter<Service> {
    health::routes().merge(operations::metrics_route())
}

fn open() -> OpenApiRouter<Service> {
    OpenApiRouter::new().nest(PREFIX, for_monitors())
}

pub fn router(service: Service) -> Router {
    let reference = Config::from("../openapi.json").validator_url("none");
    let no_sniffing = HeaderValue::from_static("nosniff");
    Router::from(guarded())
        .route_layer(middleware::from_fn_with_state(service.clone(), extract::authenticate))
        .merge(open())
        .merge(for_monitors())
        .route("/api/v1/openapi.json", get(document::serve))
        .merge(SwaggerUi::new("/api/v1/docs").config(reference))
        .route("/api/{*unknown}", any(StatusCode::NOT_FOUND))
        .layer(CatchPanicLayer::custom(problem::after_panic))
        .layer(middleware::map_response(problem::for_every_refusal))
        .layer(SetResponseHeaderLayer::overriding(header::X_CONTENT_TYPE_OPTIONS, no_sniffing))
        .layer(RequestBodyTimeoutLayer::new(BODY_PATIENCE))
        .with_state(service)
}
