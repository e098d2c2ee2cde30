//! Testing a growing study again and again, with 5% false discoveries in all.
//!
//! Each look gets a share of the 5%. By Bonferroni's inequality that holds however much the looks' data overlap, and
//! the shares are fixed in advance, so nobody need say how many looks there will be.

use crate::store::{Conclusion, Look};

const MOST_PERMUTATIONS: u64 = 99_999;

/// 0.05 × (4/(n + 3) − 4/(n + 4)), which sums to 0.05 over all n from 1.
pub fn threshold(look: u32) -> f64 {
    0.2 / ((f64::from(look) + 3.0) * (f64::from(look) + 4.0))
}

/// Enough shuffles for the smallest p-value to be half of the threshold.
pub(super) fn permutations_for(look: u32) -> u64 {
    (((2.0 / threshold(look)).round() as u64) - 1).min(MOST_PERMUTATIONS)
}

/// `smallest_p` is the least that the test could have given.
pub(super) fn judge(number: u32, p_value: f64, smallest_p: Option<f64>) -> Look {
    let threshold = threshold(number);
    let conclusion = match smallest_p {
        _ if p_value <= threshold => Conclusion::AboveChance,
        Some(smallest) if smallest > threshold && p_value < 0.05 => Conclusion::NotTested,
        _ => Conclusion::NoEvidence,
    };
    Look { number, p_value, threshold, conclusion }
}
