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

/// The solver stops once its objective is within this share of the best possible.
const GAP: f64 = 1e-3;
/// Its work is capped at this many passes over all the rows.
const MAX_PASSES: usize = 400;
const ROWS_PER_CHECK: usize = 1 << 14;

/// One two-class problem. Each fit starts from the last, so costs should come in rising order.
pub struct LinearSolver<'a> {
    rows: &'a Rows,
    members: Vec<Member>,
    pub weights: Vec<f64>,
    pub intercept: f64,
    /// How far the intercept follows a change in one row's coefficient.
    stiffness: f64,
    /// The signed sum of the coefficients, which is zero at the optimum.
    imbalance: f64,
    rng: Xoshiro256PlusPlus,
}

#[derive(Clone, Copy)]
struct Member {
    row: u32,
    positive: bool,
    squared_length: f32,
    alpha: f64,
}

impl Member {
    fn sign(&self) -> f64 {
        if self.positive { 1.0 } else { -1.0 }
    }
}

impl<'a> LinearSolver<'a> {
    /// `members` are the problem's rows, each with whether it is of the positive class.
    pub fn new(rows: &'a Rows, members: impl Iterator<Item = (usize, bool)>) -> Self {
        let member = |(row, positive)| Member {
            row: row as u32,
            positive,
            squared_length: rows.squared_length(row) as f32,
            alpha: 0.0,
        };
        let members: Vec<Member> = members.map(member).collect();
        let typical = members.iter().map(|member| f64::from(member.squared_length)).sum::<f64>() / members.len() as f64;
        let stiffness = if typical > 0.0 { typical / 10.0 } else { 1.0 };
        let rng = Xoshiro256PlusPlus::seed_from_u64(0);
        Self { rows, members, weights: vec![0.0; rows.width()], intercept: 0.0, stiffness, imbalance: 0.0, rng }
    }

    /// Fits with the costs of the negative and the positive class, and says whether it converged.
    pub fn fit(&mut self, costs: [f64; 2], progress: &Progress) -> Result<bool> {
        let all = self.members.len();
        let mut budget = MAX_PASSES * all;
        let mut tolerance = 0.3;
        loop {
            let (mut active, mut worst) = (all, f64::INFINITY);
            // Rows that were set aside are looked at again after a while, even if the others have not settled.
            let pause = budget.saturating_sub(10 * all);
            while worst > tolerance && active > 0 && budget > pause {
                budget = budget.saturating_sub(active + 16);
                (active, worst) = self.pass(active, worst, costs, progress)?;
                self.intercept += self.stiffness * self.imbalance;
            }
            let converged = self.relative_gap(costs) <= GAP;
            budget = budget.saturating_sub(all);
            if converged || budget == 0 {
                return Ok(converged);
            }
            if worst <= tolerance {
                tolerance /= 2.0;
            }
        }
    }

    /// Updates the first `active` members in random order, and sets aside those held at a bound by a
    /// gradient beyond `slack`. Returns how many remain, and the largest violation.
    fn pass(&mut self, active: usize, slack: f64, costs: [f64; 2], progress: &Progress) -> Result<(usize, f64)> {
        self.members[..active].shuffle(&mut self.rng);
        let (mut kept, mut worst) = (0, 0.0_f64);
        for at in 0..active {
            if at % ROWS_PER_CHECK == 0 {
                progress.check()?;
            }
            let member = &mut self.members[at];
            let (row, cost) = (member.row as usize, costs[usize::from(member.positive)]);
            let gradient = member.sign() * (self.rows.dot(row, &self.weights) + self.intercept) - 1.0;
            if (member.alpha == 0.0 && gradient >= 0.0) || (member.alpha == cost && gradient <= 0.0) {
                if gradient.abs() > slack {
                    continue;
                }
            } else {
                worst = worst.max(gradient.abs());
                let alpha =
                    (member.alpha - gradient / (f64::from(member.squared_length) + self.stiffness)).clamp(0.0, cost);
                let change = member.sign() * (alpha - std::mem::replace(&mut member.alpha, alpha));
                self.rows.add_to(row, change, &mut self.weights);
                self.intercept += self.stiffness * change;
                self.imbalance += change;
            }
            self.members.swap(kept, at);
            kept += 1;
        }
        Ok((kept, worst.max((self.stiffness * self.imbalance).abs())))
    }

    /// The gap between the primal and the dual objective, as a share of the primal.
    fn relative_gap(&self, costs: [f64; 2]) -> f64 {
        let penalty = self.weights.iter().map(|weight| weight * weight).sum::<f64>() / 2.0;
        let (mut primal, mut dual) = (penalty, -penalty - self.intercept * self.imbalance);
        for member in &self.members {
            let margin = member.sign() * (self.rows.dot(member.row as usize, &self.weights) + self.intercept);
            primal += costs[usize::from(member.positive)] * (1.0 - margin).max(0.0);
            dual += member.alpha;
        }
        (primal - dual + self.imbalance.abs()) / primal
    }
}
