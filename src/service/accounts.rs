//! Inviting and disabling people, and each person's own tokens.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::datasets::checked_name;
use super::people::{hashed, new_token};
use super::{ADMIN, Service, not_found};
use crate::error::{Code, Error, Result, quoted};
use crate::store::{Account, Role, Token, User};

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Invitation {
    /// What they will sign in with, such as their email address.
    pub name: String,
    #[serde(default)]
    pub is_admin: bool,
    /// One that you own, for them to join.
    pub project: Option<Uuid>,
    /// Their role in that project. By default `editor`.
    pub role: Option<Role>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Invited {
    pub user: Account,
    /// It works once, for seven days, and lets its holder choose this user's password.
    pub link: String,
}

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Standing {
    pub is_admin: Option<bool>,
    /// Disabling ends their sessions and revokes their tokens.
    pub disabled: Option<bool>,
}

pub(super) fn require_admin(user: &User) -> Result<()> {
    if user.is_admin { Ok(()) } else { Err(Error::new(Code::Forbidden, "Only an administrator can do that.")) }
}

impl Service {
    pub async fn own_account(&self, user: &User) -> Result<Account> {
        self.find_account(user.id).await
    }

    pub async fn accounts(&self, admin: &User) -> Result<Vec<Account>> {
        require_admin(admin)?;
        self.store.accounts().await
    }

    pub async fn invite(&self, admin: &User, invitation: Invitation) -> Result<Invited> {
        require_admin(admin)?;
        let name = checked_name(&invitation.name)?;
        if let Some(taken) = self.account_called(name).await? {
            return Err(Error::parameter("name", format!("there is already someone called {}.", quoted(&taken.name))));
        }
        match invitation.project {
            Some(project) => self.authorize(admin, project, Role::Owner, "project").await?,
            None if invitation.role.is_some() => return Err(Error::parameter("role", "name a `project` for it.")),
            None => {}
        }
        let mut transaction = self.store.begin().await?;
        let user = transaction.add_user(name, invitation.is_admin).await?;
        if let Some(project) = invitation.project {
            transaction.set_role(user.id, project, invitation.role.unwrap_or(Role::Editor)).await?;
        }
        transaction.commit().await?;
        self.invite_again(admin, user.id).await
    }

    /// For a lost invitation or a forgotten password.
    pub async fn invite_again(&self, admin: &User, id: Uuid) -> Result<Invited> {
        require_admin(admin)?;
        let user = self.find_account(id).await?;
        if user.disabled {
            return Err(Error::new(Code::Conflict, "This person is disabled. Enable them first."));
        }
        Ok(Invited { user, link: self.new_link(id).await? })
    }

    /// For whoever runs the host.
    pub async fn link_for(&self, name: &str) -> Result<String> {
        self.new_link(self.user_named(name).await?.id).await
    }

    /// For whoever runs the host: a link for as long as the user has no other way to sign in.
    pub async fn first_link(&self, user: &User) -> Result<Option<String>> {
        let account = self.own_account(user).await?;
        if account.has_password || account.has_identity { Ok(None) } else { self.new_link(user.id).await.map(Some) }
    }

    pub async fn set_standing(&self, admin: &User, id: Uuid, standing: Standing) -> Result<Account> {
        require_admin(admin)?;
        let account = self.find_account(id).await?;
        if id == admin.id || account.name == ADMIN {
            let detail = format!("Neither your own account nor `{ADMIN}` can be changed, so that one always works.");
            return Err(Error::new(Code::Conflict, detail));
        }
        let disabled = standing.disabled.unwrap_or(account.disabled);
        let mut transaction = self.store.begin().await?;
        transaction.set_standing(id, standing.is_admin.unwrap_or(account.is_admin), disabled).await?;
        if disabled {
            transaction.sign_out_everywhere(id).await?;
            transaction.revoke_tokens(id, None).await?;
        }
        transaction.commit().await?;
        self.find_account(id).await
    }

    pub async fn tokens(&self, user: &User) -> Result<Vec<Token>> {
        self.store.tokens(user.id).await
    }

    pub async fn make_token(&self, user: &User, name: &str) -> Result<Token> {
        let (name, token) = (checked_name(name)?, new_token());
        let mut transaction = self.store.begin().await?;
        let id = transaction.add_token(user.id, name, &hashed(&token)).await?;
        transaction.commit().await?;
        Ok(Token { id, name: name.into(), created_at: chrono::Utc::now(), token: Some(token) })
    }

    pub async fn revoke_token(&self, user: &User, id: Uuid) -> Result<()> {
        if self.store.revoke_token(user.id, id).await? { Ok(()) } else { Err(not_found("token")) }
    }

    /// In any case, as phones capitalise what is typed.
    pub(super) async fn account_called(&self, name: &str) -> Result<Option<Account>> {
        let (name, lowercase) = (name.trim(), name.trim().to_lowercase());
        let alike = self.store.accounts().await?.into_iter().filter(|account| account.name.to_lowercase() == lowercase);
        Ok(alike.min_by_key(|account| account.name != name))
    }

    async fn find_account(&self, id: Uuid) -> Result<Account> {
        self.store.account(id).await?.ok_or_else(|| not_found("person"))
    }
}
