//! MultiMatch (Dewhurst and others, 2012), as the package multimatch_gaze computes it.

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::warp::Warp;
use super::{LANES, Lanes, Measure, distance};
use crate::gaze::order::median;

/// Limits under which neighbouring saccades are added into one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Simplification {
    /// Saccades that differ by less than this angle are joined.
    pub direction_deg: f64,
    /// A saccade shorter than this, in the positions' units, joins its neighbour.
    pub amplitude: f64,
    /// Saccades are joined only across a fixation shorter than this.
    pub duration_ms: f64,
}

/// Scores: shape, direction, length, position and duration.
pub struct MultiMatch {
    paths: Vec<Path>,
    diagonal: f64,
}

/// A saccade, with the fixation that it starts from.
#[derive(Clone, Copy)]
struct Leg {
    start: [f64; 2],
    duration_ms: f64,
    vector: [f64; 2],
}

impl Leg {
    fn length(&self) -> f64 {
        distance([0.0; 2], self.vector)
    }

    fn joined(self, next: &Self) -> Self {
        Self { vector: [self.vector[0] + next.vector[0], self.vector[1] + next.vector[1]], ..self }
    }
}

struct Path {
    legs: Vec<Leg>,
    vectors: Vec<[f64; 2]>,
    angles: Vec<f64>,
}

impl MultiMatch {
    /// Each scanpath is its positions and their durations.
    pub fn new<'a>(
        scanpaths: impl Iterator<Item = (&'a [[f64; 2]], &'a [f64])>,
        frame: [f64; 2],
        simplification: Option<Simplification>,
    ) -> Self {
        let path = |(points, durations): (&[[f64; 2]], &[f64])| {
            let leg = |([from, to], &duration_ms): (&[[f64; 2]; 2], &f64)| Leg {
                start: *from,
                duration_ms,
                vector: [to[0] - from[0], to[1] - from[1]],
            };
            let mut legs: Vec<Leg> = points.array_windows().zip(durations).map(leg).collect();
            if legs.len() < 2 {
                legs.clear();
            } else if let Some(limits) = simplification {
                legs = limits.simplify(legs, durations[durations.len() - 1]);
            }
            let vectors: Vec<_> = legs.iter().map(|leg| leg.vector).collect();
            Path { legs, angles: vectors.iter().map(|[x, y]| y.atan2(*x)).collect(), vectors }
        };
        Self { paths: scanpaths.map(path).collect(), diagonal: distance([0.0; 2], frame) }
    }

    fn differences(a: &Path, i: usize, b: &Path, j: usize) -> [f64; 5] {
        let (p, q) = (&a.legs[i], &b.legs[j]);
        let turn = (a.angles[i] - b.angles[j]).abs();
        [
            distance(p.vector, q.vector),
            turn.min(TAU - turn),
            (p.length() - q.length()).abs(),
            distance(p.start, q.start),
            (p.duration_ms - q.duration_ms).abs() / p.duration_ms.max(q.duration_ms),
        ]
    }
}

impl Simplification {
    fn simplify(&self, mut legs: Vec<Leg>, last_fixation_ms: f64) -> Vec<Leg> {
        let brief = |leg: &Leg| leg.duration_ms < self.duration_ms;
        loop {
            let before = legs.len();
            let (straightened, _) = join(&legs, |a, b| {
                let dot = a.vector[0] * b.vector[0] + a.vector[1] * b.vector[1];
                let cosine = (dot / (a.length() * b.length())).clamp(-1.0, 1.0);
                cosine.acos().to_degrees() < self.direction_deg && brief(b)
            });
            let last_alone;
            (legs, last_alone) = join(&straightened, |a, b| a.length() < self.amplitude && (brief(a) || brief(b)));
            let settled = legs.len() == before;

            // Two habits of multimatch_gaze are kept, so that the numbers agree: a short last
            // saccade is added to its neighbour as that was before this pass, and doing so does
            // not by itself earn another round.
            if let [.., neighbour, last] = &straightened[..]
                && last_alone
                && last.length() < self.amplitude
                && (brief(last) || last_fixation_ms < self.duration_ms)
            {
                legs.pop();
                let end = legs.len() - 1;
                legs[end].vector = neighbour.joined(last).vector;
            }
            if settled {
                return legs;
            }
        }
    }
}

/// One pass from left to right. Also says whether the last leg was left on its own.
fn join(mut legs: &[Leg], belong_together: impl Fn(&Leg, &Leg) -> bool) -> (Vec<Leg>, bool) {
    let mut joined = Vec::with_capacity(legs.len());
    while let [a, b, ..] = legs {
        let together = belong_together(a, b);
        joined.push(if together { a.joined(b) } else { *a });
        legs = &legs[1 + usize::from(together)..];
    }
    joined.extend(legs);
    (joined, !legs.is_empty())
}

pub struct Batch {
    members: Lanes<usize>,
    warp: Warp,
    /// For each cell, which of its neighbours are the cheapest.
    steps: Vec<Lanes<u8>>,
    differences: [Vec<f64>; 5],
}

const DIAGONAL: u8 = 1;
const ABOVE: u8 = 2;
const LEFT: u8 = 4;

impl Measure<5> for MultiMatch {
    type Batch = Batch;

    fn lengths(&self) -> Vec<usize> {
        self.paths.iter().map(|path| path.legs.len()).collect()
    }

    fn batch(&self, members: Lanes<usize>) -> Batch {
        let warp = Warp::new(members.map(|member| &self.paths[member].vectors[..]));
        Batch { members, warp, steps: Vec::new(), differences: Default::default() }
    }

    #[inline(always)]
    fn compare(&self, one: usize, batch: &mut Batch) -> Lanes<[f64; 5]> {
        let Batch { members, warp, steps, differences } = batch;
        let (a, width) = (&self.paths[one], warp.columns.len());
        steps.resize(steps.len().max(a.legs.len() * width), [0; LANES]);
        let steps = &mut steps[..];
        warp.fill(
            &a.vectors,
            #[inline(always)]
            |cell, [diagonal, above, left]| {
                let mut step = [0; LANES];
                for l in 0..LANES {
                    step[l] = u8::from((diagonal[l] <= above[l]) & (diagonal[l] <= left[l])) * DIAGONAL
                        + u8::from(above[l] <= left[l]) * ABOVE
                        + u8::from(left[l] <= above[l]) * LEFT;
                }
                steps[cell] = step;
            },
        );
        let scales = [2.0 * self.diagonal, PI, self.diagonal, self.diagonal, 1.0];
        std::array::from_fn(|l| {
            let b = &self.paths[members[l]];
            differences.iter_mut().for_each(Vec::clear);
            let (mut rows, mut columns) = (a.legs.len(), b.legs.len());
            while rows > 0 && columns > 0 {
                let (i, j) = (rows - 1, columns - 1);
                for (all, difference) in differences.iter_mut().zip(Self::differences(a, i, b, j)) {
                    all.push(difference);
                }
                (rows, columns) = match steps[i * width + j][l] {
                    step if step & DIAGONAL != 0 => (i, j),
                    ABOVE => (i, columns),
                    LEFT => (rows, j),
                    // A tie steps along the pair's first scanpath, whichever is in the lane.
                    _ if one < members[l] => (i, columns),
                    _ => (rows, j),
                };
            }
            std::array::from_fn(|k| 1.0 - median(&mut differences[k]) / scales[k])
        })
    }
}
