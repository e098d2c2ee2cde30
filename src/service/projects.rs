//! Projects, and who may work in them.

use uuid::Uuid;

use super::datasets::checked_name;
use super::{Service, not_found};
use crate::error::{Code, Error, Result, quoted};
use crate::store::{Member, Project, Role, User};

impl Service {
    /// The user's own comes first.
    pub async fn projects(&self, user: &User) -> Result<Vec<Project>> {
        let mut projects = self.store.projects(user.id).await?;
        projects.sort_by_key(|project| project.id != user.project);
        Ok(projects)
    }

    pub async fn project(&self, user: &User, id: Uuid) -> Result<Project> {
        self.projects(user).await?.into_iter().find(|project| project.id == id).ok_or_else(|| not_found("project"))
    }

    pub async fn make_project(&self, user: &User, name: &str) -> Result<Project> {
        let name = checked_name(name)?;
        let mut transaction = self.store.begin().await?;
        let id = transaction.add_project(name).await?;
        transaction.set_role(user.id, id, Role::Owner).await?;
        transaction.commit().await?;
        Ok(Project { id, name: name.into(), role: Role::Owner })
    }

    pub async fn rename_project(&self, user: &User, id: Uuid, name: &str) -> Result<Project> {
        self.authorize(user, id, Role::Owner, "project").await?;
        self.store.rename_project(id, checked_name(name)?).await?;
        self.project(user, id).await
    }

    pub async fn delete_project(&self, user: &User, id: Uuid) -> Result<()> {
        self.authorize(user, id, Role::Owner, "project").await?;
        if self.store.members(id).await?.iter().any(|member| member.is_own) {
            return Err(Error::new(Code::Conflict, "A person's own project cannot be deleted."));
        }
        self.store.delete_project(id).await
    }

    pub async fn members(&self, user: &User, project: Uuid) -> Result<Vec<Member>> {
        self.authorize(user, project, Role::Viewer, "project").await?;
        self.store.members(project).await
    }

    /// Adds the person called `name`, or changes their role.
    pub async fn set_member(&self, user: &User, project: Uuid, name: &str, role: Role) -> Result<Member> {
        self.authorize(user, project, Role::Owner, "project").await?;
        let account = self.account_called(name).await?.ok_or_else(|| {
            let cure = "Check the spelling, or ask an administrator to invite them.";
            Error::parameter("name", format!("nobody here is called {}. {cure}", quoted(name)))
        })?;
        let is_own = account.project == project;
        if is_own && role != Role::Owner {
            return Err(stays_owner());
        }
        self.store.set_member(project, account.id, Some(role)).await?;
        Ok(Member { id: account.id, name: account.name, role, is_own })
    }

    /// Anyone may remove themselves.
    pub async fn remove_member(&self, user: &User, project: Uuid, member: Uuid) -> Result<()> {
        self.authorize(user, project, if member == user.id { Role::Viewer } else { Role::Owner }, "project").await?;
        match self.store.members(project).await?.iter().find(|own| own.id == member) {
            None => Err(not_found("member")),
            Some(member) if member.is_own => Err(stays_owner()),
            Some(_) => self.store.set_member(project, member, None).await,
        }
    }
}

fn stays_owner() -> Error {
    Error::new(Code::Conflict, "A person stays an owner of their own project.")
}
