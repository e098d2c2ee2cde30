//! The distinct texts of a column, each with its number.

use std::hash::BuildHasher;
use std::ops::{Index, Range};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::raw_entry_v1::{RawEntryApiV1, RawEntryMut};

/// They share one string, as a million small ones are slow to make and to free.
#[derive(Debug, Clone, Default)]
pub struct Levels {
    text: String,
    /// Hashed by the text that they cover.
    spans: IndexMap<Range<usize>, (), RandomState>,
}

impl Levels {
    pub fn code_of(&mut self, level: &str) -> u32 {
        let (hash, text) = (self.spans.hasher().hash_one(level), &mut self.text);
        let entry = self.spans.raw_entry_mut_v1().from_hash(hash, |span| text[span.clone()] == *level);
        let code = entry.index() as u32;
        if let RawEntryMut::Vacant(entry) = entry {
            entry.insert_hashed_nocheck(hash, text.len()..text.len() + level.len(), ());
            text.push_str(level);
        }
        code
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.spans.keys().map(|span| &self.text[span.clone()])
    }
}

impl Index<u32> for Levels {
    type Output = str;

    #[inline]
    fn index(&self, code: u32) -> &str {
        &self.text[self.spans.keys()[code as usize].clone()]
    }
}
