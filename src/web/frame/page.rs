//! A page, and the layout around it.

use std::fmt::Display;

use axum::Extension;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Html, ToHtml, html};
use uuid::Uuid;

use super::Visitor;
use super::words::prose;
use crate::error::Error;
use crate::web::assets;

const SECTIONS: [(&str, &str); 3] = [("datasets", "Datasets"), ("jobs", "Jobs"), ("schedules", "Schedules")];

#[derive(Clone, Default)]
pub struct Page {
    title: String,
    lead: Option<Html>,
    crumbs: Vec<(String, String)>,
    actions: Option<Html>,
    body: Html,
    status: StatusCode,
    is_narrow: bool,
    refreshes: bool,
    pub(super) project: Option<Uuid>,
}

/// Sends the browser on to one of our pages, whatever `path` holds.
pub fn see(path: impl Display) -> Response {
    let path = path.to_string();
    let stays_here = !path.starts_with(['/', '\\']) && path.bytes().all(|byte| byte.is_ascii_graphic());
    (StatusCode::SEE_OTHER, [(header::LOCATION, format!("/{}", if stays_here { &path } else { "" }))]).into_response()
}

impl Page {
    pub fn new(title: impl Into<String>, body: Html) -> Self {
        Self { title: title.into(), body, ..Self::default() }
    }

    /// A line under the title.
    pub fn lead(self, lead: impl ToHtml) -> Self {
        Self { lead: Some(lead.to_html()), ..self }
    }

    /// The next step of the way to this page.
    pub fn crumb(mut self, text: impl Into<String>, link: impl Into<String>) -> Self {
        self.crumbs.push((text.into(), link.into()));
        self
    }

    /// Buttons beside the title.
    pub fn actions(self, actions: Html) -> Self {
        Self { actions: Some(actions), ..self }
    }

    /// Makes this the project on show.
    pub fn in_project(self, project: Uuid) -> Self {
        Self { project: Some(project), ..self }
    }

    /// For one small form or message.
    pub fn narrow(self) -> Self {
        Self { is_narrow: true, ..self }
    }

    /// Has a browser without JavaScript load the page again shortly.
    pub fn refreshing(self) -> Self {
        Self { refreshes: true, ..self }
    }

    /// Takes the status of the error that its form shows, if any.
    pub fn refused(self, error: Option<&Error>) -> Self {
        let status = error.and_then(|error| StatusCode::from_u16(error.code.status_and_title().0).ok());
        Self { status: status.unwrap_or(self.status), ..self }
    }

    /// From a problem, which has had its private details removed, or from the framework's own rejection.
    pub(super) async fn of_refusal(response: &mut Response) -> Self {
        let body = axum::body::to_bytes(std::mem::take(response.body_mut()), 1 << 20).await.unwrap_or_default();
        let (title, detail) = match serde_json::from_slice::<Error>(&body) {
            Ok(error) => (error.code.status_and_title().1, error.detail),
            Err(_) => {
                (response.status().canonical_reason().unwrap_or("Refused"), String::from_utf8_lossy(&body).into())
            }
        };
        let body = html! {
            section.card.stack { p.refusal { (prose(&detail)) } p { a.button href="." { "Back to the start" } } }
        };
        Self::new(title, body).narrow()
    }

    pub(super) fn laid_out(self, prefix: &str, uri: &Uri, visitor: Option<&Visitor>) -> Html {
        let here = uri.path_and_query().map_or("", |here| here.as_str().trim_start_matches('/'));
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    base href={ (prefix) "/" };
                    title { @if self.status.is_client_error() { "Error: " } (self.title) " · Scanlab" }
                    link rel="icon" href=(assets::link("icon.svg"));
                    link rel="stylesheet" href=(assets::link("style.css"));
                    script type="module" src=(assets::link("pages.js")) {}
                    @if self.refreshes { noscript { meta http-equiv="refresh" content="2"; } }
                }
                body {
                    header.top {
                        a.skip href={ "./" (here) "#main" } { "Skip to the content" }
                        a.brand href="." { img src=(assets::link("icon.svg")) alt="" width="26" height="26"; "Scanlab" }
                        @if let Some(visitor) = visitor { (navigation(visitor, here)) }
                    }
                    main #main .narrow[self.is_narrow] {
                        @if !self.crumbs.is_empty() {
                            nav.crumbs aria-label="Breadcrumbs" {
                                @for (text, link) in &self.crumbs { a href=(link) { (text) } }
                            }
                        }
                        div.heading {
                            div { h1 { (self.title) } @if let Some(lead) = &self.lead { p.lead { (lead) } } }
                            @if let Some(actions) = &self.actions { div.row { (actions) } }
                        }
                        (self.body)
                    }
                }
            }
        }
    }
}

fn navigation(visitor: &Visitor, here: &str) -> Html {
    let Visitor { user, projects, project, .. } = visitor;
    let named = |id: Uuid, name: &'_ str| {
        if id == user.project && name == user.name { "My project".into() } else { name.to_owned() }
    };
    html! {
        details.menu.switcher {
            summary { span.unseen { "Project: " } span { (named(project.id, &project.name)) } }
            div {
                @for own in projects {
                    a href={ "./?project=" (own.id) } aria-current=[(own.id == project.id).then_some("true")] {
                        (named(own.id, &own.name))
                    }
                }
                hr;
                a href={ "projects/" (project.id) } { "Members and settings" }
                a href="connections" { "Portal keys and webhooks" }
                a href="projects" { "All projects" }
            }
        }
        nav aria-label="Sections" {
            @for (link, text) in SECTIONS {
                a href=(link) aria-current=[here.starts_with(link).then_some("true")] { (text) }
            }
        }
        details.menu.end {
            summary { span.unseen { "Signed in as " } span { (user.name) } }
            div {
                a href="account" { "Account and tokens" }
                @if user.is_admin { a href="people" { "People" } a href="queue" { "Workers and queue" } }
                a href="api/v1/docs/" { "API reference" }
                hr;
                form method="post" action="sign-out" { button { "Sign out" } }
            }
        }
    }
}

/// [`super::guard::around_pages`] takes it from here.
impl IntoResponse for Page {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}
