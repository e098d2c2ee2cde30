//! The published method, done honestly: each outer fold picks its own cell.

use itertools::Itertools;
use rayon::prelude::*;

use super::cells::BASELINES;
use super::sweep::{CellScore, Fitted, Sweep, Term};
use crate::error::{Error, Result};
use crate::gaze::ngrams::Ngrams;
use crate::learn::gram::Gram;
use crate::learn::nested::Nest;
use crate::learn::one_vs_one::{ClassWeight, OneVsOne};
use crate::learn::score::balanced_accuracy;

pub fn fit(sweep: &Sweep) -> Result<Fitted> {
    let (study, cells, costs) = (sweep.study(), &sweep.setting.cells, sweep.params.c.as_slice());
    let nest = Nest::new(&sweep.setting.evaluation.splits);
    let balanced = sweep.params.validation.class_weight == ClassWeight::Balanced;
    let contests =
        sweep.test.labellings.iter().map(|labels| nest.contest(labels, study.classes, balanced)).collect_vec();
    let baselines = BASELINES.map(|_| nest.contest(&study.labels, study.classes, balanced));

    sweep.progress.stage(if contests.len() > 1 { "sweep and permutations" } else { "sweep" }, 0.0..1.0, cells.len());
    let (scores, _) = sweep.scores(|machines, position, gram| {
        let cell = cells[position];
        let offer = |machines: &mut OneVsOne, labelling: usize, entered: &[_]| {
            let mut prepared = machines.prepare(gram, &sweep.test.labellings[labelling]);
            for (candidate, &c) in (position * costs.len()..).zip(costs) {
                nest.offer(entered, candidate, |tasks| prepared.predict(c, tasks));
            }
            sweep.progress.check()
        };
        let baseline = BASELINES.iter().position(|&(_, n)| n == cell.ngram).map(|baseline| &baselines[baseline]);
        offer(
            machines,
            0,
            &baseline.into_iter().chain((!cell.for_baseline_only).then_some(&contests[0])).collect_vec(),
        )?;
        let shuffled = if cell.for_baseline_only { 0..0 } else { 1..contests.len() };
        let shuffled = shuffled.into_par_iter().with_min_len(16);
        shuffled.try_for_each_init(
            || sweep.machines(),
            |machines, labelling| offer(machines, labelling, &[&contests[labelling]]),
        )
    })?;

    let merit = |score: &&CellScore| if balanced { score.balanced_accuracy } else { score.accuracy };
    let asked = scores.iter().filter(|score| !score.cell.for_baseline_only);
    let best = asked
        .rev()
        .max_by(|a, b| merit(a).total_cmp(&merit(b)))
        .ok_or_else(|| Error::internal("no cell was scored"))?;
    let refit = |gram: &mut Gram, _, ngrams: &Ngrams| {
        ngrams.kernel(gram);
        Ok(sweep.machines().prepare(gram, &study.labels).model(best.c))
    };
    let shuffled = sweep.test.labellings.iter().zip(&contests).skip(1);
    Ok(Fitted {
        predictions: nest.predictions(&contests[0]),
        shuffled_scores: shuffled
            .map(|(labels, contest)| balanced_accuracy(labels, &nest.predictions(contest)))
            .collect(),
        baselines: baselines.each_ref().map(|contest| nest.predictions(contest)),
        picks: contests[0]
            .picks()
            .into_iter()
            .map(|pick| (cells[pick / costs.len()], costs[pick % costs.len()]))
            .collect(),
        model: sweep.kernels.map(&[best.cell], || Gram::new(study.rows()), refit)?.remove(0),
        terms: vec![Term { cell: best.cell, weight: 1.0, factor: 1.0 }],
        scores,
    })
}
