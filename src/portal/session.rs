//! Talking to one portal, with the project's key for it if there is one.

use itertools::Itertools;
use reqwest::header::HeaderValue;
use reqwest::{Method, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::network::{Call, PATIENCE, broken, shown};
use super::{Attempt, Failure, Network, Portal, Retry, Tries};

const MOST_JSON: usize = 32 << 20;

/// It has no `Debug`, so that it cannot be logged.
pub struct Key {
    pub portal: Portal,
    pub site: Url,
    pub secret: String,
}

impl Key {
    /// The key's own origin, and for OSF and Figshare the hosts of theirs that serve private files.
    pub fn is_for(&self, url: &Url) -> bool {
        let host = url.host_str().filter(|_| url.scheme() == "https" && url.port().is_none()).unwrap_or_default();
        let is_sibling = match self.site.host_str() {
            Some("api.osf.io") => host == "osf.io" || (host.starts_with("files.") && host.ends_with(".osf.io")),
            Some("api.figshare.com") => host == "ndownloader.figshare.com",
            _ => false,
        };
        is_sibling || url.origin() == self.site.origin()
    }

    pub(super) fn header_for(&self, url: &Url) -> Option<(&'static str, HeaderValue)> {
        let (name, scheme) = match self.portal {
            Portal::Dataverse => ("x-dataverse-key", ""),
            Portal::Ckan => ("authorization", ""),
            Portal::Figshare => ("authorization", "token "),
            Portal::Zenodo | Portal::Osf | Portal::Web => ("authorization", "Bearer "),
        };
        let mut value = HeaderValue::from_str(&format!("{scheme}{}", self.secret)).ok()?;
        value.set_sensitive(true);
        self.is_for(url).then_some((name, value))
    }
}

pub struct Session<'a> {
    pub network: &'a Network,
    pub key: Option<Key>,
}

impl Session<'_> {
    pub(super) async fn get(&self, url: Url) -> Attempt<Value> {
        self.json(Call::get(url)).await
    }

    /// Tries again where that is safe: a POST only if the portal said that it was too busy to look at it.
    pub(super) async fn json(&self, call: Call) -> Attempt<Value> {
        let mut tries = Tries::default();
        loop {
            match self.json_once(call.clone()).await {
                Err(failure) if call.method != Method::POST || failure.status == Some(429) => {
                    tries.pause(failure).await?
                }
                answer => return answer,
            }
        }
    }

    /// Fails unless the answer is a success or "not modified".
    pub(super) async fn open(&self, call: Call, with_key: bool) -> Attempt<Response> {
        let response = self.network.send(call, self.key.as_ref().filter(|_| with_key)).await?;
        match response.status() {
            status if status.is_success() || status == StatusCode::NOT_MODIFIED => Ok(response),
            _ => Err(self.refusal(response).await),
        }
    }

    async fn json_once(&self, call: Call) -> Attempt<Value> {
        let response = self.open(call, true).await?;
        let (url, body) = (shown(response.url()), read(response).await?);
        if body.is_empty() {
            return Ok(Value::Null);
        }
        let cure = "Check that the address is a portal's. If it is a file's own, import it with `as_file`.";
        let value: Value = serde_json::from_slice(&body)
            .map_err(|_| Failure::lasting(format!("{url} did not answer as a portal's API does. {cure}")))?;
        if value["success"] == false || value["status"] == "ERROR" {
            return Err(Failure::lasting(format!("{url} refused: {}", self.message(&body))));
        }
        Ok(value)
    }

    pub(super) async fn refusal(&self, response: Response) -> Failure {
        let (url, status, headers) = (shown(response.url()), response.status(), response.headers().clone());
        let message = self.message(&read(response).await.unwrap_or_default());
        let cure = match (status.as_u16(), &self.key) {
            (401 | 403, Some(_)) => " Check that the project's key for this portal is still valid and may do this.",
            (401 | 403, None) => " If the data is restricted, give the project a key for this portal.",
            (404, _) => " Check the address. Unpublished data needs a key for the portal.",
            (429, _) => " The portal limits how often it is asked. Try again later; a key often raises the limit.",
            (500.., _) => " The portal seems to be down. Try again later.",
            (300..=399, _) => " The portal seems to have moved: store its key under its new address.",
            _ => "",
        };
        let said = if message.is_empty() { String::new() } else { format!(": {}", message.trim_end_matches('.')) };
        let failure = Failure::of_status(status.as_u16(), &headers, format!("{url} answered {status}{said}.{cure}"));
        if let Retry::After(pause) = failure.retry {
            tracing::info!(url, seconds = pause.as_secs(), "A portal asks us to wait");
        }
        failure
    }

    /// The portal's own words. Dataverse quotes a key that it rejects, so that is taken out.
    fn message(&self, body: &[u8]) -> String {
        let text = String::from_utf8_lossy(body);
        let text = match serde_json::from_str::<Value>(&text) {
            Ok(Value::String(text)) => text,
            Ok(value) => ["message", "error", "errors"].iter().flat_map(|field| words(&value[field])).join("; "),
            Err(_) if text.trim_start().starts_with('<') => String::new(),
            Err(_) => text.into(),
        };
        let text = self.key.iter().fold(text, |text, key| text.replace(&key.secret, "[key]"));
        text.split_whitespace().join(" ").chars().take(400).collect()
    }
}

/// The texts in an error body, however they are nested. One that is about a field follows the field's name.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::Object(fields) => {
            let named = |(name, value): (&String, &Value)| match name.as_str() {
                "message" | "messages" | "detail" | "field" | "__type" => words(value),
                _ => words(value).into_iter().map(|text| format!("{name}: {text}")).collect(),
            };
            fields.iter().flat_map(named).collect()
        }
        _ => Vec::new(),
    }
}

async fn read(mut response: Response) -> Attempt<Vec<u8>> {
    let (url, mut body) = (response.url().clone(), Vec::new());
    let whole = async {
        while let Some(chunk) = response.chunk().await.map_err(|error| broken(&url, &error))? {
            if body.len() + chunk.len() > MOST_JSON {
                return Err(Failure::lasting(format!("The answer of {} is past the limit of 32 MiB.", shown(&url))));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    };
    tokio::time::timeout(PATIENCE, whole).await.map_err(|elapsed| broken(&url, &elapsed))?
}

/// `site` with more segments, each percent-encoded.
pub(super) fn under(site: &Url, segments: &[&str]) -> Url {
    let mut url = site.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub(super) fn asking(mut url: Url, pairs: &[(&str, &str)]) -> Url {
    url.query_pairs_mut().extend_pairs(pairs);
    url
}

/// A string or a number from a portal, on one line and of a length fit to keep.
pub(super) fn text(value: &Value) -> Option<String> {
    let whole = value.as_str().map(String::from).or(value.as_number().map(ToString::to_string))?;
    let line: String = whole.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).take(4000).collect();
    Some(line).filter(|line| !line.is_empty())
}

pub(super) fn required(value: &Value, what: &str) -> Attempt<String> {
    text(value).ok_or_else(|| lacking(what))
}

/// A list that must be there: taking its absence for "no files" would drop data.
pub(super) fn list<'a>(value: &'a Value, what: &str) -> Attempt<&'a [Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| lacking(what))
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn link(site: &Url, value: &Value, what: &str) -> Attempt<Url> {
    site.join(&required(value, what)?).map_err(|_| lacking(what))
}

fn lacking(what: &str) -> Failure {
    Failure::lasting(format!("The portal's answer lacks {what}. Check that the address is that of a dataset."))
}
