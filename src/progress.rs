//! Progress and cancellation, shared between a computation and whoever watches it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Code, Error, Result};

#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<Stage>,
    done: AtomicUsize,
    cancelled: AtomicBool,
}

#[derive(Debug, Default)]
struct Stage {
    name: &'static str,
    share: Range<f64>,
    steps: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ProgressReport {
    pub stage: String,
    /// How much of the whole job is done, from 0 to 1.
    pub fraction: f64,
}

impl Progress {
    /// Begins a stage of `steps` steps that covers `share` of the whole job, such as `0.0..0.4`.
    pub fn stage(&self, name: &'static str, share: Range<f64>, steps: usize) {
        let mut stage = self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        *stage = Stage { name, share, steps };
        self.done.store(0, Relaxed);
    }

    /// Counts one step, and fails if the job was cancelled.
    pub fn step(&self) -> Result<()> {
        self.done.fetch_add(1, Relaxed);
        self.check()
    }

    /// Fails if the job was cancelled. Long loops call this several times a second.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::new(Code::Cancelled, "The job was cancelled."));
        }
        Ok(())
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn report(&self) -> ProgressReport {
        let stage = self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        let done = (self.done.load(Relaxed) as f64 / stage.steps.max(1) as f64).min(1.0);
        ProgressReport {
            stage: if stage.name.is_empty() { "starting" } else { stage.name }.into(),
            fraction: stage.share.start + done * (stage.share.end - stage.share.start),
        }
    }
}
