//! The form of any analysis.

use std::time::Duration;

use axum::extract::State;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use maud::html;
use serde_json::json;
use uuid::Uuid;

use crate::analysis::{self, Entry};
use crate::error::{Code, Error, Result};
use crate::json::Object;
use crate::service::{JobData, Service, Submission};
use crate::store::{DatasetVersion, Role};
use crate::web::schema::{self, Control, Setting};
use crate::web::{Fields, Form, Page, Path, Visitor, datasets, parts, see, words};

/// A job that ends this soon goes straight to its report.
const MOMENT: Duration = Duration::from_millis(700);

struct Setup {
    entry: &'static Entry,
    dataset: DatasetVersion,
    settings: Vec<Setting>,
}

impl Setup {
    async fn open(service: &Service, visitor: &Visitor, (id, name): (Uuid, String), query: &Fields) -> Result<Self> {
        let (dataset, data) = service.open_dataset(&visitor.user, id, query.number("version")?).await?;
        visitor.require(dataset.project, Role::Editor)?;
        let entry = analysis::find(&name).map_err(|error| Error::new(Code::NotFound, error.detail))?;
        let mut settings = schema::settings(&analysis::schema::standalone_params(entry), Some(&data));
        settings.sort_by_key(|setting| match setting.control {
            Control::Conditions(_) | Control::Several(_) => 0,
            Control::Json => 2,
            _ => 1,
        });
        Ok(Self { entry, dataset, settings })
    }

    /// What the defaults come to, or why they will not do. Once a parameter is set, they may come to something else.
    async fn defaults(&self, service: &Service, visitor: &Visitor, params: &Object) -> Result<(Object, Option<Error>)> {
        let all = service.suggestions(&visitor.user, self.dataset.id, Some(self.dataset.version)).await?;
        let own = all.iter().find(|suggestion| suggestion.analysis == self.entry.name && params.is_empty());
        Ok(own.map(|own| (own.params.clone().unwrap_or_default(), own.error.clone())).unwrap_or_default())
    }

    fn curl(&self, visitor: &Visitor, params: &Object) -> String {
        let DatasetVersion { id, version, .. } = self.dataset;
        let request = json!({"analysis": self.entry.name, "dataset": id, "dataset_version": version, "params": params});
        let quoted = |text: String| format!("'{}'", text.replace('\'', r"'\''"));
        let (body, url) = (quoted(request.to_string()), quoted(format!("{}/api/v1/jobs?wait=60", visitor.address)));
        format!(
            "curl -H \"Authorization: Bearer $TOKEN\" -H 'Content-Type: application/json' \\\n  -d {body} \\\n  {url}"
        )
    }

    fn page(&self, visitor: &Visitor, form: Form, params: &Object, automatic: &Object) -> Page {
        let Self { entry, dataset, settings } = self;
        let main = entry.main.iter().filter_map(|name| settings.iter().find(|setting| setting.name == *name));
        let rest = || settings.iter().filter(|setting| !entry.main.contains(&setting.name.as_str()));
        let is_unfolded =
            rest().any(|setting| !setting.value_in(params).is_null() || form.mistake(&setting.name).is_some());
        let link = format!("datasets/{}/analyses/{}?version={}", dataset.id, entry.name, dataset.version);
        let body = html! {
            form #setup .stack method="post" action=(link) {
                @if form.error.is_some_and(|error| error.parameter.is_none()) { (form.summary()) }
                @if form.error.is_some_and(|error| error.detail.contains("`options.")) {
                    p.help { "To set an option, " a href={ "datasets/" (dataset.id) "/reading" } { "correct the dataset" } "." }
                }
                div.card.stack {
                    (schema::show_all(main, form, automatic))
                    div { button.primary { "Run" } }
                }
                details.card.fold open[is_unfolded] {
                    summary { (words::counted(rest().count(), "more setting")) }
                    div.stack { (schema::show_all(rest(), form, automatic)) div { button.primary { "Run" } } }
                }
                section.card.stack {
                    div.titled { h2 { "The same from a script" } a href="account" { "Make a token" } }
                    div #curl { (parts::copyable(&self.curl(visitor, params))) }
                    noscript { button name="preview" value="yes" { "Update the command" } }
                }
            }
        };
        datasets::under(dataset, Page::new(words::title(entry.name), body).lead(entry.summary))
    }
}

pub async fn show(
    State(service): State<Service>,
    visitor: Visitor,
    Path(path): Path<(Uuid, String)>,
    query: Fields,
) -> Result<Page> {
    let setup = Setup::open(&service, &visitor, path, &query).await?;
    let earlier = match query.parsed("from")? {
        Some(job) => service.requested_params(&visitor.user, job).await?,
        None => Object::new(),
    };
    let (automatic, error) = setup.defaults(&service, &visitor, &earlier).await?;
    let error = error.map(|error| schema::beside_its_field(&setup.settings, error));
    let fields = schema::fields_of(&setup.settings, &earlier);
    Ok(setup.page(&visitor, Form::new(&fields, error.as_ref()), &earlier, &automatic))
}

pub async fn submit(
    State(service): State<Service>,
    visitor: Visitor,
    Path(path): Path<(Uuid, String)>,
    uri: Uri,
    fields: Fields,
) -> Result<Response> {
    let setup = Setup::open(&service, &visitor, path, &Fields::of_query(&uri)).await?;
    let (params, error) = match schema::values_of(&setup.settings, &fields) {
        Err(error) => (Object::new(), Some(error)),
        Ok(params) if !fields.text("preview").is_empty() => (params, None),
        Ok(params) => {
            let data = JobData::Stored { dataset: setup.dataset.id, version: Some(setup.dataset.version) };
            let submission = Submission { analysis: setup.entry.name.into(), data, params: params.clone() };
            match service.submit(&visitor.user, submission, None).await {
                Ok(id) => return service.await_job(&visitor.user, id, MOMENT).await.map(|_| see(format!("jobs/{id}"))),
                Err(error) => (params, Some(schema::beside_its_field(&setup.settings, Form::mendable(error)?))),
            }
        }
    };
    let page = setup.page(&visitor, Form::new(&fields, error.as_ref()), &params, &Object::new());
    Ok(page.refused(error.as_ref()).into_response())
}
