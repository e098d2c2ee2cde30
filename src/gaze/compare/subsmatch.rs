//! SubsMatch (Kübler and others, 2014): the overlap of two scanpaths' n-gram frequencies.

use foldhash::HashMap;
use itertools::Itertools;

use super::{LANES, Lanes, Measure};

pub struct SubsMatch {
    /// Each scanpath's n-grams, by number, with their shares.
    shares: Vec<Vec<(usize, f64)>>,
    vocabulary: usize,
}

impl SubsMatch {
    pub fn new(strings: &[Vec<u8>], n: usize) -> Self {
        let mut numbers: HashMap<&[u8], usize> = HashMap::default();
        let mut shares = Vec::new();
        for string in strings {
            let ngrams = string.windows(n).map(|ngram| {
                let next = numbers.len();
                *numbers.entry(ngram).or_insert(next)
            });
            let total = ngrams.len() as f64;
            let counts = ngrams.sorted_unstable().dedup_with_count();
            shares.push(counts.map(|(count, ngram)| (ngram, count as f64 / total)).collect());
        }
        Self { shares, vocabulary: numbers.len() }
    }
}

impl Measure<1> for SubsMatch {
    type Batch = (Lanes<usize>, Vec<Lanes<f64>>);

    fn lengths(&self) -> Vec<usize> {
        self.shares.iter().map(Vec::len).collect()
    }

    fn batch(&self, members: Lanes<usize>) -> Self::Batch {
        let mut dense = vec![[0.0; LANES]; self.vocabulary];
        for (lane, member) in members.into_iter().enumerate() {
            for &(ngram, share) in &self.shares[member] {
                dense[ngram][lane] = share;
            }
        }
        (members, dense)
    }

    /// As shares sum to one, 1 - ½ Σ|p - q| is Σ min(p, q).
    #[inline(always)]
    fn compare(&self, one: usize, (members, dense): &mut Self::Batch) -> Lanes<[f64; 1]> {
        let mut overlap = [0.0; LANES];
        for &(ngram, share) in &self.shares[one] {
            for (sum, other) in overlap.iter_mut().zip(dense[ngram]) {
                *sum += share.min(other);
            }
        }
        let defined = |l: usize| !self.shares[one].is_empty() && !self.shares[members[l]].is_empty();
        std::array::from_fn(|l| [if defined(l) { overlap[l].min(1.0) } else { f64::NAN }])
    }
}
