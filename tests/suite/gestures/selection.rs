//! The pruned searches, checked against plain recomputation from the recognizers' scores.

use itertools::{Itertools, iproduct};
use proptest::prelude::*;
use scanlab::dataset::Dataset;
use scanlab::gesture::evaluate::{Corpus, Split, Study};
use scanlab::gesture::recognizer::{Kind, Recognizer, Rotation};
use scanlab::gesture::select::{Method, Selection, Selector};
use scanlab::gesture::table::Table;
use scanlab::gesture::templates::{Prototype, PrototypeSet};
use scanlab::gesture::training::Training;
use scanlab::learn::Factor;
use scanlab::progress::Progress;

use super::{gestures, ink, simulated};
use crate::common::seeded;

const RECORDED: [Method; 6] =
    [Method::Random, Method::Rmhc, Method::Ga, Method::KMedoids, Method::Agglomerative, Method::Swap];

fn corpus(dataset: &Dataset) -> Corpus<'_> {
    let (all, inks): (Vec<_>, Vec<_>) = gestures(dataset).usable().unzip();
    let labels = Factor::new(&all.iter().map(|gesture| &gesture.label).collect_vec()).of_row;
    let writers = Factor::new(&all.iter().map(|gesture| &gesture.participant).collect_vec()).of_row;
    Corpus { inks, labels, writers }
}

fn select(corpus: &Corpus, kind: Kind, train: &[usize], method: Method, k: usize, evaluations: usize) -> Selection {
    let table = Table::new(Recognizer::new(kind, Rotation::Invariant), &corpus.inks);
    let selector = Selector::new(Training::new(&table, &corpus.labels, train), evaluations, 7);
    selector.select(method, k, 0, &Progress::default()).unwrap()
}

/// Every gap under invariant Protractor, which confuses the simulated carets with vees and so leaves work to do.
struct Plain<'a> {
    corpus: Corpus<'a>,
    gaps: Vec<Vec<f64>>,
}

impl<'a> Plain<'a> {
    fn new(dataset: &'a Dataset) -> Self {
        let (corpus, recognizer) = (corpus(dataset), Recognizer::new(Kind::Protractor, Rotation::Invariant));
        let row = |ink| {
            let set = PrototypeSet::new(recognizer, vec![Prototype::recorded(&recognizer, "", "", ink)]);
            let matches = set.recognise(&corpus.inks, &Progress::default()).unwrap();
            matches.into_iter().map(|found| 1.0 - found.unwrap().score).collect()
        };
        Self { gaps: corpus.inks.iter().copied().map(row).collect(), corpus }
    }

    fn everyone(&self) -> std::ops::Range<usize> {
        0..self.gaps.len()
    }

    fn choose(&self, method: Method, k: usize, evaluations: usize) -> Vec<usize> {
        match select(&self.corpus, Kind::Protractor, &self.everyone().collect_vec(), method, k, evaluations) {
            Selection::Recorded(chosen) => chosen,
            Selection::Synthesised(_) => panic!("{method} must keep recorded gestures"),
        }
    }

    /// The gaps from a gesture to the other prototypes of its own class, or to those of other classes.
    fn gaps_to(&self, chosen: &[usize], gesture: usize, own: bool) -> impl Iterator<Item = f64> {
        let labels = &self.corpus.labels;
        let voters = chosen.iter().filter(move |&&other| other != gesture && (labels[other] == labels[gesture]) == own);
        voters.map(move |&other| self.gaps[other][gesture])
    }

    fn errors(&self, chosen: &[usize]) -> usize {
        let least = |gesture, own| self.gaps_to(chosen, gesture, own).fold(f64::INFINITY, f64::min);
        self.everyone().filter(|&gesture| least(gesture, false) <= least(gesture, true)).count()
    }

    fn soft_error(&self, chosen: &[usize]) -> f64 {
        let votes = |gesture, own| self.gaps_to(chosen, gesture, own).map(|gap| gap.max(1e-3).powi(-12)).sum::<f64>();
        self.everyone().map(|gesture| 1.0 / (1.0 + votes(gesture, true) / votes(gesture, false))).sum()
    }

    fn spread(&self, chosen: &[usize]) -> f64 {
        let others = self.everyone().filter(|gesture| !chosen.contains(gesture));
        others.map(|gesture| self.gaps_to(chosen, gesture, true).fold(f64::INFINITY, f64::min)).sum()
    }

    /// The least cost of any set that differs from `chosen` in one prototype.
    fn best_neighbour(&self, chosen: &[usize], cost: impl Fn(&[usize]) -> f64) -> f64 {
        let labels = &self.corpus.labels;
        let swaps = iproduct!(0..chosen.len(), self.everyone());
        let swaps = swaps.filter(|&(slot, other)| labels[other] == labels[chosen[slot]] && !chosen.contains(&other));
        let costs = swaps.map(|(slot, other)| cost(&[&chosen[..slot], &[other], &chosen[slot + 1..]].concat()));
        costs.fold(f64::INFINITY, f64::min)
    }
}

#[test]
fn hill_climbing_never_accepts_a_worse_set_and_misses_no_better_one() {
    let dataset = simulated(6, 3, 1);
    let plain = Plain::new(&dataset);
    for k in [1, 2] {
        let errors = (1..80).map(|steps| plain.errors(&plain.choose(Method::Rmhc, k, steps))).collect_vec();
        assert!(errors.is_sorted_by(|a, b| a >= b) && errors[78] < errors[0], "{errors:?}");
        let chosen = plain.choose(Method::Rmhc, k, 30_000);
        assert!(plain.best_neighbour(&chosen, |set| plain.errors(set) as f64) >= plain.errors(&chosen) as f64);
    }
}

#[test]
fn the_genetic_algorithm_keeps_its_best_and_improves() {
    let dataset = simulated(6, 3, 2);
    let plain = Plain::new(&dataset);
    let after = |generations: usize| plain.errors(&plain.choose(Method::Ga, 2, 40 + 38 * generations));
    let errors = (0..25).map(after).collect_vec();
    assert!(errors.is_sorted_by(|a, b| a >= b) && errors[24] < errors[0], "{errors:?}");
}

#[test]
fn floors_change_no_choice() {
    let (dataset, progress) = (simulated(8, 5, 4), Progress::default());
    let corpus = corpus(&dataset);
    let mut table = Table::new(Recognizer::new(Kind::Protractor, Rotation::Invariant), &corpus.inks);
    table.find_floors(&corpus.labels, &progress).unwrap();
    let train = (50..corpus.inks.len()).collect_vec();
    let selector = Selector::new(Training::new(&table, &corpus.labels, &train), 300, 7);
    for (method, k) in iproduct!([Method::Rmhc, Method::Ga], [1, 3]) {
        let without = select(&corpus, Kind::Protractor, &train, method, k, 300);
        assert_eq!(selector.select(method, k, 0, &progress).unwrap(), without, "{method}");
    }
}

#[test]
fn swapping_and_medoids_end_where_no_single_swap_helps() {
    let dataset = simulated(6, 3, 3);
    let plain = Plain::new(&dataset);
    for k in [1, 2] {
        let chosen = plain.choose(Method::Swap, k, 0);
        assert!(plain.best_neighbour(&chosen, |set| plain.soft_error(set)) > plain.soft_error(&chosen) - 0.011);
        let chosen = plain.choose(Method::KMedoids, k, 0);
        assert!(plain.best_neighbour(&chosen, |set| plain.spread(set)) > plain.spread(&chosen) - 1e-4);
    }
}

#[test]
fn clustering_keeps_the_middle_of_each_bundle_and_gives_an_outlier_a_slot() {
    // Under Penny Pincher, two lines are one less the cosine of their angle apart.
    let lines = [0.0_f64, 4.0, 9.0, 50.0, 55.0, 59.0, 180.0].map(|degrees| {
        let (y, x) = degrees.to_radians().sin_cos();
        ink(&[&[(0.0, 0.0), (x, y)]])
    });
    let corpus = Corpus { inks: lines.iter().collect(), labels: vec![0; 7], writers: vec![0; 7] };
    let chosen = |method, train: &[usize], k| match select(&corpus, Kind::PennyPincher, train, method, k, 0) {
        Selection::Recorded(chosen) => chosen.into_iter().sorted().collect_vec(),
        Selection::Synthesised(_) => Vec::new(),
    };
    assert_eq!(chosen(Method::Agglomerative, &[0, 1, 2, 3, 4, 5, 6], 3), [1, 4, 6]);
    assert_eq!(chosen(Method::Agglomerative, &[0, 1, 2, 3, 4, 6], 2), [2, 6]);
    assert_eq!(chosen(Method::KMedoids, &[0, 1, 2, 3, 4, 5], 2), [1, 4]);
}

#[test]
fn selection_is_the_same_whatever_the_test_gestures_are() {
    let (dataset, other) = (simulated(4, 3, 4), simulated(4, 3, 5));
    let (corpus, mut tampered) = (corpus(&dataset), corpus(&other));
    let train = (0..corpus.inks.len()).filter(|&gesture| corpus.writers[gesture] > 0).collect_vec();
    train.iter().for_each(|&gesture| tampered.inks[gesture] = corpus.inks[gesture]);
    tampered.labels[..30].reverse();
    for method in RECORDED.into_iter().chain([Method::Synthesis]) {
        let [first, second] =
            [&corpus, &tampered].map(|corpus| select(corpus, Kind::Protractor, &train, method, 2, 200));
        assert_eq!(first, second, "{method}");
    }
}

#[test]
fn stored_gaps_give_the_selections_that_computed_ones_do() {
    let dataset = simulated(3, 2, 6);
    let (corpus, progress) = (corpus(&dataset), Progress::default());
    let train = (5..corpus.inks.len()).collect_vec();
    for (kind, method) in iproduct!([Kind::NProtractor, Kind::DollarQ], [Method::Swap, Method::Rmhc]) {
        let mut table = Table::new(Recognizer::new(kind, Rotation::Invariant), &corpus.inks);
        table.prepare(&progress).unwrap();
        let stored =
            Selector::new(Training::new(&table, &corpus.labels, &train), 50, 7).select(method, 2, 0, &progress);
        assert_eq!(stored.unwrap(), select(&corpus, kind, &train, method, 2, 50), "{kind} {method}");
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_class_gets_k_distinct_gestures_of_its_own_or_all_it_has(
        trains in prop::collection::vec(prop::bool::weighted(0.4), 60),
        k in 1..5_usize,
    ) {
        let dataset = simulated(3, 2, 8);
        let (corpus, train) = (corpus(&dataset), trains.iter().positions(|&trains| trains).collect_vec());
        let sizes = train.iter().counts_by(|&gesture| corpus.labels[gesture]);
        let due = sizes.into_iter().flat_map(|(class, size)| vec![class; size.min(k)]).sorted().collect_vec();
        for method in RECORDED {
            let Selection::Recorded(chosen) = select(&corpus, Kind::PennyPincher, &train, method, k, 100) else { panic!() };
            prop_assert!(chosen.iter().all_unique() && chosen.iter().all(|gesture| train.contains(gesture)));
            prop_assert_eq!(&chosen.iter().map(|&gesture| corpus.labels[gesture]).collect_vec(), &due);
        }
    }

    #[test]
    fn each_gesture_is_tested_once_a_repeat_and_never_beside_its_writer(
        folds in 2..6_usize,
        by_writer: bool,
        max_train in prop::option::of(10..60_usize),
        seed: u64,
    ) {
        let dataset = simulated(5, 2, 9);
        let (corpus, split) = (corpus(&dataset), if by_writer { Split::Participants } else { Split::Random });
        let (methods, ks) = (Vec::new(), Vec::new());
        let study = Study { methods, ks, split, folds, repeats: 2, evaluations: 1, rotation: None, max_train, seed };
        let mut tests = vec![0; corpus.inks.len()];
        for (train, test) in (0..study.splits()).map(|split| study.parts(&corpus, split)) {
            let unit = |gesture: usize| if by_writer { corpus.writers[gesture] } else { gesture };
            prop_assert!(iproduct!(&train, &test).all(|(&a, &b)| unit(a) != unit(b)));
            prop_assert!(train.len() <= max_train.unwrap_or(usize::MAX));
            prop_assert_eq!(train.iter().map(|&gesture| corpus.labels[gesture]).unique().count(), 10);
            test.into_iter().for_each(|gesture| tests[gesture] += 1);
        }
        prop_assert!(tests.iter().all(|&count| count == 2));
    }
}
