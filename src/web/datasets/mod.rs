//! The pages of datasets.

mod overview;
mod reading;
mod regions;
mod upload;

use axum::extract::State;
use axum::response::Response;
use axum::routing::{get, post};
use itertools::Itertools;
use maud::{Html, html};
use uuid::Uuid;

pub use upload::{drop_zone, upload_form};

use super::{Fields, Form, Page, Path, Routes, Visitor, parts, see, words};
use crate::dataset::Kind;
use crate::error::Result;
use crate::service::Service;
use crate::store::{DatasetFilter, DatasetVersion, Role};

const KINDS: [(&str, &str); 5] = [
    ("fixations", "Fixations"),
    ("samples", "Gaze samples"),
    ("gestures", "Gestures"),
    ("table", "Table"),
    ("images", "Images"),
];

pub fn routes() -> Routes {
    vec![
        ("/datasets", get(search).post(upload::make_dataset)),
        ("/datasets/{id}", get(overview::show)),
        ("/datasets/{id}/files", post(upload::add_files)),
        ("/datasets/{id}/reading", get(reading::show).post(reading::save)),
        ("/datasets/{id}/regions", get(regions::show).post(regions::save)),
        ("/datasets/{id}/delete", get(ask_to_delete).post(delete)),
    ]
}

/// A page that is about a part of `dataset`.
pub fn under(dataset: &DatasetVersion, page: Page) -> Page {
    page.crumb("Datasets", "datasets")
        .crumb(&dataset.name, format!("datasets/{}", dataset.id))
        .in_project(dataset.project)
}

fn kinds_or(blank: &'static str) -> Vec<(&'static str, &'static str)> {
    [("", blank)].into_iter().chain(KINDS).collect()
}

fn kind_of(dataset: &DatasetVersion) -> &'static str {
    KINDS.iter().find(|(name, _)| *name == dataset.kind.to_string()).map_or("", |(_, title)| title)
}

/// The summary's numbers, by name.
fn counts(dataset: &DatasetVersion) -> impl Iterator<Item = (&str, f64)> {
    dataset.summary.iter().filter_map(|(name, count)| {
        let name = match (name.as_str(), dataset.kind) {
            ("rows", Kind::Fixations) => "fixations",
            ("rows", Kind::Samples) => "samples",
            ("rows", Kind::Gestures) => "points",
            ("rows", Kind::Images) => "images",
            (name, _) => name,
        };
        Some((name, count.as_f64()?))
    })
}

pub fn list(datasets: &[DatasetVersion]) -> Html {
    let count = |(name, count): (&str, f64)| match name {
        "rate_hz" => format!("{count} Hz"),
        "classes" if count == 1.0 => "1 class".into(),
        plural => words::counted(count as i64, plural.strip_suffix('s').unwrap_or(plural)),
    };
    html! {
        ul.items {
            @for dataset in datasets {
                li {
                    div {
                        a href={ "datasets/" (dataset.id) } { (dataset.name) }
                        p { (kind_of(dataset)) " · " (counts(dataset).map(count).join(", ")) }
                    }
                    (parts::time(dataset.created_at))
                }
            }
        }
    }
}

async fn search(State(service): State<Service>, visitor: Visitor, query: Fields) -> Result<Page> {
    let (kind, search, cursor) = (query.parsed("kind")?, query.parsed("search")?, query.parsed("cursor")?);
    let filter = DatasetFilter { project: Some(visitor.project.id), kind, search, cursor, ..Default::default() };
    let (found, form) = (service.datasets(&visitor.user, &filter).await?, Form::new(&query, None));
    let is_filtered = filter.kind.is_some() || filter.search.is_some();
    let body = html! {
        form.filters role="search" action="datasets" {
            (form.text("search", "Name", ""))
            (form.select("kind", "Kind", "", &kinds_or("Any")))
            button { "Search" }
        }
        section.card {
            @if !found.items.is_empty() { (list(&found.items)) }
            @else {
                (parts::empty(if is_filtered { "No dataset matches." } else { "This project has no datasets yet." }))
            }
        }
        (parts::pager("datasets", &query, found.next))
    };
    let actions = html! {
        @if visitor.project.role >= Role::Editor {
            a.button href="import" { "Import from a portal" }
            a.button.primary href="." { "Upload files" }
        }
    };
    Ok(Page::new("Datasets", body).actions(actions))
}

async fn ask_to_delete(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Page> {
    let dataset = service.dataset(&visitor.user, id, None).await?;
    visitor.require(dataset.project, Role::Editor)?;
    let holdings = service.holdings(&visitor.user, id).await?;
    let consequences = html! {
        p { "This erases " strong { (dataset.name) } " for everyone in its project, and with it:" }
        ul {
            li {
                (words::counted(holdings.files, "uploaded file")) ", in " (words::counted(holdings.versions, "version"))
            }
            li { (words::counted(holdings.jobs, "job")) ", with all reports, figures and models" }
            @if holdings.schedules > 0 { li { (words::counted(holdings.schedules, "schedule")) ", with all history" } }
        }
        p.muted { "It cannot be undone. Copies in backups, downloads and deposits stay where they are." }
    };
    let body = parts::confirmation(
        &format!("datasets/{id}/delete"),
        "Delete for good",
        &format!("datasets/{id}"),
        consequences,
    );
    Ok(under(&dataset, Page::new("Delete this dataset?", body).narrow()))
}

async fn delete(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    service.delete_dataset(&visitor.user, id).await.map(|()| see("datasets"))
}
