//! Prototypes that nobody drew: learning vector quantisation on distorted copies of the training gestures.
//!
//! They start as each class's k-means, and follow the gradient of −log(share of right votes + FLOOR). Unlike the
//! soft error itself, that still pulls on a gesture that is well on the wrong side, yet gives up on a hopeless one.

use std::ops::Range;

use itertools::{Itertools, izip};
use rand::seq::index;

use super::{Random, slots, soft};
use crate::error::Result;
use crate::gesture::distort::Examples;
use crate::gesture::kernel::{self, Rows, Turn};
use crate::gesture::recognizer::{Kind, Recognizer};
use crate::gesture::training::Training;
use crate::learn::lanes::{LANES, Lanes, Panel, vectorised};
use crate::progress::Progress;

/// Training passes over the gestures this many times, within these bounds on its steps.
const PASSES: usize = 64;
const STEPS: (usize, usize) = (80, 320);
const BLOCKS_PER_STEP: usize = 48;
const FLOOR: Lanes = Lanes::splat(0.02);

/// A prototype ignores a block in which no gesture pulls on it harder than this.
const NEGLIGIBLE_PULL: Lanes = Lanes::splat(0.01);

/// Adam's first step as a share of a prototype's norm, which falls evenly to zero, and its two memories.
const RATE: f32 = 0.1;
const MOMENTUM: f32 = 0.9;
const SCALE_MEMORY: f32 = 0.99;

/// k-means runs on a sample of each class, and starts from the best of some of its members.
const SAMPLE: usize = 256;
const STARTS: usize = 48;
const ROUNDS: usize = 5;

pub fn train(
    training: &Training,
    examples: &Examples,
    k: usize,
    rng: &mut Random,
    progress: &Progress,
) -> Result<Vec<(usize, Vec<f32>)>> {
    let recognizer = &training.table.recognizer;
    let slots = slots(training, k);
    let mut prototypes = Vec::new();
    for (class, slots) in slots.iter().enumerate().filter(|(_, slots)| !slots.is_empty()) {
        progress.check()?;
        prototypes.extend(k_means(training, class, slots.len(), rng));
    }
    let mut pulls = Pulls::new(recognizer, prototypes.len());
    let mut optimisers = vec![Adam { mean: vec![0.0; recognizer.width()], square: 0.0, steps: 0 }; prototypes.len()];
    let (mut gaps, mut votes) = (vec![Lanes::ZERO; prototypes.len()], vec![Lanes::ZERO; prototypes.len()]);
    let (mut blocks, mut vectors) = ((0..examples.blocks()).cycle(), Vec::new());
    // With many classes, a step still sees each about twice.
    let per_step = BLOCKS_PER_STEP.max(2 * slots.len()).min(examples.blocks());
    let steps = (PASSES * training.all_blocks().len() / per_step).clamp(STEPS.0, STEPS.1);
    let mut gradient = vec![0.0; recognizer.width()];
    for step in 0..steps {
        let templates = prototypes.iter().map(Vec::as_slice).collect_vec();
        for block in blocks.by_ref().take(per_step) {
            progress.check()?;
            let class = vectorised!(examples.draw(block, &mut vectors, rng));
            let queries = Panel::of_block(vectors);
            kernel::compare(recognizer, &templates, &queries, &[0], &mut Rows { gaps: &mut gaps, blocks: 1 });
            vectorised!(pulls.follow_votes(&templates, queries.block(0), &gaps, &mut votes, slots[class].clone()));
            vectors = queries.into_coordinates();
        }
        let rate = RATE * (1.0 - step as f32 / steps as f32);
        for (index, (prototype, optimiser)) in prototypes.iter_mut().zip(&mut optimisers).enumerate() {
            pulls.take(index, &mut gradient);
            optimiser.step(recognizer, prototype, &mut gradient, rate);
        }
    }
    let classes = slots.into_iter().enumerate().flat_map(|(class, slots)| slots.map(move |_| class));
    Ok(classes.zip(prototypes).collect())
}

/// For each prototype, a weighted sum of gestures at their best turn, which is the gradient of their similarity.
struct Pulls {
    turn: Option<Turn>,
    width: usize,
    sums: Vec<Lanes>,
}

impl Pulls {
    fn new(recognizer: &Recognizer, prototypes: usize) -> Self {
        let turn = recognizer.kind.turns().then(|| Turn::new(recognizer.rotation));
        Self { turn, width: recognizer.width(), sums: vec![Lanes::ZERO; prototypes * recognizer.width()] }
    }

    #[inline(always)]
    fn add(&mut self, prototype: usize, template: &[f32], queries: &[Lanes], weights: Lanes) {
        let sums = &mut self.sums[prototype * self.width..][..self.width];
        let Some(turn) = &self.turn else {
            for (sum, query) in sums.iter_mut().zip(queries) {
                *sum = query.mul_add(weights, *sum);
            }
            return;
        };
        let [cos, sin] = turn.best(template, queries);
        let (cos, sin, minus_sin) = (cos * weights, sin * weights, Lanes::ZERO - sin * weights);
        for (sum, &[x, y]) in sums.as_chunks_mut::<2>().0.iter_mut().zip(queries.as_chunks().0) {
            *sum = [x.mul_add(cos, y.mul_add(minus_sin, sum[0])), x.mul_add(sin, y.mul_add(cos, sum[1]))];
        }
    }

    /// Adds a block of one class, which draws its `own` prototypes and repels the others.
    #[inline(always)]
    fn follow_votes(
        &mut self,
        templates: &[&[f32]],
        queries: &[Lanes],
        gaps: &[Lanes],
        votes: &mut [Lanes],
        own: Range<usize>,
    ) {
        let (mut total, mut right) = (Lanes::ZERO, Lanes::ZERO);
        for (vote, &gaps) in votes.iter_mut().zip(gaps) {
            *vote = soft::vote(gaps);
            total = total + *vote;
        }
        for &vote in &votes[own.clone()] {
            right = right + vote;
        }
        let right = right / total;
        let weight = Lanes::splat(1.0) / ((right + FLOOR) * total);
        let (draws, repels) = (weight * (Lanes::splat(1.0) - right), Lanes::ZERO - weight * right);
        for (prototype, (&vote, &gaps)) in votes.iter().zip(gaps).enumerate() {
            let pull = vote * *if own.contains(&prototype) { &draws } else { &repels };
            if NEGLIGIBLE_PULL.any_below(pull.abs()) {
                self.add(prototype, templates[prototype], queries, pull / soft::clamp(gaps));
            }
        }
    }

    /// One prototype's sum, leaving zeros behind.
    fn take(&mut self, prototype: usize, sum: &mut [f32]) {
        let sums = &mut self.sums[prototype * self.width..][..self.width];
        sum.iter_mut().zip(&*sums).for_each(|(sum, lanes)| *sum = lanes.sum_in_place());
        sums.fill(Lanes::ZERO);
    }
}

/// Adam with one second moment for a whole prototype, so that a step does not depend on the axes.
#[derive(Clone)]
struct Adam {
    mean: Vec<f32>,
    square: f32,
    steps: i32,
}

impl Adam {
    fn step(&mut self, recognizer: &Recognizer, prototype: &mut [f32], gradient: &mut [f32], rate: f32) {
        let part = unit_part(recognizer);
        self.steps += 1;
        let step = self.steps;
        match part {
            2 => keep_turning(gradient, prototype, 2),
            whole => keep_turning(gradient, prototype, whole),
        }
        self.square = SCALE_MEMORY * self.square + (1.0 - SCALE_MEMORY) * dot(gradient, gradient);
        let scale = (self.square / (1.0 - SCALE_MEMORY.powi(step))).sqrt() + 1e-9;
        let rate = rate * ((prototype.len() / part) as f32).sqrt();
        let stride = rate / (1.0 - MOMENTUM.powi(step)) / scale;
        for (value, mean, gradient) in izip!(&mut *prototype, &mut self.mean, &*gradient) {
            *mean = MOMENTUM * *mean + (1.0 - MOMENTUM) * gradient;
            *value += stride * *mean;
        }
        project(recognizer, prototype);
    }
}

/// Spherical k-means within one class.
fn k_means(training: &Training, class: usize, k: usize, rng: &mut Random) -> Vec<Vec<f32>> {
    let (table, places) = (training.table, &training.classes[class]);
    let recognizer = &table.recognizer;
    let sample = index::sample(rng, places.len(), places.len().min(SAMPLE.max(k)));
    let sample = sample.iter().map(|offset| table.query(training.gesture(places.start + offset))).collect_vec();
    let panel =
        Panel::new(recognizer.width(), (0..sample.len().next_multiple_of(LANES)).map(|nth| sample[nth % sample.len()]));
    let blocks = (0..panel.blocks()).collect_vec();
    let rows = |templates: &[&[f32]]| {
        let mut gaps = vec![Lanes::ZERO; templates.len() * blocks.len()];
        kernel::compare(recognizer, templates, &panel, &blocks, &mut Rows { gaps: &mut gaps, blocks: blocks.len() });
        gaps.chunks(blocks.len()).map(<[_]>::to_vec).collect_vec()
    };
    let nearer = |nearest: Vec<Lanes>, row: &Vec<Lanes>| {
        izip!(nearest, row).map(|(nearest, gaps)| gaps.min(nearest)).collect_vec()
    };
    let far = vec![soft::FARTHEST; blocks.len()];

    let starts = rows(&sample[..sample.len().min(STARTS.max(k))]);
    let (mut nearest, mut centres) = (far.clone(), Vec::new());
    for _ in 0..k {
        let cost = |row| nearer(nearest.clone(), row).iter().copied().map(Lanes::sum).sum::<f32>();
        let best = starts.iter().map(cost).position_min_by(f32::total_cmp).unwrap_or(0);
        nearest = nearer(nearest, &starts[best]);
        centres.push(sample[best].to_vec());
    }
    let (mut pulls, mut sum) = (Pulls::new(recognizer, k), vec![0.0; recognizer.width()]);
    for _ in 0..ROUNDS {
        let rows = rows(&centres.iter().map(Vec::as_slice).collect_vec());
        let nearest = rows.iter().fold(far.clone(), nearer);
        vectorised!(for (centre, row) in rows.iter().enumerate() {
            for &block in &blocks {
                pulls.add(centre, &centres[centre], panel.block(block), row[block].at_most(nearest[block]));
            }
        });
        for (index, centre) in centres.iter_mut().enumerate() {
            pulls.take(index, &mut sum);
            // A centre with no members stays where it is.
            centre.iter_mut().zip(&sum).for_each(|(value, sum)| *value = 1e-3 * *value + sum);
            project(recognizer, centre);
        }
    }
    centres
}

/// A template is made of parts of length one: Penny Pincher's segments, or the whole of Protractor's vector.
fn unit_part(recognizer: &Recognizer) -> usize {
    if recognizer.kind == Kind::PennyPincher { 2 } else { recognizer.width() }
}

/// Removes from a gradient whatever would only change the lengths of the parts.
#[inline(always)]
fn keep_turning(gradient: &mut [f32], prototype: &[f32], part: usize) {
    for (gradient, prototype) in gradient.chunks_exact_mut(part).zip(prototype.chunks_exact(part)) {
        let lengthening = dot(gradient, prototype);
        gradient.iter_mut().zip(prototype).for_each(|(gradient, value)| *gradient -= lengthening * value);
    }
}

fn project(recognizer: &Recognizer, vector: &mut [f32]) {
    #[inline(always)]
    fn normalise(vector: &mut [f32], part: usize) {
        for part in vector.chunks_exact_mut(part) {
            let scale = dot(part, part).sqrt().max(1e-12).recip();
            part.iter_mut().for_each(|value| *value *= scale);
        }
    }
    // A constant length lets the compiler do all the segments at once.
    match unit_part(recognizer) {
        2 => normalise(vector, 2),
        whole => normalise(vector, whole),
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
