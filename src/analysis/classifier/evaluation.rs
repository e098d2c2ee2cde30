//! Reads the study's design from the data: classes, groups, stimuli and folds.

use std::borrow::Cow;

use itertools::Itertools;

use super::Validation;
use crate::dataset::{Column, LeftOut, Table, natural_order};
use crate::error::{Error, Result, quoted};
use crate::learn::permutation::PermutationTest;
use crate::learn::splits::{STIMULUS_FOLDS, Splits};
use crate::learn::{Class, Factor, Study};

pub(super) const NO_GROUPS: &str = "none";
const MOST_FOLDS: usize = 200;
const MOST_CLASSES: usize = 1000;

/// The things to classify.
#[derive(Debug, Clone, Copy)]
pub struct Cases<'a> {
    /// In the plural: "scanpaths", "rows".
    pub noun: &'static str,
    pub table: &'a Table,
    /// For each case, the row that holds its label, group, stimulus and fold.
    pub rows: &'a [usize],
    /// For each case its recording, where several cases are cut from one.
    pub recordings: Option<&'a [usize]>,
}

#[derive(Debug, Clone)]
pub struct Evaluation {
    pub noun: &'static str,
    /// The cases that have a label, a group and a fold, by their rising positions. The study's rows are these.
    pub kept: Vec<usize>,
    pub left_out: LeftOut,
    /// Sorted by name.
    pub classes: Vec<String>,
    pub study: Study,
    pub splits: Splits,
    pub label: String,
    /// The group column and its groups' names, unless there are fewer than two.
    pub group: Option<(String, Vec<String>)>,
    /// The stimuli, if there are several.
    pub stimuli: Option<Factor>,
    pub(super) seed: u64,
}

impl Evaluation {
    /// Fills in the defaults of `validation`, but for `permutations`.
    pub fn new(validation: &mut Validation, cases: Cases) -> Result<Self> {
        let Cases { noun, table, rows, .. } = cases;
        let label = label_column(validation, cases)?;
        let group = group_column(validation, cases)?;
        let fold = validation.fold_column.as_ref().map(|name| table.column("fold_column", name)).transpose()?;
        validation.label = Some(label.name.clone());
        validation.group =
            group.map(|column| column.name.clone()).or(validation.group.take().map(|_| NO_GROUPS.into()));
        validation.fold_column = fold.map(|column| column.name.clone());

        let (mut kept, mut left_out) = ((0..rows.len()).collect_vec(), LeftOut::default());
        for (column, what) in [(Some(label), "label"), (group, "group"), (fold, "fold")] {
            let before = kept.len();
            kept.retain(|&case| column.is_none_or(|column| !column.text(rows[case]).is_empty()));
            left_out.add(&format!("{noun}_without_{what}"), before - kept.len());
        }
        let read = |column: &Column| levels(kept.iter().map(|&case| column.text(rows[case])).collect());

        let (classes, labels) = read(label);
        check_classes(&classes, &label.name, noun)?;
        let labels = labels.of_row.iter().map(|&class| class as Class).collect_vec();
        let recordings =
            Factor::new(&kept.iter().map(|&case| cases.recordings.map_or(case, |of_case| of_case[case])).collect_vec());
        let stimuli = table.find("stimulus").map(|column| read(column).1).filter(|stimuli| stimuli.levels > 1);
        let held_out_stimuli = stimuli_to_hold_out(validation, stimuli.as_ref(), &labels, classes.len())?;
        let (group, groups) = group
            .map(|column| (column.name.clone(), read(column)))
            .map(|(column, (names, groups))| ((column, names), groups))
            .unzip();
        let groups = groups.or_else(|| held_out_stimuli.clone()).unwrap_or_else(|| recordings.clone());
        let study = Study { classes: classes.len(), labels, groups, recordings, held_out_stimuli };
        check_spread(&study, &classes, group.as_ref().map(|group| group.0.as_str()), noun)?;

        let splits = match fold {
            Some(column) => given_splits(validation, &study, read(column).1)?,
            None => dealt_splits(validation, &study, group.as_ref().map_or(&[], |(_, names)| names))?,
        };
        if splits.outer.iter().any(|split| !split.train.contains(&true)) {
            let detail =
                "with both groups and stimuli held out, a split has nothing left to train on. Set it to false.";
            return Err(Error::parameter("hold_out_stimuli", detail));
        }
        let (label, seed) = (label.name.clone(), validation.seed);
        Ok(Self { noun, kept, left_out, classes, study, splits, label, group, stimuli, seed })
    }

    pub fn permutation_test(&self, validation: &Validation) -> PermutationTest {
        let given_folds = self.splits.given.then_some(&self.splits.folds);
        PermutationTest::new(&self.study, given_folds, validation.permutations.unwrap_or(0), self.seed)
    }

    /// Whether a model could tell the classes apart by recognising the very stimuli that it was trained on.
    pub fn rests_on_stimuli(&self) -> bool {
        let study = &self.study;
        let gives_away =
            |stimuli: &Factor| stimuli.determines(&study.labels) && !stimuli.determines(&study.groups.of_row);
        study.held_out_stimuli.is_none() && self.stimuli.as_ref().is_some_and(gives_away)
    }
}

/// The distinct names in order, and each value's place among them.
fn levels(values: Vec<Cow<str>>) -> (Vec<String>, Factor) {
    let names = values.iter().unique().sorted_by(|a, b| natural_order(a, b)).collect_vec();
    let places: foldhash::HashMap<_, _> = names.iter().copied().zip(0..).collect();
    let factor = Factor { of_row: values.iter().map(|value| places[value]).collect(), levels: names.len() };
    (names.into_iter().map(ToString::to_string).collect(), factor)
}

fn varies(column: &Column, rows: &[usize]) -> bool {
    !rows.iter().map(|&row| column.text(row)).filter(|text| !text.is_empty()).all_equal()
}

fn label_column<'a>(validation: &Validation, Cases { table, rows, .. }: Cases<'a>) -> Result<&'a Column> {
    if let Some(name) = &validation.label {
        return table.column("label", name);
    }
    let filled = |column: &&Column| rows.iter().any(|&row| !column.text(row).is_empty());
    ["label", "stimulus"].into_iter().find_map(|name| table.find(name).filter(filled)).ok_or_else(|| {
        let names = table.columns.iter().filter(|column| could_be_label(column, rows)).take(6);
        let detail = match names.map(|column| quoted(&column.name)).join(" or ") {
            names if names.is_empty() => "name the column to predict, or add one: none looks like a label.".into(),
            names => format!("name the column to predict, such as {names}."),
        };
        Error::parameter("label", detail)
    })
}

/// Whether the column holds a few names, each several times, that are not the design's own.
fn could_be_label(column: &Column, rows: &[usize]) -> bool {
    let most = (rows.len() / 2).min(20);
    let is_design =
        ["participant", "person", "trial", "trial_id", "trial_2", "eye", "messages"].contains(&column.name.as_str());
    let values = rows.iter().filter(|&&row| !column.is_missing(row)).map(|&row| column.code(row));
    !is_design && !column.name.ends_with("_ms") && (2..=most).contains(&values.unique().take(most + 1).count())
}

fn group_column<'a>(validation: &Validation, Cases { table, rows, .. }: Cases<'a>) -> Result<Option<&'a Column>> {
    match validation.group.as_deref() {
        None => Ok(["participant", "person"]
            .into_iter()
            .find_map(|name| table.find(name).filter(|column| varies(column, rows)))),
        Some(NO_GROUPS) => Ok(None),
        Some(name) => match table.column("group", name)? {
            column if varies(column, rows) => Ok(Some(column)),
            _ => Err(Error::parameter(
                "group",
                format!(
                    "column {} has one value, so no group can be held out. Give another, or \"none\".",
                    quoted(name)
                ),
            )),
        },
    }
}

fn check_classes(classes: &[String], label: &str, noun: &str) -> Result<()> {
    let label = quoted(label);
    let detail = match classes {
        [] => format!("none of the {noun} has a value in column {label}. Name another column."),
        [only] => format!(
            "all {noun} have {} in column {label}, so there is nothing to tell apart. Name another column.",
            quoted(only)
        ),
        _ if classes.len() > MOST_CLASSES => {
            format!("column {label} has {} different values, and the limit is {MOST_CLASSES} classes.", classes.len())
        }
        _ => return Ok(()),
    };
    Err(Error::parameter("label", detail))
}

/// A class that only one group has is never in training when it is tested.
fn check_spread(study: &Study, classes: &[String], group: Option<&str>, noun: &str) -> Result<()> {
    let spread = study.groups.levels_per_class(&study.labels, study.classes);
    let lonely =
        classes.iter().zip(spread).filter(|(_, groups)| *groups < 2).map(|(class, _)| quoted(class)).collect_vec();
    let Some(first) = lonely.first() else { return Ok(()) };
    let others = if lonely.len() > 1 { format!(" (and {} more)", lonely.len() - 1) } else { String::new() };
    Err(Error::unsuitable(match group {
        Some(group) => format!(
            "Class {first}{others} occurs with only one value of {}, so it cannot be both learned and tested on someone \
             new. Leave it out with `where`, or choose another `label` or `group`.",
            quoted(group)
        ),
        None => format!(
            "Class {first}{others} has too few {noun} to be both learned and tested: it needs two that are independent. \
             Leave it out with `where`, or choose another `label`."
        ),
    }))
}

fn stimuli_to_hold_out(
    validation: &mut Validation,
    stimuli: Option<&Factor>,
    labels: &[Class],
    classes: usize,
) -> Result<Option<Factor>> {
    let fewest = stimuli.and_then(|stimuli| stimuli.levels_per_class(labels, classes).into_iter().min()).unwrap_or(0);
    let called_for = fewest >= STIMULUS_FOLDS && stimuli.is_some_and(|stimuli| stimuli.determines(labels));
    let holds_out = *validation.hold_out_stimuli.get_or_insert(called_for && validation.fold_column.is_none());
    if holds_out && fewest < 2 {
        return Err(Error::parameter(
            "hold_out_stimuli",
            "each class needs two or more values in the column `stimulus`.",
        ));
    }
    Ok(stimuli.filter(|_| holds_out).cloned())
}

fn dealt_splits(validation: &mut Validation, study: &Study, groups: &[String]) -> Result<Splits> {
    let most = study.groups.levels.min(MOST_FOLDS);
    let folds = *validation.folds.get_or_insert(most.min(10));
    if !(2..=most).contains(&folds) {
        let groups = study.groups.levels;
        return Err(Error::parameter("folds", format!("with {groups} groups, give a number from 2 to {most}.")));
    }
    // A fold that no longer exists cannot be kept.
    let kept =
        groups.iter().map(|name| validation.kept_folds.get(name).copied().filter(|fold| *fold < folds)).collect_vec();
    let around = kept.iter().any(Option::is_some).then(|| Splits::dealt_around(study, folds, &kept, validation.seed));
    Ok(around.filter(|splits| splits.folds.levels > 1).unwrap_or_else(|| Splits::dealt(study, folds, validation.seed)))
}

fn given_splits(validation: &Validation, study: &Study, folds: Factor) -> Result<Splits> {
    let detail = if validation.folds.is_some() {
        "give either this or `folds`.".into()
    } else if !(2..=MOST_FOLDS).contains(&folds.levels) {
        format!("the column has {} different values, and there must be 2 to {MOST_FOLDS} folds.", folds.levels)
    } else if !study.groups.determines(&folds.of_row) {
        "these folds put one group on both sides of a split. Give each group one fold, or set `group` to \"none\"."
            .into()
    } else {
        return Ok(Splits::given(study, folds, validation.seed));
    };
    Err(Error::parameter("fold_column", detail))
}
