//! The work that waits on other servers and not on cores: imports, deposits, schedules' runs and webhooks.
//!
//! Every `serve` process does all of it, and the database decides who gets what, so none is the leader.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::error::{Code, Error, Result};
use crate::portal::{Failure, Retry, webhook};
use crate::progress::Progress;
use crate::service::Service;
use crate::service::portals::{DEPOSIT, IMPORT};
use crate::store::{Capacity, Lease, RunClaim};

const POLL: Duration = Duration::from_millis(500);
const HEARTBEAT: Duration = Duration::from_millis(250);
/// For one attempt at an import, a deposit or a refresh.
const LONGEST_ATTEMPT: Duration = Duration::from_hours(6);
/// A transfer that a portal has put off for this long fails.
const LONGEST_WAIT: chrono::TimeDelta = chrono::TimeDelta::days(1);

type Errand = BoxFuture<'static, Result<()>>;

#[derive(Debug, Clone, Copy)]
enum Kind {
    Transfers,
    Runs,
    Deliveries,
}

#[derive(Clone)]
pub struct Errands {
    service: Service,
    lease: Duration,
}

impl Errands {
    pub fn new(service: Service, lease: Duration) -> Self {
        Self { service, lease }
    }

    /// Returns when the service stops, with unfinished work handed back.
    pub async fn run(self) {
        let clock = self.service.stopping.run_until_cancelled(self.keep_time());
        tokio::join!(
            clock,
            self.attend(Kind::Transfers, 4),
            self.attend(Kind::Runs, 8),
            self.attend(Kind::Deliveries, 16)
        );
    }

    async fn keep_time(&self) {
        let (service, store, mut tidied) = (&self.service, self.service.store(), None::<Instant>);
        loop {
            let tick = async {
                service.fire_due_schedules(store.clock().await?).await?;
                while store.announce_ended_jobs(|id| service.link(format_args!("jobs/{id}"))).await? {
                    service.settings().outside.wake.send_replace(());
                }
                if tidied.is_none_or(|last| last.elapsed() > Duration::from_hours(1)) {
                    tidied = Some(Instant::now());
                    store.forget_old_deliveries().await?;
                    store.forget_idle_runs().await?;
                }
                Ok::<(), Error>(())
            };
            if let Err(error) = tick.await {
                tracing::warn!("Cannot look after schedules and webhooks: {error}");
            }
            sleep(POLL).await;
        }
    }

    async fn attend(&self, kind: Kind, at_once: usize) {
        let (stopping, mut running) = (&self.service.stopping, JoinSet::new());
        let mut wake = self.service.settings().outside.wake.subscribe();
        while !stopping.is_cancelled() {
            if running.len() < at_once {
                match self.clone().take(kind).await {
                    Ok(Some(errand)) => {
                        running.spawn(errand);
                        continue;
                    }
                    Ok(None) => {}
                    Err(error) => tracing::warn!(?kind, "Cannot take an errand: {error}"),
                }
            }
            tokio::select! {
                Some(ended) = running.join_next() => {
                    if let Err(error) = ended.map_err(Error::internal).flatten() {
                        tracing::error!(?kind, "An errand was not recorded, and will be done again: {error}");
                    }
                }
                _ = timeout(POLL, wake.changed()) => {}
                () = stopping.cancelled() => {}
            }
        }
        timeout(Duration::from_secs(2), running.join_all()).await.ok();
    }

    async fn take(self, kind: Kind) -> Result<Option<Errand>> {
        let store = self.service.store().clone();
        Ok(match kind {
            Kind::Transfers => {
                let capacity = Capacity {
                    analyses: &[IMPORT, DEPOSIT],
                    most_bytes: f64::MAX,
                    most_seconds: f64::MAX,
                    company: None,
                };
                let claim = store.claim(&super::NAME, &capacity, self.lease).await?;
                claim.map(|claim| Box::pin(self.transfer(claim.lease)) as Errand)
            }
            Kind::Runs => store.claim_run(self.lease).await?.map(|claim| Box::pin(self.advance(claim)) as Errand),
            Kind::Deliveries => {
                let claim = store.claim_delivery(webhook::PATIENCE * 2).await?;
                claim.map(|delivery| Box::pin(async move { self.service.deliver(delivery).await }) as Errand)
            }
        })
    }

    #[tracing::instrument(level = "error", skip_all, fields(job = %lease.job))]
    async fn transfer(self, lease: Lease) -> Result<()> {
        let (store, progress) = (self.service.store(), Arc::new(Progress::default()));
        let (watched, renewer, term) = (progress.clone(), store.clone(), self.lease);
        let renew = move || {
            let (store, report) = (renewer.clone(), watched.report());
            Box::pin(async move { store.renew(lease, term, &report).await }) as BoxFuture<_>
        };
        match self.while_held(HEARTBEAT, renew, self.service.transfer(lease, &progress)).await {
            Held::Done(Ok(())) | Held::Lost => Ok(()),
            Held::Stopping => store.release(lease, Duration::ZERO).await,
            Held::TooSlow => store.fail(lease, &too_slow()).await.map(drop),
            Held::Done(Err(Failure { error, retry, .. })) => {
                tracing::warn!("The transfer stopped: {error}");
                let Some(job) = store.job(lease.job).await? else { return Ok(()) };
                match retry {
                    Retry::After(pause) if chrono::Utc::now() + pause < job.created_at + LONGEST_WAIT => {
                        store.release(lease, pause).await
                    }
                    // An import has repeated each request already. A deposit must look before it repeats one.
                    Retry::Soon if job.analysis == DEPOSIT || error.code == Code::Unavailable => {
                        store.retry(lease, &error).await.map(drop)
                    }
                    _ => store.fail(lease, &error).await.map(drop),
                }
            }
        }
    }

    async fn advance(self, claim: RunClaim) -> Result<()> {
        let (store, renewed, term) = (self.service.store().clone(), claim.clone(), self.lease);
        let renew = move || {
            let (store, claim) = (store.clone(), renewed.clone());
            Box::pin(async move { store.renew_run(&claim, term).await }) as BoxFuture<_>
        };
        match self.while_held(term / 3, renew, self.service.advance_run(&claim)).await {
            Held::Done(recorded) => recorded,
            Held::Lost => Ok(()),
            Held::Stopping => self.service.store().postpone_run(&claim, Duration::ZERO).await,
            Held::TooSlow => Err(too_slow()),
        }
    }

    /// Does `work` for as long as `renew` keeps its lease.
    async fn while_held<T>(
        &self,
        every: Duration,
        renew: impl Fn() -> BoxFuture<'static, Result<bool>> + Send + 'static,
        work: impl Future<Output = T>,
    ) -> Held<T> {
        let mut renewal = JoinSet::new();
        renewal.spawn(async move {
            sleep(every).await;
            while !matches!(renew().await, Ok(false)) {
                sleep(every).await;
            }
        });
        tokio::select! {
            done = timeout(LONGEST_ATTEMPT, work) => done.map_or(Held::TooSlow, Held::Done),
            _ = renewal.join_next() => Held::Lost,
            () = self.service.stopping.cancelled() => Held::Stopping,
        }
    }
}

enum Held<T> {
    Done(T),
    Lost,
    Stopping,
    TooSlow,
}

fn too_slow() -> Error {
    Error::new(Code::PortalFailed, "The portal took more than six hours. Choose fewer files, or try again later.")
}
