//! Forms that follow from JSON Schema, so that a new analysis needs no page of its own.

mod conditions;
mod control;
mod typed;

use itertools::Itertools;
use maud::{Html, html};
use serde_json::Value;

pub use control::Control;
pub use typed::{Count, is_nothing, listed, numbers, plain};

use super::frame::Labelled;
use super::{Fields, Form, words};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::json::Object;

/// One parameter or option, as a form asks for it.
pub struct Setting {
    /// The object that holds it, unless that is the outermost.
    pub parent: Option<String>,
    pub key: String,
    /// The field's: `parent.key`.
    pub name: String,
    pub label: String,
    pub help: String,
    pub control: Control,
    pub default: Value,
}

impl Setting {
    pub fn new(parent: Option<&str>, key: &str, control: Control) -> Self {
        let name = parent.into_iter().chain([key]).join(".");
        let (parent, label) = (parent.map(String::from), words::title(key));
        Self { parent, key: key.into(), name, label, help: String::new(), control, default: Value::Null }
    }

    /// `automatic` holds what blank fields come to, as far as that is known.
    pub fn show(&self, form: Form, automatic: &Object) -> Html {
        let field = Labelled { name: &self.name, label: &self.label, help: &self.help };
        let automatic = if self.default.is_null() { self.value_in(automatic) } else { &self.default };
        self.control.show(form, field, automatic, self.default.is_null())
    }

    pub fn value_in<'a>(&self, object: &'a Object) -> &'a Value {
        let found = match &self.parent {
            Some(parent) => object.get(parent).and_then(|parent| parent.get(&self.key)),
            None => object.get(&self.key),
        };
        found.unwrap_or(&Value::Null)
    }

    fn fields_of(&self, value: &Value) -> Vec<(String, String)> {
        let mut fields = Fields::default();
        self.control.write(&self.name, if value.is_null() { &self.default } else { value }, &mut fields);
        fields.0
    }
}

/// A setting for each property of `schema`, whose references are to its `$defs`. Menus offer `data`'s own names.
pub fn settings(schema: &Value, data: Option<&Dataset>) -> Vec<Setting> {
    let mut settings = Vec::new();
    add_settings(schema, None, &schema["$defs"], data, &mut settings);
    settings
}

fn add_settings(object: &Value, parent: Option<&str>, named: &Value, data: Option<&Dataset>, all: &mut Vec<Setting>) {
    for (key, property) in object["properties"].as_object().into_iter().flatten() {
        let forms = alternatives(property, named);
        if let ([inner], None) = (&forms[..], parent)
            && inner["properties"].is_object()
        {
            add_settings(inner, Some(key), named, data, all);
            continue;
        }
        let described = property["oneOf"].as_array().into_iter().flatten().chain([property]);
        let help = described.filter_map(|part| part["description"].as_str()).next_back().unwrap_or_default();
        let help = help.split_whitespace().join(" ");
        let control = Control::of(key, property, &help, named, data);
        let default = if parent.is_none() { property["default"].clone() } else { Value::Null };
        all.push(Setting { help, default, ..Setting::new(parent, key, control) });
    }
}

/// The plain schemas that a value may follow, null aside.
fn alternatives<'a>(schema: &'a Value, named: &'a Value) -> Vec<&'a Value> {
    match (schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next()), schema["oneOf"].as_array()) {
        (Some(name), _) => alternatives(&named[name], named),
        (_, Some(parts)) => parts.iter().flat_map(|part| alternatives(part, named)).collect(),
        _ if schema["type"] == "null" => Vec::new(),
        _ => vec![schema],
    }
}

/// The fields that show `values`, and defaults where it has none.
pub fn fields_of(settings: &[Setting], values: &Object) -> Fields {
    Fields(settings.iter().flat_map(|setting| setting.fields_of(setting.value_in(values))).collect())
}

/// What was entered, less whatever is the default anyway.
pub fn values_of(settings: &[Setting], fields: &Fields) -> Result<Object> {
    let mut values = Object::new();
    for setting in settings {
        let value = setting.control.read(&setting.name, fields).map_err(|why| Error::parameter(&setting.name, why))?;
        let sorted = |value| setting.fields_of(value).into_iter().sorted();
        if value.is_null() || sorted(&value).eq(sorted(&Value::Null)) {
            continue;
        }
        match &setting.parent {
            Some(parent) => values.entry(parent).or_insert(Value::Null)[&setting.key] = value,
            None => drop(values.insert(setting.key.clone(), value)),
        }
    }
    Ok(values)
}

/// Points an error at the field that it is about, as it may name a part of a setting, or the object around several.
pub fn beside_its_field(settings: &[Setting], error: Error) -> Error {
    let Some(named) = error.parameter.as_deref() else { return error };
    let outermost = named.split(['.', '[']).next();
    let near = |setting: &&Setting| outermost == Some(setting.parent.as_ref().unwrap_or(&setting.key));
    let exact = settings.iter().find(|setting| setting.name == named);
    let parameter = exact.or(settings.iter().find(near)).map(|setting| setting.name.clone());
    Error { parameter, ..error }
}

pub fn show_all<'a>(settings: impl IntoIterator<Item = &'a Setting>, form: Form, automatic: &Object) -> Html {
    html! { div.fields { @for setting in settings { (setting.show(form, automatic)) } } }
}
