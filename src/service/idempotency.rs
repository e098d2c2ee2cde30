//! Makes a repeated request safe.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Service;
use crate::error::{Error, Result};
use crate::store::{IdempotencyKey, Made, User};

const LONGEST_KEY: usize = 255;

/// The same for equal JSON, whatever the order of its keys.
pub(super) fn sha256_of(mut value: Value) -> String {
    value.sort_all_objects();
    hex::encode(Sha256::digest(value.to_string()))
}

/// `request` holds everything that decides what is made.
pub(super) fn key_for(
    user: &User,
    key: Option<&str>,
    request: impl FnOnce() -> Value,
) -> Result<Option<IdempotencyKey>> {
    let Some(key) = key else { return Ok(None) };
    if key.is_empty() || key.len() > LONGEST_KEY {
        return Err(Error::parameter(
            "Idempotency-Key",
            format!("send 1 to {LONGEST_KEY} characters, such as a UUID."),
        ));
    }
    Ok(Some(IdempotencyKey { user: user.id, key: key.into(), request_sha256: sha256_of(request()) }))
}

impl Service {
    /// Awaits `make` unless the key has made something already. `make` remembers the key in its transaction.
    pub(super) async fn once(
        &self,
        key: Option<&IdempotencyKey>,
        make: impl Future<Output = Result<Made>>,
    ) -> Result<Made> {
        let Some(key) = key else { return make.await };
        if let Some(made) = self.store.recall(key).await? {
            return Ok(made);
        }
        match make.await {
            // A twin of this request may have got there first.
            Err(error) => self.store.recall(key).await?.ok_or(error),
            made => made,
        }
    }
}
