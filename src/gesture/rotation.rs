//! Chooses how far a recognizer may turn a gesture, from training gestures alone.

use itertools::Itertools;
use rand::seq::SliceRandom;

use super::Random;
use super::evaluate::Corpus;
use super::recognizer::{Kind, Recognizer, Rotation};
use super::table::Table;
use crate::error::Result;
use crate::progress::Progress;

/// In order of preference, which settles ties.
pub const CANDIDATES: [Rotation; 4] =
    [Rotation::Within(20.0), Rotation::Within(0.0), Rotation::Within(45.0), Rotation::Invariant];

const TRIALS: usize = 8;
const QUERIES_PER_TRIAL: usize = 256;

/// About as many as selection will keep, so that the choice suits small sets.
const TEMPLATES_PER_CLASS: usize = 5;

/// The recognizer under each candidate limit.
pub struct Tuner<'a> {
    corpus: &'a Corpus<'a>,
    tables: Vec<Table<'a>>,
}

impl<'a> Tuner<'a> {
    pub fn new(corpus: &'a Corpus<'a>, kind: Kind) -> Self {
        let table = |&rotation| Table::new(Recognizer::new(kind, rotation), &corpus.inks);
        Self { corpus, tables: CANDIDATES.iter().map(table).collect() }
    }

    /// The limit with the fewest errors when a few templates from half of the writers in `train`
    /// recognise gestures of the other half.
    pub fn choose(&self, train: &[usize], rng: &mut Random, progress: &Progress) -> Result<Rotation> {
        let Corpus { labels, writers, .. } = self.corpus;
        let mut errors = [0; CANDIDATES.len()];
        let mut everyone = train.iter().map(|&gesture| writers[gesture]).sorted().dedup().collect_vec();
        let mut train = train.to_vec();
        for _ in 0..TRIALS {
            everyone.shuffle(rng);
            train.shuffle(rng);
            let mut lends = vec![false; self.corpus.writer_count()];
            everyone[..everyone.len() / 2].iter().for_each(|&writer| lends[writer] = true);
            let (mut templates, mut queries) = (Vec::new(), Vec::new());
            let mut taken = vec![0; self.corpus.class_count()];
            for (nth, &gesture) in train.iter().enumerate() {
                let lends = if everyone.len() > 1 { lends[writers[gesture]] } else { nth % 2 == 0 };
                if lends && taken[labels[gesture]] < TEMPLATES_PER_CLASS {
                    taken[labels[gesture]] += 1;
                    templates.push(gesture);
                } else if !lends && queries.len() < QUERIES_PER_TRIAL {
                    queries.push(gesture);
                }
            }
            for (errors, table) in errors.iter_mut().zip(&self.tables) {
                let nearest = table.nearest(&templates, &table.queries(queries.clone()), progress)?;
                let answers = nearest.iter().map(|found| found.map(|(index, _)| labels[templates[index]]));
                *errors += answers.zip(&queries).filter(|&(answer, &query)| answer != Some(labels[query])).count();
            }
        }
        Ok(CANDIDATES[errors.iter().position_min().unwrap_or(0)])
    }
}
