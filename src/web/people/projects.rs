//! The pages of projects and their members.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use maud::{Html, html};
use uuid::Uuid;

use super::{ROLE_HELP, ROLES};
use crate::error::{Error, Result};
use crate::service::Service;
use crate::store::{Member, Role};
use crate::web::frame::options;
use crate::web::{Fields, Form, Page, Path, Visitor, parts, see, words};

fn word(role: Role) -> String {
    format!("{role:?}").to_lowercase()
}

pub async fn list(visitor: Visitor) -> Page {
    list_page(&visitor, Form::new(&Fields::default(), None))
}

pub async fn make(State(service): State<Service>, visitor: Visitor, fields: Fields) -> Result<Response> {
    Ok(match service.make_project(&visitor.user, fields.text("name")).await {
        Ok(project) => see(format!("projects/{}", project.id)),
        Err(error) => list_page(&visitor, Form::new(&fields, Some(&Form::mendable(error)?))).into_response(),
    })
}

fn list_page(visitor: &Visitor, form: Form) -> Page {
    let rows = html! {
        @for project in &visitor.projects {
            tr {
                th scope="row" {
                    a href={ "./?project=" (project.id) } { (project.name) }
                    @if project.id == visitor.user.project { " " span.badge { "Your own" } }
                }
                td { (words::title(&word(project.role))) }
                td { a href={ "projects/" (project.id) } { "Members" } }
            }
        }
    };
    let body = html! {
        div.columns {
            section.card { (parts::table("Projects", &["Project", "Your role", "Settings"], rows)) }
            form.card.stack method="post" action="projects" {
                h2 { "A new project" }
                (form.summary_unless(&["name"]))
                (form.text("name", "Name", "You will own it, and can then add others."))
                div { button.primary { "Make the project" } }
            }
        }
    };
    Page::new("Projects", body).lead("Only a project's members see its datasets and jobs.").refused(form.error)
}

pub async fn show(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Page> {
    page(&service, &visitor, id, Fields::default(), None).await
}

pub async fn rename(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    fields: Fields,
) -> Result<Response> {
    let done = service.rename_project(&visitor.user, id, fields.text("title")).await.map(drop);
    let done = done.map_err(|error| Error { parameter: None, ..error });
    answer(&service, &visitor, id, fields, done).await
}

pub async fn set_member(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    fields: Fields,
) -> Result<Response> {
    let role = fields.parsed("role")?.unwrap_or(Role::Viewer);
    let done = service.set_member(&visitor.user, id, fields.text("name"), role).await.map(drop);
    answer(&service, &visitor, id, fields, done).await
}

pub async fn remove_member(
    State(service): State<Service>,
    visitor: Visitor,
    Path((id, member)): Path<(Uuid, Uuid)>,
) -> Result<Response> {
    match service.remove_member(&visitor.user, id, member).await {
        Ok(()) if member == visitor.user.id => Ok(see("projects")),
        done => answer(&service, &visitor, id, Fields::default(), done).await,
    }
}

pub async fn delete(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    match service.delete_project(&visitor.user, id).await {
        Ok(()) => Ok(see("projects")),
        refused => answer(&service, &visitor, id, Fields::default(), refused).await,
    }
}

async fn answer(service: &Service, visitor: &Visitor, id: Uuid, fields: Fields, done: Result<()>) -> Result<Response> {
    match done {
        Ok(()) => Ok(see(format!("projects/{id}"))),
        Err(error) => Ok(page(service, visitor, id, fields, Some(&Form::mendable(error)?)).await?.into_response()),
    }
}

async fn page(
    service: &Service,
    visitor: &Visitor,
    id: Uuid,
    mut fields: Fields,
    error: Option<&Error>,
) -> Result<Page> {
    let (project, members) = tokio::try_join!(service.project(&visitor.user, id), service.members(&visitor.user, id))?;
    fields.add("title", &project.name);
    let (form, is_owner) = (Form::new(&fields, error), project.role == Role::Owner);
    let rows = html! { @for member in &members { (row(visitor, id, member)) } };
    let body = html! {
        (form.summary_unless(&["name"]))
        section.card.stack { h2 { "Members" } (parts::table("Members", &["Name", "Role", "Action"], rows)) }
        @if is_owner {
            div.columns {
                form.card.stack method="post" action={ "projects/" (id) "/members" } {
                    h2 { "Add a member" }
                    (form.text("name", "The name that they sign in with", ""))
                    (form.select("role", "Role", ROLE_HELP, &ROLES))
                    div { button.primary { "Add" } }
                }
                form.card.stack method="post" action={ "projects/" (id) } {
                    h2 { "Settings" }
                    (form.text("title", "The project's name", ""))
                    div.row {
                        button { "Rename" }
                        @if !members.iter().any(|member| member.is_own) {
                            button formaction={ "projects/" (id) "/delete" } { "Delete, if it holds no dataset" }
                        }
                    }
                }
            }
        }
    };
    Ok(Page::new(project.name, body).crumb("Projects", "projects").in_project(id).refused(error))
}

fn row(visitor: &Visitor, project: Uuid, member: &Member) -> Html {
    let (may_change, is_self) = (visitor.may(project, Role::Owner), member.id == visitor.user.id);
    html! {
        tr {
            th scope="row" { (member.name) }
            td {
                @if may_change && !member.is_own {
                    form.row method="post" action={ "projects/" (project) "/members" } {
                        input type="hidden" name="name" value=(member.name);
                        select name="role" aria-label={ "Role of " (member.name) } {
                            (options(&word(member.role), &ROLES))
                        }
                        button { "Change" }
                    }
                } @else { (words::title(&word(member.role))) }
            }
            td {
                @if !member.is_own && (may_change || is_self) {
                    (parts::post_button(
                        &format!("projects/{project}/members/{}/remove", member.id),
                        if is_self { "Leave" } else { "Remove" }
                    ))
                }
            }
        }
    }
}
