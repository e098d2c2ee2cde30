//! Two jobs side by side.

use std::time::Duration;

use axum::extract::State;
use itertools::Itertools;
use maud::{Html, html};
use serde_json::Value;
use uuid::Uuid;

use super::report::{self, Medium};
use super::under;
use crate::error::{Code, Error, Result};
use crate::service::{Report, Service, Shown};
use crate::store::{Job, JobFilter, JobState};
use crate::web::{Fields, Page, Visitor, parts, schema, words};

pub async fn show(State(service): State<Service>, visitor: Visitor, query: Fields) -> Result<Page> {
    match query.all("job").filter_map(|id| Uuid::try_parse(id).ok()).collect_vec()[..] {
        [first] => choose(&service, &visitor, first).await,
        [first, second] => {
            let (first, second) =
                tokio::try_join!(service.report(&visitor.user, first), service.report(&visitor.user, second))?;
            Ok(side_by_side([first, second]))
        }
        _ => Err(Error::new(Code::BadRequest, "Go back, and tick exactly two jobs.")),
    }
}

async fn choose(service: &Service, visitor: &Visitor, first: Uuid) -> Result<Page> {
    let job = service.await_job(&visitor.user, first, Duration::ZERO).await?;
    let (project, analysis, state) = (Some(job.project), Some(job.analysis.clone()), Some(JobState::Succeeded));
    let mut others =
        service.jobs(&visitor.user, &JobFilter { project, analysis, state, ..Default::default() }).await?.items;
    others.retain(|other| other.id != first);
    let body = html! {
        @if others.is_empty() {
            div.card {
                (parts::empty(
                    "This is the project's only finished job of this analysis. Run it again with changes first."
                ))
            }
        } @else {
            form.card action="jobs/compare" {
                input type="hidden" name="job" value=(first);
                div.row { button.small { "Compare" } span.help { "Tick one job." } }
                (super::list(&others, true))
            }
        }
    };
    Ok(under(&job, Page::new("Compare with which job?", body))
        .crumb(words::title(&job.analysis), format!("jobs/{first}")))
}

fn side_by_side(reports: [Report; 2]) -> Page {
    let figures =
        reports.iter().flat_map(|report| &report.exhibits).filter(|own| matches!(own.shown, Shown::Figure(_)));
    let body = html! {
        div.columns {
            @for (Report { job, .. }, letter) in reports.iter().zip(["A", "B"]) {
                div.stack {
                    h2 {
                        (letter) ": " a href={ "jobs/" (job.id) } {
                            (words::title(&job.analysis))
                        } " " span.help {
                            (parts::time(job.created_at))
                        }
                    }
                    @if job.finding.is_some() { (report::finding(job)) } @else { p { (parts::state(job.state)) } }
                }
            }
        }
        section.card.stack { h2 { "What differs" } (differences([&reports[0].job, &reports[1].job])) }
        @for name in figures.map(|exhibit| &exhibit.artifact.name).unique() {
            div.columns {
                @for (Report { job, exhibits, .. }, letter) in reports.iter().zip(["A", "B"]) {
                    div {
                        @if let Some(exhibit) = exhibits.iter().find(|exhibit| exhibit.artifact.name == *name) {
                            p.eyebrow { (letter) }
                            (report::figure(job, exhibit, Medium::Page { focus: "" }))
                        }
                    }
                }
            }
        }
    };
    let lead = "A gap between two scores is not a test of their difference, and the better of several tries flatters.";
    Page::new("Two jobs compared", body).lead(lead).crumb("Jobs", "jobs").in_project(reports[0].job.project)
}

fn differences(jobs: [&Job; 2]) -> Html {
    let sides = jobs.map(|job| {
        let (name, version) = (job.dataset_name.as_deref().unwrap_or_default(), job.dataset_version.unwrap_or(1));
        let mut side = job.params.clone();
        side.retain(|_, value| !schema::is_nothing(value));
        side.shift_insert(0, "dataset".into(), format!("{name}, version {version}").into());
        side
    });
    let is_other_data = |name: &str| name == "dataset" && jobs[0].dataset != jobs[1].dataset;
    let names = sides.iter().flat_map(|side| side.keys()).unique();
    let differing =
        names.filter(|name| sides[0].get(*name) != sides[1].get(*name) || is_other_data(name)).collect_vec();
    let text = |value: Option<&Value>| match value {
        None => "–".into(),
        Some(value) if value.is_array() || value.get("min").is_some_and(Value::is_number) => schema::listed(value),
        Some(value) => schema::plain(value),
    };
    let rows = html! {
        @for name in &differing {
            tr { th scope="row" { (words::title(name)) } @for side in &sides { td { (text(side.get(*name))) } } }
        }
    };
    if differing.is_empty() {
        html! { p.muted { "They have the same data and parameters." } }
    } else {
        parts::table("Differences", &["Setting", "A", "B"], rows)
    }
}
