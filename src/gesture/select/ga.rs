//! A generational genetic algorithm on the count of training errors.
//!
//! A generation is scored together, because its members share most of their prototypes: each
//! prototype's gaps are computed once, and only where they could matter to some member.

use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use itertools::Itertools;
use rand::Rng;

use super::{Choice, Mutation, Random, open_classes, random, slots};
use crate::error::Result;
use crate::gesture::lanes::{Lanes, vectorized};
use crate::gesture::training::Training;
use crate::progress::Progress;

const POPULATION: usize = 40;
const ELITE: usize = 2;
const TOURNAMENT: usize = 3;

/// Below any gap: it replaces the gap of a gesture that is known to be an error.
const WRONG: Lanes = Lanes::splat(-1.0);

/// Blocks whose gaps are computed together.
const STRETCH: usize = 16;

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

/// One class's prototypes in a generation.
struct Genes {
    /// Each distinct prototype.
    places: Vec<usize>,
    /// Each distinct set of them, end to end, by position in `places`.
    sets: Vec<usize>,
    /// Each member's set.
    set_of: Vec<usize>,
}

struct Judge<'a> {
    training: &'a Training<'a>,
    slots: &'a [Range<usize>],
    genes: Vec<Genes>,
    /// For each block and member, the gap to the nearest prototype of the gesture's class, or `WRONG`.
    own: Vec<[Lanes; POPULATION]>,
    /// For each gesture, the greatest `own` of any member. A rival beyond it does no harm.
    reach: Vec<Lanes>,
    gaps: Vec<Lanes>,
}

impl<'a> Judge<'a> {
    fn new(training: &'a Training<'a>, slots: &'a [Range<usize>]) -> Self {
        let blocks = training.all_blocks().len();
        let (own, reach) = (vec![[WRONG; POPULATION]; blocks], vec![WRONG; blocks]);
        Self { training, slots, genes: Vec::new(), own, reach, gaps: Vec::new() }
    }

    /// Each genome with its count of errors, plus a constant.
    fn score(&mut self, genomes: Vec<Genome>, progress: &Progress) -> Result<Vec<(usize, Genome)>> {
        self.genes =
            self.slots.iter().map(|slots| Genes::new(genomes.iter().map(|genome| &genome[slots.clone()]))).collect();
        let classes = (0..self.slots.len()).filter(|&class| !self.slots[class].is_empty()).collect_vec();
        for &class in &classes {
            for start in self.training.span(class).step_by(STRETCH) {
                progress.check()?;
                vectorized!(self.find_own(class, start..self.training.span(class).end.min(start + STRETCH)));
            }
        }
        let mut exposed = Vec::new();
        for &class in &classes {
            let span = self.training.span(class);
            exposed.resize(self.reach.len(), 0);
            let mut count = 0;
            vectorized!(for (block, &reach) in self.reach.iter().enumerate() {
                exposed[count] = block;
                count += usize::from(self.training.could_reach(class, block, reach) & !span.contains(&block));
            });
            for blocks in exposed[..count].chunks(STRETCH) {
                progress.check()?;
                vectorized!(self.mark_errors(class, blocks));
            }
        }
        let mut errors = [Lanes::ZERO; POPULATION];
        vectorized!(for own in &self.own {
            for (errors, own) in errors.iter_mut().zip(own) {
                *errors = *errors + own.at_most(WRONG);
            }
        });
        Ok(errors.into_iter().map(|errors| errors.sum() as usize).zip(genomes).collect())
    }

    #[inline(always)]
    fn find_own(&mut self, class: usize, span: Range<usize>) {
        let genes = &self.genes[class];
        let (gaps, mut nearest) = (room(&mut self.gaps, genes.places.len() * span.len()), [WRONG; POPULATION]);
        self.training.gaps_to_others(&genes.places, span.clone(), gaps);
        for (nth, block) in span.clone().enumerate() {
            let (real, mut reach) = (self.training.real()[block], WRONG);
            for nearest in genes.nearest(&gaps[nth..], span.len(), self.slots[class].len(), &mut nearest) {
                *nearest = Lanes::ZERO.if_below(real, *nearest, WRONG);
                reach = nearest.max(reach);
            }
            self.reach[block] = reach;
            for (own, &set) in self.own[block].iter_mut().zip(&genes.set_of) {
                *own = nearest[set];
            }
        }
    }

    /// Marks, for each member, the gestures in some blocks of other classes that this class's prototypes take.
    #[inline(always)]
    fn mark_errors(&mut self, class: usize, blocks: &[usize]) {
        let genes = &self.genes[class];
        let (gaps, mut nearest) = (room(&mut self.gaps, genes.places.len() * blocks.len()), [WRONG; POPULATION]);
        self.training.gaps(&genes.places, blocks, gaps);
        let mut least = [Lanes::INFINITY; STRETCH];
        for row in gaps.chunks_exact(blocks.len()) {
            for (least, gaps) in least.iter_mut().zip(row) {
                *least = gaps.min(*least);
            }
        }
        for (nth, &block) in blocks.iter().enumerate() {
            if least[nth].any_at_most(self.reach[block]) {
                genes.nearest(&gaps[nth..], blocks.len(), self.slots[class].len(), &mut nearest);
                for (own, &set) in self.own[block].iter_mut().zip(&genes.set_of) {
                    *own = own.if_below(nearest[set], *own, WRONG);
                }
            }
        }
    }
}

#[inline(always)]
fn room(buffer: &mut Vec<Lanes>, length: usize) -> &mut [Lanes] {
    buffer.resize(buffer.len().max(length), Lanes::ZERO);
    &mut buffer[..length]
}

impl Genes {
    fn new<'g>(members: impl Iterator<Item = &'g [usize]>) -> Self {
        let mut sets = IndexSet::<_, RandomState>::with_capacity_and_hasher(POPULATION, RandomState::default());
        let set_of = members.map(|set| sets.insert_full(set).0).collect();
        let mut places = IndexSet::<_, RandomState>::with_capacity_and_hasher(POPULATION, RandomState::default());
        let sets = sets.into_iter().flatten().map(|&place| places.insert_full(place).0).collect();
        Self { places: places.into_iter().collect(), sets, set_of }
    }

    /// Each set's least gap to one block. The prototypes' gaps to it lie `stride` apart.
    #[inline(always)]
    fn nearest<'n>(&self, gaps: &[Lanes], stride: usize, k: usize, nearest: &'n mut [Lanes]) -> &'n mut [Lanes] {
        for (set, nearest) in self.sets.chunks_exact(k).zip(&mut *nearest) {
            let mut least = Lanes::INFINITY;
            for &gene in set {
                least = gaps[gene * stride].min(least);
            }
            *nearest = least;
        }
        &mut nearest[..self.sets.len() / k]
    }
}
