//! The result of a sequence SVM, its tables and its methods paragraph.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::cells::{BASELINES, Cell};
use super::model::Stored;
use super::patterns::{self, Pattern};
use super::sweep::{CellScore, Fitted, Sweep};
use super::{SequenceModel, figures};
use crate::analysis::classifier::{Extra, Verdict};
use crate::analysis::{Artifact, Output};
use crate::dataset::Column;
use crate::dataset::csv::Csv;
use crate::error::{Error, Result};
use crate::gaze::letters::{Coder, Encoding};
use crate::gaze::ngrams::Weighting;
use crate::gaze::viewing::{Frame, Scanpath};
use crate::learn::one_vs_one::Solver;
use crate::learn::score::accuracy;
use crate::row;
use crate::words::{listed, percent};

#[derive(Debug, Serialize, ToSchema)]
pub struct SequenceOutcome {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub model: SequenceModel,
    pub frame: Frame,
    pub best_cell: BestCell,
    /// Each encoding's share of the model that is fitted to all scanpaths.
    pub encoding_weights: IndexMap<Encoding, f64>,
    /// With `best_cell`, what each outer split chose.
    pub picks: Vec<CellPick>,
    pub top_ngrams: Vec<Pattern>,
    pub sweep: Vec<CellScore>,
}

/// The sweep's maximum, which the literature reports.
#[derive(Debug, Serialize, ToSchema)]
pub struct BestCell {
    #[serde(flatten)]
    pub score: CellScore,
    pub note: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CellPick {
    pub fold: usize,
    #[serde(flatten)]
    pub cell: Cell,
    pub c: f64,
}

pub fn report(sweep: &Sweep, coders: &[Coder], fitted: Fitted) -> Result<Output<SequenceOutcome>> {
    let (params, viewing, evaluation) = (sweep.params, &sweep.setting.viewing, &sweep.setting.evaluation);
    let (top_ngrams, by_count) = rayon::join(|| patterns::top(sweep, coders, &fitted), || sweep.by_fixation_count());
    let Fitted { mut scores, predictions, shuffled_scores, baselines, picks, model, terms } = fitted;
    sweep.progress.check()?;

    let mut verdict = evaluation.verdict(&sweep.test, predictions, shuffled_scores);
    let baselines = BASELINES.iter().map(|(name, _)| *name).zip(baselines);
    for (name, predictions) in std::iter::once(("fixation_count", by_count)).chain(baselines) {
        verdict.baselines.insert(name.into(), accuracy(&evaluation.study.labels, &predictions));
    }
    scores.retain(|score| !score.cell.for_baseline_only);
    verdict.notes.extend(notes(&scores, coders));
    let best =
        scores.iter().rev().max_by_key(|score| score.right).ok_or_else(|| Error::internal("no cell was scored"))?;
    let note = format!(
        "The best of {} cells flatters: it was chosen on the scanpaths that it is scored on. Report `accuracy`.",
        scores.len()
    );
    let weight = |encoding| {
        terms.iter().filter(|term| term.cell.encoding == encoding).fold(0.0, |sum, term| sum + f64::from(term.weight))
    };
    let splits = &evaluation.splits;
    let pick = |((cell, c), split): ((Cell, f64), &crate::learn::splits::Split)| CellPick {
        fold: splits.folds.of_row[split.test[0]],
        cell,
        c,
    };
    let outcome = SequenceOutcome {
        verdict,
        model: params.model,
        frame: viewing.frame,
        best_cell: BestCell { score: best.clone(), note },
        encoding_weights: coders.iter().map(|coder| (coder.encoding, weight(coder.encoding))).collect(),
        picks: picks.into_iter().zip(&splits.outer).map(pick).collect(),
        top_ngrams: top_ngrams?,
        sweep: scores,
    };

    let ids = viewing.scanpaths.iter().map(|path| (path.recording.participant.clone(), path.recording.trial.clone()));
    let used = coders.iter().filter(|coder| outcome.encoding_weights[&coder.encoding] > 0.0).cloned().collect();
    let stored =
        Stored { classes: evaluation.classes.clone(), scanpaths: ids.collect(), coders: used, terms, svm: model };
    let (finding, methods, artifacts) =
        (evaluation.finding(&outcome.verdict), methods(sweep, coders, &outcome), artifacts(sweep, &outcome));
    Ok(Output { model: Some(serde_json::to_vec(&stored)?), ..Output::new(outcome, finding, methods, artifacts) })
}

fn notes(scores: &[CellScore], coders: &[Coder]) -> Vec<String> {
    let mut notes = Vec::new();
    let cells = scores.iter().filter(|score| score.cell.encoding == Encoding::Hotspot);
    let largest = cells.clone().map(|score| score.cell.alphabet).max();
    for (coder, largest) in coders.iter().filter(|coder| coder.encoding == Encoding::Hotspot).zip(largest) {
        let found = coder.letters_in_use(largest);
        // The default sweep always runs out of hotspots, which matters only if fewer did worse.
        let best = cells.clone().min_by_key(|score| (std::cmp::Reverse(score.right), score.cell.alphabet));
        if found < largest && best.is_some_and(|best| best.cell.alphabet >= found) {
            notes.push(format!(
                "Alphabets of hotspots stop at {found}, as no more were found. Raise `hotspot_rounds` for more."
            ));
        }
    }
    let unconverged: usize = scores.iter().map(|score| score.unconverged).sum();
    if unconverged > 0 {
        notes.push(format!(
            "{unconverged} fits of the sweep stopped at the limit of steps. A smaller `c` converges sooner."
        ));
    }
    notes
}

fn artifacts(sweep: &Sweep, outcome: &SequenceOutcome) -> Vec<Artifact> {
    let (scanpaths, evaluation) = (&sweep.setting.viewing.scanpaths, &sweep.setting.evaluation);
    let mut cells =
        Csv::new(["encoding", "alphabet", "ngram", "right", "accuracy", "balanced_accuracy", "c", "too_short"]);
    for CellScore { cell, right, accuracy, balanced_accuracy, c, too_short, .. } in outcome.sweep.iter().cloned() {
        row!(
            cells,
            cell.encoding.to_string(),
            cell.alphabet,
            cell.ngram,
            right,
            accuracy,
            balanced_accuracy,
            c,
            too_short
        );
    }
    let mut ngrams = Csv::new(["encoding", "alphabet", "letters", "meaning", "contribution", "class", "rate"]);
    for Pattern { cell, letters, meaning, contribution, rates, .. } in &outcome.top_ngrams {
        for (class, rate) in rates {
            row!(ngrams, cell.encoding.to_string(), cell.alphabet, letters, meaning, *contribution, class, *rate);
        }
    }
    let column = |name, text: fn(&Scanpath) -> String| Column::texts(name, scanpaths.iter().map(text));
    let before = vec![
        column("id", |path| path.recording.id()),
        column("participant", |path| path.recording.participant.clone()),
        column("trial", |path| path.recording.trial.clone()),
        column("stimulus", |path| path.recording.stimulus.clone()),
    ];
    let mut artifacts = evaluation.artifacts(&outcome.verdict, &Extra { before, after: Vec::new() });
    artifacts.extend([
        Artifact::figure(
            "sweep",
            "Cross-validated accuracy of every alphabet size and n-gram length. The best cell flatters.",
            figures::sweep(outcome),
        ),
        Artifact::figure(
            "ngrams",
            "The patterns that carry the decision, and their rates in each class.",
            figures::ngrams(outcome),
        ),
        Artifact::csv("sweep", "Every cell's cross-validated score.", cells),
        Artifact::csv("ngrams", "The top patterns' rates in each class.", ngrams),
    ]);
    artifacts
}

fn methods(sweep: &Sweep, coders: &[Coder], outcome: &SequenceOutcome) -> String {
    let params = sweep.params;
    let values = |of: fn(&Cell) -> usize| {
        let values = outcome.sweep.iter().map(|score| of(&score.cell)).sorted().dedup().collect_vec();
        match values[..] {
            [first, _, .., last] if last - first + 1 == values.len() => format!("{first} to {last}"),
            _ => listed(values),
        }
    };
    let weighting = match params.weighting {
        Weighting::Count => "counts",
        Weighting::Binary => "presence",
        Weighting::Tfidf => "tf-idf weights",
    };
    let (cells, costs) = (outcome.sweep.len(), listed(params.c.as_slice()));
    let model = match params.model {
        SequenceModel::Combined => format!(
            "The {cells} cosine kernels were centred, scaled to equal spread and summed, each weighted by the square of \
             its positive alignment with the training labels (after Cortes, Mohri and Rostamizadeh, 2012), and a \
             one-vs-one support vector machine (C = {costs}) was fitted to the sum."
        ),
        SequenceModel::BestCell => format!(
            "A linear one-vs-one support vector machine (C = {costs}) was fitted to one of the {cells} combinations, \
             chosen in each outer fold by cross-validation on the remaining folds."
        ),
    };
    format!(
        "{} Following SubsMatch (Kübler et al., 2017) and the METRA project (2018), scanpaths were written as strings \
         over alphabets of {} letters, where a letter stands for {}{}. Strings became unit-length vectors of the \
         {weighting} of their n-grams of length {} (Rieck, Wressnegger and Bikadorov, 2012). Frames, pooled bins, \
         hotspots, document frequencies and the scaling of kernels were fitted once to all scanpaths, blind to the \
         labels. {model} {}{}The best single combination scored {}, which is optimistic, as it was chosen on the test data.",
        sweep.setting.viewing.methods(),
        values(|cell| cell.alphabet),
        coders.iter().map(|coder| coder.encoding.meaning()).join("; or "),
        if params.lettering.collapse { ", with repeats collapsed" } else { "" },
        values(|cell| cell.ngram),
        if params.validation.solver == Solver::Linfa { "Machines were fitted with linfa-svm. " } else { "" },
        sweep.setting.evaluation.methods(&params.validation, &outcome.verdict),
        percent(outcome.best_cell.score.accuracy),
    )
}
