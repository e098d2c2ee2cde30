//! A verdict in pictures.

use super::{Evaluation, Verdict};
use crate::figure::{Axis, Colour, Figure, Layer, Panel};
use crate::words::percent;

const BINS: f64 = 30.0;

impl Evaluation {
    pub(super) fn confusion_figure(&self, verdict: &Verdict) -> Figure {
        let title = format!("{} of {} {} right, for {}", verdict.right, verdict.n, self.noun, verdict.generalises_to);
        Figure::confusion(title, &self.classes, &verdict.confusion.counts)
    }
}

impl Verdict {
    pub(super) fn accuracy_figure(&self) -> Figure {
        let names = std::iter::once("model".into()).chain(self.baselines.keys().map(|name| name.replace('_', " ")));
        let rows = || std::iter::once(self.accuracy).chain(self.baselines.values().copied());
        let [low, high] = self.interval;
        let panel = Panel::new(Axis::linear("Accuracy").percent().range(0.0, 1.0), Axis::categories("", names))
            .with_all(rows().zip(0..).map(|(accuracy, row)| {
                let bar = Layer::rectangles([[0.0, f64::from(row) - 0.3, accuracy, f64::from(row) + 0.3]]);
                bar.labels([percent(accuracy)]).colour(if row == 0 { Colour::Series(0) } else { Colour::Grey })
            }))
            .with(Layer::intervals([[0.0, low, high]]).colour(Colour::Ink).named("95% interval"))
            .with(Layer::vertical(1.0 / self.confusion.classes.len() as f64).colour(Colour::Accent).named("Chance"));
        Figure::new(format!("Accuracy for {}, beside simpler rules", self.generalises_to), panel)
    }

    pub(super) fn permutations_figure(&self) -> Figure {
        let scores = &self.shuffled_scores;
        let (low, high) =
            scores.iter().fold((1.0_f64, 0.0_f64), |(low, high), &score| (low.min(score), high.max(score)));
        // A whole number of cases to a bin, or some bins would catch two attainable scores and others one.
        let width = ((high - low) / BINS * self.n as f64).ceil().max(1.0) / self.n as f64;
        let start = low - 0.5 / self.n as f64;
        let mut counts = vec![0.0; ((high - start) / width) as usize + 1];
        scores.iter().for_each(|score| counts[((score - start) / width) as usize] += 1.0);
        let bars = counts
            .into_iter()
            .zip(0..)
            .map(|(count, bin)| [start + f64::from(bin) * width, 0.0, start + f64::from(bin + 1) * width, count]);
        let panel = Panel::new(
            Axis::linear("Balanced accuracy").percent().range(0.0, 1.0),
            Axis::linear("Shuffles").whole().from_zero(),
        )
        .with(Layer::rectangles(bars).colour(Colour::Grey).named("Shuffled labels"))
        .with(
            Layer::vertical(self.balanced_accuracy)
                .colour(Colour::Accent)
                .named(format!("True labels ({})", percent(self.balanced_accuracy))),
        );
        Figure::new(format!("The true labels against {} shuffles", scores.len()), panel)
    }
}
