//! Edit distance by Myers's (1999) bit vectors: 64 cells of the table a word, eight words a step.

use pulp::{Arch, Simd, WithSimd};

use super::{LANES, Lanes, Measure};

/// A word's step waits on its last, so several words take turns.
const WORDS_TOGETHER: usize = 4;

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
        let Batch { lengths, matches, carries } = batch;
        let columns = matches
            .chunks(WORDS_TOGETHER)
            .flat_map(|matches| Arch::new().dispatch(Band { text, matches, carries }).into_iter().take(matches.len()));
        for (word, [rises, falls]) in columns.enumerate() {
            // The distance is the foot of the last column: its head, plus its rises, less its falls.
            for l in 0..LANES {
                let rows = lengths[l].saturating_sub(64 * word).min(64) as u32;
                let ones = |bits: u64| i64::from(bits.unbounded_shl(64 - rows).count_ones());
                distances[l] += ones(rises[l]) - ones(falls[l]);
            }
        }
        std::array::from_fn(|l| {
            let distance = distances[l] as f64;
            [distance, 1.0 - distance / text.len().max(lengths[l]) as f64]
        })
    }
}

/// A few words of rows, across every column of the table. The compiler does not vectorise this by itself.
struct Band<'a> {
    text: &'a [u8],
    matches: &'a [Vec<Lanes<u64>>],
    carries: &'a mut [[Lanes<u64>; 2]],
}

impl WithSimd for Band<'_> {
    /// For each word, where the last column rises and where it falls.
    type Output = [[Lanes<u64>; 2]; WORDS_TOGETHER];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut last = [[[0; LANES]; 2]; WORDS_TOGETHER];
        for part in 0..S::as_simd_u64s(&last[0][0]).0.len() {
            let mut columns = [[simd.splat_u64s(u64::MAX), simd.splat_u64s(0)]; WORDS_TOGETHER];
            for (&symbol, [rose, fell]) in self.text.iter().zip(&mut *self.carries) {
                let (rose, fell) = (&mut S::as_mut_simd_u64s(rose).0[part], &mut S::as_mut_simd_u64s(fell).0[part]);
                let mut carry = [*rose, *fell];
                for (word, column) in columns.iter_mut().enumerate() {
                    if let Some(matches) = self.matches.get(word) {
                        step(simd, S::as_simd_u64s(&matches[usize::from(symbol)]).0[part], column, &mut carry);
                    }
                }
                [*rose, *fell] = carry;
            }
            for (last, column) in last.as_flattened_mut().iter_mut().zip(columns.as_flattened()) {
                S::as_mut_simd_u64s(last).0[part] = *column;
            }
        }
        last
    }
}

#[inline(always)]
fn step<S: Simd>(simd: S, equal: S::u64s, [rises, falls]: &mut [S::u64s; 2], [rose, fell]: &mut [S::u64s; 2]) {
    let (zero, one, top) = (simd.splat_u64s(0), simd.splat_u64s(1), simd.splat_u64s(1 << 63));
    let x = simd.or_u64s(equal, *fell);
    let carried = simd.xor_u64s(simd.add_u64s(simd.and_u64s(x, *rises), *rises), *rises);
    let same = simd.or_u64s(carried, simd.or_u64s(x, *falls));
    let up = simd.or_u64s(*falls, simd.not_u64s(simd.or_u64s(same, *rises)));
    let down = simd.and_u64s(same, *rises);
    let up_in = simd.or_u64s(simd.add_u64s(up, up), *rose);
    let down_in = simd.or_u64s(simd.add_u64s(down, down), *fell);
    *rose = simd.select_u64s(simd.less_than_u64s(up, top), zero, one);
    *fell = simd.select_u64s(simd.less_than_u64s(down, top), zero, one);
    *rises = simd.or_u64s(down_in, simd.not_u64s(simd.or_u64s(same, up_in)));
    *falls = simd.and_u64s(up_in, same);
}
