//! Works out which of a sheet's columns is which of ours.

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

/// A sheet's columns by role.
pub struct Mapping<'a> {
    sheet: &'a Sheet,
    found: Vec<(&'static str, Vec<usize>)>,
}

impl<'a> Mapping<'a> {
    /// Follows `options.columns`, and finds the other roles by their names.
    pub fn new(sheet: &'a Sheet, roles: &[Role], options: &Options) -> Result<Self> {
        let mut mapping = Self { sheet, found: Vec::new() };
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
        let headings: Vec<String> = sheet.names().map(simplified).collect();
        for role in roles.iter().filter(|role| !options.columns.contains_key(role.name)) {
            let own = simplified(role.name);
            let called = |alias: &str, ending: &str| -> Vec<usize> {
                let free = (0..headings.len()).filter(|&column| mapping.role_of(column).is_none());
                free.filter(|&column| headings[column].strip_prefix(alias) == Some(ending)).collect()
            };
            let names = std::iter::once(own.as_str()).chain(role.aliases.iter().copied());
            let found = names
                .cartesian_product(UNIT_ENDINGS)
                .map(|(alias, ending)| called(alias, ending))
                .find(|found| !found.is_empty());
            if let Some([first, second, ..]) = found.as_deref() {
                let detail = format!(
                    "line {}: columns {} and {} are both called {}. Rename or remove one.",
                    sheet.header_line,
                    first + 1,
                    second + 1,
                    quoted(&sheet.columns[*first].name)
                );
                return Err(Error::file(&sheet.name, detail));
            }
            mapping.found.extend(found.map(|columns| (role.name, columns)));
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
        let mut parts: Vec<Column> = self.all(role).iter().map(|&column| self.sheet.texts(column, role)).collect();
        if parts.len() < 2 {
            return Ok(parts.pop());
        }
        Ok(Some(Column::texts(
            role,
            (0..self.sheet.rows()).map(|row| parts.iter().map(|part| part.text(row)).join("-")),
        )))
    }
}

/// `name`, or if one of `columns` has it already, `name_2` and so on.
pub fn unused_name(name: &str, columns: &[Column]) -> String {
    let candidates = std::iter::once(name.to_string()).chain((2..).map(|number| format!("{name}_{number}")));
    let mut unused =
        candidates.filter(|candidate| !columns.iter().any(|column| column.name.eq_ignore_ascii_case(candidate)));
    unused.next().unwrap_or_default()
}
