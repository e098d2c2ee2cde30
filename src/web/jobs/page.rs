//! A job's page: its progress, and then its report.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use chrono::Utc;
use maud::{Html, html};
use uuid::Uuid;

use super::report::{self, Medium};
use super::under;
use crate::analysis;
use crate::error::{Error, Result};
use crate::json::Object;
use crate::service::{Drawing, Report, Service, Shown, in_url};
use crate::store::{Job, JobState, Role};
use crate::web::schema::{Control, Setting};
use crate::web::{Fields, Form, Page, Path, Visitor, datasets, parts, portals, see, words};

const BETWEEN_UPDATES: Duration = Duration::from_millis(500);
/// The parameters that an analysis has if it can draw its figures again for part of the data.
const FOCUS: [&str; 2] = ["stimulus", "participant"];

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    query: Fields,
) -> Result<Response> {
    let report = service.report(&visitor.user, id).await?;
    let (job, may_edit) = (&report.job, visitor.may(report.job.project, Role::Editor));
    if let Some(page) = portals::transferred(job) {
        return Ok(page);
    }
    let body = match job.state {
        JobState::Succeeded => {
            let (chooser, focus) = focus(&service, &visitor, &report, &query).await?;
            html! {
                (report::finding(job))
                (chooser)
                (report::exhibits(&report, Medium::Page { focus: &focus }))
                @if report.can_predict { (prediction_form(id)) }
                (report::details(job))
            }
        }
        JobState::Queued | JobState::Running => html! {
            section.card.stack {
                div #progress .stack data-source={ "jobs/" (id) "/progress" } { (progress_of(job)) }
                div.titled {
                    p.help { "You can leave this page. The report will be here, and under Jobs." }
                    @if may_edit { (parts::post_button(&format!("jobs/{id}/cancel"), "Cancel the job")) }
                }
            }
        },
        JobState::Cancelled => {
            html! { p.notice { "This job was cancelled, so it has no result." } (report::details(job)) }
        }
        JobState::Failed => html! {
            p.notice.bad { "This job failed. " (words::prose(job.error.as_ref().map_or("", |error| &error.detail))) }
            (report::details(job))
        },
    };
    let page = under(job, Page::new(words::title(&job.analysis), body).actions(actions(job, may_edit)));
    let page = page.lead(analysis::find(&job.analysis).map_or("", |entry| entry.summary));
    Ok(if job.state.has_ended() { page } else { page.refreshing() }.into_response())
}

fn actions(job: &Job, may_edit: bool) -> Html {
    let (id, has_report) = (job.id, job.state == JobState::Succeeded);
    html! {
        @if let Some(dataset) = job.dataset.filter(|_| may_edit && job.state.has_ended()) {
            a.button href={ "datasets/" (dataset) "/analyses/" (job.analysis) "?from=" (id) } {
                "Run again with changes"
            }
        }
        @if has_report { a.button.primary href={ "api/v1/jobs/" (id) "/report.html" } { "Save the report" } }
        @if has_report || may_edit {
            details.menu.end {
                summary.button { "More" }
                div {
                    @if has_report {
                        a href={ "jobs/compare?job=" (id) } { "Compare with another job" }
                        a href={ "api/v1/jobs/" (id) "/result" } download="result.json" {
                            "Download the result as JSON"
                        }
                        a href={ "api/v1/jobs/" (id) "/crate.zip" } { "Download all that reproduces it" }
                        @if may_edit {
                            a href={ "jobs/" (id) "/schedule" } { "Repeat nightly" }
                            a href={ "jobs/" (id) "/deposit" } { "Deposit at a portal" }
                        }
                    }
                    @if may_edit { a href={ "jobs/" (id) "/delete" } { "Delete the job" } }
                }
            }
        }
    }
}

fn prediction_form(job: Uuid) -> Html {
    let help = "See what this job's model makes of a file like the one that it learnt from. The file is not stored.";
    html! {
        form method="post" enctype="multipart/form-data" action={ "jobs/" (job) "/predict" } {
            (datasets::drop_zone("Predict for a new file", help, "Predict"))
        }
    }
}

/// The form that picks a stimulus or a participant for the figures, and the query that draws them so.
async fn focus(service: &Service, visitor: &Visitor, report: &Report, query: &Fields) -> Result<(Html, String)> {
    let job = &report.job;
    let figure = report.exhibits.iter().find(|exhibit| matches!(exhibit.shown, Shown::Figure(_)));
    let (Some(figure), Some(dataset), true) =
        (figure, job.dataset, FOCUS.iter().all(|key| job.params.contains_key(*key)))
    else {
        return Ok(Default::default());
    };
    let (_, data) = service.open_dataset(&visitor.user, dataset, job.dataset_version).await?;
    let [stimulus, participant] = FOCUS.map(|key| Some(query.exact(key).to_owned()).filter(|name| !name.is_empty()));
    let asked = FOCUS.iter().zip([&stimulus, &participant]).filter_map(|(key, name)| Some((key, name.as_ref()?)));
    let asked: String = asked.map(|(key, name)| format!("&{key}={}", in_url(name))).collect();
    let mut error: Option<Error> = None;
    if !asked.is_empty() {
        let (name, drawing) = (format!("{}.svg", figure.artifact.name), Drawing { width: None, stimulus, participant });
        error = service.artifact(&visitor.user, job.id, &name, drawing).await.err().map(Form::mendable).transpose()?;
    }
    let form = Form::new(query, error.as_ref());
    let chooser = html! {
        (form.summary_unless(&FOCUS))
        form.filters action={ "jobs/" (job.id) } {
            @for key in FOCUS {
                @let control = Control::among_values(&data, key).unwrap_or(Control::Text);
                (Setting::new(None, key, control).show(form, &Object::new()))
            }
            button { "Draw the figures" }
        }
    };
    Ok((chooser, if error.is_none() { asked.replacen('&', "?", 1) } else { String::new() }))
}

fn progress_of(job: &Job) -> Html {
    let fraction = job.progress.fraction;
    let elapsed = job.started_at.map_or(0.0, |start| (Utc::now() - start).as_seconds_f64());
    html! {
        div.titled {
            h2 {
                @if job.state == JobState::Queued {
                    "Waiting for a worker"
                } @else {
                    (words::capitalised(&job.progress.stage))
                }
            }
            p.muted {
                (format!("{:.0}%", 100.0 * fraction))
                // Any sooner, and the guess would be wild.
                @if fraction > 0.0 && elapsed > 1.0 {
                    " · about " (words::duration((elapsed * (1.0 - fraction) / fraction).max(10.0))) " left"
                }
            }
        }
        progress value=(fraction) aria-label="Progress" {}
    }
}

/// For the script: the next state of the bar, or nothing once the job has ended.
pub async fn progress(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    let job = service.await_job(&visitor.user, id, BETWEEN_UPDATES).await?;
    Ok(if job.state.has_ended() { StatusCode::NO_CONTENT.into_response() } else { progress_of(&job).into_response() })
}

pub async fn cancel(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    service.cancel_job(&visitor.user, id).await.map(|_| see(format!("jobs/{id}")))
}

pub async fn ask_to_delete(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Page> {
    let job = service.await_job(&visitor.user, id, Duration::ZERO).await?;
    visitor.require(job.project, Role::Editor)?;
    let consequences =
        html! { p { "Its report, figures, tables and model are erased for everyone. The dataset stays." } };
    let body =
        parts::confirmation(&format!("jobs/{id}/delete"), "Delete for good", &format!("jobs/{id}"), consequences);
    Ok(under(&job, Page::new("Delete this job?", body).narrow()))
}

pub async fn delete(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    service.delete_job(&visitor.user, id).await.map(|_| see("jobs"))
}
