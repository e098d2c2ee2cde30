//! Excel workbooks. Cells are streamed, so that one in a far corner costs no more than any other.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, Xlsx};

use super::builder::{Builder, FEW_CELLS, MAX_CELLS};
use super::marks::Hints;
use super::{Decimal, Plan, Sheet};
use crate::error::{Code, Error, Result, quoted, suggest};
use crate::import::unpack::MAX_UNPACKED;
use crate::import::{File, Options};

const COLUMNS_IN_EXCEL: usize = 16_384;
/// Far more than the sparsest real workbook has, packed as it is.
const CELLS_A_BYTE: usize = 20;

/// Reads each sheet down to `last_line`.
pub fn read(file: &File, options: &Options, last_line: u64) -> Result<Vec<Sheet>> {
    let damaged = |error| {
        Error::file(&file.name, format!("the workbook cannot be read ({error}). Save it again as .xlsx or CSV."))
    };
    let mut workbook = Xlsx::new(Cursor::new(file.bytes.clone())).map_err(damaged)?;
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut titles: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(wanted) = &options.sheet {
        let advice = suggest(wanted, titles.iter().map(String::as_str));
        titles.retain(|title| title.to_lowercase() == wanted.to_lowercase());
        if titles.is_empty() {
            return Err(Error::parameter("sheet", format!("{} has no sheet {}. {advice}", file.name, quoted(wanted))));
        }
    }
    let (mut sheets, mut room) = (Vec::new(), MAX_UNPACKED.as_u64());
    let hints = Hints { stated: options.decimal.or(Some(Decimal::Point)), ..Hints::default() };
    let everything = Plan::default();
    let most_cells = if options.is_accepted { usize::MAX } else { FEW_CELLS.max(CELLS_A_BYTE * file.bytes.size()) };
    // All sheets share the limit, and empty rows count: they cost time, if no memory.
    let mut spanned = 0;
    let mut push = |builder: &mut Builder, line: u64, row: &[String]| {
        spanned += row.len();
        if spanned > most_cells {
            let detail = format!(
                "{}: by line {line}, its rows span more than {most_cells} cells, the limit for a workbook of this \
                 size. Delete the cells that lie far from the table, or save it as CSV.",
                builder.name()
            );
            return Err(Error::new(Code::TooLarge, detail));
        }
        builder.push(line, row.len(), |column| &row[column], &mut Vec::new())
    };
    for title in &titles {
        let name = if titles.len() == 1 { file.name.clone() } else { format!("{}/{title}", file.name) };
        let mut builder = Builder::new(name, "Excel workbook", hints, MAX_CELLS, &everything);
        let mut cells = workbook.worksheet_cells_reader(title).map_err(damaged)?;
        let (mut line, mut row) = (0, Vec::<String>::new());
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (cell_line, column) = (u64::from(cell.get_position().0) + 1, cell.get_position().1 as usize);
            if cell_line > last_line {
                break;
            }
            if cell_line != line {
                if line > 0 {
                    push(&mut builder, line, &row)?;
                }
                row.iter_mut().for_each(String::clear);
                line = cell_line;
            }
            let text = text(cell.get_value());
            // A workbook stores each distinct text once, however often it is used.
            room = room.checked_sub(text.len() as u64).ok_or_else(|| {
                Error::new(
                    Code::TooLarge,
                    format!("{}: its cells hold more than the limit of {MAX_UNPACKED}. Split it.", file.name),
                )
            })?;
            if !text.is_empty() && column < COLUMNS_IN_EXCEL {
                row.resize(row.len().max(column + 1), String::new());
                row[column] = text;
            }
        }
        push(&mut builder, line, &row)?;
        sheets.extend(builder.finish()?);
    }
    if sheets.is_empty() {
        return Err(Error::file(&file.name, "the workbook is empty. Export it again."));
    }
    Ok(sheets)
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::DateTime(time) => match time.as_datetime().filter(|_| time.is_datetime()) {
            Some(time) => time.to_string().trim_end_matches(" 00:00:00").into(),
            None => time.as_f64().to_string(),
        },
        other => calamine::Data::from(other.clone()).to_string().replace('\0', ""),
    }
}
