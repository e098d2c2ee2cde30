//! From what a user pastes to a portal and a record there.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::network::{Call, MOST_HOPS, too_many_hops};
use super::session::under;
use super::{Attempt, Failure, Network, Portal, Session, Tries};
use crate::error::{Error, Result, quoted};

const OSF: &str = "https://api.osf.io/";
const FIGSHARE: &str = "https://api.figshare.com/";
const LONGEST: usize = 4000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = PortalAddress)]
pub struct Address {
    pub portal: Portal,
    /// Where the portal's API is, or a plain file's address.
    #[schema(value_type = String)]
    pub site: Url,
    /// The record, as the portal names it.
    pub id: String,
    /// The version that the address names. Without one, the latest.
    pub version: Option<String>,
    /// The one file that the address names.
    pub file: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Located {
    At(Address),
    /// A resolver knows where it is.
    Doi(String),
    Handle(String),
}

fn constant(url: &str) -> Url {
    Url::parse(url).expect("it is an address")
}

/// Takes an address as people paste it: in brackets or quotes, or without its scheme.
pub fn parse_url(parameter: &str, text: &str) -> Result<Url> {
    let text = unwrapped(text);
    let has_scheme = text.contains("://") || text.starts_with("file:");
    let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    let is_plausible = |url: &Url| has_scheme || url.host_str().is_some_and(|host| host.contains('.'));
    url.ok().filter(is_plausible).filter(|_| text.len() <= LONGEST).ok_or_else(|| {
        Error::parameter(parameter, format!("{} is not an address. Write one that starts https://.", quoted(text)))
    })
}

fn unwrapped(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "<>\"'“”‘’\u{200b}\u{feff}".contains(c))
}

/// Where a portal's API is, from the address of its home page.
pub fn site_of(portal: Portal, text: &str) -> Result<Url> {
    let url = parse_url("url", text)?;
    match (portal, url.host_str().unwrap_or_default()) {
        (Portal::Web, _) => return Err(Error::parameter("portal", "a plain address takes no key.")),
        (Portal::Osf, "osf.io" | "www.osf.io" | "api.osf.io") => return Ok(constant(OSF)),
        (Portal::Figshare, host) if host == "figshare.com" || host.ends_with(".figshare.com") => {
            return Ok(constant(FIGSHARE));
        }
        _ => {}
    }
    // People paste whichever page they are on. What comes before the portal's own paths is its prefix.
    const OWN: &str = "api v2 dataset dataverse organization user records record me account uploads communities";
    let is_own = |segment: &&str| OWN.split(' ').any(|own| own == *segment) || segment.ends_with(".xhtml");
    let prefix: Vec<&str> =
        url.path().split('/').filter(|part| !part.is_empty()).take_while(|part| !is_own(part)).collect();
    Ok(with_path(&url, &prefix))
}

fn with_path(url: &Url, segments: &[&str]) -> Url {
    let mut site = url.clone();
    site.set_path(&segments.iter().map(|segment| format!("/{segment}")).chain(["/".into()]).collect::<String>());
    site.set_query(None);
    site.set_fragment(None);
    site
}

pub(super) fn decoded(segment: &str) -> String {
    percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into()
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_slug(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

impl Located {
    /// Reads a DOI, a portal's page or a file's address. It makes no request.
    pub fn parse(text: &str) -> Result<Self> {
        let text = unwrapped(text);
        let after = |prefix: &str| text.get(..prefix.len()).filter(|own| own.eq_ignore_ascii_case(prefix));
        let rest = |prefix: &str| after(prefix).map(|own| text[own.len()..].trim_start());
        if let Some(handle) = rest("hdl:") {
            return Ok(Self::Handle(handle.into()));
        }
        let bare = rest("doi:").or(rest("doi ")).unwrap_or(text);
        if bare.strip_prefix("10.").and_then(|rest| rest.split_once('/')).is_some_and(|(number, _)| is_number(number)) {
            return Ok(Self::of_doi(bare));
        }
        let url = parse_url("url", text).map_err(|_| {
            let cure = "Give a DOI such as 10.5281/zenodo.1234, a dataset's page, or a file's https:// address.";
            Error::parameter("url", format!("{} is not a DOI or an address. {cure}", quoted(text)))
        })?;
        let path = decoded(url.path().trim_start_matches('/'));
        Ok(match url.host_str() {
            Some("doi.org" | "dx.doi.org" | "www.doi.org") => Self::of_doi(&path),
            Some("hdl.handle.net") => Self::Handle(path),
            _ => Self::At(Address::of_page(&url).unwrap_or_else(|| Address::of_file(url))),
        })
    }

    fn of_doi(doi: &str) -> Self {
        // A DOI that is copied from a reference list brings its full stop along.
        let doi = doi.trim_end_matches(['.', ',', ';', '/']);
        let lower = doi.to_lowercase();
        let number = |prefix| lower.strip_prefix(prefix).filter(|id: &&str| is_number(id));
        let zenodo = |site, id: &str| Address { version: Some(id.into()), ..Address::new(Portal::Zenodo, site, id) };
        if let Some(id) = number("10.5281/zenodo.") {
            return Self::At(zenodo(constant("https://zenodo.org/"), id));
        }
        if let Some(id) = number("10.5072/zenodo.") {
            return Self::At(zenodo(constant("https://sandbox.zenodo.org/"), id));
        }
        if let Some(guid) = lower.strip_prefix("10.17605/osf.io/").filter(|guid| is_slug(guid)) {
            return Self::At(Address::new(Portal::Osf, constant(OSF), &format!("guids/{guid}")));
        }
        let article = lower.strip_prefix("10.6084/m9.figshare.").unwrap_or_default();
        match article.split_once(".v").map_or((article, None), |(id, version)| (id, Some(version.into()))) {
            (id, version) if is_number(id) => {
                Self::At(Address { version, ..Address::new(Portal::Figshare, constant(FIGSHARE), id) })
            }
            _ => Self::Doi(doi.into()),
        }
    }
}

impl Address {
    fn new(portal: Portal, site: Url, id: &str) -> Self {
        Self { portal, site, id: id.into(), version: None, file: None }
    }

    pub fn of_file(mut url: Url) -> Self {
        url.set_fragment(None);
        Self::new(Portal::Web, url, "")
    }

    /// The same record at whatever version is the newest. A Dataverse draft stays followed once it is published.
    pub fn latest(&self) -> Self {
        let version = self.version.as_deref().filter(|version| version.starts_with(':')).map(|_| ":latest".into());
        Self { version, ..self.clone() }
    }

    /// Portals are known by the shape of their paths, since anyone can host most of them.
    pub(super) fn of_page(url: &Url) -> Option<Self> {
        let segments: Vec<&str> = url.path_segments()?.filter(|segment| !segment.is_empty()).collect();
        if matches!(url.host_str(), Some("osf.io" | "www.osf.io")) {
            let id = match segments[..] {
                [_, "files", "osfstorage", file] => format!("files/{file}"),
                ["download", id, ..] if id.len() > 12 => format!("files/{id}"),
                ["download", guid, ..] | [guid, ..] => format!("guids/{}", guid.to_lowercase()),
                [] => return None,
            };
            return Some(Self::new(Portal::Osf, constant(OSF), &id));
        }
        (0..segments.len()).find_map(|start| Self::of_path(url, with_path(url, &segments[..start]), &segments[start..]))
    }

    fn of_path(url: &Url, site: Url, path: &[&str]) -> Option<Self> {
        let asked = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
        let is_record = |id: &str| is_number(id) || (id.len() == 11 && id.as_bytes()[5] == b'-' && is_slug(id));
        Some(match *path {
            ["dataset.xhtml" | "citation"] => {
                let version = asked("version").filter(|version| !version.is_empty());
                let version = version.map(|version| if version == "DRAFT" { ":latest".into() } else { version });
                Self { version, ..Self::new(Portal::Dataverse, site, &asked("persistentId")?) }
            }
            ["api", "records", id, ref rest @ ..] | ["records" | "record", id, ref rest @ ..] if is_record(id) => {
                let file = rest.get(1).filter(|_| rest[0] == "files").map(|name| decoded(name));
                let version = (rest.last() != Some(&"latest")).then(|| id.into());
                Self { version, file, ..Self::new(Portal::Zenodo, site, id) }
            }
            ["dataset", name] if is_slug(name) => Self::new(Portal::Ckan, site, name),
            ["dataset", name, "resource", resource, ..] if is_slug(name) => {
                Self { file: Some(resource.into()), ..Self::new(Portal::Ckan, site, name) }
            }
            ["v2", kind @ ("guids" | "nodes" | "registrations"), id] => {
                Self::new(Portal::Osf, site, &format!("{kind}/{id}"))
            }
            ["v2", "articles", id] if is_number(id) => Self::new(Portal::Figshare, site, id),
            ["v2", "articles", id, "versions", version] if is_number(id) => {
                Self { version: Some(version.into()), ..Self::new(Portal::Figshare, site, id) }
            }
            // Institutions have Figshare under their own names, and all share one API.
            ["articles", ref rest @ ..] if site.path() == "/" && url.scheme() == "https" && url.port().is_none() => {
                let (id, version) = match *rest {
                    [_, _, id, version] | [_, id, version]
                        if is_number(id) && is_number(version) && version.len() < 4 =>
                    {
                        (id, Some(version.into()))
                    }
                    [_, _, id] | [_, id] if is_number(id) => (id, None),
                    _ => return None,
                };
                Self { version, file: asked("file"), ..Self::new(Portal::Figshare, constant(FIGSHARE), id) }
            }
            _ => return None,
        })
    }
}

impl Network {
    /// Follows a DOI as far as the first address that is a portal's.
    pub async fn locate(&self, located: Located) -> Attempt<Address> {
        let (resolver, name) = match located {
            Located::At(address) => return Ok(address),
            Located::Doi(doi) => ("https://doi.org/", doi),
            Located::Handle(handle) => ("https://hdl.handle.net/", handle),
        };
        let resolver = self.route.doi_resolver.clone().unwrap_or_else(|| constant(resolver));
        let start = under(&resolver, &name.split('/').collect::<Vec<_>>());
        self.follow_to_record(start).await.map_err(|failure| {
            let detail = format!("{} could not be followed. {}", quoted(&name), failure.error.detail);
            Failure { error: Error::new(failure.error.code, detail), ..failure }
        })
    }

    pub(super) async fn follow_to_record(&self, mut url: Url) -> Attempt<Address> {
        let (mut tries, mut hops) = (Tries::default(), 0);
        while hops <= MOST_HOPS {
            match self.hop(&Call::get(url.clone()), None).await {
                Ok(response) if response.status().is_success() => return Ok(Address::of_file(url)),
                Ok(response) => match self.redirection(&response) {
                    Some(next) => match Address::of_page(&next) {
                        Some(address) => return Ok(address),
                        None => (url, hops) = (next, hops + 1),
                    },
                    None => tries.pause(Session { network: self, key: None }.refusal(response).await).await?,
                },
                Err(failure) => tries.pause(failure).await?,
            }
        }
        Err(too_many_hops(&url))
    }
}
