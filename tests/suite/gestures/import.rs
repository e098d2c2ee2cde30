//! Reading gestures from tables and from XML logs.

use itertools::Itertools;
use proptest::prelude::*;
use scanlab::dataset::Kind;
use scanlab::import::{File, Options, import};
use serde_json::json;

use super::{dataset, gestures, ink, read, simulated_csv};
use crate::common::{import_for, seeded};

const TIDY: &str = "gesture_id,participant,label,stroke,x,y,t
0,s02,null,0,1,2,0
0,s02,null,0,1,2,9
0,s02,null,0,3.5,4,5
0,s02,null,1,7,7,5
1,s02,None,0,0,0,0
1,s02,None,0,5,5,10
";

const LOG: &str = r#"<?xml version="1.0" encoding="utf-8" standalone="yes"?>
<Gesture Name="null~01" Subject="2" Speed="FAST">
  <Stroke index="1"><Point X="1" Y="2" T="100" /><Point X="1" Y="2" T="109" /><Point X="3,5" Y="4" T="105" /></Stroke>
  <Stroke index="2"><Point X="7" Y="7" T="105" /></Stroke>
</Gesture>"#;

fn refusal(name: &str, text: &str) -> String {
    read(name, text).unwrap_err().detail
}

#[test]
fn null_is_a_class_and_dots_repeats_and_backward_times_are_kept_in_order() {
    let dataset = dataset(TIDY);
    let all = &gestures(&dataset).all;
    assert_eq!(all.iter().map(|gesture| &gesture.label).collect_vec(), ["null", "None"]);
    assert_eq!(all[0].ink, Ok(ink(&[&[(1.0, 2.0), (1.0, 2.0), (3.5, 4.0)], &[(7.0, 7.0)]])));
    assert_eq!(json!(dataset.summary()), json!({"rows": 6, "gestures": 2, "participants": 1, "classes": 2}));
    assert_eq!(dataset.table().to_csv().into_bytes(), TIDY.as_bytes());
}

#[test]
fn logs_give_the_table_that_a_tidy_file_does() {
    let second = r#"<Gesture Name="None03" Subject="2" Number="3"><Point X="0" Y="0" T="7"/><Point X="5" Y="5" T="17"/></Gesture>"#;
    let files = [File::new("a.xml", LOG), File::new("b.xml", second)];
    let mut table = import_for("prototypes", &files, json!({})).unwrap().dataset.table().clone();
    assert_eq!(table.columns.pop().unwrap().text(0), "fast");
    assert_eq!(String::from_utf8(table.to_csv().into_bytes()).unwrap(), TIDY);
}

#[test]
fn the_kind_is_worked_out_from_the_file() {
    for file in [File::new("strokes.csv", TIDY), File::new("null01.xml", LOG)] {
        assert_eq!(import(&[file], &[], &Options::default()).unwrap().dataset.kind(), Kind::Gestures);
    }
}

#[test]
fn a_gesture_of_zero_length_is_left_out_and_counted() {
    let imported = read("a.csv", &format!("{TIDY}2,s02,dot,0,7,7,0\n3,s02,dot,0,7,7,0\n3,s02,dot,1,7,7,1\n")).unwrap();
    assert_eq!(json!(imported.audit.left_out), json!({"zero_length": 3}));
    assert_eq!((imported.audit.rows_read, imported.audit.rows_kept), (9, 6));
    assert_eq!(json!(gestures(&imported.dataset).flawed()), json!({"zero_length": 2}));
    assert_eq!(imported.dataset.summary()["gestures"], 2);
}

#[test]
fn other_headings_and_conventions_give_the_same_table() {
    let rows = TIDY.split_once('\n').unwrap().1.replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    let saved = format!("\u{feff}Pen study\r\n\r\nGesture ID;Writer;Class;Stroke no;X (px);Y (px);Time\r\n{rows}");
    assert_eq!(dataset(&saved).table().to_csv().into_bytes(), TIDY.as_bytes());
}

#[test]
fn ids_that_restart_for_each_writer_are_told_apart() {
    let dataset = dataset("id,writer,label,x,y\n1,a,v,0,0\n1,a,v,1,1\n1,b,v,0,0\n1,b,v,2,1\n");
    assert_eq!(gestures(&dataset).all.iter().map(|gesture| &gesture.id).collect_vec(), ["a/v/1", "b/v/1"]);
}

#[test]
fn one_writer_in_two_spellings_is_one_writer() {
    assert_eq!(dataset(&TIDY.replace("1,s02", "1,S02")).summary()["participants"], 1);
}

#[test]
fn case_separates_classes_only_where_one_writer_uses_both() {
    let classes = |writer: &str| {
        let rows = format!("1,a,delta,0,0\n1,a,delta,1,1\n2,{writer},Delta,0,0\n2,{writer},Delta,2,1\n");
        dataset(&format!("id,writer,label,x,y\n{rows}")).summary()["classes"].clone()
    };
    assert_eq!([classes("a"), classes("b")], [2, 1]);
}

#[test]
fn bad_files_are_refused_with_the_line_and_the_cause() {
    let cases = [
        ("a.csv", TIDY.replace("3.5", "3.5.1"), ["line 4", "3.5.1"]),
        ("a.csv", format!("{TIDY}0,s02,null,0,1,2,0\n"), ["line 8", "other rows have come between"]),
        ("a.csv", TIDY.replace("0,s02,null,1", ",s02,null,1"), ["line 5", "the cell is empty"]),
        ("a.csv", format!("{TIDY}1,s02,v,0,1,2,11\n"), ["line 8", "changes from \"None\" to \"v\""]),
        ("a.csv", TIDY.replace(",y,", ",height,"), ["line 1", "no column is called \"y\""]),
        ("a.csv", "gesture_id,x,y,t\n1,0,0,4\n1,1,0,3\n1,2,0,2\n1,3,0,1\n".into(), ["line 3", "time runs backwards"]),
        ("a.xml", LOG.replace("</Gesture>", ""), ["a.xml", "cut off"]),
        ("a.xml", LOG.replace(r#"X="7""#, r#"X="seven""#), ["line 4", "\"seven\" is not a number"]),
    ];
    for (name, text, parts) in cases {
        let detail = refusal(name, &text);
        assert!(parts.iter().all(|part| detail.contains(part)), "{detail}");
    }
}

/// Things that people's files hold, each as a change to one row's cells.
const EDITS: [fn(&mut Vec<&str>); 14] = [
    |_| {},
    |cells| cells[4] = "",
    |cells| cells[4] = "1.5e2",
    |cells| cells[4] = "1.253",
    |cells| cells[5] = "12.25",
    |cells| cells[5] = "12px",
    |cells| cells[6] = "",
    |cells| cells[6] = "NaN",
    |cells| cells[2] = "other",
    |cells| cells[3] = "7",
    |cells| cells[7] = "é",
    |cells| cells.push("extra"),
    |cells| cells.truncate(6),
    |cells| cells.clear(),
];

proptest! {
    #![proptest_config(seeded(4))]

    /// A quote in the header keeps a file from the short cut for long, plain ones.
    #[test]
    fn a_long_plain_file_reads_as_any_other(row in 1..4400_usize, line_end in prop::sample::select(vec!["\n", "\r\n"])) {
        let csv = simulated_csv(2, 7, 0);
        for edit in EDITS {
            let mut rows = csv.lines().map(|line| line.split(',').chain(["pen"]).collect_vec()).collect_vec();
            edit(&mut rows[row]);
            let plain = rows.iter().map(|cells| cells.join(",") + line_end).join("");
            prop_assert!(plain.len() > 1 << 17);
            let [quick, general] = [plain.clone(), plain.replacen("label", "\"label\"", 1)].map(|text| {
                let imported = read("long.csv", &text).map_err(|error| error.detail);
                imported.map(|imported| (json!(imported.audit), imported.dataset.table().to_csv().into_bytes()))
            });
            prop_assert!(quick == general, "{:?}", rows[row]);
        }
    }
}
