//! The OpenAPI document, and the schemas of `GET /analyses`.

use std::collections::BTreeSet;

use scanlab::{analysis, api};
use serde_json::{Value, json};

use super::harness::Server;
use crate::common::read_json;

#[test]
fn the_committed_document_is_current() {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("openapi/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(&path, format!("{:#}\n", api::document())).unwrap();
    }
    let cure = "run UPDATE_OPENAPI=1 cargo test --release the_committed_document";
    assert!(read_json(&path) == api::document(), "openapi/openapi.json is out of date: {cure}");
}

/// Two types with one name would silently share a schema.
#[test]
fn each_schema_name_means_one_thing() {
    let document = api::document();
    for entry in analysis::ALL.iter() {
        for (name, schema) in entry.schemas().referred {
            assert_eq!(document["components"]["schemas"][&name], json!(schema), "two types are called {name}");
        }
    }
}

/// One of the forms of `Job.result` has just this result's fields.
pub fn assert_result_is_documented(job: &Value) {
    let document = api::document();
    let fields = |object: &Value| object.as_object().map(|object| object.keys().cloned().collect::<BTreeSet<_>>());
    let forms = document["components"]["schemas"]["Job"]["properties"]["result"]["anyOf"].as_array().unwrap();
    let mut schemas = forms.iter().filter_map(|form| document.pointer(&form["$ref"].as_str()?[1..]));
    assert!(schemas.any(|schema| fields(&schema["properties"]) == fields(&job["result"])), "{}", job["result"]);
}

fn assert_references_resolve(root: &Value, part: &Value) {
    if let Some(reference) = part["$ref"].as_str() {
        assert!(root.pointer(&reference[1..]).is_some(), "{reference} is missing");
    }
    let fields = part.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(part.as_array().into_iter().flatten()).for_each(|inner| assert_references_resolve(root, inner));
}

#[test]
fn the_served_schemas_are_whole_and_the_reference_needs_no_other_host() {
    let server = Server::on_sqlite();
    let stranger = server.with_token(None);
    let document = stranger.get("openapi.json").expect(200);
    assert_eq!(document, api::document());
    assert_references_resolve(&document, &document);
    let analyses = server.get("analyses").expect(200);
    assert_eq!(analyses["items"].as_array().unwrap().len(), analysis::ALL.len());
    for analysis in analyses["items"].as_array().unwrap() {
        assert_references_resolve(&analysis["params"], &analysis["params"]);
        for main in analysis["main_params"].as_array().unwrap() {
            let schema = &analysis["params"]["properties"][main.as_str().unwrap()];
            assert!(schema.is_object(), "{} has no parameter {main}", analysis["name"]);
        }
    }
    let (page, script) = (stranger.get("docs/").text(), stranger.get("docs/swagger-initializer.js").text());
    assert!(page.contains("swagger-ui-bundle.js") && script.contains("../openapi.json"));
    assert!(!page.contains("https:") && !script.contains("https:"));
    assert_eq!(["/healthz", "/readyz", "docs/swagger-ui-bundle.js"].map(|path| stranger.get(path).status), [200; 3]);
}
