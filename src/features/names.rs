//! What to call a table's rows in results.

use std::borrow::Cow;

use super::recipe::is_id;
use crate::dataset::{Column, Table, Values, simplified};

/// The column that identifies rows: `file` or the first id, if no two rows share a value.
pub fn id_column(table: &Table) -> Option<&Column> {
    let is_unique = |column: &&Column| {
        let mut seen = foldhash::HashSet::default();
        match &column.values {
            Values::Texts(texts) => texts.levels().len() == column.rows(),
            Values::Numbers(numbers) => numbers.iter().all(|number| seen.insert(number.to_bits())),
        }
    };
    table.columns.iter().filter(|column| is_id(&column.name) || simplified(&column.name) == "file").find(is_unique)
}

/// A row's id, or with none its number from 1.
pub fn row_id(ids: Option<&Column>, row: usize) -> Cow<'_, str> {
    ids.map_or_else(|| (row + 1).to_string().into(), |ids| ids.text(row))
}
