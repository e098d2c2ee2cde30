//! Which character parts a table's cells. Sniffers that go by regularity alone take decimal commas for it.

use csv::ReaderBuilder;
use itertools::Itertools;

use super::numbers::looks_numeric;

/// On a tie the first wins: a tab is hardly ever part of a cell, and a space often.
const SEPARATORS: [(u8, &str); 5] = [
    (b'\t', "TSV"),
    (b';', "CSV with semicolons"),
    (b',', "CSV"),
    (b'|', "text separated by bars"),
    (b' ', "text separated by spaces"),
];
const ROWS_CONSULTED: usize = 120;

pub fn format(separator: u8) -> &'static str {
    SEPARATORS.iter().find(|(known, _)| *known == separator).map_or("text", |(_, format)| format)
}

pub fn find(text: &[u8]) -> u8 {
    // Excel's way to state the separator. The line is later passed over like any title.
    let start = String::from_utf8_lossy(&text[..text.len().min(16)]);
    let stated = start.trim_start_matches(['\u{feff}', '"']).strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    let sample = &text[..text.len().min(1 << 20)];
    let candidates =
        SEPARATORS.into_iter().rev().filter_map(|(separator, _)| Some((merit(sample, separator)?, separator)));
    let best = || candidates.max_by_key(|(merit, _)| *merit).map(|(_, separator)| separator);
    stated.filter(|stated| format(*stated) != "text").or_else(best).unwrap_or(b',')
}

/// How many numbers the separator sets free in a row, and how many rows it parts. `None` if it parts too few.
fn merit(sample: &[u8], separator: u8) -> Option<(usize, usize)> {
    memchr::memchr(separator, sample)?;
    let reader = ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(sample);
    let tally = |row: csv::StringRecord| {
        let cells = row.iter().map(str::trim).filter(|cell| separator != b' ' || !cell.is_empty());
        (cells.clone().count(), cells.filter(|cell| !cell.contains(' ') && looks_numeric(cell)).count())
    };
    let rows = reader.into_records().take(ROWS_CONSULTED).flatten().map(tally).collect_vec();
    // Titles and a tracker's preamble come first.
    let body = &rows[rows.len() / 2..];
    let parted = |rows: &[(usize, usize)]| rows.iter().filter(|(cells, _)| *cells > 1).count();
    let numbers = body.iter().map(|(_, numbers)| *numbers).sorted().nth(body.len() * 2 / 3)?;
    let is_regular =
        || 5 * body.iter().counts_by(|(cells, _)| cells).into_values().max().unwrap_or(0) >= 4 * body.len();
    let is_likely = 3 * parted(body) >= body.len() && (separator != b' ' || (numbers > 0 && is_regular()));
    is_likely.then_some((numbers, parted(&rows)))
}
