//! A job's tables and figures as files. Figures are stored as data, and drawn here.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use super::Service;
use crate::analysis::{self, Focus};
use crate::error::{Code, Error, Result, quoted, suggest};
use crate::figure::Figure;
use crate::store::packing::unpack;
use crate::store::{ArtifactFormat, User};

const PNG: &str = "image/png";

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Drawing {
    /// A PNG's width in pixels. By default, twice the figure's natural size.
    pub width: Option<u32>,
    /// Draws the figure for this stimulus, where the analysis can.
    pub stimulus: Option<String>,
    /// Draws the figure for this participant, where the analysis can.
    pub participant: Option<String>,
}

pub struct Download {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

/// The name and media type of each file that an artifact is offered as.
pub fn artifact_files(name: &str, format: ArtifactFormat) -> impl Iterator<Item = (String, &'static str)> {
    let endings: &[(&str, &str)] = match format {
        ArtifactFormat::Figure => &[(".png", PNG), (".svg", "image/svg+xml")],
        ArtifactFormat::Csv => &[("", "text/csv")],
        ArtifactFormat::Json => &[("", "application/json")],
    };
    endings.iter().map(move |(ending, media_type)| (format!("{name}{ending}"), *media_type))
}

/// `media_type` is one that [`artifact_files`] gives a figure.
pub fn draw(figure: &Figure, media_type: &str, width: Option<u32>) -> Result<Vec<u8>> {
    if media_type == PNG { figure.png(width) } else { Ok(figure.svg()?.into_bytes()) }
}

/// Percent-encodes a name as one segment of a path.
pub fn in_url(name: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(name, RESERVED).to_string()
}

impl Service {
    pub async fn artifact(&self, user: &User, id: Uuid, name: &str, drawing: Drawing) -> Result<Download> {
        let job = self.succeeded_job(user, id).await?;
        let artifacts = self.store.artifacts(id).await?;
        let offered: Vec<_> = artifacts
            .iter()
            .flat_map(|artifact| artifact_files(&artifact.name, artifact.format).map(move |file| (file, artifact)))
            .collect();
        let Some(&((_, media_type), artifact)) = offered.iter().find(|(file, _)| file.0 == name) else {
            let advice = suggest(name, offered.iter().map(|(file, _)| file.0.as_str()));
            return Err(Error::new(Code::NotFound, format!("The job has no artifact {}. {advice}", quoted(name))));
        };
        let Drawing { width, stimulus, participant } = drawing;
        let focus = (stimulus.is_some() || participant.is_some()).then_some(Focus { stimulus, participant });
        let bytes = match (artifact.format == ArtifactFormat::Figure, focus) {
            (true, Some(focus)) => {
                let (entry, stem) = (analysis::find(&job.analysis)?, artifact.name.clone());
                let data = self.data_of_job(job.dataset, job.dataset_version).await?;
                self.compute(0, move || draw(&entry.redraw(&data, &job.params, &stem, &focus)?, media_type, width))
                    .await?
            }
            (false, Some(_)) => {
                let detail = "Only figures take `stimulus` and `participant`. A table holds the rows of all.";
                return Err(Error::new(Code::BadRequest, detail));
            }
            (is_figure, None) => {
                let packed = self.store.artifact(id, &artifact.name).await?;
                self.compute(0, move || match unpack(&packed)? {
                    data if is_figure => draw(&serde_json::from_slice(&data)?, media_type, width),
                    bytes => Ok(bytes),
                })
                .await?
            }
        };
        Ok(Download { media_type, bytes })
    }
}
