//! Tokens, and the refusals that come before any handler. Every route is walked in `web/access.rs`.

use reqwest::Method;
use serde_json::json;

use super::harness::{ADMIN_TOKEN, Database, Reply, Server};

crate::on_both_databases!(tokens_are_shown_once_and_can_be_replaced);

fn tokens_are_shown_once_and_can_be_replaced(database: Database) {
    let first = Server::spawn(&database, &mut database.command(&["serve"]));
    let token = first.greeting.split("TOKEN=").nth(1).unwrap().trim();
    first.with_token(Some(token)).get("jobs").expect(200);
    assert_eq!(database.sql(&format!("SELECT count(*) FROM tokens WHERE sha256 LIKE '%{}%'", &token[10..])), Some(0));

    let second = Server::spawn(&database, &mut database.command(&["serve"]));
    assert!(!second.greeting.contains("TOKEN="), "{}", second.greeting);
    let replacement = database.run(&["user", "token", "admin"]);
    second.with_token(Some(token)).get("jobs").refused(401, "revoked");
    second.with_token(Some(&replacement)).get("jobs").expect(200);

    Server::start(&database, &[]).get("jobs").expect(200);
    let rotated = Server::spawn(&database, database.command(&["serve"]).env("SCANLAB_ADMIN_TOKEN", "another"));
    let status = |token| rotated.with_token(Some(token)).get("jobs").status;
    assert_eq!([ADMIN_TOKEN, "another", &replacement].map(status), [401, 200, 200]);
    assert_eq!(database.run(&["user", "list"]), "admin\tadministrator");
}

#[test]
fn the_frameworks_own_refusals_are_problems() {
    let server = Server::on_sqlite();
    server.get("nothing").refused(404, "/api/v1/nothing");
    server.get("jobs/17").refused(404, "id");
    let wrong_method = Reply::to(server.request(Method::PUT, "jobs"));
    wrong_method.refused(405, "PUT");
    assert!(wrong_method.header("allow").contains("POST"));
    server.get("jobs?stat=failed").refused(400, "`state`");
    server.get("jobs?limit=0").refused(422, "1 to 1000");
    server.get("jobs?analysis=%00").refused(400, "NUL");
    for wait in ["-1", "NaN"] {
        server.post(&format!("jobs?wait={wait}"), &json!({})).refused(422, "seconds");
    }
    server.post("datasets", &json!({})).refused(415, "multipart");
    let send = |media_type, body: String| {
        Reply::to(server.request(Method::POST, "jobs").header("content-type", media_type).body(body))
    };
    send("application/json", "{".into()).refused(400, "line 1");
    send("application/json", "[".repeat(1000)).refused(400, "limit of 127 levels");
    send("application/json", " ".repeat((2 << 20) + 1)).refused(413, "2.0 MiB");
    send("multipart/form-data", String::new()).refused(400, "boundary");
    send(
        "multipart/form-data; boundary=b",
        "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\n\r\nx,y".into(),
    )
    .refused(400, "Nothing was stored");
}
