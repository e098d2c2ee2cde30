//! Files as replies.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use utoipa::ToSchema;

use crate::service::in_url;

/// A file's bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct FileBytes(#[expect(dead_code, reason = "it is only a schema")] Vec<u8>);

/// Only our own figures are shown in a browser, and nothing in a file can run or load anything there.
pub fn file(name: &str, media_type: &str, body: impl Into<Body>) -> Response {
    let disposition = if media_type.starts_with("image/") { "inline" } else { "attachment" };
    let charset = if media_type.starts_with("text/") { "; charset=utf-8" } else { "" };
    let headers = [
        (header::CONTENT_TYPE, format!("{media_type}{charset}")),
        (header::CONTENT_DISPOSITION, format!("{disposition}; filename=\"{0}\"; filename*=UTF-8''{0}", in_url(name))),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox".into(),
        ),
    ];
    (headers, body.into()).into_response()
}
