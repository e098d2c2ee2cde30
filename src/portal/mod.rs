//! One client for each data portal, and the one guarded way out to the network.

mod address;
mod checksum;
mod ckan;
mod dataverse;
mod deposit;
mod download;
mod failure;
mod figshare;
mod invenio;
mod network;
mod osf;
mod policy;
mod record;
mod session;
mod vault;
pub mod webhook;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use address::{Address, Located, parse_url, site_of};
pub use deposit::{Deposited, Description, Ledger, Licence, Parcel, Shelved};
pub use download::Fetched;
pub use failure::{Attempt, Failure, Retry, Tries};
pub use network::{Network, Route};
pub use policy::{AllowedHost, Policy, is_public};
pub use record::{Offered, Record, Source, SourceFile, matches};
pub use session::{Key, Session};
pub use vault::Vault;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Portal {
    Dataverse,
    /// Any InvenioRDM.
    #[serde(alias = "invenio")]
    Zenodo,
    Ckan,
    Osf,
    Figshare,
    /// A file's plain address.
    Web,
}

impl Portal {
    pub fn title(self) -> &'static str {
        match self {
            Self::Dataverse => "Dataverse",
            Self::Zenodo => "Zenodo or InvenioRDM",
            Self::Ckan => "CKAN",
            Self::Osf => "OSF",
            Self::Figshare => "Figshare",
            Self::Web => "Web address",
        }
    }

    pub fn takes_deposits(self) -> bool {
        matches!(self, Self::Dataverse | Self::Zenodo | Self::Ckan)
    }
}

impl Session<'_> {
    /// What the portal holds at `address` now.
    pub async fn record(&self, address: &Address) -> Attempt<Record> {
        let record = match address.portal {
            Portal::Dataverse => dataverse::record(self, address).await?,
            Portal::Zenodo => invenio::record(self, address).await?,
            Portal::Ckan => ckan::record(self, address).await?,
            Portal::Osf => osf::record(self, address).await?,
            Portal::Figshare => figshare::record(self, address).await?,
            Portal::Web => Record::of_one_file(address),
        };
        Ok(record.with_distinct_names())
    }
}
