//! Transitions and entropies, on cases worked by hand.

use proptest::prelude::*;
use scanlab::gaze::areas::{Entropies, Stationary, Transitions};

use crate::common::assert_close;

fn transitions(letters: &str, areas: usize) -> Transitions {
    let mut transitions = Transitions::new(areas);
    transitions.add(&letters.bytes().map(|letter| usize::from(letter - b'A')).collect::<Vec<_>>(), false);
    transitions
}

#[track_caller]
fn assert_entropies(got: Option<Entropies>, stationary: f64, transition: f64) {
    assert_close(got.unwrap().stationary, stationary, 1e-6);
    assert_close(got.unwrap().transition, transition, 1e-6);
}

#[test]
fn entropies_of_a_worked_sequence() {
    let counts = transitions("AABABCA", 3);
    assert_eq!([0, 1, 2].map(|from| counts.row(from)), [[1, 2, 0], [1, 0, 1], [1, 0, 0]]);
    assert_entropies(counts.entropies(Stationary::Shares), 1.378783, 0.810455);
    assert_entropies(counts.entropies(Stationary::Shares).unwrap().normalised(3), 0.869916, 0.511340);
    assert_entropies(counts.entropies(Stationary::Solved), 1.459148, 0.792481);
}

#[test]
fn an_area_that_is_never_left_leads_everywhere_alike() {
    assert_entropies(transitions("AAB", 2).entropies(Stationary::Shares), 0.918296, 1.0);
}

#[test]
fn undefined_entropies_are_none() {
    assert_eq!(transitions("", 2).entropies(Stationary::Shares), None);
    assert_eq!(transitions("AA", 1).entropies(Stationary::Shares).unwrap().normalised(1), None);
}

#[test]
fn no_transition_joins_two_scanpaths() {
    let mut counts = transitions("AA", 2);
    counts.add(&[1, 1], false);
    assert_eq!([counts.row(0), counts.row(1)], [[1, 0], [0, 1]]);
}

proptest! {
    #![proptest_config(crate::common::seeded(24))]

    /// A walk that ends where it began enters each area as often as it leaves it, which gives the solution.
    #[test]
    fn a_closed_walk_has_its_own_shares_as_the_solution(walk in "[A-E]{1,30}") {
        let solved = transitions(&format!("{walk}{}", &walk[..1]), 6).entropies(Stationary::Solved).unwrap();
        let shares = transitions(&walk, 6).entropies(Stationary::Shares).unwrap();
        prop_assert!((solved.stationary - shares.stationary).abs() < 1e-9);
        prop_assert!(solved.transition <= solved.stationary + 1e-9);
    }
}
