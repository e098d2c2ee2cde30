//! The two-class SVM solver: sequential minimal optimisation with second-order working-set selection
//! (Fan, Chen and Lin 2005), as in LIBSVM, but in single precision with vector lanes across the rows.
//!
//! It works with signed coefficients β = yα. A row's residual is y - Σ βK, and at the optimum no row whose β can
//! rise has a residual much above that of a row whose β can fall.

use arrayvec::ArrayVec;
use itertools::izip;
use pulp::{Arch, Simd, WithSimd};

use super::gram::{Aligned, Gram, padded, zeros};
use super::lanes::LANES;

pub const SIDE_BY_SIDE: usize = 5;
/// LIBSVM's default.
const TOLERANCE: f32 = 1e-3;
const LEAST_CURVATURE: f32 = 1e-12;
/// Keeps a row out of a maximum. Not infinity, which a position in its low bits would turn into NaN.
const BARRED: f32 = -1e30;
/// A position within a block of this many rows rides in a score's low bits, so one maximum finds both.
const BLOCK: usize = 1024;
const LANE_NUMBERS: [u32; LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// A source of kernel rows, padded with zeros to a multiple of [`LANES`].
pub trait KernelRows {
    fn diagonal(&self) -> &[f32];

    /// One of the two rows loaded last.
    fn row(&self, i: usize) -> &[f32];

    /// Makes row `i` available.
    #[inline(always)]
    fn load(&mut self, _i: usize) {}

    /// Asked at each step. True ends the fit, unconverged.
    #[inline(always)]
    fn interrupted(&self) -> bool {
        false
    }
}

/// The solver's memory, which serves fit after fit.
#[derive(Debug, Clone)]
pub struct Smo {
    arch: Arch,
    coefficients: Aligned,
    /// Residuals, and two kinds of bars, for each problem.
    state: Aligned,
}

/// A row's decision is its kernel row times the coefficients, plus the bias.
#[derive(Debug, Clone, Copy)]
pub struct Fit<'a> {
    pub coefficients: &'a [f32],
    pub bias: f32,
    pub converged: bool,
}

impl Default for Smo {
    fn default() -> Self {
        Self { arch: Arch::new(), coefficients: zeros(0), state: zeros(0) }
    }
}

impl Smo {
    /// `costs` is padded like a row: C for a positive row, -C for a negative one, and 0 for one that is held out.
    pub fn solve(&mut self, kernel: impl KernelRows, costs: &[f32]) -> Fit<'_> {
        let [(bias, converged)] = self.run(kernel, costs);
        Fit { coefficients: &self.coefficients, bias, converged }
    }

    /// Solves up to [`SIDE_BY_SIDE`] problems on one kernel, whose costs stand end to end. A step is a chain of
    /// operations that each wait for the last, so small problems go faster taking turns. The answers are the same.
    pub fn solve_together(&mut self, kernel: &Gram, costs: &[f32]) -> impl Iterator<Item = Fit<'_>> {
        let endings: [_; SIDE_BY_SIDE] = self.run(kernel, costs);
        let each = self.coefficients.chunks_exact(padded(kernel.size())).zip(endings);
        each.map(|(coefficients, (bias, converged))| Fit { coefficients, bias, converged })
    }

    fn run<const MOST: usize>(&mut self, kernel: impl KernelRows, costs: &[f32]) -> [(f32, bool); MOST] {
        self.coefficients.resize(costs.len(), 0.0);
        self.state.resize(3 * costs.len(), 0.0);
        self.arch.dispatch(Problems { kernel, costs, coefficients: &mut self.coefficients, state: &mut self.state })
    }
}

struct Problems<'a, K, const MOST: usize> {
    kernel: K,
    costs: &'a [f32],
    coefficients: &'a mut [f32],
    state: &'a mut [f32],
}

struct Problem<'a> {
    costs: &'a [f32],
    coefficients: &'a mut [f32],
    residuals: &'a mut [f32],
    /// Zero where β can rise, and otherwise [`BARRED`].
    rise_bars: &'a mut [f32],
    fall_bars: &'a mut [f32],
    /// The rows to raise and to lower, and by how much.
    pair: (usize, usize),
    step: f32,
    /// Its place among the problems.
    number: usize,
}

impl<K: KernelRows, const MOST: usize> WithSimd for Problems<'_, K, MOST> {
    type Output = [(f32, bool); MOST];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { mut kernel, costs, coefficients, state } = self;
        let length = if MOST == 1 { costs.len() } else { kernel.diagonal().len() };
        let mut open = ArrayVec::<Problem, MOST>::new();
        for (costs, coefficients, state) in
            izip!(costs.chunks(length), coefficients.chunks_mut(length), state.chunks_mut(3 * length))
        {
            let (residuals, bars) = state.split_at_mut(length);
            let (rise_bars, fall_bars) = bars.split_at_mut(length);
            let mut problem = Problem {
                costs,
                coefficients,
                residuals,
                rise_bars,
                fall_bars,
                pair: (0, 0),
                step: 0.0,
                number: open.len(),
            };
            problem.start(simd);
            open.push(problem);
        }
        let mut endings = [(0.0, false); MOST];
        for _ in 0..(100 * length).max(100_000) {
            for problem in &mut open {
                kernel.load(problem.pair.0);
                problem.choose_partner(simd, &kernel);
            }
            for at in (0..open.len()).rev() {
                let problem = &mut open[at];
                if problem.violation() < TOLERANCE {
                    // The quick choices are rounded, so the exact ones decide whether to stop.
                    let (highest, lowest) = problem.extremes(simd);
                    if highest - lowest < TOLERANCE {
                        endings[problem.number] = (problem.bias(simd, highest, lowest), true);
                        open.swap_remove(at);
                        continue;
                    }
                    problem.pair = (
                        problem.position_of(highest, problem.rise_bars),
                        problem.position_of(lowest, problem.fall_bars),
                    );
                    kernel.load(problem.pair.0);
                }
                kernel.load(problem.pair.1);
                problem.move_pair(&kernel);
            }
            for problem in &mut open {
                problem.update_residuals(simd, &kernel);
            }
            if open.is_empty() || kernel.interrupted() {
                break;
            }
        }
        for problem in &open {
            let (highest, lowest) = problem.extremes(simd);
            endings[problem.number].0 = problem.bias(simd, highest, lowest);
        }
        endings
    }
}

impl Problem<'_> {
    /// Starts from zero, and chooses the first row to raise.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S) {
        let [zero, one, minus_one, barred] = [0.0, 1.0, -1.0, BARRED].map(|value| simd.splat_f32s(value));
        for (at, cost) in vectors::<S>(self.costs).iter().enumerate() {
            let (positive, negative) = (simd.greater_than_f32s(*cost, zero), simd.less_than_f32s(*cost, zero));
            vectors_mut::<S>(self.coefficients)[at] = zero;
            vectors_mut::<S>(self.residuals)[at] = simd.select_f32s(positive, one, minus_one);
            vectors_mut::<S>(self.rise_bars)[at] = simd.select_f32s(positive, zero, barred);
            vectors_mut::<S>(self.fall_bars)[at] = simd.select_f32s(negative, zero, barred);
        }
        self.pair.0 = self.costs.iter().rposition(|cost| *cost > 0.0).unwrap_or(0);
    }

    /// Chooses the row to lower that gains the most.
    #[inline(always)]
    fn choose_partner<S: Simd>(&mut self, simd: S, kernel: &impl KernelRows) {
        let (i, count) = (self.pair.0, vectors::<S>(self.costs).len());
        let (row, diagonal) = (&vectors::<S>(kernel.row(i))[..count], &vectors::<S>(kernel.diagonal())[..count]);
        let (residuals, bars) = (&vectors::<S>(self.residuals)[..count], &vectors::<S>(self.fall_bars)[..count]);
        let (own_residual, own_length) = (simd.splat_f32s(self.residuals[i]), simd.splat_f32s(kernel.diagonal()[i]));
        let (zero, minus_two, least) = (simd.splat_f32s(0.0), simd.splat_f32s(-2.0), simd.splat_f32s(LEAST_CURVATURE));
        self.pair.1 = position_of_largest(
            simd,
            count,
            #[inline(always)]
            |at| {
                let slope = simd.max_f32s(simd.add_f32s(simd.sub_f32s(own_residual, residuals[at]), bars[at]), zero);
                let curvature = simd.mul_add_e_f32s(minus_two, row[at], simd.add_f32s(own_length, diagonal[at]));
                simd.div_f32s(simd.mul_f32s(slope, slope), simd.max_f32s(curvature, least))
            },
        );
    }

    #[inline(always)]
    fn violation(&self) -> f32 {
        let (i, j) = self.pair;
        self.residuals[i] - self.residuals[j] + self.rise_bars[i] + self.fall_bars[j]
    }

    /// Raises one β and lowers the other by the best step that their bounds allow.
    #[inline(always)]
    fn move_pair(&mut self, kernel: &impl KernelRows) {
        let (i, j) = self.pair;
        // Plain comparisons, as `f32::min` pays for handling NaN.
        let least = |a: f32, b: f32| if a < b { a } else { b };
        let most = |a: f32, b: f32| if a > b { a } else { b };
        let diagonal = kernel.diagonal();
        let curvature = most(diagonal[i] + diagonal[j] - 2.0 * kernel.row(i)[j], LEAST_CURVATURE);
        let (ceiling, floor) = (most(self.costs[i], 0.0), least(self.costs[j], 0.0));
        let room = least(ceiling - self.coefficients[i], self.coefficients[j] - floor);
        let step = least((self.residuals[i] - self.residuals[j]) / curvature, room);

        // Rounding must not leave a coefficient a hair inside its bound, where it would count as free.
        let hair = step * 1e-6;
        let (raised, lowered) = (self.coefficients[i] + step, self.coefficients[j] - step);
        let (at_ceiling, at_floor) = (raised >= ceiling - hair, lowered <= floor + hair);
        let choose = std::hint::select_unpredictable::<f32>;
        (self.coefficients[i], self.coefficients[j]) =
            (choose(at_ceiling, ceiling, raised), choose(at_floor, floor, lowered));
        (self.rise_bars[i], self.fall_bars[j]) = (choose(at_ceiling, BARRED, 0.0), choose(at_floor, BARRED, 0.0));
        (self.fall_bars[i], self.rise_bars[j]) = (0.0, 0.0);
        self.step = step;
    }

    /// Applies the step to all residuals, and chooses the next row to raise.
    #[inline(always)]
    fn update_residuals<S: Simd>(&mut self, simd: S, kernel: &impl KernelRows) {
        let ((i, j), count) = (self.pair, vectors::<S>(self.costs).len());
        let (raised, lowered) = (&vectors::<S>(kernel.row(i))[..count], &vectors::<S>(kernel.row(j))[..count]);
        let (residuals, bars) =
            (&mut vectors_mut::<S>(self.residuals)[..count], &vectors::<S>(self.rise_bars)[..count]);
        let step = simd.splat_f32s(self.step);
        self.pair.0 = position_of_largest(
            simd,
            count,
            #[inline(always)]
            |at| {
                residuals[at] = simd.mul_add_e_f32s(step, simd.sub_f32s(lowered[at], raised[at]), residuals[at]);
                simd.add_f32s(residuals[at], bars[at])
            },
        );
    }

    /// The highest residual among rows that can rise, and the lowest among those that can fall.
    #[inline(always)]
    fn extremes<S: Simd>(&self, simd: S) -> (f32, f32) {
        let (mut highest, mut lowest) = (simd.splat_f32s(BARRED), simd.splat_f32s(-BARRED));
        for (at, residual) in vectors::<S>(self.residuals).iter().enumerate() {
            highest = simd.max_f32s(highest, simd.add_f32s(*residual, vectors::<S>(self.rise_bars)[at]));
            lowest = simd.min_f32s(lowest, simd.sub_f32s(*residual, vectors::<S>(self.fall_bars)[at]));
        }
        (simd.reduce_max_f32s(highest), simd.reduce_min_f32s(lowest))
    }

    fn position_of(&self, residual: f32, bars: &[f32]) -> usize {
        self.residuals.iter().zip(bars).rposition(|(own, bar)| *own == residual && *bar == 0.0).unwrap_or(0)
    }

    /// The mean residual of the free rows, or with none the middle of the gap, as in LIBSVM.
    #[inline(always)]
    fn bias<S: Simd>(&self, simd: S, highest: f32, lowest: f32) -> f32 {
        let (zero, one) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0));
        let (mut sum, mut count) = (zero, zero);
        for (at, residual) in vectors::<S>(self.residuals).iter().enumerate() {
            let bars = simd.add_f32s(vectors::<S>(self.rise_bars)[at], vectors::<S>(self.fall_bars)[at]);
            let bound = simd.less_than_f32s(bars, zero);
            sum = simd.add_f32s(sum, simd.select_f32s(bound, zero, *residual));
            count = simd.add_f32s(count, simd.select_f32s(bound, zero, one));
        }
        let count = simd.reduce_sum_f32s(count);
        if count > 0.0 { simd.reduce_sum_f32s(sum) / count } else { (highest + lowest) / 2.0 }
    }
}

/// The row with the largest score, to four digits, given the scores of each of `count` vectors of rows.
#[inline(always)]
fn position_of_largest<S: Simd>(simd: S, count: usize, mut scores: impl FnMut(usize) -> S::f32s) -> usize {
    let (score_bits, stride) = (simd.splat_u32s(!(BLOCK as u32 - 1)), simd.splat_u32s(S::F32_LANES as u32));
    let (mut best, mut best_block, mut at) = (f32::MIN, 0, 0);
    while at < count {
        let (block, end) = (at * S::F32_LANES, count.min(at + BLOCK / S::F32_LANES));
        let (mut positions, mut largest) = (S::as_simd_u32s(&LANE_NUMBERS).0[0], simd.splat_f32s(f32::MIN));
        while at < end {
            let tagged = simd.or_u32s(simd.and_u32s(simd.transmute_u32s_f32s(scores(at)), score_bits), positions);
            largest = simd.max_f32s(largest, simd.transmute_f32s_u32s(tagged));
            positions = simd.add_u32s(positions, stride);
            at += 1;
        }
        let largest = simd.reduce_max_f32s(largest);
        (best, best_block) =
            std::hint::select_unpredictable(block == 0 || largest >= best, (largest, block), (best, best_block));
    }
    (best_block + best.to_bits() as usize % BLOCK).min(count * S::F32_LANES - 1)
}

#[inline(always)]
fn vectors<S: Simd>(values: &[f32]) -> &[S::f32s] {
    S::as_simd_f32s(values).0
}

#[inline(always)]
fn vectors_mut<S: Simd>(values: &mut [f32]) -> &mut [S::f32s] {
    S::as_mut_simd_f32s(values).0
}
