//! A dataset's page: what was understood, and what can be done with it.

use std::collections::BTreeMap;

use axum::extract::State;
use bytesize::ByteSize;
use itertools::Itertools;
use maud::{Html, html};
use uuid::Uuid;

use super::upload::more_files_form;
use super::{counts, kind_of};
use crate::analysis;
use crate::dataset::{LeftOut, Table};
use crate::error::Result;
use crate::import::Audit;
use crate::service::{Service, Suggestion, gaze_of, in_url};
use crate::store::{DatasetVersion, JobFilter, Role};
use crate::web::{Fields, Form, Page, Path, Visitor, jobs, parts, portals, words};

const PREVIEW_ROWS: usize = 8;
const MOST_FILES: usize = 50;
const MOST_COLUMNS: usize = 14;
const NOTES_IN_VIEW: usize = 3;
/// Reasons for which a tracker's rows are left out although nothing is wrong with them.
const ROUTINE: [&str; 11] = [
    "calibration",
    "empty_row",
    "further_row_of_a_fixation",
    "further_row_of_an_event",
    "message_or_other_event",
    "no_stimulus_shown",
    "not_a_fixation",
    "not_from_the_eye_tracker",
    "other_eye",
    "raw_sample",
    "trackers_fixation",
];

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    query: Fields,
) -> Result<Page> {
    let (dataset, data) = service.open_dataset(&visitor.user, id, query.number("version")?).await?;
    let suggestions = service.suggestions(&visitor.user, id, Some(dataset.version)).await?;
    let jobs = service
        .jobs(&visitor.user, &JobFilter { dataset: Some(id), limit: Some(5), ..Default::default() })
        .await?
        .items;
    let (may_run, is_latest) = (visitor.may(dataset.project, Role::Editor), dataset.version == dataset.latest_version);
    let may_change = may_run && is_latest;
    let has_unread_samples = dataset.contents.audit.iter().any(|audit| audit.left_out.0.contains_key("raw_sample"));
    let link = |part: &str| format!("api/v1/datasets/{id}/{part}?version={}", dataset.version);
    let body = html! {
        @if !is_latest {
            p.notice {
                "This is an earlier version. "
                a href={ "datasets/" (id) } { "The latest is " (dataset.latest_version) } "."
            }
        }
        div.columns {
            section.card.stack {
                (parts::tiles(counts(&dataset).map(|(name, count)| (words::title(name), words::number(count)))))
                div.titled {
                    h2 { "What was understood" }
                    @if may_change { a href={ "datasets/" (id) "/reading" } { "Correct it" } }
                }
                @if let Some(audit) = &dataset.contents.audit { (account(audit)) }
            }
            figure.card.tall {
                div.paper { img src=(link("picture.svg")) alt="A picture of the data, whose first rows follow below"; }
            }
        }
        @if may_run {
            h2 { "Ask a question" }
            div.offers { @for suggestion in suggestions.iter() { (offer(&dataset, suggestion)) } }
            @if may_change && has_unread_samples {
                p.help {
                    "The files also hold raw samples. To find the fixations in them afresh, "
                    a href={ "datasets/" (id) "/reading?kind=samples" } { "read them as samples" } "."
                }
            }
        }
        @if !jobs.is_empty() {
            section.card {
                div.titled { h2 { "Jobs" } a href={ "jobs?dataset=" (id) } { "All jobs on this dataset" } }
                (jobs::list(&jobs, false))
            }
        }
        section.card.stack {
            div.titled { h2 { "The first rows" } a href=(link("data.csv")) { "Download the tidy table" } }
            (preview(data.table()))
        }
        @if let Some(source) = &dataset.contents.source { (portals::source(source)) }
        div.columns {
            (files(&dataset))
            @if may_change { (more_files_form(&dataset, Form::new(&Fields::default(), None))) }
        }
    };
    let actions = html! {
        @if may_change && gaze_of(&data).is_some() { a.button href={ "datasets/" (id) "/regions" } { "Draw regions" } }
        @if may_change { a.button href={ "datasets/" (id) "/delete" } { "Delete" } }
    };
    let lead = html! { (kind_of(&dataset)) " · version " (dataset.version) " · " (parts::time(dataset.created_at)) };
    Ok(Page::new(&dataset.name, body)
        .lead(lead)
        .actions(actions)
        .crumb("Datasets", "datasets")
        .in_project(dataset.project))
}

fn account(audit: &Audit) -> Html {
    let columns = audit.files.iter().flat_map(|file| &file.columns);
    let columns = columns.unique_by(|column| (&column.column, &column.meaning, &column.unit)).collect_vec();
    let (same, columns): (Vec<_>, Vec<_>) =
        columns.into_iter().partition(|column| column.column == column.meaning && column.unit.is_none());
    let rows = html! {
        @for column in &columns {
            tr { td { (column.column) } td { (column.meaning) } td { (column.unit.as_deref().unwrap_or_default()) } }
        }
    };
    let table = html! { div.data { (parts::table("Columns", &["Your column", "Read as", "Unit"], rows)) } };
    let notes = |notes: &[String]| html! { ul.help { @for note in notes { li { (words::prose(note)) } } } };
    let (routine, doubtful): (BTreeMap<_, _>, _) =
        audit.left_out.0.clone().into_iter().partition(|(reason, _)| ROUTINE.contains(&reason.as_str()));
    let (first, rest) = audit.notes.split_at(audit.notes.len().min(NOTES_IN_VIEW));
    html! {
        p {
            "Read as " (audit.format) ". "
            @if audit.rows_kept == audit.rows_read { "Every row was kept." }
            @else {
                (words::number(audit.rows_kept as f64)) " of " (words::counted(audit.rows_read, "row")) " were kept."
            }
        }
        @if !doubtful.is_empty() { p.notice { "Left out: " (LeftOut(doubtful)) "." } }
        @if !routine.is_empty() { p.help { "Passed over, as is usual: " (LeftOut(routine)) "." } }
        @if columns.len() > MOST_COLUMNS {
            details.fold { summary { (words::counted(columns.len(), "column")) } (table) }
        }
        @else if !columns.is_empty() { (table) }
        @if !same.is_empty() {
            p.help.clamped { "Kept under their own names: " (same.iter().map(|column| &column.column).join(", ")) "." }
        }
        @if !first.is_empty() { (notes(first)) }
        @if !rest.is_empty() { details.fold { summary { (words::counted(rest.len(), "more note")) } (notes(rest)) } }
    }
}

fn offer(dataset: &DatasetVersion, Suggestion { analysis: name, params, error }: &Suggestion) -> Html {
    let link = format!("datasets/{}/analyses/{name}?version={}", dataset.id, dataset.version);
    let label = params.as_ref().and_then(|params| params.get("label")?.as_str()).filter(|label| *label != "none");
    let about = html! { span.unseen { " " (words::title(name)) } };
    html! {
        form.card method="post" action=(link) {
            p.eyebrow { (words::title(name)) }
            h3 { (analysis::find(name).map_or("", |entry| entry.summary)) }
            @if let Some(label) = label { p.help { "With the labels in the column " code { (label) } "." } }
            @if let Some(error) = error { p.help.clamped { (words::prose(&words::without_parameter(error))) } }
            div.row {
                @if error.is_none() { button.primary { "Run" (about) } }
                a.button href=(link) { "Set up" (about) }
            }
        }
    }
}

fn preview(table: &Table) -> Html {
    let header = table.columns.iter().map(|column| column.name.clone()).collect();
    let row = |row| table.columns.iter().map(|column| column.text(row).into()).collect();
    parts::grid(
        "The first rows",
        &[header].into_iter().chain((0..table.rows().min(PREVIEW_ROWS)).map(row)).collect_vec(),
    )
}

fn files(DatasetVersion { id, version, latest_version, sha256, contents, .. }: &DatasetVersion) -> Html {
    let rows = html! {
        @for file in contents.files.iter().take(MOST_FILES) {
            tr {
                td {
                    a href={ "api/v1/datasets/" (id) "/files/" (in_url(&file.name)) "?version=" (version) } {
                        (file.name)
                    }
                }
                td { (ByteSize(file.size as u64)) }
                @let is_imported = contents.source.as_ref().is_some_and(|source| source.has(&file.sha256));
                td { @if is_imported { "The source" } @else { (file.version) } }
            }
        }
    };
    html! {
        section.card.stack {
            h2 { "Files" }
            div.data { (parts::table("Files", &["Name", "Size", "From version"], rows)) }
            @if contents.files.len() > MOST_FILES { p.help { "And " (contents.files.len() - MOST_FILES) " more." } }
            @if *latest_version > 1 {
                div.row {
                    @if *version > 1 { a href={ "datasets/" (id) "?version=" (version - 1) } { "The version before" } }
                    @if version < latest_version {
                        a href={ "datasets/" (id) "?version=" (version + 1) } { "The version after" }
                    }
                }
            }
            p.help { "SHA-256 " (sha256) }
        }
    }
}
