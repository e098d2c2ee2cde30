//! From the classes of a new recording's windows to what was read when.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::by_person::commonest;
use super::windows::{Window, Windows};
use crate::gaze::viewing::Scanpath;
use crate::learn::Class;

#[derive(Serialize)]
pub struct Prediction<'a> {
    predictions: Vec<Timeline<'a>>,
    /// Over all recordings.
    minutes: IndexMap<&'a str, f64>,
}

#[derive(Serialize)]
struct Timeline<'a> {
    id: String,
    participant: &'a str,
    trial: &'a str,
    /// The commonest class of its windows. Null if the recording is too short for one.
    label: Option<&'a str>,
    windows: usize,
    votes: usize,
    minutes: IndexMap<&'a str, f64>,
    timeline: Vec<Stretch<'a>>,
}

#[derive(Serialize)]
struct Stretch<'a> {
    start_ms: f64,
    end_ms: f64,
    label: &'a str,
}

impl<'a> Prediction<'a> {
    pub fn new(windows: &Windows<'a>, classes: &[Class], names: &'a [String]) -> Self {
        let mut by_path = windows.all.iter().zip(classes.iter().copied()).into_group_map_by(|(window, _)| window.path);
        let timeline = |(number, path): (usize, &'a Scanpath)| {
            let own = by_path.remove(&number).unwrap_or_default();
            let (winner, votes) = commonest(own.iter().map(|(_, class)| *class));
            let timeline = stretches(path, &own, names);
            Timeline {
                id: path.recording.id(),
                participant: &path.recording.participant,
                trial: &path.recording.trial,
                label: (votes > 0).then(|| names[usize::from(winner)].as_str()),
                windows: own.len(),
                votes,
                minutes: minutes(names, timeline.iter()),
                timeline,
            }
        };
        let predictions = windows.scanpaths.iter().enumerate().map(timeline).collect_vec();
        Self { minutes: minutes(names, predictions.iter().flat_map(|own| &own.timeline)), predictions }
    }
}

/// Each fixation goes with the window whose middle is nearest, and lasts until the next begins.
fn stretches<'a>(path: &Scanpath, windows: &[(&Window, Class)], names: &'a [String]) -> Vec<Stretch<'a>> {
    let [first, last] = [0, path.fixations.len() - 1].map(|index| path.fixations[index]);
    let changes =
        windows.array_windows().filter(|[before, after]| before.1 != after.1).map(|[(before, _), (after, class)]| {
            let between =
                (before.fixations.start + before.fixations.end + after.fixations.start + after.fixations.end) / 4;
            (path.fixations[between].onset_ms, *class)
        });
    let starts = windows.first().map(|(_, class)| (first.onset_ms, *class)).into_iter().chain(changes);
    let edges = starts.chain([(last.onset_ms + last.duration_ms.max(0.0), 0)]).tuple_windows();
    edges
        .map(|((start_ms, class), (end_ms, _))| Stretch { start_ms, end_ms, label: &names[usize::from(class)] })
        .collect()
}

fn minutes<'a, 's>(names: &'a [String], stretches: impl Iterator<Item = &'s Stretch<'s>>) -> IndexMap<&'a str, f64> {
    let mut minutes: IndexMap<&str, f64> = names.iter().map(|name| (name.as_str(), 0.0)).collect();
    stretches.for_each(|stretch| minutes[stretch.label] += (stretch.end_ms - stretch.start_ms) / 60_000.0);
    minutes
}
