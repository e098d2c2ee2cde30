//! The command line.

mod backup;
mod demo;
mod inputs;
mod outside;
mod quotas;
mod run;
mod serve;
mod user;

use std::io::{IsTerminal, stderr};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Context;
use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum};
use futures_util::future::LocalBoxFuture;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};
use tracing_subscriber::EnvFilter;

use crate::analysis::Limits;
use crate::service::{Service, Settings};
use crate::store::Store;

/// An analysis server for labs that study gaze, gestures, faces and artworks.
#[derive(Parser)]
#[command(name = "scanlab", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the API, pages, schedules and workers
    Serve(Box<serve::Serve>),
    /// Run workers alone
    Worker(serve::Work),
    /// Run one analysis on files, with no server
    Run(run::Run),
    /// Add and list users, and replace lost tokens
    User(user::Users),
    /// Write all that a server holds to one file, while it runs
    Backup(backup::Backup),
    /// Fill a new database of either kind from a backup
    Restore(backup::Restore),
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    /// One object a line
    Json,
}

#[derive(Args)]
struct Database {
    /// sqlite://FILE, or postgres://USER:PASSWORD@HOST/NAME
    #[arg(long, env = "SCANLAB_DATABASE_URL", hide_env_values = true, global = true, value_name = "URL")]
    #[arg(default_value = "sqlite://scanlab.db")]
    database_url: String,
}

#[derive(Args)]
struct Resources {
    /// The cores to compute on [default: all]
    #[arg(long, env = "SCANLAB_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The most memory that one job may need, such as 500MB or 16GiB [default: 8 GiB, or --memory if that is less]
    #[arg(long, env = "SCANLAB_MAX_JOB_MEMORY", value_name = "SIZE")]
    max_job_memory: Option<ByteSize>,
    /// The memory for all running jobs together [default: the machine's, or the container's]
    #[arg(long, env = "SCANLAB_MEMORY", value_name = "SIZE")]
    memory: Option<ByteSize>,
}

impl Database {
    async fn open(&self, tasks: u32, settings: Settings) -> anyhow::Result<Service> {
        let store = Store::open_for(&self.database_url, tasks).await.context("Cannot open the database")?;
        Ok(Service::new(store, settings))
    }
}

impl Resources {
    /// Sizes the global pool, and returns the limits on a job. If jobs run elsewhere, memory here is no limit.
    fn apply(&self, runs_jobs: bool) -> anyhow::Result<Limits> {
        rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, NonZeroUsize::get)).build_global()?;
        let usual = Limits::default().job_memory;
        let usual = if runs_jobs { usual.min(self.memory()?) } else { usual };
        Ok(Limits { job_memory: self.max_job_memory.unwrap_or(usual) })
    }

    fn memory(&self) -> anyhow::Result<ByteSize> {
        if let Some(given) = self.memory {
            return Ok(given);
        }
        let mut system = System::new().context("Cannot tell how much memory there is. Give --memory")?;
        let own = Pid::from_u32(std::process::id());
        system.refresh_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
        let allowed = system.process(own).and_then(Process::cgroup_limits);
        Ok(ByteSize(allowed.map_or(system.total_memory(), |allowed| allowed.total_memory)))
    }
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(serve) => on_runtime(serve.process.log_format, Box::pin(serve.run())),
        Command::Worker(work) => on_runtime(work.process.log_format, Box::pin(work.run())),
        Command::Run(run) => run.run(),
        Command::User(users) => on_runtime(LogFormat::Text, Box::pin(users.run())),
        Command::Backup(backup) => on_runtime(LogFormat::Text, Box::pin(backup.run())),
        Command::Restore(restore) => on_runtime(LogFormat::Text, Box::pin(restore.run())),
    };
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn on_runtime(format: LogFormat, command: LocalBoxFuture<'_, anyhow::Result<()>>) -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,scanlab=info".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(stderr);
    // A log that cannot be written, as on a full disk, must not stop the work.
    let log = log.log_internal_errors(false);
    match format {
        LogFormat::Text => log.with_ansi(stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command);
    // Dropping it would wait for any parsing that is still going on for a client who has left.
    runtime.shutdown_background();
    outcome
}
