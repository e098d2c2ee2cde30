//! The files that eye trackers and their software write, recognised by their content.

mod asc;
mod bids;
mod layout;
mod naming;
mod reading;
mod smi_events;
mod table;
mod vendors;

pub(super) use naming::from_file as participant_from_file;
pub use reading::Eye;
pub(super) use reading::{Reading, into_parts};

use super::sheet::Head;
use super::{File, Options};
use crate::dataset::Kind;
use crate::error::{Error, Result};

/// A tracker's file, recognised but not yet read.
pub(super) enum Export<'a> {
    Asc(&'a File),
    Bids(bids::Run<'a>),
    SmiEvents(&'a File),
    Table(table::Table<'a>),
}

/// Takes the exports that are no ordinary table out of `files`.
pub(super) fn take_exports<'a>(files: &mut Vec<&'a File>) -> Result<Vec<Export<'a>>> {
    let mut exports: Vec<Export> = bids::take_runs(files)?.into_iter().map(Export::Bids).collect();
    files.retain(|file| {
        let start = file.start();
        let export = match () {
            () if asc::is_asc(&start) => Export::Asc(file),
            () if smi_events::is_event_export(&start) => Export::SmiEvents(file),
            () => return true,
        };
        exports.push(export);
        false
    });
    Ok(exports)
}

/// What to export instead, if the file is in a tracker's own binary format.
pub(super) fn refuse_binary(file: &File) -> Option<Error> {
    let advice = if file.bytes.start().starts_with(b"SR_RESEARCH") {
        "this is a binary EyeLink EDF file. Convert it to ASC with SR Research's edf2asc, or export a fixation report \
         from Data Viewer, and upload that."
    } else if file.bytes.start().starts_with(b"\x89HDF") {
        "this is a binary HDF5 file. Export its gaze samples as a table with the columns time_ms, x and y."
    } else {
        return None;
    };
    Some(Error::file(&file.name, advice))
}

/// What to export instead, if the table is a vendor's but lacks a column that we need.
pub(super) fn refuse_report(head: &Head) -> Option<Error> {
    let vendor = vendors::ALL.iter().find(|vendor| vendor.wrote(&head.sheet))?;
    let (line, name, needs) = (head.sheet.header_line, vendor.name, vendor.needs);
    let detail =
        format!("line {line}: this {name} export has no gaze coordinates, or no times. Export it again with {needs}.");
    Some(Error::file(&head.sheet.name, detail))
}

impl<'a> Export<'a> {
    /// The table as a vendor's export, or else handed back.
    pub fn from_table(head: Head<'a>, options: &Options) -> Result<Self, Box<Head<'a>>> {
        table::Table::recognise(head, options).map(Self::Table)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Asc(file) | Self::SmiEvents(file) => &file.name,
            Self::Bids(run) => &run.samples.file.name,
            Self::Table(table) => &table.head.sheet.name,
        }
    }

    pub fn file(&self) -> &File {
        match self {
            Self::Asc(file) | Self::SmiEvents(file) => file,
            Self::Bids(run) => run.samples.file,
            Self::Table(table) => table.head.file,
        }
    }

    pub fn offers(&self, kind: Kind) -> bool {
        match self {
            Self::Asc(file) => asc::offers(file, kind),
            Self::Bids(run) => run.offers(kind),
            Self::SmiEvents(_) => kind == Kind::Fixations,
            Self::Table(table) => table.offers(kind),
        }
    }

    pub fn read(&self, kind: Kind, options: &Options) -> Result<Reading> {
        match self {
            Self::Asc(file) => asc::read(file, kind, options),
            Self::Bids(run) => run.read(kind, options),
            Self::SmiEvents(file) => smi_events::read(file, options),
            Self::Table(table) => table.read(kind, options),
        }
    }
}
