//! What to call a table's rows in results.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::recipe::is_id;
use crate::dataset::{Column, Table, Values, simplified};
use crate::json::Object;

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

/// The reply to `predict`, with an entry for every row of `table` in its order. A row with a fault has no label.
pub fn predictions(table: &Table, answers: impl Iterator<Item = (usize, Value)>, faults: &[(usize, String)]) -> Object {
    let ids = id_column(table);
    let mut entries: Vec<Object> =
        (0..table.rows()).map(|row| Object::from_iter([("id".into(), row_id(ids, row).into())])).collect();
    let unanswered = faults.iter().map(|(row, fault)| (*row, json!({"label": null, "left_out": fault})));
    for (row, answer) in answers.chain(unanswered) {
        if let Value::Object(fields) = answer {
            entries[row].extend(fields);
        }
    }
    Object::from_iter([("predictions".into(), entries.into())])
}
