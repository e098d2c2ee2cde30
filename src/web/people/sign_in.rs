//! Signing in with a password or a link, and out again.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::ConnectInfo;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use maud::{Html, html};

use super::PASSWORD_HELP;
use crate::error::{Error, Result};
use crate::service::{ADMIN, Credential};
use crate::web::frame::Labelled;
use crate::web::{Fields, Form, Page, Site, see};

pub async fn ask(Extension(site): Extension<Arc<Site>>, fields: Fields) -> Page {
    sign_in_page(&site, &fields, None)
}

pub async fn by_password(
    Extension(site): Extension<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    fields: Fields,
) -> Result<Response> {
    let client = site.client(peer.ip(), &headers);
    Ok(match site.service.sign_in(fields.text("name"), fields.exact("password"), client).await {
        Ok(session) => (site.set_session(Some(&session)), see(fields.text("next"))).into_response(),
        Err(error) => sign_in_page(&site, &fields, Some(&Form::mendable(error)?)).into_response(),
    })
}

fn sign_in_page(site: &Site, fields: &Fields, error: Option<&Error>) -> Page {
    let form = Form::new(fields, error);
    let body = html! {
        div.card.stack {
            (institution(site, "next", fields))
            form.stack method="post" action="sign-in" {
                (form.summary())
                input type="hidden" name="next" value=(fields.text("next"));
                div.field {
                    label for="name" { "Name" }
                    input #name name="name" value=(fields.text("name")) autocomplete="username" autocapitalize="none"
                        required;
                }
                (form.secret(Labelled { name: "password", label: "Password", help: "" }, "current-password"))
                button.primary { "Sign in" }
            }
        }
        p.help {
            "New here, or forgot your password? Ask your lab's administrator for a link. If that is you, run "
            code { "scanlab user link admin" } "."
        }
    };
    Page::new("Sign in", body).lead("From a file on your desktop to a figure in your paper.").narrow().refused(error)
}

/// The button for the provider, if there is one. It carries the field `name` there and back.
fn institution(site: &Site, name: &str, fields: &Fields) -> Html {
    html! {
        @if let Some(provider) = &site.provider {
            form.stack method="post" action="sign-in/institution" {
                input type="hidden" name=(name) value=(fields.text(name));
                button { "Continue with " (provider.name) }
            }
            p.or { "or" }
        }
    }
}

pub async fn welcome(Extension(site): Extension<Arc<Site>>, fields: Fields) -> Result<Page> {
    welcome_page(&site, &fields, None).await
}

pub async fn by_link(Extension(site): Extension<Arc<Site>>, fields: Fields) -> Result<Response> {
    let credential = fields.text("later").is_empty().then(|| Credential::Password(fields.exact("password")));
    Ok(match site.service.sign_in_by_link(fields.text("key"), credential).await {
        Ok(session) => enter(&site, &session).await?,
        Err(error) => welcome_page(&site, &fields, Some(&Form::mendable(error)?)).await?.into_response(),
    })
}

/// Someone who was invited to a project starts in it.
pub async fn enter(site: &Site, session: &str) -> Result<Response> {
    let projects = match site.service.session(session).await? {
        Some(account) => site.service.projects(&account.into()).await?,
        None => Vec::new(),
    };
    let start = projects.last().map(|project| format!("?project={}", project.id)).unwrap_or_default();
    Ok((site.set_session(Some(session)), see(start)).into_response())
}

async fn welcome_page(site: &Site, fields: &Fields, error: Option<&Error>) -> Result<Page> {
    let account = site.service.link_holder(fields.text("key")).await?;
    let form = Form::new(fields, error);
    let body = html! {
        div.card.stack {
            (institution(site, "key", fields))
            form.stack method="post" action="welcome" {
                (form.summary_unless(&["password"]))
                input type="hidden" name="key" value=(fields.text("key"));
                div.field {
                    label for="name" { "You sign in as" }
                    input #name value=(account.name) autocomplete="username" readonly;
                }
                (form.password("password", "Choose a password", PASSWORD_HELP))
                button.primary { "Save it and start" }
                // The server prints this user a new link at each start, so they cannot be locked out.
                @if account.name == ADMIN && !account.has_password {
                    button name="later" value="yes" { "Start without one for now" }
                }
            }
        }
    };
    Ok(Page::new("Welcome to Scanlab", body).narrow().refused(error))
}

pub async fn sign_out(Extension(site): Extension<Arc<Site>>, headers: HeaderMap) -> Result<Response> {
    site.service.sign_out(&site.session(&headers).unwrap_or_default()).await?;
    Ok((site.set_session(None), see("sign-in")).into_response())
}
