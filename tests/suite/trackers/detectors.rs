//! Event detection: worked cases, faults reported against other tools, and agreement with human coders.

use itertools::Itertools;
use proptest::prelude::*;
use scanlab::gaze::events::engbert::{self, Spread};
use scanlab::gaze::events::{Rule, Trace};
use scanlab::import::File;
use serde_json::json;

use super::tracker_exports::{numbers, read, texts};
use crate::common::shared;

const IVT: Rule = Rule::Velocity { speed: 30.0 };
const IDT: Rule = Rule::Dispersion { dispersion: 1.0 };
const ADAPTIVE: Rule = Rule::Adaptive { noise_factor: None };
const ENGBERT: Rule = Rule::Engbert { lambda: 6.0, spread: Spread::Engbert2015, min_saccade_ms: 6.0 };

fn every(step: f64, count: usize) -> Vec<f64> {
    (0..count).map(|i| i as f64 * step).collect()
}

/// Onset, offset, duration and x of each fixation, with y at zero.
fn detect(time: &[f64], x: &[f64], rule: Rule, minimum_ms: f64) -> Vec<[f64; 4]> {
    let fixations = Trace::new(time, x, &vec![0.0; x.len()], None).fixations(rule, minimum_ms).unwrap();
    let values = fixations
        .iter()
        .map(|found| [found.timing.onset_ms, found.timing.offset_ms, found.timing.duration_ms, found.x]);
    values.map(|values| values.map(|value| (value * 1e3).round() / 1e3)).collect()
}

#[test]
fn the_worked_cases_of_ivt_and_idt() {
    let (time, x) = (every(10.0, 10), [0.0, 0.1, 0.0, 0.1, 3.0, 6.0, 6.1, 6.0, 6.1, 6.0]);
    assert_eq!(detect(&time, &x, IVT, 30.0), [[0.0, 30.0, 40.0, 0.05], [60.0, 90.0, 40.0, 6.05]]);
    assert_eq!(detect(&time, &x, IDT, 30.0), [[0.0, 30.0, 40.0, 0.05], [50.0, 90.0, 50.0, 6.04]]);
}

#[test]
fn the_worked_cases_of_engbert_and_kliegl() {
    let (time, x) = (every(4.0, 11), [0.0, 0.0, 1.0, 3.0, 3.0]);
    assert_eq!(engbert::velocities(&Trace::new(&time[..5], &x, &x, None), &x)[2], 250.0);
    let vx = [1.0, -1.0, 2.0, -2.0, 1.0, 30.0, 40.0, 30.0, -1.0, 0.0, -2.0];
    let vy = [1.0, -1.0, 0.0, 1.0, -1.0, 0.0, 2.0, -2.0, 1.0, -1.0, 0.0];
    assert_eq!([&vx, &vy].map(|v| Spread::Engbert2015.of(v)), [2.0, 1.0]);
    assert_eq!([&vx, &vy].map(|v| Spread::Engbert2003.of(v)), [3f64.sqrt(), 1.0]);
    let saccades =
        engbert::saccades(&Trace::new(&time, &vx, &vy, None), [&vx, &vy], Spread::Engbert2015, 6.0, 6.0).unwrap();
    assert_eq!(saccades.iter().map(|run| (time[run.start], time[run.end - 1])).collect_vec(), [(20.0, 28.0)]);
}

#[test]
fn idt_leaves_out_the_sample_that_breaks_the_limit() {
    let found = detect(&every(10.0, 8), &[1.0, 1.0, 1.0, 1.0, 9.0, 9.0, 9.0, 9.0], IDT, 30.0);
    assert_eq!(found, [[0.0, 30.0, 40.0, 1.0], [40.0, 70.0, 40.0, 9.0]]);
}

#[test]
fn uneven_steps_the_last_interval_and_an_open_end_are_all_counted() {
    for rule in [IVT, IDT, ADAPTIVE] {
        assert_eq!(
            detect(&[0.0, 17.0, 33.0, 50.0, 67.0, 83.0, 100.0], &[2.0; 7], rule, 100.0),
            [[0.0, 100.0, 116.667, 2.0]]
        );
        assert_eq!(detect(&every(0.5, 5), &[2.0; 5], rule, 2.0), [[0.0, 2.0, 2.5, 2.0]]);
        assert_eq!(detect(&[100.0, 104.0, 108.0, 112.0, 116.0], &[3.0; 5], rule, 10.0), [[100.0, 116.0, 20.0, 3.0]]);
        assert_eq!(detect(&every(10.0, 5), &[5.0; 5], rule, 30.0), [[0.0, 40.0, 50.0, 5.0]]);
    }
}

#[test]
fn a_loss_ends_a_fixation_and_makes_no_saccade() {
    let (time, x) = (every(10.0, 12), [[400.0; 4], [f64::NAN; 4], [400.0; 4]].concat());
    for rule in [IVT, IDT, ADAPTIVE] {
        assert_eq!(detect(&time, &x, rule, 30.0), [[0.0, 30.0, 40.0, 400.0], [80.0, 110.0, 40.0, 400.0]]);
    }
    let trace = Trace::new(&time, &x, &x, None);
    assert!((trace.data_loss() - 4.0 / 12.0).abs() < 1e-12);
    assert_eq!(trace.saccades(&trace.fixations(IVT, 30.0).unwrap()), []);
}

fn kappa(a: &[bool], b: &[bool]) -> f64 {
    let share = |count: usize| count as f64 / a.len() as f64;
    let [p, q] = [a, b].map(|labels| share(labels.iter().filter(|label| **label).count()));
    let chance = p * q + (1.0 - p) * (1.0 - q);
    (share(a.iter().zip(b).filter(|(a, b)| a == b).count()) - chance) / (1.0 - chance)
}

/// Mean kappa against both coders, and fixations a recording, with the samples thinned to about `rate_hz`.
fn agreement(rate_hz: f64) -> Option<(f64, f64)> {
    let paths = std::fs::read_dir(shared("gaze/events")?).unwrap().map(|entry| entry.unwrap().path());
    let (mut kappas, mut count) = (Vec::new(), 0);
    for path in paths.filter(|path| path.to_string_lossy().contains("_img_")) {
        let imported = read(&[File::new("a.csv", std::fs::read(path).unwrap())], &[], json!({})).unwrap();
        let step = (imported.dataset.summary()["rate_hz"].as_f64()? / rate_hz).round().max(1.0) as usize;
        let table = imported.dataset.table();
        let table = table.select(&(0..table.rows()).step_by(step).collect_vec());
        let [time, x, y] = ["time_ms", "x", "y"].map(|name| numbers(&table, name));
        let mut ours = vec![false; time.len()];
        for fixation in Trace::new(&time, &x, &y, None).fixations(ADAPTIVE, 40.0)? {
            ours[fixation.timing.samples].fill(true);
            count += 1;
        }
        kappas
            .extend(["coder_ra", "coder_mn"].map(|coder| {
                kappa(&ours, &texts(&table, coder).iter().map(|label| label == "fixation").collect_vec())
            }));
    }
    assert_eq!(kappas.len(), 26);
    Some((kappas.iter().sum::<f64>() / 26.0, f64::from(count) / 13.0))
}

#[test]
fn the_default_detector_agrees_with_human_coders() {
    for (rate_hz, least) in [(500.0, 0.85), (120.0, 0.78), (60.0, 0.74), (30.0, 0.70)] {
        let Some((kappa, fixations)) = agreement(rate_hz) else { return };
        println!("{rate_hz} Hz: kappa {kappa:.3}, {fixations:.1} fixations a recording");
        // The coders found 30.2 fixations a recording.
        assert!(kappa >= least && (27.0..33.5).contains(&fixations));
    }
}

proptest! {
    #![proptest_config(crate::common::seeded(256))]

    #[test]
    fn fixations_are_ordered_and_hold_no_lost_sample(
        samples in prop::collection::vec((prop::sample::select(vec![0.0, 2.0, 2.0, 2.0, 17.0, 90.0]), 0..40), 0..200),
    ) {
        let time = samples.iter().scan(0.0, |time, (step, _)| Some(*time + step).inspect(|next| *time = *next)).collect_vec();
        let x = samples.iter().map(|&(_, value)| if value == 0 { f64::NAN } else { f64::from(value).powi(4) / 1e6 }).collect_vec();
        let trace = Trace::new(&time, &x, &x, None);
        for fixations in [IVT, IDT, ADAPTIVE, ENGBERT].into_iter().filter_map(|rule| trace.fixations(rule, 4.0)) {
            prop_assert!(fixations.iter().all(|found| found.x.is_finite() && found.timing.offset_ms - found.timing.onset_ms >= 4.0));
            prop_assert!(fixations.array_windows().all(|[a, b]| a.timing.samples.end <= b.timing.samples.start));
            prop_assert!(trace.saccades(&fixations).len() < fixations.len().max(1));
        }
    }
}
