//! From a portal's link to a schedule, a deposit and a webhook, in a real browser.

use serde_json::json;

use super::mock::{Answer, Mock};
use super::repository::Repository;
use super::shelves::Shelves;
use super::{KEY, quick, server_for, study};
use crate::server::harness::{Database, eventually, path_of};
use crate::web::browser::Browser;

#[test]
fn a_visitor_imports_schedules_deposits_and_listens() {
    let marked = "<img src=x>.csv";
    let repository = Repository::holding(&[(marked, &study(0..6, 2.0)), ("README.txt", b"About the study")]);
    let (shelves, receiver) = (Shelves::start(), Mock::start(|_| Answer::bytes(204, "")));
    let server =
        server_for(&Database::sqlite(), &[&repository.site, &repository.storage, &shelves.site, &receiver], &[]);
    let Some(browser) = Browser::admin(&server) else { return };
    let step = |button: &str, words: &str| {
        browser.follow(button);
        browser.shows(words);
    };

    browser.open(&format!("/import?siteUrl={}&datasetPid=doi:10.5072/FK2/STUDY", repository.site.url("")));
    assert_eq!(repository.site.requests().len(), 0);
    step("Show its files", marked);
    browser.audit();
    step("Import these files", "Verified for 1 of 1 file");

    let dataset = server.get("datasets").expect(200)["items"][0].take();
    let job = path_of(&server.analyse("classify", &dataset, &quick()));
    browser.open(&format!("/{job}/schedule"));
    browser.fill("time_zone", "Berlin");
    step("Make the schedule", "Did you mean");
    browser.fill("time_zone", "Europe/Berlin");
    browser.follow("Make the schedule");
    let schedule = browser.path().trim_start_matches('/').to_owned();
    eventually("the first run ends", || server.get(&format!("{schedule}/runs")).expect(200)["items"].get(0).cloned());
    // The ticks were left as they were, so a new file is fetched too.
    repository.put("more.csv", &study(6..8, 2.0));
    server.fire(&schedule, "ran");
    browser.open(&format!("/{schedule}"));
    browser.shows("Added: person06, person07");
    browser.audit();

    browser.open("/connections");
    browser.choose("portal", "zenodo");
    browser.fill("url", &shelves.site.url(""));
    browser.fill("key", KEY);
    step("Store the key", &shelves.site.url(""));
    browser.audit();
    browser.fill("receiver", &receiver.url("in"));
    step("Add the webhook", "whsec_");

    browser.open(&format!("/{job}/deposit?publish=yes&include_participants=yes"));
    browser.audit();
    step("Deposit", "in a draft");
    assert!(!shelves.records()[0].published);
    let told = eventually("the receiver hears of it", || receiver.requests().pop());
    assert_eq!(told.json()["data"]["analysis"], json!("deposit"));
}
