//! What one person or project may take of a shared server.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use quick_cache::sync::Cache;
use uuid::Uuid;

use super::Service;
use crate::error::{Code, Error, Result};

/// Adding up a project's storage reads all of its jobs, so a sum serves this long unless it leads to a refusal.
const SUM_LIFE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy)]
pub struct Quotas {
    /// For each person, at each server process.
    pub requests_per_minute: NonZeroU32,
    /// For each person.
    pub queued_jobs: u32,
    pub project_storage: ByteSize,
}

impl Default for Quotas {
    fn default() -> Self {
        const REQUESTS: NonZeroU32 = NonZeroU32::new(120_000).unwrap();
        Self { requests_per_minute: REQUESTS, queued_jobs: 20_000, project_storage: ByteSize::gib(100) }
    }
}

/// What has been taken lately.
pub(super) struct Meters {
    requests: DefaultKeyedRateLimiter<Uuid>,
    storage: Cache<Uuid, (Instant, u64)>,
}

impl Meters {
    pub fn new(quotas: Quotas) -> Self {
        Self { requests: RateLimiter::keyed(Quota::per_minute(quotas.requests_per_minute)), storage: Cache::new(1000) }
    }
}

impl Service {
    /// Counts a request as this user's, in the log too.
    pub(super) fn admit_request(&self, user: Uuid) -> Result<()> {
        tracing::Span::current().record("user", tracing::field::display(user));
        self.meters.requests.check_key(&user).map_err(|_| {
            let limit = self.settings.quotas.requests_per_minute;
            let cure = "Slow down, and use ?wait= in place of polling.";
            let detail = format!("You are past the limit of {limit} requests a minute (--max-requests). {cure}");
            Error::new(Code::TooManyRequests, detail)
        })
    }

    /// A job takes a place in the queue, and its output takes storage.
    pub(super) async fn admit_job(&self, user: Uuid, project: Uuid) -> Result<()> {
        let limit = self.settings.quotas.queued_jobs;
        if self.store.queued_by(user).await? >= limit.into() {
            let cure = "Wait for some to start, or cancel some.";
            let detail = format!("You are at the limit of {limit} queued jobs (--max-queued-jobs). {cure}");
            return Err(Error::new(Code::TooManyRequests, detail));
        }
        self.admit_bytes(project, 0).await
    }

    pub(super) async fn admit_bytes(&self, project: Uuid, bytes: usize) -> Result<()> {
        let (limit, bytes) = (self.settings.quotas.project_storage, bytes as u64);
        let fits = |held: u64| held + bytes <= limit.as_u64();
        let recent = self.meters.storage.get(&project).filter(|(at, held)| at.elapsed() < SUM_LIFE && fits(*held));
        let (at, held) = match recent {
            Some(recent) => recent,
            None => (Instant::now(), self.store.stored_bytes(project).await?),
        };
        if !fits(held) {
            let more = if bytes > 0 { format!(", this would add {}", ByteSize(bytes)) } else { String::new() };
            let detail = format!(
                "The project holds {}{more}, and the limit is {limit} (--max-project-storage). Delete datasets or \
                 jobs, or ask an administrator for more.",
                ByteSize(held)
            );
            return Err(Error::new(Code::TooLarge, detail));
        }
        self.meters.storage.insert(project, (at, held + bytes));
        Ok(())
    }
}
