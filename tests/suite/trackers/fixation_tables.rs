//! Tidy and home-made fixation tables, as people save and pack them.

use std::io::{Cursor, Write};

use bytesize::ByteSize;
use itertools::Itertools;
use proptest::prelude::*;
use scanlab::dataset::csv::Csv;
use scanlab::dataset::{Dataset, Kind};
use scanlab::error::Code;
use scanlab::import::sheet::Decimal;
use scanlab::import::{Contents, File, Imported, Options, Packed, import, import_within};
use serde_json::json;

use super::tracker_exports::{numbers, read, texts};
use super::tracker_formats::{files, one, refusal, says, tidy};
use crate::common::analyse;

const CLEAN: &str = "participant,trial,stimulus,x,y,onset_ms,duration_ms\n\
                     Zoë,1,cat,10.5,20,0,200\nZoë,1,cat,1030.25,40,230,150\nb,2,dog,50,60.5,5,300\n";
const ROWS: [&str; 3] = ["Zoë,1,cat,10.5,20,0,200", "Zoë,1,cat,1030.25,40,230,150", "b,2,dog,50,60.5,5,300"];

fn upload(name: &str, bytes: Vec<u8>) -> Imported {
    read(&[File::new(name, bytes)], &[], json!({})).unwrap_or_else(|error| panic!("{error}"))
}

fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    let continental = CLEAN.replace(',', ";").replace('.', ",");
    let lines = CLEAN.lines().collect_vec();
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "   "),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\r\n"),
        lines.iter().map(|line| format!("\"{line}\"")).join("\n"),
        format!("{CLEAN},,,-,-,-,-\n"),
        CLEAN.replace("Zoë,1,cat,1030", "Zoe\u{308},1.0,Cat.,1030").replace("\nb,", "\nZoë,1,cat,10.5,20,0,200\nb,"),
        continental.replace("1030", "1.030"),
        continental.replace(';', "\t"),
        format!("sep=;\n{continental}"),
        format!("Exported on 5 May, 2026\n\n{continental};;;;;;\nTotal;;;;;;650\n"),
        format!("\u{feff}{}", lines.iter().map(|line| format!("\"{}\"", line.replace(',', "\",\""))).join("\n")),
        [lines[0], lines[3], lines[2], lines[0], lines[1], lines[2]].join("\n"),
        CLEAN.replace(lines[0], "Subject,Trial No,Image,Fixation X [px],Fixation Y [px],Start (ms),Duration (ms)"),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows_1252 = CLEAN.chars().map(|c| c as u8).collect();
    let archive = zipped(&[
        ("study/a.csv.gz", &gzipped(CLEAN.as_bytes())),
        ("study/README.txt", b"Our study"),
        ("__MACOSX/._a", b"\0"),
    ]);
    for bytes in
        texts.into_iter().map(String::into_bytes).chain([utf16, windows_1252, gzipped(CLEAN.as_bytes()), archive])
    {
        assert_eq!(tidy(&upload("a.csv", bytes.clone())), ROWS, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_workbook_is_read_past_its_title_and_other_sheets() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "Notes on the study").unwrap();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 0, "Fixations").unwrap();
    for (row, line) in (2..).zip(CLEAN.lines()) {
        for (column, cell) in (1..).zip(line.split(',')) {
            match cell.parse::<f64>() {
                Ok(number) => sheet.write(row, column, number).unwrap(),
                Err(_) => sheet.write(row, column, cell).unwrap(),
            };
        }
    }
    assert_eq!(tidy(&upload("a.xlsx", workbook.save_to_buffer().unwrap())), ROWS);
}

#[test]
fn several_files_name_their_participants_and_a_later_version_replaces() {
    let mut upload =
        files(&[("ann.csv", "x,y,duration\n1,2,0.2\n3,4,0.3"), ("bob.csv", "y,x,duration_ms,mood\n6,5,100,calm")]);
    let imported = read(&upload, &[], json!({})).unwrap();
    assert_eq!(tidy(&imported), ["ann,1,,1,2,0,200", "ann,1,,3,4,200,300", "bob,1,,5,6,0,100"]);
    assert_eq!(texts(imported.dataset.table(), "mood"), ["", "", "calm"]);
    assert!(says(&imported, "by its values is in s"));

    upload.push(File { version: 2, ..File::new("ann.csv", "x,y,duration_ms\n7,8,250") });
    let imported = read(&upload, &[], json!({})).unwrap();
    assert_eq!(tidy(&imported), ["ann,1,,7,8,0,250", "bob,1,,5,6,0,100"]);
    assert_eq!(imported.audit.left_out.0["replaced_by_a_later_version"], 2);
}

#[test]
fn a_running_clock_is_kept_beside_times_from_the_trials_start() {
    let imported = one("trial,x,y,start,end\n1,1,1,50000,50200\n1,2,2,50230,50500\n2,3,3,61000,61100", &[]);
    assert_eq!(tidy(&imported), ["p7,1,,1,1,0,200", "p7,1,,2,2,230,270", "p7,2,,3,3,0,100"]);
    assert_eq!(numbers(imported.dataset.table(), "clock_ms"), [50000.0, 50230.0, 61000.0]);
}

#[test]
fn images_are_matched_to_stimuli_by_name() {
    let mut png = Cursor::new(Vec::new());
    image::GrayImage::new(40, 30).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let archive =
        zipped(&[("a.csv", CLEAN.as_bytes()), ("pictures/Cat.PNG", png.get_ref()), ("logo.png", png.get_ref())]);
    let imported = read(&[File::new("a.zip", archive)], &[], json!({"stimuli": {"cat": [5, 6, 40, 30]}})).unwrap();
    let Dataset::Fixations(fixations) = &imported.dataset else { panic!("not fixations") };
    assert_eq!(
        fixations.scene.pictures.iter().map(|(name, picture)| (name.as_str(), picture.width)).collect_vec(),
        [("cat", 40)]
    );
    assert_eq!(fixations.scene.places["cat"].top, 6.0);
    assert!(says(&imported, "logo.png has the name of no stimulus"));
}

#[test]
fn a_bad_file_is_refused_with_its_line_column_and_cure() {
    #[rustfmt::skip]
    let cases = [
        (CLEAN.replace("1030.25", "ten"), "line 3, column \"x\": \"ten\" is not a number. Correct the cell"),
        (CLEAN.replace(",150", ",-150"), "line 3, column \"duration_ms\": the fixation ends before it starts. Correct"),
        (CLEAN.replace("\nb,", "\n\n,"), "line 5, column \"participant\": the cell is empty"),
        (CLEAN.replace(",60.5,5,300\n", ""), "line 4, column \"y\": the row ends after 4 of 7 cells. Complete or remove it"),
        (CLEAN.replace("300", "300,9"), "line 4, column 8: the row has more cells"),
        (CLEAN.replace(",dog", ",\"dog"), "line 4, column 3: a quote is opened and never closed"),
        (CLEAN.replace(",y,", ",why,"), "no column is called \"y\". Rename one, or name it in the options"),
        (CLEAN.replace(",y,", ",x,"), "columns 4 and 5 are both called \"x\""),
        ("x;y;duration_ms\n1,234;2;200".into(), "line 2, column \"x\": \"1,234\" could hold a decimal mark or a thousands mark"),
        ("x,y,duration_ms\n550,2,200\n1.253,2,200".into(), "line 3, column \"x\": \"1.253\" could hold a decimal mark"),
        ("x,y,duration_ms\n".into(), "there are no rows under the header"),
        (format!("x,y,onset_ms,duration_ms\n{}", (0..12).map(|i| format!("{i},1,{},200", i / 2 * 300)).join("\n")), "happen at once"),
    ];
    for (text, words) in cases {
        let detail = refusal(&[("a.csv", &text)], json!({}));
        assert!(detail.starts_with("a.csv: ") && detail.contains(words), "{detail}");
    }
    assert!(
        refusal(&[("a.csv", CLEAN)], json!({"columns": {"x": "durtion_ms"}})).contains("Did you mean \"duration_ms\"?")
    );
    assert!(
        refusal(&[("a.csv", CLEAN), ("b.csv", "participant,trial,ex,why,duration_ms\nc,1,2,3,200")], json!({}))
            .starts_with("b.csv")
    );
}

#[test]
fn a_comma_that_may_serve_two_ends_is_never_guessed() {
    let table = |rows: &str| format!("x y duration_ms\n{rows}").replace(' ', "\t");
    let mixed = [
        ("512,5 2 950\n300,5 2 1,250\n20 2 310", "line 3, column \"duration_ms\": \"1,250\""),
        ("512,5 2 200\n1,024 2 200\n987 2 200", "line 3, column \"x\": \"1,024\""),
        ("1,024.5 2,5 1,250", "line 2, column \"duration_ms\": \"1,250\""),
        ("5.5 2,5 1.250", "line 2, column \"duration_ms\": \"1.250\""),
    ];
    for (rows, place) in mixed {
        let detail = refusal(&[("a.tsv", &table(rows))], json!({}));
        assert!(detail.contains(place) && detail.contains("in two ways"), "{detail}");
    }
    let clear: [(&str, &[f64]); 6] = [
        ("512,125 2,5 200\n1,024 2 200\n987,5 2 200", &[512.125, 1.024, 987.5]),
        ("1,024 2,5 200\n0,125 2 200\n987 2 200", &[1.024, 0.125, 987.0]),
        ("1,024 2,5 200\n2,048 2 200", &[1.024, 2.048]),
        ("1,024 2.5 200\n987 2 200", &[1024.0, 987.0]),
        ("1.024 2,5 200\n987 2 200", &[1024.0, 987.0]),
        ("1.5e2 2 200\n205 2 200", &[150.0, 205.0]),
    ];
    for (rows, x) in clear {
        assert_eq!(numbers(upload("a.tsv", table(rows).into()).dataset.table(), "x"), x, "{rows}");
    }
    let accepted = Options { is_accepted: true, ..Options::default() };
    let stored = import(&[File::new("a.tsv", table(mixed[1].0))], &[], &accepted).unwrap();
    assert_eq!(numbers(stored.dataset.table(), "x"), [512.5, 1.024, 987.0]);
}

#[test]
fn an_archive_is_held_to_its_room_and_to_what_it_states() {
    let within = |bytes: Vec<u8>| import_within(ByteSize(1000), &[File::new("a", bytes)], &[], &Options::default());
    let long = CLEAN.repeat(10);
    // The trailer states the last member's size alone.
    let members = |first: &str| [gzipped(first.as_bytes()), gzipped(b"\n")].concat();
    assert_eq!(tidy(&within(members(CLEAN)).unwrap()), ROWS);
    for bytes in [members(&long), gzipped(long.as_bytes()), zipped(&[("a.csv", long.as_bytes())])] {
        assert_eq!(within(bytes).unwrap_err().code, Code::TooLarge);
    }
    let mut lying = zipped(&[("a.csv", long.as_bytes())]);
    let directory = lying.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    lying[directory + 24..][..4].copy_from_slice(&10_u32.to_le_bytes());
    assert_eq!(within(lying).unwrap_err().code, Code::InvalidFile);
}

#[test]
fn a_small_upload_cannot_make_a_vast_table() {
    let too_large = |files: &[File], words: &str| {
        let error = read(files, &[Kind::Fixations], json!({})).unwrap_err();
        assert!(error.code == Code::TooLarge && error.detail.contains(words), "{error}");
    };
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let (sheet, bold) = (workbook.add_worksheet(), rust_xlsxwriter::Format::new().set_bold());
    sheet.write(0, 16_383, "far").unwrap();
    for row in 1..1000 {
        sheet.write_blank(row, 0, &bold).unwrap();
    }
    too_large(&[File::new("a.xlsx", workbook.save_to_buffer().unwrap())], "by line 977, its rows span more than");
    too_large(&[File::new("a.csv", "a,".repeat(100_001))], "limit of 100000 columns");

    let wide = format!("x,y,duration_ms,{}\n1,2,200,{}", (0..500).map(|i| format!("c{i}")).join(","), ",".repeat(499));
    let long = format!("x,y,duration_ms\n{}", "1,2,200\n".repeat(40_000));
    too_large(&files(&[("a.csv", &wide), ("b.csv", &long)]), "different columns, 507 in all");
}

#[test]
fn a_full_last_row_is_a_total_only_if_it_adds_up() {
    let rows = |last: &str| one(&format!("rating,a,b\ngood,1,10\nbad,2,30\n{last}"), &[]).dataset.table().rows();
    assert_eq!(["Total,3,40", "Mean,1.5,20\nSum,3,40", "average,2,25"].map(rows), [2, 2, 3]);
}

#[test]
fn a_carried_column_keeps_its_digits_and_reads_the_same_once_accepted() {
    let text = "x;y;duration_ms;pupil;ns\n1.5;2;200;3,288;1.688.463.100.967.067.772\n3.5;2,5;200;3,301;";
    let upload = [File::new("a.csv", text)];
    for is_accepted in [false, true] {
        let imported = import(&upload, &[], &Options { is_accepted, ..Options::default() }).unwrap();
        assert_eq!(texts(imported.dataset.table(), "pupil"), ["3,288", "3,301"]);
        assert_eq!(texts(imported.dataset.table(), "ns"), ["1688463100967067772", ""]);
    }
}

#[test]
fn names_that_look_like_numbers_stay_apart() {
    let row = |i: usize| format!("00{},1.{},{i},2,200,{}.{}\n", i % 2, ["1", "10"][i / 600], i / 12, i % 12);
    let imported = one(&format!("participant,stimulus,x,y,duration_ms,word\n{}", (0..1200).map(row).join("")), &[]);
    let words = texts(imported.dataset.table(), "word");
    assert_eq!(words.iter().unique().count(), 1200);

    let scanpaths = |params| analyse("roi", &imported.dataset, params).map(|roi| roi.table("sequences.csv"));
    let chosen = scanpaths(json!({"where": {"stimulus": "1.10", "participant": 1}})).unwrap();
    assert_eq!(chosen.iter().map(|row| [&row["participant"], &row["stimulus"]]).collect_vec(), [["001", "1.10"]]);
}

#[test]
fn archives_nested_too_deep_or_cut_off_are_refused() {
    let refused = |bytes: Vec<u8>| read(&[File::new("a.gz", bytes)], &[], json!({})).unwrap_err().code;
    assert_eq!(refused((0..5).fold(CLEAN.into(), |bytes: Vec<u8>, _| gzipped(&bytes))), Code::TooLarge);
    assert_eq!(refused(gzipped(CLEAN.as_bytes())[..50].into()), Code::InvalidFile);
}

#[test]
fn the_kind_is_worked_out_from_the_content() {
    for (text, kind) in [
        ("x,y,duration_ms\n1,2,200", Kind::Fixations),
        ("participant,trial,x,y\na,1,2,3", Kind::Fixations),
        ("time_ms,x,y\n0,1,2\n4,1,2", Kind::Samples),
        ("gesture_id,label,x,y,t\n1,v,0,0,0\n1,v,1,1,9", Kind::Gestures),
        ("x,y,label\n1,2,a", Kind::Table),
        ("participant,group\na,expert", Kind::Table),
        ("title\nA lady\nThe old mill", Kind::Table),
    ] {
        assert_eq!(one(text, &[]).dataset.kind(), kind, "{text}");
    }
    assert_eq!(one(CLEAN, &[Kind::Table]).dataset.kind(), Kind::Table);
}

/// Bytes that refuse to be unpacked all at once.
#[derive(Debug)]
struct Windowed(String);

impl Packed for Windowed {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn fill(&self, offset: usize, bytes: &mut [u8]) {
        assert!(bytes.len() <= Contents::WINDOW);
        bytes.copy_from_slice(&self.0.as_bytes()[offset..][..bytes.len()]);
    }
}

#[test]
fn a_packed_table_is_read_a_window_at_a_time() {
    let note = format!("\"{}\n\"", "é".repeat(4000));
    let text = format!("x,y,duration_ms,note\n{}", (0..2200).map(|i| format!("{i},1,200,{note}\n")).join(""));
    assert!(text.len() > Contents::WINDOW);
    let bytes = Contents::packed(text.as_bytes()[..1 << 20].to_vec().into(), Windowed(text));
    let imported = read(&[File { bytes, ..File::new("a.csv", "") }], &[Kind::Fixations], json!({})).unwrap();
    assert_eq!(numbers(imported.dataset.table(), "x"), (0..2200).map(f64::from).collect_vec());
}

#[test]
fn a_long_file_is_read_in_pieces_with_true_line_numbers() {
    for (note, lines_a_row) in [("plain", 1), ("\"two\r\nlines, \"\"quoted\"\"\"", 2)] {
        let row = |i: usize| format!("P{},{i},{}.5,{},200,{note}\r\n", i / 1000, i % 700, i % 1000 * 250);
        let text = format!("participant,x,y,onset_ms,duration_ms,note\r\n{}", (0..90_000).map(row).join(""));
        let imported = one(&text, &[]);
        assert_eq!(numbers(imported.dataset.table(), "x").iter().sum::<f64>(), 90_000.0 * 89_999.0 / 2.0);
        assert_eq!(imported.dataset.summary()["scanpaths"], 90);
        let detail = refusal(&[("a.csv", &text.replace("P88,88000,", "P88,?!,"))], json!({}));
        assert!(detail.contains(&format!("line {}, column \"x\"", 88_000 * lines_a_row + 2)), "{detail}");
    }
}

proptest! {
    #![proptest_config(crate::common::seeded(256))]

    #[test]
    fn numbers_are_read_and_written_as_the_standard_library_does(text in "-?[0-9]{1,10}(\\.[0-9]{1,9})?") {
        let number = text.parse::<f64>().unwrap() + 0.0;
        prop_assert_eq!(Decimal::Point.parse(&text), Some(number));
        prop_assert_eq!(Decimal::Comma.parse(&text.replace('.', ",")), Some(number));
        let mut csv = Csv::new(["n"]);
        csv.row([number.into()]);
        prop_assert_eq!(String::from_utf8(csv.into_bytes()).unwrap(), format!("n\n{number}\n"));
    }

    #[test]
    fn the_tidy_table_reads_back_as_itself(note in "[a-z=+@\"',;\n é]{0,12}") {
        let text = format!("x,y,duration_ms,note\n1,2,200,\"{}\"\n3,4,250,ok\n", note.replace('"', "\"\""));
        let written = upload("a.csv", text.into()).dataset.table().to_csv().into_bytes();
        let cell = csv::Reader::from_reader(&written[..]).records().next().unwrap().unwrap()[7].to_string();
        prop_assert!(!cell.starts_with(['=', '+', '@']));
        prop_assert_eq!(upload("a.csv", written.clone()).dataset.table().to_csv().into_bytes(), written);
    }
}
