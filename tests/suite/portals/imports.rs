use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::mock::{Answer, Fault, Mock};
use super::repository::{PAGES, Repository};
use super::{assert_failed, id, server_for, study};
use crate::on_both_databases;
use crate::server::harness::{Database, Reply, eventually, path_of};

on_both_databases!(every_portal_is_read_past_its_first_page);

fn names(files: &Value) -> Vec<&str> {
    files.as_array().unwrap().iter().map(|file| file["name"].as_str().unwrap()).collect()
}

fn every_portal_is_read_past_its_first_page(database: Database) {
    let repository = Repository::holding(&[("README.txt", b"About the study"), ("paper.pdf", b"%PDF")]);
    (0..23).for_each(|person| repository.put(&format!("raw/P {person:02}.csv"), &study(person..person + 1, 1.0)));
    let server = server_for(&database, &repository.mocks(), &[]);
    for (portal, page) in PAGES {
        let dataset = server.import(json!({"url": repository.site.url(page)}));
        let source = &dataset["source"];
        assert_eq!((&dataset["name"], &dataset["summary"]["rows"]), (&json!("A study"), &json!(92)), "{portal}");
        assert_eq!(
            (&source["address"]["portal"], &source["version"]),
            (&json!(portal), &json!(if portal == "dataverse" { "25.0" } else { "25" }))
        );
        assert_eq!(source["left_out"], json!(["README.txt", "paper.pdf"]));
        assert!(source["licence"].as_str().unwrap().to_lowercase().starts_with("cc0"), "{source}");
        assert!(
            ["The lab", "2026", "A study"].iter().all(|words| source["citation"].as_str().unwrap().contains(words)),
            "{source}"
        );
        assert_eq!(source["files"][0]["checksum"].is_null(), portal == "ckan");
        assert_eq!(server.get(&format!("{}/files/raw%2FP%2022.csv", path_of(&dataset))).bytes, study(22..23, 1.0));
    }
    assert_eq!(repository.downloads(), 5 * 23);
}

#[test]
fn a_ckan_dataset_may_link_to_its_data_and_its_home_page_and_repeat_a_name() {
    let site = Mock::start(|request| {
        let link = |path, format| json!({"url": request.url.join(path).unwrap(), "name": "Gaze", "format": format});
        let resources =
            [link("/export?part=0", "CSV"), link("/export?part=1", "CSV"), link("/about", "HTML"), link("/", "")];
        match request.number("part") {
            Some(part) => Answer::bytes(200, study(part as u64..part as u64 + 1, 1.0)),
            None => Answer::json(200, json!({"success": true, "result": {"resources": resources}})),
        }
    });
    let server = server_for(&Database::sqlite(), &[&site], &[]);
    server.add_key("ckan", &site);
    let dataset = server.import(json!({"url": site.url("dataset/gaze")}));
    assert_eq!(names(&dataset["files"]), ["2/Gaze.csv", "Gaze.csv"]);
    assert_eq!(dataset["source"]["left_out"], json!(["Gaze", "Gaze.html"]));
    assert_eq!(site.requests().iter().filter(|request| !request.header("authorization").is_empty()).count(), 1);
}

#[test]
fn a_doi_is_followed_to_its_portal_and_files_can_be_chosen() {
    let repository = Repository::holding(&[
        ("a1.csv", &study(0..1, 1.0)),
        ("a2.csv", &study(1..2, 1.0)),
        ("b.csv", &study(2..3, 1.0)),
    ]);
    let landing = repository.site.url("citation?persistentId=doi:10.5072/FK2/STUDY");
    let resolver = Mock::start(move |request| match request.url.path() {
        "/10.5072/FK2/STUDY" => Answer::redirect(302, "/moved"),
        "/moved" => Answer::redirect(301, &landing),
        _ => Answer::bytes(404, "<html>DOI not found</html>"),
    });
    let mocks = [&repository.site, &repository.storage, &resolver];
    let server = server_for(&Database::sqlite(), &mocks, &["--doi-resolver", &resolver.url("")]);
    let request = json!({"url": "doi:10.5072/FK2/STUDY", "files": ["a*"], "name": "Mine"});
    let preview = server.post("imports/preview", &request).expect(200);
    assert_eq!(
        preview["files"].as_array().unwrap().iter().map(|file| &file["chosen"]).collect::<Vec<_>>(),
        [true, true, false]
    );
    assert_eq!(repository.downloads(), 0);
    let dataset = server.import(request);
    assert_eq!((names(&dataset["files"]), &dataset["name"]), (vec!["a1.csv", "a2.csv"], &json!("Mine")));
    assert_eq!(
        dataset["source"]["citation"],
        "The lab (2026). A study (Version 3.0) [Data set]. https://doi.org/10.5072/FK2/STUDY"
    );
    assert_eq!(names(&server.import(json!({"url": repository.site.url("records/3/files/b.csv")}))["files"]), ["b.csv"]);

    assert_failed(
        &server.try_import(json!({"url": "10.5072/FK2/STUDY", "files": ["b.cvs"]})),
        "Did you mean \"b.csv\"?",
    );
    assert_failed(&server.try_import(json!({"url": "10.5072/FK2/NONE"})), "\"10.5072/FK2/NONE\" could not be followed");
    server.post("imports", &json!({"url": "10.5072/FK2/STUDY", "options": {"colums": {}}})).refused(422, "columns");
    server.post("imports", &json!({"url": "my study"})).refused(422, "not a DOI");
}

#[test]
fn a_spoilt_download_is_fetched_again_or_refused_and_never_stored() {
    let (repository, database) = (Repository::holding(&[("a.csv", &study(0..9, 1.0))]), Database::sqlite());
    let server = server_for(&database, &repository.mocks(), &[]);
    for (portal, page) in PAGES {
        repository.storage.spoil("", 1, Fault::Cut);
        assert_eq!(server.import(json!({"url": repository.site.url(page)}))["summary"]["rows"], 36);
        if portal != "ckan" {
            repository.storage.spoil("", 1, Fault::Corrupt);
            assert_failed(
                &server.try_import(json!({"url": repository.site.url(page)})),
                "a.csv: the download's checksum is",
            );
        }
    }
    repository.storage.spoil("", 4, Fault::Cut);
    let job = server.try_import(json!({"url": repository.site.url(PAGES[0].1)}));
    assert_failed(&job, "\"a.csv\" was cut");
    assert!(!job.to_string().contains("s3cret"));
    repository.storage.spoil("", 1, Fault::Instead(Answer::bytes(200, "\n<!DOCTYPE html><title>Sign in</title>")));
    assert_failed(&server.try_import(json!({"url": repository.storage.url("blobs/1")})), "a web page, not data");
    repository.site.spoil(
        "",
        1,
        Fault::Instead(Answer::json(
            200,
            json!({"success": true, "result": {"resources": [
        {"url": repository.site.url("download/1/a.csv"), "url_type": "upload", "size": 3_000_000_000_u64}]}}),
        )),
    );
    assert_failed(&server.try_import(json!({"url": repository.site.url(PAGES[2].1)})), "past the limit of 2.0 GiB");
    assert_eq!(database.rows("datasets"), 5);
}

#[test]
fn a_busy_portal_is_given_the_time_that_it_asks_for() {
    let (repository, database) = (Repository::holding(&[("a.csv", &study(0..3, 1.0))]), Database::sqlite());
    let (server, site) = (server_for(&database, &repository.mocks(), &[]), &repository.site);
    let (busy, request) = (Answer::bytes(429, "Slow down"), json!({"url": site.url(PAGES[1].1)}));
    site.spoil("/content", 1, Fault::Instead(busy.clone()));
    site.spoil("/files", 1, Fault::Instead(busy.clone().header("retry-after", 1)));
    let start = Instant::now();
    server.import(request.clone());
    assert!(start.elapsed() > Duration::from_secs(1));

    // A long wait frees the worker and costs no attempt.
    let later = (chrono::Utc::now() + chrono::TimeDelta::minutes(30)).format("%a, %d %b %Y %T GMT");
    site.spoil("", 1, Fault::Instead(busy.header("retry-after", later)));
    let send =
        || Reply::to(server.request(reqwest::Method::POST, "imports").header("idempotency-key", "k").json(&request));
    let job = send().expect(202);
    let put_off = "SELECT count(*) FROM jobs WHERE state = 'queued' AND due_at > created_at + 1700000000";
    eventually("it is put off", || database.sql(put_off).filter(|count| *count == 1));
    assert_eq!(id(&send().expect(202)), id(&job));
    database.sql("UPDATE jobs SET due_at = 0");
    let job = server.get(&format!("{}?wait=60", path_of(&job))).expect(200);
    assert_eq!((&job["state"], &job["attempts"]), (&json!("succeeded"), &json!(1)));
}

#[test]
fn an_import_outlives_its_server_and_can_be_cancelled() {
    let (portal, database) = (Mock::start(|_| Answer::bytes(200, study(0..3, 1.0))), Database::sqlite());
    let stalled = |server: &crate::server::harness::Server, name: &str| {
        portal.spoil(name, 1, Fault::Instead(Answer::bytes(503, "").header("retry-after", 60)));
        let job = server.post("imports", &json!({"url": portal.url(name)})).expect(202);
        eventually("it has asked", || (portal.count(name) == 1).then(|| path_of(&job)))
    };
    let server = server_for(&database, &[&portal], &["--lease", "1"]);
    let cancelled = stalled(&server, "a.csv");
    assert_eq!(server.post(&format!("{cancelled}/cancel"), &json!({})).expect(200)["state"], "cancelled");
    let interrupted = stalled(&server, "b.csv");
    drop(server);
    let job = server_for(&database, &[&portal], &[]).get(&format!("{interrupted}?wait=60")).expect(200);
    assert_eq!((&job["state"], &job["attempts"], database.rows("datasets")), (&json!("succeeded"), &json!(2), 1));
}
