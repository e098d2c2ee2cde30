//! Measures how long recognition takes with a given set of templates.

use std::hint::black_box;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::kernel::{self, Nearest};
use super::recognizer::Recognizer;
use crate::dataset::gestures::Ink;
use crate::error::Result;
use crate::learn::lanes::{LANES, Panel};
use crate::progress::Progress;

/// Each piece of work counts with the quickest of its runs, so that other work on the machine does not.
const RUNS: usize = 3;

/// Templates are made this many bytes at a time, off the clock: all of $N's would not fit in memory.
const BATCH_BYTES: usize = 4 << 20;

/// One block of gestures, from all over a data set.
pub fn sample<'a>(inks: &[&'a Ink]) -> [&'a Ink; LANES] {
    std::array::from_fn(|lane| inks[lane * inks.len() / LANES])
}

/// The time on one core to prepare a gesture and find its nearest template, when a block is done together.
pub fn seconds_per_gesture(
    recognizer: &Recognizer,
    mut templates: impl Iterator<Item = Vec<f32>>,
    inks: &[&Ink; LANES],
    progress: &Progress,
) -> Result<f64> {
    let (queries, mut total) =
        quickest(|| Panel::new(recognizer.width(), inks.iter().map(|ink| recognizer.query(ink))));
    let mut nearest = Nearest::below([]);
    loop {
        progress.check()?;
        let mut bytes = 0;
        let has_room = |template: &Vec<f32>| {
            bytes += size_of_val(&template[..]);
            bytes < BATCH_BYTES
        };
        let batch = templates.by_ref().take_while_inclusive(has_room).collect_vec();
        if batch.is_empty() {
            return Ok(total.as_secs_f64() / LANES as f64);
        }
        let batch = batch.iter().map(Vec::as_slice).collect_vec();
        let (found, time) = quickest(|| {
            let mut found = nearest.clone();
            kernel::compare(recognizer, &batch, &queries, &[0], &mut found);
            found
        });
        (nearest, total) = (found, total + time);
    }
}

fn quickest<T>(work: impl Fn() -> T) -> (T, Duration) {
    let timed = |_| {
        let start = Instant::now();
        (black_box(work()), start.elapsed())
    };
    (0..RUNS).map(timed).min_by_key(|(_, time)| *time).expect("there is at least one run")
}
