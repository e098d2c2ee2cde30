//! Small pieces that many pages use.

use chrono::{DateTime, SecondsFormat, Utc};
use maud::{Html, html};
use uuid::Uuid;

use super::Fields;
use super::words::{capitalised, counted};
use crate::store::JobState;

/// How long ago, which needs no time zone.
pub fn time(at: DateTime<Utc>) -> Html {
    let text = match (Utc::now() - at).num_minutes() {
        ..0 => at.format("%-d %b %Y, %H:%M UTC").to_string(),
        0 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} ago", counted(minutes / 60, "hour")),
        _ => at.format("%-d %b %Y").to_string(),
    };
    let exact = at.to_rfc3339_opts(SecondsFormat::Secs, true);
    html! { time datetime=(exact) title=(exact) { (text) } }
}

pub fn state(state: JobState) -> Html {
    html! { span class={ "badge " (state) } { (capitalised(&state.to_string())) } }
}

/// `rows` are `tr` elements. A wide table scrolls, by keyboard too.
pub fn table(label: &str, headings: &[impl AsRef<str>], rows: Html) -> Html {
    html! {
        div.scroll tabindex="0" role="group" aria-label=(label) {
            table {
                thead { tr { @for heading in headings { th scope="col" { (heading.as_ref()) } } } }
                tbody { (rows) }
            }
        }
    }
}

/// A table of data, whose first row is its header.
pub fn grid(label: &str, rows: &[Vec<String>]) -> Html {
    const MOST_COLUMNS: usize = 60;
    let shown = |row: &'_ Vec<String>| row.iter().take(MOST_COLUMNS).cloned().collect::<Vec<_>>();
    let Some((header, rows)) = rows.split_first() else { return html! {} };
    let body = html! { @for row in rows { tr { @for text in shown(row) { td { (cell(&text)) } } } } };
    html! {
        div.data { (table(label, &shown(header), body)) }
        @if header.len() > MOST_COLUMNS { p.help { "The first " (MOST_COLUMNS) " of " (header.len()) " columns." } }
    }
}

/// Long decimals and long texts are cut short.
fn cell(text: &str) -> String {
    const LONGEST: usize = 80;
    let decimals = text.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    match text.parse::<f64>() {
        Ok(number) if decimals > 6 && number.abs() >= 0.001 => format!("{number:.4}"),
        Ok(number) if decimals > 6 => format!("{number:.2e}"),
        _ if text.chars().count() > LONGEST => text.chars().take(LONGEST).chain(['…']).collect(),
        _ => text.into(),
    }
}

/// Numbers with their names, at a glance.
pub fn tiles(figures: impl Iterator<Item = (String, String)>) -> Html {
    html! { dl.tiles { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } } }
}

/// A form that is nothing but its button.
pub fn post_button(action: &str, text: &str) -> Html {
    html! { form method="post" action=(action) { button { (text) } } }
}

/// Code or a secret, with a button that the script brings to life.
pub fn copyable(text: &str) -> Html {
    html! { div.copyable { pre { (text) } button.small type="button" hidden { "Copy" } } }
}

pub fn empty(text: &str) -> Html {
    html! { p.empty { (text) } }
}

/// The links between the pages of the list at `path`.
pub fn pager(path: &str, query: &Fields, next: Option<Uuid>) -> Html {
    html! {
        div.row {
            @if !query.text("cursor").is_empty() {
                a.button href={ (path) "?" (query.query_with("cursor", "")) } { "Newest" }
            }
            @if let Some(next) = next { a.button href={ (path) "?" (query.query_with("cursor", next)) } { "Older" } }
        }
    }
}

/// The last step before something is deleted for good.
pub fn confirmation(action: &str, text: &str, back: &str, consequences: Html) -> Html {
    html! {
        form.card.stack method="post" action=(action) {
            (consequences)
            div.row { button.danger { (text) } a.button href=(back) { "Keep it" } }
        }
    }
}
