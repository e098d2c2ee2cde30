//! Figures, kept as data and drawn on request.
//!
//! A [`Figure`] is a grid of [`Panel`]s, each with two [`Axis`]es and a stack of [`Layer`]s. Figures are stored as
//! JSON, so a field or variant may be added (with a default) but never renamed or removed.

mod axis;
mod colour;
mod draw;
mod image;
mod layer;
mod numbers;
mod panel;

use serde::{Deserialize, Serialize};

pub use axis::Axis;
pub use colour::{Colour, ColourBar, Ramp};
pub use image::Image;
pub use layer::Layer;
pub use panel::Panel;

use crate::error::Result;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Figure {
    title: String,
    note: String,
    panels: Vec<Panel>,
    columns: Option<usize>,
    colour_bar: Option<ColourBar>,
    legend_title: String,
}

impl Figure {
    pub fn new(title: impl Into<String>, panel: Panel) -> Self {
        Self::grid(title, [panel])
    }

    /// The panels fill rows from the left, and share one legend and one colour bar.
    pub fn grid(title: impl Into<String>, panels: impl IntoIterator<Item = Panel>) -> Self {
        Self { title: title.into(), panels: panels.into_iter().collect(), ..Self::default() }
    }

    /// `counts[truth][predicted]`.
    pub fn confusion(title: impl Into<String>, classes: &[String], counts: &[Vec<usize>]) -> Self {
        Self::confusions(title, [Panel::confusion(classes, classes, counts)])
    }

    /// Panels from [`Panel::confusion`], side by side.
    pub fn confusions(title: impl Into<String>, panels: impl IntoIterator<Item = Panel>) -> Self {
        Self::grid(title, panels)
            .colour_bar(ColourBar::new("Share of the true class", Ramp::Blues).range(0.0, 1.0).percent())
            .note("Rows are the truth. Numbers are counts, and shades are shares of each row.")
    }

    /// Without it, as many as suit a page.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// Small print under the figure.
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// The scale of every layer of cells.
    pub fn colour_bar(self, colour_bar: ColourBar) -> Self {
        Self { colour_bar: Some(colour_bar), ..self }
    }

    pub fn legend_title(self, title: impl Into<String>) -> Self {
        Self { legend_title: title.into(), ..self }
    }

    /// Letters are outlines, so it needs no font. The same text lies unseen on top, for search and screen readers.
    pub fn svg(&self) -> Result<String> {
        draw::figure(self).into_svg()
    }

    /// `width` is in pixels. Without it, the figure is drawn at twice its natural size.
    pub fn png(&self, width: Option<u32>) -> Result<Vec<u8>> {
        draw::figure(self).into_png(width)
    }
}
