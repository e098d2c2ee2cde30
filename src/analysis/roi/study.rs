//! Every scanpath's letters, and what is measured from them.

use std::borrow::Cow;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::Roi;
use crate::dataset::{Fixation, natural_order};
use crate::error::Result;
use crate::gaze::areas::{Dwell, Entropies, Transitions};
use crate::gaze::letters::{Area, Coder, Encoding, NO_LETTER, character};
use crate::gaze::viewing::{Scanpath, Viewing};
use crate::progress::Progress;

/// Lists run parallel to `viewing.scanpaths`.
pub struct Study<'a> {
    pub params: &'a Roi,
    pub viewing: Viewing<'a>,
    pub coder: Coder,
    /// Empty where there is none.
    pub labels: Vec<String>,
    /// All labels in order, so that each keeps its colour from figure to figure.
    pub palette: Vec<String>,
    /// One for each fixation, or each saccade.
    pub letters: Vec<Vec<u8>>,
}

/// One scanpath's measures. Lists run parallel to `regions`.
pub struct Measures {
    /// A region of several shapes is listed once.
    pub regions: Vec<(u8, String)>,
    pub dwells: Vec<Dwell>,
    pub exits: Vec<usize>,
    /// The steps that occur.
    pub steps: Vec<Step>,
    pub entropies: Option<Entropies>,
}

pub struct Step {
    pub from: usize,
    pub to: usize,
    pub count: usize,
    pub probability: f64,
}

impl<'a> Study<'a> {
    pub fn new(params: &'a Roi, viewing: Viewing<'a>) -> Result<Self> {
        let coder = Coder::fit(params.encoding(), &params.lettering, &viewing, true);
        let reading = coder.read(&viewing.scanpaths);
        let letters = (0..viewing.scanpaths.len()).map(|index| reading.letters(index, params.alphabet)).collect();
        let labels = labels(params, &viewing)?.into_iter().map(Cow::into_owned).collect();
        Ok(Self { params, labels, palette: palette(params, &viewing)?, letters, viewing, coder })
    }

    pub fn areas(&self, path: &Scanpath) -> Vec<Area> {
        self.coder.areas(self.params.alphabet, path)
    }

    /// A scanpath's letters as text: a dot keeps the place of a fixation in no drawn region.
    pub fn string(&self, scanpath: usize) -> String {
        let kept = |letter: &&u8| **letter != NO_LETTER || self.coder.encoding == Encoding::Drawn;
        let characters = self.letters[scanpath].iter().filter(kept).map(|&letter| character(letter));
        if self.params.lettering.collapse { characters.dedup().collect() } else { characters.collect() }
    }

    /// Whether every scanpath has cells of its own.
    pub fn has_own_cells(&self) -> bool {
        matches!(self.coder.encoding, Encoding::Percentile | Encoding::PercentileX | Encoding::PercentileY)
    }

    /// The steps between `regions` in these scanpaths.
    pub fn transitions(&self, regions: &[(u8, String)], scanpaths: &[usize]) -> Transitions {
        let mut transitions = Transitions::new(regions.len());
        let position = |letter: &u8| regions.binary_search_by_key(letter, |(own, _)| *own).ok();
        for &index in scanpaths {
            let sequence = self.letters[index].iter().filter_map(position).collect_vec();
            transitions.add(&sequence, self.params.lettering.collapse);
        }
        transitions
    }

    pub fn measure(&self, progress: &Progress) -> Result<Vec<Measures>> {
        (0..self.letters.len()).into_par_iter().map(|index| progress.step().map(|()| self.measures(index))).collect()
    }

    fn measures(&self, index: usize) -> Measures {
        let (path, letters) = (&self.viewing.scanpaths[index], &self.letters[index]);
        let areas = self.areas(path);
        let regions = regions(&areas);
        let dwell = |&(letter, _): &(u8, String)| {
            let inside = match self.coder.encoding {
                // A fixation has one letter, but counts in every drawn region that holds it.
                Encoding::Drawn => {
                    let own = areas.iter().filter(|area| area.letter == letter);
                    let shapes = own.filter_map(|area| area.shape.as_ref()).collect_vec();
                    let holds = |at: &Fixation| shapes.iter().any(|shape| shape.contains(at.x, at.y));
                    path.fixations.iter().map(holds).collect_vec()
                }
                _ => letters.iter().map(|own| *own == letter).collect(),
            };
            match self.coder.encoding.of_saccades() {
                true => Dwell::untimed(&inside),
                false => Dwell::new(&path.fixations, &inside, self.params.stimulus_onset_ms),
            }
        };
        let transitions = self.transitions(&regions, &[index]);
        let steps_from = |from: usize| {
            let row = transitions.row(from).iter().zip(transitions.probabilities(from)).enumerate();
            row.filter(|(_, (count, _))| **count > 0).map(move |(to, (&count, probability))| Step {
                from,
                to,
                count,
                probability,
            })
        };
        Measures {
            dwells: regions.iter().map(dwell).collect(),
            exits: (0..regions.len()).map(|from| transitions.exits(from)).collect(),
            steps: (0..regions.len()).flat_map(steps_from).collect(),
            entropies: transitions.entropies(self.params.stationary),
            regions,
        }
    }
}

/// Each letter once and in order, with its name.
pub fn regions(areas: &[Area]) -> Vec<(u8, String)> {
    areas.iter().map(|area| (area.letter, area.name.clone())).sorted().dedup().collect()
}

/// The positions of each stimulus's scanpaths, by its name.
pub fn stimuli<'v>(viewing: &'v Viewing) -> IndexMap<&'v str, Vec<usize>> {
    let mut stimuli = IndexMap::<_, Vec<_>>::new();
    for (index, path) in viewing.scanpaths.iter().enumerate() {
        stimuli.entry(path.recording.stimulus.as_str()).or_default().push(index);
    }
    stimuli.sort_by(|a, _, b, _| natural_order(a, b));
    stimuli
}

pub fn palette(params: &Roi, viewing: &Viewing) -> Result<Vec<String>> {
    let distinct = labels(params, viewing)?.into_iter().unique();
    Ok(distinct.sorted_by(|a, b| natural_order(a, b)).map(Cow::into_owned).collect())
}

fn labels<'v>(params: &Roi, viewing: &'v Viewing) -> Result<Vec<Cow<'v, str>>> {
    match &params.label {
        Some(column) => viewing.values("label", column),
        None => Ok(vec![Cow::Borrowed(""); viewing.scanpaths.len()]),
    }
}
