//! Whether the operator is certain to redeploy a job for a change of its spec.
//!
//! The operator compares Java objects, so many changes of the JSON are none to it, and each release ignores other
//! fields. This model errs one way only: a change that any release might ignore does not count. It is compared
//! with the operator's own `ReflectiveDiffBuilder` in `tests/it/operator`.

use serde_json::Value;

use super::{
    Releases,
    configuration::{Nulls, flatten_with},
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

/// Each of these is redeployed for when it changes. A field that is not named in this file never is.
const FIELDS: [&str; 24] = [
    "deploymentName",
    "flinkVersion",
    "image",
    "imagePullPolicy",
    "ingress.annotations",
    "ingress.className",
    "ingress.template",
    "job.args",
    "job.entryClass",
    "job.jarURI",
    "jobManager.podTemplate.metadata",
    "jobManager.podTemplate.spec",
    "jobManager.resource.cpu",
    "jobManager.resource.ephemeralStorage",
    "jobManager.resource.memory",
    "logConfiguration",
    "podTemplate.metadata",
    "podTemplate.spec",
    "serviceAccount",
    "taskManager.podTemplate.metadata",
    "taskManager.podTemplate.spec",
    "taskManager.resource.cpu",
    "taskManager.resource.ephemeralStorage",
    "taskManager.resource.memory",
];

/// Compares two specs of a FlinkDeployment or a FlinkSessionJob. Suspending a job does not redeploy it.
pub fn redeploys(old: &Value, new: &Value, releases: Releases) -> bool {
    let changed = |field| differ(old.at(field), new.at(field));
    let changed_from_default = |field, default: Value| {
        let [old, new] = [old, new].map(|spec| spec.at(field));
        differ(if old.is_null() { &default } else { old }, if new.is_null() { &default } else { new })
    };
    let has_new_nonce = |field| !new.at(field).is_null() && changed(field);
    // Standalone clusters are scaled in place, and a session job does not say what its cluster is.
    let is_native = new["mode"] != "standalone" && new["deploymentName"].is_null();

    FIELDS.into_iter().any(changed)
        || changed_from_default("mode", "native".into())
        || changed_from_default("jobManager.replicas", 1.into())
        || (is_native && changed_from_default("job.parallelism", 0.into()))
        || (is_native && changed("taskManager.replicas"))
        || (old.at("job.state") == "suspended" && new.at("job.state") != "suspended")
        || has_new_nonce("restartNonce")
        || (releases.first >= 8 && has_new_nonce("job.savepointRedeployNonce"))
        || options_differ(&old["flinkConfiguration"], &new["flinkConfiguration"])
}

/// Some releases read a null option as unset and others as the text `null`, so it has to differ for both.
fn options_differ(old: &Value, new: &Value) -> bool {
    [Nulls::Unset, Nulls::Text].into_iter().all(|nulls| {
        let (old, new) = (flatten_with(old, nulls), flatten_with(new, nulls));
        let is_applied_in_place =
            |key: &str| OPTIONS_APPLIED_IN_PLACE.iter().any(|prefix| key.starts_with(prefix));
        old.keys().chain(new.keys()).filter(|key| !is_applied_in_place(key)).any(|key| {
            let [old, new] = [&old, &new].map(|options| options.get(key).map_or("", |value| value));
            texts_differ(old, new)
        })
    })
}

/// Whether two values differ however Java reads them. What is empty counts as absent.
fn differ(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(_), Value::Object(_)) => {
            old.entries().any(|(key, old)| differ(old, &new[key]))
                || new.entries().any(|(key, new)| old.get(key).is_none() && !is_empty(new))
        }
        (Value::Array(old), Value::Array(new)) => {
            let [old, new] =
                [old, new].map(|items| Vec::from_iter(items.iter().filter(|item| !is_empty(item))));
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
