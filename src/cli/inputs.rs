//! The files of a crate, for `scanlab run --inputs`.

use std::path::{Component, Path};

use anyhow::Context;
use sha2::{Digest, Sha256};

use crate::import::File;
use crate::service::portals::Input;

/// The files that `list` names, each under the name and version that it had in its dataset.
pub fn read(list: &Path) -> anyhow::Result<Vec<File>> {
    let read = |path: &Path| std::fs::read(path).with_context(|| format!("Cannot read {}", path.display()));
    let inputs: Vec<Input> = serde_json::from_str(&File::new("", read(list)?).text())
        .with_context(|| format!("{} is not the inputs.json of a crate", list.display()))?;
    let file = |Input { path, name, version, sha256 }: Input| {
        let is_inside = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
        anyhow::ensure!(is_inside, "{path:?} is outside the crate.");
        let bytes = read(&list.with_file_name(&path))?;
        let is_same = hex::encode(Sha256::digest(&bytes)) == sha256;
        anyhow::ensure!(is_same, "{path:?} has changed since the crate was made. Unpack the crate again.");
        Ok(File { version, ..File::new(name, bytes) })
    };
    inputs.into_iter().map(file).collect()
}
