//! Histograms of uniform local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002).

use std::f32::consts::SQRT_2;

use ndarray::{Array2, Array3, ArrayView2, Axis, Zip};

/// A cell's side in pixels.
pub const CELL: usize = 16;
/// The 58 patterns with at most two changes around the circle, and one bin for the others.
pub const BINS: usize = 59;
const RADIUS: usize = 2;
/// Eight neighbours around the circle, as offsets down and across.
const NEIGHBOURS: [(f32, f32); 8] = [
    (0.0, 2.0),
    (-SQRT_2, SQRT_2),
    (-2.0, 0.0),
    (-SQRT_2, -SQRT_2),
    (0.0, -2.0),
    (SQRT_2, -SQRT_2),
    (2.0, 0.0),
    (SQRT_2, SQRT_2),
];
/// A neighbour darker by less than this is as bright, so that rounding makes no texture.
const ROUNDING: f32 = 1e-5;

/// The square root of each pattern's share of each cell, for a grey image with values from 0 to 1.
pub fn lbp(image: ArrayView2<f32>) -> Vec<f32> {
    let bin_of = bins();
    let (rows, columns) = (image.nrows() / CELL, image.ncols() / CELL);
    let mut counts = Array3::<f32>::zeros((rows, columns, BINS));
    for (y, line) in patterns(image).outer_iter().enumerate() {
        for (x, &pattern) in line.iter().enumerate() {
            // The last cells take in the pixels left over.
            let cell = |at: usize, cells: usize| ((at + RADIUS) / CELL).min(cells - 1);
            counts[[cell(y, rows), cell(x, columns), bin_of[pattern as usize]]] += 1.0;
        }
    }
    for mut cell in counts.rows_mut() {
        let pixels = cell.sum();
        cell.mapv_inplace(|count| (count / pixels).sqrt());
    }
    counts.into_raw_vec_and_offset().0
}

/// For each pixel with a whole circle around it, which neighbours are at least as bright.
fn patterns(image: ArrayView2<f32>) -> Array2<u8> {
    let (height, width) = (image.nrows() - 2 * RADIUS, image.ncols() - 2 * RADIUS);
    let shifted = |down: f32, across: f32| {
        let (top, left) = ((RADIUS as f32 + down) as usize, (RADIUS as f32 + across) as usize);
        image.slice_axis_move(Axis(0), (top..top + height).into()).slice_axis_move(Axis(1), (left..left + width).into())
    };
    let mut patterns = Array2::zeros((height, width));
    for (bit, (down, across)) in NEIGHBOURS.into_iter().enumerate() {
        let (v, u) = (down - down.floor(), across - across.floor());
        Zip::from(&mut patterns)
            .and(shifted(0.0, 0.0))
            .and(shifted(down.floor(), across.floor()))
            .and(shifted(down.floor(), across.ceil()))
            .and(shifted(down.ceil(), across.floor()))
            .and(shifted(down.ceil(), across.ceil()))
            .for_each(|pattern, centre, a, b, c, d| {
                let (upper, lower) = (a + u * (b - a), c + u * (d - c));
                *pattern |= u8::from(upper + v * (lower - upper) >= centre - ROUNDING) << bit;
            });
    }
    patterns
}

fn bins() -> [usize; 256] {
    let mut bins = [BINS - 1; 256];
    let uniform = (0..=u8::MAX).filter(|pattern| (pattern ^ pattern.rotate_left(1)).count_ones() <= 2);
    for (bin, pattern) in uniform.enumerate() {
        bins[pattern as usize] = bin;
    }
    bins
}
