//! Figshare, and the institutions' portals that run on it.

use std::collections::HashSet;

use super::checksum::Checksum;
use super::record::check_listing;
use super::session::{asking, items, link, list, required, text, under};
use super::{Address, Attempt, Offered, Record, Session, Source};

/// The size of a page unless a larger one is granted.
const SMALLEST_PAGE: usize = 10;

pub(super) async fn record(session: &Session<'_>, address: &Address) -> Attempt<Record> {
    let Address { site, id, .. } = address;
    let mut article = match &address.version {
        Some(version) => under(site, &["v2", "articles", id, "versions", version]),
        None => under(site, &["v2", "articles", id]),
    };
    let found = match session.get(article.clone()).await {
        // Unpublished articles are only under their owner's account.
        Err(failure) if failure.status == Some(404) && address.version.is_none() && session.key.is_some() => {
            article = under(site, &["v2", "account", "articles", id]);
            session.get(article.clone()).await?
        }
        found => found?,
    };
    // The article's own list of files stops at ten.
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for page in 1.. {
        check_listing(page, seen.len())?;
        let url = asking(under(&article, &["files"]), &[("page", &page.to_string()), ("page_size", "1000")]);
        let (answer, before) = (session.get(url).await?, seen.len());
        for entry in list(&answer, "a list of files")? {
            let id = required(&entry["id"], "a file's id")?;
            if !seen.insert(id.clone()) || address.file.as_ref().is_some_and(|only| *only != id) {
                continue;
            }
            let name = required(&entry["name"], "a file's name")?;
            let url = link(site, &entry["download_url"], "a file's address")?;
            let checksum = entry["computed_md5"].as_str().and_then(|sum| Checksum::new("md5", sum));
            files.push(match entry["is_link_only"] == true {
                true => Offered::linked(name, url),
                false => Offered { stamp: Some(id), ..Offered::hosted(name, url, &entry["size"], checksum) },
            });
        }
        if seen.len() - before < SMALLEST_PAGE {
            break;
        }
    }
    let page = text(&found["url_public_html"]).or(text(&found["figshare_url"])).unwrap_or(article.into());
    let source = Source {
        doi: text(&found["doi"]),
        version: text(&found["version"]),
        licence: text(&found["license"]["name"]),
        ..Source::new(address, page, text(&found["title"]))
    };
    let authors: Vec<String> = items(&found["authors"]).filter_map(|author| text(&author["full_name"])).collect();
    Ok(Record { source: source.cited(text(&found["citation"]), &authors, text(&found["published_date"])), files })
}
