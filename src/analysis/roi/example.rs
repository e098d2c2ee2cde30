//! A simulated study, with pictures of the things that drew its viewers' eyes.

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::json;

use crate::analysis::Example;
use crate::gaze::simulate::{SCREEN, Simulation};
use crate::import::File;

/// Screen pixels to one of the picture's.
const SCALE: f64 = 2.0;
const RADIUS: f64 = 60.0;
const GROUND: [f64; 3] = [232.0, 226.0, 212.0];
const THINGS: [[f64; 3]; 5] =
    [[178.0, 92.0, 70.0], [92.0, 124.0, 150.0], [122.0, 142.0, 98.0], [204.0, 168.0, 88.0], [124.0, 104.0, 134.0]];

pub fn simulated() -> Example {
    let study = Simulation { people: 12, stimuli: 2, fixations: 24, ..Simulation::default() };
    let pictures =
        (0..study.stimuli).map(|at| File::new(format!("scene{}.png", at + 1), picture(study.attractions(at))));
    let [width, height] = SCREEN;
    Example {
        name: "Simulated viewing of two pictures",
        files: pictures.chain([File::new("fixations.csv", study.csv())]).collect(),
        options: json!({"screen": {"width_px": width, "height_px": height}, "stimuli": {"*": [0, 0, width, height]}}),
        params: json!({"encoding": "hotspot", "alphabet": 5}),
    }
}

fn picture(places: [[f64; 2]; 5]) -> Vec<u8> {
    let [width, height] = SCREEN.map(|side| (side / SCALE) as u32);
    let pixels = RgbImage::from_fn(width, height, |column, row| {
        let colour = places.iter().zip(THINGS).fold(GROUND, |under, ([x, y], thing)| {
            let distance = (f64::from(column) * SCALE - x).hypot(f64::from(row) * SCALE - y);
            let cover = ((RADIUS - distance) / SCALE).clamp(0.0, 1.0);
            [0, 1, 2].map(|channel| under[channel] + cover * (thing[channel] - under[channel]))
        });
        Rgb(colour.map(|channel| channel as u8))
    });
    let mut file = Cursor::new(Vec::new());
    pixels.write_to(&mut file, ImageFormat::Png).expect("8-bit pixels can be encoded into memory");
    file.into_inner()
}
