//! What is drawn in a panel, in the coordinates of its axes. NaN is left out, and breaks a line.

use serde::{Deserialize, Serialize};

use super::numbers::{Numbers, finite};
use super::{Colour, Image};
use crate::dataset::Rect;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layer {
    pub(super) mark: Mark,
    #[serde(default)]
    pub(super) style: Style,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    pub colour: Colour,
    /// Its entry in the legend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opacity: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dashed: bool,
    /// One for each cell, point, bar or rectangle.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

/// Each holds its constructor's rows, end to end. An area is `[left, top, width, height]`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Cells { columns: usize, values: Numbers },
    Density { columns: usize, values: Numbers, area: Numbers },
    Image { image: Image, area: Numbers },
    Line(Numbers),
    Points(Numbers),
    Bubbles(Numbers),
    Bars(Numbers),
    Intervals(Numbers),
    Rectangles(Numbers),
    Polygon(Numbers),
    Outline(Numbers),
    Arrows(Numbers),
    Horizontal(Numbers),
    Vertical(Numbers),
    Text(Numbers),
}

impl Layer {
    fn of(mark: Mark) -> Self {
        Self { mark, style: Style::default() }
    }

    /// The values that the colour bar explains.
    pub(super) fn shaded(&self) -> Option<&[f64]> {
        match &self.mark {
            Mark::Cells { values, .. } | Mark::Density { values, .. } => Some(values),
            _ => None,
        }
    }

    /// A heat map, row by row, on two category axes. [`Self::labels`] writes in the cells. NaN is grey.
    pub fn cells(columns: usize, values: impl IntoIterator<Item = f64>) -> Self {
        Self::of(Mark::Cells { columns, values: shortened(values) })
    }

    /// A smooth heat map over `area`, row by row from its top. It fades out where values are low.
    pub fn density(area: Rect, columns: usize, values: impl IntoIterator<Item = f64>) -> Self {
        Self::of(Mark::Density { columns, values: shortened(values), area: Numbers::of_rows([sides(area)]) })
    }

    pub fn image(image: Image, area: Rect) -> Self {
        Self::of(Mark::Image { image, area: Numbers::of_rows([sides(area)]) })
    }

    pub fn line(points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Mark::Line(Numbers::of_rows(points)))
    }

    /// The more there are, the smaller and fainter.
    pub fn points(points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Mark::Points(Numbers::of_rows(points)))
    }

    /// `[x, y, radius]`, the radius in the page's units, in which text is 12 high.
    pub fn bubbles(rows: impl IntoIterator<Item = [f64; 3]>) -> Self {
        Self::of(Mark::Bubbles(Numbers::of_rows(rows)))
    }

    /// One for each category. They lie down if the categories are on y. Several layers of bars stand side by side.
    pub fn bars(values: impl IntoIterator<Item = f64>) -> Self {
        Self::bars_with_intervals(values.into_iter().map(|value| [value, f64::NAN, f64::NAN]))
    }

    /// `[value, low, high]`.
    pub fn bars_with_intervals(rows: impl IntoIterator<Item = [f64; 3]>) -> Self {
        Self::of(Mark::Bars(Numbers::of_rows(rows)))
    }

    /// `[position, low, high]`: error bars, which lie down if y has categories.
    pub fn intervals(rows: impl IntoIterator<Item = [f64; 3]>) -> Self {
        Self::of(Mark::Intervals(Numbers::of_rows(rows)))
    }

    /// `[x0, y0, x1, y1]`, filled. A side that is NaN reaches the panel's edge.
    pub fn rectangles(rows: impl IntoIterator<Item = [f64; 4]>) -> Self {
        Self::of(Mark::Rectangles(Numbers::of_rows(rows)))
    }

    /// Outlined, and lightly filled.
    pub fn polygon(corners: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Mark::Polygon(Numbers::of_rows(corners)))
    }

    /// A closed line that shows on any background.
    pub fn outline(corners: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Mark::Outline(Numbers::of_rows(corners))).colour(Colour::Ink)
    }

    /// An outline around some cells of a heat map.
    pub fn marked(columns: std::ops::Range<usize>, rows: std::ops::Range<usize>) -> Self {
        let [left, right, top, bottom] = [columns.start, columns.end, rows.start, rows.end].map(|at| at as f64 - 0.5);
        Self::outline([[left, top], [right, top], [right, bottom], [left, bottom]])
    }

    /// `[x0, y0, x1, y1, width]`, the width in the page's units. They bend, so that there and back stay apart.
    pub fn arrows(rows: impl IntoIterator<Item = [f64; 5]>) -> Self {
        Self::of(Mark::Arrows(Numbers::of_rows(rows)))
    }

    /// A reference line. [`Self::named`] explains it in the legend.
    pub fn horizontal(y: f64) -> Self {
        Self::of(Mark::Horizontal(Numbers::of_rows([[y]]))).colour(Colour::Grey).dashed()
    }

    pub fn vertical(x: f64) -> Self {
        Self::of(Mark::Vertical(Numbers::of_rows([[x]]))).colour(Colour::Grey).dashed()
    }

    /// Centred on their points. One that would cover an earlier one moves aside, or is left out.
    pub fn text(items: impl IntoIterator<Item = ([f64; 2], impl ToString)>) -> Self {
        let (points, labels): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        Self::of(Mark::Text(Numbers::of_rows(points))).labels(labels).colour(Colour::Ink)
    }

    /// The palette's colour `index`, and an entry in the legend.
    pub fn series(self, index: usize, name: impl Into<String>) -> Self {
        self.colour(Colour::Series(index)).named(name)
    }

    /// Layers of the same name and colour share one entry in the legend.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.style.name = Some(name.into());
        self
    }

    pub fn colour(mut self, colour: Colour) -> Self {
        self.style.colour = colour;
        self
    }

    /// A line's width (1.8 by default) or a point's radius (3).
    pub fn size(mut self, size: f64) -> Self {
        self.style.size = finite(size);
        self
    }

    pub fn opacity(mut self, opacity: f64) -> Self {
        self.style.opacity = finite(opacity);
        self
    }

    pub fn dashed(mut self) -> Self {
        self.style.dashed = true;
        self
    }

    /// Text for each cell, bubble, bar or rectangle, written where it fits.
    pub fn labels(mut self, labels: impl IntoIterator<Item = impl ToString>) -> Self {
        self.style.labels = labels.into_iter().map(|label| label.to_string()).collect();
        self
    }
}

fn sides(area: Rect) -> [f64; 4] {
    [area.left, area.top, area.width, area.height]
}

/// Rounded far below what a shade can show, which makes a large map a third of the size to store.
fn shortened(values: impl IntoIterator<Item = f64>) -> Numbers {
    let values: Numbers = values.into_iter().collect();
    let spread = super::numbers::span(values.iter().copied()).map_or(0.0, |[low, high]| high - low);
    match finite(10f64.powf(3.0 - spread.log10().floor())) {
        Some(factor) => values.iter().map(|value| (value * factor).round() / factor).collect(),
        None => values,
    }
}
