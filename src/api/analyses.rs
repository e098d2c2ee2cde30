//! The list of analyses.

use std::sync::LazyLock;

use axum::Json;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::analysis::{self, Entry, Schemas};
use crate::dataset::Kind;
use crate::json::Object;
use crate::service::Service;
use crate::store::Page;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(list_analyses))
}

#[derive(Serialize, ToSchema)]
struct Analysis {
    name: &'static str,
    /// The question that it answers.
    summary: &'static str,
    /// The kinds of dataset that it takes.
    kinds: Vec<Kind>,
    /// The few parameters that most users set.
    main_params: Vec<&'static str>,
    /// The parameters' JSON Schema, whole in itself.
    #[schema(value_type = Object)]
    params: Value,
}

/// List the analyses
#[utoipa::path(get, path = "/analyses", tag = "jobs", responses((status = OK, description = "All of them", body = Page<Analysis>)))]
async fn list_analyses() -> Json<&'static Page<Analysis>> {
    static ALL: LazyLock<Page<Analysis>> =
        LazyLock::new(|| Page { items: analysis::ALL.iter().map(described).collect(), next: None });
    Json(&ALL)
}

fn described(entry: &Entry) -> Analysis {
    let Schemas { params, referred, .. } = entry.schemas();
    let mut available = referred.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
    let (mut params, mut definitions) = (json!(params), Object::new());
    define_references(&mut params, &mut available, &mut definitions);
    params["$defs"] = definitions.into();
    let Entry { name, summary, kinds, main, .. } = *entry;
    Analysis { name, summary, kinds: kinds.into(), main_params: main.into(), params }
}

/// Points each reference at `$defs`, and moves there what it refers to.
fn define_references(schema: &mut Value, available: &mut Object, definitions: &mut Object) {
    match schema {
        Value::String(text) => {
            let Some(name) = text.strip_prefix("#/components/schemas/").map(String::from) else { return };
            *text = format!("#/$defs/{name}");
            if let Some(mut referred) = available.remove(&name) {
                define_references(&mut referred, available, definitions);
                definitions.insert(name, referred);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| define_references(item, available, definitions)),
        Value::Object(fields) => fields.values_mut().for_each(|field| define_references(field, available, definitions)),
        _ => {}
    }
}
