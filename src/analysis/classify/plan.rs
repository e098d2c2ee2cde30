//! Fills in the defaults that depend on the data, and refuses what cannot work.

use itertools::Itertools;

use super::cases::{Chosen, Source};
use super::{Classify, KernelName, Scale, listed};
use crate::analysis::Cost;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::features::photographs::SIZES;
use crate::json::OneOrMany::Many;
use crate::learn::cluster::sample_rows;
use crate::learn::one_vs_one::Solver;
use crate::learn::svm::{Multiclass, Size, USUAL_CS, usual_gammas, usual_linear_cs};
use crate::progress::Progress;

/// An RBF search grows with the square of the rows, so past this many it runs only if asked for…
pub const MAX_DEFAULT_RBF_ROWS: usize = 30_000;
/// …and past this many with words, where nearly every row is a support vector and a linear model does as well.
pub const MAX_DEFAULT_RBF_TEXT_ROWS: usize = 5000;
const MAX_LINFA_ROWS: usize = 1000;
const MAX_VALUES_SEARCHED: usize = 50;
/// The rows, or the images, whose spread sets the default C and gamma.
const SAMPLED_ROWS: usize = 1000;
const SAMPLED_IMAGES: usize = 32;

pub fn plan(params: &mut Classify, dataset: &Dataset) -> Result<Cost> {
    check(params)?;
    let Chosen { source, evaluation, rows, .. } = Chosen::new(params, dataset)?;
    if params.validation.solver == Solver::Linfa && rows.len() > MAX_LINFA_ROWS {
        let detail = format!(
            "linfa is a check for up to {MAX_LINFA_ROWS} rows, and there are {}. Pick fewer with `where`.",
            rows.len()
        );
        return Err(Error::parameter("solver", detail));
    }
    let (usual_scale, sampled, has_text) = match &source {
        Source::Table(encoder, _) => (Scale::Standard, SAMPLED_ROWS, encoder.has_text()),
        Source::Images(..) => (Scale::None, SAMPLED_IMAGES, false),
    };
    let standardise = *params.scale.get_or_insert(usual_scale) == Scale::Standard;
    params.probability.get_or_insert(params.multiclass == Multiclass::OneVsRest);
    let rbf_suits =
        params.gamma.is_some() || rows.len() <= if has_text { MAX_DEFAULT_RBF_TEXT_ROWS } else { MAX_DEFAULT_RBF_ROWS };
    params.kernels.get_or_insert_with(|| {
        Many([KernelName::Linear].into_iter().chain(rbf_suits.then_some(KernelName::Rbf)).collect())
    });

    let sample = sample_rows(rows.len(), sampled, 0).into_iter().map(|at| rows[at]).collect_vec();
    let sample = source.encode(&sample, &Progress::default())?;
    let spread = sample.spread(standardise);
    if params.kernels().contains(&KernelName::Linear) && params.linear_c.is_none() {
        params.linear_c = params.c.clone().or_else(|| Some(Many(usual_linear_cs(spread))));
    }
    if params.kernels().contains(&KernelName::Rbf) {
        params.c.get_or_insert_with(|| Many(USUAL_CS.into()));
        params.gamma.get_or_insert_with(|| Many(usual_gammas(spread)));
    }

    let size = Size {
        rows: rows.len(),
        dense_width: sample.dense.ncols(),
        width: sample.width(),
        values_per_row: sample.values_per_row(),
        outer_splits: evaluation.splits.outer.len(),
    };
    let settings = params.settings(evaluation.classes.len());
    let once = settings.seconds(size);
    let permutations = params.validation.settle_permutations(once)? as f64;
    Ok(Cost {
        bytes: settings.bytes(size) + size.rows as f64 * (size.outer_splits as f64 + 4.0 * permutations + 200.0),
        seconds: once * (1.2 + permutations) + (size.rows * size.values_per_row) as f64 * 3e-8,
        size: format!(
            "{} {} of {} features in {} classes",
            size.rows,
            evaluation.noun,
            size.width,
            evaluation.classes.len()
        ),
        advice: "Use fewer rows (`where`), `features` or `permutations`, one `c` and `gamma`, or the linear kernel alone.",
    })
}

fn check(params: &Classify) -> Result<()> {
    for (name, given) in [("c", &params.c), ("linear_c", &params.linear_c), ("gamma", &params.gamma)] {
        let values = listed(given);
        let in_range = values.iter().all(|value| (1e-37..=1e31).contains(value));
        if given.is_some() && !(in_range && (1..=MAX_VALUES_SEARCHED).contains(&values.len())) {
            return Err(Error::parameter(
                name,
                format!("give a number above zero and below 1e31, or a list of up to {MAX_VALUES_SEARCHED}."),
            ));
        }
    }
    if params.kernels.is_some() && params.kernels().is_empty() {
        return Err(Error::parameter("kernels", "the list is empty. Give \"linear\", \"rbf\" or both."));
    }
    if params.size.is_some_and(|size| !SIZES.contains(&size)) {
        return Err(Error::parameter(
            "size",
            format!("give a number of pixels from {} to {}.", SIZES.start(), SIZES.end()),
        ));
    }
    Ok(())
}
