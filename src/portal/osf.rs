//! The Open Science Framework: the files that a project or registration keeps in OSF Storage.

use serde_json::Value;
use url::Url;

use super::checksum::Checksum;
use super::failure::optional;
use super::record::check_listing;
use super::session::{asking, link, list, required, text, under};
use super::{Address, Attempt, Offered, Record, Session, Source};

fn related<'a>(thing: &'a Value, name: &str) -> &'a Value {
    &thing["relationships"][name]["links"]["related"]["href"]
}

fn file(site: &Url, entry: &Value) -> Attempt<Offered> {
    let attributes = &entry["attributes"];
    let name = required(attributes.get("materialized_path").unwrap_or(&attributes["name"]), "a file's name")?;
    let hash = |algorithm| Checksum::new(algorithm, attributes["extra"]["hashes"][algorithm].as_str()?);
    let url = link(site, &entry["links"]["download"], "a file's address")?;
    let offered =
        Offered::hosted(name.trim_start_matches('/').into(), url, &attributes["size"], hash("sha256").or(hash("md5")));
    Ok(Offered {
        stamp: text(&attributes["current_version"]).map(|version| format!("{} {version}", entry["id"])),
        ..offered
    })
}

async fn walk(session: &Session<'_>, site: &Url, root: Url) -> Attempt<Vec<Offered>> {
    // Guests may ask only 100 times an hour, so pages are as large as OSF makes them.
    let large = |url| asking(url, &[("page[size]", "100")]);
    let (mut unread, mut files, mut pages) = (vec![large(root)], Vec::new(), 0);
    while let Some(url) = unread.pop() {
        check_listing(pages, files.len())?;
        let page = session.get(url).await?;
        pages += 1;
        for entry in list(&page["data"], "a list of files")? {
            match entry["attributes"]["kind"].as_str() {
                Some("folder") => unread.push(large(link(site, related(entry, "files"), "a folder's address")?)),
                _ => files.push(file(site, entry)?),
            }
        }
        unread.extend(link(site, &page["links"]["next"], "a next page").ok());
    }
    Ok(files)
}

pub(super) async fn record(session: &Session<'_>, address: &Address) -> Attempt<Record> {
    let site = &address.site;
    let follow = async |url: Option<Url>| match url {
        Some(url) => optional(session.get(url).await).map(|found| found.unwrap_or_default()["data"].take()),
        None => Ok(Value::Null),
    };
    let (kind, id) = address.id.split_once('/').unwrap_or_default();
    let thing = session.get(under(site, &["v2", kind, id, ""])).await?["data"].take();
    let (node, only) = if thing["type"] == "files" && thing["attributes"]["kind"] != "folder" {
        (follow(link(site, related(&thing, "target"), "a project").ok()).await?, Some(file(site, &thing)?))
    } else {
        (thing, None)
    };
    let own =
        |rest: &[&str]| Some(under(site, &[&["v2", node["type"].as_str()?, node["id"].as_str()?], rest].concat()));
    let files = match only {
        Some(file) => vec![file],
        None => {
            let folder = link(site, related(&node, "files"), "a list of files");
            let storage = own(&["files", "osfstorage", ""]).filter(|_| node["type"] != "files");
            walk(session, site, storage.map_or(folder, Ok)?).await?
        }
    };
    let licence = follow(link(site, related(&node, "license"), "a licence").ok()).await?;
    let citation = follow(own(&["citation", "apa", ""]).filter(|_| node["type"] != "files")).await?;
    let (attributes, page) = (&node["attributes"], text(&node["links"]["html"]).unwrap_or(site.to_string()));
    let source = Source {
        version: text(&attributes["date_modified"]),
        licence: text(&licence["attributes"]["name"]),
        ..Source::new(address, page, text(&attributes["title"]).or(text(&attributes["name"])))
    };
    Ok(Record {
        source: source.cited(text(&citation["attributes"]["citation"]), &[], text(&attributes["date_created"])),
        files,
    })
}
