//! The pages of jobs, from the form to the report.

mod compare;
mod page;
mod predict;
mod report;
mod setup;
mod values;

use axum::extract::State;
use axum::routing::{get, post};
use itertools::Itertools;
use maud::{Html, html};

pub use report::as_one_file;

use super::{Fields, Form, Page, Routes, Visitor, parts, words};
use crate::analysis;
use crate::error::Result;
use crate::service::Service;
use crate::store::{Job, JobFilter, JobState};

const STATES: [JobState; 5] =
    [JobState::Succeeded, JobState::Running, JobState::Queued, JobState::Failed, JobState::Cancelled];

pub fn routes() -> Routes {
    vec![
        ("/datasets/{id}/analyses/{analysis}", get(setup::show).post(setup::submit)),
        ("/jobs", get(search)),
        ("/jobs/compare", get(compare::show)),
        ("/jobs/{id}", get(page::show)),
        ("/jobs/{id}/progress", get(page::progress)),
        ("/jobs/{id}/cancel", post(page::cancel)),
        ("/jobs/{id}/delete", get(page::ask_to_delete).post(page::delete)),
        ("/jobs/{id}/predict", post(predict::show)),
    ]
}

/// A page that is about `job`, or a part of it.
pub fn under(job: &Job, page: Page) -> Page {
    let page = page.crumb("Jobs", "jobs").in_project(job.project);
    match job.dataset.zip(job.dataset_name.as_ref()) {
        Some((id, name)) => page.crumb(name, format!("datasets/{id}?version={}", job.dataset_version.unwrap_or(1))),
        None => page,
    }
}

/// If `comparable`, it belongs in a form, and each finished job has a box to tick.
pub fn list(jobs: &[Job], comparable: bool) -> Html {
    html! {
        ul.items {
            @for job in jobs {
                @let title = words::title(&job.analysis);
                li {
                    @if comparable {
                        input type="checkbox" name="job" value=(job.id) disabled[job.finding.is_none()]
                            aria-label={ "Compare " (title) };
                    }
                    div {
                        a href={ "jobs/" (job.id) } { (title) }
                        @if let Some(name) = &job.dataset_name { span.muted { " on " (name) } }
                        @if job.state != JobState::Succeeded { " " (parts::state(job.state)) }
                        @if let Some(finding) = &job.finding { p { (words::prose(&finding.sentence)) } }
                        @if let Some(error) = &job.error { p { (words::prose(&error.detail)) } }
                    }
                    (parts::time(job.created_at))
                }
            }
        }
    }
}

async fn search(State(service): State<Service>, visitor: Visitor, query: Fields) -> Result<Page> {
    let dataset = match query.parsed("dataset")? {
        Some(id) => Some(service.dataset(&visitor.user, id, None).await?),
        None => None,
    };
    let project = dataset.as_ref().map_or(visitor.project.id, |dataset| dataset.project);
    let filter = JobFilter {
        project: Some(project),
        dataset: dataset.as_ref().map(|dataset| dataset.id),
        analysis: query.parsed("analysis")?,
        state: query.parsed("state")?,
        search: query.parsed("search")?,
        cursor: query.parsed("cursor")?,
        ..Default::default()
    };
    let (found, form) = (service.jobs(&visitor.user, &filter).await?, Form::new(&query, None));
    let any_or = |names: Vec<String>| {
        let titled = names.into_iter().map(|name| (name.clone(), words::title(&name)));
        [(String::new(), "Any".into())].into_iter().chain(titled).collect_vec()
    };
    let is_filtered = filter.analysis.is_some() || filter.state.is_some() || filter.search.is_some();
    let body = html! {
        form.filters role="search" action="jobs" {
            @if let Some(dataset) = &dataset { input type="hidden" name="dataset" value=(dataset.id); }
            @else { (form.text("search", "Dataset's name", "")) }
            (form.select(
                "analysis", "Analysis", "", &any_or(analysis::ALL.iter().map(|entry| entry.name.into()).collect())
            ))
            (form.select("state", "State", "", &any_or(STATES.map(|state| state.to_string()).into())))
            button { "Search" }
        }
        @if found.items.is_empty() {
            div.card {
                (parts::empty(
                    if is_filtered { "No job matches." } else { "No jobs yet. Open a dataset, and ask it a question." }
                ))
            }
        } @else {
            form.card action="jobs/compare" {
                div.row { button.small { "Compare" } span.help { "Tick two jobs to see them side by side." } }
                (list(&found.items, true))
            }
        }
        (parts::pager("jobs", &query, found.next))
    };
    let page = Page::new("Jobs", body).in_project(project);
    Ok(match &dataset {
        Some(dataset) => super::datasets::under(dataset, page),
        None => page,
    })
}
