//! Depositing a job's results at a portal.

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::finish;
use super::ro_crate::Sharing;
use crate::error::{Error, Result};
use crate::json;
use crate::portal::{Attempt, Description, Ledger, Licence, Portal, parse_url};
use crate::progress::Progress;
use crate::service::Service;
use crate::service::datasets::checked_name;
use crate::service::idempotency::key_for;
use crate::store::{Lease, Made, PortalKey, Role, Store, User};

/// The `analysis` of a job that deposits.
pub const DEPOSIT: &str = "deposit";

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DepositRequest {
    /// A portal for which the job's project has a key.
    pub url: String,
    /// By default it names the analysis and the dataset.
    pub title: Option<String>,
    /// Each as "Family, Given". By default, your name.
    #[serde(default)]
    pub authors: Vec<String>,
    /// Dataverse needs one.
    pub contact_email: Option<String>,
    /// The Dataverse collection or CKAN organization to deposit in.
    pub collection: Option<String>,
    /// By default, whatever the portal chooses.
    pub licence: Option<Licence>,
    /// Also sends the data, and the tables and figures that show single participants.
    #[serde(default)]
    pub include_participants: bool,
    /// Without it, the record stays a draft. Most portals cannot undo publishing.
    #[serde(default)]
    pub publish: bool,
}

/// A deposit job's parameters.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    job: Uuid,
    deposit: DepositRequest,
}

struct Entry<'a> {
    store: &'a Store,
    job: Uuid,
    site: &'a Url,
}

impl Ledger for Entry<'_> {
    fn note(&self, record: Option<String>, is_asking: bool) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.store.note_deposit(self.job, self.site, record, is_asking))
    }
}

impl Service {
    /// Queues a deposit, and returns its job's id. Depositing a job at the same portal again continues one record.
    pub async fn submit_deposit(
        &self,
        user: &User,
        job: Uuid,
        request: DepositRequest,
        key: Option<&str>,
    ) -> Result<Uuid> {
        let project = self.find_job(user, job, Role::Editor).await?.project;
        self.analysed_dataset(user, job).await?;
        let site = self.check_deposit(project, &request).await?.url;
        let params = json::object(&Order { job, deposit: request })?;
        let key = key_for(user, key, || json!([DEPOSIT, params]))?;
        let make = async {
            self.admit_job(user.id, project).await?;
            let (made, mut transaction) = (Made { id: Uuid::now_v7(), version: None }, self.store.begin().await?);
            transaction.remember(key.as_ref(), made).await?;
            transaction.begin_deposit(job, &site, made.id).await?;
            transaction.add_transfer(made.id, DEPOSIT, [project, user.id], &params).await?;
            transaction.commit().await.map(|()| made)
        };
        self.once(key.as_ref(), make).await.inspect(|_| self.wake_errands()).map(|made| made.id)
    }

    pub(super) async fn deposit(&self, user: &User, order: Order, lease: Lease, progress: &Progress) -> Attempt<()> {
        let Order { job, deposit: request } = order;
        progress.stage("packing", 0.0..0.2, 1);
        let project = self.find_job(user, job, Role::Editor).await?.project;
        let key = self.check_deposit(project, &request).await?;
        let sharing = Sharing { participants: request.include_participants, licence: request.licence };
        let packed = self.pack(user, job, sharing).await?;
        let mark = format!("scanlab{}", job.simple());
        let description = Description {
            title: request.title.unwrap_or(packed.title),
            text: format!("{}\n\nReference: {mark}", packed.description),
            authors: if request.authors.is_empty() { vec![user.name.clone()] } else { request.authors },
            contact_email: request.contact_email,
            collection: request.collection,
            licence: request.licence,
            mark,
        };
        progress.stage("uploading", 0.2..1.0, 1);
        let (session, entry) = (
            self.portal_session(project, key.portal, &key.url).await?,
            Entry { store: &self.store, job, site: &key.url },
        );
        let so_far = self.store.shelved(job, &key.url).await?;
        let parcels = [packed.loose, vec![packed.archive]].concat();
        let deposited = session.deposit(&description, &parcels, request.publish, (so_far, &entry)).await?;
        let state = if deposited.published { "published" } else { "in a draft" };
        let rows = if request.include_participants { "with" } else { "without" };
        let sentence = format!("The results are {state} at {}, {rows} participants' rows.", deposited.url);
        Ok(finish(self.store.begin().await?, lease, &deposited, sentence).await?)
    }

    /// Returns the key to use.
    async fn check_deposit(&self, project: Uuid, request: &DepositRequest) -> Result<PortalKey> {
        let key = self.key_at(project, &parse_url("url", &request.url)?).await?;
        let key = key.filter(|key| key.portal.takes_deposits()).ok_or_else(|| {
            let cure = "Its owner can add one under Portal keys and webhooks, or with POST /portal-keys.";
            Error::parameter(
                "url",
                format!("the project has no Dataverse, Zenodo or CKAN key for this address. {cure}"),
            )
        })?;
        let lines = [
            ("title", request.title.as_slice()),
            ("authors", &request.authors),
            ("collection", request.collection.as_slice()),
        ];
        for (name, texts) in lines {
            if texts.len() > 200 || texts.iter().any(|text| checked_name(text).is_err()) {
                return Err(Error::parameter(name, "write 1 to 500 characters on one line, and at most 200 names."));
            }
        }
        let has_email = request.contact_email.as_ref().is_some_and(|email| email.contains('@'));
        match key.portal {
            Portal::Dataverse if !has_email => {
                Err(Error::parameter("contact_email", "Dataverse needs an e-mail address."))
            }
            Portal::Dataverse | Portal::Ckan if request.collection.is_none() => Err(Error::parameter(
                "collection",
                "name the Dataverse collection or CKAN organization, as it ends the address of its page.",
            )),
            _ => Ok(key),
        }
    }
}
