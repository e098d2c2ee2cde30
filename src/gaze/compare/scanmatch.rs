//! ScanMatch (Cristino and others, 2010): global alignment, scored by how near two cells lie.

use super::{LANES, Lanes, Measure, distance};

pub struct ScanMatch {
    /// Each scanpath as the numbers of its cells, row by row.
    pub sequences: Vec<Vec<usize>>,
    /// Columns and rows.
    pub grid: [usize; 2],
    /// Two cells score this less their distance, in cells.
    pub threshold: f64,
    pub gap: f64,
}

impl ScanMatch {
    /// Repeats each cell once for each time bin that its fixation lasts. Halves round up.
    pub fn repeat(cells: impl Iterator<Item = (usize, f64)>, bin_ms: f64) -> Vec<usize> {
        cells.flat_map(|(cell, ms)| std::iter::repeat_n(cell, (ms / bin_ms).round() as usize)).collect()
    }
}

pub struct Batch {
    members: Lanes<usize>,
    /// For each cell met so far, its score against every position of the members.
    profiles: Vec<Vec<Lanes<f64>>>,
    totals: Vec<Lanes<f64>>,
}

impl ScanMatch {
    fn profile(&self, cell: usize, members: Lanes<usize>, width: usize) -> Vec<Lanes<f64>> {
        let place = |cell: usize| [(cell % self.grid[0]) as f64, (cell / self.grid[0]) as f64];
        let score = |other: &usize| self.threshold - distance(place(cell), place(*other));
        (0..width).map(|j| members.map(|m| self.sequences[m].get(j).map_or(0.0, score))).collect()
    }
}

impl Measure<1> for ScanMatch {
    type Batch = Batch;

    fn lengths(&self) -> Vec<usize> {
        self.sequences.iter().map(Vec::len).collect()
    }

    fn batch(&self, members: Lanes<usize>) -> Batch {
        let width = members.iter().map(|&m| self.sequences[m].len()).max().unwrap_or(0);
        let profiles = vec![Vec::new(); self.grid[0] * self.grid[1]];
        Batch { members, profiles, totals: vec![[0.0; LANES]; width] }
    }

    #[inline(always)]
    fn compare(&self, one: usize, batch: &mut Batch) -> Lanes<[f64; 1]> {
        let most = |a: f64, b: f64| if a > b { a } else { b };
        let rows = &self.sequences[one];
        // A gap costs the same anywhere, so a pair is credited with the two gaps that it saves
        // and all gaps are charged at the end.
        let saved = -2.0 * self.gap;
        batch.totals.fill([0.0; LANES]);
        for &cell in rows {
            if batch.profiles[cell].is_empty() {
                batch.profiles[cell] = self.profile(cell, batch.members, batch.totals.len());
            }
            let (mut diagonal, mut left) = ([0.0; LANES], [0.0; LANES]);
            for (score, total) in batch.profiles[cell].iter().zip(&mut batch.totals) {
                let above = *total;
                for l in 0..LANES {
                    left[l] = most(most(diagonal[l] + score[l] + saved, above[l]), left[l]);
                }
                (diagonal, *total) = (above, left);
            }
        }
        std::array::from_fn(|l| match (rows.len(), self.sequences[batch.members[l]].len()) {
            (0, _) | (_, 0) => [f64::NAN],
            (n, m) => {
                let total = batch.totals[m - 1][l] + self.gap * (n + m) as f64;
                [total / (self.threshold * n.max(m) as f64)]
            }
        })
    }
}
