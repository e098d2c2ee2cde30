//! Fills in the defaults that depend on the table, and refuses what cannot work.

use itertools::Itertools;

use super::rows::{Chosen, Scaler, values};
use super::{Cluster, Method, Scale, agreement, fit};
use crate::analysis::Cost;
use crate::dataset::{Column, Table};
use crate::error::{Error, Result};
use crate::features::artwork::{LANDSCAPE_KEYWORDS, PORTRAIT_KEYWORDS};
use crate::features::encoder::check_keywords;
use crate::features::names::id_column;
use crate::features::recipe::Features;
use crate::json::Counts;
use crate::learn::cluster::KMeans;
use crate::learn::cluster::library::mixture_rows;
use crate::learn::one_vs_one::Solver;

pub const MAX_K: usize = 1000;
const MAX_RESTARTS: usize = 1000;
/// A mixture inverts a matrix of features by features at every step.
const MAX_MIXTURE_FEATURES: usize = 200;
/// Up to this many values are checked for distinct points at submission. Larger jobs check when they run.
const VALUES_CHECKED_AT_ONCE: usize = 50_000;

pub fn plan(params: &mut Cluster, table: &Table) -> Result<Cost> {
    check(params)?;
    fill_columns(params, table)?;
    let chosen = Chosen::new(params, table)?;
    let (rows, width, steps) = (chosen.usable.rows.len(), chosen.encoder.columns().len(), chosen.encoder.steps.len());
    if width == 0 {
        return Err(Error::parameter("features", "they give no numbers to cluster. Name a column that is filled."));
    }
    if params.method == Method::GaussianMixture && width > MAX_MIXTURE_FEATURES {
        let detail = format!(
            "a Gaussian mixture takes up to {MAX_MIXTURE_FEATURES} features, and there are {width}. Use `k_means`."
        );
        return Err(Error::parameter("method", detail));
    }
    let most_ablated = if params.method == Method::KMeans && params.solver == Solver::Scanlab { 100 } else { 10 };
    params.ablation.get_or_insert(chosen.labels.is_some() && (2..=most_ablated).contains(&steps));
    if let Some((labels, preset)) = chosen.labels.as_ref().zip(chosen.preset.as_ref()) {
        agreement::find_motives(params, labels, preset, table, &chosen.usable.rows)?;
    }

    let ks = if params.method == Method::Dbscan {
        params.min_points.get_or_insert((2 * width).clamp(4, 50));
        Vec::new()
    } else {
        let stated = chosen.labels.as_ref().map(|labels| labels.classes.len()).or(params.preset.map(|_| 3));
        params.k.get_or_insert(stated.map_or(Counts::Range { min: 2, max: 10 }, Counts::One)).within("k", 1..=MAX_K)?
    };
    if rows * width <= VALUES_CHECKED_AT_ONCE && !ks.is_empty() {
        let values = values(&chosen.encoder, &chosen.usable, &chosen.usable.rows)?;
        fit::possible(&KMeans::new(Scaler::fit(params.scale, &chosen.encoder, &values).apply(&values).view()), &ks)?;
    }
    Ok(cost(params, rows, width, steps, &ks))
}

fn check(params: &Cluster) -> Result<()> {
    let (is_dbscan, has_preset) = (params.method == Method::Dbscan, params.preset.is_some());
    let motive_classes = params.portrait_class.is_some() || params.landscape_class.is_some();
    let faults = [
        ("restarts", !(1..=MAX_RESTARTS).contains(&params.restarts), "give a number from 1 to 1000."),
        ("k", is_dbscan && params.k.is_some(), "DBSCAN finds the number of clusters itself. Remove it."),
        ("radius", !is_dbscan && params.radius.is_some(), "it is for the method `dbscan`. Remove it."),
        ("radius", params.radius.is_some_and(|radius| radius <= 0.0), "give a distance above zero."),
        ("min_points", !is_dbscan && params.min_points.is_some(), "it is for the method `dbscan`. Remove it."),
        (
            "min_points",
            params.min_points.is_some_and(|points| !(2..=100_000).contains(&points)),
            "give a number from 2 to 100000.",
        ),
        (
            "scale",
            params.scale == Some(Scale::Preset) && (!has_preset || params.features.is_some()),
            "`preset` scales a preset's own features. Use `standard` or `none`.",
        ),
        (
            "preset",
            !has_preset
                && (params.portrait_keywords.is_some() || params.landscape_keywords.is_some() || motive_classes),
            "portrait and landscape settings belong to the preset. Set it to \"artwork\".",
        ),
    ];
    faults.into_iter().find(|fault| fault.1).map_or(Ok(()), |(name, _, detail)| Err(Error::parameter(name, detail)))
}

fn fill_columns(params: &mut Cluster, table: &Table) -> Result<()> {
    let named = |parameter, name: &Option<String>| name.as_ref().map(|name| table.column(parameter, name)).transpose();
    let varies = |label: &&Column| {
        !(0..table.rows()).filter(|&row| !label.is_missing(row)).map(|row| label.code(row)).all_equal()
    };
    params.label =
        named("label", &params.label)?.or_else(|| table.find("label").filter(varies)).map(|column| column.name.clone());
    let usual_name = || table.find("title").or_else(|| table.find("name")).or_else(|| id_column(table));
    params.name = named("name", &params.name)?.or_else(usual_name).map(|column| column.name.clone());
    if params.preset.is_some() {
        let listed = |keywords: &str| keywords.split(' ').map(String::from).collect();
        check_keywords("portrait_keywords", params.portrait_keywords.get_or_insert_with(|| listed(PORTRAIT_KEYWORDS)))?;
        check_keywords(
            "landscape_keywords",
            params.landscape_keywords.get_or_insert_with(|| listed(LANDSCAPE_KEYWORDS)),
        )?;
    } else if params.features.is_none() {
        params.features = Some(Features::numeric_columns(table, params.label.as_deref().as_slice())?);
    }
    params.scale.get_or_insert(if params.features.is_some() { Scale::Standard } else { Scale::Preset });
    Ok(())
}

fn cost(params: &Cluster, rows: usize, width: usize, steps: usize, ks: &[usize]) -> Cost {
    let (count, features, restarts) = (rows as f64, width as f64, params.restarts as f64);
    let nanoseconds = |&k: &usize| match (params.method, params.solver) {
        (Method::GaussianMixture, _) => {
            k as f64 * (features + 6.0).powi(2) * (count + 100.0 * restarts * mixture_rows(rows, width, k) as f64)
        }
        (_, Solver::Linfa) => restarts * 60.0 * count * k as f64 * (features + 10.0),
        (_, Solver::Scanlab) => restarts * 3.0 * count * (k as f64 + 5.0) * (features + 2.0),
    };
    let once = if ks.is_empty() { count * count * (features + 10.0) / 2.0 } else { ks.iter().map(nanoseconds).sum() };
    let repeats = if params.ablation == Some(true) {
        steps as f64 * if fit::ablates_afresh(params, steps) { 1.0 } else { 0.05 }
    } else {
        0.0
    };
    let threads = rayon::current_num_threads() as f64;
    Cost {
        bytes: count * (features * (24.0 + 12.0 * threads.min(1.0 + repeats)) + 100.0 + 24.0 * threads),
        seconds: (once * (1.0 + repeats) + 500.0 * count) / 1e9,
        size: format!("{rows} rows of {width} features"),
        advice: "Use fewer rows (`where`), `features` or values of `k`, or the method `k_means`.",
    }
}
