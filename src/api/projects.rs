//! The routes under `/projects`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::Body;
use super::people::Named;
use crate::error::Result;
use crate::http::Path;
use crate::service::Service;
use crate::store::{Member, Page, Project, Role, User};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_projects, make_project))
        .routes(routes!(get_project, rename_project, delete_project))
        .routes(routes!(list_members, set_member))
        .routes(routes!(remove_member))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Membership {
    /// The user's.
    name: String,
    role: Role,
}

/// List your projects, your own first
#[utoipa::path(get, path = "/projects", tag = "projects", responses((status = OK, description = "All of them", body = Page<Project>)))]
async fn list_projects(State(service): State<Service>, user: Extension<User>) -> Result<Json<Page<Project>>> {
    service.projects(&user).await.map(Page::whole).map(Json)
}

/// Make a project
#[utoipa::path(post, path = "/projects", tag = "projects", request_body = Named,
    responses((status = CREATED, description = "You own it", body = Project)))]
async fn make_project(
    State(service): State<Service>,
    user: Extension<User>,
    Body(Named { name }): Body<Named>,
) -> Result<(StatusCode, Json<Project>)> {
    Ok((StatusCode::CREATED, Json(service.make_project(&user, &name).await?)))
}

/// Get a project
#[utoipa::path(get, path = "/projects/{id}", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The project", body = Project)))]
async fn get_project(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<Json<Project>> {
    service.project(&user, id).await.map(Json)
}

/// Rename a project (owners)
#[utoipa::path(patch, path = "/projects/{id}", tag = "projects", params(("id" = Uuid, Path)), request_body = Named,
    responses((status = OK, description = "The project", body = Project)))]
async fn rename_project(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Body(Named { name }): Body<Named>,
) -> Result<Json<Project>> {
    service.rename_project(&user, id, &name).await.map(Json)
}

/// Delete a project that holds no dataset (owners)
#[utoipa::path(delete, path = "/projects/{id}", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It is gone")))]
async fn delete_project(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    service.delete_project(&user, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// List a project's members
#[utoipa::path(get, path = "/projects/{id}/members", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = OK, description = "All of them", body = Page<Member>)))]
async fn list_members(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<Json<Page<Member>>> {
    service.members(&user, id).await.map(Page::whole).map(Json)
}

/// Add a member, or change their role (owners)
#[utoipa::path(post, path = "/projects/{id}/members", tag = "projects", params(("id" = Uuid, Path)),
    request_body = Membership, responses((status = OK, description = "The member", body = Member)))]
async fn set_member(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Body(Membership { name, role }): Body<Membership>,
) -> Result<Json<Member>> {
    service.set_member(&user, id, &name, role).await.map(Json)
}

/// Remove a member (owners), or leave
#[utoipa::path(delete, path = "/projects/{id}/members/{user}", tag = "projects",
    params(("id" = Uuid, Path), ("user" = Uuid, Path)), responses((status = NO_CONTENT, description = "They are out")))]
async fn remove_member(
    State(service): State<Service>,
    user: Extension<User>,
    Path((id, member)): Path<(Uuid, Uuid)>,
) -> Result<StatusCode> {
    service.remove_member(&user, id, member).await.map(|()| StatusCode::NO_CONTENT)
}
