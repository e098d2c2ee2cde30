//! An RBF SVM on windows' features. One kernel matrix for each split serves the true labels and every shuffle.

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::analysis::classifier::Validation;
use crate::error::{Error, Result, quoted};
use crate::learn::Class;
use crate::learn::design::{Design, Rows, Scaling};
use crate::learn::gram::{Gram, padded, zeros};
use crate::learn::one_vs_one::{Model, OneVsOne};
use crate::learn::splits::{Splits, Task};
use crate::learn::svm::Kernel;
use crate::learn::svm::kernel_cache::{Space, Targets};
use crate::progress::Progress;

/// One feature far from all that training saw would make a window unlike every class.
pub const MOST_DEVIATIONS: f32 = 4.0;

pub struct Learner<'p> {
    c: f64,
    workspace: OneVsOne<'p>,
    progress: &'p Progress,
}

/// What `predict` needs. It is stored, so fields are only ever added.
#[derive(Serialize, Deserialize)]
pub struct Trained {
    pub classes: Vec<String>,
    features: Vec<String>,
    scaling: Scaling,
    kernel: Kernel,
    rows: Rows,
    model: Model,
}

/// The features with `means` for those that are undefined.
fn filled(features: ArrayView2<f64>, means: &[f64]) -> Design {
    let value = |(row, column): (usize, usize)| {
        Some(features[[row, column]]).filter(|value| !value.is_nan()).unwrap_or(means[column])
    };
    Design::dense(Array2::from_shape_fn(features.dim(), value))
}

/// All rows, filled in and standardised as the rows in `train` say.
fn standardised(features: ArrayView2<f64>, train: &[bool]) -> (Scaling, Space) {
    let train = train.iter().positions(|trains| *trains).collect_vec();
    let mean = |column: usize| {
        let defined = train.iter().map(|&row| features[[row, column]]).filter(|value| !value.is_nan());
        defined.clone().sum::<f64>() / defined.count().max(1) as f64
    };
    let design = filled(features, &(0..features.ncols()).map(mean).collect_vec());
    let scaling = Scaling::fit(design.dense.view(), train.iter().copied(), true);
    let space = space(&design, &scaling);
    (scaling, space)
}

fn space(design: &Design, scaling: &Scaling) -> Space {
    let mut rows = design.scaled(scaling);
    rows.dense.iter_mut().for_each(|value| *value = value.clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS));
    Space::plain(rows)
}

fn kernel(space: &Space) -> Kernel {
    Kernel::Rbf { gamma: 1.0 / space.rows.width() as f64 }
}

fn gram(space: &Space) -> Gram {
    let (targets, mut gram) = (Targets::new(space, (0..space.rows.len).collect()), Gram::new(space.rows.len));
    gram.write(|values, stride| {
        let rows = values.par_chunks_exact_mut(stride).with_min_len(32).enumerate();
        rows.for_each(|(row, out)| targets.kernel_row(kernel(space), space, row, out));
    });
    gram
}

impl<'p> Learner<'p> {
    pub fn new(classes: usize, c: f64, validation: &Validation, progress: &'p Progress) -> Self {
        Self { c, workspace: OneVsOne::new(classes, validation.class_weight, validation.solver, progress), progress }
    }

    /// For each labelling, the classes of the rows in `test` by a model of those in `train`. Each is a step.
    pub fn answers(
        &self,
        features: ArrayView2<f64>,
        train: &[bool],
        test: &[usize],
        labellings: &[Vec<Class>],
    ) -> Result<Vec<Vec<Class>>> {
        let gram = gram(&standardised(features, train).1);
        let answer = |workspace: &mut OneVsOne<'p>, labels: &Vec<Class>| {
            let classes = workspace.prepare(&gram, labels).predict(self.c, &[Task { train, test }]).remove(0);
            self.progress.step().map(|()| classes)
        };
        labellings.par_iter().map_init(|| self.workspace.clone(), answer).collect()
    }

    /// For each labelling, every row's class by the split that holds it out.
    pub fn cross_validate(
        &self,
        features: ArrayView2<f64>,
        splits: &Splits,
        labellings: &[Vec<Class>],
    ) -> Result<Vec<Vec<Class>>> {
        let mut pooled = vec![vec![0; features.nrows()]; labellings.len()];
        for split in &splits.outer {
            for (pooled, classes) in
                pooled.iter_mut().zip(self.answers(features, &split.train, &split.test, labellings)?)
            {
                split.test.iter().zip(classes).for_each(|(&row, class)| pooled[row] = class);
            }
        }
        Ok(pooled)
    }

    pub fn train(&self, features: ArrayView2<f64>, labels: &[Class], names: &[&str], classes: Vec<String>) -> Trained {
        let (scaling, space) = standardised(features, &vec![true; labels.len()]);
        let model = self.workspace.clone().prepare(&gram(&space), labels).model(self.c);
        let features = names.iter().map(ToString::to_string).collect();
        Trained { classes, features, scaling, kernel: kernel(&space), rows: space.rows, model }
    }
}

impl Trained {
    /// Features are matched by name, so a model outlives additions to them.
    pub fn predict(&self, names: &[&str], features: ArrayView2<f64>) -> Result<Vec<Class>> {
        let position = |own: &String| {
            names
                .iter()
                .position(|name| name == own)
                .ok_or_else(|| Error::internal(format!("there is no feature {}", quoted(own))))
        };
        let columns: Vec<usize> = self.features.iter().map(position).try_collect()?;
        let new = space(&filled(features.select(Axis(1), &columns).view(), &self.scaling.means), &self.scaling);
        let known = Space::plain(self.rows.clone());
        let (targets, mut likeness) =
            (Targets::new(&known, (0..self.rows.len).collect()), zeros(padded(self.rows.len)));
        let class = |row| {
            targets.kernel_row(self.kernel, &new, row, &mut likeness);
            self.model.predict(&likeness).0
        };
        Ok((0..features.nrows()).map(class).collect())
    }
}
