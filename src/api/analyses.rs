//! The list of analyses.

use std::sync::LazyLock;

use axum::Json;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::analysis::schema;
use crate::analysis::{self, Entry};
use crate::dataset::Kind;
use crate::service::Service;
use crate::store::Page;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(list_analyses))
}

#[derive(Serialize, ToSchema)]
struct Analysis {
    name: &'static str,
    /// The question that it answers.
    summary: &'static str,
    /// The kinds of dataset that it takes.
    kinds: Vec<Kind>,
    /// The few parameters that most users set.
    main_params: Vec<&'static str>,
    /// The parameters' JSON Schema, whole in itself.
    #[schema(value_type = Object)]
    params: Value,
}

/// List the analyses
#[utoipa::path(get, path = "/analyses", tag = "jobs", responses((status = OK, description = "All of them", body = Page<Analysis>)))]
async fn list_analyses() -> Json<&'static Page<Analysis>> {
    static ALL: LazyLock<Page<Analysis>> =
        LazyLock::new(|| Page { items: analysis::ALL.iter().map(described).collect(), next: None });
    Json(&ALL)
}

fn described(entry: &Entry) -> Analysis {
    let Entry { name, summary, kinds, main, .. } = *entry;
    Analysis { name, summary, kinds: kinds.into(), main_params: main.into(), params: schema::standalone_params(entry) }
}
