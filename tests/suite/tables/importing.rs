//! Tables in every format, as people save them.

use std::io::{Cursor, Write};

use itertools::Itertools;
use proptest::prelude::*;
use scanlab::import::{File, Imported};
use serde_json::json;

use super::{predict, read, run};
use crate::common::{file, shared};

pub fn zipped(entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> File {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        archive.start_file(name.as_ref(), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes.as_ref()).unwrap();
    }
    File::new("upload.zip", archive.finish().unwrap().into_inner())
}

pub fn tidy(imported: &Imported) -> String {
    String::from_utf8(imported.dataset.table().to_csv().into_bytes()).unwrap()
}

fn text(name: &str, text: &str) -> File {
    File::new(name, text.to_string())
}

#[test]
fn every_format_gives_the_same_table() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet
        .write_row(0, 0, ["title", "height"])
        .unwrap()
        .write_column(1, 0, ["Étude", "Bay"])
        .unwrap()
        .write_column(1, 1, [1.5, 20.0])
        .unwrap();
    let (first, second) = (r#"{"title": "Étude", "height": 1.5}"#, r#"{"title": "Bay", "height": "20"}"#);
    let files = [
        text("a.csv", "\u{feff}title,height\r\nÉtude,1.5\r\nBay,20\r\n"),
        text("a.csv", "title;height\nÉtude;1,5\nBay;20\n"),
        text("a.tsv", "title\theight\nE\u{301}tude\t1.5\nBay\t20\n"),
        File::new("a.xlsx", workbook.save_to_buffer().unwrap()),
        text("a.json", &format!("[{first}, {second}]")),
        text("a.json", &format!(r#"{{"count": 2, "data": [{first}, {second}]}}"#)),
        text("a.json", r#"{"title": {"0": "Étude", "1": "Bay"}, "height": {"0": 1.5, "1": 20}}"#),
        text("a.json", r#"{"columns": ["title", "height"], "data": [["Étude", 1.5], ["Bay", 20]]}"#),
        text("a.jsonl", &format!("\u{feff}{first}\r\n\r\n{second}\r\n")),
        zipped([
            ("works/1.json", first),
            ("works/2.json", second),
            ("__MACOSX/works/._1.json", "\0\0"),
            ("README.md", "Some works"),
        ]),
    ];
    for (position, file) in files.into_iter().enumerate() {
        assert_eq!(tidy(&read(&[file]).unwrap()), "title,height\nÉtude,1.5\nBay,20\n", "format {position}");
    }
}

#[test]
fn nested_json_is_named_by_its_paths() {
    let records =
        r#"[{"id": "007", "date": {"year": 1900}, "tags": [{"name": "a"}, {"name": "b"}]}, {"id": "8", "date": null}]"#;
    assert_eq!(tidy(&read(&[text("a.json", records)]).unwrap()), "id,date.year,tags.name\n007,1900,a|b\n8,,\n");
}

#[test]
fn long_json_lines_keep_their_order_and_name_a_bad_line() {
    let filler = "x".repeat(1000);
    let line = |row: usize| json!({"text": filler, (if row < 500 { "early" } else { "late" }): row});
    let lines = (0..800).map(line).join("\r\n");
    let row = |row| if row < 500 { format!("{filler},{row},\n") } else { format!("{filler},,{row}\n") };
    let expected = format!("text,early,late\n{}", (0..800).map(row).join(""));
    assert!(tidy(&read(&[text("a.jsonl", &lines)]).unwrap()) == expected);
    let detail = read(&[text("a.jsonl", &lines.replace(":700}", ":}"))]).unwrap_err().detail;
    assert!(detail.contains("line 701"), "{detail}");
}

#[test]
fn pythons_nan_is_a_missing_number() {
    let records = r#"[{"a": NaN, "b": "\" NaN \\"}, {"a": -Infinity, "b": "Infinity Room"}, {"a": 1, "b": "c"}]"#;
    assert_eq!(tidy(&read(&[text("a.json", records)]).unwrap()), "a,b\n,\"\"\" NaN \\\"\n,Infinity Room\n1,c\n");
}

#[test]
fn libsvm_lines_become_columns_or_stay_sparse() {
    let narrow = read(&[text("data", "+1 1:0.5 3:2 # a comment\n-1 2:1e-1\n")]).unwrap();
    assert_eq!(tidy(&narrow), "label,libsvm_1,libsvm_2,libsvm_3\n1,0.5,0,2\n-1,0,0.1,0\n");
    let lines = (0..40).map(|row| format!("{} {}:1 {}:0.5", row % 2, 1 + row % 2, 1_000_000_000 + row)).join("\n");
    let result =
        run("classify", &read(&[text("wide.svm", &lines)]).unwrap().dataset, json!({"permutations": 0})).result;
    assert_eq!((&result["accuracy"], &result["model"]["features"]), (&json!(1.0), &json!(42)));
}

#[test]
fn a_new_libsvm_file_may_name_fewer_features_or_more() {
    for last in [5, 5000] {
        let half =
            |class: usize| text(&format!("{class}.svm"), &format!("{class} {}:1\n", [1, last][class]).repeat(10));
        let data = read(&[half(0), half(1)]).unwrap().dataset;
        let job = run("classify", &data, json!({"permutations": 0}));
        for (line, label) in [("0 1:1".into(), "0"), (format!("0 {last}:1 9999:0.1"), "1")] {
            let reply = predict("classify", &data, &job, &read(&[text("new", &line)]).unwrap().dataset).unwrap();
            assert_eq!(reply["predictions"][0]["label"], label, "{line}");
        }
    }
}

#[test]
fn a_later_version_of_a_file_replaces_it() {
    let files =
        [text("a.csv", "x,y\n1,2\n"), text("b.csv", "x,y\n3,4\n"), File { version: 2, ..text("a.csv", "x,y\n5,6\n") }];
    assert_eq!(tidy(&read(&files).unwrap()), "x,y\n5,6\n3,4\n");
}

#[test]
fn a_broken_file_is_refused_at_its_line() {
    let deep = format!("{}1{}", "{\"a\":".repeat(500), "}".repeat(500));
    let faults = [
        (text("a.jsonl", "{\"a\": 1}\n{\"a\": }\n"), "line 2"),
        (text("a.json", "[1, 2]"), "record 1 has no named fields"),
        (text("a.json", &deep), "recursion limit"),
        (text("a.svm", "1 1:2\n0 1:x\n"), "line 2, column 2"),
        (text("a.svm", "1 1:2 1:3\n"), "given twice"),
        (text("a.json", "[]"), "no rows"),
    ];
    for (file, words) in faults {
        let detail = read(&[file]).unwrap_err().detail;
        assert!(detail.contains(words), "{detail}");
    }
}

#[test]
fn a_word_in_a_column_of_numbers_costs_one_row() {
    let imported = read(&[text("a.csv", "title,width\n\"Two\nlines\",10\nB,(left):\nC,20\nD,60\n")]).unwrap();
    assert!(
        imported.audit.notes.iter().any(|note| note.contains("\"(left):\" (a.csv, line 4)")),
        "{:?}",
        imported.audit.notes
    );
    let result = run("cluster", &imported.dataset, json!({"k": 1})).result;
    assert_eq!((&result["centres"], &result["left_out"]), (&json!([[30.0]]), &json!({"not_a_number_in_width": 1})));
}

#[test]
fn tates_own_files_are_read_whole() {
    for (name, rows, first_column) in [
        ("tate-artist_data.csv", 3532, "id"),
        ("tate-artwork_data-2013.csv", 2000, "id"),
        ("tate-json-sample.zip", 200, "acno"),
    ] {
        let Some(path) = shared(&format!("tables/{name}")) else { return };
        let imported = read(&[file(&path)]).unwrap();
        assert_eq!((imported.audit.rows_read, imported.audit.rows_kept), (rows, rows), "{name}");
        assert_eq!(imported.dataset.table().columns[0].name, first_column);
        if !name.contains("artist") {
            assert_eq!(run("cluster", &imported.dataset, json!({"preset": "artwork"})).result["k"], 3);
        }
    }
}

proptest! {
    #![proptest_config(crate::common::seeded(40))]

    #[test]
    fn json_records_keep_their_texts_and_numbers(rows in prop::collection::vec(("T[a-zé,;\"\n ]{0,12}z", -1e12..1e12), 1..30)) {
        let lines = rows.iter().map(|(title, size)| json!({"title": title, "size": size})).join("\n");
        let imported = read(&[text("a.jsonl", &lines)]).unwrap();
        let table = imported.dataset.table();
        let found = (0..table.rows()).map(|row| (table.columns[0].text(row).to_string(), table.columns[1].number(row))).collect_vec();
        prop_assert_eq!(found, rows);
    }
}
