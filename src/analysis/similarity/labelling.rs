//! The scanpaths' labels, and which pairs may speak about them.

use itertools::Itertools;

use crate::dataset::natural_order;
use crate::error::{Error, Result, quoted};
use crate::gaze::viewing::Viewing;
use crate::learn::permutation::PermutationTest;
use crate::learn::splits::STIMULUS_FOLDS;
use crate::learn::{Class, Factor, Study};

pub const NONE: &str = "none";

pub struct Labelling {
    pub column: String,
    pub classes: Vec<String>,
    /// The scanpaths that have a label. The study's rows are these.
    pub kept: Vec<usize>,
    pub scanpaths: usize,
    pub study: Study,
    /// If there is only one person, their own scanpaths are contrasted.
    pub has_people: bool,
    /// Whether each stimulus has one label, and they are too few to shuffle labels among.
    pub rests_on_stimuli: bool,
}

impl Labelling {
    /// `None` if no label is asked for, and none of the usual ones allows a contrast.
    pub fn new(viewing: &Viewing, label: Option<&str>, group: &str) -> Result<Option<Self>> {
        let people = viewing.values("group", group)?;
        match label {
            Some(NONE) => Ok(None),
            Some(name) => Self::by(viewing, name, &people).map(Some),
            None => Ok(["label", "stimulus"].into_iter().find_map(|name| Self::by(viewing, name, &people).ok())),
        }
    }

    fn by(viewing: &Viewing, name: &str, people: &[impl Ord]) -> Result<Self> {
        let values = viewing.values("label", name)?;
        let kept = values.iter().positions(|value| !value.is_empty()).collect_vec();
        let classes =
            kept.iter().map(|&path| &values[path]).unique().sorted_by(|a, b| natural_order(a, b)).collect_vec();
        let class_of =
            |&path: &usize| classes.partition_point(|class| natural_order(class, &values[path]).is_lt()) as Class;
        let groups = Factor::new(&kept.iter().map(|&path| &people[path]).collect_vec());
        let has_people = groups.levels > 1;
        let mut study = Study::new(
            kept.iter().map(class_of).collect(),
            if has_people { groups } else { Factor::distinct(kept.len()) },
        );

        let stimuli = Factor::new(&kept.iter().map(|&path| &viewing.scanpaths[path].recording.stimulus).collect_vec());
        let gives_away = stimuli.determines(&study.labels) && !stimuli.determines(&study.groups.of_row);
        let fewest = stimuli.levels_per_class(&study.labels, study.classes).into_iter().min().unwrap_or(0);
        study.held_out_stimuli = (gives_away && fewest >= STIMULUS_FOLDS).then_some(stimuli);
        let labelling = Self {
            column: viewing.data.table.column("label", name)?.name.clone(),
            classes: classes.into_iter().map(ToString::to_string).collect(),
            rests_on_stimuli: gives_away && fewest < STIMULUS_FOLDS,
            scanpaths: values.len(),
            kept,
            study,
            has_people,
        };
        let labels = &labelling.study.labels;
        let has_pair = |shares_label: bool| {
            (0..labels.len())
                .array_combinations()
                .any(|[a, b]| labelling.counts(a, b) && (labels[a] == labels[b]) == shares_label)
        };
        if !has_pair(true) || !has_pair(false) {
            let detail = format!(
                "a contrast needs pairs of different people who share a value of {}, and pairs who do not. Name another \
                 column, or \"none\".",
                quoted(name)
            );
            return Err(Error::parameter("label", detail));
        }
        Ok(labelling)
    }

    /// Whether two rows of the study are of different people, and if stimuli give away the label, on different stimuli.
    #[inline]
    pub fn counts(&self, a: usize, b: usize) -> bool {
        let differ = |factor: &Factor| factor.of_row[a] != factor.of_row[b];
        differ(&self.study.groups) && self.study.held_out_stimuli.as_ref().is_none_or(differ)
    }

    pub fn permutation_test(&self, permutations: usize, seed: u64) -> PermutationTest {
        PermutationTest::new(&self.study, None, permutations, seed)
    }
}
