//! The notes and the methods paragraph.

use itertools::Itertools;

use super::cases::{Chosen, Source};
use super::outcome::Outcome;
use super::plan::MAX_DEFAULT_RBF_TEXT_ROWS;
use super::{Classify, KernelName};
use crate::analysis::classifier::Verdict;
use crate::learn::one_vs_one::Solver;
use crate::learn::svm::calibration::MIN_ROWS_PER_CLASS;
use crate::learn::svm::{INNER_BLOCKS, Kernel, Multiclass, ScoreKind, Settings};
use crate::words::{listed, percent};

pub fn border_note(border: f64, [least, _]: [f64; 2], verdict: &Verdict) -> Option<String> {
    (least > verdict.baselines["majority"]).then(|| {
        format!(
            "The images' edges alone give {}, so background, lighting or framing gives the label away in part. Crop or align the images before trusting the accuracy.",
            percent(border)
        )
    })
}

pub fn notes(
    params: &Classify,
    outcome: &Outcome,
    settings: &Settings,
    is_nested: bool,
    repeated_rows: usize,
) -> Vec<String> {
    let (n, unconverged) = (outcome.verdict.n, outcome.unconverged);
    let notes = [
        (
            settings.calibrate && outcome.scores == ScoreKind::Margin,
            format!("There are too few held-out rows to calibrate probabilities, which takes {MIN_ROWS_PER_CLASS} in each class and three groups. The scores are margins."),
        ),
        (settings.is_searched() && !is_nested, "There are too few groups to search within the training folds, so the middle candidate was taken.".into()),
        (
            unconverged > 0,
            format!("{unconverged} machines did not converge within the limit of steps, and their answers are approximate. Standardise with `scale`, or lower `c`."),
        ),
        (
            100 * repeated_rows > n,
            format!("{repeated_rows} rows repeat an earlier row's features. A copy on both sides of a split flatters the accuracy."),
        ),
        (
            n > MAX_DEFAULT_RBF_TEXT_ROWS && params.kernels() == [KernelName::Linear],
            "Only the linear kernel was tried. Add \"rbf\" to `kernels` to compare it; its time grows with the square of the rows.".into(),
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}

pub fn methods(params: &Classify, chosen: &Chosen, outcome: &Outcome, settings: &Settings) -> String {
    let features = match &chosen.source {
        Source::Table(encoder, _) => format!("The features were: {}.", encoder.describe()),
        Source::Images(encoder, _) => {
            format!("{}. The border baseline saw only the images' edges.", encoder.describe())
        }
    };
    let scheme = match settings.scheme.multiclass {
        _ if settings.scheme.classes == 2 => "",
        Multiclass::OneVsRest => ", one for each class against the rest",
        Multiclass::OneVsOne => ", one for each pair of classes",
    };
    let solver = if settings.scheme.solver == Solver::Linfa { "; linfa-svm" } else { "" };
    let mut sentences = vec![features];
    sentences
        .extend(settings.standardise.then(|| "Numeric features were standardised within the training folds.".into()));
    sentences.push(format!(
        "We trained support vector machines (Cortes & Vapnik, 1995{solver}){scheme}, with {}.",
        candidates(settings)
    ));
    if settings.is_searched() && !outcome.search.is_empty() {
        let blocks = chosen.evaluation.splits.folds.levels.min(INNER_BLOCKS) - 1;
        let inner = if blocks > 1 { format!("{blocks}-fold ") } else { String::new() };
        sentences
            .push(format!("Each outer fold chose among these by {inner}cross-validation on its own training rows."));
    }
    sentences.push(match outcome.scores {
        ScoreKind::Probability => "Margins were turned into probabilities by Platt's (1999) sigmoid, fitted to held-out scores within the training folds, and the likeliest class won.".into(),
        ScoreKind::Margin => "The class with the largest margin won.".into(),
        ScoreKind::Votes => "The class with most votes won.".into(),
    });
    if outcome.kernels.len() > 1 {
        let scores =
            outcome.kernels.iter().map(|own| format!("the {} kernel {}", own.kernel.in_words(), percent(own.accuracy)));
        sentences.push(format!("Alone, {}.", listed(scores).replacen("kernel", "kernel scored", 1)));
    }
    sentences.push(chosen.evaluation.methods(&params.validation, &outcome.verdict));
    sentences.join(" ")
}

fn candidates(settings: &Settings) -> String {
    let (linear, rbf): (Vec<_>, Vec<_>) = settings.paths.iter().partition(|path| path.kernel == Kernel::Linear);
    let gammas = rbf.iter().filter_map(|path| if let Kernel::Rbf { gamma } = path.kernel { Some(gamma) } else { None });
    let linear = linear.first().map(|path| format!("a linear kernel (C = {})", path.cs.iter().join(", ")));
    let rbf = rbf
        .first()
        .map(|path| format!("an RBF kernel (C = {}; gamma = {})", path.cs.iter().join(", "), gammas.format(", ")));
    linear.into_iter().chain(rbf).join(" or ")
}
