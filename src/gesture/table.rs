//! The gaps between the gestures of one data set, under one recognizer.

use std::borrow::Cow;

use itertools::Itertools;
use rayon::prelude::*;

use super::kernel::{self, Nearest, Rows, Sink};
use super::recognizer::{Kind, Recognizer};
use crate::dataset::gestures::Ink;
use crate::error::Result;
use crate::learn::lanes::{self, LANES, Lanes, Panel, each};
use crate::progress::Progress;

/// A slow recognizer's gaps are all kept for up to this many gestures: 400 MB at the most.
const MOST_STORED: usize = 10_000;

/// $N's paths are kept while they take less than this, and else made afresh for each use.
const PATH_BYTES: usize = 128 << 20;

/// Templates that are matched together. Fewer of $N's are, as one can take 3 MB.
const BATCH: usize = 512;
const BATCH_OF_PATHS: usize = 16;

pub struct Table<'a> {
    pub recognizer: Recognizer,
    pub inks: &'a [&'a Ink],
    queries: Vec<f32>,
    /// Each gesture's paths, where they differ from its query and are kept.
    paths: Option<Vec<Vec<f32>>>,
    /// Every template's gap to every query.
    stored: Option<Vec<Vec<Lanes>>>,
    /// For each class, its least gap to each gesture. Empty until they are found.
    pub(super) floors: Vec<Vec<f32>>,
}

/// Some gestures of a table, made ready to be queries.
pub struct Queries {
    gestures: Vec<usize>,
    panel: Panel,
}

impl<'a> Table<'a> {
    /// A table that computes each gap when it is asked for.
    pub fn new(recognizer: Recognizer, inks: &'a [&'a Ink]) -> Self {
        let mut queries = vec![0.0; inks.len() * recognizer.width()];
        let rows = queries.par_chunks_mut(recognizer.width()).zip(inks);
        rows.for_each(|(row, ink)| row.copy_from_slice(&recognizer.query(ink)));
        Self { recognizer, inks, queries, paths: None, stored: None, floors: Vec::new() }
    }

    /// Does ahead of time whatever pays when most gaps will be needed many times.
    pub fn prepare(&mut self, progress: &Progress) -> Result<()> {
        if self.will_store() {
            self.stored = Some(self.all_gaps(progress)?);
        } else {
            self.keep_paths();
        }
        Ok(())
    }

    /// The cheap part of preparing, which pays even for one selection.
    pub fn keep_paths(&mut self) {
        if self.recognizer.kind.permutes() && Self::path_bytes(&self.recognizer, self.inks) < PATH_BYTES {
            self.paths = Some(self.inks.par_iter().map(|ink| self.recognizer.template(ink)).collect());
        }
    }

    /// Whether preparing computes every gap, and so is most of the work.
    pub fn will_store(&self) -> bool {
        Self::stores(&self.recognizer, self.inks.len())
    }

    /// An upper bound on the bytes of a prepared table.
    pub fn bytes(recognizer: &Recognizer, gestures: usize) -> usize {
        let kept = match Self::stores(recognizer, gestures) {
            true => gestures * gestures * size_of::<f32>(),
            false => usize::from(recognizer.kind.permutes()) * PATH_BYTES,
        };
        kept + gestures * recognizer.width() * size_of::<f32>()
    }

    /// Whether a table of so many gestures keeps every gap.
    pub fn stores(recognizer: &Recognizer, gestures: usize) -> bool {
        recognizer.kind.is_slow() && gestures <= MOST_STORED
    }

    fn path_bytes(recognizer: &Recognizer, inks: &[&Ink]) -> usize {
        inks.iter().map(|ink| recognizer.template_bytes(ink)).sum()
    }

    fn all_gaps(&self, progress: &Progress) -> Result<Vec<Vec<Lanes>>> {
        let everyone = (0..self.inks.len()).collect_vec();
        let mut order = everyone.clone();
        if self.recognizer.kind.permutes() {
            // Queries that start alike share a block, so that most paths skip the whole block.
            let start = |gesture: usize| self.query(gesture).last_chunk().map_or(0.0, |&[x, y]| y.atan2(x));
            order.sort_by(|&a, &b| start(a).total_cmp(&start(b)));
        }
        let symmetric = matches!(self.recognizer.kind, Kind::DollarP | Kind::DollarQ);
        let queries = self.queries(order);
        let blocks = (0..queries.panel.blocks()).collect_vec();
        let rows = everyone.par_chunks(8).map(|gestures| {
            let templates = gestures.iter().map(|&gesture| self.template(gesture)).collect_vec();
            let templates = templates.iter().map(AsRef::as_ref).collect_vec();
            let mut rows = vec![vec![Lanes::ZERO; blocks.len()]; gestures.len()];
            let mut gaps = vec![Lanes::ZERO; gestures.len()];
            let first = if symmetric { gestures[0] / LANES } else { 0 };
            for (&block, members) in blocks.iter().zip(queries.gestures.chunks(LANES)).skip(first) {
                progress.check()?;
                kernel::compare(
                    &self.recognizer,
                    &templates,
                    &queries.panel,
                    &[block],
                    &mut Rows { gaps: &mut gaps, blocks: 1 },
                );
                for (row, gaps) in rows.iter_mut().zip(&gaps) {
                    members.iter().zip(gaps.0).for_each(|(&query, gap)| lanes::set(row, query, gap));
                }
            }
            gestures.iter().try_for_each(|_| progress.step())?;
            Ok(rows)
        });
        let mut rows = rows.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect_vec();
        for later in (0..rows.len()).filter(|_| symmetric) {
            progress.check()?;
            let (above, below) = rows.split_at_mut(later);
            above
                .iter()
                .enumerate()
                .for_each(|(earlier, row)| lanes::set(&mut below[0], earlier, lanes::at(row, later)));
        }
        Ok(rows)
    }

    pub fn query(&self, gesture: usize) -> &[f32] {
        let width = self.recognizer.width();
        &self.queries[gesture * width..][..width]
    }

    fn template(&self, gesture: usize) -> Cow<'_, [f32]> {
        match &self.paths {
            Some(paths) => Cow::Borrowed(&paths[gesture]),
            None if self.recognizer.kind.permutes() => Cow::Owned(self.recognizer.template(self.inks[gesture])),
            None => Cow::Borrowed(self.query(gesture)),
        }
    }

    pub fn queries(&self, gestures: Vec<usize>) -> Queries {
        let panel = Panel::new(self.recognizer.width(), gestures.iter().map(|&gesture| self.query(gesture)));
        Queries { gestures, panel }
    }

    /// Fills `gaps` with a row of `blocks` for the gesture at each of `places` among the queries, as a template.
    pub(super) fn gaps(&self, places: &[usize], queries: &Queries, blocks: &[usize], gaps: &mut [Lanes]) {
        let gestures = places.iter().map(|&place| queries.gestures[place]);
        let mut sink = Rows { gaps, blocks: blocks.len() };
        if let Some(stored) = &self.stored {
            return look_up(gestures.map(|gesture| &stored[gesture][..]), queries, blocks, &mut sink);
        }
        let mut compare =
            |templates: &[&[f32]]| kernel::compare(&self.recognizer, templates, &queries.panel, blocks, &mut sink);
        match places {
            _ if self.recognizer.kind.permutes() => compare(
                &gestures.map(|gesture| self.template(gesture)).collect_vec().iter().map(AsRef::as_ref).collect_vec(),
            ),
            &[only] => compare(&[self.query(queries.gestures[only])]),
            _ => compare(&gestures.map(|gesture| self.query(gesture)).collect_vec()),
        }
    }

    /// Finds each class's least gap to each gesture, at the price of computing every gap once. Such a *floor*
    /// holds for any training set, and only ever spares work whose answer it proves, so it leaks nothing.
    pub fn find_floors(&mut self, labels: &[usize], progress: &Progress) -> Result<()> {
        let everyone = self.queries((0..labels.len()).collect());
        let of_class = |class: usize| {
            let members = labels.iter().positions(|&label| label == class).collect_vec();
            let nearest = self.nearest(&members, &everyone, progress)?;
            Ok(nearest.into_iter().map(|found| found.map_or(f32::INFINITY, |(_, gap)| gap)).collect())
        };
        let classes = labels.iter().max().map_or(0, |last| last + 1);
        self.floors = (0..classes).into_par_iter().map(of_class).collect::<Result<_>>()?;
        Ok(())
    }

    /// For each query, which of `templates` is nearest, and its gap, unless none matches.
    pub fn nearest(
        &self,
        templates: &[usize],
        queries: &Queries,
        progress: &Progress,
    ) -> Result<Vec<Option<(usize, f32)>>> {
        let mut best = vec![None; queries.gestures.len()];
        let size = if self.recognizer.kind.permutes() && self.stored.is_none() { BATCH_OF_PATHS } else { BATCH };
        for (batch, gestures) in templates.chunks(size).enumerate() {
            let made =
                gestures.iter().filter(|_| self.stored.is_none()).map(|&gesture| self.template(gesture)).collect_vec();
            let made = made.iter().map(AsRef::as_ref).collect_vec();
            best.par_chunks_mut(LANES).enumerate().with_min_len(16).try_for_each(|(block, best)| {
                let mut nearest =
                    Nearest::below(best.iter().map(|found: &Option<(usize, f32)>| found.map(|(_, gap)| gap)));
                match &self.stored {
                    Some(stored) => {
                        look_up(gestures.iter().map(|&gesture| &stored[gesture][..]), queries, &[block], &mut nearest)
                    }
                    None => kernel::compare(&self.recognizer, &made, &queries.panel, &[block], &mut nearest),
                }
                for (best, found) in best.iter_mut().zip(nearest.matches()) {
                    *best = found.map(|(index, gap)| (batch * size + index, gap)).or(*best);
                }
                progress.check()
            })?;
        }
        Ok(best)
    }
}

impl Queries {
    pub fn gestures(&self) -> &[usize] {
        &self.gestures
    }

    /// For each query, which of some ready-made `templates` is nearest, and its gap.
    pub fn nearest(
        &self,
        recognizer: &Recognizer,
        templates: &[&[f32]],
        progress: &Progress,
    ) -> Result<Vec<Option<(usize, f32)>>> {
        let mut found = Vec::with_capacity(self.panel.blocks() * LANES);
        for block in 0..self.panel.blocks() {
            progress.check()?;
            let mut nearest = Nearest::below([]);
            kernel::compare(recognizer, templates, &self.panel, &[block], &mut nearest);
            found.extend(nearest.matches());
        }
        found.truncate(self.gestures.len());
        Ok(found)
    }

    /// New gestures, outside any table.
    pub fn from_inks(recognizer: &Recognizer, inks: &[&Ink]) -> Self {
        let panel = Panel::new(recognizer.width(), inks.iter().map(|ink| recognizer.query(ink)));
        Self { gestures: (0..inks.len()).collect(), panel }
    }
}

fn look_up<'a>(rows: impl Iterator<Item = &'a [Lanes]>, queries: &Queries, blocks: &[usize], sink: &mut impl Sink) {
    let last = queries.gestures.len() - 1;
    for (template, row) in rows.enumerate() {
        for (nth, &block) in blocks.iter().enumerate() {
            sink.put(template, nth, each!(|l| lanes::at(row, queries.gestures[last.min(block * LANES + l)])));
        }
    }
}
