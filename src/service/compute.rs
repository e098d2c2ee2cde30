//! Parsing, planning and drawing, kept off the async threads and bounded in number.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Service;
use crate::error::{Error, Result};

/// Work on more bytes than this waits its turn, so that memory is bounded and small requests go past it.
pub(super) const HEAVY_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct Lanes {
    light: Arc<Semaphore>,
    heavy: Arc<Semaphore>,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { light: Semaphore::new(8).into(), heavy: Semaphore::new(1).into() }
    }
}

impl Service {
    /// Does `work` on about `bytes` of data. Its parallel parts use the global pool, which jobs never occupy.
    pub(super) async fn compute<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let lane = if bytes > HEAVY_BYTES { &self.lanes.heavy } else { &self.lanes.light };
        let permit = lane.clone().acquire_owned().await.map_err(Error::internal)?;
        blocking(move || {
            // The work goes on if its client leaves, so the permit stays with it.
            let _permit = permit;
            work()
        })
        .await
    }
}

/// Starts brief `work` at once, on another thread.
pub fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> + Send + 'static {
    let started = tokio::task::spawn_blocking(|| unpanicked(work));
    async { started.await.map_err(Error::internal)? }
}

/// Turns a panic into an error, so that it fails one job or request and no more.
pub fn unpanicked<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::internal(format!("Scanlab has a bug: {}. Please report it.", message.unwrap_or("it panicked"))))
    })
}
