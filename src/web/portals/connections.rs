//! A project's portal keys and webhooks.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use maud::{Html, html};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::json;
use crate::portal::Portal;
use crate::service::Service;
use crate::service::portals::{KeyRequest, WebhookRequest};
use crate::store::{Delivery, DeliveryState, PortalKey, Role, Webhook};
use crate::web::frame::Labelled;
use crate::web::{Fields, Form, Page, Path, Visitor, parts, see};

const PORTALS: [Portal; 5] = [Portal::Dataverse, Portal::Zenodo, Portal::Ckan, Portal::Osf, Portal::Figshare];
const EVENTS: [(&str, &str); 3] =
    [("job.ended", "A job ends"), ("schedule.failed", "A schedule fails"), ("result.changed", "A result changes")];

pub async fn show(State(service): State<Service>, visitor: Visitor) -> Result<Page> {
    page(&service, &visitor, &Fields::default(), None).await
}

async fn page(service: &Service, visitor: &Visitor, sent: &Fields, error: Option<&Error>) -> Result<Page> {
    let (project, mut fields) = (visitor.project.id, sent.clone());
    let is_owner = visitor.may(project, Role::Owner);
    if sent.all("receiver").next().is_none() {
        EVENTS.iter().for_each(|(event, _)| fields.add("events", event));
    }
    let (keys, form) = (service.portal_keys(&visitor.user, Some(project)).await?, Form::new(&fields, error));
    let body = html! {
        (form.summary_unless(&["portal", "url", "key", "receiver", "events"]))
        (key_cards(&keys, is_owner.then_some(form), project))
        @if is_owner { (webhook_cards(&service.webhooks(&visitor.user, Some(project)).await?, form, project)) }
        @else { p.muted { "The project's owners look after its keys and webhooks." } }
    };
    Ok(Page::new("Connections", body).lead("The portals and other servers that this project talks to.").refused(error))
}

fn key_cards(keys: &[PortalKey], form: Option<Form>, project: Uuid) -> Html {
    let portals = PORTALS.map(|portal| (json!(portal).as_str().unwrap_or_default().to_owned(), portal.title()));
    let rows = html! {
        @for key in keys {
            tr {
                th scope="row" { (key.url.as_str()) }
                td { (key.portal.title()) }
                td { @if form.is_some() { (parts::post_button(&format!("connections/keys/{}/delete", key.id), "Delete")) } }
            }
        }
    };
    html! {
        div.columns {
            section.card.stack {
                h2 { "Portal keys" }
                @if keys.is_empty() { (parts::empty("None yet. Public data needs none.")) }
                @else { (parts::table("Portal keys", &["Address", "Portal", "Action"], rows)) }
            }
            @if let Some(form) = form {
                form.card.stack method="post" action={ "connections/keys?project=" (project) } {
                    h2 { "Add or replace a key" }
                    (form.select("portal", "Kind of portal", "", &portals))
                    (form.text("url", "Its home page", "Such as `https://zenodo.org`. The key is sent nowhere else."))
                    (form.password("key", "API token", "It is never shown again. The project's editors can import and deposit with it."))
                    div { button.primary { "Store the key" } }
                }
            }
        }
    }
}

fn webhook_cards(hooks: &[Webhook], form: Form, project: Uuid) -> Html {
    let events = EVENTS.map(|(event, text)| (event.to_owned(), text.to_owned()));
    html! {
        div.columns {
            section.card.stack {
                h2 { "Webhooks" }
                @if hooks.is_empty() { (parts::empty("None yet.")) }
                @else {
                    ul.items {
                        @for hook in hooks {
                            li {
                                div {
                                    a href={ "connections/webhooks/" (hook.id) } { (hook.url.as_str()) }
                                    @if hook.disabled { " " span.badge.failed { "Disabled" } }
                                }
                            }
                        }
                    }
                }
            }
            form.card.stack method="post" action={ "connections/webhooks?project=" (project) } {
                h2 { "Add a webhook" }
                (form.text("receiver", "The address to post to", "Messages are signed by the Standard Webhooks specification."))
                (form.checkboxes(Labelled { name: "events", label: "When", help: "" }, &events, html! {}))
                div { button.primary { "Add the webhook" } }
            }
        }
    }
}

pub async fn set_key(State(service): State<Service>, visitor: Visitor, fields: Fields) -> Result<Response> {
    let (portal, project) = (fields.parsed("portal")?.unwrap_or(Portal::Web), Some(visitor.project.id));
    let request = KeyRequest { portal, url: fields.text("url").into(), key: fields.text("key").into(), project };
    Ok(match service.set_portal_key(&visitor.user, request).await {
        Ok(key) => see(format!("connections?project={}", key.project)),
        Err(error) => page(&service, &visitor, &fields, Some(&Form::mendable(error)?)).await?.into_response(),
    })
}

pub async fn delete_key(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    service.delete_portal_key(&visitor.user, id).await.map(|()| see("connections"))
}

pub async fn make_webhook(State(service): State<Service>, visitor: Visitor, fields: Fields) -> Result<Page> {
    let events = Some(json::from_value("events", fields.all("events").collect())?);
    let request = WebhookRequest { url: fields.text("receiver").into(), events, project: Some(visitor.project.id) };
    let hook = match service.make_webhook(&visitor.user, request).await {
        Ok(hook) => hook,
        Err(mut error) => {
            // The other form has a field called `url` too.
            if error.parameter.as_deref() == Some("url") {
                error = Error::parameter("receiver", error.detail.trim_start_matches("`url`: "));
            }
            return page(&service, &visitor, &fields, Some(&Form::mendable(error)?)).await;
        }
    };
    let body = html! {
        section.card.stack {
            p { "Give this secret to the receiver, so that it can check who sent a message. It is shown only this once." }
            (parts::copyable(hook.secret.as_deref().unwrap_or_default()))
            div { a.button.primary href={ "connections/webhooks/" (hook.id) } { "Go to its deliveries" } }
        }
    };
    Ok(Page::new("The webhook's secret", body).crumb("Connections", "connections").narrow())
}

pub async fn deliveries(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    query: Fields,
) -> Result<Page> {
    let (hook, here) = (service.webhook(&visitor.user, id).await?, format!("connections/webhooks/{id}"));
    let found = service.deliveries(&visitor.user, id, query.parsed("cursor")?, None).await?;
    let rows = html! { @for delivery in &found.items { (row(delivery)) } };
    let body = html! {
        @if hook.disabled { p.notice.bad { "The receiver answered that it is gone, so nothing is sent. A test turns it on again." } }
        section.card {
            @if found.items.is_empty() { (parts::empty("Nothing has been sent in the last 30 days.")) }
            @else { (parts::table("Deliveries", &["When", "Message", "State", "Attempts"], rows)) }
        }
        (parts::pager(&here, &query, found.next))
    };
    let actions = html! {
        (parts::post_button(&format!("{here}/test"), "Send a test"))
        (parts::post_button(&format!("{here}/delete"), "Delete the webhook"))
    };
    Ok(Page::new("Deliveries", body)
        .lead(hook.url.as_str())
        .actions(actions)
        .crumb("Connections", "connections")
        .in_project(hook.project))
}

fn row(delivery: &Delivery) -> Html {
    let body: Value = serde_json::from_str(&delivery.body).unwrap_or_default();
    html! {
        tr {
            td { (parts::time(delivery.created_at)) }
            td { details { summary { (body["type"].as_str().unwrap_or_default()) } (parts::copyable(&format!("{body:#}"))) } }
            td {
                @match delivery.state {
                    DeliveryState::Delivered => { span.badge.succeeded { "Delivered" } }
                    DeliveryState::Failed => { span.badge.failed { "Failed" } }
                    DeliveryState::Pending => { span.badge.running { "Pending" } }
                }
            }
            td {
                @for attempt in &delivery.attempts {
                    p { (parts::time(attempt.at)) ": " (attempt.error.as_deref().unwrap_or("Accepted.")) }
                }
                @if let Some(next) = delivery.next_attempt_at { p.muted { "Next: " (parts::time(next)) } }
            }
        }
    }
}

pub async fn test_webhook(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    service.test_webhook(&visitor.user, id).await.map(|()| see(format!("connections/webhooks/{id}")))
}

pub async fn delete_webhook(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
) -> Result<Response> {
    service.delete_webhook(&visitor.user, id).await.map(|()| see("connections"))
}
