//! Webhooks: making them, and delivering to them.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::error::{Code, Error, Result};
use crate::portal::{Attempt, Retry, parse_url, webhook};
use crate::service::{Service, not_found};
use crate::store::{Delivery, DeliveryAttempt, DeliveryState, Event, Page, Role, User, Webhook};

const MOST_WEBHOOKS: usize = 20;
/// The specification's pauses between ten attempts, over about three days.
const PAUSE_SECONDS: [u64; 9] = [5, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookRequest {
    pub url: String,
    /// All by default.
    pub events: Option<Vec<Event>>,
    /// Your own by default.
    pub project: Option<Uuid>,
}

fn place(id: Uuid) -> String {
    format!("webhook {id}")
}

impl Service {
    /// The reply is the only one that holds the secret.
    pub async fn make_webhook(&self, user: &User, request: WebhookRequest) -> Result<Webhook> {
        let project = request.project.unwrap_or(user.project);
        if self.webhooks(user, Some(project)).await?.len() >= MOST_WEBHOOKS {
            return Err(Error::new(
                Code::Conflict,
                format!("A project can have {MOST_WEBHOOKS} webhooks. Delete one."),
            ));
        }
        let url = parse_url("url", &request.url)?;
        self.check_address(&url)?;
        let events = request.events.unwrap_or(vec![Event::JobEnded, Event::ScheduleFailed, Event::ResultChanged]);
        if events.is_empty() {
            return Err(Error::parameter("events", "choose one or more."));
        }
        let (id, secret, created_at) = (Uuid::now_v7(), webhook::new_secret(), chrono::Utc::now());
        let sealed = self.outside().vault.seal(&secret, &place(id))?;
        let made = Webhook { id, project, url, events, disabled: false, created_at, secret: Some(secret), sealed };
        self.store.add_webhook(&made).await.map(|()| made)
    }

    /// Only for owners, since an address can itself be a secret.
    pub async fn webhooks(&self, user: &User, project: Option<Uuid>) -> Result<Vec<Webhook>> {
        let project = project.unwrap_or(user.project);
        self.authorize(user, project, Role::Owner, "project").await?;
        self.store.webhooks(project).await
    }

    pub async fn webhook(&self, user: &User, id: Uuid) -> Result<Webhook> {
        let found = self.store.webhook(id).await?.ok_or_else(|| not_found("webhook"))?;
        self.authorize(user, found.project, Role::Owner, "webhook").await.map(|()| found)
    }

    pub async fn delete_webhook(&self, user: &User, id: Uuid) -> Result<()> {
        self.webhook(user, id).await?;
        self.store.delete_webhook(id).await
    }

    /// Queues a `webhook.test` message, and turns a disabled webhook on again.
    pub async fn test_webhook(&self, user: &User, id: Uuid) -> Result<()> {
        self.webhook(user, id).await?;
        self.store.set_webhook_disabled(id, false).await?;
        let mut transaction = self.store.begin().await?;
        transaction.add_delivery(id, "webhook.test", chrono::Utc::now(), &json!({"webhook": id})).await?;
        transaction.commit().await.inspect(|()| self.wake_errands())
    }

    pub async fn deliveries(
        &self,
        user: &User,
        id: Uuid,
        cursor: Option<Uuid>,
        limit: Option<usize>,
    ) -> Result<Page<Delivery>> {
        self.webhook(user, id).await?;
        self.store.deliveries(id, cursor, limit).await
    }

    /// Makes one attempt at a claimed delivery.
    pub async fn deliver(&self, mut delivery: Delivery) -> Result<()> {
        let Some(hook) = self.store.webhook(delivery.webhook).await? else { return Ok(()) };
        let (at, sent) = (chrono::Utc::now(), self.send(&hook, &delivery).await);
        let status = sent.as_ref().map_or_else(|failure| failure.status, |status| Some(*status));
        if status == Some(410) {
            self.store.set_webhook_disabled(hook.id, true).await?;
        }
        let pause = PAUSE_SECONDS.get(delivery.attempts.len()).filter(|_| !hook.disabled && status != Some(410));
        let pause = pause.map(|seconds| Duration::from_secs(*seconds).mul_f64(1.0 + 0.1 * rand::random::<f64>()));
        let (state, pause) = match (&sent, pause) {
            (Ok(_), _) => (DeliveryState::Delivered, Duration::ZERO),
            (Err(_), None) => (DeliveryState::Failed, Duration::ZERO),
            (Err(failure), Some(pause)) => match failure.retry {
                Retry::After(asked) => (DeliveryState::Pending, pause.max(asked)),
                _ => (DeliveryState::Pending, pause),
            },
        };
        delivery.state = state;
        delivery.attempts.push(DeliveryAttempt { at, status, error: sent.err().map(|failure| failure.error.detail) });
        self.store.settle_delivery(&delivery, pause).await
    }

    async fn send(&self, hook: &Webhook, delivery: &Delivery) -> Attempt<u16> {
        if hook.disabled {
            return Err(Error::new(Code::Conflict, "Not sent, as the receiver has said that it is gone.").into());
        }
        let secret = self.outside().vault.open(&hook.sealed, &place(hook.id))?;
        webhook::send(&self.outside().network, &hook.url, &secret, &delivery.id.to_string(), &delivery.body).await
    }
}
