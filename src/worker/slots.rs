//! The room that a worker has for jobs.

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};
use crate::store::{Claim, Company};

/// A job is short if it would take one core no longer than this.
const SHORT_SECONDS: f64 = 2.0;

/// Room for one job. It has its own threads, since in a shared pool a job can be stuck under another's work.
pub struct Slot {
    pub pool: Arc<ThreadPool>,
    pub most_seconds: f64,
    pub job: Option<Load>,
}

/// What a running job takes from its worker.
#[derive(Clone, Copy)]
pub struct Load {
    bytes: f64,
    seconds: f64,
    runs_alone: bool,
}

impl Load {
    pub fn of(claim: &Claim) -> Self {
        Self { bytes: claim.cost_bytes, seconds: claim.cost_seconds, runs_alone: claim.runs_alone }
    }
}

/// Those for any job come first, and share out `threads`. From two up, the last is kept for short jobs.
pub fn slots(count: usize, threads: usize) -> Result<Vec<Slot>> {
    let general = if count > 1 { count - 1 } else { count };
    let slot = |index: usize| {
        let builder = ThreadPoolBuilder::new().thread_name(move |_| format!("job-{index}"));
        let (builder, most_seconds) = match index < general {
            true => (builder.num_threads(((threads + index) / general).max(1)).start_handler(give_way), f64::MAX),
            false => (builder.num_threads(threads), SHORT_SECONDS),
        };
        Ok(Slot { pool: builder.build().map_err(Error::internal)?.into(), most_seconds, job: None })
    };
    (0..count).map(slot).collect()
}

/// Requests and short jobs come before long jobs. Only Linux has a priority for each thread.
fn give_way(_thread: usize) {
    #[cfg(target_os = "linux")]
    rustix::process::nice(5).ok();
}

/// The slot to fill next, if another job may start.
pub fn vacant(slots: &[Slot]) -> Option<usize> {
    let is_closed = slots.iter().filter_map(|slot| slot.job).any(|job| job.runs_alone);
    slots.iter().position(|slot| slot.job.is_none() && !is_closed)
}

/// The running jobs, if any, on a worker with `memory` bytes.
pub fn company(slots: &[Slot], memory: f64) -> Option<Company> {
    let jobs: Vec<Load> = slots.iter().filter_map(|slot| slot.job).collect();
    (!jobs.is_empty()).then(|| Company {
        free_bytes: memory - jobs.iter().map(|job| job.bytes).sum::<f64>(),
        ends_soon: jobs.iter().all(|job| job.seconds <= SHORT_SECONDS),
    })
}
