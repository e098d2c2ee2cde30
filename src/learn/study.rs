//! The design of a study: each row's class, and what ties rows together.

use itertools::Itertools;

use super::Class;

/// A level for each row, numbered from 0 in the levels' sorted order.
#[derive(Debug, Clone, PartialEq)]
pub struct Factor {
    pub of_row: Vec<usize>,
    pub levels: usize,
}

impl Factor {
    pub fn new<T: Ord>(values: &[T]) -> Self {
        let sorted: Vec<&T> = values.iter().sorted().dedup().collect();
        let of_row = values.iter().map(|value| sorted.partition_point(|level| *level < value)).collect();
        Self { of_row, levels: sorted.len() }
    }

    /// Every row in a level of its own.
    pub fn distinct(rows: usize) -> Self {
        Self { of_row: (0..rows).collect(), levels: rows }
    }

    /// The rows of each level.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.levels];
        self.of_row.iter().enumerate().for_each(|(row, &level)| members[level].push(row));
        members
    }

    /// Whether all rows of a level have the same value.
    pub fn determines<T: PartialEq>(&self, values: &[T]) -> bool {
        self.members().iter().all(|rows| rows.iter().map(|&row| &values[row]).all_equal())
    }

    /// For each class, the number of levels in which it occurs.
    pub fn levels_per_class(&self, labels: &[Class], classes: usize) -> Vec<usize> {
        let mut counts = vec![0; classes];
        self.of_row.iter().zip(labels).unique().for_each(|(_, &class)| counts[usize::from(class)] += 1);
        counts
    }

    /// The clusters of rows that are linked through levels of either factor.
    pub fn joined(&self, other: &Self) -> Self {
        let (factors, mut cluster) = ([self, other], vec![usize::MAX; self.of_row.len()]);
        let mut unvisited = factors.map(Self::members);
        for start in 0..cluster.len() {
            let mut reached = vec![start];
            while let Some(row) = reached.pop() {
                cluster[row] = cluster[row].min(start);
                (0..2).for_each(|side| reached.append(&mut unvisited[side][factors[side].of_row[row]]));
            }
        }
        Self::new(&cluster)
    }
}

#[derive(Debug, Clone)]
pub struct Study {
    pub labels: Vec<Class>,
    pub classes: usize,
    /// No group is ever on both sides of a split. With no groups, each row is its own.
    pub groups: Factor,
    /// Rows of one recording, such as its windows, share a label and keep doing so when labels are shuffled.
    pub recordings: Factor,
    /// Present if stimuli are held out as well as groups.
    pub held_out_stimuli: Option<Factor>,
}

impl Study {
    /// A study in which each row is a recording and no stimuli are held out.
    pub fn new(labels: Vec<Class>, groups: Factor) -> Self {
        let classes = labels.iter().max().map_or(0, |&last| usize::from(last) + 1);
        Self { recordings: Factor::distinct(labels.len()), labels, classes, groups, held_out_stimuli: None }
    }

    pub fn rows(&self) -> usize {
        self.labels.len()
    }

    /// The held-out stimuli, unless holding out groups already does that.
    pub fn crossed_stimuli(&self) -> Option<&Factor> {
        self.held_out_stimuli.as_ref().filter(|stimuli| !stimuli.determines(&self.groups.of_row))
    }
}
