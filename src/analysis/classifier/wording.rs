//! A verdict in words: the finding, and the sentences of a methods paragraph.

use itertools::Itertools;

use super::verdict::{Conclusion, NEW_ROWS};
use super::{Evaluation, Validation, Verdict};
use crate::analysis::Finding;
use crate::dataset::{LeftOut, simplified};
use crate::learn::one_vs_one::ClassWeight;
use crate::learn::permutation::Design;
use crate::learn::splits::STIMULUS_FOLDS;
use crate::words::{listed, p_equals, percent, whole};

/// An effect is slight if it covers less than this share of the way from chance to no errors.
const SLIGHT: f64 = 0.2;

impl Evaluation {
    pub(super) fn groups_noun(&self) -> String {
        match self.group.as_ref().map(|(column, _)| (column, simplified(column))) {
            Some((_, name)) if ["participant", "person", "subject"].contains(&name.as_str()) => "people".into(),
            Some((_, name)) if name == "stimulus" => "stimuli".into(),
            Some((column, _)) => format!("{column} groups"),
            None if self.study.held_out_stimuli.is_some() => "stimuli".into(),
            None if self.study.recordings.levels < self.study.rows() => "recordings".into(),
            None => self.noun.into(),
        }
    }

    fn classes_in_words(&self) -> String {
        match &self.classes[..] {
            few if few.len() <= 4 => listed(few),
            many => format!("the {} classes of {}", many.len(), self.label),
        }
    }

    pub fn finding(&self, verdict: &Verdict) -> Finding {
        let (classes, [low, high]) = (self.classes_in_words(), verdict.interval.map(percent));
        let scores = format!(
            "{} of {} were classified correctly {} (95% interval {low} to {high}; always guessing the commonest class gets {}",
            percent(verdict.accuracy),
            self.noun,
            if verdict.generalises_to == NEW_ROWS {
                "when held out".into()
            } else {
                format!("for {}", verdict.generalises_to)
            },
            percent(verdict.baselines["majority"])
        );
        let tested = verdict.p_value.map(|value| format!("; {}", p_equals(value))).unwrap_or_default();
        let limit = if self.rests_on_stimuli() { ", for these stimuli alone" } else { "" };
        let untested = if verdict.p_value.is_some() {
            "cannot be tested with so few relabellings"
        } else {
            "was not tested against chance"
        };
        let chance = 1.0 / self.classes.len() as f64;
        let slight = verdict.balanced_accuracy - chance < SLIGHT * (1.0 - chance);
        let sentence = match verdict.verdict {
            Conclusion::AboveChance if slight => {
                format!(
                    "The data barely tell {classes} apart{limit}, and the model is little better than guessing: {scores}{tested})."
                )
            }
            Conclusion::NotTested if slight => {
                format!("The model is little or no better than guessing, and {untested}: {scores}{tested}).")
            }
            Conclusion::AboveChance => format!("The data tell {classes} apart{limit}: {scores}{tested})."),
            Conclusion::NoEvidence => {
                format!("There is no evidence that the data tell {classes} apart: {scores}{tested}).")
            }
            Conclusion::NotTested => {
                format!("Whether the data tell {classes} apart {untested}: {scores}{tested}).")
            }
        };
        let figures = [
            ("accuracy", verdict.accuracy),
            ("balanced_accuracy", verdict.balanced_accuracy),
            ("p_value", verdict.p_value.unwrap_or(f64::NAN)),
            ("n", verdict.n as f64),
        ];
        Finding::new(sentence, figures)
    }

    /// How the model was validated and tested, and what came of it: the end of a methods paragraph.
    pub fn methods(&self, validation: &Validation, verdict: &Verdict) -> String {
        let (groups, folds) = (self.groups_noun(), self.splits.folds.levels);
        let weights = match validation.class_weight {
            ClassWeight::Balanced => "Classes were weighted inversely to their frequency in training. ",
            ClassWeight::None => "",
        };
        let dealt = match &validation.fold_column {
            Some(column) => format!("given by the column \"{column}\""),
            None => format!("dealt at random, blind to the labels (seed {})", self.seed),
        };
        let stimuli = match self.study.crossed_stimuli() {
            Some(stimuli) => format!(
                ", crossed with {} folds of the {} stimuli, so that neither the group nor the stimulus of a test case was seen in training",
                STIMULUS_FOLDS.min(stimuli.levels),
                stimuli.levels
            ),
            None => String::new(),
        };
        let [low, high] = verdict.interval.map(percent);
        let baselines = verdict
            .baselines
            .iter()
            .map(|(name, accuracy)| format!("{} {}", name.replace('_', " "), percent(*accuracy)));
        // The gaze analyses have said what became of single fixations.
        let cases = verdict.left_out.0.clone().into_iter().filter(|(reason, _)| !reason.starts_with("fixations_"));
        let left_out = Some(LeftOut(cases.collect())).filter(|cases| cases.total() > 0);
        let left_out = left_out.map(|cases| format!("Some cases were left out ({cases}). ")).unwrap_or_default();
        format!(
            "{left_out}{weights}Accuracy was estimated by {folds}-fold cross-validation over {} {groups}, with folds {dealt}{stimuli}. \
             Every choice made from labels was made within the training folds. {} of {} {} were classified correctly \
             ({}; 95% Wilson interval {low} to {high}, with its variance from a jackknife over {groups}, doubled for the \
             overlap of training sets; balanced accuracy {}; baselines: {}). {}{}",
            whole(self.study.groups.levels as f64),
            whole(verdict.right as f64),
            whole(verdict.n as f64),
            self.noun,
            percent(verdict.accuracy),
            percent(verdict.balanced_accuracy),
            baselines.format(", "),
            self.test_in_words(verdict),
            if self.rests_on_stimuli() {
                "Stimuli were not held out, so the result concerns these stimuli alone. "
            } else {
                ""
            },
        )
    }

    fn test_in_words(&self, verdict: &Verdict) -> String {
        let Some(p_value) = verdict.p_value else { return "No permutation test was run. ".into() };
        let (test, groups) = (&verdict.permutation_test, self.groups_noun());
        let shuffled = match test.design {
            Design::BetweenGroups => format!("among {groups}"),
            Design::WithinGroups | Design::Mixed => format!("within {groups}"),
            Design::BetweenStimuli => "among stimuli".into(),
            Design::BetweenGroupsAndStimuli => {
                format!("among {groups} and, separately, among stimuli, taking the larger p-value")
            }
        };
        format!(
            "Balanced accuracy was tested by repeating the whole procedure on {} relabellings, shuffled {shuffled}{} \
             (Ojala and Garriga, 2010): {}. ",
            if test.exact { format!("all {} other", verdict.permutations) } else { verdict.permutations.to_string() },
            if test.within_folds { " within each fold" } else { "" },
            p_equals(p_value)
        )
    }
}
