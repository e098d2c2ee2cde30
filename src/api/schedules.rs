//! The routes under `/schedules`.

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, Idempotency, Wait};
use super::reply::{self, FileBytes};
use crate::error::Result;
use crate::http::Path;
use crate::service::Service;
use crate::service::portals::{ScheduleChange, ScheduleRequest};
use crate::store::{Page, Run, RunOutcome, Schedule, ScheduleFilter, User};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(make_schedule, list_schedules))
        .routes(routes!(get_schedule, change_schedule, delete_schedule))
        .routes(routes!(run_schedule))
        .routes(routes!(list_runs))
        .routes(routes!(get_trend_png))
        .routes(routes!(get_trend_svg))
        .routes(routes!(get_trend_csv))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RunFilter {
    #[param(inline)]
    outcome: Option<RunOutcome>,
    /// The `next` of the page before.
    cursor: Option<Uuid>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Width {
    /// In pixels. By default, twice the figure's natural size.
    width: Option<u32>,
}

/// Repeat an analysis whenever its data has changed
#[utoipa::path(post, path = "/schedules", tag = "schedules", params(Idempotency), request_body = ScheduleRequest,
    responses((status = CREATED, description = "The schedule", body = Schedule)))]
async fn make_schedule(
    State(service): State<Service>,
    user: Extension<User>,
    headers: HeaderMap,
    Body(request): Body<ScheduleRequest>,
) -> Result<Response> {
    let schedule = service.make_schedule(&user, request, Idempotency::of(&headers).key.as_deref()).await?;
    let location = service.link(format_args!("schedules/{}", schedule.id));
    Ok((StatusCode::CREATED, [(header::LOCATION, location)], Json(schedule)).into_response())
}

/// List schedules, newest first
#[utoipa::path(get, path = "/schedules", tag = "schedules", params(ScheduleFilter),
    responses((status = OK, description = "One page", body = Page<Schedule>)))]
async fn list_schedules(
    State(service): State<Service>,
    user: Extension<User>,
    Query(filter): Query<ScheduleFilter>,
) -> Result<Json<Page<Schedule>>> {
    service.schedules(&user, &filter).await.map(Json)
}

/// Get a schedule
#[utoipa::path(get, path = "/schedules/{id}", tag = "schedules", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The schedule", body = Schedule)))]
async fn get_schedule(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<Json<Schedule>> {
    service.schedule(&user, id).await.map(Json)
}

/// Change, pause or resume a schedule
#[utoipa::path(patch, path = "/schedules/{id}", tag = "schedules", params(("id" = Uuid, Path)),
    request_body = ScheduleChange, responses((status = OK, description = "The schedule", body = Schedule)))]
async fn change_schedule(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Body(change): Body<ScheduleChange>,
) -> Result<Json<Schedule>> {
    service.change_schedule(&user, id, change).await.map(Json)
}

/// Delete a schedule and its history, but not its jobs
#[utoipa::path(delete, path = "/schedules/{id}", tag = "schedules", params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It is gone")))]
async fn delete_schedule(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    service.delete_schedule(&user, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Fire a schedule now
#[utoipa::path(post, path = "/schedules/{id}/run", tag = "schedules", params(("id" = Uuid, Path), Wait, Idempotency),
    responses((status = OK, description = "It ended within `wait`", body = Run),
        (status = ACCEPTED, description = "It will be listed once it has ended", body = Run)))]
async fn run_schedule(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
) -> Result<(StatusCode, Json<Run>)> {
    let patience = wait.patience()?;
    let run = service.run_schedule(&user, id, patience, Idempotency::of(&headers).key.as_deref()).await?;
    Ok((if run.outcome.is_some() && !patience.is_zero() { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(run)))
}

/// List the runs that have ended, newest first
#[utoipa::path(get, path = "/schedules/{id}/runs", tag = "schedules", params(("id" = Uuid, Path), RunFilter),
    responses((status = OK, description = "One page", body = Page<Run>)))]
async fn list_runs(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(filter): Query<RunFilter>,
) -> Result<Json<Page<Run>>> {
    service.runs(&user, id, filter.outcome, filter.cursor, filter.limit).await.map(Json)
}

/// Get the history of the headline figures as a picture
#[utoipa::path(get, path = "/schedules/{id}/trend.png", tag = "schedules", params(("id" = Uuid, Path), Width),
    responses((status = OK, description = "The figure", body = inline(FileBytes), content_type = "image/png")))]
async fn get_trend_png(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Query(Width { width }): Query<Width>,
) -> Result<Response> {
    Ok(reply::file("trend.png", "image/png", service.trend(&user, id, "image/png", width).await?))
}

/// Get the history of the headline figures as a drawing
#[utoipa::path(get, path = "/schedules/{id}/trend.svg", tag = "schedules", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The figure", body = String, content_type = "image/svg+xml")))]
async fn get_trend_svg(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<Response> {
    Ok(reply::file("trend.svg", "image/svg+xml", service.trend(&user, id, "image/svg+xml", None).await?))
}

/// Get the history of the headline figures as a table
#[utoipa::path(get, path = "/schedules/{id}/trend.csv", tag = "schedules", params(("id" = Uuid, Path)),
    responses((status = OK, description = "One row for each analysis", body = String, content_type = "text/csv")))]
async fn get_trend_csv(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<Response> {
    Ok(reply::file("trend.csv", "text/csv", service.trend(&user, id, "text/csv", None).await?))
}
