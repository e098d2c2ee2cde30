//! Imports point one way, as the table in `docs/architecture.md` says.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => path.extension().filter(|extension| *extension == "rs").map(|_| path.into()).into_iter().collect(),
    }
}

#[test]
fn a_module_uses_only_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    let rank: HashMap<&str, usize> = rows
        .enumerate()
        .flat_map(|(rank, row)| row.split('`').skip(1).step_by(2).map(move |name| (name, rank)))
        .collect();
    for path in sources(&root.join("src")) {
        let module = Path::new(path.strip_prefix(root.join("src")).unwrap().iter().next().unwrap())
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let own = rank.get(module).unwrap_or_else(|| panic!("the table lacks {module}"));
        let text = std::fs::read_to_string(&path).unwrap();
        for after in text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .flat_map(|line| line.split("crate::").skip(1))
        {
            let used = after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            assert!(used == module || rank.get(used).is_none_or(|rank| rank < own), "{} uses {used}", path.display());
        }
    }
}
