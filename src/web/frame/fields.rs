//! What a form sent.

use axum::extract::{FromRequest, Request};
use axum::http::Uri;
use serde::de::DeserializeOwned;

use crate::error::{Code, Error, Result};
use crate::http::MOST_TEXT;
use crate::json;

/// The query of a GET, or the body of a POST. A name may repeat.
#[derive(Debug, Clone, Default)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn of_query(uri: &Uri) -> Self {
        Self::decoded(uri.query().unwrap_or_default().as_bytes())
    }

    fn decoded(bytes: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(bytes).into_owned().collect())
    }

    pub fn add(&mut self, name: &str, value: impl ToString) {
        self.0.push((name.into(), value.to_string()));
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |field| field.0 == name).map(|field| field.1.as_str())
    }

    /// Exactly as it was typed or chosen. Empty if it is absent.
    pub fn exact(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// Trimmed.
    pub fn text(&self, name: &str) -> &str {
        self.exact(name).trim()
    }

    /// For what JSON writes as a string: names and ids. None if it is blank.
    pub fn parsed<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Some(self.text(name))
            .filter(|text| !text.is_empty())
            .map(|text| json::from_value(name, text.into()))
            .transpose()
    }

    pub fn number(&self, name: &str) -> Result<Option<i64>> {
        let given = Some(self.text(name)).filter(|text| !text.is_empty());
        given.map(|text| text.parse().map_err(|_| Error::parameter(name, "write a whole number."))).transpose()
    }

    /// As a query, with `name` set to `value`.
    pub fn query_with(&self, name: &str, value: impl ToString) -> String {
        let others = self.0.iter().filter(|field| field.0 != name && !field.1.is_empty());
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(others).append_pair(name, &value.to_string()).finish()
    }
}

impl<S: Sync> FromRequest<S> for Fields {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        if request.method().is_safe() {
            return Ok(Self::of_query(request.uri()));
        }
        let body = axum::body::to_bytes(request.into_body(), MOST_TEXT.as_u64() as usize).await;
        let too_large = |_| Error::new(Code::TooLarge, format!("The form was cut short, or is past {MOST_TEXT}."));
        Ok(Self::decoded(&body.map_err(too_large)?))
    }
}
