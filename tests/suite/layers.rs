//! Imports point one way, as the table in `docs/architecture.md` says.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::common::files_under;

/// Each crate, with the only modules that may use it.
const CONFINED: [(&str, &[&str]); 3] = [
    ("sqlx", &["store"]),
    ("axum", &["http", "api", "web", "cli"]),
    ("tokio", &["portal", "store", "service", "worker", "http", "api", "web", "cli"]),
];
const SCIENCE: [&str; 3] = ["gaze", "gesture", "features"];

struct Source {
    path: PathBuf,
    /// The top-level module that it belongs to.
    module: String,
    /// Without comments.
    code: String,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn sources() -> impl Iterator<Item = Source> {
    let source = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let path = path.strip_prefix(root().join("src")).unwrap().to_owned();
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs").to_owned();
        Source { path, module, code: text.lines().filter(|line| !line.trim_start().starts_with("//")).join("\n") }
    };
    let all = files_under(&root().join("src"), "rs").into_iter().map(source);
    all.filter(|source| !["lib", "main"].contains(&source.module.as_str()))
}

/// The name after each `crate::`, and every name in the braces of a `crate::{…}`.
fn modules_used(code: &str) -> Vec<&str> {
    let names = code.split("crate::").skip(1).flat_map(|after| {
        let (path, most) = match after.strip_prefix('{') {
            Some(group) => (group.split(';').next().unwrap(), usize::MAX),
            None => (after, 1),
        };
        path.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty()).take(most)
    });
    names.collect()
}

#[test]
fn a_module_uses_only_those_above_it() {
    assert_eq!(modules_used("use crate::{api, web}; crate::json::typed(x)"), ["api", "web", "json"]);
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    let rank: HashMap<&str, usize> = rows
        .enumerate()
        .flat_map(|(rank, row)| row.split('`').skip(1).step_by(2).map(move |name| (name, rank)))
        .collect();
    for Source { path, module, code } in sources() {
        let own = rank.get(module.as_str()).unwrap_or_else(|| panic!("the table lacks {module}"));
        for used in modules_used(&code).into_iter().filter(|used| *used != module) {
            let is_barred = SCIENCE.contains(&module.as_str()) && ["figure", "import"].contains(&used);
            assert!(!is_barred && rank.get(used).is_none_or(|rank| rank < own), "{} uses {used}", path.display());
        }
        let way_to_the_root = "super::".repeat(path.iter().count() - usize::from(path.ends_with("mod.rs")));
        assert!(!code.contains(&way_to_the_root), "{} should write `crate::`", path.display());
    }
}

#[test]
fn sql_http_and_async_stay_in_their_own_modules() {
    for Source { path, module, code } in sources() {
        for (name, _) in CONFINED.iter().filter(|(_, allowed)| !allowed.contains(&module.as_str())) {
            assert!(!code.contains(&format!("{name}::")), "{} uses {name}", path.display());
        }
    }
}
