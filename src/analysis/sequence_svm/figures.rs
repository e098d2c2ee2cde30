//! The sweep's heat maps and the top patterns.

use itertools::Itertools;

use super::outcome::SequenceOutcome;
use super::patterns::Pattern;
use super::sweep::CellScore;
use crate::figure::{Axis, Colour, ColourBar, Figure, Layer, Panel, Ramp};
use crate::words::percent;

pub fn sweep(outcome: &SequenceOutcome) -> Figure {
    let best = &outcome.best_cell.score;
    let panel = |scores: &[CellScore]| {
        let alphabets = scores.iter().map(|score| score.cell.alphabet).dedup().collect_vec();
        let ngrams = scores.iter().map(|score| score.cell.ngram).unique().collect_vec();
        let mut cells = Layer::cells(ngrams.len(), scores.iter().map(|score| score.accuracy));
        if outcome.sweep.len() <= 250 {
            cells = cells.labels(scores.iter().map(|score| format!("{:.0}", 100.0 * score.accuracy)));
        }
        let markov =
            ngrams.iter().position(|&n| n == 2).map(|column| Layer::marked(column..column + 1, 0..alphabets.len()));
        let winner = scores.iter().position(|score| score.cell == best.cell).map(|at| {
            let (row, column) = (at / ngrams.len(), at % ngrams.len());
            Layer::marked(column..column + 1, row..row + 1)
        });
        Panel::new(Axis::categories("N-gram length", &ngrams), Axis::categories("Alphabet size", &alphabets))
            .title(scores[0].cell.encoding.to_string())
            .with(cells)
            .with_all(markov.map(|layer| layer.dashed().named("Markov model (n = 2)")))
            .with_all(
                winner
                    .map(|layer| layer.colour(Colour::Accent).named(format!("Best cell ({})", percent(best.accuracy)))),
            )
    };
    Figure::grid("Accuracy by alphabet size and n-gram length", outcome.sweep.chunk_by(|a, b| a.cell.encoding == b.cell.encoding).map(panel))
        .colour_bar(ColourBar::new("Cross-validated accuracy", Ramp::Viridis).percent())
        .note(format!(
            "The best of {} cells flatters, as it is chosen on the scanpaths that it is scored on. The accuracy to report is {}.",
            outcome.sweep.len(),
            percent(outcome.verdict.accuracy)
        ))
}

pub fn ngrams(outcome: &SequenceOutcome) -> Figure {
    const TITLE: &str = "Patterns that carry the decision";
    let (patterns, classes) = (&outcome.top_ngrams, &outcome.verdict.confusion.classes);
    let name = |Pattern { cell, meaning, .. }: &Pattern| format!("{} {}: {meaning}", cell.encoding, cell.alphabet);
    let (names, rate) = (Axis::categories("", patterns.iter().map(name)), "Share of a scanpath's n-grams");
    let figure = if classes.len() <= 4 {
        let bars = |(class, name)| Layer::bars(patterns.iter().map(|pattern| pattern.rates[class])).series(class, name);
        Figure::new(
            TITLE,
            Panel::new(Axis::linear(rate).percent().from_zero(), names).with_all(classes.iter().enumerate().map(bars)),
        )
    } else {
        let rates = Layer::cells(classes.len(), patterns.iter().flat_map(|pattern| pattern.rates.values().copied()));
        Figure::new(TITLE, Panel::new(Axis::categories("Class", classes), names).with(rates))
            .colour_bar(ColourBar::new(rate, Ramp::Blues).percent())
    };
    figure.note(match patterns[..] {
        [] => "No pattern that occurs more than once has any weight in the model.",
        _ => "Each is named by its encoding and alphabet size, the most telling first. They describe the model fitted to all scanpaths, and are not tested one by one.",
    })
}
