//! The scanpaths that a gaze analysis works on: the chosen rows that lie inside their frame.

use std::borrow::Cow;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::events::{fixations_of, methods_of};
use super::order::quantile;
use crate::dataset::{Dataset, Filter, Fixation, Fixations, LeftOut, Picture, Recording, Rect, Scene};
use crate::error::{Error, Result, quoted};
use crate::words::counted;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Selection {
    /// The fixations to use, by column: `{"participant": {"not": ["s01"]}, "onset_ms": {"max": 20000}}`.
    #[serde(rename = "where")]
    pub filter: Filter,
    /// `[width, height]` in pixels; fixations outside are left out. By default the stimulus's place on the screen,
    /// else the screen, else a box fitted to the fixations.
    #[schema(value_type = Option<Vec<f64>>, min_items = 2, max_items = 2)]
    pub frame: Option<[f64; 2]>,
}

#[derive(Debug)]
pub struct Viewing<'a> {
    pub data: &'a Fixations,
    /// None is empty.
    pub scanpaths: Vec<Scanpath>,
    pub left_out: LeftOut,
    pub frame: Frame,
    dataset: &'a Dataset,
}

#[derive(Debug, Clone)]
pub struct Scanpath {
    pub recording: Recording,
    /// The table's row for each fixation.
    pub rows: Vec<usize>,
    pub fixations: Vec<Fixation>,
    pub frame: Rect,
}

/// The area that fixations must lie in, unless their stimulus has a place of its own.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Frame {
    #[serde(flatten)]
    pub rect: Rect,
    pub source: FrameSource,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FrameSource {
    Parameter,
    Stimuli,
    Screen,
    Fitted,
}

impl<'a> Viewing<'a> {
    pub fn new(dataset: &'a Dataset, selection: &Selection) -> Result<Self> {
        let data = fixations_of(dataset)?;
        let picked = selection.filter.picks(&data.table)?;
        let frame = Frame::new(data, &picked, selection.frame)?;
        Self::framed(dataset, &picked, frame, &Scene::default())
    }

    /// New data as a model trained on `self` must see it: in the same frame, and cut in the same way.
    pub fn extended_to<'n>(&self, new: &'n Dataset, selection: &Selection) -> Result<Viewing<'n>> {
        let data = fixations_of(new)?;
        let mut filter = selection.filter.clone();
        let measures = &self.data.table.columns[3..Fixations::COLUMNS.len()];
        filter.0.retain(|name, _| {
            self.data.table.find(name).is_some_and(|column| measures.iter().any(|own| own.name == column.name))
        });
        let picked = filter.picks(&data.table)?;
        Viewing::framed(new, &picked, self.frame, &self.data.scene)
    }

    fn framed(dataset: &'a Dataset, picked: &[bool], frame: Frame, earlier: &Scene) -> Result<Self> {
        let data = fixations_of(dataset)?;
        let (mut scanpaths, mut left_out) = (Vec::new(), LeftOut::default());
        let [x, y, onsets, durations] = [3, 4, 5, 6].map(|column| data.table.columns[column].as_numbers());
        for recording in &data.scanpaths {
            let place = [&data.scene, earlier].into_iter().find_map(|scene| scene.places.get(&recording.stimulus));
            let rect = *place.filter(|_| frame.source != FrameSource::Parameter).unwrap_or(&frame.rect);
            let chosen = recording.rows.clone().filter(|&row| picked[row]);
            let count = chosen.clone().count();
            let (mut rows, mut fixations) = (Vec::with_capacity(count), Vec::with_capacity(count));
            for row in chosen.filter(|&row| rect.contains(x[row], y[row])) {
                rows.push(row);
                fixations.push(Fixation { x: x[row], y: y[row], onset_ms: onsets[row], duration_ms: durations[row] });
            }
            left_out.add("fixations_not_chosen", recording.rows.len() - count);
            left_out.add("fixations_outside_frame", count - rows.len());
            left_out.add("scanpaths_outside_frame", usize::from(count > 0 && rows.is_empty()));
            if !rows.is_empty() {
                scanpaths.push(Scanpath { recording: recording.clone(), rows, fixations, frame: rect });
            }
        }
        if scanpaths.is_empty() {
            let Rect { width, height, .. } = frame.rect;
            let detail = format!("no fixation lies inside {width} x {height}. Give it in the units of x and y.");
            return Err(Error::parameter("frame", detail));
        }
        Ok(Self { data, scanpaths, left_out, frame, dataset })
    }

    pub fn fixations(&self) -> usize {
        self.scanpaths.iter().map(|path| path.fixations.len()).sum()
    }

    /// Keeps the scanpaths at these rising positions.
    pub fn keep(&mut self, positions: &[usize]) {
        let mut position = 0..;
        self.scanpaths.retain(|_| position.next().is_some_and(|at| positions.binary_search(&at).is_ok()));
    }

    /// For each scanpath, a row of the table that speaks for it.
    pub fn first_rows(&self) -> Vec<usize> {
        self.scanpaths.iter().map(|path| path.rows[0]).collect()
    }

    /// Each scanpath's value in the column that `parameter` names. It must have only one.
    pub fn values(&self, parameter: &str, name: &str) -> Result<Vec<Cow<'_, str>>> {
        let column = self.data.table.column(parameter, name)?;
        let value = |path: &Scanpath| match path.rows.iter().find(|&&row| column.code(row) != column.code(path.rows[0]))
        {
            None => Ok(column.text(path.rows[0])),
            Some(&other) => {
                let [first, second] = [path.rows[0], other].map(|row| quoted(&column.text(row)));
                let detail = format!(
                    "scanpath {} has both {first} and {second} in column {}, and needs one value throughout. If these \
                     are different trials, upload with `options.columns.trial` naming the columns that tell them apart.",
                    quoted(&path.recording.id()),
                    quoted(&column.name)
                );
                Err(Error::parameter(parameter, detail))
            }
        };
        self.scanpaths.iter().map(value).collect()
    }

    /// A stimulus's picture and where it stood. An error asks for the place if that is unknown.
    pub fn picture(&self, stimulus: &str) -> Result<Option<(&Picture, Rect)>> {
        let scene = &self.data.scene;
        let given = (self.frame.source == FrameSource::Parameter).then_some(self.frame.rect);
        let placed = |picture| Ok((picture, place_of(scene, stimulus, picture, given)?));
        scene.pictures.get(stimulus).map(placed).transpose()
    }

    /// What a methods paragraph says of the data.
    pub fn methods(&self) -> String {
        let Rect { width, height, .. } = self.frame.rect;
        let frame = match self.frame.source {
            FrameSource::Parameter => format!("a frame of {width} x {height} px"),
            FrameSource::Stimuli => "their stimulus".into(),
            FrameSource::Screen => format!("the {width} x {height} px screen"),
            FrameSource::Fitted => format!("a box of {width:.0} x {height:.0} px fitted to the data"),
        };
        let outside = self.left_out.0.get("fixations_outside_frame");
        let bounds =
            outside.map_or("all inside".into(), |count| format!("after leaving out {count} fixations outside"));
        let people = self.scanpaths.iter().map(|path| &path.recording.participant).unique().count();
        format!(
            "{}We analysed {} ({}) of {}, {bounds} {frame}.",
            methods_of(self.dataset),
            counted(self.scanpaths.len(), "scanpath"),
            counted(self.fixations(), "fixation"),
            counted(people, "participant")
        )
    }
}

impl Frame {
    fn new(data: &Fixations, picked: &[bool], given: Option<[f64; 2]>) -> Result<Self> {
        let scene = &data.scene;
        let (rect, source) = match (given, scene.screen.rect()) {
            (Some([width, height]), _) if width > 0.0 && height > 0.0 => {
                (Rect::sized(width, height), FrameSource::Parameter)
            }
            (Some(_), _) => return Err(Error::parameter("frame", "the width and height must be above zero.")),
            (None, Some(screen)) => {
                scene.pictures.iter().try_for_each(|(name, picture)| place_of(scene, name, picture, None).map(drop))?;
                (screen, FrameSource::Screen)
            }
            (None, None) => (fitted_box(data, picked), FrameSource::Fitted),
        };
        let all_placed = given.is_none() && data.scanpaths.iter().all(|path| scene.places.contains_key(&path.stimulus));
        Ok(Self { rect, source: if all_placed { FrameSource::Stimuli } else { source } })
    }
}

/// Trackers write screen positions, so only a picture of the screen's size places itself.
fn place_of(scene: &Scene, stimulus: &str, picture: &Picture, frame: Option<Rect>) -> Result<Rect> {
    let (width, height) = (picture.width, picture.height);
    let own = Rect::sized(width.into(), height.into());
    let fills = [scene.screen.rect(), frame].contains(&Some(own));
    scene.places.get(stimulus).copied().or(fills.then_some(own)).ok_or_else(|| {
        let screen = match scene.screen.rect().or(frame) {
            Some(screen) => format!("the screen is {} x {}", screen.width, screen.height),
            None => {
                format!("the screen's size is not known. If the image filled it, give `frame`: [{width}, {height}]")
            }
        };
        Error::unsuitable(format!(
            "The image of {} is {width} x {height}, and {screen}. To say where it stood, add a dataset version with \
             `options.stimuli`: {{\"*\": [left, top, width, height]}}.",
            quoted(stimulus)
        ))
    })
}

/// The box around the fixations, less those that lie far from the middle 80% or the middle 99%.
fn fitted_box(data: &Fixations, picked: &[bool]) -> Rect {
    let extent = |column: usize| {
        let column = &data.table.columns[column];
        let mut values = picked.iter().positions(|picked| *picked).map(|row| column.number(row)).collect_vec();
        let (mut least, mut most) = (f64::MIN, f64::MAX);
        for (tail, reach) in [(0.1, 1.0), (0.005, 0.1)] {
            let (low, high) = (quantile(&mut values, tail), quantile(&mut values, 1.0 - tail));
            if high > low {
                (least, most) = (least.max(low - reach * (high - low)), most.min(high + reach * (high - low)));
            }
        }
        let tame = values.into_iter().filter(|value| (least..=most).contains(value));
        let (low, high) = tame.minmax().into_option().unwrap_or_default();
        // A hair more, or rounding could leave the last fixation outside.
        if high > low { (low, (high - low) * (1.0 + 1e-12)) } else { (low - 0.5, 1.0) }
    };
    let ((left, width), (top, height)) = rayon::join(|| extent(3), || extent(4));
    Rect { left, top, width, height }
}
