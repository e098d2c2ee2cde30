//! A short cut for long, plain CSV files, whose rows repeat all but their coordinates until the stroke ends.
//!
//! Only the first row of each such run goes to the table reader, so names are read and checked as in any file.
//! Whatever is not plain makes this give up, and the table reader then takes the whole file.

use std::iter::{repeat_n, successors};

use itertools::Itertools;
use rayon::prelude::*;

use crate::dataset::{Column, Table, Values};

/// The text is read in pieces of this size, side by side.
pub const PIECE: usize = 1 << 17;

/// Where x, y and perhaps t stand: next to each other, in that order.
#[derive(Clone, Copy)]
pub struct Layout {
    pub first: usize,
    pub count: usize,
}

pub struct Runs<'a> {
    header: &'a str,
    pieces: Vec<Piece<'a>>,
}

#[derive(Default)]
struct Piece<'a> {
    /// Each run's first row, and its number of rows.
    runs: Vec<(&'a str, usize)>,
    numbers: [Vec<f64>; 3],
    backward_steps: usize,
    marks: [Marks; 3],
}

/// The points in a column's numbers. One with three characters after it could be a thousands mark.
#[derive(Clone, Copy, Default)]
struct Marks {
    doubtful: bool,
    decimal: bool,
}

impl Marks {
    #[inline]
    fn see(&mut self, number: &[u8]) {
        match number {
            [.., b'.', _, _, _] => self.doubtful = true,
            _ if !self.decimal => self.decimal = number.contains(&b'.'),
            _ => {}
        }
    }
}

impl<'a> Runs<'a> {
    pub fn find(text: &'a str, layout: Layout) -> Option<Self> {
        let (header, body) = text.split_once('\n').filter(|_| !text.contains('"'))?;
        let next_edge = |&edge: &usize| {
            let from = body.len().min(edge + PIECE);
            let line_end = memchr::memchr(b'\n', &body.as_bytes()[from..]).map_or(body.len(), |at| from + at + 1);
            (edge < body.len()).then_some(line_end)
        };
        let pieces = successors(Some(0), next_edge).tuple_windows().map(|(start, end)| &body[start..end]).collect_vec();
        let pieces: Vec<Piece> = pieces.into_par_iter().map(|text| Piece::read(text, layout)).collect::<Option<_>>()?;
        let is_clear = |column: usize| {
            let mut marks = pieces.iter().map(|piece| piece.marks[column]);
            marks.clone().any(|marks| marks.decimal) || !marks.any(|marks| marks.doubtful)
        };
        (0..layout.count).all(is_clear).then_some(Self { header, pieces })
    }

    fn all(&self) -> impl Iterator<Item = (&'a str, usize)> {
        self.pieces.iter().flat_map(|piece| piece.runs.iter().copied())
    }

    pub fn count(&self) -> usize {
        self.all().count()
    }

    pub fn rows(&self) -> usize {
        self.all().map(|(_, rows)| rows).sum()
    }

    /// No more rows than this have an earlier time than the row above.
    pub fn most_backward_steps(&self) -> usize {
        self.count() + self.pieces.iter().map(|piece| piece.backward_steps).sum::<usize>()
    }

    /// The header, and the first row of each run.
    pub fn first_rows(&self) -> String {
        [self.header.trim_end_matches('\r')].into_iter().chain(self.all().map(|(row, _)| row)).join("\n") + "\n"
    }

    /// The whole tidy table, from that of [`Self::first_rows`].
    pub fn expand(&self, table: &Table) -> Table {
        const X: usize = 4;
        let expand = |(index, Column { name, values }): (usize, &Column)| {
            let lengths = self.all().map(|(_, rows)| rows).enumerate();
            match values {
                Values::Texts(texts) => Column::repeated(name, lengths.map(|(run, rows)| (texts.get(run), rows))),
                Values::Numbers(_) if (X..X + 3).contains(&index) => Column::numbers(
                    name,
                    self.pieces.iter().map(|piece| &piece.numbers[index - X][..]).collect_vec().concat(),
                ),
                Values::Numbers(of_runs) => {
                    let mut numbers = Vec::with_capacity(self.rows());
                    lengths.for_each(|(run, rows)| numbers.extend(repeat_n(of_runs[run], rows)));
                    Column::numbers(name, numbers)
                }
            }
        };
        Table { columns: table.columns.par_iter().enumerate().map(expand).collect() }
    }
}

impl<'a> Piece<'a> {
    fn read(text: &'a str, layout: Layout) -> Option<Self> {
        let rows = memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1;
        let mut piece = Self { numbers: [(); 3].map(|()| Vec::with_capacity(rows)), ..Self::default() };
        // The cells before and after the numbers, in the run so far.
        let (mut before, mut after, mut time) = ("", "", f64::NAN);
        for row in text.lines() {
            let starts_alike = !piece.runs.is_empty() && row.starts_with(before);
            if !starts_alike {
                let mut starts = [0].into_iter().chain(row.match_indices(',').map(|(comma, _)| comma + 1));
                before = &row[..starts.nth(layout.first)?];
            }
            let (numbers, rest) = leading_numbers(&row[before.len()..], layout.count, &mut piece.marks)?;
            match piece.runs.last_mut() {
                // Most rows have nothing after their numbers, and are spared the call that compares text.
                Some((_, rows)) if starts_alike && rest.len() == after.len() && (rest.is_empty() || rest == after) => {
                    *rows += 1
                }
                _ => piece.runs.push((row, 1)),
            }
            piece.backward_steps += usize::from(numbers[2] < time);
            (after, time) = (rest, numbers[2]);
            piece.numbers.iter_mut().zip(numbers).for_each(|(column, number)| column.push(number));
        }
        Some(piece)
    }
}

/// The first `count` cells, of which only the time may be empty, and the rest from its comma on.
#[inline]
fn leading_numbers<'a>(mut text: &'a str, count: usize, marks: &mut [Marks; 3]) -> Option<([f64; 3], &'a str)> {
    let mut numbers = [f64::NAN; 3];
    for (index, number) in numbers.iter_mut().enumerate().take(count) {
        if index > 0 {
            text = text.strip_prefix(',')?;
        }
        match fast_float2::parse_partial::<f64, _>(text) {
            Ok((value, length)) if value.is_finite() => {
                marks[index].see(&text.as_bytes()[..length]);
                (*number, text) = (value, &text[length..]);
            }
            _ if index == 2 => {}
            _ => return None,
        }
    }
    (text.is_empty() || text.starts_with(',')).then_some((numbers, text))
}
