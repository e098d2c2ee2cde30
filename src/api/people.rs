//! The routes under `/me`, `/tokens` and `/users`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::Body;
use crate::error::Result;
use crate::http::Path;
use crate::service::{Invitation, Invited, Service, Standing};
use crate::store::{Account, Page, Token, User};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(get_own_account))
        .routes(routes!(change_password))
        .routes(routes!(forget_identity))
        .routes(routes!(list_tokens, make_token))
        .routes(routes!(revoke_token))
        .routes(routes!(list_users, invite_user))
        .routes(routes!(change_user))
        .routes(routes!(make_link))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PasswordChange {
    /// Needed if you have a password.
    #[serde(default)]
    current: String,
    password: String,
}

/// Get your account
#[utoipa::path(get, path = "/me", tag = "people", responses((status = OK, description = "You", body = Account)))]
async fn get_own_account(State(service): State<Service>, user: Extension<User>) -> Result<Json<Account>> {
    service.own_account(&user).await.map(Json)
}

/// Set your password, which signs you out of every browser
#[utoipa::path(put, path = "/me/password", tag = "people", request_body = PasswordChange,
    responses((status = NO_CONTENT, description = "It is set")))]
async fn change_password(
    State(service): State<Service>,
    user: Extension<User>,
    Body(change): Body<PasswordChange>,
) -> Result<StatusCode> {
    service.change_password(&user, &change.current, &change.password).await.map(|()| StatusCode::NO_CONTENT)
}

/// Stop signing in through the OpenID Connect provider
#[utoipa::path(delete, path = "/me/identity", tag = "people", responses((status = NO_CONTENT, description = "It is forgotten")))]
async fn forget_identity(State(service): State<Service>, user: Extension<User>) -> Result<StatusCode> {
    service.set_identity(&user, None).await.map(|()| StatusCode::NO_CONTENT)
}

/// List your tokens
#[utoipa::path(get, path = "/tokens", tag = "people", responses((status = OK, description = "All of them", body = Page<Token>)))]
async fn list_tokens(State(service): State<Service>, user: Extension<User>) -> Result<Json<Page<Token>>> {
    service.tokens(&user).await.map(Page::whole).map(Json)
}

/// Make a token
#[utoipa::path(post, path = "/tokens", tag = "people", request_body = Named,
    responses((status = CREATED, description = "The token, shown only this once", body = Token)))]
async fn make_token(
    State(service): State<Service>,
    user: Extension<User>,
    Body(Named { name }): Body<Named>,
) -> Result<(StatusCode, Json<Token>)> {
    Ok((StatusCode::CREATED, Json(service.make_token(&user, &name).await?)))
}

/// Revoke one of your tokens
#[utoipa::path(delete, path = "/tokens/{id}", tag = "people", params(("id" = Uuid, Path)),
    responses((status = NO_CONTENT, description = "It no longer works")))]
async fn revoke_token(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    service.revoke_token(&user, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// List everyone (administrators)
#[utoipa::path(get, path = "/users", tag = "people", responses((status = OK, description = "All of them", body = Page<Account>)))]
async fn list_users(State(service): State<Service>, user: Extension<User>) -> Result<Json<Page<Account>>> {
    service.accounts(&user).await.map(Page::whole).map(Json)
}

/// Invite someone (administrators)
#[utoipa::path(post, path = "/users", tag = "people", request_body = Invitation,
    responses((status = CREATED, description = "The user, and the link to send them", body = Invited)))]
async fn invite_user(
    State(service): State<Service>,
    user: Extension<User>,
    Body(invitation): Body<Invitation>,
) -> Result<(StatusCode, Json<Invited>)> {
    Ok((StatusCode::CREATED, Json(service.invite(&user, invitation).await?)))
}

/// Disable or enable someone, or change whether they administer (administrators)
#[utoipa::path(patch, path = "/users/{id}", tag = "people", params(("id" = Uuid, Path)), request_body = Standing,
    responses((status = OK, description = "The user", body = Account)))]
async fn change_user(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
    Body(standing): Body<Standing>,
) -> Result<Json<Account>> {
    service.set_standing(&user, id, standing).await.map(Json)
}

/// Make a new sign-in link, for a forgotten password (administrators)
#[utoipa::path(post, path = "/users/{id}/link", tag = "people", params(("id" = Uuid, Path)),
    responses((status = OK, description = "The link, which replaces their last", body = Invited)))]
async fn make_link(
    State(service): State<Service>,
    user: Extension<User>,
    Path(id): Path<Uuid>,
) -> Result<Json<Invited>> {
    service.invite_again(&user, id).await.map(Json)
}
