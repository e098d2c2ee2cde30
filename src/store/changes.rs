//! Wakes whoever waits on the queue, in this process and in others. These are hints: waiters also poll.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::postgres::PgListener;
use sqlx::{PgPool, SqlitePool};
use tokio::sync::broadcast;
use uuid::Uuid;

use super::sql::{json, sql};
use super::{Pools, Store};

const CHANNEL: &str = "scanlab";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    JobQueued,
    JobEnded(Uuid),
    /// Anything may have happened.
    Unknown,
}

/// The changes since it was made. Make it before reading the state, so that none falls between.
pub struct Changes(broadcast::Receiver<Change>);

#[derive(Clone)]
pub(super) struct Hub {
    sender: broadcast::Sender<Change>,
    /// Tells our own notifications from those of other processes.
    origin: Uuid,
}

impl Changes {
    /// Returns when `wanted` may have happened, or after `at_most`.
    pub async fn wait_for(&mut self, wanted: Change, at_most: Duration) {
        let heard =
            async { while self.0.recv().await.is_ok_and(|change| change != wanted && change != Change::Unknown) {} };
        tokio::time::timeout(at_most, heard).await.ok();
        // The caller is about to read the state, which covers all that has been announced so far.
        self.0 = self.0.resubscribe();
    }
}

impl Store {
    pub fn changes(&self) -> Changes {
        Changes(self.changes.sender.subscribe())
    }

    /// Call it after the commit.
    pub async fn announce(&self, change: Change) {
        self.changes.send(change);
        if let (Pools::Postgres(_), Ok(message)) = (&self.pools, json(&(self.changes.origin, change))) {
            self.write(sql!("SELECT pg_notify($1, $2)", CHANNEL, message)).await.ok();
        }
    }
}

impl Hub {
    pub fn watching(pools: &Pools) -> Self {
        let hub = Self { sender: broadcast::Sender::new(1024), origin: Uuid::new_v4() };
        match pools {
            Pools::Sqlite { writer, .. } => tokio::spawn(hub.clone().watch_sqlite(writer.clone())),
            Pools::Postgres(pool) => tokio::spawn(hub.clone().watch_postgres(pool.clone())),
        };
        hub
    }

    fn send(&self, change: Change) {
        // It fails only when nobody is waiting.
        self.sender.send(change).ok();
    }

    /// The writer's `data_version` moves when another process commits.
    async fn watch_sqlite(self, writer: SqlitePool) {
        let mut seen: Option<i64> = None;
        while !writer.is_closed() {
            let version = sqlx::query_scalar("PRAGMA data_version").fetch_one(&writer).await.ok();
            if std::mem::replace(&mut seen, version) != version {
                self.send(Change::Unknown);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    async fn watch_postgres(self, pool: PgPool) {
        while !pool.is_closed() {
            if let Err(error) = self.listen(&pool).await {
                tracing::debug!(%error, "Lost the database's notifications");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    async fn listen(&self, pool: &PgPool) -> sqlx::Result<()> {
        let mut listener = PgListener::connect_with(pool).await?;
        listener.listen(CHANNEL).await?;
        self.send(Change::Unknown);
        while let Some(notification) = listener.try_recv().await? {
            match serde_json::from_str::<(Uuid, Change)>(notification.payload()) {
                Ok((origin, _)) if origin == self.origin => {}
                Ok((_, change)) => self.send(change),
                Err(_) => self.send(Change::Unknown),
            }
        }
        Ok(())
    }
}
