//! Reading the JSON that users write, with errors that name the field and the nearest valid name.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::error::{Error, Result, suggest};

pub type Object = Map<String, Value>;

/// One value or a list of them.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

/// By hand, as the derived form would swallow the value's own error, and with it the list of valid names.
impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let read = if value.is_array() {
            Vec::deserialize(value).map(Self::Many)
        } else {
            T::deserialize(value).map(Self::One)
        };
        read.map_err(serde::de::Error::custom)
    }
}

impl<T> OneOrMany<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// Whole numbers: one, a list, or a range with its ends included.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a whole number, a list of them, or {\"min\": …, \"max\": …}"
)]
pub enum Counts {
    One(usize),
    List(Vec<usize>),
    Range { min: usize, max: usize },
}

impl Counts {
    /// The numbers, rising and without repeats. The parameter `name` allows those in `allowed`.
    pub fn within(&self, name: &str, allowed: RangeInclusive<usize>) -> Result<Vec<usize>> {
        let mut numbers = match self {
            Self::One(number) => vec![*number],
            Self::List(numbers) => numbers.clone(),
            Self::Range { min, max } if allowed.contains(min) && allowed.contains(max) => (*min..=*max).collect(),
            Self::Range { .. } => Vec::new(),
        };
        if numbers.is_empty() || !numbers.iter().all(|number| allowed.contains(number)) {
            let (least, most) = allowed.into_inner();
            return Err(Error::parameter(name, format!("give one or more whole numbers from {least} to {most}.")));
        }
        numbers.sort_unstable();
        numbers.dedup();
        Ok(numbers)
    }
}

/// A struct's fields.
pub fn object(value: &impl Serialize) -> Result<Object> {
    match serde_json::to_value(value)? {
        Value::Object(fields) => Ok(fields),
        other => Err(Error::internal(format!("{other} is not an object"))),
    }
}

/// Parses the text of the form field or flag `name`. Blank text is an empty object.
pub fn parse_object(name: &str, text: &str) -> Result<Object> {
    if text.trim().is_empty() {
        return Ok(Object::new());
    }
    serde_json::from_str(text).map_err(|error| {
        Error::parameter(name, format!("{}. Write a JSON object, such as {{\"name\": \"value\"}}.", fault(&error)))
    })
}

/// Why text is not JSON. The parser has a limit on nesting, but does not say what it is.
pub fn fault(error: &serde_json::Error) -> String {
    error.to_string().replace("recursion limit exceeded", "it is nested past the limit of 127 levels")
}

/// Gives `object` the type `T`, all of whose fields have defaults. A null stands for the default.
///
/// Keys are checked one at a time, because serde loses both paths and unknown keys in flattened structs.
pub fn typed<T: DeserializeOwned + Serialize + Default>(object: &Object) -> Result<T> {
    let known = self::object(&T::default())?;
    let mut given = Object::new();
    for (key, value) in object {
        if !known.contains_key(key) {
            let advice = suggest(key, known.keys().map(String::as_str));
            return Err(Error::parameter(key, format!("there is no such setting. {advice}")));
        }
        if !value.is_null() {
            from_value::<T>(key, Value::from_iter([(key.clone(), value.clone())]))?;
            given.insert(key.clone(), value.clone());
        }
    }
    from_value("params", Value::Object(given))
}

/// Gives `value` the type `T`. An error names the path to the fault, or failing that `name`.
pub fn from_value<T: DeserializeOwned>(name: &str, value: Value) -> Result<T> {
    if holds_nul(&value) {
        return Err(Error::parameter(name, "text cannot hold the NUL character."));
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().to_string();
        let message = error.inner().to_string();
        // Serde writes "unknown field `given`, expected one of `a`, `b`".
        let mut names = message.split('`').skip(1).step_by(2);
        let detail = match (message.starts_with("unknown "), names.next()) {
            (true, Some(given)) => format!("\"{given}\" is not known here. {}", suggest(given, names)),
            _ if message.starts_with("UUID parsing failed") => {
                "this is not an id. Give the `id` that the server made, as its lists show it.".into()
            }
            _ => format!("{message}."),
        };
        Error::parameter(if path == "." { name } else { &path }, detail)
    })
}

fn holds_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(holds_nul),
        Value::Object(fields) => fields.iter().any(|(key, value)| key.contains('\0') || holds_nul(value)),
        _ => false,
    }
}
