//! An uploaded file. A large one stays packed until a reader needs it whole, and a table's reader never does.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

/// An uploaded file, or one that came out of an uploaded archive.
#[derive(Debug, Clone)]
pub struct File {
    /// With its folders, if it was in an archive.
    pub name: String,
    pub bytes: Contents,
    /// The dataset version that brought the file. A later version's recordings replace an earlier one's.
    pub version: i32,
}

/// A file's bytes. Dereferencing brings them all into memory, which the methods here do not.
#[derive(Debug, Clone)]
pub struct Contents {
    /// All of them, unless they are packed.
    first: Bytes,
    packed: Option<Arc<Elsewhere>>,
}

#[derive(Debug)]
struct Elsewhere {
    keeper: Box<dyn Packed>,
    unpacked: OnceLock<Bytes>,
}

/// Bytes that are kept elsewhere. If they cannot be read, their keeper discards whatever was made of them.
pub trait Packed: std::fmt::Debug + Send + Sync {
    fn size(&self) -> usize;
    /// `offset` is a multiple of [`Contents::WINDOW`], and so is the length unless it reaches the end.
    fn fill(&self, offset: usize, bytes: &mut [u8]);
}

impl File {
    /// Formats are recognised by this many bytes.
    pub(super) const START: usize = 1 << 16;

    pub fn new(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { name: name.into(), bytes: Contents::from(bytes.into()), version: 1 }
    }

    /// The contents as text, whatever their encoding.
    pub fn text(&self) -> Cow<'_, str> {
        decoded(&self.bytes)
    }

    /// The beginning of [`Self::text`].
    pub(super) fn start(&self) -> Cow<'_, str> {
        let bytes = self.bytes.start();
        // A character cut in two must not suggest another encoding.
        let cut = str::from_utf8(bytes).err().filter(|error| error.error_len().is_none());
        decoded(cut.map_or(bytes, |cut| &bytes[..cut.valid_up_to()]))
    }
}

fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    let name = csv_nose::detect_encoding(bytes).name;
    encoding_rs::Encoding::for_label(name.as_bytes()).unwrap_or(encoding_rs::UTF_8).decode(bytes).0
}

impl Contents {
    /// How much of a large table is looked at at once.
    pub const WINDOW: usize = 16 << 20;

    /// `first` is at least the first megabyte.
    pub fn packed(first: Bytes, all: impl Packed + 'static) -> Self {
        Self { first, packed: Some(Arc::new(Elsewhere { keeper: Box::new(all), unpacked: OnceLock::new() })) }
    }

    pub fn size(&self) -> usize {
        self.packed.as_ref().map_or(self.first.len(), |packed| packed.keeper.size())
    }

    /// At least the first megabyte.
    pub(super) fn first(&self) -> &[u8] {
        &self.first
    }

    /// All of them, for as long as the caller holds them.
    pub(super) fn on_loan(&self) -> Bytes {
        let Some(Elsewhere { keeper, .. }) = self.packed.as_deref() else { return self.first.clone() };
        let mut bytes = vec![0; keeper.size()];
        keeper.fill(0, &mut bytes);
        bytes.into()
    }

    pub fn start(&self) -> &[u8] {
        &self.first[..self.first.len().min(File::START)]
    }

    /// Shows `take` a window at a time, and whether it is the last. `take` says how many bytes it used, and sees the
    /// rest again at the start of the next.
    pub(super) fn in_windows(&self, mut take: impl FnMut(&[u8], bool) -> Option<usize>) -> Option<()> {
        let (size, mut buffer, mut used) = (self.size(), Vec::new(), 0);
        for start in (0..size).step_by(Self::WINDOW) {
            let end = size.min(start + Self::WINDOW);
            let Some(packed) = &self.packed else {
                used += take(&self.first[used..end], end == size)?;
                continue;
            };
            buffer.copy_within(used.., 0);
            let left = buffer.len() - used;
            buffer.resize(left + end - start, 0);
            packed.keeper.fill(start, &mut buffer[left..]);
            used = take(&buffer, end == size)?;
        }
        Some(())
    }
}

impl Deref for Contents {
    type Target = Bytes;

    fn deref(&self) -> &Bytes {
        let Some(Elsewhere { unpacked, .. }) = self.packed.as_deref() else { return &self.first };
        unpacked.get().unwrap_or_else(|| {
            // Not inside `get_or_init`: a thread that waits for rayon may take up other work on this file.
            let bytes = self.on_loan();
            unpacked.get_or_init(|| bytes)
        })
    }
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq<Contents> for Vec<u8> {
    fn eq(&self, contents: &Contents) -> bool {
        self[..] == contents[..]
    }
}

impl<B: Into<Bytes>> From<B> for Contents {
    fn from(bytes: B) -> Self {
        Self { first: bytes.into(), packed: None }
    }
}
