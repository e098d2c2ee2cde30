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
        Ok(climber)
    }

    /// Recounts the rivals of one class's gestures against `trial_own`.
    #[inline(always)]
    fn count_rivals(&mut self, class: usize) {
        let (span, slots) = (self.training.span(class), &self.slots[class]);
        let (own, rivals) = (&self.trial_own[span.clone()], &mut self.trial_rivals[span.clone()]);
        rivals.fill(Lanes::ZERO);
        for row in self.rows[..slots.start].iter().chain(&self.rows[slots.end..]) {
            for (rivals, gaps, &own) in izip!(&mut *rivals, &row[span.clone()], own) {
                *rivals = *rivals + gaps.at_most(own);
            }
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
            change = change + trial.min(ONE) - now.min(ONE);
        }
        for part in [0..span.start, span.end..self.own.len()] {
            let old = izip!(&self.rows[outgoing][part.clone()], &self.own[part.clone()], &self.rivals[part.clone()]);
            for ((gaps, &own, &now), trial) in old.zip(&mut self.trial_rivals[part]) {
                *trial = now - gaps.at_most(own);
                change = change + trial.min(ONE) - now.min(ONE);
            }
        }
        let mut change = change.sum();
        for other in (0..self.slots.len()).filter(|&other| other != class) {
            if change > 0.0 {
                return false;
            }
            change += self.harm(place, other);
        }
        if change > 0.0 {
            return false;
        }
        std::mem::swap(&mut self.rows[outgoing], &mut self.trial_row);
        std::mem::swap(&mut self.rivals, &mut self.trial_rivals);
        self.own[span.clone()].copy_from_slice(&self.trial_own[span]);
        true
    }

    /// Adds the newcomer to the rivals of another class, and counts the errors that this makes.
    #[inline(always)]
    fn harm(&mut self, place: usize, class: usize) -> f32 {
        let span = self.training.span(class);
        let row = &mut self.trial_row[span.clone()];
        self.training.gaps(&[place], self.training.blocks_of(class), row);
        let mut harm = Lanes::ZERO;
        for (gaps, &own, rivals) in izip!(&*row, &self.own[span.clone()], &mut self.trial_rivals[span]) {
            let before = rivals.min(ONE);
            *rivals = *rivals + gaps.at_most(own);
            harm = harm + rivals.min(ONE) - before;
        }
        harm.sum()
    }
}
