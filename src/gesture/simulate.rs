//! Made-up gestures by made-up writers, each with habits of their own.

use std::f64::consts::TAU;

use itertools::Itertools;
use rand::Rng;
use rand_distr::StandardNormal;

use super::{Random, path, stream};
use crate::dataset::csv::Csv;
use crate::dataset::gestures::{Gestures, Point};
use crate::row;

const POINTS_PER_STROKE: usize = 28;
const MS_PER_POINT: usize = 16;

/// The chance that a writer draws a stroke from its other end.
const CONTRARY: f64 = 0.12;

/// Each class's strokes in a square from −1 to 1, with y downwards.
fn shapes() -> Vec<(&'static str, Vec<Vec<Point>>)> {
    let line = |corners: &[(f64, f64)]| corners.iter().map(|&(x, y)| Point::new(x, y)).collect_vec();
    let curl = |turns: f64, shrink: f64| {
        let at = |along: f64| Point::from_polar(1.0 - shrink * along, -TAU * (0.25 + turns * along));
        (0..=48).map(|step| at(f64::from(step) / 48.0)).collect_vec()
    };
    vec![
        ("arrow", vec![line(&[(-1.0, 0.0), (1.0, 0.0)]), line(&[(0.5, -0.5), (1.0, 0.0), (0.5, 0.5)])]),
        ("caret", vec![line(&[(-0.8, 1.0), (0.0, -1.0), (0.8, 1.0)])]),
        ("check", vec![line(&[(-0.9, 0.0), (-0.3, 0.9), (0.9, -1.0)])]),
        ("circle", vec![curl(1.0, 0.0)]),
        ("cross", vec![line(&[(-1.0, -1.0), (1.0, 1.0)]), line(&[(1.0, -1.0), (-1.0, 1.0)])]),
        ("spiral", vec![curl(1.6, 0.7)]),
        ("square", vec![line(&[(-0.9, -0.9), (-0.9, 0.9), (0.9, 0.9), (0.9, -0.9), (-0.9, -0.9)])]),
        ("triangle", vec![line(&[(0.0, -1.0), (-1.0, 0.8), (1.0, 0.8), (0.0, -1.0)])]),
        ("vee", vec![line(&[(-0.8, -1.0), (0.0, 1.0), (0.8, -1.0)])]),
        ("zigzag", vec![line(&[(-1.0, 0.5), (-0.5, -0.5), (0.0, 0.5), (0.5, -0.5), (1.0, 0.5)])]),
    ]
}

/// A random smooth map of the plane, near to the identity.
fn warp(spread: f64, rng: &mut Random) -> impl Fn(Point) -> Point + use<> {
    let mut normal = || rng.sample::<f64, _>(StandardNormal) * spread;
    let [linear, mirror, bend, twist] = std::array::from_fn(|_| Point::new(normal(), normal()));
    move |point| point + linear * point + mirror * point.conj() + (bend * point + twist * point.conj()) * point * 0.4
}

/// A tidy table in which each writer draws each of ten classes `repetitions` times.
pub fn table(writers: usize, repetitions: usize, seed: u64) -> Csv {
    let rng = &mut stream(seed, [0, 0]);
    let mut csv = Csv::new(Gestures::COLUMNS);
    let mut id = 0_usize;
    for (writer, (label, mut strokes)) in (1..=writers).cartesian_product(shapes()) {
        let (name, habit) = (format!("simulated_{writer:02}"), warp(0.07, rng));
        strokes.iter_mut().filter(|_| rng.gen_bool(CONTRARY)).for_each(|stroke| stroke.reverse());
        for _ in 0..repetitions {
            let (slip, size) = (warp(0.06, rng), rng.gen_range(60.0..110.0));
            let mut time = 0;
            for (number, stroke) in strokes.iter().enumerate() {
                for point in path::resample(stroke, POINTS_PER_STROKE) {
                    let tremor = Point::new(rng.gen_range(-1.0..1.0), rng.gen_range(-1.0..1.0));
                    let point = slip(habit(point)) * size + tremor + Point::new(200.0, 200.0);
                    row!(csv, id, &name, label, number, point.re.round(), point.im.round(), time);
                    time += MS_PER_POINT;
                }
            }
            id += 1;
        }
    }
    csv
}
