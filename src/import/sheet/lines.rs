//! Where rows stand in their file.

/// Each row's line. Only those that do not follow the line before are stored.
#[derive(Debug, Clone, Default)]
pub struct Lines {
    rows: usize,
    /// Rows with their lines.
    jumps: Vec<(usize, u64)>,
}

impl Lines {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn get(&self, row: usize) -> Option<u64> {
        let jump = self.jumps.partition_point(|(first, _)| *first <= row).checked_sub(1)?;
        let (first, line) = self.jumps[jump];
        Some(line + (row - first) as u64)
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let ends = self.jumps.iter().skip(1).map(|(row, _)| *row).chain([self.rows]);
        self.jumps.iter().zip(ends).flat_map(|(&(first, line), end)| line..line + (end - first) as u64)
    }

    #[inline]
    pub fn push(&mut self, line: u64) {
        if self.jumps.last().is_none_or(|&(first, start)| start + (self.rows - first) as u64 != line) {
            self.jumps.push((self.rows, line));
        }
        self.rows += 1;
    }

    /// Adds the rows of a later part of the file, which has `above` lines before it.
    pub fn append(&mut self, later: &Self, above: u64) {
        self.jumps.extend(later.jumps.iter().map(|(row, line)| (self.rows + row, above + line)));
        self.rows += later.rows;
    }

    /// Those of the rows that are kept.
    pub fn of(&self, kept: &[bool]) -> Self {
        let mut lines = Self::default();
        self.iter().zip(kept).filter(|(_, kept)| **kept).for_each(|(line, _)| lines.push(line));
        lines
    }
}
