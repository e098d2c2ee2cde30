//! Backups of running servers, restored into either database.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::server::harness::{Database, Server, path_of};
use crate::server::{ended, endless, is_running, job_when, quick, study, submit};

#[test]
fn a_busy_server_moves_from_sqlite_to_sqlite() {
    move_between(Database::sqlite(), Database::sqlite());
}

#[test]
fn a_busy_server_moves_between_sqlite_and_postgres() {
    let (Some(first), Some(second)) = (Database::postgres(), Database::postgres()) else { return };
    move_between(Database::sqlite(), first);
    move_between(second, Database::sqlite());
}

fn move_between(old: Database, new: Database) {
    let server = Server::start(&old, &["--threads", "1"]);
    let dataset = server.upload(&study(), &json!({}));
    let finished = server.analyse("sequence_svm", &dataset, &quick());
    let running = submit(&server, &dataset, endless());
    job_when(&server, &running, is_running);
    let (file, is_over) = (old.folder().join("lab.backup"), AtomicBool::new(false));
    let output = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                submit(&server, &server.upload(&study(), &json!({})), quick());
            }
        });
        let output = old.command(&["backup", "lab.backup"]).output();
        is_over.store(true, Relaxed);
        output.unwrap()
    });
    assert!(output.status.success(), "{output:?}");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    drop(server);

    new.run(&["restore", file.to_str().unwrap()]);
    let server = Server::start(&new, &["--workers", "0"]);
    assert_eq!(server.get(&path_of(&finished)).expect(200), finished);
    let job = server.post(&format!("{running}/cancel"), &json!({})).expect(200);
    assert_eq!(json!([job["attempts"], job["started_at"]]), json!([0, null]));
    for dataset in server.get("datasets?limit=1000").expect(200)["items"].as_array().unwrap() {
        assert!(server.get(&format!("{}/files/study.csv", path_of(dataset))).bytes == study()[0].bytes);
    }
    new.run(&["worker", "--exit-when-idle"]);
    for job in server.get("jobs?limit=1000").expect(200)["items"].as_array().unwrap() {
        assert!(path_of(job) == running || ended(&server, &path_of(job))["result"] == finished["result"], "{job}");
    }
}

#[track_caller]
fn refused(database: &Database, arguments: &[&str], words: &str) {
    let output = database.command(arguments).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && message.contains(words), "{message} does not say {words:?}");
}

crate::on_both_databases!(backup_and_restore_destroy_nothing);

fn backup_and_restore_destroy_nothing(database: Database) {
    refused(&database, &["backup", "first"], "no Scanlab data");
    assert_eq!(database.folder().read_dir().unwrap().count(), 0);

    let source = Database::sqlite();
    Server::start(&source, &[]).upload(&study(), &json!({}));
    source.run(&["backup", "good"]);
    refused(&source, &["backup", "good"], "exists");
    refused(&source, &["restore", "good"], "in use already");
    let good = std::fs::read(source.folder().join("good")).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    for (bytes, words) in [
        (&good[..good.len() - 1], "damaged"),
        (&flipped, "damaged"),
        (b"participant,x,y\n", "not a Scanlab backup"),
        (&std::fs::read(source.folder().join("scanlab.db")).unwrap(), "Make a backup of it"),
    ] {
        std::fs::write(database.folder().join("bad"), bytes).unwrap();
        refused(&database, &["restore", "bad"], words);
    }

    let mut piped = source.command(&["backup", "-"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let restored = database.command(&["restore", "-"]).stdin(piped.stdout.take().unwrap()).output().unwrap();
    assert!(piped.wait().unwrap().success() && restored.status.success(), "{restored:?}");
    assert_eq!(database.rows("datasets"), 1);
}
