//! From uploaded bytes to a dataset, with an audit that accounts for every row.

mod audit;
pub mod columns;
mod coordinates;
mod file;
mod fixations;
mod gaze;
mod gestures;
mod images;
mod json_records;
mod labels;
mod libsvm;
mod options;
mod photograph;
pub mod picture;
mod recordings;
mod samples;
pub mod sheet;
mod stacking;
mod stimuli;
mod table;
mod time_units;
mod tracker;
pub mod unpack;

use bytesize::ByteSize;

pub use audit::{Audit, ColumnAudit, FileAudit};
pub use file::{Contents, File, Packed};
pub use options::Options;

use crate::dataset::{Dataset, Kind};
use crate::error::{Code, Error, Result};

#[derive(Debug)]
pub struct Imported {
    pub dataset: Dataset,
    pub audit: Audit,
}

/// Reads `files` as one dataset of one of `kinds`, or of any kind if that list is empty.
pub fn import(files: &[File], kinds: &[Kind], options: &Options) -> Result<Imported> {
    import_within(unpack::MAX_UNPACKED, files, kinds, options)
}

/// As [`import`], but archives that unpack to more than `room` are too large.
pub fn import_within(room: ByteSize, files: &[File], kinds: &[Kind], options: &Options) -> Result<Imported> {
    if files.is_empty() {
        return Err(Error::new(Code::BadRequest, "No file was sent. Add one, as in `curl -F file=@fixations.csv`."));
    }
    options.check()?;
    let mut audit = Audit::default();
    let (pictures, others): (Vec<File>, Vec<File>) = unpack::unpack(files, room, options, &mut audit)?
        .into_iter()
        .partition(|file| picture::is_picture(file.bytes.start()));
    let kind = likeliest_kind(&others, &pictures, kinds, options);
    if matches!(kind, Kind::Gestures | Kind::Table) && !pictures.is_empty() {
        audit.note(format!("The upload's {} images were not read.", pictures.len()));
    }
    let dataset = match kind {
        Kind::Fixations | Kind::Samples => gaze::read(&others, &pictures, kinds, options, &mut audit)?,
        Kind::Gestures => Dataset::Gestures(gestures::read(&others, options, &mut audit)?),
        Kind::Table => Dataset::Table(table::read(&others, options, &mut audit)?),
        Kind::Images => Dataset::Images(images::read(&others, &pictures, options, &mut audit)?),
    };
    audit.total();
    Ok(Imported { dataset, audit })
}

/// Fixations and samples are told apart later, so either stands for both.
fn likeliest_kind(others: &[File], pictures: &[File], kinds: &[Kind], options: &Options) -> Kind {
    const FILES_CONSULTED: usize = 200;
    let is_gaze = |kind: &Kind| matches!(kind, Kind::Fixations | Kind::Samples);
    if let [first, rest @ ..] = kinds
        && (rest.is_empty() || kinds.iter().all(is_gaze))
    {
        return *first;
    }
    let some = &others[..others.len().min(FILES_CONSULTED)];
    let fits = |kind: &Kind| match kind {
        Kind::Gestures => some.iter().any(|file| gestures::recognises(file, options)),
        Kind::Fixations | Kind::Samples => gaze::recognises(some, options),
        Kind::Images => pictures.len() > others.len() || images::has_manifest(pictures, some, options),
        Kind::Table => true,
    };
    let most_telling_first = [Kind::Gestures, Kind::Fixations, Kind::Samples, Kind::Images, Kind::Table];
    let allowed = most_telling_first.into_iter().filter(|kind| kinds.is_empty() || kinds.contains(kind));
    let mut candidates: Vec<Kind> = allowed.collect();
    candidates.dedup_by(|a, b| is_gaze(a) && is_gaze(b));
    candidates.iter().copied().find(fits).unwrap_or(candidates[0])
}
