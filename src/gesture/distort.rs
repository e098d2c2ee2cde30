//! An endless supply of training examples: the recorded gestures, as other hands might draw them.

use std::borrow::Cow;

use itertools::Itertools;
use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::Random;
use super::path;
use super::recognizer::{Kind, Recognizer};
use super::training::Training;
use crate::dataset::gestures::{Ink, Point};
use crate::learn::lanes::{LANES, Lanes, Panel, each};

// Standard deviations of the distortions: stretch and shear as shares of the size, the turn in radians,
// the bend per squared radius, and the slide of points along the path as a share of its length.
const STRETCH: f32 = 0.07;
const TURN: f32 = 0.05;
const BEND: f32 = 0.06;
const SLIDE: f32 = 0.025;

/// The chances that a gesture's strokes are shuffled, and that each is reversed.
const SHUFFLE: f64 = 0.25;
const REVERSE: f64 = 0.1;

/// Each gesture is joined this many times, so that most are seen as drawn at least once.
const COPIES: usize = 2;

/// Normal numbers cost more than the distortion itself, so this many blocks are drawn once and dealt at random.
const NOISE_BLOCKS: usize = 256;

pub struct Examples {
    kind: Kind,
    /// Resampled points, centred and of norm one. A block holds gestures of one class.
    points: Panel,
    classes: Vec<usize>,
    noise: Vec<Lanes>,
}

impl Examples {
    pub fn new(training: &Training, rng: &mut Random) -> Self {
        let table = training.table;
        let shape = Recognizer { kind: Kind::Protractor, ..table.recognizer };
        let mut blocks = Vec::new();
        for (class, places) in training.classes.iter().enumerate() {
            let mut places = places.clone().cycle().take((COPIES * places.len()).next_multiple_of(LANES)).collect_vec();
            places.shuffle(rng);
            blocks.extend(places.as_chunks::<LANES>().0.iter().map(|&places| (class, places)));
        }
        blocks.shuffle(rng);
        let (classes, places): (_, Vec<_>) = blocks.into_iter().unzip();
        let vector = |&place: &usize| {
            let joined = rejoined(table.inks[training.gesture(place)], rng);
            shape.vector(path::resample(&joined, shape.points))
        };
        let points = Panel::new(shape.width(), places.as_flattened().iter().map(vector));
        let noise = (0..NOISE_BLOCKS).map(|_| each!(|_lane| rng.sample(StandardNormal))).collect();
        Self { kind: table.recognizer.kind, points, classes, noise }
    }

    pub fn blocks(&self) -> usize {
        self.classes.len()
    }

    /// Writes the query vectors of one block, freshly distorted, and returns their class.
    #[inline(always)]
    pub fn draw(&self, block: usize, vectors: &mut Vec<Lanes>, rng: &mut Random) -> usize {
        let points = self.points.block(block).as_chunks::<2>().0;
        let last = points.len() - 1;
        let [xx, xy, yx, yy] = self.normal(STRETCH, rng);
        let [turn] = self.normal(TURN, rng);
        let bends: [_; 6] = self.normal(BEND * (points.len() as f32).sqrt(), rng);
        let slides: [_; 4] = self.normal(SLIDE * last as f32, rng);
        vectors.clear();
        for j in 0..=last {
            // The slide is a cubic along the path: each end, an arch, and a wave of the arch's height.
            let along = j as f32 / last as f32;
            let arch = 4.0 * along * (1.0 - along);
            let mut slide = Lanes::ZERO;
            for (amount, shape) in slides.iter().zip([1.0 - along, along, arch, arch * 2.6 * (along - 0.5)]) {
                slide = amount.mul_add(Lanes::splat(shape), slide);
            }
            let (behind, ahead) = (j.max(1), (j + 1).min(last));
            let mut slid = points[j];
            for (axis, value) in slid.iter_mut().enumerate() {
                let back = points[behind][axis] - points[behind - 1][axis];
                let forth = points[ahead][axis] - points[ahead - 1][axis];
                *value = slide.mul_add(slide.if_below(Lanes::ZERO, back, forth), *value);
            }
            let [x, y] = slid;
            vectors.extend_from_slice(&[
                x + x * (xx + x * bends[0] + y * bends[1]) + y * (xy - turn + y * bends[2]),
                y + y * (yy + y * bends[3] + x * bends[4]) + x * (yx + turn + x * bends[5]),
            ]);
        }
        if self.kind == Kind::PennyPincher {
            to_segments(vectors);
        } else {
            centre_and_normalise(vectors);
        }
        self.classes[block]
    }

    #[inline(always)]
    fn normal<const N: usize>(&self, spread: f32, rng: &mut Random) -> [Lanes; N] {
        let mut drawn = [Lanes::ZERO; N];
        for drawn in &mut drawn {
            *drawn = self.noise[rng.gen_range(0..NOISE_BLOCKS)] * Lanes::splat(spread);
        }
        drawn
    }
}

const TINY: Lanes = Lanes::splat(1e-12);

#[inline(always)]
fn to_segments(vectors: &mut Vec<Lanes>) {
    let points = vectors.as_chunks_mut::<2>().0;
    for j in 1..points.len() {
        let (x, y) = (points[j][0] - points[j - 1][0], points[j][1] - points[j - 1][1]);
        let scale = Lanes::splat(1.0) / x.mul_add(x, y.mul_add(y, TINY)).sqrt();
        points[j - 1] = [x * scale, y * scale];
    }
    vectors.truncate(vectors.len() - 2);
}

#[inline(always)]
fn centre_and_normalise(vectors: &mut [Lanes]) {
    let points = vectors.as_chunks_mut::<2>().0;
    let share = Lanes::splat(1.0 / points.len() as f32);
    let (mut centre, mut squares) = ([Lanes::ZERO; 2], TINY);
    for &[x, y] in &*points {
        centre = [x.mul_add(share, centre[0]), y.mul_add(share, centre[1])];
    }
    for [x, y] in &mut *points {
        (*x, *y) = (*x - centre[0], *y - centre[1]);
        squares = squares + x.mul_add(*x, *y * *y);
    }
    let scale = Lanes::splat(1.0) / squares.sqrt();
    for value in vectors {
        *value = *value * scale;
    }
}

/// The strokes end to end, at times in another order or direction.
fn rejoined<'a>(ink: &'a Ink, rng: &mut Random) -> Cow<'a, [Point]> {
    if ink.breaks().is_empty() {
        return ink.points().into();
    }
    let mut strokes = ink.strokes().collect_vec();
    if rng.gen_bool(SHUFFLE) {
        strokes.shuffle(rng);
    }
    path::join(strokes.into_iter().map(|stroke| (stroke, rng.gen_bool(REVERSE)))).into()
}
