//! LIBSVM's format: on each line a label, then `index:value` for the features that are not zero.

use itertools::Itertools;
use rayon::prelude::*;

use super::table::Part;
use super::{Audit, File, FileAudit};
use crate::dataset::{Column, Table};
use crate::error::{Error, Result, quoted};

/// Up to this many features, or while a fifth of the cells are filled, each gets a column.
const MAX_COLUMNS: usize = 100;

struct Line<'a> {
    label: &'a str,
    query: Option<&'a str>,
    pairs: Vec<(u32, f64)>,
}

pub fn recognises(file: &File) -> bool {
    let text = file.start();
    let is_pair = |word: &str| word.starts_with("qid:") || pair(word).is_some();
    let mut lines = lines(&text).map(|(_, line)| line.split_whitespace().collect_vec());
    // A header fails the test, so a column of clock times is not mistaken for pairs.
    lines
        .find(|words| words.len() > 1 || words[0].parse::<f64>().is_err())
        .is_some_and(|words| words.len() > 1 && !words[0].contains([',', ';', ':']) && is_pair(words[1]))
}

/// Reads all the files as one, since each names only the features that it has.
pub(super) fn read(files: &[&File], audit: &mut Audit) -> Result<Part> {
    let (texts, mut rows) = (files.iter().map(|file| file.text()).collect_vec(), Vec::new());
    for (file, text) in files.iter().zip(&texts) {
        let parsed = lines(text).collect_vec().into_par_iter().map(|(number, line)| (number, parse(line)));
        for (number, line) in parsed.collect::<Vec<_>>() {
            rows.push(line.map_err(|detail| Error::file(&file.name, format!("line {number}, {detail}")))?);
        }
    }
    let name = files.iter().map(|file| &file.name).join(", ");
    let indices = || rows.iter().flat_map(|row| &row.pairs).map(|pair| pair.0 as usize);
    let (first, last) = indices().minmax().into_option().map_or((1, 0), |(least, most)| (least.min(1), most));
    let width = last + 1 - first;

    // "+1" and "1.0" are the class 1.
    let label = |row: &Line| row.label.parse::<f64>().map_or(row.label.into(), |number| number.to_string());
    let mut columns = vec![Column::texts("label", rows.iter().map(label))];
    if rows.iter().any(|row| row.query.is_some()) {
        columns.push(Column::texts("query_id", rows.iter().map(|row| row.query.unwrap_or(""))));
    }
    if width <= MAX_COLUMNS || 5 * indices().count() >= width * rows.len() {
        let mut features = vec![vec![0.0; rows.len()]; width];
        for (row, line) in rows.iter().enumerate() {
            line.pairs.iter().for_each(|&(index, value)| features[index as usize - first][row] = value);
        }
        columns
            .extend((first..).zip(features).map(|(index, values)| Column::numbers(format!("libsvm_{index}"), values)));
    } else {
        let pairs = |row: &Line| row.pairs.iter().map(|(index, value)| format!("{index}:{value}")).join(" ");
        columns.push(Column::texts("libsvm_pairs", rows.iter().map(pairs)));
        audit.note(format!("The {width} features are mostly zeros, and stay together in the column \"libsvm_pairs\"."));
    }
    let mut account = FileAudit { name, format: "LIBSVM".into(), rows_read: rows.len(), ..FileAudit::default() };
    columns.iter().for_each(|column| account.column(&column.name, &column.name, None));
    Ok(Part { table: Table { columns }, audit: account })
}

/// The numbered lines that hold more than a comment.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.split(if text.contains('\n') { '\n' } else { '\r' });
    (1..).zip(lines.map(|line| line.split('#').next().unwrap_or("").trim())).filter(|(_, line)| !line.is_empty())
}

fn pair(word: &str) -> Option<(u32, f64)> {
    let (index, value) = word.split_once(':')?;
    Some((index.parse().ok()?, fast_float2::parse(value).ok().filter(|value: &f64| value.is_finite())?))
}

fn parse(line: &str) -> Result<Line<'_>, String> {
    let mut words = line.split_whitespace().peekable();
    let label = words
        .next()
        .filter(|label| !label.contains(':'))
        .ok_or("column 1: the label is missing. Start the line with one, such as 0.")?;
    let query = words.next_if(|word| word.starts_with("qid:")).map(|word| &word[4..]);
    let read = |(position, word): (usize, &str)| {
        pair(word).ok_or_else(|| {
            format!("column {}: {} is not an index and a number. Write it as 3:0.5.", position + 2, quoted(word))
        })
    };
    let mut pairs: Vec<(u32, f64)> = words.enumerate().map(read).try_collect()?;
    pairs.sort_by_key(|pair| pair.0);
    if let Some((twice, _)) = pairs.iter().tuple_windows().find(|(a, b)| a.0 == b.0) {
        return Err(format!("feature {}: it is given twice. Remove one.", twice.0));
    }
    Ok(Line { label, query, pairs })
}
