//! CSV, TSV and their kin.

use csv::{ReaderBuilder, StringRecord};
use rayon::prelude::*;

use super::builder::Builder;
use super::{Sheet, separator};
use crate::error::{Code, Error, Result};
use crate::import::Options;

/// A longer text is read in pieces of this size. It is fixed, so that the result is the same on any number of threads.
const PIECE: usize = 1 << 20;

pub fn read(name: &str, text: &str, options: &Options) -> Result<Sheet> {
    read_headless(name, text, None, Vec::new(), options)
}

/// A table whose columns are `names`. With no names, the header is sought in the text.
pub fn read_headless(
    name: &str,
    text: &str,
    separator: Option<u8>,
    names: Vec<String>,
    options: &Options,
) -> Result<Sheet> {
    if let Some(position) = memchr::memchr(0, text.as_bytes()) {
        let line = Lines::new(text).at(position);
        return Err(Error::file(
            name,
            format!("line {line} holds a NUL byte, so this is not a text table. Export it as CSV, TSV or .xlsx."),
        ));
    }
    if u32::try_from(text.len()).is_err() {
        return Err(Error::new(Code::TooLarge, format!("{name}: it is past the limit of 4 GiB of text. Split it.")));
    }
    let separator = separator.unwrap_or_else(|| separator::find(text));
    let mut builder = Builder::new(name.into(), separator::format(separator), options.decimal, separator == b';');
    builder.name_columns(names);
    // Only a reading from the top can tell a fault in the file from a cut inside quotes, and name its line.
    match (text.len() > 2 * PIECE).then(|| read_pieces(text, separator, builder.clone())).flatten() {
        Some(whole) => builder = whole,
        None => drop(read_rows(text, separator, &mut builder)?),
    }
    builder.finish()?.ok_or_else(|| Error::file(name, "the file is empty. Export it again."))
}

fn read_pieces(text: &str, separator: u8, mut builder: Builder) -> Option<Builder> {
    let mut pieces = pieces(text);
    let first_lines = read_rows(pieces.next()?, separator, &mut builder).ok()?;
    let blank = builder.continuation()?;
    let read = |piece: &&str| {
        let mut own = blank.clone();
        read_rows(piece, separator, &mut own).ok().map(|lines| (own, lines))
    };
    let rest: Vec<_> = pieces.collect::<Vec<_>>().par_iter().map(read).collect::<Option<_>>()?;
    builder.append(first_lines, rest)
}

/// Cuts after lines that leave no quote open, as far as counting quotes can tell.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let line_end =
            |from: usize| memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |offset| from + offset + 1);
        let quotes = |from: usize, to: usize| memchr::memchr_iter(b'"', &bytes[from..to]).count();
        let mut end = line_end(PIECE.min(bytes.len()));
        let mut seen = quotes(0, end);
        while seen % 2 == 1 && end < bytes.len() {
            let next = line_end(end);
            (seen, end) = (seen + quotes(end, next), next);
        }
        let piece;
        (piece, text) = text.split_at(end);
        (!piece.is_empty()).then_some(piece)
    })
}

/// Gives the number of lines that ended in the text.
fn read_rows(text: &str, separator: u8, builder: &mut Builder) -> Result<u64> {
    // Runs of spaces align columns, and mark no empty cells.
    let is_cell = |cell: &&str| separator != b' ' || !cell.is_empty();
    if memchr::memchr(b'"', text.as_bytes()).is_none() {
        return split_rows(text, separator, |line, cells| builder.push(line, cells.iter().copied().filter(is_cell)));
    }
    let mut reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut record, mut lines) = (StringRecord::new(), Lines::new(text));
    while reader.read_record(&mut record).map_err(|error| Error::file(builder.name(), error))? {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let line = lines.at(start);
        let raw = &text.as_bytes()[start..reader.position().byte() as usize];
        if start + raw.len() == text.len() && runs_on(raw, &record) {
            let detail = format!(
                "line {line}, column {}: a quote is opened and never closed. Close or remove it.",
                record.len()
            );
            return Err(Error::file(builder.name(), detail));
        }
        builder.push(line, record.iter().filter(is_cell).map(unquoted))?;
    }
    Ok(lines.at(text.len()) - 1)
}

/// Text without quotes needs no parser, and no copy of each row.
fn split_rows(text: &str, separator: u8, mut take: impl FnMut(u64, &[&str]) -> Result<()>) -> Result<u64> {
    let (bytes, mut cells, mut start, mut ended) = (text.as_bytes(), Vec::new(), 0, 0);
    for end in memchr::memchr2_iter(b'\n', b'\r', bytes).chain([bytes.len()]) {
        if start < end {
            cells.clear();
            let mut cell_start = start;
            for at in (start..end).filter(|&at| bytes[at] == separator) {
                cells.push(&text[cell_start..at]);
                cell_start = at + 1;
            }
            cells.push(&text[cell_start..end]);
            take(ended + 1, &cells)?;
        }
        ended += u64::from(end < bytes.len() && !bytes[end..].starts_with(b"\r\n"));
        start = end + 1;
    }
    Ok(ended)
}

/// Whether the last cell of the file swallowed the rows after an unclosed quote.
fn runs_on(raw: &[u8], record: &StringRecord) -> bool {
    memchr::memchr_iter(b'"', raw).count() % 2 == 1
        && record.iter().next_back().is_some_and(|cell| cell.contains(['\n', '\r']))
}

/// After a separator and a space, the parser leaves a cell's quotes on.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix(" \"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Line numbers as an editor shows them. The parser's own miss blank lines and bare carriage returns.
struct Lines<'a> {
    text: &'a [u8],
    position: usize,
    line: u64,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), position: 0, line: 1 }
    }

    /// The line of the first character at or after `start` that ends no line.
    fn at(&mut self, start: usize) -> u64 {
        let start = start + self.text[start..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
        let passed = &self.text[self.position..start];
        let ends = memchr::memchr2_iter(b'\n', b'\r', passed).filter(|&at| !passed[at..].starts_with(b"\r\n"));
        self.line += ends.count() as u64;
        self.position = start;
        self.line
    }
}
