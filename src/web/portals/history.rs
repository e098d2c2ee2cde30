//! A schedule's page: where the finding stands, its trend, and every run.

use axum::extract::State;
use maud::{Html, html};
use uuid::Uuid;

use crate::error::Result;
use crate::service::Service;
use crate::service::portals::{Timetable, figure_name};
use crate::store::{Role, Run, RunChanges, RunOutcome, Schedule};
use crate::web::{Fields, Page, Path, Visitor, parts, words};

pub fn under(schedule: &Schedule, page: Page) -> Page {
    page.crumb("Schedules", "schedules")
        .crumb(&schedule.name, format!("schedules/{}", schedule.id))
        .in_project(schedule.project)
}

pub fn status(schedule: &Schedule) -> Html {
    html! {
        @if schedule.running { span.badge.running { "Running" } }
        @else if schedule.last_outcome == Some(RunOutcome::Failed) { span.badge.failed { "The last run failed" } }
        @if schedule.paused { " " span.badge { "Paused" } }
    }
}

pub fn timetable(schedule: &Schedule) -> Html {
    html! {
        @if let Ok(timetable) = Timetable::new(&schedule.cron, &schedule.time_zone) {
            (timetable.in_words())
            @if let Some(next) = schedule.next_run_at {
                " · next on " (next.with_timezone(&timetable.zone).format("%-d %b %Y, %H:%M").to_string())
            }
        }
    }
}

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    query: Fields,
) -> Result<Page> {
    let (user, here) = (&visitor.user, format!("schedules/{id}"));
    let schedule = service.schedule(user, id).await?;
    let runs = service.runs(user, id, None, query.parsed("cursor")?, Some(30)).await?;
    let latest = service.runs(user, id, Some(RunOutcome::Ran), None, Some(1)).await?.items.pop();
    let rows = html! { @for run in &runs.items { (row(run)) } };
    let body = html! {
        @if schedule.running { p.notice { "A run is under way. " a href=(here) { "Look again" } } }
        @else if let Some(error) = runs.items.first().and_then(|run| run.error.as_ref()).filter(|_| query.text("cursor").is_empty()) {
            p.notice.bad { "The last run failed, and the data from before it is kept. " (words::prose(&error.detail)) }
        }
        @if let Some(Run { changes: Some(changes), job, created_at, .. }) = &latest {
            section.card.stack {
                div.titled {
                    h2 { "The latest analysis, " (parts::time(*created_at)) }
                    @if let Some(job) = job { a href={ "jobs/" (job) } { "Open its report" } }
                }
                p.sentence { (changes.summary) }
                (comparison(changes))
            }
            figure.card {
                div.paper { img src={ "api/v1/" (here) "/trend.svg" } alt="The headline figures of each analysis so far"; }
                figcaption {
                    p { "The headline figures of each analysis so far." }
                    div.row { @for ending in ["png", "svg", "csv"] { a href={ "api/v1/" (here) "/trend." (ending) } download { (ending.to_uppercase()) } } }
                }
            }
        }
        section.card.stack {
            h2 { "Runs" }
            @if runs.items.is_empty() { (parts::empty("None has ended yet.")) }
            @else { (parts::table("Runs", &["When", "Outcome", "What happened"], rows)) }
        }
        (parts::pager(&here, &query, runs.next))
    };
    let actions = html! {
        a.button href={ "datasets/" (schedule.dataset) } { "The dataset" }
        @if visitor.may(schedule.project, Role::Editor) {
            a.button href={ (here) "/settings" } { "Settings" }
            (parts::post_button(&format!("{here}/run"), "Run now"))
        }
    };
    let page =
        Page::new(&schedule.name, body).lead(html! { (timetable(&schedule)) " " (status(&schedule)) }).actions(actions);
    let page = page.crumb("Schedules", "schedules").in_project(schedule.project);
    Ok(if schedule.running { page.refreshing() } else { page })
}

fn comparison(changes: &RunChanges) -> Html {
    let counts = [("participants", &changes.participants), ("rows", &changes.rows)];
    let shifts = changes.figures.iter().map(|(name, shift)| (name.as_str(), shift)).chain(counts);
    let rows = html! {
        @for (name, shift) in shifts.filter(|(_, shift)| shift.before.or(shift.after).is_some()) {
            tr {
                th scope="row" { (figure_name(name)) }
                @for value in [shift.before, shift.after] { td { (value.map_or("–".into(), |value| words::measure(name, value))) } }
            }
        }
    };
    html! {
        (parts::table("Before and after", &["Figure", "Before", "Now"], rows))
        @for (verb, names) in [("Added", &changes.participants_added), ("Removed", &changes.participants_removed)] {
            @if !names.is_empty() {
                p { (verb) ": " (names[..names.len().min(50)].join(", ")) @if names.len() > 50 { ", …" } }
            }
        }
        @if changes.look.is_some() {
            p.help {
                "Every test of a growing study is another chance of a false discovery. So each look needs a smaller "
                "p-value than the last, and all of them together keep to 5%. A job's own report knows only of its own look."
            }
        }
    }
}

fn row(run: &Run) -> Html {
    let (class, outcome, text) = match run.outcome {
        Some(RunOutcome::Ran) => ("succeeded", "Ran", run.changes.as_ref().map_or("", |changes| &changes.summary)),
        Some(RunOutcome::Unchanged) => ("", "Unchanged", "There was nothing new to analyse."),
        Some(RunOutcome::Skipped) => ("", "Skipped", "The run before it had not ended."),
        _ => ("failed", "Failed", run.error.as_ref().map_or("", |error| &error.detail)),
    };
    html! {
        tr {
            td { (parts::time(run.created_at)) }
            td { span class={ "badge " (class) } { (outcome) } }
            td { (words::prose(text)) @if let Some(job) = run.job { " " a href={ "jobs/" (job) } { "The job" } } }
        }
    }
}
