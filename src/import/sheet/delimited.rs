//! CSV, TSV and their kin.

use csv::{ReaderBuilder, StringRecord};

use super::builder::Builder;
use super::marks::Hints;
use super::pieces::{self, PIECE};
use super::{Plan, Sheet, separator};
use crate::error::{Code, Error, Result};
use crate::import::{Contents, File, Options};

/// Only a table that is nearly all rows that end early has more.
pub const CELLS_A_BYTE: usize = 2;
const LARGE: usize = 4 * PIECE;

/// How a text is to be read.
#[derive(Clone, Copy)]
struct Reader<'a> {
    name: &'a str,
    /// Those of the columns. With none, the header is sought in the text.
    names: &'a [String],
    plan: &'a Plan,
    options: &'a Options,
}

pub fn read(name: &str, text: &str, options: &Options) -> Result<Sheet> {
    read_headless(name, text, None, &[], options)
}

/// A table whose columns are `names`.
pub fn read_headless(
    name: &str,
    text: &str,
    separator: Option<u8>,
    names: &[String],
    options: &Options,
) -> Result<Sheet> {
    let reader = Reader { name, names, plan: &Plan::default(), options };
    reader.read(text, separator.unwrap_or_else(|| separator::find(text.as_bytes())))
}

pub fn read_file(file: &File, plan: &Plan, options: &Options) -> Result<Sheet> {
    let reader = Reader { name: &file.name, names: &[], plan, options };
    if file.bytes.size() > LARGE
        && let Some(sheet) = reader.in_pieces(&file.bytes, separator::find(file.bytes.first()))
    {
        return Ok(sheet);
    }
    let text = file.text();
    reader.read(&text, separator::find(text.as_bytes()))
}

impl<'a> Reader<'a> {
    fn read(self, text: &str, separator: u8) -> Result<Sheet> {
        if u32::try_from(text.len()).is_err() {
            let detail = format!("{}: it is past the limit of 4 GiB of text. Split it.", self.name);
            return Err(Error::new(Code::TooLarge, detail));
        }
        if text.len() > LARGE
            && let Some(sheet) = self.in_pieces(&text.to_owned().into(), separator)
        {
            return Ok(sheet);
        }
        let mut builder = self.builder(text.len(), separator);
        read_rows(text, separator, &mut builder)?;
        builder.finish()?.ok_or_else(|| Error::file(self.name, "the file is empty. Export it again."))
    }

    fn in_pieces(self, text: &Contents, separator: u8) -> Option<Sheet> {
        pieces::read(text, separator, self.builder(text.size(), separator))?.finish().ok()?
    }

    fn builder(self, size: usize, separator: u8) -> Builder<'a> {
        let Options { decimal: stated, is_accepted, .. } = *self.options;
        let hints = Hints { stated, semicolons: separator == b';', is_accepted };
        let mut builder =
            Builder::new(self.name.into(), separator::format(separator), hints, CELLS_A_BYTE * size, self.plan);
        builder.name_columns(self.names.into());
        builder
    }
}

/// Gives the number of lines that ended in the text.
pub fn read_rows(text: &str, separator: u8, builder: &mut Builder) -> Result<u64> {
    let telling = memchr::memchr2(0, b'"', text.as_bytes());
    if let Some(position) = telling.and_then(|_| memchr::memchr(0, text.as_bytes())) {
        let (line, cure) = (LineCounter::new(text).at(position), "Export it as CSV, TSV or .xlsx.");
        let detail = format!("line {line} holds a NUL byte, so this is not a text table. {cure}");
        return Err(Error::file(builder.name(), detail));
    }
    if telling.is_none() && separator != b' ' {
        return split_rows(text, separator, builder);
    }
    let mut reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut record, mut lines) = (StringRecord::new(), LineCounter::new(text));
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
        // Runs of spaces align columns, and mark no empty cells.
        let filled: Option<Vec<&str>> =
            (separator == b' ').then(|| record.iter().filter(|cell| !cell.is_empty()).collect());
        let cell = |column: usize| unquoted(filled.as_ref().map_or_else(|| &record[column], |filled| filled[column]));
        builder.push(line, filled.as_ref().map_or(record.len(), Vec::len), cell, &mut Vec::new())?;
    }
    Ok(lines.at(text.len()) - 1)
}

/// Text without quotes needs no parser, and no copy of each row.
fn split_rows(text: &str, separator: u8, builder: &mut Builder) -> Result<u64> {
    let bytes = text.as_bytes();
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    last[rest.len()] = b'\n';
    // Where each cell of the row starts, and where one more would.
    let (mut starts, mut ended, mut row) = (vec![0], 0, Vec::new());
    for (offset, block) in (0..).step_by(64).zip(blocks.iter().chain([&last])) {
        let mut line_ends = bits(block, |byte| (byte == b'\n') | (byte == b'\r'));
        let mut separators = bits(block, |byte| byte == separator);
        loop {
            let in_this_row = separators & line_ends.wrapping_sub(1) & !line_ends;
            let mut left = in_this_row;
            // A loop of known length does not branch on each cell.
            starts.extend((0..left.count_ones()).map(|_| offset + take_lowest(&mut left) + 1));
            if line_ends == 0 {
                break;
            }
            let end = offset + take_lowest(&mut line_ends);
            starts.push(end + 1);
            if starts[0] < end {
                let starts = &starts[..];
                builder.push(
                    ended + 1,
                    starts.len() - 1,
                    |column| &text[starts[column]..starts[column + 1] - 1],
                    &mut row,
                )?;
            }
            ended += u64::from(end < bytes.len() && !matches!(bytes[end..], [b'\r', b'\n', ..]));
            starts.truncate(1);
            starts[0] = end + 1;
            separators ^= in_this_row;
        }
    }
    Ok(ended)
}

/// A bit for each byte that passes the test.
#[inline(always)]
fn bits(block: &[u8; 64], test: impl Fn(u8) -> bool) -> u64 {
    let (mut passed, mut bits) = ([0; 64], 0);
    for at in 0..64 {
        passed[at] = u8::from(test(block[at]));
    }
    for (word, bytes) in passed.as_chunks().0.iter().enumerate() {
        // The product gathers each byte's low bit into the top byte.
        bits |= (u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * word);
    }
    bits
}

#[inline(always)]
fn take_lowest(bits: &mut u64) -> usize {
    std::mem::replace(bits, *bits & (*bits - 1)).trailing_zeros() as usize
}

/// Whether the last cell of the file swallowed the rows after an unclosed quote.
fn runs_on(raw: &[u8], record: &StringRecord) -> bool {
    memchr::memchr_iter(b'"', raw).count() % 2 == 1
        && record.iter().next_back().is_some_and(|cell| cell.contains(['\n', '\r']))
}

/// After a separator and a space, the parser leaves a cell's quotes on.
fn unquoted(cell: &str) -> &str {
    cell.strip_circumfix(" \"", '"').unwrap_or(cell)
}

/// Line numbers as an editor shows them. The parser's own miss blank lines and bare carriage returns.
struct LineCounter<'a> {
    text: &'a [u8],
    position: usize,
    line: u64,
}

impl<'a> LineCounter<'a> {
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
