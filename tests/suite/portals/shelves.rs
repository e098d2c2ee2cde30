//! Portals that take deposits, written from their documentation. Like the real ones, they let duplicates be made.

use std::io::Read;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::KEY;
use super::mock::{Answer, Mock, Request};
use super::repository::md5;

#[derive(Debug, Clone, Default)]
pub struct Record {
    /// As it was sent.
    pub metadata: Value,
    pub files: Vec<Held>,
    pub published: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Held {
    pub name: String,
    pub bytes: Vec<u8>,
    checksum: Option<String>,
}

pub struct Shelves {
    pub site: Mock,
    records: Arc<Mutex<Vec<Record>>>,
}

impl Shelves {
    pub fn start() -> Self {
        let records = Arc::new(Mutex::new(Vec::new()));
        let own = records.clone();
        let site = Mock::start(move |request| {
            if ![request.header("x-dataverse-key"), request.header("authorization")]
                .iter()
                .any(|key| key.ends_with(KEY))
            {
                return Answer::json(403, json!({"message": "Permission denied."}));
            }
            let (segments, mut records) = (request.segments(), own.lock().unwrap());
            let found = match segments.iter().map(String::as_str).collect::<Vec<_>>()[1..] {
                ["3", "action", action] => {
                    ckan(&mut records, request, action).map(|result| json!({"success": true, "result": result}))
                }
                ref path @ ["records" | "user", ..] => invenio(&mut records, request, path),
                ref path => dataverse(&mut records, request, path).map(|data| json!({"status": "OK", "data": data})),
            };
            found.map_or(Answer::json(404, json!({"message": "Not found."})), |body| Answer::json(200, body))
        });
        Self { site, records }
    }

    pub fn records(&self) -> Vec<Record> {
        self.records.lock().unwrap().clone()
    }
}

fn create(records: &mut Vec<Record>, metadata: Value) -> usize {
    records.push(Record { metadata, ..Record::default() });
    records.len() - 1
}

fn listed(record: &Record, entry: impl Fn(usize, &Held) -> Value) -> Vec<Value> {
    record.files.iter().enumerate().map(|(at, file)| entry(at, file)).collect()
}

fn search(records: &[Record], request: &Request, hit: impl Fn(usize, String) -> Value) -> Vec<Value> {
    let texts = records.iter().map(|record| record.metadata.to_string()).enumerate();
    texts.filter(|(_, text)| text.contains(&request.query("q").unwrap())).map(|(id, text)| hit(id, text)).collect()
}

fn dataverse(records: &mut Vec<Record>, request: &Request, path: &[&str]) -> Option<Value> {
    let uploaded = || {
        assert_eq!(serde_json::from_slice::<Value>(&request.part("jsonData").1).unwrap()["tabIngest"], false);
        let (mut name, mut bytes) = request.part("file");
        if let Ok(mut zip) = zip::ZipArchive::new(std::io::Cursor::new(bytes.clone())) {
            let mut inner = zip.by_index(0).unwrap();
            (name, bytes) = (inner.name().unwrap().into(), Vec::new());
            inner.read_to_end(&mut bytes).unwrap();
        }
        Held { checksum: Some(md5(&bytes)), name, bytes }
    };
    let id = request.query("persistentId").map(|id| id.rsplit('/').next().unwrap().parse::<usize>().unwrap());
    Some(match *path {
        ["dataverses", "lab", "datasets"] => {
            json!({"persistentId": format!("doi:10.5072/{}", create(records, request.json()))})
        }
        ["search"] => {
            json!({"items": search(records, request, |id, text| json!({"global_id": format!("doi:10.5072/{id}"), "description": text}))})
        }
        ["files", file, "replace"] => {
            records.last_mut()?.files[file.parse::<usize>().ok()?] = uploaded();
            json!({})
        }
        ["datasets", _, "versions", _] if records[id?].published => {
            json!({"versionState": "RELEASED", "versionNumber": 1, "versionMinorNumber": 0})
        }
        ["datasets", _, "versions", _] => json!({"versionState": "DRAFT"}),
        ["datasets", _, "versions", version, "files"] if (version == ":draft") != records[id?].published => {
            json!(listed(&records[id?], |at, file| {
                json!({"label": file.name, "dataFile": {"id": at, "checksum": {"type": "MD5", "value": file.checksum}}})
            }))
        }
        ["datasets", _, "add"] => {
            records[id?].files.push(uploaded());
            json!({})
        }
        ["datasets", _, "locks"] => json!([]),
        ["datasets", _, "actions", ":publish"] => {
            records[id?].published = request.query("type")? == "major";
            json!({})
        }
        _ => return None,
    })
}

fn invenio(records: &mut Vec<Record>, request: &Request, path: &[&str]) -> Option<Value> {
    let (record, rest) = match path {
        ["records"] => return Some(json!({"id": create(records, request.json()).to_string()})),
        ["user", "records"] => {
            let hits =
                search(records, request, |id, text| json!({"id": id.to_string(), "metadata": {"description": text}}));
            return Some(json!({"hits": {"hits": hits}}));
        }
        [_, id, rest @ ..] => (records.get_mut(id.parse::<usize>().ok()?)?, rest),
        _ => return None,
    };
    let rest = if record.published { rest } else { rest.strip_prefix(&["draft"])? };
    let at = rest.get(1).and_then(|name| record.files.iter().position(|file| file.name == *name));
    match (request.method.as_str(), rest) {
        ("GET", []) => return Some(json!({"is_published": record.published})),
        ("GET", ["files"]) => {
            return Some(
                json!({"entries": listed(record, |_, file| json!({"key": file.name, "checksum": file.checksum}))}),
            );
        }
        ("POST", ["files"]) => {
            record.files.push(Held { name: request.json()[0]["key"].as_str()?.into(), ..Held::default() })
        }
        ("PUT", ["files", _, "content"]) => record.files[at?].bytes = request.body.clone(),
        ("POST", ["files", _, "commit"]) => {
            record.files[at?].checksum = Some(format!("md5:{}", md5(&record.files[at?].bytes)))
        }
        ("DELETE", ["files", _]) => drop(record.files.remove(at?)),
        ("POST", ["actions", "publish"]) => record.published = true,
        _ => return None,
    }
    Some(json!({}))
}

fn ckan(records: &mut Vec<Record>, request: &Request, action: &str) -> Option<Value> {
    let field = |name| String::from_utf8(request.part(name).1).unwrap();
    let uploaded = || Held { name: field("name"), bytes: request.part("upload").1, checksum: Some(field("hash")) };
    match action {
        "package_create" => {
            let id = create(records, request.json());
            records[id].published = request.json()["private"] != true;
            return Some(json!({"id": id.to_string()}));
        }
        "package_show" => {
            let wanted = request.query("id")?;
            let id = wanted.parse().ok().or(records.iter().position(|record| record.metadata["name"] == wanted))?;
            let resources = listed(
                &records[id],
                |at, file| json!({"id": at.to_string(), "name": file.name, "hash": file.checksum}),
            );
            return Some(
                json!({"id": id.to_string(), "name": records[id].metadata["name"], "private": !records[id].published, "resources": resources}),
            );
        }
        "resource_create" => records[field("package_id").parse::<usize>().ok()?].files.push(uploaded()),
        "resource_patch" => records.last_mut()?.files[field("id").parse::<usize>().ok()?] = uploaded(),
        "package_patch" => records.last_mut()?.published = request.json()["private"] == false,
        _ => return None,
    }
    Some(json!({}))
}
