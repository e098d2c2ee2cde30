//! The pages of imports, deposits, schedules, portal keys and webhooks.

mod connections;
mod deposit;
mod history;
mod import;
mod schedules;

use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use maud::{Html, html};
use serde_json::Value;

use super::{Page, Routes, parts, see, words};
use crate::portal::Source;
use crate::store::Job;

pub fn routes() -> Routes {
    vec![
        ("/import", get(import::show).post(import::list)),
        ("/import/files", post(import::submit)),
        ("/jobs/{id}/deposit", get(deposit::show).post(deposit::submit)),
        ("/jobs/{id}/schedule", get(schedules::ask_to_make).post(schedules::make)),
        ("/schedules", get(schedules::list)),
        ("/schedules/{id}", get(history::show)),
        ("/schedules/{id}/run", post(schedules::run)),
        ("/schedules/{id}/settings", get(schedules::settings).post(schedules::change)),
        ("/schedules/{id}/delete", get(schedules::ask_to_delete).post(schedules::delete)),
        ("/connections", get(connections::show)),
        ("/connections/keys", post(connections::set_key)),
        ("/connections/keys/{id}/delete", post(connections::delete_key)),
        ("/connections/webhooks", post(connections::make_webhook)),
        ("/connections/webhooks/{id}", get(connections::deliveries)),
        ("/connections/webhooks/{id}/test", post(connections::test_webhook)),
        ("/connections/webhooks/{id}/delete", post(connections::delete_webhook)),
    ]
}

/// What an import or a deposit has made. None for any other job, and for one that has not succeeded.
pub fn transferred(job: &Job) -> Option<Response> {
    let result: Value = serde_json::from_str(job.result.as_ref().filter(|_| job.dataset.is_none())?.get()).ok()?;
    if let Some(dataset) = result["dataset"].as_str() {
        return Some(see(format!("datasets/{dataset}")));
    }
    let (url, is_published) = (result["url"].as_str()?, result["published"] == true);
    let body = html! {
        section.card.stack {
            p.notice.good { (job.finding.as_ref().map_or("", |finding| &finding.sentence)) }
            @if !is_published { p { "Nobody else can see a draft. Look it over at the portal, and publish it there." } }
            div.row {
                a.button.primary href=(url) rel="noreferrer" { "Open it at the portal" }
                @if let Some(id) = job.params["job"].as_str() { a.button href={ "jobs/" (id) } { "Back to the report" } }
            }
            h2 { "Files" }
            ul { @for name in result["files"].as_array().into_iter().flatten().filter_map(Value::as_str) { li { (name) } } }
        }
    };
    Some(Page::new("Deposited", body).crumb("Jobs", "jobs").in_project(job.project).into_response())
}

/// Where a dataset came from.
pub fn source(source: &Source) -> Html {
    html! {
        section.card.stack {
            h2 { "Source" }
            (facts(source))
            @if !source.left_out.is_empty() {
                details.fold {
                    summary { (words::counted(source.left_out.len(), "file")) " of the record not imported" }
                    ul { @for name in source.left_out.iter().take(200) { li { (name) } } }
                }
            }
        }
    }
}

fn facts(source: &Source) -> Html {
    // A portal wrote this address, and a link must not run a script.
    let is_link = ["https://", "http://"].iter().any(|scheme| source.url.starts_with(scheme));
    let checked = source.files.iter().filter(|file| file.checksum.is_some()).count();
    html! {
        dl.facts {
            dt { (source.address.portal.title()) }
            dd { @if is_link { a href=(source.url) rel="noreferrer" { (source.title) } } @else { (source.title) } }
            @if let Some(version) = &source.version { dt { "Version" } dd { (version) } }
            dt { "Licence" } dd { (source.licence.as_deref().unwrap_or("None is stated")) }
            dt { "Cite as" } dd { (source.citation) }
            @if !source.files.is_empty() {
                dt { "Fetched" } dd { (parts::time(source.retrieved_at)) }
                dt { "Checksums" }
                dd {
                    @if checked == 0 { "The source publishes none" }
                    @else { "Verified for " (checked) " of " (words::counted(source.files.len(), "file")) }
                }
            }
        }
    }
}

/// The lines of a text area that are not blank.
fn lines(text: &str) -> Vec<String> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
}

fn tick(name: &str, text: &str, is_ticked: bool) -> Html {
    html! { div.ticks { label { input type="checkbox" name=(name) value="yes" checked[is_ticked]; (text) } } }
}
