//! Importing a dataset from a portal, and refreshing it from there.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use uuid::Uuid;

use super::finish;
use crate::dataset::{Kind, Summary};
use crate::error::{Code, Error, Result, quoted};
use crate::import::Options;
use crate::json::{self, Object};
use crate::portal::{
    Address, Attempt, Failure, Fetched, Located, Offered, Record, Retry, Session, Source, SourceFile, Tries,
};
use crate::progress::Progress;
use crate::service::datasets::{Draft, Identity, checked_name};
use crate::service::idempotency::key_for;
use crate::service::{MOST_UPLOAD, Service, Spool, Upload};
use crate::store::{DatasetVersion, Lease, Made, Role, User};

/// The `analysis` of a job that imports.
pub const IMPORT: &str = "import";
/// As a browser would.
const FILES_AT_ONCE: usize = 4;
const MOST_PATTERNS: usize = 10_000;
/// Someone is waiting for a listing.
const LISTING_PATIENCE: Duration = Duration::from_secs(90);

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportRequest {
    /// A DOI, a dataset's page at a portal, or a file's address.
    #[schema(example = "10.5281/zenodo.1234")]
    pub url: String,
    /// Names with their folders, in which `*` stands for any text. By default, all but papers, notes and programs.
    #[serde(default)]
    pub files: Vec<String>,
    /// By default, the record's title.
    pub name: Option<String>,
    pub kind: Option<Kind>,
    /// How to read the files.
    #[serde(default)]
    #[schema(value_type = Options)]
    pub options: Object,
    /// Fetches `url` as one file, even if it looks like a portal's page.
    #[serde(default)]
    pub as_file: bool,
    /// Your own by default.
    pub project: Option<Uuid>,
}

/// What a portal holds at an address.
#[derive(Debug, Serialize, ToSchema)]
pub struct Listing {
    pub source: Source,
    pub files: Vec<ListedFile>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ListedFile {
    pub name: String,
    /// In bytes.
    pub size: Option<u64>,
    /// Whether this request would import it.
    pub chosen: bool,
}

/// The result of an import.
#[derive(Serialize, ToSchema)]
pub struct NewDataset {
    dataset: Uuid,
    name: String,
    kind: Kind,
    #[schema(value_type = Object)]
    summary: Summary,
    source: Source,
}

impl Service {
    /// Queues an import, and returns its job's id.
    pub async fn submit_import(&self, user: &User, request: ImportRequest, key: Option<&str>) -> Result<Uuid> {
        let (project, _) = self.check_import(user, &request).await?;
        let params = json::object(&ImportRequest { project: Some(project), ..request })?;
        let key = key_for(user, key, || json!([IMPORT, params]))?;
        let make = async {
            self.admit_job(user.id, project).await?;
            let (made, mut transaction) = (Made { id: Uuid::now_v7(), version: None }, self.store.begin().await?);
            transaction.remember(key.as_ref(), made).await?;
            transaction.add_transfer(made.id, IMPORT, [project, user.id], &params).await?;
            transaction.commit().await.map(|()| made)
        };
        self.once(key.as_ref(), make).await.inspect(|_| self.wake_errands()).map(|made| made.id)
    }

    /// Asks the portal what there is to import, and downloads nothing.
    pub async fn list_import(&self, user: &User, request: &ImportRequest) -> Result<Listing> {
        let (project, located) = self.check_import(user, request).await?;
        let listed = tokio::time::timeout(LISTING_PATIENCE, self.look_up(project, located)).await;
        let slow = |_| Error::new(Code::PortalFailed, "The portal is taking too long to list its files. Try later.");
        let (_, record) = listed.map_err(slow)?.map_err(|failure| failure.error)?;
        let chosen = record.clone().choose(&request.files).map(|chosen| chosen.files).unwrap_or_default();
        let chosen: foldhash::HashSet<String> = chosen.into_iter().map(|file| file.name).collect();
        let file = |file: Offered| ListedFile { chosen: chosen.contains(&file.name), name: file.name, size: file.size };
        Ok(Listing { source: record.source, files: record.files.into_iter().map(file).collect() })
    }

    pub(super) async fn import(
        &self,
        user: &User,
        request: ImportRequest,
        lease: Lease,
        progress: &Progress,
    ) -> Attempt<()> {
        progress.stage("listing files", 0.0..0.05, 1);
        let (project, located) = self.check_import(user, &request).await?;
        let (session, record) = self.look_up(project, located).await?;
        let (source, files) = download(&session, record.choose(&request.files)?, &[], progress).await?;
        progress.stage("reading", 0.9..1.0, 1);
        let name = request.name.or(Some(source.title.chars().take(200).collect()));
        let upload = Upload { files, name, kind: request.kind, options: request.options, project: Some(project) };
        let draft = self.first_draft(user, upload, &[]).await.map_err(|mut error| {
            if error.code == Code::InvalidFile && source.files.len() > 1 {
                error.detail += " If some of the record's files are not data, choose the others with `files`.";
            }
            error
        })?;
        let DatasetVersion { id, name, kind, summary, .. } = draft.stored.clone();
        let licence = source.licence.as_ref().map(|licence| format!(" Its licence is {licence}.")).unwrap_or_default();
        let sentence = format!("The data came from: {}.{licence}", source.citation.trim_end_matches('.'));
        let mut transaction = self.store.begin().await?;
        draft.save(&mut transaction, user).await?;
        transaction.set_source(id, 1, &source).await?;
        finish(transaction, lease, &NewDataset { dataset: id, name, kind, summary, source }, sentence).await?;
        self.parsed.insert(draft.stored.sha256, draft.data);
        Ok(())
    }

    /// Brings an imported dataset up to date with its source, and returns its latest version. A new version is made
    /// only of files that all arrived whole and could be read.
    pub(super) async fn refresh(&self, user: &User, dataset: Uuid) -> Attempt<DatasetVersion> {
        let last = self.find_dataset(user, dataset, None, Role::Editor).await?;
        let mut contents = self.store.contents(&last).await?;
        let Some(known) = contents.source.take() else { return Ok(last) };
        let (session, record) = self.look_up(last.project, Located::At(known.address.latest())).await?;
        let record = record.choose(&known.choice)?;
        let (source, fresh) = download(&session, record, &known.files, &Progress::default()).await?;
        let sum_in = |source: &Source, name: &str| {
            source
                .files
                .binary_search_by(|file| file.name.as_str().cmp(name))
                .ok()
                .map(|at| source.files[at].sha256.clone())
        };
        let has_changed = |name: &str| sum_in(&known, name) != sum_in(&source, name);
        if !known.files.iter().chain(&source.files).any(|file| has_changed(&file.name)) {
            if source != (Source { retrieved_at: source.retrieved_at, ..known }) {
                let mut transaction = self.store.begin().await?;
                transaction.set_source(dataset, last.version, &source).await?;
                transaction.commit().await?;
            }
            return Ok(last);
        }
        // The source's files all rank as the first version's. So they read as a fresh import would, and the labels
        // and corrections that were uploaded since still lie on top.
        self.admit_bytes(last.project, fresh.packed_size(1)).await?;
        let mut files = fresh.clone();
        for file in contents.files {
            if !has_changed(&file.name) {
                files.fetch(&self.store, dataset, file).await?;
            }
        }
        let options = contents.options.unwrap_or_default();
        let imported = self.parse(&files, vec![last.kind], &options).await?;
        let DatasetVersion { id, name, version, project, owner, .. } = last;
        let draft = Draft::new(Identity { id, name, version: version + 1, project, owner }, files, options, imported);
        let mut transaction = self.store.begin().await?;
        match draft.save(&mut transaction, user).await {
            // Another schedule on this dataset got there first, and the next try will find nothing to do.
            Err(error) if error.code == Code::Conflict => {
                return Err(Failure { retry: Retry::After(Duration::ZERO), ..error.into() });
            }
            saved => saved?,
        }
        fresh.save(&mut transaction, id, 1).await?;
        transaction.set_source(id, version + 1, &source).await?;
        transaction.commit().await?;
        self.parsed.insert(draft.stored.sha256.clone(), draft.data);
        Ok(draft.stored)
    }

    async fn check_import(&self, user: &User, request: &ImportRequest) -> Result<(Uuid, Located)> {
        let project = request.project.unwrap_or(user.project);
        self.authorize(user, project, Role::Editor, "project").await?;
        json::typed::<Options>(&request.options)?;
        request.name.as_deref().map(checked_name).transpose()?;
        if request.files.len() > MOST_PATTERNS {
            return Err(Error::parameter(
                "files",
                format!("the limit is {MOST_PATTERNS} names. Use a pattern with *."),
            ));
        }
        let located = match request.as_file {
            true => Located::At(Address::of_file(crate::portal::parse_url("url", &request.url)?)),
            false => Located::parse(&request.url)?,
        };
        if let Located::At(address) = &located {
            self.check_address(&address.site)?;
        }
        Ok((project, located))
    }

    async fn look_up(&self, project: Uuid, located: Located) -> Attempt<(Session<'_>, Record)> {
        let address = self.outside().network.locate(located).await?;
        let session = self.portal_session(project, address.portal, &address.site).await?;
        let record = session.record(&address).await?;
        Ok((session, record))
    }
}

/// The source with all of its files, by name, and the bytes of those that differ from the `known` ones.
async fn download(
    session: &Session<'_>,
    Record { mut source, files: mut offered }: Record,
    known: &[SourceFile],
    progress: &Progress,
) -> Attempt<(Source, Spool)> {
    if offered.iter().filter_map(|file| file.size).fold(0, u64::saturating_add) > MOST_UPLOAD.as_u64() {
        let detail = format!("The files of {} are past the limit of {MOST_UPLOAD}.", quoted(&source.title));
        return Err(Error::new(Code::TooLarge, format!("{detail} Choose some with `files`.")).into());
    }
    offered.sort_by(|a, b| a.name.cmp(&b.name));
    progress.stage("downloading", 0.05..0.9, offered.len());
    let (empty, mut downloads) = (Spool::default(), Vec::new());
    for file in &offered {
        let known = known.binary_search_by(|known| known.name.cmp(&file.name)).ok().map(|at| &known[at]);
        downloads.push(download_one(session, file, known, &empty));
    }
    let (mut spool, mut arriving) = (empty.clone(), stream::iter(downloads).buffer_unordered(FILES_AT_ONCE));
    while let Some((file, bytes)) = arriving.try_next().await? {
        spool.absorb(bytes)?;
        source.files.push(file);
        progress.step()?;
    }
    source.files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok((source, spool))
}

/// The file, and a copy of the `empty` spool that holds its bytes unless they are the `known` ones.
async fn download_one(
    session: &Session<'_>,
    offered: &Offered,
    known: Option<&SourceFile>,
    empty: &Spool,
) -> Attempt<(SourceFile, Spool)> {
    let (mut tries, mut spool) = (Tries::default(), empty.clone());
    if let Some(known) = known.filter(|known| offered.is_still(known)) {
        return Ok((known.clone(), spool));
    }
    loop {
        let failure = match session.fetch(offered, known).await {
            Ok(None) => return Ok((known.cloned().unwrap_or_default(), spool)),
            Ok(Some(Fetched { file, bytes })) => match spool.receive(&offered.name, bytes).await {
                Ok(()) => {
                    let sha256: String = spool.files().map(|file| file.sha256.as_str()).collect();
                    let is_known = known.is_some_and(|known| known.sha256 == sha256);
                    return Ok((SourceFile { sha256, ..file }, if is_known { empty.clone() } else { spool }));
                }
                Err(error) if error.code == Code::PortalFailed => Failure { retry: Retry::Soon, ..error.into() },
                Err(error) => error.into(),
            },
            Err(failure) => failure,
        };
        tries.pause(failure).await?;
    }
}
