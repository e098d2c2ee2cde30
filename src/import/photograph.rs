//! Decodes a photograph: upright, grey, no larger than is needed, and with its face cut out.

use std::io::Cursor;

use image::imageops::{interpolate_bilinear, thumbnail};
use image::{DynamicImage, GrayImage, ImageDecoder, ImageReader, ImageResult, Luma};

use crate::dataset::Photograph;

/// A photograph is kept with no side longer than this.
pub const LONGEST_SIDE: u32 = 384;
pub const FACE_SIDE: u32 = 256;
/// Where the eyes of a cut-out face lie, as shares of its side: their height, and their distance.
const EYE_LINE: f64 = 0.35;
const EYE_DISTANCE: f64 = 0.36;

/// Both pupils as `[x, y]`, in pixels of the upright photograph.
pub type Eyes = [[f64; 2]; 2];

pub fn decode(bytes: &[u8], eyes: Option<Eyes>) -> ImageResult<Photograph> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut upright = DynamicImage::from(grey(DynamicImage::from_decoder(decoder)?));
    upright.apply_orientation(orientation);
    let upright = upright.into_luma8();
    let face = eyes.map(|eyes| face(&upright, eyes));
    let scale = f64::from(LONGEST_SIDE) / f64::from(upright.width().max(upright.height()));
    Ok(Photograph { whole: shrunk(&upright, scale).unwrap_or(upright), face })
}

/// Rec. 601 luma, as in JPEG, Pillow and OpenCV. What is transparent shows as white.
fn grey(picture: DynamicImage) -> GrayImage {
    if !picture.color().has_color() && !picture.color().has_alpha() {
        return picture.into_luma8();
    }
    let colour = picture.into_rgba8();
    let lumas = colour.pixels().map(|pixel| {
        let [red, green, blue, alpha] = pixel.0.map(u32::from);
        let luma = (299 * red + 587 * green + 114 * blue + 500) / 1000;
        ((luma * alpha + 255 * (255 - alpha)) / 255) as u8
    });
    GrayImage::from_raw(colour.width(), colour.height(), lumas.collect()).expect("a luma for each pixel")
}

fn shrunk(picture: &GrayImage, scale: f64) -> Option<GrayImage> {
    let scaled = |side: u32| ((f64::from(side) * scale).round() as u32).max(1);
    (scale < 1.0).then(|| thumbnail(picture, scaled(picture.width()), scaled(picture.height())))
}

/// Turns, scales and cuts the picture so that the eyes land at their fixed places.
fn face(picture: &GrayImage, mut eyes: Eyes) -> GrayImage {
    // Some call the subject's left eye the left one, and some the eye on the picture's left.
    eyes.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let [[left_x, left_y], [right_x, right_y]] = eyes;
    let (side, apart) = (f64::from(FACE_SIDE), EYE_DISTANCE * f64::from(FACE_SIDE));
    let (cos, sin) = ((right_x - left_x) / apart, (right_y - left_y) / apart);
    // Sampling a much larger picture directly would alias.
    let smaller = shrunk(picture, 1.0 / cos.hypot(sin));
    let source = smaller.as_ref().unwrap_or(picture);
    let within = |at: f64, full: u32, side: u32| {
        ((at + 0.5) * f64::from(side) / f64::from(full) - 0.5).clamp(0.0, f64::from(side - 1)) as f32
    };
    GrayImage::from_fn(FACE_SIDE, FACE_SIDE, |x, y| {
        let (across, down) = (f64::from(x) + 0.5 - side / 2.0, f64::from(y) + 0.5 - EYE_LINE * side);
        let x = within((left_x + right_x) / 2.0 + across * cos - down * sin, picture.width(), source.width());
        let y = within((left_y + right_y) / 2.0 + across * sin + down * cos, picture.height(), source.height());
        interpolate_bilinear(source, x, y).unwrap_or(Luma([0]))
    })
}
