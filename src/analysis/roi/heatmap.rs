//! The density of fixations over the stimulus.

use super::view::View;
use crate::analysis::Artifact;
use crate::dataset::csv::Csv;
use crate::figure::{ColourBar, Figure, Layer, Ramp};
use crate::gaze::letters::hotspots::smoothed;
use crate::row;
use crate::words::counted;

/// Lattice cells to one standard deviation of the smoothing, unless that gives too few or too many.
const CELLS_PER_DEVIATION: f64 = 2.5;
const CELLS_ALONG_THE_LONGER_SIDE: (f64, f64) = (60.0, 300.0);
/// With more labels than this, one map holds them all.
const MOST_MAPS: usize = 6;

struct Map<'a> {
    /// None for all labels together.
    label: Option<&'a str>,
    scanpaths: usize,
    columns: usize,
    /// Row by row. Even viewing would give 1 throughout.
    density: Vec<f64>,
}

pub fn figure(view: &View) -> Figure {
    let panels = maps(view).into_iter().map(|map| {
        let title = map.label.map(|label| format!("{label} ({})", counted(map.scanpaths, "scanpath")));
        view.backdrop(0.85).title(title.unwrap_or_default()).with(Layer::density(view.frame, map.columns, map.density))
    });
    Figure::grid(view.title("Fixation density"), panels)
        .colour_bar(ColourBar::new("Density (1 = even viewing)", Ramp::Heat).range(0.0, f64::NAN))
        .note(format!("{}. Fixations were {}.", counted(view.shown.len(), "scanpath"), recipe(view)))
}

pub fn table(view: &View) -> Artifact {
    let (mut csv, frame) = (Csv::new(["stimulus", "label", "x", "y", "density"]), view.frame);
    let short = |value: f64| (value * 1e4).round() / 1e4;
    for Map { label, columns, density, .. } in maps(view) {
        let rows = density.len() / columns;
        for (cell, value) in density.into_iter().enumerate() {
            let x = frame.left + frame.width * ((cell % columns) as f64 + 0.5) / columns as f64;
            let y = frame.top + frame.height * ((cell / columns) as f64 + 0.5) / rows as f64;
            row!(csv, view.stimulus, label.unwrap_or_default(), short(x), short(y), short(value));
        }
    }
    Artifact::csv("heatmap", "The heat map's density at the middle of each of its cells.", csv)
}

/// What was done to the fixations, to follow "were".
pub fn recipe(view: &View) -> String {
    let deviation = view.study.params.heatmap_width * view.frame.width.max(view.frame.height);
    let digits = (2.0 - deviation.log10().floor()).max(0.0) as usize;
    let weight = if is_timed(view) { "weighted by duration" } else { "counted" };
    format!("{weight} and smoothed with a Gaussian (SD {deviation:.digits$} px)")
}

fn is_timed(view: &View) -> bool {
    let durations = || view.shown.iter().flat_map(|&index| &view.path(index).fixations).map(|at| at.duration_ms);
    durations().sum::<f64>() > 0.0
}

fn maps<'a>(view: &View<'a>) -> Vec<Map<'a>> {
    match view.groups() {
        groups if (2..=MOST_MAPS).contains(&groups.len()) => {
            groups.iter().map(|group| map(view, Some(group.label), &group.members)).collect()
        }
        _ => vec![map(view, None, &view.shown)],
    }
}

fn map<'a>(view: &View, label: Option<&'a str>, scanpaths: &[usize]) -> Map<'a> {
    let (frame, width, timed) = (view.frame, view.study.params.heatmap_width, is_timed(view));
    let cells =
        (CELLS_PER_DEVIATION / width).clamp(CELLS_ALONG_THE_LONGER_SIDE.0, CELLS_ALONG_THE_LONGER_SIDE.1).round();
    let along = |side: f64| ((cells * side / frame.width.max(frame.height)).round() as usize).max(1);
    let (columns, rows) = (along(frame.width), along(frame.height));
    let cell = |share: f64, cells: usize| ((share * cells as f64) as usize).min(cells - 1);
    let mut weights = vec![0.0; columns * rows];
    for at in scanpaths.iter().flat_map(|&index| &view.path(index).fixations) {
        let (column, row) =
            (cell((at.x - frame.left) / frame.width, columns), cell((at.y - frame.top) / frame.height, rows));
        weights[row * columns + column] += if timed { at.duration_ms } else { 1.0 };
    }
    let even = weights.iter().sum::<f64>() / weights.len() as f64;
    let density = smoothed(&weights, columns, width * cells).into_iter().map(|weight| weight / even).collect();
    Map { label, scanpaths: scanpaths.len(), columns, density }
}
