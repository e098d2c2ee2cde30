//! `scanlab backup` and `scanlab restore`.

use std::fs::File;
use std::io::{BufReader, IsTerminal, stdin, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use tempfile::NamedTempFile;

use super::Database;
use crate::store::{self, Totals};

#[derive(Args)]
pub struct Backup {
    /// The file to write, or - for standard output
    file: PathBuf,
    #[command(flatten)]
    database: Database,
}

#[derive(Args)]
pub struct Restore {
    /// A backup, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    database: Database,
}

impl Backup {
    pub async fn run(self) -> anyhow::Result<()> {
        let (url, file) = (&self.database.database_url, self.file.as_path());
        let totals = if file == "-" {
            ensure!(!stdout().is_terminal(), "A backup is not text. Redirect it to a file.");
            store::back_up(url, &mut stdout()).await?
        } else {
            ensure!(!file.exists(), "{} exists, and a backup replaces nothing. Choose a new name.", file.display());
            let folder = file.parent().filter(|folder| !folder.is_empty()).unwrap_or(Path::new("."));
            // It is private, and gets its name only once it is whole.
            let mut partial = NamedTempFile::new_in(folder).with_context(|| format!("Cannot write in {folder:?}"))?;
            let totals = store::back_up(url, &mut partial).await?;
            partial.as_file().sync_all()?;
            partial.persist_noclobber(file)?;
            #[cfg(unix)]
            File::open(folder)?.sync_all()?;
            totals
        };
        report("Backed up", totals);
        Ok(())
    }
}

impl Restore {
    pub async fn run(self) -> anyhow::Result<()> {
        let (url, file) = (&self.database.database_url, self.file.as_path());
        let totals = if file == "-" {
            store::restore(url, &mut BufReader::new(stdin())).await?
        } else {
            let opened = File::open(file).with_context(|| format!("Cannot open {}", file.display()))?;
            store::restore(url, &mut BufReader::new(opened)).await?
        };
        report("Restored", totals);
        Ok(())
    }
}

fn report(done: &str, Totals { users, datasets, jobs }: Totals) {
    eprintln!("{done}. Users: {users}, datasets: {datasets}, jobs: {jobs}.");
    eprintln!("The secret key (scanlab.key or SCANLAB_SECRET_KEY), which opens portal keys, is not in a backup.");
}
