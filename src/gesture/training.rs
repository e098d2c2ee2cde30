//! The gestures that selection may see, laid out class by class.

use std::ops::Range;

use itertools::Itertools;

use super::table::{Queries, Table};
use crate::learn::lanes::{self, LANES, Lanes};

/// A training gesture is known by its *place*. Each class starts on a new block of sixteen places,
/// so the end of its last block is padding.
pub struct Training<'a> {
    pub table: &'a Table<'a>,
    /// The places of each class; empty for a class that has no training gesture.
    pub classes: Vec<Range<usize>>,
    queries: Queries,
    /// The numbers of all blocks, to slice from.
    blocks: Vec<usize>,
    /// One at a gesture and zero at padding.
    real: Vec<Lanes>,
    /// The table's floors, a row of blocks for each class. Empty if it has none.
    floors: Vec<Lanes>,
}

impl<'a> Training<'a> {
    /// `labels` holds the class of every gesture in the table, and `gestures` those to train on.
    pub fn new(table: &'a Table<'a>, labels: &[usize], gestures: &[usize]) -> Self {
        let mut members = vec![Vec::new(); labels.iter().max().map_or(0, |last| last + 1)];
        gestures.iter().for_each(|&gesture| members[labels[gesture]].push(gesture));
        let (mut placed, mut classes) = (Vec::new(), Vec::new());
        for members in members {
            classes.push(placed.len()..placed.len() + members.len());
            placed.extend(alike_together(table, members));
            placed.resize(placed.len().next_multiple_of(LANES), gestures[0]);
        }
        let blocks = (0..placed.len() / LANES).collect_vec();
        let mut real = vec![Lanes::ZERO; blocks.len()];
        classes.iter().cloned().flatten().for_each(|place| lanes::set(&mut real, place, 1.0));
        let laid_out = |floors: &Vec<f32>| {
            placed.as_chunks::<LANES>().0.iter().map(|block| Lanes(block.map(|gesture| floors[gesture]))).collect_vec()
        };
        let floors = table.floors.iter().flat_map(laid_out).collect();
        Self { table, classes, queries: table.queries(placed), blocks, real, floors }
    }

    /// The table's number for the gesture at a place.
    pub fn gesture(&self, place: usize) -> usize {
        self.queries.gestures()[place]
    }

    pub(super) fn all_blocks(&self) -> &[usize] {
        &self.blocks
    }

    /// The range of blocks that a class fills.
    pub(super) fn span(&self, class: usize) -> Range<usize> {
        let places = &self.classes[class];
        places.start / LANES..places.end.div_ceil(LANES)
    }

    pub(super) fn blocks_of(&self, class: usize) -> &[usize] {
        &self.blocks[self.span(class)]
    }

    pub(super) fn real(&self) -> &[Lanes] {
        &self.real
    }

    /// No gesture of `class` is nearer than this to those in `block`.
    #[inline(always)]
    pub(super) fn floor(&self, class: usize, block: usize) -> Lanes {
        *self.floors.get(class * self.blocks.len() + block).unwrap_or(&Lanes::NEG_INFINITY)
    }

    /// False if no gesture of `class` is within `reach` of any in `block`.
    #[inline(always)]
    pub(super) fn could_reach(&self, class: usize, block: usize, reach: Lanes) -> bool {
        self.floor(class, block).any_at_most(reach)
    }

    /// Fills `gaps` with a row of `blocks` for the gesture at each of `places`, as a template.
    pub(super) fn gaps(&self, places: &[usize], blocks: &[usize], gaps: &mut [Lanes]) {
        self.table.gaps(places, &self.queries, blocks, gaps);
    }

    /// As [`Self::gaps`] over a range of blocks, but a template may not vote for itself.
    pub(super) fn gaps_to_others(&self, places: &[usize], span: Range<usize>, gaps: &mut [Lanes]) {
        self.gaps(places, &self.blocks[span.clone()], gaps);
        for (&place, row) in places.iter().zip(gaps.chunks_exact_mut(span.len().max(1))) {
            if span.contains(&(place / LANES)) {
                lanes::set(row, place - span.start * LANES, f32::INFINITY);
            }
        }
    }

    /// The gap from each training gesture of a class to the nearest of some `rows` over that class.
    /// Padding is nearer than anything, so it is never an error.
    #[inline(always)]
    pub(super) fn own_gaps<'r>(&self, class: usize, rows: impl Iterator<Item = &'r [Lanes]>, own: &mut [Lanes]) {
        for (own, real) in own.iter_mut().zip(&self.real[self.span(class)]) {
            *own = Lanes::ZERO.if_below(*real, Lanes::INFINITY, Lanes::splat(f32::NEG_INFINITY));
        }
        for row in rows {
            for (own, &gaps) in own.iter_mut().zip(row) {
                *own = gaps.min(*own);
            }
        }
    }
}

/// Orders a class so that like gestures share blocks, with the odd ones last. Searches can then skip more blocks.
fn alike_together(table: &Table, members: Vec<usize>) -> Vec<usize> {
    const PIVOTS: usize = 12;
    const TYPICAL_PERCENT: usize = 85;
    let count = members.len();
    if count <= 2 * LANES {
        return members;
    }
    let (pivots, blocks) = ((0..PIVOTS).map(|nth| nth * count / PIVOTS), (0..count.div_ceil(LANES)).collect_vec());
    let (queries, mut gaps) = (table.queries(members), vec![Lanes::ZERO; PIVOTS * blocks.len()]);
    table.gaps(&pivots.collect_vec(), &queries, &blocks, &mut gaps);
    let nearest_pivot = |(place, &gesture): (usize, &usize)| {
        let gaps = gaps.chunks(blocks.len()).map(|row| lanes::at(row, place));
        let (pivot, gap) = gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        (gap, pivot, gesture)
    };
    let mut ranked = queries.gestures().iter().enumerate().map(nearest_pivot).collect_vec();
    let (typical, _, odd) = ranked.select_nth_unstable_by(count * TYPICAL_PERCENT / 100, |a, b| a.0.total_cmp(&b.0));
    for part in [typical, odd] {
        part.sort_unstable_by_key(|&(_, pivot, gesture)| (pivot, gesture));
    }
    ranked.into_iter().map(|(_, _, gesture)| gesture).collect()
}
