//! Multiclass SVMs on a kernel matrix: a machine for each pair of classes, and a vote, by LIBSVM's rules.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Class;
use super::gram::{Aligned, Gram, add_scaled, dot, padded, vectorised, zeros};
use super::reference::Factored;
use super::smo::{Fit, Smo};
use super::splits::class_counts;
use crate::progress::Progress;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeight {
    /// Each class carries the same total cost.
    #[default]
    Balanced,
    None,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Solver {
    #[default]
    Scanlab,
    /// An independent check, for small data.
    Linfa,
}

impl ClassWeight {
    /// The cost of each class, given its number of training rows.
    pub fn costs(self, c: f64, counts: &[usize]) -> Vec<f32> {
        let mean = counts.iter().sum::<usize>() as f64 / counts.iter().filter(|count| **count > 0).count() as f64;
        let weight = |count: usize| if self == Self::Balanced { mean / count.max(1) as f64 } else { 1.0 };
        counts.iter().map(|&count| (c * weight(count)) as f32).collect()
    }
}

/// Fitted machines, which need only a new row's kernel with the training rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    pub classes: usize,
    pub machines: Vec<Machine>,
}

/// A decision above zero votes for the first class.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Machine {
    pub classes: [Class; 2],
    /// Training rows and their coefficients.
    pub support: Vec<(usize, f32)>,
    pub bias: f32,
}

impl Machine {
    pub fn decision(&self, kernel_row: &[f32]) -> f32 {
        self.support.iter().map(|&(row, coefficient)| coefficient * kernel_row[row]).sum::<f32>() + self.bias
    }
}

impl Model {
    /// The winning class, and its least margin over any other.
    pub fn predict(&self, kernel_row: &[f32]) -> (Class, f32) {
        let (mut votes, mut margins) = (vec![0; self.classes], vec![f32::MAX; self.classes]);
        for machine in &self.machines {
            let (decision, [first, second]) = (machine.decision(kernel_row), machine.classes.map(usize::from));
            votes[if decision > 0.0 { first } else { second }] += 1;
            (margins[first], margins[second]) = (margins[first].min(decision), margins[second].min(-decision));
        }
        let class = winner(&votes);
        (class, margins[usize::from(class)])
    }
}

/// Tied votes go to the first class.
fn winner(votes: &[u16]) -> Class {
    (0..votes.len()).rev().max_by_key(|&class| votes[class]).unwrap_or(0) as Class
}

/// Memory for any number of fits, to any number of kernels.
#[derive(Debug, Clone)]
pub struct OneVsOne<'p> {
    /// Once it is cancelled, fits are skipped and their answers mean nothing.
    progress: &'p Progress,
    classes: usize,
    class_weight: ClassWeight,
    solver: Solver,
    pairs: Vec<Pair>,
    smo: Smo,
    costs: Aligned,
    /// linfa's coefficients.
    checked: Aligned,
    /// The fits so far that stopped at the limit of steps.
    pub unconverged: usize,
}

#[derive(Debug, Clone)]
struct Pair {
    classes: [Class; 2],
    rows: Vec<usize>,
    /// The kernel among `rows`. With two classes that is the whole kernel, which is used in place.
    gram: Gram,
    factored: Option<Factored>,
}

/// A kernel and labels, ready to be fitted under any mask of training rows.
pub struct Prepared<'a, 'p> {
    workspace: &'a mut OneVsOne<'p>,
    gram: &'a Gram,
    labels: &'a [Class],
}

impl<'p> OneVsOne<'p> {
    pub fn new(classes: usize, class_weight: ClassWeight, solver: Solver, progress: &'p Progress) -> Self {
        let pair = |classes| Pair { classes, rows: Vec::new(), gram: Gram::new(0), factored: None };
        let pairs = (0..classes as Class).array_combinations().map(pair).collect();
        Self {
            progress,
            classes,
            class_weight,
            solver,
            pairs,
            smo: Smo::default(),
            costs: zeros(0),
            checked: zeros(0),
            unconverged: 0,
        }
    }

    pub fn prepare<'a>(&'a mut self, gram: &'a Gram, labels: &'a [Class]) -> Prepared<'a, 'p> {
        let mut members = vec![Vec::new(); self.classes];
        labels.iter().enumerate().for_each(|(row, &class)| members[usize::from(class)].push(row));
        for pair in &mut self.pairs {
            pair.rows.clear();
            if self.classes == 2 {
                pair.rows.extend(0..labels.len());
            } else {
                pair.classes.iter().for_each(|&class| pair.rows.extend(&members[usize::from(class)]));
                pair.gram.gather(gram, &pair.rows);
            }
            let own = if self.classes == 2 { gram } else { &pair.gram };
            pair.factored = (self.solver == Solver::Linfa).then(|| Factored::new(own));
        }
        Prepared { workspace: self, gram, labels }
    }
}

impl Prepared<'_, '_> {
    /// Fits to the rows in `train`, and gives the class of each row in `test`.
    pub fn predict(&mut self, c: f64, train: &[bool], test: &[usize]) -> Vec<Class> {
        let (gram, classes) = (self.gram, self.workspace.classes);
        let mut votes = vec![0_u16; test.len() * classes];
        let mut sums = zeros(if classes == 2 { 0 } else { padded(gram.size()) });
        let counts = self.fit_pairs(c, train, |pair, fit| {
            // A held-out row's residual would be quicker to read, but its rounding gives away the row's label.
            if classes > 2 {
                vectorised(
                    #[inline(always)]
                    || {
                        sums.fill(0.0);
                        for (&row, &coefficient) in pair.rows.iter().zip(fit.coefficients) {
                            add_scaled(&mut sums, coefficient, gram.row(row));
                        }
                    },
                );
            }
            for (votes, &row) in votes.chunks_exact_mut(classes).zip(test) {
                let sum = if classes > 2 { sums[row] } else { dot(fit.coefficients, gram.row(row)) };
                votes[usize::from(pair.classes[usize::from(sum + fit.bias <= 0.0)])] += 1;
            }
        });
        match counts.iter().positions(|count| *count > 0).exactly_one() {
            Ok(only) => vec![only as Class; test.len()],
            Err(_) => votes.chunks_exact(classes).map(winner).collect(),
        }
    }

    /// Fits to all rows.
    pub fn model(&mut self, c: f64) -> Model {
        let mut machines = Vec::new();
        self.fit_pairs(c, &vec![true; self.labels.len()], |pair, fit| {
            let support = pair
                .rows
                .iter()
                .copied()
                .zip(fit.coefficients.iter().copied())
                .filter(|(_, coefficient)| *coefficient != 0.0);
            machines.push(Machine { classes: pair.classes, support: support.collect(), bias: fit.bias });
        });
        Model { classes: self.workspace.classes, machines }
    }

    /// Hands each pair's fit to `use_fit`, skipping classes with no training rows. Gives the classes' counts.
    fn fit_pairs(&mut self, c: f64, train: &[bool], mut use_fit: impl FnMut(&Pair, Fit)) -> Vec<usize> {
        let OneVsOne { progress, classes, class_weight, pairs, smo, costs, checked, unconverged, .. } =
            &mut *self.workspace;
        let counts = class_counts(self.labels, *classes, train);
        let class_costs = class_weight.costs(c, &counts);
        for pair in pairs.iter().filter(|pair| pair.classes.iter().all(|&class| counts[usize::from(class)] > 0)) {
            if progress.check().is_err() {
                break;
            }
            let [first, second] = pair.classes.map(|class| class_costs[usize::from(class)]);
            let by_side = [0.0, 0.0, -second, first];
            costs.resize(padded(pair.rows.len()), 0.0);
            costs[pair.rows.len()..].fill(0.0);
            for (cost, &row) in costs.iter_mut().zip(&pair.rows) {
                *cost = by_side[2 * usize::from(train[row]) + usize::from(self.labels[row] == pair.classes[0])];
            }
            let fit = match &pair.factored {
                None => smo.solve(if *classes == 2 { self.gram } else { &pair.gram }, costs),
                Some(factored) => {
                    checked.resize(costs.len(), 0.0);
                    let bias = factored.solve(costs, checked);
                    Fit { coefficients: checked, bias: bias.unwrap_or(0.0), converged: bias.is_some() }
                }
            };
            *unconverged += usize::from(!fit.converged);
            use_fit(pair, fit);
        }
        counts
    }
}
