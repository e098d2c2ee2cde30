//! Scanpath comparison and recurrence: worked cases, and agreement with other implementations.

use itertools::Itertools;
use proptest::prelude::*;
use scanlab::dataset::Fixation;
use scanlab::gaze::compare::{Dtw, Levenshtein, Measure, MultiMatch, ScanMatch, Simplification, SubsMatch, all_pairs};
use scanlab::gaze::recurrence::recurrence;
use scanlab::gaze::window::{FeatureSet, windows};

type Path = (Vec<[f64; 2]>, Vec<f64>);

fn scores<const N: usize>(measure: &impl Measure<N>) -> [Vec<f64>; N] {
    all_pairs(measure, &Default::default()).unwrap()
}

fn strings(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.bytes().collect()).collect()
}

fn multimatch(paths: &[Path], frame: [f64; 2], simplification: Option<Simplification>) -> [Vec<f64>; 5] {
    scores(&MultiMatch::new(
        paths.iter().map(|(points, durations)| (&points[..], &durations[..])),
        frame,
        simplification,
    ))
}

#[track_caller]
pub fn assert_close(found: &[f64], wanted: &[f64]) {
    assert!(found.iter().zip_eq(wanted).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?} is not {wanted:?}");
}

#[test]
fn the_worked_cases_of_the_string_measures() {
    assert_eq!(scores(&Levenshtein(&strings(&["abcd", "acde"]))), [[2.0], [0.5]]);
    assert!(scores(&Levenshtein(&strings(&["", ""])))[1][0].is_nan());
    let [overlaps] = scores(&SubsMatch::new(&strings(&["ababc", "abb", "abc", "a"]), 2));
    assert_eq!(overlaps[..2], [0.5, 0.75]);
    assert!(overlaps[2].is_nan());
    for (gap, wanted) in [(0.0, 0.625), (-1.0, 0.5)] {
        let sequences = vec![vec![0, 0, 1, 3], vec![0, 2, 3]];
        assert_eq!(scores(&ScanMatch { sequences, grid: [2, 2], threshold: 2.0, gap }), [[wanted]]);
    }
    assert_eq!(ScanMatch::repeat([(7, 75.0), (8, 24.0), (9, 25.0)].into_iter(), 50.0), [7, 7, 9]);
}

#[test]
fn the_worked_cases_of_dtw_and_multimatch() {
    let paths = [vec![[0.0, 0.0], [3.0, 4.0], [3.0, 4.0], [6.0, 8.0]], vec![[0.0, 0.0], [6.0, 8.0]]];
    assert_eq!(scores(&Dtw(&paths)), [[10.0]]);
    let paths = [
        (vec![[0.0, 0.0], [30.0, 0.0], [30.0, 40.0]], vec![200.0; 3]),
        (vec![[0.0, 10.0], [40.0, 10.0], [70.0, 50.0]], vec![100.0, 400.0, 200.0]),
        (vec![[0.0, 10.0], [40.0, 10.0]], vec![100.0; 2]),
    ];
    let found = multimatch(&paths, [80.0, 60.0], None);
    assert_close(&found.each_ref().map(|scores| scores[0]), &[0.9, 0.897584, 0.9, 0.879289, 0.5]);
    assert!(found.iter().all(|scores| scores[1].is_nan()));
}

#[test]
fn multimatch_agrees_with_multimatch_gaze() {
    // Lehmer's generator, which takes one line in Python too.
    let path = |k: u64| -> Path {
        let states = std::iter::successors(Some(k * 7919 + 1), |state| Some(state * 48271 % 2_147_483_647)).skip(2);
        let fixations = states.map(|state| state as f64 / 2_147_483_647.0).tuples().take(12 + 5 * k as usize);
        fixations.map(|(x, y, duration)| ([800.0 * x, 600.0 * y], 100.0 + 400.0 * duration)).unzip()
    };
    let paths = (0..11).map(path).collect_vec();
    let limits = |direction_deg, duration_ms, amplitude| Some(Simplification { direction_deg, amplitude, duration_ms });
    // The means over all 55 pairs, from multimatch_gaze 0.1.3.
    let wanted = [
        [0.841355864, 0.709302425, 0.836949206, 0.698377970, 0.674635937],
        [0.820725820, 0.721485681, 0.841019932, 0.701424581, 0.705224228],
        [0.773087624, 0.736504540, 0.852330378, 0.699627928, 0.697488909],
    ];
    for (limits, wanted) in [None, limits(45.0, 300.0, 250.0), limits(90.0, 400.0, 400.0)].into_iter().zip(wanted) {
        assert_close(
            &multimatch(&paths, [800.0, 600.0], limits).map(|scores| scores.iter().sum::<f64>() / 55.0),
            &wanted,
        );
    }
}

#[test]
fn the_worked_case_of_recurrence() {
    let found = recurrence(&[0.0, 100.0, 0.0, 100.0, 100.0, 200.0].map(|x| [x, 0.0]), 10.0);
    assert_close(&[found.rec, found.det, found.lam, found.corm].map(Option::unwrap), &[26.666667, 50.0, 25.0, 40.0]);
    let none = recurrence(&[[0.0, 0.0], [50.0, 0.0]], 10.0);
    assert_eq!((none.rec, none.det), (Some(0.0), None));
}

proptest! {
    #![proptest_config(crate::common::seeded(40))]

    #[test]
    fn edit_distances_are_those_of_strsim(texts in prop::collection::vec("[a-d]{0,400}", 0..12)) {
        let [distances, _] = scores(&Levenshtein(&texts.iter().map(|text| text.bytes().collect()).collect_vec()));
        let wanted = texts.iter().array_combinations().map(|[a, b]| strsim::levenshtein(a, b) as f64);
        prop_assert_eq!(distances, wanted.collect_vec());
    }

    /// The best alignment of these runs along the edge of the band that is computed, or near it.
    #[test]
    fn a_shared_part_is_found_far_from_the_diagonal(shared in 0..500_usize, before in 0..500_usize, after in 0..500_usize) {
        let shared: String = (0..shared).map(|at| char::from(b'a' + (at * at / 7 % 20) as u8)).collect();
        let texts = ["X".repeat(before) + &shared, shared + &"Y".repeat(after)];
        let [distances, _] = scores(&Levenshtein(&strings(&[&texts[0], &texts[1]])));
        prop_assert_eq!(distances, [strsim::levenshtein(&texts[0], &texts[1]) as f64]);
    }
}

#[test]
fn the_worked_case_of_kunzes_features() {
    let points = [(0.0, 0.0), (10.0, 0.0), (20.0, 0.0), (20.0, 10.0), (5.0, 10.0)];
    let features = FeatureSet::Kunze.of(&points.map(|(x, y)| Fixation { x, y, onset_ms: 0.0, duration_ms: 1.0 }));
    let wanted = [0.5, 0.0, 0.25, 0.25, 112.5, 13668.75, 315.0, 0.646447, 21.470911, -0.09375];
    assert_close(&features.iter().map(|(_, value)| *value).collect_vec(), &wanted);
    assert_eq!(windows(7, 4, 2).chain(windows(3, 4, 2)).collect_vec(), [0..4, 2..6, 0..3]);
}
