//! The command line.

mod demo;
mod inputs;
mod outside;
mod run;
mod serve;
mod user;

use std::io::{IsTerminal, stderr};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Context;
use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand};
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
    /// The most memory that one job may need, such as 500MB or 16GiB
    #[arg(long, env = "SCANLAB_MAX_JOB_MEMORY", value_name = "SIZE", default_value_t = Limits::default().job_memory)]
    max_job_memory: ByteSize,
}

impl Database {
    async fn open(&self, settings: Settings) -> anyhow::Result<Service> {
        Ok(Service::new(Store::open(&self.database_url).await.context("Cannot open the database")?, settings))
    }
}

impl Resources {
    /// Sizes the global pool, and returns the limits on a job.
    fn apply(&self) -> anyhow::Result<Limits> {
        rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, NonZeroUsize::get)).build_global()?;
        Ok(Limits { job_memory: self.max_job_memory })
    }
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(serve) => on_runtime(serve.run()),
        Command::Worker(work) => on_runtime(work.run()),
        Command::Run(run) => run.run(),
        Command::User(users) => on_runtime(users.run()),
    };
    outcome.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn on_runtime(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,scanlab=info".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    log.with_writer(stderr).with_ansi(stderr().is_terminal()).init();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command);
    // Dropping it would wait for any parsing that is still going on for a client who has left.
    runtime.shutdown_background();
    outcome
}
