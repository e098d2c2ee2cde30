//! A project's keys to portals. They go in, and come out only on their way to the portal.

use serde::Deserialize;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::portal::{Key, Portal, Session, site_of};
use crate::service::{Service, not_found};
use crate::store::{PortalKey, Role, User};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRequest {
    pub portal: Portal,
    /// The portal's home page.
    pub url: String,
    /// The API token that the portal gave you.
    #[schema(format = Password)]
    pub key: String,
    /// Your own by default.
    pub project: Option<Uuid>,
}

fn place(project: Uuid, site: &Url) -> String {
    format!("portal key {project} {site}")
}

impl Service {
    /// Replaces the project's key for that portal.
    pub async fn set_portal_key(&self, user: &User, request: KeyRequest) -> Result<PortalKey> {
        let (project, secret) = (request.project.unwrap_or(user.project), request.key.trim());
        self.authorize(user, project, Role::Owner, "project").await?;
        let url = site_of(request.portal, &request.url)?;
        self.check_address(&url)?;
        if !(1..=4096).contains(&secret.len()) || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::parameter("key", "paste the token alone, with no spaces and no word such as Bearer."));
        }
        let sealed = self.outside().vault.seal(secret, &place(project, &url))?;
        let (id, created_at) = (Uuid::now_v7(), chrono::Utc::now());
        let key = PortalKey { id, project, portal: request.portal, url, created_at, sealed };
        self.store.set_portal_key(&key).await.map(|()| key)
    }

    pub async fn portal_keys(&self, user: &User, project: Option<Uuid>) -> Result<Vec<PortalKey>> {
        let project = project.unwrap_or(user.project);
        self.authorize(user, project, Role::Viewer, "project").await?;
        self.store.portal_keys(project).await
    }

    pub async fn delete_portal_key(&self, user: &User, id: Uuid) -> Result<()> {
        let key = self.store.portal_key(id).await?.ok_or_else(|| not_found("key"))?;
        self.authorize(user, key.project, Role::Owner, "key").await?;
        self.store.delete_portal_key(id).await
    }

    /// Refuses at once what the network would refuse later.
    pub(super) fn check_address(&self, url: &Url) -> Result<()> {
        self.outside().network.policy().check(url).map_err(|error| Error { parameter: Some("url".into()), ..error })
    }

    /// Where two portals share an origin, the key of the one whose path `url` starts with.
    pub(super) async fn key_at(&self, project: Uuid, url: &Url) -> Result<Option<PortalKey>> {
        let keys = self.store.portal_keys(project).await?.into_iter().filter(|key| key.url.origin() == url.origin());
        Ok(keys.max_by_key(|key| url.path().starts_with(key.url.path()).then(|| key.url.path().len())))
    }

    /// A plain address never gets a key: it could be the portal's page that shows the key.
    pub(super) async fn portal_session(&self, project: Uuid, portal: Portal, site: &Url) -> Result<Session<'_>> {
        let stored = self.key_at(project, site).await?.filter(|key| key.portal == portal);
        let open = |key: PortalKey| {
            let secret = self.outside().vault.open(&key.sealed, &place(project, &key.url));
            secret.map(|secret| Key { portal, site: key.url, secret })
        };
        Ok(Session { network: &self.outside().network, key: stored.map(open).transpose()? })
    }
}
