//! The figures, the tables behind them, and the export.

use itertools::Itertools;

use super::material::Material;
use super::outcome::{Outcome, Row, method_name};
use super::wording::percent;
use crate::analysis::Artifact;
use crate::dataset::csv::Csv;
use crate::figure::{Axis, Figure, Layer, Panel};
use crate::gesture::select::Method;
use crate::gesture::templates::{Prototype, PrototypeSet};
use crate::row;

/// The gallery has room for this many prototypes. The export has them all.
const MOST_DRAWN: usize = 240;
const GALLERY_COLUMNS: usize = 10;

/// `wrong` holds the share of each gesture's tests that the recommended set got wrong.
pub fn all(
    material: &Material,
    outcome: &Outcome,
    wrong: &[f64],
    set: &PrototypeSet,
    export: Vec<u8>,
) -> Vec<Artifact> {
    vec![
        Artifact::figure(
            "error_reduction",
            "How much of the gap between random prototypes and the whole training set each method closes.",
            reductions(outcome),
        ),
        Artifact::figure(
            "prototypes",
            "The recommended prototypes, chosen from everyone's gestures.",
            gallery(outcome, set),
        ),
        Artifact::figure("errors", "Each method's held-out error, with its 95% interval.", errors(outcome)),
        Artifact::json(
            "prototypes",
            "The recommended prototypes, for an app to load with the manual's `recognizer.mjs`.",
            export,
        ),
        Artifact::csv("errors", "Errors and savings for each recognizer, method and k.", error_table(outcome)),
        Artifact::csv("prototypes", "The points of the recommended prototypes.", point_table(set)),
        Artifact::csv(
            "mistakes",
            "The held-out gestures that the recommended method got wrong.",
            mistakes(material, wrong),
        ),
    ]
}

/// A panel for each recognizer. `draw` gets its rows, the full set's first.
fn panels(outcome: &Outcome, y: Axis, draw: impl Fn(&[Row]) -> Vec<Layer>) -> Vec<Panel> {
    let ks = outcome.errors.iter().filter_map(|row| row.k).map(|k| k as f64);
    let (least, most) = ks.minmax().into_option().unwrap_or_default();
    let margin = (0.04 * (most - least)).max(0.4);
    let x = Axis::linear("Prototypes per class (k)").whole().range(least - margin, most + margin);
    let panel = |rows: &[Row]| Panel::new(x.clone(), y.clone()).title(rows[0].recognizer.title()).with_all(draw(rows));
    outcome.errors.chunk_by(|a, b| a.recognizer == b.recognizer).map(panel).collect()
}

/// Each method with its rows.
fn series(rows: &[Row]) -> impl Iterator<Item = (Method, &[Row])> {
    rows.chunk_by(|a, b| a.method == b.method).filter_map(|rows| Some((rows[0].method?, rows)))
}

fn curve(method: Method, points: &[[f64; 2]]) -> [Layer; 2] {
    [Layer::line(points.to_vec()), Layer::points(points.to_vec())]
        .map(|layer| layer.series(method as usize, method.title()))
}

fn k(row: &Row) -> f64 {
    row.k.map_or(f64::NAN, |k| k as f64)
}

fn held_out(outcome: &Outcome) -> String {
    format!("Errors are for {} (n = {} gestures).", outcome.generalises_to, outcome.n)
}

fn reductions(outcome: &Outcome) -> Figure {
    let reductions = outcome.errors.iter().filter_map(|row| row.error_reduction);
    let (low, high) = reductions.fold((0.0_f64, 1.0_f64), |(low, high), value| (low.min(value), high.max(value)));
    let margin = 0.05 * (high - low);
    let y = Axis::linear("Error reduction").percent().range(low - margin, high + margin);
    let draw = |rows: &[Row]| {
        let point = |row: &Row| [k(row), row.error_reduction.unwrap_or(f64::NAN)];
        let curves = series(rows).flat_map(|(method, rows)| curve(method, &rows.iter().map(point).collect_vec()));
        [Layer::horizontal(1.0).named("Whole training set")].into_iter().chain(curves).collect()
    };
    let undefined = outcome.errors.iter().any(|row| row.k.is_some() && row.error_reduction.is_none());
    Figure::grid("Error reduction by prototype selection", panels(outcome, y, draw)).note(format!(
        "0% is the error of random prototypes, and 100% that of the whole training set. {}{}",
        held_out(outcome),
        if undefined { " There is no point where random prototypes were no worse than the whole set." } else { "" }
    ))
}

fn errors(outcome: &Outcome) -> Figure {
    let ends = outcome.errors.iter().flat_map(|row| row.interval);
    let (low, high) = ends.minmax().into_option().unwrap_or_default();
    let y = match low > 0.0 {
        true => Axis::log("Error").range(low / 1.2, (high * 1.2).min(1.0)),
        false => Axis::linear("Error").range(0.0, (high * 1.05).min(1.0)),
    };
    let draw = |rows: &[Row]| {
        let mut layers = vec![Layer::horizontal(rows[0].error).named("Whole training set")];
        let middle = (series(rows).count() - 1) as f64 / 2.0;
        for (nth, (method, rows)) in series(rows).enumerate() {
            // Side by side, so that the intervals do not cover each other.
            let x = |row| k(row) + 0.08 * (nth as f64 - middle);
            let intervals = Layer::intervals(rows.iter().map(|row| [x(row), row.interval[0], row.interval[1]]));
            layers.push(intervals.series(method as usize, method.title()).opacity(0.6));
            layers.extend(curve(method, &rows.iter().map(|row| [x(row), row.error]).collect_vec()));
        }
        layers
    };
    Figure::grid("Held-out error", panels(outcome, y.percent(), draw))
        .note(format!("{} Bars are 95% intervals.", held_out(outcome)))
}

fn gallery(outcome: &Outcome, set: &PrototypeSet) -> Figure {
    let chosen = &outcome.recommended;
    let panel = |prototype: &Prototype| Panel::strokes(&prototype.label, prototype.strokes.clone());
    let title =
        format!("{} prototypes for {} ({})", set.prototypes.len(), chosen.recognizer.title(), chosen.method.title());
    let mut note = format!("Held-out error {} for {}.", percent(chosen.error), outcome.generalises_to);
    if chosen.method == Method::Synthesis {
        note += " Synthesised prototypes stress what sets a class apart, and need not look like anyone's drawing.";
    }
    if set.prototypes.len() > MOST_DRAWN {
        note += &format!(" The first {MOST_DRAWN} are shown.");
    }
    // A class is not split between rows, where it fits in one.
    let columns = if chosen.k > GALLERY_COLUMNS { GALLERY_COLUMNS } else { GALLERY_COLUMNS / chosen.k * chosen.k };
    Figure::grid(title, set.prototypes.iter().take(MOST_DRAWN).map(panel))
        .columns(columns.min(set.prototypes.len()))
        .note(note)
}

fn error_table(outcome: &Outcome) -> Csv {
    let mut csv = Csv::new([
        "recognizer",
        "method",
        "k",
        "error",
        "low",
        "high",
        "error_reduction",
        "memory_reduction",
        "templates",
    ]);
    for row @ &Row { recognizer, method, error, interval: [low, high], .. } in &outcome.errors {
        let (recognizer, method) = (recognizer.to_string(), method_name(method));
        row!(
            csv,
            recognizer,
            method,
            k(row),
            error,
            low,
            high,
            row.error_reduction,
            row.memory_reduction,
            row.templates
        );
    }
    csv
}

fn point_table(set: &PrototypeSet) -> Csv {
    let mut csv = Csv::new(["gesture_id", "label", "stroke", "x", "y", "recorded_as"]);
    for (number, prototype) in set.prototypes.iter().enumerate() {
        let source = prototype.gesture_id.as_deref().unwrap_or_default();
        for (stroke, points) in prototype.strokes.iter().enumerate() {
            points.iter().for_each(|&[x, y]| row!(csv, number, &prototype.label, stroke, x, y, source));
        }
    }
    csv
}

fn mistakes(material: &Material, wrong: &[f64]) -> Csv {
    let mut csv = Csv::new(["gesture_id", "participant", "label", "share_wrong"]);
    for (gesture, &share) in material.gestures.iter().zip(wrong).filter(|(_, share)| **share > 0.0) {
        row!(csv, &gesture.id, &gesture.participant, &gesture.label, share);
    }
    csv
}
