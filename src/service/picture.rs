//! A picture of a dataset, by which its owner can see that it was read rightly.

use itertools::Itertools;

use crate::dataset::{Column, Dataset, Gestures, Images, Recording, Rect, Scene, Table, Values};
use crate::features::recipe::{holds_numbers, is_id};
use crate::figure::{Axis, Figure, Image, Layer, Panel};

const MOST_POINTS: usize = 2500;
const MOST_IN_GALLERY: usize = 12;
const MOST_COLUMNS: usize = 4;

/// A gaze dataset's recordings and what they looked at.
pub fn gaze_of(data: &Dataset) -> Option<(&[Recording], &Scene)> {
    match data {
        Dataset::Fixations(data) => Some((&data.scanpaths, &data.scene)),
        Dataset::Samples(data) => Some((&data.recordings, &data.scene)),
        _ => None,
    }
}

/// Positions from these recordings, evenly thinned to as many as a picture can show.
pub fn some_positions(table: &Table, recordings: &[&Recording]) -> Vec<[f64; 2]> {
    let step = recordings.iter().map(|recording| recording.rows.len()).sum::<usize>().div_ceil(MOST_POINTS).max(1);
    let rows = recordings.iter().flat_map(|recording| recording.rows.clone()).step_by(step);
    positions(table, rows)
}

fn positions(table: &Table, rows: impl Iterator<Item = usize>) -> Vec<[f64; 2]> {
    let (Some(x), Some(y)) = (table.find("x"), table.find("y")) else { return Vec::new() };
    rows.map(|row| [x.number(row), y.number(row)]).filter(|[x, y]| x.is_finite() && y.is_finite()).collect()
}

/// The screen, or else a box that holds all of the positions but the wildest.
pub fn extent(scene: &Scene, positions: &[[f64; 2]]) -> Rect {
    let [(left, width), (top, height)] = [0, 1].map(|axis| {
        let sorted = positions.iter().map(|position| position[axis]).sorted_by(f64::total_cmp).collect_vec();
        let at = |share: f64| sorted.get((share * sorted.len() as f64) as usize).copied().unwrap_or_default();
        let span = Some(at(0.995) - at(0.005)).filter(|span| *span > 0.0).unwrap_or(1.0);
        (at(0.005) - 0.05 * span, 1.1 * span)
    });
    scene.screen.rect().unwrap_or(Rect { left, top, width, height })
}

pub(super) fn picture(data: &Dataset) -> Figure {
    match data {
        Dataset::Fixations(data) => gaze("Fixations", &data.table, &data.scanpaths, &data.scene),
        Dataset::Samples(data) => gaze("Gaze samples", &data.table, &data.recordings, &data.scene),
        Dataset::Gestures(data) => gestures(data),
        Dataset::Images(data) => images(data),
        Dataset::Table(table) => columns(table),
    }
}

fn gaze(title: &str, table: &Table, recordings: &[Recording], scene: &Scene) -> Figure {
    let Some(first) = recordings.first() else { return Figure::default() };
    let all = some_positions(table, &recordings.iter().collect_vec());
    let path = positions(table, first.rows.clone().take(MOST_POINTS));
    let panel = Panel::pixels(extent(scene, &all))
        .with(Layer::points(all).series(0, "All recordings").size(2.4).opacity(0.45))
        .with(Layer::line(path).series(5, "The first recording").size(1.2));
    let figure = Figure::new(title, panel);
    if table.rows() > MOST_POINTS { figure.note("The points are an even sample of the rows.") } else { figure }
}

fn gestures(data: &Gestures) -> Figure {
    let drawn = data.all.iter().filter_map(|gesture| Some((&gesture.label, gesture.ink.as_ref().ok()?)));
    let panels = drawn.unique_by(|(label, _)| *label).take(MOST_IN_GALLERY).map(|(label, ink)| {
        Panel::strokes(label, ink.strokes().map(|stroke| stroke.iter().map(|point| [point.re, point.im]).collect()))
    });
    Figure::grid("One gesture of each of the first classes", panels).columns(4)
}

fn images(data: &Images) -> Figure {
    let count = data.photographs.len();
    let panels = (0..count)
        .step_by(count.div_ceil(MOST_IN_GALLERY).max(1))
        .map(|row| Panel::picture(data.table.columns[1].text(row), Image::new(data.photographs[row].whole.clone())));
    Figure::grid("Some of the images, with their labels", panels).columns(4)
}

fn columns(table: &Table) -> Figure {
    let panels = table.columns.iter().filter_map(distribution).take(MOST_COLUMNS);
    let panels = panels.map(|panel| panel.size(200.0, 120.0)).collect_vec();
    let title = if panels.is_empty() { "No column holds numbers or a few names" } else { "The first columns' values" };
    Figure::grid(title, panels).columns(2)
}

/// None for ids and free text, which have no shape to show.
fn distribution(column: &Column) -> Option<Panel> {
    const BINS: usize = 20;
    const MOST_NAMES: usize = 8;
    let rows = Axis::linear("Rows").from_zero().whole();
    let panel = match &column.values {
        _ if is_id(&column.name) => return None,
        Values::Numbers(numbers) if numbers.array_windows().all(|[one, next]| next - one == 1.0) => return None,
        _ if holds_numbers(column) => {
            let known = (0..column.rows()).map(|row| column.number(row)).filter(|number| number.is_finite());
            let known = known.collect_vec();
            let (&low, &high) = known.iter().minmax().into_option().filter(|(low, high)| low < high)?;
            let (width, mut counts) = ((high - low) / BINS as f64, [0.0; BINS]);
            known.iter().for_each(|number| counts[(((number - low) / width) as usize).min(BINS - 1)] += 1.0);
            let edge = |bin: usize| low + width * bin as f64;
            let bars = (0..BINS).map(|bin| [edge(bin), 0.0, edge(bin + 1), counts[bin]]);
            Panel::new(Axis::linear(""), rows).with(Layer::rectangles(bars))
        }
        Values::Texts(texts) if texts.levels().len() <= MOST_NAMES => {
            let mut counts = vec![0.0; texts.levels().len()];
            texts.codes().iter().for_each(|&code| counts[code as usize] += 1.0);
            let names = texts.levels().map(|name| if name.is_empty() { "(empty)" } else { name });
            Panel::new(rows, Axis::categories("", names)).with(Layer::bars(counts))
        }
        _ => return None,
    };
    Some(panel.title(&column.name))
}
