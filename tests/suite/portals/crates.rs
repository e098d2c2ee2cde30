use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::path::Path;
use std::process::{Command, Output};

use scanlab::analysis;
use scanlab::import::File;
use serde_json::{Value, json};

use super::deposits::mentions;
use super::shelves::Shelves;
use super::{quick, server_for, study};
use crate::server::harness::{Database, Server, path_of};

pub fn unzipped(bytes: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let count = zip.len();
    let member = |index| {
        let (mut file, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut bytes).unwrap();
        (file.name().unwrap().into(), bytes)
    };
    (0..count).map(member).collect()
}

/// Unpacks the job's crate in `folder`, and returns the command that it holds.
fn unpack(server: &Server, job: &Value, folder: &Path) -> String {
    let bytes = server.get(&format!("{}/crate.zip", path_of(job))).bytes;
    zip::ZipArchive::new(Cursor::new(&bytes)).unwrap().extract(folder).unwrap();
    let files = unzipped(&bytes);
    let metadata: Value = serde_json::from_slice(&files["ro-crate-metadata.json"]).unwrap();
    let graph = metadata["@graph"].as_array().unwrap();
    let entity = |reference: &Value| graph.iter().find(|entity| entity["@id"] == reference["@id"]).unwrap();
    let root = entity(&json!({"@id": "./"}));
    assert_eq!(root["hasPart"].as_array().unwrap().len(), files.len() - 1);
    for part in root["hasPart"].as_array().unwrap().iter().map(entity) {
        assert_eq!(part["contentSize"], files[part["@id"].as_str().unwrap()].len().to_string());
    }
    let action = entity(&root["mentions"]);
    assert_eq!((&action["@type"], &entity(&action["instrument"])["name"]), (&json!("CreateAction"), &json!("Scanlab")));
    let command = action["description"].as_str().unwrap();
    assert!(String::from_utf8_lossy(&files["README.md"]).contains(command));
    command.into()
}

fn run(command: &str, folder: &Path) -> Output {
    let arguments = command.strip_prefix("scanlab ").unwrap().split(' ');
    Command::new(env!("CARGO_BIN_EXE_scanlab")).args(arguments).current_dir(folder).output().unwrap()
}

#[track_caller]
fn assert_reproduces(server: &Server, job: &Value) -> (String, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let command = unpack(server, job, folder.path());
    let output = run(&command, folder.path());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(output.stdout.trim_ascii_end(), server.get(&format!("{}/result", path_of(job))).bytes);
    for name in folder.path().join("results").read_dir().unwrap().map(|entry| entry.unwrap().file_name()) {
        let [ours, again] =
            ["results", "reproduced"].map(|side| std::fs::read(folder.path().join(side).join(&name)).unwrap());
        assert!(ours == again, "{name:?} of {} differs", job["analysis"]);
    }
    (command, folder)
}

#[test]
fn the_command_reproduces_a_dataset_of_several_versions_and_awkward_names() {
    let server = Server::on_sqlite();
    let fixations = |x: u32| {
        format!("participant,stimulus,x,y,duration_ms\nann,cat,{x},10,200\nann,cat,500,400,300\nann,cat,90,700,100\n")
    };
    let files =
        [File::new("../$(a b).csv", fixations(10)), File::new("..;$(A B).csv", fixations(20).replace("ann", "bob"))];
    let dataset = server.upload(&files, &json!({"screen": {"width_px": 1000, "height_px": 800}}));
    // This one replaces a recording of the first version, which only its version says.
    server
        .post_form(&format!("{}/versions", path_of(&dataset)), &[File::new("again.csv", fixations(900))], &[])
        .expect(201);
    let job = server.analyse("roi", &dataset, &json!({}));
    assert_eq!(job["result"]["fixations"], 6);
    let (command, folder) = assert_reproduces(&server, &job);

    std::fs::write(folder.path().join("data/again.csv"), fixations(901)).unwrap();
    assert!(
        String::from_utf8_lossy(&run(&command, folder.path()).stderr).contains("has changed since the crate was made")
    );
}

#[test]
fn the_command_reproduces_a_classifier() {
    let server = Server::on_sqlite();
    let dataset = server.upload(&[File::new("a.csv", study(0..6, 0.3))], &json!({}));
    assert_reproduces(&server, &server.analyse("classify", &dataset, &quick()));
}

#[test]
fn no_analysis_names_a_participant_in_a_deposit_unless_asked() {
    let shelves = Shelves::start();
    let server = server_for(&Database::sqlite(), &[&shelves.site], &[]);
    server.add_key("zenodo", &shelves.site);
    for entry in analysis::ALL.iter() {
        let mut example = entry.example();
        if entry.check(json!({"permutations": 0}).as_object().unwrap()).is_ok() {
            example.params["permutations"] = 0.into();
        }
        let data = crate::common::import_for(entry.name, &example.files, example.options.clone()).unwrap().dataset;
        let Some(people) = ["participant", "person"].into_iter().find_map(|name| data.table().find(name)) else {
            continue;
        };
        let job = server.analyse(entry.name, &server.upload(&example.files, &example.options), &example.params);
        server.post(&format!("{}/deposits?wait=120", path_of(&job)), &json!({"url": shelves.site.url("")})).expect(200);
        let mut record = shelves.records().pop().unwrap();
        assert!(mentions(&record, &format!("Scanlab {} analysis", entry.name)));
        // Short names turn up by chance in pictures' bytes, so they are looked for as cells, strings and labels.
        record.files.retain(|file| !file.name.ends_with(".png"));
        let name = people.text(0);
        for words in [format!("\"{name}\""), format!("\n{name},"), format!(",{name},"), format!(">{name}<")] {
            assert!(!mentions(&record, &words), "{} names {words}", entry.name);
        }
    }
}
