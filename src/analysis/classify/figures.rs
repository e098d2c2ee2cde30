//! The figures that `classify` adds to those of every classifier, each with its table.

use itertools::Itertools;

use super::cases::{Chosen, Source};
use super::outcome::{Outcome, Searched};
use super::stored::shown;
use crate::analysis::Artifact;
use crate::dataset::Table;
use crate::dataset::csv::Csv;
use crate::figure::{Axis, Colour, Figure, Image, Layer, Panel};
use crate::learn::svm::{Answers, ScoreKind};
use crate::row;
use crate::words::percent;

const MISTAKES_DRAWN: usize = 18;

pub fn all(outcome: &Outcome, chosen: &Chosen, table: &Table, answers: &Answers) -> Vec<Artifact> {
    let mut artifacts = Vec::new();
    if matches!(chosen.source, Source::Images(..)) {
        artifacts.extend(mistakes(outcome.scores, chosen, table, answers));
    }
    if outcome.kernels.len() > 1 {
        artifacts.extend(kernels(outcome));
    }
    if outcome.search.len() > 1 {
        artifacts.extend(search(outcome));
    }
    artifacts
}

fn kernels(outcome: &Outcome) -> [Artifact; 2] {
    let verdict = &outcome.verdict;
    let alone =
        outcome.kernels.iter().map(|own| (format!("{} kernel", own.kernel.in_words()), own.accuracy, own.interval));
    let bars = alone.chain([("chosen in each fold".into(), verdict.accuracy, verdict.interval)]).collect_vec();
    let mut table = Csv::new(["model", "accuracy", "low", "high"]);
    bars.iter().for_each(|(name, accuracy, [low, high])| row!(table, name, *accuracy, *low, *high));
    let names = bars.iter().map(|(name, accuracy, _)| format!("{name} ({})", percent(*accuracy)));
    let panel = Panel::new(Axis::linear("Accuracy").percent().range(0.0, 1.0), Axis::categories("", names))
        .with(Layer::bars_with_intervals(bars.iter().map(|&(_, accuracy, [low, high])| [accuracy, low, high])))
        .with(Layer::vertical(verdict.baselines["majority"]).colour(Colour::Ink).named("Commonest class"));
    let figure = Figure::new(format!("Each kernel's accuracy for {}", verdict.generalises_to), panel)
        .note("Whiskers are 95% intervals.");
    [
        Artifact::figure("kernels", "The kernels side by side.", figure),
        Artifact::csv("kernels", "Each model's accuracy and interval.", table),
    ]
}

fn search(outcome: &Outcome) -> [Artifact; 2] {
    let mut table = Csv::new(["kernel", "c", "gamma", "inner_accuracy"]);
    let mut panel = Panel::new(Axis::log("C"), Axis::linear("Score on the inner folds").percent());
    for (index, path) in outcome.search.chunk_by(|a, b| a.setting.gamma == b.setting.gamma).enumerate() {
        for Searched { setting, inner_accuracy } in path {
            row!(table, setting.kernel.in_words().to_lowercase(), setting.c, setting.gamma, *inner_accuracy);
        }
        let name = path[0].setting.gamma.map_or("Linear".into(), |gamma| format!("RBF, gamma = {gamma}"));
        let points = path.iter().map(|own| [own.setting.c, own.inner_accuracy]);
        panel = panel
            .with_all([Layer::line(points.clone()), Layer::points(points)].map(|layer| layer.series(index, &name)));
    }
    let figure = Figure::new("The search for C and gamma", panel)
        .note("The highest of these flatters. The accuracy to report is the outer folds'.");
    [
        Artifact::figure("search", "Each candidate's score on the inner folds.", figure),
        Artifact::csv("search", "Each candidate's score on the inner folds.", table),
    ]
}

fn mistakes(kind: ScoreKind, chosen: &Chosen, images: &Table, answers: &Answers) -> [Artifact; 2] {
    let (classes, truths) = (&chosen.evaluation.classes, &chosen.evaluation.study.labels);
    let wrong = answers.classes().into_iter().enumerate().filter(|&(case, guess)| guess != truths[case]);
    let scored = wrong.map(|(case, guess)| (case, usize::from(guess), answers.scores[[case, usize::from(guess)]]));
    let surest = scored.sorted_by(|a, b| b.2.total_cmp(&a.2)).collect_vec();
    let (mut table, mut panels) = (Csv::new(["file", "label", "predicted", kind.name()]), Vec::new());
    for &(case, guess, score) in &surest {
        let (row, truth, guess) = (chosen.rows[case], &classes[usize::from(truths[case])], &classes[guess]);
        row!(table, images.columns[0].text(row), truth, guess, shown(score));
        if panels.len() < MISTAKES_DRAWN {
            let sureness =
                if kind == ScoreKind::Probability { format!(" ({:.0}%)", 100.0 * score) } else { String::new() };
            let pictures = chosen.source.pictures(&[row]).into_iter();
            panels.extend(pictures.map(|picture| {
                Panel::picture(format!("is {truth}\nsaid {guess}{sureness}"), Image::new(picture.clone()))
            }));
        }
    }
    let title = match surest.len() {
        0 => "No image was misclassified".into(),
        all if all > panels.len() => format!("The {} surest of {all} mistakes", panels.len()),
        _ => "The mistakes, surest first".into(),
    };
    [
        Artifact::figure(
            "mistakes",
            "The misclassified images that the model was surest of.",
            Figure::grid(title, panels),
        ),
        Artifact::csv("mistakes", "Every misclassified image, surest first.", table),
    ]
}
