//! Uploading, reading and deleting datasets.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt, stream};
use itertools::Itertools;
use serde_json::{Value, json};
use uuid::Uuid;

use super::LONGEST_NAME;
use super::idempotency::{key_for, sha256_of};
use super::{Service, Spool, blocking, not_found};
use crate::dataset::{Dataset, Kind};
use crate::error::{Code, Error, Result, quoted, suggest};
use crate::import::Imported;
use crate::json::Object;
use crate::store::packing::{CHUNK, unpack};
use crate::store::{
    Change, Contents, DatasetFilter, DatasetVersion, IdempotencyKey, Made, Page, Role, Transaction, User,
};

/// Files and what the user said of them.
#[derive(Default)]
pub struct Upload {
    pub files: Spool,
    pub name: Option<String>,
    pub kind: Option<Kind>,
    pub options: Object,
    pub project: Option<Uuid>,
}

/// A version that has been read and found good, but not yet stored.
pub(super) struct Draft {
    pub stored: DatasetVersion,
    pub data: Arc<Dataset>,
    files: Spool,
}

impl Upload {
    pub(super) fn fingerprint(&self) -> Value {
        let files = self.files.files().map(|file| [&file.name, &file.sha256]).sorted().collect_vec();
        json!([files, self.name, self.kind, self.options, self.project])
    }
}

impl Service {
    #[inline(never)]
    pub fn upload<'a>(
        &'a self,
        user: &'a User,
        upload: Upload,
        key: Option<&'a str>,
    ) -> BoxFuture<'a, Result<DatasetVersion>> {
        Box::pin(async move {
            let key = key_for(user, key, || json!(["upload", upload.fingerprint()]))?;
            let make =
                async { self.commit_draft(user, self.first_draft(user, upload, &[]).await?, key.as_ref()).await };
            let made = self.once(key.as_ref(), make).await?;
            self.dataset(user, made.id, made.version).await
        })
    }

    /// The next version has the last one's files and options under the upload's, or with `replace` the upload's alone.
    #[inline(never)]
    pub fn add_version<'a>(
        &'a self,
        user: &'a User,
        id: Uuid,
        upload: Upload,
        replace: bool,
        key: Option<&'a str>,
    ) -> BoxFuture<'a, Result<DatasetVersion>> {
        Box::pin(async move {
            let last = self.find_dataset(user, id, None, Role::Editor).await?;
            let key = key_for(user, key, || json!(["version", id, replace, upload.fingerprint()]))?;
            let make =
                async { self.commit_draft(user, self.next_draft(last, upload, replace).await?, key.as_ref()).await };
            let made = self.once(key.as_ref(), make).await?;
            self.dataset(user, made.id, made.version).await
        })
    }

    /// The latest version, unless one is named.
    pub async fn dataset(&self, user: &User, id: Uuid, version: Option<i64>) -> Result<DatasetVersion> {
        let stored = self.find_dataset(user, id, version, Role::Viewer).await?;
        Ok(DatasetVersion { contents: self.store.contents(&stored).await?, ..stored })
    }

    pub async fn datasets(&self, user: &User, filter: &DatasetFilter) -> Result<Page<DatasetVersion>> {
        let project = filter.project.unwrap_or(user.project);
        self.authorize(user, project, Role::Viewer, "project").await?;
        self.store.datasets(project, filter).await
    }

    /// The tidy table.
    pub async fn dataset_csv(&self, user: &User, id: Uuid, version: Option<i64>) -> Result<Vec<u8>> {
        let data = self.load(&self.find_dataset(user, id, version, Role::Viewer).await?).await?;
        self.compute(data.memory(), move || Ok(data.table().to_csv().into_bytes())).await
    }

    /// An uploaded file's size and bytes.
    pub async fn dataset_file(
        &self,
        user: &User,
        id: Uuid,
        version: Option<i64>,
        name: &str,
    ) -> Result<(usize, impl Stream<Item = Result<Bytes>> + use<>)> {
        let files = self.dataset(user, id, version).await?.contents.files;
        let file = files.iter().find(|file| file.name == name).cloned().ok_or_else(|| {
            let advice = suggest(name, files.iter().map(|file| file.name.as_str()));
            Error::new(Code::NotFound, format!("The dataset has no file {}. {advice}", quoted(name)))
        })?;
        let store = self.store.clone();
        let chunks = stream::iter(0..file.size.div_ceil(CHUNK)).then(move |position| {
            let (store, sha256) = (store.clone(), file.sha256.clone());
            async move {
                let packed = store.chunk(id, &sha256, position).await?;
                blocking(move || unpack(&packed)).await.map(Bytes::from)
            }
        });
        Ok((file.size, chunks))
    }

    /// Its versions, files, jobs and results go with it.
    pub async fn delete_dataset(&self, user: &User, id: Uuid) -> Result<()> {
        self.find_dataset(user, id, None, Role::Editor).await?;
        for sha256 in self.store.delete_dataset(id).await? {
            self.parsed.remove(&sha256);
            self.suggestions.remove(&sha256);
        }
        self.store.announce(Change::Unknown).await;
        Ok(())
    }

    pub(super) async fn find_dataset(
        &self,
        user: &User,
        id: Uuid,
        version: Option<i64>,
        role: Role,
    ) -> Result<DatasetVersion> {
        let latest = self.store.dataset(id, None).await?.ok_or_else(|| not_found("dataset"))?;
        self.authorize(user, latest.project, role, "dataset").await?;
        let Some(version) = version.filter(|version| *version != latest.version) else { return Ok(latest) };
        self.store.dataset(id, Some(version)).await?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("The dataset has no version {version}. Its latest is {}.", latest.version),
            )
        })
    }

    /// Reads the upload as the kind that it names, or else as one of `kinds`.
    pub(super) async fn first_draft(&self, user: &User, upload: Upload, kinds: &[Kind]) -> Result<Draft> {
        let project = upload.project.unwrap_or(user.project);
        self.authorize(user, project, Role::Editor, "project").await?;
        self.admit_bytes(project, upload.files.packed_size(1)).await?;
        let first_file = upload.files.files().next().map(|file| file.name.clone());
        let name = upload.name.as_deref().map(checked_name).transpose()?.map(String::from).or(first_file);
        let kinds = upload.kind.map_or(kinds.to_vec(), |kind| vec![kind]);
        let imported = self.parse(&upload.files, kinds, &upload.options).await?;
        let identity =
            Identity { id: Uuid::now_v7(), name: name.unwrap_or_default(), version: 1, project, owner: user.id };
        Ok(Draft::new(identity, upload.files, upload.options, imported))
    }

    async fn next_draft(&self, last: DatasetVersion, upload: Upload, replace: bool) -> Result<Draft> {
        let Upload { mut files, name, kind, options: changes, project } = upload;
        if project.is_some_and(|project| project != last.project) {
            return Err(Error::parameter("project", "a new version stays in its dataset's project."));
        }
        if files.files().next().is_none() && changes.is_empty() && name.is_none() && kind.is_none() {
            return Err(Error::new(Code::BadRequest, "Nothing was sent. A new version needs a `file` or `options`."));
        }
        let name = name.as_deref().map_or(Ok(last.name.as_str()), checked_name)?.to_owned();
        let kept = if replace { Contents::default() } else { self.store.contents(&last).await? };
        let (mut options, version) = (kept.options.unwrap_or_default(), last.version + 1);
        merge(&mut options, changes);
        files.set_version(version);
        self.admit_bytes(last.project, files.packed_size(version)).await?;
        let mut notes = Vec::new();
        for file in kept.files {
            if files.files().any(|new| new.name == file.name) {
                notes.push(format!("{} replaces the file of that name from version {}.", file.name, file.version));
            } else {
                files.fetch(&self.store, last.id, file).await?;
            }
        }
        let kinds = kind.or((!replace).then_some(last.kind)).into_iter().collect();
        let mut imported = self.parse(&files, kinds, &options).await?;
        notes.into_iter().for_each(|note| imported.audit.note(note));
        let identity = Identity { id: last.id, name, version, project: last.project, owner: last.owner };
        Ok(Draft::new(identity, files, options, imported))
    }

    async fn commit_draft(&self, user: &User, draft: Draft, key: Option<&IdempotencyKey>) -> Result<Made> {
        let made = Made { id: draft.stored.id, version: Some(draft.stored.version) };
        let mut transaction = self.store.begin().await?;
        transaction.remember(key, made).await?;
        draft.save(&mut transaction, user).await?;
        transaction.commit().await?;
        self.parsed.insert(draft.stored.sha256, draft.data);
        Ok(made)
    }
}

pub(super) struct Identity {
    pub id: Uuid,
    pub name: String,
    pub version: i64,
    pub project: Uuid,
    pub owner: Uuid,
}

impl Draft {
    pub fn new(identity: Identity, files: Spool, options: Object, Imported { dataset, audit }: Imported) -> Self {
        let Identity { id, name, version, project, owner } = identity;
        let listed = files.files().cloned().sorted_by(|a, b| a.name.cmp(&b.name)).collect_vec();
        let hashes = listed.iter().map(|file| (&file.name, &file.sha256, file.version)).collect_vec();
        let stored = DatasetVersion {
            id,
            name,
            kind: dataset.kind(),
            version,
            latest_version: version,
            sha256: sha256_of(json!([dataset.kind(), options, hashes])),
            summary: dataset.summary(),
            project,
            owner,
            created_at: chrono::Utc::now(),
            contents: Contents { options: Some(options), files: listed, audit: Some(audit), source: None },
        };
        Self { stored, data: Arc::new(dataset), files }
    }

    pub async fn save(&self, transaction: &mut Transaction, author: &User) -> Result<()> {
        transaction.add_version(&self.stored, author.id).await?;
        self.files.save(transaction, self.stored.id, self.stored.version).await
    }
}

/// JSON Merge Patch (RFC 7396): objects merge, null removes, and anything else replaces.
pub(super) fn merge(target: &mut Object, changes: Object) {
    for (key, change) in changes {
        match (target.get_mut(&key), change) {
            (_, Value::Null) => drop(target.shift_remove(&key)),
            (Some(Value::Object(inner)), Value::Object(changes)) => merge(inner, changes),
            (_, change) => drop(target.insert(key, change)),
        }
    }
}

pub(super) fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim();
    if name.is_empty() || name.chars().count() > LONGEST_NAME || name.contains(char::is_control) {
        return Err(Error::parameter("name", format!("write 1 to {LONGEST_NAME} characters, on one line.")));
    }
    Ok(name)
}
