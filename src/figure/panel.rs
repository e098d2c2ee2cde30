//! One plot of a figure.

use serde::{Deserialize, Serialize};

use super::numbers::finite;
use super::{Axis, Colour, Image, Layer};
use crate::dataset::Rect;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Panel {
    pub(super) title: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    /// The last is on top.
    pub(super) layers: Vec<Layer>,
    pub(super) size: [Option<f64>; 2],
    pub(super) equal_aspect: bool,
}

impl Panel {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, ..Self::default() }
    }

    /// A part of the screen, in pixels, with y growing downwards.
    pub fn pixels(frame: Rect) -> Self {
        let x = Axis::linear("x (px)").range(frame.left, frame.right());
        let y = Axis::linear("y (px)").range(frame.top, frame.bottom()).reversed();
        Self::new(x, y).equal_aspect()
    }

    /// `counts[truth][predicted]`, for [`super::Figure::confusions`].
    pub fn confusion(truths: &[String], predictions: &[String], counts: &[Vec<usize>]) -> Self {
        let shares = counts.iter().flat_map(|row| {
            let total = row.iter().sum::<usize>() as f64;
            row.iter().map(move |&count| count as f64 / total)
        });
        // Among many classes, zeros would hide the few mistakes.
        let shown = |&count: &usize| if count == 0 && truths.len() > 8 { String::new() } else { count.to_string() };
        Self::new(Axis::categories("Predicted class", predictions), Axis::categories("True class", truths))
            .with(Layer::cells(predictions.len(), shares).labels(counts.iter().flatten().map(shown)))
    }

    /// One picture of a gallery. A line break in the caption is kept.
    pub fn picture(caption: impl Into<String>, image: Image) -> Self {
        let area = Rect::sized(image.width.into(), image.height.into());
        let (x, y) = (Axis::hidden().range(0.0, area.width), Axis::hidden().range(0.0, area.height).reversed());
        Self::new(x, y).equal_aspect().size(112.0, 112.0).title(caption).with(Layer::image(image, area))
    }

    /// One drawing of a gallery, with y growing downwards and a dot where each stroke starts.
    pub fn strokes(caption: impl Into<String>, strokes: impl IntoIterator<Item = Vec<[f64; 2]>>) -> Self {
        let strokes: Vec<_> = strokes.into_iter().collect();
        let starts = Layer::points(strokes.iter().filter_map(|stroke| stroke.first().copied()));
        Self::new(Axis::hidden(), Axis::hidden().reversed())
            .equal_aspect()
            .size(84.0, 84.0)
            .title(caption)
            .with_all(strokes.into_iter().map(Layer::line))
            .with(starts.colour(Colour::Accent).size(2.5).named("Start of a stroke"))
    }

    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    pub fn with(self, layer: Layer) -> Self {
        self.with_all([layer])
    }

    pub fn with_all(mut self, layers: impl IntoIterator<Item = Layer>) -> Self {
        self.layers.extend(layers);
        self
    }

    /// The plotting area in the page's units, in which text is 12 high. NaN leaves that side to the layout.
    pub fn size(self, width: f64, height: f64) -> Self {
        Self { size: [finite(width), finite(height)], ..self }
    }

    /// A unit is as long on x as on y.
    pub fn equal_aspect(self) -> Self {
        Self { equal_aspect: true, ..self }
    }
}
