//! Sorts the files of a gaze upload into trackers' exports, home-made tables and labels, and reads them as one dataset.

use std::collections::HashSet;

use itertools::Itertools;
use rayon::prelude::*;

use super::fixations::is_meant_as_data;
use super::labels::Labels;
use super::recordings::{self, Part};
use super::sheet::{Head, Plan, Sheet};
use super::tracker::{self, Export};
use super::{Audit, File, Options, coordinates, fixations, samples, stimuli};
use crate::dataset::{Dataset, Fixations, Kind, Recording, Samples, Scene, Values, simplified};
use crate::error::{Code, Error, Result, quoted, suggest};

const TIME_ROLES: [&str; 4] = ["onset_ms", "duration_ms", "end_ms", "time_ms"];

/// A file, or a sheet of a workbook, that holds gaze.
enum Source<'a> {
    Export(Export<'a>),
    Table(Head<'a>, Kind),
}

#[derive(Default)]
struct Survey<'a> {
    sources: Vec<Source<'a>>,
    labels: Vec<Head<'a>>,
    /// Why each other file was not read, and whether it was meant as data.
    unread: Vec<(&'a File, Error, bool)>,
    /// Files in a tracker's binary format, which may have been converted.
    binaries: Vec<(&'a File, Error)>,
}

/// Whether any of the files holds gaze, or is meant to.
pub fn recognises(files: &[File], options: &Options) -> bool {
    let is_gaze = |head: &Head| {
        tracker::refuse_report(head).is_some()
            || fixations::recognises(&head.sheet, options)
            || samples::fits(&head.sheet, options)
    };
    let holds_gaze =
        |file: &&File| tracker::refuse_binary(file).is_some() || Head::first_rows(file, options).iter().any(is_gaze);
    let mut others = files.iter().collect_vec();
    options.columns.keys().any(|role| role == "x" || TIME_ROLES.contains(&role.as_str()))
        || !tracker::take_exports(&mut others).is_ok_and(|exports| exports.is_empty())
        || others.iter().any(holds_gaze)
}

/// Fixations where the files have them and `kinds` allows, and otherwise samples. No `kinds` allows both.
pub fn read(
    files: &[File],
    pictures: &[File],
    kinds: &[Kind],
    options: &Options,
    audit: &mut Audit,
) -> Result<Dataset> {
    if let Some(name) = options.units.keys().find(|name| !TIME_ROLES.contains(&name.as_str())) {
        return Err(Error::parameter(
            "units",
            format!("{} is no column of times. {}", quoted(name), suggest(name, TIME_ROLES)),
        ));
    }
    let allowed = [Kind::Fixations, Kind::Samples]
        .into_iter()
        .filter(|kind| kinds.is_empty() || kinds.contains(kind))
        .collect_vec();
    let survey = Survey::of(files, &allowed, options)?;
    let offered =
        allowed.iter().copied().filter(|&kind| survey.sources.iter().any(|source| source.offers(kind))).collect_vec();
    let (mut kind, mut scene, mut parts) = (allowed[0], Scene::default(), Vec::new());
    let before = audit.clone();
    // An export can have the columns of fixations and not one fixation.
    for &candidate in if offered.is_empty() { &allowed[..1] } else { &offered } {
        (kind, scene, *audit) = (candidate, Scene::default(), before.clone());
        parts = survey.read(kind, options, &mut scene, audit)?;
        if parts.iter().any(|part| part.table.rows() > 0) {
            break;
        }
    }
    let mut table = recordings::assemble(parts, kind, audit)?;
    let is_folder = survey.has_exports();
    for head in survey.labels.iter().sorted_by_key(|head| head.file.version) {
        let labels = Labels::read(&*head.read(&Plan::default())?);
        match labels.and_then(|labels| labels.map_or(Ok(()), |labels| labels.apply(&mut table, audit))) {
            // Trackers write tables of their own beside the data. One that came later is the user's.
            Err(error) if is_folder && head.file.version == 1 && head.file.name.contains('/') => {
                audit.note(format!("Not read as labels: {error}"))
            }
            outcome => outcome?,
        }
    }

    let recordings = Recording::all_in(&table);
    let stated = stimuli::scene(&recordings, pictures, options, audit)?;
    scene.places.extend(stated.places);
    let scene = Scene { screen: options.screen.or(scene.screen), places: scene.places, ..stated };
    if kind == Kind::Samples {
        coordinates::mark_zeros_as_lost(&mut table, audit);
    }
    coordinates::check_scale(&table, &recordings, &scene, audit);
    Ok(match kind {
        Kind::Samples => Dataset::Samples(Samples { table, recordings, scene, fixations: Default::default() }),
        _ => Dataset::Fixations(Fixations { table, scanpaths: recordings, scene }),
    })
}

/// Our own `data.csv` may carry a vendor's columns after ours.
fn is_tidy(sheet: &Sheet) -> bool {
    ["x", "y"].iter().all(|ours| sheet.names().any(|name| simplified(name) == *ours))
}

impl Source<'_> {
    fn name(&self) -> &str {
        match self {
            Self::Export(export) => export.name(),
            Self::Table(head, _) => &head.sheet.name,
        }
    }

    fn offers(&self, kind: Kind) -> bool {
        match self {
            Self::Export(export) => export.offers(kind),
            Self::Table(_, own) => *own == kind,
        }
    }
}

impl<'a> Survey<'a> {
    fn of(files: &'a [File], allowed: &[Kind], options: &'a Options) -> Result<Self> {
        let mut others = files.iter().collect_vec();
        let sources = tracker::take_exports(&mut others)?.into_iter().map(Source::Export).collect();
        let mut survey = Self { sources, ..Self::default() };
        let heads: Vec<_> = others.par_iter().map(|file| Head::all_in(file, options)).collect();
        for (file, heads) in others.into_iter().zip(heads) {
            match (tracker::refuse_binary(file), heads) {
                (Some(advice), _) => survey.binaries.push((file, advice)),
                (None, Err(error)) => survey.unread.push((file, error, is_meant_as_data(&file.name))),
                (None, Ok(heads)) => {
                    let is_data = heads.len() == 1 && is_meant_as_data(&file.name);
                    heads.into_iter().for_each(|head| survey.sort(head, is_data, allowed, options));
                }
            }
        }
        if survey.sources.is_empty() {
            let no_table = Error::new(
                Code::InvalidFile,
                "The upload holds no gaze data. Add a tracker's export, or a CSV, TSV or .xlsx table.",
            );
            let unread = survey.unread.into_iter().sorted_by_key(|(.., is_data)| !is_data).map(|(_, error, _)| error);
            let lacking = survey.labels.iter().filter_map(|head| fixations::mapping(&head.sheet, options).err());
            return Err(survey
                .binaries
                .into_iter()
                .map(|(_, advice)| advice)
                .chain(unread)
                .chain(lacking)
                .next()
                .unwrap_or(no_table));
        }
        Ok(survey)
    }

    fn sort(&mut self, head: Head<'a>, is_data: bool, allowed: &[Kind], options: &Options) {
        let head = match is_tidy(&head.sheet) {
            true => head,
            false => match Export::from_table(head, options) {
                Ok(export) => return self.sources.push(Source::Export(export)),
                Err(head) => *head,
            },
        };
        let as_fixations = fixations::mapping(&head.sheet, options).map(drop);
        let is_asked_for = allowed == [Kind::Samples] && as_fixations.is_err() && samples::fits(&head.sheet, options);
        if is_asked_for || samples::recognises(&head.sheet, options) {
            return self.sources.push(Source::Table(head, Kind::Samples));
        }
        let Err(error) = as_fixations else { return self.sources.push(Source::Table(head, Kind::Fixations)) };
        let advice = tracker::refuse_report(&head).filter(|_| error.code != Code::InvalidParameter);
        match (Labels::read(&head.sheet), advice) {
            (Ok(Some(_)), _) | (Err(_), None) => self.labels.push(head),
            (_, advice) => self.unread.push((head.file, advice.unwrap_or(error), is_data)),
        }
    }

    fn has_exports(&self) -> bool {
        self.sources.iter().any(|source| matches!(source, Source::Export(_)))
    }

    /// A file that is not read must not take a participant with it.
    fn account_for_the_rest(&self, kind: Kind, audit: &mut Audit) -> Result<()> {
        let (read, others): (Vec<&Source>, Vec<&Source>) = self.sources.iter().partition(|source| source.offers(kind));
        let owners: HashSet<String> = read.iter().map(|source| tracker::participant_from_file(source.name())).collect();
        let has_companion = |name: &str| owners.contains(&tracker::participant_from_file(name));
        for name in others.into_iter().map(Source::name) {
            let (holds, cure) = match kind {
                Kind::Samples => (
                    "fixations but no samples",
                    "Export the samples too, or upload it with `kind` set to \"fixations\".",
                ),
                _ => ("samples but no fixations", "With `kind` set to \"samples\", fixations are detected from them."),
            };
            if !has_companion(name) {
                return Err(Error::file(name, format!("it holds {holds}, and {kind} are being read. {cure}")));
            }
            audit.note(format!("{name} holds {holds}, and was not read."));
        }
        for (file, advice) in &self.binaries {
            if !has_companion(&file.name) {
                return Err(advice.clone());
            }
            audit.note(format!("{} is binary, and its export was read in its place.", file.name));
        }
        let first_line = |file: &File| file.start().lines().next().map(String::from);
        let exports = self.sources.iter().filter_map(|source| match source {
            Source::Export(export) if !self.unread.is_empty() => Some(export.file()),
            _ => None,
        });
        let headers: HashSet<Option<String>> = exports.map(first_line).collect();
        for (file, error, is_data) in &self.unread {
            // A tracker's folder is full of other tables: blinks, head movements, settings. One that starts as
            // an export does is a damaged export.
            if *is_data && (!self.has_exports() || headers.contains(&first_line(file))) {
                return Err(error.clone());
            }
            audit.note(format!("Not read as {kind}: {error}"));
        }
        Ok(())
    }

    fn read(&self, kind: Kind, options: &Options, scene: &mut Scene, audit: &mut Audit) -> Result<Vec<Part>> {
        self.account_for_the_rest(kind, audit)?;
        let (mut exports, mut tables) = (Vec::new(), Vec::new());
        for source in self.sources.iter().filter(|source| source.offers(kind)) {
            match source {
                Source::Export(export) => exports.push(export),
                Source::Table(head, _) => tables.push(head),
            }
        }
        let readings: Vec<_> = exports.par_iter().map(|export| export.read(kind, options)).collect();
        let mut parts = tracker::into_parts(readings.into_iter().try_collect()?, kind, options.eye, scene, audit);
        for head in tables {
            let (sheet, version) = (head.read(&Plan::default())?, head.file.version);
            let mut part = match kind {
                Kind::Samples => samples::read_sheet(sheet, version, options, audit)?,
                _ => fixations::read_sheet(sheet, version, options, audit)?,
            };
            let mut axes = part
                .table
                .columns
                .iter_mut()
                .filter(|column| column.name == "x" || column.name == "y")
                .map(|column| &mut column.values);
            if let (Some(stated), Some(Values::Numbers(x)), Some(Values::Numbers(y))) =
                (options.coordinates, axes.next(), axes.next())
            {
                let converted = stated.convert(x, y, options.screen);
                scene.screen = converted.screen;
                converted.note.into_iter().for_each(|note| audit.note(note));
            }
            parts.push(part);
        }
        Ok(parts)
    }
}
