//! What the API and the pages share: connections, uploads, refusals and the log of requests.

mod form;
mod listen;
mod observe;
mod path;
pub mod problem;

use std::time::Duration;

pub use form::{Form, MOST_TEXT, decoded, is_multipart};
pub use listen::serve;
pub use observe::observe;
pub use path::Path;

use crate::service::Report;

/// How long a request's body may stall.
pub const BODY_PATIENCE: Duration = Duration::from_secs(60);

/// Writes a report as one HTML file. The pages know how, and the API offers it.
pub type ReportWriter = fn(&Report) -> String;
