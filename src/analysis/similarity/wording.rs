//! The finding, its caveats and the methods paragraph.

use itertools::Itertools;

use super::contrast::Comparison;
use super::labelling::Labelling;
use super::measures::{MeasureName, ScanMatchSettings};
use super::{Outcome, Similarity};
use crate::analysis::Finding;
use crate::gaze::viewing::Viewing;
use crate::learn::permutation::{Design, PermutationTest, groups_with_one_label};
use crate::words::{listed, p_equals};

const SIGNIFICANCE: f64 = 0.05;

pub fn notes(tested: Option<(&Labelling, &PermutationTest)>, comparisons: &[Comparison]) -> Vec<String> {
    let mut notes = Vec::new();
    if comparisons.iter().any(|own| own.measure == "dtw") {
        notes.push("`dtw` is a sum of distances, so it grows with the scanpaths' lengths.".into());
    }
    let Some((labelling, test)) = tested else {
        notes.push(
            "No label was contrasted. Name a column as `label` to test whether its classes are more alike.".into(),
        );
        return notes;
    };
    if labelling.rests_on_stimuli {
        notes.push(
            "Each stimulus has one label, so the finding is about these stimuli alone. A claim about classes of stimuli \
             needs four or more in each."
                .into(),
        );
    }
    if !labelling.has_people {
        notes.push("All scanpaths are one person's, so the finding is about that person alone.".into());
    }
    if test.design == Design::Mixed {
        let count = groups_with_one_label(&labelling.study);
        notes.push(format!("{count} people have one label only, and cannot contribute to the p-value."));
    }
    if let Some(least) = out_of_reach(test, comparisons) {
        let cause =
            if test.exact { "the design allows too few labellings" } else { "there are too few `permutations`" };
        notes.push(format!("The adjusted p-value cannot fall below {least:.3}: {cause} for this many `measures`."));
    }
    notes
}

/// The least adjusted p-value that the test allows, if even that is not significant.
fn out_of_reach(test: &PermutationTest, comparisons: &[Comparison]) -> Option<f64> {
    let scores = comparisons.iter().filter(|own| own.p_value.is_some()).count() as f64;
    test.smallest_p().map(|p| (p * scores).min(1.0)).filter(|p| *p >= SIGNIFICANCE)
}

fn scores(own: &Comparison) -> String {
    let [within, between] = [own.within, own.between].map(|mean| mean.unwrap_or(f64::NAN));
    let digits = if within.abs() < 100.0 { 3 } else { 0 };
    let tested = own.adjusted_p_value.map(|p_value| format!(", adjusted {}", p_equals(p_value))).unwrap_or_default();
    format!("{} {within:.digits$} within against {between:.digits$} between{tested}", own.title)
}

pub fn finding(outcome: &Outcome, test: Option<&PermutationTest>) -> Finding {
    let p_of = |own: &Comparison| own.adjusted_p_value.unwrap_or(1.0);
    let contrasted = outcome.measures.iter().filter(|own| own.difference.is_some()).collect_vec();
    let clearest = contrasted.iter().min_by(|a, b| p_of(a).total_cmp(&p_of(b)));
    let sentence = match (&outcome.label, clearest) {
        (Some(label), Some(own)) if own.p_value.is_none() => {
            format!("Whether scanpaths with the same {label} are more alike was not tested: {}.", scores(own))
        }
        (Some(label), Some(own)) if p_of(own) < SIGNIFICANCE => format!(
            "Scanpaths with the same {label} are more alike than others by {} of {} scores: {}.",
            contrasted.iter().filter(|own| p_of(own) < SIGNIFICANCE).count(),
            contrasted.len(),
            scores(own)
        ),
        (Some(label), Some(own)) if test.and_then(|test| out_of_reach(test, &outcome.measures)).is_some() => format!(
            "Whether scanpaths with the same {label} are more alike cannot be tested with so few relabellings: {}.",
            scores(own)
        ),
        (Some(label), Some(own)) => {
            format!(
                "There is no evidence that scanpaths with the same {label} are more alike than others: {}.",
                scores(own)
            )
        }
        _ => {
            let first =
                outcome.measures.iter().find_map(|own| Some(format!("; the mean {} is {:.3}", own.title, own.mean?)));
            format!("Every pair of {} scanpaths was compared{}.", outcome.scanpaths, first.unwrap_or_default())
        }
    };
    Finding::new(sentence, [("p_value", outcome.p_value.unwrap_or(f64::NAN)), ("pairs", outcome.pairs as f64)])
}

fn described(measure: MeasureName, params: &Similarity) -> String {
    let collapsed = if params.lettering.collapse { ", repeats collapsed" } else { "" };
    let letters = format!("up to {} letters for {}{collapsed}", params.alphabet, params.encoding.meaning());
    let ScanMatchSettings { grid: [columns, rows], threshold, gap, bin_ms } = params.scanmatch;
    match measure {
        MeasureName::Levenshtein => {
            format!("Levenshtein similarity (one less the edit distance over the longer length; {letters})")
        }
        MeasureName::Scanmatch => format!(
            "ScanMatch (Cristino et al., 2010; {columns} x {rows} cells, threshold {threshold}, gap {gap}, {})",
            bin_ms.map_or("no temporal binning".into(), |ms| format!("bins of {ms} ms"))
        ),
        MeasureName::Subsmatch => format!("SubsMatch (Kübler et al., 2014; {}-grams of {letters})", params.ngram),
        MeasureName::Multimatch => format!(
            "MultiMatch (Dewhurst et al., 2012; {})",
            params.simplification.map_or("without simplification".into(), |limits| format!(
                "simplified under {} degrees, {} px and {} ms",
                limits.direction_deg, limits.amplitude, limits.duration_ms
            ))
        ),
        MeasureName::Dtw => "dynamic time warping (the sum of Euclidean distances, with no band)".into(),
    }
}

pub fn methods(params: &Similarity, viewing: &Viewing, labelling: Option<&Labelling>, outcome: &Outcome) -> String {
    let contrast = labelling.map_or(String::new(), |labelling| {
        let people = if labelling.has_people { " from different people" } else { "" };
        let stimuli = if labelling.study.held_out_stimuli.is_some() { " on different stimuli" } else { "" };
        let shuffled = match outcome.design {
            _ if !labelling.has_people && stimuli.is_empty() => "among scanpaths",
            Some(Design::BetweenGroups) => "among people",
            Some(Design::BetweenStimuli) => "among stimuli",
            Some(Design::BetweenGroupsAndStimuli) => "among people and, separately, among stimuli",
            _ => "within people",
        };
        let tested = match outcome.permutations {
            0 => "with no test".into(),
            count => format!("by a one-sided test on {count} relabellings, shuffled {shuffled}, with Holm's correction"),
        };
        format!(
            "Over pairs{people}{stimuli}, the mean score of those with the same {} was contrasted with that of the others, {tested}: {}. ",
            labelling.column,
            outcome.measures.iter().filter(|own| own.difference.is_some()).map(scores).join("; ")
        )
    });
    format!(
        "{} All {} pairs were compared by {}. {contrast}Recurrence (Anderson et al., 2013) was quantified with a radius of \
         {:.3} in the positions' units.",
        viewing.methods(),
        outcome.pairs,
        listed(params.measures.as_slice().iter().map(|&measure| described(measure, params))),
        params.recurrence_radius.unwrap_or_default(),
    )
}
