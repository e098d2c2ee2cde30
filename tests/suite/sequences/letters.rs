//! Frames and encodings, against cases worked on paper.

use proptest::prelude::*;
use scanlab::gaze::letters::{Coder, Encoding, Lettering, character, hotspots};
use scanlab::gaze::order::quantile;
use scanlab::gaze::viewing::{Selection, Viewing};

use super::{dataset, seeded};
use crate::common::assert_close;

const P: [(i32, i32); 6] = [(10, 10), (40, 50), (40, 10), (100, 90), (50, 90), (20, 50)];

fn csv(points: &[(i32, i32)]) -> String {
    let rows = points.iter().zip(0..).map(|((x, y), at)| format!("{x},{y},{},{}\n", 1000 * at, 100 + 50 * (at % 6)));
    format!("x,y,onset_ms,duration_ms\n{}", rows.collect::<String>())
}

fn spelt(points: &[(i32, i32)], encoding: Encoding, alphabet: usize, lettering: &Lettering) -> String {
    let data = dataset(csv(points));
    let viewing = Viewing::new(&data, &Selection { frame: Some([100.0, 100.0]), ..Selection::default() }).unwrap();
    let coder = Coder::fit(encoding, lettering, &viewing, false);
    coder.read(&viewing.scanpaths).strings(alphabet)[0].iter().copied().map(character).collect()
}

#[test]
fn each_encoding_spells_the_worked_path() {
    for (encoding, alphabet, right) in [
        (Encoding::GridX, 4, "abbdca"),
        (Encoding::GridY, 2, "ababbb"),
        (Encoding::Grid, 4, "acaddc"),
        (Encoding::Percentile, 4, "acabbc"),
        (Encoding::PercentileX, 3, "abbcca"),
        (Encoding::PercentileX, 2, "aaabba"),
        (Encoding::PercentileY, 2, "aaabba"),
        (Encoding::Amplitude, 2, "aabaa"),
        (Encoding::AmplitudePooled, 2, "aabaa"),
        (Encoding::Direction, 4, "dbdcb"),
        (Encoding::Duration, 3, "aabbcc"),
    ] {
        assert_eq!(spelt(&P, encoding, alphabet, &Lettering::default()), right, "{encoding}, {alphabet}");
    }
}

#[test]
fn ties_repeats_and_still_saccades() {
    let plain = Lettering::default();
    assert_eq!(spelt(&[(5, 1), (5, 2), (5, 3), (5, 4), (9, 5)], Encoding::PercentileX, 3, &plain), "aaaac");
    assert_eq!(spelt(&P, Encoding::GridX, 4, &Lettering { collapse: true, ..Lettering::default() }), "abdca");
    assert_eq!(spelt(&[(5, 5), (5, 5), (9, 5)], Encoding::Direction, 4, &plain), "a");
    assert_eq!(spelt(&[(10, 10), (150, 10), (90, 10)], Encoding::GridX, 2, &plain), "ab");
}

#[test]
fn one_place_gets_one_hotspot() {
    let mut counts = vec![0.0; 55];
    (counts[2 * 11 + 2], counts[2 * 11 + 8]) = (10.0, 3.0);
    let found = hotspots::on_lattice(counts, 11, 1.0, 20);
    assert_eq!(found.iter().map(|spot| (spot.x, spot.y)).collect::<Vec<_>>(), [(2.0, 2.0), (8.0, 2.0)]);
    assert_close(found[0].peak, 1.592411, 1e-6);
    assert_close(found[0].half_width, 1.261566, 1e-6);
    assert_close(found[1].peak, 0.477723, 1e-6);

    let visits = [(80, 20), (20, 70), (20, 70), (80, 20), (20, 70)];
    assert_eq!(spelt(&visits, Encoding::Hotspot, 5, &Lettering::default()), "baaba");
}

#[test]
fn wild_fixations_do_not_stretch_a_fitted_frame() {
    let mut points: Vec<_> = (0..200).map(|at| (100 + at * 37 % 801, 50 + at * 53 % 601)).collect();
    points.extend([(100, 50), (900, 650), (32_000, 300), (400, -9_000)]);
    let data = dataset(csv(&points));
    let viewing = Viewing::new(&data, &Selection::default()).unwrap();
    let frame = viewing.frame.rect;
    assert_eq!([frame.left, frame.top, frame.width.round(), frame.height.round()], [100.0, 50.0, 800.0, 600.0]);
    assert_eq!(viewing.left_out.0["fixations_outside_frame"], 2);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_percentile_letter_counts_the_cuts_below(points in prop::collection::vec((0..12_i32, 0..100_i32), 2..40), alphabet in 2..=26_usize) {
        let mut xs: Vec<f64> = points.iter().map(|point| point.0.into()).collect();
        let cuts: Vec<f64> = (1..alphabet).map(|k| quantile(&mut xs, k as f64 / alphabet as f64)).collect();
        let below = |x: i32| cuts.iter().filter(|cut| **cut < f64::from(x) - 1e-9).count() as u8;
        let right: String = points.iter().map(|point| character(below(point.0))).collect();
        prop_assert_eq!(spelt(&points, Encoding::PercentileX, alphabet, &Lettering::default()), right);
    }
}
