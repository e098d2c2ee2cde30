//! Recognises image files and reads their size without unpacking them.

use std::io::Cursor;

use image::metadata::Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
use image::{ImageDecoder, ImageFormat, ImageReader};

use super::File;
use crate::dataset::Picture;
use crate::error::{Code, Error, Result};

pub const MAX_PIXELS: u64 = 120_000_000;

pub fn is_picture(bytes: &[u8]) -> bool {
    match image::guess_format(bytes) {
        // Their marks, such as "P1" and "BM", also begin ordinary text.
        Ok(format @ (ImageFormat::Pnm | ImageFormat::Bmp)) => {
            ImageReader::with_format(Cursor::new(bytes), format).into_dimensions().is_ok()
        }
        format => format.is_ok(),
    }
}

/// The picture with its size when upright.
pub fn read(file: &File) -> Result<Picture> {
    let unreadable =
        |error| Error::file(&file.name, format!("the image cannot be read ({error}). Save it as PNG or JPEG."));
    let reader = ImageReader::new(Cursor::new(&file.bytes)).with_guessed_format()?;
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    let (mut width, mut height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        let detail =
            format!("{}: {width} x {height} is more than the limit of {MAX_PIXELS} pixels. Scale it down.", file.name);
        return Err(Error::new(Code::TooLarge, detail));
    }
    if matches!(decoder.orientation().map_err(unreadable)?, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
        (width, height) = (height, width);
    }
    Ok(Picture { bytes: (*file.bytes).clone(), width, height })
}
