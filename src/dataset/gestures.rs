//! Drawn gestures: strokes of points, each gesture with its writer and its label.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use super::{Column, LeftOut, Table, Values};

/// A position as x + iy.
pub type Point = faer::c64;

/// Squares of coordinates up to this, and of distances down to its reciprocal, stay finite and above zero.
const LARGEST_COORDINATE: f64 = 1e100;

/// The strokes of one gesture, in drawing order. It has length, though a stroke may be a dot.
#[derive(Debug, Clone, PartialEq)]
pub struct Ink {
    points: Vec<Point>,
    breaks: Vec<usize>,
}

/// Why some points are no gesture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    ZeroLength,
    NotFinite,
}

impl Flaw {
    /// The name under which such gestures are counted.
    pub fn name(self) -> &'static str {
        match self {
            Self::ZeroLength => "zero_length",
            Self::NotFinite => "coordinate_out_of_range",
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::ZeroLength => "The gesture has zero length: all its points are in one place.",
            Self::NotFinite => "The gesture has a coordinate that is not finite, or is beyond 1e100.",
        }
    }
}

impl Ink {
    pub fn new<S: IntoIterator<Item = Point>>(strokes: impl IntoIterator<Item = S>) -> Result<Self, Flaw> {
        let (mut points, mut breaks) = (Vec::new(), Vec::new());
        for stroke in strokes {
            let (start, stroke) = (points.len(), stroke.into_iter());
            points.reserve_exact(stroke.size_hint().1.unwrap_or(0));
            points.extend(stroke);
            breaks.extend((start > 0 && points.len() > start).then_some(start));
        }
        if !points.iter().all(|point| point.l1_norm() <= LARGEST_COORDINATE) {
            return Err(Flaw::NotFinite);
        }
        if !points.windows(2).any(|pair| (pair[1] - pair[0]).l1_norm() > LARGEST_COORDINATE.recip()) {
            return Err(Flaw::ZeroLength);
        }
        points.shrink_to_fit();
        Ok(Self { points, breaks })
    }

    /// The gesture with only the points whose flags are set.
    pub fn part(&self, kept: &[bool]) -> Result<Self, Flaw> {
        let mut kept = kept.iter();
        let part = |stroke: &[Point]| stroke.iter().copied().filter(|_| kept.next() == Some(&true)).collect_vec();
        Self::new(self.strokes().map(part))
    }

    /// The strokes' points, end to end.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// Where in [`Self::points`] each stroke but the first begins.
    pub fn breaks(&self) -> &[usize] {
        &self.breaks
    }

    pub fn strokes(&self) -> impl Iterator<Item = &[Point]> {
        let edges = [0].into_iter().chain(self.breaks.iter().copied()).chain([self.points.len()]);
        edges.tuple_windows().map(|(start, end)| &self.points[start..end])
    }
}

#[derive(Debug, Clone)]
pub struct Gesture {
    pub id: String,
    /// Empty if the file names no writer.
    pub participant: String,
    /// Empty if the gesture has no label.
    pub label: String,
    /// Its rows in the table. A flawed gesture has none.
    pub rows: Range<usize>,
    pub ink: Result<Ink, Flaw>,
}

#[derive(Debug, Clone)]
pub struct Gestures {
    /// [`Self::COLUMNS`], then the file's other columns.
    pub table: Table,
    /// In the file's order. The flawed ones are here so that `predict` can answer for them.
    pub all: Vec<Gesture>,
}

impl Gestures {
    pub const COLUMNS: [&str; 7] = ["gesture_id", "participant", "label", "stroke", "x", "y", "t"];

    /// `table` starts with [`Self::COLUMNS`], and a gesture's rows stand together in drawing order.
    /// Rows with no position, and those of flawed gestures, are dropped and added to `left_out`.
    pub fn new(table: Table, left_out: &mut LeftOut) -> Self {
        let [strokes, x, y] = [3, 4, 5].map(|column| match &table.columns[column].values {
            Values::Numbers(numbers) => Cow::from(numbers),
            Values::Texts(_) => (0..table.rows()).map(|row| table.columns[column].number(row)).collect(),
        });
        let placed = |row: &usize| !x[*row].is_nan() && !y[*row].is_nan();
        let gesture = |rows: Range<usize>| {
            let [id, participant, label] = [0, 1, 2].map(|column| table.columns[column].text(rows.start).into());
            let strokes = runs(rows.clone(), |row| strokes[row] != strokes[row - 1]);
            let ink = Ink::new(strokes.map(|rows| rows.filter(placed).map(|row| Point::new(x[row], y[row]))));
            Gesture { id, participant, label, rows, ink }
        };
        let mut all: Vec<Gesture> = Self::rows_by_id(&table).collect_vec().into_par_iter().map(gesture).collect();

        let count = |gesture: &Gesture| gesture.ink.as_ref().map_or(0, |ink| ink.points.len());
        if all.iter().map(count).sum::<usize>() == table.rows() {
            return Self { table, all };
        }
        let mut kept = Vec::new();
        for gesture in &mut all {
            let start = kept.len();
            kept.extend(gesture.rows.clone().filter(placed));
            left_out.add("missing_position", gesture.rows.len() - (kept.len() - start));
            if let Err(flaw) = gesture.ink {
                left_out.add(flaw.name(), kept.drain(start..).len());
            }
            gesture.rows = start..kept.len();
        }
        Self { table: table.select(&kept), all }
    }

    /// The rows of each gesture in a tidy table.
    pub fn rows_by_id(table: &Table) -> impl Iterator<Item = Range<usize>> {
        runs(0..table.rows(), |row| changes(&table.columns[0], row))
    }

    /// The gestures that can be recognised.
    pub fn usable(&self) -> impl Iterator<Item = (&Gesture, &Ink)> + Clone {
        self.all.iter().filter_map(|gesture| Some((gesture, gesture.ink.as_ref().ok()?)))
    }

    /// The other gestures, counted by flaw.
    pub fn flawed(&self) -> LeftOut {
        let mut flawed = LeftOut::default();
        self.all.iter().filter_map(|gesture| gesture.ink.as_ref().err()).for_each(|flaw| flawed.add(flaw.name(), 1));
        flawed
    }

    pub(super) fn counts(&self) -> Vec<(&'static str, Value)> {
        let distinct = |name: fn(&Gesture) -> &str| self.usable().map(move |(gesture, _)| name(gesture)).unique();
        vec![
            ("gestures", self.usable().count().into()),
            ("participants", distinct(|gesture| &gesture.participant).count().into()),
            ("classes", distinct(|gesture| &gesture.label).filter(|label| !label.is_empty()).count().into()),
        ]
    }

    /// The bytes taken beside the table.
    pub(super) fn memory(&self) -> usize {
        self.table.rows() * size_of::<Point>() + self.all.len() * 2 * size_of::<Gesture>()
    }
}

/// Cuts `rows` before each row, other than the first, that `starts` a new run.
pub fn runs(rows: Range<usize>, starts: impl Fn(usize) -> bool) -> impl Iterator<Item = Range<usize>> {
    let Range { start, end } = rows;
    let edges = rows.filter(move |&row| row == start || starts(row)).chain([end]);
    edges.tuple_windows().map(|(start, end)| start..end)
}

/// Whether a row's cell differs from the one above it.
#[inline]
pub fn changes(column: &Column, row: usize) -> bool {
    column.code(row) != column.code(row - 1)
}
