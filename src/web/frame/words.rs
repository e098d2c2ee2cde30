//! Names and numbers as people read them.

use itertools::Itertools;
use maud::{Html, html};

use crate::error::Error;
use crate::words::percent;
pub use crate::words::{counted, number};

const SPELLINGS: [(&str, &str); 22] = [
    ("svm", "SVM"),
    ("roi", "regions of interest"),
    ("ari", "adjusted Rand index"),
    ("rbf", "RBF"),
    ("dtw", "DTW"),
    ("dbscan", "DBSCAN"),
    ("ivt", "I-VT"),
    ("idt", "I-DT"),
    ("rmhc", "RMHC"),
    ("ga", "GA"),
    ("hog", "HOG"),
    ("lbp", "LBP"),
    ("tfidf", "TF-IDF"),
    ("ngram", "n-gram"),
    ("ngrams", "n-grams"),
    ("ms", "(ms)"),
    ("px", "(px)"),
    ("cm", "(cm)"),
    ("hz", "(Hz)"),
    ("c", "C"),
    ("gaussian", "Gaussian"),
    ("markov", "Markov"),
];

const TITLES: [(&str, &str); 9] = [
    ("p_value", "p-value"),
    ("k_means", "k-means"),
    ("k_medoids", "k-medoids"),
    ("dollar_one", "$1"),
    ("dollar_n", "$N"),
    ("dollar_p", "$P"),
    ("dollar_q", "$Q"),
    ("n_protractor", "$N-Protractor"),
    ("one_cent", "1¢"),
];

/// `min_duration_ms` as "Min duration (ms)".
pub fn title(name: &str) -> String {
    if let Some((_, title)) = TITLES.iter().find(|(own, _)| *own == name) {
        return (*title).into();
    }
    let spelt = |word| SPELLINGS.iter().find(|(own, _)| own == &word).map_or(word, |(_, spelling)| *spelling);
    let words = name.split('_').map(spelt).join(" ");
    // A lone letter is a symbol, whose case matters.
    if words.len() == 1 { words } else { capitalised(&words) }
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// An error's detail, where it is plain which parameter it is about.
pub fn without_parameter(error: &Error) -> String {
    let prefix = format!("`{}`: ", error.parameter.as_deref().unwrap_or_default());
    capitalised(error.detail.strip_prefix(&prefix).unwrap_or(&error.detail))
}

/// Text in which backticks mark code.
pub fn prose(text: &str) -> Html {
    html! {
        @if text.matches('`').count() % 2 == 1 { (text) } @else {
            @for (index, part) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        }
    }
}

/// A result's number, as a percentage if its name says that it is a share.
pub fn measure(name: &str, value: f64) -> String {
    let is_share = ["accuracy", "error", "reduction", "loss", "baselines"].iter().any(|ending| name.ends_with(ending));
    if is_share && value.abs() <= 1.0 { percent(value) } else { number(value) }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", 1000.0 * seconds),
        ..10.0 => format!("{seconds:.1} s"),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
