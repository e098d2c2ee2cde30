//! The catalogue of errors. Every message names the cause and, where there is one, the cure.

use std::fmt::Display;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong. Programs may rely on these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Conflict,
    Cancelled,
    TooLarge,
    UnsupportedMediaType,
    InvalidFile,
    InvalidParameter,
    UnsuitableData,
    JobTooLarge,
    TooManyRequests,
    Internal,
    PortalFailed,
    WorkerLost,
    Unavailable,
    StorageFull,
}

impl Code {
    pub fn status_and_title(self) -> (u16, &'static str) {
        match self {
            Self::BadRequest => (400, "The request is malformed"),
            Self::Unauthorized => (401, "A valid token is needed"),
            Self::Forbidden => (403, "Not allowed"),
            Self::NotFound => (404, "Not found"),
            Self::MethodNotAllowed => (405, "Method not allowed"),
            Self::Conflict => (409, "The request conflicts with the present state"),
            Self::Cancelled => (409, "Cancelled"),
            Self::TooLarge => (413, "Past a size limit"),
            Self::UnsupportedMediaType => (415, "Unsupported content type"),
            Self::InvalidFile => (422, "The file cannot be read"),
            Self::InvalidParameter => (422, "A parameter is not valid"),
            Self::UnsuitableData => (422, "The data does not suit this analysis"),
            Self::JobTooLarge => (422, "The job is too large"),
            Self::TooManyRequests => (429, "Too many requests"),
            Self::PortalFailed => (502, "Another server failed or refused"),
            Self::Internal => (500, "Internal error"),
            Self::WorkerLost => (500, "The worker was lost"),
            Self::Unavailable => (503, "The database is unavailable"),
            Self::StorageFull => (507, "The storage is full"),
        }
    }
}

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize, ToSchema)]
#[error("{detail}")]
pub struct Error {
    pub code: Code,
    /// The cause and the cure, in words.
    pub detail: String,
    /// The parameter or option at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
}

impl Error {
    pub fn new(code: Code, detail: impl Display) -> Self {
        // Postgres cannot store NUL, and recording a failure must not itself fail.
        let detail = detail.to_string().replace('\0', "\\0");
        Self { code, detail, parameter: None }
    }

    pub fn parameter(name: &str, detail: impl Display) -> Self {
        let error = Self::new(Code::InvalidParameter, format!("`{name}`: {detail}"));
        Self { parameter: Some(name.replace('\0', "")), ..error }
    }

    pub fn file(name: &str, detail: impl Display) -> Self {
        Self::new(Code::InvalidFile, format!("{name}: {detail}"))
    }

    pub fn unsuitable(detail: impl Display) -> Self {
        Self::new(Code::UnsuitableData, detail)
    }

    pub fn internal(detail: impl Display) -> Self {
        Self::new(Code::Internal, detail)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        let full = matches!(error.kind(), StorageFull | QuotaExceeded);
        Self::new(if full { Code::StorageFull } else { Code::Internal }, error)
    }
}

/// For JSON that we wrote ourselves. Users' JSON goes through [`crate::json`].
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

/// A user's text, in quotes and cut to a length that suits a message.
pub fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    let rest = if shown.len() < text.len() { "…" } else { "" };
    format!("\"{shown}{rest}\"")
}

/// Sentences that offer the valid name nearest to `given`, and list the others.
pub fn suggest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 30;
    let valid: Vec<&str> = valid.into_iter().collect();
    let given: String = given.to_lowercase().chars().take(100).collect();
    let nearest = valid
        .iter()
        .map(|name| (strsim::jaro_winkler(&given, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| format!("Did you mean {}? ", quoted(name)));
    let rest = if valid.len() > LISTED { ", …" } else { "" };
    let list = valid.iter().take(LISTED).map(|name| quoted(name)).join(", ");
    format!("{}The choices are {list}{rest}.", nearest.unwrap_or_default())
}
