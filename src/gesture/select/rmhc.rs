//! Random-mutation hill climbing on the count of training errors (after Skalak, 1994).
//!
//! In other classes a mutation can mend only what the outgoing prototype alone gets wrong. Most are given up
//! because rivals that are already known take more than that from their own class. The rest are scored only on
//! the blocks that a gesture of that class could take. The answer is that of scoring every mutation on every gesture.

use std::ops::Range;

use itertools::izip;

use super::{Choice, Mutation, Random, open_classes, random, slots};
use crate::error::Result;
use crate::gesture::training::Training;
use crate::learn::lanes::{Lanes, vectorised};
use crate::progress::Progress;

const ONE: Lanes = Lanes::splat(1.0);

/// Blocks of other classes that are scored before a mutation may be given up.
const STRETCH: usize = 16;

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
        if vectorised!(climber.accepts(mutation)) {
            choice[mutation.class][mutation.slot] = mutation.place;
        }
    }
    Ok(choice)
}

/// A prototype's gaps to the blocks that have been needed so far.
#[derive(Clone)]
struct Row {
    place: usize,
    gaps: Vec<Lanes>,
    known: Vec<bool>,
}

struct Climber<'a> {
    training: &'a Training<'a>,
    slots: Vec<Range<usize>>,
    /// Each is known on its own class, and on the blocks that are exposed to its class.
    rows: Vec<Row>,
    /// Each gesture's gap to the nearest prototype of its own class.
    own: Vec<Lanes>,
    /// For each gesture, how many prototypes of other classes are at least that near.
    rivals: Vec<Lanes>,
    /// Each gesture's gap to some prototype of another class, as near as is known, or else infinity.
    threats: Vec<Lanes>,
    /// For each class and each block of another, whether any of its gestures could be a rival there.
    exposed: Vec<Vec<bool>>,
    trial: Trial,
}

/// What would change with the mutation in hand.
struct Trial {
    row: Row,
    own: Vec<Lanes>,
    rivals: Vec<Lanes>,
    /// The blocks that are exposed to the mutated class.
    blocks: Vec<usize>,
}

impl<'a> Climber<'a> {
    fn new(training: &'a Training<'a>, choice: &Choice, k: usize, progress: &Progress) -> Result<Self> {
        let blocks = training.all_blocks().len();
        let (blank, unknown) = (vec![Lanes::ZERO; blocks], vec![false; blocks]);
        let row = |place| Row { place, gaps: blank.clone(), known: unknown.clone() };
        let mut climber = Self {
            training,
            slots: slots(training, k),
            rows: choice.iter().flatten().copied().map(row).collect(),
            own: blank.clone(),
            rivals: blank.clone(),
            threats: vec![Lanes::INFINITY; blocks],
            exposed: vec![unknown.clone(); choice.len()],
            trial: Trial { row: row(0), own: blank.clone(), rivals: blank.clone(), blocks: Vec::new() },
        };
        for class in 0..choice.len() {
            let (span, rows) = (training.span(class), &mut climber.rows[climber.slots[class].clone()]);
            for row in &mut *rows {
                training.gaps_to_others(&[row.place], span.clone(), &mut row.gaps[span.clone()]);
            }
            training.own_gaps(class, rows.iter().map(|row| &row.gaps[span.clone()]), &mut climber.own[span.clone()]);
            for block in span {
                progress.check()?;
                climber.rivals[block] = vectorised!(climber.count_rivals(class, block, climber.own[block]));
                climber.expose(class, block);
            }
        }
        Ok(climber)
    }

    /// For a block of `class`, how many prototypes of other classes are within `own` of each gesture.
    #[inline(always)]
    fn count_rivals(&mut self, class: usize, block: usize, own: Lanes) -> Lanes {
        let (mut count, mut threat) = (Lanes::ZERO, self.threats[block]);
        for (other, slots) in self.slots.iter().enumerate() {
            if other == class || !self.training.could_reach(other, block, own) {
                continue;
            }
            for row in &mut self.rows[slots.clone()] {
                if !std::mem::replace(&mut row.known[block], true) {
                    self.training.gaps(&[row.place], &[block], &mut row.gaps[block..=block]);
                }
                (count, threat) = (count + row.gaps[block].at_most(own), row.gaps[block].min(threat));
            }
        }
        self.threats[block] = threat;
        count
    }

    #[inline(always)]
    fn expose(&mut self, class: usize, block: usize) {
        for (other, exposed) in self.exposed.iter_mut().enumerate() {
            exposed[block] = other != class && self.training.could_reach(other, block, self.own[block]);
        }
    }

    /// Makes the mutation unless it adds to the errors.
    #[inline(always)]
    fn accepts(&mut self, Mutation { class, slot, place }: Mutation) -> bool {
        let (span, outgoing) = (self.training.span(class), self.slots[class].start + slot);
        self.trial.row.place = place;
        let relief = self.withdraw(class, outgoing);
        if (self.least_change_within(class, outgoing) + relief).sum() > 0.0 {
            return false;
        }
        let change = self.change_within(class) + relief;
        if !self.spares_others(change.sum()) {
            return false;
        }
        let Row { gaps, known, .. } = &self.rows[outgoing];
        for (threat, &gaps, _) in izip!(&mut self.threats, gaps, known).filter(|(.., known)| **known) {
            *threat = threat.if_below(gaps, *threat, Lanes::INFINITY);
        }
        self.trial.row.known.copy_from_slice(&self.exposed[class]);
        std::mem::swap(&mut self.rows[outgoing], &mut self.trial.row);
        for &block in &self.trial.blocks {
            self.rivals[block] = self.trial.rivals[block];
            self.threats[block] = self.rows[outgoing].gaps[block].min(self.threats[block]);
        }
        for block in span {
            (self.own[block], self.rivals[block]) = (self.trial.own[block], self.trial.rivals[block]);
            self.expose(class, block);
        }
        true
    }

    /// The change in the errors of other classes once the outgoing prototype is gone.
    #[inline(always)]
    fn withdraw(&mut self, class: usize, outgoing: usize) -> Lanes {
        let (Trial { rivals, blocks, .. }, mut change) = (&mut self.trial, Lanes::ZERO);
        keep_flagged(&self.exposed[class], blocks);
        for &block in &*blocks {
            rivals[block] = self.rivals[block] - self.rows[outgoing].gaps[block].at_most(self.own[block]);
            change = change + (rivals[block].min(ONE) - self.rivals[block].min(ONE));
        }
        change
    }

    /// Finds the mutated class's new gaps, and a lower bound on the change in its errors.
    #[inline(always)]
    fn least_change_within(&mut self, class: usize, outgoing: usize) -> Lanes {
        let (span, Trial { row: newcomer, own, .. }) = (self.training.span(class), &mut self.trial);
        self.training.gaps_to_others(&[newcomer.place], span.clone(), &mut newcomer.gaps[span.clone()]);
        let row = |index: usize| &if index == outgoing { &*newcomer } else { &self.rows[index] }.gaps[span.clone()];
        self.training.own_gaps(class, self.slots[class].clone().map(row), &mut own[span.clone()]);
        let mut change = Lanes::ZERO;
        for block in span {
            let was_wrong = self.rivals[block].min(ONE);
            let stays_wrong = own[block].if_below(self.own[block], Lanes::ZERO, was_wrong);
            change = change + (self.threats[block].if_below(own[block], ONE, stays_wrong) - was_wrong);
        }
        change
    }

    /// The change in the errors of the mutated class.
    #[inline(always)]
    fn change_within(&mut self, class: usize) -> Lanes {
        let mut change = Lanes::ZERO;
        for block in self.training.span(class) {
            // Only a gesture whose gap has changed, and that could have a rival, is counted again.
            let (own, trial, never) = (self.own[block], self.trial.own[block], Lanes::splat(f32::NEG_INFINITY));
            let bound = self.rivals[block].if_below(ONE, own, never);
            let probe = bound.if_below(trial, own.if_below(trial, trial, trial.if_below(own, trial, never)), never);
            let rivals = match never.any_below(probe) {
                true => never.if_below(probe, self.count_rivals(class, block, probe), self.rivals[block]),
                false => self.rivals[block],
            };
            change = change + (rivals.min(ONE) - self.rivals[block].min(ONE));
            self.trial.rivals[block] = rivals;
        }
        change
    }

    /// Whether the newcomer takes few enough gestures of other classes to keep `change` from passing zero.
    #[inline(always)]
    fn spares_others(&mut self, mut change: f32) -> bool {
        let (Trial { row: newcomer, rivals, blocks, .. }, mut fresh) = (&mut self.trial, [Lanes::ZERO; STRETCH]);
        for stretch in blocks.chunks(STRETCH) {
            if change > 0.0 {
                break;
            }
            self.training.gaps(&[newcomer.place], stretch, &mut fresh);
            let mut harm = Lanes::ZERO;
            for (&block, &gaps) in izip!(stretch, &fresh) {
                let takes = gaps.at_most(self.own[block]);
                harm = harm + rivals[block].if_below(ONE, takes, Lanes::ZERO);
                (rivals[block], newcomer.gaps[block]) = (rivals[block] + takes, gaps);
            }
            change += harm.sum();
        }
        change <= 0.0
    }
}

/// Lists the positions that are set, with no branch for the processor to mispredict.
#[inline(always)]
fn keep_flagged(flags: &[bool], positions: &mut Vec<usize>) {
    positions.resize(flags.len(), 0);
    let mut count = 0;
    for (position, &flag) in flags.iter().enumerate() {
        positions[count] = position;
        count += usize::from(flag);
    }
    positions.truncate(count);
}
