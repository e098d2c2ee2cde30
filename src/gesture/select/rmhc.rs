//! Random-mutation hill climbing on the count of training errors (after Skalak, 1994).
//!
//! A mutation is scored on its own class first. Elsewhere it can mend only the gestures that the
//! outgoing prototype alone gets wrong, so most mutations are rejected without a look at the rest.

use std::ops::Range;

use itertools::{Itertools, izip};

use super::{Choice, Mutation, Random, open_classes, random, slots};
use crate::error::Result;
use crate::gesture::lanes::{Lanes, vectorized};
use crate::gesture::training::Training;
use crate::progress::Progress;

const ONE: Lanes = Lanes::splat(1.0);

/// Blocks of other classes that are scored before a mutation may be given up.
const STRETCH: usize = 32;

pub fn select(
    training: &Training,
    k: usize,
    evaluations: usize,
    rng: &mut Random,
    progress: &Progress,
) -> Result<Choice> {
    let mut choice = random(training, k, rng);
    let open = open_classes(training, k);
    if open.is_empty() {
        return Ok(choice);
    }
    let mut climber = Climber::new(training, &choice, k, progress)?;
    for _ in 0..evaluations {
        progress.check()?;
        let mutation = Mutation::draw(training, &open, |class| &choice[class], rng);
        if vectorized!(climber.accepts(mutation)) {
            choice[mutation.class][mutation.slot] = mutation.place;
        }
    }
    Ok(choice)
}

struct Climber<'a> {
    training: &'a Training<'a>,
    slots: Vec<Range<usize>>,
    /// Each prototype's gap to each gesture.
    rows: Vec<Vec<Lanes>>,
    /// Each gesture's gap to the nearest prototype of its own class.
    own: Vec<Lanes>,
    /// For each gesture, how many prototypes of other classes are at least that near.
    rivals: Vec<Lanes>,
    /// No prototype of another class is nearer to a gesture than this, though none need be as near.
    nearest_rival: Vec<Lanes>,
    /// The blocks that hold a gesture with exactly one rival.
    mendable: Vec<usize>,
    trial_row: Vec<Lanes>,
    trial_own: Vec<Lanes>,
    trial_rivals: Vec<Lanes>,
}

impl<'a> Climber<'a> {
    fn new(training: &'a Training<'a>, choice: &Choice, k: usize, progress: &Progress) -> Result<Self> {
        let blank = vec![Lanes::ZERO; training.all_blocks().len()];
        let row = |&place: &usize| {
            let mut row = blank.clone();
            training.gaps_to_others(&[place], 0..row.len(), &mut row);
            progress.check().map(|()| row)
        };
        let mut climber = Self {
            training,
            slots: slots(training, k),
            rows: choice.iter().flatten().map(row).try_collect()?,
            own: blank.clone(),
            rivals: blank.clone(),
            nearest_rival: vec![Lanes::splat(f32::NEG_INFINITY); blank.len()],
            mendable: Vec::new(),
            trial_row: blank.clone(),
            trial_own: blank.clone(),
            trial_rivals: blank,
        };
        for class in 0..choice.len() {
            let span = training.span(class);
            let rows = climber.rows[climber.slots[class].clone()].iter().map(|row| &row[span.clone()]);
            training.own_gaps(class, rows, &mut climber.trial_own[span.clone()]);
            climber.count_rivals(class);
        }
        climber.own.clone_from(&climber.trial_own);
        climber.rivals.clone_from(&climber.trial_rivals);
        climber.find_mendable();
        Ok(climber)
    }

    /// Recounts the rivals of one class's gestures against `trial_own`.
    #[inline(always)]
    fn count_rivals(&mut self, class: usize) {
        let (span, slots) = (self.training.span(class), &self.slots[class]);
        let (own, rivals) = (&self.trial_own[span.clone()], &mut self.trial_rivals[span.clone()]);
        for (block, &own, rivals, nearest) in izip!(span.clone(), own, rivals, &mut self.nearest_rival[span]) {
            let mut count = Lanes::ZERO;
            if nearest.any_at_most(own) {
                let mut least = Lanes::INFINITY;
                for others in [&self.rows[..slots.start], &self.rows[slots.end..]] {
                    for row in others {
                        count = count + row[block].at_most(own);
                        least = row[block].min(least);
                    }
                }
                *nearest = least;
            }
            *rivals = count;
        }
    }

    /// Makes the mutation unless it adds to the errors.
    #[inline(always)]
    fn accepts(&mut self, Mutation { class, slot, place }: Mutation) -> bool {
        let training = self.training;
        let (span, outgoing) = (training.span(class), self.slots[class].start + slot);
        training.gaps_to_others(&[place], span.clone(), &mut self.trial_row[span.clone()]);
        let row = |index: usize| &if index == outgoing { &self.trial_row } else { &self.rows[index] }[span.clone()];
        training.own_gaps(class, self.slots[class].clone().map(row), &mut self.trial_own[span.clone()]);
        self.count_rivals(class);

        // The change in errors if the newcomer did no harm to other classes.
        let mut change = Lanes::ZERO;
        for (trial, now) in self.trial_rivals[span.clone()].iter().zip(&self.rivals[span.clone()]) {
            change = change + (trial.min(ONE) - now.min(ONE));
        }
        for &block in self.mendable.iter().filter(|block| !span.contains(block)) {
            change = change - self.rows[outgoing][block].at_most(self.own[block]) * self.rivals[block].at_most(ONE);
        }
        let mut change = change.sum();
        let blocks = training.all_blocks();
        for stretch in blocks[..span.start].chunks(STRETCH).chain(blocks[span.end..].chunks(STRETCH)) {
            if change > 0.0 {
                return false;
            }
            change += self.harm(place, outgoing, stretch);
        }
        if change > 0.0 {
            return false;
        }
        for part in [0..span.start, span.end..blocks.len()] {
            for (nearest, gaps) in self.nearest_rival[part.clone()].iter_mut().zip(&self.trial_row[part]) {
                *nearest = gaps.min(*nearest);
            }
        }
        std::mem::swap(&mut self.rows[outgoing], &mut self.trial_row);
        std::mem::swap(&mut self.rivals, &mut self.trial_rivals);
        self.own[span.clone()].copy_from_slice(&self.trial_own[span]);
        self.find_mendable();
        true
    }

    /// Counts the rivals in a stretch of other classes after the mutation, and the errors that the newcomer adds.
    #[inline(always)]
    fn harm(&mut self, place: usize, outgoing: usize, stretch: &[usize]) -> f32 {
        let span = stretch[0]..stretch[0] + stretch.len();
        let (row, trial) = (&mut self.trial_row[span.clone()], &mut self.trial_rivals[span.clone()]);
        self.training.gaps(&[place], stretch, row);
        let now = izip!(&self.rows[outgoing][span.clone()], &self.own[span.clone()], &self.rivals[span]);
        let mut harm = Lanes::ZERO;
        for ((old, &own, &rivals), new, trial) in izip!(now, &*row, trial) {
            let (others, newcomer) = (rivals - old.at_most(own), new.at_most(own));
            *trial = others + newcomer;
            harm = harm + others.if_below(ONE, newcomer, Lanes::ZERO);
        }
        harm.sum()
    }

    #[inline(always)]
    fn find_mendable(&mut self) {
        self.mendable.resize(self.rivals.len(), 0);
        let mut count = 0;
        for (block, &rivals) in self.rivals.iter().enumerate() {
            self.mendable[count] = block;
            count += usize::from((rivals - ONE).abs().any_below(ONE));
        }
        self.mendable.truncate(count);
    }
}
