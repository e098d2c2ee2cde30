//! The vendors' other layouts, home-made sample tables and label tables, on small made-up files.

use itertools::Itertools;
use scanlab::dataset::{Dataset, Kind};
use scanlab::import::{File, Imported};
use serde_json::{Value, json};

use super::tracker_exports::{numbers, read, texts};

pub fn files(named: &[(&str, &str)]) -> Vec<File> {
    named.iter().map(|(name, text)| File::new(*name, text.replace('|', "\t"))).collect()
}

pub fn one(text: &str, kinds: &[Kind]) -> Imported {
    read(&files(&[("p7.dat", text)]), kinds, json!({})).unwrap_or_else(|error| panic!("{error}"))
}

/// The tidy columns, a row to a line.
pub fn tidy(imported: &Imported) -> Vec<String> {
    let (table, width) = (imported.dataset.table(), if imported.dataset.kind() == Kind::Samples { 6 } else { 7 });
    (0..table.rows()).map(|row| table.columns[..width].iter().map(|column| column.text(row)).join(",")).collect()
}

pub fn refusal(named: &[(&str, &str)], options: Value) -> String {
    read(&files(named), &[], options).unwrap_err().detail
}

pub fn says(imported: &Imported, words: &str) -> bool {
    imported.audit.notes.iter().any(|note| note.contains(words))
}

#[test]
fn one_eyes_blink_does_not_lose_the_other() {
    let asc = files(&[(
        "a.asc",
        "START|100|LEFT|RIGHT|SAMPLES\n100 . . 0.0 310.0 205.0 880.0 .....\n101 1 2 3 311 206 880 .....\nEND|102",
    )]);
    assert_eq!(tidy(&read(&asc, &[], json!({"eye": "right"})).unwrap()), ["a,1,,0,310,205", "a,1,,1,311,206"]);
    assert_eq!(tidy(&read(&asc, &[], json!({"eye": "left"})).unwrap()), ["a,1,,0,,", "a,1,,1,1,2"]);
}

#[test]
fn a_blink_needs_no_start_line_and_keeps_its_duration() {
    let audit = one("START|70|LEFT|SAMPLES\n76|1|2|3\nEBLINK L 80 96 20\n100|1|2|3\nEND|101", &[]).audit;
    assert_eq!((audit.files[0].blinks, audit.files[0].blink_ms), (Some(1), Some(20.0)));
}

#[test]
fn the_tracked_eye_may_change_between_blocks() {
    let imported = one("START|100|LEFT\n100|10|20|5\nEND|101\nSTART|900|RIGHT\n900|30|40|5\nEND|901", &[]);
    assert_eq!(tidy(&imported), ["p7,1,,0,10,20", "p7,2,,0,30,40"]);
    assert_eq!(texts(imported.dataset.table(), "eye"), ["left", "right"]);
}

#[test]
fn messages_before_and_after_a_block_reach_their_trial() {
    let block = |start: u32, condition: &str| {
        format!(
            "MSG|{start} condition {condition}\nMSG|{start} the screen is ready\nSTART|{start}|LEFT\nEFIX L {0}|{1}|20|5|6|7\n\
             END|{1}\nMSG|{1} -3 !V TRIAL_VAR image {condition}.png\n",
            start + 4,
            start + 20
        )
    };
    let imported = one(&(block(100, "expert") + &block(200, "novice")), &[]);
    assert_eq!(tidy(&imported), ["p7,1,expert.png,5,6,4,20", "p7,2,novice.png,5,6,4,20"]);
    assert_eq!(texts(imported.dataset.table(), "condition"), ["expert", "novice"]);
    assert_eq!(texts(imported.dataset.table(), "messages"), ["the screen is ready"; 2]);
}

#[test]
fn an_edf_is_refused_unless_its_asc_is_beside_it() {
    let edf = ("lab/s1.edf", "SR_RESEARCH_1000FILE\n\0\0");
    assert!(refusal(&[edf], json!({})).contains("edf2asc"));
    let asc = |name| (name, "START|0|LEFT\nEFIX L 0 96 100 5 6 7\nEND|100");
    assert_eq!(tidy(&read(&files(&[edf, asc("lab/s1.asc")]), &[], json!({})).unwrap()), ["s1,1,,5,6,0,100"]);
    assert!(refusal(&[edf, asc("lab/s2.asc")], json!({})).contains("s1.edf"));
}

#[test]
fn each_vendors_other_layouts_are_read() {
    #[rustfmt::skip]
    let cases: [(&str, &[&str]); 11] = [
        ("RECORDING_SESSION_LABEL|TRIAL_INDEX|CURRENT_FIX_START|CURRENT_FIX_END|CURRENT_FIX_X|CURRENT_FIX_Y\ns1|3|7|207|10,5|20,25", &["s1,3,,10.5,20.25,7,200"]),
        ("RECORDING_SESSION_LABEL|TRIAL_INDEX|TIMESTAMP|LEFT_GAZE_X|LEFT_GAZE_Y|RIGHT_GAZE_X|RIGHT_GAZE_Y\ns1|1|900|.|.|3|4\ns1|1|902|.|.|5|6", &["s1,1,,0,3,4", "s1,1,,2,5,6"]),
        ("Recording timestamp [μs]|Sensor|Participant name|Presented Stimulus name|Gaze point X [DACS px]|Gaze point Y [DACS px]\n5000|Eye Tracker|A|cat|1|2\n6000|Mouse|A|cat||\n13000|Eye Tracker|A|cat||", &["A,cat,cat,0,1,2", "A,cat,cat,8,,"]),
        ("Recording timestamp|Participant name|Eye movement type|Gaze event duration|Eye movement type index|Fixation point X (MCSnorm)|Fixation point Y (MCSnorm)\n10|A|Fixation|90|1|0.5|0.25\n20|A|Fixation|90|1|0.5|0.25", &["A,1,,0.5,0.25,0,90"]),
        ("Trial|Stimulus|Participant|Category|Eye L/R|Index|Event Start Trial Time [ms]|Event Duration [ms]|Fixation Position X [px]|Fixation Position Y [px]\nT1|a.png|B|Fixation|Left|1|5|200|1|2\nT1|a.png|B|Fixation|Right|1|5|200|3|4\nT1|a.png|B|Saccade|Left|1|205|20|-|-", &["B,T1,a.png,1,2,5,200"]),
        ("## [BeGaze]\n## Subject:|C\n## Calibration Area:|1680|1050\nTime|Type|Trial|L POR X [px]|L POR Y [px]|L Event Info\n1000|SMP|1|10|20|Fixation\n2000|MSG|1|# Message: go\n3000|SMP|1|12|22|Fixation\n5000|SMP|1|90|90|Saccade\n7000|SMP|1|50|60|Fixation", &["C,1,,11,21,0,4", "C,1,,50,60,6,2"]),
        ("gaze_timestamp,world_index,confidence,norm_pos_x,norm_pos_y,base_data\n7.5,0,0.9,0.5,0.25,a\n7.505,0,0.2,0.5,0.5,b", &["p7,1,,0,0.5,0.75", "p7,1,,5,,"]),
        ("world_timestamp,world_index,fixation_id,start_timestamp,duration,norm_pos_x,norm_pos_y,on_surf\n1,1,4,2.5,150,0.5,0.25,True\n2,2,4,2.5,150,0.5,0.26,True\n3,3,5,2.7,99,2,2,False", &["p7,1,,0.5,0.75,0,150"]),
        ("section id,recording id,timestamp [ns],gaze x [px],gaze y [px],worn\ns,r,1688463100000000000,1,2,1.0\ns,r,1688463100005000000,3,4,0.0", &["r,s,,0,1,2", "r,s,,5,,"]),
        ("MEDIA_ID,MEDIA_NAME,TIME(2020/01/01 10:00:00.000),BPOGX,BPOGY,BPOGV\n0,a,0.0,0.1,0.2,1\n0,a,0.016,0.1,0.2,0\n1,b,0.0,0.3,0.4,1", &["p7,a,a,0,0.1,0.2", "p7,a,a,16,,", "p7,b,b,0,0.3,0.4"]),
        ("Subject,Time,Left X,Left Y,Right X,Right Y\n1,0.000,,,5,6\n1,0.004,1,2,7,8", &["1,1,,0,5,6", "1,1,,4,7,8"]),
    ];
    for (text, rows) in cases {
        assert_eq!(tidy(&one(text, &[])), rows, "{text}");
    }
}

#[test]
fn bids_events_are_read_in_any_case_and_a_broken_sidecar_is_named() {
    let mut upload = [
        ("sub-1_physio.json", r#"{"Columns": ["timestamp", "x_coordinate", "y_coordinate"]}"#),
        ("sub-1_physio.tsv", "0|1|2\n10|3|4\n20|9|9\n30|9|9"),
        ("sub-1_physioevents.json", r#"{"Columns": ["onset", "duration", "trial_type"]}"#),
        ("sub-1_physioevents.tsv", "0|0.02|Fixation\n20|0.02|FIXATION"),
    ];
    assert_eq!(tidy(&read(&files(&upload), &[], json!({})).unwrap()), ["1,1,,2,3,0,20", "1,1,,9,9,20,20"]);
    upload[0].1 = r#"{"Columns": ["timestamp",]}"#;
    assert!(refusal(&upload, json!({})).starts_with("sub-1_physio.json: the JSON is not valid: trailing comma"));
}

#[test]
fn smis_header_may_have_spaces_that_do_not_break() {
    let header = "Event Type|Trial|Number|Start|End|Duration|Location X|Location Y".replace(' ', "\u{a0}");
    let imported = one(&format!("Table Header for Fixations:\n{header}\nFixation L|1|1|0|200000|200000|5|6"), &[]);
    assert_eq!(tidy(&imported), ["p7,1,,5,6,0,200"]);
}

#[test]
fn bids_inherits_its_sidecars_and_splits_by_stimulus() {
    let sidecar = r#"{"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "SamplingFrequency": 100, "RecordedEye": "right"}"#;
    let screen = r#"{"StimulusPresentation": {"ScreenOrigin": ["bottom", "left"], "ScreenResolution": [800, 600]}}"#;
    let upload = files(&[
        ("task-a_physio.json", sidecar),
        ("task-a_events.json", screen),
        ("participants.tsv", "participant_id|group\nsub-01|expert"),
        ("sub-01/sub-01_task-a_recording-eye1_physio.tsv", "500|1|100\n510|2|100\n520|n/a|n/a"),
        ("sub-01/sub-01_task-a_events.tsv", "onset|duration|stim_file\n0.01|1|cat.png"),
    ]);
    let imported = read(&upload, &[], json!({})).unwrap();
    assert_eq!(tidy(&imported), ["01,task-a_1,cat.png,0,2,500", "01,task-a_1,cat.png,10,,"]);
    assert_eq!(texts(imported.dataset.table(), "group"), ["expert"; 2]);
}

#[test]
fn a_large_export_reads_as_a_small_one_does() {
    let header = "Recording timestamp [ms]|Participant name|Gaze point X|Gaze point Y|Note|Presented Stimulus name|Eye movement type|\
                  Eye movement type index|Gaze event duration|Fixation point X|Fixation point Y\n";
    let row = |i: usize| {
        let kind = if i % 30 < 25 { "Fixation" } else { "Saccade" };
        format!("{}|P|{}|7|\"a|b\"|page {}|{kind}|{}|250|{}|9\r\n", i * 10, i % 999, i / 3000, i / 30, i / 30 % 500)
    };
    let text = |rows: usize| header.to_string() + &(0..rows).map(row).join("");
    for (kind, rows) in [(Kind::Fixations, 4000), (Kind::Samples, 120_000)] {
        let (small, large) = (tidy(&one(&text(6000), &[kind])), tidy(&one(&text(120_000), &[kind])));
        assert_eq!(large.len(), rows);
        assert!(small.iter().all(|row| large[..small.len() * 6].contains(row)));
    }
    let damaged = text(120_000).replace("|3999|250|499|", "|3999|250|oops|");
    assert!(refusal(&[("big.tsv", &damaged)], json!({})).contains("line 119972, column \"Fixation point X\""));
}

#[test]
fn whole_numbers_with_a_gap_read_as_decimals_do() {
    let [whole, decimal] =
        ["", ".0"].map(|end| one(&format!("time_ms,x,y\n0,310{end},1\n4,311{end},1\n8,,1\n12,312{end},1"), &[]));
    assert_eq!(tidy(&whole), ["p7,1,,0,310,1", "p7,1,,4,311,1", "p7,1,,8,,", "p7,1,,12,312,1"]);
    assert_eq!(tidy(&whole), tidy(&decimal));
    assert_eq!(whole.dataset.summary()["rate_hz"], 250.0);
}

#[test]
fn zeros_count_as_lost_and_the_audit_says_so() {
    let imported = one("time_ms,x,y\n0,400,300\n10,0,0\n20,0,0\n30,400,300", &[]);
    assert_eq!(numbers(imported.dataset.table(), "x").iter().filter(|x| x.is_nan()).count(), 2);
    assert!(says(&imported, "2 samples at exactly (0, 0)"));
}

#[test]
fn positions_off_the_screens_scale_are_called_out() {
    let upload = files(&[("a.csv", "x,y,duration_ms\n0.5,0.25,200\n0.75,0.5,200")]);
    let screen = json!({"width_px": 1000, "height_px": 800});
    assert!(says(&read(&upload, &[], json!({"screen": screen})).unwrap(), "off the scale"));
    let converted =
        read(&upload, &[], json!({"screen": screen, "coordinates": {"fractions": true, "origin": "bottom_left"}}))
            .unwrap();
    assert_eq!(numbers(converted.dataset.table(), "y"), [600.0, 400.0]);
    assert!(!says(&converted, "off the scale"));
}

#[test]
fn a_second_table_adds_labels() {
    let gaze = ("gaze.csv", "participant,trial,x,y,duration_ms\n1,a,1,1,200\n1,b,1,1,200\n2,a,1,1,200\n3,a,1,1,200");
    let upload = files(&[
        gaze,
        ("people.csv", "Subject;group\n01;expert\n02;novice"),
        ("trials.csv", "trial,task\nA,search\nB,count"),
    ]);
    let imported = read(&upload, &[], json!({})).unwrap();
    assert_eq!(texts(imported.dataset.table(), "group"), ["expert", "expert", "novice", ""]);
    assert_eq!(texts(imported.dataset.table(), "task"), ["search", "count", "search", "search"]);
    assert!(says(&imported, "no row for 1 of 4 recordings"));
    assert!(refusal(&[gaze, ("l.csv", "participant,group\n1,a\n1,b")], json!({})).contains("line 3"));
    assert!(
        refusal(&[gaze, ("l.csv", "participant,group\nx,a")], json!({})).contains("no row of these labels matches")
    );
}

#[test]
fn a_pupil_folder_gives_its_fixations_under_the_folders_name() {
    let fixations = "id,start_timestamp,duration,start_frame_index,norm_pos_x,norm_pos_y\n1,5.0,100,1,0.5,0.5";
    let upload = files(&[
        ("ann/000/exports/000/fixations.csv", fixations),
        ("ann/000/exports/000/gaze_positions.csv", "gaze_timestamp,norm_pos_x,norm_pos_y,base_data\n5,0.5,0.5,a"),
        ("ann/000/exports/000/export_info.csv", "key,value\nExport Date,1.1.2020"),
        ("bob/000/exports/000/fixations.csv", fixations),
    ]);
    let imported = read(&upload, &[], json!({})).unwrap();
    assert_eq!(texts(imported.dataset.table(), "participant"), ["ann", "bob"]);
    assert!(matches!(imported.dataset, Dataset::Fixations(_)));
    assert!(read(&upload, &[Kind::Samples], json!({})).unwrap_err().detail.contains("bob/"));
}

#[test]
fn a_damaged_export_among_good_ones_is_refused() {
    let good =
        "id,start_timestamp,duration,start_frame_index,norm_pos_x,norm_pos_y\n1,5.0,100,1,0.5,0.5\n2,6.0,100,1,0.5,0.5";
    let damaged = format!("{good}\n3,\"7.0,100\n");
    assert!(
        refusal(&[("ann/fixations.csv", good), ("bob/fixations.csv", &damaged)], json!({}))
            .starts_with("bob/fixations.csv: line 4")
    );
}
