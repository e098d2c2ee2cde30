//! The scarf plot: a row for each scanpath, coloured by its letters over time.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::view::{View, region_name, sample, sample_note};
use crate::dataset::Fixation;
use crate::figure::{Axis, Colour, Figure, Layer, Panel};
use crate::gaze::letters::{NO_LETTER, character};

const MOST_ROWS: usize = 60;
const MOST_FIXATIONS: usize = 30_000;
/// The share of a row's height that its scarf fills.
const THICKNESS: f64 = 0.82;

pub fn figure(view: &View) -> Figure {
    let (study, groups) = (view.study, view.groups());
    let cost = |index| view.path(index).fixations.len().max(MOST_FIXATIONS / MOST_ROWS);
    let drawn = sample(&groups, MOST_FIXATIONS, cost);
    let by_label = groups.iter().flat_map(|group| group.members.iter().map(|&index| (index, group.label)));
    let rows = by_label.filter(|(index, _)| drawn.contains(index)).collect_vec();
    let is_timed = |at: &Fixation| (at.onset_ms + at.duration_ms).is_finite();
    let timed = rows.iter().all(|&(index, _)| view.path(index).fixations.iter().all(is_timed));

    let mut stretches = BTreeMap::<u8, Vec<[f64; 4]>>::new();
    for (row, &(index, _)) in rows.iter().enumerate() {
        let (fixations, mut next) = (&view.path(index).fixations, 0);
        for (count, letter) in study.letters[index].iter().dedup_with_count() {
            let (first, last) = (fixations[next], fixations[next + count - 1]);
            let [start, end] = match timed {
                true => [first.onset_ms, last.onset_ms + last.duration_ms].map(|ms| ms / 1000.0),
                false => [next, next + count].map(|position| position as f64),
            };
            let [top, bottom] = [-0.5, 0.5].map(|side| row as f64 + side * THICKNESS);
            stretches.entry(*letter).or_default().push([start, top, end, bottom]);
            next += count;
        }
    }
    let colour =
        |letter: u8| view.regions.iter().position(|(own, _)| *own == letter).map_or(Colour::Pale, Colour::Series);
    let outside =
        stretches.remove(&NO_LETTER).map(|own| Layer::rectangles(own).colour(Colour::Pale).named("no letter"));
    let scarves = view.regions.iter().map(|region| {
        let own = stretches.remove(&region.0).unwrap_or_default();
        let letters = std::iter::repeat_n(character(region.0), own.len());
        Layer::rectangles(own).colour(colour(region.0)).named(region_name(region)).labels(letters)
    });

    let repeats = !rows.iter().map(|&(index, _)| &view.path(index).recording.participant).all_unique();
    let names = rows.iter().map(|&(index, label)| {
        let recording = &view.path(index).recording;
        let name = if repeats { recording.id() } else { recording.participant.clone() };
        if groups.len() > 1 { format!("{name} ({label})") } else { name }
    });
    let time =
        if timed { Axis::linear("Time from the trial's start (s)") } else { Axis::linear("Fixations so far").whole() };
    let earliest = rows.iter().map(|&(index, _)| view.path(index).fixations[0].onset_ms).fold(f64::MAX, f64::min);
    let time = if !timed || (0.0..1000.0).contains(&earliest) { time.from_zero() } else { time };
    let people = Axis::categories(if repeats { "Participant/trial" } else { "Participant" }, names);
    let panel = Panel::new(time, people)
        .size(600.0, if rows.len() < 3 { 72.0 } else { f64::NAN })
        .with_all(scarves)
        .with_all(outside);

    let key = view.shapes().next().map(|_| {
        let shapes =
            view.shapes().map(|(letter, shape)| Layer::polygon(shape.outline()).colour(colour(letter)).opacity(0.55));
        view.backdrop(0.7).size(250.0, 220.0).with_all(shapes).with(view.letter_tags())
    });
    let saccades = " A saccade's letter colours the fixation that it starts from.";
    let note = [
        &*sample_note(rows.len(), view.shown.len()),
        if study.coder.encoding.of_saccades() { saccades } else { view.caveat() },
    ];
    Figure::grid(view.title("Letters over time"), [panel].into_iter().chain(key)).columns(2).note(note.concat())
}
