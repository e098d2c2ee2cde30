//! The job: from a table to clusters, their account and their artifacts.

use itertools::Itertools;
use ndarray::Array2;
use rayon::prelude::*;

use super::outcome::{Ablated, Agreement, Outcome};
use super::rows::{Chosen, Labels, Scaler, values};
use super::stored::Stored;
use super::{Cluster, agreement, figures, fit, report};
use crate::analysis::{Artifact, Output};
use crate::dataset::csv::{Cell, Csv};
use crate::dataset::{Column, Table, Values};
use crate::error::Result;
use crate::features::encoder::Encoder;
use crate::features::names::id_column;
use crate::features::recipe::passed_over;
use crate::learn::cluster::Partition;
use crate::progress::Progress;

const TYPICAL_MEMBERS: usize = 5;

pub fn run(params: &Cluster, table: &Table, progress: &Progress) -> Result<Output<Outcome>> {
    progress.stage("features", 0.0..0.1, 1);
    let mut chosen = Chosen::new(params, table)?;
    chosen.notes.extend(
        params.features.as_ref().and_then(|features| passed_over(table, features, params.label.as_deref().as_slice())),
    );
    let rows = &chosen.usable.rows;
    let values = values(&chosen.encoder, &chosen.usable, rows)?;
    let scaler = Scaler::fit(params.scale, &chosen.encoder, &values);
    let scaled = scaler.apply(&values);
    let (fitted, position, by_k) = fit::best(params, scaled.view(), progress)?;
    let partition = &fitted.partition;
    let agreement = chosen
        .labels
        .as_ref()
        .map(|labels| agree(params, table, &chosen, labels, &scaled, partition, progress))
        .transpose()?;

    progress.stage("figures", 0.95..1.0, 1);
    let names = params.name.as_ref().and_then(|name| table.find(name));
    let (typical_members, assignments) =
        rayon::join(|| typical(partition, &scaled, rows, names), || assignments(params, table, rows, partition));
    let outcome = Outcome {
        n: rows.len(),
        k: partition.k(),
        method: params.method,
        inertia: by_k[position].inertia,
        sizes: partition.sizes.clone(),
        noise: rows.len() - partition.sizes.iter().sum::<usize>(),
        features: chosen.encoder.columns().into_iter().map(|(_, name)| name).collect(),
        centres: fit::lists(&partition.centres(values.view())),
        silhouette: by_k[position].silhouette,
        typical_members,
        by_k,
        radius: fitted.radius,
        agreement,
        left_out: chosen.left_out,
        notes: chosen.notes,
    };
    let mut artifacts =
        figures::all(params, &outcome, &figures::Points { rows, values: &values, scaled: &scaled, partition });
    artifacts.push(Artifact::csv("assignments", "Each row's cluster.", assignments));
    let (finding, methods) = (report::finding(params, &outcome), report::methods(params, &chosen.encoder, &outcome));
    let numbered = || (0..outcome.k).map(|cluster| Some(cluster.to_string())).collect();
    let labels = outcome.agreement.as_ref().map_or_else(numbered, |agreement| agreement.pairing.clone());
    let stored =
        fitted.rule.map(|rule| Stored { encoder: chosen.encoder, scaler, rule, numbers: fitted.numbers, labels });
    let model = stored.as_ref().map(serde_json::to_vec).transpose()?;
    Ok(Output { model, ..Output::new(outcome, finding, methods, artifacts) })
}

fn agree<'a>(
    params: &Cluster,
    table: &'a Table,
    chosen: &Chosen<'a>,
    labels: &Labels,
    scaled: &Array2<f64>,
    partition: &Partition,
    progress: &Progress,
) -> Result<Agreement> {
    let (score, pairing) = agreement::paired(labels, partition);
    let beside = chosen
        .preset
        .as_ref()
        .filter(|_| params.features.is_some())
        .map(|preset| preset.usable(table, Vec::new()))
        .transpose()?;
    let preset =
        chosen.preset.as_ref().map(|preset| preset.raw(beside.as_ref().unwrap_or(&chosen.usable))).transpose()?;
    let preset = preset.and_then(|raw| raw.try_into().ok());
    Ok(Agreement {
        score,
        pairing: pairing.into_iter().map(|class| class.map(|class| labels.classes[class].clone())).collect(),
        baselines: agreement::baselines(params, labels, preset, &chosen.usable.rows),
        ablation: if params.ablation == Some(true) {
            ablate(params, &chosen.encoder, labels, scaled, partition, progress)?
        } else {
            Vec::new()
        },
    })
}

fn ablate(
    params: &Cluster,
    encoder: &Encoder,
    labels: &Labels,
    scaled: &Array2<f64>,
    partition: &Partition,
    progress: &Progress,
) -> Result<Vec<Ablated>> {
    let (columns, centres, afresh) =
        (encoder.columns(), partition.centres(scaled.view()), fit::ablates_afresh(params, encoder.steps.len()));
    progress.stage("ablation", 0.6..0.95, encoder.steps.len() * if afresh { params.restarts } else { 1 });
    let without = |step: usize| {
        let kept = columns.iter().positions(|column| column.0 != step).collect_vec();
        let score = fit::again(params, scaled.view(), &centres, &kept, afresh, progress)?
            .map(|partition| agreement::paired(labels, &partition).0);
        let (accuracy, balanced_accuracy) =
            score.as_ref().map(|score| (score.accuracy, score.balanced_accuracy)).unzip();
        Ok(Ablated {
            feature: encoder.steps[step].name.clone(),
            accuracy,
            balanced_accuracy,
            ari: score.map(|score| score.ari),
        })
    };
    (0..encoder.steps.len()).into_par_iter().map(without).collect()
}

/// The different names of the rows nearest to each centre.
fn typical(partition: &Partition, scaled: &Array2<f64>, rows: &[usize], names: Option<&Column>) -> Vec<Vec<String>> {
    let distances = partition.squared_distances(scaled.view());
    let mut nearest: Vec<Vec<(f64, String)>> = vec![Vec::new(); partition.k()];
    for (member, cluster) in partition.members() {
        let (own, distance) = (&mut nearest[cluster], distances[member]);
        if own.get(TYPICAL_MEMBERS - 1).is_none_or(|farthest| distance < farthest.0) {
            let name = names.map(|names| names.text(rows[member])).filter(|name| !name.is_empty());
            let name = name.map_or_else(|| format!("row {}", rows[member] + 1), String::from);
            own.insert(own.partition_point(|other| other.0 <= distance), (distance, name));
            *own = std::mem::take(own).into_iter().unique_by(|(_, name)| name.clone()).take(TYPICAL_MEMBERS).collect();
        }
    }
    nearest.into_iter().map(|own| own.into_iter().map(|(_, name)| name).collect()).collect()
}

fn assignments(params: &Cluster, table: &Table, rows: &[usize], partition: &Partition) -> Csv {
    let named = |name: &Option<String>| name.as_ref().and_then(|name| table.find(name));
    let shown = [("id", id_column(table)), ("name", named(&params.name)), ("label", named(&params.label))];
    let shown = shown
        .into_iter()
        .filter_map(|(heading, column)| Some((heading, column?)))
        .unique_by(|(_, column)| &column.name)
        .collect_vec();
    let mut csv = Csv::new(["row"].into_iter().chain(shown.iter().map(|(heading, _)| *heading)).chain(["cluster"]));
    csv.extend_in_parallel(rows.len(), 2048, |member, csv| {
        let (row, cluster) = (rows[member], partition.cluster_of[member]);
        let cells = shown.iter().map(|(_, column)| match &column.values {
            Values::Numbers(numbers) => Cell::from(numbers[row]),
            Values::Texts(texts) => texts.get(row).into(),
        });
        csv.row([Cell::from(row + 1)].into_iter().chain(cells).chain([cluster.map(f64::from).into()]));
    });
    csv
}
