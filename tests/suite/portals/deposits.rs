use itertools::Itertools;
use scanlab::import::File;
use serde_json::{Value, json};

use super::crates::unzipped;
use super::mock::{Answer, Fault};
use super::shelves::{Record, Shelves};
use super::{assert_failed, quick, server_for, study};
use crate::on_both_databases;
use crate::server::document::assert_result_is_documented;
use crate::server::harness::{Database, Server, eventually, path_of};

on_both_databases!(a_deposit_that_is_interrupted_or_repeated_makes_one_record);

fn analysed(server: &Server) -> String {
    let dataset = server.upload(&[File::new("person01.csv", study(0..6, 1.0))], &json!({}));
    let mut params = quick();
    params["permutations"] = 0.into();
    params["kept_folds"] = json!({"person01": 0});
    format!("{}/deposits", path_of(&server.analyse("classify", &dataset, &params)))
}

fn request(shelves: &Shelves, more: Value) -> Value {
    let mut request = json!({"url": shelves.site.url(""), "collection": "lab", "contact_email": "lab@example.org"});
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}

/// In the metadata, the files, and the crate's files.
pub fn mentions(record: &Record, words: &str) -> bool {
    let within = record
        .files
        .iter()
        .filter(|file| file.name == "crate.zip")
        .flat_map(|file| unzipped(&file.bytes).into_values());
    let mut all =
        record.files.iter().map(|file| file.bytes.clone()).chain(within).chain([record.metadata.to_string().into()]);
    all.any(|bytes| memchr::memmem::find(&bytes, words.as_bytes()).is_some())
}

fn a_deposit_that_is_interrupted_or_repeated_makes_one_record(database: Database) {
    let portals = [
        ("dataverse", ["POST /api/dataverses", "/add"]),
        ("zenodo", ["POST /api/records ", "POST /api/records/0/draft/files "]),
        ("ckan", ["package_create", "resource_create"]),
    ];
    let portals = portals.map(|(portal, steps)| (portal, steps, Shelves::start()));
    let server = server_for(&database, &portals.each_ref().map(|(.., shelves)| &shelves.site), &[]);
    let deposits = analysed(&server);
    for (portal, steps, shelves) in &portals {
        server.add_key(portal, &shelves.site);
        // The portal makes the record, and later takes a file, and each time its answer is lost.
        steps.iter().for_each(|step| shelves.site.spoil(step, 1, Fault::Silence));
        let job = path_of(&server.post(&deposits, &request(shelves, json!({}))).expect(202));
        server.post(&deposits, &request(shelves, json!({}))).refused(409, "being deposited");
        let job = eventually("the deposit ends", || {
            database.sql("UPDATE jobs SET due_at = 0 WHERE state = 'queued'");
            Some(server.get(&format!("{job}?wait=0.1")).expect(200)).filter(|job| !job["finished_at"].is_null())
        });
        assert_eq!((&job["state"], &job["attempts"]), (&json!("succeeded"), &json!(3)), "{portal}: {}", job["error"]);
        assert_result_is_documented(&job);
        let [draft] = &shelves.records()[..] else { panic!("{portal} has {} records", shelves.records().len()) };
        let names = |record: &Record| record.files.iter().map(|file| file.name.clone()).sorted().join(" ");
        let right = "accuracy.png confusion.csv confusion.png crate.zip methods.txt result.json";
        assert_eq!(names(draft), right);
        assert!(!draft.published && job["result"]["published"] == false);
        assert!(mentions(draft, "balanced_accuracy") && !mentions(draft, "person0"), "{portal}");

        let deposit = |more| server.post(&format!("{deposits}?wait=60"), &request(shelves, more)).expect(200);
        let whole = json!({"include_participants": true, "publish": true});
        assert_eq!(deposit(whole.clone())["result"]["published"], true);
        let writes = shelves.site.count("POST");
        assert_eq!(deposit(whole)["result"]["record"], job["result"]["record"]);
        assert_failed(&deposit(json!({})), "already published");
        let [published] = &shelves.records()[..] else { panic!("{portal} has a duplicate") };
        assert!(published.published && mentions(published, "person05,busy"));
        assert_eq!((names(published), shelves.site.count("POST")), (names(draft), writes));
    }
}

#[test]
fn a_deposit_that_cannot_work_says_why() {
    let shelves = Shelves::start();
    let server = server_for(&Database::sqlite(), &[&shelves.site], &[]);
    let deposits = format!("{}?wait=60", analysed(&server));
    server.post(&deposits, &request(&shelves, json!({}))).refused(422, "has no Dataverse, Zenodo or CKAN key");
    server.add_key("dataverse", &shelves.site);
    server.post(&deposits, &request(&shelves, json!({"contact_email": null}))).refused(422, "e-mail");
    server.post(&deposits, &request(&shelves, json!({"collection": null}))).refused(422, "collection");
    server.add_key("zenodo", &shelves.site);
    let refusal = json!({"status": 400, "message": "A validation error occurred.",
        "errors": [{"field": "metadata.title", "messages": ["Too short."]}]});
    shelves.site.spoil("POST", 1, Fault::Instead(Answer::json(400, refusal)));
    assert_failed(&server.post(&deposits, &request(&shelves, json!({}))).expect(200), "metadata.title; Too short");
    assert_eq!(server.post(&deposits, &request(&shelves, json!({}))).expect(200)["state"], "succeeded");
}
