//! Looks after the queue. Every process does this, so none has to be the leader.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::store::Store;

const TICK: Duration = Duration::from_millis(500);
/// A tick that comes this late means that the database was away, or this process frozen.
const OUTAGE: Duration = Duration::from_secs(2);
/// Nobody can renew a lease in an outage, so afterwards the living get this long to do so.
const TIME_TO_RENEW: Duration = Duration::from_secs(3);

pub async fn keep_up(store: Store) {
    let (mut answered, mut trusted_from, mut tidied) = (Instant::now(), Instant::now(), None::<Instant>);
    loop {
        let tick = async {
            store.ping().await?;
            if std::mem::replace(&mut answered, Instant::now()).elapsed() > OUTAGE {
                trusted_from = answered + TIME_TO_RENEW;
            }
            if answered >= trusted_from {
                store.recover_expired().await?;
            }
            if tidied.is_none_or(|last| last.elapsed() > Duration::from_hours(1)) {
                tidied = Some(Instant::now());
                store.forget_old_keys().await?;
                store.forget_silent_workers().await?;
            }
            crate::error::Result::<()>::Ok(())
        };
        if let Err(error) = tick.await {
            tracing::warn!("Cannot look after the queue: {error}");
        }
        sleep(TICK).await;
    }
}
