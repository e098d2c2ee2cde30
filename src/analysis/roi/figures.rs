//! The figures of scanpaths and of transitions.

use itertools::Itertools;

use super::view::{View, middle, region_name, sample, sample_note};
use crate::dataset::{Fixation, Rect, Shape};
use crate::figure::{Axis, Colour, ColourBar, Figure, Layer, Panel, Ramp};
use crate::gaze::areas::Transitions;
use crate::gaze::letters::{Encoding, character, has_durations};
use crate::words::counted;

/// More would only hide each other.
const MOST_FIXATIONS: usize = 1500;
const MOST_NUMBERED: usize = 60;
const MOST_ARROWS: usize = 24;
/// A fixation of this length has a disc of the usual size.
const USUAL_MS: f64 = 250.0;

pub fn scanpath(view: &View) -> Figure {
    let groups = view.groups();
    let drawn = sample(&groups, MOST_FIXATIONS, |index| view.path(index).fixations.len());
    let fixations: usize = drawn.iter().map(|&index| view.path(index).fixations.len()).sum();
    let numbered = drawn.len() == 1 && fixations <= MOST_NUMBERED;
    let usual = if numbered { 11.0 } else { (70.0 / (fixations as f64).sqrt()).clamp(2.0, 7.0) };
    let radius = |at: &Fixation| {
        usual * if at.duration_ms.is_nan() { 1.0 } else { (at.duration_ms / USUAL_MS).clamp(0.05, 9.0).sqrt() }
    };

    let labelled = view.study.params.label.is_some() && groups.iter().any(|group| group.label != view.stimulus);
    let (mut lines, mut discs) = (Vec::new(), Vec::new());
    for &index in &drawn {
        let own = &view.path(index).fixations;
        let Some(group) = groups.iter().find(|group| group.members.binary_search(&index).is_ok()) else { continue };
        let colour = Colour::Series(group.colour);
        let line = Layer::line(own.iter().map(|at| [at.x, at.y])).colour(colour);
        lines.push(line.size((usual / 6.0).max(0.6)).opacity(if numbered { 0.9 } else { 0.55 }));
        let mut disc = Layer::bubbles(own.iter().map(|at| [at.x, at.y, radius(at)])).colour(colour).opacity(0.75);
        if numbered {
            disc = disc.labels(1..=own.len()).opacity(0.85);
        }
        discs.push(if labelled { disc.named(group.label) } else { disc });
    }

    let named = view.study.coder.encoding == Encoding::Drawn;
    let tags = view.areas.iter().filter_map(|area| {
        let name = if named { region_name(&(area.letter, area.name.clone())) } else { character(area.letter).into() };
        Some((tag_place(area.shape.as_ref()?, view.frame), name))
    });
    let panel = view.backdrop(0.7).with_all(lines).with_all(discs).with_all(view.outlines()).with(Layer::text(tags));
    let timed = has_durations(std::slice::from_ref(view.path(drawn[0])));
    let note = [
        &*sample_note(drawn.len(), view.shown.len()),
        if timed { " A disc's area shows the fixation's duration." } else { "" },
        if numbered { " Numbers give the order." } else { "" },
        view.caveat(),
    ];
    let legend_title = view.study.params.label.clone().filter(|column| column != "label").unwrap_or_default();
    let subject = if drawn.len() == 1 { "Scanpath" } else { "Scanpaths" };
    Figure::new(view.title(subject), panel).legend_title(legend_title).note(note.concat())
}

/// Near a shape's top, where its name hides few fixations. Rectangles share edges, so there it stands just inside.
fn tag_place(shape: &Shape, frame: Rect) -> [f64; 2] {
    match shape {
        Shape::Rectangle(rect) => {
            [middle(shape)[0], rect.top + (0.02 * frame.width.max(frame.height)).min(rect.height / 2.0)]
        }
        _ => shape.outline().into_iter().min_by(|a, b| a[1].total_cmp(&b[1])).unwrap_or_default(),
    }
}

pub fn transitions(view: &View) -> Figure {
    let counts = view.study.transitions(&view.regions, &view.shown);
    let size = view.regions.len();
    let written = (0..size)
        .flat_map(|from| counts.row(from))
        .map(|&count| if count > 0 { count.to_string() } else { String::new() });
    let cells = Layer::cells(size, (0..size).flat_map(|from| counts.probabilities(from))).labels(written);
    let to = Axis::categories("To", view.regions.iter().map(|(letter, _)| character(*letter)));
    let matrix = Panel::new(to, Axis::categories("From", view.regions.iter().map(region_name))).with(cells);

    let mut note =
        format!("{}. Numbers are counts, and shades are shares of each row.", counted(view.shown.len(), "scanpath"));
    if (0..size).any(|from| counts.row(from).iter().all(|count| *count == 0)) {
        note.push_str(" A grey row has no transitions.");
    }
    let map = view.shapes().next().map(|_| {
        let (arrows, meaning) = arrows(view, &counts);
        note.extend([&meaning, view.caveat()]);
        view.backdrop(0.55).size(480.0, 400.0).with_all(view.outlines()).with(arrows).with(view.letter_tags())
    });
    Figure::grid(view.title("Transitions"), map.into_iter().chain([matrix]))
        .columns(2)
        .colour_bar(ColourBar::new("Share of the row", Ramp::Blues).range(0.0, 1.0).percent())
        .note(note)
}

/// The commonest moves between regions, and a sentence on them.
fn arrows(view: &View, counts: &Transitions) -> (Layer, String) {
    let place = |region: usize| Some(middle(view.shapes().find(|(letter, _)| *letter == view.regions[region].0)?.1));
    let pairs = (0..view.regions.len()).cartesian_product(0..view.regions.len()).filter(|(from, to)| from != to);
    let moves = pairs
        .map(|(from, to)| (counts.row(from)[to], from, to))
        .filter(|(count, ..)| *count > 0)
        .sorted()
        .collect_vec();
    let most = moves.last().map_or(0, |(count, ..)| *count);
    let rows = moves[moves.len().saturating_sub(MOST_ARROWS)..].iter().filter_map(|&(count, from, to)| {
        let ([x0, y0], [x1, y1]) = (place(from)?, place(to)?);
        Some([x0, y0, x1, y1, (5.0 * count as f64 / most.max(3) as f64).max(0.5)])
    });
    let meaning = match moves.len() {
        0 => " Gaze never moved between regions.".into(),
        1..=MOST_ARROWS => format!(" An arrow's width shows its count, up to {most}."),
        _ => format!(" Arrows are the {MOST_ARROWS} commonest moves, and their widths show counts up to {most}."),
    };
    (Layer::arrows(rows), meaning)
}
