//! Users, their tokens, and their roles in projects.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::sql::{Row, sql, word};
use super::{Store, Transaction};
use crate::error::{Code, Error, Result, quoted};

#[derive(Debug, Clone)]
pub struct User {
    pub id: Uuid,
    pub name: String,
    pub is_admin: bool,
    /// Their own project, for requests that name none.
    pub project: Uuid,
}

/// Each role may do all that those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Editor,
    Owner,
}

fn user(row: &Row) -> Result<User> {
    Ok(User {
        id: row.get("id")?,
        name: row.get("name")?,
        is_admin: row.get("is_admin")?,
        project: row.get("project")?,
    })
}

impl Store {
    /// Oldest first.
    pub async fn users(&self) -> Result<Vec<User>> {
        self.read(sql!("SELECT id, name, is_admin, project FROM users ORDER BY id")).await?.iter().map(user).collect()
    }

    /// None if they are disabled.
    pub async fn user(&self, id: Uuid) -> Result<Option<User>> {
        let select = sql!("SELECT id, name, is_admin, project FROM users WHERE id = $1 AND NOT disabled", id);
        self.read(select).await?.first().map(user).transpose()
    }

    pub async fn user_with_token(&self, sha256: &str) -> Result<Option<User>> {
        let select = sql!("SELECT id, name, is_admin, project FROM users")
            .with("WHERE NOT disabled AND id = (SELECT user_id FROM tokens WHERE sha256 = $?)", sha256);
        self.read(select).await?.first().map(user).transpose()
    }

    pub async fn role(&self, user: Uuid, project: Uuid) -> Result<Option<Role>> {
        let select = sql!("SELECT role FROM memberships WHERE user_id = $1 AND project = $2", user, project);
        self.read(select).await?.first().map(|row| row.word("role")).transpose()
    }
}

impl Transaction {
    /// Adds a user and their own project.
    pub async fn add_user(&mut self, name: &str, is_admin: bool) -> Result<User> {
        let (id, project) = (Uuid::now_v7(), self.add_project(name).await?);
        let insert = "INSERT INTO users (id, name, is_admin, project, created_at) VALUES ($1, $2, $3, $4, {now})
                      ON CONFLICT DO NOTHING RETURNING id";
        if self.run(sql!(insert, id, name, is_admin, project)).await?.is_empty() {
            return Err(Error::new(Code::Conflict, format!("There is already a user called {}.", quoted(name))));
        }
        self.set_role(id, project, Role::Owner).await?;
        Ok(User { id, name: name.into(), is_admin, project })
    }

    pub async fn set_role(&mut self, user: Uuid, project: Uuid, role: Role) -> Result<()> {
        let upsert = "INSERT INTO memberships (user_id, project, role) VALUES ($1, $2, $3)
                      ON CONFLICT (user_id, project) DO UPDATE SET role = excluded.role";
        self.run(sql!(upsert, user, project, word(role))).await.map(drop)
    }

    pub async fn add_token(&mut self, user: Uuid, name: &str, sha256: &str) -> Result<Uuid> {
        let insert = "INSERT INTO tokens (id, user_id, name, sha256, created_at) VALUES ($1, $2, $3, $4, {now})
                      ON CONFLICT DO NOTHING";
        let id = Uuid::now_v7();
        self.run(sql!(insert, id, user, name, sha256)).await.map(|_| id)
    }

    /// Revokes the user's tokens called `name`, or all of them.
    pub async fn revoke_tokens(&mut self, user: Uuid, name: Option<&str>) -> Result<()> {
        self.run(sql!("DELETE FROM tokens WHERE user_id = $1", user).with_some("AND name = $?", name)).await.map(drop)
    }
}
