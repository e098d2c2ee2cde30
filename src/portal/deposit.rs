//! Depositing files, so that a second try carries on where the first stopped.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::checksum::Checksum;
use super::{Attempt, Failure, Portal, Retry, Session, ckan, dataverse, invenio};
use crate::error::{Code, Error, Result, quoted};

/// How long a portal may take to show a new record in its search.
const INDEXING: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Licence {
    #[serde(rename = "CC-BY-4.0")]
    Attribution,
    #[serde(rename = "CC0-1.0")]
    PublicDomain,
}

impl Licence {
    pub fn name_and_url(self) -> (&'static str, &'static str) {
        match self {
            Self::Attribution => ("CC BY 4.0", "http://creativecommons.org/licenses/by/4.0"),
            Self::PublicDomain => ("CC0 1.0", "http://creativecommons.org/publicdomain/zero/1.0"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Description {
    /// Letters and digits that are in `text` and in no other record, by which a lost record is found again.
    pub mark: String,
    pub title: String,
    /// Plain text.
    pub text: String,
    /// Each as "Family, Given", or one name.
    pub authors: Vec<String>,
    pub contact_email: Option<String>,
    /// A Dataverse collection or a CKAN organization.
    pub collection: Option<String>,
    pub licence: Option<Licence>,
}

impl Description {
    /// For portals that take descriptions as HTML.
    pub(super) fn html(&self) -> String {
        maud::html! { @for paragraph in self.text.split("\n\n") { p { (paragraph) } } }.into_string()
    }
}

#[derive(Debug, Clone)]
pub struct Parcel {
    pub name: String,
    pub bytes: Bytes,
}

/// The result of a deposit.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Deposited {
    /// As the portal names it.
    pub record: String,
    pub url: String,
    pub doi: Option<String>,
    pub published: bool,
    pub files: Vec<String>,
}

/// What earlier tries have done.
#[derive(Debug, Clone, Default)]
pub struct Shelved {
    pub record: Option<String>,
    /// How long ago a record was asked for, with no answer.
    pub unanswered: Option<Duration>,
}

/// Keeps a [`Shelved`] safe from a crash.
pub trait Ledger: Sync {
    fn note(&self, record: Option<String>, is_asking: bool) -> BoxFuture<'_, Result<()>>;
}

/// A record as it stands.
pub(super) struct Holding {
    pub url: String,
    pub doi: Option<String>,
    pub published: bool,
    pub files: Vec<Held>,
}

pub(super) struct Held {
    pub name: String,
    pub id: String,
    /// None if its upload was never finished.
    pub checksum: Option<Checksum>,
}

/// A portal's side of a deposit.
pub(super) trait Shelf: Sync {
    fn find<'a>(&'a self, mark: &'a str) -> BoxFuture<'a, Attempt<Option<String>>>;
    fn create<'a>(&'a self, description: &'a Description) -> BoxFuture<'a, Attempt<String>>;
    /// None if the record has been deleted.
    fn holding<'a>(&'a self, record: &'a str) -> BoxFuture<'a, Attempt<Option<Holding>>>;
    fn put<'a>(&'a self, record: &'a str, parcel: &'a Parcel, over: Option<&'a Held>) -> BoxFuture<'a, Attempt<()>>;
    fn publish<'a>(&'a self, record: &'a str) -> BoxFuture<'a, Attempt<()>>;
}

impl Holding {
    fn held(&self, parcel: &Parcel) -> Option<&Held> {
        self.files.iter().find(|held| held.name == parcel.name)
    }

    fn lacks(&self, parcel: &Parcel) -> bool {
        !self.held(parcel).and_then(|held| held.checksum.as_ref()).is_some_and(|sum| sum.is_of(&parcel.bytes))
    }
}

impl Session<'_> {
    pub async fn deposit(
        &self,
        description: &Description,
        parcels: &[Parcel],
        publish: bool,
        (shelved, ledger): (Shelved, &dyn Ledger),
    ) -> Attempt<Deposited> {
        let shelf: Box<dyn Shelf + Send> = match self.key.as_ref().map(|key| (key.portal, &key.site)) {
            Some((Portal::Dataverse, site)) => Box::new(dataverse::Deposits { session: self, site }),
            Some((Portal::Zenodo, site)) => Box::new(invenio::Deposits { session: self, site }),
            Some((Portal::Ckan, site)) => Box::new(ckan::Deposits { session: self, site }),
            _ => return Err(Error::parameter("portal", "deposits need a key for Dataverse, Zenodo or CKAN.").into()),
        };
        let (record, mut holding) = find_or_create(&*shelf, description, shelved, ledger).await?;
        let missing: Vec<&Parcel> = parcels.iter().filter(|parcel| holding.lacks(parcel)).collect();
        if let Some(parcel) = missing.first().filter(|_| holding.published) {
            let (url, name) = (&holding.url, quoted(&parcel.name));
            let detail = format!("This job is already published at {url}, with another {name}. Change it there.");
            return Err(Error::new(Code::Conflict, detail).into());
        }
        for parcel in missing {
            shelf.put(&record, parcel, holding.held(parcel)).await?;
        }
        holding = existing(&*shelf, &record).await?;
        if let Some(parcel) = parcels.iter().find(|parcel| holding.lacks(parcel)) {
            let name = quoted(&parcel.name);
            return Err(Failure::passing(format!("The portal's copy of {name} does not have the checksum of ours.")));
        }
        if publish && !holding.published {
            shelf.publish(&record).await?;
            holding = Holding { published: true, ..existing(&*shelf, &record).await? };
        }
        let Holding { url, doi, published, .. } = holding;
        Ok(Deposited { record, url, doi, published, files: parcels.iter().map(|parcel| parcel.name.clone()).collect() })
    }
}

async fn existing(shelf: &dyn Shelf, record: &str) -> Attempt<Holding> {
    shelf.holding(record).await?.ok_or_else(|| Failure::passing("The portal does not show the record that it made."))
}

async fn find_or_create(
    shelf: &dyn Shelf,
    description: &Description,
    shelved: Shelved,
    ledger: &dyn Ledger,
) -> Attempt<(String, Holding)> {
    let known = match shelved.unanswered {
        Some(_) => shelf.find(&description.mark).await?,
        None => shelved.record,
    };
    if let Some(record) = known
        && let Some(holding) = shelf.holding(&record).await?
    {
        ledger.note(Some(record.clone()), false).await?;
        return Ok((record, holding));
    }
    if let Some(left) = shelved.unanswered.and_then(|since| INDEXING.checked_sub(since)) {
        let waiting = Failure::lasting("The portal may have made a record without saying so, and is slow to list it.");
        return Err(Failure { retry: Retry::After(left.min(Duration::from_secs(10))), ..waiting });
    }
    ledger.note(None, true).await?;
    let created = shelf.create(description).await;
    let was_refused = |failure: &Failure| failure.status.is_some_and(|status| status < 500);
    if created.as_ref().err().is_none_or(was_refused) {
        ledger.note(created.as_ref().ok().cloned(), false).await?;
    }
    let record = created?;
    existing(shelf, &record).await.map(|holding| (record, holding))
}
