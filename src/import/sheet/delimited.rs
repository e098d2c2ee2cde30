//! CSV, TSV and their kin.

use csv::{ReaderBuilder, StringRecord};

use super::Sheet;
use super::builder::Builder;
use crate::error::{Error, Result};
use crate::import::Options;

const SEPARATORS: [(u8, &str); 5] = [
    (b',', "CSV"),
    (b';', "CSV with semicolons"),
    (b'\t', "TSV"),
    (b'|', "text separated by bars"),
    (b' ', "text separated by spaces"),
];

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
    let separator = separator.unwrap_or_else(|| find_separator(text));
    let format = SEPARATORS.iter().find(|(known, _)| *known == separator).map_or("text", |(_, format)| format);
    let mut reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut builder = Builder::new(name.into(), format, options.decimal, separator == b';');
    builder.name_columns(names);
    let (mut record, mut lines) = (StringRecord::new(), Lines::new(text));
    while reader.read_record(&mut record).map_err(|error| Error::file(name, error))? {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let line = lines.at(start);
        let raw = &text.as_bytes()[start..reader.position().byte() as usize];
        if start + raw.len() == text.len() && runs_on(raw, &record) {
            let detail = format!(
                "line {line}, column {}: a quote is opened and never closed. Close or remove it.",
                record.len()
            );
            return Err(Error::file(name, detail));
        }
        // Runs of spaces align columns, and mark no empty cells.
        builder.push(line, record.iter().filter(|cell| separator != b' ' || !cell.is_empty()).map(unquoted))?;
    }
    builder.finish()?.ok_or_else(|| Error::file(name, "the file is empty. Export it again."))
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

pub fn find_separator(text: &str) -> u8 {
    // Excel's way to state the separator. The line is later passed over like any title.
    let stated = text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    let found = stated.or_else(|| {
        let lines =
            text[..text.floor_char_boundary(1 << 18)].split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let sample = lines.take(80).collect::<Vec<_>>().join("\n");
        csv_nose::Sniffer::new().sniff_bytes(sample.as_bytes()).ok().map(|found| found.dialect.delimiter)
    });
    found.filter(|found| SEPARATORS.iter().any(|(known, _)| known == found)).unwrap_or(b',')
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
