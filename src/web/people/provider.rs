//! OpenID Connect: the authorization code flow, with PKCE.
//!
//! The ID token comes straight from the provider over TLS, which stands in for its signature (Core 1.0, 3.1.3.7).

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::{Host, Url, form_urlencoded};

use crate::error::{Code, Error, Result};
use crate::json::OneOrMany;
use crate::service::new_secret;
use crate::store::Identity;

const PATIENCE: Duration = Duration::from_secs(15);
const CLOCK_SKEW_SECONDS: f64 = 60.0;

#[derive(Clone, Default, clap::Args)]
pub struct ProviderSettings {
    /// The OpenID Connect provider that people may sign in through
    #[arg(long, env = "SCANLAB_OIDC_ISSUER", value_name = "URL", requires = "oidc_client_id")]
    oidc_issuer: Option<String>,
    /// This server's name at that provider
    #[arg(long, env = "SCANLAB_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// Its secret there, if it has one. Prefer the variable, which other users of the host cannot see
    #[arg(long, env = "SCANLAB_OIDC_CLIENT_SECRET", value_name = "SECRET", hide_env_values = true)]
    oidc_client_secret: Option<String>,
    /// What the sign-in button calls the provider
    #[arg(long, env = "SCANLAB_OIDC_NAME", value_name = "NAME", default_value = "your institution")]
    oidc_name: String,
}

pub struct Provider {
    pub name: String,
    issuer: String,
    client_id: String,
    client_secret: Option<String>,
    client: Client,
}

/// The secrets of one sign-in, which the browser keeps while it is at the provider.
#[derive(Serialize, Deserialize)]
pub struct Trip {
    pub state: String,
    nonce: String,
    verifier: String,
    callback: String,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
}

#[derive(Deserialize)]
struct Claims {
    iss: String,
    sub: String,
    aud: OneOrMany<String>,
    azp: Option<String>,
    exp: f64,
    nonce: String,
}

fn is_private_channel(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}

/// The cause names hosts and settings, so it goes to the log alone.
fn failure(cause: impl std::fmt::Debug) -> Error {
    tracing::warn!("Sign-in through OpenID Connect failed: {cause:?}");
    let detail = "Your institution's answer could not be used. Try again, or tell the administrator: the log says why.";
    Error::new(Code::Forbidden, detail)
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.send().await.map_err(failure)?;
    if !response.status().is_success() {
        return Err(failure((response.url().to_string(), response.status(), response.text().await.ok())));
    }
    response.json().await.map_err(failure)
}

impl Provider {
    pub fn new(settings: ProviderSettings) -> Result<Option<Self>> {
        let ProviderSettings { oidc_issuer, oidc_client_id, oidc_client_secret: client_secret, oidc_name } = settings;
        let Some((issuer, client_id)) = oidc_issuer.zip(oidc_client_id) else { return Ok(None) };
        if !Url::parse(&issuer).is_ok_and(|url| is_private_channel(&url)) {
            return Err(Error::parameter("--oidc-issuer", "write an address that starts with https://."));
        }
        // It fails only if it has been done already.
        #[expect(deprecated, reason = "sqlx brings ring already")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = Client::builder().timeout(PATIENCE).redirect(reqwest::redirect::Policy::none()).build();
        Ok(Some(Self { name: oidc_name, issuer, client_id, client_secret, client: client.map_err(Error::internal)? }))
    }

    /// Where to send the browser, which will come back to `callback`.
    pub async fn start(&self, callback: String) -> Result<(Url, Trip)> {
        let trip = Trip { state: new_secret(), nonce: new_secret(), verifier: new_secret(), callback };
        let mut url = self.discover().await?.authorization_endpoint;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("scope", "openid"),
            ("client_id", &self.client_id),
            ("redirect_uri", &trip.callback),
            ("state", &trip.state),
            ("nonce", &trip.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&trip.verifier))),
            ("code_challenge_method", "S256"),
        ]);
        Ok((url, trip))
    }

    pub async fn identify(&self, trip: &Trip, code: &str) -> Result<Identity> {
        let discovery = self.discover().await?;
        let Tokens { id_token } = answer(self.token_request(&discovery, trip, code)).await?;
        let payload = BASE64_URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1).unwrap_or_default()).map_err(failure)?;
        let claims: Claims = serde_json::from_slice(&payload).map_err(failure)?;
        let authorized = claims.azp.as_ref().map_or(claims.aud.as_slice().len() == 1, |azp| *azp == self.client_id);
        let checks = [
            ("iss", claims.iss == discovery.issuer),
            ("sub", !claims.sub.is_empty()),
            ("aud", claims.aud.as_slice().contains(&self.client_id) && authorized),
            ("exp", claims.exp + CLOCK_SKEW_SECONDS > chrono::Utc::now().timestamp() as f64),
            ("nonce", claims.nonce == trip.nonce),
        ];
        match checks.into_iter().find(|(_, holds)| !holds) {
            Some((claim, _)) => Err(failure(format_args!("the ID token's `{claim}` is wrong"))),
            None => Ok(Identity { issuer: claims.iss, subject: claims.sub }),
        }
    }

    fn token_request(&self, discovery: &Discovery, trip: &Trip, code: &str) -> RequestBuilder {
        let mut request = self.client.post(discovery.token_endpoint.clone());
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &trip.callback),
            ("code_verifier", &trip.verifier),
        ];
        let methods = discovery.token_endpoint_auth_methods_supported.as_ref();
        let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        match &self.client_secret {
            Some(secret) if methods.is_none_or(|methods| methods.iter().any(|own| own == "client_secret_basic")) => {
                request = request.basic_auth(encoded(&self.client_id), Some(encoded(secret)));
            }
            Some(secret) => form.extend([("client_id", self.client_id.as_str()), ("client_secret", secret)]),
            None => form.push(("client_id", &self.client_id)),
        }
        request.form(&form)
    }

    /// Asked each time, so that a provider that is down cannot keep the server from starting.
    async fn discover(&self) -> Result<Discovery> {
        let issuer = self.issuer.trim_end_matches('/');
        let found: Discovery = answer(self.client.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
        if found.issuer.trim_end_matches('/') != issuer {
            return Err(failure(format_args!("the provider calls itself {}", found.issuer)));
        }
        if !is_private_channel(&found.token_endpoint) || !is_private_channel(&found.authorization_endpoint) {
            return Err(failure("the provider's endpoints do not use TLS"));
        }
        Ok(found)
    }
}
