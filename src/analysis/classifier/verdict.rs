//! The scores that every classifier reports, and what may be concluded from them.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::Evaluation;
use crate::dataset::LeftOut;
use crate::error::quoted;
use crate::learn::Class;
use crate::learn::permutation::{Design, PermutationTest, groups_with_one_label};
use crate::learn::score::{self, Confusion};

pub(super) const SIGNIFICANCE: f64 = 0.05;
pub(super) const NEW_ROWS: &str = "new rows";

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Verdict {
    pub n: usize,
    pub right: usize,
    /// On groups that took no part in any choice made from labels.
    pub accuracy: f64,
    /// The mean of the classes' recalls. Chance is one over the number of classes.
    pub balanced_accuracy: f64,
    /// 95%, for `accuracy`.
    #[schema(value_type = Vec<f64>)]
    pub interval: [f64; 2],
    /// Of `balanced_accuracy`. Null with no permutations.
    pub p_value: Option<f64>,
    pub permutations: usize,
    pub verdict: Conclusion,
    /// New people, new stimuli, both, or only new rows.
    pub generalises_to: String,
    pub permutation_test: TestDesign,
    /// The accuracies of simpler rules.
    pub baselines: IndexMap<String, f64>,
    pub confusion: Confusion,
    pub left_out: LeftOut,
    /// What a reader should know before trusting the figures.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(super) predictions: Vec<Class>,
    #[serde(skip)]
    pub(super) shuffled_scores: Vec<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    AboveChance,
    NoEvidence,
    /// There were no permutations, or the design allows no p-value as low as 0.05.
    NotTested,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct TestDesign {
    pub design: Design,
    /// Whether labels were kept inside the given folds.
    pub within_folds: bool,
    /// Whether every possible labelling was tried.
    pub exact: bool,
    pub smallest_p: Option<f64>,
}

impl Evaluation {
    /// `predictions` are the cross-validated answers for the true labels, and `shuffled_scores` the balanced
    /// accuracies for the rest of the test's labellings.
    pub fn verdict(&self, test: &PermutationTest, predictions: Vec<Class>, shuffled_scores: Vec<f64>) -> Verdict {
        let truth = &self.study.labels;
        let balanced_accuracy = score::balanced_accuracy(truth, &predictions);
        let p_value = test.p_value(&[&[balanced_accuracy], &shuffled_scores[..]].concat());
        let confusion = Confusion::new(&self.classes, truth, &predictions);
        let largest_class: usize = confusion.counts.iter().map(|row| row.iter().sum()).max().unwrap_or(0);
        let smallest_p = test.smallest_p();
        Verdict {
            n: truth.len(),
            right: score::right(truth, &predictions),
            accuracy: score::accuracy(truth, &predictions),
            balanced_accuracy,
            interval: score::interval(&self.study, &predictions),
            p_value,
            permutations: test.permutations(),
            verdict: match (p_value, smallest_p) {
                (Some(p), _) if p <= SIGNIFICANCE => Conclusion::AboveChance,
                (_, Some(smallest)) if smallest <= SIGNIFICANCE => Conclusion::NoEvidence,
                _ => Conclusion::NotTested,
            },
            generalises_to: self.generalises_to(),
            permutation_test: TestDesign {
                design: test.design,
                within_folds: test.within_folds,
                exact: test.exact,
                smallest_p,
            },
            baselines: [("majority".into(), largest_class as f64 / truth.len() as f64)].into(),
            confusion,
            left_out: self.left_out.clone(),
            notes: self.notes(test),
            predictions,
            shuffled_scores,
        }
    }

    fn generalises_to(&self) -> String {
        let groups = self.group.as_ref().map(|_| format!("new {}", self.groups_noun()));
        match (groups, &self.study.held_out_stimuli) {
            (Some(groups), Some(_)) if groups != "new stimuli" => format!("{groups} and new stimuli"),
            (Some(groups), _) => groups,
            (None, Some(_)) => "new stimuli".into(),
            (None, None) => NEW_ROWS.into(),
        }
    }

    fn notes(&self, test: &PermutationTest) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(stimuli) = self.stimuli.as_ref().filter(|_| self.rests_on_stimuli()) {
            notes.push(format!(
                "Each stimulus has one label and was seen in training, so the finding is about these {} stimuli alone: \
                 the model may simply recognise them. A claim about the classes needs `hold_out_stimuli`, with four or \
                 more stimuli in each.",
                stimuli.levels
            ));
        }
        if self.group.is_none() {
            notes.push(format!(
                "No groups were held out, so the accuracy holds only for new {} from the same sources. If several come \
                 from one person, name that column as `group`.",
                self.noun
            ));
        }
        let worded = self.classes.iter().filter(|name| name.chars().any(char::is_alphabetic));
        if let Some(twin) = worded.duplicates_by(|name| crate::dataset::simplified(name)).next() {
            notes.push(format!(
                "The class {} differs from another only in case or punctuation. If they are one, correct the file.",
                quoted(twin)
            ));
        }
        if test.design == Design::Mixed && test.smallest_p().is_some() {
            let count = groups_with_one_label(&self.study);
            notes.push(format!(
                "{count} of {} groups have one label only, and cannot contribute to the p-value.",
                self.study.groups.levels
            ));
        }
        match test.smallest_p() {
            None => notes.push(
                "There is no p-value, as no permutations were run. Ask for them with `permutations`: 199.".into(),
            ),
            Some(smallest) if smallest > SIGNIFICANCE => notes.push(format!(
                "The p-value cannot fall below {smallest:.3}: {}.",
                if test.exact { "the design allows too few labellings" } else { "ask for more `permutations`" }
            )),
            Some(_) => {}
        }
        notes
    }
}
