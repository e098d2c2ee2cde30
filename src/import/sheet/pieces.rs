//! Reads a large text on all cores, a window at a time.

use rayon::prelude::*;

use super::builder::{Builder, ROWS_SEARCHED};
use super::delimited::read_rows;
use crate::import::Contents;

/// Fixed, so that the result is the same on any number of threads.
pub const PIECE: usize = 1 << 19;

/// `None` unless the text is UTF-8 and without fault. Only a reading from the top can tell a fault in the file from a
/// cut inside quotes, and name its line.
pub fn read<'a>(text: &Contents, separator: u8, mut builder: Builder<'a>) -> Option<Builder<'a>> {
    let read = |piece: &[u8], builder: &mut Builder| {
        let piece = encoding_rs::UTF_8.decode_without_bom_handling_and_without_replacement(piece)?;
        read_rows(&piece, separator, builder).ok()
    };
    let (mut lines, mut before) = (0, 0);
    text.in_windows(|window, is_last| {
        let is_first = lines == 0;
        // However wide the rows are, the first piece must settle the header.
        let head = memchr::memchr_iter(b'\n', window).nth(3 * ROWS_SEARCHED).filter(|_| is_first);
        let mut pieces = cut(window, head.unwrap_or(0), is_last);
        let used = pieces.iter().map(|piece| piece.len()).sum::<usize>();
        if is_first {
            let first = pieces.drain(..pieces.len().min(1)).next()?;
            before = first.len();
            lines = read(first.strip_prefix("\u{feff}".as_bytes()).unwrap_or(first), &mut builder)?;
        }
        let read_on = |piece: &&[u8]| {
            let mut own = builder.continuation(piece.len(), before)?;
            read(piece, &mut own).map(|lines| (own, lines))
        };
        let continuations = pieces.par_iter().map(read_on).collect::<Option<_>>()?;
        before += pieces.iter().map(|piece| piece.len()).sum::<usize>();
        lines = builder.append(lines, continuations, if is_first { text.size() as f64 / used as f64 } else { 0.0 })?;
        // After a stray quote, no line seems to end a row.
        (window.len() - used < Contents::WINDOW).then_some(used)
    })?;
    Some(builder)
}

/// Cuts after lines that leave no quote open, as far as counting quotes can tell. What follows the last cut is a piece
/// only at the end of the text.
fn cut(mut text: &[u8], mut first_least: usize, is_last: bool) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while let Some(end) = piece_end(text, PIECE.max(std::mem::take(&mut first_least))) {
        pieces.extend(text.split_off(..end));
    }
    pieces.extend(Some(text).filter(|rest| is_last && !rest.is_empty()));
    pieces
}

fn piece_end(text: &[u8], least: usize) -> Option<usize> {
    let (mut counted, mut quotes) = (0, 0);
    memchr::memchr_iter(b'\n', text.get(least..)?).map(|offset| least + offset + 1).find(|&end| {
        quotes += memchr::memchr_iter(b'"', &text[std::mem::replace(&mut counted, end)..end]).count();
        quotes % 2 == 0
    })
}
