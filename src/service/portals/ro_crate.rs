//! A job as an RO-Crate, by the Process Run Crate profile: its data, settings and results, and the command between.

use std::io::{Cursor, Write};
use std::time::Duration;

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use uuid::Uuid;
use zip::CompressionMethod::{Deflated, Stored};

use super::withholding::{aggregate_result, impersonal_params, is_aggregate};
use crate::error::{Code, Error, Result};
use crate::import::File;
use crate::portal::{Licence, Parcel};
use crate::service::{Service, Spool, artifact_files, draw, in_url};
use crate::store::packing::unpack;
use crate::store::{ArtifactFormat, DatasetVersion, Job, StoredArtifact, User};

const PROFILE: &str = "https://w3id.org/ro/wfrun/process/0.5";
const METADATA: &str = "ro-crate-metadata.json";
const JSON: &str = "application/json";

/// One entry of `inputs.json`. Names and versions bear on how files are read, and a path can carry neither safely.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// From the folder of `inputs.json`.
    pub path: String,
    pub name: String,
    pub version: i32,
    pub sha256: String,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sharing {
    pub participants: bool,
    pub licence: Option<Licence>,
}

pub(super) struct Packed {
    pub title: String,
    pub description: String,
    /// The same bytes each time, so that a deposit can tell what it has sent already.
    pub archive: Parcel,
    /// The results that a portal shows beside the archive.
    pub loose: Vec<Parcel>,
}

struct Contents {
    job: Job,
    dataset: DatasetVersion,
    agent: Option<String>,
    sharing: Sharing,
}

struct Member {
    path: String,
    about: String,
    media_type: &'static str,
    bytes: Bytes,
}

impl Member {
    fn new(path: impl Into<String>, about: &str, media_type: &'static str, bytes: impl Into<Bytes>) -> Self {
        Self { path: path.into(), about: about.into(), media_type, bytes: bytes.into() }
    }

    fn id(&self) -> Value {
        json!({"@id": self.path.split('/').map(in_url).collect::<Vec<_>>().join("/")})
    }

    fn result_name(&self) -> Option<&str> {
        self.path.strip_prefix("results/")
    }
}

impl Service {
    pub async fn ro_crate(&self, user: &User, job: Uuid) -> Result<Bytes> {
        Ok(self.pack(user, job, Sharing { participants: true, licence: None }).await?.archive.bytes)
    }

    /// The version that a finished analysis ran on.
    pub(super) async fn analysed_dataset(&self, user: &User, job: Uuid) -> Result<DatasetVersion> {
        let job = self.succeeded_job(user, job).await?;
        let none = || Error::new(Code::Conflict, "This job is an import or a deposit, not an analysis.");
        self.dataset(user, job.dataset.ok_or_else(none)?, job.dataset_version).await
    }

    pub(super) async fn pack(&self, user: &User, id: Uuid, sharing: Sharing) -> Result<Packed> {
        let (dataset, job) = (self.analysed_dataset(user, id).await?, self.job(user, id, Duration::ZERO).await?);
        let (mut spool, mut artifacts) = (Spool::default(), Vec::new());
        for file in if sharing.participants { dataset.contents.files.clone() } else { Vec::new() } {
            spool.fetch(&self.store, dataset.id, file).await?;
        }
        for artifact in self.store.artifacts(id).await? {
            if sharing.participants || is_aggregate(&artifact.name) {
                artifacts.push((self.store.artifact(id, &artifact.name).await?, artifact));
            }
        }
        let agent = self.store.user(job.owner).await?.map(|owner| owner.name);
        let contents = Contents { job, dataset, agent, sharing };
        self.compute(spool.size(), move || spool.read(|files| contents.pack(files, &artifacts))).await
    }
}

impl Contents {
    fn pack(&self, files: Vec<File>, artifacts: &[(Vec<u8>, StoredArtifact)]) -> Result<Packed> {
        let mut members = self.inputs(files)?;
        members.extend(self.results(artifacts)?);
        members.push(Member::new("README.md", "What this is, and how to reproduce it", "text/markdown", self.readme()));
        let metadata = serde_json::to_vec_pretty(&self.metadata(&members))?;
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for member in [&Member::new(METADATA, "", JSON, metadata)].into_iter().chain(&members) {
            let options = zip::write::SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
            let options = match member.media_type {
                "image/png" => options.compression_method(Stored),
                _ => options.compression_method(Deflated).compression_level(Some(2)),
            };
            zip.start_file(&member.path, options).map_err(Error::internal)?;
            zip.write_all(&member.bytes)?;
        }
        let archive =
            Parcel { name: "crate.zip".into(), bytes: zip.finish().map_err(Error::internal)?.into_inner().into() };
        let loose = members.iter().filter_map(|member| {
            let name = member.result_name().filter(|name| !name.ends_with(".svg"))?;
            let is_shown = is_aggregate(name) || ["result.json", "methods.txt"].contains(&name);
            is_shown.then(|| Parcel { name: name.into(), bytes: member.bytes.clone() })
        });
        Ok(Packed { title: self.title(), description: self.description(), archive, loose: loose.collect() })
    }

    fn inputs(&self, files: Vec<File>) -> Result<Vec<Member>> {
        let params = if self.sharing.participants {
            self.job.params.clone()
        } else {
            impersonal_params(self.job.params.clone())
        };
        let options = self.dataset.contents.options.clone().unwrap_or_default();
        let mut members = vec![
            Member::new("params.json", "The analysis's parameters", JSON, serde_json::to_vec_pretty(&params)?),
            Member::new("options.json", "How the files were read", JSON, serde_json::to_vec_pretty(&options)?),
        ];
        let (mut inputs, mut taken) = (Vec::new(), foldhash::HashSet::default());
        for (file, stored) in files.into_iter().zip(&self.dataset.contents.files) {
            let mut path = format!("data/{}", portable(&file.name));
            while !taken.insert(path.to_lowercase()) {
                path = format!("data/{}_{}", taken.len(), &path["data/".len()..]);
            }
            members.push(Member::new(
                &path,
                "A file of the dataset, unchanged",
                "application/octet-stream",
                Bytes::clone(&file.bytes),
            ));
            inputs.push(Input { path, name: file.name, version: file.version, sha256: stored.sha256.clone() });
        }
        if self.sharing.participants {
            members.push(Member::new("inputs.json", "The dataset's files", JSON, serde_json::to_vec_pretty(&inputs)?));
        }
        Ok(members)
    }

    fn results(&self, artifacts: &[(Vec<u8>, StoredArtifact)]) -> Result<Vec<Member>> {
        let whole = self.job.result.as_ref().map_or("{}", |result| result.get());
        let result = match self.sharing.participants {
            true => whole.into(),
            false => serde_json::to_vec(&aggregate_result(serde_json::from_str(whole)?))?,
        };
        let methods = format!("{}\n", self.job.methods.as_deref().unwrap_or_default());
        let files: Vec<_> = artifacts
            .iter()
            .flat_map(|stored| artifact_files(&stored.1.name, stored.1.format).map(move |file| (file, stored)))
            .collect();
        let drawn = files.into_par_iter().map(|((name, media_type), (packed, artifact))| {
            let bytes = match unpack(packed)? {
                data if artifact.format == ArtifactFormat::Figure => {
                    draw(&serde_json::from_slice(&data)?, media_type, None)?
                }
                bytes => bytes,
            };
            Ok(Member::new(format!("results/{}", portable(&name)), &artifact.caption, media_type, bytes))
        });
        let mut members = vec![
            Member::new("results/result.json", "The result", JSON, result),
            Member::new("results/methods.txt", "A methods paragraph", "text/plain", methods),
        ];
        members.extend(drawn.collect::<Result<Vec<_>>>()?);
        Ok(members)
    }

    /// It holds nothing that a user wrote, so it is safe to paste into a shell.
    fn command(&self) -> String {
        let (analysis, kind) = (&self.job.analysis, self.dataset.kind);
        format!(
            "scanlab run {analysis} --inputs inputs.json --kind {kind} --options @options.json \
             --params @params.json --out reproduced"
        )
    }

    fn title(&self) -> String {
        format!("Scanlab {} analysis of {}", self.job.analysis, self.dataset_name())
    }

    /// A dataset that was given no name has its first file's, and files are often named after participants.
    fn dataset_name(&self) -> String {
        let DatasetVersion { name, kind, .. } = &self.dataset;
        let has_ending = name.rsplit_once('.').is_some_and(|(_, ending)| !ending.contains(' '));
        let is_file_name = has_ending || self.dataset.contents.files.iter().any(|file| name.ends_with(&file.name));
        if is_file_name && !self.sharing.participants { format!("a dataset ({kind})") } else { name.clone() }
    }

    fn description(&self) -> String {
        let finding = self.job.finding.as_ref().map(|finding| finding.sentence.clone());
        let origin =
            self.dataset.contents.source.as_ref().map(|source| format!("The data came from: {}", source.citation));
        let withheld = (!self.sharing.participants).then(|| "Participants' rows are not included.".into());
        [finding, self.job.methods.clone(), origin, withheld].into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    fn readme(&self) -> String {
        let (version, command) = (&self.job.provenance.scanlab_version, self.command());
        let how = match self.sharing.participants {
            true => format!(
                "In this folder, with Scanlab {version}:\n\n```sh\n{command}\n```\n\n\
                 `reproduced/result.json` is then the same as `results/result.json`, byte for byte."
            ),
            false => format!(
                "That needs the data, which is withheld. Scanlab {version} knew it by the SHA-256 {}. Ask the authors \
                 for the whole crate, in which this command gives the same result:\n\n```sh\n{command}\n```",
                self.dataset.sha256
            ),
        };
        let text =
            maud::html! { "# " (self.title()) "\n\n" (self.description()) }.into_string().replace("&quot;", "\"");
        format!("{text}\n\n## Reproducing it\n\n{how}\n")
    }

    fn metadata(&self, members: &[Member]) -> Value {
        let Self { job, dataset, .. } = self;
        let to = |id: &str| json!({"@id": id});
        let ids = |wanted: fn(&Member) -> bool| {
            members.iter().filter(|member| wanted(member)).map(Member::id).collect::<Vec<_>>()
        };
        let (action, agent, data) = (format!("#{}", job.id), format!("#{}", job.owner), format!("#{}", dataset.id));
        let unlicensed = ("No licence is granted here. The data keeps the terms of its source.", "#licence");
        let (terms, licence) = self.sharing.licence.map_or(unlicensed, Licence::name_and_url);
        let time = |time: Option<chrono::DateTime<chrono::Utc>>| {
            time.map(|time| time.to_rfc3339_opts(chrono::SecondsFormat::Secs, false))
        };
        let mut object = ids(|member| member.result_name().is_none() && member.path != "README.md");
        object.push(to(&data));
        let mut origin = json!({"@id": data, "@type": "CreativeWork", "name": self.dataset_name(),
            "version": dataset.version.to_string(), "identifier": format!("sha256:{}", dataset.sha256)});
        let mut graph = vec![
            json!({"@id": METADATA, "@type": "CreativeWork", "about": to("./"), "conformsTo": to("https://w3id.org/ro/crate/1.1")}),
            json!({"@id": "./", "@type": "Dataset", "conformsTo": to(PROFILE), "name": self.title(),
                "description": self.description(), "datePublished": time(job.finished_at), "license": to(licence),
                "author": to(&agent), "hasPart": ids(|_| true), "mentions": to(&action)}),
            json!({"@id": PROFILE, "@type": "CreativeWork", "name": "Process Run Crate", "version": "0.5"}),
            json!({"@id": licence, "@type": "CreativeWork", "name": terms, "description": terms}),
            json!({"@id": agent, "@type": "Person", "name": self.agent.as_deref().unwrap_or("A former user")}),
            json!({"@id": "#scanlab", "@type": "SoftwareApplication", "name": "Scanlab",
                "softwareVersion": job.provenance.scanlab_version}),
            json!({"@id": action, "@type": "CreateAction", "name": self.title(), "description": self.command(),
                "instrument": to("#scanlab"), "agent": to(&agent), "startTime": time(job.started_at),
                "endTime": time(job.finished_at), "actionStatus": "http://schema.org/CompletedActionStatus",
                "object": object, "result": ids(|member| member.result_name().is_some())}),
        ];
        if let Some(source) = &dataset.contents.source {
            origin["isBasedOn"] = to(&source.url);
            graph.push(
                json!({"@id": source.url, "@type": "CreativeWork", "name": source.title, "version": source.version,
                "license": source.licence, "identifier": source.doi, "description": source.citation}),
            );
        }
        graph.push(origin);
        graph.extend(members.iter().map(|member| {
            json!({"@id": member.id()["@id"], "@type": "File", "name": member.path, "description": member.about,
                "encodingFormat": member.media_type, "contentSize": member.bytes.len().to_string(),
                "sha256": hex::encode(Sha256::digest(&member.bytes))})
        }));
        graph.iter_mut().filter_map(Value::as_object_mut).for_each(|entity| entity.retain(|_, value| !value.is_null()));
        let contexts = ["https://w3id.org/ro/crate/1.1/context", "https://w3id.org/ro/terms/workflow-run/context"];
        json!({"@context": contexts, "@graph": graph})
    }
}

/// One file name that every system can unpack, and that cannot lead out of its folder.
fn portable(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' };
    let plain: String = name.chars().map(plain).collect();
    let short = plain[plain.len().saturating_sub(120)..].trim_matches('.');
    if short.is_empty() { "file".into() } else { short.into() }
}
