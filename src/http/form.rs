//! Multipart forms. Files are spooled as they arrive, and fields may come in any order.

use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::{HeaderMap, header};
use bytesize::ByteSize;
use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::problem::rejection;
use crate::error::{Code, Error, Result, suggest};
use crate::json::{self, Object};
use crate::service::{MOST_UPLOAD, Spool, Upload};

/// For a JSON body, and for each text field of a form.
pub const MOST_TEXT: ByteSize = ByteSize::mib(2);
/// The files, and room for the text fields and each part's headers.
const MOST_BODY: u64 = MOST_UPLOAD.as_u64() + ByteSize::mib(32).as_u64();
const MOST_UNSPOOLED: ByteSize = ByteSize::mib(32);

pub struct Form {
    pub files: Spool,
    pub fields: Vec<(String, String)>,
}

pub fn is_multipart(headers: &HeaderMap) -> bool {
    let media_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    media_type.to_ascii_lowercase().starts_with("multipart/form-data")
}

fn stated_size(request: &Request) -> Option<u64> {
    request.headers().get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

impl Form {
    /// Reads `file` and the text fields that are `known`.
    pub async fn read(request: Request, known: &[&str]) -> Result<Self> {
        Self::read_into(Spool::default(), request, known).await
    }

    /// The same, for files that will not be stored.
    pub async fn read_unstored(request: Request, known: &[&str]) -> Result<Self> {
        let is_small = stated_size(&request).is_some_and(|size| size <= MOST_UNSPOOLED.as_u64());
        Self::read_into(if is_small { Spool::unstored() } else { Spool::default() }, request, known).await
    }

    async fn read_into(files: Spool, mut request: Request, known: &[&str]) -> Result<Self> {
        if !is_multipart(request.headers()) {
            let detail = "Send a multipart form, as in `curl -F file=@fixations.csv`.";
            return Err(Error::new(Code::UnsupportedMediaType, detail));
        }
        if let Some(size) = stated_size(&request).filter(|size| *size > MOST_BODY) {
            let detail = format!("The upload is {}, and the limit is {MOST_UPLOAD}. Split it.", ByteSize(size));
            return Err(Error::new(Code::TooLarge, detail));
        }
        DefaultBodyLimit::max(stated_size(&request).unwrap_or(MOST_BODY) as usize).apply(&mut request);
        let mut parts =
            Multipart::from_request(request, &()).await.map_err(|why| rejection(why.status(), why.body_text()))?;
        let mut form = Self { files, fields: Vec::new() };
        while let Some(part) = parts.next_field().await? {
            match part.name().unwrap_or_default().to_owned() {
                name if name == "file" => form.add_file(part).await?,
                name if !known.contains(&name.as_str()) => {
                    let advice = suggest(&name, known.iter().copied().chain(["file"]));
                    let others = "Settings go inside `params` or `options`, as JSON.";
                    return Err(Error::parameter(&name, format!("the form has no such field. {advice} {others}")));
                }
                name if form.fields.iter().any(|field| field.0 == name) => {
                    return Err(Error::parameter(&name, "the field was sent twice. Send it once."));
                }
                name => {
                    let text = text(&name, part).await?;
                    form.fields.push((name, text));
                }
            }
        }
        Ok(form)
    }

    /// A blank field counts as absent, as browsers send those too.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|field| field.0 == name).map(|field| field.1.trim()).filter(|text| !text.is_empty())
    }

    /// For what JSON writes as a string: names and ids.
    pub fn named<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.text(name).map(|text| json::from_value(name, text.into())).transpose()
    }

    /// For numbers, `true` and `false`.
    pub fn literal<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let value = |text: &str| serde_json::from_str(&text.to_lowercase()).unwrap_or_else(|_| Value::from(text));
        self.text(name).map(|text| json::from_value(name, value(text))).transpose()
    }

    pub fn object(&self, name: &str) -> Result<Object> {
        json::parse_object(name, self.text(name).unwrap_or_default())
    }

    pub fn has_files(&self) -> bool {
        self.files.files().next().is_some()
    }

    pub fn into_upload(self) -> Result<Upload> {
        let (name, kind, project) = (self.named("name")?, self.named("kind")?, self.named("project")?);
        Ok(Upload { name, kind, project, options: self.object("options")?, files: self.files })
    }

    async fn add_file(&mut self, mut part: Field<'_>) -> Result<()> {
        if let Some(name) = part.file_name().filter(|name| !name.is_empty()).map(String::from) {
            return self.files.receive(&name, part.map_err(Error::from)).await;
        }
        // A browser sends an empty part when no file was chosen.
        if part.chunk().await?.is_some_and(|bytes| !bytes.is_empty()) {
            return Err(Error::parameter(
                "file",
                "this is text, not a file. With curl, add an @: -F file=@fixations.csv.",
            ));
        }
        Ok(())
    }
}

async fn text(name: &str, mut part: Field<'_>) -> Result<String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = part.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() as u64 > MOST_TEXT.as_u64() {
            return Err(Error::new(Code::TooLarge, format!("The field `{name}` is past the limit of {MOST_TEXT}.")));
        }
    }
    decoded(name, &bytes)
}

/// Text as an editor saved it: UTF-8, or whatever its byte order mark says.
pub fn decoded(name: &str, bytes: &[u8]) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        Err(Error::parameter(name, "this is not UTF-8 text. Save it as UTF-8."))
    } else {
        Ok(text.into())
    }
}

impl From<MultipartError> for Error {
    fn from(error: MultipartError) -> Self {
        let code = if error.status().as_u16() == 413 { Code::TooLarge } else { Code::BadRequest };
        Self::new(code, format!("The form could not be read: {}. Nothing was stored.", error.body_text()))
    }
}
