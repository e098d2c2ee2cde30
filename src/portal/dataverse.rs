//! Dataverse, through its native API.

use std::io::{Cursor, Write};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use url::Url;

use super::checksum::Checksum;
use super::deposit::{Held, Holding, Shelf};
use super::failure::optional;
use super::network::Call;
use super::record::check_listing;
use super::session::{asking, items, list, required, text, under};
use super::{Address, Attempt, Description, Failure, Offered, Parcel, Record, Retry, Session, Source};
use crate::error::{Error, Result};

fn dataset(site: &Url, id: &str, rest: &[&str]) -> Url {
    asking(under(site, &[&["api", "datasets", ":persistentId"], rest].concat()), &[("persistentId", id)])
}

fn page(site: &Url, id: &str) -> Url {
    asking(under(site, &["dataset.xhtml"]), &[("persistentId", id)])
}

async fn version(session: &Session<'_>, site: &Url, id: &str, name: &str) -> Attempt<Value> {
    let url = asking(dataset(site, id, &["versions", name]), &[("excludeFiles", "true")]);
    Ok(session.get(url).await?["data"].take())
}

/// None for a draft.
fn number(version: &Value) -> Option<String> {
    Some(format!("{}.{}", text(&version["versionNumber"])?, text(&version["versionMinorNumber"])?))
}

/// Each file with its id.
async fn files(session: &Session<'_>, site: &Url, id: &str, version: &Value) -> Attempt<Vec<(String, Offered)>> {
    let url = dataset(site, id, &["versions", number(version).as_deref().unwrap_or(":draft"), "files"]);
    let mut files = Vec::new();
    for pages in 0.. {
        check_listing(pages, files.len())?;
        let answer =
            session.get(asking(url.clone(), &[("limit", "1000"), ("offset", &files.len().to_string())])).await?;
        let entries = list(&answer["data"], "a list of files")?;
        for entry in entries {
            files.push(file(site, entry)?);
        }
        // Versions before 6.1 give no count, and send all at once.
        if entries.is_empty() || answer["totalCount"].as_u64().is_none_or(|total| files.len() as u64 >= total) {
            break;
        }
    }
    Ok(files)
}

/// Dataverse turns tables into a format of its own. Its checksum is that of the original, so that is what we ask for.
fn file(site: &Url, entry: &Value) -> Attempt<(String, Offered)> {
    let data = &entry["dataFile"];
    let id = required(&data["id"], "a file's id")?;
    let name =
        text(&data["originalFileName"]).or(text(&entry["label"])).or(text(&data["filename"])).unwrap_or(id.clone());
    let name = text(&entry["directoryLabel"]).map_or(name.clone(), |folder| format!("{folder}/{name}"));
    let checksum = match (data["checksum"]["type"].as_str(), data["checksum"]["value"].as_str()) {
        (Some(algorithm), Some(value)) => Checksum::new(algorithm, value),
        _ => data["md5"].as_str().and_then(|value| Checksum::new("md5", value)),
    };
    let url = asking(under(site, &["api", "access", "datafile", &id]), &[("format", "original")]);
    let offered = Offered::hosted(name, url, data.get("originalFileSize").unwrap_or(&data["filesize"]), checksum);
    Ok((id.clone(), Offered { stamp: Some(id), ..offered }))
}

pub(super) async fn record(session: &Session<'_>, address: &Address) -> Attempt<Record> {
    let Address { site, id, .. } = address;
    let found = match version(session, site, id, address.version.as_deref().unwrap_or(":latest-published")).await {
        // One that was never published has only its draft.
        Err(failure) if failure.status == Some(404) && address.version.is_none() && session.key.is_some() => {
            version(session, site, id, ":latest").await?
        }
        found => found?,
    };
    let fields = &found["metadataBlocks"]["citation"]["fields"];
    let field = |name: &str| items(fields).find(|field| field["typeName"] == name).map(|field| &field["value"]);
    let authors: Vec<String> =
        field("author").into_iter().flat_map(items).filter_map(|author| text(&author["authorName"]["value"])).collect();
    let source = Source {
        doi: id.strip_prefix("doi:").map(String::from),
        version: Some(number(&found).unwrap_or("draft".into())),
        licence: text(&found["license"]["name"]).or(text(&found["termsOfUse"])).or(text(&found["license"])),
        ..Source::new(address, page(site, id), field("title").and_then(text))
    };
    let date = text(&found["citationDate"]).or(text(&found["releaseTime"]));
    let files = files(session, site, id, &found).await?.into_iter().map(|(_, file)| file).collect();
    Ok(Record { source: source.cited(text(&found["citation"]), &authors, date), files })
}

pub(super) struct Deposits<'a> {
    pub session: &'a Session<'a>,
    pub site: &'a Url,
}

impl Shelf for Deposits<'_> {
    fn find<'a>(&'a self, mark: &'a str) -> BoxFuture<'a, Attempt<Option<String>>> {
        Box::pin(async move {
            let url = asking(under(self.site, &["api", "search"]), &[("q", mark), ("type", "dataset")]);
            let answer = self.session.get(url).await?;
            let is_ours = |item: &&Value| item["description"].as_str().is_some_and(|text| text.contains(mark));
            Ok(items(&answer["data"]["items"]).find(is_ours).and_then(|item| text(&item["global_id"])))
        })
    }

    fn create<'a>(&'a self, description: &'a Description) -> BoxFuture<'a, Attempt<String>> {
        Box::pin(async move {
            let one = |name: &str, value: &str| json!({"typeName": name, "typeClass": "primitive", "multiple": false, "value": value});
            let many = |name: &str, part: &str, values: &[String]| {
                let values: Vec<Value> = values.iter().map(|value| json!({part: one(part, value)})).collect();
                json!({"typeName": name, "typeClass": "compound", "multiple": true, "value": values})
            };
            let mut version = json!({"metadataBlocks": {"citation": {"displayName": "Citation Metadata", "fields": [
                one("title", &description.title),
                many("author", "authorName", &description.authors),
                many("datasetContact", "datasetContactEmail", description.contact_email.as_slice()),
                many("dsDescription", "dsDescriptionValue", &[description.html()]),
                {"typeName": "subject", "typeClass": "controlledVocabulary", "multiple": true, "value": ["Other"]},
            ]}}});
            if let Some((name, uri)) = description.licence.map(|licence| licence.name_and_url()) {
                version["license"] = json!({"name": name, "uri": uri});
            }
            let collection = description.collection.as_deref().unwrap_or(":root");
            let call = Call::post(under(self.site, &["api", "dataverses", collection, "datasets"]));
            let answer = self.session.json(call.json(&json!({"datasetVersion": version}))).await?;
            required(&answer["data"]["persistentId"], "the new dataset's identifier")
        })
    }

    fn holding<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Attempt<Option<Holding>>> {
        Box::pin(async move {
            let Some(found) = optional(version(self.session, self.site, id, ":latest").await)? else { return Ok(None) };
            let files = files(self.session, self.site, id, &found).await?.into_iter();
            Ok(Some(Holding {
                url: page(self.site, id).into(),
                doi: id.strip_prefix("doi:").map(String::from),
                published: found["versionState"] == "RELEASED",
                files: files.map(|(id, file)| Held { name: file.name, id, checksum: file.checksum }).collect(),
            }))
        })
    }

    fn put<'a>(&'a self, id: &'a str, parcel: &'a Parcel, over: Option<&'a Held>) -> BoxFuture<'a, Attempt<()>> {
        Box::pin(async move {
            let url = match over {
                Some(held) => under(self.site, &["api", "files", &held.id, "replace"]),
                None => dataset(self.site, id, &["add"]),
            };
            let bytes = if parcel.name.ends_with(".zip") { wrapped(parcel)?.into() } else { parcel.bytes.clone() };
            let settings = json!({"tabIngest": false, "forceReplace": true}).to_string();
            let call = Call::post(url).form(vec![("jsonData", settings)], "file", &parcel.name, bytes);
            self.session.json(call).await.map(drop)
        })
    }

    fn publish<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Attempt<()>> {
        Box::pin(async move {
            if items(&self.session.get(dataset(self.site, id, &["locks"])).await?["data"]).next().is_some() {
                let locked = Failure::lasting("The dataset is locked at the portal, for processing or for review.");
                return Err(Failure { retry: Retry::After(std::time::Duration::from_secs(30)), ..locked });
            }
            let url = asking(dataset(self.site, id, &["actions", ":publish"]), &[("type", "major")]);
            self.session.json(Call::post(url)).await.map(drop)
        })
    }
}

/// Dataverse unpacks a zip once, so one inside another arrives whole.
fn wrapped(parcel: &Parcel) -> Result<Vec<u8>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file(&parcel.name, stored).map_err(Error::internal)?;
    zip.write_all(&parcel.bytes)?;
    Ok(zip.finish().map_err(Error::internal)?.into_inner())
}
