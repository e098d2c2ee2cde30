//! `scanlab serve` and `scanlab worker`.

use std::time::Duration;

use anyhow::Context;
use clap::Args;
use clap::builder::BoolishValueParser;
use tokio::net::TcpListener;

use super::outside::Outgoing;
use super::quotas::QuotaFlags;
use super::{Database, LogFormat, Resources, demo};
use crate::service::{ADMIN, Service, Settings};
use crate::store::USUAL_TASKS;
use crate::worker::{self, Errands, Worker};
use crate::{api, http, web};

#[derive(Args)]
pub struct Serve {
    /// The address to listen on. Port 0 picks a free one
    #[arg(long, env = "SCANLAB_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The server's address behind a proxy, for links, sign-in and secure cookies
    #[arg(long, env = "SCANLAB_PUBLIC_URL", value_name = "URL", value_parser = public_url)]
    public_url: Option<String>,
    /// Add simulated datasets, and a finished job of each analysis
    #[arg(long, env = "SCANLAB_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
    #[command(flatten)]
    pages: web::Settings,
    #[command(flatten)]
    pub(super) process: Process,
    #[command(flatten)]
    quotas: QuotaFlags,
    #[command(flatten)]
    outgoing: Outgoing,
}

#[derive(Args)]
pub struct Work {
    /// Stop when there is no job to take, as batch systems expect
    #[arg(long, env = "SCANLAB_EXIT_WHEN_IDLE", value_parser = BoolishValueParser::new())]
    exit_when_idle: bool,
    #[command(flatten)]
    pub(super) process: Process,
}

#[derive(Args)]
pub(super) struct Process {
    #[command(flatten)]
    database: Database,
    /// Jobs at once. From 2 up, one is kept for short jobs
    #[arg(long, env = "SCANLAB_WORKERS", value_name = "N", default_value_t = 2)]
    workers: u8,
    #[command(flatten)]
    resources: Resources,
    /// How long a worker may be silent before its job goes to another
    #[arg(long, env = "SCANLAB_LEASE", value_name = "SECONDS", default_value_t = 15)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    lease: u64,
    #[arg(long, env = "SCANLAB_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        // First, so that a port in use cannot cost the token that is shown only once.
        let listener = TcpListener::bind(&self.listen).await;
        let listener = listener.with_context(|| format!("Cannot listen on {} (choose with --listen)", self.listen))?;
        let (public_url, outside) = (self.public_url.unwrap_or_default(), self.outgoing.settle()?);
        let (quotas, metrics_token) = (self.quotas.settle(), secret("SCANLAB_METRICS_TOKEN"));
        let settings = Settings { public_url, outside, quotas, metrics_token, ..Settings::default() };
        let service = self.process.start(USUAL_TASKS.max(self.process.workers.into()), settings).await?;
        let (address, router) =
            (listener.local_addr()?, web::router(service.clone(), self.pages, api::router(service.clone()))?);
        let supplied = secret("SCANLAB_ADMIN_TOKEN");
        let first = service.ensure_admin(supplied.as_deref()).await?;
        if let Some(link) = service.first_link(&first.admin).await? {
            let origin = if link.starts_with('/') { format!("http://{}", reachable(address)) } else { String::new() };
            println!("Sign in with this link, which works once:\n\n    {origin}{link}\n");
        }
        match first.token {
            Some(token) => println!("The administrator's token, shown only this once:\n\n    export TOKEN={token}\n"),
            None if supplied.is_none() => println!("To replace a lost token, run: scanlab user token {ADMIN}"),
            None => {}
        }
        let serving = async {
            if self.demo {
                demo::add_examples(&service, &first.admin, self.process.workers > 0).await;
            }
            println!("Listening on http://{address}\nThe API's reference is at http://{address}/api/v1/docs/");
            http::serve(listener, router, service.stopping.clone()).await;
            Ok(())
        };
        let errands = tokio::spawn(Errands::new(service.clone(), Duration::from_secs(self.process.lease)).run());
        tokio::try_join!(serving, self.process.work(&service, false), async { Ok(errands.await?) })?;
        close(&service).await;
        Ok(())
    }
}

impl Work {
    pub async fn run(self) -> anyhow::Result<()> {
        anyhow::ensure!(self.process.workers > 0, "A worker with --workers 0 would do nothing.");
        let service = self.process.start(self.process.workers.into(), Settings::default()).await?;
        self.process.work(&service, self.exit_when_idle).await?;
        close(&service).await;
        Ok(())
    }
}

impl Process {
    async fn start(&self, tasks: u32, settings: Settings) -> anyhow::Result<Service> {
        let limits = self.resources.apply(self.workers > 0)?;
        let service = self.database.open(tasks, Settings { limits, ..settings }).await?;
        let (asked, stopping) = (asked_to_stop()?, service.stopping.clone());
        tokio::spawn(async move {
            asked.await;
            tracing::info!("Stopping");
            stopping.cancel();
        });
        Ok(service)
    }

    async fn work(&self, service: &Service, exit_when_idle: bool) -> anyhow::Result<()> {
        let (threads, lease) = (rayon::current_num_threads(), Duration::from_secs(self.lease));
        let (slots, memory) = (self.workers.into(), self.resources.memory()?);
        let settings = worker::Settings { slots, threads, memory, lease, exit_when_idle };
        Ok(tokio::spawn(Worker::new(service.clone(), settings).run()).await??)
    }
}

/// Secrets are not flags, which every user of the machine can read.
fn secret(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A browser cannot open 0.0.0.0.
fn reachable(address: std::net::SocketAddr) -> String {
    if address.ip().is_unspecified() { format!("localhost:{}", address.port()) } else { address.to_string() }
}

/// All that was promised is on disk already, so a database that does not answer is not waited for.
async fn close(service: &Service) {
    tokio::time::timeout(Duration::from_secs(2), service.store().close()).await.ok();
}

#[cfg(unix)]
fn asked_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn asked_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

fn public_url(text: &str) -> Result<String, &'static str> {
    match text.parse::<axum::http::Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) && url.query().is_none() => {
            Ok(url.to_string().trim_end_matches('/').into())
        }
        _ => Err("write an address such as https://scanlab.example.org"),
    }
}
