//! What the figures show: the scanpaths on one stimulus, with its picture and regions.

use itertools::Itertools;

use super::study::{Study, regions, stimuli};
use crate::analysis::Focus;
use crate::dataset::{Rect, Shape};
use crate::error::{Error, Result, quoted, suggest};
use crate::figure::{Image, Layer, Panel};
use crate::gaze::letters::{Area, character};
use crate::gaze::viewing::{Scanpath, Viewing};
use crate::words::counted;

/// Up to this many labels in the whole study, each has one colour on every stimulus.
const MOST_FIXED_COLOURS: usize = 8;

pub struct View<'a> {
    pub study: &'a Study<'a>,
    /// Positions in the study. There is at least one.
    pub shown: Vec<usize>,
    pub stimulus: &'a str,
    pub participant: Option<String>,
    pub frame: Rect,
    pub areas: Vec<Area>,
    pub regions: Vec<(u8, String)>,
    picture: Option<(Image, Rect)>,
}

/// The scanpaths that have one label.
pub struct Group<'a> {
    pub label: &'a str,
    pub colour: usize,
    pub members: Vec<usize>,
}

/// The positions of the scanpaths in focus. They share one stimulus.
pub fn choose(viewing: &Viewing, focus: &Focus) -> Result<Vec<usize>> {
    let mut stimuli = stimuli(viewing);
    if let Some(name) = focus.stimulus.as_deref() {
        if !stimuli.contains_key(name) {
            let advice = suggest(name, stimuli.keys().copied());
            return Err(Error::parameter("stimulus", format!("no chosen scanpath is on {}. {advice}", quoted(name))));
        }
        stimuli.retain(|own, _| *own == name);
    }
    if let Some(name) = focus.participant.as_deref() {
        let who = |index: &usize| viewing.scanpaths[*index].recording.participant.as_str();
        if !stimuli.values().flatten().map(who).contains(name) {
            let advice = suggest(name, stimuli.values().flatten().map(who).unique());
            let place = focus.stimulus.as_deref().map(|own| format!(" on {}", quoted(own))).unwrap_or_default();
            let detail = format!("no chosen scanpath{place} is by {}. {advice}", quoted(name));
            return Err(Error::parameter("participant", detail));
        }
        stimuli.values_mut().for_each(|own| own.retain(|index| who(index) == name));
    }
    let merit = |(name, own): &(&str, Vec<usize>)| (viewing.data.scene.pictures.contains_key(*name), own.len());
    // Of equals the last wins, so backwards.
    let best = stimuli.into_iter().rev().filter(|(_, own)| !own.is_empty()).max_by_key(merit);
    best.map(|(_, own)| own).ok_or_else(|| Error::internal("A viewing has no scanpath."))
}

impl<'a> View<'a> {
    pub fn new(study: &'a Study<'a>, focus: &Focus) -> Result<Self> {
        let shown = choose(&study.viewing, focus)?;
        let first = &study.viewing.scanpaths[shown[0]];
        let stimulus = first.recording.stimulus.as_str();
        let unreadable = |error| Error::unsuitable(format!("Stimulus {}: {error} Upload it again.", quoted(stimulus)));
        let picture = match study.viewing.picture(stimulus)? {
            Some((picture, place)) => Some((Image::from_file(&picture.bytes).map_err(unreadable)?, place)),
            None => None,
        };
        let fixations = shown.iter().flat_map(|&index| &study.viewing.scanpaths[index].fixations).copied().collect();
        let areas = study.areas(&Scanpath { fixations, ..first.clone() });
        let (participant, frame) = (focus.participant.clone(), first.frame);
        Ok(Self { study, shown, stimulus, participant, frame, regions: regions(&areas), areas, picture })
    }

    pub fn path(&self, index: usize) -> &'a Scanpath {
        &self.study.viewing.scanpaths[index]
    }

    pub fn groups(&self) -> Vec<Group<'a>> {
        let study = self.study;
        let mut by_label = self.shown.iter().copied().into_group_map_by(|&index| study.labels[index].as_str());
        let present = study.palette.iter().enumerate().filter_map(|(colour, label)| {
            let members = by_label.remove(label.as_str())?;
            Some(Group { label: if label.is_empty() { "no label" } else { label }, colour, members })
        });
        let fixed = study.palette.len() <= MOST_FIXED_COLOURS;
        present
            .enumerate()
            .map(|(rank, group)| Group { colour: if fixed { group.colour } else { rank }, ..group })
            .collect()
    }

    pub fn title(&self, subject: &str) -> String {
        let stimulus = if self.stimulus.is_empty() { String::new() } else { format!(" on {}", self.stimulus) };
        let participant = self.participant.as_ref().map(|name| format!(", participant {name}")).unwrap_or_default();
        format!("{subject}{stimulus}{participant}")
    }

    /// The frame, with the stimulus's picture if there is one.
    pub fn backdrop(&self, opacity: f64) -> Panel {
        let picture = self.picture.iter().map(|(image, place)| Layer::image(image.clone(), *place).opacity(opacity));
        Panel::pixels(self.frame).with_all(picture)
    }

    /// The regions that are places on the screen, and their letters.
    pub fn shapes(&self) -> impl Iterator<Item = (u8, &Shape)> {
        self.areas.iter().filter_map(|area| Some((area.letter, area.shape.as_ref()?)))
    }

    pub fn outlines(&self) -> impl Iterator<Item = Layer> {
        self.shapes().map(|(_, shape)| Layer::outline(shape.outline()).size(1.0))
    }

    /// Each shape's letter, at its middle.
    pub fn letter_tags(&self) -> Layer {
        Layer::text(self.shapes().map(|(letter, shape)| (middle(shape), character(letter))))
    }

    /// What a reader must know of the shapes, with a space before it.
    pub fn caveat(&self) -> &'static str {
        match self.study.coder.encoding {
            _ if self.study.has_own_cells() && self.shown.len() > 1 => {
                " Each scanpath has cells of its own; those drawn are for all of them together."
            }
            crate::gaze::letters::Encoding::Hotspot => {
                " Rings are the hotspots' cores; a fixation takes the nearest one's letter."
            }
            _ => "",
        }
    }
}

pub fn middle(shape: &Shape) -> [f64; 2] {
    let corners = shape.outline();
    [0, 1].map(|axis| corners.iter().map(|corner| corner[axis]).sum::<f64>() / corners.len() as f64)
}

/// "a: face".
pub fn region_name((letter, name): &(u8, String)) -> String {
    format!("{}: {name}", character(*letter))
}

/// Takes from each group in turn until `budget` is spent, so that a crowded figure still shows every label.
pub fn sample(groups: &[Group], budget: usize, cost: impl Fn(usize) -> usize) -> Vec<usize> {
    let ranked =
        groups.iter().flat_map(|group| group.members.iter().copied().enumerate()).sorted_by_key(|(rank, _)| *rank);
    let mut spent = 0;
    let affordable = ranked.take_while(|&(rank, index)| {
        let within = spent < budget || (rank == 0 && groups.len() <= MOST_FIXED_COLOURS);
        spent += cost(index);
        within
    });
    affordable.map(|(_, index)| index).collect()
}

/// How many of the scanpaths in focus a figure has room for.
pub fn sample_note(drawn: usize, all: usize) -> String {
    match drawn < all {
        true => {
            format!("{drawn} of {all} scanpaths, taken from each label in turn; choose a participant to see others.")
        }
        false => format!("{}.", counted(all, "scanpath")),
    }
}
