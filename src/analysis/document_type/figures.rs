//! Why classes are told apart or confused, and for whom.

use itertools::Itertools;
use ndarray::ArrayView2;

use super::by_person::ParticipantScore;
use crate::figure::{Axis, Colour, Figure, Layer, Panel};
use crate::gaze::order::quantile;
use crate::learn::Class;
use crate::learn::score::Confusion;

const PANELS_A_ROW: usize = 3;
const MOST_CLASSES: usize = 20;

/// The share of a feature's variance that lies between the groups, each group counting equally.
fn separation(groups: &[&Vec<f64>]) -> f64 {
    let moments = groups.iter().map(|values| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64)
    });
    let (means, variances): (Vec<f64>, Vec<f64>) = moments.unzip();
    let overall = means.iter().sum::<f64>() / means.len() as f64;
    let between: f64 = means.iter().map(|mean| (mean - overall).powi(2)).sum();
    (between / (between + variances.iter().sum::<f64>())).max(0.0)
}

pub fn features(names: &[&str], features: ArrayView2<f64>, labels: &[Class], confusion: &Confusion) -> Figure {
    let Confusion { classes, counts } = confusion;
    let mistaken = |&[a, b]: &[usize; 2]| counts[a][b] + counts[b][a];
    let pair = (0..classes.len()).array_combinations().max_by_key(mistaken).filter(|pair| mistaken(pair) > 0);
    let shown = pair.into_iter().flatten().chain(0..classes.len()).unique().take(MOST_CLASSES).sorted().collect_vec();
    let by_class = |feature: usize| {
        let mut values = vec![Vec::new(); classes.len()];
        let defined = features.column(feature).into_iter().zip(labels).filter(|(value, _)| !value.is_nan());
        defined.for_each(|(&value, &class)| values[usize::from(class)].push(value));
        values
    };
    let values = (0..names.len()).map(by_class).collect_vec();
    let ranked = |among: &[usize]| {
        let merits = values.iter().map(|values| separation(&among.iter().map(|&class| &values[class]).collect_vec()));
        merits.enumerate().sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(feature, _)| feature)
    };
    let for_pair = pair.iter().flat_map(|pair| ranked(pair).take(PANELS_A_ROW)).collect_vec();
    let overall = ranked(&shown).filter(|feature| !for_pair.contains(feature)).take(2 * PANELS_A_ROW - for_pair.len());

    let panel = |feature: usize| {
        let spread = |class: usize| [0.5, 0.1, 0.9].map(|q| quantile(&mut values[feature][class].clone(), q));
        let layers = [false, true].into_iter().flat_map(|is_confused| {
            let rows = shown
                .iter()
                .enumerate()
                .filter(|(_, class)| pair.is_some_and(|pair| pair.contains(class)) == is_confused);
            let rows = rows.map(|(row, &class)| (row as f64, spread(class))).collect_vec();
            let colour = if is_confused { Colour::Accent } else { Colour::Series(0) };
            [
                Layer::intervals(rows.iter().map(|&(row, [_, low, high])| [row, low, high])).colour(colour),
                Layer::points(rows.iter().map(|&(row, [median, ..])| [median, row])).colour(colour).size(4.0),
            ]
        });
        Panel::new(
            Axis::linear(names[feature].replace('_', " ")),
            Axis::categories("", shown.iter().map(|&class| &classes[class])),
        )
        .size(190.0, 22.0 * shown.len() as f64 + 20.0)
        .with_all(layers)
    };
    let confused = pair.map(|pair @ [a, b]| {
        format!(
            " The top row has the features that best part {} and {}, which were confused most ({} windows): where their \
             bars overlap, windows look alike. Below are the best of the rest for all classes.",
            classes[a],
            classes[b],
            mistaken(&pair)
        )
    });
    Figure::grid("What tells the classes apart", for_pair.iter().copied().chain(overall).map(panel))
        .columns(PANELS_A_ROW)
        .note(format!("Dots are medians of windows, and bars span the middle 80%.{}", confused.unwrap_or_default()))
}

pub fn participants(scores: &[ParticipantScore]) -> Figure {
    let names = Axis::categories("Participant", scores.iter().map(|own| &own.participant));
    let panel = Panel::new(names, Axis::linear("Accuracy").percent().range(0.0, 1.0))
        .with(Layer::bars(scores.iter().map(|own| own.accuracy)).series(0, "Windows"))
        .with(Layer::bars(scores.iter().map(|own| own.vote_accuracy)).series(1, "Recordings, by vote"));
    Figure::new("Cross-validated accuracy by participant", panel)
}
