//! N-gram vectors of strings for n = 1, 2, 3, …, and their cosine kernels.
//!
//! Each length refines the last by one stable counting sort on the letter before each n-gram. An n-gram that occurs
//! once stays unique however it is lengthened, so it leaves the computation for good.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::learn::gram::{Aligned, Gram, LANES, add_scaled, padded, vectorised, zeros};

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
    /// Those of the repeated n-grams, by n-gram and then by position.
    occurrences: Vec<Occurrence>,
    sorted: Vec<Occurrence>,
    /// Where each repeated n-gram is found in `letters`, and where its counts begin. One more entry ends the last.
    repeated: Vec<(u32, u32)>,
    counts: Vec<Count>,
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
        (self.n, self.lengths) = (0, strings.iter().map(Vec::len).collect());
        self.letters.clear();
        self.occurrences.clear();
        for (string, own) in (0..).zip(strings) {
            self.letters.push(START);
            let starts = (self.letters.len() as u32 + 1..).take(own.len());
            self.occurrences.extend(starts.map(|start| Occurrence { start, string, ngram: 0 }));
            self.letters.extend(own);
        }
        self.sorted.resize(self.occurrences.len(), Occurrence::default());
    }

    pub fn lengthen_to(&mut self, n: usize) {
        (self.n..n).for_each(|_| self.lengthen());
    }

    fn lengthen(&mut self) {
        let Self { letters, occurrences, sorted, repeated, counts, .. } = self;
        let before = |occurrence: &Occurrence| usize::from(letters[occurrence.start as usize - 1]);
        let mut places = [0_u32; 256];
        occurrences.iter().for_each(|occurrence| places[before(occurrence)] += 1);
        places.iter_mut().fold(0, |earlier, place| earlier + std::mem::replace(place, earlier));
        for occurrence in occurrences.iter() {
            let place = &mut places[before(occurrence)];
            sorted[*place as usize] = Occurrence { start: occurrence.start - 1, ..*occurrence };
            *place += 1;
        }
        occurrences.clear();
        repeated.clear();
        counts.clear();
        let mut begin = 0;
        for &end in &places[..usize::from(START)] {
            let same_letter = &sorted[std::mem::replace(&mut begin, end as usize)..end as usize];
            for equal in same_letter.chunk_by(|a, b| a.ngram == b.ngram).filter(|equal| equal.len() > 1) {
                let ngram = repeated.len() as u32;
                repeated.push((equal[0].start, counts.len() as u32));
                occurrences.extend(equal.iter().map(|occurrence| Occurrence { ngram, ..*occurrence }));
                counts.extend(equal.chunk_by(|a, b| a.string == b.string).map(|own| (own[0].string, own.len() as f32)));
            }
        }
        repeated.push((0, counts.len() as u32));
        self.n += 1;
    }

    /// The number of n-grams in each string.
    pub fn totals(&self) -> impl Iterator<Item = usize> {
        self.lengths.iter().map(|length| (length + 1).saturating_sub(self.n))
    }

    /// Each n-gram that occurs more than once, with its counts in order of string.
    #[inline(always)]
    pub fn repeated(&self) -> impl Iterator<Item = (&[u8], &[Count])> {
        self.repeated.array_windows().map(|&[(start, first), (_, end)]| {
            (&self.letters[start as usize..][..self.n], &self.counts[first as usize..end as usize])
        })
    }

    /// Turns a count of the n-gram that has `counts` into its entry in a vector, before that is given unit length.
    #[inline(always)]
    pub fn weigher(&self, counts: &[Count]) -> impl Fn(f32) -> f32 + use<> {
        let most = if self.weighting == Weighting::Binary { 1.0 } else { f32::MAX };
        let factor = match self.weighting {
            Weighting::Tfidf => match counts.partition_point(|count| (count.0 as usize) < self.fitted) {
                0 => 0.0,
                documents => (self.fitted as f32 / documents as f32).log2(),
            },
            _ => 1.0,
        };
        move |count| factor * if count < most { count } else { most }
    }

    /// Writes the cosines between the strings' vectors, and gives what each vector was multiplied by to have unit
    /// length. A string with no n-grams keeps its zero vector.
    pub fn kernel(&self, gram: &mut Gram) -> Aligned {
        let size = self.lengths.len();
        let (mut column, mut scales) = (zeros(padded(size)), zeros(padded(size)));
        let mut unique: Vec<f32> = self.totals().map(|total| total as f32).collect();
        self.counts.iter().for_each(|&(string, count)| unique[string as usize] -= count);
        vectorised(
            #[inline(always)]
            || {
                gram.write(
                    #[inline(always)]
                    |values, stride| {
                        values.fill(0.0);
                        self.add_products(values, stride, &mut column);
                        for (string, unique) in unique.iter().enumerate() {
                            let square = values[string * stride + string]
                                + unique * self.weigher(&[(string as u32, 1.0)])(1.0).powi(2);
                            scales[string] = if square > 0.0 { 1.0 / square.sqrt() } else { 0.0 };
                        }
                        for (string, row) in values.chunks_exact_mut(stride).enumerate() {
                            let own = scales[string];
                            row.iter_mut().zip(scales.iter()).for_each(|(value, other)| *value *= own * other);
                            row[string] = f32::from(own > 0.0);
                        }
                    },
                );
            },
        );
        scales
    }

    /// `column` is zero before and after.
    #[inline(always)]
    fn add_products(&self, values: &mut [f32], stride: usize, column: &mut [f32]) {
        for (_, counts) in self.repeated() {
            let weigh = self.weigher(counts);
            // Whole rows of vectors beat single products once an n-gram is in enough strings.
            if counts.len() > 3 + stride / LANES {
                counts.iter().for_each(|&(string, count)| column[string as usize] = weigh(count));
                for &(string, count) in counts {
                    add_scaled(&mut values[string as usize * stride..][..stride], weigh(count), column);
                }
                column.fill(0.0);
            } else {
                for &(string, count) in counts {
                    let (row, own) = (&mut values[string as usize * stride..][..stride], weigh(count));
                    counts.iter().for_each(|&(other, count)| row[other as usize] += own * weigh(count));
                }
            }
        }
    }
}
