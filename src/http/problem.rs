//! Errors as RFC 9457 problem details.

use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Code, Error, quoted};

pub const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// `urn:scanlab:problem:` and the code.
    r#type: String,
    title: &'static str,
    status: u16,
    #[serde(flatten)]
    #[schema(inline)]
    error: Error,
}

impl IntoResponse for Error {
    fn into_response(mut self) -> Response {
        let (status, title) = self.code.status_and_title();
        // The causes of these name the server's own files and hosts, so they go to its log alone.
        let in_public = match self.code {
            Code::Internal => Some("Something went wrong in the server. Its log says what: tell its administrator."),
            Code::Unavailable => Some("The server cannot use its database just now. Try again shortly."),
            Code::StorageFull => Some("The server's disk is full, and nothing was stored. Tell its administrator."),
            _ => None,
        };
        if let Some(detail) = in_public {
            tracing::error!(status, "{}", self.detail);
            self.detail = detail.into();
        }
        let advice = match self.code {
            Code::Unauthorized => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            Code::Unavailable | Code::TooManyRequests => Some([(header::RETRY_AFTER, "5")]),
            _ => None,
        };
        let r#type = format!("urn:scanlab:problem:{}", std::fmt::from_fn(|formatter| self.code.serialize(formatter)));
        let problem = axum::Json(Problem { r#type, title, status, error: self });
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], advice, problem).into_response()
    }
}

pub fn after_panic(_: Box<dyn std::any::Any + Send>) -> Response {
    Error::internal("a handler panicked").into_response()
}

/// The error for one of the framework's own rejections.
pub fn rejection(status: StatusCode, text: String) -> Error {
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => Error::new(Code::TooLarge, text),
        status if status.is_server_error() => Error::internal(text),
        _ => Error::new(Code::BadRequest, text),
    }
}

/// Rewrites whatever refusal is not a problem already, so that no route can forget to.
pub async fn for_every_refusal(method: Method, uri: Uri, response: Response) -> Response {
    let status = response.status();
    let is_problem = response.headers().get(header::CONTENT_TYPE) == Some(&HeaderValue::from_static(MEDIA_TYPE));
    if status.as_u16() < 400 || is_problem {
        return response;
    }
    let (path, see) = (quoted(uri.path()), "The routes are listed at /api/v1/docs/.");
    let error = match status {
        StatusCode::NOT_FOUND => Error::new(Code::NotFound, format!("There is nothing at {path}. {see}")),
        StatusCode::METHOD_NOT_ALLOWED => {
            Error::new(Code::MethodNotAllowed, format!("{path} takes no {method}. {see}"))
        }
        _ => {
            let text = axum::body::to_bytes(response.into_body(), 1 << 16).await.unwrap_or_default();
            rejection(status, String::from_utf8_lossy(&text).into())
        }
    };
    error.into_response()
}
