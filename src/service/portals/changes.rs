//! What differs between two analyses of a schedule, as figures and in words.

use itertools::Itertools;

use crate::store::{Basis, Conclusion, Look, Memory, RunChanges, Shift};
use crate::words::percent;

/// Why there is something to analyse. Empty if there is nothing.
pub(super) fn reasons(before: Option<&Basis>, now: &Basis) -> Vec<String> {
    let Some(before) = before else { return vec!["first_run".into()] };
    let differences = [
        ("data", before.dataset_sha256 != now.dataset_sha256),
        ("params", before.params != now.params),
        ("scanlab_version", before.scanlab_version != now.scanlab_version),
    ];
    differences.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name.into()).collect()
}

/// `look` is the one that `after` has just taken, if it took one.
pub(super) fn compare(before: &Memory, after: &Memory, look: Option<Look>) -> RunChanges {
    let count = |memory: &Memory| memory.participants.as_ref().map(|names| names.len() as f64);
    let only_in = |one: &Memory, other: &Memory| match (&one.participants, &other.participants) {
        (Some(one), Some(other)) => {
            let other: foldhash::HashSet<&String> = other.iter().collect();
            one.iter().filter(|name| !other.contains(name)).cloned().collect()
        }
        _ => Vec::new(),
    };
    let shift =
        |name: &String| Shift { before: before.figures.get(name).copied(), after: after.figures.get(name).copied() };
    let conclusion_before = before.look.map(|look| look.conclusion);
    let mut changes = RunChanges {
        summary: String::new(),
        reasons: after.basis.as_ref().map(|basis| reasons(before.basis.as_ref(), basis)).unwrap_or_default(),
        dataset_version: Shift { before: before.dataset_version, after: after.dataset_version },
        rows: Shift { before: before.rows, after: after.rows },
        participants: Shift { before: count(before), after: count(after) },
        participants_added: only_in(after, before),
        participants_removed: only_in(before, after),
        figures: after.figures.keys().chain(before.figures.keys()).map(|name| (name.clone(), shift(name))).collect(),
        look,
        conclusion_before,
        turned: conclusion_before.zip(look).is_some_and(|(before, look)| before != look.conclusion),
    };
    changes.summary = [verdict(&changes), causes(&changes), movement(&changes)].into_iter().flatten().join(" ");
    changes
}

fn verdict(changes: &RunChanges) -> Option<String> {
    let Look { number: look, p_value, threshold, conclusion } = changes.look?;
    let start = match (conclusion, changes.conclusion_before, changes.turned) {
        (Conclusion::AboveChance, None, _) => "The result is above chance",
        (Conclusion::AboveChance, _, false) => "The finding still stands",
        (Conclusion::AboveChance, _, true) => "The conclusion has turned, and the result is now above chance",
        (Conclusion::NoEvidence, None, _) => "There is no evidence of a result above chance",
        (Conclusion::NoEvidence, _, false) => "There is still no evidence of a result above chance",
        (Conclusion::NoEvidence, _, true) => {
            "The conclusion has turned, and there is now no evidence of a result above chance"
        }
        (Conclusion::NotTested, ..) => "The test has too few permutations or people to decide",
    };
    Some(format!("{start}: p = {}, where look {look} needs {} or less.", number(p_value), number(threshold)))
}

fn causes(changes: &RunChanges) -> Option<String> {
    let counts = [("participants", changes.participants), ("rows", changes.rows)];
    let cause = |reason: &String| match reason.as_str() {
        "first_run" => {
            let counts = counts.iter().filter_map(|(name, count)| Some(format!("{} {name}", count.after?)));
            format!("This is the first analysis, of {}.", counts.format(" and "))
        }
        "data" => {
            let mut moved = counts.iter().filter_map(|(name, count)| moved(name, *count)).peekable();
            let detail = if moved.peek().is_some() { moved.join(", ") } else { "with as many rows as before".into() };
            format!("The data changed ({detail}).")
        }
        "params" => "The parameters changed.".into(),
        _ => "Scanlab's version changed.".into(),
    };
    Some(changes.reasons.iter().map(cause).join(" "))
}

fn movement(changes: &RunChanges) -> Option<String> {
    let (name, shift) = changes.figures.first().filter(|(_, shift)| shift.after.is_some())?;
    let is_share = ["accuracy", "error"].contains(&name.as_str());
    let written = |value: f64| if is_share { percent(value) } else { number(value) };
    let (name, after) = (figure_name(name), written(shift.after?));
    Some(match shift.before {
        Some(before) if shift.after != Some(before) => format!("{name} went from {} to {after}.", written(before)),
        Some(_) => format!("{name} is still {after}."),
        None => format!("{name} is {after}."),
    })
}

fn moved(name: &str, Shift { before, after }: Shift) -> Option<String> {
    before
        .zip(after)
        .filter(|(before, after)| before != after)
        .map(|(before, after)| format!("{name} {before} to {after}"))
}

/// A headline figure's name, as it starts a sentence or labels an axis.
pub fn figure_name(name: &str) -> String {
    match name {
        "p_value" => "p-value".into(),
        "ari" => "Adjusted Rand index".into(),
        "n" | "k" => name.into(),
        _ => name.chars().take(1).flat_map(char::to_uppercase).chain(name.replace('_', " ").chars().skip(1)).collect(),
    }
}

/// Whole numbers in full, and others to three significant digits.
pub fn number(value: f64) -> String {
    if value.fract() == 0.0 {
        return value.to_string();
    }
    let text = format!("{value:.*}", (2.0 - value.abs().log10().floor()).clamp(1.0, 12.0) as usize);
    text.trim_end_matches('0').trim_end_matches('.').into()
}
