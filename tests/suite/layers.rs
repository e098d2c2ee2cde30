//! Imports point one way, as the table in `docs/architecture.md` says.

use std::collections::HashMap;
use std::path::Path;

use crate::common::files_under;

#[test]
fn a_module_uses_only_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    let rank: HashMap<&str, usize> = rows
        .enumerate()
        .flat_map(|(rank, row)| row.split('`').skip(1).step_by(2).map(move |name| (name, rank)))
        .collect();
    for path in files_under(&root.join("src"), "rs") {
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
