//! Scanpaths made ready for one encoding, so that each alphabet size costs a single pass.

use itertools::Itertools;
use rayon::prelude::*;

use super::hotspots::Hotspot;
use super::{ALPHABETS, Coder, Encoding, NO_LETTER, grid_shape, names};
use crate::dataset::Fixation;
use crate::gaze::viewing::Scanpath;
use crate::learn::lanes::vectorised;

pub struct Reading<'a> {
    coder: &'a Coder,
    scanpaths: &'a [Scanpath],
    prepared: Vec<Prepared>,
}

enum Prepared {
    /// Distances from the frame's left and top.
    Offsets([Vec<f64>; 2]),
    /// For each fixation, a bit for each hotspot that is nearer than all before it.
    Records(Vec<u32>),
    /// Lengths, durations, or directions in turns.
    Values(Vec<f64>),
    /// For each item, how many in its scanpath are smaller.
    Ranks(Vec<u32>),
    /// Ranks by x, and the fixations from the top down with their ranks by y.
    RanksAndOrder(Vec<u32>, Vec<(u32, u32)>),
    Letters(Vec<u8>),
}

impl<'a> Reading<'a> {
    pub(super) fn new(coder: &'a Coder, scanpaths: &'a [Scanpath]) -> Self {
        let names = names(&coder.regions);
        let letter = |name: &str| names.iter().position(|own| *own == name).unwrap_or(0) as u8;
        let shapes = coder
            .regions
            .iter()
            .filter_map(|region| Some((region, region.shape().ok()?, letter(&region.name))))
            .collect_vec();
        let prepare = |path: &Scanpath| {
            let along = |axis: fn(&Fixation) -> f64| path.fixations.iter().map(axis).collect_vec();
            match coder.encoding {
                Encoding::Grid | Encoding::GridX | Encoding::GridY => Prepared::Offsets([
                    path.fixations.iter().map(|at| at.x - path.frame.left).collect(),
                    path.fixations.iter().map(|at| at.y - path.frame.top).collect(),
                ]),
                Encoding::Hotspot => {
                    let hotspots = coder.hotspots(&path.recording.stimulus);
                    Prepared::Records(path.fixations.iter().map(|at| records(hotspots, at)).collect())
                }
                Encoding::Percentile => Prepared::RanksAndOrder(ranks(&along(|at| at.x)), ranked(&along(|at| at.y))),
                Encoding::PercentileX => Prepared::Ranks(ranks(&along(|at| at.x))),
                Encoding::PercentileY => Prepared::Ranks(ranks(&along(|at| at.y))),
                Encoding::Amplitude => Prepared::Ranks(ranks(&coder.magnitudes(path))),
                Encoding::AmplitudePooled | Encoding::Duration => Prepared::Values(coder.magnitudes(path)),
                Encoding::Direction => Prepared::Values(path.fixations.array_windows().map(turns).collect()),
                Encoding::Drawn => {
                    let own =
                        shapes.iter().filter(|(region, ..)| region.lies_on(&path.recording.stimulus)).collect_vec();
                    let first = |at: &Fixation| own.iter().find(|(_, shape, _)| shape.contains(at.x, at.y));
                    Prepared::Letters(
                        path.fixations.iter().map(|at| first(at).map_or(NO_LETTER, |found| found.2)).collect(),
                    )
                }
            }
        };
        Self { coder, scanpaths, prepared: scanpaths.par_iter().map(prepare).collect() }
    }

    /// Every scanpath's string: its letters without [`NO_LETTER`], collapsed if that was asked for.
    pub fn strings(&self, alphabet: usize) -> Vec<Vec<u8>> {
        let string = |scanpath| {
            let mut letters = self.letters(scanpath, alphabet);
            if letters.contains(&NO_LETTER) {
                letters.retain(|letter| *letter != NO_LETTER);
            }
            if self.coder.collapse {
                letters.dedup();
            }
            letters
        };
        (0..self.scanpaths.len()).map(string).collect()
    }

    /// A letter for each of a scanpath's fixations, or for each of its saccades.
    pub fn letters(&self, scanpath: usize, alphabet: usize) -> Vec<u8> {
        let (path, encoding) = (&self.scanpaths[scanpath], self.coder.encoding);
        match &self.prepared[scanpath] {
            Prepared::Letters(letters) => letters.clone(),
            Prepared::Ranks(ranks) => equal_shares(ranks, alphabet),
            Prepared::RanksAndOrder(ranks, downwards) => {
                percentile_cells(ranks, downwards, grid_shape(encoding, alphabet))
            }
            Prepared::Values(turns) if encoding == Encoding::Direction => {
                let sectors = alphabet as f64;
                let sector = |turn: f64| match (turn * sectors + 0.5).floor() {
                    sector if sector.is_nan() => NO_LETTER.into(),
                    sector if sector < 0.0 => sector + sectors,
                    sector => sector,
                };
                as_letters(turns.iter().copied().map(sector))
            }
            Prepared::Values(values) => {
                let mut letters = vec![0; values.len()];
                vectorised!(for &cut in &self.coder.cuts[&alphabet] {
                    letters.iter_mut().zip(values).for_each(|(letter, &value)| *letter += u8::from(cut < value));
                });
                letters
            }
            Prepared::Records(records) => {
                let in_use = (1 << alphabet.min(*ALPHABETS.end())) - 1;
                records.iter().map(|records| (records & in_use | 1).ilog2() as u8).collect()
            }
            Prepared::Offsets([across, down]) => {
                let ((columns, rows), frame) = (grid_shape(encoding, alphabet), path.frame);
                let (columns, rows) = (columns as f64, rows as f64);
                let cell =
                    |offset: f64, extent: f64, cells: f64| (offset * cells / extent).floor().max(0.0).min(cells - 1.0);
                let letter = |(&x, &y)| cell(y, frame.height, rows) * columns + cell(x, frame.width, columns);
                as_letters(across.iter().zip(down).map(letter))
            }
        }
    }
}

/// Whole numbers from 0 to 255. A cast would saturate, which keeps the loop from using vector instructions.
fn as_letters(numbers: impl ExactSizeIterator<Item = f64>) -> Vec<u8> {
    const PUSHES_TO_LOW_BITS: f64 = (1_u64 << 52) as f64;
    let mut letters = vec![0; numbers.len()];
    vectorised!(for (letter, number) in letters.iter_mut().zip(numbers) {
        *letter = (number + PUSHES_TO_LOW_BITS).to_bits() as u8;
    });
    letters
}

fn records(hotspots: &[Hotspot], at: &Fixation) -> u32 {
    let (mut least, mut records) = (f64::MAX, 0);
    for (letter, spot) in hotspots.iter().take(*ALPHABETS.end()).enumerate() {
        let distance = (spot.x - at.x).powi(2) + (spot.y - at.y).powi(2);
        records |= u32::from(distance < least) << letter;
        least = least.min(distance);
    }
    records
}

/// Anticlockwise from the right, between -1/2 and 1/2. A saccade of length zero has no direction.
fn turns([from, to]: &[Fixation; 2]) -> f64 {
    let (right, up) = (to.x - from.x, from.y - to.y);
    if right == 0.0 && up == 0.0 { f64::NAN } else { up.atan2(right) / std::f64::consts::TAU }
}

/// The items in rising order, each with the number of smaller ones.
fn ranked(values: &[f64]) -> Vec<(u32, u32)> {
    let mut sorted = values.iter().copied().zip(0..).collect_vec();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranked = Vec::with_capacity(values.len());
    for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
        let smaller = ranked.len() as u32;
        ranked.extend(ties.iter().map(|&(_, item)| (item, smaller)));
    }
    ranked
}

fn ranks(values: &[f64]) -> Vec<u32> {
    let mut ranks = vec![0; values.len()];
    ranked(values).into_iter().for_each(|(item, smaller)| ranks[item as usize] = smaller);
    ranks
}

/// For each number of smaller values among `count`, how many of the quantiles k / `bins` lie strictly below.
fn bins_by_rank(count: usize, bins: usize) -> Vec<u8> {
    let mut table = vec![0; count];
    for bin in 1..bins {
        let first_above = (bin * count.saturating_sub(1) / bins + 1).min(count);
        let end = ((bin + 1) * count.saturating_sub(1) / bins + 1).min(count);
        table[first_above..end].fill(bin as u8);
    }
    table
}

fn equal_shares(ranks: &[u32], bins: usize) -> Vec<u8> {
    let table = bins_by_rank(ranks.len(), bins);
    ranks.iter().map(|&smaller| table[smaller as usize]).collect()
}

/// Columns by x, then rows by y within each column.
fn percentile_cells(ranks: &[u32], downwards: &[(u32, u32)], (columns, rows): (usize, usize)) -> Vec<u8> {
    let mut letters = equal_shares(ranks, columns);
    if rows > 1 {
        let mut sizes = vec![0; columns];
        letters.iter().for_each(|&column| sizes[usize::from(column)] += 1);
        // For each column: its rows by rank, how many fixations have passed, and the last one's y and row.
        let mut states = sizes.into_iter().map(|size| (bins_by_rank(size, rows), 0, u32::MAX, 0)).collect_vec();
        for &(item, y) in downwards {
            let letter = &mut letters[item as usize];
            let (by_rank, passed, last_y, row) = &mut states[usize::from(*letter)];
            *row = std::hint::select_unpredictable(*last_y == y, *row, by_rank[*passed]);
            (*passed, *last_y) = (*passed + 1, y);
            *letter += *row * columns as u8;
        }
    }
    letters
}
