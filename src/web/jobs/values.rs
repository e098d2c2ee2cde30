//! Any JSON, laid out for reading.

use itertools::Itertools;
use maud::{Html, html};
use serde_json::Value;

use crate::json::Object;
use crate::web::{parts, schema, words};

pub fn facts(object: &Object) -> Html {
    terms(object, |name, value| (words::title(name), fact(name, value)))
}

fn terms(object: &Object, shown: impl Fn(&str, &Value) -> (String, Html)) -> Html {
    let given = object.iter().filter(|(_, value)| !schema::is_nothing(value)).map(|(name, value)| shown(name, value));
    html! { dl.facts { @for (term, meaning) in given { dt { (term) } dd { (meaning) } } } }
}

/// By the names and in the form that the API takes.
pub fn parameters(params: &Object) -> Html {
    html! { dl.facts { @for (name, value) in params { dt { code { (name) } } dd { (value.to_string()) } } } }
}

fn fact(name: &str, value: &Value) -> Html {
    match value {
        // These keys can be users' own names, such as classes, so they stand as they are.
        Value::Object(inner) => terms(inner, |key, value| {
            (key.into(), fact(if name == "baselines" && value.is_number() { name } else { key }, value))
        }),
        Value::Array(items) if items.iter().all(Value::is_object) => parts::grid(name, &rows(items)),
        Value::Array(items) if items.iter().any(Value::is_array) => {
            html! { @for item in items { div { (fact(name, item)) } } }
        }
        Value::Array(items) => {
            html! { @for (index, item) in items.iter().enumerate() { @if index > 0 { " · " } (fact(name, item)) } }
        }
        Value::Number(number) => html! { (words::measure(name, number.as_f64().unwrap_or_default())) },
        Value::Bool(flag) => html! { @if *flag { "yes" } @else { "no" } },
        other => html! { (schema::plain(other)) },
    }
}

/// A header, and a row for each object. An object inside one gets a column for each of its own fields.
pub fn rows(objects: &[Value]) -> Vec<Vec<String>> {
    let cells = |(name, value): (&String, &Value)| match value {
        Value::Null => vec![(name.clone(), String::new())],
        Value::Object(inner) => {
            inner.iter().map(|(key, value)| (format!("{name}: {key}"), schema::plain(value))).collect()
        }
        plain => vec![(name.clone(), schema::plain(plain))],
    };
    let flat = |object: &Value| object.as_object().into_iter().flatten().flat_map(cells).collect();
    let flat: Vec<indexmap::IndexMap<String, String>> = objects.iter().map(flat).collect();
    let header = flat.iter().flat_map(|row| row.keys()).unique().cloned().collect_vec();
    let rows = flat.iter().map(|row| header.iter().map(|name| row.get(name).cloned().unwrap_or_default()).collect());
    [header.clone()].into_iter().chain(rows).collect()
}
