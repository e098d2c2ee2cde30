//! One record, served as each portal's documentation says that it would be. Its files are on a second origin.

use std::sync::{Arc, Mutex};

use md5::Md5;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::mock::{Answer, Mock, Request};

/// Each kind of portal, and the path of the record there.
pub const PAGES: [(&str, &str); 5] = [
    ("dataverse", "dataset.xhtml?persistentId=doi:10.5072/FK2/STUDY"),
    ("zenodo", "records/1"),
    ("ckan", "dataset/study"),
    ("osf", "v2/guids/abcde/"),
    ("figshare", "v2/articles/7"),
];
const PAGE: usize = 10;

#[derive(Clone)]
struct Stored {
    /// New with each upload.
    id: usize,
    name: String,
    bytes: Vec<u8>,
}

#[derive(Clone, Default)]
struct Record {
    files: Vec<Stored>,
    version: usize,
}

pub struct Repository {
    pub site: Mock,
    pub storage: Mock,
    record: Arc<Mutex<Record>>,
}

impl Repository {
    pub fn holding(files: &[(&str, &[u8])]) -> Self {
        let record = Arc::new(Mutex::new(Record::default()));
        let (stored, listed) = (record.clone(), record.clone());
        let storage = Mock::start(move |request| {
            let record = stored.lock().unwrap();
            let file = record.files.iter().find(|file| request.segments()[1] == file.id.to_string());
            file.map_or(Answer::bytes(404, ""), |file| Answer::bytes(200, file.bytes.clone()))
        });
        let elsewhere = storage.clone();
        let site = Mock::start(move |request| listed.lock().unwrap().answer(request, &elsewhere));
        let repository = Self { site, storage, record };
        files.iter().for_each(|(name, bytes)| repository.put(name, bytes));
        repository
    }

    /// Publishes a version with this file added or replaced.
    pub fn put(&self, name: &str, bytes: &[u8]) {
        self.remove(name);
        let mut record = self.record.lock().unwrap();
        let id = record.version;
        record.files.push(Stored { id, name: name.into(), bytes: bytes.into() });
    }

    pub fn remove(&self, name: &str) {
        let mut record = self.record.lock().unwrap();
        record.files.retain(|file| file.name != name);
        record.version += 1;
    }

    pub fn version(&self) -> usize {
        self.record.lock().unwrap().version
    }

    pub fn mocks(&self) -> [&Mock; 2] {
        [&self.site, &self.storage]
    }

    pub fn downloads(&self) -> usize {
        self.storage.count("GET")
    }
}

pub fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

impl Record {
    fn page(&self, start: usize, entry: impl Fn(&Stored) -> Value) -> Vec<Value> {
        self.files.iter().skip(start).take(PAGE).map(entry).collect()
    }

    fn answer(&self, request: &Request, storage: &Mock) -> Answer {
        let (segments, here) = (request.segments(), |path: String| request.url.join(&path).unwrap().to_string());
        let (version, page) = (self.version, request.number("page").unwrap_or(1));
        let to_storage = |status, id: &dyn std::fmt::Display| {
            Answer::redirect(status, storage.url(&format!("blobs/{id}?signature=s3cret")))
        };
        let body = match segments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["api", "datasets", ":persistentId", "versions", _] => json!({"status": "OK", "data": {
                "versionNumber": version, "versionMinorNumber": 0, "releaseTime": "2026-03-01T10:00:00Z",
                "license": {"name": "CC0 1.0"},
                "metadataBlocks": {"citation": {"fields": [
                    {"typeName": "title", "value": "A study"},
                    {"typeName": "author", "value": [{"authorName": {"value": "The lab"}}]},
                ]}},
            }}),
            ["api", "datasets", ":persistentId", "versions", _, "files"] => {
                let files = self.page(request.number("offset").unwrap_or(0), |file| {
                    let (folder, name) =
                        file.name.rsplit_once('/').map_or((None, &*file.name), |(folder, name)| (Some(folder), name));
                    json!({"label": name.replace(".csv", ".tab"), "directoryLabel": folder, "dataFile": {
                        "id": file.id, "filesize": 1, "originalFileName": name, "originalFileSize": file.bytes.len(),
                        "checksum": {"type": "SHA-1", "value": hex::encode(sha1::Sha1::digest(&file.bytes))},
                    }})
                });
                json!({"status": "OK", "totalCount": self.files.len(), "data": files})
            }
            ["api", "access", "datafile", id] if request.query("format").as_deref() == Some("original") => {
                return to_storage(303, &id);
            }
            ["api", "records", _, "versions", "latest"] => {
                return Answer::redirect(302, format!("/api/records/{version}"));
            }
            ["api", "records", id] if request.header("accept") == "application/vnd.inveniordm.v1+json" => json!({
                "id": id, "pids": {"doi": {"identifier": format!("10.5072/study.{id}")}}, "versions": {"index": version},
                "metadata": {"title": "A study", "publication_date": "2026-03-01", "rights": [{"id": "cc0-1.0"}],
                    "creators": [{"person_or_org": {"name": "The lab"}}]},
            }),
            ["api", "records", _, "files"] => {
                let entry = |file: &Stored| json!({"key": file.name, "size": file.bytes.len(), "checksum": format!("md5:{}", md5(&file.bytes))});
                json!({"entries": self.files.iter().map(entry).collect::<Vec<_>>()})
            }
            ["api", "records", _, "files", name, "content"] => {
                return to_storage(302, &self.files.iter().find(|file| file.name == name).unwrap().id);
            }
            ["api", "3", "action", "package_show"] => {
                let resource = |file: &Stored| {
                    json!({"id": file.name, "name": file.name, "url_type": "upload", "hash": "whatever a client sent",
                        "url": here(format!("/download/{}/{}", file.id, file.name.to_lowercase())), "size": file.bytes.len(),
                        "last_modified": format!("2026-03-01T10:00:00.{:06}", file.id)})
                };
                json!({"success": true, "result": {"id": "study-id", "name": "study", "title": "A study", "author": "The lab",
                    "version": version.to_string(), "license_title": "CC0", "metadata_created": "2026-03-01T10:00:00",
                    "resources": self.files.iter().map(resource).collect::<Vec<_>>()}})
            }
            ["download", id, ..] => return to_storage(302, &id),
            ["v2", "guids", id] => return Answer::redirect(302, format!("/v2/nodes/{id}/")),
            ["v2", "nodes", id] => {
                json!({"data": {"id": id, "type": "nodes", "links": {"html": here(format!("/{id}/"))},
                "attributes": {"title": "A study", "date_modified": version.to_string()},
                "relationships": {"license": {"links": {"related": {"href": here("/v2/licenses/1/".into())}}}}}})
            }
            ["v2", "licenses", _] => json!({"data": {"attributes": {"name": "CC0 1.0 Universal"}}}),
            ["v2", "nodes", _, "citation", "apa"] => {
                json!({"data": {"attributes": {"citation": "The lab. (2026). A study."}}})
            }
            ["v2", "nodes", _, "files", "osfstorage"] => {
                json!({"links": {"next": null}, "data": [{"attributes": {"kind": "folder"},
                "relationships": {"files": {"links": {"related": {"href": here("folder/".into())}}}}}]})
            }
            ["v2", "nodes", _, "files", "osfstorage", "folder"] => {
                let files = self.page((page - 1) * PAGE, |file| {
                    json!({"id": file.name, "links": {"download": storage.url(&format!("blobs/{}", file.id))}, "attributes": {
                        "kind": "file", "materialized_path": format!("/{}", file.name), "size": file.bytes.len(),
                        "extra": {"hashes": {"sha256": hex::encode(Sha256::digest(&file.bytes)), "md5": md5(&file.bytes)}}}})
                });
                json!({"data": files, "links": {"next": (page * PAGE < self.files.len()).then(|| here(format!("?page={}", page + 1)))}})
            }
            ["v2", "articles", _] => json!({"title": "A study", "version": version, "license": {"name": "CC0"},
                "citation": "The lab (2026). A study. figshare. Dataset.", "files": []}),
            ["v2", "articles", _, "files"] => json!(self.page((page - 1) * PAGE, |file| {
                json!({"id": file.id, "name": file.name, "size": file.bytes.len(), "computed_md5": md5(&file.bytes),
                    "is_link_only": false, "download_url": storage.url(&format!("blobs/{}", file.id))})
            })),
            _ => return Answer::json(404, json!({"status": 404, "message": "There is no such record."})),
        };
        Answer::json(200, body)
    }
}
