//! Zenodo and other InvenioRDM sites.

use futures_util::future::BoxFuture;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::checksum::Checksum;
use super::deposit::{Held, Holding, Shelf};
use super::failure::optional;
use super::network::Call;
use super::session::{asking, items, list, required, text, under};
use super::{Address, Attempt, Description, Licence, Offered, Parcel, Portal, Record, Session, Source};

fn records(site: &Url, rest: &[&str]) -> Url {
    under(site, &[&["api", "records"], rest].concat())
}

/// Without it, Zenodo answers in its older layout.
fn in_rdm(call: Call) -> Call {
    call.header("accept", "application/vnd.inveniordm.v1+json")
}

fn doi(record: &Value) -> Option<String> {
    text(&record["pids"]["doi"]["identifier"])
}

fn checksum(entry: &Value) -> Option<Checksum> {
    entry["checksum"].as_str().and_then(Checksum::parse)
}

pub(super) async fn record(session: &Session<'_>, address: &Address) -> Attempt<Record> {
    let Address { site, id, .. } = address;
    let read = |id: &str| {
        let path: &[&str] = if address.version.is_some() { &[id] } else { &[id, "versions", "latest"] };
        session.json(in_rdm(Call::get(records(site, path))))
    };
    let found = match read(id).await {
        // The id that stands for all versions may be known only to the landing page, which redirects.
        Err(failure) if failure.status == Some(404) => {
            match session.network.follow_to_record(under(site, &["records", id])).await {
                Ok(landed) if landed.portal == Portal::Zenodo => read(&landed.id).await?,
                _ => return Err(failure),
            }
        }
        found => found?,
    };
    let (id, metadata) = (required(&found["id"], "the record's id")?, &found["metadata"]);
    let listing = session.get(records(site, &[&id, "files"])).await?;
    let mut files = Vec::new();
    for entry in list(&listing["entries"], "a list of files")? {
        let name = required(&entry["key"], "a file's name")?;
        let url = records(site, &[&id, "files", entry["key"].as_str().unwrap_or(&name), "content"]);
        if address.file.as_ref().is_none_or(|only| *only == name) {
            files.push(Offered::hosted(name, url, &entry["size"], checksum(entry)));
        }
    }
    let rights: Vec<String> =
        items(&metadata["rights"]).filter_map(|right| text(&right["id"]).or(text(&right["title"]["en"]))).collect();
    let source = Source {
        doi: doi(&found),
        version: text(&metadata["version"]).or(text(&found["versions"]["index"])),
        licence: (!rights.is_empty()).then(|| rights.join(", ")),
        ..Source::new(
            &Address { id: id.clone(), ..address.clone() },
            under(site, &["records", &id]),
            text(&metadata["title"]),
        )
    };
    let authors: Vec<String> =
        items(&metadata["creators"]).filter_map(|creator| text(&creator["person_or_org"]["name"])).collect();
    Ok(Record { source: source.cited(None, &authors, text(&metadata["publication_date"])), files })
}

pub(super) struct Deposits<'a> {
    pub session: &'a Session<'a>,
    pub site: &'a Url,
}

impl Shelf for Deposits<'_> {
    fn find<'a>(&'a self, mark: &'a str) -> BoxFuture<'a, Attempt<Option<String>>> {
        Box::pin(async move {
            let url = asking(under(self.site, &["api", "user", "records"]), &[("q", mark)]);
            let answer = self.session.json(in_rdm(Call::get(url))).await?;
            let is_ours =
                |hit: &&Value| hit["metadata"]["description"].as_str().is_some_and(|text| text.contains(mark));
            Ok(items(&answer["hits"]["hits"]).find(is_ours).and_then(|hit| text(&hit["id"])))
        })
    }

    fn create<'a>(&'a self, description: &'a Description) -> BoxFuture<'a, Attempt<String>> {
        Box::pin(async move {
            let creator = |name: &String| {
                let (family, given) = name.split_once(',').unwrap_or((name, ""));
                let mut person = json!({"type": "personal", "family_name": family.trim()});
                if !given.trim().is_empty() {
                    person["given_name"] = given.trim().into();
                }
                json!({"person_or_org": person})
            };
            let rights = description.licence.map(|licence| match licence {
                Licence::Attribution => json!({"id": "cc-by-4.0"}),
                Licence::PublicDomain => json!({"id": "cc0-1.0"}),
            });
            let host = self.site.host_str().unwrap_or_default();
            let draft = json!({
                "access": {"record": "public", "files": "public"},
                "files": {"enabled": true},
                "metadata": {
                    "title": description.title,
                    "description": description.html(),
                    "creators": description.authors.iter().map(creator).collect::<Vec<_>>(),
                    "publication_date": chrono::Utc::now().date_naive(),
                    "publisher": if host.ends_with("zenodo.org") { "Zenodo" } else { host },
                    "resource_type": {"id": "dataset"},
                    "rights": rights.as_slice(),
                },
            });
            let answer = self.session.json(in_rdm(Call::post(records(self.site, &[]))).json(&draft)).await?;
            required(&answer["id"], "the new record's id")
        })
    }

    fn holding<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Attempt<Option<Holding>>> {
        Box::pin(async move {
            for (path, page) in [(&[id, "draft"][..], "uploads"), (&[id], "records")] {
                let call = in_rdm(Call::get(records(self.site, path)));
                let found = match self.session.json(call).await {
                    Err(failure) if failure.status == Some(410) => None,
                    answer => optional(answer)?,
                };
                let Some(found) = found else { continue };
                let listing = self.session.get(records(self.site, &[path, &["files"]].concat())).await?;
                let held = |entry: &Value| {
                    let name = text(&entry["key"])?;
                    Some(Held { id: name.clone(), name, checksum: checksum(entry) })
                };
                return Ok(Some(Holding {
                    url: under(self.site, &[page, id]).into(),
                    doi: doi(&found),
                    published: found["is_published"] == true,
                    files: items(&listing["entries"]).filter_map(held).collect(),
                }));
            }
            Ok(None)
        })
    }

    fn put<'a>(&'a self, id: &'a str, parcel: &'a Parcel, over: Option<&'a Held>) -> BoxFuture<'a, Attempt<()>> {
        Box::pin(async move {
            let files = |rest: &[&str]| records(self.site, &[&[id, "draft", "files"], rest].concat());
            let name = parcel.name.as_str();
            if over.is_some() {
                optional(self.session.json(Call::new(Method::DELETE, files(&[name]))).await)?;
            }
            self.session.json(Call::post(files(&[])).json(&json!([{"key": name}]))).await?;
            let content = Call::new(Method::PUT, files(&[name, "content"]));
            self.session.json(content.bytes("application/octet-stream", parcel.bytes.clone())).await?;
            self.session.json(Call::post(files(&[name, "commit"]))).await.map(drop)
        })
    }

    fn publish<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Attempt<()>> {
        let call = Call::post(records(self.site, &[id, "draft", "actions", "publish"]));
        Box::pin(async move { self.session.json(call).await.map(drop) })
    }
}
