//! The first page: somewhere to drop a file, and the latest work.

use axum::extract::State;
use axum::routing::get;
use maud::html;

use super::{Fields, Form, Page, Routes, Visitor, datasets, jobs, parts};
use crate::error::Result;
use crate::service::Service;
use crate::store::{DatasetFilter, JobFilter, Role};

const LATEST: Option<usize> = Some(5);

pub fn routes() -> Routes {
    vec![("/", get(show))]
}

async fn show(State(service): State<Service>, visitor: Visitor) -> Result<Page> {
    let (user, project) = (&visitor.user, Some(visitor.project.id));
    let datasets = service.datasets(user, &DatasetFilter { project, limit: LATEST, ..Default::default() }).await?.items;
    let jobs = service.jobs(user, &JobFilter { project, limit: LATEST, ..Default::default() }).await?.items;
    let may_upload = visitor.project.role >= Role::Editor;
    let body = html! {
        @if may_upload { (datasets::upload_form(&visitor, Form::new(&Fields::default(), None))) }
        div.columns {
            section.card {
                div.titled { h2 { "Latest datasets" } a href="datasets" { "All datasets" } }
                @if datasets.is_empty() {
                    (parts::empty("Uploaded files will be listed here."))
                } @else {
                    (datasets::list(&datasets))
                }
            }
            section.card {
                div.titled { h2 { "Latest jobs" } a href="jobs" { "All jobs" } }
                @if jobs.is_empty() {
                    (parts::empty("Each analysis that is run leaves its report here."))
                } @else {
                    (jobs::list(&jobs, false))
                }
            }
        }
    };
    Ok(match may_upload {
        true => Page::new("Start with a file", body)
            .lead("Scanlab shows what it understood, and suggests analyses that fit.")
            .actions(html! { a.button href="import" { "Import from a portal" } }),
        false => {
            Page::new(&visitor.project.name, body).lead("As a viewer, you can read and download all that is here.")
        }
    })
}
