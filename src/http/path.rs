//! The ids in a request's address.

use axum::extract::FromRequestParts;
use axum::extract::rejection::PathRejection;

use crate::error::{Code, Error};

/// A malformed id names nothing, so it is not found.
#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Path), rejection(Error))]
pub struct Path<T>(pub T);

impl From<PathRejection> for Error {
    fn from(rejection: PathRejection) -> Self {
        Self::new(Code::NotFound, format!("{}. Use an id exactly as the server gave it.", rejection.body_text()))
    }
}
