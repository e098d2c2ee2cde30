//! Each analysis's parameters as JSON Schema.

use serde_json::{Value, json};

use super::Entry;
use crate::json::Object;

pub const COMPONENTS: &str = "#/components/schemas/";

/// One flat object. Its references are to the OpenAPI document's components.
pub fn params(entry: &Entry) -> Value {
    let mut properties = Object::new();
    gather_properties(&json!(entry.schemas().params), &referred(entry), &mut properties);
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// The same, holding all that it refers to.
pub fn standalone_params(entry: &Entry) -> Value {
    let (mut schema, mut definitions) = (params(entry), Object::new());
    define_references(&mut schema, &mut referred(entry), &mut definitions);
    schema["$defs"] = definitions.into();
    schema
}

fn referred(entry: &Entry) -> Object {
    entry.schemas().referred.into_iter().map(|(name, schema)| (name, json!(schema))).collect()
}

/// A struct with flattened fields is derived as an `allOf` of their schemas and its own.
fn gather_properties(schema: &Value, referred: &Object, properties: &mut Object) {
    let target = schema["$ref"].as_str().and_then(|reference| referred.get(reference.strip_prefix(COMPONENTS)?));
    for part in target.into_iter().chain(schema["allOf"].as_array().into_iter().flatten()) {
        gather_properties(part, referred, properties);
    }
    properties.extend(schema["properties"].as_object().cloned().unwrap_or_default());
}

/// Points each reference at `$defs`, and moves there what it refers to.
fn define_references(schema: &mut Value, available: &mut Object, definitions: &mut Object) {
    match schema {
        Value::String(text) => {
            let Some(name) = text.strip_prefix(COMPONENTS).map(String::from) else { return };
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
