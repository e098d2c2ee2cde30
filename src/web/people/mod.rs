//! Signing in, and the pages for accounts, projects and administrators.

mod account;
mod admin;
mod institution;
mod projects;
mod provider;
mod queue;
mod sign_in;

use axum::routing::{get, post};

pub use provider::{Provider, ProviderSettings};

use super::Routes;

const ROLES: [(&str, &str); 3] = [("editor", "Editor"), ("viewer", "Viewer"), ("owner", "Owner")];
const ROLE_HELP: &str = "Viewers read and download. Editors also upload, run and delete. Owners also manage members.";
const PASSWORD_HELP: &str = "At least 12 characters. A few unrelated words do well.";

/// Those that need no sign-in.
pub fn open_routes() -> Routes {
    vec![
        ("/sign-in", get(sign_in::ask).post(sign_in::by_password)),
        ("/welcome", get(sign_in::welcome).post(sign_in::by_link)),
        ("/sign-in/institution", post(institution::leave)),
        ("/sign-in/callback", get(institution::come_back)),
    ]
}

pub fn routes() -> Routes {
    vec![
        ("/sign-out", post(sign_in::sign_out)),
        ("/account", get(account::show)),
        ("/account/password", post(account::change_password)),
        ("/account/disconnect", post(account::disconnect)),
        ("/account/tokens", post(account::make_token)),
        ("/account/tokens/{id}/revoke", post(account::revoke_token)),
        ("/people", get(admin::list).post(admin::invite)),
        ("/people/{id}", post(admin::change)),
        ("/people/{id}/link", post(admin::invite_again)),
        ("/queue", get(queue::show)),
        ("/projects", get(projects::list).post(projects::make)),
        ("/projects/{id}", get(projects::show).post(projects::rename)),
        ("/projects/{id}/delete", post(projects::delete)),
        ("/projects/{id}/members", post(projects::set_member)),
        ("/projects/{id}/members/{user}/remove", post(projects::remove_member)),
    ]
}
