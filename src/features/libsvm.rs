//! The two shapes that a LIBSVM file takes as a table: a column for each feature, or one column of pairs.

use std::borrow::Cow;

use itertools::Itertools;

use crate::dataset::{Column, Table};

/// How the importer begins the name of each such column.
const PREFIX: &str = "libsvm_";
pub const PAIRS_COLUMN: &str = "libsvm_pairs";

/// A LIBSVM file names only the features that are not zero, so a new one may lack columns or have the other shape.
/// This gives it the `wanted` columns. Any other table stays as it is.
pub fn with_columns<'a>(table: &'a Table, wanted: &[&str]) -> Cow<'a, Table> {
    let index = |name: &str| name.strip_prefix(PREFIX).map(String::from);
    let dense = table.columns.iter().filter_map(|column| Some((index(&column.name)?, column))).collect_vec();
    let lacking = wanted.iter().filter(|name| name.starts_with(PREFIX) && table.find(name).is_none()).collect_vec();
    if dense.is_empty() || lacking.is_empty() {
        return Cow::Borrowed(table);
    }
    let rows = 0..table.rows();
    let made = lacking.into_iter().map(|&name| match (name, table.find(PAIRS_COLUMN)) {
        (PAIRS_COLUMN, _) => {
            let pairs = |row| dense.iter().map(|(index, column)| format!("{index}:{}", column.number(row))).join(" ");
            Column::texts(name, rows.clone().map(pairs))
        }
        (_, sparse) => {
            let start = format!("{}:", &name[PREFIX.len()..]);
            let value = |row| sparse?.text(row).split(' ').find_map(|pair| pair.strip_prefix(&start)?.parse().ok());
            Column::numbers(name, rows.clone().map(|row| value(row).unwrap_or(0.0)).collect())
        }
    });
    Cow::Owned(Table { columns: table.columns.iter().cloned().chain(made).collect() })
}
