//! The administrator's page of workers and the queue.

use axum::extract::State;
use bytesize::ByteSize;
use maud::{Html, html};

use crate::error::Result;
use crate::service::{Queue, Service};
use crate::web::words::{counted, number, title};
use crate::web::{Page, Visitor, parts};

pub async fn show(State(service): State<Service>, visitor: Visitor) -> Result<Page> {
    let queue = service.queue(&visitor.user).await?;
    let alive = || queue.workers.iter().filter(|worker| !worker.is_silent).map(|worker| &worker.profile);
    let figures = [
        ("Workers", alive().count()),
        ("Slots", alive().map(|worker| worker.slots).sum()),
        ("Running", queue.running.len()),
        ("Queued", queue.waiting.iter().map(|backlog| backlog.jobs as usize).sum()),
    ];
    let most_memory = alive().map(|worker| worker.job_memory_bytes).max();
    let body = html! {
        @if most_memory.is_none() {
            p.notice role="status" { "No worker is running, so no analysis can start. Run " code { "scanlab worker" } "." }
        }
        section.card { (parts::tiles(figures.into_iter().map(|(name, count)| (name.into(), number(count as f64))))) }
        section.card.stack { h2 { "Running" } (running(&queue)) }
        section.card.stack { h2 { "Queued" } (waiting(&queue, most_memory)) }
        @if !queue.workers.is_empty() { section.card.stack { h2 { "Workers" } (workers(&queue)) } }
    };
    let page = Page::new("Workers and queue", body).lead("People take turns, however many jobs each has queued.");
    Ok(page.actions(html! { a.button href="queue" { "Refresh" } }))
}

fn running(queue: &Queue) -> Html {
    if queue.running.is_empty() {
        return parts::empty("No job is running.");
    }
    let rows = html! {
        @for job in &queue.running {
            tr {
                th scope="row" { (title(&job.analysis)) br; code { (job.id) } }
                td { (job.user) }
                td { (format!("{:.0}%, {}", 100.0 * job.progress.fraction, job.progress.stage)) }
                td { (parts::time(job.started_at)) }
                td { (job.attempts) }
                td { (job.worker) }
            }
        }
    };
    parts::table("Running jobs", &["Job", "Person", "Progress", "Started", "Attempt", "Worker"], rows)
}

fn waiting(queue: &Queue, most_memory: Option<u64>) -> Html {
    if queue.waiting.is_empty() {
        return parts::empty("No job is waiting.");
    }
    let rows = html! {
        @for backlog in &queue.waiting {
            @let largest = backlog.largest_memory_bytes as u64;
            tr {
                th scope="row" { (backlog.user) }
                td { (counted(backlog.jobs, "job")) }
                td { (parts::time(backlog.since)) }
                td {
                    (ByteSize(largest)) " "
                    @if most_memory.is_some_and(|most| largest > most) { span.badge.failed { "Fits no worker" } }
                }
            }
        }
    };
    parts::table("Queued jobs", &["Person", "Queued", "Oldest", "Largest"], rows)
}

fn workers(queue: &Queue) -> Html {
    let rows = html! {
        @for worker in &queue.workers {
            tr {
                th scope="row" { (worker.name) }
                td {
                    @if worker.is_silent { span.badge.failed { "Lost" } " " (parts::time(worker.seen_at)) } @else {
                        (queue.running.iter().filter(|job| job.worker == worker.name).count())
                        " of " (worker.profile.slots) " busy"
                    }
                }
                td { (worker.profile.threads) }
                td { (ByteSize(worker.profile.job_memory_bytes)) }
                td { (worker.profile.scanlab_version) }
                td { (parts::time(worker.started_at)) }
            }
        }
    };
    parts::table("Workers", &["Name", "State", "Threads", "Largest job", "Version", "Started"], rows)
}
