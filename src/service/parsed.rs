//! Datasets in memory. The uploaded bytes are the record, and these are a cache of them.

use std::sync::Arc;

use bytesize::ByteSize;
use futures_util::future::BoxFuture;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{OptionsBuilder, Weighter};
use uuid::Uuid;

use super::compute::HEAVY_BYTES;
use super::{Service, Spool, not_found};
use crate::dataset::{Dataset, Kind};
use crate::error::{Code, Result};
use crate::import::unpack::MAX_UNPACKED;
use crate::import::{Imported, Options, import_within};
use crate::json::{self, Object};
use crate::store::DatasetVersion;

const CAPACITY_BYTES: u64 = 1 << 30;

/// By the version's `sha256`, which covers all that parsing depends on.
pub(super) type Cache = quick_cache::sync::Cache<String, Arc<Dataset>, ByMemory>;

#[derive(Clone)]
pub(super) struct ByMemory;

impl Weighter<String, Arc<Dataset>> for ByMemory {
    fn weight(&self, _: &String, dataset: &Arc<Dataset>) -> u64 {
        dataset.memory() as u64 + 4096
    }
}

pub(super) fn cache() -> Cache {
    // One shard, as a dataset larger than its shard would never be kept.
    let options =
        OptionsBuilder::new().shards(1).estimated_items_capacity(1000).weight_capacity(CAPACITY_BYTES).build();
    Cache::with_options(
        options.expect("the options are whole"),
        ByMemory,
        Default::default(),
        DefaultLifecycle::default(),
    )
}

impl Service {
    /// A job's data. It checks no permission.
    pub async fn data_of_job(&self, dataset: Option<Uuid>, version: Option<i64>) -> Result<Arc<Dataset>> {
        let stored = self.store.dataset(dataset.ok_or_else(|| not_found("dataset"))?, version).await?;
        self.load(&stored.ok_or_else(|| not_found("dataset"))?).await
    }

    #[inline(never)]
    pub(super) fn load<'a>(&'a self, stored: &'a DatasetVersion) -> BoxFuture<'a, Result<Arc<Dataset>>> {
        Box::pin(async move {
            let read_again = async {
                let contents = self.store.contents(stored).await?;
                let mut spool = Spool::default();
                for file in contents.files {
                    spool.fetch(&self.store, stored.id, file).await?;
                }
                let options = Options { is_accepted: true, ..json::typed(&contents.options.unwrap_or_default())? };
                Ok(Arc::new(self.read_spool(&spool, vec![stored.kind], options).await?.dataset))
            };
            self.parsed.get_or_insert_async(&stored.sha256, read_again).await
        })
    }

    #[inline(never)]
    pub(super) fn parse<'a>(
        &'a self,
        spool: &'a Spool,
        kinds: Vec<Kind>,
        options: &'a Object,
    ) -> BoxFuture<'a, Result<Imported>> {
        Box::pin(async move { self.read_spool(spool, kinds, json::typed(options)?).await })
    }

    /// An archive's size shows only when it is opened, so one that outgrows the light lane starts again in the heavy.
    async fn read_spool(&self, spool: &Spool, kinds: Vec<Kind>, options: Options) -> Result<Imported> {
        let attempt = |bytes: usize, room: ByteSize| {
            let (spool, kinds, options) = (spool.clone(), kinds.clone(), options.clone());
            self.compute(bytes, move || spool.read(|files| import_within(room, &files, &kinds, &options)))
        };
        if spool.size() <= HEAVY_BYTES {
            match attempt(spool.size(), ByteSize(HEAVY_BYTES as u64)).await {
                Err(error) if error.code == Code::TooLarge => {}
                outcome => return outcome,
            }
        }
        attempt(usize::MAX, MAX_UNPACKED).await
    }
}
