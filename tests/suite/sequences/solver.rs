//! Our solver against linfa-svm, and LIBSVM's rules for ties.

use linfa::prelude::{Dataset, Fit};
use linfa_svm::Svm;
use ndarray::{Array1, Array2};
use proptest::prelude::*;
use scanlab::learn::Class;
use scanlab::learn::gram::Gram;
use scanlab::learn::one_vs_one::{ClassWeight, OneVsOne, Solver};
use scanlab::learn::splits::Task;
use scanlab::progress::Progress;

use super::seeded;

fn linear(points: &[[f32; 3]]) -> Gram {
    Gram::from_fn(points.len(), |i, j| (0..3).map(|axis| points[i][axis] * points[j][axis]).sum())
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn decisions_equal_linfas(
        points in prop::collection::vec(prop::array::uniform3(-1.0..1.0_f32), 12..70),
        gap in 0.0..1.0_f32,
        c in prop::sample::select(vec![0.3, 1.0, 10.0]),
        class_weight in prop::sample::select(vec![ClassWeight::None, ClassWeight::Balanced]),
    ) {
        let labels: Vec<Class> = (0..points.len()).map(|row| Class::from(row % 3 == 0)).collect();
        let points: Vec<_> = points.iter().zip(&labels).map(|(&[x, y, z], &class)| [x + gap * f32::from(class), y, z]).collect();
        let (gram, progress) = (linear(&points), Progress::default());
        let ours = OneVsOne::new(2, class_weight, Solver::Scanlab, &progress).prepare(&gram, &labels).model(c);

        let second = points.len().div_ceil(3);
        let costs = class_weight.costs(c, &[points.len() - second, second]);
        let records = Array2::from_shape_fn((points.len(), 3), |(row, axis)| f64::from(points[row][axis]));
        let data = Dataset::new(records.clone(), Array1::from_iter(labels.iter().map(|&class| class == 0)));
        let theirs = Svm::<f64, bool>::params().linear_kernel().pos_neg_weights(costs[0].into(), costs[1].into()).fit(&data).unwrap();
        for (row, record) in records.outer_iter().enumerate() {
            let (ours, theirs) = (f64::from(ours.machines[0].decision(gram.row(row))), theirs.weighted_sum(&record) - theirs.rho);
            prop_assert!((ours - theirs).abs() < 0.02, "row {row}: {ours} against {theirs}");
        }
    }

    #[test]
    fn fits_side_by_side_equal_fits_alone(points in prop::collection::vec(prop::array::uniform3(-1.0..1.0_f32), 20..60), classes in 2..5_usize) {
        let (gram, progress, rows) = (linear(&points), Progress::default(), 0..points.len());
        let labels: Vec<Class> = rows.clone().map(|row| (row * row / 3 % classes) as Class).collect();
        let masks: Vec<Vec<bool>> = (0..7).map(|fold| rows.clone().map(|row| row % 7 != fold).collect()).collect();
        let everyone: Vec<usize> = rows.collect();
        let tasks: Vec<Task> = masks.iter().map(|train| Task { train, test: &everyone }).collect();
        let mut machines = OneVsOne::new(classes, ClassWeight::Balanced, Solver::Scanlab, &progress);
        let mut prepared = machines.prepare(&gram, &labels);
        let alone: Vec<_> = tasks.iter().flat_map(|task| prepared.predict(3.0, &[*task])).collect();
        prop_assert_eq!(prepared.predict(3.0, &tasks), alone);
    }

    #[test]
    fn held_out_rows_change_nothing(
        points in prop::collection::vec(prop::array::uniform3(-1.0..1.0_f32), 20..50),
        classes in 2..5_usize,
        constant in any::<bool>(),
    ) {
        let gram = if constant { Gram::from_fn(points.len(), |_, _| 0.7) } else { linear(&points) };
        let (train, test): (Vec<bool>, Vec<usize>) = ((0..points.len()).map(|row| row >= 6).collect(), (0..6).collect());
        let progress = Progress::default();
        let answers = [0, 1].map(|shift| {
            let labels: Vec<Class> = (0..points.len()).map(|row| ((row + if row < 6 { shift } else { 0 }) % classes) as Class).collect();
            OneVsOne::new(classes, ClassWeight::Balanced, Solver::Scanlab, &progress).prepare(&gram, &labels).predict(1.0, &[Task { train: &train, test: &test }])
        });
        prop_assert_eq!(&answers[0], &answers[1]);
    }
}

#[test]
fn a_decision_of_zero_votes_for_the_later_class() {
    let progress = Progress::default();
    for (classes, solver) in [(2, Solver::Scanlab), (3, Solver::Scanlab), (2, Solver::Linfa), (3, Solver::Linfa)] {
        let rows = 2 * classes + 1;
        let gram = Gram::from_fn(rows, |i, j| f32::from(i == j));
        let labels: Vec<Class> = (0..rows).map(|row| (row % classes) as Class).collect();
        let train: Vec<bool> = (0..rows).map(|row| row + 1 < rows).collect();
        let mut machines = OneVsOne::new(classes, ClassWeight::None, solver, &progress);
        assert_eq!(
            machines.prepare(&gram, &labels).predict(1.0, &[Task { train: &train, test: &[rows - 1] }])[0],
            [classes as Class - 1],
            "{solver:?}"
        );
    }
}
