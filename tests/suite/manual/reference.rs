//! Writes `docs/parameters.md` from the schemas, which come from the doc comments of the parameters' structs.

use itertools::Itertools;
use scanlab::{analysis, api};
use serde_json::Value;

use super::root;

const UPDATE: &str = "UPDATE_DOCS=1 cargo test --release manual::reference";
const INTRODUCTION: &str = "\
# Parameters

A job takes these as `params`, and an upload takes the [options](#options). Each can be left out. A job's own `params`
show what the defaults came to, and `GET /analyses` has the same as JSON Schema. Those in bold are the ones most often set.";

#[test]
fn the_parameter_reference_is_current() {
    let (path, page) = (root().join("docs/parameters.md"), page());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "docs/parameters.md is out of date: run {UPDATE}");
    let bare = page.lines().filter(|line| line.ends_with("|  |")).collect_vec();
    assert!(bare.is_empty(), "these fields need a doc comment: {bare:#?}");
}

fn page() -> String {
    let document = api::document();
    let mut writer = Writer { named: &document["components"]["schemas"], objects: Vec::new() };
    let mut parts = vec![format!("<!-- Generated from the schemas by {UPDATE} -->"), INTRODUCTION.into()];
    for entry in analysis::ALL.iter() {
        let (name, kinds) = (entry.name, entry.kinds.iter().map(|kind| format!("`{kind}`")).join(" or "));
        parts.push(format!(
            "## `{name}`\n\n{} It takes a dataset of kind {kinds}. [Tutorial]({name}.md).",
            entry.summary
        ));
        parts.push(writer.table(&analysis::schema::standalone_params(entry), entry.main));
    }
    parts.push("## Options\n\nThese say how [uploaded files](import.md) are read.".into());
    parts.push(writer.table(&writer.named["Options"], &[]));
    parts.push("## Objects".into());
    // A table can name further objects.
    for index in 0.. {
        let Some(name) = writer.objects.get(index).cloned() else { break };
        let schema = &writer.named[&name];
        parts.extend([format!("### {name}"), description(schema), writer.table(schema, &[])]);
    }
    parts.iter().filter(|part| !part.is_empty()).join("\n\n") + "\n"
}

struct Writer<'a> {
    named: &'a Value,
    /// Those that were linked to, and so need a table of their own.
    objects: Vec<String>,
}

impl Writer<'_> {
    fn table(&mut self, object: &Value, main: &[&str]) -> String {
        let place = |name: &str| main.iter().position(|own| *own == name);
        let fields = object["properties"].as_object().unwrap().iter();
        let rows = fields.sorted_by_key(|(name, _)| place(name).unwrap_or(main.len())).map(|(name, field)| {
            let bold = if place(name).is_some() { "**" } else { "" };
            let default = match &field["default"] {
                _ if object["required"].as_array().is_some_and(|names| names.contains(&name[..].into())) => {
                    "Required".into()
                }
                Value::Array(items) if items.is_empty() => String::new(),
                Value::Object(fields) if fields.is_empty() || fields.values().any(Value::is_null) => String::new(),
                Value::Null => String::new(),
                value => format!("`{}`", value.to_string().replace(',', ", ").replace(':', ": ")),
            };
            let meaning = Some(description(field))
                .filter(|own| !own.is_empty())
                .unwrap_or_else(|| description(self.target(field)));
            format!("| {bold}`{name}`{bold} | {} | {default} | {} |", self.takes(field), meaning.replace('|', "\\|"))
        });
        format!("| Name | Takes | Default | Meaning |\n|---|---|---|---|\n{}", rows.format("\n"))
    }

    fn target<'a>(&'a self, schema: &'a Value) -> &'a Value {
        referred(schema).map_or(schema, |name| &self.named[name])
    }

    /// The values that `schema` allows, in words.
    fn takes(&mut self, schema: &Value) -> String {
        match referred(schema) {
            Some("Counts") => return "whole number, list, or `{\"min\": …, \"max\": …}`".into(),
            Some("Filter") => return "[conditions](api.md#choosing-rows)".into(),
            Some(name) if self.named[name]["properties"].is_object() => {
                if !self.objects.iter().any(|own| own == name) {
                    self.objects.push(name.into());
                }
                return format!("[{name}](#{})", name.to_lowercase());
            }
            Some(name) if name.starts_with("OneOrMany") => {
                return format!("one or a list: {}", self.takes(&self.named[name]["oneOf"][0]));
            }
            Some(name) => return self.takes(&self.named[name]),
            None => {}
        }
        if let Some(forms) = schema["oneOf"].as_array() {
            return forms.iter().filter(|form| form["type"] != "null").map(|form| self.takes(form)).join(" or ");
        }
        if let Some(names) = schema["enum"].as_array() {
            return names.iter().map(|name| format!("`{}`", name.as_str().unwrap())).join(", ");
        }
        let range = match [&schema["minimum"], &schema["maximum"]].map(Value::as_f64) {
            [Some(least), Some(most)] => format!(" from {least} to {most}"),
            [Some(least), None] if least != 0.0 => format!(" from {least}"),
            _ => String::new(),
        };
        match schema["type"].as_str().or(schema["type"][0].as_str()).unwrap() {
            "string" => "text".into(),
            "boolean" => "`true`, `false`".into(),
            "integer" => format!("whole number{range}"),
            "number" => format!("number{range}"),
            "array" => format!("list: {}", self.takes(&schema["items"])),
            _ => format!("by name: {}", self.takes(&schema["additionalProperties"])),
        }
    }
}

fn referred(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// That of an optional field stands on one of its forms.
fn description(schema: &Value) -> String {
    let mut parts = std::iter::once(schema).chain(schema["oneOf"].as_array().into_iter().flatten());
    parts.find_map(|part| part["description"].as_str()).unwrap_or_default().split_whitespace().join(" ")
}
