//! What each letter stands for, in words and where possible as a shape.

use itertools::Itertools;

use super::{Coder, Encoding, cuts, grid_shape, names};
use crate::dataset::{Fixation, Rect, Shape};
use crate::gaze::viewing::Scanpath;

#[derive(Debug, Clone)]
pub struct Area {
    pub letter: u8,
    /// Such as "row 1, column 2", "120 to 180 ms" or a drawn region's name.
    pub name: String,
    /// On the screen. A hotspot's shape is its core; its letter goes to every fixation that has it as the nearest.
    pub shape: Option<Shape>,
}

impl Coder {
    /// The letters' meanings in `path`. Only percentile cells differ between scanpaths on one stimulus. Drawn
    /// regions that share a name share a letter.
    pub fn areas(&self, alphabet: usize, path: &Scanpath) -> Vec<Area> {
        let numbered = |described: Vec<(String, Option<Shape>)>| {
            described.into_iter().zip(0..).map(|((name, shape), letter)| Area { letter, name, shape }).collect()
        };
        let in_words =
            |name: &dyn Fn(usize) -> String| numbered((0..alphabet).map(|letter| (name(letter), None)).collect());
        match self.encoding {
            Encoding::Drawn => {
                let names = names(&self.regions);
                let own = self.regions.iter().filter(|region| region.lies_on(&path.recording.stimulus));
                own.map(|region| Area {
                    letter: names.iter().position(|name| *name == region.name).unwrap_or(0) as u8,
                    name: region.name.clone(),
                    shape: region.shape().ok(),
                })
                .collect()
            }
            Encoding::Hotspot => {
                let spots = self.hotspots(&path.recording.stimulus).iter().take(alphabet).zip(1..);
                let described = spots.map(|(spot, rank)| {
                    let (radius, side) = (spot.half_width, 2.0 * spot.half_width);
                    (
                        format!("hotspot {rank}"),
                        Some(Shape::Ellipse([spot.x - radius, spot.y - radius, side, side].into())),
                    )
                });
                numbered(described.collect())
            }
            Encoding::Direction => in_words(&|letter| direction(360.0 * letter as f64 / alphabet as f64)),
            Encoding::Amplitude => {
                let percent = |letter: usize| 100.0 * letter as f64 / alphabet as f64;
                in_words(&|letter| format!("{:.0}-{:.0}% by length", percent(letter), percent(letter + 1)))
            }
            Encoding::AmplitudePooled | Encoding::Duration => {
                in_words(&|letter| self.span(&self.cuts[&alphabet], letter))
            }
            _ => numbered(self.cells(alphabet, path)),
        }
    }

    fn span(&self, cuts: &[f64], letter: usize) -> String {
        let (unit, digits) = match (self.encoding, self.degrees) {
            (Encoding::Duration, _) => (" ms", 0),
            (_, Some(_)) => ("°", 1),
            (_, None) => (" px", 0),
        };
        match (letter.checked_sub(1).and_then(|below| cuts.get(below)), cuts.get(letter)) {
            (Some(low), Some(high)) => format!("{low:.digits$}-{high:.digits$}{unit}"),
            (Some(low), None) => format!("over {low:.digits$}{unit}"),
            (None, Some(high)) => format!("up to {high:.digits$}{unit}"),
            (None, None) => "unused".into(),
        }
    }

    fn cells(&self, alphabet: usize, path: &Scanpath) -> Vec<(String, Option<Shape>)> {
        let ((columns, rows), frame) = (grid_shape(self.encoding, alphabet), path.frame);
        let regular = matches!(self.encoding, Encoding::Grid | Encoding::GridX | Encoding::GridY);
        let edges = |start: f64, extent: f64, cells: usize, values: Vec<f64>| {
            let mut edges = (0..=cells).map(|cell| start + extent * cell as f64 / cells as f64).collect_vec();
            if !regular && !values.is_empty() {
                edges[1..cells]
                    .copy_from_slice(&cuts(&values.into_iter().sorted_by(f64::total_cmp).collect_vec(), cells));
            }
            edges
        };
        let across = edges(frame.left, frame.width, columns, path.fixations.iter().map(|at| at.x).collect());
        let down = |column: usize| {
            let inside = |at: &&Fixation| across[1..columns].partition_point(|edge| *edge < at.x) == column;
            edges(frame.top, frame.height, rows, path.fixations.iter().filter(inside).map(|at| at.y).collect())
        };
        let down = (0..columns).map(down).collect_vec();
        let cell = |(row, column): (usize, usize)| {
            let name = match (rows, columns) {
                (1, _) => format!("column {}", column + 1),
                (_, 1) => format!("row {}", row + 1),
                _ => format!("row {}, column {}", row + 1, column + 1),
            };
            let (left, top) = (across[column], down[column][row]);
            let rect = Rect { left, top, width: across[column + 1] - left, height: down[column][row + 1] - top };
            (name, Some(Shape::Rectangle(rect)))
        };
        (0..rows).cartesian_product(0..columns).map(cell).collect()
    }
}

fn direction(degrees: f64) -> String {
    let named = [(0.0, "right"), (90.0, "up"), (180.0, "left"), (270.0, "down")]
        .into_iter()
        .find(|(angle, _)| *angle == degrees);
    named.map_or_else(|| format!("towards {degrees:.0}°"), |(_, name)| name.into())
}
