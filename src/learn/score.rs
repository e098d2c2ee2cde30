//! Accuracy, its interval, and the confusion matrix.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use utoipa::ToSchema;

use super::{Class, Factor, Study};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Confusion {
    pub classes: Vec<String>,
    /// Rows are the truth, and columns the prediction.
    pub counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub fn new(classes: &[String], truth: &[Class], predicted: &[Class]) -> Self {
        let mut counts = vec![vec![0; classes.len()]; classes.len()];
        truth.iter().zip(predicted).for_each(|(&truth, &guess)| counts[usize::from(truth)][usize::from(guess)] += 1);
        Self { classes: classes.to_vec(), counts }
    }

    pub fn recall(&self, class: usize) -> Option<f64> {
        share(self.counts[class][class], self.counts[class].iter().sum())
    }

    pub fn precision(&self, class: usize) -> Option<f64> {
        share(self.counts[class][class], self.counts.iter().map(|row| row[class]).sum())
    }
}

/// None where the whole is zero.
pub fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

pub fn right(truth: &[Class], predicted: &[Class]) -> usize {
    truth.iter().zip(predicted).filter(|(truth, guess)| truth == guess).count()
}

pub fn accuracy(truth: &[Class], predicted: &[Class]) -> f64 {
    right(truth, predicted) as f64 / truth.len() as f64
}

/// The mean recall of the classes that occur.
pub fn balanced_accuracy(truth: &[Class], predicted: &[Class]) -> f64 {
    let mut tallies = vec![(0, 0); truth.iter().max().map_or(0, |&last| usize::from(last) + 1)];
    for (truth, guess) in truth.iter().zip(predicted) {
        let (right, all) = &mut tallies[usize::from(*truth)];
        (*right, *all) = (*right + usize::from(truth == guess), *all + 1);
    }
    let recalls: Vec<f64> = tallies.into_iter().filter_map(|(right, all)| share(right, all)).collect();
    recalls.iter().sum::<f64>() / recalls.len() as f64
}

/// A 95% interval for a cross-validated accuracy.
pub fn interval(study: &Study, predicted: &[Class]) -> [f64; 2] {
    let right: Vec<bool> = study.labels.iter().zip(predicted).map(|(truth, guess)| truth == guess).collect();
    let sampled: Vec<&Factor> = std::iter::once(&study.groups).chain(study.crossed_stimuli()).collect();
    interval_of_share(&right, &sampled)
}

/// Wilson's interval for the share of cross-validated `hits`, on as many independent rows as they are worth.
///
/// The variance comes from leaving out each level of the `sampled` factors in turn. It is then doubled: every
/// group is tested on the others and also trains their models, so each chance likeness counts twice.
pub fn interval_of_share(hits: &[impl Copy + Into<f64>], sampled: &[&Factor]) -> [f64; 2] {
    /// With no errors the spread between groups is unknown, and a group counts as no more rows than this.
    const ROWS_PER_FLAWLESS_GROUP: f64 = 5.0;
    let rows = hits.len() as f64;
    let total: f64 = hits.iter().map(|&hit| hit.into()).sum();
    let p = total / rows;
    let jackknife = |factor: &&Factor| {
        let without = |members: &Vec<usize>| {
            (total - members.iter().map(|&row| hits[row].into()).sum::<f64>()) / (rows - members.len() as f64).max(1.0)
        };
        let levels = factor.levels as f64;
        (levels - 1.0) / levels * factor.members().iter().map(|members| (without(members) - p).powi(2)).sum::<f64>()
    };
    let levels = sampled.iter().map(|factor| factor.levels).min().unwrap_or(hits.len()) as f64;
    let variance = 2.0 * sampled.iter().map(jackknife).sum::<f64>().max(p * (1.0 - p) / rows);
    let worth =
        if variance > 0.0 { p * (1.0 - p) / variance } else { (rows / 2.0).min(levels * ROWS_PER_FLAWLESS_GROUP) };

    let t = StudentsT::new(0.0, 1.0, (levels - 1.0).clamp(1.0, 1000.0)).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
    let pull = t * t / worth;
    let centre = (p + pull / 2.0) / (1.0 + pull);
    let reach = (pull * p * (1.0 - p) + pull * pull / 4.0).sqrt() / (1.0 + pull);
    [(centre - reach).clamp(0.0, p), (centre + reach).clamp(p, 1.0)]
}
