//! Signing in by password, link or identity. Each gives a session, whose secret the browser keeps.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::Service;
use super::people::{hashed, new_secret};
use crate::error::{Code, Error, Result};
use crate::store::{Account, Identity, Transaction, User};

pub const SESSION_LIFE: Duration = Duration::from_hours(14 * 24);
pub const LINK_DAYS: u64 = 7;
const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 12..=1000;

/// What the holder of a link chooses to sign in with from now on.
pub enum Credential<'a> {
    Password(&'a str),
    Identity(&'a Identity),
}

/// Limits on guessing. The tightest is on a name from one address, so that a stranger cannot cheaply lock anyone out.
pub(super) struct Attempts([DefaultKeyedRateLimiter<String>; 3]);

impl Default for Attempts {
    fn default() -> Self {
        Self([(10, 1), (100, 10), (100, 2)].map(|(at_once, a_minute)| {
            let count = |count| NonZeroU32::new(count).expect("the limits are above zero");
            RateLimiter::keyed(Quota::per_minute(count(a_minute)).allow_burst(count(at_once)))
        }))
    }
}

impl Attempts {
    fn count(&self, name: &str, source: &str) -> Result<()> {
        let name = hashed(name);
        for (limiter, key) in self.0.iter().zip([format!("{name} {source}"), source.into(), name]) {
            limiter.retain_recent();
            limiter.check_key(&key).map_err(|_| {
                Error::new(Code::TooManyRequests, "There have been too many attempts. Wait a minute, and try again.")
            })?;
        }
        Ok(())
    }
}

/// One machine can have a whole IPv6 network to itself.
fn network(address: IpAddr) -> String {
    match address.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("{:x}", address.to_bits() >> 64),
    }
}

/// Keyboards differ in how they compose the same letters.
fn normalised(password: &str) -> String {
    password.nfkc().collect()
}

fn hash(password: &str) -> Result<String> {
    Ok(Argon2::default().hash_password(password.as_bytes()).map_err(Error::internal)?.to_string())
}

fn link_is_void() -> Error {
    let detail = "This link has been used, replaced by a newer one, or has expired. Ask an administrator for another.";
    Error::new(Code::NotFound, detail)
}

async fn start_session(mut transaction: Transaction, user: Uuid) -> Result<String> {
    let secret = new_secret();
    transaction.add_session(user, &hashed(&secret), SESSION_LIFE).await?;
    transaction.commit().await.map(|()| secret)
}

impl Service {
    pub async fn session(&self, secret: &str) -> Result<Option<Account>> {
        let account = self.store.account_with_session(&hashed(secret)).await?;
        account.map(|account| self.admit_request(account.id).map(|()| account)).transpose()
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        self.store.end_session(&hashed(secret)).await
    }

    pub async fn sign_in(&self, name: &str, password: &str, from: IpAddr) -> Result<String> {
        self.attempts.count(&name.trim().to_lowercase(), &network(from))?;
        let user = self.account_called(name).await?.map(|account| account.id).unwrap_or_default();
        if !self.is_password(user, password).await? {
            return Err(Error::new(Code::Unauthorized, "The name or the password is wrong."));
        }
        start_session(self.store.begin().await?, user).await
    }

    pub async fn sign_in_as(&self, identity: &Identity) -> Result<String> {
        let detail = "Your institution knows you, but this lab does not yet. Open your invitation link, or sign in \
                      with your password and connect your institution under Account.";
        let account = self.store.account_with_identity(identity).await?;
        start_session(self.store.begin().await?, account.ok_or_else(|| Error::new(Code::Forbidden, detail))?.id).await
    }

    /// Whom the link is for. Looking does not use it up, as mail scanners follow links.
    pub async fn link_holder(&self, key: &str) -> Result<Account> {
        self.store.account_with_link(&hashed(key)).await?.ok_or_else(link_is_void)
    }

    pub async fn sign_in_by_link(&self, key: &str, credential: Option<Credential<'_>>) -> Result<String> {
        let user = self.link_holder(key).await?.id;
        let password = match credential {
            Some(Credential::Password(password)) => Some(self.hash_new(password).await?),
            _ => None,
        };
        let mut transaction = self.store.begin().await?;
        if !transaction.use_link(&hashed(key)).await? {
            return Err(link_is_void());
        }
        if let Some(hash) = password {
            transaction.set_password(user, &hash).await?;
        }
        if let Some(Credential::Identity(identity)) = credential {
            transaction.set_identity(user, Some(identity)).await?;
        }
        if credential.is_some() {
            transaction.sign_out_everywhere(user).await?;
        }
        start_session(transaction, user).await
    }

    /// Ends all of the user's sessions. `current` is needed if they have a password already.
    pub async fn change_password(&self, user: &User, current: &str, new: &str) -> Result<()> {
        self.attempts.count(&user.id.to_string(), &user.id.to_string())?;
        if self.store.password(user.id).await?.is_some() && !self.is_password(user.id, current).await? {
            return Err(Error::parameter("current", "this is not your present password."));
        }
        let hash = self.hash_new(new).await?;
        let mut transaction = self.store.begin().await?;
        transaction.set_password(user.id, &hash).await?;
        transaction.sign_out_everywhere(user.id).await?;
        transaction.commit().await
    }

    /// For a user who has just proved who they are.
    pub async fn new_session(&self, user: &User) -> Result<String> {
        start_session(self.store.begin().await?, user.id).await
    }

    /// With no identity, the user no longer signs in through the provider.
    pub async fn set_identity(&self, user: &User, identity: Option<&Identity>) -> Result<()> {
        if identity.is_none() && self.store.password(user.id).await?.is_none() {
            return Err(Error::new(Code::Conflict, "Choose a password first, or you could not sign in again."));
        }
        let mut transaction = self.store.begin().await?;
        transaction.set_identity(user.id, identity).await?;
        transaction.commit().await
    }

    /// A link that signs the user in once, relative to the server unless it has a public address.
    pub(super) async fn new_link(&self, user: Uuid) -> Result<String> {
        let key = new_secret();
        self.store.set_link(user, &hashed(&key), Duration::from_hours(24 * LINK_DAYS)).await?;
        Ok(format!("{}/welcome?key={key}", self.settings.public_url))
    }

    async fn hash_new(&self, password: &str) -> Result<String> {
        let password = normalised(password);
        if !PASSWORD_LENGTHS.contains(&password.chars().count()) {
            let (least, most) = PASSWORD_LENGTHS.into_inner();
            let detail = format!("use {least} to {most} characters. A few unrelated words do well.");
            return Err(Error::parameter("password", detail));
        }
        self.compute(0, move || hash(&password)).await
    }

    async fn is_password(&self, user: Uuid, password: &str) -> Result<bool> {
        let (stored, password) = (self.store.password(user).await?, normalised(password));
        let check = move || match stored {
            Some(stored) => {
                let stored = PasswordHash::new(&stored).map_err(Error::internal)?;
                Ok(Argon2::default().verify_password(password.as_bytes(), &stored).is_ok())
            }
            // As slow as a wrong password, so that the time tells nobody which names exist.
            None => hash(&password).map(|_| false),
        };
        self.compute(0, check).await
    }
}
