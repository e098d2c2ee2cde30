//! A record at a portal, the choice among its files, and what a dataset remembers of it.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::address::decoded;
use super::checksum::Checksum;
use super::network::shown;
use super::{Address, Attempt, Failure, Portal};
use crate::error::{Error, Result, quoted, suggest};

const MOST_FILES: usize = 10_000;
const MOST_PAGES: usize = 1000;

/// Endings of papers, programs, media and formats that no reader takes.
const NOT_DATA: &str =
    "pdf doc docx odt rtf ppt pptx md rst tex bib html htm php aspx cff py ipynb r rmd qmd m js sh do sps
    yml yaml toml mp4 mov avi mkv wav mp3 svg eps rds rdata mat sav dta";
/// Beginnings of the names of notes about the data.
const NOTES: &str = "readme read_me licen codebook changelog citation requirements";

/// Where a dataset came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Source {
    pub address: Address,
    /// The record's page.
    pub url: String,
    pub doi: Option<String>,
    pub title: String,
    /// As the portal numbers or dates it.
    pub version: Option<String>,
    pub licence: Option<String>,
    pub citation: String,
    /// The names and patterns that chose the files. Empty for every data file.
    pub choice: Vec<String>,
    pub files: Vec<SourceFile>,
    /// The record's files that were not chosen.
    pub left_out: Vec<String>,
    pub retrieved_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SourceFile {
    pub name: String,
    pub sha256: String,
    /// The portal's own, which the download matched. Null where it publishes none.
    pub checksum: Option<String>,
    /// What the portal changes when it changes the file, where it has no checksum.
    pub stamp: Option<String>,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Record {
    /// With no files yet.
    pub source: Source,
    pub files: Vec<Offered>,
}

/// A file that a portal lists.
#[derive(Debug, Clone)]
pub struct Offered {
    /// With its folders.
    pub name: String,
    pub size: Option<u64>,
    pub(super) url: Url,
    pub(super) checksum: Option<Checksum>,
    pub(super) stamp: Option<String>,
    /// A link that someone typed into the portal could be to any page of it, so it never gets the key.
    pub(super) is_hosted: bool,
}

impl Offered {
    pub(super) fn hosted(name: String, url: Url, size: &serde_json::Value, checksum: Option<Checksum>) -> Self {
        Self { name, size: size.as_f64().map(|size| size as u64), url, checksum, stamp: None, is_hosted: true }
    }

    pub(super) fn linked(name: String, url: Url) -> Self {
        Self { name, size: None, url, checksum: None, stamp: None, is_hosted: false }
    }

    /// Whether it is taken when no files are named.
    pub fn looks_like_data(&self) -> bool {
        let name = self.name.rsplit('/').next().unwrap_or_default().to_lowercase();
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        // Portals list a project's home page beside its files.
        (self.is_hosted || !ending.is_empty())
            && !name.starts_with('.')
            && !NOT_DATA.split_whitespace().any(|other| other == ending)
            && !NOTES.split(' ').any(|start| name.starts_with(start))
    }

    /// Whether the listing alone shows that this is the file that was fetched as `known`.
    pub fn is_still(&self, known: &SourceFile) -> bool {
        match (&self.checksum, &self.stamp) {
            (Some(checksum), _) => known.checksum == Some(checksum.to_string()),
            (None, stamp) => stamp.is_some() && *stamp == known.stamp,
        }
    }
}

impl Source {
    /// Whether one of its files has these bytes.
    pub fn has(&self, sha256: &str) -> bool {
        self.files.iter().any(|file| file.sha256 == sha256)
    }

    pub(super) fn new(address: &Address, url: impl ToString, title: Option<String>) -> Self {
        Self {
            address: address.clone(),
            url: url.to_string(),
            doi: None,
            title: title.unwrap_or_else(|| address.id.clone()),
            version: None,
            licence: None,
            citation: String::new(),
            choice: Vec::new(),
            files: Vec::new(),
            left_out: Vec::new(),
            retrieved_at: Utc::now(),
        }
    }

    /// Takes the portal's `own` citation, or writes one in APA's form for data sets.
    pub(super) fn cited(self, own: Option<String>, authors: &[String], date: Option<String>) -> Self {
        let year: String = date.map_or("n.d.".into(), |date| date.chars().take(4).collect());
        let version = self.version.as_ref().map(|version| format!(" (Version {version})")).unwrap_or_default();
        let link = self.doi.as_ref().map_or(self.url.clone(), |doi| format!("https://doi.org/{doi}"));
        let written = match authors {
            [] => format!("{}{version} [Data set]. ({year}). {link}", self.title),
            _ => format!("{} ({year}). {}{version} [Data set]. {link}", authors.join("; "), self.title),
        };
        Self { citation: own.unwrap_or(written), ..self }
    }
}

pub(super) fn file_name(url: &Url) -> Option<String> {
    let name = decoded(url.path_segments()?.rfind(|segment| !segment.is_empty())?);
    Some(name.replace(char::is_control, " "))
}

/// Call it before each page of a listing.
pub(super) fn check_listing(pages: usize, files: usize) -> Attempt<()> {
    if pages < MOST_PAGES && files <= MOST_FILES {
        return Ok(());
    }
    let cure = "Deposit the files as a zip, or import one by its own address.";
    Err(Failure::lasting(format!("The record is past the limit of {MOST_FILES} files or {MOST_PAGES} pages. {cure}")))
}

impl Record {
    pub(super) fn of_one_file(address: &Address) -> Self {
        let name = file_name(&address.site).unwrap_or_else(|| "data".into());
        let source = Source::new(address, shown(&address.site), Some(name.clone())).cited(None, &[], None);
        Self { source, files: vec![Offered::linked(name, address.site.clone())] }
    }

    /// CKAN and Figshare let two files have one name. The later gets a folder, which keeps its ending.
    pub(super) fn with_distinct_names(mut self) -> Self {
        let mut taken = std::collections::HashSet::new();
        for file in &mut self.files {
            let names = std::iter::once(file.name.clone()).chain((2..).map(|copy| format!("{copy}/{}", file.name)));
            let free = names.into_iter().find(|name| !taken.contains(name)).unwrap_or_default();
            taken.insert(free.clone());
            file.name = free;
        }
        self
    }

    /// Keeps the files that `choice` names, or with no choice those that look like data.
    pub fn choose(mut self, choice: &[String]) -> Result<Self> {
        let names = || self.files.iter().map(|file| file.name.as_str());
        if self.files.is_empty() {
            let cure = "If they are restricted, give the project a key for this portal.";
            return Err(Error::parameter("url", format!("{} lists no files. {cure}", quoted(&self.source.title))));
        }
        if let Some(unmet) = choice.iter().find(|pattern| !names().any(|name| matches(pattern, name))) {
            let advice = suggest(unmet, names());
            return Err(Error::parameter("files", format!("the record has no file {}. {advice}", quoted(unmet))));
        }
        let is_only = self.source.address.file.is_some() || self.source.address.portal == Portal::Web;
        let is_chosen = |file: &Offered| match choice {
            [] => is_only || file.looks_like_data(),
            _ => choice.iter().any(|pattern| matches(pattern, &file.name)),
        };
        if !self.files.iter().any(is_chosen) {
            let advice = suggest("", names());
            return Err(Error::parameter("files", format!("none of the files looks like data. Name one. {advice}")));
        }
        let (chosen, others): (Vec<_>, Vec<_>) = self.files.into_iter().partition(is_chosen);
        self.source.left_out = others.into_iter().map(|file| file.name).sorted().collect();
        self.source.choice = choice.into();
        Ok(Self { source: self.source, files: chosen })
    }
}

/// `*` stands for any text, slashes included.
pub fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(last))
}
