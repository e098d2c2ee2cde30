//! Multiclass SVMs on rows of features, in bounded memory: one machine per class or per pair of classes.

use std::borrow::Cow;

use itertools::Itertools;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kernel_cache::{Kernel, RowCache, Space, Targets};
use super::linear::LinearSolver;
use crate::error::Result;
use crate::learn::Class;
use crate::learn::design::Rows;
use crate::learn::gram::{Gram, add_scaled, padded, vectorised, zeros};
use crate::learn::one_vs_one::{ClassWeight, Solver};
use crate::learn::reference::Factored;
use crate::learn::smo::{Fit, Smo};
use crate::progress::Progress;

/// SMO's time grows with the square of the rows, so past this many a linear machine is fitted by coordinate descent.
pub const MAX_LINEAR_SMO_ROWS: usize = 2000;
/// How near to the best objective coordinate descent comes, and for fits that only choose and calibrate.
const GAP: f64 = 1e-3;
const ROUGH_GAP: f64 = 2e-2;
/// Rows are scored this many at a time, which keeps all machines' sums in the processor's cache.
const SCORED_TOGETHER: usize = 1024;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Multiclass {
    #[default]
    OneVsRest,
    OneVsOne,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Scheme {
    pub classes: usize,
    pub multiclass: Multiclass,
    pub class_weight: ClassWeight,
    pub solver: Solver,
}

/// The class that a positive decision stands for, against one other class or against the rest.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Sides {
    pub positive: Class,
    pub negative: Option<Class>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Machine {
    pub sides: Sides,
    /// Rows of the training space with their signed coefficients…
    pub support: Vec<(usize, f32)>,
    /// …or a weight for each feature.
    pub weights: Vec<f64>,
    pub bias: f32,
    pub converged: bool,
}

impl Machine {
    /// Sums a linear machine's support vectors into weights.
    pub fn collapse(&mut self, rows: &Rows) {
        self.weights.resize(rows.width(), 0.0);
        for (row, coefficient) in std::mem::take(&mut self.support) {
            rows.add_to(row, coefficient.into(), &mut self.weights);
        }
    }
}

/// Fits one kernel to one set of rows, under any labels and costs.
pub struct Trainer<'a> {
    scheme: Scheme,
    kernel: Kernel,
    train: &'a Targets<'a>,
    /// Serves every machine that sees all the rows.
    cache: RowCache<'a>,
    gap: f64,
    progress: &'a Progress,
}

impl<'a> Trainer<'a> {
    pub fn new(scheme: Scheme, kernel: Kernel, train: &'a Targets<'a>, progress: &'a Progress) -> Self {
        Self { scheme, kernel, train, cache: RowCache::new(train, kernel, progress), gap: GAP, progress }
    }

    /// Large linear machines stop early.
    pub fn rough(self) -> Self {
        Self { gap: ROUGH_GAP, ..self }
    }

    /// The machines for each of the rising values of C. `labels` has a class for every row of the space.
    pub fn fit(&mut self, labels: &[Class], cs: &[f64]) -> Result<Vec<Vec<Machine>>> {
        let mut members = vec![Vec::new(); self.scheme.classes];
        self.train.rows.iter().for_each(|&row| members[usize::from(labels[row])].push(row));
        let counts = members.iter().map(Vec::len).collect_vec();
        let present = counts.iter().positions(|&count| count > 0).map(|class| class as Class).collect_vec();
        let (Self { scheme, kernel, train, progress, .. }, all) = (&*self, self.train.rows.len());
        let problem = |sides, rows, weights| Problem {
            sides,
            rows,
            labels,
            weights,
            kernel: *kernel,
            solver: scheme.solver,
            progress,
        };

        let weights = scheme.class_weight.costs(1.0, &counts);
        let problems = if scheme.multiclass == Multiclass::OneVsOne || scheme.classes == 2 {
            let pair = |[positive, negative]: [Class; 2]| {
                let pair = [negative, positive].map(usize::from);
                let rows = if present.len() == 2 {
                    Cow::from(&train.rows)
                } else {
                    [&members[pair[1]][..], &members[pair[0]]].concat().into()
                };
                problem(Sides { positive, negative: Some(negative) }, rows, pair.map(|class| weights[class]))
            };
            present.iter().copied().array_combinations().map(pair).collect_vec()
        } else {
            // As in LIBLINEAR, a class's weight counts in its own machine alone. Balancing also keeps a rest of many
            // classes from outweighing it more than two to one, or the best linear machine would always say no.
            let boost =
                if scheme.class_weight == ClassWeight::Balanced { (present.len() - 1) as f32 / 2.0 } else { 1.0 };
            let against_rest = |&positive: &Class| {
                problem(
                    Sides { positive, negative: None },
                    Cow::from(&train.rows),
                    [1.0, boost * weights[usize::from(positive)]],
                )
            };
            present.iter().map(against_rest).collect_vec()
        };
        if let [only] = present[..] {
            let constant = Machine {
                sides: Sides { positive: only, negative: None },
                support: vec![],
                weights: vec![],
                bias: 1.0,
                converged: true,
            };
            return Ok(vec![vec![constant]; cs.len()]);
        }

        let (space, gap) = (train.space, self.gap);
        let paths: Vec<Vec<Machine>> = if problems
            .iter()
            .all(|problem| problem.rows.len() == all && !problem.suits_descent(space))
        {
            let mut smo = Smo::default();
            problems.iter().map(|problem| problem.by_kernel(&mut smo, &mut self.cache, cs)).try_collect()?
        } else {
            let solve = |smo: &mut Smo, problem: &Problem| match problem.suits_descent(space) {
                true => problem.by_descent(&space.rows, cs, gap),
                false => problem.by_kernel(
                    smo,
                    &mut RowCache::new(&Targets::new(space, problem.rows.to_vec()), problem.kernel, problem.progress),
                    cs,
                ),
            };
            problems.par_iter().map_init(Smo::default, solve).collect::<Result<_>>()?
        };
        let mut paths = paths.into_iter().map(Vec::into_iter).collect_vec();
        Ok(cs.iter().map(|_| paths.iter_mut().filter_map(Iterator::next).collect()).collect())
    }
}

/// One machine's rows.
struct Problem<'a> {
    sides: Sides,
    rows: Cow<'a, [usize]>,
    labels: &'a [Class],
    /// What C is multiplied by on the negative and the positive side.
    weights: [f32; 2],
    kernel: Kernel,
    solver: Solver,
    progress: &'a Progress,
}

impl Problem<'_> {
    fn is_positive(&self, row: usize) -> bool {
        self.labels[row] == self.sides.positive
    }

    fn suits_descent(&self, space: &Space) -> bool {
        self.kernel == Kernel::Linear && self.rows.len() > MAX_LINEAR_SMO_ROWS && !space.has_products()
    }

    fn by_descent(&self, rows: &Rows, cs: &[f64], gap: f64) -> Result<Vec<Machine>> {
        let mut solver = LinearSolver::new(rows, &self.rows, |row| self.is_positive(row));
        let fit = |c: &f64| {
            let converged = solver.fit(self.weights.map(|weight| c * f64::from(weight)), gap, self.progress)?;
            Ok(Machine {
                sides: self.sides,
                support: vec![],
                weights: solver.weights.clone(),
                bias: solver.intercept as f32,
                converged,
            })
        };
        cs.iter().map(fit).collect()
    }

    fn by_kernel(&self, smo: &mut Smo, cache: &mut RowCache, cs: &[f64]) -> Result<Vec<Machine>> {
        let factored = (self.solver == Solver::Linfa).then(|| Factored::new(&whole_kernel(cache, self.rows.len())));
        let (mut costs, mut checked) = (zeros(padded(self.rows.len())), vec![0.0; self.rows.len()]);
        let mut path: Vec<Machine> = Vec::new();
        let mut is_bound = true;
        for &c in cs {
            // Once no coefficient is held back by its cost, a higher cost gives the same machine.
            if !is_bound {
                path.extend(path.last().cloned());
                continue;
            }
            for (cost, &row) in costs.iter_mut().zip(self.rows.iter()) {
                *cost = c as f32 * if self.is_positive(row) { self.weights[1] } else { -self.weights[0] };
            }
            let fit = match &factored {
                None => smo.solve(&mut *cache, &costs),
                Some(factored) => {
                    let bias = factored.solve(&costs, &mut checked);
                    Fit { coefficients: &checked, bias: bias.unwrap_or(0.0), converged: bias.is_some() }
                }
            };
            self.progress.check()?;
            let coefficients = || self.rows.iter().copied().zip(fit.coefficients.iter().copied());
            is_bound = !fit.converged
                || coefficients().zip(costs.iter()).any(|((_, coefficient), cost)| coefficient / cost > 0.999);
            let support = coefficients().filter(|(_, coefficient)| *coefficient != 0.0).collect();
            path.push(Machine {
                sides: self.sides,
                support,
                weights: vec![],
                bias: fit.bias,
                converged: fit.converged,
            });
        }
        Ok(path)
    }
}

fn whole_kernel(cache: &RowCache, size: usize) -> Gram {
    let mut gram = Gram::new(size);
    gram.write(|values, stride| {
        values.chunks_exact_mut(stride).enumerate().for_each(|(row, out)| cache.compute(row, out))
    });
    gram
}

/// Rows to be scored by any number of machines.
pub struct Examinees<'a>(Vec<Targets<'a>>);

impl<'a> Examinees<'a> {
    pub fn new(space: &'a Space, rows: &[usize]) -> Self {
        Self(rows.chunks(SCORED_TOGETHER).map(|rows| Targets::new(space, rows.to_vec())).collect())
    }

    /// For each set of machines, a score per row and class: a margin, or with one-vs-one a number of votes.
    /// The machines' support vectors are rows of `from`.
    pub fn scores(
        &self,
        scheme: Scheme,
        kernel: Kernel,
        from: &Space,
        sets: &[Vec<Machine>],
        progress: &Progress,
    ) -> Result<Vec<Array2<f32>>> {
        let machines = sets.iter().flatten().collect_vec();
        // A support vector's kernel row is computed once, for all the machines that use it.
        let mut uses =
            vec![Vec::new(); if machines.iter().all(|machine| machine.support.is_empty()) { 0 } else { from.rows.len }];
        for (index, machine) in machines.iter().enumerate() {
            machine.support.iter().for_each(|&(row, coefficient)| uses[row].push((index, coefficient)));
        }
        let rows = self.0.iter().map(|targets| targets.rows.len()).sum();
        let start = if scheme.multiclass == Multiclass::OneVsOne { 0.0 } else { f32::NEG_INFINITY };
        let mut scores = vec![Array2::from_elem((rows, scheme.classes), start); sets.len()];
        for (chunk, targets) in self.0.iter().enumerate() {
            let stride = padded(targets.rows.len());
            let (mut sums, mut kernel_row) = (zeros(stride * machines.len()), zeros(stride));
            for (source, uses) in uses.iter().enumerate().filter(|(_, uses)| !uses.is_empty()) {
                progress.check()?;
                targets.kernel_row(kernel, from, source, &mut kernel_row);
                vectorised(
                    #[inline(always)]
                    || {
                        for &(index, coefficient) in uses {
                            add_scaled(&mut sums[index * stride..][..stride], coefficient, &kernel_row);
                        }
                    },
                );
            }
            let mut sums = sums.chunks_exact(stride);
            for (set, scores) in sets.iter().zip(&mut scores) {
                for (machine, sums) in set.iter().zip(&mut sums) {
                    for (at, (&row, sum)) in targets.rows.iter().zip(sums).enumerate() {
                        let linear = if machine.weights.is_empty() {
                            0.0
                        } else {
                            targets.space.rows.dot(row, &machine.weights) as f32
                        };
                        tally(
                            scores,
                            chunk * SCORED_TOGETHER + at,
                            scheme.multiclass,
                            machine.sides,
                            sum + linear + machine.bias,
                        );
                    }
                }
            }
        }
        Ok(scores)
    }
}

#[inline]
fn tally(scores: &mut Array2<f32>, row: usize, multiclass: Multiclass, sides: Sides, decision: f32) {
    let (positive, negative) = (usize::from(sides.positive), sides.negative.map(usize::from));
    match (multiclass, negative) {
        (Multiclass::OneVsOne, Some(negative)) => {
            scores[[row, if decision > 0.0 { positive } else { negative }]] += 1.0
        }
        (_, Some(negative)) => (scores[[row, positive]], scores[[row, negative]]) = (decision, -decision),
        (_, None) => scores[[row, positive]] = decision,
    }
}

/// The class with the highest score in each row. Ties go to the first.
pub fn winners(scores: ArrayView2<f32>) -> Vec<Class> {
    let winner = |row: ndarray::ArrayView1<f32>| {
        (1..row.len()).fold(0, |best, class| if row[class] > row[best] { class } else { best }) as Class
    };
    scores.outer_iter().map(winner).collect()
}
