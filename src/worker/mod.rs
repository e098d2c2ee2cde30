//! Takes jobs from the queue and runs them.

mod attempt;
mod errands;

use std::sync::Arc;
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use errands::Errands;

use crate::analysis;
use crate::error::{Error, Result};
use crate::service::Service;
use crate::store::{Capacity, Change, Claim, Store};

/// A job is short if it would take one core no longer than this.
const SHORT_SECONDS: f64 = 2.0;
/// In case a notification is lost, or a job's pause has ended.
const POLL: Duration = Duration::from_secs(1);
/// How long running jobs may go on once the process is asked to stop.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub struct Settings {
    /// Jobs at once. From two up, one slot is kept for short jobs.
    pub slots: usize,
    /// The slots for any job share these out. The slot for short jobs may use as many again.
    pub threads: usize,
    /// How long a silent worker keeps its job.
    pub lease: Duration,
    pub exit_when_idle: bool,
}

/// Room for one job. It has its own threads, since in a shared pool a job can be stuck under another's work.
struct Slot {
    pool: ThreadPool,
    most_seconds: f64,
}

pub struct Worker {
    service: Service,
    settings: Settings,
    name: String,
    /// Cancelled when running jobs must be handed back.
    hand_back: CancellationToken,
}

impl Worker {
    pub fn new(service: Service, settings: Settings) -> Arc<Self> {
        let name = format!("{}-{:08x}", std::process::id(), rand::random::<u32>());
        Arc::new(Self { service, settings, name, hand_back: CancellationToken::new() })
    }

    /// Returns when the service stops, with every job either finished or back in the queue.
    pub async fn run(self: Arc<Self>) -> Result<()> {
        let store = self.service.store();
        let _upkeep = AbortOnDropHandle::new(tokio::spawn(upkeep(store.clone())));
        let (mut free, mut running, mut changes) = (self.slots()?, JoinSet::new(), store.changes());
        tracing::info!(worker = self.name, slots = free.len(), threads = self.settings.threads, "Ready for jobs");
        while !self.service.stopping.is_cancelled() {
            free.sort_by(|a, b| a.most_seconds.total_cmp(&b.most_seconds));
            if let Some(slot) = free.pop() {
                match self.claim(&slot).await {
                    Ok(Some(claim)) => {
                        let worker = self.clone();
                        running.spawn(async move {
                            worker.attempt(claim, &slot.pool).await;
                            slot
                        });
                        continue;
                    }
                    Ok(None) if self.settings.exit_when_idle && running.is_empty() => break,
                    Ok(None) => {}
                    Err(error) => tracing::warn!("Cannot take a job: {error}"),
                }
                free.push(slot);
            }
            tokio::select! {
                Some(slot) = running.join_next() => free.push(slot.map_err(Error::internal)?),
                () = changes.wait_for(Change::JobQueued, POLL) => {}
                () = self.service.stopping.cancelled() => {}
            }
        }
        tokio::time::timeout(GRACE, async { while running.join_next().await.is_some() {} }).await.ok();
        self.hand_back.cancel();
        running.join_all().await;
        Ok(())
    }

    async fn claim(&self, slot: &Slot) -> Result<Option<Claim>> {
        let analyses: Vec<&str> = analysis::ALL.iter().map(|entry| entry.name).collect();
        let most_bytes = self.service.settings().limits.job_memory.as_u64() as f64;
        let capacity = Capacity { analyses: &analyses, most_bytes, most_seconds: slot.most_seconds };
        self.service.store().claim(&self.name, &capacity, self.settings.lease).await
    }

    fn slots(&self) -> Result<Vec<Slot>> {
        let Settings { slots, threads, .. } = self.settings;
        let general = if slots > 1 { slots - 1 } else { slots };
        let slot = |index: usize| {
            let (threads, most_seconds) = match index < general {
                true => ((threads + index) / general, f64::MAX),
                false => (threads, SHORT_SECONDS),
            };
            let builder =
                ThreadPoolBuilder::new().num_threads(threads.max(1)).thread_name(move |_| format!("job-{index}"));
            Ok(Slot { pool: builder.build().map_err(Error::internal)?, most_seconds })
        };
        (0..slots).map(slot).collect()
    }
}

/// Every process does this, so none has to be the leader.
async fn upkeep(store: Store) {
    const TICK: Duration = Duration::from_millis(500);
    const TICKS_AN_HOUR: u64 = 7200;
    for tick in 0_u64.. {
        let mut done = store.recover_expired().await;
        if tick.is_multiple_of(TICKS_AN_HOUR) {
            done = done.and(store.forget_old_keys().await);
        }
        if let Err(error) = done {
            tracing::warn!("Cannot look after the queue: {error}");
        }
        tokio::time::sleep(TICK).await;
    }
}
