//! Files on their way in or out of the database: hashed, packed in chunks, and held in one temporary file.

use std::io::{Read, Seek, SeekFrom, Write};
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use bytesize::ByteSize;
use futures_util::{Stream, TryStreamExt};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tempfile::SpooledTempFile;
use uuid::Uuid;

use super::blocking;
use crate::error::{Code, Error, Result, quoted};
use crate::import::{Contents, File, Packed};
use crate::store::packing::{CHUNK, pack, unpack_into};
use crate::store::{Store, StoredFile, Transaction};

/// For one request, and for all the files of one version.
pub const MOST_UPLOAD: ByteSize = ByteSize::gib(2);
const MOST_FILES: usize = 10_000;
pub const LONGEST_NAME: usize = 500;
const KEPT_IN_MEMORY: usize = 4 << 20;

#[derive(Clone, Default)]
pub struct Spool {
    scratch: Scratch,
    files: Vec<(StoredFile, Vec<Place>)>,
    /// The files as they came, if they are only to be read.
    plain: Option<Vec<File>>,
}

/// The file has no name, so nothing is left behind even if the process is killed.
#[derive(Debug, Clone)]
struct Scratch(Arc<Mutex<SpooledTempFile>>);

#[derive(Debug, Clone, Copy)]
struct Place {
    start: u64,
    length: usize,
}

/// One file's chunks, for the importer to unpack as it needs them.
#[derive(Debug)]
struct Chunks {
    scratch: Scratch,
    places: Vec<Place>,
    size: usize,
    fault: Arc<OnceLock<Error>>,
}

impl Spool {
    /// For a few megabytes that are read once and never stored: they stay in memory, neither hashed nor packed.
    pub fn unstored() -> Self {
        Self { plain: Some(Vec::new()), ..Self::default() }
    }

    /// Takes in a file, hashing and packing it while the rest arrives.
    pub async fn receive(&mut self, name: &str, parts: impl Stream<Item = Result<Bytes>>) -> Result<()> {
        self.check_name(name)?;
        if let Some(plain) = &mut self.plain {
            let bytes: Vec<u8> = parts.try_collect::<Vec<Bytes>>().await?.concat();
            let file = StoredFile { name: name.into(), size: bytes.len(), sha256: String::new(), version: 1 };
            self.files.push((file, Vec::new()));
            plain.push(File::new(name, bytes));
            return Ok(());
        }
        let (before, mut size, mut hash) = (self.size(), 0, Sha256::new());
        let (mut chunk, mut places, mut packing) = (Vec::new(), Vec::new(), std::collections::VecDeque::new());
        let start_packing = |chunk: Vec<u8>| {
            let scratch = self.scratch.clone();
            blocking(move || scratch.append(&pack(&chunk)?))
        };
        let mut parts = pin!(parts);
        while let Some(mut part) = parts.try_next().await? {
            size += part.len();
            check_size(before + size)?;
            hash.update(&part);
            while !part.is_empty() {
                chunk.extend_from_slice(&part.split_to(part.len().min(CHUNK - chunk.len())));
                if chunk.len() == CHUNK {
                    packing.push_back(start_packing(std::mem::replace(&mut chunk, Vec::with_capacity(CHUNK))));
                }
                if packing.len() > rayon::current_num_threads()
                    && let Some(oldest) = packing.pop_front()
                {
                    places.push(oldest.await?);
                }
            }
        }
        packing.extend((!chunk.is_empty()).then(|| start_packing(chunk)));
        for place in packing {
            places.push(place.await?);
        }
        let file = StoredFile { name: name.into(), size, sha256: hex::encode(hash.finalize()), version: 1 };
        self.files.push((file, places));
        Ok(())
    }

    pub async fn receive_file(&mut self, file: &File) -> Result<()> {
        self.receive(&file.name, futures_util::stream::iter([Ok(Bytes::clone(&file.bytes))])).await
    }

    pub fn files(&self) -> impl Iterator<Item = &StoredFile> {
        self.files.iter().map(|(file, _)| file)
    }

    /// In bytes, unpacked.
    pub fn size(&self) -> usize {
        self.files().map(|file| file.size).sum()
    }

    /// The bytes that saving `version` writes.
    pub fn packed_size(&self, version: i64) -> usize {
        let own = self.files.iter().filter(|(file, _)| file.version == version);
        own.flat_map(|(_, places)| places).map(|place| place.length).sum()
    }

    /// Takes over the files of a spool that began as a copy of this one, and so shares its temporary file.
    pub(super) fn absorb(&mut self, other: Self) -> Result<()> {
        assert!(Arc::ptr_eq(&self.scratch.0, &other.scratch.0));
        check_size(self.size() + other.size())?;
        self.files.extend(other.files);
        Ok(())
    }

    pub(super) fn set_version(&mut self, version: i64) {
        self.files.iter_mut().for_each(|(file, _)| file.version = version);
    }

    /// Adds a file that the database holds.
    pub(super) async fn fetch(&mut self, store: &Store, dataset: Uuid, file: StoredFile) -> Result<()> {
        check_size(self.size() + file.size)?;
        let mut places = Vec::new();
        for position in 0..file.size.div_ceil(CHUNK) {
            let (packed, scratch) = (store.chunk(dataset, &file.sha256, position).await?, self.scratch.clone());
            places.push(blocking(move || scratch.append(&packed)).await?);
        }
        self.files.push((file, places));
        Ok(())
    }

    /// Writes the files that came with `version` to the database.
    pub(super) async fn save(&self, transaction: &mut Transaction, dataset: Uuid, version: i64) -> Result<()> {
        assert!(self.plain.is_none(), "an unstored spool has no chunks to save");
        for (file, places) in self.files.iter().filter(|(file, _)| file.version == version) {
            for (position, &place) in places.iter().enumerate() {
                let scratch = self.scratch.clone();
                let packed = blocking(move || scratch.read(place)).await?;
                transaction.add_chunk(dataset, &file.sha256, position, packed).await?;
            }
        }
        Ok(())
    }

    /// Does `work` on the files, unpacked from the very chunks that are stored. It blocks.
    pub(super) fn read<T>(&self, work: impl FnOnce(Vec<File>) -> Result<T>) -> Result<T> {
        if let Some(plain) = &self.plain {
            return work(plain.clone());
        }
        let fault = Arc::new(OnceLock::new());
        let open = |(file, places): &(StoredFile, Vec<Place>)| {
            let (scratch, places) = (self.scratch.clone(), places.clone());
            let chunks = Chunks { scratch, places, size: file.size, fault: fault.clone() };
            let is_large = file.size > Contents::WINDOW;
            let mut first = vec![0; if is_large { CHUNK } else { file.size }];
            chunks.fill(0, &mut first);
            let bytes = if is_large { Contents::packed(first.into(), chunks) } else { first.into() };
            File { name: file.name.clone(), bytes, version: file.version as i32 }
        };
        let outcome = work(self.files.par_iter().map(open).collect());
        fault.get().cloned().map_or(outcome, Err)
    }

    fn check_name(&self, name: &str) -> Result<()> {
        if self.files.len() == MOST_FILES {
            return Err(Error::new(
                Code::TooLarge,
                format!("A request can hold {MOST_FILES} files. Send them as a zip."),
            ));
        }
        let fault = if name.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            format!("needs a name of 1 to {LONGEST_NAME} bytes, with no control characters")
        } else if self.files().any(|file| file.name == name) {
            "was sent twice. If these are different files, rename one or send their folders as a zip".into()
        } else {
            return Ok(());
        };
        Err(Error::parameter("file", format!("{} {fault}.", quoted(name))))
    }
}

fn check_size(size: usize) -> Result<()> {
    if size as u64 > MOST_UPLOAD.as_u64() {
        let detail =
            format!("The files are past the limit of {MOST_UPLOAD} for a dataset. Split them between datasets.");
        return Err(Error::new(Code::TooLarge, detail));
    }
    Ok(())
}

impl Packed for Chunks {
    fn size(&self) -> usize {
        self.size
    }

    fn fill(&self, offset: usize, bytes: &mut [u8]) {
        const { assert!(Contents::WINDOW.is_multiple_of(CHUNK)) };
        let chunks = bytes.par_chunks_mut(CHUNK).zip(&self.places[offset / CHUNK..]);
        if let Err(error) = chunks.try_for_each(|(chunk, &place)| unpack_into(&self.scratch.read(place)?, chunk)) {
            self.fault.get_or_init(|| error);
        }
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(SpooledTempFile::new(KEPT_IN_MEMORY))))
    }
}

impl Scratch {
    fn append(&self, packed: &[u8]) -> Result<Place> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(packed)?;
        Ok(Place { start, length: packed.len() })
    }

    fn read(&self, place: Place) -> Result<Vec<u8>> {
        let mut packed = vec![0; place.length];
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut packed)?;
        Ok(packed)
    }
}
