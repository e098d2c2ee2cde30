//! What each `Idempotency-Key` has made, recorded in the transaction that made it.

use std::time::Duration;

use uuid::Uuid;

use super::sql::sql;
use super::{Store, Transaction};
use crate::error::{Code, Error, Result};

const REMEMBERED: Duration = Duration::from_hours(7 * 24);

#[derive(Debug)]
pub struct IdempotencyKey {
    pub user: Uuid,
    pub key: String,
    pub request_sha256: String,
}

/// A job, or a dataset and its version.
#[derive(Debug, Clone, Copy)]
pub struct Made {
    pub id: Uuid,
    pub version: Option<i64>,
}

fn key_taken() -> Error {
    Error::new(Code::Conflict, "This Idempotency-Key was used for a different request. Send a new key with each.")
}

impl Store {
    pub async fn recall(&self, key: &IdempotencyKey) -> Result<Option<Made>> {
        let select = sql!(
            "SELECT request_sha256, made, made_version FROM idempotency_keys WHERE user_id = $1 AND key = $2",
            key.user,
            &key.key
        );
        let Some(row) = self.read(select).await?.pop() else { return Ok(None) };
        if row.get::<&str>("request_sha256")? != key.request_sha256 {
            return Err(key_taken());
        }
        Ok(Some(Made { id: row.get("made")?, version: row.get("made_version")? }))
    }

    pub async fn forget_old_keys(&self) -> Result<()> {
        self.write(sql!("DELETE FROM idempotency_keys WHERE created_at < {now} - $1", REMEMBERED)).await.map(drop)
    }
}

impl Transaction {
    /// Fails if another request has taken the key.
    pub async fn remember(&mut self, key: Option<&IdempotencyKey>, made: Made) -> Result<()> {
        let Some(key) = key else { return Ok(()) };
        let insert = "INSERT INTO idempotency_keys (user_id, key, request_sha256, made, made_version, created_at)
                      VALUES ($1, $2, $3, $4, $5, {now}) ON CONFLICT DO NOTHING RETURNING made";
        let rows = self.run(sql!(insert, key.user, &key.key, &key.request_sha256, made.id, made.version)).await?;
        if rows.is_empty() { Err(key_taken()) } else { Ok(()) }
    }
}
