//! Made-up artworks and faces, for examples and tests.

use image::{GrayImage, Luma};
use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use crate::dataset::csv::Csv;
use crate::learn::generator;
use crate::row;

pub const EXPRESSIONS: [&str; 3] = ["happy", "neutral", "sad"];
const FACE_SIDE: u32 = 48;

/// Each motive with its usual height over width, and its titles.
const MOTIVES: [(&str, f64, [&str; 4]); 3] = [
    ("portrait", 1.3, ["Portrait of a Lady", "Head of a Boy", "The Artist's Mother", "A Gentleman in Grey"]),
    ("landscape", 0.7, ["View of the Bay", "River at Dusk", "Distant Hills", "Trees near a Mill"]),
    ("other", 1.0, ["Composition", "Still Life with Pears", "Untitled", "Interior"]),
];

/// A museum's table, in which a quarter of the titles could belong to any motive.
pub fn collection(works: usize, seed: u64) -> Csv {
    let mut random = generator(seed, 40);
    let mut csv = Csv::new(["id", "title", "artist", "height_cm", "width_cm", "motive"]);
    for work in 1..=works {
        let (motive, usual_ratio, own_titles) = MOTIVES[[0, 1, 1, 2, 2][random.gen_range(0..5)]];
        let titles = if random.gen_bool(0.25) { MOTIVES[random.gen_range(0..3)].2 } else { own_titles };
        let title = format!("{} No. {}", titles.choose(&mut random).unwrap_or(&""), random.gen_range(1..40));
        let width = random.gen_range(30.0..150.0_f64).round();
        let height = (width * usual_ratio * (0.2 * random.sample::<f64, _>(StandardNormal)).exp()).round();
        row!(csv, work, title, format!("artist {}", random.gen_range(1..=30)), height, width, motive);
    }
    csv
}

/// A cartoon face, whose shape and shade are the person's and whose mouth shows one of [`EXPRESSIONS`].
pub fn face(person: u64, expression: usize, seed: u64) -> GrayImage {
    let (mut own, mut take) =
        (generator(seed, 100 + 4 * person), generator(seed, 101 + 4 * person + expression as u64));
    let (half_width, shade, eyes_apart) =
        (own.gen_range(0.6..0.8), own.gen_range(130.0..220.0), own.gen_range(0.22..0.34));
    let curve = (expression as f64 - 1.0) * 1.2 + own.gen_range(-0.4..0.4) + take.gen_range(-0.3..0.3);
    let shift: [f64; 2] = [take.gen_range(-0.04..0.04), take.gen_range(-0.04..0.04)];
    GrayImage::from_fn(FACE_SIDE, FACE_SIDE, |column, line| {
        let [x, y] = [(column, shift[0]), (line, shift[1])]
            .map(|(at, shift)| 2.0 * f64::from(at) / f64::from(FACE_SIDE) - 1.0 + shift);
        let on_eye = (x.abs() - eyes_apart).hypot(y + 0.25) < 0.09;
        let on_mouth = x.abs() < 0.38 && (y - 0.45 - curve * (x * x - 0.07)).abs() < 0.06;
        let grey = match (x / half_width).hypot(y / 0.9) < 1.0 {
            true if on_eye || on_mouth => 30.0,
            true => shade,
            false => 80.0,
        };
        Luma([(grey + 4.0 * take.sample::<f64, _>(StandardNormal)) as u8])
    })
}
