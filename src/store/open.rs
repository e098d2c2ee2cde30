//! Connecting to a database and bringing its schema up to date.

use std::fs::{File, OpenOptions};
use std::path::Path;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor};

use super::changes::Hub;
use super::{Pools, Store};
use crate::error::{Code, Error, Result};

pub(super) static MIGRATIONS: Migrator = sqlx::migrate!();

/// A server's requests share the connections of this many tasks.
pub const USUAL_TASKS: u32 = 8;
/// Long enough for the largest upload to be written ahead of us.
const SQLITE_PATIENCE: Duration = Duration::from_secs(120);
const POSTGRES_PATIENCE: Duration = Duration::from_secs(10);
/// A frozen process must not keep its locks. Ours never pause inside a transaction.
const END_IDLE_TRANSACTIONS: &str = "SET idle_in_transaction_session_timeout = '20s'";

pub(super) enum Address {
    Sqlite(Box<SqliteConnectOptions>),
    Postgres(Box<PgConnectOptions>),
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        match url.split_once(':') {
            Some(("sqlite", rest)) if !rest.contains(":memory:") && !rest.contains("mode=memory") => {
                let options = url.parse::<SqliteConnectOptions>()?.busy_timeout(SQLITE_PATIENCE);
                Ok(Self::Sqlite(options.disable_statement_logging().into()))
            }
            Some(("postgres" | "postgresql", _)) => {
                Ok(Self::Postgres(url.parse::<PgConnectOptions>()?.disable_statement_logging().into()))
            }
            _ => Err(Error::parameter("--database-url", "write sqlite://FILE or postgres://USER@HOST/NAME.")),
        }
    }
}

impl Store {
    pub fn open(url: &str) -> BoxFuture<'_, Result<Self>> {
        Self::open_for(url, USUAL_TASKS)
    }

    /// Postgres has few connections to give, so it is asked for no more than `tasks` at once need.
    #[inline(never)]
    pub fn open_for(url: &str, tasks: u32) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let pools = match Address::parse(url)? {
                Address::Sqlite(options) => sqlite(*options).await?,
                Address::Postgres(options) => postgres(*options, tasks).await?,
            };
            Ok(Self { changes: Hub::watching(&pools), pools })
        })
    }
}

async fn sqlite(options: SqliteConnectOptions) -> Result<Pools> {
    // Neither sqlx's migrations nor the switch to WAL wait for another process that is doing the same.
    let lock = create_private(&options.get_filename().with_added_extension("lock"))?;
    let _lock = tokio::task::spawn_blocking(|| lock.lock().map(|()| lock)).await.map_err(Error::internal)??;
    if !options.get_filename().exists() {
        create_private(options.get_filename())?;
    }
    let durable = options
        .clone()
        // For a new file. Each page costs system calls, and uploads fill thousands.
        .page_size(16_384)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .pragma("fullfsync", "ON")
        .pragma("secure_delete", "ON")
        .pragma("journal_size_limit", "67108864");
    let pool = SqlitePoolOptions::new().test_before_acquire(false).acquire_timeout(SQLITE_PATIENCE);
    let writer = pool.clone().max_connections(1).max_lifetime(None).connect_with(durable).await?;
    MIGRATIONS.run(&writer).await?;
    Ok(Pools::Sqlite { readers: pool.max_connections(8).connect_with(options.read_only(true)).await?, writer })
}

/// Participants' data is not for the machine's other users. SQLite gives its log the same permissions.
fn create_private(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let opened = options.create(true).append(true).open(path);
    opened.map_err(|error| Error::new(Code::Unavailable, format!("{}: {error}", path.display())))
}

async fn postgres(options: PgConnectOptions, tasks: u32) -> Result<Pools> {
    // A pool would hide why it cannot connect behind a timeout.
    let mut connection = options.connect().await?;
    MIGRATIONS.run_direct(None, &mut connection, false).await?;
    connection.close().await?;
    let pool = PgPoolOptions::new().acquire_timeout(POSTGRES_PATIENCE).after_connect(|connection, _| {
        Box::pin(async move { connection.execute(END_IDLE_TRANSACTIONS).await.map(drop) })
    });
    // One more listens for notifications, and one is left for renewing leases.
    Ok(Pools::Postgres(pool.max_connections(tasks + 2).connect_with(options).await?))
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        let cause = match error {
            MigrateError::VersionMissing(_) => "The database is newer than this program. Upgrade Scanlab",
            MigrateError::VersionMismatch(_) => "The database was made by a build with another schema. Use that build",
            _ => "The database's schema could not be brought up to date",
        };
        Self::internal(format!("{cause} ({error})."))
    }
}
