//! The parts of a report. They follow from a job's finding, result and artifacts, whatever its analysis.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use itertools::Itertools;
use maud::{DOCTYPE, Html, html};
use serde_json::Value;
use serde_json::value::RawValue;

use super::values;
use crate::dataset::LeftOut;
use crate::json::Object;
use crate::service::{Exhibit, Report, Shown, in_url};
use crate::store::Job;
use crate::web::{assets, parts, words};

/// Longer parts of a result are for programs, and are among the tables too.
const LONGEST_SHOWN: usize = 4000;
/// Past this many, a page folds the later ones away, or the methods paragraph would be hard to find.
const MOST_FIGURES: usize = 6;

#[derive(Clone, Copy)]
pub enum Medium<'a> {
    /// `focus` is a query for the figures.
    Page {
        focus: &'a str,
    },
    File,
}

/// The result's short parts.
fn brief(job: &Job) -> Object {
    let all: Option<IndexMap<String, &RawValue>> =
        job.result.as_ref().and_then(|all| serde_json::from_str(all.get()).ok());
    let short = all.into_iter().flatten().filter(|(name, part)| name == "notes" || part.get().len() <= LONGEST_SHOWN);
    short.filter_map(|(name, part)| Some((name, serde_json::from_str(part.get()).ok()?))).collect()
}

pub fn finding(job: &Job) -> Html {
    let (result, finding) = (Value::from(brief(job)), job.finding.clone().unwrap_or_default());
    let mut tiles =
        finding.figures.iter().map(|(name, value)| (words::title(name), words::measure(name, *value))).collect_vec();
    if let (Some(at), Some(interval)) = (finding.figures.get_index_of("accuracy"), result["interval"].as_array()) {
        let ends = interval.iter().filter_map(Value::as_f64).map(|end| words::measure("accuracy", end));
        tiles.insert(at + 1, ("95% interval".into(), ends.format(" to ").to_string()));
    }
    let left_out: LeftOut = serde_json::from_value(result["left_out"].clone()).unwrap_or_default();
    html! {
        section.card.stack.finding {
            p.sentence { (words::prose(&finding.sentence)) }
            (parts::tiles(tiles.into_iter()))
            @for note in result["notes"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                p.notice { (words::prose(note)) }
            }
            @if left_out.total() > 0 { p.help { "Left out: " (left_out) "." } }
        }
    }
}

pub fn figure(job: &Job, Exhibit { artifact, shown }: &Exhibit, medium: Medium) -> Html {
    let Shown::Figure(svg) = shown else { return html! {} };
    let link = |format: &str| match medium {
        Medium::Page { focus } => {
            format!("api/v1/jobs/{}/artifacts/{}.{format}{focus}", job.id, in_url(&artifact.name))
        }
        Medium::File => {
            format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(svg.as_deref().unwrap_or_default()))
        }
    };
    let image = html! { img src=(link("svg")) alt={ "Figure: " (words::title(&artifact.name)) }; };
    html! {
        figure.card {
            @if let Medium::Page {
                ..
            } = medium {
                a.paper href=(link("svg")) { (image) }
            } @else {
                div.paper { (image) }
            }
            figcaption {
                p { (words::prose(&artifact.caption)) }
                @if let Medium::Page { .. } = medium {
                    div.row {
                        @for format in ["png", "svg"] {
                            a.button.small href=(link(format)) download { (format.to_uppercase()) }
                        }
                    }
                }
            }
        }
    }
}

/// The figures, the methods paragraph and the tables.
pub fn exhibits(Report { job, exhibits, .. }: &Report, medium: Medium) -> Html {
    let (figures, tables): (Vec<_>, Vec<_>) = exhibits.iter().partition(|own| matches!(own.shown, Shown::Figure(_)));
    let is_long = figures.len() > MOST_FIGURES && matches!(medium, Medium::Page { .. });
    let (first, rest) = figures.split_at(if is_long { MOST_FIGURES / 2 } else { figures.len() });
    let gallery = |figures: &[&Exhibit]| html! { div.figures { @for own in figures { (figure(job, own, medium)) } } };
    html! {
        (gallery(first))
        @if is_long { details.card.fold { summary { (words::counted(rest.len(), "more figure")) } (gallery(rest)) } }
        section.card.stack {
            h2 { "Methods, for your paper" }
            div.copyable {
                p { (job.methods.as_deref().unwrap_or_default()) } button.small type="button" hidden { "Copy" }
            }
        }
        @if !tables.is_empty() {
            section.card.stack { h2 { "Tables and files" } @for own in tables { (table(job, own, medium)) } }
        }
    }
}

fn table(job: &Job, Exhibit { artifact, shown }: &Exhibit, medium: Medium) -> Html {
    html! {
        div.exhibit {
            details {
                summary { b { (artifact.name) } " " span.muted { (words::prose(&artifact.caption)) } }
                @if let Shown::Table { rows, is_whole } = shown {
                    (parts::grid(&artifact.name, rows))
                    @if !is_whole { p.help { "These are the first rows. The file has them all." } }
                } @else { p.help { "This file is for a program to load." } }
            }
            @if let Medium::Page { .. } = medium {
                a.button.small href={ "api/v1/jobs/" (job.id) "/artifacts/" (in_url(&artifact.name)) } {
                    "Download" span.unseen { " " (artifact.name) }
                }
            }
        }
    }
}

/// What it takes to check or repeat the job.
pub fn details(job: &Job) -> Html {
    let mut result = brief(job);
    result.shift_remove("notes");
    html! {
        @if !result.is_empty() { details.card.fold { summary { "The result in numbers" } (values::facts(&result)) } }
        details.card.fold { summary { "Parameters" } (values::parameters(&job.params)) }
        p.help {
            "Job " (job.id) ", submitted " (job.created_at.format("%-d %b %Y, %H:%M UTC"))
            @if let Some(ms) = job.timings.get("run_ms") { ", ran for " (words::duration(ms / 1000.0)) }
            " on Scanlab " (job.provenance.scanlab_version) "."
            @if let Some((version, sha256)) = job.dataset_version.zip(job.provenance.dataset_sha256.as_ref()) {
                " Dataset version " (version) ", SHA-256 " (sha256) "."
            }
        }
    }
}

/// It needs no server, and can neither run nor load anything.
pub fn as_one_file(report: &Report) -> String {
    let job = &report.job;
    let title = format!("{} on {}", words::title(&job.analysis), job.dataset_name.as_deref().unwrap_or("no dataset"));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="content-security-policy"
                    content="default-src 'none'; img-src data:; style-src 'unsafe-inline'";
                title { (title) }
                style { (Html::from_already_escaped_const(assets::STYLE)) }
            }
            body { main { h1 { (title) } (finding(job)) (exhibits(report, Medium::File)) (details(job)) } }
        }
    };
    page.into_string()
}
