//! The result, the finding and the methods paragraph.

use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::heatmap;
use super::study::{Measures, Study, stimuli};
use super::view::View;
use crate::analysis::Finding;
use crate::dataset::{LeftOut, Rect, Region, Shape};
use crate::error::quoted;
use crate::gaze::areas::{Dwell, Entropies, Stationary};
use crate::gaze::letters::{Area, Encoding, NO_LETTER, character};
use crate::gaze::order;
use crate::gaze::viewing::Frame;
use crate::words::counted;

#[derive(Debug, Serialize, ToSchema)]
pub struct RoiResult {
    /// Scanpaths.
    n: usize,
    fixations: usize,
    encoding: Encoding,
    /// How many letters are in use.
    alphabet: usize,
    /// Listed once if all stimuli have the same, and otherwise for each stimulus.
    regions: Vec<RoiRegion>,
    sequences: Vec<RoiSequence>,
    /// The mean over scanpaths, in bits: how widely gaze spreads over the regions.
    stationary_entropy: Option<f64>,
    /// The mean over scanpaths, in bits: how hard the next region is to foresee.
    transition_entropy: Option<f64>,
    /// How many scanpaths those means cover. One that meets no region has no entropy.
    scanpaths_with_entropy: usize,
    /// What the figures show.
    shown: RoiShown,
    frame: Frame,
    left_out: LeftOut,
    warnings: Vec<String>,
}

/// A letter's meaning, and means over the scanpaths that could have met it.
#[derive(Debug, Serialize, ToSchema)]
struct RoiRegion {
    letter: String,
    name: String,
    /// Null if the region lies on every stimulus.
    stimulus: Option<String>,
    /// In the form that the `regions` parameter takes. Empty if the letter is no place, or differs between scanpaths.
    shapes: Vec<Region>,
    /// Fixations, or saccades.
    count: usize,
    scanpaths: usize,
    /// How many of the scanpaths met it. The time to first fixation is the mean of these.
    visited_by: usize,
    dwell_ms: Option<f64>,
    dwell_share: Option<f64>,
    time_to_first_fixation_ms: Option<f64>,
    revisits: Option<f64>,
}

#[derive(Debug, Serialize, ToSchema)]
struct RoiSequence {
    participant: String,
    trial: String,
    stimulus: String,
    label: Option<String>,
    /// From `a`. A dot is a fixation in no drawn region.
    letters: String,
}

#[derive(Debug, Serialize, ToSchema)]
struct RoiShown {
    stimulus: String,
    participant: Option<String>,
    scanpaths: usize,
}

impl RoiResult {
    pub(super) fn new(study: &Study, measures: &[Measures], view: &View) -> Self {
        let sequence = |(index, path): (usize, &crate::gaze::viewing::Scanpath)| RoiSequence {
            participant: path.recording.participant.clone(),
            trial: path.recording.trial.clone(),
            stimulus: path.recording.stimulus.clone(),
            label: Some(study.labels[index].clone()).filter(|label| !label.is_empty()),
            letters: study.string(index),
        };
        let entropies: Vec<Entropies> = measures.iter().filter_map(|own| own.entropies).collect();
        let regions = regions(study, measures);
        Self {
            n: measures.len(),
            fixations: study.viewing.fixations(),
            encoding: study.coder.encoding,
            alphabet: study.coder.letters_in_use(study.params.alphabet),
            sequences: study.viewing.scanpaths.iter().enumerate().map(sequence).collect(),
            stationary_entropy: defined_mean(entropies.iter().map(|bits| bits.stationary)),
            transition_entropy: defined_mean(entropies.iter().map(|bits| bits.transition)),
            scanpaths_with_entropy: entropies.len(),
            shown: RoiShown {
                stimulus: view.stimulus.into(),
                participant: view.participant.clone(),
                scanpaths: view.shown.len(),
            },
            frame: study.viewing.frame,
            left_out: study.viewing.left_out.clone(),
            warnings: warnings(study, measures, &regions),
            regions,
        }
    }

    pub(super) fn finding(&self) -> Finding {
        let comparable =
            self.regions.iter().filter(|region| region.stimulus.as_ref().is_none_or(|own| *own == self.shown.stimulus));
        let longest = comparable
            .rev()
            .filter_map(|region| Some((region, region.dwell_share?)))
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let mut sentence =
            format!("{} became strings over {}.", counted(self.n, "scanpath"), counted(self.alphabet, "letter"));
        // Durations' letters are no places to dwell on.
        if let Some((region, share)) = longest.filter(|(_, share)| *share > 0.0 && self.encoding != Encoding::Duration)
        {
            let place = region.stimulus.as_deref().map(|own| format!(" on {}", quoted(own))).unwrap_or_default();
            let (letter, name, percent) = (&region.letter, &region.name, 100.0 * share);
            sentence +=
                &format!(" Gaze{place} dwelt longest in {letter} ({name}), for {percent:.0}% of fixation time.");
        } else if let Some(region) =
            self.regions.iter().rev().max_by_key(|region| region.count).filter(|_| self.encoding == Encoding::Direction)
        {
            sentence += &format!(
                " The commonest was {} ({}), with {}.",
                region.letter,
                region.name,
                counted(region.count, "saccade")
            );
        }
        let figures = [
            ("n", Some(self.n as f64)),
            ("stationary_entropy", self.stationary_entropy),
            ("transition_entropy", self.transition_entropy),
        ];
        Finding::new(sentence, figures.into_iter().filter_map(|(name, value)| Some((name, value?))))
    }
}

fn regions(study: &Study, measures: &[Measures]) -> Vec<RoiRegion> {
    let areas_of = |members: &[usize]| {
        let mut areas = study.areas(&study.viewing.scanpaths[members[0]]);
        areas.iter_mut().filter(|_| study.has_own_cells()).for_each(|area| area.shape = None);
        areas
    };
    let mut sets = stimuli(&study.viewing)
        .into_iter()
        .map(|(name, members)| (Some(name), areas_of(&members), members))
        .collect_vec();
    if sets.iter().map(|(_, areas, _)| areas.iter().map(|area| (area.letter, &area.shape)).collect_vec()).all_equal() {
        sets = vec![(None, sets.swap_remove(0).1, (0..measures.len()).collect())];
    }
    let mut regions = Vec::new();
    for (stimulus, areas, members) in sets {
        for (position, (letter, name)) in measures[members[0]].regions.iter().enumerate() {
            let dwells: Vec<Dwell> = members.iter().map(|&index| measures[index].dwells[position]).collect();
            let mean_of = |measure: fn(&Dwell) -> Option<f64>| defined_mean(dwells.iter().filter_map(measure));
            regions.push(RoiRegion {
                letter: character(*letter).into(),
                name: name.clone(),
                stimulus: stimulus.map(String::from),
                shapes: areas
                    .iter()
                    .filter(|area| area.letter == *letter)
                    .filter_map(|area| drawn(area, stimulus))
                    .collect(),
                count: dwells.iter().map(|dwell| dwell.count).sum(),
                scanpaths: dwells.len(),
                visited_by: dwells.iter().filter(|dwell| dwell.visits > 0).count(),
                dwell_ms: mean_of(|dwell| dwell.dwell_ms),
                dwell_share: mean_of(|dwell| dwell.share),
                time_to_first_fixation_ms: mean_of(|dwell| dwell.time_to_first_ms),
                revisits: mean_of(|dwell| Some(dwell.revisits() as f64)),
            });
        }
    }
    regions
}

fn drawn(area: &Area, stimulus: Option<&str>) -> Option<Region> {
    let sides = |rect: &Rect| Some([rect.left, rect.top, rect.width, rect.height]);
    let (rectangle, ellipse, polygon) = match area.shape.as_ref()? {
        Shape::Rectangle(rect) => (sides(rect), None, None),
        Shape::Ellipse(rect) => (None, sides(rect), None),
        Shape::Polygon(corners) => (None, None, Some(corners.clone())),
    };
    Some(Region { name: area.name.clone(), stimulus: stimulus.map(String::from), rectangle, ellipse, polygon })
}

fn warnings(study: &Study, measures: &[Measures], regions: &[RoiRegion]) -> Vec<String> {
    let (encoding, asked, mut warnings) = (study.coder.encoding, study.params.alphabet, Vec::new());
    let fewer =
        |least: usize| stimuli(&study.viewing).values().filter(|own| measures[own[0]].regions.len() < least).count();
    if encoding == Encoding::Hotspot && fewer(asked) > 0 {
        warnings.push(format!(
            "Fewer than {asked} hotspots were found on {} of the stimuli. Raise `hotspot_rounds` for more.",
            fewer(asked)
        ));
    }
    if encoding == Encoding::Drawn && fewer(1) > 0 {
        warnings.push(format!("No region lies on {} of the stimuli, so their scanpaths have no measures.", fewer(1)));
    }
    if encoding == Encoding::Drawn && regions.iter().all(|region| region.count == 0) {
        warnings.push("No fixation lies in any region. Give regions in the fixations' own coordinates.".into());
    }
    if encoding != Encoding::Drawn && !study.params.lettering.regions.is_empty() {
        warnings.push(format!("`regions` was not used, as the encoding is `{encoding}` and not `drawn`."));
    }
    let still = study.letters.iter().flatten().filter(|letter| **letter == NO_LETTER).count();
    if encoding == Encoding::Direction && still > 0 {
        warnings.push(format!("{} of length zero had no direction, and no letter.", counted(still, "saccade")));
    }
    warnings
}

pub fn methods(study: &Study, view: &View) -> String {
    let (params, encoding) = (study.params, study.coder.encoding);
    let lettering = &params.lettering;
    let detail = match encoding {
        Encoding::Hotspot => format!(
            " Hotspots were found on each stimulus, after the METRA project (2018), in {} rounds of smoothing the \
             fixation map (Gaussian, SD {:.1}% of the frame's longer side), taking its peak, and removing 60% of the \
             fixations where the map exceeded half of that peak.",
            lettering.hotspot_rounds,
            100.0 * lettering.hotspot_width
        ),
        Encoding::Drawn => {
            " A fixation in overlapping regions counted towards each one's dwell and took the letter of \
                             the first listed; fixations in no region were skipped in counting transitions."
                .into()
        }
        _ => String::new(),
    };
    let dwell = match encoding.of_saccades() {
        true => String::new(),
        false => format!(
            " Dwell was the sum of fixation durations, a visit was a run of consecutive fixations in one region, and \
             the time to first fixation ran from {} ms after the trial's start.",
            params.stimulus_onset_ms
        ),
    };
    let weights = match params.stationary {
        Stationary::Shares => "their observed shares",
        Stationary::Solved => "the stationary distribution of the transition matrix",
    };
    format!(
        "{} Each {} was given one of {} by {}.{detail}{dwell} Stationary and transition entropy (Krejtz et al., 2014, \
         2015) were computed for each scanpath, {} transitions from a letter to itself, weighting letters by \
         {weights}, and treating a letter with no transitions as leading to all alike. For the heat map, fixations \
         were {}.",
        study.viewing.methods(),
        if encoding.of_saccades() { "saccade" } else { "fixation" },
        counted(study.coder.letters_in_use(params.alphabet), "letter"),
        encoding.meaning(),
        if lettering.collapse { "leaving out" } else { "counting" },
        heatmap::recipe(view),
    )
}

/// `None` of nothing.
fn defined_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    Some(order::mean(values)).filter(|mean| !mean.is_nan())
}
