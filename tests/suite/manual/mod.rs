//! The manual stays true: its links lead somewhere, its reference is current, and its examples run.

mod examples;
mod links;
mod reference;

use std::path::{Path, PathBuf};

use crate::common::files_under;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

struct Page {
    path: PathBuf,
    /// All but the fenced blocks.
    prose: String,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let text = format!("\n{}", std::fs::read_to_string(path).unwrap());
        let parts = text.split("\n```");
        let blocks = parts.clone().skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
        let blocks = blocks.map(|(language, text)| (language.into(), text.into())).collect();
        Self { path: path.into(), prose: parts.step_by(2).collect(), blocks }
    }

    fn all() -> Vec<Self> {
        let pages = files_under(&root().join("docs"), "md");
        [root().join("README.md")].iter().chain(&pages).map(|path| Self::read(path)).collect()
    }

    fn name(&self) -> String {
        self.path.strip_prefix(root()).unwrap().display().to_string()
    }

    fn blocks_in(&self, language: &str) -> Vec<&str> {
        self.blocks.iter().filter(|(own, _)| own == language).map(|(_, text)| text.as_str()).collect()
    }

    /// The targets of its links and images, but for those on the web.
    fn links(&self) -> Vec<&str> {
        let targets = self.prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        targets.filter(|target| !target.contains("://")).collect()
    }
}
