//! What is true of any result, whatever the data.

use scanlab::analysis::{Content, Entry};
use serde_json::{Value, json};

use crate::common::Finished;

/// What is wrong with it, if anything.
pub fn faults(entry: &Entry, Finished { result, output, .. }: &Finished) -> Vec<String> {
    let schemas = entry.schemas();
    let named: Value = schemas.referred.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
    let mut faults = Vec::new();
    if let Err(path) = nulls_are_declared(result, &json!(schemas.result), &named) {
        faults.push(format!("result{path} is not a number"));
    }

    let mut texts = vec![("the finding", output.finding.sentence.clone()), ("the methods", output.methods.clone())];
    for artifact in &output.artifacts {
        match &artifact.content {
            Content::Csv(bytes) | Content::Json(bytes) => {
                texts.push((&artifact.name, String::from_utf8_lossy(bytes).into()));
            }
            Content::Figure(figure) => match figure.svg() {
                Ok(svg) => texts.push((&artifact.name, svg)),
                Err(error) => faults.push(format!("{} cannot be drawn: {error}", artifact.name)),
            },
        }
    }
    for (place, text) in texts {
        // An embedded picture can spell anything.
        let parts = text.split('"').filter(|part| !part.starts_with("data:"));
        if parts.flat_map(|part| part.split(|c: char| !c.is_alphabetic())).any(|word| ["NaN", "inf"].contains(&word)) {
            faults.push(format!("{place} holds NaN or inf"));
        }
    }

    if output.methods.contains("  ") || output.methods.contains(" .") {
        faults.push(format!("the methods are badly joined: {}", output.methods));
    }

    let number = |pointer| result.pointer(pointer).and_then(Value::as_f64);
    let rising = [Some(0.0), number("/interval/0"), number("/accuracy"), number("/interval/1"), Some(1.0)];
    if !rising.iter().flatten().is_sorted() {
        faults.push(format!("the accuracy and its interval are out of order: {rising:?}"));
    }
    if number("/p_value").is_some_and(|p| p <= 0.0 || p > 1.0) {
        faults.push(format!("p is {}", result["p_value"]));
    }
    faults
}

/// JSON writes NaN as null, so a null that the schema does not allow is a number gone wrong. The error is its path.
fn nulls_are_declared(value: &Value, schema: &Value, named: &Value) -> Result<(), String> {
    let check = |value, schema| nulls_are_declared(value, schema, named);
    if let Some(reference) = schema["$ref"].as_str() {
        return check(value, &named[reference.rsplit('/').next().unwrap()]);
    }
    if let Some(parts) = schema["allOf"].as_array() {
        return parts.iter().try_for_each(|part| check(value, part));
    }
    if let Some(forms) = schema["oneOf"].as_array() {
        let fitting = forms.iter().filter(|form| value.is_null() || form["type"] != "null");
        return fitting.map(|form| check(value, form)).reduce(Result::or).unwrap();
    }
    match value {
        Value::Null if schema["type"].is_null() || schema["type"].to_string().contains("null") => Ok(()),
        Value::Null => Err(String::new()),
        Value::Array(items) => items.iter().try_for_each(|item| check(item, &schema["items"])),
        Value::Object(fields) => fields.iter().try_for_each(|(name, field)| {
            let own = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            check(field, own).map_err(|path| format!(".{name}{path}"))
        }),
        _ => Ok(()),
    }
}
