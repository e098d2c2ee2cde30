//! A linear SVM by dual coordinate descent (Hsieh et al., 2008), in time proportional to the data.
//!
//! That method has no intercept. Here the intercept is the multiplier of an augmented Lagrangian for
//! the constraint that SMO keeps exactly, so both solvers find the same machine.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::error::Result;
use crate::learn::design::Rows;
use crate::progress::Progress;

/// Its work is capped at this many passes over all the rows.
const MAX_PASSES: usize = 1000;
/// Rows are shuffled once, and after that only runs of this many are, so that memory is read mostly in order.
const RUN: usize = 32;
const SET_ASIDE: u32 = u32::MAX;

/// One two-class problem. Each fit starts from the last, so costs should come in rising order.
pub struct LinearSolver {
    rows: Rows,
    /// One for each row.
    members: Vec<Member>,
    pub weights: Vec<f64>,
    pub intercept: f64,
    /// How far the intercept follows a change in one row's coefficient.
    stiffness: f64,
    /// The signed sum of the coefficients, which is zero at the optimum.
    imbalance: f64,
    random: Xoshiro256PlusPlus,
}

struct Member {
    positive: bool,
    squared_length: f32,
    alpha: f64,
}

impl Member {
    fn sign(&self) -> f64 {
        if self.positive { 1.0 } else { -1.0 }
    }
}

impl LinearSolver {
    /// The problem of the `listed` rows.
    pub fn new(rows: &Rows, listed: &[usize], is_positive: impl Fn(usize) -> bool) -> Self {
        let (mut random, mut listed) = (Xoshiro256PlusPlus::seed_from_u64(0), listed.to_vec());
        listed.shuffle(&mut random);
        let rows = rows.select(&listed);
        let member = |(own, &row)| Member {
            positive: is_positive(row),
            squared_length: rows.squared_length(own) as f32,
            alpha: 0.0,
        };
        let members: Vec<Member> = listed.iter().enumerate().map(member).collect();
        let typical = members.iter().map(|member| f64::from(member.squared_length)).sum::<f64>() / members.len() as f64;
        let stiffness = if typical > 0.0 { typical / 10.0 } else { 1.0 };
        Self { weights: vec![0.0; rows.width()], rows, members, intercept: 0.0, stiffness, imbalance: 0.0, random }
    }

    /// Fits with the costs of the negative and the positive class, and says whether the objective came within the
    /// share `gap` of the best possible.
    pub fn fit(&mut self, costs: [f64; 2], gap: f64, progress: &Progress) -> Result<bool> {
        let all = self.members.len();
        let mut budget = MAX_PASSES * all;
        let mut tolerance = 0.3;
        loop {
            let (mut active, mut worst) = (Vec::from_iter(0..all as u32), f64::INFINITY);
            // Rows that were set aside are looked at again after a while, even if the others have not settled.
            let pause = budget.saturating_sub(10 * all);
            while worst > tolerance && !active.is_empty() && budget > pause {
                budget = budget.saturating_sub(active.len() + 16);
                worst = self.pass(&mut active, worst, costs, progress)?;
                self.intercept += self.stiffness * self.imbalance;
            }
            let converged = self.relative_gap(costs) <= gap;
            budget = budget.saturating_sub(all);
            if converged || budget == 0 {
                return Ok(converged);
            }
            if worst <= tolerance {
                tolerance /= 2.0;
            }
        }
    }

    /// Updates the `active` rows, and sets aside those held at a bound by a gradient beyond `slack`. Gives the
    /// largest violation.
    fn pass(&mut self, active: &mut Vec<u32>, slack: f64, costs: [f64; 2], progress: &Progress) -> Result<f64> {
        // Few rows fit in the processor's cache in any order.
        let run = (active.len() / 256).clamp(1, RUN);
        let (mut runs, mut worst) = (Vec::from_iter(active.chunks_mut(run)), 0.0_f64);
        runs.shuffle(&mut self.random);
        for run in runs {
            progress.check()?;
            for entry in run {
                let row = *entry as usize;
                let member = &mut self.members[row];
                let cost = costs[usize::from(member.positive)];
                let gradient = member.sign() * (self.rows.dot(row, &self.weights) + self.intercept) - 1.0;
                if (member.alpha == 0.0 && gradient >= 0.0) || (member.alpha == cost && gradient <= 0.0) {
                    *entry = if gradient.abs() > slack { SET_ASIDE } else { *entry };
                    continue;
                }
                worst = worst.max(gradient.abs());
                let alpha =
                    (member.alpha - gradient / (f64::from(member.squared_length) + self.stiffness)).clamp(0.0, cost);
                let change = member.sign() * (alpha - std::mem::replace(&mut member.alpha, alpha));
                self.rows.add_to(row, change, &mut self.weights);
                self.intercept += self.stiffness * change;
                self.imbalance += change;
            }
        }
        active.retain(|&entry| entry != SET_ASIDE);
        Ok(worst.max((self.stiffness * self.imbalance).abs()))
    }

    /// The gap between the primal and the dual objective, as a share of the primal.
    fn relative_gap(&self, costs: [f64; 2]) -> f64 {
        let penalty = self.weights.iter().map(|weight| weight * weight).sum::<f64>() / 2.0;
        let (mut primal, mut dual) = (penalty, -penalty - self.intercept * self.imbalance);
        for (row, member) in self.members.iter().enumerate() {
            let margin = member.sign() * (self.rows.dot(row, &self.weights) + self.intercept);
            primal += costs[usize::from(member.positive)] * (1.0 - margin).max(0.0);
            dual += member.alpha;
        }
        (primal - dual + self.imbalance.abs()) / primal
    }
}
