//! What a search tries, and what that will cost.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::inner_folds::INNER_BLOCKS;
use super::kernel_cache::{CACHE_BYTES, Kernel, Space};
use super::machines::{MAX_LINEAR_SMO_ROWS, Multiclass, Scheme};
use super::search::BATCH_BYTES;
use crate::learn::one_vs_one::Solver;

/// The values of C tried with an RBF kernel, whose own values always lie between 0 and 1.
pub const USUAL_CS: [f64; 3] = [1.0, 10.0, 100.0];

/// Widths around the distance between two typical rows. `spread` is [`crate::learn::design::Design::spread`].
pub fn usual_gammas(spread: f64) -> Vec<f64> {
    over_spread([0.25, 1.0, 4.0], spread)
}

/// A linear kernel grows with the rows' spread, so the values of C that suit it shrink.
pub fn usual_linear_cs(spread: f64) -> Vec<f64> {
    over_spread([0.2, 2.0, 20.0], spread)
}

/// Rounded to two digits, to be quoted in a paper.
fn over_spread(multiples: [f64; 3], spread: f64) -> Vec<f64> {
    let spread = if spread > 1e-30 { spread } else { 1.0 };
    multiples.iter().filter_map(|multiple| format!("{:.1e}", multiple / spread).parse().ok()).collect()
}

/// A kernel, and the rising values of C to try with it.
#[derive(Debug, Clone)]
pub struct Path {
    pub kernel: Kernel,
    pub cs: Vec<f64>,
}

impl Path {
    pub fn new(kernel: Kernel, cs: &[f64]) -> Self {
        Self { kernel, cs: cs.iter().copied().sorted_by(f64::total_cmp).dedup().collect() }
    }

    /// A path for each gamma, the smoothest first.
    pub fn rbf(cs: &[f64], gammas: &[f64]) -> Vec<Self> {
        gammas
            .iter()
            .copied()
            .sorted_by(f64::total_cmp)
            .dedup()
            .map(|gamma| Self::new(Kernel::Rbf { gamma }, cs))
            .collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Choice {
    pub kernel: Kernel,
    pub c: f64,
}

/// Positions in the list of paths, and along that path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Candidate {
    pub path: usize,
    pub c: usize,
}

/// What the number beside each class is. The highest wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScoreKind {
    Probability,
    Margin,
    Votes,
}

impl ScoreKind {
    pub(super) fn of(scheme: Scheme, calibrated: bool) -> Self {
        match scheme.multiclass {
            Multiclass::OneVsOne => Self::Votes,
            Multiclass::OneVsRest if calibrated => Self::Probability,
            Multiclass::OneVsRest => Self::Margin,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Probability => "probability",
            Self::Margin => "margin",
            Self::Votes => "votes",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub scheme: Scheme,
    /// Ties between candidates go to the first.
    pub paths: Vec<Path>,
    pub standardise: bool,
    pub calibrate: bool,
}

/// The sizes that a search's cost follows from.
#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub rows: usize,
    pub dense_width: usize,
    /// All columns, the sparse ones too.
    pub width: usize,
    /// The values stored for a row, on average.
    pub values_per_row: usize,
    pub outer_splits: usize,
}

impl Settings {
    pub(super) fn candidates(&self) -> impl Iterator<Item = Candidate> + '_ {
        self.paths.iter().enumerate().flat_map(|(path, along)| (0..along.cs.len()).map(move |c| Candidate { path, c }))
    }

    pub(super) fn choice(&self, candidate: Candidate) -> Choice {
        let path = &self.paths[candidate.path];
        Choice { kernel: path.kernel, c: path.cs[candidate.c] }
    }

    pub fn is_searched(&self) -> bool {
        self.candidates().count() > 1
    }

    /// A rough time on one core for one labelling.
    pub fn seconds(&self, size: Size) -> f64 {
        let rows = size.rows as f64;
        let (machines, share) = self.machines();
        let stored = Space::stores_products(size.rows, size.dense_width);
        let per_kernel_value = if stored { 1.0 } else { 0.5 + size.values_per_row as f64 / 25.0 };
        let nanoseconds = |path: &Path, cs: usize, rows: f64| {
            let (own, fits) = (rows * share, machines * cs as f64);
            if self.scheme.solver == Solver::Linfa {
                machines * own.powi(3) + fits * own * own * (own + 100.0)
            } else if path.kernel == Kernel::Linear && own > MAX_LINEAR_SMO_ROWS as f64 && !stored {
                fits * own * 80.0 * (30.0 + size.values_per_row as f64)
            } else {
                // Once the kernel outgrows the cache, each machine computes its rows again.
                let computed = if 8.0 * own * own > CACHE_BYTES as f64 { fits * own * own / 4.0 } else { rows * rows };
                computed * per_kernel_value + fits * 2.0 * own * (60.0 + 0.4 * own)
            }
        };
        let nested = self.is_searched() || self.calibrate;
        let inner_fits = if nested { (INNER_BLOCKS * (INNER_BLOCKS - 1) / 2) as f64 } else { 0.0 };
        let inner: f64 = self.paths.iter().map(|path| nanoseconds(path, path.cs.len(), 0.6 * rows)).sum();
        let outer = self.paths.iter().map(|path| nanoseconds(path, 1, 0.9 * rows)).fold(0.0, f64::max);
        (inner_fits * inner + size.outer_splits as f64 * outer) / 1e9
    }

    /// Peak memory, the design's included.
    pub fn bytes(&self, size: Size) -> f64 {
        let (rows, threads) = (size.rows as f64, rayon::current_num_threads().min(16) as f64);
        let candidates = self.candidates().count() as f64;
        let values = rows * size.values_per_row as f64;
        let products = if Space::stores_products(size.rows, size.dense_width) { 4.0 * rows * rows } else { 0.0 };
        let spaces =
            (8.0 * values + products) * (1.0 + if self.standardise { threads } else { 0.0 }) + 8.0 * values * threads;
        let cache = (4.0 * rows * rows * threads).min(CACHE_BYTES as f64);
        let scores = 4.0 * rows * self.scheme.classes as f64 * (4.0 * candidates + 8.0) + BATCH_BYTES as f64;
        let (machines, share) = self.machines();
        let linear = self.paths.iter().any(|path| path.kernel == Kernel::Linear);
        let each = 4096.0 + 16.0 * rows * share + if linear { 8.0 * size.width as f64 } else { 0.0 };
        let longest_path = self.paths.iter().map(|path| path.cs.len()).max().unwrap_or(1) as f64;
        16.0 * values + spaces + cache + scores + machines * each * (longest_path * threads + 3.0)
    }

    /// The number of machines in a model, and the share of the rows that each sees.
    fn machines(&self) -> (f64, f64) {
        let classes = self.scheme.classes as f64;
        match self.scheme.multiclass {
            Multiclass::OneVsRest if self.scheme.classes > 2 => (classes, 1.0),
            _ => (classes * (classes - 1.0) / 2.0, 2.0 / classes),
        }
    }
}
