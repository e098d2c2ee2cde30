//! Brings positions to our convention, pixels from the top left, and checks that they look like it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Audit;
use crate::dataset::{Recording, Scene, Screen, Table, Values};

/// How a file measures positions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Coordinates {
    /// Whether positions are fractions of the screen's width and height, and not pixels.
    pub fractions: bool,
    /// Where (0, 0) lies on the screen.
    pub origin: Origin,
}

/// From any but the top left, y points upwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    TopLeft,
    BottomLeft,
    #[serde(alias = "center")]
    Centre,
}

pub struct Converted {
    /// The screen in the positions' new units.
    pub screen: Screen,
    pub note: Option<String>,
}

impl Coordinates {
    pub const PIXELS: Self = Self { fractions: false, origin: Origin::TopLeft };
    pub const FRACTIONS: Self = Self { fractions: true, origin: Origin::TopLeft };
    pub const FRACTIONS_UPWARDS: Self = Self { fractions: true, origin: Origin::BottomLeft };

    /// Fractions become pixels if the screen's size is known, and otherwise stay on a screen of size one.
    pub fn convert(self, x: &mut [f64], y: &mut [f64], mut screen: Screen) -> Converted {
        if self == Self::PIXELS {
            return Converted { screen, note: None };
        }
        let outcome = match (screen.rect(), self.fractions) {
            (Some(_), _) => "They are now pixels from the top left.",
            (None, true) => {
                "They are now fractions from the top left. Give `width_px` and `height_px` in `options.screen` for pixels, and for true angles."
            }
            (None, false) => "The screen's size is not known, so y is only negated. Give it in `options.screen`.",
        };
        if self.fractions && screen.rect().is_none() {
            (screen.width_px, screen.height_px) = (Some(1.0), Some(1.0));
        }
        let (width, height) = screen.rect().map_or((0.0, 0.0), |rect| (rect.width, rect.height));
        let (across, down) = if self.fractions { (width, height) } else { (1.0, 1.0) };
        let (left, top, sign) = match self.origin {
            Origin::TopLeft => (0.0, 0.0, 1.0),
            Origin::BottomLeft => (0.0, height, -1.0),
            Origin::Centre => (width / 2.0, height / 2.0, -1.0),
        };
        // Exact zeros are left for `mark_zeros_as_lost`.
        for (x, y) in x.iter_mut().zip(y).filter(|(x, y)| self.origin == Origin::Centre || (**x, **y) != (0.0, 0.0)) {
            (*x, *y) = (left + *x * across, top + sign * *y * down);
        }
        Converted { screen, note: Some(format!("Positions were {self}. {outcome}")) }
    }
}

impl std::fmt::Display for Coordinates {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let origin = ["top left, y downwards", "bottom left, y upwards", "centre, y upwards"][self.origin as usize];
        write!(formatter, "{} from the {origin}", if self.fractions { "fractions" } else { "px" })
    }
}

/// Many trackers write (0, 0) for a sample that they lost. A sample with one coordinate is lost too.
pub fn mark_zeros_as_lost(samples: &mut Table, audit: &mut Audit) {
    let [x, y] = &mut samples.columns[4..6] else { return };
    let (Values::Numbers(x), Values::Numbers(y)) = (&mut x.values, &mut y.values) else { return };
    // Zero is an ordinary position on an axis that never leaves it, or, now and then, amid centred positions.
    let is_flat = [&x, &y].iter().any(|axis| axis.iter().all(|value| *value == 0.0 || value.is_nan()));
    let is_centred = 4 * x.iter().filter(|x| **x < 0.0).count() > x.len();
    let (mut zeros, mut lost, mut after_zero) = (0, 0, false);
    for i in 0..x.len() {
        let is_zero = |i: usize| x.get(i) == Some(&0.0) && y[i] == 0.0;
        let marks_loss = is_zero(i) && !is_flat && (!is_centred || after_zero || is_zero(i + 1));
        after_zero = marks_loss;
        zeros += usize::from(marks_loss);
        if marks_loss || (x[i] + y[i]).is_nan() {
            (x[i], y[i]) = (f64::NAN, f64::NAN);
            lost += 1;
        }
    }
    if zeros > 0 {
        audit.note(format!(
            "{zeros} samples at exactly (0, 0) count as missing: that is how trackers write a lost sample."
        ));
    }
    if lost > 0 {
        audit.note(format!("{lost} of {} samples are missing. Their rows are kept, without a position.", x.len()));
    }
}

/// Calls out positions that cannot be pixels of this screen.
pub fn check_scale(table: &Table, recordings: &[Recording], scene: &Scene, audit: &mut Audit) {
    let (Some(screen), Some(x), Some(y)) = (scene.screen.rect(), table.find("x"), table.find("y")) else { return };
    let (mut all, mut off, mut tiny) = (0, 0, 0);
    for recording in recordings {
        let place = scene.places.get(&recording.stimulus).unwrap_or(&screen);
        let some = recording.rows.clone().step_by(table.rows() / 100_000 + 1).map(|row| (x.number(row), y.number(row)));
        for (x, y) in some.filter(|(x, _)| !x.is_nan()) {
            all += 1;
            off += usize::from(!screen.contains(x, y) && !place.contains(x, y));
            tiny += usize::from(x.abs() < screen.width / 40.0 && y.abs() < screen.height / 30.0);
        }
    }
    let size = format!("the screen of {} x {} px", screen.width, screen.height);
    let cure = "Check `options.screen`, or say how the file measures positions in `options.coordinates`.";
    if 10 * tiny > 9 * all {
        audit.note(format!("Warning: the positions are off the scale of {size}: they huddle in its corner, as fractions or degrees would. {cure}"));
    } else if 2 * off > all {
        audit.note(format!(
            "Warning: {}% of the positions lie outside {size}, so they seem to be off its scale. {cure}",
            100 * off / all
        ));
    }
}
