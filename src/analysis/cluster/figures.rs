//! The figures of `cluster`, each with its table.

use itertools::Itertools;
use ndarray::Array2;
use rand::Rng;

use super::Cluster;
use super::outcome::{Agreement, Outcome};
use crate::analysis::Artifact;
use crate::dataset::csv::{Cell, Csv};
use crate::figure::{Axis, Colour, Figure, Layer, Panel};
use crate::learn::cluster::{Partition, principal_plane, sample_rows};
use crate::learn::generator;
use crate::row;
use crate::words::percent;

const POINTS_DRAWN: usize = 2000;
/// Past this many clusters a legend is no help, and numbers at the centres name them.
const NAMED_CLUSTERS: usize = 10;
const ABLATIONS_DRAWN: usize = 20;

pub struct Points<'a> {
    /// Each point's row in the table.
    pub rows: &'a [usize],
    pub values: &'a Array2<f64>,
    pub scaled: &'a Array2<f64>,
    pub partition: &'a Partition,
}

pub fn all(params: &Cluster, outcome: &Outcome, points: &Points) -> Vec<Artifact> {
    let mut artifacts = Vec::from(clusters(params, outcome, points));
    if let Some(agreement) = &outcome.agreement {
        artifacts.extend(confusions(agreement));
        artifacts.extend((!agreement.ablation.is_empty()).then(|| ablation(agreement)).into_iter().flatten());
    }
    artifacts.extend((outcome.by_k.len() > 1).then(|| choice_of_k(outcome)).into_iter().flatten());
    let mut centres = Csv::new(["cluster", "size"].into_iter().chain(outcome.features.iter().map(String::as_str)));
    for (cluster, (&size, centre)) in outcome.sizes.iter().zip(&outcome.centres).enumerate() {
        centres.row([cluster.into(), size.into()].into_iter().chain(centre.iter().map(|&value| Cell::from(value))));
    }
    artifacts.push(Artifact::csv("centres", "Each cluster's size and mean, in the table's units.", centres));
    artifacts
}

/// Axes, the places of the `drawn` points, and what a reader must know about them.
fn view(params: &Cluster, outcome: &Outcome, points: &Points, drawn: &[usize]) -> (Panel, Vec<[f64; 2]>, &'static str) {
    let mut random = generator(params.seed, 41);
    let mut jitter = || random.gen_range(-0.35..0.35);
    let values = drawn.iter().map(|&point| points.values.row(point));
    let named = |feature: usize| Axis::linear(&outcome.features[feature]);
    if params.features.is_none() {
        let panel =
            Panel::new(Axis::log("Height / width"), Axis::linear("Portrait keywords less landscape keywords").whole());
        return (panel, values.map(|row| [row[0], row[1] - row[2] + jitter()]).collect(), "Counts are jittered.");
    }
    if outcome.features.len() == 1 {
        return (
            Panel::new(named(0), Axis::hidden()),
            values.map(|row| [row[0], jitter()]).collect(),
            "Heights are random.",
        );
    }
    let scaled = points.scaled.select(ndarray::Axis(0), drawn);
    match (outcome.features.len() > 2).then(|| principal_plane(scaled.view())).flatten() {
        Some((places, shares)) => {
            let [x, y] = [0, 1].map(|axis| {
                Axis::linear(format!("Principal component {} ({} of variance)", axis + 1, percent(shares[axis])))
            });
            (
                Panel::new(x, y),
                places.outer_iter().map(|place| [place[0], place[1]]).collect(),
                "Clusters that overlap here may be apart in other directions.",
            )
        }
        None => (Panel::new(named(0), named(1)), values.map(|row| [row[0], row[1]]).collect(), ""),
    }
}

fn clusters(params: &Cluster, outcome: &Outcome, points: &Points) -> [Artifact; 2] {
    let drawn = sample_rows(outcome.n, POINTS_DRAWN, params.seed);
    let (mut panel, places, caveat) = view(params, outcome, points, &drawn);
    let mut table = Csv::new(["row", "cluster", "x", "y"]);
    let mut members = vec![Vec::new(); outcome.k + 1];
    for (&point, place) in drawn.iter().zip(places) {
        let cluster = points.partition.cluster_of[point];
        row!(table, points.rows[point] + 1, cluster.map(f64::from), place[0], place[1]);
        members[cluster.map_or(outcome.k, |cluster| cluster as usize)].push(place);
    }
    if let Some(noise) = members.pop().filter(|noise| !noise.is_empty()) {
        panel = panel.with(Layer::points(noise).colour(Colour::Grey).named("Noise"));
    }
    let mut numbers = Vec::new();
    for (cluster, places) in members.into_iter().enumerate().filter(|(_, places)| !places.is_empty()) {
        let class = outcome.agreement.as_ref().and_then(|agreement| agreement.pairing[cluster].as_ref());
        let name = format!(
            "{cluster}{} ({} rows)",
            class.map(|class| format!(": {class}")).unwrap_or_default(),
            outcome.sizes[cluster]
        );
        let middle = [0, 1].map(|axis| places.iter().map(|place| place[axis]).sum::<f64>() / places.len() as f64);
        let layer = Layer::points(places).colour(Colour::Series(cluster));
        numbers.extend((outcome.k > NAMED_CLUSTERS).then_some((middle, cluster)));
        panel = panel.with(if outcome.k > NAMED_CLUSTERS { layer } else { layer.named(name) });
    }
    let sampled = if drawn.len() < outcome.n {
        format!("A random {} of {} rows. ", drawn.len(), outcome.n)
    } else {
        String::new()
    };
    let figure = Figure::new("Clusters", panel.with(Layer::text(numbers)))
        .legend_title("Cluster")
        .note(format!("{sampled}{caveat}").trim());
    [
        Artifact::figure("clusters", "The rows, coloured by cluster.", figure),
        Artifact::csv("clusters", "The points drawn in the figure.", table),
    ]
}

fn confusions(agreement: &Agreement) -> [Artifact; 2] {
    let scores = agreement.baselines.named().chain([("clusters", &agreement.score)]).collect_vec();
    let truths = &agreement.baselines.majority.confusion.classes;
    let mut table = Csv::new(["rule", "truth", "predicted", "count"]);
    for (rule, score) in &scores {
        for (truth, counts) in truths.iter().zip(&score.confusion.counts) {
            score
                .confusion
                .classes
                .iter()
                .zip(counts)
                .for_each(|(guess, &count)| row!(table, *rule, truth, guess, count));
        }
    }
    // Alone, the majority rule's one full column is not worth half of the figure.
    let panels = scores.iter().skip(usize::from(scores.len() == 2)).map(|(rule, score)| {
        let title = format!("{}{}: {}", rule[..1].to_uppercase(), &rule[1..], percent(score.accuracy));
        Panel::confusion(truths, &score.confusion.classes, &score.confusion.counts[..truths.len()]).title(title)
    });
    [
        Artifact::figure(
            "confusion",
            "How the clusters and the baselines agree with the label.",
            Figure::confusions("Agreement with the label", panels),
        ),
        Artifact::csv("confusion", "Counts of each true class by the class that each rule gives.", table),
    ]
}

fn ablation(agreement: &Agreement) -> [Artifact; 2] {
    let mut table = Csv::new(["feature", "accuracy", "balanced_accuracy", "ari"]);
    agreement.ablation.iter().for_each(|own| row!(table, &own.feature, own.accuracy, own.balanced_accuracy, own.ari));
    let scored = agreement.ablation.iter().filter_map(|own| Some((&own.feature, own.accuracy?)));
    let worst = scored.sorted_by(|a, b| a.1.total_cmp(&b.1)).take(ABLATIONS_DRAWN).collect_vec();
    let names = worst.iter().map(|(feature, accuracy)| format!("{feature} ({})", percent(*accuracy)));
    let with_all = format!("With all features ({})", percent(agreement.score.accuracy));
    let panel = Panel::new(Axis::linear("Accuracy").percent().from_zero(), Axis::categories("Feature left out", names))
        .with(Layer::bars(worst.iter().map(|(_, accuracy)| *accuracy)))
        .with(Layer::vertical(agreement.score.accuracy).colour(Colour::Ink).named(with_all));
    [
        Artifact::figure(
            "ablation",
            "The features whose absence costs most.",
            Figure::new("Agreement without each feature", panel),
        ),
        Artifact::csv("ablation", "The score without each feature.", table),
    ]
}

fn choice_of_k(outcome: &Outcome) -> [Artifact; 2] {
    let mut table = Csv::new(["k", "inertia", "silhouette"]);
    outcome.by_k.iter().for_each(|tried| row!(table, tried.k, tried.inertia, tried.silhouette));
    let panel = |name: &str, value: fn(&super::outcome::Tried) -> f64| {
        let points = outcome.by_k.iter().map(|tried| [tried.k as f64, value(tried)]);
        let layers =
            [Layer::vertical(outcome.k as f64).named("Chosen"), Layer::line(points.clone()), Layer::points(points)];
        Panel::new(Axis::linear("Number of clusters").whole(), Axis::linear(name)).with_all(layers)
    };
    let panels =
        [panel("Silhouette", |tried| tried.silhouette.unwrap_or(f64::NAN)), panel("Inertia", |tried| tried.inertia)];
    [
        Artifact::figure(
            "k",
            "The silhouette and the inertia at each number of clusters.",
            Figure::grid("The choice of k", panels),
        ),
        Artifact::csv("k", "The silhouette and the inertia at each number of clusters.", table),
    ]
}
