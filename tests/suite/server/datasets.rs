//! Uploads, versions, downloads and deletion.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use reqwest::Method;
use scanlab::gaze::simulate::Simulation;
use scanlab::import::File;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::harness::{Database, Reply, Server, form, path_of};
use super::{quick, study};

crate::on_both_databases!(
    uploads_read_back_byte_for_byte_after_a_kill,
    versions_add_replace_and_never_change,
    refused_requests_leave_nothing_behind,
    lists_are_paged_and_filtered,
    deleting_a_dataset_deletes_all_that_came_of_it,
);

fn person(name: &str, x: u32) -> File {
    let header = "participant,trial,stimulus,x,y,onset_ms,duration_ms";
    File::new(format!("{name}.csv"), format!("{header}\n{name},1,scene,{x},20,0,200\n{name},1,scene,30,40,250,100\n"))
}

fn uploads_read_back_byte_for_byte_after_a_kill(database: Database) {
    let large = File::new("größe '1'; a.csv", Simulation { people: 400, ..Default::default() }.csv());
    assert!(large.bytes.len() > scanlab::store::packing::CHUNK);
    let (dataset, tidy) = {
        let server = Server::start(&database, &[]);
        let dataset = server.upload(std::slice::from_ref(&large), &json!({}));
        let tidy = server.get(&format!("{}/data.csv", path_of(&dataset))).bytes;
        (dataset, tidy)
    };
    assert_eq!(dataset["files"][0]["sha256"], hex::encode(Sha256::digest(&large.bytes)));
    assert_eq!((&dataset["kind"], &dataset["summary"]["scanpaths"]), (&json!("fixations"), &json!(1600)));

    let (server, path) = (Server::start(&database, &[]), path_of(&dataset));
    assert_eq!(server.get(&path).expect(200), dataset);
    let file = server.get(&format!("{path}/files/{}", large.name));
    assert!(file.bytes == large.bytes);
    assert!(
        file.header("content-disposition").starts_with("attachment; filename=\"gr%C3%B6%C3%9Fe%20%271%27%3B%20a.csv\"")
    );
    assert!(server.get(&format!("{path}/data.csv")).bytes == tidy);
    assert_eq!(tidy.iter().filter(|byte| **byte == b'\n').count() - 1, dataset["summary"]["rows"]);
    server.get(&format!("{path}/files/other.csv")).refused(404, "größe");
}

#[test]
fn files_of_sizes_around_a_chunk_survive() {
    const CHUNK: usize = scanlab::store::packing::CHUNK;
    let server = Server::on_sqlite();
    let mut runner = TestRunner::new(crate::common::seeded(6));
    let outcome = runner.run(&(1..3_usize, 0..3_usize), |(chunks, past)| {
        let mut bytes = person("a", 10).bytes.to_vec();
        bytes.resize(chunks * CHUNK + past - 1, b'\n');
        let dataset = server.upload(&[File::new("a.csv", bytes.clone())], &json!({}));
        let read_back = server.get(&format!("{}/files/a.csv", path_of(&dataset))).bytes;
        prop_assert!(read_back == bytes);
        Ok(())
    });
    outcome.unwrap();
}

fn versions_add_replace_and_never_change(database: Database) {
    let server = Server::start(&database, &[]);
    let screen = json!({"screen": {"width_px": 800, "height_px": 600}});
    let first = server.upload(&[person("a", 10)], &screen);
    let path = path_of(&first);
    let next = |files: &[File], fields: &[(&str, &str)]| server.post_form(&format!("{path}/versions"), files, fields);
    let tidy = |version: u32| server.get(&format!("{path}/data.csv?version={version}")).text();

    let added = next(&[person("b", 11)], &[]).expect(201);
    assert_eq!(
        (&added["version"], &added["summary"]["participants"], &added["options"]),
        (&json!(2), &json!(2), &screen)
    );
    let corrected = next(&[person("a", 12)], &[]).expect(201);
    assert!(corrected["audit"]["notes"].to_string().contains("a.csv replaces"));
    let measured = next(&[], &[("options", r#"{"screen": {"distance_cm": 60}}"#)]).expect(201);
    assert_eq!(measured["options"], json!({"screen": {"width_px": 800, "height_px": 600, "distance_cm": 60}}));
    next(&[], &[("options", r#"{"columns": {"x": "Missing"}}"#)]).refused(422, "Missing");
    next(&[], &[("options", "")]).refused(400, "Nothing was sent");
    let afresh = next(&[person("c", 13)], &[("replace", "true")]).expect(201);
    assert_eq!(
        (&afresh["version"], &afresh["summary"]["rows"], &afresh["options"]),
        (&json!(5), &json!(2), &json!({}))
    );

    assert!(tidy(1).contains("a,1,scene,10,") && !tidy(1).contains("b,1"));
    assert!(tidy(3).contains("a,1,scene,12,") && tidy(3).contains("b,1,scene,11,") && !tidy(3).contains(",10,"));
    assert_eq!(server.get(&format!("{path}/files/a.csv?version=2")).bytes, person("a", 10).bytes);
    let hashes: std::collections::HashSet<&Value> =
        [&first, &added, &corrected, &measured, &afresh].map(|d| &d["sha256"]).into();
    assert_eq!(hashes.len(), 5);
    let reordered = json!({"screen": {"height_px": 600, "width_px": 800}});
    assert_eq!(server.upload(&[person("a", 10)], &reordered)["sha256"], first["sha256"]);
    server.get(&format!("{path}?version=6")).refused(404, "latest is 5");
    server.delete(&format!("{path}?version=2")).refused(400, "version");
}

fn refused_requests_leave_nothing_behind(database: Database) {
    let server = Server::start(&database, &["--max-job-memory", "1KB"]);
    let broken =
        [File::new("bad.csv", "participant,trial,x,y,onset_ms,duration_ms\na,1,5,6,0,100\na,1,oops,6,200,100\n")];
    let job = |files: &[File], params: &str| {
        server.post_form("jobs", files, &[("analysis", "sequence_svm"), ("params", params)])
    };
    job(&broken, "").refused(422, "line 3");
    job(&study(), r#"{"permutatoins": 9}"#).refused(422, "Did you mean \"permutations\"");
    job(&study(), r#"{"label": "lable"}"#).refused(422, "\"label\"");
    job(&study(), "{label: 1}").refused(422, "JSON object");
    job(&study(), "").refused(422, "--max-job-memory");
    job(&[], "").refused(400, "No file");
    server.post_form("jobs", &study(), &[("analysis", "sequence-svm")]).refused(422, "Did you mean \"sequence_svm\"");
    server.post_form("jobs", &study(), &[("analysis", "roi"), ("parms", "{}")]).refused(422, "Did you mean \"params\"");
    server.post_form("datasets", &[], &[("file", "study.csv")]).refused(422, "add an @");
    server.post_form("datasets", &[person("a", 1), person("a", 2)], &[]).refused(422, "sent twice");
    server.post_form("datasets", &study(), &[("name", "a\0b")]).refused(422, "NUL");
    server.post_form("datasets", &study(), &[("kind", "fixation")]).refused(422, "Did you mean \"fixations\"");
    assert_eq!(["datasets", "chunks", "jobs"].map(|table| database.rows(table)), [0; 3]);
}

fn lists_are_paged_and_filtered(database: Database) {
    let server = Server::start(&database, &[]);
    let names = ["Études 1", "études 2", "100%", "a_b", "axb"];
    for name in names {
        server.post_form("datasets", &[person("a", 1)], &[("name", name)]).expect(201);
    }
    let listed = |query: &str| {
        let (mut found, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = server.get(&format!("datasets?limit=2{query}{cursor}")).expect(200);
            found
                .extend(page["items"].as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap().to_owned()));
            let Some(next) = page["next"].as_str() else { return found };
            cursor = format!("&cursor={next}");
        }
    };
    assert_eq!(listed("&kind=fixations"), names.into_iter().rev().collect::<Vec<_>>());
    assert_eq!(listed("&search=ÉTUDES"), ["études 2", "Études 1"]);
    assert_eq!(listed("&search=%25"), ["100%"]);
    assert_eq!(listed("&search=a_"), ["a_b"]);
    assert!(listed("&kind=table").is_empty());
}

fn deleting_a_dataset_deletes_all_that_came_of_it(database: Database) {
    const NAME: &str = "a-name-that-must-not-stay-on-disk";
    let server = Server::start(&database, &[]);
    let (doomed, twin) =
        (server.post_form("datasets", &study(), &[("name", NAME)]).expect(201), server.upload(&study(), &json!({})));
    let job = server.analyse("sequence_svm", &doomed, &quick());
    let is_on_disk = || {
        let mut files = std::fs::read_dir(database.folder()).unwrap();
        files.any(|file| memchr::memmem::find(&std::fs::read(file.unwrap().path()).unwrap(), NAME.as_bytes()).is_some())
    };
    assert_eq!(is_on_disk(), database.url.starts_with("sqlite"));
    server.delete(&path_of(&doomed)).expect(204);
    server.get(&path_of(&doomed)).refused(404, "dataset");
    server.get(&path_of(&job)).refused(404, "job");
    assert_eq!(["dataset_versions", "chunks", "results", "artifacts"].map(|table| database.rows(table)), [1, 1, 0, 0]);
    assert!(!is_on_disk());
    assert_eq!(server.get(&format!("{}/files/study.csv", path_of(&twin))).bytes, study()[0].bytes);
}

#[test]
fn options_can_come_from_a_file_that_windows_saved() {
    let server = Server::on_sqlite();
    let options = json!({"screen": {"width_px": 800, "height_px": 600}});
    let text = format!("\u{feff}{options:#}\r\n");
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let part = reqwest::blocking::multipart::Part::bytes(bytes).file_name("options.json");
        let request =
            server.request(Method::POST, "datasets").multipart(form(&[person("a", 1)], &[]).part("options", part));
        assert_eq!(Reply::to(request).expect(201)["options"], options);
    }
}
