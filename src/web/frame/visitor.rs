//! Who is looking at a page.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use uuid::Uuid;

use super::{Fields, Site};
use crate::error::{Code, Error, Result};
use crate::store::{Project, Role, User};

#[derive(Clone)]
pub struct Visitor {
    pub user: User,
    /// Their own is first.
    pub projects: Vec<Project>,
    /// The one that the query names, else the one that they last looked at.
    pub project: Project,
    /// What full links start with. It has no final slash.
    pub address: String,
}

impl Visitor {
    pub(super) async fn of(site: &Site, request: &Parts) -> Result<Option<Self>> {
        let Some(secret) = site.session(&request.headers) else { return Ok(None) };
        let Some(user) = site.service.session(&secret).await?.map(User::from) else { return Ok(None) };
        let projects = site.service.projects(&user).await?;
        let find = |id: &str| projects.iter().find(|project| Uuid::try_parse(id) == Ok(project.id));
        let project = match Fields::of_query(&request.uri).text("project") {
            "" => site.cookie(&request.headers, "project").and_then(|id| find(&id)).or(projects.first()),
            id => find(id),
        };
        let unknown = || Error::new(Code::NotFound, "There is no such project among those that you can see.");
        let project = project.ok_or_else(unknown)?.clone();
        Ok(Some(Self { user, projects, project, address: site.address(&request.headers) }))
    }

    /// For choosing what to offer. The service checks again.
    pub fn may(&self, project: Uuid, role: Role) -> bool {
        self.projects.iter().any(|own| own.id == project && own.role >= role)
    }

    /// For a page that is nothing but a form.
    pub fn require(&self, project: Uuid, role: Role) -> Result<()> {
        let detail = "Your role in this project does not allow that. Ask its owner.";
        if self.may(project, role) { Ok(()) } else { Err(Error::new(Code::Forbidden, detail)) }
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        request.extensions.get().cloned().ok_or_else(|| Error::new(Code::Unauthorized, "Sign in first."))
    }
}
