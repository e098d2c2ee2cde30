//! The operations that reach other servers or happen unasked: imports, deposits, schedules and webhooks.

mod changes;
mod deposits;
mod imports;
mod keys;
mod looks;
mod ro_crate;
mod runs;
mod schedules;
mod timetable;
mod trend;
mod webhooks;
mod withholding;

use serde::Serialize;
use tokio::sync::watch;
use uuid::Uuid;

pub use changes::{figure_name, number};
pub use deposits::{DEPOSIT, DepositRequest};
pub use imports::{IMPORT, ImportRequest, Listing, NewDataset};
pub use keys::KeyRequest;
pub use looks::threshold;
pub use ro_crate::Input;
pub use schedules::{ScheduleChange, ScheduleRequest};
pub use timetable::Timetable;
pub use webhooks::WebhookRequest;

use super::Service;
use crate::analysis::{Finding, Output};
use crate::error::{Code, Error, Result};
use crate::portal::{Attempt, Network, Vault};
use crate::progress::Progress;
use crate::store::{Change, Lease, PackedOutput, Role, Transaction, User};

/// How this process reaches other servers.
#[derive(Debug, Clone, Default)]
pub struct Outside {
    pub network: Network,
    pub vault: Vault,
    /// Tells this process's errands that there is work. They also poll.
    pub wake: watch::Sender<()>,
}

impl Service {
    fn outside(&self) -> &Outside {
        &self.settings.outside
    }

    fn wake_errands(&self) {
        self.outside().wake.send_replace(());
    }

    /// Does an import or a deposit that has been claimed, and records its success.
    pub async fn transfer(&self, lease: Lease, progress: &Progress) -> Attempt<()> {
        let Some(job) = self.store.job(lease.job).await? else { return Ok(()) };
        let user = self.acting_for(job.owner, job.project).await?;
        let params = serde_json::Value::Object(job.params);
        match job.analysis.as_str() {
            IMPORT => self.import(&user, serde_json::from_value(params).map_err(Error::from)?, lease, progress).await?,
            _ => self.deposit(&user, serde_json::from_value(params).map_err(Error::from)?, lease, progress).await?,
        }
        self.store.announce(Change::JobEnded(lease.job)).await;
        Ok(())
    }

    /// Work that happens later has its maker's rights as they are then.
    async fn acting_for(&self, user: Uuid, project: Uuid) -> Result<User> {
        let lost = || {
            let detail = "Whoever set this up can no longer work in the project. An editor who saves it takes it over.";
            Error::new(Code::Forbidden, detail)
        };
        let user = self.store.user(user).await?.ok_or_else(lost)?;
        match self.authorize(&user, project, Role::Editor, "project").await {
            Err(error) if matches!(error.code, Code::Forbidden | Code::NotFound) => Err(lost()),
            checked => checked.map(|()| user),
        }
    }
}

/// Commits the transaction with the transfer's result, unless the transfer was cancelled or taken over.
async fn finish(mut transaction: Transaction, lease: Lease, result: &impl Serialize, sentence: String) -> Result<()> {
    let finding = Finding::new(sentence.clone(), []);
    let output =
        PackedOutput::new(Output::new(serde_json::value::to_raw_value(result)?, finding, sentence, Vec::new()))?;
    if transaction.succeed(lease, &output).await? { transaction.commit().await } else { Ok(()) }
}
