//! The list of schedules, and the forms that make and change one.

use std::time::Duration;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use maud::{Html, html};
use uuid::Uuid;

use super::history::{status, timetable, under};
use super::tick;
use crate::error::{Code, Error, Result};
use crate::json;
use crate::service::Service;
use crate::service::portals::{ScheduleChange, ScheduleRequest, Timetable};
use crate::store::{Job, Role, Schedule, ScheduleFilter};
use crate::web::frame::Labelled;
use crate::web::{Fields, Form, Page, Path, Visitor, jobs, parts, see};

const CRON_HELP: &str = "Minute, hour, day, month and weekday. `0 3 * * *` is 03:00 every night, and `0 7 * * MON` is \
    07:00 on Mondays.";

pub async fn list(State(service): State<Service>, visitor: Visitor, query: Fields) -> Result<Page> {
    let filter =
        ScheduleFilter { project: Some(visitor.project.id), cursor: query.parsed("cursor")?, ..Default::default() };
    let found = service.schedules(&visitor.user, &filter).await?;
    let body = html! {
        section.card {
            @if found.items.is_empty() { (parts::empty("No schedules yet. Open a finished job, and choose Repeat nightly under More.")) }
            @else {
                ul.items {
                    @for schedule in &found.items {
                        li {
                            div {
                                a href={ "schedules/" (schedule.id) } { (schedule.name) } " " (status(schedule))
                                @if let Some(summary) = &schedule.summary { p { (summary) } }
                                p.muted { (timetable(schedule)) }
                            }
                        }
                    }
                }
            }
        }
        (parts::pager("schedules", &query, found.next))
    };
    Ok(Page::new("Schedules", body).lead("Each fetches its data again, and analyses it if anything has changed."))
}

fn controls(form: Form) -> Html {
    let zones = chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name().to_owned()).collect_vec();
    html! {
        (form.summary_unless(&["name", "cron", "time_zone", "params"]))
        (form.text("name", "Name", ""))
        (form.text("cron", "When", CRON_HELP))
        (form.input(Labelled { name: "time_zone", label: "Time zone", help: "Such as `Europe/Berlin`." }, "", Some(&zones)))
        (form.area("params", "Parameters", "JSON. Whatever is left out is chosen afresh for each version of the data."))
    }
}

async fn job_to_repeat(service: &Service, visitor: &Visitor, id: Uuid) -> Result<(Job, Uuid)> {
    let job = service.await_job(&visitor.user, id, Duration::ZERO).await?;
    visitor.require(job.project, Role::Editor)?;
    let dataset = job.dataset.ok_or_else(|| Error::new(Code::Conflict, "Only an analysis can be repeated."))?;
    Ok((job, dataset))
}

fn making_page(job: &Job, form: Form) -> Page {
    let body = html! {
        form.card.stack method="post" action={ "jobs/" (job.id) "/schedule" } {
            (controls(form))
            div { button.primary { "Make the schedule" } }
        }
    };
    let page =
        Page::new("Repeat this analysis", body).lead("It runs once now, and then whenever the data has changed.");
    jobs::under(job, page.narrow().refused(form.error))
}

pub async fn ask_to_make(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Page> {
    let ((job, _), mut fields) = (job_to_repeat(&service, &visitor, id).await?, Fields::default());
    fields.add("name", format!("{} of {}", job.analysis, job.dataset_name.as_deref().unwrap_or_default()));
    fields.add("cron", Timetable::NIGHTLY);
    fields.add("time_zone", "UTC");
    fields.add("params", serde_json::to_string(&service.requested_params(&visitor.user, id).await?)?);
    Ok(making_page(&job, Form::new(&fields, None)))
}

pub async fn make(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    fields: Fields,
) -> Result<Response> {
    let (job, dataset) = job_to_repeat(&service, &visitor, id).await?;
    let made = async {
        let ScheduleChange { params, cron, time_zone, name, .. } = sent(&fields)?;
        let request = ScheduleRequest { analysis: job.analysis.clone(), dataset, params, cron, time_zone, name };
        service.make_schedule(&visitor.user, request, None).await
    };
    match made.await {
        Ok(schedule) => run(State(service), visitor, Path(schedule.id)).await,
        Err(error) => Ok(making_page(&job, Form::new(&fields, Some(&Form::mendable(error)?))).into_response()),
    }
}

fn sent(fields: &Fields) -> Result<ScheduleChange> {
    Ok(ScheduleChange {
        params: Some(json::parse_object("params", fields.text("params"))?),
        cron: fields.parsed("cron")?,
        time_zone: fields.parsed("time_zone")?,
        name: fields.parsed("name")?,
        paused: Some(fields.text("paused") == "yes"),
    })
}

pub async fn run(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    service.run_schedule(&visitor.user, id, Duration::from_secs(3), None).await.map(|_| see(format!("schedules/{id}")))
}

async fn editable(service: &Service, visitor: &Visitor, id: Uuid) -> Result<Schedule> {
    let schedule = service.schedule(&visitor.user, id).await?;
    visitor.require(schedule.project, Role::Editor).map(|()| schedule)
}

fn settings_page(schedule: &Schedule, form: Form) -> Page {
    let body = html! {
        form.card.stack method="post" action={ "schedules/" (schedule.id) "/settings" } {
            (controls(form))
            (tick("paused", "Paused", form.fields.text("paused") == "yes"))
            div.row { button.primary { "Save" } a.button href={ "schedules/" (schedule.id) "/delete" } { "Delete" } }
        }
    };
    under(schedule, Page::new("Settings", body).narrow().refused(form.error))
}

pub async fn settings(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Page> {
    let (schedule, mut fields) = (editable(&service, &visitor, id).await?, Fields::default());
    fields.add("name", &schedule.name);
    fields.add("cron", &schedule.cron);
    fields.add("time_zone", &schedule.time_zone);
    fields.add("params", serde_json::to_string(&schedule.params)?);
    fields.add("paused", if schedule.paused { "yes" } else { "" });
    Ok(settings_page(&schedule, Form::new(&fields, None)))
}

pub async fn change(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    fields: Fields,
) -> Result<Response> {
    let schedule = editable(&service, &visitor, id).await?;
    Ok(match async { service.change_schedule(&visitor.user, id, sent(&fields)?).await }.await {
        Ok(_) => see(format!("schedules/{id}")),
        Err(error) => settings_page(&schedule, Form::new(&fields, Some(&Form::mendable(error)?))).into_response(),
    })
}

pub async fn ask_to_delete(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Page> {
    let (schedule, back) = (editable(&service, &visitor, id).await?, format!("schedules/{id}"));
    let consequences = html! { p { "Its history and its count of looks are erased. Its jobs and the dataset stay." } };
    let body = parts::confirmation(&format!("{back}/delete"), "Delete for good", &back, consequences);
    Ok(under(&schedule, Page::new("Delete this schedule?", body).narrow()))
}

pub async fn delete(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    service.delete_schedule(&visitor.user, id).await.map(|()| see("schedules"))
}
