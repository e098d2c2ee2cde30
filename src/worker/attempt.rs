//! One attempt at one job, from its claim to its recorded outcome.

use std::sync::Arc;
use std::time::Duration;

use rayon::ThreadPool;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::Worker;
use crate::analysis;
use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::service::unpanicked;
use crate::store::{Claim, Lease, PackedOutput};

/// How often progress is written. The same write renews the lease and finds out about a cancellation.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// How long a finished job waits for a lost database.
const RECORDING_PATIENCE: Duration = Duration::from_secs(60);

impl Worker {
    #[tracing::instrument(level = "error", skip_all, fields(job = %claim.lease.job, analysis = claim.analysis))]
    pub(super) async fn attempt(self: Arc<Self>, claim: Claim, pool: &ThreadPool) {
        let (lease, progress) = (claim.lease, Arc::new(Progress::default()));
        let _renewal = AbortOnDropHandle::new(tokio::spawn(self.clone().keep_lease(lease, progress.clone())));
        let work = async { self.record(lease, self.compute(claim, pool, progress.clone()).await).await };
        let recorded = match self.hand_back.run_until_cancelled(work).await {
            Some(recorded) => recorded,
            None => {
                progress.cancel();
                tracing::info!("Handing the job back");
                self.service.store().release(lease, Duration::ZERO).await
            }
        };
        if let Err(error) = recorded {
            tracing::error!("Cannot record the job's outcome, so it will run again when its lease ends: {error}");
        }
    }

    async fn compute(&self, claim: Claim, pool: &ThreadPool, progress: Arc<Progress>) -> Result<PackedOutput> {
        let entry = analysis::find(&claim.analysis)?;
        let data = self.service.data_of_job(claim.dataset, claim.dataset_version).await?;
        let (sender, output) = oneshot::channel();
        pool.spawn(move || {
            sender.send(unpanicked(|| PackedOutput::new(entry.run(&data, &claim.params, &progress)?))).ok();
        });
        output.await.map_err(Error::internal)?
    }

    /// Cancels the computation once the lease is lost.
    async fn keep_lease(self: Arc<Self>, lease: Lease, progress: Arc<Progress>) {
        loop {
            sleep(HEARTBEAT).await;
            match self.service.store().renew(lease, self.settings.lease, &progress.report()).await {
                Ok(true) => {}
                Ok(false) => return progress.cancel(),
                Err(error) => tracing::warn!(job = %lease.job, "Cannot renew the lease: {error}"),
            }
        }
    }

    async fn record(&self, lease: Lease, mut outcome: Result<PackedOutput>) -> Result<()> {
        let (store, deadline) = (self.service.store(), Instant::now() + RECORDING_PATIENCE);
        loop {
            let written = match &outcome {
                Ok(output) => store.succeed(lease, output).await,
                Err(error) if error.code == Code::Unavailable => store.retry(lease, error).await,
                Err(error) => store.fail(lease, error).await,
            };
            match (written, &outcome) {
                (Ok(false), _) => tracing::info!("The job was cancelled or taken back, and its outcome is discarded"),
                (Ok(true), Ok(_)) => tracing::info!("The job succeeded"),
                (Ok(true), Err(error)) => tracing::warn!("The job failed: {error}"),
                (Err(error), _) if error.code == Code::Unavailable && Instant::now() < deadline => {
                    sleep(HEARTBEAT).await;
                    continue;
                }
                (Err(error), Ok(_)) if error.code != Code::Unavailable => {
                    outcome = Err(Error::new(error.code, format!("The result could not be stored: {error}")));
                    continue;
                }
                (Err(error), _) => return Err(error),
            }
            return Ok(());
        }
    }
}
