//! Draws heat maps.

use image::{Rgba, RgbaImage};

use super::canvas::{Canvas, Paint, Path};
use super::key::Shades;
use super::marks::Frame;
use crate::dataset::Rect;
use crate::figure::Image;

/// More cells than this are one picture, and not a rectangle each.
const MOST_RECTANGLES: usize = 3000;

impl Frame<'_> {
    pub fn cell(&self, columns: usize, index: usize) -> Rect {
        let (column, row) = ((index % columns.max(1)) as f64, (index / columns.max(1)) as f64);
        self.rectangle([column - 0.5, row - 0.5, column + 0.5, row + 0.5])
    }

    pub fn cells(&self, canvas: &mut Canvas, columns: usize, values: &[f64]) {
        if values.len() <= MOST_RECTANGLES {
            for (index, &value) in values.iter().enumerate() {
                let paint = Paint { crisp: true, ..Paint::fill(self.shades.of(value), 1.0) };
                canvas.draw(Path::default().rect(self.cell(columns, index)), paint);
            }
        } else if let Some(image) = self.shades.image(columns, values) {
            let area = self.rectangle([-0.5, -0.5, f64::from(image.width) - 0.5, f64::from(image.height) - 0.5]);
            canvas.image(&image, area, f64::from(image.width) > area.width);
        }
    }

    pub fn density(&self, canvas: &mut Canvas, columns: usize, values: &[f64], area: Rect) {
        if let Some(image) = self.shades.image(columns, values) {
            canvas.image(&image, area, true);
        }
    }
}

impl Shades {
    /// A pixel for each value.
    pub fn image(&self, columns: usize, values: &[f64]) -> Option<Image> {
        let rows = values.len().checked_div(columns).filter(|&rows| rows > 0)?;
        let pixels = RgbaImage::from_fn(columns as u32, rows as u32, |x, y| {
            let value = values[y as usize * columns + x as usize];
            let [red, green, blue] = self.of(value).0;
            Rgba([red, green, blue, (self.opacity(value) * 255.0) as u8])
        });
        Some(Image::lossless(&pixels))
    }
}
