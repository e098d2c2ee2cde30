//! A generational genetic algorithm on the count of training errors.
//!
//! A generation is scored together, because its members share most of their prototypes: each
//! prototype's gaps are read once, and only where they could matter to some member.

use std::ops::Range;

use foldhash::HashMap;
use itertools::{Itertools, izip};
use rand::Rng;

use super::{Choice, Mutation, Random, open_classes, random, slots};
use crate::error::Result;
use crate::gesture::lanes::{LANES, Lanes, vectorized};
use crate::gesture::training::Training;
use crate::progress::Progress;

const POPULATION: usize = 40;
const ELITE: usize = 2;
const TOURNAMENT: usize = 3;

/// Rows of gaps are kept between generations up to this size, and for about this many genomes.
/// The rest, mostly the founders' that soon die out, are computed again.
const KEPT_BYTES: usize = 64 << 20;
const KEPT_GENOMES: usize = 6;

/// Below any gap: it replaces the gap of a gesture that is known to be an error.
const WRONG: Lanes = Lanes::splat(-1.0);

/// Rows that are computed together.
const BATCH: usize = 8;

/// The places of all prototypes, in the order of their classes.
type Genome = Vec<usize>;

pub fn select(
    training: &Training,
    k: usize,
    evaluations: usize,
    rng: &mut Random,
    progress: &Progress,
) -> Result<Choice> {
    let open = open_classes(training, k);
    if open.is_empty() {
        return Ok(random(training, k, rng));
    }
    let slots = slots(training, k);
    let mut judge = Judge::new(training, &slots);
    let size = POPULATION.min(evaluations);
    let founders = (0..size).map(|_| random(training, k, rng).concat()).collect_vec();
    let mut population = judge.score(founders, progress)?;
    for _ in 0..(evaluations - size) / (POPULATION - ELITE) {
        population.sort_by_key(|&(errors, _)| errors);
        let child = |_| {
            let mut parent = || &population[(0..TOURNAMENT).fold(size, |best, _| best.min(rng.gen_range(0..size)))].1;
            let mut child = cross(parent(), parent(), &slots, rng);
            let Mutation { class, slot, place } =
                Mutation::draw(training, &open, |class| &child[slots[class].clone()], rng);
            child[slots[class].start + slot] = place;
            child
        };
        let children = (ELITE..size).map(child).collect();
        population.truncate(ELITE);
        population.extend(judge.score(children, progress)?);
    }
    population.sort_by_key(|&(errors, _)| errors);
    Ok(slots.into_iter().map(|slots| population[0].1[slots].to_vec()).collect())
}

/// Takes each slot from either parent, but never the same gesture twice.
fn cross(first: &Genome, second: &Genome, slots: &[Range<usize>], rng: &mut Random) -> Genome {
    let mut child = first.clone();
    for class in slots {
        for slot in class.clone() {
            if !first[class.clone()].contains(&second[slot]) && rng.r#gen() {
                child[slot] = second[slot];
            }
        }
    }
    child
}

/// A prototype of one generation, with a bit for each member that has it.
struct Gene {
    place: usize,
    class: usize,
    holders: u64,
}

impl Gene {
    #[inline(always)]
    fn holders(&self) -> impl Iterator<Item = usize> {
        let rest = |&bits: &u64| Some(bits & (bits - 1)).filter(|&rest| rest != 0);
        std::iter::successors(Some(self.holders), rest).map(|bits| bits.trailing_zeros() as usize)
    }
}

struct Judge<'a> {
    training: &'a Training<'a>,
    slots: &'a [Range<usize>],
    /// Rows of gaps by their prototype's place, and rows that no prototype needs any more.
    kept: HashMap<usize, Vec<Lanes>>,
    spare: Vec<Vec<Lanes>>,
    /// For each member and gesture, the gap to the nearest prototype of the gesture's class, or `WRONG`.
    own: Vec<Vec<Lanes>>,
    /// For each gesture, the greatest `own` of any member. A rival beyond it does no harm.
    reach: Vec<Lanes>,
    /// For each place, a bit for each member that has it. All zero between generations.
    holders: Vec<u64>,
}

impl<'a> Judge<'a> {
    fn new(training: &'a Training<'a>, slots: &'a [Range<usize>]) -> Self {
        let blank = vec![Lanes::ZERO; training.all_blocks().len()];
        Self {
            training,
            slots,
            kept: HashMap::default(),
            spare: Vec::new(),
            own: vec![blank.clone(); POPULATION],
            holders: vec![0; blank.len() * LANES],
            reach: blank,
        }
    }

    /// Each genome with its count of errors, plus a constant.
    fn score(&mut self, genomes: Vec<Genome>, progress: &Progress) -> Result<Vec<(usize, Genome)>> {
        let genes = self.genes(&genomes);
        let (old, new): (Vec<_>, Vec<_>) = genes.iter().partition(|gene| self.kept.contains_key(&gene.place));
        let blocks = self.reach.len();
        let mut rows = Vec::new();
        for (class, genes) in &genes.iter().chunk_by(|gene| gene.class) {
            progress.check()?;
            vectorized!(self.find_own(class, &genes.collect_vec(), &mut rows));
        }
        for gene in old {
            vectorized!(mark_errors(self.training, gene, &self.kept[&gene.place], &self.reach, &mut self.own));
        }
        let room = (KEPT_BYTES / (blocks * size_of::<Lanes>())).min(KEPT_GENOMES * genomes[0].len() + 4 * POPULATION);
        rows.resize(BATCH * blocks, Lanes::ZERO);
        for batch in new.chunks(BATCH) {
            progress.check()?;
            self.training.gaps_to_others(&batch.iter().map(|gene| gene.place).collect_vec(), 0..blocks, &mut rows);
            for (gene, row) in batch.iter().zip(rows.chunks(blocks)) {
                vectorized!(mark_errors(self.training, gene, row, &self.reach, &mut self.own));
                if self.kept.len() < room {
                    let mut kept = self.spare.pop().unwrap_or_default();
                    row.clone_into(&mut kept);
                    self.kept.insert(gene.place, kept);
                }
            }
        }
        let errors = |own: &Vec<Lanes>| {
            let mut errors = Lanes::ZERO;
            vectorized!(for gaps in own {
                errors = errors + gaps.at_most(WRONG);
            });
            errors.sum() as usize
        };
        Ok(self.own.iter().map(errors).zip(genomes).collect())
    }

    /// The distinct prototypes of a generation, by class. Frees the rows of those that died out.
    fn genes(&mut self, genomes: &[Genome]) -> Vec<Gene> {
        let mut found = Vec::new();
        for (class, slots) in self.slots.iter().enumerate() {
            for (member, genome) in genomes.iter().enumerate() {
                for &place in &genome[slots.clone()] {
                    found.extend((self.holders[place] == 0).then_some((place, class)));
                    self.holders[place] |= 1 << member;
                }
            }
        }
        self.spare.extend(self.kept.extract_if(|&place, _| self.holders[place] == 0).map(|(_, row)| row));
        let gene = |(place, class)| Gene { place, class, holders: std::mem::take(&mut self.holders[place]) };
        found.into_iter().map(gene).collect()
    }

    #[inline(always)]
    fn find_own(&mut self, class: usize, genes: &[&Gene], scratch: &mut Vec<Lanes>) {
        let span = self.training.span(class);
        for own in &mut self.own {
            self.training.own_gaps(class, std::iter::empty(), &mut own[span.clone()]);
        }
        scratch.resize(span.len(), Lanes::ZERO);
        let mut members = 0;
        for gene in genes {
            members |= gene.holders;
            let row = match self.kept.get(&gene.place) {
                Some(row) => &row[span.clone()],
                None => {
                    self.training.gaps_to_others(&[gene.place], span.clone(), scratch);
                    &scratch[..]
                }
            };
            for member in gene.holders() {
                for (own, gaps) in self.own[member][span.clone()].iter_mut().zip(row) {
                    *own = gaps.min(*own);
                }
            }
        }
        self.reach[span.clone()].fill(WRONG);
        for own in &self.own[..members.count_ones() as usize] {
            for (reach, own) in self.reach[span.clone()].iter_mut().zip(&own[span.clone()]) {
                *reach = own.max(*reach);
            }
        }
    }
}

/// Marks the gestures of other classes that a prototype takes, for each member that has it.
#[inline(always)]
fn mark_errors(training: &Training, gene: &Gene, row: &[Lanes], reach: &[Lanes], own: &mut [Vec<Lanes>]) {
    let span = training.span(gene.class);
    for part in [0..span.start, span.end..row.len()] {
        for (block, &gaps, &reach) in izip!(part.clone(), &row[part.clone()], &reach[part]) {
            if gaps.any_at_most(reach) {
                for member in gene.holders() {
                    let own = &mut own[member][block];
                    *own = own.if_below(gaps, *own, WRONG);
                }
            }
        }
    }
}
