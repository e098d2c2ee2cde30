//! Edit distance by Myers's (1999) bit vectors: 64 cells of the table a word, eight words a step.

use pulp::{Arch, Simd, WithSimd};

use super::{LANES, Lanes, Measure};

/// A word's step waits on its last, so several words take turns.
const WORDS_TOGETHER: usize = 4;

/// Scores: the distance, and 1 - distance / longer length.
pub struct Levenshtein<'a>(pub &'a [Vec<u8>]);

pub struct Batch {
    lengths: Lanes<usize>,
    /// For each band of words and each symbol, where the members have that symbol.
    matches: Vec<Vec<[Lanes<u64>; WORDS_TOGETHER]>>,
    words: usize,
    arch: Arch,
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
        let symbols = members.iter().flat_map(|&member| &self.0[member]).max().map_or(0, |last| usize::from(*last) + 1);
        let mut matches = vec![vec![[[0; LANES]; WORDS_TOGETHER]; symbols]; words.div_ceil(WORDS_TOGETHER)];
        for (lane, member) in members.into_iter().enumerate() {
            for (i, &symbol) in self.0[member].iter().enumerate() {
                matches[i / 64 / WORDS_TOGETHER][usize::from(symbol)][i / 64 % WORDS_TOGETHER][lane] |= 1 << (i % 64);
            }
        }
        Batch { lengths, matches, words, arch: Arch::new(), carries: Vec::new() }
    }

    #[inline(always)]
    fn compare(&self, one: usize, batch: &mut Batch) -> Lanes<[f64; 2]> {
        let text = &self.0[one];
        let Batch { lengths, matches, words, carries, .. } = batch;
        if *words > WORDS_TOGETHER {
            carries.clear();
            carries.resize(text.len(), [[1; LANES], [0; LANES]]);
        }
        // A path that strays further from the diagonal costs more than the longer string has letters (Ukkonen, 1985).
        let (shortest, longest) = lengths.iter().fold((usize::MAX, 0), |(a, b), &own| (a.min(own), b.max(own)));
        let slack = longest.min(text.len()) / 2;
        let (behind, ahead) = (slack + longest.saturating_sub(text.len()), slack + text.len().saturating_sub(shortest));
        let mut distances = [text.len() as i64; LANES];
        for (band, matches) in matches.iter().enumerate() {
            let (first, arch) = (band * WORDS_TOGETHER, batch.arch);
            let span = (64 * first).saturating_sub(behind)..text.len().min(64 * (first + WORDS_TOGETHER) + ahead);
            let (text, carries) = (&text[span.clone()], carries.get_mut(span).unwrap_or_default());
            let columns = match *words - first {
                1 => arch.dispatch(Band::<1> { text, matches, carries }),
                2 => arch.dispatch(Band::<2> { text, matches, carries }),
                3 => arch.dispatch(Band::<3> { text, matches, carries }),
                _ => arch.dispatch(Band::<WORDS_TOGETHER> { text, matches, carries }),
            };
            // The distance is the foot of the last column: its head, plus its rises, less its falls.
            for (word, [rises, falls]) in (first..*words).zip(&columns) {
                for l in 0..LANES {
                    let rows = lengths[l].saturating_sub(64 * word).min(64) as u32;
                    let ones = |bits: u64| i64::from(bits.unbounded_shl(64 - rows).count_ones());
                    distances[l] += ones(rises[l]) - ones(falls[l]);
                }
            }
        }
        std::array::from_fn(|l| {
            let distance = distances[l] as f64;
            [distance, 1.0 - distance / text.len().max(lengths[l]) as f64]
        })
    }
}

/// A few words of rows, across the columns that matter to them. The compiler does not vectorise this by itself.
struct Band<'a, const WORDS: usize> {
    text: &'a [u8],
    matches: &'a [[Lanes<u64>; WORDS_TOGETHER]],
    /// Empty if this is the only band.
    carries: &'a mut [[Lanes<u64>; 2]],
}

impl<const WORDS: usize> WithSimd for Band<'_, WORDS> {
    /// For each word, where the last column rises and where it falls.
    type Output = [[Lanes<u64>; 2]; WORDS_TOGETHER];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut last = [[[0; LANES]; 2]; WORDS_TOGETHER];
        for part in 0..S::as_simd_u64s(&last[0][0]).0.len() {
            let mut columns = [[simd.splat_u64s(u64::MAX), simd.splat_u64s(0)]; WORDS];
            for (j, &symbol) in self.text.iter().enumerate() {
                let matches = self.matches.get(usize::from(symbol)).unwrap_or(&[[0; LANES]; WORDS_TOGETHER]);
                let mut carry = match self.carries.get(j) {
                    Some([rose, fell]) => [S::as_simd_u64s(rose).0[part], S::as_simd_u64s(fell).0[part]],
                    None => [simd.splat_u64s(1), simd.splat_u64s(0)],
                };
                for word in 0..WORDS {
                    step(simd, S::as_simd_u64s(&matches[word]).0[part], &mut columns[word], &mut carry);
                }
                if let Some([rose, fell]) = self.carries.get_mut(j) {
                    [S::as_mut_simd_u64s(rose).0[part], S::as_mut_simd_u64s(fell).0[part]] = carry;
                }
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
