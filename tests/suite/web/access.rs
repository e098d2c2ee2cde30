//! Every route of the API and every page, asked for by a stranger, an outsider and a viewer.

use std::collections::BTreeSet;

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::json;

use super::guest::{Guest, Person};
use super::id;
use crate::portals::mock::{Answer, Mock};
use crate::server::harness::{Database, Reply, Server};
use crate::server::{quick, study};

crate::on_both_databases!(every_route_checks_who_asks);

/// The statuses that a stranger, an outsider and a viewer get. From a page, a stranger's 401 is the way to sign-in.
type Statuses = [u16; 3];
const ANYONE: Statuses = [200, 200, 200];
const USERS: Statuses = [401, 200, 200];
const VIEWERS: Statuses = [401, 404, 200];
const EDITORS_OR_OWNERS: Statuses = [401, 404, 403];
const ADMINS: Statuses = [401, 403, 403];
const ITS_HOLDER: Statuses = [401, 404, 404];

const SECRET: &str = "Confidential study";
/// A body that is a multipart form with a file.
const FILE: &str = "file";

/// Each is a method and a route with any query, the body, and what comes of it. `$jobs` is the id of the job that
/// `/jobs/{id}` stands for, and so on.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, Statuses)] = &[
    ("GET /api/v1/healthz", "", ANYONE),
    ("GET /api/v1/readyz", "", ANYONE),
    ("GET /api/v1/metrics", "", ADMINS),
    ("GET /api/v1/analyses", "", USERS),
    ("GET /api/v1/datasets?project=$projects", "", VIEWERS),
    ("POST /api/v1/datasets", FILE, EDITORS_OR_OWNERS),
    ("GET /api/v1/datasets/{id}", "", VIEWERS),
    ("DELETE /api/v1/datasets/{id}", "", EDITORS_OR_OWNERS),
    ("POST /api/v1/datasets/{id}/versions", FILE, EDITORS_OR_OWNERS),
    ("GET /api/v1/datasets/{id}/data.csv", "", VIEWERS),
    ("GET /api/v1/datasets/{id}/files/{name}", "", VIEWERS),
    ("GET /api/v1/datasets/{id}/analyses", "", VIEWERS),
    ("GET /api/v1/datasets/{id}/picture.svg", "", VIEWERS),
    ("GET /api/v1/datasets/{id}/holdings", "", VIEWERS),
    ("GET /api/v1/jobs?project=$projects", "", VIEWERS),
    ("POST /api/v1/jobs", r#"{"analysis": "roi", "dataset": "$datasets"}"#, EDITORS_OR_OWNERS),
    ("GET /api/v1/jobs/{id}", "", VIEWERS),
    ("DELETE /api/v1/jobs/{id}", "", EDITORS_OR_OWNERS),
    ("GET /api/v1/jobs/{id}/result", "", VIEWERS),
    ("GET /api/v1/jobs/{id}/artifacts/{name}", "", VIEWERS),
    ("GET /api/v1/jobs/{id}/events", "", VIEWERS),
    ("GET /api/v1/jobs/{id}/report.html", "", VIEWERS),
    ("POST /api/v1/jobs/{id}/cancel", "", EDITORS_OR_OWNERS),
    ("POST /api/v1/jobs/{id}/predict", FILE, VIEWERS),
    ("GET /api/v1/projects", "", USERS),
    ("POST /api/v1/projects", r#"{"name": "new"}"#, [401, 201, 201]),
    ("GET /api/v1/projects/{id}", "", VIEWERS),
    ("PATCH /api/v1/projects/{id}", r#"{"name": "new"}"#, EDITORS_OR_OWNERS),
    ("DELETE /api/v1/projects/{id}", "", EDITORS_OR_OWNERS),
    ("GET /api/v1/projects/{id}/members", "", VIEWERS),
    ("POST /api/v1/projects/{id}/members", r#"{"name": "viewer", "role": "owner"}"#, EDITORS_OR_OWNERS),
    ("DELETE /api/v1/projects/{id}/members/{user}", "", EDITORS_OR_OWNERS),
    ("GET /api/v1/me", "", USERS),
    ("PUT /api/v1/me/password", r#"{"password": "without the present one"}"#, [401, 422, 422]),
    ("DELETE /api/v1/me/identity", "", [401, 204, 204]),
    ("GET /api/v1/tokens", "", USERS),
    ("POST /api/v1/tokens", r#"{"name": "new"}"#, [401, 201, 201]),
    ("DELETE /api/v1/tokens/{id}", "", ITS_HOLDER),
    ("GET /api/v1/queue", "", ADMINS),
    ("GET /api/v1/users", "", ADMINS),
    ("POST /api/v1/users", r#"{"name": "new"}"#, ADMINS),
    ("PATCH /api/v1/users/{id}", r#"{"disabled": true}"#, ADMINS),
    ("POST /api/v1/users/{id}/link", "", ADMINS),
    ("POST /api/v1/imports", r#"{"url": "$mock", "project": "$projects"}"#, EDITORS_OR_OWNERS),
    ("POST /api/v1/imports/preview", r#"{"url": "$mock", "project": "$projects"}"#, EDITORS_OR_OWNERS),
    ("POST /api/v1/jobs/{id}/deposits", r#"{"url": "$mock"}"#, EDITORS_OR_OWNERS),
    ("GET /api/v1/jobs/{id}/crate.zip", "", VIEWERS),
    ("GET /api/v1/portal-keys?project=$projects", "", VIEWERS),
    ("POST /api/v1/portal-keys", r#"{"portal": "ckan", "url": "$mock", "key": "k", "project": "$projects"}"#, EDITORS_OR_OWNERS),
    ("DELETE /api/v1/portal-keys/{id}", "", EDITORS_OR_OWNERS),
    ("GET /api/v1/schedules?project=$projects", "", VIEWERS),
    ("POST /api/v1/schedules", r#"{"analysis": "roi", "dataset": "$datasets"}"#, EDITORS_OR_OWNERS),
    ("GET /api/v1/schedules/{id}", "", VIEWERS),
    ("PATCH /api/v1/schedules/{id}", "{}", EDITORS_OR_OWNERS),
    ("DELETE /api/v1/schedules/{id}", "", EDITORS_OR_OWNERS),
    ("POST /api/v1/schedules/{id}/run", "", EDITORS_OR_OWNERS),
    ("GET /api/v1/schedules/{id}/runs", "", VIEWERS),
    ("GET /api/v1/schedules/{id}/trend.png", "", VIEWERS),
    ("GET /api/v1/schedules/{id}/trend.svg", "", VIEWERS),
    ("GET /api/v1/schedules/{id}/trend.csv", "", VIEWERS),
    ("GET /api/v1/webhooks?project=$projects", "", EDITORS_OR_OWNERS),
    ("POST /api/v1/webhooks", r#"{"url": "$mock", "project": "$projects"}"#, EDITORS_OR_OWNERS),
    ("DELETE /api/v1/webhooks/{id}", "", EDITORS_OR_OWNERS),
    ("POST /api/v1/webhooks/{id}/test", "", EDITORS_OR_OWNERS),
    ("GET /api/v1/webhooks/{id}/deliveries", "", EDITORS_OR_OWNERS),

    ("GET /?project=$projects", "", VIEWERS),
    ("GET /datasets?project=$projects", "", VIEWERS),
    ("POST /datasets?project=$projects", FILE, EDITORS_OR_OWNERS),
    ("GET /datasets/{id}", "", VIEWERS),
    ("POST /datasets/{id}/files", FILE, EDITORS_OR_OWNERS),
    ("GET /datasets/{id}/reading", "", EDITORS_OR_OWNERS),
    ("POST /datasets/{id}/reading", "name=new", EDITORS_OR_OWNERS),
    ("GET /datasets/{id}/regions", "", EDITORS_OR_OWNERS),
    ("POST /datasets/{id}/regions", "version=1", EDITORS_OR_OWNERS),
    ("GET /datasets/{id}/delete", "", EDITORS_OR_OWNERS),
    ("POST /datasets/{id}/delete", "", EDITORS_OR_OWNERS),
    ("GET /datasets/{id}/analyses/{analysis}", "", EDITORS_OR_OWNERS),
    ("POST /datasets/{id}/analyses/{analysis}", "", EDITORS_OR_OWNERS),
    ("GET /jobs?dataset=$datasets", "", VIEWERS),
    ("GET /jobs/compare?job=$jobs&job=$jobs", "", VIEWERS),
    ("GET /jobs/{id}", "", VIEWERS),
    ("GET /jobs/{id}/progress", "", [401, 404, 204]),
    ("POST /jobs/{id}/cancel", "", EDITORS_OR_OWNERS),
    ("GET /jobs/{id}/delete", "", EDITORS_OR_OWNERS),
    ("POST /jobs/{id}/delete", "", EDITORS_OR_OWNERS),
    ("POST /jobs/{id}/predict", FILE, VIEWERS),
    ("GET /import?project=$projects", "", EDITORS_OR_OWNERS),
    ("POST /import?project=$projects", "url=$mock", EDITORS_OR_OWNERS),
    ("POST /import/files?project=$projects", "url=$mock&file=a", EDITORS_OR_OWNERS),
    ("GET /jobs/{id}/deposit", "", EDITORS_OR_OWNERS),
    ("POST /jobs/{id}/deposit", "url=$mock", EDITORS_OR_OWNERS),
    ("GET /jobs/{id}/schedule", "", EDITORS_OR_OWNERS),
    ("POST /jobs/{id}/schedule", "", EDITORS_OR_OWNERS),
    ("GET /schedules?project=$projects", "", VIEWERS),
    ("GET /schedules/{id}", "", VIEWERS),
    ("POST /schedules/{id}/run", "", EDITORS_OR_OWNERS),
    ("GET /schedules/{id}/settings", "", EDITORS_OR_OWNERS),
    ("POST /schedules/{id}/settings", "", EDITORS_OR_OWNERS),
    ("GET /schedules/{id}/delete", "", EDITORS_OR_OWNERS),
    ("POST /schedules/{id}/delete", "", EDITORS_OR_OWNERS),
    ("GET /connections?project=$projects", "", VIEWERS),
    ("POST /connections/keys?project=$projects", "portal=ckan&url=$mock&key=k", EDITORS_OR_OWNERS),
    ("POST /connections/keys/{id}/delete", "", EDITORS_OR_OWNERS),
    ("POST /connections/webhooks?project=$projects", "receiver=$mock&events=job.ended", EDITORS_OR_OWNERS),
    ("GET /connections/webhooks/{id}", "", EDITORS_OR_OWNERS),
    ("POST /connections/webhooks/{id}/test", "", EDITORS_OR_OWNERS),
    ("POST /connections/webhooks/{id}/delete", "", EDITORS_OR_OWNERS),
    ("GET /projects", "", USERS),
    ("POST /projects", "name=new", [401, 303, 303]),
    ("GET /projects/{id}", "", VIEWERS),
    ("POST /projects/{id}", "title=new", EDITORS_OR_OWNERS),
    ("POST /projects/{id}/delete", "", EDITORS_OR_OWNERS),
    ("POST /projects/{id}/members", "name=viewer&role=owner", EDITORS_OR_OWNERS),
    ("POST /projects/{id}/members/{user}/remove", "", EDITORS_OR_OWNERS),
    ("GET /queue", "", ADMINS),
    ("GET /people", "", ADMINS),
    ("POST /people", "name=new", ADMINS),
    ("POST /people/{id}", "disabled=true", ADMINS),
    ("POST /people/{id}/link", "", ADMINS),
    ("GET /account", "", USERS),
    ("POST /account/password", "password=without+the+present+one", [401, 422, 422]),
    ("POST /account/disconnect", "", [401, 303, 303]),
    ("POST /account/tokens", "name=new", USERS),
    ("POST /account/tokens/{id}/revoke", "", ITS_HOLDER),
    ("GET /sign-in", "", ANYONE),
    ("POST /sign-in", "name=admin&password=", [401; 3]),
    ("GET /welcome?key=wrong", "", [404; 3]),
    ("POST /welcome", "key=&later=yes", [404; 3]),
    ("POST /sign-in/institution", "", [404; 3]),
    ("GET /sign-in/callback", "", [404; 3]),
    // Last, as it ends the sessions. It leads everyone to sign-in.
    ("POST /sign-out", "", [401; 3]),
];

/// What the routes' parameters stand for, each by the segment before it. All of it is the administrator's.
fn furnish(server: &Server, mock: &str) -> Vec<(&'static str, String)> {
    let project = server.post("projects", &json!({"name": SECRET})).expect(201);
    let dataset = server.post_form("datasets", &study(), &[("name", SECRET), ("project", id(&project))]).expect(201);
    let job = server.analyse("sequence_svm", &dataset, &quick());
    let (admin, token) = (server.get("me").expect(200), server.post("tokens", &json!({"name": SECRET})).expect(201));
    let key = json!({"portal": "zenodo", "url": mock, "key": "k", "project": project["id"]});
    let key = server.post("portal-keys", &key).expect(201);
    let webhook = server.post("webhooks", &json!({"url": mock, "project": project["id"]})).expect(201);
    let schedule = server.post("schedules", &json!({"analysis": "roi", "dataset": dataset["id"]})).expect(201);
    server.post(&format!("schedules/{}/run?wait=60", id(&schedule)), &json!({})).expect(200);
    let named = [
        ("projects", id(&project)),
        ("datasets", id(&dataset)),
        ("jobs", id(&job)),
        ("tokens", id(&token)),
        ("users", id(&admin)),
        ("people", id(&admin)),
        ("members", id(&admin)),
        ("files", "study.csv"),
        ("artifacts", "sweep.csv"),
        ("analyses", "roi"),
        ("mock", mock),
        ("portal-keys", id(&key)),
        ("keys", id(&key)),
        ("webhooks", id(&webhook)),
        ("schedules", id(&schedule)),
    ];
    named.map(|(noun, name)| (noun, name.to_owned())).into()
}

fn filled(text: &str, things: &[(&str, String)]) -> String {
    things.iter().fold(text.into(), |text: String, (noun, name)| {
        let text = text.replace(&format!("${noun}"), name);
        let parameters = ["id", "name", "user", "analysis"].map(|parameter| format!("/{noun}/{{{parameter}}}"));
        parameters.iter().fold(text, |text, parameter| text.replace(parameter, &format!("/{noun}/{name}")))
    })
}

/// Small and in one piece, as a refusal closes the connection on a body that is still being sent.
fn with_file(request: RequestBuilder, project: Option<&str>) -> RequestBuilder {
    let part = |about: &str, text: &str| format!("--b\r\nContent-Disposition: form-data; {about}\r\n\r\n{text}\r\n");
    let csv = "participant,x,y,onset_ms,duration_ms\na,300,300,0,200\na,500,400,250,200\na,700,350,500,200\n";
    let file = part(r#"name="file"; filename="new.csv""#, csv);
    let project = project.map(|id| part(r#"name="project""#, id)).unwrap_or_default();
    request.header("content-type", "multipart/form-data; boundary=b").body(format!("{file}{project}--b--\r\n"))
}

/// The API's routes by its document, and the pages' methods by what the server says that it allows.
fn served(guest: &Guest, things: &[(&str, String)]) -> BTreeSet<String> {
    let mut routes = BTreeSet::new();
    for (route, operations) in scanlab::api::document()["paths"].as_object().unwrap() {
        routes
            .extend(operations.as_object().unwrap().keys().map(|method| format!("{} {route}", method.to_uppercase())));
    }
    for route in scanlab::web::paths() {
        let reply = guest.send(guest.request(Method::OPTIONS, &filled(route, things)));
        routes
            .extend(reply.header("allow").split(',').filter(|own| *own != "HEAD").map(|own| format!("{own} {route}")));
    }
    routes
}

fn every_route_checks_who_asks(database: Database) {
    let mock = Mock::start(|_| Answer::bytes(204, ""));
    let server = Server::start(&database, &["--allow-hosts", &mock.host()]);
    let things = furnish(&server, &mock.url(""));
    let [outsider, viewer] = ["outsider", "viewer"].map(|name| Person::invited(&server, name));
    let membership = json!({"name": "viewer", "role": "viewer"});
    server.post(&filled("projects/$projects/members", &things), &membership).expect(200);
    let stranger = Person { id: String::new(), pages: Guest::stranger(&server), api: server.with_token(None) };

    let known = ROUTES.iter().map(|(route, ..)| route.split('?').next().unwrap().to_owned()).collect();
    let served = served(&viewer.pages, &things);
    let unknown: Vec<_> = served.symmetric_difference(&known).collect();
    assert!(unknown.is_empty(), "these are served but not in ROUTES, or the reverse: {unknown:#?}");

    let mut faults = Vec::new();
    for (route, body, right) in ROUTES {
        let (method, path) = route.split_once(' ').unwrap();
        let (method, path, is_api) =
            (method.parse::<Method>().unwrap(), filled(path, &things), path.starts_with("/api/"));
        let send = |request: RequestBuilder| match *body {
            FILE => Reply::to(with_file(request, route.ends_with("v1/datasets").then_some(things[0].1.as_str()))),
            text => Reply::to(request.body(filled(text, &things))),
        };
        let by_cookie = |person: &Person| send(person.pages.request(method.clone(), &path));
        let ask =
            |person: &Person| if is_api { send(person.api.request(method.clone(), &path)) } else { by_cookie(person) };
        let replies = [&stranger, &outsider, &viewer].map(ask);
        let status = |reply: &Reply| if reply.header("location").starts_with("/sign-in") { 401 } else { reply.status };
        let got = replies.each_ref().map(status);
        if got != *right || replies[..2].iter().any(|reply| reply.text().contains(SECRET)) {
            faults.push(format!("{route}: {got:?}, for {right:?}"));
        }
        if is_api {
            assert_eq!(
                send(server.with_token(Some("wrong")).request(method.clone(), &path)).status,
                right[0],
                "{route}"
            );
            // A cookie reads as its holder's token does, and changes nothing.
            let right = if method == Method::GET { [right[1], right[2]] } else { [401; 2] };
            assert_eq!([&outsider, &viewer].map(|person| by_cookie(person).status), right, "{route} by cookie");
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert_eq!(outsider.api.get("datasets").expect(200)["items"], json!([]));
    assert_eq!(outsider.api.get("jobs").expect(200), json!({"items": [], "next": null}));
    assert_eq!(stranger.api.get("jobs").header("www-authenticate"), "Bearer");
}
