//! Projects and their members.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::sql::{Row, sql};
use super::{Role, Store, Transaction};
use crate::error::{Code, Error, Result};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Project {
    pub id: Uuid,
    pub name: String,
    /// Yours.
    pub role: Role,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Member {
    /// The user's id.
    pub id: Uuid,
    pub name: String,
    pub role: Role,
    /// Whether this is their own project, which they cannot leave.
    pub is_own: bool,
}

impl Store {
    /// Those that the user is a member of, oldest first.
    pub async fn projects(&self, user: Uuid) -> Result<Vec<Project>> {
        let select =
            "SELECT id, name, role FROM projects JOIN memberships ON project = id WHERE user_id = $1 ORDER BY id";
        let project = |row: &Row| Ok(Project { id: row.get("id")?, name: row.get("name")?, role: row.word("role")? });
        self.read(sql!(select, user)).await?.iter().map(project).collect()
    }

    pub async fn members(&self, project: Uuid) -> Result<Vec<Member>> {
        let select = "SELECT id, name, role, u.project = m.project AS is_own
                      FROM users u JOIN memberships m ON user_id = id WHERE m.project = $1 ORDER BY id";
        let member = |row: &Row| {
            let (id, name) = (row.get("id")?, row.get("name")?);
            Ok(Member { id, name, role: row.word("role")?, is_own: row.get("is_own")? })
        };
        self.read(sql!(select, project)).await?.iter().map(member).collect()
    }

    pub async fn rename_project(&self, id: Uuid, name: &str) -> Result<()> {
        self.write(sql!("UPDATE projects SET name = $2 WHERE id = $1", id, name)).await.map(drop)
    }

    /// Gives a member their role, or with none removes them. Fails if that would leave no owner.
    pub async fn set_member(&self, project: Uuid, user: Uuid, role: Option<Role>) -> Result<()> {
        let mut transaction = self.begin().await?;
        // The lock keeps two owners from each removing the other.
        transaction.run(sql!("UPDATE projects SET name = name WHERE id = $1", project)).await?;
        let remove = sql!("DELETE FROM memberships WHERE project = $1 AND user_id = $2", project, user);
        match role {
            Some(role) => transaction.set_role(user, project, role).await?,
            None => drop(transaction.run(remove).await?),
        }
        let owners = sql!("SELECT user_id FROM memberships WHERE project = $1 AND role = 'owner'", project);
        if transaction.run(owners).await?.is_empty() {
            return Err(Error::new(Code::Conflict, "A project needs an owner. Make someone else an owner first."));
        }
        transaction.commit().await
    }

    /// Fails unless it holds no dataset.
    pub async fn delete_project(&self, id: Uuid) -> Result<()> {
        let mut transaction = self.begin().await?;
        if !transaction.run(sql!("SELECT id FROM datasets WHERE project = $1 LIMIT 1", id)).await?.is_empty() {
            return Err(Error::new(Code::Conflict, "The project still holds datasets. Delete those first."));
        }
        transaction.run(sql!("DELETE FROM jobs WHERE project = $1", id)).await?;
        transaction.run(sql!("DELETE FROM projects WHERE id = $1", id)).await?;
        transaction.commit().await
    }
}

impl Transaction {
    pub async fn add_project(&mut self, name: &str) -> Result<Uuid> {
        let id = Uuid::now_v7();
        self.run(sql!("INSERT INTO projects (id, name, created_at) VALUES ($1, $2, {now})", id, name)).await?;
        Ok(id)
    }
}
