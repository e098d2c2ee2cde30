//! The tables of pairs and recurrences, and the figures.

use itertools::Itertools;
use rayon::prelude::*;

use super::contrast::Comparison;
use super::labelling::Labelling;
use super::measures::{Score, positions};
use crate::analysis::Artifact;
use crate::dataset::csv::{Cell, Csv, Written, rounded};
use crate::error::Result;
use crate::figure::{Axis, ColourBar, Figure, Layer, Panel, Ramp};
use crate::gaze::compare::pair_index;
use crate::gaze::recurrence::{Recurrence, recurrence};
use crate::gaze::viewing::{Scanpath, Viewing};
use crate::progress::Progress;
use crate::row;
use crate::words::p_equals;

/// A matrix of more scanpaths than this shows the means of blocks.
const MOST_ROWS: usize = 100;
const MOST_NAMED: usize = 24;

pub fn all(
    viewing: &Viewing,
    scores: &[Score],
    labelling: Option<&Labelling>,
    comparisons: &[Comparison],
    radius: f64,
    progress: &Progress,
) -> Result<Vec<Artifact>> {
    let paths = &viewing.scanpaths;
    let mut classes = vec![None; paths.len()];
    if let Some(Labelling { kept, study, .. }) = labelling {
        kept.iter().zip(&study.labels).for_each(|(&path, &class)| classes[path] = Some(usize::from(class)));
    }
    let labels =
        classes.iter().map(|class| class.zip(labelling).map_or("", |(class, own)| &own.classes[class])).collect_vec();
    let order = (0..paths.len()).sorted_by_key(|&path| classes[path].unwrap_or(usize::MAX)).collect_vec();
    let size = paths.len().div_ceil(MOST_ROWS);
    let blocks = order.chunk_by(|&a, &b| classes[a] == classes[b]);
    // Blocks keep to one label, unless there are so many labels that the matrix would not shrink.
    let blocks = match blocks.clone().count() {
        ..=MOST_ROWS => blocks.flat_map(|block| block.chunks(size)).collect_vec(),
        _ => order.chunks(size).collect_vec(),
    };
    let firsts = blocks.iter().map(|block| block[0]);
    let axis = match labelling {
        Some(labelling) => Axis::groups(format!("Scanpaths by {}", labelling.column), firsts.map(|path| labels[path])),
        None if paths.len() <= MOST_NAMED => {
            Axis::categories("Scanpath", firsts.map(|path| paths[path].recording.id()))
        }
        None => Axis::groups("Scanpaths by participant", firsts.map(|path| &paths[path].recording.participant)),
    };
    let matrix = |(number, score): (usize, &Score)| {
        let name = if number == 0 { "matrix".into() } else { format!("matrix_{}", score.name) };
        Artifact::figure(&name, format!("{} of every pair.", score.title), matrix(score, &blocks, &axis))
    };
    let mut artifacts: Vec<Artifact> = scores.par_iter().enumerate().map(matrix).collect();
    if let Some(labelling) = labelling {
        let caption = "The mean score of pairs with the same label, and with different labels.";
        artifacts.insert(1, Artifact::figure("contrast", caption, contrast(comparisons, &labelling.column)));
        artifacts.push(Artifact::csv("contrast", caption, contrast_table(comparisons)));
    }
    let recurrences = recurrences(paths, &labels, radius, progress)?;
    artifacts.push(Artifact::csv(
        "pairs",
        "Every pair of scanpaths, by their ids, with its scores.",
        pairs(paths, scores, progress)?,
    ));
    artifacts.push(Artifact::csv(
        "recurrence",
        "Each scanpath's id, label and recurrence measures, in percent.",
        recurrences,
    ));
    Ok(artifacts)
}

fn matrix(score: &Score, blocks: &[&[usize]], axis: &Axis) -> Figure {
    let n = blocks.iter().map(|block| block.len()).sum();
    let mut block_of = vec![0; n];
    blocks.iter().enumerate().for_each(|(number, block)| block.iter().for_each(|&path| block_of[path] = number));
    let mut cells = vec![(0.0, 0.0); blocks.len() * blocks.len()];
    for a in 0..n - 1 {
        let row = &mut cells[block_of[a] * blocks.len()..];
        for (&block, value) in block_of[a + 1..].iter().zip(&score.values[pair_index(n, a, a + 1)..]) {
            if !value.is_nan() {
                row[block] = (row[block].0 + value, row[block].1 + 1.0);
            }
        }
    }
    let mean = |(row, column): (usize, usize)| {
        let [one, mirrored] = [(row, column), (column, row)].map(|(row, column)| cells[row * blocks.len() + column]);
        (one.0 + mirrored.0) / (one.1 + mirrored.1)
    };
    let means = (0..blocks.len()).cartesian_product(0..blocks.len()).map(mean);
    let panel = Panel::new(axis.clone(), axis.clone()).size(440.0, 440.0).with(Layer::cells(blocks.len(), means));
    let note = match blocks.len() < n {
        true => format!("Each cell is the mean over a block of up to {0} by {0} scanpaths.", n.div_ceil(MOST_ROWS)),
        false => "Grey marks a scanpath against itself, or a pair with no score.".into(),
    };
    let meaning = if score.is_distance { "Less is more alike" } else { "More is more alike" };
    Figure::new(format!("{} of {n} scanpaths", score.title), panel)
        .colour_bar(ColourBar::new(meaning, Ramp::Viridis))
        .note(note)
}

fn contrast(comparisons: &[Comparison], label: &str) -> Figure {
    let panel = |(some, meaning): (Vec<&Comparison>, &str)| {
        let name = |own: &&Comparison| match own.adjusted_p_value {
            Some(p_value) => format!("{} ({})", own.title, p_equals(p_value)),
            None => own.title.into(),
        };
        let bars =
            |mean: fn(&Comparison) -> Option<f64>| Layer::bars(some.iter().map(|own| mean(own).unwrap_or(f64::NAN)));
        Panel::new(Axis::linear(meaning), Axis::categories("", some.iter().map(name)))
            .size(400.0, 34.0 * some.len() as f64 + 10.0)
            .with(bars(|own| own.within).series(0, format!("Same {label}")))
            .with(bars(|own| own.between).series(1, format!("Different {label}")))
    };
    let (distances, similarities) = comparisons.iter().partition(|own| own.measure == "dtw");
    let parts: [(Vec<_>, _); 2] =
        [(similarities, "Mean similarity"), (distances, "Mean distance (less is more alike)")];
    Figure::grid(
        format!("Pairs of scanpaths by {label}"),
        parts.into_iter().filter(|(some, _)| !some.is_empty()).map(panel),
    )
    .columns(1)
    .note("The p-values are one-sided, from shuffled labels, and corrected for the number of scores.")
}

fn contrast_table(comparisons: &[Comparison]) -> Csv {
    let mut csv =
        Csv::new(["measure", "within", "between", "within_pairs", "between_pairs", "p_value", "adjusted_p_value"]);
    for own in comparisons {
        row!(
            csv,
            own.measure,
            own.within,
            own.between,
            own.within_pairs,
            own.between_pairs,
            own.p_value,
            own.adjusted_p_value
        );
    }
    csv
}

fn pairs(paths: &[Scanpath], scores: &[Score], progress: &Progress) -> Result<Csv> {
    let edits =
        scores.iter().filter(|score| !score.edits.is_empty()).map(|score| ("levenshtein_distance", &score.edits));
    let columns = scores.iter().map(|score| (score.name, &score.values)).chain(edits).collect_vec();
    let ids = paths.iter().map(|path| Written::new(&path.recording.id())).collect_vec();
    let mut csv = Csv::new(["a", "b"].into_iter().chain(columns.iter().map(|(name, _)| *name)));
    let rows_of = |a: usize, part: &mut Csv| {
        for b in a + 1..paths.len() {
            let pair = pair_index(paths.len(), a, b);
            let numbers = columns.iter().map(|(_, values)| Cell::Number(rounded(values[pair])));
            part.row([Cell::Written(&ids[a]), Cell::Written(&ids[b])].into_iter().chain(numbers));
        }
    };
    csv.extend_in_parallel(paths.len(), 8, rows_of);
    progress.check().map(|()| csv)
}

fn recurrences(paths: &[Scanpath], labels: &[&str], radius: f64, progress: &Progress) -> Result<Csv> {
    let measure = |path| progress.check().map(|()| recurrence(&positions(path), radius));
    let found: Vec<Recurrence> = paths.par_iter().map(measure).collect::<Result<_>>()?;
    let mut csv =
        Csv::new(["id", "participant", "trial", "stimulus", "label", "fixations", "rec", "det", "lam", "corm"]);
    for (Scanpath { recording: own, fixations, .. }, &label, Recurrence { rec, det, lam, corm }) in
        itertools::izip!(paths, labels, found)
    {
        row!(csv, own.id(), &own.participant, &own.trial, &own.stimulus, label, fixations.len(), rec, det, lam, corm);
    }
    Ok(csv)
}
