//! The way out, and the keys. What must not be reached is a mock that is left out of `--allow-hosts`.

use serde_json::json;

use super::mock::{Answer, Fault, Mock};
use super::repository::{PAGES, Repository};
use super::{KEY, assert_failed, id, server_for, study};
use crate::server::harness::{ADMIN_TOKEN, Database, Server, eventually};

#[test]
fn a_host_that_is_not_allowed_is_not_reached_by_number_name_redirect_or_link() {
    let hidden = Mock::start(|_| Answer::bytes(200, study(0..3, 1.0)));
    let by_name = hidden.url("a.csv").replace("http://127.0.0.1", "https://localhost");
    let (number, name) = (hidden.url("a.csv"), by_name.clone());
    let open = Mock::start(move |request| match request.url.path() {
        "/number.csv" => Answer::redirect(302, &number),
        "/name.csv" => Answer::redirect(302, &name),
        "/loop.csv" => Answer::redirect(302, "/loop.csv"),
        _ => Answer::json(200, json!({"success": true, "result": {"resources": [{"url": number}]}})),
    });
    let server = server_for(&Database::sqlite(), &[&open], &[]);
    for path in ["imports", "imports/preview", "webhooks"] {
        server.post(path, &json!({"url": hidden.url("a.csv")})).refused(422, "--allow-hosts");
    }
    for url in [by_name.clone(), open.url("number.csv"), open.url("name.csv"), open.url("dataset/linked")] {
        assert_failed(&server.try_import(json!({"url": url})), "not a public address");
    }
    let hook = format!("webhooks/{}", id(&server.post("webhooks", &json!({"url": by_name})).expect(201)));
    server.post(&format!("{hook}/test"), &json!({})).expect(204);
    let log = || {
        server.get(&format!("{hook}/deliveries")).expect(200)["items"][0]["attempts"][0]["error"]
            .as_str()
            .map(String::from)
    };
    assert!(eventually("the delivery is tried", log).contains("not a public address"));
    assert_eq!(hidden.requests().len(), 0);

    assert_failed(&server.try_import(json!({"url": open.url("loop.csv")})), "after 10 hops");
    assert_eq!(open.count("loop.csv"), 11);
}

#[test]
fn requests_go_through_the_proxy_unless_their_host_is_exempt() {
    let (portal, proxy) =
        (Mock::start(|_| Answer::bytes(200, study(0..2, 1.0))), Mock::start(|_| Answer::bytes(200, study(0..3, 1.0))));
    let address = proxy.url("").replace("http://", "http://name:word@");
    let server = server_for(&Database::sqlite(), &[&portal], &["--proxy", &address]);
    assert_eq!(server.import(json!({"url": portal.url("a.csv")}))["summary"]["rows"], 12);
    let asked = &proxy.requests()[0];
    assert_eq!(
        (asked.target.as_str(), asked.header("proxy-authorization")),
        (&*portal.url("a.csv"), "Basic bmFtZTp3b3Jk")
    );
    // The rule holds although it is the proxy that would connect.
    let by_name = portal.url("a.csv").replace("http://127.0.0.1", "https://localhost");
    assert_failed(&server.try_import(json!({"url": by_name})), "not a public address");
    assert_eq!((proxy.requests().len(), portal.requests().len()), (1, 0));

    let server = server_for(&Database::sqlite(), &[&portal], &["--proxy", &address, "--no-proxy", "127.0.0.1"]);
    assert_eq!(server.import(json!({"url": portal.url("a.csv")}))["summary"]["rows"], 8);
}

#[test]
fn a_key_goes_to_its_portal_alone_and_is_never_shown_stored_or_logged_in_the_clear() {
    let (repository, database) = (Repository::holding(&[("a.csv", &study(0..3, 1.0))]), Database::sqlite());
    let (site, log) = (&repository.site, std::fs::File::create(database.folder().join("log")).unwrap());
    let mut serve =
        database.command(&["serve", "--allow-hosts", &format!("{},{}", site.host(), repository.storage.host())]);
    let server =
        Server::spawn(&database, serve.env("SCANLAB_ADMIN_TOKEN", ADMIN_TOKEN).env("RUST_LOG", "debug").stderr(log));
    let headers = [
        ("x-dataverse-key", ""),
        ("authorization", "Bearer "),
        ("authorization", ""),
        ("authorization", "Bearer "),
        ("authorization", "token "),
    ];
    for ((portal, page), (header, scheme)) in PAGES.into_iter().zip(headers) {
        let before = site.requests().len();
        assert!(!server.add_key(portal, site).to_string().contains(KEY));
        server.import(json!({"url": site.url(page)}));
        assert!(
            site.requests()[before..].iter().all(|request| request.header(header) == format!("{scheme}{KEY}")),
            "{portal}"
        );
    }
    assert_eq!(repository.downloads(), 5);
    assert!(!format!("{:?}", repository.storage.requests()).contains(KEY));

    // Neither a plain address nor another project gets it.
    let before = site.requests().len();
    server.import(json!({"url": site.url("download/1/a.csv")}));
    server.add_user("other").import(json!({"url": site.url(PAGES[4].1)}));
    assert!(!format!("{:?}", &site.requests()[before..]).contains(KEY));

    site.spoil(
        "",
        1,
        Fault::Instead(Answer::json(401, json!({"status": "ERROR", "message": format!("Bad api key '{KEY}'")}))),
    );
    assert_failed(&server.try_import(json!({"url": site.url(PAGES[4].1)})), "Bad api key '[key]'");
    let listed = server.get("portal-keys");
    assert!(listed.expect(200)["items"].as_array().unwrap().len() == 1 && !listed.text().contains(KEY));
    for file in database.folder().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        assert!(memchr::memmem::find(&std::fs::read(&file).unwrap(), KEY.as_bytes()).is_none(), "{}", file.display());
    }

    drop(server);
    std::fs::remove_file(database.folder().join("scanlab.key")).unwrap();
    let server = server_for(&database, &repository.mocks(), &[]);
    assert_failed(&server.try_import(json!({"url": site.url(PAGES[4].1)})), "SCANLAB_SECRET_KEY");
    server.delete(&format!("portal-keys/{}", id(&listed.expect(200)["items"][0]))).expect(204);
    server.import(json!({"url": site.url(PAGES[4].1)}));
}

#[test]
fn a_sealed_secret_opens_only_under_its_key_and_in_its_place() {
    let vault = |key| scanlab::portal::Vault::given(key).unwrap();
    let (ours, theirs) = (vault("0123456789abcdef"), vault("0123456789abcdeg"));
    let sealed = ours.seal(KEY, "here").unwrap();
    assert_eq!(ours.open(&sealed, "here").unwrap(), KEY);
    assert_ne!(ours.seal(KEY, "here").unwrap(), sealed);
    assert!(ours.open(&sealed, "there").is_err() && theirs.open(&sealed, "here").is_err());
}
