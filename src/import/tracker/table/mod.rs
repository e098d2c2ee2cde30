//! Reads any vendor's table by its [`Layout`].

mod events;
mod scene;
mod trials;

use itertools::Itertools;

use super::layout::{Layout, Rows, Surface, is_among};
use super::reading::Reading;
use super::vendors;
use crate::dataset::{Column, Kind, simplified};
use crate::error::Result;
use crate::import::columns::Mapping;
use crate::import::sheet::{Head, Plan, Sheet};
use crate::import::time_units::TimeUnit;
use crate::import::{FileAudit, Options};

pub struct Table<'a> {
    pub head: Head<'a>,
    /// The layouts that fit.
    layouts: Vec<&'static Layout>,
}

impl<'a> Table<'a> {
    pub fn recognise(head: Head<'a>, options: &Options) -> Result<Self, Box<Head<'a>>> {
        let fitting = |layouts: &'static [Layout]| {
            let mut fit = layouts.iter().filter(|layout| fits(layout, &head.sheet, options)).collect_vec();
            if fit.iter().any(|layout| has_a_row_a_fixation(layout, &head.sheet, options)) {
                fit.retain(|layout| layout.rows != Rows::Samples);
            }
            // Positions that the user names bring their own layout with them.
            let named = options.columns.get("x").and_then(|names| names.as_slice().first());
            if let Some(name) = named.filter(|name| fit.iter().any(|layout| is_among(name, layout.x))) {
                fit.retain(|layout| is_among(name, layout.x));
            }
            fit
        };
        let vendors = vendors::ALL.iter().filter(|vendor| vendor.wrote(&head.sheet));
        match vendors.map(|vendor| fitting(vendor.layouts)).find(|layouts| !layouts.is_empty()) {
            Some(layouts) => Ok(Self { head, layouts }),
            None => Err(Box::new(head)),
        }
    }

    pub fn offers(&self, kind: Kind) -> bool {
        self.layouts.iter().any(|layout| layout.kind() == kind)
    }

    pub fn read(&self, kind: Kind, options: &Options) -> Result<Reading> {
        let mut layouts = self.layouts.iter().copied().filter(|layout| layout.kind() == kind).collect_vec();
        // An eye that the user asks for goes before the tracker's mean of both.
        if options.eye.is_some() && layouts.iter().any(|layout| layout.eye.is_some()) {
            layouts.retain(|layout| layout.eye.is_some());
        }
        let both_eyes = layouts.len() > 1 && layouts[0].eye.is_some() && layouts[1].eye.is_some();
        layouts.truncate(1 + usize::from(both_eyes));
        let sheet = self.head.read(&plan(&layouts, &self.head.sheet, options)?)?;
        let mut reading = read_sheet(&sheet, &layouts, options)?;
        reading.version = self.head.file.version;
        Ok(reading)
    }
}

fn fits(layout: &Layout, sheet: &Sheet, options: &Options) -> bool {
    let Ok(mapping) = Mapping::by_aliases(sheet, &layout.roles(), options) else { return false };
    let has = |role: &str| mapping.get(role).is_some();
    let is_complete = match layout.rows {
        // Only a report that lists fixations in order can do without times.
        Rows::Fixations => has("onset_ms") || !layout.clock,
        Rows::Marked => has("onset_ms") && (has("event_type") || layout.event_type.is_empty()),
        _ => has(layout.time_role()),
    };
    // Pupil's pupil_positions.csv has the headings of gaze, for positions in the eye camera's image.
    let is_gaze = !sheet.names().any(|name| is_among(name, &["eyeid"]));
    let is_mapped = layout.surface != Surface::Mapped || layout.valid.is_empty() || has("valid");
    has("x") && has("y") && is_complete && is_gaze && is_mapped
}

/// Gazepoint's list of fixations has the columns of its samples, but only the last sample of each.
fn has_a_row_a_fixation(layout: &Layout, sheet: &Sheet, options: &Options) -> bool {
    let index = || Mapping::by_aliases(sheet, &layout.roles(), options).ok()?.get("event_index");
    layout.rows == Rows::Growing
        && index().is_some_and(|column| 2 * sheet.columns[column].iter().dedup().count() > sheet.rows() + 2)
}

/// Most of a large export is columns that we do not need, and rows that repeat the row above.
fn plan(layouts: &[&Layout], head: &Sheet, options: &Options) -> Result<Plan> {
    let mappings: Vec<Mapping> =
        layouts.iter().map(|layout| Mapping::by_aliases(head, &layout.roles(), options)).try_collect()?;
    let is_needed = |&(column, name): &(usize, &str)| {
        mappings.iter().any(|mapping| mapping.role_of(column).is_some()) || !is_among(name, layouts[0].unused)
    };
    let (mapping, heading) = (&mappings[0], |column: usize| head.columns[column].name.clone());
    let needed = head.names().enumerate().filter(is_needed).map(|(_, name)| name).collect_vec();
    let unused = head.names().filter(|name| !needed.contains(name)).map(String::from).collect();
    let mut plan = Plan { unused, repeats: None };
    if layouts[0].rows == Rows::Repeated && layouts[0].clock && mapping.get("duration_ms").is_some() {
        let time = mapping.require("onset_ms")?;
        let same = (0..head.columns.len()).filter(|&column| column != time && mapping.role_of(column).is_some());
        plan.repeats = Some((heading(time), same.map(heading).collect()));
    }
    Ok(plan)
}

/// A sheet seen through one layout.
struct View<'a> {
    sheet: &'a Sheet,
    layout: &'a Layout,
    mapping: Mapping<'a>,
    options: &'a Options,
}

impl<'a> View<'a> {
    fn cell(&self, role: &str) -> impl Fn(usize) -> Option<&'a str> + use<'a> {
        let cells = self.mapping.get(role).map(|column| &self.sheet.columns[column]);
        move |row| Some(cells?.get(row))
    }

    /// The unit that the options or the heading state.
    fn stated_unit(&self, role: &str) -> Option<TimeUnit> {
        let heading = || TimeUnit::stated_by(&self.sheet.columns[self.mapping.get(role)?]);
        self.options.units.get(role).copied().or_else(heading)
    }

    /// The numbers of `rows`, all NaN if no column plays the role.
    fn numbers(&self, role: &str, rows: &[usize]) -> Result<Vec<f64>> {
        match self.mapping.get(role) {
            Some(column) => self.sheet.numbers_at(column, rows.iter().copied()),
            None => Ok(vec![f64::NAN; rows.len()]),
        }
    }
}

/// Reads one layout, or one for each eye.
pub(super) fn read_sheet(sheet: &Sheet, layouts: &[&Layout], options: &Options) -> Result<Reading> {
    let audit = FileAudit { format: format!("{} ({})", layouts[0].format, sheet.audit.format), ..sheet.audit.clone() };
    let mut reading = Reading { audit, ..Reading::default() };
    let mut views = Vec::new();
    for layout in layouts {
        views.push(View { sheet, layout, mapping: Mapping::by_aliases(sheet, &layout.roles(), options)?, options });
    }
    if let [_, _] = views[..] {
        reading.audit.rows_read += sheet.rows();
        reading.notes.push("Each row holds both eyes, and is counted once for each.".into());
    }
    let mut sources = Vec::new();
    for view in &views {
        let (trials, unit) = trials::split(view, &mut reading)?;
        sources.extend(events::collect(view, trials, unit, &mut reading)?);
    }
    scene::describe(&views[0], &sources, &mut reading);

    for (column, cells) in sheet.columns.iter().enumerate() {
        let role = views.iter().find_map(|view| view.mapping.role_of(column));
        // A float cannot hold a time in nanoseconds, so the file's own is kept too.
        let is_exact_time = role == Some("onset_ms") && simplified(&cells.name).ends_with("ns");
        let is_carried = role.is_none_or(|role| ["label", "recording"].contains(&role)) || is_exact_time;
        if is_carried
            && (role.is_some() || !is_among(&cells.name, layouts[0].unused))
            && sources.iter().any(|&row| !cells.get(row).is_empty())
        {
            let name = role.filter(|_| !is_exact_time).unwrap_or(&cells.name);
            let is_signal = layouts[0].rows == Rows::Samples
                && role.is_none()
                && simplified(name).contains("pupil")
                && sheet.certain_decimal(column).is_some();
            reading.others.push(match is_signal.then(|| sheet.numbers_at(column, sources.iter().copied())) {
                Some(Ok(numbers)) => Column::numbers(name, numbers),
                _ => sheet.texts(column, name).select(&sources),
            });
        } else if role.is_none() {
            continue;
        }
        if !reading.audit.columns.iter().any(|known| known.column == cells.name) {
            reading.audit.column(&cells.name, role.unwrap_or(&cells.name), None);
        }
    }
    Ok(reading)
}
