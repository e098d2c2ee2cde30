//! Joins files' tables, unless their columns differ so much that the result would be nearly all gaps.

use itertools::Itertools;

use super::sheet::FEW_CELLS;
use crate::dataset::{Table, simplified};
use crate::error::{Code, Error, Result};

/// The joined table may have this many cells for each that the files have.
const MOST_SPREAD: usize = 20;

pub fn stack(tables: Vec<Table>) -> Result<Table> {
    let names = tables.iter().flat_map(|table| &table.columns).map(|column| simplified(&column.name));
    let widest = tables.iter().map(|table| table.columns.len()).max().unwrap_or(0);
    let (columns, rows) = (names.unique().count().max(widest), tables.iter().map(Table::rows).sum::<usize>());
    let cells: usize = tables.iter().map(|table| table.rows() * table.columns.len()).sum();
    if columns * rows > FEW_CELLS.max(MOST_SPREAD * cells) {
        let detail = format!(
            "The files have different columns, {columns} in all, so their {rows} rows would be past the limit of \
             {MOST_SPREAD} cells for each of their own. Give them the same columns, or upload them apart."
        );
        return Err(Error::new(Code::TooLarge, detail));
    }
    Ok(Table::stack(tables))
}
