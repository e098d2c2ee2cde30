//! Named areas of interest that a user draws.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Rect;
use crate::error::{Error, Result, quoted};

/// A name and one shape, in the fixations' own coordinates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// What results call it. Regions of one name count as one.
    pub name: String,
    /// The stimulus that the region lies on. Without it, the region lies on all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stimulus: Option<String>,
    /// `[left, top, width, height]`. It holds its left and top edges only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rectangle: Option<[f64; 4]>,
    /// The box around the ellipse: `[left, top, width, height]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ellipse: Option<[f64; 4]>,
    /// Three or more corners: `[[x, y], …]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub polygon: Option<Vec<[f64; 2]>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    Rectangle(Rect),
    Ellipse(Rect),
    Polygon(Vec<[f64; 2]>),
}

impl Region {
    pub fn shape(&self) -> Result<Shape> {
        let has_area = |sides: &[f64; 4]| sides[2] > 0.0 && sides[3] > 0.0;
        match (self.rectangle, self.ellipse, &self.polygon) {
            (Some(sides), None, None) if has_area(&sides) => Ok(Shape::Rectangle(sides.into())),
            (None, Some(sides), None) if has_area(&sides) => Ok(Shape::Ellipse(sides.into())),
            (None, None, Some(corners)) if corners.len() >= 3 => Ok(Shape::Polygon(corners.clone())),
            _ => Err(Error::parameter(
                "regions",
                format!(
                    "{} needs exactly one shape: `rectangle` or `ellipse` as [left, top, width, height] with a \
                     positive size, or `polygon` as three or more [x, y] corners.",
                    quoted(&self.name)
                ),
            )),
        }
    }

    pub fn lies_on(&self, stimulus: &str) -> bool {
        self.stimulus.as_ref().is_none_or(|own| own == stimulus)
    }
}

impl Shape {
    pub fn contains(&self, x: f64, y: f64) -> bool {
        match self {
            Self::Rectangle(rect) => (rect.left..rect.right()).contains(&x) && (rect.top..rect.bottom()).contains(&y),
            Self::Ellipse(rect) => {
                (2.0 * (x - rect.left) / rect.width - 1.0).hypot(2.0 * (y - rect.top) / rect.height - 1.0) <= 1.0
            }
            Self::Polygon(corners) => {
                let crosses_to_the_right = |([x0, y0], [x1, y1]): &([f64; 2], [f64; 2])| {
                    (*y0 > y) != (*y1 > y) && x < x0 + (y - y0) / (y1 - y0) * (x1 - x0)
                };
                corners.iter().copied().circular_tuple_windows().filter(crosses_to_the_right).count() % 2 == 1
            }
        }
    }

    pub fn outline(&self) -> Vec<[f64; 2]> {
        match self {
            Self::Rectangle(r) => {
                vec![[r.left, r.top], [r.right(), r.top], [r.right(), r.bottom()], [r.left, r.bottom()]]
            }
            Self::Ellipse(r) => (0..72)
                .map(|step| (f64::from(step) * 5.0).to_radians().sin_cos())
                .map(|(sin, cos)| [r.left + r.width * (1.0 + cos) / 2.0, r.top + r.height * (1.0 + sin) / 2.0])
                .collect(),
            Self::Polygon(corners) => corners.clone(),
        }
    }
}
