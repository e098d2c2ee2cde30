//! One's own tokens and ways of signing in.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use maud::{Html, html};
use uuid::Uuid;

use super::PASSWORD_HELP;
use crate::error::Result;
use crate::service::Service;
use crate::store::{Account, Token};
use crate::web::frame::Labelled;
use crate::web::{Fields, Form, Page, Path, Site, Visitor, parts, see};

pub async fn show(Extension(site): Extension<Arc<Site>>, visitor: Visitor) -> Result<Page> {
    page(&site, &visitor, Form::new(&Fields::default(), None), html! {}).await
}

pub async fn make_token(Extension(site): Extension<Arc<Site>>, visitor: Visitor, fields: Fields) -> Result<Page> {
    match site.service.make_token(&visitor.user, fields.text("name")).await {
        Ok(Token { token, .. }) => {
            let news = html! {
                div.notice.good.stack role="status" {
                    p { "Your new token. Copy it now: it cannot be shown again." }
                    (parts::copyable(&format!("export TOKEN={}", token.unwrap_or_default())))
                }
            };
            page(&site, &visitor, Form::new(&Fields::default(), None), news).await
        }
        Err(error) => page(&site, &visitor, Form::new(&fields, Some(&Form::mendable(error)?)), html! {}).await,
    }
}

pub async fn revoke_token(State(service): State<Service>, visitor: Visitor, Path(id): Path<Uuid>) -> Result<Response> {
    service.revoke_token(&visitor.user, id).await.map(|()| see("account"))
}

pub async fn disconnect(State(service): State<Service>, visitor: Visitor) -> Result<Response> {
    service.set_identity(&visitor.user, None).await.map(|()| see("account"))
}

pub async fn change_password(
    Extension(site): Extension<Arc<Site>>,
    visitor: Visitor,
    fields: Fields,
) -> Result<Response> {
    if let Err(error) =
        site.service.change_password(&visitor.user, fields.exact("current"), fields.exact("password")).await
    {
        let error = Form::mendable(error)?;
        return Ok(page(&site, &visitor, Form::new(&fields, Some(&error)), html! {}).await?.into_response());
    }
    let session = site.service.new_session(&visitor.user).await?;
    let news =
        html! { p.notice.good role="status" { "Your password is saved, and every other browser is signed out." } };
    Ok((site.set_session(Some(&session)), page(&site, &visitor, Form::new(&fields, None), news).await?).into_response())
}

async fn page(site: &Site, visitor: &Visitor, form: Form<'_>, news: Html) -> Result<Page> {
    let account = site.service.own_account(&visitor.user).await?;
    let tokens = site.service.tokens(&visitor.user).await?;
    let rows = html! {
        @for token in &tokens {
            tr {
                th scope="row" { (token.name) }
                td { (parts::time(token.created_at)) }
                td { (parts::post_button(&format!("account/tokens/{}/revoke", token.id), "Revoke")) }
            }
        }
    };
    let body = html! {
        (news)
        (form.summary_unless(&["name", "current", "password"]))
        div.columns {
            section.card.stack {
                h2 { "Tokens" }
                p.muted { "A token lets a script do all that you can. Revoke any that you no longer use." }
                @if !tokens.is_empty() { (parts::table("Tokens", &["Name", "Made", "Action"], rows)) }
                form.stack method="post" action="account/tokens" {
                    (form.text("name", "A new token's name", "Where you will use it, such as your laptop."))
                    div { button.primary { "Make a token" } }
                }
            }
            (ways_in(site, &account, form))
        }
    };
    Ok(Page::new("Account and tokens", body).lead(format!("You sign in as {}.", account.name)).refused(form.error))
}

fn ways_in(site: &Site, account: &Account, form: Form) -> Html {
    html! {
        div.stack {
            form.card.stack method="post" action="account/password" {
                h2 { "Password" }
                input hidden value=(account.name) autocomplete="username";
                @if account.has_password {
                    (form.secret(Labelled { name: "current", label: "Present password", help: "" }, "current-password"))
                }
                (form.password("password", "New password", PASSWORD_HELP))
                div { button { "Save the password" } }
            }
            @if let Some(provider) = &site.provider {
                section.card.stack {
                    h2 { "Single sign-on" }
                    @if account.has_identity {
                        p { "You can sign in through " (provider.name) "." }
                        (parts::post_button("account/disconnect", "Disconnect"))
                    } @else {
                        form method="post" action="sign-in/institution" {
                            button name="connect" value="yes" { "Connect " (provider.name) }
                        }
                    }
                }
            }
        }
    }
}
