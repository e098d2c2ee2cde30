//! Gives each request an id, a line in the log and a place in the metrics.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;

use crate::service::Service;

const REQUEST_ID: &str = "x-request-id";
const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

/// It names the route and not the address, which can hold a secret or a participant's name.
pub async fn observe(State(service): State<Service>, request: Request, next: Next) -> Response {
    let proxys = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(|id| is_plain(id));
    let id = proxys.map_or_else(|| hex::encode(rand::random::<[u8; 8]>()), String::from);
    let method = METHODS.into_iter().find(|method| request.method() == method).unwrap_or("other");
    let (is_read, matched) = (request.method().is_safe(), request.extensions().get::<MatchedPath>().cloned());
    // At the level of errors, so that whatever is logged has the id.
    let span = tracing::error_span!("request", request = id, user = tracing::field::Empty);

    let start = Instant::now();
    let mut response = next.run(request).instrument(span.clone()).await;
    let (route, status) = (matched.as_ref().map_or("other", MatchedPath::as_str), response.status().as_u16());
    let ms = start.elapsed().as_micros() as f64 / 1000.0;
    service.count_request(method, route, status, start.elapsed());
    span.in_scope(|| match is_read && status < 400 {
        true => tracing::debug!(method, route, status, ms, "Answered"),
        false => tracing::info!(method, route, status, ms, "Answered"),
    });
    response
        .headers_mut()
        .extend(HeaderValue::try_from(id).map(|id| (axum::http::HeaderName::from_static(REQUEST_ID), id)));
    response
}

fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
