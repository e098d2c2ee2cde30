//! The n-grams that carry the decision.
//!
//! The distance that a linear machine puts between two classes' mean vectors is a sum over n-grams, of each one's
//! weight times the difference of its means. Patterns are ranked by their term in that sum, over all machines.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::cells::Cell;
use super::sweep::{Fitted, Sweep};
use crate::error::Result;
use crate::gaze::letters::{Coder, Encoding, character};
use crate::gaze::ngrams::{Count, Ngrams};
use crate::learn::splits::class_counts;

const LISTED: usize = 12;
/// Only the heaviest cells of a combined model are searched. Neighbouring cells repeat each other's patterns, so
/// each gives few.
const CELLS_SEARCHED: usize = 40;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Pattern {
    #[serde(flatten)]
    pub cell: Cell,
    pub letters: String,
    /// What the letters stand for.
    pub meaning: String,
    /// The class in which the pattern is commonest.
    pub favours: String,
    /// Its part of the distance between the classes, in units of the SVM's margin.
    pub contribution: f64,
    /// For each class, the mean share of a scanpath's n-grams that are this one.
    pub rates: IndexMap<String, f64>,
}

pub fn top(sweep: &Sweep, coders: &[Coder], fitted: &Fitted) -> Result<Vec<Pattern>> {
    let (study, names) = (sweep.study(), &sweep.setting.evaluation.classes);
    let class_of = |row: u32| usize::from(study.labels[row as usize]);
    let sizes = class_counts(&study.labels, study.classes, &vec![true; study.rows()]);
    let mut against = vec![vec![0.0; study.classes]; study.rows()];
    for machine in &fitted.model.machines {
        for &(row, coefficient) in &machine.support {
            against[row][usize::from(machine.classes[usize::from(coefficient > 0.0)])] = f64::from(coefficient.abs());
        }
    }
    let class_means = |counts: &[Count], value: &dyn Fn(&Count) -> f64, means: &mut Vec<f64>| {
        means.clear();
        means.resize(study.classes, 0.0);
        counts.iter().for_each(|count| means[class_of(count.0)] += value(count) / sizes[class_of(count.0)] as f64);
    };

    let terms = fitted.terms.iter().sorted_by(|a, b| b.weight.total_cmp(&a.weight)).take(CELLS_SEARCHED).collect_vec();
    let per_cell = LISTED.div_ceil(terms.len().max(1)).max(2);
    let of_cell = |means: &mut Vec<f64>, position: usize, ngrams: &Ngrams| {
        let (term, scales, totals) = (terms[position], ngrams.scales(), ngrams.totals().collect_vec());
        let mut contribution = |counts: &[Count]| {
            let weigh = ngrams.weigher(counts);
            let entry = |&(row, count): &Count| f64::from(weigh(count) * scales[row as usize]);
            class_means(counts, &entry, means);
            let pull = |row: u32| -> f64 {
                against[row as usize]
                    .iter()
                    .zip(&*means)
                    .map(|(alpha, other)| alpha * (means[class_of(row)] - other))
                    .sum()
            };
            let sum: f64 = counts.iter().map(|count| entry(count) * pull(count.0)).sum();
            sum * f64::from(term.factor) / fitted.model.machines.len() as f64
        };
        let ranked = ngrams.repeated().map(|(letters, counts)| (contribution(counts), letters, counts));
        let best = ranked.filter(|found| found.0 > 0.0).k_largest_by(per_cell, |a, b| a.0.total_cmp(&b.0));
        let pattern = |(contribution, letters, counts): (f64, &[u8], &[Count])| {
            class_means(counts, &|&(row, count)| f64::from(count) / totals[row as usize] as f64, means);
            Pattern {
                cell: term.cell,
                letters: letters.iter().copied().map(character).collect(),
                meaning: meaning(sweep, coders, term.cell, letters, counts[0].0 as usize),
                favours: names[means.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or(0)].clone(),
                contribution,
                rates: names.iter().cloned().zip(means.iter().copied()).collect(),
            }
        };
        Ok(best.map(pattern).collect_vec())
    };
    let found = sweep.kernels.map(&terms.iter().map(|term| term.cell).collect_vec(), Vec::new, of_cell)?;
    let ranked = found.into_iter().flatten().sorted_by(|a, b| b.contribution.total_cmp(&a.contribution));
    // Among many cells, a run of one letter stands for all its lengths. A hotspot is the same in every alphabet.
    let shape = |Pattern { cell, letters, .. }: &Pattern| {
        let letters: String = if terms.len() > 1 { letters.chars().dedup().collect() } else { letters.clone() };
        (cell.encoding, (cell.encoding != Encoding::Hotspot).then_some(cell.alphabet), letters)
    };
    Ok(ranked.unique_by(shape).take(LISTED).collect())
}

/// `scanpath` is one in which the letters occur.
fn meaning(sweep: &Sweep, coders: &[Coder], cell: Cell, letters: &[u8], scanpath: usize) -> String {
    let coder = coders.iter().filter(|coder| coder.encoding == cell.encoding);
    let areas =
        coder.flat_map(|coder| coder.areas(cell.alphabet, &sweep.setting.viewing.scanpaths[scanpath])).collect_vec();
    let run = |(count, &letter): (usize, &u8)| {
        let name = areas.iter().find(|area| area.letter == letter).map_or("?", |area| &area.name);
        if count > 1 { format!("{name} ×{count}") } else { name.into() }
    };
    letters.iter().dedup_with_count().map(run).join(" → ")
}
