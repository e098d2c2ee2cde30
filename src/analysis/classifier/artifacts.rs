//! The tables and figures that every classifier has.

use super::{Evaluation, Verdict};
use crate::analysis::Artifact;
use crate::dataset::Column;
use crate::dataset::csv::{Cell, Csv};
use crate::row;

/// Columns of `predictions.csv` that only the analysis knows, with a value for each of the study's rows.
#[derive(Debug, Default)]
pub struct Extra {
    /// What identifies a case: `id` first.
    pub before: Vec<Column>,
    /// Such as scores.
    pub after: Vec<Column>,
}

impl Evaluation {
    pub fn artifacts(&self, verdict: &Verdict, extra: &Extra) -> Vec<Artifact> {
        let mut confusion = Csv::new(std::iter::once("truth").chain(self.classes.iter().map(String::as_str)));
        for (class, counts) in self.classes.iter().zip(&verdict.confusion.counts) {
            confusion.row(std::iter::once(class.into()).chain(counts.iter().map(|&count| count.into())));
        }
        let mut artifacts = vec![
            Artifact::figure(
                "accuracy",
                "The accuracy and its interval, beside the baselines.",
                verdict.accuracy_figure(),
            ),
            Artifact::figure("confusion", "Which classes are taken for which.", self.confusion_figure(verdict)),
            Artifact::csv("confusion", "Counts of each true class (rows) by predicted class (columns).", confusion),
            Artifact::csv("predictions", "Every case's cross-validated answer.", self.predictions(verdict, extra)),
        ];
        if !verdict.shuffled_scores.is_empty() {
            let mut scores = Csv::new(["labels", "balanced_accuracy"]);
            row!(scores, "true", verdict.balanced_accuracy);
            verdict.shuffled_scores.iter().for_each(|&score| row!(scores, "shuffled", score));
            let caption = "The score with the true labels and with each shuffle.";
            artifacts.push(Artifact::figure("permutations", caption, verdict.permutations_figure()));
            artifacts.push(Artifact::csv("permutations", caption, scores));
        }
        artifacts
    }

    fn predictions(&self, verdict: &Verdict, Extra { before, after }: &Extra) -> Csv {
        let own = ["group", "fold", "label", "predicted", "right"];
        let [first, last] = [before, after].map(|columns| columns.iter().map(|column| column.name.as_str()));
        let mut csv = Csv::new(first.chain(own).chain(last));
        for (row, (&truth, &guess)) in self.study.labels.iter().zip(&verdict.predictions).enumerate() {
            let group = self.group.as_ref().map_or("", |(_, names)| &names[self.study.groups.of_row[row]]);
            let [label, predicted] = [truth, guess].map(|class| Cell::from(&self.classes[usize::from(class)]));
            let own = [group.into(), self.splits.folds.of_row[row].into(), label, predicted, (truth == guess).into()];
            let [first, last] =
                [before, after].map(|columns| columns.iter().map(move |column| column.text(row).into()));
            csv.row(first.chain(own).chain(last));
        }
        csv
    }
}
