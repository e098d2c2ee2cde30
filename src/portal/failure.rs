//! How a request to another server fails, and when to try it again.

use std::fmt::Display;
use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::{HeaderMap, RETRY_AFTER};

use crate::error::{Code, Error};

const MOST_TRIES: u32 = 4;
/// Limits by the minute are waited out in place, so that files already fetched are not fetched again.
const LONGEST_PAUSE: Duration = Duration::from_secs(70);

pub type Attempt<T> = Result<T, Failure>;

#[derive(Debug, Clone)]
pub struct Failure {
    pub error: Error,
    /// The other server's, if it answered.
    pub status: Option<u16>,
    pub retry: Retry,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Never,
    Soon,
    After(Duration),
}

impl Failure {
    pub(super) fn lasting(detail: impl Display) -> Self {
        Error::new(Code::PortalFailed, detail).into()
    }

    pub(super) fn passing(detail: impl Display) -> Self {
        Self { retry: Retry::Soon, ..Self::lasting(detail) }
    }

    pub(super) fn of_status(status: u16, headers: &HeaderMap, detail: impl Display) -> Self {
        let retry = match status {
            408 | 429 | 500 | 502.. => retry_after(headers).map_or(Retry::Soon, Retry::After),
            _ => Retry::Never,
        };
        Self { status: Some(status), retry, ..Self::lasting(detail) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let retry = if error.code == Code::Unavailable { Retry::Soon } else { Retry::Never };
        Self { error, status: None, retry }
    }
}

/// The header holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || Some((DateTime::parse_from_rfc2822(text).ok()?.to_utc() - Utc::now()).to_std().unwrap_or_default());
    let pause = text.parse().ok().map(Duration::from_secs).or_else(until)?;
    Some(pause.min(Duration::from_hours(24)))
}

/// None in place of a 404.
pub(super) fn optional<T>(attempt: Attempt<T>) -> Attempt<Option<T>> {
    attempt.map(Some).or_else(|failure| if failure.status == Some(404) { Ok(None) } else { Err(failure) })
}

/// Counts the tries of something that is safe to repeat.
#[derive(Debug, Default)]
pub struct Tries(u32);

impl Tries {
    /// Waits before another try, or hands back a failure that one would not mend in time.
    pub async fn pause(&mut self, failure: Failure) -> Attempt<()> {
        self.0 += 1;
        let unit = if failure.status == Some(429) { 0.5 } else { 0.1 };
        let backoff = Duration::from_secs_f64(unit * f64::from(1 << self.0) * (0.5 + rand::random::<f64>()));
        let pause = match failure.retry {
            Retry::Never => return Err(failure),
            Retry::After(asked) if asked > LONGEST_PAUSE => return Err(failure),
            _ if self.0 == MOST_TRIES => return Err(Failure { retry: Retry::Soon, ..failure }),
            Retry::After(asked) => asked + backoff / 4,
            Retry::Soon => backoff,
        };
        tokio::time::sleep(pause).await;
        Ok(())
    }
}
