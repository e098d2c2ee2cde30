//! Correcting how a dataset's files are read, without uploading them again.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use maud::html;
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};
use uuid::Uuid;

use super::{KINDS, under};
use crate::dataset::{Dataset, Fixations, Gestures, Kind, Samples};
use crate::error::Result;
use crate::import::{ColumnAudit, Options};
use crate::json::Object;
use crate::service::{Service, Upload, gaze_of};
use crate::store::{DatasetVersion, Role};
use crate::web::schema::{self, Control, Count, Setting};
use crate::web::{Fields, Form, Page, Path, Visitor, see};

const TIME_UNITS: [(&str, &str); 4] =
    [("s", "Seconds"), ("ms", "Milliseconds"), ("us", "Microseconds"), ("ns", "Nanoseconds")];
const GAZE_OPTIONS: [&str; 4] = ["eye", "coordinates", "screen", "stimuli"];
/// Past this many pictures, only those that have a place of their own are listed.
const MOST_PLACED: usize = 24;

/// The options that need no knowledge of the files. Regions have their own page.
pub fn for_any_file() -> Vec<Setting> {
    let (mut schema, mut named) = (json!(Options::schema()), Vec::new());
    Options::schemas(&mut named);
    schema["$defs"] = named.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
    let mut settings = schema::settings(&schema, None);
    settings.retain(|setting| !["regions", "stimuli"].contains(&setting.key.as_str()));
    for setting in &mut settings {
        setting.default = Value::Null;
        if setting.parent.as_deref() == Some("screen") {
            setting.label = format!("Screen {}", setting.label.to_lowercase());
        }
    }
    settings.push(place("*", "The stimuli's place on the screen".into()));
    settings
}

fn place(stimulus: &str, label: String) -> Setting {
    let help = "Left, top, width and height in pixels, as in `0, 0, 1920, 1080`.".into();
    Setting { label, help, ..Setting::new(Some("stimuli"), stimulus, Control::Numbers(Count::List)) }
}

fn meanings(kind: Kind) -> Vec<&'static str> {
    match kind {
        Kind::Fixations => [&Fixations::COLUMNS[..], &["end_ms", "label"]].concat(),
        Kind::Samples => [&Samples::COLUMNS[..], &["label"]].concat(),
        Kind::Gestures => Gestures::COLUMNS.into(),
        Kind::Images => vec!["file", "label", "person"],
        Kind::Table => Vec::new(),
    }
}

/// The form that reads one version again, as `kind`.
struct Reading {
    stored: DatasetVersion,
    kind: Kind,
    options: Object,
    settings: Vec<Setting>,
}

impl Reading {
    async fn open(service: &Service, visitor: &Visitor, id: Uuid, fields: &Fields) -> Result<Self> {
        let (stored, data) = service.open_dataset(&visitor.user, id, None).await?;
        visitor.require(stored.project, Role::Editor)?;
        let (kind, options) = (fields.parsed("kind")?.unwrap_or(stored.kind), stored.contents.options.clone());
        let mut reading = Self { stored, kind, options: options.unwrap_or_default(), settings: Vec::new() };
        reading.settings = reading.columns(&data).chain(reading.others(&data)).collect();
        Ok(reading)
    }

    fn audited(&self) -> impl Iterator<Item = &ColumnAudit> {
        self.stored.contents.audit.iter().flat_map(|audit| &audit.files).flat_map(|file| &file.columns)
    }

    /// The keys of one of the options that the user has given.
    fn given(&self, option: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.options.get(option).and_then(Value::as_object).into_iter().flat_map(Object::keys).map(String::as_str)
    }

    fn columns(&self, data: &Dataset) -> impl Iterator<Item = Setting> + use<> {
        let ours = meanings(self.stored.kind);
        let kept = data.table().columns.iter().map(|column| column.name.as_str());
        let kept = kept.filter(|name| !ours.contains(name) && self.audited().all(|audit| audit.meaning != *name));
        let theirs = self.audited().map(|audit| audit.column.as_str()).chain(kept).unique();
        let choices = theirs.map(|name| (name.to_owned(), name.to_owned())).collect_vec();
        let stated = self.given("columns").filter(|_| self.kind == self.stored.kind);
        let meanings = meanings(self.kind).into_iter().chain(stated).unique().collect_vec();
        let column = |meaning: &&str| Setting::new(Some("columns"), meaning, Control::Choice(choices.clone()));
        let unit = |meaning: &&str| {
            let units = TIME_UNITS.map(|(unit, name)| (unit.into(), name.into()));
            let label = format!("Unit of the {}", meaning.trim_end_matches("_ms"));
            Setting { label, ..Setting::new(Some("units"), meaning, Control::Choice(units.into())) }
        };
        let times = meanings.iter().filter(|meaning| meaning.ends_with("_ms"));
        let mut settings = meanings.iter().map(column).chain(times.map(unit)).collect_vec();
        settings.iter_mut().for_each(|setting| setting.label = setting.label.replace(" (ms)", ""));
        settings.into_iter()
    }

    fn others(&self, data: &Dataset) -> Vec<Setting> {
        let is_gaze = matches!(self.kind, Kind::Fixations | Kind::Samples);
        let mut settings = for_any_file();
        let pictures = gaze_of(data).map(|(_, scene)| &scene.pictures).filter(|pictures| pictures.len() <= MOST_PLACED);
        let stimuli = pictures.into_iter().flat_map(|pictures| pictures.keys().map(String::as_str));
        let stimuli = stimuli.chain(self.given("stimuli")).unique().filter(|name| *name != "*");
        settings.extend(
            stimuli
                .map(|name| Setting { help: String::new(), ..place(name, format!("Place of {name}, if it differs")) }),
        );
        settings.retain(|setting| match setting.parent.as_deref().unwrap_or(&setting.key) {
            "columns" | "units" => false,
            option => is_gaze || !GAZE_OPTIONS.contains(&option),
        });
        settings
    }

    /// What the blank menus came to last time.
    fn detected(&self) -> Object {
        let found = self.audited().filter(|audit| !self.given("columns").contains(audit.meaning.as_str()));
        let columns: Value = found.map(|audit| (audit.meaning.clone(), audit.column.clone())).collect();
        Object::from_iter((self.kind == self.stored.kind).then(|| ("columns".into(), columns)))
    }

    fn page(&self, form: Form) -> Page {
        let (id, detected) = (self.stored.id, self.detected());
        let is_column = |setting: &&Setting| matches!(setting.parent.as_deref(), Some("columns" | "units"));
        let (columns, others): (Vec<_>, Vec<_>) = self.settings.iter().partition(is_column);
        let body = html! {
            nav.row aria-label="Kinds" {
                span.muted { "Read the files as" }
                @for (kind, title) in KINDS {
                    @let is_chosen = kind == self.kind.to_string();
                    a.button.small.primary[is_chosen] href={ "datasets/" (id) "/reading?kind=" (kind) }
                        aria-current=[is_chosen.then_some("true")] { (title) }
                }
            }
            form.stack method="post" action={ "datasets/" (id) "/reading" } {
                (form.summary())
                input type="hidden" name="kind" value=(self.kind);
                @if !columns.is_empty() {
                    section.card.stack {
                        h2 { "Which of your columns is which?" } (schema::show_all(columns, form, &detected))
                    }
                }
                section.card.stack {
                    h2 { "Everything else" }
                    div.fields { (form.text("name", "The dataset's name", "")) }
                    (schema::show_all(others, form, &detected))
                }
                div.row { button.primary { "Read the files again" } a.button href={ "datasets/" (id) } { "Cancel" } }
            }
        };
        let lead = "This makes a new version. Earlier versions and their jobs stay as they are.";
        under(&self.stored, Page::new("Correct the reading", body).lead(lead).refused(form.error))
    }
}

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    query: Fields,
) -> Result<Page> {
    let reading = Reading::open(&service, &visitor, id, &query).await?;
    let mut fields = schema::fields_of(&reading.settings, &reading.options);
    fields.add("name", &reading.stored.name);
    Ok(reading.page(Form::new(&fields, None)))
}

pub async fn save(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    fields: Fields,
) -> Result<Response> {
    let reading = Reading::open(&service, &visitor, id, &fields).await?;
    let saved = async {
        let mut wanted = schema::values_of(&reading.settings, &fields)?;
        wanted.extend(reading.options.get("regions").map(|regions| ("regions".into(), regions.clone())));
        let (name, kind, options) = (fields.parsed("name")?, Some(reading.kind), patch(&reading.options, wanted));
        service.add_version(&visitor.user, id, Upload { name, kind, options, ..Default::default() }, false, None).await
    };
    Ok(match saved.await {
        Ok(_) => see(format!("datasets/{id}")),
        Err(error) => {
            let error = schema::beside_its_field(&reading.settings, Form::mendable(error)?);
            reading.page(Form::new(&fields, Some(&error))).into_response()
        }
    })
}

/// The JSON Merge Patch that makes `wanted` of `old`.
fn patch(old: &Object, mut wanted: Object) -> Object {
    for (key, old) in old {
        if let (Value::Object(old), Value::Object(wanted)) = (old, wanted.entry(key).or_insert(Value::Null)) {
            *wanted = patch(old, std::mem::take(wanted));
        }
    }
    wanted
}
