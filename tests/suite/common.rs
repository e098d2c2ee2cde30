//! What all tests share: the reference data, skipping, and running an analysis with no server.

use std::io::Write;
use std::path::{Path, PathBuf};

use scanlab::analysis::{self, Content, Limits, Output};
use scanlab::dataset::Dataset;
use scanlab::error::Result;
use scanlab::import::{File, Imported, import};
use scanlab::json;
use scanlab::progress::Progress;
use serde_json::Value;

/// Says that the running test is skipped. In CI that is a failure.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "a test cannot be skipped in CI: {reason}");
    // Straight to the stream, as the harness hides what a passing test prints.
    let line = format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// A path under `../shared/data`, or None after saying that the test is skipped.
pub fn shared(path: &str) -> Option<PathBuf> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    if !data.is_dir() {
        skip("it needs the reference data in ../shared");
        return None;
    }
    Some(data.join(path))
}

pub fn file(path: &Path) -> File {
    File::new(path.file_name().unwrap().to_str().unwrap(), std::fs::read(path).unwrap())
}

/// Those with this extension, at any depth.
pub fn files_under(path: &Path, extension: &str) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path(), extension)).collect(),
        Err(_) => path.extension().filter(|own| *own == extension).map(|_| path.into()).into_iter().collect(),
    }
}

pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Reads `files` as the named analysis would have them.
pub fn import_for(name: &str, files: &[File], options: Value) -> Result<Imported> {
    import(files, analysis::find(name)?.kinds, &json::typed(options.as_object().unwrap())?)
}

#[derive(Debug)]
pub struct Finished {
    /// With the defaults filled in.
    pub params: Value,
    pub result: Value,
    pub output: Output,
}

pub fn analyse(name: &str, dataset: &Dataset, params: Value) -> Result<Finished> {
    let entry = analysis::find(name)?;
    let plan = entry.plan(dataset, params.as_object().unwrap(), Limits::default())?;
    let output = entry.run(dataset, &plan.params, &Progress::default())?;
    Ok(Finished { params: plan.params.into(), result: serde_json::from_str(output.result.get())?, output })
}

impl Finished {
    /// The rows of a CSV artifact, each by column name.
    pub fn table(&self, name: &str) -> Vec<std::collections::HashMap<String, String>> {
        let artifact = self.output.artifacts.iter().find(|artifact| artifact.name == name).expect(name);
        let Content::Csv(bytes) = &artifact.content else { panic!("{name} is no table") };
        csv::Reader::from_reader(&bytes[..]).deserialize().map(|row| row.unwrap()).collect()
    }
}

#[track_caller]
pub fn assert_close(got: f64, right: f64, tolerance: f64) {
    assert!((got - right).abs() <= tolerance, "{got} is not within {tolerance} of {right}");
}

/// Property tests draw the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
