//! Users and their tokens.

use sha2::{Digest, Sha256};

use super::Service;
use crate::error::{Code, Error, Result, quoted, suggest};
use crate::store::User;

/// The name of the administrator that the first start makes.
pub const ADMIN: &str = "admin";
const SUPPLIED_TOKEN: &str = "SCANLAB_ADMIN_TOKEN";
const HOST_TOKEN: &str = "command line";

pub struct FirstStart {
    pub admin: User,
    /// A token that was made just now, and cannot be shown again.
    pub token: Option<String>,
}

/// Tokens are random, so a plain hash is as hard to reverse as a slow one.
pub(super) fn hashed(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

pub(super) fn new_token() -> String {
    format!("scanlab_{}", new_secret())
}

impl Service {
    pub async fn authenticate(&self, token: &str) -> Result<User> {
        let detail = "The token is not known here. It may have been revoked: sign in to make a new one.";
        let user = self.store.user_with_token(&hashed(token)).await?;
        let user = user.ok_or_else(|| Error::new(Code::Unauthorized, detail))?;
        self.admit_request(user.id).map(|()| user)
    }

    /// Makes the administrator if there is none. A `supplied` token replaces the one supplied before.
    pub async fn ensure_admin(&self, supplied: Option<&str>) -> Result<FirstStart> {
        if supplied.is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::parameter(SUPPLIED_TOKEN, "use ASCII letters, digits and punctuation, with no spaces."));
        }
        let made = match supplied {
            Some(token) => self.add_user_with(ADMIN, true, SUPPLIED_TOKEN, token).await.map(|()| None),
            None => self.add_user(ADMIN, true).await.map(Some),
        };
        let token = made.or_else(|error| if error.code == Code::Conflict { Ok(None) } else { Err(error) })?;
        let admin = self.user_named(ADMIN).await?;
        if let Some(token) = supplied {
            self.replace_tokens(&admin, Some(SUPPLIED_TOKEN), token).await?;
        }
        Ok(FirstStart { admin, token })
    }

    /// For whoever runs the host. Returns the user's first token.
    pub async fn add_user(&self, name: &str, is_admin: bool) -> Result<String> {
        let token = new_token();
        self.add_user_with(name, is_admin, HOST_TOKEN, &token).await.map(|()| token)
    }

    /// For whoever runs the host. Revokes all of the user's tokens, and returns a new one.
    pub async fn reset_token(&self, name: &str) -> Result<String> {
        let token = new_token();
        self.replace_tokens(&self.user_named(name).await?, None, &token).await.map(|()| token)
    }

    async fn add_user_with(&self, name: &str, is_admin: bool, token_name: &str, token: &str) -> Result<()> {
        let name = super::datasets::checked_name(name)?;
        let mut transaction = self.store.begin().await?;
        let user = transaction.add_user(name, is_admin || name == ADMIN).await?;
        transaction.add_token(user.id, token_name, &hashed(token)).await?;
        transaction.commit().await
    }

    async fn replace_tokens(&self, user: &User, called: Option<&str>, token: &str) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        transaction.revoke_tokens(user.id, called).await?;
        transaction.add_token(user.id, called.unwrap_or(HOST_TOKEN), &hashed(token)).await?;
        transaction.commit().await
    }

    pub(super) async fn user_named(&self, name: &str) -> Result<User> {
        let users = self.store.users().await?;
        users.iter().find(|user| user.name == name).cloned().ok_or_else(|| {
            let advice = match users.is_empty() {
                true => "This database has no users: check --database-url.".into(),
                false => suggest(name, users.iter().map(|user| user.name.as_str())),
            };
            Error::new(Code::NotFound, format!("There is no user called {}. {advice}", quoted(name)))
        })
    }
}
