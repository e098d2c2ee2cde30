//! A backup is one moment of either database, as a SQLite file in a zstd frame with a checksum. So the migrations
//! that open an old database open an old backup too.

use std::io::{BufRead, Seek, Write};
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, SqlitePool};
use tempfile::NamedTempFile;

use super::open::{Address, MIGRATIONS};
use super::sql::{Row, Sql, Value, sql};
use super::{Open, Store, Transaction};
use crate::error::{Code, Error, Result};

/// One statement inserts rows until it has this many, or this many bytes.
const BATCH_ROWS: usize = 200;
const BATCH_BYTES: usize = 1 << 20;

/// What a backup holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Totals {
    pub users: i64,
    pub datasets: i64,
    pub jobs: i64,
}

/// Reads the database at `url` while it is in use. It is not migrated, so an older server can go on with it.
pub async fn back_up(url: &str, backup: &mut dyn Write) -> Result<Totals> {
    let mut snapshot = NamedTempFile::new()?;
    match Address::parse(url)? {
        Address::Sqlite(options) if !options.get_filename().exists() => return Err(nothing_there()),
        Address::Sqlite(options) => {
            let mut connection = options.connect().await?;
            sql!("VACUUM INTO $1", &*snapshot.path().to_string_lossy()).on_sqlite(&mut connection).await?;
            connection.close().await?;
        }
        Address::Postgres(options) => snapshot_postgres(*options, snapshot.path()).await?,
    }
    let totals = totals(&mut begin(&scratch(snapshot.path()).await?).await?).await?;
    let mut packer = zstd::Encoder::new(backup, 1)?;
    packer.include_checksum(true)?;
    snapshot.rewind()?;
    std::io::copy(&mut snapshot, &mut packer)?;
    packer.finish()?.flush()?;
    Ok(totals)
}

/// Fills the empty database at `url`, with all of the backup or none of it.
pub async fn restore(url: &str, backup: &mut dyn BufRead) -> Result<Totals> {
    let mut snapshot = NamedTempFile::new()?;
    // Such a file alone lacks whatever is still in its log.
    if backup.fill_buf()?.starts_with(b"SQLite format 3") {
        let detail = "This is a database. Make a backup of it first: scanlab backup FILE --database-url sqlite://…";
        return Err(Error::new(Code::InvalidFile, detail));
    }
    zstd::stream::copy_decode(backup, &mut snapshot).map_err(|error| match Error::from(error) {
        error if error.code == Code::StorageFull => error,
        error => Error::new(Code::InvalidFile, format!("This is not a Scanlab backup, or it is damaged ({error}).")),
    })?;
    let pool = scratch(snapshot.path()).await?;
    let totals = totals(&mut begin(&pool).await?).await?;
    MIGRATIONS.run(&pool).await?;
    let mut from = begin(&pool).await?;
    let hand_back = "UPDATE jobs SET state = 'queued', stage = 'queued', fraction = 0, lease = NULL, started_at = NULL,
                                     attempts = attempts - 1 WHERE state = 'running'";
    from.run(sql!(hand_back)).await?;

    let store = Store::open(url).await?;
    let mut to = store.begin().await?;
    if !to.run(sql!("SELECT id FROM users LIMIT 1")).await?.is_empty() {
        let detail = "The database is in use already, and was left as it is. Restore into a new one, before any \
                      server has started on it.";
        return Err(Error::new(Code::Conflict, detail));
    }
    for table in tables(&mut from).await? {
        table.copy(&mut from, &mut to).await?;
    }
    to.commit().await?;
    store.close().await;
    Ok(totals)
}

async fn snapshot_postgres(options: PgConnectOptions, file: &Path) -> Result<()> {
    // A pool would hide why it cannot connect behind a timeout.
    options.connect().await?.close().await?;
    let pool = PgPoolOptions::new().connect_with(options).await?;
    let mut from =
        Transaction(Open::Postgres(pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?));
    let latest = from.run(sql!("SELECT version FROM _sqlx_migrations ORDER BY version DESC LIMIT 1")).await;
    let version: i64 = latest.ok().and_then(|mut rows| rows.pop()).ok_or_else(nothing_there)?.get("version")?;
    if !MIGRATIONS.version_exists(version) {
        return Err(sqlx::migrate::MigrateError::VersionMissing(version).into());
    }
    let snapshot = scratch(file).await?;
    MIGRATIONS.run_to(version, &snapshot).await?;
    let mut to = begin(&snapshot).await?;
    for table in tables(&mut to).await? {
        table.copy(&mut from, &mut to).await?;
    }
    to.commit().await
}

/// A temporary file has no need to survive a crash.
async fn scratch(file: &Path) -> Result<SqlitePool> {
    let options = SqliteConnectOptions::new().filename(file).disable_statement_logging();
    let options = options.journal_mode(SqliteJournalMode::Memory).synchronous(SqliteSynchronous::Off);
    Ok(SqlitePoolOptions::new().max_connections(1).connect_with(options).await?)
}

async fn begin(pool: &SqlitePool) -> Result<Transaction> {
    Ok(Transaction(Open::Sqlite(pool.begin().await?)))
}

/// An empty backup, made from a mistyped address, could take the place of a good one.
fn nothing_there() -> Error {
    Error::new(Code::NotFound, "There is no Scanlab data there. Check the file's name or --database-url.")
}

async fn totals(snapshot: &mut Transaction) -> Result<Totals> {
    if !tables(snapshot).await?.iter().any(|table| table.name == "dataset_versions") {
        return Err(nothing_there());
    }
    let select = "SELECT count(*) AS users, (SELECT count(*) FROM datasets) AS datasets,
                         (SELECT count(*) FROM jobs) AS jobs FROM users HAVING count(*) > 0";
    let row = snapshot.run(sql!(select)).await?.pop().ok_or_else(nothing_there)?;
    Ok(Totals { users: row.get("users")?, datasets: row.get("datasets")?, jobs: row.get("jobs")? })
}

struct Table {
    name: String,
    /// Each one's name and declared type.
    columns: Vec<(String, String)>,
}

/// In the order in which they were made, so each comes after those that it refers to.
async fn tables(snapshot: &mut Transaction) -> Result<Vec<Table>> {
    let select = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'
                  AND name NOT IN ('_sqlx_migrations', 'workers') ORDER BY rowid";
    let mut tables = Vec::new();
    for row in snapshot.run(sql!(select)).await? {
        let name: String = row.get("name")?;
        let columns = snapshot.run(sql!("SELECT name, type FROM pragma_table_info($1)", &name)).await?;
        let columns = columns.iter().map(|row| Ok((row.get("name")?, row.get("type")?))).collect::<Result<_>>()?;
        tables.push(Table { name, columns });
    }
    Ok(tables)
}

impl Table {
    async fn copy(&self, from: &mut Transaction, to: &mut Transaction) -> Result<()> {
        let mut rows = self.with_columns(sql!("SELECT")).then("FROM").then_names([&*self.name]).stream(from).fuse();
        loop {
            let insert = self.with_columns(sql!("INSERT INTO").then_names([&*self.name]).then("("));
            let (mut insert, mut count, mut bytes) = (insert.then(") VALUES"), 0, 0);
            while count < BATCH_ROWS
                && bytes < BATCH_BYTES
                && let Some(row) = rows.try_next().await?
            {
                insert = insert.then(if count == 0 { "(" } else { ", (" });
                for (index, (name, declared)) in self.columns.iter().enumerate() {
                    let value = value(&row, name, declared)?;
                    bytes += match &value {
                        Value::Text(Some(text)) => text.len(),
                        Value::Bytes(Some(packed)) => packed.len(),
                        _ => 0,
                    };
                    insert = insert.with(if index == 0 { "$?" } else { ", $?" }, value);
                }
                (insert, count) = (insert.then(")"), count + 1);
            }
            if count == 0 {
                return Ok(());
            }
            to.run(insert).await?;
        }
    }

    fn with_columns(&self, sql: Sql) -> Sql {
        sql.then_names(self.columns.iter().map(|(name, _)| name.as_str()))
    }
}

fn value(row: &Row, column: &str, declared: &str) -> Result<Value> {
    Ok(match declared {
        "BOOLEAN" => Value::Flag(row.get(column)?),
        "BIGINT" => Value::Integer(row.get(column)?),
        "DOUBLE PRECISION" => Value::Real(row.get(column)?),
        "TEXT" => Value::Text(row.get(column)?),
        "BYTEA" => Value::Bytes(row.get(column)?),
        "UUID" => Value::Id(row.get(column)?),
        _ => return Err(Error::internal(format!("The column {column} has the unknown type {declared}."))),
    })
}
