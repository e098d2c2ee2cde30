//! Edit distance by Myers's (1999) bit vectors: 64 cells of the table a word, eight words a step.

use super::{LANES, Lanes, Measure};

/// Scores: the distance, and 1 - distance / longer length.
pub struct Levenshtein<'a>(pub &'a [Vec<u8>]);

pub struct Batch {
    lengths: Lanes<usize>,
    /// For each word of 64 positions and each symbol, where the members have that symbol.
    matches: Vec<Vec<Lanes<u64>>>,
    /// For each column, whether the last row of the word above rose or fell.
    carries: Vec<[Lanes<u64>; 2]>,
}

impl Measure<2> for Levenshtein<'_> {
    type Batch = Batch;

    fn lengths(&self) -> Vec<usize> {
        self.0.iter().map(Vec::len).collect()
    }

    fn batch(&self, members: Lanes<usize>) -> Batch {
        let lengths = members.map(|member| self.0[member].len());
        let words = lengths.iter().max().map_or(0, |longest| longest.div_ceil(64));
        let mut matches = vec![vec![[0; LANES]; 256]; words];
        for (lane, member) in members.into_iter().enumerate() {
            for (i, &symbol) in self.0[member].iter().enumerate() {
                matches[i / 64][usize::from(symbol)][lane] |= 1 << (i % 64);
            }
        }
        Batch { lengths, matches, carries: Vec::new() }
    }

    #[inline(always)]
    fn compare(&self, one: usize, batch: &mut Batch) -> Lanes<[f64; 2]> {
        let text = &self.0[one];
        batch.carries.clear();
        batch.carries.resize(text.len(), [[1; LANES], [0; LANES]]);
        let mut distances = [text.len() as i64; LANES];
        for (word, matches) in batch.matches.iter().enumerate() {
            let (mut rises, mut falls) = ([u64::MAX; LANES], [0u64; LANES]);
            for (&symbol, carry) in text.iter().zip(&mut batch.carries) {
                let equal = matches[usize::from(symbol)];
                let [mut rose, mut fell] = *carry;
                for l in 0..LANES {
                    let x = equal[l] | fell[l];
                    let same = ((x & rises[l]).wrapping_add(rises[l]) ^ rises[l]) | x | falls[l];
                    let (up, down) = (falls[l] | !(same | rises[l]), same & rises[l]);
                    let (up_in, down_in) = (up << 1 | rose[l], down << 1 | fell[l]);
                    (rose[l], fell[l]) = (up >> 63, down >> 63);
                    (rises[l], falls[l]) = (down_in | !(same | up_in), up_in & same);
                }
                *carry = [rose, fell];
            }
            // The distance is the foot of the last column: its head, plus its rises, less its falls.
            for l in 0..LANES {
                let rows = batch.lengths[l].saturating_sub(64 * word).min(64) as u32;
                let ones = |bits: u64| i64::from(bits.unbounded_shl(64 - rows).count_ones());
                distances[l] += ones(rises[l]) - ones(falls[l]);
            }
        }
        std::array::from_fn(|l| {
            let distance = distances[l] as f64;
            [distance, 1.0 - distance / text.len().max(batch.lengths[l]) as f64]
        })
    }
}
