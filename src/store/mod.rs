//! All SQL, each query written once for SQLite and Postgres.

mod accounts;
mod backup;
mod changes;
mod claim;
mod datasets;
mod holdings;
mod idempotency;
mod jobs;
mod open;
pub mod packing;
mod page;
mod people;
mod portals;
mod projects;
mod queue;
mod results;
mod runs;
mod schedules;
mod sql;
mod usage;
mod webhooks;
mod workers;

use futures_util::future::BoxFuture;
use sqlx::{PgPool, Postgres, Sqlite, SqlitePool};

pub use accounts::{Account, Identity, Token};
pub use backup::{Totals, back_up, restore};
pub use changes::{Change, Changes};
pub use claim::{Capacity, Claim, Company};
pub use datasets::{Contents, DatasetFilter, DatasetVersion, StoredFile};
pub use holdings::Holdings;
pub use idempotency::{IdempotencyKey, Made};
pub use jobs::{ArtifactLink, Job, JobFilter, JobState, LostAttempt, NewJob, Provenance, SCANLAB_VERSION};
pub use open::USUAL_TASKS;
pub use page::Page;
pub use people::{Role, User};
pub use portals::PortalKey;
pub use projects::{Member, Project};
pub use queue::{Lease, MOST_ATTEMPTS};
pub use results::{ArtifactFormat, PackedOutput, StoredArtifact};
pub use runs::{Basis, Conclusion, Look, Memory, Run, RunChanges, RunClaim, RunOutcome, Shift};
pub use schedules::{Schedule, ScheduleFilter};
pub use usage::{Backlog, JobCount, RunningJob};
pub use webhooks::{Delivery, DeliveryAttempt, DeliveryState, Event, Webhook};
pub use workers::{REPORT_EVERY, WorkerProfile, WorkerStatus};

use crate::error::{Code, Error, Result};
use sql::{Row, Sql, sql};

/// A connection whose server vanished without a word would otherwise be waited on for ever.
const STATEMENT_PATIENCE: std::time::Duration = std::time::Duration::from_secs(120);

#[derive(Clone)]
pub struct Store {
    pools: Pools,
    changes: changes::Hub,
}

#[derive(Clone)]
enum Pools {
    /// The writer is one connection. Whoever holds it must not ask for it again.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
    },
    Postgres(PgPool),
}

/// Writes that happen together or not at all. Dropping it undoes them.
pub struct Transaction(Open);

enum Open {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

// Boxed and never inlined: the compiler would otherwise copy both drivers into every caller.
impl Store {
    #[inline(never)]
    pub fn begin(&self) -> BoxFuture<'_, Result<Transaction>> {
        Box::pin(async move {
            Ok(Transaction(match &self.pools {
                // A deferred transaction that reads and then writes fails at once if another process wrote meanwhile.
                Pools::Sqlite { writer, .. } => Open::Sqlite(writer.begin_with("BEGIN IMMEDIATE").await?),
                Pools::Postgres(pool) => Open::Postgres(pool.begin().await?),
            }))
        })
    }

    /// The one row of a query that only counts or sums.
    async fn read_one(&self, sql: Sql) -> Result<Row> {
        self.read(sql).await?.pop().ok_or_else(|| Error::internal("no row came"))
    }

    pub async fn ping(&self) -> Result<()> {
        self.read(sql!("SELECT id FROM jobs LIMIT 1")).await.map(drop)
    }

    /// Waits for queries under way, and leaves a SQLite database whole in its one file.
    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite { readers, writer } => {
                readers.close().await;
                writer.close().await;
            }
            Pools::Postgres(pool) => pool.close().await,
        }
    }

    #[inline(never)]
    fn read(&self, sql: Sql) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async move {
            match &self.pools {
                Pools::Sqlite { readers, .. } => sql.on_sqlite(&mut *readers.acquire().await?).await,
                Pools::Postgres(_) => self.write(sql).await,
            }
        })
    }

    /// One statement, as a transaction of its own.
    #[inline(never)]
    fn write(&self, sql: Sql) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async move {
            match &self.pools {
                Pools::Sqlite { writer, .. } => sql.on_sqlite(&mut *writer.acquire().await?).await,
                Pools::Postgres(pool) => {
                    let mut connection = pool.acquire().await?;
                    tokio::time::timeout(STATEMENT_PATIENCE, sql.on_postgres(&mut connection)).await.unwrap_or_else(
                        |_| {
                            drop(connection.detach());
                            Err(Error::new(Code::Unavailable, "Postgres did not answer."))
                        },
                    )
                }
            }
        })
    }

    /// SQLite overwrites deleted rows in its file, but their old pages stay in its log until that is emptied.
    async fn erase_deleted(&self) -> Result<()> {
        if let Pools::Sqlite { .. } = self.pools {
            self.write(sql!("PRAGMA wal_checkpoint(TRUNCATE)")).await?;
        }
        Ok(())
    }
}

impl Transaction {
    /// Returns once the writes are on disk.
    #[inline(never)]
    pub fn commit(self) -> BoxFuture<'static, Result<()>> {
        Box::pin(async move {
            match self.0 {
                Open::Sqlite(open) => Ok(open.commit().await?),
                Open::Postgres(open) => Ok(open.commit().await?),
            }
        })
    }

    #[inline(never)]
    fn run(&mut self, sql: Sql) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async move {
            match &mut self.0 {
                Open::Sqlite(open) => sql.on_sqlite(open).await,
                Open::Postgres(open) => sql.on_postgres(open).await,
            }
        })
    }
}
