//! The `where` parameter as rows of a column, a test and values.

use itertools::{Itertools, izip};
use maud::{Html, html};
use serde_json::{Value, json};

use super::typed::{self, Mistake};
use crate::error::quoted;
use crate::json::Object;
use crate::web::frame::{Labelled, options};
use crate::web::{Fields, Form};

const TESTS: [(&str, &str); 5] =
    [("is", "is"), ("not", "is not"), ("min", "is at least"), ("max", "is at most"), ("json", "meets this JSON")];
const BLANK_ROWS: usize = 2;

fn names(name: &str) -> [String; 3] {
    ["column", "test", "values"].map(|part| format!("{name}.{part}"))
}

fn rows<'a>(name: &str, fields: &'a Fields) -> Vec<(&'a str, &'a str, &'a str)> {
    let [columns, tests, values] = names(name);
    let rows = izip!(fields.all(&columns), fields.all(&tests), fields.all(&values).map(str::trim));
    rows.filter(|(column, _, values)| !column.is_empty() || !values.is_empty()).collect()
}

pub fn show(form: Form, name: &str, columns: &[String]) -> Html {
    let choices = [("", "Column…")].into_iter().chain(columns.iter().map(|own| (&own[..], &own[..]))).collect_vec();
    let [column_name, test_name, values_name] = names(name);
    let rows = html! {
        @for (column, test, values) in rows(name, form.fields).into_iter().chain([("", "", ""); BLANK_ROWS]) {
            div.condition {
                select name=(column_name) aria-label="Column" { (options(column, &choices)) }
                select name=(test_name) aria-label="Test" { (options(test, &TESTS)) }
                input name=(values_name) value=(values) aria-label="Values";
            }
        }
    };
    let help = "Separate several values with commas, as in `s01, s02`. A row must meet every condition.";
    form.group(Labelled { name, label: "Use only the rows where", help }, rows)
}

pub fn write(name: &str, filter: &Value, fields: &mut Fields) {
    for (column, condition) in filter.as_object().into_iter().flatten() {
        let tests = match (condition.as_object(), condition.get("not")) {
            (None, _) => vec![("is", typed::listed(condition))],
            (_, Some(inner)) if inner.is_object() => vec![("json", condition.to_string())],
            (_, Some(inner)) => vec![("not", typed::listed(inner))],
            (Some(ends), None) => {
                let given = ends.iter().filter(|(_, end)| !end.is_null());
                given.map(|(test, end)| (test.as_str(), typed::plain(end))).collect()
            }
        };
        for (test, values) in tests {
            names(name).iter().zip([column, test, &values]).for_each(|(name, text)| fields.add(name, text));
        }
    }
}

pub fn read(name: &str, fields: &Fields) -> Result<Value, Mistake> {
    let mut filter = Object::new();
    for (column, test, text) in rows(name, fields) {
        if column.is_empty() || text.is_empty() {
            return Err("a condition needs both a column and a value.".into());
        }
        let condition = match test {
            "min" | "max" => json!({test: typed::number(text)?}),
            "not" => json!({"not": typed::texts(text)}),
            "json" => typed::json(text.as_bytes())?,
            _ => typed::texts(text).into(),
        };
        let is_lone = |end: &str, earlier: &Value| earlier.get(end).is_some() && earlier.get(test).is_none();
        match (filter.get_mut(column), test) {
            (None, _) => drop(filter.insert(column.into(), condition)),
            (Some(earlier), "min" | "max") if is_lone("min", earlier) || is_lone("max", earlier) => {
                earlier[test] = condition[test].clone();
            }
            _ => return Err(format!("{} has two conditions. List all of its values in one.", quoted(column))),
        }
    }
    Ok(if filter.is_empty() { Value::Null } else { filter.into() })
}
