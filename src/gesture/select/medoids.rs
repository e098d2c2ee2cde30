//! k-medoids within each class. Other classes are ignored.

use std::ops::Range;

use itertools::Itertools;

use super::Choice;
use super::soft::FARTHEST;
use crate::error::Result;
use crate::gesture::training::Training;
use crate::learn::lanes::{Lanes, vectorised};
use crate::progress::Progress;

const MOST_PASSES: usize = 20;

/// The gaps within a class are kept up to this size (2,048 gestures), and else computed on each pass.
const KEPT_BYTES: usize = 16 << 20;

/// Rows that are computed together.
const BATCH: usize = 16;

pub fn select(training: &Training, k: usize, progress: &Progress) -> Result<Choice> {
    (0..training.classes.len()).map(|class| of_class(training, class, k, progress)).collect()
}

/// Adds medoids greedily, then gives each slot its best replacement until none changes.
fn of_class(training: &Training, class: usize, k: usize, progress: &Progress) -> Result<Vec<usize>> {
    let places = training.classes[class].clone();
    if places.len() <= k {
        return Ok(places.collect());
    }
    let mut rows = ClassRows::new(training, class, k > 1);
    let real = &training.real()[training.span(class)];
    let mut medoids: Vec<usize> = Vec::new();
    let mut settled = 0;
    for slot in (0..k).cycle().take(k * MOST_PASSES) {
        let others =
            medoids.iter().enumerate().filter(|&(other, _)| other != slot).map(|(_, &place)| place).collect_vec();
        let mut nearest = vec![FARTHEST; real.len()];
        let mut other_rows = vec![Lanes::ZERO; others.len() * real.len()];
        training.gaps(&others, training.blocks_of(class), &mut other_rows);
        for row in other_rows.chunks(real.len()) {
            nearest.iter_mut().zip(row).for_each(|(nearest, gaps)| *nearest = gaps.min(*nearest));
        }
        let mut best = (f32::INFINITY, places.start);
        rows.visit(progress, |place, row| {
            let mut cost = Lanes::ZERO;
            vectorised!(for (gaps, &nearest, &real) in itertools::izip!(row, &nearest, real) {
                cost = gaps.min(nearest).mul_add(real, cost);
            });
            let cost = cost.sum();
            if cost < best.0 && !others.contains(&place) {
                best = (cost, place);
            }
        })?;
        settled = if medoids.get(slot) == Some(&best.1) { settled + 1 } else { 1 };
        medoids = others;
        medoids.insert(slot, best.1);
        if settled == k {
            break;
        }
    }
    Ok(medoids)
}

/// The gaps from each gesture of a class, as a template, to all of that class.
pub struct ClassRows<'a> {
    training: &'a Training<'a>,
    places: Range<usize>,
    blocks: &'a [usize],
    rows: Vec<Lanes>,
    keep: bool,
    filled: bool,
}

impl<'a> ClassRows<'a> {
    pub fn new(training: &'a Training<'a>, class: usize, visited_again: bool) -> Self {
        let (places, blocks) = (training.classes[class].clone(), training.blocks_of(class));
        let keep = visited_again && places.len() * blocks.len() * size_of::<Lanes>() <= KEPT_BYTES;
        let rows = vec![Lanes::ZERO; blocks.len() * if keep { places.len() } else { BATCH }];
        Self { training, places, blocks, rows, keep, filled: false }
    }

    pub fn visit(&mut self, progress: &Progress, mut visit: impl FnMut(usize, &[Lanes])) -> Result<()> {
        let width = self.blocks.len();
        for (index, batch) in self.places.clone().collect_vec().chunks(BATCH).enumerate() {
            let rows = &mut self.rows[if self.keep { index * BATCH * width } else { 0 }..];
            if !self.filled {
                progress.check()?;
                self.training.gaps(batch, self.blocks, rows);
            }
            batch.iter().zip(rows.chunks(width)).for_each(|(&place, row)| visit(place, row));
        }
        self.filled = self.keep;
        Ok(())
    }
}
