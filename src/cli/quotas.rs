//! The flags that say how much one person or project may take.

use std::num::NonZeroU32;

use bytesize::ByteSize;
use clap::Args;

use crate::service::Quotas;

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct QuotaFlags {
    /// Requests a minute from one person
    #[arg(long, env = "SCANLAB_MAX_REQUESTS", value_name = "N", default_value_t = Quotas::default().requests_per_minute)]
    max_requests: NonZeroU32,
    /// Jobs that one person may have waiting
    #[arg(long, env = "SCANLAB_MAX_QUEUED_JOBS", value_name = "N", default_value_t = Quotas::default().queued_jobs)]
    max_queued_jobs: u32,
    /// What one project may store, compressed
    #[arg(long, env = "SCANLAB_MAX_PROJECT_STORAGE", value_name = "SIZE")]
    #[arg(default_value_t = Quotas::default().project_storage)]
    max_project_storage: ByteSize,
}

impl QuotaFlags {
    pub fn settle(&self) -> Quotas {
        Quotas {
            requests_per_minute: self.max_requests,
            queued_jobs: self.max_queued_jobs,
            project_storage: self.max_project_storage,
        }
    }
}
