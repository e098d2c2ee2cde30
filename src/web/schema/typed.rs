//! Numbers and lists as people type them.

use itertools::Itertools;
use serde_json::{Number, Value, json};

use crate::json::Object;

/// What is wrong with an entry, and the cure.
pub type Mistake = String;

/// How many numbers a field takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    /// One, or a list.
    Any,
    List,
    /// Whole numbers: one, a list, or a range.
    Range,
}

const LONGEST_RANGE: u64 = 1000;

pub fn is_nothing(value: &Value) -> bool {
    items(value).is_empty() || value.as_object().is_some_and(Object::is_empty)
}

pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// Text without its quotes, and a number without a needless ".0".
pub fn plain(value: &Value) -> String {
    match (value, value.as_f64()) {
        (Value::String(text), _) => text.clone(),
        (_, Some(number)) if value.is_f64() => number.to_string(),
        _ => value.to_string(),
    }
}

/// To three significant digits.
pub fn rounded(number: &Number) -> Value {
    number.as_f64().and_then(|number| format!("{number:.2e}").parse::<f64>().ok()).into()
}

/// What [`texts`] or [`numbers`] reads back.
pub fn listed(value: &Value) -> String {
    if let (Some(min), Some(max)) = (value.get("min"), value.get("max")) {
        return format!("{min} to {max}");
    }
    let quoted = |text: String| match text.is_empty() || text.contains([',', '"']) || text.trim() != text {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    };
    items(value).iter().map(plain).map(quoted).join(", ")
}

/// Separated by commas. One that holds a comma stands in double quotes, as in CSV.
pub fn texts(text: &str) -> Vec<String> {
    let mut within_quotes = false;
    let parts = text.split(|letter| {
        within_quotes ^= letter == '"';
        letter == ',' && !within_quotes
    });
    let unquoted = |part: &str| match part.strip_circumfix('"', '"') {
        Some(inner) => inner.replace("\"\"", "\""),
        None => part.into(),
    };
    parts.map(str::trim).filter(|part| !part.is_empty()).map(unquoted).collect()
}

pub fn json(text: &[u8]) -> Result<Value, Mistake> {
    serde_json::from_slice(text).map_err(|error| format!("this is not JSON: {error}."))
}

pub fn number(text: &str) -> Result<Value, Mistake> {
    let text = text.trim().replace('−', "-");
    if let Some((whole, rest)) = text.split_once(',')
        && rest.len() == 3
        && !whole.trim_matches(['-', '0']).is_empty()
    {
        return Err(format!("{text} can be read in two ways. Write {whole}{rest} or {whole}.{rest}."));
    }
    let text = text.replace(',', ".");
    match (text.parse::<u64>(), text.parse::<f64>()) {
        (Ok(count), _) => Ok(count.into()),
        (_, Ok(number)) if number.fract() == 0.0 && number.abs() < 1e15 => Ok((number as i64).into()),
        (_, Ok(number)) if number.is_finite() => Ok(number.into()),
        _ => Err("write a number, such as 5 or 0.25.".into()),
    }
}

pub fn numbers(text: &str, count: Count) -> Result<Value, Mistake> {
    if text.starts_with(['{', '[']) {
        return json(text.as_bytes());
    }
    if count == Count::Range {
        return counts(text);
    }
    let parts = text.split([',', ';', ' ', 'x', '×']).filter(|part| !part.is_empty()).collect_vec();
    let is_tight =
        |[before, comma, after]: &[u8; 3]| *comma == b',' && before.is_ascii_digit() && after.is_ascii_digit();
    let tight_commas = text.as_bytes().array_windows().filter(|window| is_tight(window)).count();
    let mixed = tight_commas > 0 && tight_commas + 1 < parts.len();
    if count == Count::Any && (mixed || (tight_commas == 1 && !text.contains('.'))) {
        return Err("a comma here can be read in two ways. Write decimals as 1.5, and lists as 1, 5.".into());
    }
    let mut numbers: Vec<Value> = parts.into_iter().map(number).try_collect()?;
    Ok(if count == Count::Any && numbers.len() == 1 { numbers.remove(0) } else { numbers.into() })
}

fn counts(text: &str) -> Result<Value, Mistake> {
    let unreadable = || Mistake::from("write a whole number, a list such as 2, 4, 8, or a range such as 2 to 8.");
    let dashed = ["to", "..", "–"].iter().fold(text.to_lowercase(), |text, word| text.replace(word, "-"));
    let joined = dashed.split('-').map(str::trim).join("-");
    let range = |part: &str| {
        let (min, max) = part.split_once('-').unwrap_or((part, part));
        let ends = min.parse::<u64>().ok().zip(max.parse::<u64>().ok());
        ends.filter(|(min, max)| min <= max && max - min <= LONGEST_RANGE).ok_or_else(unreadable)
    };
    let ranges: Vec<_> = joined.split([',', ';', ' ']).filter(|part| !part.is_empty()).map(range).try_collect()?;
    match ranges[..] {
        [(min, max)] if min == max => Ok(min.into()),
        [(min, max)] => Ok(json!({"min": min, "max": max})),
        _ if ranges.len() as u64 > LONGEST_RANGE => Err(unreadable()),
        _ => Ok(ranges.into_iter().flat_map(|(min, max)| min..=max).collect()),
    }
}
