//! Similarity within labels against similarity between them, for the true labels and every shuffle.

use itertools::{Itertools, izip};
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::labelling::Labelling;
use super::measures::Score;
use crate::error::Result;
use crate::gaze::compare::pair_index;
use crate::learn::Class;
use crate::learn::gram::vectorised;
use crate::learn::permutation::PermutationTest;
use crate::progress::Progress;

/// Labellings that one task sums at once, in registers.
const LANES: usize = 64;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = SimilarityComparison)]
pub struct Comparison {
    /// The column in `pairs.csv`. All are similarities, but for the distance `dtw`.
    pub measure: &'static str,
    #[serde(skip)]
    pub title: &'static str,
    /// Over all pairs.
    pub mean: Option<f64>,
    /// Pairs that have no score, as a scanpath is too short or lacks durations.
    pub undefined_pairs: usize,
    /// The mean over pairs of different people with the same label.
    pub within: Option<f64>,
    /// The same for different labels.
    pub between: Option<f64>,
    /// `within` less `between`.
    pub difference: Option<f64>,
    pub within_pairs: usize,
    pub between_pairs: usize,
    /// One-sided: of pairs within a label being this much more alike.
    pub p_value: Option<f64>,
    /// Corrected for the number of scores, by Holm's method.
    pub adjusted_p_value: Option<f64>,
}

#[derive(Default, Clone, Copy)]
struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    fn with(self, value: f64) -> Self {
        if value.is_nan() { self } else { Self { sum: self.sum + value, count: self.count + 1 } }
    }

    fn value(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

pub fn compare(
    scores: &[Score],
    tested: Option<(&Labelling, &PermutationTest)>,
    progress: &Progress,
) -> Result<Vec<Comparison>> {
    let batches = tested.map_or(0, |(_, test)| test.labellings.len().div_ceil(LANES));
    progress.stage("permutations", 0.7..0.9, scores.len() * batches);
    let compare = |score: &Score| {
        let all = score.values.iter().copied().fold(Mean::default(), Mean::with);
        let pairs = tested.map(|(labelling, _)| Pairs::new(score, labelling));
        let [between, within] = pairs.as_ref().map_or_else(Default::default, |pairs| pairs.means);
        let difference = within.value().zip(between.value()).map(|(within, between)| within - between);
        let p_value = match (tested, pairs, difference) {
            (Some((_, test)), Some(pairs), Some(_)) => test.p_value(&pairs.contrasts(&test.labellings, progress)?),
            _ => None,
        };
        Ok(Comparison {
            measure: score.name,
            title: score.title,
            mean: all.value(),
            undefined_pairs: score.values.len() - all.count,
            within: within.value(),
            between: between.value(),
            difference,
            within_pairs: within.count,
            between_pairs: between.count,
            p_value,
            adjusted_p_value: None,
        })
    };
    let mut comparisons: Vec<Comparison> = scores.iter().map(compare).collect::<Result<_>>()?;
    adjust(&mut comparisons);
    Ok(comparisons)
}

fn adjust(comparisons: &mut [Comparison]) {
    let tested = comparisons.iter_mut().filter_map(|own| Some((own.p_value?, own)));
    let rising = tested.sorted_by(|a, b| a.0.total_cmp(&b.0));
    let mut adjusted = 0.0_f64;
    for (remaining, (p_value, comparison)) in (1..=rising.len()).rev().zip(rising) {
        adjusted = adjusted.max(p_value * remaining as f64).min(1.0);
        comparison.adjusted_p_value = Some(adjusted);
    }
}

/// The pairs that count and have a score.
struct Pairs {
    /// For each row of the study, its later partners, each with the score less the mean: more is more alike.
    partners: Vec<Vec<(u32, f32)>>,
    /// Between and within the true labels.
    means: [Mean; 2],
}

impl Pairs {
    fn new(score: &Score, labelling: &Labelling) -> Self {
        let (kept, labels) = (&labelling.kept, &labelling.study.labels);
        let later = |a: usize| {
            let counted = (a + 1..kept.len()).filter(move |&b| labelling.counts(a, b));
            let scored = counted.map(move |b| (b, score.values[pair_index(labelling.scanpaths, kept[a], kept[b])]));
            scored.filter(|(_, value)| !value.is_nan())
        };
        let mut means = [Mean::default(); 2];
        for a in 0..kept.len() {
            for (b, value) in later(a) {
                let mean = &mut means[usize::from(labels[a] == labels[b])];
                *mean = mean.with(value);
            }
        }
        let centre = (means[0].sum + means[1].sum) / (means[0].count + means[1].count) as f64;
        let sign = if score.is_distance { -1.0 } else { 1.0 };
        let partners = |a| later(a).map(|(b, value)| (b as u32, (sign * (value - centre)) as f32)).collect();
        Self { partners: (0..kept.len()).into_par_iter().map(partners).collect(), means }
    }

    /// For each labelling, the mean within labels less the mean between them.
    fn contrasts(&self, labellings: &[Vec<Class>], progress: &Progress) -> Result<Vec<f64>> {
        let all = (self.means[0].count + self.means[1].count) as f64;
        let of_batch = |batch: &[Vec<Class>]| {
            progress.step()?;
            let lanes = |row: usize| std::array::from_fn(|lane| batch[lane.min(batch.len() - 1)][row].into());
            let (sums, counts) = self.within(&(0..self.partners.len()).map(lanes).collect_vec());
            // The scores sum to zero, so the sum between labels is the negative of that within.
            let contrast = |(sum, count): (f64, f64)| {
                if 0.0 < count && count < all { sum / count + sum / (all - count) } else { 0.0 }
            };
            Ok(sums.into_iter().zip(counts).take(batch.len()).map(contrast).collect_vec())
        };
        Ok(labellings.par_chunks(LANES).map(of_batch).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The sum and the number of the scores within labels.
    fn within(&self, labels: &[[u32; LANES]]) -> ([f64; LANES], [f64; LANES]) {
        let (mut sums, mut counts) = ([0.0; LANES], [0.0; LANES]);
        vectorised(
            #[inline(always)]
            || {
                for (own, partners) in labels.iter().zip(&self.partners) {
                    let (mut sum, mut count) = ([0.0_f32; LANES], [0_u32; LANES]);
                    for &(partner, value) in partners {
                        let other = &labels[partner as usize];
                        for lane in 0..LANES {
                            sum[lane] += if own[lane] == other[lane] { value } else { 0.0 };
                            count[lane] += u32::from(own[lane] == other[lane]);
                        }
                    }
                    for (sums, counts, sum, count) in izip!(&mut sums, &mut counts, sum, count) {
                        *sums += f64::from(sum);
                        *counts += f64::from(count);
                    }
                }
            },
        );
        (sums, counts)
    }
}
