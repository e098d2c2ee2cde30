//! Tidy and home-made tables with a row for each fixation.

use itertools::Itertools;

use super::columns::{Mapping, PARTICIPANT, Role, STIMULUS, TRIAL, unused_name};
use super::recordings::{self, Part};
use super::sheet::Sheet;
use super::time_units::TimeUnit;
use super::{Audit, FileAudit, Options};
use crate::dataset::{Column, Table, simplified};
use crate::error::{Error, Result, quoted};

const USUAL_FIXATION_MS: f64 = 250.0;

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

pub fn read_sheet(
    sheet: &Sheet,
    mapping: &Mapping,
    version: i32,
    options: &Options,
    audit: &mut Audit,
) -> Result<Part> {
    let mut file = FileAudit { format: format!("fixation table ({})", sheet.audit.format), ..sheet.audit.clone() };
    let (x, y) = (sheet.numbers(mapping.require("x")?)?, sheet.numbers(mapping.require("y")?)?);
    if sheet.rows() == 0 {
        return Err(Error::file(
            &sheet.name,
            format!("there are no rows under the header on line {}. Export it again.", sheet.header_line),
        ));
    }
    let times = Times::read(sheet, mapping, options, audit)?;

    let blank = |name| Column::texts(name, std::iter::repeat_n("", sheet.rows()));
    let (participant, stimulus) = (mapping.texts("participant")?, mapping.texts("stimulus")?);
    let trial =
        mapping.texts("trial")?.or_else(|| stimulus.clone().map(|column| Column { name: "trial".into(), ..column }));
    let keys = [(&participant, mapping.get("participant")), (&trial, mapping.get("trial").or(mapping.get("stimulus")))];

    let mut kept = Vec::with_capacity(sheet.rows());
    for row in 0..sheet.rows() {
        if x[row].is_nan() || y[row].is_nan() {
            file.left_out.add("missing_position", 1);
        } else if [&times.onsets, &times.durations].into_iter().flatten().any(|times| times[row].is_nan()) {
            file.left_out.add("missing_time", 1);
        } else if let Some((_, Some(column))) =
            keys.iter().find(|(key, _)| key.as_ref().is_some_and(|key| key.is_missing(row)))
        {
            return Err(sheet.error_at(
                row,
                *column,
                "the cell is empty, so the fixation belongs to no scanpath. Fill it in on every row.",
            ));
        } else {
            kept.push(row);
        }
    }

    // With no onsets, the fixations' numbers or else the file's own order stand in.
    let order = match (&times.onsets, mapping.get("fixation")) {
        (Some(onsets), _) => onsets.clone(),
        (None, Some(numbers)) => sheet.numbers(numbers)?,
        (None, None) => (0..sheet.rows()).map(|row| row as f64).collect(),
    };
    let mut columns = vec![
        participant.unwrap_or_else(|| blank("participant")),
        trial.unwrap_or_else(|| Column::texts("trial", std::iter::repeat_n("1", sheet.rows()))),
        stimulus.unwrap_or_else(|| blank("stimulus")),
        Column::numbers("x", x),
        Column::numbers("y", y),
        Column::numbers("onset_ms", order),
        Column::numbers("duration_ms", times.durations.unwrap_or_else(|| vec![f64::NAN; sheet.rows()])),
    ];
    columns.extend(mapping.texts("label")?);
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
    let onsets = match mapping.get("onset_ms").map(|column| simplified(&sheet.columns[column].name)) {
        _ if times.onsets.is_none() => recordings::Onsets::OrderOnly,
        Some(name) if name == "onsetms" => recordings::Onsets::FromTrialStart,
        _ => recordings::Onsets::MaybeClock,
    };
    let lines = kept.iter().map(|&row| sheet.line(row)).collect();
    let table = if kept.len() == sheet.rows() { Table { columns } } else { Table { columns }.select(&kept) };
    Ok(Part { name: sheet.name.clone(), version, table, lines, onsets })
}

/// Onsets and durations in milliseconds, from any two of start, duration and end.
struct Times {
    onsets: Option<Vec<f64>>,
    durations: Option<Vec<f64>>,
    units: Vec<(usize, TimeUnit)>,
}

impl Times {
    fn read(sheet: &Sheet, mapping: &Mapping, options: &Options, audit: &mut Audit) -> Result<Self> {
        let mut units = Vec::new();
        let mut read = |role: &str| -> Result<Option<Vec<f64>>> {
            let Some(column) = mapping.get(role) else { return Ok(None) };
            let values = sheet.numbers(column)?;
            let stated = options.units.get(role).copied().or(TimeUnit::stated_by(&sheet.columns[column]));
            let unit = stated.unwrap_or_else(|| {
                let guess = match role {
                    "duration_ms" => TimeUnit::fitting(values.iter().copied(), USUAL_FIXATION_MS),
                    _ => TimeUnit::fitting(steps_within_scanpaths(sheet, mapping, &values), USUAL_FIXATION_MS),
                };
                let name = quoted(&sheet.columns[column].name);
                audit.note(format!(
                    "Column {name} states no unit, and by its values is in {}. The option `units` overrides this.",
                    guess.symbol()
                ));
                guess
            });
            units.push((column, unit));
            Ok(Some(values.into_iter().map(|value| unit.to_ms(value)).collect()))
        };
        let (mut onsets, mut durations) = (read("onset_ms")?, read("duration_ms")?);
        if onsets.is_some() != durations.is_some()
            && let Some(ends) = read("end_ms")?
        {
            let before_end = |known: &Vec<f64>| ends.iter().zip(known).map(|(end, known)| end - known).collect();
            (onsets, durations) =
                (onsets.clone().or(durations.as_ref().map(before_end)), durations.or(onsets.as_ref().map(before_end)));
        }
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
                if steps_within_scanpaths(sheet, mapping, onsets).filter(|step| *step < 40.0).count() * 2
                    > onsets.len() =>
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
pub fn steps_within_scanpaths(sheet: &Sheet, mapping: &Mapping, times: &[f64]) -> impl Iterator<Item = f64> + use<> {
    let keys = ["participant", "trial", "stimulus"].map(|role| mapping.get(role));
    let rows = times.iter().enumerate().filter(|(_, time)| !time.is_nan());
    let scanpaths =
        rows.map(|(row, time)| (keys.map(|key| key.map(|key| sheet.columns[key].get(row))), *time)).into_group_map();
    let steps = scanpaths.into_values().flat_map(|times| times.into_iter().sorted_by(f64::total_cmp).tuple_windows());
    steps.map(|(earlier, later)| later - earlier).collect_vec().into_iter()
}
