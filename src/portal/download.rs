//! Fetching one file, checked as it arrives.

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures_util::stream::{self, BoxStream};
use reqwest::{Response, StatusCode};
use sha2::digest::DynDigest;

use super::checksum::finished;
use super::network::{Call, PATIENCE, broken, shown};
use super::{Attempt, Failure, Offered, Session, SourceFile};
use crate::error::{Code, Error, Result, quoted};

pub struct Fetched {
    /// All but its `sha256`.
    pub file: SourceFile,
    /// It ends in an error if the bytes are cut short ([`Code::PortalFailed`]) or are not those listed.
    pub bytes: BoxStream<'static, Result<Bytes>>,
}

struct Arriving {
    response: Response,
    offered: Offered,
    hasher: Option<Box<dyn DynDigest + Send>>,
    received: u64,
    /// The listed size, where the connection alone cannot show that it was cut.
    awaited: Option<u64>,
}

impl Session<'_> {
    /// One try. None if the server says that the file is still the `known` one.
    pub async fn fetch(&self, offered: &Offered, known: Option<&SourceFile>) -> Attempt<Option<Fetched>> {
        let known = known.filter(|_| offered.checksum.is_none() && offered.stamp.is_none());
        let call = Call::get(offered.url.clone());
        let call = match known {
            Some(SourceFile { etag: Some(etag), .. }) => call.header("if-none-match", etag),
            Some(SourceFile { last_modified: Some(time), .. }) => call.header("if-modified-since", time),
            _ => call,
        };
        let response = self.open(call, offered.is_hosted).await?;
        if response.status() == StatusCode::NOT_MODIFIED && known.is_some() {
            return Ok(None);
        }
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let time = |name| Some(DateTime::parse_from_rfc2822(&header(name)?).ok()?.timestamp());
        // A file that was written in this very second could change again under the same date.
        let has_settled = time("last-modified") < Some(time("date").unwrap_or(Utc::now().timestamp()));
        let file = SourceFile {
            name: offered.name.clone(),
            sha256: String::new(),
            checksum: offered.checksum.as_ref().map(ToString::to_string),
            stamp: offered.stamp.clone(),
            etag: header("etag"),
            last_modified: header("last-modified").filter(|_| has_settled),
        };
        let hasher = offered.checksum.as_ref().and_then(|checksum| checksum.hasher());
        let awaited = offered.size.filter(|_| response.content_length().is_none());
        let arriving = Arriving { response, offered: offered.clone(), hasher, received: 0, awaited };
        let next = async |mut arriving: Arriving| Ok(arriving.next().await?.map(|bytes| (bytes, arriving)));
        Ok(Some(Fetched { file, bytes: Box::pin(stream::try_unfold(arriving, next)) }))
    }
}

impl Arriving {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        let chunk = match tokio::time::timeout(PATIENCE, self.response.chunk()).await {
            Ok(chunk) => chunk.map_err(|error| self.cut(broken(self.response.url(), &error))),
            Err(elapsed) => Err(self.cut(broken(self.response.url(), &elapsed))),
        };
        let Some(chunk) = chunk? else { return self.verify().map(|()| None) };
        if self.received == 0 && self.hasher.is_none() && is_page(&chunk) {
            let detail = "this is a web page, not data. It may be a sign-in page, or a site that Scanlab does not know. \
                          Give the dataset's page at its portal, or the address that downloads the file";
            return Err(Error::file(&shown(self.response.url()), format!("{detail}.")));
        }
        self.received += chunk.len() as u64;
        self.hasher.iter_mut().for_each(|hasher| hasher.update(&chunk));
        Ok(Some(chunk))
    }

    fn verify(&mut self) -> Result<()> {
        if let Some(size) = self.awaited.filter(|size| self.received < *size) {
            return Err(self.cut(Failure::passing(format!("The portal lists {size} bytes."))));
        }
        match (self.hasher.take().map(finished), &self.offered.checksum) {
            (Some(sum), Some(listed)) if sum != listed.hex => Err(Error::file(
                &self.offered.name,
                format!(
                    "the download's checksum is {sum}, but the portal lists {listed}. Nothing was stored. \
                     If it happens again, tell the portal's administrator."
                ),
            )),
            _ => Ok(()),
        }
    }

    fn cut(&self, cause: Failure) -> Error {
        let (name, received) = (quoted(&self.offered.name), self.received);
        Error::new(
            Code::PortalFailed,
            format!("The download of {name} was cut after {received} bytes. {}", cause.error),
        )
    }
}

fn is_page(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&start[..start.len().min(1024)]).to_lowercase();
    ["<!doctype html", "<html"].iter().any(|tag| start.trim_start_matches('\u{feff}').trim_start().starts_with(tag))
}
