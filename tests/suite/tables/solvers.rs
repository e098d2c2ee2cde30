//! The solvers on features, against one another and against definitions.

use itertools::Itertools;
use ndarray::{Array2, array};
use proptest::prelude::*;
use rand::Rng;
use scanlab::learn::cluster::{KMeans, Partition, adjusted_rand_index, best_pairing, principal_plane};
use scanlab::learn::design::{Design, Scaling, SparseRows};
use scanlab::learn::generator;
use scanlab::learn::gram::zeros;
use scanlab::learn::one_vs_one::{ClassWeight, Solver};
use scanlab::learn::smo::Smo;
use scanlab::learn::svm::calibration::Calibration;
use scanlab::learn::svm::kernel_cache::{RowCache, Space, Targets};
use scanlab::learn::svm::machines::{MAX_LINEAR_SMO_ROWS, Trainer};
use scanlab::learn::svm::{Kernel, Multiclass, Scheme};
use scanlab::progress::Progress;

use crate::common::assert_close;

/// Two overlapping classes, with `width` dense columns and one of five sparse ones in each row.
fn overlapping(rows: usize, width: usize, seed: u64) -> (Space, Vec<u16>) {
    let mut random = generator(seed, 0);
    let labels = (0..rows).map(|_| u16::from(random.gen_bool(0.3))).collect_vec();
    let dense =
        Array2::from_shape_fn((rows, width), |(row, _)| random.gen_range(0.0..1.0) + 0.3 * f64::from(labels[row]));
    let mut sparse = SparseRows::new(5);
    (0..rows).for_each(|_| sparse.push([(random.gen_range(0..5), 0.5)]));
    let scaling = Scaling::fit(dense.view(), 0..rows, true);
    (Space::new(Design { dense, sparse }.scaled(&scaling), &Progress::default()).unwrap(), labels)
}

fn costs(labels: &[u16]) -> Vec<f32> {
    labels.iter().map(|&class| if class == 0 { 1.0 } else { -1.0 }).collect()
}

#[test]
fn a_cache_of_three_rows_gives_the_same_machine_as_a_whole_one() {
    let ((space, labels), progress) = (overlapping(320, 4, 1), Progress::default());
    let (targets, mut signed) = (Targets::new(&space, (0..320).collect()), zeros(320));
    signed.copy_from_slice(&costs(&labels));
    let fit = |bytes| {
        let mut smo = Smo::default();
        let fit = smo.solve(&mut RowCache::with_bytes(&targets, Kernel::Rbf { gamma: 0.3 }, bytes, &progress), &signed);
        assert!(fit.converged);
        (fit.coefficients.to_vec(), fit.bias)
    };
    assert_eq!(fit(3 * 4 * 320), fit(1 << 20));
}

#[test]
fn coordinate_descent_finds_the_machine_that_smo_finds() {
    let rows = (MAX_LINEAR_SMO_ROWS + 1).next_multiple_of(16);
    let ((space, labels), progress) = (overlapping(rows, 3, 2), Progress::default());
    let targets = Targets::new(&space, (0..rows).collect());
    let scheme = Scheme {
        classes: 2,
        multiclass: Multiclass::OneVsRest,
        class_weight: ClassWeight::None,
        solver: Solver::Scanlab,
    };
    let descent =
        Trainer::new(scheme, Kernel::Linear, &targets, &progress).fit(&labels, &[1.0]).unwrap().remove(0).remove(0);
    assert!(descent.converged && descent.support.is_empty());

    let (mut smo, mut signed, mut weights) = (Smo::default(), zeros(rows), vec![0.0; space.rows.width()]);
    signed.copy_from_slice(&costs(&labels));
    let exact = smo.solve(&mut RowCache::new(&targets, Kernel::Linear, &progress), &signed);
    (0..rows).for_each(|row| space.rows.add_to(row, exact.coefficients[row].into(), &mut weights));
    for row in 0..rows {
        assert_close(
            space.rows.dot(row, &descent.weights) + f64::from(descent.bias),
            space.rows.dot(row, &weights) + f64::from(exact.bias),
            0.1,
        );
    }
}

#[test]
fn margins_that_point_the_wrong_way_are_not_turned_round() {
    let truth = [0, 0, 0, 0, 0, 1, 1, 1, 1, 1];
    let mut margins = Array2::from_shape_fn((10, 2), |(row, class)| if class == truth[row] { -1.0 } else { 1.0 });
    Calibration::fit(margins.view(), &truth).apply(margins.view_mut());
    assert!((0..10).all(|row| (0.49..=0.5).contains(&margins[[row, truth[row]]])), "{margins}");
}

#[test]
fn an_empty_cluster_moves_to_a_point() {
    let rows = array![[0.0], [1.0], [10.0], [11.0]];
    let partition = Partition::new(
        KMeans::new(rows.view()).fit_from(array![[0.0], [10.0], [99.0]].view(), &Progress::default()).unwrap(),
    );
    assert_eq!(partition.k(), 3);
    assert_close(partition.squared_distances(rows.view()).iter().sum(), 0.5, 1e-12);
}

#[test]
fn the_principal_plane_of_a_cross_is_the_cross_among_few_columns_or_many() {
    let cross = [[3.0, 0.0], [-3.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
    for width in [3, 9] {
        let turned = |(row, column): (usize, usize)| {
            7.0 + [0.6 * cross[row][0], cross[row][1], 0.8 * cross[row][0], 0.0][column.min(3)]
        };
        let (places, shares) = principal_plane(Array2::from_shape_fn((4, width), turned).view()).unwrap();
        assert_close(shares[0], 0.9, 1e-9);
        places
            .iter()
            .zip_eq(cross.as_flattened())
            .for_each(|(place, right)| assert_close(place.abs(), right.abs(), 1e-9));
    }
}

/// Of 15 pairs, 2 are together in both divisions, 6 in the first and 3 in the second: (2 - 1.2) / (4.5 - 1.2).
#[test]
fn the_adjusted_rand_index_matches_a_case_on_paper() {
    assert_close(adjusted_rand_index(&array![[2, 1, 0], [0, 1, 2]]), 0.8 / 3.3, 1e-12);
}

proptest! {
    #![proptest_config(crate::common::seeded(40))]

    #[test]
    fn kernel_rows_follow_their_definitions(rows in 2_usize..150, width in prop::sample::select(vec![0, 1, 9, 130]), seed: u64) {
        let (space, _) = overlapping(rows, width, seed);
        let (targets, gamma, mut ours) = (Targets::new(&space, (0..rows).collect()), 1.0 / (width + 1) as f64, vec![0.0; rows]);
        let mut first = vec![0.0; space.rows.width()];
        space.rows.add_to(0, 1.0, &mut first);
        for kernel in [Kernel::Linear, Kernel::Rbf { gamma }] {
            targets.kernel_row(kernel, &space, 0, &mut ours);
            for (row, &value) in ours.iter().enumerate() {
                let product = space.rows.dot(row, &first);
                let distance = space.rows.squared_length(0) + space.rows.squared_length(row) - 2.0 * product;
                let (right, tolerance) = if kernel == Kernel::Linear { (product, 1e-3) } else { ((-gamma * distance).exp(), 1e-5) };
                assert_close(value.into(), right, tolerance);
            }
        }
    }

    #[test]
    fn k_means_leaves_each_row_nearest_its_own_centre(rows in 8_usize..300, width in 1_usize..6, k in 1_usize..8, offset in -1e9..1e9, seed: u64) {
        let mut random = generator(seed, 0);
        let points = Array2::from_shape_fn((rows, width), |_| offset + random.gen_range(0.0..1.0));
        let partition = Partition::new(KMeans::new(points.view()).fit(k, 2, seed, &Progress::default()).unwrap());
        prop_assert_eq!(partition.k(), k);
        let (centres, own) = (partition.centres(points.view()), partition.squared_distances(points.view()));
        for (row, centre) in (0..rows).cartesian_product(centres.outer_iter()) {
            prop_assert!(own[row] <= (&points.row(row) - &centre).pow2().sum() + 1e-4);
        }
    }

    #[test]
    fn no_pairing_beats_the_best(classes in 1_usize..5, clusters in 1_usize..5, seed: u64) {
        let mut random = generator(seed, 0);
        let counts = Array2::from_shape_fn((classes, clusters), |_| random.gen_range(0..20));
        let right = |pairing: Vec<Option<usize>>| pairing.into_iter().enumerate().filter_map(|(cluster, class)| counts.get((class?, cluster))).sum::<usize>();
        let most = (0..classes.max(clusters)).map(Some).permutations(clusters).map(right).max();
        prop_assert!(best_pairing(&counts).into_iter().flatten().all_unique());
        prop_assert_eq!(Some(right(best_pairing(&counts))), most);
    }
}
