//! Strips a large table of the columns and rows that its reader can do without, on all cores and without parsing them.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;

use super::head::Plan;
use super::{Sheet, delimited};
use crate::import::Options;

/// Fixed, so that the result is the same on any number of threads.
const PIECE: usize = 4 << 20;

/// `None` where the table needs the full parser, as with a cell of several lines.
pub fn read(text: &str, head: &Sheet, plan: &Plan, options: &Options) -> Option<Sheet> {
    let separator = super::separator::find(text);
    let mut lines = text.split_inclusive('\n');
    let above: usize = lines.by_ref().take(head.header_line as usize - 1).map(str::len).sum();
    let header = lines.next()?;
    let body = &text.as_bytes()[above + header.len()..];

    let names = header.split(char::from(separator)).map(|name| name.trim().trim_matches('"')).collect_vec();
    let kept = plan.columns.as_ref()?;
    let is_plain = separator != b' ' && head.columns.iter().all(|column| column.unit.is_none());
    if !is_plain || !kept.iter().all(|&column| names.get(column) == Some(&head.columns[column].name.as_str())) {
        return None;
    }
    let position = |column: &usize| kept.binary_search(column).ok();
    let repeats = match &plan.repeats {
        Some((time, same)) => Some((position(time)?, same.iter().map(position).collect::<Option<_>>()?)),
        None => None,
    };
    let thinner = Thinner { separator, kept, repeats };

    let line_start = |offset: usize| memchr::memchr(b'\n', &body[offset..]).map_or(body.len(), |end| offset + end + 1);
    let cuts =
        [0].into_iter().chain((PIECE..body.len()).step_by(PIECE).map(line_start)).chain([body.len()]).collect_vec();
    let pieces: Vec<Piece> =
        cuts.par_windows(2).map(|cut| thinner.thin(&body[cut[0]..cut[1]])).collect::<Option<_>>()?;

    let (mut thinned, mut numbers, mut passed, mut repeated) = (Vec::new(), Vec::new(), head.header_line, 0);
    for piece in pieces {
        thinned.extend(piece.text);
        numbers.extend(piece.numbers.iter().map(|number| passed + number));
        passed += piece.lines;
        repeated += piece.repeated;
    }
    let names = kept.iter().map(|&column| names[column].to_string()).collect();
    let mut sheet =
        delimited::read_headless(&head.name, str::from_utf8(&thinned).ok()?, Some(separator), names, options).ok()?;
    sheet.lines.iter_mut().for_each(|line| *line = numbers[*line as usize - 1]);
    (sheet.header_line, sheet.preamble) = (head.header_line, head.preamble.clone());
    sheet.audit.rows_read += repeated;
    sheet.audit.left_out.add("further_row_of_an_event", repeated);
    Some(sheet)
}

struct Thinner<'a> {
    separator: u8,
    kept: &'a [usize],
    /// As in the plan, but counted among the kept columns.
    repeats: Option<(usize, Vec<usize>)>,
}

#[derive(Default)]
struct Piece {
    text: Vec<u8>,
    /// The line of the piece that each line of `text` came from.
    numbers: Vec<u64>,
    lines: u64,
    repeated: usize,
}

impl Thinner<'_> {
    fn thin(&self, text: &[u8]) -> Option<Piece> {
        let mut piece = Piece::default();
        let has_quotes = memchr::memchr(b'"', text).is_some();
        let (mut cells, mut above): (Vec<Range<usize>>, Vec<Range<usize>>) = (Vec::new(), Vec::new());
        let (mut marks, mut start) = (Vec::new(), 0);
        for end in memchr::memchr_iter(b'\n', text).chain((!text.ends_with(b"\n")).then_some(text.len())) {
            let line = std::mem::replace(&mut start, end + 1)..end - usize::from(text[..end].ends_with(b"\r"));
            piece.lines += 1;
            if line.is_empty() {
                continue;
            }
            self.mark(text, line.clone(), &mut marks);
            if has_quotes {
                unmark_quoted(&text[line.clone()], &mut marks)?;
            }
            self.locate(line, &marks, &mut cells);
            if self.is_repeat(text, &cells, &above) {
                piece.repeated += 1;
            } else {
                for cell in &cells {
                    piece.text.extend_from_slice(&text[cell.clone()]);
                    piece.text.push(self.separator);
                }
                piece.text.truncate(piece.text.len() - cells.len().min(1));
                piece.text.push(b'\n');
                piece.numbers.push(piece.lines);
            }
            std::mem::swap(&mut cells, &mut above);
        }
        // A bare carriage return would end a line that was not counted.
        memchr::memchr(b'\r', &piece.text).is_none().then_some(piece)
    }

    /// Sets a bit for each separator in the line, and one for its end.
    fn mark(&self, text: &[u8], line: Range<usize>, marks: &mut Vec<u64>) {
        const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        let separators = u64::from_ne_bytes([self.separator; 8]);
        let of_block = |block: &[u8; 64]| {
            block.as_chunks::<8>().0.iter().enumerate().fold(0, |bits, (index, word)| {
                let differences = u64::from_le_bytes(*word) ^ separators;
                let equal = !(((differences & LOW) + LOW) | differences | LOW);
                // The product gathers each byte's top bit into the top byte.
                bits | ((equal >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index)
            })
        };
        let (blocks, rest) = text[line].as_chunks::<64>();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        marks.clear();
        marks.extend(blocks.iter().map(of_block));
        marks.push(of_block(&last) | 1 << rest.len());
    }

    /// The kept cells that the line has.
    fn locate(&self, line: Range<usize>, marks: &[u64], cells: &mut Vec<Range<usize>>) {
        cells.clear();
        let (mut column, mut start) = (0, line.start);
        let mut kept = self.kept;
        for (block, mut bits) in marks.iter().copied().enumerate() {
            let base = line.start + 64 * block;
            while bits != 0 {
                let [next, later @ ..] = kept else { return };
                let end = base + bits.trailing_zeros() as usize;
                if column == *next {
                    cells.push(start..end);
                    kept = later;
                }
                (column, start, bits) = (column + 1, end + 1, bits & (bits - 1));
            }
        }
    }

    fn is_repeat(&self, text: &[u8], cells: &[Range<usize>], above: &[Range<usize>]) -> bool {
        let Some((time, same)) =
            self.repeats.as_ref().filter(|_| cells.len() == self.kept.len() && above.len() == cells.len())
        else {
            return false;
        };
        let both = |column: usize| [cells, above].map(|row| &text[row[column].clone()]);
        let [now, before] = both(*time);
        (now.len(), now) >= (before.len(), before)
            && same.iter().all(|&column| {
                let [cell, above] = both(column);
                cell.len() == above.len() && cell.iter().zip(above).all(|(a, b)| a == b)
            })
    }
}

/// Clears the marks between quotes. `None` if a quote stays open, or opens in the middle of a cell.
fn unmark_quoted(line: &[u8], marks: &mut [u64]) -> Option<()> {
    let mut quotes = memchr::memchr_iter(b'"', line);
    while let Some(open) = quotes.next() {
        let starts_cell = open.checked_sub(1).is_none_or(|at| marks[at / 64] >> (at % 64) & 1 == 1 || line[at] == b'"');
        let close = quotes.next().filter(|_| starts_cell)?;
        (open..close).for_each(|at| marks[at / 64] &= !(1 << (at % 64)));
    }
    Some(())
}
