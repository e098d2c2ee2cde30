//! `scanlab run`: one analysis with no server and no database.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use rayon::prelude::*;

use super::Resources;
use crate::analysis::{self, Artifact, Content, Output};
use crate::import::{Audit, File, Imported, import};
use crate::json::{self, Object};
use crate::progress::Progress;
use crate::service::{artifact_files, draw};
use crate::store::ArtifactFormat;

#[derive(Args)]
pub struct Run {
    #[arg(value_parser = analyses())]
    analysis: String,
    /// The data, as it would be uploaded
    #[arg(required_unless_present = "inputs", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The inputs.json of a job's crate, in place of files
    #[arg(long, value_name = "FILE", conflicts_with = "files")]
    inputs: Option<PathBuf>,
    /// The analysis's parameters: JSON, or @FILE
    #[arg(long, value_name = "JSON")]
    params: Option<String>,
    /// How to read the files: JSON, or @FILE
    #[arg(long, value_name = "JSON")]
    options: Option<String>,
    /// The kind of dataset to read the files as
    #[arg(long)]
    kind: Option<String>,
    /// Write the figures, tables, methods paragraph, parameters and audit to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    resources: Resources,
}

fn analyses() -> PossibleValuesParser {
    PossibleValuesParser::new(analysis::ALL.iter().map(|entry| PossibleValue::new(entry.name).help(entry.summary)))
}

impl Run {
    pub fn run(self) -> anyhow::Result<()> {
        let (limits, entry) = (self.resources.apply(true)?, analysis::find(&self.analysis)?);
        let (params, options) = (object("params", &self.params)?, json::typed(&object("options", &self.options)?)?);
        entry.check(&params)?;
        let kinds = match self.kind {
            Some(kind) => vec![json::from_value("kind", kind.into())?],
            None => entry.kinds.to_vec(),
        };
        let files = self.inputs.as_deref().map_or_else(|| read(&self.files), super::inputs::read)?;
        let Imported { dataset, audit } = import(&files, &kinds, &options)?;
        drop(files);
        eprintln!("Read {} rows as {}. Left out: {}.", audit.rows_read, dataset.kind(), audit.left_out);
        audit.notes.iter().for_each(|note| eprintln!("Note: {note}"));
        let plan = entry.plan(&dataset, &params, limits)?;
        if let Some(folder) = &self.out {
            std::fs::create_dir_all(folder).with_context(|| format!("Cannot make the folder {}", folder.display()))?;
        }
        let output = with_progress_bar(|progress| entry.run(&dataset, &plan.params, progress))?;
        match writeln!(std::io::stdout(), "{}", output.result) {
            // As after `| head`.
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => {}
            printed => printed?,
        }
        eprintln!("{}", output.finding.sentence);
        self.out.map_or(Ok(()), |folder| save(&folder, &output, &plan.params, &audit))
    }
}

fn object(name: &str, given: &Option<String>) -> anyhow::Result<Object> {
    let given = given.as_deref().unwrap_or_default();
    Ok(match given.strip_prefix('@') {
        Some(path) => json::parse_object(name, &File::new(path, contents(path.as_ref())?).text())?,
        None => json::parse_object(name, given)?,
    })
}

fn contents(path: &Path) -> anyhow::Result<Vec<u8>> {
    anyhow::ensure!(!path.is_dir(), "{} is a folder. Name its files, or pack it as a zip.", path.display());
    std::fs::read(path).with_context(|| format!("Cannot read {}", path.display()))
}

/// Files are named as curl would name them, unless it takes their folders to tell them apart.
fn read(paths: &[PathBuf]) -> anyhow::Result<Vec<File>> {
    if let Some(path) = paths.iter().duplicates().next() {
        anyhow::bail!("{} is named twice.", path.display());
    }
    let distinct = paths.iter().map(|path| path.file_name()).all_unique();
    let file = |path: &PathBuf| {
        let name = path.file_name().filter(|_| distinct).unwrap_or(path.as_os_str());
        Ok(File::new(name.to_string_lossy(), contents(path)?))
    };
    paths.par_iter().map(file).collect()
}

fn with_progress_bar<T: Send>(work: impl FnOnce(&Progress) -> T + Send) -> T {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {msg:20}").expect("the template is valid");
    let (bar, progress) = (&ProgressBar::new(1000).with_style(style), &Progress::default());
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let report = progress.report();
                bar.set_message(report.stage);
                bar.set_position((report.fraction * 1000.0) as u64);
            }
            bar.finish_and_clear();
        });
        let _working = working;
        // Inside the pool, so that no more than --threads compute.
        rayon::scope(|_| work(progress))
    })
}

fn save(folder: &Path, output: &Output, params: &Object, audit: &Audit) -> anyhow::Result<()> {
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        std::fs::write(&path, bytes).with_context(|| format!("Cannot write {}", path.display()))
    };
    write("result.json", output.result.get().as_bytes())?;
    write("methods.txt", format!("{}\n", output.methods).as_bytes())?;
    write("params.json", &serde_json::to_vec_pretty(params)?)?;
    write("audit.json", &serde_json::to_vec_pretty(audit)?)?;
    output.artifacts.par_iter().try_for_each(|Artifact { name, content, .. }| match content {
        Content::Figure(figure) => artifact_files(name, ArtifactFormat::Figure)
            .try_for_each(|(name, media_type)| write(&name, &draw(figure, media_type, None)?)),
        Content::Csv(bytes) | Content::Json(bytes) => write(name, bytes),
    })
}
