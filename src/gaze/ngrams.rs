//! N-gram vectors of strings for n = 1, 2, 3, …, and their cosine kernels.
//!
//! Each length refines the last by one stable counting sort on the letter before each n-gram. An n-gram that occurs
//! once stays unique however it is lengthened, so it leaves the computation for good.

use std::hint::select_unpredictable;
use std::ops::Range;

use itertools::izip;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::learn::gram::{Gram, add_scaled, zeros};
use crate::learn::lanes::{LANES, Lanes, each, vectorised};

/// Stands before each string.
const START: u8 = u8::MAX;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Weighting {
    #[default]
    Count,
    Binary,
    Tfidf,
}

#[derive(Debug, Clone, Copy, Default)]
struct Occurrence {
    start: u32,
    string: u32,
    /// Equal for equal n-grams.
    ngram: u32,
}

/// A string, and how often an n-gram occurs in it.
pub type Count = (u32, f32);

#[derive(Debug, Default)]
pub struct Ngrams {
    n: usize,
    letters: Vec<u8>,
    lengths: Vec<usize>,
    /// Those of the repeated n-grams, each lengthened by the letter before it: by that letter, n-gram and position.
    longer: Vec<Occurrence>,
    spare: Vec<Occurrence>,
    /// The part of `longer` that each letter fills. It has room for every use of the letter, and one more.
    buckets: Vec<Range<u32>>,
    /// Where each repeated n-gram is found in `letters`, and where its counts end, after an entry for none.
    repeated: Vec<(u32, u32)>,
    counts: Vec<Count>,
    /// The number of repeated n-grams. What lies beyond them in `repeated` and `counts` is left over.
    found: usize,
    weighting: Weighting,
    /// The first strings, on which tf-idf counts documents.
    fitted: usize,
}

impl Ngrams {
    /// Starts at n = 0.
    pub fn new(strings: &[Vec<u8>], weighting: Weighting, fitted: usize) -> Self {
        let mut ngrams = Self { weighting, fitted, ..Self::default() };
        ngrams.restart(strings);
        ngrams
    }

    /// Goes back to n = 0 with other strings, in the memory that it already has.
    pub fn restart(&mut self, strings: &[Vec<u8>]) {
        (self.n, self.found, self.lengths) = (0, 0, strings.iter().map(Vec::len).collect());
        self.letters.clear();
        for own in strings {
            self.letters.push(START);
            self.letters.extend(own);
        }
        let mut places = [1_u32; 256];
        self.letters.iter().for_each(|&letter| places[usize::from(letter)] += 1);
        let room = places.iter_mut().fold(0, |earlier, place| earlier + std::mem::replace(place, earlier)) as usize;
        self.longer.resize(room, Occurrence::default());
        self.spare.resize(room, Occurrence::default());
        self.repeated.resize(room / 2, (0, 0));
        self.counts.resize(room, (0, 0.0));

        let (begins, mut start) = (places, 0);
        for (string, own) in (0..).zip(strings) {
            start += 1;
            for &letter in own {
                let place = &mut places[usize::from(letter)];
                self.longer[*place as usize] = Occurrence { start, string, ngram: 0 };
                (*place, start) = (*place + 1, start + 1);
            }
        }
        self.buckets = begins.into_iter().zip(places).map(|(begin, end)| begin..end).collect();
    }

    pub fn lengthen_to(&mut self, n: usize) {
        (self.n..n).for_each(|_| self.lengthen());
    }

    /// No branch depends on the letters, as the processor could not predict it: everything is written, and a
    /// position moves on only if what was written is to be kept.
    fn lengthen(&mut self) {
        std::mem::swap(&mut self.longer, &mut self.spare);
        let (letters, longer) = (&self.letters[..], &mut self.longer[..]);
        let (repeated, counts) = (&mut self.repeated[1..], &mut self.counts[..]);
        let mut places: [u32; 256] = std::array::from_fn(|letter| self.buckets[letter].start);
        let (mut found, mut counted) = (0, 0);
        for bucket in &self.buckets[..usize::from(START)] {
            let occurrences = &mut self.spare[bucket.start as usize..=bucket.end as usize];
            occurrences[bucket.len()].ngram = u32::MAX;
            let (mut is_first, mut count) = (true, 1);
            for [own, next] in occurrences.array_windows() {
                let is_last = own.ngram != next.ngram;
                let (is_repeated, ends_count) = (!(is_first & is_last), is_last | (own.string != next.string));
                let start = own.start - 1;
                let place = &mut places[usize::from(letters[start as usize])];
                longer[*place as usize] = Occurrence { start, string: own.string, ngram: found as u32 };
                *place += u32::from(is_repeated);
                counts[counted] = (own.string, count as f32);
                counted += usize::from(is_repeated & ends_count);
                repeated[found] = (own.start, counted as u32);
                found += usize::from(is_repeated & is_last);
                (is_first, count) = (is_last, select_unpredictable(ends_count, 1, count + 1));
            }
        }
        self.buckets.iter_mut().zip(places).for_each(|(bucket, end)| bucket.end = end);
        (self.n, self.found) = (self.n + 1, found);
    }

    /// The number of n-grams in each string.
    pub fn totals(&self) -> impl Iterator<Item = usize> {
        self.lengths.iter().map(|length| (length + 1).saturating_sub(self.n))
    }

    /// Each n-gram that occurs more than once, with its counts in order of string.
    #[inline(always)]
    pub fn repeated(&self) -> impl Iterator<Item = (&[u8], &[Count])> {
        self.repeated[..=self.found].array_windows().map(|&[(_, first), (start, end)]| {
            (&self.letters[start as usize..][..self.n], &self.counts[first as usize..end as usize])
        })
    }

    /// Turns a count of the n-gram that has `counts` into its entry in a vector, before that is given unit length.
    #[inline(always)]
    pub fn weigher(&self, counts: &[Count]) -> impl Fn(f32) -> f32 + use<> {
        let most = if self.weighting == Weighting::Binary { 1.0 } else { f32::MAX };
        let factor = match self.weighting {
            Weighting::Tfidf => match self.documents(counts) {
                0 => 0.0,
                documents => (self.fitted as f32 / documents as f32).log2(),
            },
            _ => 1.0,
        };
        move |count| factor * if count < most { count } else { most }
    }

    /// Writes the cosines between the strings' vectors. A string with no n-grams keeps its zero vector.
    pub fn kernel(&self, gram: &mut Gram) {
        vectorised!(gram.write(
            #[inline(always)]
            |values, stride| {
                values.fill(0.0);
                match stride / LANES {
                    _ if self.weighting == Weighting::Tfidf => self.add_products(values, stride),
                    2 => self.add_products_of_few::<2>(values),
                    3 => self.add_products_of_few::<3>(values),
                    4 => self.add_products_of_few::<4>(values),
                    _ => self.add_products(values, stride),
                }
                let scales = self.scales_from(values.iter().step_by(stride + 1).copied());
                for (string, row) in values.chunks_exact_mut(stride).enumerate() {
                    let own = scales[string];
                    row.iter_mut().zip(&scales).for_each(|(value, other)| *value *= own * other);
                    row[string] = f32::from(own > 0.0);
                }
            },
        ));
    }

    /// Writes the cosines of each string that was not fitted with all that were.
    pub fn kernel_of_new(&self, rows: &mut Vec<f32>) {
        let (scales, mut column) = (self.scales(), vec![0.0; self.fitted]);
        rows.clear();
        rows.resize((self.lengths.len() - self.fitted) * self.fitted, 0.0);
        vectorised!({
            for (_, counts) in self.repeated() {
                let (fitted, new) = counts.split_at(self.documents(counts));
                add_outer_product(rows, self.fitted, new, fitted, self.weigher(counts), &mut column);
            }
            for (row, own) in rows.chunks_exact_mut(self.fitted).zip(&scales[self.fitted..]) {
                row.iter_mut().zip(&scales).for_each(|(value, other)| *value *= own * other);
            }
        });
    }

    /// What each string's vector is multiplied by to have unit length.
    pub fn scales(&self) -> Vec<f32> {
        let mut squares = vec![0.0; self.lengths.len()];
        for (_, counts) in self.repeated() {
            let weigh = self.weigher(counts);
            counts.iter().for_each(|&(string, count)| squares[string as usize] += weigh(count).powi(2));
        }
        self.scales_from(squares.into_iter())
    }

    /// `squares` are each vector's squared length among the repeated n-grams.
    fn scales_from(&self, squares: impl Iterator<Item = f32>) -> Vec<f32> {
        let mut unique: Vec<f32> = self.totals().map(|total| total as f32).collect();
        self.all_counts().iter().for_each(|&(string, count)| unique[string as usize] -= count);
        let scale = |(string, unique, square): (u32, f32, f32)| {
            let square = square + unique * self.weigher(&[(string, 1.0)])(1.0).powi(2);
            if square > 0.0 { 1.0 / square.sqrt() } else { 0.0 }
        };
        izip!(0.., unique, squares).map(scale).collect()
    }

    fn all_counts(&self) -> &[Count] {
        &self.counts[..self.repeated[self.found].1 as usize]
    }

    /// How many of the fitted strings have the n-gram.
    #[inline(always)]
    fn documents(&self, counts: &[Count]) -> usize {
        counts.partition_point(|count| (count.0 as usize) < self.fitted)
    }

    #[inline(always)]
    fn add_products(&self, values: &mut [f32], stride: usize) {
        let mut column = zeros(stride);
        for (_, counts) in self.repeated() {
            add_outer_product(values, 0, counts, counts, self.weigher(counts), &mut column);
        }
    }

    /// With few strings an n-gram's counts fit in `N` registers, and one loop with no branch serves all n-grams.
    #[inline(always)]
    fn add_products_of_few<const N: usize>(&self, values: &mut [f32]) {
        let (counts, weigh) = (self.all_counts(), self.weigher(&[]));
        let mut continues = vec![1.0; counts.len() + 1];
        self.repeated[..self.found].iter().for_each(|&(_, end)| continues[end as usize] = 0.0);
        let (rows, mut column) = (values.as_chunks_mut::<LANES>().0.as_chunks_mut::<N>().0, [Lanes::ZERO; N]);
        for (&(string, count), &continues) in counts.iter().zip(&continues) {
            let (row, weight) = (&mut rows[string as usize], weigh(count));
            for part in 0..N {
                let own = each!(|lane| if (part * LANES + lane) as u32 == string { weight } else { 0.0 });
                column[part] = column[part].mul_add(Lanes::splat(continues), own);
                row[part] = column[part].mul_add(Lanes::splat(weight), Lanes(row[part])).0;
            }
        }
        for later in 0..self.lengths.len() {
            (0..later).for_each(|earlier| values[earlier * N * LANES + later] = values[later * N * LANES + earlier]);
        }
    }
}

/// Adds the products of `down` and `across` to rows as long as `column`, of which the first is string `first`'s.
/// `column` is zero before and after.
#[inline(always)]
fn add_outer_product(
    values: &mut [f32],
    first: usize,
    down: &[Count],
    across: &[Count],
    weigh: impl Fn(f32) -> f32,
    column: &mut [f32],
) {
    let stride = column.len();
    // Whole rows of vectors beat single products once an n-gram is in enough strings.
    if across.len() > 3 + stride / LANES && down.len() > 1 {
        across.iter().for_each(|&(string, count)| column[string as usize] = weigh(count));
        for &(string, count) in down {
            add_scaled(&mut values[(string as usize - first) * stride..][..stride], weigh(count), column);
        }
        column.fill(0.0);
    } else {
        for &(string, count) in down {
            let (row, own) = (&mut values[(string as usize - first) * stride..][..stride], weigh(count));
            across.iter().for_each(|&(other, count)| row[other as usize] += own * weigh(count));
        }
    }
}
