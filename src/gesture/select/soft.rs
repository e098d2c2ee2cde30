//! The soft error: the share of a gesture's votes that comes from other classes.
//!
//! A prototype's vote is its gap to the power −12, so only ratios of gaps count, and one power serves
//! every recognizer.

use crate::learn::lanes::Lanes;

/// Gaps are held between these two, so that neither a copy nor a failed match outweighs all else.
pub const CLOSEST: Lanes = Lanes::splat(1e-3);
pub const FARTHEST: Lanes = Lanes::splat(2.0);

/// Midway between them, which keeps the twelfth power inside the range of a float.
const UNIT: Lanes = Lanes::splat(0.045);

#[inline(always)]
pub fn clamp(gaps: Lanes) -> Lanes {
    gaps.min(FARTHEST).max(CLOSEST)
}

/// The reciprocal of a vote.
#[inline(always)]
pub fn weakness(gaps: Lanes) -> Lanes {
    let ratio = clamp(gaps) * (Lanes::splat(1.0) / UNIT);
    let cube = ratio * ratio * ratio;
    let sixth = cube * cube;
    sixth * sixth
}

#[inline(always)]
pub fn vote(gaps: Lanes) -> Lanes {
    Lanes::splat(1.0) / weakness(gaps)
}
