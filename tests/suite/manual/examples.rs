//! Runs each page's `sh` blocks against a real `--demo` server, in one shell and a folder of their own. A `text` block
//! is what they print. Commands that cannot run here, such as `cargo` and `docker`, are fenced as `shell`.

use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use tempfile::TempDir;

use super::{Page, root};
use crate::common::skip;
use crate::portals::mock::{Answer, Mock};
use crate::portals::repository::Repository;
use crate::portals::shelves::Shelves;
use crate::portals::{KEY, server_for};
use crate::server::harness::{ADMIN_TOKEN, Database, Server};

const DATA: &str = "docs/examples/fixations.csv";

/// Whether `script` succeeds. If not, it says that the test is skipped.
fn has(tools: &str, script: &str) -> bool {
    let is_there = Command::new("bash").args(["-c", script]).output().is_ok_and(|output| output.status.success());
    if !is_there {
        skip(&format!("it needs bash and {tools}"));
    }
    is_there
}

/// What the script prints, or why it failed.
fn run(server: &Server, script: &str, folder: &Path) -> Result<String, String> {
    std::fs::create_dir_all(folder.join(DATA).parent().unwrap()).unwrap();
    for copy in [DATA, "fixations.csv"] {
        std::fs::copy(root().join(DATA), folder.join(copy)).unwrap();
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_scanlab")).parent().unwrap();
    // With -e alone, a command that fails inside `$(…)` can go unseen.
    let script = format!("set -Eeuo pipefail; trap 'echo \"Failed: $BASH_COMMAND\" >&2; kill $$' ERR\n{script}");
    let output = Command::new("bash")
        .args(["-c", &script.replace("http://127.0.0.1:8080", &server.origin)])
        .env_clear()
        .env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()))
        .env("TOKEN", ADMIN_TOKEN)
        .current_dir(folder)
        .output()
        .unwrap();
    let [printed, complaints] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(printed) } else { Err(format!("{complaints}{printed:.2000}")) }
}

/// Results may differ in their last digits between processors, so numbers are compared only by where they stand.
fn outline(text: &str) -> String {
    let masked = text.chars().map(|c| if c.is_ascii_digit() || c == '.' { '0' } else { c });
    masked.filter(|c| !c.is_whitespace()).dedup_by(|a, b| [a, b] == [&'0'; 2]).collect()
}

fn check(server: &Server, page: &Page, script: &str) -> Result<(), String> {
    if let Some(line) = script.replace("http://127.0.0.1:", "").lines().find(|line| line.contains("://")) {
        return Err(format!("it names another host, so fence it as `shell`: {line}"));
    }
    let folder = TempDir::new().unwrap();
    let printed = run(server, script, folder.path())?;
    if printed.contains("urn:scanlab:problem") || printed.lines().any(|line| line == "null") {
        return Err(format!("it prints a refusal, or a field that is not there:\n{printed:.2000}"));
    }
    if let Some(shown) = page.blocks_in("text").iter().find(|shown| !outline(&printed).contains(&outline(shown))) {
        return Err(format!("it shows\n{shown}\nbut prints\n{printed:.4000}"));
    }
    let figures = page.links().into_iter().filter_map(|link| link.strip_prefix("images/"));
    let is_saved = |name: &&str| std::fs::read(folder.path().join(name)).is_ok_and(|file| file.starts_with(b"\x89PNG"));
    figures
        .filter(|name| *name != "report.png")
        .find(|name| !is_saved(name))
        .map_or(Ok(()), |name| Err(format!("no command saves {name}")))
}

#[test]
fn the_shell_examples_run_and_print_what_the_pages_show() {
    if !has("curl and jq", "curl --version && jq --version") {
        return;
    }
    let data = std::fs::read(root().join(DATA)).unwrap();
    let (source, shelves) = (Repository::holding(&[("study/fixations.csv", &data)]), Shelves::start());
    let receiver = Mock::start(|_| Answer::bytes(204, ""));
    let stand_ins = [
        ("https://zenodo.org/records/1234", source.site.url("records/1")),
        ("https://sandbox.zenodo.org", shelves.site.url("")),
        ("https://example.org/hook", receiver.url("hook")),
        ("YOUR_KEY", KEY.into()),
    ];
    let mocks = [&source.site, &source.storage, &shelves.site, &receiver];
    let server = server_for(&Database::sqlite(), &mocks, &["--demo", "--doi-resolver", &source.site.url("")]);

    let functions = Page::read(&root().join("docs/start.md")).blocks_in("sh")[0].to_owned();
    let mut faults = Vec::new();
    for page in Page::all().iter().filter(|page| !page.blocks_in("sh").is_empty()) {
        let script = format!("{functions}\n{}", page.blocks_in("sh").join("\n"));
        let script = stand_ins.iter().fold(script, |script, (real, mock)| script.replace(real, mock));
        faults.extend(check(&server, page, &script).err().map(|fault| format!("{}: {fault}", page.name())));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
    assert_eq!(server.get("jobs?state=failed").expect(200)["items"], serde_json::json!([]));
}

/// Each program prints the finding and a row for each participant, and saves a figure.
fn assert_program_works(language: &str, interpreter: &str) {
    let (server, folder) = (Server::on_sqlite(), TempDir::new().unwrap());
    let program = Page::read(&root().join("docs/clients.md")).blocks_in(language).join("\n");
    let printed = run(&server, &format!("{interpreter} - <<'END'\n{program}\nEND"), folder.path()).unwrap();
    let job = server.get("jobs").expect(200)["items"][0].take();
    assert!(printed.contains(job["finding"]["sentence"].as_str().unwrap()), "{printed}");
    assert!(printed.contains("P01") && printed.contains("P10"), "{printed}");
    assert!(std::fs::read(folder.path().join("accuracy.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn the_python_example_loads_a_table() {
    if has("python3 with requests and pandas", "python3 -c 'import requests, pandas'") {
        assert_program_works("python", "python3");
    }
}

#[test]
fn the_r_example_loads_a_table() {
    if has("R with httr", "Rscript -e 'library(httr)'") {
        assert_program_works("r", "Rscript");
    }
}
