//! $P and $Q: greedy matching of point clouds, sixteen queries at a time.
//!
//! Both use $Q's shortcuts, with exact nearest points in place of its grid, so the shortcuts never
//! change an answer.

use crate::learn::lanes::{LANES, Lanes, each, vectorised};

/// A lane's used points are the bits of one word.
const MOST_POINTS: usize = 32;

/// The low bits of a distance give way to its point's number, so one minimum finds both.
const NUMBER_BITS: u32 = MOST_POINTS as u32 - 1;

/// The cost that is reported as a gap of one: every pair half the bounding box apart.
pub fn unit_cost(n: usize, squared: bool) -> f32 {
    (n * (n + 1) / 2) as f32 * if squared { 0.25 } else { 0.5 }
}

pub struct Clouds {
    n: usize,
    /// $Q adds squared distances, and $P plain ones.
    squared: bool,
    /// From each point of the template to each point of the query.
    distances: Vec<Lanes>,
}

impl Clouds {
    pub fn new(n: usize, squared: bool) -> Self {
        assert!(n <= MOST_POINTS, "a cloud has at most {MOST_POINTS} points");
        Self { n, squared, distances: vec![Lanes::ZERO; n * n] }
    }

    /// A gap that is certainly above `ceiling` is abandoned, and comes back as infinity.
    pub fn gaps(&mut self, template: &[f32], queries: &[Lanes], ceiling: Lanes) -> Lanes {
        vectorised!({
            let (n, unit) = (self.n, Lanes::splat(unit_cost(self.n, self.squared)));
            let nearest = self.measure(template, queries);
            let slack = Lanes::splat(1.001);
            let limit = if self.squared { ceiling } else { ceiling.sqrt() } * unit * slack;
            let mut best = limit;
            for start in (0..n).step_by(n.isqrt()) {
                for (nearest, strides) in [(&nearest[0], [n, 1]), (&nearest[1], [1, n])] {
                    if self.lower_bound(nearest, start).any_below(best) {
                        best = self.cost(start, strides, best);
                    }
                }
            }
            let gap = best / unit;
            best.if_below(limit, if self.squared { gap } else { gap * gap }, Lanes::INFINITY)
        })
    }

    /// Fills in the squared distances, and returns the term of each point's nearest in the other cloud.
    #[inline(always)]
    fn measure(&mut self, template: &[f32], queries: &[Lanes]) -> [[Lanes; MOST_POINTS]; 2] {
        let mut nearest = [[Lanes::INFINITY; MOST_POINTS]; 2];
        let [of_template, of_query] = &mut nearest;
        let rows = self.distances.chunks_exact_mut(self.n);
        for ((row, &[tx, ty]), in_row) in rows.zip(template.as_chunks().0).zip(of_template) {
            for ((cell, &[x, y]), in_column) in row.iter_mut().zip(queries.as_chunks().0).zip(&mut *of_query) {
                let (dx, dy) = (x - Lanes::splat(tx), y - Lanes::splat(ty));
                let squared = dx.mul_add(dx, dy * dy);
                *cell = each!(|l| f32::from_bits(squared.0[l].to_bits() & !NUMBER_BITS));
                *in_row = in_row.min(*cell);
                *in_column = in_column.min(*cell);
            }
        }
        for squared in nearest.as_flattened_mut() {
            *squared = self.term(*squared);
        }
        nearest
    }

    #[inline(always)]
    fn term(&self, squared: Lanes) -> Lanes {
        if self.squared { squared } else { squared.sqrt() }
    }

    /// The cost if every point could have its nearest, used or not.
    #[inline(always)]
    fn lower_bound(&self, nearest: &[Lanes], start: usize) -> Lanes {
        let mut bound = Lanes::ZERO;
        for (step, point) in (start..self.n).chain(0..start).enumerate() {
            bound = nearest[point].mul_add(Lanes::splat((self.n - step) as f32), bound);
        }
        bound
    }

    /// The lesser of `best` and the cost of matching one cloud's points in turn, from `start`.
    #[inline(always)]
    fn cost(&self, start: usize, [from_stride, to_stride]: [usize; 2], best: Lanes) -> Lanes {
        let mut used = [0_u32; LANES];
        let mut cost = Lanes::ZERO;
        for (step, from) in (start..self.n).chain(0..start).enumerate() {
            // Floats that are not negative order as their bits do.
            let mut least = [u32::MAX; LANES];
            for (to, distances) in
                (0..self.n as u32).zip(self.distances[from * from_stride..].iter().step_by(to_stride))
            {
                let bit = 1 << (to & NUMBER_BITS);
                least = each!(
                    [u32] | l | {
                        let nearer = least[l].min(distances.0[l].to_bits() | to);
                        if used[l] & bit == 0 { nearer } else { least[l] }
                    }
                );
            }
            used = each!([u32] | l | used[l] | 1 << (least[l] & NUMBER_BITS));
            let squared = each!(|l| f32::from_bits(least[l] & !NUMBER_BITS));
            cost = self.term(squared).mul_add(Lanes::splat((self.n - step) as f32), cost);
            if !cost.any_below(best) {
                break;
            }
        }
        cost.min(best)
    }
}
