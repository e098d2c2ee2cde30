//! Scores by recording and by participant, and with models of one person.

use itertools::Itertools;
use ndarray::{ArrayView2, Axis};
use serde::Serialize;
use utoipa::ToSchema;

use super::machine::Learner;
use super::windows::Windows;
use crate::dataset::csv::Csv;
use crate::error::Result;
use crate::learn::score::share;
use crate::learn::{Class, Study};
use crate::row;

/// A person's recordings are left out one at a time, or if they are many, in this many folds.
const MOST_FOLDS: usize = 20;

/// A recording's class by its windows.
pub struct Vote {
    first_window: usize,
    windows: usize,
    truth: Class,
    winner: Class,
    votes: usize,
}

impl Vote {
    pub fn is_right(&self) -> bool {
        self.truth == self.winner
    }
}

/// The commonest class, or on a tie the first, with its count.
pub fn commonest(classes: impl Iterator<Item = Class>) -> (Class, usize) {
    classes.counts().into_iter().max_by_key(|&(class, count)| (count, std::cmp::Reverse(class))).unwrap_or_default()
}

pub fn votes(study: &Study, predictions: &[Class]) -> Vec<Vote> {
    let vote = |rows: Vec<usize>| {
        let (winner, votes) = commonest(rows.iter().map(|&row| predictions[row]));
        Vote { first_window: rows[0], windows: rows.len(), truth: study.labels[rows[0]], winner, votes }
    };
    study.recordings.members().into_iter().map(vote).collect()
}

pub fn votes_csv(votes: &[Vote], windows: &Windows, classes: &[String]) -> Csv {
    let mut csv = Csv::new(["participant", "trial", "label", "predicted", "right", "votes", "windows"]);
    for vote in votes {
        let recording = &windows.path(vote.first_window).recording;
        let [truth, winner] = [vote.truth, vote.winner].map(|class| &classes[usize::from(class)]);
        row!(csv, &recording.participant, &recording.trial, truth, winner, vote.is_right(), vote.votes, vote.windows);
    }
    csv
}

/// What a person's own model was trained on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = UserDependentBasis)]
pub enum Basis {
    OtherRecordings,
    /// Earlier windows of the same recordings, which flatters: the model may recognise the recording itself.
    WithinRecording,
}

impl Basis {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::OtherRecordings => "the same person's other recordings",
            Self::WithinRecording => {
                "earlier windows of the same recordings that shared no fixation with those tested (within-recording)"
            }
        }
    }

    /// The ways to part one person's windows into those to train on and those to test.
    fn splits(self, windows: &Windows, rows: &[usize]) -> Vec<(Vec<bool>, Vec<usize>)> {
        let own = rows.iter().map(|&row| &windows.all[row]).collect_vec();
        let recordings = own.chunk_by(|a, b| a.path == b.path).collect_vec();
        if self == Self::OtherRecordings {
            let folds = recordings
                .iter()
                .enumerate()
                .flat_map(|(number, own)| vec![number % MOST_FOLDS; own.len()])
                .collect_vec();
            let split = |fold: usize| {
                (folds.iter().map(|own| *own != fold).collect(), folds.iter().positions(|own| *own == fold).collect())
            };
            return (0..recordings.len().min(MOST_FOLDS)).map(split).collect();
        }
        let (mut train, mut test) = (Vec::new(), Vec::new());
        for recording in recordings {
            let middle = recording[recording.len() - 1].fixations.end / 2;
            let first_tested = recording.iter().map(|window| window.fixations.start).find(|start| *start >= middle);
            let border = first_tested.unwrap_or(recording[recording.len() - 1].fixations.start);
            let can_train = recording[0].fixations.end <= border;
            for window in recording {
                test.extend((can_train && window.fixations.start >= border).then_some(train.len()));
                train.push(!can_train || window.fixations.end <= border);
            }
        }
        vec![(train, test)]
    }
}

pub struct UserDependent {
    pub basis: Option<Basis>,
    /// For each window that could be tested, whether it was classified rightly.
    pub hits: Vec<Option<bool>>,
}

/// Each participant's windows, which stand together.
fn people(windows: &Windows) -> Vec<Vec<usize>> {
    let rows = (0..windows.all.len()).collect_vec();
    let participant = |row: usize| &windows.path(row).recording.participant;
    rows.chunk_by(|&a, &b| participant(a) == participant(b)).map(<[_]>::to_vec).collect()
}

impl UserDependent {
    pub fn new(windows: &Windows, features: ArrayView2<f64>, labels: &[Class], learner: &Learner) -> Result<Self> {
        let mut hits = vec![None; labels.len()];
        for basis in [Basis::OtherRecordings, Basis::WithinRecording] {
            for rows in people(windows) {
                let own_features = features.select(Axis(0), &rows);
                let own_labels = [rows.iter().map(|&row| labels[row]).collect_vec()];
                for (train, mut test) in basis.splits(windows, &rows) {
                    // A model must know the class, and another to take it for.
                    let known = own_labels[0]
                        .iter()
                        .zip(&train)
                        .filter(|(_, trains)| **trains)
                        .map(|(class, _)| class)
                        .counts();
                    test.retain(|&row| known.len() > 1 && known.contains_key(&own_labels[0][row]));
                    if !test.is_empty() {
                        let guesses = learner.answers(own_features.view(), &train, &test, &own_labels)?;
                        test.iter()
                            .zip(&guesses[0])
                            .for_each(|(&row, &guess)| hits[rows[row]] = Some(guess == labels[rows[row]]));
                    }
                }
            }
            if hits.iter().any(Option::is_some) {
                return Ok(Self { basis: Some(basis), hits });
            }
        }
        Ok(Self { basis: None, hits })
    }

    pub fn accuracy(&self, rows: impl Iterator<Item = usize> + Clone) -> Option<f64> {
        let tested = rows.filter_map(|row| self.hits[row]);
        share(tested.clone().filter(|hit| *hit).count(), tested.count())
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ParticipantScore {
    pub participant: String,
    pub windows: usize,
    pub right: usize,
    pub accuracy: f64,
    pub recordings: usize,
    pub vote_accuracy: f64,
    pub user_dependent_accuracy: Option<f64>,
}

pub fn scores(
    windows: &Windows,
    labels: &[Class],
    predictions: &[Class],
    votes: &[Vote],
    own: &UserDependent,
) -> Vec<ParticipantScore> {
    let participant = |row: usize| &windows.path(row).recording.participant;
    let votes = votes.iter().into_group_map_by(|vote| participant(vote.first_window));
    let score = |rows: Vec<usize>| {
        let (right, votes) =
            (rows.iter().filter(|&&row| labels[row] == predictions[row]).count(), &votes[participant(rows[0])]);
        ParticipantScore {
            participant: participant(rows[0]).clone(),
            windows: rows.len(),
            right,
            accuracy: right as f64 / rows.len() as f64,
            recordings: votes.len(),
            vote_accuracy: votes.iter().filter(|vote| vote.is_right()).count() as f64 / votes.len() as f64,
            user_dependent_accuracy: own.accuracy(rows.into_iter()),
        }
    };
    people(windows).into_iter().map(score).collect()
}

pub fn scores_csv(scores: &[ParticipantScore]) -> Csv {
    let mut csv =
        Csv::new(["participant", "windows", "accuracy", "recordings", "vote_accuracy", "user_dependent_accuracy"]);
    for own in scores {
        row!(
            csv,
            &own.participant,
            own.windows,
            own.accuracy,
            own.recordings,
            own.vote_accuracy,
            own.user_dependent_accuracy
        );
    }
    csv
}
