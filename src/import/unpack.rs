//! Opens gzip files and zip archives, within limits.

use std::io::{self, Cursor, Read, Write};

use bytesize::ByteSize;
use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use super::{Audit, Contents, File, Options};
use crate::error::{Code, Error, Result};

pub const MAX_UNPACKED: ByteSize = ByteSize::gib(2);
pub const MAX_FILES: usize = 200_000;
const MAX_NESTING: usize = 4;
/// Trackers' tables shrink some twenty times. Only a file of next to nothing shrinks this much.
const MAX_RATIO: u64 = 200;
/// Up to this, any ratio will do.
const SMALL: ByteSize = ByteSize::mib(64);

/// The files inside `files`, sorted by name so that the order of upload changes nothing.
pub fn unpack(files: &[File], most: ByteSize, options: &Options, audit: &mut Audit) -> Result<Vec<File>> {
    let packed: u64 = files.iter().map(|file| file.bytes.size() as u64).sum();
    let plausible = SMALL.max(ByteSize(MAX_RATIO * packed));
    let room = if options.is_accepted { most } else { most.min(plausible) }.as_u64();
    let mut unpacker = Unpacker { files: Vec::new(), room, entries: 0, audit };
    files.iter().try_for_each(|file| unpacker.open(file.clone(), 0))?;
    unpacker.files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(unpacker.files)
}

pub fn is_zip(file: &File) -> bool {
    let bytes = file.bytes.start();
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
        let is_gzip = file.bytes.start().starts_with(&[0x1f, 0x8b]);
        if !is_gzip && !is_zip(&file) {
            self.files.push(file);
            return Ok(());
        }
        if depth == MAX_NESTING {
            return Err(too_large(&file.name, format!("archives are nested more than {MAX_NESTING} deep")));
        }
        if !is_gzip {
            return self.open_zip(file, depth);
        }
        let bytes = self.gunzip(&file)?;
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
            for index in 0..archive.len() {
                let part = archive.by_index(index).map_err(|error| damaged(&file.name, error))?;
                let stated = part.size();
                self.copy_stated(&file.name, part, stated, &mut io::sink())?;
            }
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
            self.check_room(&name, size)?;
            let mut bytes = Vec::with_capacity(size as usize);
            self.copy_stated(&name, entry, size, &mut bytes)?;
            self.open(File { name, bytes: bytes.into(), version: file.version }, depth + 1)?;
        }
        Ok(())
    }

    fn gunzip(&mut self, file: &File) -> Result<Contents> {
        // The trailer states the size of the last member only, modulo 4 GiB.
        let stated = file.bytes.last_chunk().map_or(0, |size| u32::from_le_bytes(*size));
        let plausible = u64::from(stated).min(file.bytes.size() as u64 * 20).min(self.room);
        let (mut reader, mut bytes) = (MultiGzDecoder::new(&file.bytes[..]), Vec::with_capacity(plausible as usize));
        let failed = |error| damaged(&file.name, error);
        let first = io::copy(&mut reader.by_ref().take(plausible), &mut bytes).map_err(failed)?;
        // More than that is counted before it is given any memory.
        let size = first + io::copy(&mut reader.take(self.room + 1), &mut io::sink()).map_err(failed)?;
        self.check_room(&file.name, size)?;
        self.room -= size;
        if size > first {
            bytes = vec![0; size as usize];
            MultiGzDecoder::new(&file.bytes[..]).read_exact(&mut bytes).map_err(failed)?;
        }
        Ok(bytes.into())
    }

    fn copy_stated(&mut self, name: &str, entry: impl Read, stated: u64, to: &mut impl Write) -> Result<()> {
        if io::copy(&mut entry.take(stated + 1), to).map_err(|error| damaged(name, error))? > stated {
            return Err(damaged(name, "a file in it is larger than it says"));
        }
        self.room -= stated;
        Ok(())
    }

    fn check_room(&self, name: &str, size: u64) -> Result<()> {
        if size > self.room {
            let limit = format!("{MAX_UNPACKED}, or {MAX_RATIO} times its own size");
            return Err(too_large(name, format!("the upload unpacks to more than the limit of {limit}")));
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
