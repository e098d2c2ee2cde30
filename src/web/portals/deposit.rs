//! The form that deposits a job's results.

use std::time::Duration;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use maud::html;
use uuid::Uuid;

use super::{lines, tick};
use crate::error::Result;
use crate::service::Service;
use crate::service::portals::DepositRequest;
use crate::store::Role;
use crate::web::{Fields, Form, Page, Path, Visitor, jobs, see};

const LICENCES: [(&str, &str); 3] =
    [("", "The portal's usual one"), ("CC-BY-4.0", "CC BY 4.0"), ("CC0-1.0", "CC0 1.0")];
const COLLECTION_HELP: &str = "For Dataverse and CKAN: the last part of the address of its page.";

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    query: Fields,
) -> Result<Page> {
    // A link may fill in words, but never the two ticks.
    let words = query.0.into_iter().filter(|(name, _)| !["publish", "include_participants"].contains(&name.as_str()));
    page(&service, &visitor, id, Form::new(&Fields(words.collect()), None)).await
}

pub async fn submit(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    fields: Fields,
) -> Result<Response> {
    let queued = async {
        let request = DepositRequest {
            url: fields.text("url").into(),
            title: fields.parsed("title")?,
            authors: lines(fields.text("authors")),
            contact_email: fields.parsed("contact_email")?,
            collection: fields.parsed("collection")?,
            licence: fields.parsed("licence")?,
            include_participants: fields.text("include_participants") == "yes",
            publish: fields.text("publish") == "yes",
        };
        service.submit_deposit(&visitor.user, id, request, None).await
    };
    Ok(match queued.await {
        Ok(job) => see(format!("jobs/{job}")),
        Err(error) => {
            page(&service, &visitor, id, Form::new(&fields, Some(&Form::mendable(error)?))).await?.into_response()
        }
    })
}

async fn page(service: &Service, visitor: &Visitor, id: Uuid, form: Form<'_>) -> Result<Page> {
    let job = service.await_job(&visitor.user, id, Duration::ZERO).await?;
    visitor.require(job.project, Role::Editor)?;
    let keys = service
        .portal_keys(&visitor.user, Some(job.project))
        .await?
        .into_iter()
        .filter(|key| key.portal.takes_deposits());
    let portals = keys
        .map(|key| (key.url.to_string(), format!("{} ({})", key.url.authority(), key.portal.title())))
        .collect_vec();
    let ticked = |name, text| tick(name, text, form.fields.text(name) == "yes");
    let body = html! {
        @if portals.is_empty() {
            section.card.stack {
                p { "To deposit, the project needs a key for a Dataverse, Zenodo or CKAN portal." }
                div { a.button.primary href={ "connections?project=" (job.project) } { "Add a key" } }
            }
        } @else {
            form.card.stack method="post" action={ "jobs/" (id) "/deposit" } {
                (form.summary_unless(&["url", "title", "authors", "contact_email", "collection", "licence"]))
                (form.select("url", "Portal", "", &portals))
                (form.text("collection", "Collection or organization", COLLECTION_HELP))
                (form.text("title", "Title", "By default it names the analysis and the dataset."))
                (form.area("authors", "Authors", "One to a line, as `Family, Given`. By default, you."))
                (form.text("contact_email", "Contact e-mail", "Dataverse needs one."))
                (form.select("licence", "Licence", "", &LICENCES))
                (ticked("include_participants", "Include the data and participants' rows"))
                p.help { "Without them, only totals, scores and the figures of these are sent. Tick it only if participants agreed." }
                (ticked("publish", "Publish at once"))
                p.help { "Otherwise it stays a draft. Most portals cannot undo publishing." }
                div { button.primary { "Deposit" } }
            }
        }
    };
    Ok(jobs::under(&job, Page::new("Deposit the results", body).narrow().refused(form.error)))
}
