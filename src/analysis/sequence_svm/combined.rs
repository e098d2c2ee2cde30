//! The default model: one SVM on the sum of all cells' kernels, each weighted by its agreement with the labels.

use itertools::Itertools;

use super::cells::BASELINES;
use super::sweep::{Fitted, Sweep, Term};
use crate::error::{Error, Result};
use crate::learn::Class;
use crate::learn::combined::{self, PackedKernel, PairOrder};
use crate::learn::gram::Gram;
use crate::learn::one_vs_one::{Model, OneVsOne};
use crate::learn::score::balanced_accuracy;

/// One weighted sum of the kernels.
#[derive(Clone, Copy)]
struct Sum {
    labelling: usize,
    /// The one n-gram length of a baseline.
    only: Option<usize>,
    /// Past the last split, all rows.
    split: usize,
}

enum Answer {
    Predictions(Vec<Class>),
    Model(Model),
}

pub fn fit(sweep: &Sweep) -> Result<Fitted> {
    let (study, cells, progress) = (sweep.study(), &sweep.setting.cells, sweep.progress);
    let (splits, labellings, c) =
        (&sweep.setting.evaluation.splits, &sweep.test.labellings, sweep.params.c.as_slice()[0]);
    let order = PairOrder::new(study, splits);
    // The sweep costs about as much as this many labellings.
    let swept = 150.0 / (150 + labellings.len()) as f64;
    let weighed = swept + (1.0 - swept) / 8.0;

    progress.stage("sweep", 0.0..swept, cells.len());
    let (scores, kernels) = sweep.scores(|_, _, gram| Ok(PackedKernel::new(gram, &order)))?;
    progress.stage("weights", swept..weighed, cells.len());
    let weights = combined::weights(&kernels, &order, splits, labellings, study.classes, progress)?;

    let runs = BASELINES
        .map(|(_, n)| (0, Some(n)))
        .into_iter()
        .chain((0..labellings.len()).map(|labelling| (labelling, None)));
    let whole = Sum { labelling: 0, only: None, split: splits.outer.len() };
    let in_splits =
        runs.cartesian_product(0..whole.split).map(|((labelling, only), split)| Sum { labelling, only, split });
    let sums = in_splits.chain([whole]).collect_vec();
    let weights_in = |Sum { labelling, only, split }: Sum| {
        let mut weights = weights.get(labelling, split);
        for (weight, cell) in weights.iter_mut().zip(cells) {
            *weight *= f32::from(only.map_or(!cell.for_baseline_only, |n| n == cell.ngram));
        }
        weights
    };
    let answer = |machines: &mut OneVsOne, index: usize, gram: &Gram| {
        let mut prepared = machines.prepare(gram, &labellings[sums[index].labelling]);
        match splits.outer.get(sums[index].split) {
            Some(split) => Answer::Predictions(prepared.predict(c, &[split.task()]).remove(0)),
            None => Answer::Model(prepared.model(c)),
        }
    };
    progress.stage(if labellings.len() > 1 { "permutations" } else { "fitting" }, weighed..1.0, sums.len());
    let weights_of = |index: usize| weights_in(sums[index]);
    let spreads = kernels.iter().map(|kernel| kernel.spread as f32).collect_vec();
    let mut answers =
        combined::map_sums(kernels, &order, sums.len(), weights_of, || sweep.machines(), answer, progress)?;

    let Some(Answer::Model(model)) = answers.pop() else { return Err(Error::internal("the last sum gave no model")) };
    let mut answers = answers.into_iter();
    let mut next_run = || {
        splits.pooled(|_, _| match answers.next() {
            Some(Answer::Predictions(predictions)) => predictions,
            _ => Vec::new(),
        })
    };
    let (baselines, predictions) = (BASELINES.map(|_| next_run()), next_run());
    let shuffled_scores = labellings[1..].iter().map(|labels| balanced_accuracy(labels, &next_run())).collect();

    let weights = weights_in(whole);
    let total: f32 = weights.iter().sum();
    let used = itertools::izip!(cells, weights, spreads).filter(|(_, weight, spread)| *weight > 0.0 && *spread > 0.0);
    let terms =
        used.map(|(&cell, weight, spread)| Term { cell, weight: weight / total, factor: weight / total / spread });
    Ok(Fitted { scores, predictions, shuffled_scores, baselines, picks: Vec::new(), model, terms: terms.collect() })
}
