//! What may be shared without participants' rows. These are lists of what goes, so whatever is new stays behind.

use serde_json::Value;

use crate::json::Object;

/// Figures and tables that hold only totals and scores.
const ARTIFACTS: &str =
    "ablation accuracy confusion contrast error_reduction errors k kernels ngrams permutations search
    sweep";

/// Fields of a result that do, beside its plain numbers.
const FIELDS: &str = "agreement baselines best_cell by_class by_k choices confusion design detector encoding
    encoding_weights errors frame generalises_to interval kernels label left_out measures method model permutation_test
    picks recommended regions rotations scores search sizes split sweep top_ngrams unit verdict";

/// Parameters that can name participants.
const PERSONAL_PARAMS: [&str; 3] = ["kept_folds", "participant", "where"];

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

pub fn is_aggregate(artifact: &str) -> bool {
    lists(ARTIFACTS, artifact.split('.').next().unwrap_or_default())
}

pub fn aggregate_result(result: Object) -> Object {
    keeping(result, |name, value| value.is_number() || value.is_boolean() || value.is_null() || lists(FIELDS, name))
}

pub fn impersonal_params(params: Object) -> Object {
    let is_empty = |value: &Value| value.is_null() || value.as_object().is_some_and(Object::is_empty);
    keeping(params, |name, value| !PERSONAL_PARAMS.contains(&name) || is_empty(value))
}

/// The names of the other fields are listed under `withheld`.
fn keeping(mut fields: Object, is_kept: impl Fn(&str, &Value) -> bool) -> Object {
    let mut withheld = Vec::new();
    fields.retain(|name, value| {
        let kept = is_kept(name, value);
        withheld.extend((!kept).then(|| name.clone()));
        kept
    });
    if !withheld.is_empty() {
        fields.insert("withheld".into(), withheld.into());
    }
    fields
}
