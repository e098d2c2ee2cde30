//! Cross-validates SVMs on features, with every choice made inside the training rows: the scaling, the
//! kernel and its parameters, and the probabilities.
//!
//! Work is ordered by training set, so that its scaled rows and kernel rows serve every cost, class and labelling.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::calibration::Calibration;
use super::design::{Design, Scaling};
use super::kernel_cache::{Kernel, Space, Targets};
use super::machines::{Examinees, Machine, Scheme, Trainer, winners};
use super::nested::Nest;
use super::one_vs_one::ClassWeight;
use super::score::{accuracy, balanced_accuracy};
use super::splits::Splits;
use super::svm_model::SvmModel;
use super::{Class, Factor, Study};
use crate::error::Result;
use crate::progress::Progress;

/// More outer folds than this are merged into this many blocks. An outer fold's choices are cross-validated on
/// the blocks that it is not in, so that ten inner fits serve any number of folds.
pub const INNER_BLOCKS: usize = 5;

/// A kernel, and the rising values of C to try with it.
#[derive(Debug, Clone)]
pub struct Path {
    pub kernel: Kernel,
    pub cs: Vec<f64>,
}

/// Positions in the list of paths, and along that path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub path: usize,
    pub c: usize,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub scheme: Scheme,
    pub paths: Vec<Path>,
    pub standardise: bool,
    pub calibrate: bool,
}

impl Settings {
    pub fn candidates(&self) -> impl Iterator<Item = Candidate> + '_ {
        self.paths.iter().enumerate().flat_map(|(path, along)| (0..along.cs.len()).map(move |c| Candidate { path, c }))
    }
}

/// The inner fits of all outer splits. A *chooser* is a set of outer splits that share their inner fits.
pub struct Plan<'a> {
    splits: &'a Splits,
    inner: Vec<InnerFit>,
    chooser_of_split: Vec<usize>,
}

struct InnerFit {
    train: Vec<usize>,
    test: Vec<usize>,
    /// The stretches of `test`, each with the chooser that may look at it.
    serves: Vec<(usize, Range<usize>)>,
}

impl<'a> Plan<'a> {
    pub fn new(study: &Study, splits: &'a Splits, nested: bool, seed: u64) -> Self {
        let mut plan = Self { splits, inner: Vec::new(), chooser_of_split: (0..splits.outer.len()).collect() };
        if nested && splits.folds.levels > 2 {
            let merged = Factor::new(&splits.folds.of_row.iter().map(|fold| fold % INNER_BLOCKS).collect_vec());
            let blocks = Splits::given(study, merged, seed);
            plan.chooser_of_split = splits.outer.iter().map(|split| blocks.blocks.of_row[split.test[0]]).collect();
            for fit in Nest::new(&blocks).fits {
                plan.add(&fit.train, fit.serves.iter().map(|&(chooser, block)| (chooser, blocks.outer[block].test.clone())));
            }
        } else if nested {
            // With two folds there is no third to test on, so each training half is dealt afresh.
            let dealt = Splits::dealt(study, INNER_BLOCKS.min(study.groups.levels), seed.wrapping_add(1));
            for ((chooser, outer), inner) in splits.outer.iter().enumerate().cartesian_product(&dealt.outer) {
                let train = outer.train.iter().zip(&inner.train).map(|(a, b)| a & b).collect_vec();
                plan.add(&train, [(chooser, inner.test.iter().copied().filter(|&row| outer.train[row]).collect())]);
            }
        }
        plan
    }

    fn add(&mut self, train: &[bool], tests: impl IntoIterator<Item = (usize, Vec<usize>)>) {
        let mut fit = InnerFit { train: marked(train), test: Vec::new(), serves: Vec::new() };
        for (chooser, rows) in tests {
            fit.serves.push((chooser, fit.test.len()..fit.test.len() + rows.len()));
            fit.test.extend(rows);
        }
        if !fit.train.is_empty() && !fit.test.is_empty() {
            self.inner.push(fit);
        }
    }

    /// Whether every outer split has held-out rows to choose and calibrate on.
    pub fn is_nested(&self) -> bool {
        let served = self.inner.iter().flat_map(|fit| &fit.serves).map(|(chooser, _)| chooser).counts();
        self.chooser_of_split.iter().all(|chooser| served.contains_key(chooser))
    }

    /// The number of training rows of each inner fit, and of each outer one.
    pub fn training_sizes(&self) -> [Vec<usize>; 2] {
        [self.inner.iter().map(|fit| fit.train.len()).collect(), self.splits.outer.iter().map(|split| marked(&split.train).len()).collect()]
    }

    pub fn inner_test_rows(&self) -> usize {
        self.inner.iter().map(|fit| fit.test.len()).sum()
    }
}

fn marked(mask: &[bool]) -> Vec<usize> {
    mask.iter().positions(|&is_in| is_in).collect()
}

/// One labelling's cross-validated answers.
pub struct Answers {
    /// A row for each row and a column for each class: probabilities, margins or votes.
    pub scores: Array2<f32>,
    /// What each outer split chose.
    pub choices: Vec<Candidate>,
}

impl Answers {
    pub fn classes(&self) -> Vec<Class> {
        winners(self.scores.view())
    }
}

/// The held-out scores of every candidate on every inner fit, for one labelling.
pub struct Trials<'a> {
    labels: &'a [Class],
    /// By inner fit, path and cost.
    scores: Vec<Vec<Vec<Array2<f32>>>>,
}

pub struct Search<'a> {
    design: &'a Design,
    settings: &'a Settings,
    plan: &'a Plan<'a>,
    /// The scaling of all rows and their space, which serves every split unless scaling is learnt in each.
    whole: (Scaling, Space),
    unconverged: AtomicUsize,
    progress: &'a Progress,
}

impl<'a> Search<'a> {
    pub fn new(design: &'a Design, whole: (Scaling, Space), settings: &'a Settings, plan: &'a Plan<'a>, progress: &'a Progress) -> Self {
        Self { design, settings, plan, whole, unconverged: AtomicUsize::new(0), progress }
    }

    /// All rows, scaled as the rows in `train` say.
    pub fn space(design: &Design, train: &[usize], standardise: bool, progress: &Progress) -> Result<(Scaling, Space)> {
        let scaling = Scaling::fit(design.dense.view(), train.iter().copied(), standardise);
        let space = Space::new(design.scaled(&scaling), progress)?;
        Ok((scaling, space))
    }

    /// The outer and final machines so far that stopped at the limit of steps.
    pub fn unconverged(&self) -> usize {
        self.unconverged.load(Relaxed)
    }

    fn in_split<T>(&self, train: &[usize], test: &[usize], work: impl FnOnce(&Targets, &Examinees) -> Result<T>) -> Result<T> {
        let learnt = self.settings.standardise && self.design.dense.ncols() > 0;
        let own = learnt.then(|| Self::space(self.design, train, true, self.progress)).transpose()?;
        let space = &own.as_ref().unwrap_or(&self.whole).1;
        work(&Targets::new(space, train.to_vec()), &Examinees::new(space, test))
    }

    /// Fits every candidate to every inner training set. Each labelling on each path of each is a step of progress.
    pub fn trials<'l>(&self, labellings: &'l [Vec<Class>]) -> Result<Vec<Trials<'l>>> {
        let Settings { scheme, paths, .. } = self.settings;
        let of_fit = |fit: &InnerFit| {
            self.in_split(&fit.train, &fit.test, |train, test| {
                let along = |path: &Path| {
                    let mut trainer = Trainer::new(*scheme, path.kernel, train, self.progress);
                    let trial = |labels: &Vec<Class>| {
                        self.progress.step()?;
                        test.scores(*scheme, path.kernel, train.space, &trainer.fit(labels, &path.cs)?, self.progress)
                    };
                    labellings.iter().map(trial).collect::<Result<Vec<_>>>().map(Vec::into_iter)
                };
                paths.par_iter().with_max_len(1).map(along).collect::<Result<Vec<_>>>()
            })
        };
        let mut by_fit = self.plan.inner.par_iter().with_max_len(1).map(of_fit).collect::<Result<Vec<_>>>()?;
        let mut next = || by_fit.iter_mut().map(|paths| paths.iter_mut().filter_map(Iterator::next).collect()).collect();
        Ok(labellings.iter().map(|labels| Trials { labels, scores: next() }).collect())
    }

    /// The inner test rows that `chooser` may look at, or all of them, with a candidate's scores for each stretch.
    fn evidence<'t>(
        &'t self,
        trials: &'t Trials,
        chooser: Option<usize>,
        candidate: Candidate,
    ) -> impl Iterator<Item = (&'t [usize], ndarray::ArrayView2<'t, f32>)> {
        self.plan.inner.iter().zip(&trials.scores).flat_map(move |(fit, scores)| {
            let allowed = fit.serves.iter().filter(move |(served, _)| chooser.is_none_or(|chooser| chooser == *served));
            allowed.map(move |(_, stretch)| (&fit.test[stretch.clone()], scores[candidate.path][candidate.c].slice_axis(Axis(0), stretch.clone().into())))
        })
    }

    /// A candidate's inner accuracy, which is balanced if the classes' costs are.
    pub fn merit(&self, trials: &Trials, chooser: Option<usize>, candidate: Candidate) -> f64 {
        let (mut truth, mut guesses) = (Vec::new(), Vec::new());
        for (rows, scores) in self.evidence(trials, chooser, candidate) {
            truth.extend(rows.iter().map(|&row| trials.labels[row]));
            guesses.extend(winners(scores));
        }
        if self.settings.scheme.class_weight == ClassWeight::Balanced { balanced_accuracy(&truth, &guesses) } else { accuracy(&truth, &guesses) }
    }

    /// The best candidate on `paths`, with its calibration. Ties go to the first, and with no evidence the middle one is taken.
    fn choose(&self, trials: &Trials, chooser: Option<usize>, paths: &Range<usize>) -> (Candidate, Option<Calibration>) {
        let candidates = self.settings.candidates().filter(|candidate| paths.contains(&candidate.path)).collect_vec();
        let merits = candidates.iter().map(|&candidate| (candidate, self.merit(trials, chooser, candidate))).filter(|(_, merit)| merit.is_finite());
        let best = merits.reduce(|best, next| if next.1 > best.1 + 1e-12 { next } else { best });
        let candidate = best.map_or(candidates[candidates.len() / 2], |best| best.0);
        let calibration = self.settings.calibrate.then(|| {
            let stretches = self.evidence(trials, chooser, candidate).unique_by(|(rows, _)| rows.first().copied());
            let (rows, scores): (Vec<_>, Vec<_>) = stretches.unzip();
            let truth = rows.concat().into_iter().map(|row| usize::from(trials.labels[row])).collect_vec();
            Calibration::fit(ndarray::concatenate(Axis(0), &scores).unwrap_or_default().view(), &truth)
        });
        (candidate, calibration)
    }

    /// Cross-validates each entry: a labelling's trials, and the paths to choose among. Each split of each is a step.
    pub fn answers(&self, entries: &[(&Trials, Range<usize>)]) -> Result<Vec<Answers>> {
        let (Plan { splits, chooser_of_split, .. }, Settings { scheme, paths, .. }) = (self.plan, self.settings);
        let choosers = chooser_of_split.iter().max().map_or(0, |last| last + 1);
        let choose = |chooser| entries.iter().map(|(trials, paths)| self.choose(trials, Some(chooser), paths)).collect_vec();
        let choices: Vec<_> = (0..choosers).into_par_iter().map(choose).collect();

        let of_split = |split: usize| {
            let choices = &choices[chooser_of_split[split]];
            self.in_split(&marked(&splits.outer[split].train), &splits.outer[split].test, |train, test| {
                let mut scores = vec![Array2::default((0, 0)); entries.len()];
                for (position, path) in paths.iter().enumerate() {
                    let mut trainer = Trainer::new(*scheme, path.kernel, train, self.progress);
                    let mut last = None;
                    for (entry, (candidate, calibration)) in choices.iter().enumerate().filter(|(_, choice)| choice.0.path == position) {
                        self.progress.step()?;
                        // The best of all kernels is also the best of its own.
                        if let Some(same) = last.filter(|&last: &usize| std::ptr::eq(entries[last].0, entries[entry].0) && choices[last].0 == *candidate) {
                            scores[entry] = scores[same].clone();
                            continue;
                        }
                        let machines = self.fit(&mut trainer, entries[entry].0.labels, *candidate)?;
                        scores[entry] = test.scores(*scheme, path.kernel, train.space, &[machines], self.progress)?.remove(0);
                        calibration.iter().for_each(|calibration| calibration.apply(scores[entry].view_mut()));
                        last = Some(entry);
                    }
                }
                Ok(scores)
            })
        };
        let by_split = (0..splits.outer.len()).into_par_iter().with_max_len(1).map(of_split).collect::<Result<Vec<_>>>()?;
        let pooled = |entry: usize| {
            let mut scores = Array2::zeros((self.design.len(), scheme.classes));
            for (split, of_split) in splits.outer.iter().zip(&by_split) {
                split.test.iter().zip(of_split[entry].outer_iter()).for_each(|(&row, own)| scores.row_mut(row).assign(&own));
            }
            Answers { scores, choices: chooser_of_split.iter().map(|&chooser| choices[chooser][entry].0).collect() }
        };
        Ok((0..entries.len()).map(pooled).collect())
    }

    fn fit(&self, trainer: &mut Trainer, labels: &[Class], candidate: Candidate) -> Result<Vec<Machine>> {
        let machines = trainer.fit(labels, &self.settings.paths[candidate.path].cs[candidate.c..=candidate.c])?.remove(0);
        self.unconverged.fetch_add(machines.iter().filter(|machine| !machine.converged).count(), Relaxed);
        Ok(machines)
    }

    /// The best candidate over all inner fits, fitted to all rows.
    pub fn model(&self, trials: &Trials) -> Result<(Candidate, SvmModel)> {
        let (Settings { scheme, paths, .. }, (scaling, space)) = (self.settings, &self.whole);
        let (candidate, calibration) = self.choose(trials, None, &(0..paths.len()));
        let (kernel, all) = (paths[candidate.path].kernel, Targets::new(space, (0..self.design.len()).collect()));
        let machines = self.fit(&mut Trainer::new(*scheme, kernel, &all, self.progress), trials.labels, candidate)?;
        Ok((candidate, SvmModel::new(*scheme, kernel, scaling.clone(), &space.rows, machines, calibration)))
    }
}
