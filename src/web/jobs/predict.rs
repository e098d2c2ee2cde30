//! What a job's model makes of a new file.

use std::time::Duration;

use axum::extract::{Request, State};
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use maud::{Html, html};
use serde_json::Value;
use uuid::Uuid;

use super::{under, values};
use crate::dataset::csv::{Cell, Csv};
use crate::error::Result;
use crate::http::Form as Multipart;
use crate::service::{Service, blocking};
use crate::web::{Page, Path, Visitor, parts, words};

const MOST_SHOWN: usize = 200;

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    request: Request,
) -> Result<Page> {
    let job = service.await_job(&visitor.user, id, Duration::ZERO).await?;
    let upload = Multipart::read(request, &[]).await?.into_upload()?;
    let lead = format!("For {}.", upload.files.files().map(|file| &file.name).take(5).join(", "));
    let mut answer = service.predict(&visitor.user, id, upload).await?;
    let page = blocking(move || {
        let mut predictions = answer.shift_remove("predictions").unwrap_or_default();
        let predictions = predictions.as_array_mut().map_or(&mut [][..], Vec::as_mut_slice);
        let timeline = take_timeline(predictions);
        let labels = predictions.iter().filter_map(|one| one["label"].as_str()).sorted().dedup_with_count();
        answer.retain(|_, part| part.as_array().is_none_or(|items: &Vec<Value>| items.len() <= MOST_SHOWN));
        let body = html! {
            section.card.stack.finding {
                (parts::tiles(labels.map(|(count, label)| (label.into(), words::number(count as f64)))))
                @if !answer.is_empty() { (values::facts(&answer)) }
            }
            (table("predictions", "Answers", predictions))
            @if !timeline.is_empty() { (table("timeline", "Timeline", &timeline)) }
        };
        Ok(Page::new("Predictions", body).lead(lead))
    });
    Ok(under(&job, page.await?).crumb(words::title(&job.analysis), format!("jobs/{id}")))
}

/// Moves the stretches of each recording's `timeline` into rows of their own.
fn take_timeline(predictions: &mut [Value]) -> Vec<Value> {
    let mut rows = Vec::new();
    for prediction in predictions.iter_mut().filter_map(Value::as_object_mut) {
        let Some(Value::Array(stretches)) = prediction.shift_remove("timeline") else { continue };
        for mut stretch in stretches {
            if let Value::Object(fields) = &mut stretch {
                fields.shift_insert(0, "id".into(), prediction["id"].clone());
            }
            rows.push(stretch);
        }
    }
    rows
}

fn table(stem: &str, heading: &str, objects: &[Value]) -> Html {
    let rows = values::rows(objects);
    // Nothing is stored, so the download is in the page.
    let download = format!("data:text/csv;base64,{}", BASE64_STANDARD.encode(csv(&rows)));
    html! {
        section.card.stack {
            div.titled {
                h2 { (heading) }
                a.button href=(download) download={ (stem) ".csv" } { "Download " (stem) ".csv" }
            }
            (parts::grid(heading, &rows[..rows.len().min(MOST_SHOWN + 1)]))
            @if objects.len() > MOST_SHOWN {
                p.help { "The first " (MOST_SHOWN) " of " (objects.len()) ". The download has them all." }
            }
        }
    }
}

fn csv(rows: &[Vec<String>]) -> Vec<u8> {
    let mut csv = Csv::new(rows[0].iter().map(String::as_str));
    rows[1..].iter().for_each(|row| csv.row(row.iter().map(|text| Cell::from(text.as_str()))));
    csv.into_bytes()
}
