//! The OpenAPI document: what the routes declare, plus each analysis's schemas.

use std::sync::LazyLock;

use axum::Json;
use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::analysis::schema::{COMPONENTS, params};
use crate::analysis::{self, Schemas};
use crate::http::problem::{self, Problem};
use crate::portal::Deposited;
use crate::service::portals::NewDataset;

#[derive(OpenApi)]
#[openapi(
    info(title = "Scanlab", description = "Upload a file as your tracker wrote it, and get results fit for a paper."),
    components(schemas(Problem, NewDataset, Deposited)),
    tags(
        (name = "jobs", description = "Analyses, their results and their figures"),
        (name = "datasets", description = "Uploaded data, in versions that never change"),
        (name = "portals", description = "Importing from data portals, and depositing there"),
        (name = "schedules", description = "Analyses that repeat as their data grows"),
        (name = "webhooks", description = "Signed messages about jobs and schedules"),
        (name = "projects", description = "Who may see and change which datasets and jobs"),
        (name = "people", description = "Your account and tokens, and everyone's standing"),
        (name = "operations", description = "Workers, the queue and metrics"),
        (name = "health", description = "Probes, which need no token"),
    )
)]
struct Outline;

pub async fn serve() -> Json<&'static Value> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(document);
    Json(&DOCUMENT)
}

pub fn document() -> Value {
    let mut document = json!(Outline::openapi().merge_from(super::guarded().merge(super::open()).into_openapi()));
    document["security"] = json!([{"token": []}]);
    document["components"]["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    document["components"]["responses"]["Problem"] = json!({
        "description": "What went wrong, and the cure",
        "content": {problem::MEDIA_TYPE: {"schema": reference("Problem")}},
    });
    for operation in values(&mut document["paths"]).flat_map(values) {
        for status in ["4XX", "5XX"] {
            operation["responses"][status] = json!({"$ref": "#/components/responses/Problem"});
        }
    }
    add_analyses(&mut document["components"]["schemas"]);
    document
}

/// Gives `JobRequest` one form for each analysis, and `Job.result` one for each result.
fn add_analyses(schemas: &mut Value) {
    let (mut requests, mut results) = (Vec::new(), Vec::new());
    for entry in analysis::ALL.iter() {
        let Schemas { result, referred, .. } = entry.schemas();
        let (params_name, result_name) = (format!("{}_params", entry.name), format!("{}_result", entry.name));
        let mut request = schemas["JobRequest"].clone();
        request["title"] = entry.name.into();
        request["description"] = entry.summary.into();
        request["properties"]["analysis"] = json!({"type": "string", "enum": [entry.name]});
        request["properties"]["params"] = reference(&params_name);
        requests.push(request);
        results.push(reference(&result_name));
        for (name, schema) in referred.into_iter().chain([(result_name, result)]) {
            schemas[name] = json!(schema);
        }
        schemas[params_name] = params(entry);
    }
    results.extend([reference("NewDataset"), reference("Deposited"), json!({"type": "null"})]);
    schemas["JobRequest"] = json!({"oneOf": requests});
    schemas["Job"]["properties"]["result"] = json!({"anyOf": results});
    if let Some(schemas) = schemas.as_object_mut() {
        schemas.sort_keys();
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("{COMPONENTS}{name}")})
}

fn values(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(|fields| fields.values_mut())
}
