//! SMI's event export, in which the rows of several tables are interleaved under all their headers.

use itertools::Itertools;

use super::reading::Reading;
use super::{table, vendors};
use crate::dataset::simplified;
use crate::error::{Error, Result};
use crate::import::{File, Options, sheet};

const MARK: &str = "Table Header for Fixations";
/// Saccades' rows are longer than the fixations' header.
const SPARE_COLUMNS: usize = 24;

pub fn is_event_export(start: &str) -> bool {
    start.contains(MARK)
}

pub fn read(file: &File, options: &Options) -> Result<Reading> {
    let text = file.text();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines = text.lines().collect_vec();
    let starts = |line: &str, word: &str| line.trim_start_matches(['"', ' ']).starts_with(word);
    let mark = lines.iter().position(|line| line.contains(MARK)).unwrap_or(0);
    let header = lines[mark..].iter().find(|line| simplified(line).starts_with("eventtype"));
    let separator = header.and_then(|header| header.chars().find(|c| ",;\t|".contains(*c)));
    let (Some(header), Some(separator)) = (header, separator) else {
        return Err(Error::file(
            &file.name,
            format!("line {}: no column names follow \"{MARK}\". Export the file again.", mark + 1),
        ));
    };
    // Other lines are emptied, so that each row keeps its number.
    let is_event = |line: &str| ["Fixation", "Saccade", "Blink", "UserEvent"].iter().any(|word| starts(line, word));
    let body = lines
        .iter()
        .enumerate()
        .map(|(number, line)| if number > mark && is_event(line) { line } else { "" })
        .join("\n");
    let names = header.split(separator).map(|name| name.trim_matches(['"', ' ']).to_string());
    let names = names.chain(std::iter::repeat_n(String::new(), SPARE_COLUMNS)).collect_vec();
    let mut sheet = sheet::read_headless(&file.name, &body, Some(separator as u8), &names, options)?;
    let cells = |line: &&str| line.split([separator, '\t']).map(|cell| cell.trim_matches('"').to_string()).collect();
    sheet.preamble = lines[..mark].iter().map(cells).collect();

    let mut reading = table::read_sheet(&sheet, &[&vendors::SMI_EVENTS], options)?;
    reading.version = file.version;
    Ok(reading)
}
