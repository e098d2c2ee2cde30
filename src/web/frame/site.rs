//! Where the pages are served, and what follows from that: links, cookies and whom to believe.

use std::net::IpAddr;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use cookie::{Cookie, SameSite};
use ipnet::IpNet;
use url::Url;

use crate::error::{Error, Result};
use crate::service::{SESSION_LIFE, Service};
use crate::web::people::{Provider, ProviderSettings};

#[derive(Clone, Default, clap::Args)]
#[group(id = "pages")]
pub struct Settings {
    /// Proxies whose X-Forwarded-For is believed, as addresses or networks
    #[arg(long, env = "SCANLAB_TRUSTED_PROXIES", value_name = "ADDRESS,…")]
    #[arg(value_delimiter = ',', value_parser = network)]
    trusted_proxies: Vec<IpNet>,
    #[command(flatten)]
    provider: ProviderSettings,
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    text.parse().or(text.parse::<IpAddr>().map(IpNet::from)).or(Err("write an address, or a network like 10.0.0.0/8"))
}

pub struct Site {
    pub service: Service,
    pub provider: Option<Provider>,
    public_url: Option<Url>,
    trusted_proxies: Vec<IpNet>,
}

impl Site {
    pub fn new(service: Service, Settings { trusted_proxies, provider }: Settings) -> Result<Self> {
        let public_url = Some(&service.settings().public_url).filter(|url| !url.is_empty()).map(|url| Url::parse(url));
        let public_url = public_url.transpose().map_err(|error| Error::parameter("--public-url", error))?;
        Ok(Self { service, provider: Provider::new(provider)?, public_url, trusted_proxies })
    }

    /// The path that a proxy serves us under. It has no final slash.
    pub fn prefix(&self) -> &str {
        self.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }

    /// What full links start with. It has no final slash.
    pub fn address(&self, headers: &HeaderMap) -> String {
        match self.public_url {
            Some(_) => self.service.settings().public_url.clone(),
            None => format!("http://{}", text(headers, "host").unwrap_or("localhost")),
        }
    }

    /// Browsers say where a request comes from, and no page can make them lie. Other clients hold no one else's cookie.
    pub fn is_cross_site(&self, headers: &HeaderMap) -> bool {
        if let Some(site) = text(headers, "sec-fetch-site") {
            return !matches!(site, "same-origin" | "none");
        }
        let ours = Url::parse(&self.address(headers)).ok().map(|url| url.origin());
        let theirs = text(headers, "origin").or(text(headers, "referer"));
        theirs.is_some_and(|theirs| Url::parse(theirs).map_or(true, |url| Some(url.origin()) != ours))
    }

    /// The nearest sender that is not a trusted proxy. Whatever stands before it in the header may be forged.
    pub fn client(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let hops = lines.flat_map(|line| line.to_str().unwrap_or_default().rsplit(','));
        let mut client = peer.to_canonical();
        for hop in hops {
            match hop.trim().parse::<IpAddr>() {
                Ok(hop) if self.trusted_proxies.iter().any(|proxy| proxy.contains(&client)) => client = hop,
                _ => break,
            }
        }
        client
    }

    pub fn cookie(&self, headers: &HeaderMap, name: &str) -> Option<String> {
        let (name, lines) = (self.cookie_name(name), headers.get_all(header::COOKIE).iter());
        let mut cookies =
            lines.flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes()))).flatten();
        cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
    }

    /// A life of zero removes the cookie.
    pub fn set_cookie(&self, name: &str, value: &str, life: Duration) -> (HeaderName, String) {
        let cookie = Cookie::build((self.cookie_name(name), value))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure())
            .max_age(cookie::time::Duration::seconds(life.as_secs() as i64));
        (header::SET_COOKIE, cookie.to_string())
    }

    pub fn session(&self, headers: &HeaderMap) -> Option<String> {
        self.cookie(headers, "session")
    }

    pub fn set_session(&self, secret: Option<&str>) -> [(HeaderName, String); 1] {
        [self.set_cookie("session", secret.unwrap_or_default(), secret.map_or(Duration::ZERO, |_| SESSION_LIFE))]
    }

    fn is_secure(&self) -> bool {
        self.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
    }

    /// The prefix keeps the institution's other hosts from setting our cookies.
    fn cookie_name(&self, name: &str) -> String {
        format!("{}scanlab_{name}", if self.is_secure() { "__Host-" } else { "" })
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
