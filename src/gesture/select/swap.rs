//! Greedy filling and swapping of recorded gestures, on the soft error.
//!
//! A new prototype can only help its own class and only harm the others. So candidates are ranked by
//! their help, and each is dropped as soon as its harm, added up from the most exposed gestures on,
//! puts it behind the best so far. The answer is that of scoring every candidate on every gesture.

use itertools::{Itertools, izip};
use rand::seq::SliceRandom;

use super::soft::{self, FARTHEST};
use super::{Choice, Random, medoids, open_classes};
use crate::error::Result;
use crate::gesture::training::Training;
use crate::learn::lanes::{Lanes, vectorised};
use crate::progress::Progress;

const MOST_PASSES: usize = 5;

/// A swap must lower the soft error by more than this.
const LEAST_GAIN: f32 = 0.01;

/// Candidates that are scored together.
const BATCH: usize = 16;

/// The blocks in the first and in the longest stretch of harm. Stretches double in between.
const STRETCHES: (usize, usize) = (4, 64);

pub fn select(training: &Training, k: usize, rng: &mut Random, progress: &Progress) -> Result<Choice> {
    let mut choice = medoids::select(training, 1, progress)?;
    let open = open_classes(training, k);
    for (class, places) in training.classes.iter().enumerate().filter(|(_, places)| places.len() <= k) {
        choice[class] = places.clone().collect();
    }
    let mut search = Search::new(training, &choice, progress)?;
    for (_, &class) in (1..k).cartesian_product(&open) {
        let best = search.best(class, &choice[class], None, progress)?;
        choice[class].push(best);
    }
    let mut slots = open.iter().copied().cartesian_product(0..k).collect_vec();
    for _ in 0..MOST_PASSES {
        let before = choice.clone();
        slots.shuffle(rng);
        for &(class, slot) in &slots {
            let holder = choice[class].remove(slot);
            let best = search.best(class, &choice[class], Some(holder), progress)?;
            choice[class].insert(slot, best);
        }
        if choice == before {
            break;
        }
    }
    Ok(choice)
}

struct Search<'a> {
    training: &'a Training<'a>,
    /// The votes that each class's prototypes give to each gesture.
    votes: Vec<Vec<Lanes>>,
    /// All the votes on each gesture, with one slot empty.
    totals: Vec<Lanes>,
    /// The change in a gesture's soft error if a newcomer were to take all its votes.
    stakes: Vec<Lanes>,
    rows: Vec<Lanes>,
}

impl<'a> Search<'a> {
    fn new(training: &'a Training<'a>, choice: &Choice, progress: &Progress) -> Result<Self> {
        let blank = vec![Lanes::ZERO; training.all_blocks().len()];
        let mut search = Self {
            training,
            votes: vec![blank.clone(); choice.len()],
            rows: blank.repeat(BATCH),
            totals: blank.clone(),
            stakes: blank,
        };
        for (class, places) in choice.iter().enumerate() {
            search.add_votes(class, places, progress)?;
        }
        Ok(search)
    }

    fn add_votes(&mut self, class: usize, places: &[usize], progress: &Progress) -> Result<()> {
        let blocks = self.totals.len();
        for batch in places.chunks(BATCH) {
            progress.check()?;
            self.training.gaps_to_others(batch, 0..blocks, &mut self.rows);
            vectorised!(for row in self.rows.chunks(blocks).take(batch.len()) {
                for (votes, &gaps) in self.votes[class].iter_mut().zip(row) {
                    *votes = *votes + soft::vote(gaps);
                }
            });
        }
        Ok(())
    }

    /// Finds the best gesture to join the `others` of a class, and adds its votes.
    fn best(&mut self, class: usize, others: &[usize], holder: Option<usize>, progress: &Progress) -> Result<usize> {
        let before = self.votes[class].clone();
        if holder.is_some() {
            self.votes[class].fill(Lanes::ZERO);
            self.add_votes(class, others, progress)?;
        }
        vectorised!(self.weigh_stakes(class));
        let exposed = self.most_exposed_first(class, &before);
        let mut candidates = self.help(class, others, progress)?;
        let mut best = (f32::INFINITY, candidates[0].1);
        if let Some(index) = candidates.iter().position(|&(_, place)| Some(place) == holder) {
            let (cost, place) = self.harm(vec![candidates.swap_remove(index)], &exposed, f32::INFINITY, progress)?[0];
            best = (cost - LEAST_GAIN, place);
        }
        candidates.retain(|&(cost, _)| cost < best.0);
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        for batch in candidates.chunks(BATCH) {
            for candidate in self.harm(batch.to_vec(), &exposed, best.0, progress)? {
                best = if candidate.0 < best.0 { candidate } else { best };
            }
        }
        if Some(best.1) == holder {
            self.votes[class] = before;
        } else {
            self.add_votes(class, &[best.1], progress)?;
        }
        Ok(best.1)
    }

    #[inline(always)]
    fn weigh_stakes(&mut self, open: usize) {
        self.totals.fill(soft::vote(FARTHEST));
        for votes in &self.votes {
            for (total, &votes) in self.totals.iter_mut().zip(votes) {
                *total = *total + votes;
            }
        }
        for (class, votes) in self.votes.iter().enumerate() {
            let lost = Lanes::splat(if class == open { 1.0 } else { 0.0 });
            for block in self.training.span(class) {
                self.stakes[block] = (votes[block] / self.totals[block] - lost) * self.training.real()[block];
            }
        }
    }

    /// The blocks of other classes, those first that gave the largest share of their votes to this one.
    fn most_exposed_first(&self, class: usize, votes: &[Lanes]) -> Vec<usize> {
        let span = self.training.span(class);
        let mut blocks = Vec::with_capacity(votes.len());
        vectorised!(for block in (0..span.start).chain(span.end..votes.len()) {
            let exposure = votes[block] / (votes[block] + self.totals[block]) * self.stakes[block];
            blocks.push((!exposure.sum().to_bits(), block));
        });
        blocks.sort_unstable();
        blocks.into_iter().map(|(_, block)| block).collect()
    }

    /// Each candidate with the change that it makes to the soft error of its own class.
    fn help(&mut self, class: usize, others: &[usize], progress: &Progress) -> Result<Vec<(f32, usize)>> {
        let places = self.training.classes[class].clone().filter(|place| !others.contains(place)).collect_vec();
        let mut candidates = places.iter().map(|&place| (0.0, place)).collect_vec();
        for (places, candidates) in places.chunks(BATCH).zip(candidates.chunks_mut(BATCH)) {
            progress.check()?;
            self.training.gaps_to_others(places, self.training.span(class), &mut self.rows);
            self.add_changes(candidates, self.training.blocks_of(class));
        }
        Ok(candidates)
    }

    /// Adds the harm to other classes, and keeps the candidates that stay below `bound`.
    fn harm(
        &mut self,
        mut candidates: Vec<(f32, usize)>,
        mut blocks: &[usize],
        bound: f32,
        progress: &Progress,
    ) -> Result<Vec<(f32, usize)>> {
        let mut length = STRETCHES.0;
        loop {
            candidates.retain(|&(cost, _)| cost < bound);
            if candidates.is_empty() || blocks.is_empty() {
                return Ok(candidates);
            }
            progress.check()?;
            let stretch;
            (stretch, blocks) = blocks.split_at(length.min(blocks.len()));
            length = (2 * length).min(STRETCHES.1);
            self.training.gaps(&candidates.iter().map(|&(_, place)| place).collect_vec(), stretch, &mut self.rows);
            self.add_changes(&mut candidates, stretch);
        }
    }

    fn add_changes(&self, candidates: &mut [(f32, usize)], blocks: &[usize]) {
        vectorised!(for ((cost, _), row) in candidates.iter_mut().zip(self.rows.chunks(blocks.len())) {
            let mut change = Lanes::ZERO;
            for (&gaps, &block) in izip!(row, blocks) {
                change =
                    change + self.stakes[block] / soft::weakness(gaps).mul_add(self.totals[block], Lanes::splat(1.0));
            }
            *cost += change.sum();
        })
    }
}
