//! N-gram vectors, against a worked case and against plain counting.

use std::collections::BTreeMap;

use proptest::prelude::*;
use scanlab::gaze::ngrams::{Ngrams, Weighting};
use scanlab::learn::gram::Gram;

use super::seeded;
use crate::common::assert_close;

fn kernel(strings: &[Vec<u8>], weighting: Weighting, fitted: usize, n: usize) -> Gram {
    let (mut ngrams, mut gram) = (Ngrams::new(strings, weighting, fitted), Gram::new(strings.len()));
    ngrams.lengthen_to(n);
    ngrams.kernel(&mut gram);
    gram
}

#[test]
fn the_worked_vector_under_each_weighting() {
    // A string of one bigram is a unit vector, so its cosine with `ababc` is that bigram's entry.
    let strings =
        ["ababc", "abb", "bcc", "abc", "ab", "ba", "bc"].map(|text| text.bytes().map(|byte| byte - b'a').collect());
    for (weighting, right) in [
        (Weighting::Count, [0.816497, 0.408248, 0.408248]),
        (Weighting::Binary, [0.577350; 3]),
        (Weighting::Tfidf, [0.376480, 0.907099, 0.188240]),
    ] {
        let gram = kernel(&strings, weighting, 4, 2);
        gram.row(0)[4..7].iter().zip(right).for_each(|(got, right)| assert_close(f64::from(*got), right, 1e-6));
    }
}

fn unit_vector<'a>(string: &'a [u8], fitted: &[Vec<u8>], weighting: Weighting, n: usize) -> BTreeMap<&'a [u8], f64> {
    let mut vector = BTreeMap::new();
    string.windows(n).for_each(|ngram| *vector.entry(ngram).or_insert(0.0) += 1.0);
    for (ngram, value) in &mut vector {
        let documents = fitted.iter().filter(|other| other.windows(n).any(|own| own == *ngram)).count();
        *value = match weighting {
            Weighting::Count => *value,
            Weighting::Binary => 1.0,
            Weighting::Tfidf if documents == 0 => 0.0,
            Weighting::Tfidf => *value * (fitted.len() as f64 / documents as f64).log2(),
        };
    }
    let length = vector.values().map(|value| value * value).sum::<f64>().sqrt().max(1e-300);
    vector.into_iter().map(|(ngram, value)| (ngram, value / length)).collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn kernels_equal_plain_counting(
        strings in prop::collection::vec(prop::collection::vec(0..3_u8, 0..30), 2..90),
        weighting in prop::sample::select(vec![Weighting::Count, Weighting::Binary, Weighting::Tfidf]),
        n in 1..7_usize,
        new in 0..6_usize,
    ) {
        let fitted = &strings[..strings.len().saturating_sub(new).max(1)];
        let gram = kernel(&strings, weighting, fitted.len(), n);
        let (mut ngrams, mut rows) = (Ngrams::new(&strings, weighting, fitted.len()), Vec::new());
        ngrams.lengthen_to(n);
        ngrams.kernel_of_new(&mut rows);
        let of_new = (fitted.len()..strings.len()).flat_map(|new| &gram.row(new)[..fitted.len()]);
        prop_assert_eq!(rows, of_new.copied().collect::<Vec<_>>());
        let vectors: Vec<_> = strings.iter().map(|string| unit_vector(string, fitted, weighting, n)).collect();
        for (i, a) in vectors.iter().enumerate() {
            for (j, b) in vectors.iter().enumerate() {
                let cosine: f64 = a.iter().map(|(ngram, value)| value * b.get(ngram).unwrap_or(&0.0)).sum();
                prop_assert!((f64::from(gram.row(i)[j]) - cosine).abs() < 1e-5, "{i}, {j}: {} for {cosine}", gram.row(i)[j]);
            }
        }
    }
}
