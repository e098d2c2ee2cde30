//! Tables and images: their import and features, `cluster` and `classify`.

mod classify;
mod cluster;
mod features;
mod images;
mod importing;
mod reference;
mod served;
mod solvers;
mod stored;

use scanlab::analysis;
use scanlab::dataset::{Dataset, Kind};
use scanlab::error::Result;
use scanlab::import::{File, Imported, Options, import};
use scanlab::progress::Progress;
use serde_json::Value;

use crate::common::{Finished, analyse};

fn read(files: &[File]) -> Result<Imported> {
    import(files, &[Kind::Table, Kind::Images], &Options::default())
}

fn table(csv: &str) -> Dataset {
    read(&[File::new("table.csv", csv.to_string())]).unwrap().dataset
}

/// A table from its header and a function that writes each row.
fn generated(header: &str, rows: usize, row: impl FnMut(usize) -> String) -> Dataset {
    table(&std::iter::once(header.to_string()).chain((0..rows).map(row)).collect::<Vec<_>>().join("\n"))
}

#[track_caller]
fn run(name: &str, dataset: &Dataset, params: Value) -> Finished {
    analyse(name, dataset, params).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_refused(name: &str, dataset: &Dataset, params: Value, words: &str) {
    let plan = analysis::find(name).unwrap().plan(dataset, params.as_object().unwrap(), analysis::Limits::default());
    let detail = plan.expect_err(words).detail;
    assert!(detail.contains(words), "{detail}");
}

fn predict(name: &str, trained_on: &Dataset, job: &Finished, new: &Dataset) -> Result<Value> {
    let (params, model) = (job.params.as_object().unwrap(), job.output.model.as_ref().unwrap());
    Ok(analysis::find(name)?.predict(trained_on, params, model, new, &Progress::default())?.into())
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn has_note(job: &Finished, words: &str) -> bool {
    job.result["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(words))
}

fn column(job: &Finished, artifact: &str, name: &str) -> Vec<String> {
    job.table(artifact).into_iter().map(|row| row[name].clone()).collect()
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn example(name: &str) -> (Dataset, Value) {
    let example = analysis::find(name).unwrap().example();
    (read(&example.files).unwrap().dataset, example.params)
}

/// Draws every figure, and gives the names of all artifacts.
fn drawn(job: &Finished) -> Vec<&str> {
    for artifact in &job.output.artifacts {
        if let analysis::Content::Figure(figure) = &artifact.content {
            assert!(figure.svg().unwrap().contains("<path"), "{} is blank", artifact.name);
        }
    }
    job.output.artifacts.iter().map(|artifact| artifact.name.as_str()).collect()
}
