//! Simulated samples at 250 Hz, with noise and blinks.

use rand::Rng;
use rand_distr::StandardNormal;
use serde_json::json;

use crate::analysis::Example;
use crate::dataset::csv::Csv;
use crate::gaze::simulate::SCREEN;
use crate::import::File;
use crate::learn::generator;
use crate::row;

const STEP_MS: f64 = 4.0;

pub fn simulated() -> Example {
    let mut csv = Csv::new(["participant", "trial", "time_ms", "x", "y"]);
    let mut random = generator(0, 200);
    for (person, trial) in itertools::iproduct!(1..=3, 1..=2_usize) {
        let (mut course, mut at) = (Vec::new(), SCREEN.map(|side| side / 2.0));
        while course.len() < 2500 {
            let duration_ms = 240.0 * (0.4 * random.sample::<f64, _>(StandardNormal)).exp();
            course.extend(std::iter::repeat_n(at, (duration_ms / STEP_MS) as usize));
            let reach = random.gen_range(0.15..0.8);
            let to = [0, 1].map(|axis| at[axis] + reach * (SCREEN[axis] * random.gen_range(0.1..0.9) - at[axis]));
            // A saccade takes about 21 ms, and 2.2 ms more for each degree.
            let steps = ((21.0 + 0.07 * (to[0] - at[0]).hypot(to[1] - at[1])) / STEP_MS) as usize;
            let eased = (1..steps).map(|step| (1.0 - (std::f64::consts::PI * step as f64 / steps as f64).cos()) / 2.0);
            match random.gen_bool(0.06) {
                true => course.extend([[f64::NAN; 2]; 35]),
                false => course.extend(eased.map(|share| [0, 1].map(|axis| at[axis] + share * (to[axis] - at[axis])))),
            }
            at = to;
        }
        for (sample, at) in course.into_iter().enumerate() {
            let noise = 4.0 * f64::from(person);
            let [x, y] = at.map(|at| (10.0 * at + noise * random.sample::<f64, _>(StandardNormal)).round() / 10.0);
            row!(csv, format!("P{person:02}"), trial, sample as f64 * STEP_MS, x, y);
        }
    }
    let screen =
        json!({"width_px": SCREEN[0], "height_px": SCREEN[1], "width_cm": 43, "height_cm": 27, "distance_cm": 60});
    Example {
        name: "Simulated gaze samples",
        files: vec![File::new("simulated_samples.csv", csv.into_bytes())],
        options: json!({"screen": screen}),
        params: json!({}),
    }
}
