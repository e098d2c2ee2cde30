//! `document_type`: what is being read, or done, from windows of fixations.

mod by_person;
mod example;
mod figures;
mod machine;
mod timeline;
mod windows;

use itertools::Itertools;
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::classifier::{Cases, Evaluation, Extra, Validation, Verdict};
use super::{Analysis, Artifact, Cost, Example, Output};
use crate::dataset::{Dataset, Kind};
use crate::error::{Error, Result};
use crate::gaze::viewing::{Frame, Selection, Viewing};
use crate::gaze::window::{FEWEST_FIXATIONS, FeatureSet};
use crate::json::{self, Object};
use crate::learn::score;
use crate::progress::Progress;
use crate::words::percent;
use by_person::{Basis, ParticipantScore, UserDependent};
use machine::{Learner, Trained};
use windows::Windows;

/// The default step grows until there are about this many windows at most.
const USUAL_MOST_WINDOWS: usize = 2000;
const MOST_FOLDS: usize = 200;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = DocumentTypeParams)]
pub struct DocumentType {
    /// Fixations in a window. A shorter recording is one window.
    #[schema(minimum = 3)]
    window: usize,
    /// Fixations from one window's start to the next. By default a quarter of a window, or more on very long recordings.
    #[schema(minimum = 1)]
    step: Option<usize>,
    /// `kunze` is the published set, and `extended` adds to it.
    features: FeatureSet,
    /// The SVM's cost of an error in training.
    c: f64,
    #[serde(flatten)]
    validation: Validation,
    #[serde(flatten)]
    selection: Selection,
}

impl Default for DocumentType {
    fn default() -> Self {
        Self {
            window: 200,
            step: None,
            features: FeatureSet::default(),
            c: 1.0,
            validation: Validation::default(),
            selection: Selection::default(),
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = DocumentTypeResult)]
pub struct Outcome {
    /// Counted in windows.
    #[serde(flatten)]
    verdict: Verdict,
    recordings: usize,
    /// Of recordings, each taking the commonest class of its windows.
    vote_accuracy: f64,
    /// Of windows, with a model of the same person. Null if no person's data allows one.
    user_dependent_accuracy: Option<f64>,
    user_dependent_basis: Option<Basis>,
    /// The windows that `user_dependent_accuracy` was measured on.
    user_dependent_windows: usize,
    by_participant: Vec<ParticipantScore>,
    frame: Frame,
}

impl Analysis for DocumentType {
    const NAME: &'static str = "document_type";
    const SUMMARY: &'static str = "What kind of document is being read, or what activity is going on?";
    const KINDS: &'static [Kind] = &[Kind::Fixations, Kind::Samples];
    const MAIN: &'static [&'static str] = &["label", "window", "features"];

    type Outcome = Outcome;

    fn plan(&mut self, dataset: &Dataset) -> Result<Cost> {
        let viewing = Viewing::new(dataset, &self.selection)?;
        let (windows, evaluation) = self.settle(&viewing)?;
        let (n, splits) = (windows.all.len() as f64, evaluation.splits.outer.len() as f64);
        // One fit takes some n² steps in all for two classes, and its pairs take about as many for more.
        let work = splits * (3e-9 * n * n + 5e-7 * n);
        let permutations = self.validation.settle_permutations(work)? as f64;
        Ok(Cost {
            bytes: 24.0 * n * n + 4000.0 * n + 6.0 * n * permutations,
            seconds: work * (permutations + 8.0) + 1e-6 * n * self.window.min(viewing.fixations()) as f64,
            size: format!("{n} windows in {splits} splits"),
            advice: "Raise `step`, or lower `folds` or `permutations`.",
        })
    }

    fn run(&self, dataset: &Dataset, progress: &Progress) -> Result<Output<Outcome>> {
        let viewing = Viewing::new(dataset, &self.selection)?;
        let (windows, evaluation) = self.clone().settle(&viewing)?;
        progress.stage("features", 0.0..0.05, windows.all.len());
        let (names, features) = windows.features(self.features, progress)?;
        let (study, test) = (&evaluation.study, evaluation.permutation_test(&self.validation));
        let learner = Learner::new(study.classes, self.c, &self.validation, progress);

        progress.stage("cross-validation", 0.05..0.9, evaluation.splits.outer.len() * test.labellings.len());
        let mut answers = learner.cross_validate(features.view(), &evaluation.splits, &test.labellings)?;
        let shuffled = answers.iter().zip(&test.labellings).skip(1);
        let shuffled_scores = shuffled.map(|(guesses, labels)| score::balanced_accuracy(labels, guesses)).collect();
        let predictions = answers.swap_remove(0);
        let mut verdict = evaluation.verdict(&test, predictions.clone(), shuffled_scores);
        verdict.left_out.merge(&viewing.left_out);
        verdict.left_out.add("recordings_too_short", windows.too_short);

        progress.stage("baselines", 0.9..1.0, 2 * evaluation.splits.outer.len());
        let lengths =
            Array2::from_shape_fn((study.rows(), 1), |(row, _)| (windows.path(row).fixations.len() as f64).ln());
        let mut simpler = vec![("fixation_count", lengths.view())];
        simpler.extend(
            (self.features != FeatureSet::Kunze)
                .then(|| ("kunze", features.view().split_at(Axis(1), FeatureSet::KUNZE_COUNT).0)),
        );
        for (name, features) in simpler {
            let guesses = learner.cross_validate(features, &evaluation.splits, &test.labellings[..1])?;
            verdict.baselines.insert(name.into(), score::accuracy(&study.labels, &guesses[0]));
        }
        let votes = by_person::votes(study, &predictions);
        let own = UserDependent::new(&windows, features.view(), &study.labels, &learner)?;
        let outcome = Outcome {
            recordings: votes.len(),
            vote_accuracy: votes.iter().filter(|vote| vote.is_right()).count() as f64 / votes.len() as f64,
            user_dependent_accuracy: own.accuracy(0..study.rows()),
            user_dependent_basis: own.basis,
            user_dependent_windows: own.hits.iter().flatten().count(),
            by_participant: by_person::scores(&windows, &study.labels, &predictions, &votes, &own),
            frame: viewing.frame,
            verdict,
        };

        let mut artifacts =
            evaluation.artifacts(&outcome.verdict, &Extra { before: windows.columns(), after: Vec::new() });
        let telling = figures::features(&names, features.view(), &study.labels, &outcome.verdict.confusion);
        artifacts.insert(
            2,
            Artifact::figure(
                "features",
                "The features that best part the classes, and the two most confused.",
                telling,
            ),
        );
        artifacts.extend([
            Artifact::figure(
                "participants",
                "Each participant's accuracy.",
                figures::participants(&outcome.by_participant),
            ),
            Artifact::csv("features", "Every window's features.", windows.to_csv(&evaluation, &names, features.view())),
            Artifact::csv(
                "participants",
                "Each participant's accuracy.",
                by_person::scores_csv(&outcome.by_participant),
            ),
            Artifact::csv(
                "votes",
                "Each recording's class by its windows' vote.",
                by_person::votes_csv(&votes, &windows, &evaluation.classes),
            ),
        ]);
        let mut finding = evaluation.finding(&outcome.verdict);
        finding.sentence += &format!(" By their windows' vote, {} of recordings were.", percent(outcome.vote_accuracy));
        finding.figures.shift_insert(1, "vote_accuracy".into(), outcome.vote_accuracy);
        let methods = self.methods(&viewing, &evaluation, &outcome, names.len());
        let trained = learner.train(features.view(), &study.labels, &names, evaluation.classes.clone());
        progress.check()?;
        Ok(Output { model: Some(serde_json::to_vec(&trained)?), ..Output::new(outcome, finding, methods, artifacts) })
    }

    fn predict(&self, trained_on: &Dataset, model: &[u8], new: &Dataset, progress: &Progress) -> Result<Object> {
        let trained: Trained = serde_json::from_slice(model)?;
        let viewing = Viewing::new(trained_on, &self.selection)?.extended_to(new, &self.selection)?;
        let windows = Windows::new(&viewing, self.window, self.step.unwrap_or(self.window).min(self.window))?;
        let (names, features) = windows.features(self.features, progress)?;
        let classes = trained.predict(&names, features.view())?;
        json::object(&timeline::Prediction::new(&windows, &classes, &trained.classes))
    }

    fn example() -> Example {
        example::simulated()
    }
}

impl DocumentType {
    /// Fills in the defaults, and gives the labelled windows with their study.
    fn settle<'a>(&mut self, viewing: &'a Viewing<'a>) -> Result<(Windows<'a>, Evaluation)> {
        if self.window < FEWEST_FIXATIONS {
            return Err(Error::parameter("window", format!("a window needs at least {FEWEST_FIXATIONS} fixations.")));
        }
        if !(1e-6..=1e6).contains(&self.c) {
            return Err(Error::parameter("c", "give a number from 0.000001 to 1000000."));
        }
        let step = *self.step.get_or_insert(self.window.div_ceil(4).max(viewing.fixations() / USUAL_MOST_WINDOWS));
        if step == 0 {
            return Err(Error::parameter("step", "it must be at least 1."));
        }
        let mut windows = Windows::new(viewing, self.window, step)?;
        let paths = windows.all.iter().map(|window| window.path).collect_vec();
        let rows = paths.iter().map(|&path| viewing.scanpaths[path].rows[0]).collect_vec();
        let cases = Cases { noun: "windows", table: &viewing.data.table, rows: &rows, recordings: Some(&paths) };
        if self.validation.folds.is_none() && self.validation.fold_column.is_none() {
            let groups = Evaluation::new(&mut self.validation.clone(), cases)?.group;
            self.validation.folds = groups.map(|(_, names)| names.len().min(MOST_FOLDS));
        }
        let evaluation = Evaluation::new(&mut self.validation, cases)?;
        self.validation.columns().try_for_each(|(parameter, name)| viewing.values(parameter, name).map(drop))?;
        windows.all = evaluation.kept.iter().map(|&window| windows.all[window].clone()).collect();
        Ok((windows, evaluation))
    }

    fn methods(&self, viewing: &Viewing, evaluation: &Evaluation, outcome: &Outcome, features: usize) -> String {
        let described = match self.features {
            FeatureSet::Kunze => "",
            FeatureSet::Extended => {
                ", extended by histograms of saccades' direction, length and turning, the scanpath's course over 1 to 16 fixations, and its rhythm"
            }
        };
        let own = outcome.user_dependent_accuracy.zip(outcome.user_dependent_basis).map(|(accuracy, basis)| {
            format!(
                " Trained on {}, the model classified {} of {} windows correctly.",
                basis.in_words(),
                percent(accuracy),
                outcome.user_dependent_windows
            )
        });
        format!(
            "{} Each recording was cut into windows of {} fixations, starting every {}; a shorter recording was one window. \
             Each window was described by {features} features: those of Kunze et al. (2013){described}. They were standardised \
             within the training folds, with undefined values set to the mean and others limited to {} standard deviations, and classified by one-vs-one SVMs with an RBF \
             kernel (C = {}, gamma = 1/{features}). By the majority vote of their held-out windows, {} of {} recordings were \
             classified correctly.{} {}",
            viewing.methods(),
            self.window,
            self.step.unwrap_or_default(),
            machine::MOST_DEVIATIONS,
            self.c,
            percent(outcome.vote_accuracy),
            outcome.recordings,
            own.unwrap_or_default(),
            evaluation.methods(&self.validation, &outcome.verdict)
        )
    }
}
