//! The way to the OpenID Connect provider and back.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use maud::html;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::provider::{Provider, Trip};
use super::sign_in::enter;
use crate::error::{Code, Error, Result, quoted};
use crate::service::Credential;
use crate::web::{Fields, Page, Site, Visitor, see};

const COOKIE: &str = "institution";
const LONGEST_STAY: Duration = Duration::from_mins(15);

#[derive(Serialize, Deserialize)]
enum Purpose {
    SignIn { next: String },
    AcceptLink { key: String },
    Connect { user: Uuid },
}

fn provider(site: &Site) -> Result<&Provider> {
    site.provider.as_ref().ok_or_else(|| Error::new(Code::NotFound, "This server has no OpenID Connect provider."))
}

pub async fn leave(
    Extension(site): Extension<Arc<Site>>,
    visitor: Result<Visitor>,
    headers: HeaderMap,
    fields: Fields,
) -> Result<Response> {
    let provider = provider(&site)?;
    let purpose = match (fields.text("key"), fields.text("connect")) {
        ("", "") => Purpose::SignIn { next: fields.text("next").into() },
        ("", _) => Purpose::Connect { user: visitor?.user.id },
        (key, _) => Purpose::AcceptLink { key: key.into() },
    };
    let (url, trip) = provider.start(format!("{}/sign-in/callback", site.address(&headers))).await?;
    let kept = BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&(trip, purpose))?);
    // The content security policy lets no form lead to another site, not even by a redirect.
    let headers = [site.set_cookie(COOKIE, &kept, LONGEST_STAY), (header::REFRESH, format!("0; url={url}"))];
    let body = html! { p { a.button href=(url) { "Continue to " (provider.name) } } };
    Ok((headers, Page::new("Signing in", body).narrow()).into_response())
}

pub async fn come_back(
    Extension(site): Extension<Arc<Site>>,
    visitor: Result<Visitor>,
    headers: HeaderMap,
    fields: Fields,
) -> Result<Response> {
    let provider = provider(&site)?;
    let stale = || Error::new(Code::Forbidden, "This sign-in took too long, or began in another browser. Start again.");
    let kept = site.cookie(&headers, COOKIE).and_then(|kept| BASE64_URL_SAFE_NO_PAD.decode(kept).ok());
    let kept: Option<(Trip, Purpose)> = kept.and_then(|kept| serde_json::from_slice(&kept).ok());
    let (trip, purpose) = kept.filter(|(trip, _)| trip.state == fields.text("state")).ok_or_else(stale)?;
    if fields.text("code").is_empty() {
        let reason = quoted(fields.text("error"));
        return Err(Error::new(Code::Forbidden, format!("Your institution did not sign you in. It said {reason}.")));
    }
    let identity = provider.identify(&trip, fields.text("code")).await?;
    let response = match purpose {
        Purpose::SignIn { next } => {
            (site.set_session(Some(&site.service.sign_in_as(&identity).await?)), see(next)).into_response()
        }
        Purpose::AcceptLink { key } => {
            enter(&site, &site.service.sign_in_by_link(&key, Some(Credential::Identity(&identity))).await?).await?
        }
        Purpose::Connect { user } => {
            let visitor = visitor.ok().filter(|visitor| visitor.user.id == user).ok_or_else(stale)?;
            site.service.set_identity(&visitor.user, Some(&identity)).await?;
            see("account")
        }
    };
    Ok((AppendHeaders([site.set_cookie(COOKIE, "", Duration::ZERO)]), response).into_response())
}
