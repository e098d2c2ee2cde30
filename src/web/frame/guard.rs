//! What happens before and after every page, so that none can forget it.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Page, Site, Visitor, see};
use crate::error::{Code, Error, Result};
use crate::service::in_url;
use crate::store::User;

const PROJECT_REMEMBERED: Duration = Duration::from_hours(365 * 24);
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // Lab computers are shared, and deleted data must not live on in their caches.
    ("cache-control", "no-store"),
];

pub async fn require_sign_in(request: Request, next: Next) -> Response {
    if request.extensions().get::<Visitor>().is_some() {
        return next.run(request).await;
    }
    match request.uri().path_and_query().map_or("", |asked| asked.as_str().trim_start_matches('/')) {
        asked if asked.is_empty() || request.method() != Method::GET => see("sign-in"),
        asked => see(format!("sign-in?next={}", in_url(asked))),
    }
}

/// Lets pages link to the API's figures and downloads. A cookie can change nothing there.
pub async fn let_browsers_read(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Result<Response> {
    let headers = request.headers();
    let is_plain_read = request.method() == Method::GET && !headers.contains_key(header::AUTHORIZATION);
    let Some(secret) = site.session(headers).filter(|_| is_plain_read) else { return Ok(next.run(request).await) };
    if let Some(account) = site.service.session(&secret).await? {
        request.extensions_mut().insert(User::from(account));
    }
    let mut response = next.run(request).await;
    add_headers(&mut response, &HEADERS[1..]);
    Ok(response)
}

/// Refuses cross-site posts, finds the visitor, and puts whatever the handler answers into the layout.
pub async fn around_pages(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let (uri, remembered) = (head.uri.clone(), site.cookie(&head.headers, "project"));
    let found = if !head.method.is_safe() && site.is_cross_site(&head.headers) {
        Err(Error::new(Code::Forbidden, "This form was sent from another site, so nothing was done."))
    } else {
        Visitor::of(&site, &head).await
    };
    let (mut visitor, mut response) = match found {
        Ok(visitor) => {
            head.extensions.insert(site.clone());
            visitor.clone().map(|visitor| head.extensions.insert(visitor));
            (visitor, next.run(Request::from_parts(head, body)).await)
        }
        Err(error) => (None, error.into_response()),
    };
    let page = match response.extensions_mut().remove::<Page>() {
        None if response.status().as_u16() >= 400 => Some(Page::of_refusal(&mut response).await),
        page => page,
    };
    if let Some(page) = page {
        if let Some(visitor) = &mut visitor {
            let shown = visitor.projects.iter().find(|project| Some(project.id) == page.project);
            visitor.project = shown.unwrap_or(&visitor.project).clone();
            let project = visitor.project.id.to_string();
            if remembered.as_ref() != Some(&project) {
                let (name, cookie) = site.set_cookie("project", &project, PROJECT_REMEMBERED);
                HeaderValue::try_from(cookie).map(|cookie| response.headers_mut().append(name, cookie)).ok();
            }
        }
        *response.body_mut() = page.laid_out(site.prefix(), &uri, visitor.as_ref()).into_string().into();
        response.headers_mut().remove(header::CONTENT_LENGTH);
        add_headers(&mut response, &[("content-type", "text/html; charset=utf-8")]);
    }
    if let Some(location) = response.headers_mut().get_mut(header::LOCATION)
        && location.as_bytes().starts_with(b"/")
        && let Ok(prefixed) = HeaderValue::from_bytes(&[site.prefix().as_bytes(), location.as_bytes()].concat())
    {
        *location = prefixed;
    }
    add_headers(&mut response, &HEADERS);
    response
}

fn add_headers(response: &mut Response, headers: &[(&'static str, &'static str)]) {
    for (name, value) in headers {
        response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
}
