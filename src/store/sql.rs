//! Statements and rows that are the same on both databases.

use chrono::{DateTime, Utc};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Decode, PgConnection, Postgres, Row as _, Sqlite, SqliteConnection, Type};
use uuid::Uuid;

use super::{Open, Transaction};
use crate::error::{Code, Error, Result};

/// A statement with values for `$1`, `$2` and so on. In its text, `{now}` is the database's clock and
/// `{skip_locked}` passes over rows that others are claiming.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::sql::Sql::new($text, vec![$($value.into()),*])
    };
}
pub(super) use sql;

/// Its text is made of `&'static str` and quoted names alone, so nothing that a user wrote can become SQL.
pub struct Sql {
    text: String,
    values: Vec<Value>,
}

pub enum Value {
    Flag(bool),
    Integer(Option<i64>),
    Real(f64),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
    Id(Option<Uuid>),
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

macro_rules! fetch {
    ($text:expr, $values:expr, $connection:expr, $row:path) => {{
        let mut query = sqlx::query(AssertSqlSafe($text));
        for value in $values {
            query = match value {
                // Postgres refuses NUL, and SQLite would keep it.
                Value::Text(Some(text)) if text.contains('\0') => {
                    return Err(Error::new(Code::BadRequest, "Text cannot hold the NUL character."));
                }
                Value::Flag(value) => query.bind(value),
                Value::Integer(value) => query.bind(value),
                Value::Real(value) => query.bind(value),
                Value::Text(value) => query.bind(value),
                Value::Bytes(value) => query.bind(value),
                Value::Id(value) => query.bind(value),
            };
        }
        Ok(query.fetch_all($connection).await?.into_iter().map($row).collect())
    }};
}

impl Sql {
    pub fn new(text: &'static str, values: Vec<Value>) -> Self {
        Self { text: text.into(), values }
    }

    pub fn then(mut self, text: &'static str) -> Self {
        self.text.extend([" ", text]);
        self
    }

    /// Adds the names of tables or columns, quoted, with commas between.
    pub fn then_names<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let quoted = names.into_iter().map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
        self.text.extend([" ", &quoted.collect::<Vec<_>>().join(", ")]);
        self
    }

    /// Adds `text`, in which `$?` stands for `value`.
    pub fn with(mut self, text: &'static str, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self.text.extend([" ", &text.replace("$?", &format!("${}", self.values.len()))]);
        self
    }

    pub fn with_some(self, text: &'static str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(text, value),
            None => self,
        }
    }

    /// For a query with no values, whose rows may not fit in memory.
    pub(super) fn stream(self, transaction: &mut Transaction) -> BoxStream<'_, sqlx::Result<Row>> {
        let text = AssertSqlSafe(self.text);
        match &mut transaction.0 {
            Open::Sqlite(open) => sqlx::query(text).fetch(&mut **open).map_ok(Row::Sqlite).boxed(),
            Open::Postgres(open) => sqlx::query(text).fetch(&mut **open).map_ok(Row::Postgres).boxed(),
        }
    }

    pub async fn on_sqlite(mut self, connection: &mut SqliteConnection) -> Result<Vec<Row>> {
        // SQLite shares this machine's clock, but reads it only to the millisecond.
        if self.text.contains("{now}") {
            self.values.push(Utc::now().timestamp_micros().into());
        }
        let text = self.text.replace("{now}", &format!("${}", self.values.len())).replace("{skip_locked}", "");
        fetch!(text, self.values, connection, Row::Sqlite)
    }

    pub async fn on_postgres(self, connection: &mut PgConnection) -> Result<Vec<Row>> {
        let now = "(extract(epoch FROM statement_timestamp()) * 1000000)::bigint";
        let text = self.text.replace("{now}", now).replace("{skip_locked}", "FOR UPDATE SKIP LOCKED");
        fetch!(text, self.values, connection, Row::Postgres)
    }
}

impl Row {
    pub fn get<'a, T>(&'a self, column: &str) -> Result<T>
    where
        T: Decode<'a, Sqlite> + Type<Sqlite> + Decode<'a, Postgres> + Type<Postgres>,
    {
        match self {
            Self::Sqlite(row) => Ok(row.try_get(column)?),
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }

    /// NULL reads as JSON's null.
    pub fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        Ok(serde_json::from_str(self.get::<Option<&str>>(column)?.unwrap_or("null"))?)
    }

    /// An enum, stored by [`word`].
    pub fn word<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        T::deserialize(self.get::<&str>(column)?.into_deserializer()).map_err(|error: serde_json::Error| error.into())
    }

    pub fn optional_time(&self, column: &str) -> Result<Option<DateTime<Utc>>> {
        Ok(self.get::<Option<i64>>(column)?.and_then(DateTime::from_timestamp_micros))
    }

    pub fn time(&self, column: &str) -> Result<DateTime<Utc>> {
        self.optional_time(column)?.ok_or_else(|| Error::internal(format!("{column} holds no time")))
    }
}

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}

/// An enum's variant, under the name that it has in JSON.
pub fn word(value: impl Serialize) -> String {
    std::fmt::from_fn(|formatter| value.serialize(formatter)).to_string()
}

macro_rules! value_from {
    ($($source:ty => |$value:ident| $converted:expr;)+) => {$(
        impl From<$source> for Value {
            fn from($value: $source) -> Self {
                $converted
            }
        }
    )+};
}

value_from! {
    bool => |flag| Self::Flag(flag);
    i64 => |number| Self::Integer(Some(number));
    Option<i64> => |number| Self::Integer(number);
    usize => |count| Self::Integer(Some(count as i64));
    std::time::Duration => |span| Self::Integer(Some(span.as_micros() as i64));
    f64 => |number| Self::Real(number);
    &str => |text| Self::Text(Some(text.into()));
    &String => |text| Self::Text(Some(text.clone()));
    String => |text| Self::Text(Some(text));
    Vec<u8> => |bytes| Self::Bytes(Some(bytes));
    Option<Vec<u8>> => |bytes| Self::Bytes(bytes);
    Uuid => |id| Self::Id(Some(id));
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Tls};
        let code = match &error {
            Io(_) | Tls(_) | PoolTimedOut | PoolClosed => Code::Unavailable,
            Database(refusal) if refusal.is_foreign_key_violation() => {
                return Self::new(Code::NotFound, "What this request refers to has just been deleted.");
            }
            // Postgres has codes of five characters, and SQLite has short numbers.
            Database(refusal) => match refusal.code().as_deref().unwrap_or_default() {
                "13" | "53100" => Code::StorageFull,
                "5" | "261" | "517" | "773" => Code::Unavailable,
                code if code.len() == 5 && ["08", "40", "53", "57"].contains(&&code[..2]) => Code::Unavailable,
                _ => Code::Internal,
            },
            _ => Code::Internal,
        };
        Self::new(code, error)
    }
}
