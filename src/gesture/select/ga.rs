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
use crate::gesture::training::Training;
use crate::learn::lanes::{Lanes, vectorised};
use crate::progress::Progress;

const POPULATION: usize = 40;
const ELITE: usize = 2;
const TOURNAMENT: usize = 3;

/// Below any gap: it replaces the gap of a gesture that is known to be an error.
const WRONG: Lanes = Lanes::splat(-1.0);

/// Blocks whose gaps are computed together.
const STRETCH: usize = 8;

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
    class: usize,
    k: usize,
    /// Each distinct prototype.
    places: Vec<usize>,
    /// Each distinct set of them, end to end, by position in `places`.
    sets: Vec<usize>,
    /// Each member's set.
    set_of: Vec<usize>,
}

/// Scores a generation one stretch of blocks at a time, so that all it works on stays in the processor's cache.
struct Judge<'a> {
    training: &'a Training<'a>,
    slots: &'a [Range<usize>],
    /// For each block and member, the gap to the nearest prototype of the gesture's class, or `WRONG`.
    own: Vec<[Lanes; POPULATION]>,
    /// For each block, the greatest `own` of any member. A rival beyond it does no harm.
    reach: [Lanes; STRETCH],
    /// One class's prototypes against the stretch, and each set's nearest to one block of it.
    gaps: Vec<Lanes>,
    nearest: [Lanes; POPULATION],
}

impl<'a> Judge<'a> {
    fn new(training: &'a Training<'a>, slots: &'a [Range<usize>]) -> Self {
        let (nearest, most_genes) = ([WRONG; POPULATION], POPULATION * slots.iter().map(Range::len).max().unwrap_or(0));
        let gaps = vec![WRONG; most_genes * STRETCH];
        Self { training, slots, own: vec![nearest; STRETCH], reach: [WRONG; STRETCH], gaps, nearest }
    }

    /// Each genome with its count of errors, plus a constant.
    fn score(&mut self, genomes: Vec<Genome>, progress: &Progress) -> Result<Vec<(usize, Genome)>> {
        let classes = self.slots.iter().enumerate().filter(|(_, slots)| !slots.is_empty());
        let all = classes.map(|(class, slots)| Genes::new(class, slots.clone(), &genomes)).collect_vec();
        let (mut errors, mut ranked) = ([Lanes::ZERO; POPULATION], Vec::new());
        for genes in &all {
            for stretch in self.training.blocks_of(genes.class).chunks(STRETCH) {
                progress.check()?;
                let span = stretch[0]..stretch[0] + stretch.len();
                vectorised!(self.find_own(genes, span.clone()));
                vectorised!(self.rank(&all, genes.class, span.clone(), &mut ranked));
                for &(_, rivals) in &ranked {
                    vectorised!(self.mark_errors(rivals, span.clone()));
                }
                vectorised!(for own in &self.own[..span.len()] {
                    for (errors, own) in errors.iter_mut().zip(own) {
                        *errors = *errors + own.at_most(WRONG);
                    }
                });
            }
        }
        Ok(errors.into_iter().map(|errors| errors.sum() as usize).zip(genomes).collect())
    }

    #[inline(always)]
    fn find_own(&mut self, genes: &Genes, span: Range<usize>) {
        self.training.gaps_to_others(&genes.places, span.clone(), &mut self.gaps);
        for (nth, &real) in self.training.real()[span.clone()].iter().enumerate() {
            genes.nearest(&self.gaps[nth..], span.len(), &mut self.nearest);
            let mut reach = WRONG;
            for (own, &set) in self.own[nth].iter_mut().zip(&genes.set_of) {
                *own = Lanes::ZERO.if_below(real, self.nearest[set], WRONG);
                reach = own.max(reach);
            }
            self.reach[nth] = reach;
        }
    }

    /// Lists the classes that could take any gesture, those that reach deepest first. The odd gestures, which
    /// every class could take, are then soon known to be errors and expose their blocks no longer.
    #[inline(always)]
    fn rank<'g>(&self, all: &'g [Genes], class: usize, span: Range<usize>, ranked: &mut Vec<(f32, &'g Genes)>) {
        ranked.clear();
        for rivals in all.iter().filter(|rivals| rivals.class != class) {
            let (mut depth, mut is_near) = (Lanes::ZERO, false);
            for (block, &reach) in span.clone().zip(&self.reach) {
                let floor = self.training.floor(rivals.class, block);
                depth = depth + (reach - floor).max(Lanes::ZERO);
                is_near |= floor.any_at_most(reach);
            }
            if is_near {
                ranked.push((depth.sum(), rivals));
            }
        }
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    }

    /// Marks, for each member, the gestures that the prototypes of another class take.
    #[inline(always)]
    fn mark_errors(&mut self, rivals: &Genes, span: Range<usize>) {
        let (mut exposed, mut count) = ([0; STRETCH], 0);
        for (block, &reach) in span.clone().zip(&self.reach) {
            exposed[count] = block;
            count += usize::from(self.training.could_reach(rivals.class, block, reach));
        }
        if count == 0 {
            return;
        }
        self.training.gaps(&rivals.places, &exposed[..count], &mut self.gaps);
        for (nth, block) in exposed[..count].iter().enumerate() {
            let mut least = Lanes::INFINITY;
            for gene in 0..rivals.places.len() {
                least = self.gaps[gene * count + nth].min(least);
            }
            if least.any_at_most(self.reach[block - span.start]) {
                rivals.nearest(&self.gaps[nth..], count, &mut self.nearest);
                let mut reach = WRONG;
                for (own, &set) in self.own[block - span.start].iter_mut().zip(&rivals.set_of) {
                    *own = own.if_below(self.nearest[set], *own, WRONG);
                    reach = own.max(reach);
                }
                self.reach[block - span.start] = reach;
            }
        }
    }
}

impl Genes {
    fn new(class: usize, slots: Range<usize>, genomes: &[Genome]) -> Self {
        let mut sets = IndexSet::with_capacity_and_hasher(POPULATION, RandomState::default());
        let set_of = genomes.iter().map(|genome| sets.insert_full(&genome[slots.clone()]).0).collect();
        let mut places = IndexSet::with_capacity_and_hasher(POPULATION, RandomState::default());
        let sets = sets.into_iter().flatten().map(|&place| places.insert_full(place).0).collect();
        Self { class, k: slots.len(), places: places.into_iter().collect(), sets, set_of }
    }

    /// Each set's least gap to one block. The prototypes' gaps to it lie `stride` apart.
    #[inline(always)]
    fn nearest(&self, gaps: &[Lanes], stride: usize, nearest: &mut [Lanes]) {
        for (set, nearest) in self.sets.chunks_exact(self.k).zip(nearest) {
            let mut least = Lanes::INFINITY;
            for &gene in set {
                least = gaps[gene * stride].min(least);
            }
            *nearest = least;
        }
    }
}
