//! Pictures inside figures, kept small.

use std::io::Cursor;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, Rgb, RgbImage, RgbaImage};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Enough for a panel in print.
const LONGEST_SIDE: u32 = 1280;
const JPEG_QUALITY: u8 = 82;
const IN_MEMORY: &str = "8-bit pixels can be encoded into memory";

/// Always encoded by us, so a figure never carries an uploaded file or its metadata.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Image {
    pub data_uri: String,
    pub(super) width: u32,
    pub(super) height: u32,
}

impl Image {
    pub fn new(picture: impl Into<DynamicImage>) -> Self {
        let mut picture = picture.into();
        if picture.width().max(picture.height()) > LONGEST_SIDE {
            picture = picture.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
        }
        let pixels = if picture.color().has_alpha() { on_white(&picture.into_rgba8()) } else { picture.into_rgb8() };
        let mut bytes = Vec::new();
        pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY)).expect(IN_MEMORY);
        Self::encoded("jpeg", &bytes, pixels.dimensions())
    }

    /// An image file, turned upright as its EXIF data says.
    pub fn from_file(bytes: &[u8]) -> Result<Self> {
        let decode = || -> ImageResult<DynamicImage> {
            let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
            let orientation = decoder.orientation()?;
            let mut picture = DynamicImage::from_decoder(decoder)?;
            picture.apply_orientation(orientation);
            Ok(picture)
        };
        decode().map(Self::new).map_err(|error| Error::unsuitable(format!("The image cannot be read ({error}).")))
    }

    pub(super) fn lossless(pixels: &RgbaImage) -> Self {
        let mut bytes = Vec::new();
        pixels.write_with_encoder(PngEncoder::new(&mut bytes)).expect(IN_MEMORY);
        Self::encoded("png", &bytes, pixels.dimensions())
    }

    fn encoded(format: &str, bytes: &[u8], (width, height): (u32, u32)) -> Self {
        Self { data_uri: format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(bytes)), width, height }
    }
}

fn on_white(pixels: &RgbaImage) -> RgbImage {
    RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [channels @ .., alpha] = pixels.get_pixel(x, y).0.map(u32::from);
        Rgb(channels.map(|channel| (255 - (255 - channel) * alpha / 255) as u8))
    })
}
