//! Dropping files, for a new dataset or for the next version of one.

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use maud::{Html, html};
use uuid::Uuid;

use super::{kinds_or, reading, under};
use crate::dataset::Kind;
use crate::error::Result;
use crate::http::Form as Multipart;
use crate::json::Object;
use crate::service::{LONGEST_NAME, MOST_UPLOAD, Service, Spool, Upload};
use crate::store::DatasetVersion;
use crate::web::{Fields, Form, Page, Path, Visitor, schema, see, words};

/// Its form is sent as soon as it is given files, if the script runs.
pub fn drop_zone(invitation: &str, help: &str, button: &str) -> Html {
    html! {
        div.drop {
            label for="files" { (invitation) }
            @if !help.is_empty() { p.muted { (help) } }
            input #files type="file" name="file" multiple required;
            button.primary { (button) }
            progress max="1" aria-label="Upload" hidden {}
            p.help role="status" {}
        }
    }
}

pub fn upload_form(visitor: &Visitor, form: Form) -> Html {
    let help = format!(
        "An eye tracker's export with its stimuli, gestures, a spreadsheet, or a zip of photographs, just as they \
         are. Up to {MOST_UPLOAD}."
    );
    html! {
        form #upload .card.stack method="post" enctype="multipart/form-data"
            action={ "datasets?project=" (visitor.project.id) } {
            (form.summary())
            (drop_zone("Drop files here", &help, "Upload"))
            details.fold open[form.error.is_some()] {
                summary { "Say how to read them" }
                div.stack {
                    div.fields {
                        (form.text("name", "Name", "By default it follows from the files."))
                        (form.select("kind", "Kind", "", &kinds_or("Automatic")))
                    }
                    (schema::show_all(&reading::for_any_file(), form, &Object::new()))
                }
            }
        }
    }
}

pub fn more_files_form(dataset: &DatasetVersion, form: Form) -> Html {
    let more = match dataset.kind {
        Kind::Fixations | Kind::Samples => "More recordings, the stimuli's images or a table of labels",
        Kind::Gestures => "More gestures",
        Kind::Table => "More rows, with the same columns",
        Kind::Images => "More images, or a manifest of labels",
    };
    html! {
        form #upload .stack method="post" enctype="multipart/form-data" action={ "datasets/" (dataset.id) "/files" } {
            (form.summary())
            (drop_zone("Add files", &format!("{more}. They make a new version."), "Add"))
        }
    }
}

/// "13 files, with P01.asc". The file's name stands last, where a deposit looks for it to withhold it.
fn name_of_many(files: &Spool) -> Option<String> {
    let names = files.files().map(|file| file.name.as_str()).collect_vec();
    let shown = names.iter().min_by_key(|name| image::ImageFormat::from_path(name).is_ok())?;
    let name = format!("{}, with {shown}", words::counted(names.len(), "file"));
    (names.len() > 1 && name.len() <= LONGEST_NAME).then_some(name)
}

pub async fn make_dataset(State(service): State<Service>, visitor: Visitor, request: Request) -> Result<Response> {
    let settings = reading::for_any_file();
    let known = settings.iter().map(|setting| setting.name.as_str()).chain(["name", "kind"]).collect_vec();
    let Multipart { files, fields } = Multipart::read(request, &known).await?;
    let fields = Fields(fields);
    let stored = async {
        let name = fields.parsed("name")?.or_else(|| name_of_many(&files));
        let (kind, options) = (fields.parsed("kind")?, schema::values_of(&settings, &fields)?);
        service
            .upload(&visitor.user, Upload { files, name, kind, options, project: Some(visitor.project.id) }, None)
            .await
    };
    let error = match stored.await {
        Ok(dataset) => return Ok(see(format!("datasets/{}", dataset.id))),
        Err(error) => schema::beside_its_field(&settings, Form::mendable(error)?),
    };
    let body = upload_form(&visitor, Form::new(&fields, Some(&error)));
    Ok(Page::new("Nothing was stored", body).refused(Some(&error)).into_response())
}

pub async fn add_files(
    State(service): State<Service>,
    visitor: Visitor,
    Path(id): Path<Uuid>,
    request: Request,
) -> Result<Response> {
    let dataset = service.dataset(&visitor.user, id, None).await?;
    let upload = Multipart::read(request, &[]).await?.into_upload()?;
    let error = match service.add_version(&visitor.user, id, upload, false, None).await {
        Ok(_) => return Ok(see(format!("datasets/{id}"))),
        Err(error) => Form::mendable(error)?,
    };
    let body = more_files_form(&dataset, Form::new(&Fields::default(), Some(&error)));
    Ok(under(&dataset, Page::new("Nothing was added", body)).refused(Some(&error)).into_response())
}
