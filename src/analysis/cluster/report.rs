//! The finding and the methods paragraph.

use itertools::Itertools;

use super::outcome::{Agreement, Outcome};
use super::{Cluster, Method, Scale, fit};
use crate::analysis::Finding;
use crate::error::quoted;
use crate::features::artwork::MAX_RATIO;
use crate::features::encoder::Encoder;
use crate::learn::cluster::library::mixture_rows;
use crate::learn::cluster::{MAX_K_RESEATED, SILHOUETTE_ROWS};
use crate::learn::one_vs_one::Solver;
use crate::words::{counted, percent, whole};

/// Kaufman and Rousseeuw's reading of the silhouette: no substantial structure, then weak structure.
const SILHOUETTE_STEPS: [f64; 2] = [0.25, 0.5];
/// A lead in accuracy smaller than this is called none.
const NOTABLE_LEAD: f64 = 0.01;

pub fn finding(params: &Cluster, outcome: &Outcome) -> Finding {
    let Outcome { n, k, silhouette, noise, .. } = *outcome;
    let n = whole(n as f64);
    let apart = |width: f64| {
        ["hardly apart, so they may be no real groups", "weakly apart", "well apart"]
            [SILHOUETTE_STEPS.partition_point(|&step| step < width)]
    };
    let mut sentence = match silhouette {
        Some(width) => format!("The {n} rows form {k} clusters, which are {} (silhouette {width:.2}).", apart(width)),
        None if k == 0 => format!("No cluster was found among the {n} rows. Raise `radius` or lower `min_points`."),
        None => format!("The {n} rows form one cluster."),
    };
    if noise > 0 && k > 0 {
        sentence += &format!(" Left as noise: {noise}.");
    }
    let mut figures =
        vec![("k", k as f64), ("silhouette", silhouette.unwrap_or(f64::NAN)), ("inertia", outcome.inertia)];
    if let Some((agreement, label)) = outcome.agreement.as_ref().zip(params.label.as_ref()) {
        sentence += &against_baselines(agreement, label);
        figures.splice(..0, [("accuracy", agreement.score.accuracy), ("ari", agreement.score.ari)]);
    }
    Finding::new(sentence, figures)
}

fn against_baselines(agreement: &Agreement, label: &str) -> String {
    let accuracy = agreement.score.accuracy;
    let compared = |(name, rule): (&str, &super::outcome::Score)| {
        let than = if accuracy >= rule.accuracy + NOTABLE_LEAD { "better than" } else { "no better than" };
        let name =
            if name == "majority" { "always guessing the commonest class".into() } else { format!("the {name} rule") };
        format!("{than} {name} ({})", percent(rule.accuracy))
    };
    let strongest = agreement.baselines.named().skip(1).max_by(|a, b| a.1.accuracy.total_cmp(&b.1.accuracy));
    let comparisons = agreement.baselines.named().take(1).chain(strongest).map(compared).join(", and ");
    format!(" They agree with {} for {} of rows: {comparisons}.", quoted(label), percent(accuracy))
}

pub fn methods(params: &Cluster, encoder: &Encoder, outcome: &Outcome) -> String {
    let scaling = match params.scale {
        Some(Scale::Preset) => format!(
            "Works with a ratio outside 1/{MAX_RATIO} to {MAX_RATIO} were set aside; the logarithm of the ratio was scaled to 0 to 1 over that range, and keyword counts were capped at 1."
        ),
        Some(Scale::Standard) => "Numeric features were standardised.".into(),
        _ => "Features were not scaled.".into(),
    };
    let mut sentences = vec![
        format!("We clustered {} (rows left out: {}).", counted(outcome.n, "row"), outcome.left_out),
        format!("The features were: {}.", encoder.describe()),
        scaling,
        algorithm(params, outcome),
    ];
    if let [first, .., last] = outcome.by_k.as_slice() {
        sentences.push(format!(
            "Of {} numbers of clusters from {} to {}, the one with the highest silhouette was kept.",
            outcome.by_k.len(),
            first.k,
            last.k
        ));
    }
    let sampled = if outcome.n > SILHOUETTE_ROWS {
        format!(", on a random sample of {SILHOUETTE_ROWS} rows")
    } else {
        String::new()
    };
    sentences.extend(
        outcome.silhouette.map(|width| format!("The mean silhouette width (Rousseeuw, 1987) was {width:.2}{sampled}.")),
    );
    if let Some((Agreement { score, baselines, ablation, .. }, label)) =
        outcome.agreement.as_ref().zip(params.label.as_ref())
    {
        sentences.push(format!(
            "Under the best one-to-one pairing of clusters with the classes of {}, which is chosen on the same rows, accuracy was {} and balanced accuracy {}; the adjusted Rand index (Hubert & Arabie, 1985) was {:.3}.",
            quoted(label), percent(score.accuracy), percent(score.balanced_accuracy), score.ari
        ));
        sentences.push(format!(
            "Baselines: {}.",
            baselines.named().map(|(name, rule)| format!("{name} {}", percent(rule.accuracy))).join(", ")
        ));
        if !ablation.is_empty() {
            let how = if fit::ablates_afresh(params, ablation.len()) { "afresh" } else { "from the centres found" };
            sentences.push(format!("The clustering was repeated {how} without each feature in turn."));
        }
    }
    sentences.join(" ")
}

fn algorithm(params: &Cluster, outcome: &Outcome) -> String {
    let (Outcome { n, k, inertia, .. }, Cluster { restarts, seed, .. }) = (outcome, params);
    match params.method {
        Method::KMeans => {
            let reseats = params.solver == Solver::Scanlab && (2..=MAX_K_RESEATED).contains(k);
            let reseated = if reseats { " and again with each centre of the best start moved elsewhere" } else { "" };
            let by = if params.solver == Solver::Linfa { ", as implemented in linfa," } else { "" };
            format!(
                "k-means (Lloyd, 1982){by} with k = {k} was run from {restarts} k-means++ starts (Arthur & Vassilvitskii, 2007; seed {seed}){reseated}, and the lowest within-cluster sum of squares, {inertia:.1}, was kept."
            )
        }
        Method::GaussianMixture => {
            let fitted = mixture_rows(*n, outcome.features.len(), *k);
            let to = if fitted < *n { format!(" to a random sample of {fitted} rows") } else { String::new() };
            format!(
                "A mixture of {k} Gaussians with full covariances was fitted{to} by expectation-maximisation (linfa; the likeliest of {restarts} starts, seed {seed}), and each row went to its likeliest component."
            )
        }
        Method::Dbscan => format!(
            "DBSCAN (Ester et al., 1996; linfa) with a radius of {:.3} and at least {} points found {k} clusters and left {} rows as noise.",
            outcome.radius.unwrap_or(0.0),
            params.min_points.unwrap_or(0),
            outcome.noise
        ),
    }
}
