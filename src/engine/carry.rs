//! Carries a FlinkDeployment's annotations to its pods, as keys of `spec.podTemplate.metadata`.
//!
//! `flink-admission/carried` lists the keys that we put there. Only those are ever changed or taken
//! off, and [`ownership`](super::ownership) tells when the user has made one of them their own.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use serde_json::{Value, json};

use super::{
    finding::{Basis, Finding, Rule, Severity},
    inject::{HARDENED_ROOT, READ_ONLY_PLUGINS, request},
    keys,
    resource::Metadata,
};
use crate::{flink::field, json::Lenient, path::FieldPath, text};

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
pub const CARRIABLE: [&str; 6] = [
    keys::PLUGINS,
    keys::HARDEN,
    keys::WRITABLE_PATHS,
    keys::IGNORE,
    keys::CONFIGURED_PATHS,
    keys::INJECT,
];

/// What is written to `flink-admission/format`. Format 1 has no such key.
const FORMAT: &str = "2";

/// What a deployment's own metadata asks its pods to have.
pub fn requested(
    Metadata {
        labels,
        annotations,
        ..
    }: &Metadata,
) -> Carried {
    let mut requested: Carried = COPIED
        .into_iter()
        .filter_map(|key| Some((key, annotations.get(key)?.into())))
        .collect();
    requested.extend(
        labels
            .get(keys::INJECT)
            .map(|value| (keys::INJECT, value.into())),
    );
    // Changing the template restarts the job, so only ids that a pod can be denied for travel.
    let pod_rules = [
        &request::INVALID_PLUGIN,
        &request::FORBIDDEN_PLUGIN,
        &request::INVALID_ANNOTATION,
        &READ_ONLY_PLUGINS,
        &HARDENED_ROOT,
    ];
    let ignored = pod_rules
        .iter()
        .map(|rule| rule.id)
        .filter(|id| annotations.items(keys::IGNORE).any(|item| item == *id));
    requested.insert(keys::IGNORE, ignored.collect::<Vec<_>>().join(","));
    requested.retain(|key, value| !meaning(key, value).is_empty());
    requested
}

/// What a value asks for. The order of a list's items and their separators mean nothing, and
/// neither does a default.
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
    let Some(list) = get(template, keys::CARRIED) else {
        return Carried::new();
    };
    let listed = CARRIABLE
        .into_iter()
        .filter(|key| keys::items(list).any(|item| item == *key));
    listed
        .chain([keys::CARRIED, keys::FORMAT])
        .filter_map(|key| Some((key, get(template, key)?.into())))
        .collect()
}

/// The format for a template that had `earlier` keys of ours. None is format 1, which a job keeps
/// once it has it.
pub fn format_after(earlier: &Carried) -> Option<String> {
    if earlier.is_empty() {
        Some(FORMAT.into())
    } else {
        earlier.get(keys::FORMAT).cloned()
    }
}

/// The two annotations that describe `carried`.
pub fn list_and_format(carried: &Carried, format: Option<&str>) -> Carried {
    let list = carried.keys().copied().collect::<Vec<_>>().join(",");
    [(keys::CARRIED, list)]
        .into_iter()
        .chain(format.map(|format| (keys::FORMAT, format.into())))
        .collect()
}

/// Adds those two, unless there is nothing to describe.
pub fn with_list(mut carried: Carried, format: Option<&str>) -> Carried {
    if !carried.is_empty() {
        carried.extend(list_and_format(&carried, format));
    }
    carried
}

/// Gives a pod or a template those of `carried` that it lacks, and returns their names.
pub fn fill(pod: &mut Value, carried: &Carried) -> Vec<&'static str> {
    let lacking: Vec<_> = carried
        .keys()
        .copied()
        .filter(|key| get(pod, key).is_none())
        .collect();
    for key in &lacking {
        pod.make("metadata")
            .make(map_of(key))
            .make_map()
            .insert((*key).into(), carried[key].as_str().into());
    }
    lacking
}

/// Removes keys from a pod or a template, with the maps that this empties.
pub fn remove(pod: &mut Value, keys: &[&str]) {
    for key in keys {
        let Some(metadata) = pod.get_mut("metadata").and_then(Value::as_object_mut) else {
            return;
        };
        let Some(map) = metadata.get_mut(map_of(key)).and_then(Value::as_object_mut) else {
            continue;
        };
        if map.remove(*key).is_some() && map.is_empty() {
            metadata.remove(map_of(key));
            if metadata.is_empty() {
                pod.make_map().remove("metadata");
            }
        }
    }
}

/// A spec with `ours` taken off its common template.
pub fn without<'a>(spec: &'a Value, ours: &Carried) -> Cow<'a, Value> {
    let mut spec = Cow::Borrowed(spec);
    if !ours.is_empty() {
        replace(spec.to_mut(), ours, &Carried::new());
    }
    spec
}

/// Replaces `ours` in a spec's common template by `wanted`.
pub fn replace(spec: &mut Value, ours: &Carried, wanted: &Carried) {
    let template = spec.make(field::POD_TEMPLATE.as_str());
    remove(template, &ours.keys().copied().collect::<Vec<_>>());
    if !wanted.is_empty() {
        // Some Flink releases crash on a template that has metadata and no spec.
        template.make("spec").make_map();
        fill(template, wanted);
    } else if *template == json!({"spec": {}}) {
        spec.make_map().remove(field::POD_TEMPLATE.as_str());
    }
}

/// Someone who moves an annotation into the template sends no change to it there, since we had put
/// it there already.
pub fn taken_off(before: &Carried, now: &Carried) -> Option<Finding> {
    let gone = COPIED
        .into_iter()
        .filter(|key| before.contains_key(key) && !now.contains_key(key));
    let gone = text::listed(gone, "and");
    let path = FieldPath::of("spec.podTemplate.metadata.annotations");
    (!gone.is_empty()).then(|| TAKEN_OFF.at(path, format!("The pods no longer get {gone}.")))
}

pub fn map_of(key: &str) -> &'static str {
    if key == keys::INJECT {
        "labels"
    } else {
        "annotations"
    }
}
