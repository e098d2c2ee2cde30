//! The pages: a thin door onto [`crate::service`], rendered on the server.
//!
//! Links have no leading slash, so that they also work under the path of `--public-url`.

mod assets;
mod datasets;
mod frame;
mod home;
mod jobs;
mod people;
mod portals;
mod schema;

use std::sync::Arc;

use axum::routing::MethodRouter;
use axum::{Extension, Router, middleware};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

pub use frame::Settings;
use frame::{Fields, Form, Page, Site, Visitor, guard, parts, see, words};

use crate::error::{Code, Error, Result};
use crate::http::{self, Path, ReportWriter};
use crate::service::Service;

type Routes = Vec<(&'static str, MethodRouter<Service>)>;

/// The pages that need sign-in.
fn guarded() -> Routes {
    [home::routes(), datasets::routes(), jobs::routes(), people::routes(), portals::routes()]
        .into_iter()
        .flatten()
        .collect()
}

/// Every page's route, so that a test can tell that it has walked them all.
pub fn paths() -> Vec<&'static str> {
    guarded().iter().chain(&people::open_routes()).map(|(path, _)| *path).collect()
}

/// The pages, and beside them `api`, which a signed-in browser may read.
pub fn router(service: Service, settings: Settings, api: Router) -> Result<Router> {
    let site = Arc::new(Site::new(service.clone(), settings)?);
    let routed = |routes: Routes| routes.into_iter().fold(Router::new(), |all, (path, route)| all.route(path, route));
    let pages = routed(guarded())
        .route_layer(middleware::from_fn(guard::require_sign_in))
        .merge(routed(people::open_routes()))
        .fallback(async || Error::new(Code::NotFound, "There is no page at this address."))
        .layer(CatchPanicLayer::custom(http::problem::after_panic))
        .layer(middleware::from_fn_with_state(site.clone(), guard::around_pages))
        .layer(RequestBodyTimeoutLayer::new(http::BODY_PATIENCE))
        .with_state(service.clone());
    let api = api
        .layer(middleware::from_fn_with_state(site, guard::let_browsers_read))
        .layer(Extension(jobs::as_one_file as ReportWriter));
    Ok(api.merge(assets::router()).merge(pages).layer(middleware::from_fn_with_state(service, http::observe)))
}
