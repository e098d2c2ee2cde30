//! A finished canvas as an SVG or PNG file.

use std::sync::LazyLock;

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, FontdbResolver, ImageHrefResolver, Resolvers, Tree, fontdb};

use super::canvas::Canvas;
use super::text;
use crate::error::{Error, Result};

const WIDTHS: std::ops::RangeInclusive<u32> = 16..=8000;
const MOST_PIXELS: f64 = 64e6;
const DEFAULT_ZOOM: f64 = 2.0;
const FAMILY: &str = r#"font-family="DejaVu Sans, sans-serif""#;

/// The built-in font alone, so that a figure is the same on every machine.
static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        for file in text::files() {
            fonts.load_font_source(fontdb::Source::Binary(std::sync::Arc::new(file)));
        }
        fonts
    })
});

impl Canvas {
    fn tree(&self) -> Result<Tree> {
        let ([width, height], body) = (self.size, &self.body);
        let root = format!(r#"xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}""#);
        let source = format!(r#"<svg {root} {FAMILY} stroke-linejoin="round">{body}</svg>"#);
        // The default would read any file that an image names.
        let image_href = ImageHrefResolver { resolve_string: Box::new(|_, _, _| None), ..Default::default() };
        let resolvers = Resolvers { image_href, font: &*FONTS };
        Tree::from_str(&source, &usvg::Options::default(), &resolvers).map_err(Error::internal)
    }

    pub fn into_svg(self) -> Result<String> {
        let options = usvg::WriteOptions {
            coordinates_precision: 2,
            transforms_precision: 5,
            indent: usvg::Indent::None,
            ..Default::default()
        };
        let outlined = self.tree()?.to_string(&options);
        let parts = outlined.strip_suffix("</svg>").and_then(|open| open.split_once('>'));
        let (root, drawing) = parts.ok_or_else(|| Error::internal("The outlined figure has no root element."))?;
        let Self { size: [width, height], title, words, .. } = self;
        let head = format!(r#"{root} viewBox="0 0 {width} {height}"><title>{title}</title>"#);
        Ok(format!(r#"{head}{drawing}<g {FAMILY} fill-opacity="0">{words}</g></svg>"#))
    }

    pub fn into_png(self, width: Option<u32>) -> Result<Vec<u8>> {
        let [page_width, page_height] = self.size;
        let widest = ((MOST_PIXELS * page_width / page_height).sqrt() as u32).min(*WIDTHS.end());
        let width = width.unwrap_or(((page_width * DEFAULT_ZOOM) as u32).min(widest));
        if !(*WIDTHS.start()..=widest).contains(&width) {
            let detail =
                format!("this figure can be {} to {widest} pixels wide. Its SVG has no limit.", WIDTHS.start());
            return Err(Error::parameter("width", detail));
        }
        let height = (page_height * f64::from(width) / page_width).ceil() as u32;
        let mut pixmap = Pixmap::new(width, height).ok_or_else(|| Error::internal("The figure has no area."))?;
        pixmap.data_mut().fill(u8::MAX);
        let zoom = (f64::from(width) / page_width) as f32;
        resvg::render(&self.tree()?, Transform::from_scale(zoom, zoom), &mut pixmap.as_mut());
        let opaque: Vec<[u8; 3]> = pixmap.data().as_chunks().0.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
        let mut png = Vec::new();
        let encoder = PngEncoder::new(&mut png);
        encoder.write_image(opaque.as_flattened(), width, height, ExtendedColorType::Rgb8).map_err(Error::internal)?;
        Ok(png)
    }
}
