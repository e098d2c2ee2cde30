//! Each tick fires once, whatever the clocks do and however many servers there are.

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use proptest::prelude::*;
use scanlab::import::File;
use scanlab::service::portals::Timetable;
use scanlab::service::{Service, Settings};
use scanlab::store::Store;
use serde_json::json;

use super::repository::{PAGES, Repository};
use super::{id, quick, server_for, study};
use crate::common::seeded;
use crate::on_both_databases;
use crate::server::harness::{Database, Server, block_on, eventually};

on_both_databases!(three_schedulers_fire_each_tick_once_as_the_clocks_change, three_servers_fire_once_after_downtime);

fn utc(text: &str) -> DateTime<Utc> {
    format!("{text}:00Z").parse().unwrap()
}

/// Berlin skips from 02:00 to 03:00 on 28 March 2027, at 01:00 UTC, and repeats that hour on 31 October.
fn three_schedulers_fire_each_tick_once_as_the_clocks_change(database: Database) {
    let server = Server::start(&database, &[]);
    let dataset = server.upload(&[File::new("a.csv", study(0..6, 1.0))], &json!({}));
    let request = json!({"analysis": "classify", "dataset": dataset["id"], "cron": "30 2,14 * * *", "time_zone": "Europe/Berlin"});
    let schedule = id(&server.post("schedules", &request).expect(201)).parse().unwrap();
    drop(server);
    for right in [
        ["2027-03-27T01:30", "2027-03-27T13:30", "2027-03-28T01:00", "2027-03-28T12:30", "2027-03-29T00:30"],
        ["2027-10-30T00:30", "2027-10-30T12:30", "2027-10-31T00:30", "2027-10-31T13:30", "2027-11-01T01:30"],
    ] {
        let right = right.map(utc);
        database.sql("DELETE FROM runs");
        database.sql(&format!("UPDATE schedules SET next_due = {}", right[0].timestamp_micros()));
        let fired = block_on(async {
            let open = async || Service::new(Store::open(&database.url).await.unwrap(), Settings::default());
            let servers = [open().await, open().await, open().await];
            let times = (0..).map(|step| right[0] + TimeDelta::minutes(30 * step)).take_while(|now| *now <= right[4]);
            for now in times {
                futures_util::future::try_join_all(servers.iter().map(|server| server.fire_due_schedules(now)))
                    .await
                    .unwrap();
            }
            servers[0].store().runs(schedule, None, None, None).await.unwrap().items
        });
        // Nothing works on the first run, so it is not listed and the others are skips.
        assert_eq!(fired.iter().map(|run| run.due_at.unwrap()).sorted().collect_vec(), right[1..]);
        assert_eq!(database.rows("runs"), 5);
    }
}

fn three_servers_fire_once_after_downtime(database: Database) {
    let servers = [(); 3].map(|()| Server::start(&database, &[]));
    let dataset = servers[0].upload(&[File::new("a.csv", study(0..6, 1.0))], &json!({}));
    let schedule = format!(
        "schedules/{}",
        id(&servers[0]
            .post(
                "schedules",
                &json!({
        "analysis": "classify", "dataset": dataset["id"], "params": quick(), "cron": "0 0 1 1 *"})
            )
            .expect(201))
    );
    database.sql(&format!("UPDATE schedules SET next_due = {}", utc("2020-01-01T00:00").timestamp_micros()));
    let runs = || servers[1].get(&format!("{schedule}/runs")).expect(200)["items"].as_array().unwrap().clone();
    assert_eq!(eventually("it has run", || runs().pop())["outcome"], "ran");
    assert_eq!((database.rows("runs"), database.rows("jobs")), (1, 1));

    let every_second = servers[2].request(reqwest::Method::PATCH, &schedule).json(&json!({"cron": "* * * * * *"}));
    assert!(every_second.send().unwrap().status().is_success());
    let later = eventually("two more have run", || Some(runs()).filter(|runs| runs.len() > 2));
    assert!(later.iter().map(|run| run["due_at"].as_str().unwrap()).all_unique());
    assert_eq!(database.rows("jobs"), 1);
}

#[test]
fn a_night_of_a_thousand_unchanged_schedules_downloads_and_analyses_nothing() {
    let (repository, database) = (Repository::holding(&[("a.csv", &study(0..6, 1.0))]), Database::sqlite());
    let server = server_for(&database, &repository.mocks(), &[]);
    server.fire(&server.schedule(&server.import(json!({"url": repository.site.url(PAGES[2].1)})), quick()), "ran");
    database.sql(
        "WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 999)
         INSERT INTO schedules (id, project, owner, dataset, name, analysis, params, cron, time_zone, created_at, memory)
         SELECT randomblob(16), project, owner, dataset, name, analysis, params, cron, time_zone, created_at, memory
         FROM schedules, copies",
    );
    let before = (repository.downloads(), database.rows("jobs"));
    database.sql("UPDATE schedules SET next_due = 0");
    eventually("all have run", || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        database.sql("SELECT count(outcome) FROM runs").filter(|ended| *ended == 1001)
    });
    assert_eq!(database.sql("SELECT count(*) FROM runs WHERE outcome = 'unchanged'"), Some(1000));
    assert_eq!((repository.downloads(), database.rows("jobs")), before);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_nightly_schedule_fires_once_on_every_local_day(
        hour in 0..4_u32,
        minute in 0..60_u32,
        zone in prop::sample::select(&["Europe/London", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]),
    ) {
        let timetable = Timetable::new(&format!("{minute} {hour} * * *"), zone).unwrap();
        let ticks = std::iter::successors(timetable.next_after(utc("2027-01-01T12:00")), |tick| timetable.next_after(*tick));
        let days = ticks.take(366).map(|tick| tick.with_timezone(&timetable.zone).date_naive());
        prop_assert!(days.tuple_windows().all(|(day, next)| day.succ_opt() == Some(next)));
    }
}
