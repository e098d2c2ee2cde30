//! The gestures that a job works on, with their classes and writers numbered.

use std::borrow::Cow;

use itertools::Itertools;

use crate::dataset::gestures::{Gesture, Gestures, Ink};
use crate::dataset::{Filter, LeftOut};
use crate::error::{Error, Result, quoted};
use crate::gesture::evaluate::{Corpus, Split};
use crate::learn::Factor;

pub struct Material<'a> {
    pub gestures: Vec<&'a Gesture>,
    /// Owned where `where` took some points away.
    inks: Vec<Cow<'a, Ink>>,
    pub classes: Factor,
    pub class_names: Vec<&'a str>,
    pub writers: Factor,
    /// The split that was asked for, unless there is only one writer.
    pub split: Split,
    /// In gestures.
    pub left_out: LeftOut,
}

impl<'a> Material<'a> {
    pub fn new(data: &'a Gestures, filter: &Filter, split: Split) -> Result<Self> {
        let mut left_out = data.flawed();
        let mut kept = picked(data, filter, &mut left_out)?;
        left_out.add("no_label", kept.extract_if(.., |(gesture, _)| gesture.label.is_empty()).count());
        let named = kept.iter().map(|(gesture, _)| &gesture.participant).filter(|name| !name.is_empty());
        let split = if { named }.all_equal() { Split::Random } else { split };
        if split == Split::Participants {
            // These could be anyone's, and so on both sides of a split.
            left_out.add("no_participant", kept.extract_if(.., |(gesture, _)| gesture.participant.is_empty()).count());
        }
        let (gestures, inks): (Vec<_>, Vec<_>) = kept.into_iter().unzip();
        let (classes, class_names) = numbered(gestures.iter().map(|gesture| gesture.label.as_str()));
        let (writers, _) = numbered(gestures.iter().map(|gesture| gesture.participant.as_str()));
        let material = Self { gestures, inks, classes, class_names, writers, split, left_out };
        material.check()?;
        Ok(material)
    }

    fn check(&self) -> Result<()> {
        if self.gestures.is_empty() && !self.left_out.0.contains_key("no_label") {
            let detail = format!("No gesture is left to choose from (left out: {}).", self.left_out);
            return Err(Error::unsuitable(detail));
        }
        let cause = match self.class_names[..] {
            [] => "no gesture has a label".into(),
            [only] => format!("every gesture is labelled {}", quoted(only)),
            _ if self.classes.levels == self.gestures.len() => "no two gestures have the same label".into(),
            _ => return Ok(()),
        };
        Err(Error::unsuitable(format!(
            "Choosing prototypes needs two or more classes with several gestures each, and {cause} (left out: {}). \
             Give each gesture's class in a column called \"label\".",
            self.left_out
        )))
    }

    pub fn corpus(&self) -> Corpus<'_> {
        let inks = self.inks.iter().map(AsRef::as_ref).collect();
        Corpus { inks, labels: self.classes.of_row.clone(), writers: self.writers.of_row.clone() }
    }

    pub fn class_sizes(&self) -> Vec<usize> {
        self.classes.members().iter().map(Vec::len).collect()
    }

    /// What errors are independent between: writers, as one's errors come in runs, or a lone writer's gestures.
    pub fn units(&self) -> Factor {
        if self.writers.levels > 1 { self.writers.clone() } else { Factor::distinct(self.gestures.len()) }
    }
}

fn picked<'a>(data: &'a Gestures, filter: &Filter, left_out: &mut LeftOut) -> Result<Vec<(&'a Gesture, Cow<'a, Ink>)>> {
    if filter.0.is_empty() {
        return Ok(data.usable().map(|(gesture, ink)| (gesture, Cow::Borrowed(ink))).collect());
    }
    let picks = filter.picks(&data.table)?;
    let mut kept = Vec::new();
    for (gesture, ink) in data.usable() {
        let picks = &picks[gesture.rows.clone()];
        if !picks.contains(&true) {
            left_out.add("where", 1);
        } else if !picks.contains(&false) {
            kept.push((gesture, Cow::Borrowed(ink)));
        } else {
            match ink.part(picks) {
                Ok(part) => kept.push((gesture, Cow::Owned(part))),
                Err(flaw) => left_out.add(flaw.name(), 1),
            }
        }
    }
    Ok(kept)
}

fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> (Factor, Vec<&'a str>) {
    let names = names.collect_vec();
    let levels = names.iter().copied().dedup().sorted().dedup().collect_vec();
    let of_row = names.iter().map(|name| levels.partition_point(|level| level < name)).collect();
    (Factor { of_row, levels: levels.len() }, levels)
}
