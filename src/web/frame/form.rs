//! Form fields that keep what was typed, and show a mistake beside its field.

use maud::{Html, html};

use super::Fields;
use super::words::{prose, without_parameter};
use crate::error::{Code, Error, Result};

#[derive(Clone, Copy)]
pub struct Form<'a> {
    pub fields: &'a Fields,
    pub error: Option<&'a Error>,
}

/// A field's name and the words around it.
#[derive(Clone, Copy)]
pub struct Labelled<'a> {
    pub name: &'a str,
    pub label: &'a str,
    pub help: &'a str,
}

impl<'a> Form<'a> {
    pub fn new(fields: &'a Fields, error: Option<&'a Error>) -> Self {
        Self { fields, error }
    }

    /// Passes on an error that no change to the form could mend.
    pub fn mendable(error: Error) -> Result<Error> {
        let is_final = matches!(error.code, Code::NotFound | Code::Forbidden) || error.code.status_and_title().0 >= 500;
        if is_final { Err(error) } else { Ok(error) }
    }

    /// The error, for the top of the form.
    pub fn summary(&self) -> Html {
        html! { @if let Some(error) = self.error { p.notice.bad role="alert" { (prose(&error.detail)) } } }
    }

    /// The error, unless it is shown beside one of the fields `shown`.
    pub fn summary_unless(&self, shown: &[&str]) -> Html {
        if shown.iter().any(|name| self.mistake(name).is_some()) {
            html! {}
        } else {
            self.summary()
        }
    }

    pub fn mistake(&self, name: &str) -> Option<String> {
        self.error.filter(|error| error.parameter.as_deref() == Some(name)).map(without_parameter)
    }

    pub fn text(&self, name: &str, label: &str, help: &str) -> Html {
        self.input(Labelled { name, label, help }, "", None)
    }

    /// `choices` are offered, and anything else may be typed.
    pub fn input(&self, field: Labelled, placeholder: &str, choices: Option<&[String]>) -> Html {
        let (name, list) = (field.name, choices.map(|_| format!("{}-choices", id(field.name))));
        let (wrong, about) = self.state(field);
        let control = html! {
            input id=(id(name)) name=(name) value=(self.fields.exact(name)) placeholder=(placeholder) list=[&list]
                autocapitalize="none" spellcheck="false" aria-describedby=[about] aria-invalid=(wrong) autofocus[wrong];
            @if let Some(choices) = choices {
                datalist id=[&list] { @for choice in choices { option value=(choice) {} } }
            }
        };
        self.around(field, control)
    }

    /// It is never filled in again.
    pub fn password(&self, name: &str, label: &str, help: &str) -> Html {
        self.secret(Labelled { name, label, help }, "new-password")
    }

    pub fn secret(&self, field: Labelled, autocomplete: &str) -> Html {
        let (wrong, about) = self.state(field);
        let control = html! {
            input type="password" id=(id(field.name)) name=(field.name) autocomplete=(autocomplete)
                aria-describedby=[about] aria-invalid=(wrong) autofocus[wrong];
        };
        self.around(field, control)
    }

    pub fn area(&self, name: &str, label: &str, help: &str) -> Html {
        let field = Labelled { name, label, help };
        let (wrong, about) = self.state(field);
        let control = html! {
            textarea id=(id(name)) name=(name) rows="2" spellcheck="false" aria-describedby=[about]
                aria-invalid=(wrong) autofocus[wrong] { (self.fields.exact(name)) }
        };
        self.around(field, control)
    }

    /// Each choice is a value and its text.
    pub fn select(&self, name: &str, label: &str, help: &str, choices: &[(impl AsRef<str>, impl AsRef<str>)]) -> Html {
        let field = Labelled { name, label, help };
        let (wrong, about) = self.state(field);
        let control = html! {
            select id=(id(name)) name=(name) aria-describedby=[about] aria-invalid=(wrong) autofocus[wrong] {
                (options(self.fields.exact(name), choices))
            }
        };
        self.around(field, control)
    }

    pub fn checkboxes(&self, field: Labelled, choices: &[(String, String)], more: Html) -> Html {
        let is_ticked = |value: &str| self.fields.all(field.name).any(|own| own == value);
        let boxes = html! {
            div.ticks {
                @for (value, text) in choices {
                    label { input type="checkbox" name=(field.name) value=(value) checked[is_ticked(value)]; (text) }
                }
            }
            (more)
        };
        self.group(field, boxes)
    }

    /// Several controls under one label.
    pub fn group(&self, field: Labelled, controls: Html) -> Html {
        let (wrong, about) = self.state(field);
        html! {
            fieldset.field.wide id=(id(field.name)) aria-describedby=[about] tabindex=[wrong.then_some(-1)]
                autofocus[wrong] {
                legend { (field.label) } (controls) (self.about(field))
            }
        }
    }

    fn around(&self, field: Labelled, control: Html) -> Html {
        html! { div.field { label for=(id(field.name)) { (field.label) } (control) (self.about(field)) } }
    }

    fn about(&self, field: Labelled) -> Html {
        html! {
            @if let Some(id) = self.state(field).1 {
                div id=(id) {
                    @if let Some(mistake) = self.mistake(field.name) { p.mistake { (prose(&mistake)) } }
                    @if !field.help.is_empty() { p.help { (prose(field.help)) } }
                }
            }
        }
    }

    /// Whether the field is wrong, and the id of the words about it.
    fn state(&self, field: Labelled) -> (bool, Option<String>) {
        let wrong = self.mistake(field.name).is_some();
        (wrong, (wrong || !field.help.is_empty()).then(|| format!("{}-about", id(field.name))))
    }
}

/// A value that is not among the choices is kept as one more, so that sending the form again changes nothing unseen.
pub fn options(chosen: &str, choices: &[(impl AsRef<str>, impl AsRef<str>)]) -> Html {
    html! {
        @for (value, text) in choices {
            option value=(value.as_ref()) selected[value.as_ref() == chosen] { (text.as_ref()) }
        }
        @if !chosen.is_empty() && choices.iter().all(|(value, _)| value.as_ref() != chosen) {
            option value=(chosen) selected { (chosen) }
        }
    }
}

fn id(name: &str) -> String {
    format!("field-{}", crate::service::in_url(name))
}
