//! A first look at a table, so that a reader can say which parts of a large one it needs.

use std::borrow::Cow;

use super::{Sheet, delimited, workbook};
use crate::error::Result;
use crate::import::{File, Options, unpack};

/// A smaller file is read whole at once.
const LARGE: usize = 1 << 20;

pub struct Head<'a> {
    pub file: &'a File,
    /// The header, and at least the first rows.
    pub sheet: Sheet,
    is_whole: bool,
    options: &'a Options,
}

/// What a reader can do without. It is a saving only: the sheet may still hold these columns and rows.
#[derive(Default)]
pub struct Plan {
    /// The headings of columns that are not needed.
    pub unused: Vec<String>,
    /// The heading of a column of times, and others. A row is not needed if it is no earlier than the row above, and
    /// the same in those.
    pub repeats: Option<(String, Vec<String>)>,
}

impl<'a> Head<'a> {
    pub fn all_in(file: &'a File, options: &'a Options) -> Result<Vec<Self>> {
        Self::beyond(LARGE, file, options)
    }

    /// Enough to see the headings by, or nothing if the file is no table. These heads are not for [`Self::read`].
    pub fn first_rows(file: &'a File, options: &'a Options) -> Vec<Self> {
        if unpack::is_zip(file) {
            let sheets = workbook::read(file, options, 500).unwrap_or_default();
            return sheets
                .into_iter()
                .map(|sheet| sheet.unwrapped(options).unwrap_or(sheet))
                .map(|sheet| Self { file, sheet, is_whole: false, options })
                .collect();
        }
        Self::beyond(File::START, file, options).unwrap_or_default()
    }

    fn beyond(size: usize, file: &'a File, options: &'a Options) -> Result<Vec<Self>> {
        let head = |sheet, is_whole| Self { file, sheet, is_whole, options };
        if file.bytes.size() > size && !unpack::is_zip(file) {
            let start = file.start();
            let lines = start.rsplit_once(['\n', '\r']).map_or("", |(lines, _)| lines);
            // Only the whole file can tell a fault from our cut.
            if let Ok(sheet) = delimited::read(&file.name, lines, options)
                && sheet.columns.len() > 1
            {
                return Ok(vec![head(sheet, false)]);
            }
        }
        Ok(super::read(file, options)?.into_iter().map(|sheet| head(sheet, true)).collect())
    }

    pub fn read(&self, plan: &Plan) -> Result<Cow<'_, Sheet>> {
        if self.is_whole {
            return Ok(Cow::Borrowed(&self.sheet));
        }
        delimited::read_file(self.file, plan, self.options).map(Cow::Owned)
    }
}
