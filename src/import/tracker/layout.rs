//! The terms in which a vendor's table is described.

use super::Eye;
use crate::dataset::{Kind, simplified};
use crate::import::columns::{Role, is_called};
use crate::import::coordinates::Coordinates;
use crate::import::sheet::Sheet;
use crate::import::time_units::TimeUnit;

/// Headings, simplified, the likeliest first. A unit may follow each, and anything may follow a `*`.
pub type Names = &'static [&'static str];

pub struct Vendor {
    pub name: &'static str,
    /// Any one of these headings gives the vendor away.
    pub marks: Names,
    /// What to tick when exporting.
    pub needs: &'static str,
    /// The first of each kind that fits is read.
    pub layouts: &'static [Layout],
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub format: &'static str,
    pub rows: Rows,
    /// Set where each eye has its own columns. The right eye's layout then follows the left's.
    pub eye: Option<Eye>,
    pub x: Names,
    pub y: Names,
    pub coordinates: Coordinates,
    /// What the positions are measured on.
    pub surface: Surface,
    pub time: Names,
    /// Where the heading states none. `None` is milliseconds or microseconds, by the values.
    pub time_unit: Option<TimeUnit>,
    /// Whether times run on across trials.
    pub clock: bool,
    pub duration: Names,
    pub duration_unit: TimeUnit,
    pub end: Names,
    /// Says whether a row is of a fixation.
    pub event_type: Names,
    pub event_index: Names,
    /// Says whether a row's position counts.
    pub valid: Names,
    /// Says whether a row is the eye tracker's.
    pub sensor: Names,
    pub eye_column: Names,
    pub participant: Names,
    pub recording: Names,
    pub trial: Names,
    pub stimulus: Names,
    /// Columns that describe the apparatus or a single sample, and are not carried over.
    pub unused: Names,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    Samples,
    /// Each row is a fixation.
    Fixations,
    /// A fixation is repeated on each of its samples' rows.
    Repeated,
    /// A fixation is updated on each of its samples' rows, so the last one counts.
    Growing,
    /// Samples are marked with their fixation, whose position and times follow from theirs.
    Marked,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Surface {
    Screen,
    /// The picture or page, wherever it stood on the screen.
    Media,
    /// A real surface or a photograph of the scene, onto which gaze was mapped.
    Mapped,
    /// The image of a camera that moves with the head.
    SceneCamera,
}

pub const PLAIN: Layout = Layout {
    format: "",
    rows: Rows::Samples,
    eye: None,
    x: &[],
    y: &[],
    coordinates: Coordinates::PIXELS,
    surface: Surface::Screen,
    time: &[],
    time_unit: Some(TimeUnit::Ms),
    clock: true,
    duration: &[],
    duration_unit: TimeUnit::Ms,
    end: &[],
    event_type: &[],
    event_index: &[],
    valid: &[],
    sensor: &[],
    eye_column: &[],
    participant: &[],
    recording: &[],
    trial: &[],
    stimulus: &[],
    unused: &[],
};

impl Vendor {
    pub fn wrote(&self, sheet: &Sheet) -> bool {
        sheet.names().any(|heading| is_among(heading, self.marks))
    }
}

pub fn is_among(heading: &str, names: Names) -> bool {
    let heading = simplified(heading);
    names.iter().any(|name| is_called(&heading, name))
}

impl Layout {
    pub fn kind(&self) -> Kind {
        if self.rows == Rows::Samples { Kind::Samples } else { Kind::Fixations }
    }

    pub fn time_role(&self) -> &'static str {
        if self.rows == Rows::Samples { "time_ms" } else { "onset_ms" }
    }

    pub fn roles(&self) -> Vec<Role> {
        #[rustfmt::skip]
        let roles: [(&str, Names); 23] = [
            ("x", self.x), ("y", self.y), (self.time_role(), self.time), ("duration_ms", self.duration), ("end_ms", self.end),
            ("event_type", self.event_type), ("event_index", self.event_index), ("valid", self.valid), ("sensor", self.sensor),
            ("eye", self.eye_column), ("participant", self.participant), ("recording", self.recording), ("trial", self.trial),
            ("stimulus", self.stimulus), ("label", &["label"]),
            ("screen_size", &["recordingresolution"]),
            ("screen_width", &["recordingresolutionwidth"]),
            ("screen_height", &["recordingresolutionheight"]),
            ("media_left", &["presentedmediapositionx*", "mediaposx*"]),
            ("media_top", &["presentedmediapositiony*", "mediaposy*"]),
            ("media_width", &["presentedmediawidth", "mediawidth"]),
            ("media_height", &["presentedmediaheight", "mediaheight"]),
            ("trial_start", &["trialstarttime"]),
        ];
        roles.into_iter().map(|(name, aliases)| Role { name, aliases }).collect()
    }
}
