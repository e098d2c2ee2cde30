//! Signed messages, by the Standard Webhooks specification.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use url::Url;

use super::network::{Call, broken};
use super::{Attempt, Failure, Network};
use crate::error::{Error, Result};

const PREFIX: &str = "whsec_";
pub const PATIENCE: Duration = Duration::from_secs(20);

pub fn new_secret() -> String {
    format!("{PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}

pub fn signature(secret: &str, id: &str, timestamp: i64, body: &str) -> Result<String> {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches(PREFIX)).map_err(Error::internal)?;
    let mut mac = Hmac::<Sha256>::new_from_slice(&key).map_err(Error::internal)?;
    mac.update(format!("{id}.{timestamp}.{body}").as_bytes());
    Ok(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
}

/// Returns the status of a success. Redirects are not followed, and the answer's body is never read.
pub async fn send(network: &Network, url: &Url, secret: &str, id: &str, body: &str) -> Attempt<u16> {
    let timestamp = chrono::Utc::now().timestamp();
    let call = Call::post(url.clone())
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp.to_string())
        .header("webhook-signature", signature(secret, id, timestamp, body)?)
        .bytes("application/json", body.to_owned());
    let response = tokio::time::timeout(PATIENCE, network.hop(&call, None)).await;
    let response = response.map_err(|elapsed| broken(url, &elapsed))??;
    match response.status() {
        status if status.is_success() => Ok(status.as_u16()),
        status => Err(Failure::of_status(status.as_u16(), response.headers(), format!("It answered {status}."))),
    }
}
