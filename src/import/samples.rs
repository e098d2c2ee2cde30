//! Tidy and home-made tables with a row for each gaze sample.

use std::borrow::Cow;

use itertools::Itertools;

use super::columns::{Mapping, PARTICIPANT, Role, STIMULUS, TRIAL, unused_name};
use super::fixations::steps_within_scanpaths;
use super::recordings::{Onsets, Part};
use super::sheet::Sheet;
use super::time_units::TimeUnit;
use super::tracker::Eye;
use super::{Audit, FileAudit, Options};
use crate::dataset::{Column, simplified};
use crate::error::{Result, quoted};

const USUAL_STEP_MS: f64 = 8.0;
/// No tracker is slower than this, and few fixations follow each other faster.
const LONGEST_STEP_MS: f64 = 80.0;

#[rustfmt::skip]
const ROLES: [Role; 13] = [
    PARTICIPANT,
    TRIAL,
    STIMULUS,
    Role { name: "x", aliases: &["gazex", "xgaze", "gazepointx", "gazeposx", "gazepositionx", "posx", "xpos", "positionx", "xposition", "xcoord", "xcoordinate", "eyex", "gx", "xp", "porx", "xdeg", "xnorm"] },
    Role { name: "y", aliases: &["gazey", "ygaze", "gazepointy", "gazeposy", "gazepositiony", "posy", "ypos", "positiony", "yposition", "ycoord", "ycoordinate", "eyey", "gy", "yp", "pory", "ydeg", "ynorm"] },
    Role { name: "time_ms", aliases: &["time", "timestamp", "t", "sampletime", "trialtime", "elapsedtime", "elapsed", "recordingtimestamp", "trackertime"] },
    Role { name: "label", aliases: &[] },
    Role { name: "eye", aliases: &[] },
    Role { name: "left_x", aliases: &["xleft", "leftgazex", "gazeleftx", "gazexleft", "lefteyex", "lx", "xl", "xpl"] },
    Role { name: "left_y", aliases: &["yleft", "leftgazey", "gazelefty", "gazeyleft", "lefteyey", "ly", "yl", "ypl"] },
    Role { name: "right_x", aliases: &["xright", "rightgazex", "gazerightx", "gazexright", "righteyex", "rx", "xr", "xpr"] },
    Role { name: "right_y", aliases: &["yright", "rightgazey", "gazerighty", "gazeyright", "righteyey", "ry", "yr", "ypr"] },
    Role { name: "duration_ms", aliases: &["duration", "dur", "fixationduration", "fixduration", "fixdur", "end", "endtime", "offset"] },
];

/// Whether the sheet has the columns of samples.
pub fn fits(sheet: &Sheet, options: &Options) -> bool {
    let has = |mapping: &Mapping, roles: &[&str]| roles.iter().any(|role| mapping.get(role).is_some());
    Mapping::new(sheet, &ROLES, options)
        .is_ok_and(|found| has(&found, &["time_ms"]) && has(&found, &["x", "left_x", "right_x"]))
}

/// Whether its rows also follow each other as samples do, and not as fixations.
pub fn recognises(sheet: &Sheet, options: &Options) -> bool {
    let Some(mapping) = Mapping::new(sheet, &ROLES, options).ok().filter(|_| fits(sheet, options)) else {
        return false;
    };
    let (Some(column), has_durations) = (mapping.get("time_ms"), mapping.get("duration_ms").is_some()) else {
        return false;
    };
    if options.columns.contains_key("time_ms")
        || (simplified(&sheet.columns[column].name) == "timems" && !has_durations)
    {
        return true;
    }
    let lenient = |column| sheet.numbers_at(column, 0..sheet.rows().min(5000)).unwrap_or_default();
    let step = median(steps_within_scanpaths(&mapping, &lenient(column)).filter(|step| *step > 0.0));
    if let Some(unit) = options.units.get("time_ms").copied().or(TimeUnit::stated_by(&sheet.columns[column])) {
        return unit.to_ms(step) < LONGEST_STEP_MS;
    }
    // A step of 500 could be microseconds or milliseconds, but only samples creep along.
    let could_be_fixations =
        [1e-3, 1.0, 1e3].iter().any(|scale| (LONGEST_STEP_MS * scale..1500.0 * scale).contains(&step));
    let x = mapping.get("x").map(lenient).unwrap_or_default();
    let jump =
        |lag: usize| median(x.iter().zip(x.iter().skip(lag)).map(|(a, b)| (a - b).abs()).filter(|jump| !jump.is_nan()));
    !has_durations && (!could_be_fixations || x.is_empty() || 30.0 * jump(1) < jump(x.len() / 3))
}

/// The upper one where there are two.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    sorted.get(sorted.len() / 2).copied().unwrap_or(f64::NAN)
}

pub fn read_sheet(sheet: Cow<Sheet>, version: i32, options: &Options, audit: &mut Audit) -> Result<Part> {
    let mut file = FileAudit { format: format!("sample table ({})", sheet.audit.format), ..sheet.audit.clone() };
    let mut mapping = Mapping::owning(sheet, &ROLES, options)?;
    let roles = position_roles(&mapping, options, &mut file)?;
    let (x, y) = (mapping.take_numbers(roles[0])?, mapping.take_numbers(roles[1])?);
    let mut times = mapping.take_numbers("time_ms")?;
    let heading = &mapping.sheet.columns[mapping.require("time_ms")?];
    let onsets = if simplified(&heading.name) == "timems" { Onsets::FromTrialStart } else { Onsets::MaybeClock };
    let unit = options.units.get("time_ms").copied().or(TimeUnit::stated_by(heading)).unwrap_or_else(|| {
        let unit = TimeUnit::fitting(steps_within_scanpaths(&mapping, &times), USUAL_STEP_MS);
        let (name, symbol) = (quoted(&heading.name), unit.symbol());
        audit.note(format!(
            "Column {name} states no unit, and by its values is in {symbol}. The option `units` overrides this."
        ));
        unit
    });
    times.iter_mut().for_each(|time| *time = unit.to_ms(*time));

    let mut kept = times.iter().map(|time| !time.is_nan()).collect_vec();
    file.left_out.add("missing_time", kept.iter().filter(|kept| !**kept).count());
    keep_one_eye(&mapping, &times, &x, options, &mut kept, &mut file);
    if let Some(eye) = &file.eye {
        audit.note(format!("Positions are those of the {eye} eye. The option `eye` chooses."));
    }
    for column in mapping.naming_columns().into_iter().flatten() {
        if let Some(row) = mapping.sheet.columns[column].iter().positions(str::is_empty).find(|&row| kept[row]) {
            let detail = "the cell is empty, so the sample belongs to no recording. Fill it in on every row.";
            return Err(mapping.sheet.error_at(row, column, detail));
        }
    }

    let mut columns = mapping.take_keys()?;
    columns.extend([Column::numbers("time_ms", times), Column::numbers("x", x), Column::numbers("y", y)]);
    columns.extend(mapping.take_texts("label")?);
    let sheet = &*mapping.sheet;
    for (index, cells) in sheet.columns.iter().enumerate() {
        let (meaning, unit) = match mapping.role_of(index) {
            Some("time_ms") => ("time_ms".into(), Some(unit.symbol().into())),
            Some(role) if roles.contains(&role) => {
                (role[role.len() - 1..].into(), Some(options.coordinates.unwrap_or_default().to_string()))
            }
            Some(role @ ("participant" | "trial" | "stimulus" | "label")) if mapping.all(role).len() == 1 => {
                (role.into(), None)
            }
            _ => {
                let name = unused_name(&cells.name, &columns);
                columns.push(sheet.carried(index, &name));
                (name, None)
            }
        };
        file.column(&cells.name, &meaning, unit.as_deref());
    }
    audit.files.push(file);
    Ok(Part::of_rows(sheet, version, columns, &kept, onsets))
}

/// The roles of the two columns that are read.
fn position_roles(mapping: &Mapping, options: &Options, file: &mut FileAudit) -> Result<[&'static str; 2]> {
    let eyes = [["left_x", "left_y"], ["right_x", "right_y"]];
    let tracked = |column| mapping.sheet.numbers(column).map(|x| x.iter().filter(|x| x.abs() > 0.0).count() as f64);
    let eye = match eyes.map(|[x, _]| mapping.get(x)) {
        _ if mapping.get("x").is_some() => None,
        [Some(left), Some(right)] => Some(Eye::choose([tracked(left)?, tracked(right)?], options.eye)),
        [left, right] => left.map(|_| Eye::Left).or(right.map(|_| Eye::Right)),
    };
    file.eye = eye.map(|eye| eye.name().into());
    Ok(eye.map_or(["x", "y"], |eye| eyes[eye as usize]))
}

/// Leaves out the other eye's rows, where the eyes take turns.
fn keep_one_eye(
    mapping: &Mapping,
    times: &[f64],
    x: &[f64],
    options: &Options,
    kept: &mut [bool],
    file: &mut FileAudit,
) {
    let (columns, Some(column)) = (&mapping.sheet.columns, mapping.get("eye")) else { return };
    let eyes = columns[column].iter().map(Eye::named).collect_vec();
    let mut tracked = [0.0; 2];
    eyes.iter().zip(x).filter_map(|(eye, x)| eye.filter(|_| !x.is_nan())).for_each(|eye| tracked[eye as usize] += 1.0);
    let keys = ["participant", "trial", "stimulus"].map(|role| mapping.get(role));
    let moment = |row: usize| (keys.map(|key| key.map(|key| columns[key].get(row))), times[row].to_bits());
    let moments = eyes.iter().enumerate().map(|(row, eye)| (moment(row), eye)).unique().map(|(moment, _)| moment);
    // An eye that changes from one trial to the next is no second eye.
    if tracked.iter().all(|count| *count > 0.0) && moments.duplicates().next().is_some() {
        let chosen = Eye::choose(tracked, options.eye);
        let others = eyes.iter().positions(|eye| *eye != Some(chosen));
        file.left_out.add("other_eye", others.filter(|&row| std::mem::take(&mut kept[row])).count());
        file.eye = Some(chosen.name().into());
    }
}
