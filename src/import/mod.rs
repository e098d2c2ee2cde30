//! From uploaded bytes to a dataset, with an audit that accounts for every row.

mod audit;
pub mod columns;
mod fixations;
mod options;
pub mod picture;
mod recordings;
pub mod sheet;
mod stimuli;
mod time_units;
pub mod unpack;

use bytes::Bytes;

pub use audit::{Audit, ColumnAudit, FileAudit};
pub use options::Options;

use crate::dataset::{Dataset, Kind};
use crate::error::{Code, Error, Result};

/// An uploaded file, or one that came out of an uploaded archive.
#[derive(Debug, Clone)]
pub struct File {
    /// With its folders, if it was in an archive.
    pub name: String,
    pub bytes: Bytes,
    /// The dataset version that brought the file. A later version's recordings replace an earlier one's.
    pub version: i32,
}

impl File {
    pub fn new(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), version: 1 }
    }

    /// The contents as text, whatever their encoding.
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        let name = csv_nose::detect_encoding(&self.bytes).name;
        encoding_rs::Encoding::for_label(name.as_bytes()).unwrap_or(encoding_rs::UTF_8).decode(&self.bytes).0
    }
}

#[derive(Debug)]
pub struct Imported {
    pub dataset: Dataset,
    pub audit: Audit,
}

/// Reads `files` as one dataset of one of `kinds`, or of any kind if that list is empty.
pub fn import(files: &[File], kinds: &[Kind], options: &Options) -> Result<Imported> {
    if files.is_empty() {
        return Err(Error::new(Code::BadRequest, "No file was sent. Add one, as in `curl -F file=@fixations.csv`."));
    }
    options.check()?;
    let mut audit = Audit::default();
    let (pictures, others): (Vec<File>, Vec<File>) =
        unpack::unpack(files, &mut audit)?.into_iter().partition(|file| picture::is_picture(&file.bytes));
    let dataset = match kinds.first() {
        Some(Kind::Fixations) | None => Dataset::Fixations(fixations::read(&others, &pictures, options, &mut audit)?),
    };
    audit.total();
    Ok(Imported { dataset, audit })
}
