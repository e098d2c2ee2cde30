//! How users prove who they are: passwords, identities, sessions, links and tokens.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::sql::{Row, Sql, sql};
use super::{Store, Transaction, User};
use crate::error::{Code, Error, Result};

/// A user, and the ways in which they can sign in.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Account {
    pub id: Uuid,
    pub name: String,
    pub is_admin: bool,
    /// Their own project, for requests that name none.
    pub project: Uuid,
    /// They can neither sign in nor use a token. Their data stays.
    pub disabled: bool,
    pub has_password: bool,
    /// Whether they sign in through the OpenID Connect provider.
    pub has_identity: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Token {
    pub id: Uuid,
    pub name: String,
    pub created_at: DateTime<Utc>,
    /// The token itself, only in the reply that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// Who someone is at an OpenID Connect provider.
pub struct Identity {
    pub issuer: String,
    pub subject: String,
}

const SELECT: &str = "SELECT id, name, is_admin, project, disabled, password IS NOT NULL AS has_password,
    EXISTS (SELECT 1 FROM identities WHERE user_id = users.id) AS has_identity FROM users";

fn account(row: &Row) -> Result<Account> {
    Ok(Account {
        id: row.get("id")?,
        name: row.get("name")?,
        is_admin: row.get("is_admin")?,
        project: row.get("project")?,
        disabled: row.get("disabled")?,
        has_password: row.get("has_password")?,
        has_identity: row.get("has_identity")?,
    })
}

impl From<Account> for User {
    fn from(Account { id, name, is_admin, project, .. }: Account) -> Self {
        Self { id, name, is_admin, project }
    }
}

impl Store {
    /// Oldest first.
    pub async fn accounts(&self) -> Result<Vec<Account>> {
        self.read(sql!(SELECT).then("ORDER BY id")).await?.iter().map(account).collect()
    }

    pub async fn account(&self, id: Uuid) -> Result<Option<Account>> {
        self.read(sql!(SELECT).with("WHERE id = $?", id)).await?.first().map(account).transpose()
    }

    pub async fn account_with_session(&self, sha256: &str) -> Result<Option<Account>> {
        let holder = "WHERE id = (SELECT user_id FROM sessions WHERE sha256 = $? AND expires_at > {now})";
        self.enabled_account(sql!(SELECT).with(holder, sha256)).await
    }

    pub async fn account_with_link(&self, sha256: &str) -> Result<Option<Account>> {
        let holder = "WHERE id = (SELECT user_id FROM sign_in_links WHERE sha256 = $? AND expires_at > {now})";
        self.enabled_account(sql!(SELECT).with(holder, sha256)).await
    }

    pub async fn account_with_identity(&self, Identity { issuer, subject }: &Identity) -> Result<Option<Account>> {
        let holder = "WHERE id = (SELECT user_id FROM identities WHERE issuer = $1 AND subject = $2)";
        self.enabled_account(sql!(SELECT, issuer, subject).then(holder)).await
    }

    /// The password's hash.
    pub async fn password(&self, user: Uuid) -> Result<Option<String>> {
        let rows = self.read(sql!("SELECT password FROM users WHERE id = $1 AND NOT disabled", user)).await?;
        rows.first().map_or(Ok(None), |row| row.get("password"))
    }

    pub async fn set_link(&self, user: Uuid, sha256: &str, life: Duration) -> Result<()> {
        let upsert = "INSERT INTO sign_in_links (user_id, sha256, expires_at) VALUES ($1, $2, {now} + $3)
                      ON CONFLICT (user_id) DO UPDATE SET sha256 = excluded.sha256, expires_at = excluded.expires_at";
        self.write(sql!(upsert, user, sha256, life)).await.map(drop)
    }

    pub async fn end_session(&self, sha256: &str) -> Result<()> {
        self.write(sql!("DELETE FROM sessions WHERE sha256 = $1", sha256)).await.map(drop)
    }

    /// Newest first.
    pub async fn tokens(&self, user: Uuid) -> Result<Vec<Token>> {
        let select = sql!("SELECT id, name, created_at FROM tokens WHERE user_id = $1 ORDER BY id DESC", user);
        let token = |row: &Row| {
            Ok(Token { id: row.get("id")?, name: row.get("name")?, created_at: row.time("created_at")?, token: None })
        };
        self.read(select).await?.iter().map(token).collect()
    }

    /// Whether the user had that token.
    pub async fn revoke_token(&self, user: Uuid, id: Uuid) -> Result<bool> {
        let delete = sql!("DELETE FROM tokens WHERE user_id = $1 AND id = $2 RETURNING id", user, id);
        Ok(!self.write(delete).await?.is_empty())
    }

    async fn enabled_account(&self, select: Sql) -> Result<Option<Account>> {
        self.read(select.then("AND NOT disabled")).await?.first().map(account).transpose()
    }
}

impl Transaction {
    pub async fn add_session(&mut self, user: Uuid, sha256: &str, life: Duration) -> Result<()> {
        self.run(sql!("DELETE FROM sessions WHERE expires_at < {now}")).await?;
        let insert = "INSERT INTO sessions (user_id, sha256, expires_at) VALUES ($1, $2, {now} + $3)";
        self.run(sql!(insert, user, sha256, life)).await.map(drop)
    }

    /// Whether the link was still there to use.
    pub async fn use_link(&mut self, sha256: &str) -> Result<bool> {
        let delete = sql!("DELETE FROM sign_in_links WHERE sha256 = $1 RETURNING user_id", sha256);
        Ok(!self.run(delete).await?.is_empty())
    }

    /// Ends the user's sessions, and voids their link.
    pub async fn sign_out_everywhere(&mut self, user: Uuid) -> Result<()> {
        self.run(sql!("DELETE FROM sessions WHERE user_id = $1", user)).await?;
        self.run(sql!("DELETE FROM sign_in_links WHERE user_id = $1", user)).await.map(drop)
    }

    pub async fn set_password(&mut self, user: Uuid, hash: &str) -> Result<()> {
        self.run(sql!("UPDATE users SET password = $2 WHERE id = $1", user, hash)).await.map(drop)
    }

    /// It replaces the one that the user had.
    pub async fn set_identity(&mut self, user: Uuid, identity: Option<&Identity>) -> Result<()> {
        self.run(sql!("DELETE FROM identities WHERE user_id = $1", user)).await?;
        let Some(Identity { issuer, subject }) = identity else { return Ok(()) };
        let insert = "INSERT INTO identities (user_id, issuer, subject) VALUES ($1, $2, $3)
                      ON CONFLICT DO NOTHING RETURNING user_id";
        if self.run(sql!(insert, user, issuer, subject)).await?.is_empty() {
            let detail = "That account at your institution already signs in as someone else here.";
            return Err(Error::new(Code::Conflict, detail));
        }
        Ok(())
    }

    pub async fn set_standing(&mut self, user: Uuid, is_admin: bool, disabled: bool) -> Result<()> {
        let update = "UPDATE users SET is_admin = $2, disabled = $3 WHERE id = $1";
        self.run(sql!(update, user, is_admin, disabled)).await.map(drop)
    }
}
