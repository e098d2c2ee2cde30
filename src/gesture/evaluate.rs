//! Held-out errors of selection methods. Every method sees the same splits, and only their training part.

use std::ops::Range;

use itertools::{Itertools, iproduct};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::recognizer::{Kind, Recognizer, Rotation};
use super::rotation::Tuner;
use super::select::{Method, Selection, Selector};
use super::stream;
use super::table::{Queries, Table};
use super::training::Training;
use crate::dataset::gestures::Ink;
use crate::error::Result;
use crate::progress::Progress;

/// Random selection is the yardstick of every error reduction, and a single draw is mostly luck.
pub const RANDOM_DRAWS: usize = 10;

/// Splits that are worked on together. More would only take more memory.
pub const SPLITS_AT_ONCE: usize = 5;

/// Labelled gestures, with classes and writers numbered from zero.
pub struct Corpus<'a> {
    pub inks: Vec<&'a Ink>,
    pub labels: Vec<usize>,
    pub writers: Vec<usize>,
}

impl Corpus<'_> {
    pub fn class_count(&self) -> usize {
        self.labels.iter().max().map_or(0, |last| last + 1)
    }

    pub fn writer_count(&self) -> usize {
        self.writers.iter().max().map_or(0, |last| last + 1)
    }
}

/// How gestures are dealt into folds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = GestureSplit)]
pub enum Split {
    /// Whole writers are held out, which estimates the error for a new user.
    Participants,
    /// Each class is dealt evenly, so a writer is on both sides.
    Random,
}

pub struct Study {
    pub methods: Vec<Method>,
    pub ks: Vec<usize>,
    pub split: Split,
    pub folds: usize,
    pub repeats: usize,
    pub evaluations: usize,
    /// None to choose it within each training set.
    pub rotation: Option<Rotation>,
    pub max_train: Option<usize>,
    pub seed: u64,
}

/// A way to get templates: a method and its k, or none for the whole training set.
pub type Arm = Option<(Method, usize)>;

/// How one arm did over all splits.
pub struct Tally {
    pub arm: Arm,
    /// For each gesture, the share of its tests that went wrong.
    pub wrong: Vec<f64>,
    /// The mean number of templates, and of their bytes.
    pub templates: f64,
    pub bytes: f64,
}

impl Tally {
    pub fn error(&self) -> f64 {
        self.wrong.iter().sum::<f64>() / self.wrong.len() as f64
    }
}

/// How one recognizer did.
pub struct Tested {
    /// With the limit on rotation for a training set of everyone.
    pub recognizer: Recognizer,
    /// The full set, then each method at each k. Random selection is always among them.
    pub tallies: Vec<Tally>,
    /// The limit on rotation in each split.
    pub rotations: Vec<Rotation>,
    /// Those of `recognizer`, if the splits found them.
    floors: Vec<Vec<f32>>,
}

/// The purposes of random streams.
enum Draw {
    Folds,
    Cut,
    Rotation,
    Selection,
}

impl Study {
    /// Splits are numbered from zero, fold by fold and then repeat by repeat.
    pub fn splits(&self) -> usize {
        self.folds * self.repeats
    }

    /// The training and the test gestures of a split. The one after the last trains on everyone.
    pub fn parts(&self, corpus: &Corpus, split: usize) -> (Vec<usize>, Vec<usize>) {
        let fold_of = self.deal(corpus, split / self.folds);
        let trains = |&gesture: &usize| split == self.splits() || fold_of[gesture] != split % self.folds;
        let (mut train, test): (Vec<_>, Vec<_>) = (0..fold_of.len()).partition(trains);
        if let Some(most) = self.max_train.filter(|&most| most < train.len()) {
            // Classes take turns, so that a cut never loses a rare one.
            train.shuffle(&mut stream(self.seed, [Draw::Cut as u64, split as u64]));
            let mut turns = vec![0; corpus.class_count()];
            let turn = |gesture: usize| {
                turns[corpus.labels[gesture]] += 1;
                (turns[corpus.labels[gesture]], gesture)
            };
            train = train.into_iter().map(turn).k_smallest(most).map(|(_, gesture)| gesture).sorted().collect();
        }
        (train, test)
    }

    fn deal(&self, corpus: &Corpus, repeat: usize) -> Vec<usize> {
        let by_writer = self.split == Split::Participants;
        let mut units = (0..if by_writer { corpus.writer_count() } else { corpus.labels.len() }).collect_vec();
        units.shuffle(&mut stream(self.seed, [Draw::Folds as u64, repeat as u64]));
        if !by_writer {
            units.sort_by_key(|&gesture| corpus.labels[gesture]);
        }
        let mut fold_of = vec![0; units.len()];
        units.iter().enumerate().for_each(|(turn, &unit)| fold_of[unit] = turn % self.folds);
        if by_writer { corpus.writers.iter().map(|&writer| fold_of[writer]).collect() } else { fold_of }
    }

    fn arms(&self) -> Vec<Arm> {
        let methods = [Method::Random].into_iter().chain(self.methods.iter().copied()).unique();
        [None].into_iter().chain(iproduct!(methods, self.ks.iter().copied()).map(Some)).collect()
    }

    /// Tests one recognizer, reporting progress over `share` of the job.
    pub fn evaluate(&self, corpus: &Corpus, kind: Kind, share: Range<f64>, progress: &Progress) -> Result<Tested> {
        progress.stage("choosing the limit on rotation", share.start..share.start, 1);
        let mut rotations = self.rotations(corpus, kind, progress)?;
        let recognizer = Recognizer::new(kind, rotations.remove(self.splits()));
        let blank = |arm| Tally { arm, wrong: vec![0.0; corpus.inks.len()], templates: 0.0, bytes: 0.0 };
        let mut tallies = self.arms().into_iter().map(blank).collect_vec();

        let (mut waiting, mut floors) = ((0..self.splits()).collect_vec(), Vec::new());
        let reached = |left: usize| share.end - (share.end - share.start) * left as f64 / self.splits() as f64;
        while let Some(&first) = waiting.first() {
            let start = reached(waiting.len());
            let splits = waiting.extract_if(.., |split| rotations[*split] == rotations[first]).collect_vec();
            let end = reached(waiting.len());
            let mut table = Table::new(Recognizer::new(kind, rotations[first]), &corpus.inks);
            let prepared = if table.will_store() { start + 0.8 * (end - start) } else { start };
            progress.stage("comparing gestures", start..prepared, corpus.inks.len());
            table.prepare(progress)?;
            if self.rows_searched(splits.len()) > corpus.inks.len() {
                table.find_floors(&corpus.labels, progress)?;
            }
            progress.stage("selecting and testing", prepared..end, splits.len() * tallies.len());
            for splits in splits.chunks(SPLITS_AT_ONCE) {
                self.test_splits(corpus, &table, splits, &mut tallies, progress)?;
            }
            if table.recognizer == recognizer {
                floors = table.floors;
            }
        }
        for tally in &mut tallies {
            let tests = (self.repeats * draws(tally.arm)) as f64;
            tally.wrong.iter_mut().for_each(|wrong| *wrong /= tests);
            tally.templates /= (self.splits() * draws(tally.arm)) as f64;
            tally.bytes /= (self.splits() * draws(tally.arm)) as f64;
        }
        Ok(Tested { recognizer, tallies, rotations, floors })
    }

    /// About how many rows of gaps RMHC and GA would need without floors. GA needs a row again in each generation.
    fn rows_searched(&self, splits: usize) -> usize {
        let weight = |method: &Method| match method {
            Method::Rmhc => 1,
            Method::Ga => 8,
            _ => 0,
        };
        self.methods.iter().map(weight).sum::<usize>() * self.evaluations * self.ks.len() * splits / 2
    }

    /// The limit for each split, and last for everyone.
    fn rotations(&self, corpus: &Corpus, kind: Kind, progress: &Progress) -> Result<Vec<Rotation>> {
        if self.rotation.is_some() || !kind.turns() {
            let rotation = Recognizer::new(kind, self.rotation.unwrap_or(Rotation::Invariant)).rotation;
            return Ok(vec![rotation; self.splits() + 1]);
        }
        let tuner = Tuner::new(corpus, kind);
        let choose = |split: usize| {
            let rng = &mut stream(self.seed, [Draw::Rotation as u64, split as u64]);
            tuner.choose(&self.parts(corpus, split).0, rng, progress)
        };
        (0..=self.splits()).into_par_iter().map(choose).collect()
    }

    fn selector<'a>(&self, corpus: &Corpus, table: &'a Table, train: &[usize], split: usize) -> Selector<'a> {
        let seed = rand::Rng::r#gen(&mut stream(self.seed, [Draw::Selection as u64, split as u64]));
        Selector::new(Training::new(table, &corpus.labels, train), self.evaluations, seed)
    }

    fn test_splits(
        &self,
        corpus: &Corpus,
        table: &Table,
        splits: &[usize],
        tallies: &mut [Tally],
        progress: &Progress,
    ) -> Result<()> {
        let trial = |&split: &usize| {
            let (train, test) = self.parts(corpus, split);
            Trial {
                corpus,
                table,
                selector: self.selector(corpus, table, &train, split),
                train,
                test: table.queries(test),
            }
        };
        let trials: Vec<Trial> = splits.par_iter().map(trial).collect();
        let tasks = iproduct!(&trials, tallies.iter().map(|tally| tally.arm).enumerate()).collect_vec();
        let run = |(trial, (index, arm)): (&Trial, (usize, Arm))| Ok((index, trial.run(arm, progress)?));
        for (index, score) in tasks.into_par_iter().with_max_len(1).map(run).collect::<Result<Vec<_>>>()? {
            let tally = &mut tallies[index];
            tally.templates += score.templates as f64;
            tally.bytes += score.bytes as f64;
            score.mistaken.into_iter().for_each(|gesture| tally.wrong[gesture] += 1.0);
        }
        Ok(())
    }

    /// How many prototypes [`Self::refit`] gives.
    pub fn refit_size(&self, corpus: &Corpus, k: usize) -> usize {
        let sizes = self.parts(corpus, self.splits()).0.into_iter().counts_by(|gesture| corpus.labels[gesture]);
        sizes.into_values().map(|size| size.min(k)).sum()
    }

    /// Selects from everyone's gestures.
    pub fn refit(
        &self,
        corpus: &Corpus,
        tested: &Tested,
        method: Method,
        k: usize,
        progress: &Progress,
    ) -> Result<Selection> {
        let mut table = Table::new(tested.recognizer, &corpus.inks);
        table.floors.clone_from(&tested.floors);
        match method {
            Method::Random => {}
            // Only these ask for more gaps than there are pairs.
            Method::Swap | Method::Ga => table.prepare(progress)?,
            _ => table.keep_paths(),
        }
        let everyone = self.parts(corpus, self.splits()).0;
        self.selector(corpus, &table, &everyone, self.splits()).select(method, k, 0, progress)
    }
}

fn draws(arm: Arm) -> usize {
    if matches!(arm, Some((Method::Random, _))) { RANDOM_DRAWS } else { 1 }
}

/// One split, ready for any arm.
struct Trial<'a> {
    corpus: &'a Corpus<'a>,
    table: &'a Table<'a>,
    selector: Selector<'a>,
    train: Vec<usize>,
    test: Queries,
}

/// One arm on one split, summed over its draws.
#[derive(Default)]
struct Score {
    templates: usize,
    bytes: usize,
    mistaken: Vec<usize>,
}

impl Trial<'_> {
    fn run(&self, arm: Arm, progress: &Progress) -> Result<Score> {
        let mut score = Score::default();
        for draw in 0..draws(arm) {
            let selection = match arm {
                Some((method, k)) => self.selector.select(method, k, draw as u64, progress)?,
                None => Selection::Recorded(self.train.clone()),
            };
            let (classes, nearest) = match &selection {
                Selection::Recorded(gestures) => (
                    gestures.iter().map(|&gesture| self.corpus.labels[gesture]).collect_vec(),
                    self.table.nearest(gestures, &self.test, progress)?,
                ),
                Selection::Synthesised(prototypes) => {
                    let (classes, vectors): (_, Vec<_>) =
                        prototypes.iter().map(|(class, vector)| (*class, &vector[..])).unzip();
                    (classes, self.test.nearest(&self.table.recognizer, &vectors, progress)?)
                }
            };
            score.templates += classes.len();
            score.bytes += selection.bytes(self.table);
            let answers = self.test.gestures().iter().zip(nearest);
            let wrong = answers.filter(|&(&gesture, found)| {
                found.map(|(index, _)| classes[index]) != Some(self.corpus.labels[gesture])
            });
            score.mistaken.extend(wrong.map(|(&gesture, _)| gesture));
        }
        progress.step()?;
        Ok(score)
    }
}
