//! A schedule's history, as a figure and as a table.

use itertools::Itertools;
use uuid::Uuid;

use super::{Timetable, figure_name};
use crate::dataset::csv::{Cell, Csv};
use crate::error::{Code, Error, Result};
use crate::figure::{Axis, Colour, Figure, Layer, Panel};
use crate::service::{Service, draw};
use crate::store::{RunChanges, RunOutcome, User};

/// Each analysis with its local date, oldest first.
type History = [(chrono::NaiveDate, RunChanges)];

impl Service {
    /// `media_type` is that of PNG, SVG or CSV. It covers the last thousand analyses.
    pub async fn trend(&self, user: &User, id: Uuid, media_type: &'static str, width: Option<u32>) -> Result<Vec<u8>> {
        let schedule = self.schedule(user, id).await?;
        let zone = Timetable::new(&schedule.cron, &schedule.time_zone)?.zone;
        let runs = self.store.runs(id, Some(RunOutcome::Ran), None, Some(1000)).await?.items.into_iter().rev();
        let history =
            runs.filter_map(|run| Some((run.created_at.with_timezone(&zone).date_naive(), run.changes?))).collect_vec();
        if history.is_empty() {
            return Err(Error::new(Code::Conflict, "The schedule has not analysed anything yet. Run it first."));
        }
        self.compute(0, move || match media_type {
            "text/csv" => Ok(table(&history).into_bytes()),
            _ => draw(&figure(&schedule.name, &history), media_type, width),
        })
        .await
    }
}

fn names(history: &History) -> Vec<&str> {
    history.iter().rev().flat_map(|(_, changes)| changes.figures.keys()).map(String::as_str).unique().collect()
}

fn value(changes: &RunChanges, name: &str) -> Option<f64> {
    changes.figures.get(name)?.after
}

fn table(history: &History) -> Csv {
    let names = names(history);
    let own = ["analysis", "date", "dataset_version", "rows", "participants", "look", "threshold", "conclusion"];
    let mut csv = Csv::new(own.into_iter().chain(names.iter().copied()));
    for (index, (date, changes)) in history.iter().enumerate() {
        let conclusion = serde_json::json!(changes.look.map(|look| look.conclusion));
        let own: [Cell; 8] = [
            (index + 1).into(),
            date.to_string().into(),
            changes.dataset_version.after.into(),
            changes.rows.after.into(),
            changes.participants.after.into(),
            changes.look.map(|look| f64::from(look.number)).into(),
            changes.look.map(|look| look.threshold).into(),
            conclusion.as_str().unwrap_or_default().into(),
        ];
        csv.row(own.into_iter().chain(names.iter().map(|name| value(changes, name).into())));
    }
    csv
}

fn figure(title: &str, history: &History) -> Figure {
    let series = |value: &dyn Fn(&RunChanges) -> Option<f64>| {
        history
            .iter()
            .zip(1..)
            .map(|((_, changes), x)| [f64::from(x), value(changes).unwrap_or(f64::NAN)])
            .collect_vec()
    };
    let turns =
        history.iter().zip(1..).filter(|((_, changes), _)| changes.turned).map(|(_, x)| f64::from(x)).collect_vec();
    let panel = |y: Axis, points: Vec<[f64; 2]>| {
        Panel::new(Axis::linear("Analysis").whole().range(0.5, history.len() as f64 + 0.5), y)
            .size(300.0, 170.0)
            .with_all(turns.iter().map(|x| Layer::vertical(*x).named("The conclusion turned")))
            .with_all([Layer::line(points.clone()), Layer::points(points)])
    };
    let has_people = history.iter().any(|(_, changes)| changes.participants.after.is_some());
    let size = match has_people {
        true => panel(Axis::linear("Participants").whole().from_zero(), series(&|changes| changes.participants.after)),
        false => panel(Axis::linear("Rows").whole().from_zero(), series(&|changes| changes.rows.after)),
    };
    let figures = names(history).into_iter().filter(|name| *name != "n").map(|name| {
        let (label, points) = (figure_name(name), series(&|changes| value(changes, name)));
        match name {
            "p_value" => {
                let thresholds = series(&|changes| changes.look.map(|look| look.threshold));
                let marks = [Layer::line(thresholds.clone()).dashed(), Layer::points(thresholds).size(2.0)];
                panel(Axis::log(label), points)
                    .with_all(marks.map(|layer| layer.colour(Colour::Accent).named("The threshold of that look")))
            }
            "accuracy" | "balanced_accuracy" => panel(Axis::linear(label).percent().range(0.0, 1.0), points),
            "error" | "memory_reduction" => panel(Axis::linear(label).percent().from_zero(), points),
            "k" => panel(Axis::linear(label).whole().from_zero(), points),
            _ => panel(Axis::linear(label), points),
        }
    });
    let dates = [history.first(), history.last()].into_iter().flatten().map(|(date, _)| date).dedup().join(" to ");
    Figure::grid(title, figures.chain([size]))
        .columns(2)
        .note(format!("{dates}. Runs that found nothing new are left out."))
}
