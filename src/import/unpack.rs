//! Opens gzip files and zip archives, within limits.

use std::io::{Cursor, Read};

use bytes::Bytes;
use bytesize::ByteSize;
use zip::ZipArchive;

use super::{Audit, File};
use crate::error::{Code, Error, Result};

pub const MAX_UNPACKED: ByteSize = ByteSize::gib(2);
pub const MAX_FILES: usize = 200_000;
const MAX_NESTING: usize = 4;

/// The files inside `files`, sorted by name so that the order of upload changes nothing.
pub fn unpack(files: &[File], audit: &mut Audit) -> Result<Vec<File>> {
    let mut unpacker = Unpacker { files: Vec::new(), room: MAX_UNPACKED.as_u64(), entries: 0, audit };
    files.iter().try_for_each(|file| unpacker.open(file.clone(), 0))?;
    unpacker.files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(unpacker.files)
}

pub fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06")
}

struct Unpacker<'a> {
    files: Vec<File>,
    room: u64,
    entries: usize,
    audit: &'a mut Audit,
}

impl Unpacker<'_> {
    fn open(&mut self, file: File, depth: usize) -> Result<()> {
        let is_gzip = file.bytes.starts_with(&[0x1f, 0x8b]);
        if !is_gzip && !is_zip(&file.bytes) {
            self.files.push(file);
            return Ok(());
        }
        if depth == MAX_NESTING {
            return Err(too_large(&file.name, format!("archives are nested more than {MAX_NESTING} deep")));
        }
        if !is_gzip {
            return self.open_zip(file, depth);
        }
        // The trailer states the size, modulo 4 GiB.
        let stated = file.bytes.last_chunk().map_or(0, |size| u32::from_le_bytes(*size));
        let plausible = u64::from(stated).min(file.bytes.len() as u64 * 20);
        let bytes = self.inflate(&file.name, flate2::bufread::MultiGzDecoder::new(&file.bytes[..]), plausible)?;
        let name = file.name.strip_suffix(".gz").or(file.name.strip_suffix(".GZ")).unwrap_or(&file.name).into();
        self.open(File { name, bytes, ..file }, depth + 1)
    }

    fn open_zip(&mut self, file: File, depth: usize) -> Result<()> {
        let mut archive =
            ZipArchive::new(Cursor::new(file.bytes.clone())).map_err(|error| damaged(&file.name, error))?;
        self.entries += archive.len();
        if self.entries > MAX_FILES {
            return Err(too_large(&file.name, format!("it holds more than {MAX_FILES} files")));
        }
        let mut stated = 0_u64;
        for index in 0..archive.len() {
            stated =
                stated.saturating_add(archive.by_index_raw(index).map_err(|error| damaged(&file.name, error))?.size());
        }
        self.check_room(&file.name, stated)?;
        if archive.index_for_name("xl/workbook.xml").is_some() {
            self.room -= stated;
            self.files.push(file);
            return Ok(());
        }
        if archive.index_for_name("[Content_Types].xml").or(archive.index_for_name("mimetype")).is_some() {
            if depth == 0 {
                return Err(Error::file(&file.name, "this office format is not read. Save the table as .xlsx or CSV."));
            }
            self.audit.note(format!("{} is not an .xlsx workbook, and was not read.", file.name));
            return Ok(());
        }
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(|error| damaged(&file.name, error))?;
            let inner = entry.name().map_err(|error| damaged(&file.name, error))?.replace('\\', "/").replace('\0', "");
            if entry.is_dir() || is_clutter(&inner) {
                continue;
            }
            let name = if depth == 0 { inner } else { format!("{}/{inner}", file.name) };
            let size = entry.size();
            let bytes = self.inflate(&name, entry, size)?;
            self.open(File { name, bytes, version: file.version }, depth + 1)?;
        }
        Ok(())
    }

    fn inflate(&mut self, name: &str, reader: impl Read, expected: u64) -> Result<Bytes> {
        let mut bytes = Vec::with_capacity(expected.min(self.room) as usize);
        reader.take(self.room + 1).read_to_end(&mut bytes).map_err(|error| damaged(name, error))?;
        self.check_room(name, bytes.len() as u64)?;
        self.room -= bytes.len() as u64;
        Ok(bytes.into())
    }

    fn check_room(&self, name: &str, size: u64) -> Result<()> {
        if size > self.room {
            return Err(too_large(name, format!("the upload unpacks to more than the limit of {MAX_UNPACKED}")));
        }
        Ok(())
    }
}

/// What macOS, Windows and Office leave in folders.
fn is_clutter(path: &str) -> bool {
    path.split('/').any(|part| {
        (part.starts_with('.') && part != "." && part != "..")
            || part.starts_with("~$")
            || ["__macosx", "thumbs.db", "desktop.ini"].contains(&part.to_lowercase().as_str())
    })
}

fn damaged(name: &str, error: impl std::fmt::Display) -> Error {
    Error::file(name, format!("the archive cannot be opened ({error}). Pack it again as a plain zip with no password."))
}

fn too_large(name: &str, cause: String) -> Error {
    Error::new(Code::TooLarge, format!("{name}: {cause}. Upload it in smaller parts."))
}
