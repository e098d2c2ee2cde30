//! What handlers take from a request.

use std::time::Duration;

use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::error::{Code, Error, Result};
use crate::http::{MOST_TEXT, decoded};
use crate::json;
use crate::service::Service;
use crate::store::User;

const LONGEST_WAIT: f64 = 3600.0;

/// Gives the request its [`User`], or refuses it. A signed-in browser that reads has one already.
pub async fn authenticate(State(service): State<Service>, mut request: Request, next: Next) -> Result<Response> {
    if request.extensions().get::<User>().is_some() {
        return Ok(next.run(request).await);
    }
    let user = service.authenticate(bearer_token(request.headers())?).await?;
    request.extensions_mut().insert(user);
    Ok(next.run(request).await)
}

pub fn bearer_token(headers: &HeaderMap) -> Result<&str> {
    let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match credentials {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Error::new(Code::Unauthorized, "No token was sent. Add the header `Authorization: Bearer TOKEN`.")),
    }
}

/// JSON of any content type, as `curl -d` sends the wrong one.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        json::from_value("body", json_body(request, "Send an object, as /api/v1/docs/ shows.").await?).map(Self)
    }
}

pub async fn json_body(request: Request, cure: &str) -> Result<serde_json::Value> {
    let body = axum::body::to_bytes(request.into_body(), MOST_TEXT.as_u64() as usize).await.map_err(|_| {
        Error::new(Code::TooLarge, format!("The body was cut short, or is past the limit of {MOST_TEXT} for JSON."))
    })?;
    serde_json::from_str(&decoded("body", &body)?)
        .map_err(|error| Error::new(Code::BadRequest, format!("The body is not JSON: {}. {cure}", json::fault(&error))))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Idempotency {
    /// Any text that is new for each request. Repeating the request with it returns what the first one made.
    #[param(rename = "Idempotency-Key", min_length = 1, max_length = 255, nullable = false)]
    pub key: Option<String>,
}

impl Idempotency {
    pub fn of(headers: &HeaderMap) -> Self {
        Self { key: headers.get("idempotency-key").map(|key| key.as_bytes().escape_ascii().to_string()) }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Seconds to wait for the job to end. Anything over an hour counts as an hour.
    #[param(minimum = 0)]
    wait: Option<f64>,
}

impl Wait {
    pub fn patience(&self) -> Result<Duration> {
        Duration::try_from_secs_f64(self.wait.unwrap_or(0.0).clamp(f64::MIN, LONGEST_WAIT))
            .map_err(|_| Error::parameter("wait", "write a number of seconds, zero or more."))
    }
}
