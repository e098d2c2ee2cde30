//! Histograms of oriented gradients (Dalal and Triggs, 2005), as scikit-image computes them.

use std::f32::consts::PI;

use ndarray::{Array3, ArrayView2, Axis};

pub const ORIENTATIONS: usize = 9;
/// A cell's side in pixels.
pub const CELL: usize = 8;
/// A block's side in cells.
const BLOCK: usize = 2;
/// The smallest side of an image that holds a block.
pub const MIN_SIDE: usize = CELL * BLOCK;

/// The descriptor of a grey image with values from 0 to 1: its blocks, row by row.
pub fn hog(image: ArrayView2<f32>) -> Vec<f32> {
    let cells = cell_histograms(image);
    let mut descriptor = Vec::with_capacity(cells.len() * BLOCK * BLOCK);
    for block in cells.windows((BLOCK, BLOCK, ORIENTATIONS)) {
        let start = descriptor.len();
        block.for_each(|&vote| descriptor.push(vote));
        // L2-Hys: clipping between two normalisations keeps one strong edge from ruling a block.
        let block = &mut descriptor[start..];
        normalise(block);
        block.iter_mut().for_each(|value| *value = value.min(0.2));
        normalise(block);
    }
    descriptor
}

fn normalise(block: &mut [f32]) {
    let length = (block.iter().map(|value| value * value).sum::<f32>() + 1e-10).sqrt();
    block.iter_mut().for_each(|value| *value /= length);
}

fn cell_histograms(image: ArrayView2<f32>) -> Array3<f32> {
    let (height, width) = image.dim();
    let mut cells = Array3::zeros((height / CELL, width / CELL, ORIENTATIONS));
    // A gradient's bin is the number of boundaries that it has passed, which needs no arctangent.
    let boundaries: [(f32, f32); ORIENTATIONS - 1] =
        std::array::from_fn(|bin| ((bin + 1) as f32 * PI / ORIENTATIONS as f32).sin_cos());
    let (mut across, mut votes, mut bins) = (vec![0.0; width], vec![0.0; width], vec![0u32; width]);
    let image = image.as_standard_layout();
    let lines: Vec<&[f32]> = image.as_slice().expect("standard layout").chunks_exact(width).collect();
    for y in 0..height / CELL * CELL {
        let (above, below) =
            if y == 0 || y + 1 == height { (lines[y], lines[y]) } else { (lines[y - 1], lines[y + 1]) };
        for (across, around) in across[1..].iter_mut().zip(lines[y].windows(3)) {
            *across = around[2] - around[0];
        }
        for (vote, bin, &dx, above, below) in itertools::izip!(&mut votes, &mut bins, &across, above, below) {
            let dy = below - above;
            *vote = (dx * dx + dy * dy).sqrt() / (CELL * CELL) as f32;
            let dx = if dy < 0.0 {
                -dx
            } else if dy == 0.0 {
                1.0
            } else {
                dx
            };
            *bin = boundaries.iter().map(|(sin, cos)| u32::from(dy.abs() * cos >= dx * sin)).sum();
        }
        let mut line = cells.index_axis_mut(Axis(0), y / CELL);
        for x in 0..width / CELL * CELL {
            line[[x / CELL, bins[x] as usize]] += votes[x];
        }
    }
    cells
}
