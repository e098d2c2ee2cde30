//! Brings photographs of any size into one frame.

use std::ops::Range;

use image::GrayImage;
use ndarray::Array2;

/// The middle of a picture, cut to the frame's shape and scaled to fill it, with values from 0 to 1.
/// Each pixel is the mean of the area that it covers.
pub fn fit_frame(picture: &GrayImage, [width, height]: [usize; 2]) -> Array2<f32> {
    let (columns, rows) = (picture.width() as usize, picture.height() as usize);
    let step = (columns as f64 / width as f64).min(rows as f64 / height as f64);
    let across = footprints(columns, width, step);
    let mut framed = Array2::zeros((height, width));
    let mut line = vec![0.0f32; columns];
    for ((covered, shares), out) in footprints(rows, height, step).into_iter().zip(framed.rows_mut()) {
        line.fill(0.0);
        for (y, share) in covered.zip(shares) {
            for (sum, &grey) in line.iter_mut().zip(&picture.as_raw()[y * columns..]) {
                *sum += share * f32::from(grey);
            }
        }
        for (out, (covered, shares)) in out.into_iter().zip(&across) {
            *out = line[covered.clone()].iter().zip(shares).map(|(grey, share)| grey * share).sum::<f32>() / 255.0;
        }
    }
    framed
}

/// The source pixels under each target pixel, and their shares of it. A footprint is never narrower
/// than one source pixel, which makes enlarging a linear interpolation.
fn footprints(source: usize, target: usize, step: f64) -> Vec<(Range<usize>, Vec<f32>)> {
    let footprint = |pixel: usize| {
        let middle = source as f64 / 2.0 + (pixel as f64 + 0.5 - target as f64 / 2.0) * step;
        let half = step.max(1.0) / 2.0;
        let (start, end) = ((middle - half).max(0.0), (middle + half).min(source as f64));
        let covered = start as usize..end.ceil() as usize;
        let share = |at: usize| (((at + 1) as f64).min(end) - (at as f64).max(start)) / (end - start);
        (covered.clone(), covered.map(|at| share(at) as f32).collect())
    };
    (0..target).map(footprint).collect()
}
