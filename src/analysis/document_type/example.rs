//! Simulated readers of three kinds of document.

use rand::Rng;
use rand_distr::StandardNormal;
use serde_json::json;

use crate::analysis::Example;
use crate::dataset::csv::Csv;
use crate::gaze::simulate::SCREEN;
use crate::import::File;
use crate::learn::generator;
use crate::row;

/// Each kind's width of a line, and its chance of a leap to elsewhere on the page.
const DOCUMENTS: [(&str, f64, f64); 3] =
    [("novel", 700.0, 0.02), ("textbook", 620.0, 0.06), ("newspaper", 380.0, 0.06)];

pub fn simulated() -> Example {
    let mut csv = Csv::new(["participant", "trial", "label", "x", "y", "onset_ms", "duration_ms"]);
    let mut random = generator(0, 300);
    for person in 1..=6 {
        let (stride, restlessness) = (random.gen_range(55.0..85.0), random.gen_range(0.7..1.4));
        for (trial, (label, width, leaps)) in DOCUMENTS.into_iter().enumerate() {
            let (mut margin, mut along, mut y, mut onset) = (100.0_f64, 0.0_f64, 80.0_f64, 0.0);
            for _ in 0..500 {
                let mut noise = || random.sample::<f64, _>(StandardNormal);
                let duration = (220.0 * (0.3 * noise()).exp()).round();
                let (x, shown_y) = ((margin + along).round(), (y + 4.0 * noise()).round());
                row!(csv, format!("P{person:02}"), trial + 1, label, x, shown_y, onset, duration);
                onset += duration + 30.0;
                along = (along + stride * (1.0 + 0.7 * noise())).max(0.0);
                if random.gen_bool(leaps * restlessness) {
                    margin = random.gen_range(60.0..SCREEN[0] - width - 60.0);
                    (along, y) = (random.gen_range(0.0..width), random.gen_range(80.0..700.0));
                } else if along > width {
                    (along, y) = (0.0, if y > 700.0 { 80.0 } else { y + 32.0 });
                }
            }
        }
    }
    Example {
        name: "Simulated reading study",
        files: vec![File::new("simulated_reading.csv", csv.into_bytes())],
        options: json!({"screen": {"width_px": SCREEN[0], "height_px": SCREEN[1]}}),
        params: json!({}),
    }
}
