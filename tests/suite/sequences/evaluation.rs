//! Folds, nesting, permutation tests and scores, against cases worked on paper.

use itertools::Itertools;
use proptest::prelude::*;
use scanlab::learn::gram::Gram;
use scanlab::learn::nested::Nest;
use scanlab::learn::one_vs_one::{ClassWeight, OneVsOne, Solver};
use scanlab::learn::permutation::{Design, PermutationTest};
use scanlab::learn::score::{Confusion, accuracy, balanced_accuracy, interval};
use scanlab::learn::splits::{Splits, Task};
use scanlab::learn::{Class, Factor, Study};
use scanlab::progress::Progress;

use super::seeded;
use crate::common::assert_close;

fn one_group_out(labels: &[Class], groups: &[usize]) -> (Study, Splits) {
    let study = Study::new(labels.to_vec(), Factor::new(groups));
    let splits = Splits::dealt(&study, study.groups.levels, 0);
    (study, splits)
}

#[test]
fn leaving_out_a_person_differs_from_leaving_out_a_recording() {
    let (values, labels) = ([0_i32, 1, 10, 11, 20, 21, 30, 31], [0, 0, 1, 1, 0, 0, 1, 1]);
    for (groups, right) in [([0, 1, 2, 3, 4, 5, 6, 7], 1.0), ([0, 0, 1, 1, 2, 2, 3, 3], 0.0)] {
        let predictions = one_group_out(&labels, &groups).1.pooled(|_, split| {
            let nearest = |row: usize| {
                (0..8).filter(|&other| split.train[other]).min_by_key(|&other| (values[other] - values[row]).abs())
            };
            split.test.iter().map(|&row| labels[nearest(row).unwrap()]).collect()
        });
        assert_eq!(accuracy(&labels, &predictions), right);
    }
}

#[test]
fn nesting_scores_the_choice_and_not_the_winner() {
    let labels = [0; 6];
    let splits = Splits::given(&Study::new(labels.to_vec(), Factor::distinct(6)), Factor::new(&[0, 0, 1, 1, 2, 2]), 0);
    let nest = Nest::new(&splits);
    let contest = nest.contest(&labels, 2, false);
    for (candidate, rule) in [[0, 0, 0, 1, 0, 1], [1, 1, 0, 0, 0, 1]].iter().enumerate().rev() {
        nest.offer(&[&contest], candidate, |tasks| {
            tasks.iter().map(|task| task.test.iter().map(|&row| rule[row]).collect()).collect()
        });
    }
    assert_eq!(contest.picks(), [1, 0, 0]);
    assert_close(accuracy(&labels, &nest.predictions(&contest)), 0.333333, 1e-6);
}

#[test]
fn groups_reach_the_inner_folds() {
    let (values, labels, people) =
        ([0., 10., 1., 11., 2., 12., 3., 13.], [0, 1, 0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 2, 2, 3, 3]);
    let (splits, progress) = (one_group_out(&labels, &people).1, Progress::default());
    let (gram, nest) = (Gram::from_fn(8, |i, j| values[i] * values[j]), Nest::new(&splits));
    let (contest, mut machines) =
        (nest.contest(&labels, 2, false), OneVsOne::new(2, ClassWeight::None, Solver::Scanlab, &progress));
    for (candidate, c) in [1.0, 10.0].into_iter().enumerate() {
        nest.offer(&[&contest], candidate, |tasks| {
            for Task { train, test } in tasks {
                assert!(test.iter().all(|&row| (0..8).all(|other| !train[other] || people[other] != people[row])));
            }
            machines.prepare(&gram, &labels).predict(c, tasks)
        });
    }
    assert_eq!(nest.predictions(&contest), labels);
}

/// The design and p-value of the nearest class mean, with one person left out.
fn nearest_mean_test(values: &[f64], labels: &[Class], people: &[usize]) -> (Design, f64) {
    let (study, splits) = one_group_out(labels, people);
    let score = |labels: &Vec<Class>| {
        let predictions = splits.pooled(|_, split| {
            let [first, second] = [0, 1].map(|class| {
                let own = (0..values.len()).filter(|&row| split.train[row] && labels[row] == class).collect_vec();
                own.iter().map(|&row| values[row]).sum::<f64>() / own.len() as f64
            });
            split
                .test
                .iter()
                .map(|&row| Class::from((values[row] - second).abs() < (values[row] - first).abs()))
                .collect()
        });
        balanced_accuracy(labels, &predictions)
    };
    let test = PermutationTest::new(&study, None, 999, 0);
    assert!(test.exact);
    (test.design, test.p_value(&test.labellings.iter().map(score).collect_vec()).unwrap())
}

#[test]
fn labels_are_shuffled_as_the_design_demands() {
    let between = nearest_mean_test(&[0., 1., 2., 10., 11., 12.], &[0, 0, 0, 1, 1, 1], &[0, 1, 2, 3, 4, 5]);
    assert_eq!(between, (Design::BetweenGroups, 0.1));
    let within =
        nearest_mean_test(&[0., 10., 1., 11., 2., 12., 3., 13.], &[0, 1, 0, 1, 0, 1, 0, 1], &[0, 0, 1, 1, 2, 2, 3, 3]);
    assert_eq!(within, (Design::WithinGroups, 0.125));
}

#[test]
fn the_confusion_matrix_has_the_truth_in_its_rows() {
    let confusion = Confusion::new(&["m".into(), "n".into()], &[1, 1, 1, 0, 0], &[1, 1, 0, 0, 0]);
    assert_eq!(confusion.counts, [[2, 0], [1, 2]]);
    assert_eq!((confusion.precision(0), confusion.recall(0)), (Some(2.0 / 3.0), Some(1.0)));
}

#[test]
fn a_flawless_score_still_has_an_interval() {
    let labels = (0..40).map(|row| row % 2).collect_vec();
    let [low, high] = interval(&one_group_out(&labels, &(0..40).map(|row| row / 4).collect_vec()).0, &labels);
    assert!((0.5..0.95).contains(&low) && high == 1.0, "{low} to {high}");
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_person_or_stimulus_is_on_both_sides(rows in prop::collection::vec((0..9_usize, 0..10_usize), 40..80), seed in 0..99_u64) {
        let (people, stimuli): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let labels = stimuli.iter().map(|stimulus| (stimulus % 2) as Class).collect();
        let study = Study { held_out_stimuli: Some(Factor::new(&stimuli)), ..Study::new(labels, Factor::new(&people)) };
        let splits = Splits::dealt(&study, 4, seed);
        prop_assert!(splits.outer.iter().flat_map(|split| split.test.iter().copied()).sorted().eq(0..people.len()));
        for split in &splits.outer {
            for (&tested, trained) in split.test.iter().cartesian_product((0..people.len()).filter(|&row| split.train[row])) {
                prop_assert!(people[tested] != people[trained] && stimuli[tested] != stimuli[trained]);
            }
        }
        for labels in PermutationTest::new(&study, None, 20, seed).labellings {
            prop_assert!(Factor::new(&stimuli).determines(&labels));
        }
    }
}
