//! The result in words: the finding, the methods paragraph, and what the reader should know about the data.

use itertools::Itertools;

use super::material::Material;
use super::outcome::{Limits, Outcome, Recommended, Row};
use crate::analysis::Finding;
use crate::error::quoted;
use crate::gesture::evaluate::{RANDOM_DRAWS, Split, Study};
use crate::gesture::recognizer::{Kind, MOST_PERMUTED_STROKES, Rotation};
use crate::gesture::select::Method;
use crate::words::{counted, listed};

/// Errors are often below 1%, where one decimal would say too little.
pub fn percent(share: f64) -> String {
    format!("{:.*}%", if share < 0.1 { 2 } else { 1 }, 100.0 * share)
}

pub fn finding(outcome: &Outcome) -> Finding {
    let &Recommended { recognizer, method, k, prototypes, error, interval, memory_reduction, .. } =
        &outcome.recommended;
    let (full, random) = (outcome.row(recognizer, None, None), outcome.row(recognizer, Some(Method::Random), Some(k)));
    let by_luck = 1.0 - 1.0 / outcome.classes.len() as f64;
    let sentence = format!(
        "{}With {prototypes} prototypes ({k} per class, method {method}), {} gets {} wrong for {} (95% interval {} to \
         {}). It gets {} wrong with as many chosen at random, and {} with every training gesture.",
        if interval[1] < by_luck { "" } else { "There is no evidence that any set does better than guessing. " },
        recognizer.title(),
        percent(error),
        outcome.generalises_to,
        percent(interval[0]),
        percent(interval[1]),
        percent(random.error),
        percent(full.error),
    );
    let figures = [("error", error), ("k", k as f64), ("memory_reduction", memory_reduction), ("n", outcome.n as f64)];
    Finding::new(sentence, figures)
}

pub fn methods(outcome: &Outcome, kinds: &[Kind], study: &Study) -> String {
    let Outcome { n, participants, recommended: chosen, .. } = outcome;
    let recognizers = kinds.iter().map(|&kind| format!("{} ({})", kind.title(), credit(kind)));
    let others = study.methods.iter().filter(|&&method| method != Method::Random);
    let random = format!("random selection (the mean of {RANDOM_DRAWS} draws)");
    let methods = others.map(|&method| description(method, study.evaluations)).chain([random]);
    let dealt = match study.split {
        Split::Participants => "whole writers held out",
        Split::Random => "each class dealt at random, so that writers were on both sides",
    };
    let repeated = if study.repeats > 1 { format!(", repeated {} times", study.repeats) } else { String::new() };
    let cut = study.max_train.map(|most| format!(" Each training set was cut to at most {most} gestures."));
    format!(
        "Prototypes were chosen from {} of {} classes by {} (left out: {}), following \
         Pittman, Taranta and LaViola (2016), for {}. Sets of {} per class were made by {}, and compared with the whole \
         training set. Error was estimated by {}-fold cross-validation with {dealt}{repeated} (seed {}); selection saw \
         only the training folds.{}{} The smallest set within one standard error of the best was {} with {} at {} per \
         class, with an error of {} (95% Wilson interval {} to {}, with its variance from a jackknife over {units}, \
         doubled for the overlap of training sets), against {} for the whole training set. When that choice was made \
         without the {units} tested, the error was {}. The exported set was made again from all the gestures.",
        counted(*n, "gesture"),
        outcome.classes.len(),
        counted(*participants, "writer"),
        outcome.left_out,
        listed(recognizers),
        listed(&study.ks),
        listed(methods),
        study.folds,
        study.seed,
        cut.unwrap_or_default(),
        outcome.rotations.iter().map(|limits| rotation(limits, study)).join(""),
        chosen.recognizer.title(),
        chosen.method.title(),
        chosen.k,
        percent(chosen.error),
        percent(chosen.interval[0]),
        percent(chosen.interval[1]),
        percent(outcome.row(chosen.recognizer, None, None).error),
        percent(chosen.error_with_choice),
        units = if *participants == 1 { "gestures" } else { "writers" },
    )
}

fn credit(kind: Kind) -> &'static str {
    match kind {
        Kind::Protractor => "Li, 2010",
        Kind::NProtractor => "Anthony and Wobbrock, 2012",
        Kind::PennyPincher => "Taranta and LaViola, 2015",
        Kind::DollarOne => "Wobbrock, Wilson and Li, 2007",
        Kind::DollarN => "Anthony and Wobbrock, 2010",
        Kind::DollarP => "Vatavu, Anthony and Wobbrock, 2012",
        Kind::DollarQ => "Vatavu, Anthony and Wobbrock, 2018",
        Kind::OneCent => "Herold and Stahovich, 2012",
    }
}

fn description(method: Method, evaluations: usize) -> String {
    match method {
        Method::Random => "random selection".into(),
        Method::Rmhc => format!("random-mutation hill climbing (RMHC; Skalak, 1994; {evaluations} evaluations)"),
        Method::Ga => format!("a genetic algorithm (GA; at most {evaluations} evaluations)"),
        Method::KMedoids => "k-medoids within each class".into(),
        Method::Agglomerative => "average-linkage clustering within each class".into(),
        Method::Swap => "greedy swapping of recorded gestures on a soft error (Swap)".into(),
        Method::Synthesis => {
            "learning vector quantisation (after Sato and Yamada, 1995) on distorted training gestures (Synthesis)"
                .into()
        }
    }
}

fn rotation(limits: &Limits, study: &Study) -> String {
    let used = limits.by_split.iter().map(|rotation| match rotation {
        Rotation::Invariant => "none".into(),
        Rotation::Sensitive => "that of the published orientation-sensitive mode".into(),
        Rotation::Within(degrees) => format!("{degrees}°"),
    });
    let chosen = if study.rotation.is_none() { ", chosen within each training set," } else { "" };
    format!(" The limit on rotation for {}{chosen} was {}.", limits.recognizer.title(), used.unique().join(" or "))
}

pub fn notes(material: &Material, study: &Study, errors: &[Row]) -> Vec<String> {
    const NAMED: usize = 10;
    let classes_where = |holds: &dyn Fn(&[usize]) -> bool| {
        let found = material.classes.members().into_iter().positions(|members| holds(&members)).collect_vec();
        let more = found.len().checked_sub(NAMED + 1).map(|rest| format!("{} more", rest + 1));
        let names = found.iter().take(NAMED).map(|&class| quoted(material.class_names[class]));
        (!found.is_empty()).then(|| listed(names.chain(more)))
    };
    let largest_k = study.ks.iter().copied().max().unwrap_or(0);
    let by_writer = study.split == Split::Participants;
    let mut notes = Vec::new();
    if material.writers.levels == 1 {
        notes.push(
            "The data tells no writers apart, so the split is random. Expect more errors from anyone else.".into(),
        );
    } else if !by_writer {
        notes.push("A random split has each writer on both sides. Expect more errors from new writers.".into());
    }
    let writer = |&gesture: &usize| material.writers.of_row[gesture];
    if let Some(classes) = classes_where(&|members| by_writer && members.iter().map(writer).all_equal()) {
        notes.push(format!("Only one writer drew {classes}, so those gestures are always wrong when held out."));
    }
    if let Some(classes) = classes_where(&|members| members.len() * (study.folds - 1) <= largest_k * study.folds) {
        notes.push(format!("At k = {largest_k}, there may be no gestures to spare in {classes}: all are then kept."));
    }
    let corpus = material.corpus();
    let many = corpus.inks.iter().filter(|ink| ink.breaks().len() >= MOST_PERMUTED_STROKES).count();
    if many > 0 && errors.iter().any(|row| row.recognizer.permutes()) {
        notes.push(format!(
            "{many} gestures have more than {MOST_PERMUTED_STROKES} strokes. As templates of $N and $N-Protractor they \
             stand for two paths only: as drawn, and backwards."
        ));
    }
    notes
}
