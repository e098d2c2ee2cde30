use scanlab::portal::webhook::signature;
use serde_json::{Value, json};

use super::mock::{Answer, Fault, Mock};
use super::repository::{PAGES, Repository};
use super::{id, quick, server_for, study};
use crate::on_both_databases;
use crate::server::harness::{Database, eventually};

on_both_databases!(
    events_are_signed_and_sent_once_to_those_who_want_them,
    a_delivery_is_retried_under_one_id_and_logged
);

/// The test vector of the specification's reference libraries.
#[test]
fn signatures_are_those_of_standard_webhooks() {
    let secret = ["whsec_", "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"].concat();
    let signed = signature(&secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1_614_265_330, r#"{"test": 2432232314}"#);
    assert_eq!(signed.unwrap(), "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
}

fn events_are_signed_and_sent_once_to_those_who_want_them(database: Database) {
    let (repository, receiver) =
        (Repository::holding(&[("a.csv", &study(0..6, 2.0))]), Mock::start(|_| Answer::bytes(204, "")));
    let servers = [(); 2].map(|()| server_for(&database, &[&repository.site, &repository.storage, &receiver], &[]));
    let server = &servers[0];
    let hook = server.post("webhooks", &json!({"url": receiver.url("all")})).expect(201);
    server.post("webhooks", &json!({"url": receiver.url("few"), "events": ["schedule.failed"]})).expect(201);
    server.add_user("other").post("webhooks", &json!({"url": receiver.url("other")})).expect(201);
    let secret = hook["secret"].as_str().unwrap();
    assert!(!server.get("webhooks").text().contains(secret));

    let schedule = server.schedule(&server.import(json!({"url": repository.site.url(PAGES[0].1)})), quick());
    server.fire(&schedule, "ran");
    server.fire(&schedule, "unchanged");
    repository.site.spoil("", 1, Fault::Instead(Answer::bytes(403, "")));
    server.fire(&schedule, "failed");
    repository.put("a.csv", &study(0..7, 0.0));
    let turned = server.fire(&schedule, "ran");
    eventually("all is sent", || {
        database.sql("SELECT count(*) FROM deliveries WHERE state = 'delivered'").filter(|count| *count >= 6)
    });
    assert_eq!(["/all", "/few", "/other"].map(|path| receiver.count(path)), [5, 1, 0]);
    let mut bodies: Vec<Value> = Vec::new();
    for request in receiver.requests().iter().filter(|request| request.target == "/all") {
        let (time, body) =
            (request.header("webhook-timestamp").parse().unwrap(), str::from_utf8(&request.body).unwrap());
        assert_eq!(
            request.header("webhook-signature"),
            signature(secret, request.header("webhook-id"), time, body).unwrap()
        );
        assert!(!body.contains("person0"));
        bodies.push(request.json());
    }
    bodies.sort_by_key(|body| body["type"].to_string());
    assert_eq!(
        bodies.iter().map(|body| &body["type"]).collect::<Vec<_>>(),
        ["job.ended", "job.ended", "job.ended", "result.changed", "schedule.failed"]
    );
    assert_eq!((&bodies[3]["data"]["run"], &bodies[3]["data"]["changes"]["turned"]), (&turned["id"], &json!(true)));
}

fn a_delivery_is_retried_under_one_id_and_logged(database: Database) {
    let receiver = Mock::start(|_| Answer::bytes(200, "A receiver's private words"));
    let server = server_for(&database, &[&receiver], &[]);
    let hook = format!("webhooks/{}", id(&server.post("webhooks", &json!({"url": receiver.url("in")})).expect(201)));
    let newest = |attempts: usize| {
        eventually("it is tried", || {
            let delivery = server.get(&format!("{hook}/deliveries")).expect(200)["items"][0].take();
            (delivery["attempts"].as_array()?.len() == attempts).then_some(delivery)
        })
    };
    receiver.spoil("", 1, Fault::Instead(Answer::redirect(307, "/elsewhere")));
    server.post(&format!("{hook}/test"), &json!({})).expect(204);
    assert_eq!(newest(1)["state"], "pending");
    database.sql("UPDATE deliveries SET due_at = 0");
    let delivery = newest(2);
    assert_eq!(
        (&delivery["state"], [0, 1].map(|at| &delivery["attempts"][at]["status"])),
        (&json!("delivered"), [&json!(307), &json!(200)])
    );
    assert!(
        receiver
            .requests()
            .iter()
            .all(|request| request.header("webhook-id") == id(&delivery) && request.target == "/in")
    );
    assert!(!delivery.to_string().contains("private"));

    receiver.spoil("", 1, Fault::Instead(Answer::bytes(410, "")));
    server.post(&format!("{hook}/test"), &json!({})).expect(204);
    assert_eq!(newest(1)["state"], "failed");
    assert_eq!(server.get("webhooks").expect(200)["items"][0]["disabled"], true);

    // The tenth failure is the last.
    receiver.spoil("", 2, Fault::Instead(Answer::bytes(500, "")));
    server.post(&format!("{hook}/test"), &json!({})).expect(204);
    let nine = json!(vec![&newest(1)["attempts"][0]; 9]);
    database.sql(&format!("UPDATE deliveries SET due_at = 0, attempts = '{nine}' WHERE state = 'pending'"));
    assert_eq!(newest(10)["state"], "failed");
}
