//! Words in titles and other short texts.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::dataset::{Column, Values};

/// The runs of letters in a text that is already in lower case.
pub fn words(lower_case: &str) -> impl Iterator<Item = &str> + Clone {
    lower_case.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty())
}

/// Applies `read` to each row's text, once for each distinct text.
pub fn map_texts(column: &Column, read: impl Fn(&str) -> f64 + Sync) -> Vec<f64> {
    match &column.values {
        Values::Numbers(_) => (0..column.rows()).map(|row| read(&column.text(row))).collect(),
        Values::Texts(texts) => {
            let by_level: Vec<f64> = texts.levels().collect_vec().into_par_iter().map(&read).collect();
            texts.codes().iter().map(|&code| by_level[code as usize]).collect()
        }
    }
}

/// How often any of the keywords occurs in each row. Repeats count, and a keyword may be a phrase.
pub fn count_keywords(column: &Column, keywords: &[String]) -> Vec<f64> {
    let keywords = keywords.iter().map(|keyword| keyword.to_lowercase()).collect_vec();
    let mut by_first_word: HashMap<&str, Vec<Vec<&str>>> = HashMap::default();
    for phrase in keywords.iter().map(|keyword| words(keyword).collect_vec()).unique() {
        if let Some((first, rest)) = phrase.split_first() {
            by_first_word.entry(first).or_default().push(rest.to_vec());
        }
    }
    map_texts(column, |text| {
        let text = text.to_lowercase();
        let (mut words, mut count) = (words(&text), 0);
        while let Some(word) = words.next() {
            let follows = |rest: &&Vec<&str>| words.clone().take(rest.len()).eq(rest.iter().copied());
            count += by_first_word.get(word).map_or(0, |rests| rests.iter().filter(follows).count());
        }
        count as f64
    })
}

/// Each word of the text with its count, scaled to unit length.
///
/// The length is the text's own, so a row's values owe nothing to any other row.
pub fn weighted_words(text: &str) -> Vec<(String, f32)> {
    let text = text.to_lowercase();
    let counts = words(&text).sorted_unstable().dedup_with_count().collect_vec();
    let length = (counts.iter().map(|(count, _)| count * count).sum::<usize>() as f32).sqrt();
    counts.into_iter().map(|(count, word)| (word.into(), count as f32 / length)).collect()
}
