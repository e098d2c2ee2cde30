//! Works out which of a sheet's columns is which of ours.

use std::borrow::Cow;

use itertools::Itertools;

use super::Options;
use super::sheet::Sheet;
use crate::dataset::{Column, simplified};
use crate::error::{Error, Result, quoted, suggest};

/// Headings may end in one of these, as in `Duration [ms]`.
const UNIT_ENDINGS: [&str; 15] =
    ["", "ms", "msec", "milliseconds", "s", "sec", "secs", "seconds", "us", "µs", "μs", "ns", "px", "pix", "pixels"];

/// One of our columns, and what else people call it: simplified, and the likeliest first.
pub struct Role {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
}

pub const PARTICIPANT: Role = Role {
    name: "participant",
    aliases: &[
        "participantid",
        "participantname",
        "participantnumber",
        "participantcode",
        "subject",
        "subjectid",
        "subjectnr",
        "subjectnumber",
        "subj",
        "subjid",
        "sub",
        "sbj",
        "person",
        "personid",
        "observer",
        "observerid",
        "viewer",
        "reader",
        "user",
        "userid",
        "pid",
        "ppt",
        "pp",
        "vp",
    ],
};

#[rustfmt::skip]
pub const TRIAL: Role = Role { name: "trial", aliases: &["trialid", "trialindex", "trialnumber", "trialnr", "trialno", "trialnum", "scanpath", "scanpathid"] };

#[rustfmt::skip]
pub const STIMULUS: Role = Role { name: "stimulus", aliases: &["stimulusid", "stimulusname", "stimuli", "stim", "image", "imagename", "imageid", "img", "picture", "painting", "media", "medianame", "scene", "item"] };

/// Whether a simplified heading is `alias`, perhaps with a unit. Anything may follow an alias that ends in `*`.
pub fn is_called(heading: &str, alias: &str) -> bool {
    match alias.strip_suffix('*') {
        Some(start) => heading.starts_with(start),
        None => heading.strip_prefix(alias).is_some_and(|ending| UNIT_ENDINGS.contains(&ending)),
    }
}

/// A sheet's columns by role.
pub struct Mapping<'a> {
    pub sheet: Cow<'a, Sheet>,
    found: Vec<(&'static str, Vec<usize>)>,
}

impl<'a> Mapping<'a> {
    /// Follows `options.columns`, and finds the other roles by their names.
    pub fn new(sheet: &'a Sheet, roles: &[Role], options: &Options) -> Result<Self> {
        let mut mapping = Self::stated(sheet, roles, options)?;
        let headings: Vec<String> = sheet.names().map(simplified).collect();
        for role in roles.iter().filter(|role| !options.columns.contains_key(role.name)) {
            let own = simplified(role.name);
            let mut names = std::iter::once(own.as_str()).chain(role.aliases.iter().copied());
            let Some(column) = names.find_map(|alias| mapping.free_column(&headings, alias)) else { continue };
            mapping.found.push((role.name, vec![column]));
            let is_twin = |other: &usize| headings[*other] == headings[column] && mapping.role_of(*other).is_none();
            if let Some(twin) = (0..headings.len()).find(is_twin) {
                let detail = format!(
                    "line {}: columns {} and {} are both called {}. Rename or remove one.",
                    sheet.header_line,
                    column + 1,
                    twin + 1,
                    quoted(&sheet.columns[column].name)
                );
                return Err(Error::file(&sheet.name, detail));
            }
        }
        Ok(mapping)
    }

    /// As [`Self::new`]. If the sheet is its own, each column that is taken frees its text.
    pub fn owning(sheet: Cow<'a, Sheet>, roles: &[Role], options: &Options) -> Result<Self> {
        let found = Mapping::new(&sheet, roles, options)?.found;
        Ok(Self { sheet, found })
    }

    /// For a vendor's table, in which our own name for a role may mean something else.
    pub fn by_aliases(sheet: &'a Sheet, roles: &[Role], options: &Options) -> Result<Self> {
        let mut mapping = Self::stated(sheet, roles, options)?;
        let headings: Vec<String> = sheet.names().map(simplified).collect();
        for role in roles.iter().filter(|role| !options.columns.contains_key(role.name)) {
            let column = role.aliases.iter().find_map(|alias| mapping.free_column(&headings, alias));
            mapping.found.extend(column.map(|column| (role.name, vec![column])));
        }
        Ok(mapping)
    }

    /// Of the columns that have no role yet and are called `alias`, the one with the plainest heading.
    fn free_column(&self, headings: &[String], alias: &str) -> Option<usize> {
        let called = (0..headings.len()).filter(|&column| is_called(&headings[column], alias));
        let ending = |column: &usize| {
            UNIT_ENDINGS.iter().position(|ending| headings[*column].strip_prefix(alias) == Some(ending))
        };
        called.filter(|&column| self.role_of(column).is_none()).min_by_key(ending)
    }

    fn stated(sheet: &'a Sheet, roles: &[Role], options: &Options) -> Result<Self> {
        let mut mapping = Self { sheet: Cow::Borrowed(sheet), found: Vec::new() };
        for (ours, theirs) in &options.columns {
            let Some(role) = roles.iter().find(|role| role.name == ours) else {
                let advice = suggest(ours, roles.iter().map(|role| role.name));
                return Err(Error::parameter(
                    "columns",
                    format!("{} is not one of our columns. {advice}", quoted(ours)),
                ));
            };
            let columns: Vec<usize> = theirs.as_slice().iter().map(|name| mapping.named(name)).try_collect()?;
            mapping.found.push((role.name, columns));
        }
        Ok(mapping)
    }

    fn named(&self, name: &str) -> Result<usize> {
        let exact = self.sheet.names().position(|own| own == name);
        exact.or_else(|| self.sheet.names().position(|own| simplified(own) == simplified(name))).ok_or_else(|| {
            let advice = suggest(name, self.sheet.names());
            Error::parameter("columns", format!("{} has no column {}. {advice}", self.sheet.name, quoted(name)))
        })
    }

    /// All the columns that together play `role`.
    pub fn all(&self, role: &str) -> &[usize] {
        self.found.iter().find(|(name, _)| *name == role).map_or(&[], |(_, columns)| columns)
    }

    pub fn get(&self, role: &str) -> Option<usize> {
        self.all(role).first().copied()
    }

    pub fn require(&self, role: &str) -> Result<usize> {
        self.get(role).ok_or_else(|| {
            let detail = format!(
                "line {}: no column is called \"{role}\". Rename one, or name it in the options: \
                 {{\"columns\": {{\"{role}\": \"ITS NAME\"}}}}. {}",
                self.sheet.header_line,
                suggest(role, self.sheet.names())
            );
            Error::file(&self.sheet.name, detail)
        })
    }

    pub fn role_of(&self, column: usize) -> Option<&'static str> {
        self.found.iter().find(|(_, columns)| columns.contains(&column)).map(|(role, _)| *role)
    }

    /// The text of the column that plays `role`. Several columns are joined by hyphens.
    pub fn texts(&self, role: &str) -> Result<Option<Column>> {
        self.all(role).iter().try_for_each(|&column| self.sheet.require_whole(column))?;
        Ok(self.labels(role))
    }

    /// As [`Self::texts`], for the last time.
    pub fn take_texts(&mut self, role: &str) -> Result<Option<Column>> {
        self.texts(role).inspect(|_| self.release(role))
    }

    /// The numbers of the column that plays `role`, for the last time.
    pub fn take_numbers(&mut self, role: &str) -> Result<Vec<f64>> {
        self.sheet.numbers(self.require(role)?).inspect(|_| self.release(role))
    }

    fn release(&mut self, role: &str) {
        if let &[column] = self.all(role)
            && self.found.iter().filter(|(_, columns)| columns.contains(&column)).count() == 1
            && let Cow::Owned(sheet) = &mut self.sheet
        {
            sheet.columns[column].release();
        }
    }

    /// Participant, trial and stimulus, for the last time. Without a trial, the stimulus names it.
    pub fn take_keys(&mut self) -> Result<Vec<Column>> {
        let texts = |role| self.texts(role);
        let (participant, (stimulus, trial)) =
            rayon::join(|| texts("participant"), || rayon::join(|| texts("stimulus"), || texts("trial")));
        ["participant", "stimulus", "trial"].into_iter().for_each(|role| self.release(role));
        let (participant, stimulus) = (participant?, stimulus?);
        let by_stimulus = || stimulus.clone().map(|column| Column { name: "trial".into(), ..column });
        let trial = trial?.or_else(by_stimulus);
        let keys = [(participant, "participant", ""), (trial, "trial", "1"), (stimulus, "stimulus", "")];
        let filled = |name, text| Column::repeated(name, [(text, self.sheet.rows())]);
        Ok(keys.into_iter().map(|(column, name, text)| column.unwrap_or_else(|| filled(name, text))).collect())
    }

    /// The columns that name the participant and the trial, if any do.
    pub fn naming_columns(&self) -> [Option<usize>; 2] {
        [self.get("participant"), self.get("trial").or(self.get("stimulus"))]
    }

    /// As [`Self::texts`], but a row that ends early is simply empty.
    pub fn labels(&self, role: &str) -> Option<Column> {
        let mut parts: Vec<Column> = self.all(role).iter().map(|&column| self.sheet.texts(column, role)).collect();
        if parts.len() < 2 {
            return parts.pop();
        }
        Some(Column::texts(role, (0..self.sheet.rows()).map(|row| parts.iter().map(|part| part.text(row)).join("-"))))
    }
}

/// `name`, or if one of `columns` has it already, `name_2` and so on.
pub fn unused_name<'a>(name: &str, columns: &'a [Column]) -> String {
    let ending = |column: &'a Column| {
        let (start, ending) = column.name.split_at_checked(name.len())?;
        start.eq_ignore_ascii_case(name).then_some(ending)
    };
    let taken: foldhash::HashSet<&str> = columns.iter().filter_map(ending).collect();
    let mut endings = [String::new()].into_iter().chain((2..).map(|number| format!("_{number}")));
    name.to_string() + &endings.find(|ending| !taken.contains(ending.as_str())).unwrap_or_default()
}
