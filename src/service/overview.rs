//! A dataset at a glance: its picture, the analyses that fit it, and what would be deleted with it.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Service;
use super::picture::picture;
use crate::analysis::{self, Entry};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::json::Object;
use crate::store::{DatasetVersion, Holdings, Role, User};

/// How an analysis would fare on a dataset with its default parameters.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Suggestion {
    pub analysis: &'static str,
    /// What the defaults come to on this data.
    #[schema(value_type = Option<Object>)]
    pub params: Option<Object>,
    /// Why the defaults will not do.
    pub error: Option<Error>,
}

/// By the version's `sha256`, as planning reads all of the data.
pub(super) type Suggestions = quick_cache::sync::Cache<String, Arc<Vec<Suggestion>>>;

impl Service {
    /// A version with its contents, and its data.
    pub async fn open_dataset(
        &self,
        user: &User,
        id: Uuid,
        version: Option<i64>,
    ) -> Result<(DatasetVersion, Arc<Dataset>)> {
        let stored = self.dataset(user, id, version).await?;
        let data = self.load(&stored).await?;
        Ok((stored, data))
    }

    /// One for each analysis that takes this kind of data.
    pub async fn suggestions(&self, user: &User, id: Uuid, version: Option<i64>) -> Result<Arc<Vec<Suggestion>>> {
        let stored = self.find_dataset(user, id, version, Role::Viewer).await?;
        let plan_all = async {
            let (data, limits) = (self.load(&stored).await?, self.settings.limits);
            self.compute(data.memory(), move || {
                let suggestion = |entry: &Entry| {
                    let plan = entry.plan(&data, &Object::new(), limits);
                    let error = plan.as_ref().err().cloned();
                    Suggestion { analysis: entry.name, params: plan.ok().map(|plan| plan.params), error }
                };
                let fitting = analysis::ALL.iter().filter(|entry| entry.kinds.contains(&data.kind()));
                Ok(Arc::new(fitting.map(suggestion).collect()))
            })
            .await
        };
        self.suggestions.get_or_insert_async(&stored.sha256, plan_all).await
    }

    /// As SVG.
    pub async fn dataset_picture(&self, user: &User, id: Uuid, version: Option<i64>) -> Result<String> {
        let data = self.load(&self.find_dataset(user, id, version, Role::Viewer).await?).await?;
        self.compute(0, move || picture(&data).svg()).await
    }

    pub async fn holdings(&self, user: &User, id: Uuid) -> Result<Holdings> {
        self.find_dataset(user, id, None, Role::Viewer).await?;
        self.store.holdings(id).await
    }
}
