//! Importing: the address, then the choice of files.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use bytesize::ByteSize;
use maud::html;

use super::{facts, lines};
use crate::error::{Code, Error, Result};
use crate::json;
use crate::service::Service;
use crate::service::portals::{ImportRequest, Listing};
use crate::store::Role;
use crate::web::{Fields, Form, Page, Visitor, parts, see};

const ADDRESS_HELP: &str = "From Dataverse, Zenodo, InvenioRDM, CKAN, OSF or Figshare, or any file on the web.";
const PATTERN_HELP: &str = "One name to a line, in which `*` stands for any text, as in `fixations/*.csv`. If you write \
    any, they take the place of the ticks, and files that match them later are fetched too.";

/// A portal's link fills the form in. Nothing is fetched until the visitor says so.
pub async fn show(visitor: Visitor, mut query: Fields) -> Result<Page> {
    visitor.require(visitor.project.id, Role::Editor)?;
    // What Dataverse hands to an external tool.
    if let [site, id] = ["siteUrl", "datasetPid"].map(|name| query.text(name))
        && !site.is_empty()
    {
        let id: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
        query.add("url", format!("{}/dataset.xhtml?persistentId={id}", site.trim_end_matches('/')));
    }
    Ok(address_page(&visitor, Form::new(&query, None)))
}

fn address_page(visitor: &Visitor, form: Form) -> Page {
    let body = html! {
        form.card.stack method="post" action={ "import?project=" (visitor.project.id) } {
            (form.summary_unless(&["url"]))
            (form.text("url", "DOI or address", ADDRESS_HELP))
            div { button.primary { "Show its files" } }
            p.help { "Restricted data needs " a href="connections" { "a key for its portal" } "." }
        }
    };
    Page::new("Import from a portal", body).crumb("Datasets", "datasets").narrow().refused(form.error)
}

pub async fn list(State(service): State<Service>, visitor: Visitor, fields: Fields) -> Result<Page> {
    files_page(&service, &visitor, &fields, None).await
}

async fn files_page(service: &Service, visitor: &Visitor, fields: &Fields, error: Option<&Error>) -> Result<Page> {
    let request =
        ImportRequest { url: fields.text("url").into(), project: Some(visitor.project.id), ..Default::default() };
    let Listing { source, files } = match service.list_import(&visitor.user, &request).await {
        Ok(listing) => listing,
        Err(error) => {
            let error = if error.code == Code::PortalFailed { error } else { Form::mendable(error)? };
            return Ok(address_page(visitor, Form::new(fields, Some(&error))));
        }
    };
    let ticked: foldhash::HashSet<&str> = fields.all("file").collect();
    let rows = html! {
        @for file in &files {
            tr {
                td {
                    label.row {
                        input type="checkbox" name="file" value=(file.name)
                            checked[if error.is_some() { ticked.contains(file.name.as_str()) } else { file.chosen }];
                        (file.name)
                    }
                    @if file.chosen { input type="hidden" name="usual" value=(file.name); }
                }
                td { @if let Some(size) = file.size { (ByteSize(size).to_string()) } }
            }
        }
    };
    let form = Form::new(fields, error);
    let body = html! {
        section.card { (facts(&source)) }
        form.card.stack method="post" action={ "import/files?project=" (visitor.project.id) } {
            (form.summary())
            input type="hidden" name="url" value=(request.url);
            (parts::table("Files", &["File", "Size"], rows))
            p.help { "If you leave the ticks as they are, a schedule also fetches data files that are added later." }
            details.fold open[error.is_some()] {
                summary { "More choices" }
                div.stack {
                    (form.area("files", "Choose by pattern", PATTERN_HELP))
                    (form.text("name", "The dataset's name", "By default, the record's title."))
                    (form.area("options", "How to read the files", r#"JSON, such as `{"columns": {"x": "GazeX"}}`."#))
                }
            }
            div { button.primary { "Import these files" } }
        }
    };
    Ok(Page::new("Choose the files", body).crumb("Datasets", "datasets").crumb("Import", "import").refused(error))
}

pub async fn submit(State(service): State<Service>, visitor: Visitor, fields: Fields) -> Result<Response> {
    visitor.require(visitor.project.id, Role::Editor)?;
    let queued = async {
        let files = match lines(fields.text("files")) {
            patterns if !patterns.is_empty() => patterns,
            _ if fields.all("file").next().is_none() => {
                return Err(Error::new(Code::BadRequest, "Tick one file or more."));
            }
            _ if fields.all("file").eq(fields.all("usual")) => Vec::new(),
            _ => fields.all("file").map(String::from).collect(),
        };
        let (url, options) = (fields.text("url").into(), json::parse_object("options", fields.text("options"))?);
        let (name, project) = (fields.parsed("name")?, Some(visitor.project.id));
        service
            .submit_import(
                &visitor.user,
                ImportRequest { url, files, name, options, project, ..Default::default() },
                None,
            )
            .await
    };
    Ok(match queued.await {
        Ok(job) => see(format!("jobs/{job}")),
        Err(error) => files_page(&service, &visitor, &fields, Some(&Form::mendable(error)?)).await?.into_response(),
    })
}
