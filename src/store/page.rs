//! Lists, newest first, paged by cursor. Ids are UUIDv7, so their order is that of creation.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Store;
use super::sql::{Row, Sql};
use crate::error::{Error, Result};

const USUAL_LIMIT: usize = 50;
const MOST_LIMIT: usize = 1000;

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null on the last.
    pub next: Option<Uuid>,
}

impl<T> Page<T> {
    /// For lists that are always short.
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

/// For `LIKE $? ESCAPE '!'`: finds `text` anywhere in a lowercase name.
pub(super) fn containing(text: &str) -> String {
    format!("%{}%", text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}

impl Store {
    /// `select` ends in a WHERE clause and has one column called `id`.
    pub(super) async fn page<T>(
        &self,
        select: Sql,
        cursor: Option<Uuid>,
        limit: Option<usize>,
        item: fn(&Row) -> Result<T>,
    ) -> Result<Page<T>> {
        let limit = limit.unwrap_or(USUAL_LIMIT);
        if !(1..=MOST_LIMIT).contains(&limit) {
            return Err(Error::parameter("limit", format!("ask for 1 to {MOST_LIMIT} items a page.")));
        }
        let rows =
            self.read(select.with_some("AND id < $?", cursor).with("ORDER BY id DESC LIMIT $?", limit + 1)).await?;
        let next = if rows.len() > limit { Some(rows[limit - 1].get("id")?) } else { None };
        Ok(Page { items: rows.iter().take(limit).map(item).collect::<Result<_>>()?, next })
    }
}
