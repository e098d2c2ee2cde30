//! The one way out. Every hop is judged by the policy, and carries a key only if that key is for its origin.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::LOCATION;
use reqwest::multipart::{Form, Part};
use reqwest::{Client, Method, NoProxy, Proxy, Response, redirect};
use serde_json::Value;
use url::{Host, Url};

use super::policy::check_addresses;
use super::{Attempt, Failure, Key, Policy};
use crate::error::{Error, Result};

pub(super) const MOST_HOPS: usize = 10;
/// How long a server may be silent.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// For one file, in either direction.
const LONGEST_TRANSFER: Duration = Duration::from_hours(1);

/// What the administrator has said about the way out.
#[derive(Debug, Clone, Default)]
pub struct Route {
    pub policy: Policy,
    /// It may hold a user name and password.
    pub proxy: Option<Url>,
    /// The hosts that are reached without the proxy, as in `NO_PROXY`.
    pub no_proxy: Option<String>,
    /// In place of doi.org.
    pub doi_resolver: Option<Url>,
}

#[derive(Debug, Clone, Default)]
pub struct Network {
    pub(super) route: Route,
    /// Made on first use, as loading the system's certificates is slow. The second is for admitted hosts.
    clients: Arc<OnceLock<Result<[Client; 2]>>>,
}

/// A request that can be sent more than once.
#[derive(Clone)]
pub(super) struct Call {
    pub method: Method,
    pub url: Url,
    headers: Vec<(&'static str, String)>,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Empty,
    Bytes(Bytes),
    Form { fields: Vec<(&'static str, String)>, file_field: &'static str, name: String, bytes: Bytes },
}

impl Call {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: Vec::new(), body: Body::Empty }
    }

    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    pub fn post(url: Url) -> Self {
        Self::new(Method::POST, url)
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn bytes(self, media_type: &str, bytes: impl Into<Bytes>) -> Self {
        Self { body: Body::Bytes(bytes.into()), ..self }.header("content-type", media_type)
    }

    pub fn json(self, body: &Value) -> Self {
        self.bytes("application/json", body.to_string())
    }

    pub fn form(self, fields: Vec<(&'static str, String)>, file_field: &'static str, name: &str, bytes: Bytes) -> Self {
        Self { body: Body::Form { fields, file_field, name: name.into(), bytes }, ..self }
    }
}

impl Network {
    pub fn new(route: Route) -> Self {
        Self { route, clients: Arc::default() }
    }

    pub fn policy(&self) -> &Policy {
        &self.route.policy
    }

    /// Follows the redirects of a GET. Any status is an answer.
    pub(super) async fn send(&self, mut call: Call, key: Option<&Key>) -> Attempt<Response> {
        for _ in 0..=MOST_HOPS {
            let response = self.hop(&call, key).await?;
            match self.redirection(&response).filter(|_| call.method == Method::GET) {
                Some(next) => call.url = next,
                None => return Ok(response),
            }
        }
        Err(too_many_hops(&call.url))
    }

    pub(super) fn redirection(&self, response: &Response) -> Option<Url> {
        let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
        let mut next = response.url().join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
        // Old DOIs still point at the plain address of a site that has long had HTTPS.
        if next.scheme() == "http" && next.port().is_none() && !self.policy().admits(&next) {
            next.set_scheme("https").ok()?;
        }
        Some(next)
    }

    pub(super) async fn hop(&self, call: &Call, key: Option<&Key>) -> Attempt<Response> {
        let url = &call.url;
        self.policy().check(url)?;
        let admitted = self.policy().admits(url);
        // A proxy does its own resolving, which our resolver never sees.
        if let (Some(_), Some(Host::Domain(name)), false) = (&self.route.proxy, url.host(), admitted) {
            check_addresses(
                name,
                resolve(name).await.map_err(|error| broken(url, &error))?.iter().map(SocketAddr::ip),
            )?;
        }
        let clients = self.clients.get_or_init(|| Ok([self.client(true)?, self.client(false)?]));
        let client = &clients.as_ref().map_err(Error::clone)?[usize::from(admitted)];
        let request = client.request(call.method.clone(), url.clone());
        let mut request = call.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        if let Some((name, value)) = key.and_then(|key| key.header_for(url)) {
            request = request.header(name, value);
        }
        let (request, size) = match call.body.clone() {
            Body::Empty if call.method == Method::GET => (request, 0),
            Body::Empty => (request.header("content-length", "0"), 0),
            Body::Bytes(bytes) => (request.body(bytes.clone()), bytes.len()),
            Body::Form { fields, file_field, name, bytes } => {
                let (form, size) = (fields.into_iter().fold(Form::new(), |form, (k, v)| form.text(k, v)), bytes.len());
                let part = Part::stream_with_length(bytes, size as u64).file_name(name);
                (request.multipart(form.part(file_field, part)), size)
            }
        };
        let time_to_send = Duration::from_secs(size as u64 / 100_000);
        match tokio::time::timeout(PATIENCE + time_to_send, request.send()).await {
            Ok(sent) => sent.map_err(|error| broken(url, &error)),
            Err(elapsed) => Err(broken(url, &elapsed)),
        }
    }

    fn client(&self, guarded: bool) -> Result<Client> {
        // It fails only if a provider is installed already.
        #[expect(deprecated, reason = "the database driver uses ring, and a second provider doubles the C to build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let mut builder = Client::builder()
            .user_agent(concat!("Scanlab/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .timeout(LONGEST_TRANSFER)
            .no_proxy();
        if let Some(proxy) = self.route.proxy.clone() {
            let proxy = Proxy::all(proxy).map_err(|_| Error::internal("--proxy is not a proxy's address"))?;
            builder = builder.proxy(proxy.no_proxy(self.route.no_proxy.as_deref().and_then(NoProxy::from_string)));
        }
        if guarded {
            let proxy_host = self.route.proxy.as_ref().and_then(Url::host_str).map(String::from);
            builder = builder.dns_resolver(PublicOnly { proxy_host });
        }
        builder.build().map_err(|error| Error::internal(format!("Cannot set up HTTPS: {}", root_cause(&error))))
    }
}

/// The addresses that it judges are the very ones connected to, so a name cannot change its meaning in between.
struct PublicOnly {
    proxy_host: Option<String>,
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let is_proxy = self.proxy_host.as_deref() == Some(name.as_str());
        Box::pin(async move {
            let addresses = resolve(name.as_str()).await?;
            if !is_proxy {
                check_addresses(name.as_str(), addresses.iter().map(SocketAddr::ip))?;
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

async fn resolve(name: &str) -> std::io::Result<Vec<SocketAddr>> {
    Ok(tokio::net::lookup_host((name, 0)).await?.collect())
}

fn root_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a (dyn std::error::Error + 'static) {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error)
}

/// An address without its query, which can hold a signature or a private link's token.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub(super) fn broken(url: &Url, error: &(dyn std::error::Error + 'static)) -> Failure {
    let cause = root_cause(error);
    match cause.downcast_ref::<Error>() {
        Some(refusal) => refusal.clone().into(),
        None => Failure::passing(format!("The connection to {} failed: {cause}.", shown(url))),
    }
}

pub(super) fn too_many_hops(url: &Url) -> Failure {
    Failure::lasting(format!("{} still redirects after {MOST_HOPS} hops. Give the final address.", shown(url)))
}
