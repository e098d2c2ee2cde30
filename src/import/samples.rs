//! Tidy and home-made tables with a row for each gaze sample.

use itertools::Itertools;

use super::columns::{Mapping, PARTICIPANT, Role, STIMULUS, TRIAL, unused_name};
use super::fixations::steps_within_scanpaths;
use super::recordings::{Onsets, Part};
use super::sheet::Sheet;
use super::time_units::TimeUnit;
use super::tracker::Eye;
use super::{Audit, FileAudit, Options};
use crate::dataset::{Column, Table, simplified};
use crate::error::{Error, Result, quoted};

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
    let step = median(steps_within_scanpaths(sheet, &mapping, &lenient(column)).filter(|step| *step > 0.0));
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

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    sorted.get(sorted.len() / 2).copied().unwrap_or(f64::NAN)
}

pub fn read_sheet(sheet: &Sheet, version: i32, options: &Options, audit: &mut Audit) -> Result<Part> {
    let mapping = Mapping::new(sheet, &ROLES, options)?;
    let mut file = FileAudit { format: format!("sample table ({})", sheet.audit.format), ..sheet.audit.clone() };
    let (roles, [x, y]) = positions(sheet, &mapping, options, &mut file)?;
    let time_column = mapping.require("time_ms")?;
    let mut times = sheet.numbers(time_column)?;
    let heading = &sheet.columns[time_column];
    let unit = options.units.get("time_ms").copied().or(TimeUnit::stated_by(heading)).unwrap_or_else(|| {
        let unit = TimeUnit::fitting(
            steps_within_scanpaths(sheet, &mapping, &times[..times.len().min(200_000)]),
            USUAL_STEP_MS,
        );
        let (name, symbol) = (quoted(&heading.name), unit.symbol());
        audit.note(format!(
            "Column {name} states no unit, and by its values is in {symbol}. The option `units` overrides this."
        ));
        unit
    });
    times.iter_mut().for_each(|time| *time = unit.to_ms(*time));

    let is_wanted = one_eye(sheet, &mapping, &x, options, &mut file);
    let timed = (0..sheet.rows()).filter(|&row| !times[row].is_nan()).collect_vec();
    file.left_out.add("missing_time", sheet.rows() - timed.len());
    let kept = timed.iter().copied().filter(|&row| is_wanted(row)).collect_vec();
    file.left_out.add("other_eye", timed.len() - kept.len());
    if let Some(eye) = &file.eye {
        audit.note(format!("Positions are those of the {eye} eye. The option `eye` chooses."));
    }
    for column in [mapping.get("participant"), mapping.get("trial").or(mapping.get("stimulus"))].into_iter().flatten() {
        if let Some(&row) = kept.iter().find(|&&row| sheet.columns[column].get(row).is_empty()) {
            return Err(sheet.error_at(
                row,
                column,
                "the cell is empty, so the sample belongs to no recording. Fill it in on every row.",
            ));
        }
    }

    let filled = |name: &str, text| Column::repeated(name, [(text, sheet.rows())]);
    let stimulus = mapping.texts("stimulus")?;
    let trial =
        mapping.texts("trial")?.or_else(|| stimulus.clone().map(|column| Column { name: "trial".into(), ..column }));
    let mut columns = vec![
        mapping.texts("participant")?.unwrap_or_else(|| filled("participant", "")),
        trial.unwrap_or_else(|| filled("trial", "1")),
        stimulus.unwrap_or_else(|| filled("stimulus", "")),
        Column::numbers("time_ms", times),
        Column::numbers("x", x),
        Column::numbers("y", y),
    ];
    columns.extend(mapping.texts("label")?);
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
    let onsets = if simplified(&heading.name) == "timems" { Onsets::FromTrialStart } else { Onsets::MaybeClock };
    let lines = kept.iter().map(|&row| sheet.line(row)).collect();
    let table = if kept.len() == sheet.rows() { Table { columns } } else { Table { columns }.select(&kept) };
    Ok(Part { name: sheet.name.clone(), version, table, lines, onsets })
}

/// The roles of the two columns that are read, and their numbers.
fn positions(
    sheet: &Sheet,
    mapping: &Mapping,
    options: &Options,
    file: &mut FileAudit,
) -> Result<([&'static str; 2], [Vec<f64>; 2])> {
    let read = |roles: [&'static str; 2]| {
        Ok::<_, Error>((
            roles,
            [sheet.numbers(mapping.require(roles[0])?)?, sheet.numbers(mapping.require(roles[1])?)?],
        ))
    };
    let eyes = [["left_x", "left_y"], ["right_x", "right_y"]].map(|roles| mapping.get(roles[0]).map(|_| roles));
    let eye = match eyes {
        _ if mapping.get("x").is_some() => None,
        [Some(left), Some(right)] => {
            let tracked = |roles| read(roles).map(|(_, [x, _])| x.iter().filter(|x| x.abs() > 0.0).count() as f64);
            Some(Eye::choose([tracked(left)?, tracked(right)?], options.eye))
        }
        [left, right] => left.map(|_| Eye::Left).or(right.map(|_| Eye::Right)),
    };
    file.eye = eye.map(|eye| eye.name().into());
    read(eye.and_then(|eye| eyes[eye as usize]).unwrap_or(["x", "y"]))
}

/// Which rows to keep where the eyes take turns, row by row.
fn one_eye<'a>(
    sheet: &'a Sheet,
    mapping: &Mapping,
    x: &[f64],
    options: &Options,
    file: &mut FileAudit,
) -> impl Fn(usize) -> bool + use<'a> {
    let cells = mapping.get("eye").map(|column| &sheet.columns[column]);
    let eye = move |row| Eye::named(cells?.get(row));
    let mut tracked = [0.0; 2];
    (0..x.len()).filter(|&row| !x[row].is_nan()).filter_map(eye).for_each(|eye| tracked[eye as usize] += 1.0);
    let key = |row| {
        ["participant", "trial", "stimulus", "time_ms"]
            .map(|role| mapping.get(role).map(|column| sheet.columns[column].get(row)))
    };
    // An eye that changes from one trial to the next is no second eye.
    let at_once = tracked.iter().all(|count| *count > 0.0)
        && (0..x.len()).map(|row| (key(row), eye(row))).unique().map(|(key, _)| key).duplicates().next().is_some();
    let chosen = at_once.then(|| Eye::choose(tracked, options.eye));
    file.eye = chosen.map(|eye| eye.name().into()).or(file.eye.take());
    move |row| chosen.is_none() || eye(row) == chosen
}
