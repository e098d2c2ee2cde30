//! The kinds of field: which suits a schema, how it looks, and how it is filled in and read.

use itertools::Itertools;
use maud::{Html, html};
use serde_json::{Value, json};

use super::typed::{self, Count, Mistake, is_nothing};
use super::{alternatives, conditions};
use crate::dataset::{Column, Dataset, Values, natural_order};
use crate::features::recipe::is_free_text;
use crate::web::frame::Labelled;
use crate::web::{Fields, Form, words};

/// Past this many values a menu is no help.
const MOST_CHOICES: usize = 2000;
const IMAGE_FEATURES: [&str; 3] = ["pixels", "hog", "lbp"];

/// Values, each with its text.
type Choices = Vec<(String, String)>;

pub enum Control {
    Choice(Choices),
    Flag,
    Several(Choices),
    /// Several names, and objects as JSON. A column of `free_text` is ticked for its words.
    Features {
        choices: Choices,
        free_text: Vec<String>,
    },
    /// A number, or one of these words.
    Number(Vec<String>),
    Numbers(Count),
    Text,
    Texts,
    /// On these columns.
    Conditions(Vec<String>),
    Json,
}

fn is(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || schema["type"].as_array().is_some_and(|kinds| kinds.contains(&kind.into()))
}

fn variants<'a>(forms: &[&'a Value]) -> Vec<&'a str> {
    forms.iter().filter_map(|form| form["enum"].as_array()).flatten().filter_map(Value::as_str).collect()
}

fn titled(names: &[&str]) -> Choices {
    names.iter().map(|name| (name.to_string(), words::title(name))).collect()
}

fn as_they_are<'a>(names: impl IntoIterator<Item = &'a str>) -> Choices {
    names.into_iter().map(|name| (name.to_owned(), name.to_owned())).collect()
}

impl Control {
    /// Text names a column if its first sentence speaks of one, and a value if it is called after a column.
    pub fn of(key: &str, schema: &Value, help: &str, named: &Value, data: Option<&Dataset>) -> Self {
        let columns = || data.iter().flat_map(|data| &data.table().columns).map(|column| column.name.as_str());
        let forms = alternatives(schema, named);
        let list = forms.iter().find(|form| is(form, "array"));
        let items = list.map(|list| alternatives(&list["items"], named)).unwrap_or_default();
        let has = |forms: &[&Value], kind| forms.iter().any(|form| is(form, kind));
        let has_number = |forms: &[&Value]| has(forms, "number") || has(forms, "integer");
        match list {
            Some(_) if !variants(&items).is_empty() => Self::Several(titled(&variants(&items))),
            Some(_) if has(&items, "string") && has(&items, "object") => Self::features(data),
            Some(_) if has(&items, "string") => Self::Texts,
            Some(_) if has(&items, "integer") && has(&forms, "object") => Self::Numbers(Count::Range),
            Some(_) if has_number(&items) => Self::Numbers(if has_number(&forms) { Count::Any } else { Count::List }),
            Some(_) => Self::Json,
            None if has_number(&forms) => Self::Number(variants(&forms).into_iter().map(String::from).collect()),
            None if !variants(&forms).is_empty() => Self::Choice(titled(&variants(&forms))),
            None if has(&forms, "boolean") => Self::Flag,
            None if key == "where" => Self::Conditions(columns().map(String::from).collect()),
            None if !has(&forms, "string") => Self::Json,
            None if help.split('.').next().is_some_and(|sentence| sentence.contains("column")) => {
                Self::Choice(as_they_are(columns().chain(help.contains("`none`").then_some("none"))))
            }
            None => data.and_then(|data| Self::among_values(data, key)).unwrap_or(Self::Text),
        }
    }

    fn features(data: Option<&Dataset>) -> Self {
        let Some(Dataset::Table(table)) = data else {
            return Self::Features { choices: titled(&IMAGE_FEATURES), free_text: Vec::new() };
        };
        let (mut choices, mut free_text) = (Vec::new(), Vec::new());
        for column @ Column { name, .. } in table.columns.iter().take(MOST_CHOICES) {
            let is_free = is_free_text(column);
            choices.push((name.clone(), if is_free { format!("{name} (its words)") } else { name.clone() }));
            free_text.extend(is_free.then(|| name.clone()));
        }
        Self::Features { choices, free_text }
    }

    /// What ticking the box `name` asks for.
    fn ticked(&self, name: &str) -> Value {
        match self {
            Self::Features { free_text, .. } if free_text.iter().any(|own| own == name) => json!({"text": name}),
            _ => name.into(),
        }
    }

    pub fn among_values(data: &Dataset, column: &str) -> Option<Self> {
        let Values::Texts(texts) = &data.table().columns.iter().find(|own| own.name == column)?.values else {
            return None;
        };
        let names = texts.levels().filter(|name| !name.is_empty()).sorted_by(|a, b| natural_order(a, b));
        (names.len() <= MOST_CHOICES).then(|| Self::Choice(as_they_are(names)))
    }

    pub fn show(&self, form: Form, field: Labelled, automatic: &Value, may_be_blank: bool) -> Html {
        let blank = match self.in_words(automatic) {
            text if text.is_empty() && !field.help.is_empty() && !field.help.contains("default") => "Not set".into(),
            text if text.is_empty() => "Automatic".into(),
            text if may_be_blank => format!("Automatic: {text}"),
            text => text,
        };
        let select = |choices: Choices| {
            let choices = may_be_blank.then(|| (String::new(), blank.clone())).into_iter().chain(choices).collect_vec();
            form.select(field.name, field.label, field.help, &choices)
        };
        let if_none = html! {
            @if may_be_blank && !automatic.is_null() { p.help { "With none ticked: " (self.in_words(automatic)) "." } }
        };
        match self {
            Self::Choice(choices) => select(choices.clone()),
            Self::Flag => select(vec![("true".into(), "Yes".into()), ("false".into(), "No".into())]),
            Self::Several(choices) => form.checkboxes(field, choices, if_none),
            Self::Features { choices, .. } => {
                let name = recipes(field.name);
                let more = html! {
                    (if_none)
                    details.fold open[!form.fields.text(&name).is_empty()] {
                        summary { "Add ratios, keywords or text" }
                        (form.area(&name, "Recipes, as JSON", field.help))
                    }
                };
                form.checkboxes(Labelled { help: "", ..field }, choices, more)
            }
            Self::Number(words) => form.input(field, &blank, Some(words.as_slice()).filter(|words| !words.is_empty())),
            Self::Numbers(_) | Self::Text | Self::Texts => form.input(field, &blank, None),
            Self::Conditions(columns) => conditions::show(form, field.name, columns),
            Self::Json => form.area(field.name, &format!("{}, as JSON", field.label), field.help),
        }
    }

    pub fn write(&self, name: &str, value: &Value, fields: &mut Fields) {
        match self {
            _ if is_nothing(value) => {}
            Self::Several(_) | Self::Features { .. } => {
                let mut others = Vec::new();
                for item in typed::items(value) {
                    match item.as_str().or(item["text"].as_str()).filter(|own| self.ticked(own) == *item) {
                        Some(own) => fields.add(name, own),
                        None => others.push(item.clone()),
                    }
                }
                if !others.is_empty() {
                    fields.add(&recipes(name), Value::from(others));
                }
            }
            Self::Conditions(_) => conditions::write(name, value, fields),
            Self::Json | Self::Choice(_) if !value.is_string() => fields.add(name, value),
            Self::Texts | Self::Numbers(_) => fields.add(name, typed::listed(value)),
            _ => fields.add(name, typed::plain(value)),
        }
    }

    /// Null if nothing was entered.
    pub fn read(&self, name: &str, fields: &Fields) -> Result<Value, Mistake> {
        let text = fields.text(name);
        Ok(match self {
            Self::Several(_) | Self::Features { .. } => {
                let mut items = fields.all(name).map(|own| self.ticked(own)).collect_vec();
                if let text @ [_, ..] = fields.text(&recipes(name)).as_bytes() {
                    items.extend_from_slice(typed::items(&typed::json(text)?));
                }
                if items.is_empty() { Value::Null } else { items.into() }
            }
            Self::Conditions(_) => conditions::read(name, fields)?,
            _ if text.is_empty() => Value::Null,
            // What `write` made of a value that no choice stands for.
            Self::Choice(choices) if choices.iter().all(|(value, _)| value != fields.exact(name)) => {
                typed::json(text.as_bytes()).ok().filter(Value::is_array).unwrap_or(text.into())
            }
            Self::Choice(_) => fields.exact(name).into(),
            Self::Flag => text.parse::<bool>().map_err(|_| "choose yes or no.")?.into(),
            Self::Number(words) if words.contains(&text.to_lowercase()) => text.to_lowercase().into(),
            Self::Number(_) => typed::number(text)?,
            Self::Numbers(count) => typed::numbers(text, *count)?,
            Self::Text => text.into(),
            Self::Texts => typed::texts(text).into(),
            Self::Json => typed::json(text.as_bytes())?,
        })
    }

    fn in_words(&self, value: &Value) -> String {
        const MOST: usize = 12;
        let text = |item: &Value| match (self, item) {
            (_, Value::Bool(flag)) => if *flag { "yes" } else { "no" }.into(),
            (_, Value::Number(number)) if number.is_f64() => typed::plain(&typed::rounded(number)),
            (Self::Choice(choices) | Self::Several(choices) | Self::Features { choices, .. }, _) => {
                choices.iter().find(|(value, _)| item == value).map_or(typed::plain(item), |(_, text)| text.clone())
            }
            (Self::Numbers(_), _) => typed::listed(item),
            _ => typed::plain(item),
        };
        let items = typed::items(value);
        items.iter().take(MOST).map(text).chain((items.len() > MOST).then(|| "…".into())).join(", ")
    }
}

fn recipes(name: &str) -> String {
    format!("{name}.recipes")
}
