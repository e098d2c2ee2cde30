//! Projects, their members, and what deleting takes with it.

use serde_json::{Value, json};

use super::guest::{Guest, Person, between};
use super::id;
use crate::server::harness::{Database, Server, path_of};
use crate::server::{quick, study};

crate::on_both_databases!(a_project_is_shared_and_keeps_an_owner, deleting_says_first_what_goes, jobs_are_searched);

fn a_project_is_shared_and_keeps_an_owner(database: Database) {
    let server = Server::start(&database, &[]);
    let [first, second] = ["first", "second"].map(|name| Person::invited(&server, name));
    server.post("users", &json!({"name": "First"})).refused(422, "already someone");
    let project = first.api.post("projects", &json!({"name": "Reading"})).expect(201);
    let (path, members) = (format!("projects/{}", id(&project)), format!("projects/{}/members", id(&project)));
    let give = |by: &Person, name, role| by.api.post(&members, &json!({"name": name, "role": role}));
    give(&first, "nobody", "editor").refused(422, "nobody here");
    give(&first, "first", "editor").refused(409, "needs an owner");
    give(&first, "Second", "editor").expect(200);
    give(&second, "second", "owner").expect(403);

    let dataset = second.api.post_form("datasets", &study(), &[("project", id(&project))]).expect(201);
    assert_eq!([&first.api, &*server].map(|caller| caller.get(&path_of(&dataset)).status), [200, 404]);
    assert_eq!(second.api.get("datasets").expect(200)["items"], json!([]));
    first.api.delete(&format!("{members}/{}", first.id)).refused(409, "needs an owner");
    second.pages.get(&format!("/{}", path_of(&dataset))).shows(200, "Reading");
    second.api.delete(&format!("{members}/{}", second.id)).expect(204);
    second.api.get(&path_of(&dataset)).expect(404);
    second.pages.get("/datasets").shows(200, "no datasets yet");

    first.api.delete(&path).refused(409, "still holds datasets");
    first.api.delete(&path_of(&dataset)).expect(204);
    first.api.delete(&path).expect(204);
    let own = format!("projects/{}", first.api.get("me").expect(200)["project"].as_str().unwrap());
    first.api.delete(&own).refused(409, "own project");
    first.api.post(&format!("{own}/members"), &json!({"name": "second", "role": "owner"})).expect(200);
    second.api.delete(&format!("{own}/members/{}", first.id)).refused(409, "own project");

    let tokens = first.api.get("tokens").expect(200);
    assert_eq!(tokens["items"][0]["token"], Value::Null);
    first.api.delete(&format!("tokens/{}", id(&tokens["items"][0]))).expect(204);
    first.api.get("me").refused(401, "revoked");
}

fn deleting_says_first_what_goes(database: Database) {
    let server = Server::start(&database, &[]);
    let (admin, dataset) = (Guest::admin(&server), server.upload(&study(), &json!({})));
    server.post_form(&format!("{}/versions", path_of(&dataset)), &[], &[("name", "Renamed")]).expect(201);
    server.analyse("sequence_svm", &dataset, &quick());
    let path = format!("/{}/delete", path_of(&dataset));
    let page = admin.get(&path);
    page.shows(200, "1 uploaded file, in 2 versions");
    page.shows(200, "1 job, with all reports");
    assert_eq!(admin.post(&path, &[]).sent_to(), "/datasets");
    let tables = ["datasets", "dataset_versions", "chunks", "jobs", "job_requests", "results", "artifacts"];
    assert_eq!(tables.map(|table| database.rows(table)), [0; 7]);
}

fn jobs_are_searched(database: Database) {
    let server = Server::start(&database, &["--workers", "0"]);
    for (name, jobs) in [("Études 100%", 1), ("Pilot", 51)] {
        let dataset = server.post_form("datasets", &study(), &[("name", name)]).expect(201);
        (0..jobs)
            .for_each(|_| drop(server.post("jobs", &json!({"analysis": "roi", "dataset": dataset["id"]})).expect(202)));
    }
    let admin = Guest::admin(&server);
    let count = |query: &str| admin.get(&format!("/jobs?{query}")).text().matches(r#"name="job""#).count();
    let queries =
        ["search=%C3%A9tudes", "search=%25", "search=pilot", "search=_", "state=failed", "analysis=roi&state="];
    assert_eq!(queries.map(count), [1, 1, 50, 0, 0, 50]);
    let page = admin.get("/jobs?search=pilot").text();
    assert_eq!(count(&between(&page, r#"class="button" href="jobs?"#, "\"").replace("&amp;", "&")), 1);
}
