//! Whether the operator is certain to redeploy a job for a change of its spec.
//!
//! The operator compares Java objects, so many changes of the JSON are none to it, and each release
//! ignores other fields. This model errs one way only: a change that any release might ignore does
//! not count. It is compared with the operator's own `ReflectiveDiffBuilder` in
//! `tests/it/operator`.

use serde_json::Value;

use super::{
    configuration::{Nulls, flatten_with},
    field::{self, Field},
    release::{self, Releases},
    size,
};
use crate::json::Lenient;

/// The operator matches these by prefix, with no dot after them.
const OPTIONS_APPLIED_IN_PLACE: [&str; 4] = [
    "job.autoscaler",
    "kubernetes.operator",
    "parallelism.default",
    "pipeline.jobvertex-parallelism-overrides",
];

/// A change to any of these redeploys the job. A field that is not named in this file never does.
const FIELDS: [Field; 18] = [
    field::ARGS,
    field::DEPLOYMENT_NAME,
    field::ENTRY_CLASS,
    field::FLINK_VERSION,
    field::IMAGE,
    field::IMAGE_PULL_POLICY,
    field::INGRESS_ANNOTATIONS,
    field::INGRESS_CLASS,
    field::INGRESS_TEMPLATE,
    field::JAR_URI,
    field::JOB_MANAGER_CPU,
    field::JOB_MANAGER_MEMORY,
    field::JOB_MANAGER_STORAGE,
    field::LOG_CONFIGURATION,
    field::SERVICE_ACCOUNT,
    field::TASK_MANAGER_CPU,
    field::TASK_MANAGER_MEMORY,
    field::TASK_MANAGER_STORAGE,
];

/// Compares two specs of a FlinkDeployment or a FlinkSessionJob. Suspending a job does not redeploy
/// it.
pub fn redeploys(old: &Value, new: &Value, releases: Releases) -> bool {
    // Some releases read a null option as unset and others as the text `null`, so it has to differ
    // for both.
    let options_differ = |nulls| !changed_options(old, new, nulls).is_empty();
    changed_fields(old, new, releases).next().is_some()
        || [Nulls::Unset, Nulls::Text].into_iter().all(options_differ)
}

/// The fields, options aside, whose change is certain to redeploy the job.
pub(super) fn changed_fields(
    old: &Value,
    new: &Value,
    releases: Releases,
) -> impl Iterator<Item = Field> {
    let changed = move |field: Field| differ(field.of(old), field.of(new));
    let changed_from_default = move |field: Field, default: Value| {
        let [old, new] = [old, new].map(|spec| field.of(spec));
        differ(
            if old.is_null() { &default } else { old },
            if new.is_null() { &default } else { new },
        )
    };
    // Standalone clusters are scaled in place, and a session job does not say what its cluster is.
    let is_native = field::MODE.of(new) != "standalone" && field::DEPLOYMENT_NAME.of(new).is_null();

    field::ALL.iter().copied().filter(move |&field| {
        let has_new_nonce = || !field.of(new).is_null() && changed(field);
        match field {
            // The operator ignores a template's `apiVersion` and `kind`.
            field::POD_TEMPLATE | field::JOB_MANAGER_TEMPLATE | field::TASK_MANAGER_TEMPLATE => {
                ["metadata", "spec"]
                    .iter()
                    .any(|part| differ(&field.of(old)[part], &field.of(new)[part]))
            }
            field::JOB_MANAGER_RESOURCES | field::TASK_MANAGER_RESOURCES => {
                releases.all(release::READS_RESOURCES) && changed(field)
            }
            field::MODE => changed_from_default(field, "native".into()),
            field::JOB_MANAGER_REPLICAS => changed_from_default(field, 1.into()),
            field::PARALLELISM => is_native && changed_from_default(field, 0.into()),
            field::TASK_MANAGER_REPLICAS => is_native && changed(field),
            field::STATE => field.of(old) == "suspended" && field.of(new) != "suspended",
            field::RESTART_NONCE => has_new_nonce(),
            field::REDEPLOY_NONCE => {
                releases.all(release::REDEPLOYS_FROM_SAVEPOINT) && has_new_nonce()
            }
            _ => FIELDS.contains(&field) && changed(field),
        }
    })
}

/// The keys of the options whose change redeploys the job.
pub(super) fn changed_options(old: &Value, new: &Value, nulls: Nulls) -> Vec<String> {
    let [old, new] =
        [old, new].map(|spec| flatten_with(field::FLINK_CONFIGURATION.of(spec), nulls));
    let is_applied_in_place = |key: &str| {
        OPTIONS_APPLIED_IN_PLACE
            .iter()
            .any(|prefix| key.starts_with(prefix))
    };
    let added = new.keys().filter(|key| !old.contains_key(*key));
    old.keys()
        .chain(added)
        .filter(|key| !is_applied_in_place(key))
        .filter(|key| {
            let [old, new] =
                [&old, &new].map(|options| options.get(*key).map_or("", |value| value));
            texts_differ(old, new)
        })
        .map(ToString::to_string)
        .collect()
}

/// Whether two values differ however Java reads them. What is empty counts as absent.
pub(super) fn differ(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(_), Value::Object(_)) => {
            old.entries().any(|(key, old)| differ(old, &new[key]))
                || new
                    .entries()
                    .any(|(key, new)| old.get(key).is_none() && !is_empty(new))
        }
        (Value::Array(old), Value::Array(new)) => {
            let [old, new] = [old, new].map(|items| {
                items
                    .iter()
                    .filter(|item| !is_empty(item))
                    .collect::<Vec<_>>()
            });
            old.len() != new.len() || old.iter().zip(new).any(|(old, new)| differ(old, new))
        }
        _ => match (old.text(), new.text()) {
            (Some(old), Some(new)) => texts_differ(&old, &new),
            _ => is_empty(old) != is_empty(new),
        },
    }
}

/// `2` is `"2"`, `1` is `1.0`, `1Gi` is `1024Mi`, and `true` is `"True"`.
fn texts_differ(old: &str, new: &str) -> bool {
    let both_are = |word| old.eq_ignore_ascii_case(word) && new.eq_ignore_ascii_case(word);
    old != new && !both_are("true") && !both_are("false") && !size::are_equal_quantities(old, new)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(fields) => fields.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
