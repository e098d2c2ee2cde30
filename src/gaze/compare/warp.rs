//! The cheapest monotone route through a table of distances: DTW, and MultiMatch's alignment.

use super::{LANES, Lanes, Measure, distance, interleave};

/// The plain sum of distances along the cheapest route, with no band.
pub struct Dtw<'a>(pub &'a [Vec<[f64; 2]>]);

pub struct Warp {
    pub(super) lengths: Lanes<usize>,
    pub(super) columns: Vec<[Lanes<f64>; 2]>,
    costs: Vec<Lanes<f64>>,
}

impl Warp {
    pub(super) fn new(members: Lanes<&[[f64; 2]]>) -> Self {
        Self { lengths: members.map(<[_]>::len), columns: interleave(members), costs: Vec::new() }
    }

    /// Fills the table row by row, and shows `visit` each cell's number with the costs of its
    /// diagonal, upper and left neighbours.
    #[inline(always)]
    pub(super) fn fill(&mut self, rows: &[[f64; 2]], mut visit: impl FnMut(usize, [Lanes<f64>; 3])) {
        const BORDER: Lanes<f64> = [f64::INFINITY; LANES];
        let least = |a: f64, b: f64| if a < b { a } else { b };
        self.costs.clear();
        self.costs.resize(self.columns.len(), BORDER);
        let mut cell = 0;
        for (i, &point) in rows.iter().enumerate() {
            let (mut diagonal, mut left) = (if i == 0 { [0.0; LANES] } else { BORDER }, BORDER);
            for ([x, y], cost) in self.columns.iter().zip(&mut self.costs) {
                let above = *cost;
                visit(cell, [diagonal, above, left]);
                for l in 0..LANES {
                    left[l] = distance(point, [x[l], y[l]]) + least(least(diagonal[l], above[l]), left[l]);
                }
                (diagonal, *cost) = (above, left);
                cell += 1;
            }
        }
    }
}

impl Measure<1> for Dtw<'_> {
    type Batch = Warp;

    fn lengths(&self) -> Vec<usize> {
        self.0.iter().map(Vec::len).collect()
    }

    fn batch(&self, members: Lanes<usize>) -> Warp {
        Warp::new(members.map(|member| &self.0[member][..]))
    }

    #[inline(always)]
    fn compare(&self, one: usize, warp: &mut Warp) -> Lanes<[f64; 1]> {
        warp.fill(&self.0[one], |_, _| ());
        std::array::from_fn(|l| match warp.lengths[l].min(self.0[one].len()) {
            0 => [f64::NAN],
            _ => [warp.costs[warp.lengths[l] - 1][l]],
        })
    }
}
