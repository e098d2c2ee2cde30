//! Links, passwords, cookies and the guards around forms.

use reqwest::Method;
use serde_json::json;

use super::guest::{Guest, PASSWORD, Person, between, key_in};
use crate::server::harness::{Database, Server};

crate::on_both_databases!(links_work_once_and_sessions_end);

fn links_work_once_and_sessions_end(database: Database) {
    let server = Server::start(&database, &[]);
    let (guest, key) = (Guest::stranger(&server), key_in(&server.greeting));
    assert!(server.greeting.contains(&format!("{}/welcome?key=", server.origin)));
    for _ in 0..2 {
        guest.get(&format!("/welcome?key={key}")).shows(200, "Choose a password");
    }
    guest.post("/welcome", &[("key", key), ("password", "short")]).shows(422, "Use 12 to 1000 characters");
    let admin = Guest::admin(&server);
    guest.post("/welcome", &[("key", key), ("later", "yes")]).shows(404, "has been used");
    assert!(admin.is_signed_in() && !guest.is_signed_in());
    assert!(!Server::start(&database, &[]).greeting.contains("welcome"));
    assert_eq!(database.sql("SELECT count(*) FROM users WHERE password LIKE '$argon2id$%'"), Some(1));

    guest.sign_in(" Admin ", PASSWORD).sent_to();
    let copied_cookie = guest.clone();
    guest.post("/sign-out", &[]).sent_to();
    assert!(admin.is_signed_in() && !copied_cookie.is_signed_in());

    guest.sign_in("admin", PASSWORD).sent_to();
    admin
        .post("/account/password", &[("current", PASSWORD), ("password", "caf\u{e9} au lait, twice")])
        .shows(200, "is saved");
    assert!(admin.is_signed_in() && !guest.is_signed_in());
    guest.sign_in("admin", PASSWORD).shows(401, "is wrong");
    guest.sign_in("admin", "cafe\u{301} au lait, twice").sent_to();

    let (replaced, link) = (database.run(&["user", "link", "admin"]), database.run(&["user", "link", "admin"]));
    assert_eq!(guest.get(&format!("/welcome?key={}", key_in(&replaced))).status, 404);
    let reset = Guest::by_link(&server, &link);
    assert!(reset.is_signed_in() && !admin.is_signed_in());

    let link = database.run(&["user", "link", "admin"]);
    database.sql("UPDATE sessions SET expires_at = 1");
    database.sql("UPDATE sign_in_links SET expires_at = 1");
    assert!(!reset.is_signed_in());
    assert_eq!(guest.post("/welcome", &[("key", key_in(&link)), ("password", PASSWORD)]).status, 404);
}

#[test]
fn sign_in_returns_to_the_page_that_was_asked_for_and_to_no_other_site() {
    let server = Server::on_sqlite();
    let (_, guest) = (Guest::admin(&server), Guest::stranger(&server));
    let page = guest.get(guest.get("/jobs?search=a%26b").sent_to()).text();
    let back = |next| guest.post("/sign-in", &[("name", "admin"), ("password", PASSWORD), ("next", next)]);
    assert_eq!(back(between(&page, r#"name="next" value=""#, "\"")).sent_to(), "/jobs?search=a%26b");
    for next in ["/other.invalid", "//other.invalid", "\\other.invalid", "\u{1}/other.invalid"] {
        assert_eq!(back(next).sent_to(), "/");
    }
    assert_eq!(back("https://other.invalid").sent_to(), "/https://other.invalid");
}

#[test]
fn forms_from_other_sites_are_refused() {
    let server = Server::on_sqlite();
    let admin = Guest::admin(&server);
    let post = |path, header, value: &str| {
        admin.send(admin.request(Method::POST, path).header(header, value).form(&[("name", "made")])).status
    };
    for (header, value) in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "http://other.invalid"),
        ("origin", "http://127.0.0.1"),
        ("origin", "null"),
        ("referer", "http://other.invalid/page"),
    ] {
        assert_eq!(["/projects", "/sign-in"].map(|path| post(path, header, value)), [403; 2], "{header}: {value}");
    }
    assert_eq!(server.database.rows("projects"), 1);
    assert_eq!(
        [post("/projects", "origin", &server.origin), post("/projects", "sec-fetch-site", "same-origin")],
        [303; 2]
    );
    for page in ["/", "/sign-in", "/nothing"].map(|path| admin.get(path)) {
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
        assert!(!policy.contains("unsafe") && page.header("cache-control") == "no-store");
    }
}

#[test]
fn guessing_is_limited_and_only_a_trusted_proxy_can_name_the_client() {
    for (flags, from_elsewhere) in [(&[][..], 429), (&["--trusted-proxies", "127.0.0.1,10.0.0.0/8"], 303)] {
        let server = Server::start(&Database::sqlite(), flags);
        let (_, guest) = (Guest::admin(&server), Guest::stranger(&server));
        let attempt = |password, hops: &str| {
            let request = guest.request(Method::POST, "/sign-in").header("x-forwarded-for", hops);
            guest.send(request.form(&[("name", "admin"), ("password", password)])).status
        };
        // The client writes the first of these itself.
        let statuses: Vec<u16> =
            (0..11).map(|count| attempt("wrong", &format!("192.0.2.{count}, 198.51.100.1, 10.1.1.1"))).collect();
        assert_eq!(statuses, [[401; 10].as_slice(), &[429]].concat());
        assert_eq!(attempt(PASSWORD, "198.51.100.1"), 429);
        assert_eq!(attempt(PASSWORD, "198.51.100.2"), from_elsewhere);
    }
}

#[test]
fn behind_a_tls_proxy_cookies_are_secure_and_links_keep_its_path() {
    let cookie = |server: &Server| Guest::stranger(server).sign_in("admin", PASSWORD).header("set-cookie").to_owned();
    let plain = Server::on_sqlite();
    Guest::admin(&plain);
    assert!(cookie(&plain).contains("; HttpOnly; SameSite=Lax; Path=/"), "{}", cookie(&plain));

    let server = Server::start(&Database::sqlite(), &["--public-url", "https://lab.invalid/scanlab/"]);
    assert!(server.greeting.contains("https://lab.invalid/scanlab/welcome?key="));
    let admin = Guest::admin(&server);
    assert!(cookie(&server).starts_with("__Host-") && cookie(&server).contains("; HttpOnly; SameSite=Lax; Secure"));
    assert_eq!(Guest::stranger(&server).get("/").sent_to(), "/scanlab/sign-in");
    let page = admin.get("/").text();
    assert_eq!(page.matches("=\"/").count(), 1);
    assert!(page.contains(r#"<base href="/scanlab/">"#));
    let invite =
        |origin| admin.send(admin.request(Method::POST, "/people").header("origin", origin).form(&[("name", "new")]));
    assert_eq!(invite(server.origin.as_str()).status, 403);
    invite("https://lab.invalid").shows(200, "https://lab.invalid/scanlab/welcome?key=");
}

#[test]
fn a_disabled_person_is_out_at_once() {
    let server = Server::on_sqlite();
    let person = Person::invited(&server, "student");
    let link = server.post(&format!("users/{}/link", person.id), &json!({})).expect(200);
    let change = |id: &str, body| {
        crate::server::harness::Reply::to(server.request(Method::PATCH, &format!("users/{id}")).json(&body))
    };
    change(&person.id, json!({"disabled": true})).expect(200);
    assert!(!person.pages.is_signed_in());
    person.pages.sign_in("student", PASSWORD).shows(401, "is wrong");
    change(&person.id, json!({"disabled": false, "is_admin": true})).expect(200);
    assert_eq!(person.api.get("me").status, 401);
    assert_eq!(person.pages.get(link["link"].as_str().unwrap()).status, 404);
    person.pages.sign_in("student", PASSWORD).sent_to();
    let admin = server.get("me").expect(200);
    person.pages.post(&format!("/people/{}", super::id(&admin)), &[("disabled", "true")]).shows(409, "can be changed");
}
