//! Real exports from the trackers' software, against the answers that came with them.

use itertools::Itertools;
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use scanlab::dataset::{Kind, Table};
use scanlab::error::Result;
use scanlab::import::{File, Imported, import, unpack};
use serde_json::{Value, json};

use crate::common::shared;

/// The export, with the rest of its folder if it is BIDS.
fn export(name: &str) -> Option<Vec<File>> {
    let path = shared(&format!("gaze/exports/{name}"))?;
    let paths = match name.starts_with("bids/") {
        true => std::fs::read_dir(path.parent()?).unwrap().map(|entry| entry.unwrap().path()).sorted().collect(),
        false => vec![path],
    };
    let files =
        paths.iter().map(|path| File::new(path.file_name().unwrap().to_string_lossy(), std::fs::read(path).unwrap()));
    Some(
        unpack::unpack(&files.collect_vec(), unpack::MAX_UNPACKED, &Default::default(), &mut Default::default())
            .unwrap(),
    )
}

fn answers() -> Vec<(String, Value, Vec<File>)> {
    let Some(path) = shared("gaze/exports/expected.json") else { return Vec::new() };
    let all: serde_json::Map<String, Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    all.into_iter().map(|(name, answer)| (name.clone(), answer, export(&name).unwrap())).collect()
}

pub fn read(files: &[File], kinds: &[Kind], options: Value) -> Result<Imported> {
    let imported = import(files, kinds, &serde_json::from_value(options).unwrap())?;
    assert_eq!(
        imported.audit.rows_kept,
        imported.dataset.table().rows(),
        "every row is accounted for: {:?}",
        imported.audit
    );
    Ok(imported)
}

pub fn numbers(table: &Table, name: &str) -> Vec<f64> {
    (0..table.rows()).map(|row| table.find(name).expect(name).number(row)).collect()
}

pub fn texts(table: &Table, name: &str) -> Vec<String> {
    (0..table.rows()).map(|row| table.find(name).expect(name).text(row).into()).collect()
}

fn check_fixations(name: &str, answer: &Value, eye: Option<&str>, files: &[File]) {
    let of_eye = |field: &str| eye.map_or(&answer[field], |eye| &answer[field][eye]);
    let options = json!({"eye": eye.map(|eye| if eye == "L" { "left" } else { "right" })});
    let imported = read(files, &[], options).unwrap_or_else(|error| panic!("{error}"));
    let (table, summary) = (imported.dataset.table(), imported.dataset.summary());
    assert_eq!(imported.dataset.kind(), Kind::Fixations, "{name}");
    let calibration =
        answer["fixations_by_stimulus_at_their_first_row"]["Eyetracker Calibration"].as_u64().unwrap_or(0);
    let count = answer["fixations_with_position"].as_u64().or(of_eye("fixations").as_u64()).unwrap() - calibration;
    assert_eq!(table.rows() as u64, count, "{name}");

    // A recording without one usable row is named in the audit.
    let empty = imported.audit.notes.iter().filter(|note| note.contains("has no usable row")).count() as u64;
    assert_eq!(summary["participants"].as_u64().unwrap() + empty, answer["participants"], "{name}");
    if let Some(trials) = answer["trials"].as_u64() {
        assert_eq!(summary["scanpaths"].as_u64().unwrap() + empty, trials, "{name}");
    }
    if let Some(participant) = answer["participant"].as_str() {
        assert_eq!(texts(table, "participant")[0], participant);
    }
    if let Some(counts) = of_eye("fixations_per_trial").as_array() {
        assert_eq!(
            texts(table, "trial").iter().dedup_with_count().map(|run| json!(run.0)).collect_vec(),
            *counts,
            "{name}"
        );
        assert_eq!(numbers(table, "duration_ms").iter().sum::<f64>(), of_eye("total_fixation_ms").as_f64().unwrap());
    }
    if let Some(stimuli) = answer["stimuli"].as_array() {
        let shown = stimuli.iter().filter_map(Value::as_str).filter(|name| !name.contains("Calibration"));
        assert_eq!(texts(table, "stimulus").iter().dedup().collect_vec(), shown.collect_vec());
    }
    let firsts =
        answer["first_fixation_starting_on_each_stimulus"].as_object().map(|all| all.values().skip(1).collect_vec());
    for first in firsts.unwrap_or(vec![of_eye("first_fixation")]) {
        let value = |fields: [&str; 2]| fields.iter().find_map(|field| first[field].as_f64());
        let y = value(["y", "y_on_first_row"]).map(|y| if name.starts_with("pupil_core") { 1.0 - y } else { y });
        let start =
            first["start_ms"].as_f64().or(first["start_ns"].as_str().map(|ns| ns.parse::<f64>().unwrap() / 1e6));
        let duration =
            first["duration_ms"].as_f64().or(first["last_row_minus_first_row_ms"].as_f64().map(|ms| ms + 16.59));
        let clock = if table.find("clock_ms").is_some() { "clock_ms" } else { "onset_ms" };
        let wanted = [("x", value(["x", "x_on_first_row"])), ("y", y), (clock, start), ("duration_ms", duration)];
        let fits = |row| {
            wanted.iter().all(|(column, wanted)| {
                wanted.is_none_or(|wanted| (table.find(column).unwrap().number(row) - wanted).abs() < 0.06)
            })
        };
        assert!(table.runs(2).iter().any(|trial| fits(trial.start)), "{name}: no trial starts with {wanted:?}");
    }
}

#[test]
fn every_export_gives_its_fixations() {
    for (name, answer, files) in answers().iter().filter(|(name, ..)| !name.contains("no_coordinates")) {
        match answer["fixations"].as_object() {
            Some(eyes) => eyes.keys().for_each(|eye| check_fixations(name, answer, Some(eye), files)),
            None => check_fixations(name, answer, None, files),
        }
    }
}

#[test]
fn exports_with_samples_give_those_on_request() {
    for (name, answer, files) in answers().iter().filter(|(_, answer, _)| answer["samples"].is_u64()) {
        let imported = read(files, &[Kind::Samples], json!({})).unwrap();
        let (table, summary) = (imported.dataset.table(), imported.dataset.summary());
        assert_eq!(summary["rows"], answer["samples"], "{name}");
        assert_eq!(summary["rate_hz"].as_f64(), answer["rate_hz"].as_f64(), "{name}");
        let lost = numbers(table, "x").iter().filter(|x| x.is_nan()).count() as u64;
        assert_eq!(lost, answer["samples_with_first_eye_missing"].as_u64().unwrap_or(0), "{name}");
        assert_eq!(imported.audit.files[0].blinks.map(|count| count as u64), answer["blinks"].as_u64(), "{name}");
    }
    for (name, rows) in [("gazepoint_all_gaze.csv", 1165), ("smi_begaze_raw.txt", 15652), ("tobii_studio3.tsv", 1380)] {
        let Some(files) = export(name) else { return };
        let read = read(&files, &[Kind::Samples], json!({})).unwrap().dataset.table().rows();
        assert!((rows - 10..=rows + 5).contains(&read), "{name}: {read}");
    }
}

#[test]
fn a_report_without_coordinates_names_the_columns_to_export() {
    let Some(files) = export("dataviewer_no_coordinates.txt") else { return };
    assert!(read(&files, &[], json!({})).unwrap_err().detail.contains("CURRENT_FIX_X and CURRENT_FIX_Y"));
}

#[test]
fn glasses_give_the_mapped_positions_on_request() {
    let Some(files) = export("tobii_prolab_glasses.tsv") else { return };
    let columns = json!({"x": "Mapped fixation X [geostul_snap]", "y": "Mapped fixation Y [geostul_snap]"});
    let imported = read(&files, &[], json!({"columns": columns})).unwrap();
    assert_eq!(["x", "y"].map(|axis| numbers(imported.dataset.table(), axis)[0]), [1213.0, 735.0]);
}

#[test]
fn a_folder_with_both_gazepoint_files_counts_the_recording_once() {
    let named = |from: &str, to: &str| Some(File { name: format!("result/{to}"), ..export(from)?.remove(0) });
    let pair = named("gazepoint_all_gaze.csv", "User 1_all_gaze.csv")
        .zip(named("gazepoint_fixations.csv", "User 1_fixations.csv"));
    let Some(files) = pair.map(<[File; 2]>::from) else { return };
    let imported = read(&files, &[], json!({"screen": {"width_px": 1000, "height_px": 500}})).unwrap();
    assert_eq!(texts(imported.dataset.table(), "participant"), ["User 1"; 48]);
    assert!((numbers(imported.dataset.table(), "y")[0] - 224.955).abs() < 1e-9);
    assert_eq!(read(&files, &[Kind::Samples], json!({})).unwrap().dataset.summary()["recordings"], 1);
    assert!(read(&files[1..], &[Kind::Samples], json!({})).unwrap_err().detail.contains("but no samples"));
}

#[test]
fn saving_again_on_windows_or_in_a_spreadsheet_changes_nothing() {
    let padded = |text: &str| {
        let separator = if text.lines().last().unwrap().contains('\t') { "\t" } else { "," };
        let widest = text.lines().map(|line| line.matches(separator).count()).max().unwrap();
        text.lines()
            .map(|line| format!("{line}{}\r\n", separator.repeat(widest - line.matches(separator).count())))
            .join("")
    };
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    for (name, _, files) in answers().iter().filter(|(name, ..)| !name.contains("no_coordinates")) {
        let tidy = |files: &[File]| {
            let table = read(files, &[], json!({})).unwrap_or_else(|error| panic!("{error}")).dataset.table().clone();
            Table { columns: table.columns[..7].to_vec() }.to_csv().into_bytes()
        };
        type Form<'a> = &'a dyn Fn(&str) -> Vec<u8>;
        let forms: [Form; 3] = [&|text| text.lines().join("\r\n").into(), &|text| padded(text).into(), &utf16];
        for (number, form) in forms.iter().enumerate() {
            let save = |file: &File| {
                if file.name.ends_with(".json") { file.clone() } else { File::new(&file.name, form(&file.text())) }
            };
            assert!(tidy(&files.iter().map(save).collect_vec()) == tidy(files), "{name}, form {number}");
        }
    }
}

#[test]
fn cut_and_shuffled_files_never_panic() {
    let all = answers();
    for (_, _, files) in &all {
        proptest!(crate::common::seeded(12), |(seed: u64, damage in 0..4)| {
            let mut random = StdRng::seed_from_u64(seed);
            let mut files = files.clone();
            let file = files.choose_mut(&mut random).unwrap();
            let mut bytes = file.bytes[..random.gen_range(0..=file.bytes.len().min(30_000))].to_vec();
            let marks: &[u8] = [&b""[..], b"\n", b"\n\t,", b""][damage as usize];
            let mut pieces = bytes.split_inclusive(|byte| marks.contains(byte)).collect_vec();
            let kept = random.gen_range(0..=pieces.len());
            pieces[kept..].shuffle(&mut random);
            bytes = pieces.concat();
            for _ in 0..usize::from(damage == 3) * bytes.len() / 300 {
                *bytes.choose_mut(&mut random).unwrap() = *b"\t\n\",.-e9 \xff".choose(&mut random).unwrap();
            }
            file.bytes = bytes.into();
            for kind in [Kind::Fixations, Kind::Samples] {
                if let Err(error) = read(&files, &[kind], json!({})) {
                    prop_assert!(error.code.status_and_title().0 < 500, "{error}");
                }
            }
        });
    }
}
