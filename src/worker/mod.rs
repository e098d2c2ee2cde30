//! Takes jobs from the queue and runs them.

mod attempt;
mod errands;
mod slots;
mod upkeep;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytesize::ByteSize;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use errands::Errands;

use crate::analysis;
use crate::error::{Error, Result};
use crate::service::Service;
use crate::store::{Capacity, Change, Claim, REPORT_EVERY, SCANLAB_VERSION, WorkerProfile};
use slots::{Load, Slot};

/// In case a notification is lost, or a job's pause has ended.
const POLL: Duration = Duration::from_secs(1);
/// How long running jobs may go on once the process is asked to stop.
const GRACE: Duration = Duration::from_secs(2);

/// One for all the work of this process, as that is what a crash takes with it.
static NAME: LazyLock<String> = LazyLock::new(|| {
    let host = sysinfo::System::host_name().unwrap_or_default();
    format!("{host}-{}-{:08x}", std::process::id(), rand::random::<u32>())
});

#[derive(Debug, Clone)]
pub struct Settings {
    /// Jobs at once. From two up, one slot is kept for short jobs.
    pub slots: usize,
    /// The slots for any job share these out. The slot for short jobs may use as many again.
    pub threads: usize,
    /// For all running jobs together.
    pub memory: ByteSize,
    /// How long a silent worker keeps its job.
    pub lease: Duration,
    pub exit_when_idle: bool,
}

pub struct Worker {
    service: Service,
    settings: Settings,
    /// Cancelled when running jobs must be handed back.
    hand_back: CancellationToken,
}

impl Worker {
    pub fn new(service: Service, settings: Settings) -> Arc<Self> {
        Arc::new(Self { service, settings, hand_back: CancellationToken::new() })
    }

    /// Returns when the service stops, with every job either finished or back in the queue.
    pub async fn run(self: Arc<Self>) -> Result<()> {
        let store = self.service.store();
        if self.settings.exit_when_idle {
            // Its predecessor's jobs are work too, and it will not be here to find them later.
            store.recover_expired().await?;
        }
        let _upkeep = AbortOnDropHandle::new(tokio::spawn(upkeep::keep_up(store.clone())));
        let reports = AbortOnDropHandle::new(tokio::spawn(self.clone().report()));
        let mut running = self.take_jobs().await?;
        timeout(GRACE, async { while running.join_next().await.is_some() {} }).await.ok();
        self.hand_back.cancel();
        running.join_all().await;
        drop(reports);
        timeout(GRACE, store.forget_worker(&NAME)).await.ok();
        Ok(())
    }

    /// Returns the jobs that are still running when it is time to stop.
    async fn take_jobs(self: &Arc<Self>) -> Result<JoinSet<usize>> {
        let Settings { slots, threads, exit_when_idle, .. } = self.settings;
        let (mut slots, mut running) = (slots::slots(slots, threads)?, JoinSet::new());
        let mut changes = self.service.store().changes();
        if !slots.is_empty() {
            tracing::info!(worker = *NAME, slots = slots.len(), threads, "Ready for jobs");
        }
        while !self.service.stopping.is_cancelled() {
            if let Some(index) = slots::vacant(&slots) {
                match self.claim(&slots, index).await {
                    Ok(Some(claim)) => {
                        slots[index].job = Some(Load::of(&claim));
                        let (worker, pool) = (self.clone(), slots[index].pool.clone());
                        running.spawn(async move {
                            worker.attempt(claim, &pool).await;
                            index
                        });
                        continue;
                    }
                    Ok(None) if exit_when_idle && running.is_empty() => break,
                    Ok(None) => {}
                    Err(error) => tracing::warn!("Cannot take a job: {error}"),
                }
            }
            tokio::select! {
                biased;
                Some(index) = running.join_next() => slots[index.map_err(Error::internal)?].job = None,
                () = changes.wait_for(Change::JobQueued, POLL) => {}
                () = self.service.stopping.cancelled() => {}
            }
        }
        Ok(running)
    }

    async fn claim(&self, slots: &[Slot], index: usize) -> Result<Option<Claim>> {
        let analyses: Vec<&str> = analysis::ALL.iter().map(|entry| entry.name).collect();
        let capacity = Capacity {
            analyses: &analyses,
            most_bytes: self.job_memory() as f64,
            most_seconds: slots[index].most_seconds,
            company: slots::company(slots, self.settings.memory.as_u64() as f64),
        };
        self.service.store().claim(&NAME, &capacity, self.settings.lease).await
    }

    fn job_memory(&self) -> u64 {
        self.service.settings().limits.job_memory.min(self.settings.memory).as_u64()
    }

    /// Keeps this worker on the administrator's page.
    async fn report(self: Arc<Self>) {
        let (Settings { slots, threads, .. }, job_memory_bytes) = (self.settings.clone(), self.job_memory());
        let profile = WorkerProfile { scanlab_version: SCANLAB_VERSION.into(), slots, threads, job_memory_bytes };
        if slots == 0 {
            return;
        }
        loop {
            // The upkeep logs it if the database is away.
            self.service.store().report_worker(&NAME, &profile).await.ok();
            tokio::time::sleep(REPORT_EVERY).await;
        }
    }
}
