//! The operations that users ask for. Each checks permission once, and none knows of HTTP.

mod accounts;
mod artifacts;
mod compute;
mod datasets;
mod idempotency;
mod jobs;
mod operations;
mod overview;
mod parsed;
mod people;
mod picture;
pub mod portals;
mod projects;
mod quotas;
mod report;
mod sign_in;
mod spool;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use accounts::{Invitation, Invited, Standing};
pub use artifacts::{Download, Drawing, artifact_files, draw, in_url};
pub use compute::{blocking, unpanicked};
pub use datasets::Upload;
pub use jobs::{JobData, Submission};
pub use operations::Queue;
pub use overview::Suggestion;
pub use people::{ADMIN, FirstStart, new_secret};
pub use picture::{extent, gaze_of, some_positions};
pub use quotas::Quotas;
pub use report::{Exhibit, Report, Shown};
pub use sign_in::{Credential, LINK_DAYS, SESSION_LIFE};
pub use spool::{LONGEST_NAME, MOST_UPLOAD, Spool};

use crate::analysis::Limits;
use crate::error::{Code, Error, Result};
use crate::store::{Role, Store, User};

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub limits: Limits,
    pub quotas: Quotas,
    /// It reads the metrics, and nothing else.
    pub metrics_token: Option<String>,
    /// What links start with. It has no final slash, and is empty for links relative to the server.
    pub public_url: String,
    pub outside: portals::Outside,
}

#[derive(Clone)]
pub struct Service {
    store: Store,
    settings: Arc<Settings>,
    parsed: Arc<parsed::Cache>,
    suggestions: Arc<overview::Suggestions>,
    attempts: Arc<sign_in::Attempts>,
    meters: Arc<quotas::Meters>,
    request_times: operations::RequestTimes,
    lanes: compute::Lanes,
    /// Cancelled when the process is asked to stop, which ends every wait.
    pub stopping: CancellationToken,
}

impl Service {
    pub fn new(store: Store, settings: Settings) -> Self {
        Self {
            store,
            parsed: parsed::cache().into(),
            suggestions: overview::Suggestions::new(200).into(),
            attempts: Arc::default(),
            meters: quotas::Meters::new(settings.quotas).into(),
            request_times: operations::RequestTimes::default(),
            lanes: compute::Lanes::default(),
            settings: settings.into(),
            stopping: CancellationToken::new(),
        }
    }

    /// For workers and start-up, which act for nobody. Requests go through the operations.
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The link to `path` in the API.
    pub fn link(&self, path: impl std::fmt::Display) -> String {
        format!("{}/api/v1/{path}", self.settings.public_url)
    }

    /// Fails unless the database answers and the server is staying up.
    pub async fn ready(&self) -> Result<()> {
        match tokio::time::timeout(std::time::Duration::from_secs(2), self.store.ping()).await {
            _ if self.stopping.is_cancelled() => Err(Error::new(Code::Unavailable, "The server is stopping.")),
            Ok(Ok(())) => Ok(()),
            _ => Err(Error::new(Code::Unavailable, "The database does not answer.")),
        }
    }

    /// An outsider is told that the `thing` does not exist.
    async fn authorize(&self, user: &User, project: uuid::Uuid, needed: Role, thing: &str) -> Result<()> {
        let role = if project == user.project { Some(Role::Owner) } else { self.store.role(user.id, project).await? };
        match role {
            Some(role) if role >= needed => Ok(()),
            Some(_) => {
                Err(Error::new(Code::Forbidden, "Your role in this project does not allow that. Ask its owner."))
            }
            None => Err(not_found(thing)),
        }
    }
}

fn not_found(thing: &str) -> Error {
    Error::new(Code::NotFound, format!("There is no such {thing} among those that you can see. Check its id."))
}
