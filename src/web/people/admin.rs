//! The administrator's page of people.

use axum::extract::State;
use axum::response::Response;
use maud::{Html, html};
use uuid::Uuid;

use super::{ROLE_HELP, ROLES};
use crate::error::Result;
use crate::service::{ADMIN, Invitation, Invited, LINK_DAYS, Service, Standing};
use crate::store::{Account, Role};
use crate::web::{Fields, Form, Page, Path, Visitor, parts, see};

pub async fn list(State(service): State<Service>, visitor: Visitor) -> Result<Page> {
    page(&service, &visitor, Form::new(&Fields::default(), None), None).await
}

pub async fn invite(State(service): State<Service>, visitor: Visitor, fields: Fields) -> Result<Page> {
    let project = fields.parsed("project")?;
    let role = fields.parsed("role")?.filter(|_| project.is_some());
    let invitation =
        Invitation { name: fields.text("name").into(), is_admin: fields.text("is_admin") == "true", project, role };
    match service.invite(&visitor.user, invitation).await {
        Ok(invited) => page(&service, &visitor, Form::new(&Fields::default(), None), Some(invited)).await,
        Err(error) => page(&service, &visitor, Form::new(&fields, Some(&Form::mendable(error)?)), None).await,
    }
}

pub async fn invite_again(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Page> {
    let invited = service.invite_again(&visitor.user, id).await?;
    page(&service, &visitor, Form::new(&Fields::default(), None), Some(invited)).await
}

pub async fn change(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    fields: Fields,
) -> Result<Response> {
    let [is_admin, disabled] = ["is_admin", "disabled"].map(|name| fields.text(name).parse().ok());
    service.set_standing(&visitor.user, id, Standing { is_admin, disabled }).await.map(|_| see("people"))
}

async fn page(service: &Service, visitor: &Visitor, form: Form<'_>, invited: Option<Invited>) -> Result<Page> {
    let accounts = service.accounts(&visitor.user).await?;
    let owned = visitor.projects.iter().filter(|project| project.role == Role::Owner);
    let mut projects = vec![(String::new(), "Only their own".to_owned())];
    projects.extend(owned.map(|project| (project.id.to_string(), project.name.clone())));
    let rows = html! { @for account in &accounts { (row(visitor, account)) } };
    let body = html! {
        @if let Some(Invited { user, link }) = invited {
            div.notice.good.stack role="status" {
                p { "Send this link to " strong { (user.name) } " alone. It works once, within " (LINK_DAYS) " days." }
                (parts::copyable(&if link.starts_with('/') { format!("{}{link}", visitor.address) } else { link }))
            }
        }
        form.card.stack method="post" action="people" {
            h2 { "Invite someone" }
            (form.summary_unless(&["name"]))
            div.fields {
                (form.text("name", "Name", "What they will sign in with, such as their email address."))
                (form.select(
                    "is_admin", "Standing", "Administrators invite and disable people.",
                    &[("false", "Member"), ("true", "Administrator")]
                ))
                (form.select("project", "Project to join", "", &projects))
                (form.select("role", "Role there", ROLE_HELP, &ROLES))
            }
            div { button.primary { "Make an invitation link" } }
        }
        section.card.stack { h2 { "Everyone" } (parts::table("People", &["Name", "Standing", "Actions"], rows)) }
    };
    Ok(Page::new("People", body).refused(form.error))
}

fn row(visitor: &Visitor, account: &Account) -> Html {
    html! {
        tr {
            th scope="row" { (account.name) }
            td {
                @if account.is_admin { "Administrator " } @else { "Member " }
                @if account.disabled { span.badge.failed { "Disabled" } }
                @else if !account.has_password && !account.has_identity { span.badge { "No password yet" } }
            }
            td {
                form.row method="post" action={ "people/" (account.id) } {
                    @if !account.disabled {
                        button formaction={ "people/" (account.id) "/link" } { "New sign-in link" }
                    }
                    @if account.id != visitor.user.id && account.name != ADMIN {
                        button name="is_admin" value=(!account.is_admin) {
                            @if account.is_admin { "Make a member" } @else { "Make an administrator" }
                        }
                        button name="disabled" value=(!account.disabled) {
                            @if account.disabled { "Enable" } @else { "Disable" }
                        }
                    }
                }
            }
        }
    }
}
