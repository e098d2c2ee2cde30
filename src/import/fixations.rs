//! Tidy and home-made tables with a row for each fixation.

use std::borrow::Cow;

use itertools::Itertools;

use super::columns::{Mapping, PARTICIPANT, Role, STIMULUS, TRIAL, unused_name};
use super::recordings::{Onsets, Part};
use super::sheet::Sheet;
use super::time_units::TimeUnit;
use super::{Audit, FileAudit, Options};
use crate::dataset::{Column, simplified};
use crate::error::{Error, Result, quoted};

const USUAL_FIXATION_MS: f64 = 250.0;
/// The usual step from one row to the next is judged by this many.
const ROWS_CONSULTED: usize = 200_000;

#[rustfmt::skip]
const ROLES: [Role; 10] = [
    PARTICIPANT,
    TRIAL,
    STIMULUS,
    Role { name: "x", aliases: &["fixationx", "fixx", "xfix", "gazex", "posx", "xpos", "positionx", "xposition", "fixationpointx", "fixposx", "xcoord", "xcoordinate", "coordx", "locationx", "locx", "meanx", "xmean", "avgx", "axp"] },
    Role { name: "y", aliases: &["fixationy", "fixy", "yfix", "gazey", "posy", "ypos", "positiony", "yposition", "fixationpointy", "fixposy", "ycoord", "ycoordinate", "coordy", "locationy", "locy", "meany", "ymean", "avgy", "ayp"] },
    Role { name: "onset_ms", aliases: &["onset", "start", "starttime", "fixationonset", "fixonset", "fixationstart", "fixstart", "onsettime", "tstart", "stime", "begin", "starttimestamp", "timestamp", "time", "t"] },
    Role { name: "duration_ms", aliases: &["duration", "dur", "fixationduration", "fixduration", "fixationdur", "fixdur", "gazeduration"] },
    Role { name: "end_ms", aliases: &["end", "endtime", "offset", "fixationend", "fixend", "fixationoffset", "tend", "etime", "stop", "endtimestamp"] },
    Role { name: "fixation", aliases: &["fixationindex", "fixindex", "fixationnumber", "fixnumber", "fixnum", "fixnr", "fixationid", "fixid"] },
    Role { name: "label", aliases: &[] },
];

/// The sheet's columns, if it has a position.
pub fn mapping<'a>(sheet: &'a Sheet, options: &Options) -> Result<Mapping<'a>> {
    let mapping = Mapping::new(sheet, &ROLES, options)?;
    mapping.require("x")?;
    Ok(mapping)
}

/// Whether the sheet has a position and a time, or a position and a scanpath. Many a table has only `x` and `y`.
pub fn recognises(sheet: &Sheet, options: &Options) -> bool {
    let Ok(mapping) = Mapping::new(sheet, &ROLES, options) else {
        return sheet.names().any(|name| ["onsetms", "durationms"].contains(&simplified(name).as_str()));
    };
    let count = |roles: &[&str]| roles.iter().filter(|role| mapping.get(role).is_some()).count();
    let (axes, times) = (count(&["x", "y"]), count(&["onset_ms", "duration_ms", "fixation"]));
    let keys = count(&["participant", "trial", "stimulus"]);
    (axes > 0 && times > 0) || (axes == 2 && keys > 1) || (times > 1 && keys > 1)
}

/// A README or a script beside the data is passed over, but a broken table never is: a participant would go missing.
pub fn is_meant_as_data(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let is_prose = ["readme", "license", "licence", "notes"].iter().any(|start| name.starts_with(start));
    !is_prose && [".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xls"].iter().any(|ending| name.ends_with(ending))
}

pub fn read_sheet(sheet: Cow<Sheet>, version: i32, options: &Options, audit: &mut Audit) -> Result<Part> {
    let mut file = FileAudit { format: format!("fixation table ({})", sheet.audit.format), ..sheet.audit.clone() };
    let (rows, mut mapping) = (sheet.rows(), Mapping::owning(sheet, &ROLES, options)?);
    let (x, y) = (mapping.take_numbers("x")?, mapping.take_numbers("y")?);
    mapping.sheet.require_rows()?;
    let times = Times::read(&mut mapping, options, audit)?;
    let (mut columns, label) = (mapping.take_keys()?, mapping.take_texts("label")?);
    let (sheet, naming) = (&*mapping.sheet, mapping.naming_columns());

    let mut kept = vec![true; rows];
    for (reason, values) in [("missing_position", Some(&x)), ("missing_position", Some(&y))]
        .into_iter()
        .chain([&times.onsets, &times.durations].map(|times| ("missing_time", times.as_ref())))
    {
        let missing = values.into_iter().flatten().positions(|value| value.is_nan());
        file.left_out.add(reason, missing.filter(|&row| std::mem::take(&mut kept[row])).count());
    }
    for (key, column) in columns.iter().zip(naming) {
        if let Some((row, column)) = key.missing_rows().find(|&row| kept[row]).zip(column) {
            let detail = "the cell is empty, so the fixation belongs to no scanpath. Fill it in on every row.";
            return Err(sheet.error_at(row, column, detail));
        }
    }

    let onsets = match mapping.get("onset_ms").map(|column| simplified(&sheet.columns[column].name)) {
        _ if times.onsets.is_none() => Onsets::OrderOnly,
        Some(name) if name == "onsetms" => Onsets::FromTrialStart,
        _ => Onsets::MaybeClock,
    };
    // With no onsets, the fixations' numbers or else the file's own order stand in.
    let order = match (times.onsets, mapping.get("fixation")) {
        (Some(onsets), _) => onsets,
        (None, Some(numbers)) => sheet.numbers(numbers)?,
        (None, None) => (0..rows).map(|row| row as f64).collect(),
    };
    columns.extend([
        Column::numbers("x", x),
        Column::numbers("y", y),
        Column::numbers("onset_ms", order),
        Column::numbers("duration_ms", times.durations.unwrap_or_else(|| vec![f64::NAN; rows])),
    ]);
    columns.extend(label);
    for (index, cells) in sheet.columns.iter().enumerate() {
        let role = mapping.role_of(index);
        let is_carried = role.is_none_or(|role| ["fixation", "end_ms"].contains(&role) || mapping.all(role).len() > 1);
        let mut meaning = role.unwrap_or_default().to_string();
        if is_carried {
            meaning = unused_name(&cells.name, &columns);
            columns.push(sheet.carried(index, &meaning));
        }
        let unit = times.units.iter().find(|(column, _)| *column == index).map(|(_, unit)| unit.symbol());
        let coordinates = options.coordinates.unwrap_or_default().to_string();
        let unit = unit.or(matches!(role, Some("x" | "y")).then_some(&coordinates));
        file.column(&cells.name, role.unwrap_or(&meaning), unit);
    }
    audit.files.push(file);
    Ok(Part::of_rows(sheet, version, columns, &kept, onsets))
}

/// Onsets and durations in milliseconds, from any two of start, duration and end.
struct Times {
    onsets: Option<Vec<f64>>,
    durations: Option<Vec<f64>>,
    units: Vec<(usize, TimeUnit)>,
}

impl Times {
    fn read(mapping: &mut Mapping, options: &Options, audit: &mut Audit) -> Result<Self> {
        let mut units = Vec::new();
        let mut read = |role: &str| -> Result<Option<Vec<f64>>> {
            let Some(column) = mapping.get(role) else { return Ok(None) };
            // The end is carried along too.
            let mut values = if role == "end_ms" { mapping.sheet.numbers(column) } else { mapping.take_numbers(role) }?;
            let sheet = &mapping.sheet;
            let stated = options.units.get(role).copied().or(TimeUnit::stated_by(&sheet.columns[column]));
            let unit = stated.unwrap_or_else(|| {
                let guess = match role {
                    "duration_ms" => TimeUnit::fitting(values.iter().copied(), USUAL_FIXATION_MS),
                    _ => TimeUnit::fitting(steps_within_scanpaths(mapping, &values), USUAL_FIXATION_MS),
                };
                let name = quoted(&sheet.columns[column].name);
                audit.note(format!(
                    "Column {name} states no unit, and by its values is in {}. The option `units` overrides this.",
                    guess.symbol()
                ));
                guess
            });
            units.push((column, unit));
            values.iter_mut().for_each(|value| *value = unit.to_ms(*value));
            Ok(Some(values))
        };
        let (mut onsets, mut durations) = (read("onset_ms")?, read("duration_ms")?);
        if onsets.is_some() != durations.is_some()
            && let Some(ends) = read("end_ms")?
        {
            let before_end = |known: &Vec<f64>| ends.iter().zip(known).map(|(end, known)| end - known).collect();
            (onsets, durations) =
                (onsets.clone().or(durations.as_ref().map(before_end)), durations.or(onsets.as_ref().map(before_end)));
        }
        let sheet = &mapping.sheet;
        match (&onsets, &durations, mapping.get("duration_ms").or(mapping.get("end_ms"))) {
            (_, Some(durations), Some(column)) => {
                if let Some(row) = durations.iter().position(|duration| *duration < 0.0) {
                    return Err(sheet.error_at(
                        row,
                        column,
                        "the fixation ends before it starts. Correct the cell, or empty it to leave the row out.",
                    ));
                }
            }
            (Some(onsets), ..)
                if steps_within_scanpaths(mapping, onsets).filter(|step| *step < 40.0).count() * 2
                    > onsets.len().min(ROWS_CONSULTED) =>
            {
                let cure = "these rows look like raw samples. Upload the tracker's fixations, with their durations.";
                return Err(Error::file(
                    &sheet.name,
                    format!("line {}: there is no column \"duration_ms\", and {cure}", sheet.header_line),
                ));
            }
            _ => audit.note("A file has no durations, so dwell times and the `duration` encoding are not available."),
        }
        Ok(Self { onsets, durations, units })
    }
}

/// The time from each fixation to the next of its scanpath, in whatever order the rows stand.
pub fn steps_within_scanpaths(mapping: &Mapping, times: &[f64]) -> impl Iterator<Item = f64> + use<> {
    let sheet = &mapping.sheet;
    let keys = ["participant", "trial", "stimulus"].map(|role| mapping.get(role));
    let rows = times.iter().enumerate().take(ROWS_CONSULTED).filter(|(_, time)| !time.is_nan());
    let scanpaths =
        rows.map(|(row, time)| (keys.map(|key| key.map(|key| sheet.columns[key].get(row))), *time)).into_group_map();
    let steps = scanpaths.into_values().flat_map(|times| times.into_iter().sorted_by(f64::total_cmp).tuple_windows());
    steps.map(|(earlier, later)| later - earlier).collect_vec().into_iter()
}
