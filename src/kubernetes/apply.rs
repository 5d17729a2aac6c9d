//! What `kubectl apply` makes of a stored custom resource. Its lists are replaced whole, its maps
//! are merged, and a field goes if the last manifest had it and this one does not.

use serde_json::{Value, json};

use crate::json::{Lenient, bounds};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The object that the API server would be asked to store.
pub fn apply(stored: &Value, manifest: &Value) -> Value {
    let mut applied = stored.clone();
    // kubectl adds an annotation of its own, so it never drops the whole map.
    let mut manifest = manifest.clone();
    manifest.make("metadata.annotations").make_map();
    let manifest = &manifest;
    let last_applied = stored.at("metadata.annotations")[LAST_APPLIED].as_str();
    if let Some(last) = last_applied.and_then(bounds::parse) {
        remove_dropped(&mut applied, &last, manifest);
    } else if stored.at("metadata.labels")["app.kubernetes.io/managed-by"] == "Helm" {
        // Helm keeps its last manifest elsewhere, and is the only writer of the spec.
        remove_dropped(&mut applied, stored, manifest);
    } else {
        let entries = stored.at("metadata.managedFields").items().iter();
        for entry in entries.filter(|entry| entry["operation"] == "Apply") {
            remove_dropped(&mut applied, &fields(&entry["fieldsV1"]), manifest);
        }
    }
    json_patch::merge(&mut applied, manifest);
    if last_applied.is_some() {
        applied
            .make("metadata.annotations")
            .make_map()
            .insert(LAST_APPLIED.into(), manifest.to_string().into());
    }
    // An apply cannot write the status.
    *applied.make("status") = stored["status"].clone();
    applied
}

/// Makes an object one that `kubectl apply` has stored, so that a later manifest drops what it lacks.
pub fn record_as_applied(object: &mut Value) {
    if object.at("metadata.annotations")[LAST_APPLIED].is_null() {
        let manifest = object.to_string();
        object
            .make("metadata.annotations")
            .make_map()
            .insert(LAST_APPLIED.into(), manifest.into());
    }
}

/// Whether an object is as its author wrote it, such as a file in Git, and not as a cluster gives it.
pub fn is_manifest(object: &Value) -> bool {
    let fields = [
        "status",
        "metadata.uid",
        "metadata.resourceVersion",
        "metadata.managedFields",
    ];
    let is_unset = |value: &Value| value.is_null() || *value == json!({});
    fields.iter().all(|field| is_unset(object.at(field)))
}

/// Removes from `object` the fields that `last` has and `next` does not. A map that others have
/// added keys to keeps those.
fn remove_dropped(object: &mut Value, last: &Value, next: &Value) {
    let Some(map) = object.as_object_mut() else {
        return;
    };
    for (key, old) in last.entries() {
        let Some(value) = map.get_mut(key) else {
            continue;
        };
        if next.get(key).is_some() {
            remove_dropped(value, old, &next[key]);
        } else if !matches!(
            key,
            "status" | "namespace" | "deletionTimestamp" | "managedFields"
        ) {
            map.remove(key);
        }
    }
}

/// A field set of `managedFields`, in the shape of a manifest.
fn fields(set: &Value) -> Value {
    let named = set
        .entries()
        .filter_map(|(key, below)| Some((key.strip_prefix("f:")?.to_owned(), fields(below))));
    json!(named.collect::<serde_json::Map<_, _>>())
}
