//! Carries a FlinkDeployment's annotations to its pods, as keys of `spec.podTemplate.metadata`.
//!
//! `flink-admission/carried` lists the keys that we put there. Only those are ever changed or taken off;
//! a key that the user wrote in the template stays as it is.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{READ_ONLY_PLUGINS, configured_paths, inject_value, request};
use crate::{
    cluster::Namespace,
    config::Config,
    finding::{Basis, Rule, Severity},
    flink::{Resource, Role},
    json::Lenient,
    keys::{self, Keys},
};

pub static TAKEN_OFF: Rule = Rule {
    id: "annotations/taken-off",
    severity: Severity::Warn,
    basis: Basis::Object,
    cause: "An annotation left the FlinkDeployment, so its copy was taken off the pod template. An apply that moves \
            it into the template, with the same value, looks no different.",
    fix: "If you meant to move it into the template, apply again.",
};

pub type Carried = BTreeMap<&'static str, String>;

pub const COPIED: [&str; 3] = [keys::PLUGINS, keys::HARDEN, keys::WRITABLE_PATHS];
const CARRIABLE: [&str; 6] =
    [keys::PLUGINS, keys::HARDEN, keys::WRITABLE_PATHS, keys::IGNORE, keys::CONFIGURED_PATHS, keys::INJECT];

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
    ];
    let ignored = pod_rules
        .iter()
        .map(|rule| rule.id)
        .filter(|id| annotations.items(keys::IGNORE).any(|item| item == *id));
    let ignored = ignored.collect::<Vec<_>>().join(",");
    requested.extend((!ignored.is_empty()).then_some((keys::IGNORE, ignored)));
    requested
}

/// What follows from the pods themselves: the label if they need injection, and the folders that were moved.
pub fn implied(resource: &Resource, namespace: Namespace, config: &Config) -> Carried {
    let mut implied = Carried::new();
    if namespace.is_plain() && Role::BOTH.iter().all(|role| resource.template(*role).is_null()) {
        return implied;
    }
    let paths = configured_paths(&resource.conf);
    // Plugins always need injection, so with no paths to carry, making the pods would tell nothing more.
    if paths.is_empty() && Role::BOTH.iter().any(|role| names_plugins(resource.template(*role))) {
        return Carried::from([(keys::INJECT, "true".into())]);
    }
    let pods = resource.distinct_roles().iter().map(|role| resource.pod(*role));
    for injection in pods.filter_map(|pod| inject_value(&pod, namespace, config)) {
        if injection.confined && !paths.is_empty() {
            implied.insert(keys::CONFIGURED_PATHS, json!(paths).to_string());
        }
        if !implied.is_empty() || !injection.patch.is_empty() {
            implied.insert(keys::INJECT, "true".into());
            // The other pod could only add the paths.
            if paths.is_empty() {
                break;
            }
        }
    }
    implied
}

fn names_plugins(template: &Value) -> bool {
    let metadata = &template["metadata"];
    let plugins = metadata["annotations"][keys::PLUGINS].as_str().unwrap_or_default();
    keys::items(plugins).next().is_some() && metadata["labels"][keys::INJECT] != "false"
}

/// The keys in a spec's template that are listed as ours.
pub fn listed(spec: &Value) -> Carried {
    let metadata = spec.at("podTemplate.metadata");
    let list = metadata["annotations"][keys::CARRIED].as_str().unwrap_or_default();
    let ours = CARRIABLE.into_iter().filter(|key| keys::items(list).any(|item| item == *key));
    ours.filter_map(|key| Some((key, metadata[map_of(key)][key].as_str()?.into()))).collect()
}

/// The listed keys, less those to which the user has just given a value of their own.
pub fn still_ours(spec: &Value, stored: &Carried, requested: &Carried) -> Carried {
    let mut ours = listed(spec);
    ours.retain(|key, value| {
        let implied = *key == keys::CONFIGURED_PATHS || (*key == keys::INJECT && value == "true");
        implied || stored.get(key).is_none_or(|stored| stored == value) || requested.get(key) == Some(value)
    });
    ours
}

/// Takes `ours` off a template, with the maps that this empties.
pub fn take_off(template: &mut Value, ours: &Carried) {
    let Some(metadata) = template.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    let mut emptied = false;
    for key in ours.keys().copied().chain([keys::CARRIED]) {
        let map = metadata.get_mut(map_of(key)).and_then(Value::as_object_mut);
        if map.is_some_and(|map| map.remove(key).is_some() && map.is_empty()) {
            metadata.remove(map_of(key));
            emptied = metadata.is_empty();
        }
    }
    if emptied {
        template.make_map().remove("metadata");
        if *template == json!({"spec": {}}) {
            *template = Value::Null;
        }
    }
}

/// Replaces `ours` in a spec's template by `wanted`, and returns what is ours now.
pub fn replace(spec: &mut Value, ours: &Carried, mut wanted: Carried) -> Carried {
    let mut template = spec.make_map().remove("podTemplate");
    if let Some(own) = template.as_mut().filter(|own| own.is_object()) {
        take_off(own, ours);
        wanted.retain(|key, _| own["metadata"][map_of(key)][key].is_null());
        template.take_if(|own| own.is_null());
    }
    if !wanted.is_empty() {
        let template = template.get_or_insert_default();
        // Some Flink releases crash on a template that has metadata and no spec.
        template.make("spec").make_map();
        let list = wanted.keys().copied().collect::<Vec<_>>().join(",");
        for (key, value) in wanted.iter().chain([(&keys::CARRIED, &list)]) {
            template
                .make("metadata")
                .make(map_of(key))
                .make_map()
                .insert((*key).into(), value.as_str().into());
        }
    }
    spec.make_map().extend(template.map(|template| ("podTemplate".into(), template)));
    wanted
}

fn map_of(key: &str) -> &'static str {
    if key == keys::INJECT { "labels" } else { "annotations" }
}
