//! One pass over an ASC file. It reads the events and only counts the samples, which are nearly all of its lines.

use std::ops::Range;

use itertools::Itertools;

use super::messages::{Inbox, Notes};
use crate::dataset::Screen;
use crate::import::tracker::reading::Eye;

/// A line's number, and what is wrong with it.
pub type Fault = (usize, String);

#[derive(Default)]
pub struct Recording<'a> {
    pub text: &'a [u8],
    pub syntax: Syntax,
    pub blocks: Vec<Block>,
    pub lines: usize,
    /// Each blink's stated duration.
    pub blinks: Vec<f64>,
    inbox: Inbox,
}

#[derive(Default)]
pub struct Block {
    pub start_ms: Option<f64>,
    /// The eyes in the samples, in the order of their columns.
    pub eyes: Vec<Eye>,
    pub rate_hz: Option<f64>,
    pub bytes: Range<usize>,
    pub first_line: usize,
    pub samples: usize,
    /// For the left and the right eye.
    pub fixations: [Vec<Fixation>; 2],
    pub notes: Notes,
}

pub struct Fixation {
    pub start_ms: f64,
    pub duration_ms: f64,
    pub x: f64,
    pub y: f64,
    pub pupil: f64,
}

/// A spreadsheet that saves the file again may put commas or semicolons for its tabs, and quotes around its cells.
#[derive(Default, Clone, Copy)]
pub struct Syntax {
    separator: u8,
    line_end: u8,
}

impl Syntax {
    fn of(text: &[u8]) -> Self {
        let start = &text[..text.len().min(1 << 16)];
        let after = |keyword: &[u8]| {
            let rest = &start[memchr::memmem::find(start, keyword)? + keyword.len()..];
            rest.iter().copied().find(|byte| *byte != b'"').filter(|byte| b",;".contains(byte))
        };
        let line_end = if start.contains(&b'\n') { b'\n' } else { b'\r' };
        Self { separator: after(b"MSG").or(after(b"START")).unwrap_or(b'\t'), line_end }
    }

    pub fn words(self, line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
        line.split(move |&byte| byte <= b' ' || byte == b'"' || byte == self.separator).filter(|word| !word.is_empty())
    }

    /// Each line with its offset.
    pub fn lines(self, text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
        let mut start = 0;
        let ends =
            memchr::memchr_iter(self.line_end, text).chain((text.last() != Some(&self.line_end)).then_some(text.len()));
        ends.map(move |end| (start, &text[std::mem::replace(&mut start, end + 1)..end]))
    }
}

pub fn is_sample(line: &[u8]) -> bool {
    matches!(line, [b'0'..=b'9', ..] | [b'"', b'0'..=b'9', ..])
}

/// NaN for the dot that marks a missing value.
pub fn number(word: &[u8]) -> Option<f64> {
    let with_point =
        || fast_float2::parse(word.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect_vec()).ok();
    match word {
        b"." => Some(f64::NAN),
        _ => fast_float2::parse(word).ok().or_else(with_point).filter(|number: &f64| !number.is_infinite()),
    }
}

/// edf2asc writes a position of 1e8 where the tracker had none.
pub fn position(value: f64) -> f64 {
    if value.abs() < 1e7 { value } else { f64::NAN }
}

impl<'a> Recording<'a> {
    pub fn scan(text: &'a [u8]) -> Result<Self, Fault> {
        let syntax = Syntax::of(text);
        let mut recording = Self { text, syntax, ..Self::default() };
        // A file exported without start events is one block.
        let mut is_open = memchr::memmem::find(text, b"START").is_none();
        if is_open {
            recording.blocks.push(Block { bytes: 0..text.len(), first_line: 1, ..Block::default() });
        }
        for (offset, line) in syntax.lines(text) {
            recording.lines += 1;
            if is_sample(line) {
                if let Some(block) = recording.blocks.last_mut().filter(|_| is_open) {
                    block.samples += 1;
                }
            } else {
                recording.event(offset, line, &mut is_open).map_err(|detail| (recording.lines, detail))?;
            }
        }
        Ok(recording)
    }

    fn event(&mut self, offset: usize, line: &[u8], is_open: &mut bool) -> Result<(), String> {
        let mut words = self.syntax.words(line);
        let keyword = words.next().unwrap_or_default();
        let eye = |word: &[u8]| Eye::named(str::from_utf8(word).ok()?);
        if matches!(keyword, b"START" | b"END")
            && let Some(block) = self.blocks.last_mut().filter(|_| *is_open)
        {
            block.bytes.end = offset;
            *is_open = false;
        }
        match (keyword, self.blocks.last_mut()) {
            (b"START", _) => {
                let start_ms = words.next().and_then(number).filter(|time| !time.is_nan());
                let start_ms = start_ms.ok_or("START has no time. Convert the EDF file again.")?;
                self.blocks.push(Block {
                    start_ms: Some(start_ms),
                    eyes: words.filter_map(eye).collect(),
                    bytes: offset..self.text.len(),
                    first_line: self.lines,
                    notes: self.inbox.take(),
                    ..Block::default()
                });
                *is_open = true;
            }
            (b"SAMPLES" | b"EVENTS", Some(block)) => {
                if let Some(kind @ (b"HREF" | b"PUPIL")) = words.next() {
                    let kind = String::from_utf8_lossy(kind);
                    return Err(format!(
                        "positions are {kind} values, not places on the screen. Convert the EDF file again with gaze output (edf2asc -sg -eg)."
                    ));
                }
                block.rate_hz =
                    words.clone().skip_while(|word| word != b"RATE").nth(1).and_then(number).filter(|rate| *rate > 0.0);
                if keyword == b"SAMPLES" && words.clone().any(|word| eye(word).is_some()) {
                    block.eyes = words.filter_map(eye).collect();
                }
            }
            (b"EFIX", block) => {
                let eye = words.next().and_then(eye);
                let values: Option<[f64; 6]> = words.take(6).map_while(number).collect_array();
                let values = values.filter(|[start, _, duration, ..]| *start >= 0.0 && *duration >= 0.0);
                let (Some(eye), Some([start_ms, _, duration_ms, x, y, pupil])) = (eye, values) else {
                    return Err("EFIX needs an eye, a start, an end, a duration, x, y and a pupil size. Convert the EDF file again.".into());
                };
                let fixation = Fixation { start_ms, duration_ms, x: position(x), y: position(y), pupil };
                block.ok_or("EFIX comes before any START. Convert the EDF file again.")?.fixations[eye as usize]
                    .push(fixation);
            }
            (b"EBLINK", _) => self.blinks.extend(words.nth(3).and_then(number)),
            (b"MSG", block) => {
                let words = words.skip(1).map(String::from_utf8_lossy).collect_vec();
                self.inbox.receive(
                    &words.iter().map(|word| &**word).collect_vec(),
                    block.map(|block| &mut block.notes),
                    *is_open,
                );
            }
            _ => {}
        }
        Ok(())
    }

    pub fn screen(&self) -> Screen {
        let size = self.inbox.screen_px;
        Screen { width_px: size.map(|size| size[0]), height_px: size.map(|size| size[1]), ..Screen::default() }
    }
}
