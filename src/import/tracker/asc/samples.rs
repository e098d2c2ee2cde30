//! The sample lines of an ASC file: a time, then x, y and pupil size for each eye, then whatever else was recorded.

use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::blocks::{Block, Fault, Recording, is_sample, number, position};
use crate::dataset::Column;
use crate::import::Options;
use crate::import::tracker::reading::{Eye, Reading, Trial};

/// The eyes are compared on one line in this many.
const STRIDE: usize = 16;

pub fn read(recording: &Recording, options: &Options, reading: &mut Reading) -> Result<(), Fault> {
    let blocks = &recording.blocks;
    let tracked = |block: &Block, eye: Eye| match block
        .eyes
        .iter()
        .position(|own| *own == eye)
        .filter(|_| block.eyes.len() > 1)
    {
        Some(slot) => {
            let some = lines(recording, block).step_by(STRIDE).filter_map(|(_, line)| sample(recording, line, slot));
            some.filter(|[_, x, ..]| !x.is_nan()).count()
        }
        None => 0,
    };
    let tracked =
        [Eye::Left, Eye::Right].map(|eye| blocks.par_iter().map(|block| tracked(block, eye)).sum::<usize>() as f64);
    let chosen = Eye::choose(tracked, options.eye);
    let slot = |block: &Block| block.eyes.iter().position(|eye| *eye == chosen).unwrap_or(0);

    let mut columns = [(); 4].map(|()| vec![0.0; blocks.iter().map(|block| block.samples).sum()]);
    let mut rest = columns.each_mut().map(Vec::as_mut_slice);
    let shares =
        blocks.iter().map(|block| rest.each_mut().map(|rest| rest.split_off_mut(..block.samples).unwrap_or_default()));
    let faults = shares
        .collect_vec()
        .into_par_iter()
        .zip(blocks)
        .map(|(share, block)| fill(recording, block, slot(block), share));
    faults.collect::<Vec<_>>().into_iter().try_for_each(|outcome| outcome)?;

    let [times, x, y, pupils] = columns;
    let mut start = 0;
    for (number, block) in blocks.iter().enumerate() {
        let rows = start..start + block.samples;
        let trial = block.trial(number, options);
        let start_ms = trial.start_ms.or(times.get(start).copied());
        start = rows.end;
        reading.trials.push(Trial { eye: block.eyes.get(slot(block)).copied(), start_ms, rows, ..trial });
    }
    (reading.times, reading.x, reading.y) = (times, x, y);
    reading.others.push(Column::numbers("pupil", pupils));
    Ok(())
}

/// The block's sample lines, with their numbers.
fn lines<'a>(recording: &Recording<'a>, block: &Block) -> impl Iterator<Item = (usize, &'a [u8])> {
    let all = recording.syntax.lines(&recording.text[block.bytes.clone()]).map(|(_, line)| line);
    (block.first_line..).zip(all).filter(|(_, line)| is_sample(line))
}

/// Time, x, y and pupil size of the eye in `slot`.
fn sample(recording: &Recording, line: &[u8], slot: usize) -> Option<[f64; 4]> {
    let mut words = recording.syntax.words(line);
    let time = number(words.next()?).filter(|time| !time.is_nan())?;
    let (x, y) = (position(number(words.nth(3 * slot)?)?), position(number(words.next()?)?));
    let pupil = number(words.next()?)?;
    Some(if (x + y).is_nan() { [time, f64::NAN, f64::NAN, f64::NAN] } else { [time, x, y, pupil] })
}

fn fill(
    recording: &Recording,
    block: &Block,
    slot: usize,
    [times, xs, ys, pupils]: [&mut [f64]; 4],
) -> Result<(), Fault> {
    let interval_ms = block.rate_hz.map_or(0.0, |rate| 1000.0 / rate);
    let mut last_stamp = f64::NAN;
    for ((number, line), time, x, y, pupil) in izip!(lines(recording, block), times, xs, ys, pupils) {
        let fault = || {
            (
                number,
                "a sample needs a time, then x, y and pupil size for each eye. Convert the EDF file again.".to_string(),
            )
        };
        [*time, *x, *y, *pupil] = sample(recording, line, slot).ok_or_else(fault)?;
        // At 2000 Hz, two samples share each whole millisecond.
        if std::mem::replace(&mut last_stamp, *time) == *time && interval_ms < 1.0 {
            *time += interval_ms;
        }
    }
    Ok(())
}
