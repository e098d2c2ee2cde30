//! Multiclass SVMs on a kernel matrix: a machine for each pair of classes, and a vote, by LIBSVM's rules.

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Class;
use super::gram::{Aligned, Gram, dot, padded, weighted_sum, zeros};
use super::lanes::LANES;
use super::reference::Factored;
use super::smo::{Fit, SIDE_BY_SIDE, Smo};
use super::splits::{Task, class_counts};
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
fn winner<'a>(votes: impl IntoIterator<Item = &'a u16>) -> Class {
    votes.into_iter().position_min_by_key(|votes| std::cmp::Reverse(*votes)).unwrap_or(0) as Class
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
    ballots: Vec<Ballot>,
    /// The fits so far that stopped at the limit of steps.
    pub unconverged: usize,
}

#[derive(Debug, Clone)]
struct Pair {
    classes: [Class; 2],
    rows: Vec<usize>,
    /// 1 for a row of the first class, and -1 for the second.
    signs: Vec<f32>,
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
        let pair = |classes| Pair { classes, rows: Vec::new(), signs: Vec::new(), gram: Gram::new(0), factored: None };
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
            ballots: Vec::new(),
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
            pair.signs.clear();
            pair.signs.extend(pair.rows.iter().map(|&row| if labels[row] == pair.classes[0] { 1.0 } else { -1.0 }));
            let own = if self.classes == 2 { gram } else { &pair.gram };
            pair.factored = (self.solver == Solver::Linfa).then(|| Factored::new(own));
        }
        Prepared { workspace: self, gram, labels }
    }
}

impl Prepared<'_, '_> {
    /// For each task, fits to its training rows and gives the class of each of its test rows.
    pub fn predict(&mut self, c: f64, tasks: &[Task]) -> Vec<Vec<Class>> {
        // Large problems would push each other out of the fastest cache.
        let together = (1200 * self.workspace.classes / self.gram.size().max(1)).clamp(1, SIDE_BY_SIDE);
        tasks.chunks(together).flat_map(|tasks| self.predict_together(c, tasks)).collect()
    }

    fn predict_together(&mut self, c: f64, tasks: &[Task]) -> Vec<Vec<Class>> {
        let (gram, classes) = (self.gram, self.workspace.classes);
        let mut ballots = std::mem::take(&mut self.workspace.ballots);
        ballots.resize_with(SIDE_BY_SIDE, Ballot::default);
        ballots.iter_mut().zip(tasks).for_each(|(ballot, task)| ballot.open(gram, task.test, classes));
        let counts = self.fit_pairs(c, tasks, |task, pair, fit| ballots[task].cast(gram, tasks[task].test, pair, fit));
        let answers = izip!(&ballots, tasks, counts).map(|(ballot, task, counts)| {
            match counts.iter().positions(|count| *count > 0).exactly_one() {
                Ok(only) => vec![only as Class; task.test.len()],
                Err(_) => (0..task.test.len()).map(|row| ballot.winner(row)).collect(),
            }
        });
        let answers = answers.collect();
        self.workspace.ballots = ballots;
        answers
    }

    /// Fits to all rows.
    pub fn model(&mut self, c: f64) -> Model {
        let mut machines = Vec::new();
        self.fit_pairs(c, &[Task { train: &vec![true; self.labels.len()], test: &[] }], |_, pair, fit| {
            let support = pair.rows.iter().copied().zip(fit.coefficients.iter().copied());
            let support = support.filter(|(_, coefficient)| *coefficient != 0.0).collect();
            machines.push(Machine { classes: pair.classes, support, bias: fit.bias });
        });
        Model { classes: self.workspace.classes, machines }
    }

    /// Hands `use_fit` each task's fit to each pair of classes that it has. Gives each task's counts of classes.
    fn fit_pairs(&mut self, c: f64, tasks: &[Task], mut use_fit: impl FnMut(usize, &Pair, Fit)) -> Vec<Vec<usize>> {
        let OneVsOne { progress, classes, class_weight, pairs, smo, costs, checked, unconverged, .. } =
            &mut *self.workspace;
        let counts = tasks.iter().map(|task| class_counts(self.labels, *classes, task.train)).collect_vec();
        let row_costs = |(task, counts): (&Task, &Vec<usize>)| {
            let of_class = class_weight.costs(c, counts);
            self.labels
                .iter()
                .zip(task.train)
                .map(|(&class, &trains)| f32::from(trains) * of_class[usize::from(class)])
                .collect_vec()
        };
        let row_costs = tasks.iter().zip(&counts).map(row_costs).collect_vec();
        for pair in pairs.iter().take_while(|_| progress.check().is_ok()) {
            let has_both = |task: &usize| pair.classes.iter().all(|&class| counts[*task][usize::from(class)] > 0);
            let (present, length) = ((0..tasks.len()).filter(has_both), padded(pair.rows.len()));
            costs.resize(present.clone().count() * length, 0.0);
            for (costs, task) in costs.chunks_exact_mut(length.max(1)).zip(present.clone()) {
                let of_row = &row_costs[task];
                izip!(&mut *costs, &pair.rows, &pair.signs).for_each(|(cost, &row, sign)| *cost = sign * of_row[row]);
                costs[pair.rows.len()..].fill(0.0);
            }
            let mut hand_over = |(task, fit): (usize, Fit)| {
                *unconverged += usize::from(!fit.converged);
                use_fit(task, pair, fit);
            };
            match &pair.factored {
                _ if costs.is_empty() => {}
                None => present
                    .zip(smo.solve_together(if *classes == 2 { self.gram } else { &pair.gram }, costs))
                    .for_each(hand_over),
                Some(factored) => {
                    checked.resize(length, 0.0);
                    for (task, costs) in present.zip(costs.chunks_exact(length)) {
                        let bias = factored.solve(costs, checked);
                        hand_over((
                            task,
                            Fit { coefficients: checked, bias: bias.unwrap_or(0.0), converged: bias.is_some() },
                        ));
                    }
                }
            }
        }
        counts
    }
}

/// The votes on one task's test rows.
///
/// Decisions are products of kernel and coefficients. A held-out row's residual would be quicker to read, but its
/// rounding gives away the row's label.
#[derive(Debug, Clone, Default)]
struct Ballot {
    /// The padded number of test rows.
    width: usize,
    /// By class and test row.
    votes: Vec<u16>,
    /// With several machines, every row's kernel with the test rows, in runs of [`LANES`] test rows.
    columns: Vec<[f32; LANES]>,
}

impl Ballot {
    fn open(&mut self, gram: &Gram, test: &[usize], classes: usize) {
        self.width = padded(test.len());
        self.votes.clear();
        self.votes.resize(classes * self.width, 0);
        self.columns.resize(if classes > 2 { self.width / LANES * gram.size() } else { 0 }, [0.0; LANES]);
        for (columns, test) in self.columns.chunks_exact_mut(gram.size()).zip(test.chunks(LANES)) {
            for (lane, &row) in test.iter().enumerate() {
                columns.iter_mut().zip(gram.row(row)).for_each(|(column, value)| column[lane] = *value);
            }
        }
    }

    fn cast(&mut self, gram: &Gram, test: &[usize], pair: &Pair, fit: Fit) {
        let [first, second] = pair.classes.map(|class| usize::from(class) * self.width);
        if self.columns.is_empty() {
            for (at, &row) in test.iter().enumerate() {
                self.votes[at + if dot(fit.coefficients, gram.row(row)) + fit.bias > 0.0 { first } else { second }] +=
                    1;
            }
            return;
        }
        for (columns, start) in self.columns.chunks_exact(gram.size()).zip((0..).step_by(LANES)) {
            let wins = weighted_sum(columns, &pair.rows, fit.coefficients).map(|sum| u16::from(sum + fit.bias > 0.0));
            self.votes[first + start..][..LANES].iter_mut().zip(wins).for_each(|(votes, wins)| *votes += wins);
            self.votes[second + start..][..LANES].iter_mut().zip(wins).for_each(|(votes, wins)| *votes += 1 - wins);
        }
    }

    fn winner(&self, row: usize) -> Class {
        winner(self.votes[row..].iter().step_by(self.width))
    }
}
