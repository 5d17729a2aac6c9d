//! Carries a FlinkDeployment's annotations to its pods, as keys of `spec.podTemplate.metadata`.
//!
//! `flink-admission/carried` lists the keys that we put there. Only those are ever changed or taken off, and
//! [`ownership`](super::ownership) tells when the user has made one of them their own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{READ_ONLY_PLUGINS, request};
use crate::{
    finding::{Basis, Rule, Severity},
    json::Lenient,
    keys::{self, Keys},
};

pub static TAKEN_OFF: Rule = Rule {
    id: "annotations/taken-off",
    severity: Severity::Warn,
    basis: Basis::Object,
    cause: "An annotation left the FlinkDeployment, so its copy was taken off the pod template. A patch that moves \
            it into the template, with the same value, looks no different.",
    fix: "If you meant to move it into the template, apply again.",
};

/// Keys of a pod template's metadata, with their values.
pub type Carried = BTreeMap<&'static str, String>;

/// The annotations that ask for something to be injected.
pub const COPIED: [&str; 3] = [keys::PLUGINS, keys::HARDEN, keys::WRITABLE_PATHS];
pub const CARRIABLE: [&str; 6] =
    [keys::PLUGINS, keys::HARDEN, keys::WRITABLE_PATHS, keys::IGNORE, keys::CONFIGURED_PATHS, keys::INJECT];

/// What is written to `flink-admission/format`. Format 1 has no such key.
pub const FORMAT: &str = "2";

/// What a deployment's own metadata asks its pods to have.
pub fn requested(labels: &Keys, annotations: &Keys) -> Carried {
    let mut requested: Carried =
        COPIED.into_iter().filter_map(|key| Some((key, annotations.get(key)?.into()))).collect();
    requested.extend(labels.get(keys::INJECT).map(|value| (keys::INJECT, value.into())));
    // Changing the template restarts the job, so only ids that a pod can be denied for travel.
    let pod_rules = [
        &request::INVALID_PLUGIN,
        &request::FORBIDDEN_PLUGIN,
        &request::INVALID_ANNOTATION,
        &READ_ONLY_PLUGINS,
        &super::HARDENED_ROOT,
    ];
    let ignored = pod_rules
        .iter()
        .map(|rule| rule.id)
        .filter(|id| annotations.items(keys::IGNORE).any(|item| item == *id));
    requested.insert(keys::IGNORE, ignored.collect::<Vec<_>>().join(","));
    requested.retain(|key, value| !meaning(key, value).is_empty());
    requested
}

/// What a value asks for. The order of a list's items and their separators mean nothing, and neither does a default.
pub fn meaning<'a>(key: &str, value: &'a str) -> BTreeSet<&'a str> {
    match (key, value) {
        (keys::HARDEN, "false") => BTreeSet::new(),
        (keys::HARDEN, _) | (keys::INJECT, "true" | "false") => BTreeSet::from([value]),
        (keys::INJECT, _) => BTreeSet::new(),
        _ => keys::items(value).collect(),
    }
}

/// The value of one of our keys in a pod template, whoever wrote it.
pub fn get<'a>(template: &'a Value, key: &str) -> Option<&'a str> {
    template["metadata"][map_of(key)][key].as_str()
}

/// The keys that a template lists as ours, with the list itself and the format.
pub fn listed(template: &Value) -> Carried {
    let Some(list) = get(template, keys::CARRIED) else { return Carried::new() };
    let listed = CARRIABLE.into_iter().filter(|key| keys::items(list).any(|item| item == *key));
    listed
        .chain([keys::CARRIED, keys::FORMAT])
        .filter_map(|key| Some((key, get(template, key)?.into())))
        .collect()
}

/// Adds the list of the keys, and the format unless that is 1.
pub fn with_list(mut carried: Carried, format: Option<&str>) -> Carried {
    let list = carried.keys().copied().collect::<Vec<_>>().join(",");
    carried.insert(keys::CARRIED, list);
    carried.extend(format.map(|format| (keys::FORMAT, format.into())));
    carried
}

/// Replaces `ours` in a spec's common template by `wanted`.
pub fn replace(spec: &mut Value, ours: &Carried, wanted: &Carried) {
    if ours == wanted {
        return;
    }
    take_off(spec, ours);
    for (key, value) in wanted {
        let template = spec.make("podTemplate");
        // Some Flink releases crash on a template that has metadata and no spec.
        template.make("spec").make_map();
        template.make("metadata").make(map_of(key)).make_map().insert((*key).into(), value.as_str().into());
    }
}

/// Takes `ours` off a spec's common template, with the maps that this empties.
fn take_off(spec: &mut Value, ours: &Carried) {
    let Some(metadata) = spec.pointer_mut("/podTemplate/metadata").and_then(Value::as_object_mut) else {
        return;
    };
    let mut is_emptied = false;
    for key in ours.keys() {
        let Some(map) = metadata.get_mut(map_of(key)).and_then(Value::as_object_mut) else { continue };
        if map.remove(*key).is_some() && map.is_empty() {
            metadata.remove(map_of(key));
            is_emptied = metadata.is_empty();
        }
    }
    if is_emptied {
        spec.make("podTemplate").make_map().remove("metadata");
        if spec["podTemplate"] == json!({"spec": {}}) {
            spec.make_map().remove("podTemplate");
        }
    }
}

pub fn map_of(key: &str) -> &'static str {
    if key == keys::INJECT { "labels" } else { "annotations" }
}
