//! The measures by name, and each one's scores for every pair.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MOST_FIXATIONS, Similarity};
use crate::dataset::Fixation;
use crate::error::{Error, Result};
use crate::gaze::compare::{Dtw, Levenshtein, MultiMatch, ScanMatch, SubsMatch, all_pairs};
use crate::gaze::letters::{Coder, has_durations};
use crate::gaze::viewing::{Scanpath, Viewing};
use crate::progress::Progress;

const MOST_CELLS: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MeasureName {
    Levenshtein,
    Scanmatch,
    Subsmatch,
    Multimatch,
    Dtw,
}

impl MeasureName {
    pub const ALL: [Self; 5] = [Self::Levenshtein, Self::Scanmatch, Self::Subsmatch, Self::Multimatch, Self::Dtw];

    /// Each score's column and title.
    pub fn scores(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Levenshtein => &[("levenshtein", "Levenshtein similarity")],
            Self::Scanmatch => &[("scanmatch", "ScanMatch")],
            Self::Subsmatch => &[("subsmatch", "SubsMatch")],
            Self::Multimatch => &[
                ("multimatch_shape", "MultiMatch shape"),
                ("multimatch_direction", "MultiMatch direction"),
                ("multimatch_length", "MultiMatch length"),
                ("multimatch_position", "MultiMatch position"),
                ("multimatch_duration", "MultiMatch duration"),
            ],
            Self::Dtw => &[("dtw", "DTW distance")],
        }
    }
}

/// `scanmatch`: its grid and its scores.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScanMatchSettings {
    /// Columns and rows.
    #[schema(value_type = Vec<usize>, min_items = 2, max_items = 2)]
    pub grid: [usize; 2],
    /// Two cells score this, less their distance in cells.
    pub threshold: f64,
    /// The score of a gap: zero or less.
    pub gap: f64,
    /// A cell is repeated for each such time that its fixation lasts. By default it is not.
    pub bin_ms: Option<f64>,
}

impl Default for ScanMatchSettings {
    fn default() -> Self {
        Self { grid: [12, 8], threshold: 3.5, gap: 0.0, bin_ms: None }
    }
}

impl ScanMatchSettings {
    pub fn check(&self, viewing: &Viewing) -> Result<()> {
        let dwell = |path: &Scanpath| path.fixations.iter().map(|at| at.duration_ms).sum::<f64>();
        let least_bin = viewing.scanpaths.iter().map(dwell).fold(0.0, f64::max) / MOST_FIXATIONS as f64;
        let detail = if !(1..=MOST_CELLS).contains(&self.grid[0].saturating_mul(self.grid[1])) {
            format!("`grid` must have from 1 to {MOST_CELLS} cells.")
        } else if self.threshold <= 0.0 || self.gap > 0.0 {
            "`threshold` must be above zero, and `gap` zero or less.".into()
        } else if self.bin_ms.is_some() && !has_durations(&viewing.scanpaths) {
            "`bin_ms` needs every fixation's duration, and the data lacks some.".into()
        } else if self.bin_ms.is_some_and(|bin| bin <= least_bin) {
            format!("`bin_ms` must be above {}, or a scanpath has more than {MOST_FIXATIONS} bins.", least_bin.ceil())
        } else {
            return Ok(());
        };
        Err(Error::parameter("scanmatch", detail))
    }

    fn measure(&self, scanpaths: &[Scanpath]) -> ScanMatch {
        let [columns, rows] = self.grid;
        let sequence = |Scanpath { fixations, frame, .. }: &Scanpath| {
            let place =
                |offset: f64, extent: f64, cells: usize| ((offset * cells as f64 / extent) as usize).min(cells - 1);
            let cell = |at: &Fixation| {
                place(at.y - frame.top, frame.height, rows) * columns + place(at.x - frame.left, frame.width, columns)
            };
            match self.bin_ms {
                Some(bin_ms) => ScanMatch::repeat(fixations.iter().map(|at| (cell(at), at.duration_ms)), bin_ms),
                None => fixations.iter().map(cell).collect(),
            }
        };
        ScanMatch {
            sequences: scanpaths.iter().map(sequence).collect(),
            grid: self.grid,
            threshold: self.threshold,
            gap: self.gap,
        }
    }
}

/// One score of every pair, in the order of [`crate::gaze::compare::pair_index`]. NaN is undefined.
pub struct Score {
    pub name: &'static str,
    pub title: &'static str,
    /// Whether less is more alike.
    pub is_distance: bool,
    pub values: Vec<f64>,
    /// Levenshtein's numbers of edits, or nothing.
    pub edits: Vec<f64>,
}

/// The largest of the scanpaths' frames.
fn frame(viewing: &Viewing) -> [f64; 2] {
    let sizes = viewing.scanpaths.iter().map(|path| [path.frame.width, path.frame.height]);
    sizes.fold([0.0; 2], |most, size| [most[0].max(size[0]), most[1].max(size[1])])
}

pub fn diagonal(viewing: &Viewing) -> f64 {
    let [width, height] = frame(viewing);
    width.hypot(height)
}

/// Positions from the corner of the frame, so that stimuli shown in different places can be compared.
pub fn positions(path: &Scanpath) -> Vec<[f64; 2]> {
    path.fixations.iter().map(|at| [at.x - path.frame.left, at.y - path.frame.top]).collect()
}

impl Similarity {
    pub(super) fn scores(&self, viewing: &Viewing, progress: &Progress) -> Result<Vec<Score>> {
        let (paths, measures) = (&viewing.scanpaths, self.measures.as_slice());
        let strings = || Coder::fit(self.encoding, &self.lettering, viewing, false).read(paths).strings(self.alphabet);
        let points = || paths.iter().map(positions).collect_vec();
        let mut scores = Vec::new();
        for (number, measure) in measures.iter().enumerate() {
            let share = |number: usize| 0.7 * number as f64 / measures.len() as f64;
            progress.stage(measure.scores()[0].0, share(number)..share(number + 1), paths.len());
            let mut edits = Vec::new();
            let columns: Vec<Vec<f64>> = match measure {
                MeasureName::Levenshtein => {
                    let [distances, similarities] = all_pairs(&Levenshtein(&strings()), progress)?;
                    edits = distances;
                    vec![similarities]
                }
                MeasureName::Scanmatch => all_pairs(&self.scanmatch.measure(paths), progress)?.into(),
                MeasureName::Subsmatch => all_pairs(&SubsMatch::new(&strings(), self.ngram), progress)?.into(),
                MeasureName::Multimatch => {
                    let durations = |path: &Scanpath| path.fixations.iter().map(|at| at.duration_ms).collect_vec();
                    let (points, durations) = (points(), paths.iter().map(durations).collect_vec());
                    let legs = points.iter().zip(&durations).map(|(points, durations)| (&points[..], &durations[..]));
                    all_pairs(&MultiMatch::new(legs, frame(viewing), self.simplification), progress)?.into()
                }
                MeasureName::Dtw => all_pairs(&Dtw(&points()), progress)?.into(),
            };
            for (&(name, title), values) in measure.scores().iter().zip(columns) {
                let is_distance = *measure == MeasureName::Dtw;
                scores.push(Score { name, title, is_distance, values, edits: std::mem::take(&mut edits) });
            }
        }
        Ok(scores)
    }
}
