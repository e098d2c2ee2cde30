//! Cross-validates SVMs on features, with every choice made inside the training rows: the scaling, the
//! kernel and its parameters, and the probabilities.
//!
//! Work is ordered by training set, so that its scaled rows and kernel rows serve every cost, class and labelling.

use std::mem::discriminant;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::calibration::{Calibration, MIN_ROWS_PER_CLASS};
use super::inner_folds::{InnerFit, InnerFolds, marked};
use super::kernel_cache::{Space, Targets};
use super::machines::{Examinees, Machine, Multiclass, Trainer, winners};
use super::model::SvmModel;
use super::settings::{Candidate, Choice, Path, ScoreKind, Settings};
use crate::error::Result;
use crate::learn::design::{Design, Scaling};
use crate::learn::one_vs_one::ClassWeight;
use crate::learn::score::{accuracy, balanced_accuracy};
use crate::learn::splits::Splits;
use crate::learn::{Class, Study};
use crate::progress::Progress;

/// Shuffled labellings are run in batches whose scores take about this many bytes.
pub(super) const BATCH_BYTES: usize = 64 << 20;

/// One labelling's cross-validated answers.
#[derive(Clone)]
pub struct Answers {
    /// A row for each row and a column for each class: probabilities, margins or votes.
    pub scores: Array2<f32>,
    /// What each outer split chose.
    pub choices: Vec<Choice>,
}

impl Answers {
    pub fn classes(&self) -> Vec<Class> {
        winners(self.scores.view())
    }
}

/// What the true labels give.
pub struct Validation {
    pub answers: Answers,
    /// The answers of each kind of kernel alone, in the order of the paths.
    pub by_kernel: Vec<Answers>,
    /// Each candidate's accuracy over all inner fits, balanced if the costs are. Empty if there were none.
    pub merits: Vec<(Choice, f64)>,
    /// The best candidate by `merits`, to which `model` is fitted on all rows.
    pub chosen: Choice,
    pub model: SvmModel,
    /// The outer and final machines that stopped at the limit of steps.
    pub unconverged: usize,
}

/// The held-out scores of every candidate on every inner fit, for one labelling.
struct Trials<'a> {
    labels: &'a [Class],
    /// By inner fit, path and cost.
    scores: Vec<Vec<Vec<Array2<f32>>>>,
}

pub struct Search<'a> {
    design: &'a Design,
    labels: &'a [Class],
    splits: &'a Splits,
    settings: &'a Settings,
    inner: InnerFolds,
    calibrates: bool,
    /// The scaling of all rows and their space, which serves every split unless scaling is learnt in each.
    whole: (Scaling, Space),
    unconverged: AtomicUsize,
    progress: &'a Progress,
}

/// All rows, scaled as the rows in `train` say.
fn space(design: &Design, train: &[usize], standardise: bool, progress: &Progress) -> Result<(Scaling, Space)> {
    let scaling = Scaling::fit(design.dense.view(), train.iter().copied(), standardise);
    let space = Space::new(design.scaled(&scaling), progress)?;
    Ok((scaling, space))
}

impl<'a> Search<'a> {
    pub fn new(
        design: &'a Design,
        study: &'a Study,
        splits: &'a Splits,
        settings: &'a Settings,
        seed: u64,
        progress: &'a Progress,
    ) -> Result<Self> {
        let enough = study.labels.iter().counts().values().all(|&rows| rows >= MIN_ROWS_PER_CLASS);
        let calibrate = settings.calibrate && settings.scheme.multiclass == Multiclass::OneVsRest && enough;
        let inner = InnerFolds::new(study, splits, calibrate || settings.is_searched(), seed);
        let whole = space(design, &(0..design.len()).collect_vec(), settings.standardise, progress)?;
        let (calibrates, unconverged) = (calibrate && inner.is_nested(), AtomicUsize::new(0));
        Ok(Self { design, labels: &study.labels, splits, settings, inner, calibrates, whole, unconverged, progress })
    }

    /// Margins stand in for probabilities where there are too few held-out rows to calibrate on.
    pub fn score_kind(&self) -> ScoreKind {
        ScoreKind::of(self.settings.scheme, self.calibrates)
    }

    /// Whether every outer split has held-out rows of its own to choose on.
    pub fn is_nested(&self) -> bool {
        self.inner.is_nested()
    }

    /// Cross-validates the true labels and fits a model to all rows, as the stage `share` of the job.
    pub fn validate(&self, share: Range<f64>) -> Result<Validation> {
        let paths = &self.settings.paths;
        let mut kinds: Vec<Range<usize>> = Vec::new();
        for alike in paths.chunk_by(|a, b| discriminant(&a.kernel) == discriminant(&b.kernel)) {
            let start = kinds.last().map_or(0, |before| before.end);
            kinds.push(start..start + alike.len());
        }
        self.progress.stage("cross-validation", share, self.steps(kinds.len() + 1) + 1);
        let labellings = [self.labels.to_vec()];
        let trials = &self.trials(&labellings)?[0];
        let entries = std::iter::once(0..paths.len()).chain(kinds).map(|paths| (trials, paths)).collect_vec();
        let (model, by_kernel) = rayon::join(|| self.model(trials), || self.answers(&entries));
        let ((chosen, model), mut by_kernel) = (model?, by_kernel?);
        let merits = self
            .settings
            .candidates()
            .map(|candidate| (self.settings.choice(candidate), self.merit(trials, None, candidate)));
        let merits = merits.filter(|(_, merit)| merit.is_finite()).collect();
        Ok(Validation {
            answers: by_kernel.remove(0),
            by_kernel,
            merits,
            chosen,
            model,
            unconverged: self.unconverged.load(Relaxed),
        })
    }

    /// Repeats the whole procedure under each labelling, and keeps what `summary` makes of its labels and answers.
    pub fn repeat<T>(
        &self,
        labellings: &[Vec<Class>],
        stage: &'static str,
        share: Range<f64>,
        summary: impl Fn(&[Class], Answers) -> T,
    ) -> Result<Vec<T>> {
        self.progress.stage(stage, share, labellings.len() * self.steps(1));
        let inner_rows: usize = self.inner.fits.iter().map(|fit| fit.test.len()).sum();
        let bytes = 4
            * self.settings.scheme.classes
            * (inner_rows * self.settings.candidates().count() + 2 * self.design.len());
        let mut summaries = Vec::with_capacity(labellings.len());
        for batch in labellings.chunks((BATCH_BYTES / bytes).max(1)) {
            let trials = self.trials(batch)?;
            let answers =
                self.answers(&trials.iter().map(|trials| (trials, 0..self.settings.paths.len())).collect_vec())?;
            summaries.extend(batch.iter().zip(answers).map(|(labels, answers)| summary(labels, answers)));
        }
        Ok(summaries)
    }

    fn steps(&self, entries: usize) -> usize {
        self.inner.fits.len() * self.settings.paths.len() + self.splits.outer.len() * entries
    }

    fn in_split<T>(
        &self,
        train: &[usize],
        test: &[usize],
        work: impl FnOnce(&Targets, &Examinees) -> Result<T>,
    ) -> Result<T> {
        let learnt = self.settings.standardise && self.design.dense.ncols() > 0;
        let own = learnt.then(|| space(self.design, train, true, self.progress)).transpose()?;
        let space = &own.as_ref().unwrap_or(&self.whole).1;
        work(&Targets::new(space, train.to_vec()), &Examinees::new(space, test))
    }

    /// Fits every candidate to every inner training set. Each labelling on each path of each is a step of progress.
    fn trials<'l>(&self, labellings: &'l [Vec<Class>]) -> Result<Vec<Trials<'l>>> {
        let Settings { scheme, paths, .. } = self.settings;
        let of_fit = |fit: &InnerFit| {
            self.in_split(&fit.train, &fit.test, |train, test| {
                let along = |path: &Path| {
                    let mut trainer = Trainer::new(*scheme, path.kernel, train, self.progress).rough();
                    let trial = |labels: &Vec<Class>| {
                        self.progress.step()?;
                        test.scores(*scheme, path.kernel, train.space, &trainer.fit(labels, &path.cs)?, self.progress)
                    };
                    labellings.iter().map(trial).collect::<Result<Vec<_>>>().map(Vec::into_iter)
                };
                paths.par_iter().with_max_len(1).map(along).collect::<Result<Vec<_>>>()
            })
        };
        let mut by_fit = self.inner.fits.par_iter().with_max_len(1).map(of_fit).collect::<Result<Vec<_>>>()?;
        let mut next =
            || by_fit.iter_mut().map(|paths| paths.iter_mut().filter_map(Iterator::next).collect()).collect();
        Ok(labellings.iter().map(|labels| Trials { labels, scores: next() }).collect())
    }

    /// The inner test rows that `chooser` may look at, or all of them, with a candidate's scores for each stretch.
    fn evidence<'t>(
        &'t self,
        trials: &'t Trials,
        chooser: Option<usize>,
        candidate: Candidate,
    ) -> impl Iterator<Item = (&'t [usize], ndarray::ArrayView2<'t, f32>)> {
        self.inner.fits.iter().zip(&trials.scores).flat_map(move |(fit, scores)| {
            let allowed = fit.serves.iter().filter(move |(served, _)| chooser.is_none_or(|chooser| chooser == *served));
            allowed.map(move |(_, stretch)| {
                (
                    &fit.test[stretch.clone()],
                    scores[candidate.path][candidate.c].slice_axis(Axis(0), stretch.clone().into()),
                )
            })
        })
    }

    /// A candidate's inner accuracy, which is balanced if the classes' costs are.
    fn merit(&self, trials: &Trials, chooser: Option<usize>, candidate: Candidate) -> f64 {
        let (mut truth, mut guesses) = (Vec::new(), Vec::new());
        for (rows, scores) in self.evidence(trials, chooser, candidate) {
            truth.extend(rows.iter().map(|&row| trials.labels[row]));
            guesses.extend(winners(scores));
        }
        if self.settings.scheme.class_weight == ClassWeight::Balanced {
            balanced_accuracy(&truth, &guesses)
        } else {
            accuracy(&truth, &guesses)
        }
    }

    /// The best candidate on `paths`, with its calibration. Ties go to the first, and with no evidence the middle one is taken.
    fn choose(
        &self,
        trials: &Trials,
        chooser: Option<usize>,
        paths: &Range<usize>,
    ) -> (Candidate, Option<Calibration>) {
        let candidates = self.settings.candidates().filter(|candidate| paths.contains(&candidate.path)).collect_vec();
        let merits = candidates
            .iter()
            .map(|&candidate| (candidate, self.merit(trials, chooser, candidate)))
            .filter(|(_, merit)| merit.is_finite());
        let best = merits.reduce(|best, next| if next.1 > best.1 + 1e-12 { next } else { best });
        let candidate = best.map_or(candidates[candidates.len() / 2], |best| best.0);
        let calibration = self.calibrates.then(|| {
            let stretches = self.evidence(trials, chooser, candidate).unique_by(|(rows, _)| rows.first().copied());
            let (rows, scores): (Vec<_>, Vec<_>) = stretches.unzip();
            let truth = rows.concat().into_iter().map(|row| usize::from(trials.labels[row])).collect_vec();
            Calibration::fit(ndarray::concatenate(Axis(0), &scores).unwrap_or_default().view(), &truth)
        });
        (candidate, calibration)
    }

    /// Cross-validates each entry: a labelling's trials, and the paths to choose among. Each split of each is a step.
    fn answers(&self, entries: &[(&Trials, Range<usize>)]) -> Result<Vec<Answers>> {
        let (splits, chooser_of_split) = (self.splits, &self.inner.chooser_of_split);
        let Settings { scheme, paths, .. } = self.settings;
        let choosers = chooser_of_split.iter().max().map_or(0, |last| last + 1);
        let choose =
            |chooser| entries.iter().map(|(trials, paths)| self.choose(trials, Some(chooser), paths)).collect_vec();
        let choices: Vec<_> = (0..choosers).into_par_iter().map(choose).collect();

        let of_split = |split: usize| {
            let choices = &choices[chooser_of_split[split]];
            self.in_split(&marked(&splits.outer[split].train), &splits.outer[split].test, |train, test| {
                let mut scores = vec![Array2::default((0, 0)); entries.len()];
                for (position, path) in paths.iter().enumerate() {
                    let mut trainer = Trainer::new(*scheme, path.kernel, train, self.progress);
                    let mut last = None;
                    for (entry, (candidate, calibration)) in
                        choices.iter().enumerate().filter(|(_, choice)| choice.0.path == position)
                    {
                        self.progress.step()?;
                        // The best of all kernels is also the best of its own.
                        if let Some(same) = last.filter(|&last: &usize| {
                            std::ptr::eq(entries[last].0, entries[entry].0) && choices[last].0 == *candidate
                        }) {
                            scores[entry] = scores[same].clone();
                            continue;
                        }
                        let machines = self.fit(&mut trainer, entries[entry].0.labels, *candidate)?;
                        scores[entry] =
                            test.scores(*scheme, path.kernel, train.space, &[machines], self.progress)?.remove(0);
                        calibration.iter().for_each(|calibration| calibration.apply(scores[entry].view_mut()));
                        last = Some(entry);
                    }
                }
                Ok(scores)
            })
        };
        let by_split =
            (0..splits.outer.len()).into_par_iter().with_max_len(1).map(of_split).collect::<Result<Vec<_>>>()?;
        let pooled = |entry: usize| {
            let mut scores = Array2::zeros((self.design.len(), scheme.classes));
            for (split, of_split) in splits.outer.iter().zip(&by_split) {
                split
                    .test
                    .iter()
                    .zip(of_split[entry].outer_iter())
                    .for_each(|(&row, own)| scores.row_mut(row).assign(&own));
            }
            Answers {
                scores,
                choices: chooser_of_split
                    .iter()
                    .map(|&chooser| self.settings.choice(choices[chooser][entry].0))
                    .collect(),
            }
        };
        Ok((0..entries.len()).map(pooled).collect())
    }

    fn fit(&self, trainer: &mut Trainer, labels: &[Class], candidate: Candidate) -> Result<Vec<Machine>> {
        let machines =
            trainer.fit(labels, &self.settings.paths[candidate.path].cs[candidate.c..=candidate.c])?.remove(0);
        self.unconverged.fetch_add(machines.iter().filter(|machine| !machine.converged).count(), Relaxed);
        Ok(machines)
    }

    /// The best candidate over all inner fits, fitted to all rows.
    fn model(&self, trials: &Trials) -> Result<(Choice, SvmModel)> {
        let (Settings { scheme, paths, .. }, (scaling, space)) = (self.settings, &self.whole);
        let (candidate, calibration) = self.choose(trials, None, &(0..paths.len()));
        let (kernel, all) = (paths[candidate.path].kernel, Targets::new(space, (0..self.design.len()).collect()));
        let machines = self.fit(&mut Trainer::new(*scheme, kernel, &all, self.progress), trials.labels, candidate)?;
        self.progress.step()?;
        Ok((
            self.settings.choice(candidate),
            SvmModel::new(*scheme, kernel, scaling.clone(), &space.rows, machines, calibration),
        ))
    }
}
