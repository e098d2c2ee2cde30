//! The job: from cases to a verdict, a model and their artifacts.

use std::hash::BuildHasher;

use indexmap::IndexMap;
use itertools::Itertools;

use super::cases::{Chosen, Source};
use super::outcome::{ClassScore, Fitted, KernelScore, Outcome, Searched};
use super::stored::{Stored, shown};
use super::{Classify, figures, report};
use crate::analysis::Output;
use crate::analysis::classifier::{Evaluation, Extra};
use crate::dataset::{Column, Dataset, Table};
use crate::error::Result;
use crate::features::names::{id_column, row_id};
use crate::learn::Class;
use crate::learn::design::Design;
use crate::learn::one_vs_one::Solver;
use crate::learn::score::{accuracy, balanced_accuracy, interval, right};
use crate::learn::svm::{Answers, Multiclass, Path, Scheme, ScoreKind, Search, Settings, SvmModel, Validation};
use crate::progress::Progress;

/// With more classes than this, `predictions.csv` has the winner's score alone.
const MAX_SCORE_COLUMNS: usize = 12;
const TOP_FEATURES: usize = 10;

pub fn run(params: &Classify, dataset: &Dataset, progress: &Progress) -> Result<Output<Outcome>> {
    let chosen = Chosen::new(&mut params.clone(), dataset)?;
    let Chosen { source, evaluation, rows, .. } = &chosen;
    let Evaluation { study, splits, classes, .. } = evaluation;
    let test = evaluation.permutation_test(&params.validation);
    let shuffled = &test.labellings[1..];
    let validated = if shuffled.is_empty() { 0.95 } else { 0.1 };

    progress.stage("features", 0.0..0.05, rows.len());
    let (design, settings) = (source.encode(rows, progress)?, params.settings(classes.len()));
    let search = Search::new(&design, study, splits, &settings, params.validation.seed, progress)?;
    let validation = search.validate(0.05..validated)?;
    let shuffled_scores = search.repeat(shuffled, "permutations", validated..0.95, |labels, answers| {
        balanced_accuracy(labels, &answers.classes())
    })?;
    let mut verdict = evaluation.verdict(&test, validation.answers.classes(), shuffled_scores);
    verdict.left_out.merge(&chosen.left_out);
    verdict.notes.extend(chosen.notes.iter().cloned());
    if let Some(guesses) = by_border(&chosen, &settings, progress)? {
        let border = accuracy(&study.labels, &guesses);
        verdict.notes.extend(report::border_note(border, interval(study, &guesses), &verdict));
        verdict.baselines.insert("border".into(), border);
    }

    let kernel_score = |(kernel, answers): (_, &Answers)| {
        let (truth, guesses) = (&study.labels, &answers.classes());
        let (right, balanced_accuracy) = (right(truth, guesses), balanced_accuracy(truth, guesses));
        KernelScore {
            kernel,
            right,
            accuracy: accuracy(truth, guesses),
            balanced_accuracy,
            interval: interval(study, guesses),
        }
    };
    let class_score = |(index, class): (usize, &String)| ClassScore {
        class: class.clone(),
        precision: verdict.confusion.precision(index),
        recall: verdict.confusion.recall(index),
    };
    let mut outcome = Outcome {
        kernels: params.kernels().into_iter().zip(&validation.by_kernel).map(kernel_score).collect(),
        by_class: classes.iter().enumerate().map(class_score).collect(),
        scores: search.score_kind(),
        choices: validation.answers.choices.iter().map(|&choice| choice.into()).collect(),
        search: validation
            .merits
            .iter()
            .map(|&(choice, inner_accuracy)| Searched { setting: choice.into(), inner_accuracy })
            .collect(),
        model: fitted(&chosen, &design, &validation, progress)?,
        unconverged: validation.unconverged,
        verdict,
    };
    let repeats = if evaluation.group.is_none() { repeated_rows(&design) } else { 0 };
    let notes = report::notes(params, &outcome, &settings, search.is_nested(), repeats);
    outcome.verdict.notes.extend(notes);

    let mut artifacts =
        evaluation.artifacts(&outcome.verdict, &extra(dataset.table(), &chosen, &validation.answers, outcome.scores));
    artifacts.extend(figures::all(&outcome, &chosen, dataset.table(), &validation.answers));
    let (finding, methods) =
        (evaluation.finding(&outcome.verdict), report::methods(params, &chosen, &outcome, &settings));
    let stored =
        Stored { reader: chosen.source.into_reader(), classes: chosen.evaluation.classes, svm: validation.model };
    Ok(Output { model: Some(serde_json::to_vec(&stored)?), ..Output::new(outcome, finding, methods, artifacts) })
}

/// The answers of an RBF machine that sees only the images' edges.
fn by_border(chosen: &Chosen, settings: &Settings, progress: &Progress) -> Result<Option<Vec<Class>>> {
    let Source::Images(encoder, _) = &chosen.source else { return Ok(None) };
    let Evaluation { study, splits, .. } = &chosen.evaluation;
    progress.stage("baselines", 0.95..0.97, chosen.rows.len());
    let design = encoder.encode_borders(&chosen.source.pictures(&chosen.rows), progress)?;
    let settings = Settings {
        scheme: Scheme { solver: Solver::Scanlab, ..settings.scheme },
        paths: Path::rbf(&[10.0], &[1.0 / design.spread(false).max(1e-9)]),
        standardise: false,
        calibrate: false,
    };
    let search = Search::new(&design, study, splits, &settings, 0, progress)?;
    Ok(search
        .repeat(std::slice::from_ref(&study.labels), "baselines", 0.97..1.0, |_, answers| answers.classes())?
        .pop())
}

fn fitted(chosen: &Chosen, design: &Design, validation: &Validation, progress: &Progress) -> Result<Fitted> {
    let model = &validation.model;
    let only = model.machines.first().filter(|machine| model.scheme.classes == 2 && !machine.support.is_empty());
    Ok(Fitted {
        setting: validation.chosen.into(),
        features: design.dense.ncols() + design.sparse.width.saturating_sub(1),
        support_vectors: model.support_vectors,
        objective: only.map(|machine| model.dual_objective(machine, progress)).transpose()?,
        intercept: only.map(|machine| -f64::from(machine.bias)),
        top_features: top_features(chosen, model),
    })
}

fn top_features(chosen: &Chosen, model: &SvmModel) -> IndexMap<String, Vec<String>> {
    let Source::Table(encoder, _) = &chosen.source else { return IndexMap::new() };
    let against_rest = model.scheme.multiclass == Multiclass::OneVsRest || model.scheme.classes == 2;
    let (columns, mut top) = (encoder.columns(), IndexMap::new());
    for machine in model.machines.iter().filter(|machine| against_rest && !machine.weights.is_empty()) {
        for (class, sign) in
            [(machine.sides.positive, 1.0)].into_iter().chain(machine.sides.negative.map(|class| (class, -1.0)))
        {
            let weighted =
                machine.weights.iter().map(|weight| sign * weight).zip(&columns).filter(|(weight, _)| *weight > 0.0);
            let strongest = weighted.k_largest_by(TOP_FEATURES, |a, b| a.0.total_cmp(&b.0));
            top.insert(
                chosen.evaluation.classes[usize::from(class)].clone(),
                strongest.map(|(_, (_, name))| name.clone()).collect(),
            );
        }
    }
    top
}

/// The rows that equal an earlier one, where there are so many features that this is no accident.
fn repeated_rows(design: &Design) -> usize {
    if design.dense.ncols() < 10 {
        return 0;
    }
    let hash = |row: usize| {
        let sparse = design.sparse.row(row).iter().map(|(column, _)| u64::from(*column));
        foldhash::quality::FixedState::default()
            .hash_one(design.dense.row(row).iter().map(|value| value.to_bits()).chain(sparse).collect_vec())
    };
    design.len() - (0..design.len()).map(hash).sorted_unstable().dedup().count()
}

fn extra(table: &Table, chosen: &Chosen, answers: &Answers, kind: ScoreKind) -> Extra {
    let (ids, classes) = (id_column(table), &chosen.evaluation.classes);
    let highest =
        answers.scores.outer_iter().map(|scores| shown(scores.fold(f32::NEG_INFINITY, |most, &score| most.max(score))));
    let mut after = vec![Column::numbers(kind.name(), highest.collect())];
    for (class, scores) in classes.iter().zip(answers.scores.columns()).filter(|_| classes.len() <= MAX_SCORE_COLUMNS) {
        // A class that training never met has no margin.
        let scores = scores.iter().map(|&score| if score.is_finite() { shown(score) } else { f64::NAN });
        after.push(Column::numbers(format!("{}_{class}", kind.name()), scores.collect()));
    }
    Extra { before: vec![Column::texts("id", chosen.rows.iter().map(|&row| row_id(ids, row)))], after }
}
