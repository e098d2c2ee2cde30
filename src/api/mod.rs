//! The HTTP API: a thin door onto [`crate::service`].

mod analyses;
mod datasets;
mod document;
mod extract;
mod form;
mod health;
mod jobs;
mod listen;
mod problem;
mod reply;
mod schemas;

use std::time::Duration;

use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use axum::{Router, middleware};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use tower_http::trace::TraceLayer;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use document::document;
pub use listen::serve;

use crate::error::Error;
use crate::service::Service;

const PREFIX: &str = "/api/v1";
/// How long a request's body may stall.
const BODY_PATIENCE: Duration = Duration::from_secs(60);

/// The routes that need a token.
fn guarded() -> OpenApiRouter<Service> {
    OpenApiRouter::new().nest(PREFIX, datasets::routes().merge(analyses::routes()).merge(jobs::routes()))
}

fn open() -> OpenApiRouter<Service> {
    OpenApiRouter::new().nest(PREFIX, health::routes())
}

pub fn router(service: Service) -> Router {
    let reference = Config::from("../openapi.json").validator_url("none");
    let to_reference = Redirect::temporary(&service.link("docs/"));
    let no_sniffing = HeaderValue::from_static("nosniff");
    Router::from(guarded())
        .route_layer(middleware::from_fn_with_state(service.clone(), extract::authenticate))
        .merge(open())
        .merge(health::routes())
        .route("/api/v1/openapi.json", get(document::serve))
        .merge(SwaggerUi::new("/api/v1/docs").config(reference))
        .route("/", get(async || to_reference))
        .layer(CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()))
        .layer(middleware::map_response(problem::for_every_refusal))
        .layer(SetResponseHeaderLayer::overriding(header::X_CONTENT_TYPE_OPTIONS, no_sniffing))
        .layer(RequestBodyTimeoutLayer::new(BODY_PATIENCE))
        .layer(TraceLayer::new_for_http().on_failure(()))
        .with_state(service)
}
