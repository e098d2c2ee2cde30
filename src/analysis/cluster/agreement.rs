//! How well clusters, and the simple rules that they must beat, agree with a label.

use std::cmp::Ordering;

use itertools::Itertools;
use ndarray::Array2;

use super::Cluster;
use super::outcome::{Baselines, Score};
use super::rows::Labels;
use crate::dataset::Table;
use crate::error::{Error, Result, quoted, suggest};
use crate::features::encoder::Encoder;
use crate::learn::Class;
use crate::learn::cluster::{Partition, adjusted_rand_index, best_pairing};
use crate::learn::score::{Confusion, accuracy, balanced_accuracy, right};

/// The confusion matrix's column for noise, and for clusters that stand for no class.
pub const UNPAIRED: &str = "(no class)";

/// The score under the best pairing, and the class of each cluster.
pub fn paired(labels: &Labels, partition: &Partition) -> (Score, Vec<Option<usize>>) {
    // Noise is a group of its own to the Rand index, but stands for no class.
    let groups = partition
        .cluster_of
        .iter()
        .map(|cluster| cluster.map_or(partition.k(), |cluster| cluster as usize))
        .collect_vec();
    let counts = cross_table(labels, &groups, partition.k() + 1);
    let pairing = best_pairing(&counts.slice_axis(ndarray::Axis(1), (..partition.k()).into()).to_owned());
    let class = |&group: &usize| pairing.get(group).copied().flatten().unwrap_or(labels.classes.len()) as Class;
    (score(labels, &groups.iter().map(class).collect_vec(), &counts), pairing)
}

fn cross_table(labels: &Labels, groups: &[usize], levels: usize) -> Array2<usize> {
    let mut counts = Array2::zeros((labels.classes.len(), levels));
    labels.of_row.iter().zip(groups).for_each(|(&class, &group)| counts[[class.into(), group]] += 1);
    counts
}

fn score(labels: &Labels, guesses: &[Class], counts: &Array2<usize>) -> Score {
    let Labels { classes, of_row: truth } = labels;
    let unpaired = guesses.contains(&(classes.len() as Class)).then(|| UNPAIRED.to_string());
    Score {
        right: right(truth, guesses),
        accuracy: accuracy(truth, guesses),
        balanced_accuracy: balanced_accuracy(truth, guesses),
        ari: adjusted_rand_index(counts),
        confusion: Confusion::new(&classes.iter().cloned().chain(unpaired).collect_vec(), truth, guesses),
    }
}

/// `preset` has the raw ratio, portrait keywords and landscape keywords of every row of the table.
pub fn baselines(params: &Cluster, labels: &Labels, preset: Option<[&[f64]; 3]>, rows: &[usize]) -> Baselines {
    let of_rule = |classes: Vec<usize>| {
        let counts = cross_table(labels, &classes, labels.classes.len());
        score(labels, &classes.into_iter().map(|class| class as Class).collect_vec(), &counts)
    };
    let sizes = sizes(labels);
    let commonest =
        |allowed: &dyn Fn(&usize) -> bool| (0..sizes.len()).rev().filter(allowed).max_by_key(|&class| sizes[class]);
    let majority = commonest(&|_| true).unwrap_or(0);
    let mut baselines = Baselines { majority: of_rule(vec![majority; rows.len()]), ratio: None, title: None };

    let class = |name: &Option<String>| labels.classes.iter().position(|class| Some(class) == name.as_ref());
    if let (Some([ratios, portrait_words, landscape_words]), Some(portrait), Some(landscape)) =
        (preset, class(&params.portrait_class), class(&params.landscape_class))
    {
        let other = commonest(&|class| ![portrait, landscape].contains(class)).unwrap_or(majority);
        let motive = |for_portrait: f64, for_landscape: f64| match for_portrait.partial_cmp(&for_landscape) {
            Some(Ordering::Greater) => portrait,
            Some(Ordering::Less) => landscape,
            _ => other,
        };
        baselines.ratio = Some(of_rule(rows.iter().map(|&row| motive(ratios[row], 1.0)).collect()));
        baselines.title =
            Some(of_rule(rows.iter().map(|&row| motive(portrait_words[row], landscape_words[row])).collect()));
    }
    baselines
}

fn sizes(labels: &Labels) -> Vec<usize> {
    let mut sizes = vec![0; labels.classes.len()];
    labels.of_row.iter().for_each(|&class| sizes[usize::from(class)] += 1);
    sizes
}

/// Settles which classes are the portraits and the landscapes: as given, else by name, else by their titles.
pub fn find_motives(
    params: &mut Cluster,
    labels: &Labels,
    preset: &Encoder,
    table: &Table,
    rows: &[usize],
) -> Result<()> {
    let classes = &labels.classes;
    let by_name = |parameter: &str, given: &Option<String>, word: &str| match given {
        Some(name) => classes.iter().position(|class| class == name).map(Some).ok_or_else(|| {
            Error::parameter(
                parameter,
                format!("no row has the label {}. {}", quoted(name), suggest(name, classes.iter().map(String::as_str))),
            )
        }),
        None => Ok(classes
            .iter()
            .position(|class| class.eq_ignore_ascii_case(&word[..1]) || class.to_lowercase().starts_with(word))),
    };
    let mut found = [
        by_name("portrait_class", &params.portrait_class, "portr")?,
        by_name("landscape_class", &params.landscape_class, "landsc")?,
    ];
    if found[0].is_some() && found[0] == found[1] {
        return Err(Error::parameter(
            "landscape_class",
            "it is the class of the portraits too. Name two different classes.",
        ));
    }
    for (motive, keywords) in preset.measures().skip(1).enumerate() {
        if found[motive].is_none() {
            let (counts, sizes, mut rates) = (keywords.raw(table)?, sizes(labels), vec![0.0; classes.len()]);
            for (&row, class) in rows.iter().zip(labels.of_row.iter().map(|&class| usize::from(class))) {
                // A few rows' worth of nothing keeps a tiny class from winning by one title.
                rates[class] += counts[row].min(1.0) / (sizes[class] + 10) as f64;
            }
            found[motive] = (0..classes.len())
                .filter(|&class| found[1 - motive] != Some(class))
                .max_by(|&a, &b| rates[a].total_cmp(&rates[b]));
        }
    }
    [params.portrait_class, params.landscape_class] = found.map(|class| class.map(|class| classes[class].clone()));
    Ok(())
}
