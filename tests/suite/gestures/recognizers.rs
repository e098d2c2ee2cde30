//! Cases worked on paper from the recognizers' definitions, and the mistakes that ports are known to make.

use std::f64::consts::{FRAC_PI_6, TAU};

use itertools::Itertools;
use proptest::prelude::*;
use scanlab::dataset::gestures::{Flaw, Ink, Point};
use scanlab::gesture::path;
use scanlab::gesture::recognizer::Kind::{self, *};
use scanlab::gesture::recognizer::{Recognizer, Rotation};
use scanlab::gesture::templates::{Match, Prototype, PrototypeSet};
use scanlab::progress::Progress;

use super::{KINDS, ink};
use crate::common::{assert_close, seeded};

const CORNER: &[(f64, f64)] = &[(0.0, 0.0), (1.0, 0.0), (1.0, 1.0)];
const LINE: &[(f64, f64)] = &[(0.0, 0.0), (1.0, 0.0), (2.0, 0.0)];

fn at(points: usize, kind: Kind, rotation: Rotation) -> Recognizer {
    Recognizer { points, ..Recognizer::new(kind, rotation) }
}

fn nearest(recognizer: Recognizer, templates: &[&Ink], query: &Ink) -> Option<Match> {
    let prototypes = templates.iter().map(|ink| Prototype::recorded(&recognizer, "", "", ink)).collect();
    PrototypeSet::new(recognizer, prototypes).recognise(&[query], &Progress::default()).unwrap()[0]
}

fn score(recognizer: Recognizer, template: &Ink, query: &Ink) -> f64 {
    nearest(recognizer, &[template], query).unwrap().score
}

fn mapped(ink: &Ink, map: impl Fn(Point) -> Point) -> Ink {
    Ink::new(ink.strokes().map(|stroke| stroke.iter().copied().map(&map))).unwrap()
}

fn turned(ink: &Ink, degrees: f64) -> Ink {
    mapped(ink, |point| point * Point::cis(degrees.to_radians()))
}

#[test]
fn dollar_one_searches_by_golden_section_and_never_probes_zero() {
    let diamond = ink(&[&[(-1.0, 0.0), (0.0, -1.0), (1.0, 0.0), (0.0, 1.0)]]);
    let mirrored = mapped(&diamond, |point| point.conj());
    let recognizer = at(4, DollarOne, Rotation::Invariant);
    assert_close(score(recognizer, &diamond, &mirrored), 0.29203, 1e-5);
    assert_close(score(recognizer, &diamond, &diamond), 0.99828, 1e-5);
    let unturned = score(at(4, DollarOne, Rotation::Within(0.0)), &diamond, &mirrored);
    assert_close((1.0 - unturned) * 125.0 * 2.0_f64.sqrt(), 125.0, 1e-3);
}

#[test]
fn protractor_puts_a_corner_thirty_degrees_from_a_line_in_both_modes() {
    for mode in [Rotation::Invariant, Rotation::Sensitive] {
        let similarity = score(at(3, Protractor, mode), &ink(&[CORNER]), &ink(&[LINE]));
        assert_close(similarity, 0.866025, 1e-6);
        assert_close(similarity.acos(), FRAC_PI_6, 1e-5);
    }
}

#[test]
fn protractor_uses_atan_and_so_keeps_the_sign_of_a_half_turn() {
    let (corner, upside_down) = (ink(&[CORNER]), turned(&ink(&[CORNER]), 180.0));
    assert_close(score(at(3, Protractor, Rotation::Invariant), &corner, &upside_down), 1.0, 1e-6);
    assert_close(score(at(3, Protractor, Rotation::Sensitive), &corner, &upside_down), -1.0, 1e-6);
}

#[test]
fn a_limit_forgives_that_much_rotation_and_no_more() {
    let (recognizer, corner) = (Recognizer::new(Protractor, Rotation::Within(20.0)), ink(&[CORNER]));
    for (turn, left_over) in [(15.0, 0.0_f64), (-20.0, 0.0), (50.0, 30.0), (-110.0, 90.0), (180.0, 160.0)] {
        assert_close(score(recognizer, &corner, &turned(&corner, turn)), left_over.to_radians().cos(), 1e-6);
    }
}

#[test]
fn a_limit_tells_apart_the_classes_that_invariance_merges() {
    let caret = ink(&[&[(2.0, 2.0), (1.0, 0.0), (0.0, 2.0)]]);
    let (vee, query) = (ink(&[&[(0.0, 0.0), (1.2, 2.0), (2.0, 0.0)]]), turned(&caret, 180.0));
    for kind in KINDS.into_iter().filter(|kind| kind.turns()) {
        let answer = |rotation| nearest(Recognizer::new(kind, rotation), &[&caret, &vee], &query).unwrap().prototype;
        assert_eq!((answer(Rotation::Invariant), answer(Rotation::Within(20.0))), (0, 1), "{kind}");
    }
}

#[test]
fn n_protractor_knows_every_order_and_direction_of_strokes() {
    let template = ink(&[&[(0.0, 0.0), (1.0, 0.0)], &[(1.0, 0.0), (1.0, 1.0)]]);
    let query = ink(&[&[(1.0, 1.0), (1.0, 0.0)], &[(1.0, 0.0), (0.0, 0.0)]]);
    let recognizer = Recognizer::new(NProtractor, Rotation::Invariant);
    assert_close(score(recognizer, &template, &query), 1.0, 1e-6);
    assert_close(score(at(3, Protractor, Rotation::Invariant), &template, &query), 0.5, 1e-6);
    for (strokes, paths) in [(1, 2), (2, 8), (3, 48), (4, 384), (5, 3840), (6, 2)] {
        let template = ink(&vec![CORNER; strokes]);
        assert_eq!(recognizer.template(&template).len(), paths * recognizer.width());
        assert_eq!(recognizer.template_bytes(&template), 4 * paths * recognizer.width());
    }
}

#[test]
fn dollar_n_finds_no_match_when_no_path_starts_within_thirty_degrees() {
    for kind in [DollarN, NProtractor] {
        let answer = |turn| {
            nearest(Recognizer::new(kind, Rotation::Within(45.0)), &[&ink(&[LINE])], &turned(&ink(&[LINE]), turn))
        };
        assert!(answer(29.0).is_some() && answer(31.0).is_none() && answer(151.0).is_some(), "{kind}");
    }
}

#[test]
fn penny_pincher_sums_all_its_segments() {
    let (corner, line) = (ink(&[CORNER]), ink(&[LINE]));
    assert_close(score(at(3, PennyPincher, Rotation::Invariant), &corner, &line), 1.0, 1e-6);
    assert_close(score(Recognizer::new(PennyPincher, Rotation::Invariant), &corner, &corner), 15.0, 1e-5);
}

#[test]
fn point_clouds_match_their_worked_cases() {
    let (across, down) = (ink(&[&[(0.0, 0.0), (1.0, 0.0)]]), ink(&[&[(0.0, 0.0), (0.0, 1.0)]]));
    for (kind, of_two, of_three) in [(DollarP, 1.06066, 0.869582), (DollarQ, 1.5, 1.25)] {
        assert_close(score(at(2, kind, Rotation::Invariant), &across, &down), of_two, 1e-5);
        assert_close(score(at(3, kind, Rotation::Invariant), &ink(&[CORNER]), &ink(&[LINE])), of_three, 1e-5);
    }
}

#[test]
fn point_clouds_put_no_points_on_the_jump_between_strokes() {
    let equals = ink(&[&[(0.0, 0.0), (4.0, 0.0)], &[(0.0, 3.0), (4.0, 3.0)]]);
    assert!(path::resample_ink(&equals, 32).iter().all(|point| point.im == 0.0 || point.im == 3.0));
}

#[test]
fn one_cent_compares_standardised_radii() {
    let (recognizer, line) = (at(3, OneCent, Rotation::Invariant), ink(&[LINE]));
    assert_close(score(recognizer, &line, &ink(&[&[(0.0, 0.0), (1.0, 0.0), (0.0, 0.0)]])), 12.0, 1e-5);
    assert_close(score(recognizer, &line, &ink(&[CORNER])), 0.0, 1e-5);
    let circle = Ink::new([(0..32).map(|step| Point::cis(TAU * f64::from(step) / 32.0))]).unwrap();
    assert_eq!(Recognizer::new(OneCent, Rotation::Invariant).query(&circle), [0.0; 32]);
}

#[test]
fn resampling_places_points_by_distance_along_the_path() {
    let uneven = ink(&[&[(0.0, 0.0), (0.5, 0.0), (0.5, 0.0), (3.0, 0.0), (3.0, 1.0)]]);
    let even = ink(&[&[(0.0, 0.0), (1.0, 0.0), (2.0, 0.0), (3.0, 0.0), (3.0, 1.0)]]);
    assert_eq!(path::resample(uneven.points(), 5), even.points());
    assert_eq!(path::resample(ink(&[CORNER]).points(), 3), ink(&[CORNER]).points());
}

#[test]
fn points_with_no_length_are_no_gesture() {
    let of = |points: &[(f64, f64)]| Ink::new([points.iter().map(|&(x, y)| Point::new(x, y))]);
    for points in [&[][..], &[(7.0, 7.0)], &[(7.0, 7.0); 3]] {
        assert_eq!(of(points), Err(Flaw::ZeroLength));
    }
    for wild in [f64::NAN, f64::INFINITY, 1e200] {
        assert_eq!(of(&[(0.0, 0.0), (wild, 1.0)]), Err(Flaw::NotFinite));
    }
    let barely = of(&[(7.0, 7.0), (7.0_f64.next_up(), 7.0)]).unwrap();
    assert_eq!(path::resample(barely.points(), 64).len(), 64);
}

#[test]
fn straight_strokes_get_finite_scores_and_the_right_answer() {
    let (horizontal, vertical) = (ink(&[LINE]), ink(&[&[(0.0, 0.0), (0.0, 4.0)]]));
    let query = ink(&[&[(3.0, 0.0), (3.0, 5.0), (3.0, 10.0)]]);
    // 1¢ cannot see rotation.
    for kind in KINDS.into_iter().filter(|&kind| kind != OneCent) {
        let found = nearest(Recognizer::new(kind, Rotation::Within(0.0)), &[&horizontal, &vertical], &query).unwrap();
        assert!(found.prototype == 1 && found.score.is_finite(), "{kind}: {found:?}");
    }
    let mut thin = ink(&[&[(0.0, 0.0), (10.0, 1.0)]]).points().to_vec();
    path::stretch(&mut thin);
    assert_eq!(thin[1], Point::new(250.0, 25.0));
}

#[test]
fn the_earliest_template_wins_a_tie() {
    let (corner, line) = (ink(&[CORNER]), ink(&[&[(0.0, 0.0), (5.0, 1.0), (0.0, 2.0), (1.0, 9.0)]]));
    for kind in KINDS {
        let templates = [&line, &corner, &corner, &line, &corner];
        assert_eq!(
            nearest(Recognizer::new(kind, Rotation::Invariant), &templates, &corner).unwrap().prototype,
            1,
            "{kind}"
        );
    }
}

/// Up to three strokes on a coarse grid, so that dots, repeated points and straight lines are common.
fn coarse_inks() -> impl Strategy<Value = Ink> {
    let point = (0..4_u8, 0..4_u8).prop_map(|(x, y)| Point::new(x.into(), y.into()));
    prop::collection::vec(prop::collection::vec(point, 1..6), 1..4)
        .prop_filter_map("no length", |strokes| Ink::new(strokes).ok())
}

fn smooth_inks() -> impl Strategy<Value = Ink> {
    let point = (-50.0..50.0, -50.0..50.0).prop_map(|(x, y)| Point::new(x, y));
    prop::collection::vec(prop::collection::vec(point, 3..8), 1..3).prop_map(|strokes| Ink::new(strokes).unwrap())
}

/// $P or $Q as first published, with no shortcut.
fn cloud_distance(kind: Kind, a: &[Point], b: &[Point]) -> f64 {
    let cost = |(start, (from, to)): (usize, (&[Point], &[Point]))| {
        let mut free = to.to_vec();
        let term = |step: usize| {
            let gaps = free.iter().map(|point| (point - from[(start + step) % 32]).norm()).collect_vec();
            let nearest = gaps.iter().position_min_by(|a, b| a.total_cmp(b)).unwrap();
            free.remove(nearest);
            (32 - step) as f64 * if kind == DollarQ { gaps[nearest].powi(2) } else { gaps[nearest] / 32.0 }
        };
        (0..32).map(term).sum::<f64>()
    };
    (0..32).step_by(5).cartesian_product([(a, b), (b, a)]).map(cost).fold(f64::INFINITY, f64::min)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn resampling_gives_exactly_n_points_with_both_ends(ink in coarse_inks(), n in 2..100_usize) {
        let points = path::resample(ink.points(), n);
        prop_assert_eq!((points.len(), points.first(), points.last()), (n, ink.points().first(), ink.points().last()));
        prop_assert_eq!(path::resample_ink(&ink, n).len(), n);
    }

    #[test]
    fn dots_and_repeated_points_never_spoil_a_score(a in coarse_inks(), b in coarse_inks()) {
        for (kind, rotation) in KINDS.into_iter().cartesian_product([Rotation::Invariant, Rotation::Within(20.0)]) {
            let recognizer = Recognizer::new(kind, rotation);
            prop_assert!(recognizer.template(&a).iter().all(|value| value.is_finite()));
            let found = nearest(recognizer, &[&a], &b);
            prop_assert!(found.map_or(kind.permutes(), |found| found.score.is_finite()), "{}", kind);
        }
    }

    #[test]
    fn a_perfect_match_stays_within_the_domain_of_acos(ink in smooth_inks()) {
        for kind in [Protractor, NProtractor] {
            prop_assert!(score(Recognizer::new(kind, Rotation::Invariant), &ink, &ink).acos() < 2e-3);
        }
    }

    #[test]
    fn place_and_size_do_not_matter(a in smooth_inks(), b in smooth_inks(), exponent in -6..6) {
        let moved = mapped(&b, |point| (point + Point::new(300.0, -70.0)) * 10_f64.powi(exponent));
        for recognizer in KINDS.map(|kind| Recognizer::new(kind, Rotation::Within(45.0))) {
            let [here, there] = [&b, &moved].map(|query| nearest(recognizer, &[&a], query).map_or(-9.0, |found| found.score));
            assert_close(here, there, 1e-3);
        }
    }

    /// The shortcuts use exact nearest points, so there is no grid whose edge a point could fall off.
    #[test]
    fn shortcuts_never_change_the_answer_of_a_point_cloud(
        templates in prop::collection::vec(smooth_inks(), 1..5),
        query in smooth_inks(),
    ) {
        for kind in [DollarP, DollarQ] {
            let recognizer = Recognizer::new(kind, Rotation::Invariant);
            let cloud = |ink| path::unflatten(&recognizer.query(ink));
            let distances = templates.iter().map(|template| cloud_distance(kind, &cloud(template), &cloud(&query)));
            let least = distances.fold(f64::INFINITY, f64::min);
            assert_close(nearest(recognizer, &templates.iter().collect_vec(), &query).unwrap().score, least, 1e-4 * least);
        }
    }
}
