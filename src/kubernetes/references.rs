//! The other objects that a pod needs, read from its raw JSON.
//!
//! What is marked `optional` is left out. So is what a volume needs if no container mounts it,
//! since the kubelet skips such a volume. Its claim still counts, because the scheduler waits for
//! that.

use std::{cell::LazyCell, collections::HashSet};

use serde_json::Value;

use crate::{json::Lenient, path::FieldPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Secret,
    ConfigMap,
    PersistentVolumeClaim,
    PriorityClass,
    RuntimeClass,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Secret,
        Self::ConfigMap,
        Self::PersistentVolumeClaim,
        Self::PriorityClass,
        Self::RuntimeClass,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Secret => "Secret",
            Self::ConfigMap => "ConfigMap",
            Self::PersistentVolumeClaim => "PersistentVolumeClaim",
            Self::PriorityClass => "PriorityClass",
            Self::RuntimeClass => "RuntimeClass",
        }
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(self, Self::PriorityClass | Self::RuntimeClass)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub kind: Kind,
    pub name: String,
    /// A key that the Secret or ConfigMap must hold.
    pub key: Option<String>,
    /// From the pod's root to the field that holds the name. With a key, to the map that holds the
    /// key.
    pub path: FieldPath,
    /// The pod starts without it, if its images can be pulled anyway.
    pub is_pull_secret: bool,
}

/// The references of a pod, less those to objects that are made along with it. A volume with `items`
/// has one for its object and one for each key.
pub fn of(pod: &Value, comes_with_it: &dyn Fn(&str) -> bool) -> Vec<Reference> {
    let spec = &pod["spec"];
    let mut found = Found {
        references: Vec::new(),
        comes_with_it,
    };
    for list in CONTAINERS {
        for (index, container) in indexed(&spec[list]) {
            found.environment(container, &|| in_spec(list).index(index));
        }
    }
    found.volumes(spec);
    for (index, secret) in indexed(&spec["imagePullSecrets"]) {
        let path = || in_spec("imagePullSecrets").index(index).field("name");
        if let Some(reference) = found.add(Kind::Secret, &secret["name"], &path) {
            reference.is_pull_secret = true;
        }
    }
    for (kind, field) in [
        (Kind::PriorityClass, "priorityClassName"),
        (Kind::RuntimeClass, "runtimeClassName"),
    ] {
        found.add(kind, &spec[field], &|| in_spec(field));
    }
    found.references
}

const CONTAINERS: [&str; 2] = ["initContainers", "containers"];

/// A path that is built only if there is a reference to give it to.
type LazyPath<'a> = &'a dyn Fn() -> FieldPath;

struct Found<'a> {
    references: Vec<Reference>,
    comes_with_it: &'a dyn Fn(&str) -> bool,
}

impl Found<'_> {
    fn add(&mut self, kind: Kind, name: &Value, path: LazyPath<'_>) -> Option<&mut Reference> {
        let name = text(name).filter(|name| !(self.comes_with_it)(name))?;
        Some(self.references.push_mut(Reference {
            kind,
            name: name.into(),
            key: None,
            path: path(),
            is_pull_secret: false,
        }))
    }

    fn add_key(&mut self, kind: Kind, name: &Value, key: &Value, path: LazyPath<'_>) {
        if let Some(key) = text(key)
            && let Some(reference) = self.add(kind, name, path)
        {
            reference.key = Some(key.into());
        }
    }

    fn environment(&mut self, container: &Value, path: LazyPath<'_>) {
        for (index, variable) in indexed(&container["env"]) {
            for (field, source) in variable["valueFrom"].entries() {
                let (kind, field) = match field {
                    "secretKeyRef" => (Kind::Secret, "valueFrom.secretKeyRef"),
                    "configMapKeyRef" => (Kind::ConfigMap, "valueFrom.configMapKeyRef"),
                    _ => continue,
                };
                let source = required(source);
                let path = || path().field("env").index(index).field(field);
                self.add_key(kind, &source["name"], &source["key"], &path);
            }
        }
        for (index, item) in indexed(&container["envFrom"]) {
            for (kind, field) in [
                (Kind::Secret, "secretRef"),
                (Kind::ConfigMap, "configMapRef"),
            ] {
                let list = || path().field("envFrom");
                let path = || list().index(index).field(field).field("name");
                self.add(kind, &required(&item[field])["name"], &path);
            }
        }
    }

    fn volumes(&mut self, spec: &Value) {
        let mounted = LazyCell::new(|| mounted(spec));
        for (index, volume) in indexed(&spec["volumes"]) {
            for (field, source) in volume.entries() {
                let path = || in_spec("volumes").index(index).key(field);
                let before = self.references.len();
                self.volume_source(field, source, &path);
                if self.references.len() > before
                    && field != "persistentVolumeClaim"
                    && !mounted.contains(volume.name())
                {
                    self.references.truncate(before);
                }
            }
        }
    }

    fn volume_source(&mut self, field: &str, source: &Value, path: LazyPath<'_>) {
        let mut named = |kind, name| _ = self.add(kind, source.at(name), &|| path().field(name));
        match field {
            "persistentVolumeClaim" => named(Kind::PersistentVolumeClaim, "claimName"),
            "csi" => named(Kind::Secret, "nodePublishSecretRef.name"),
            "secret" => self.files(Kind::Secret, source, "secretName", path),
            "configMap" => self.files(Kind::ConfigMap, source, "name", path),
            "projected" => {
                for (index, part) in indexed(&source["sources"]) {
                    for (kind, field) in [(Kind::Secret, "secret"), (Kind::ConfigMap, "configMap")]
                    {
                        let path = || path().field("sources").index(index).field(field);
                        self.files(kind, &part[field], "name", &path);
                    }
                }
            }
            _ => {}
        }
    }

    /// The `secret` or `configMap` of a volume or a projection, which differ only in the field that
    /// names the object.
    fn files(&mut self, kind: Kind, source: &Value, name_field: &'static str, path: LazyPath<'_>) {
        let source = required(source);
        let name = &source[name_field];
        self.add(kind, name, &|| path().field(name_field));
        for (index, item) in indexed(&source["items"]) {
            let path = || path().field("items").index(index);
            self.add_key(kind, name, &item["key"], &path);
        }
    }
}

/// The names of the volumes that some container uses.
fn mounted(spec: &Value) -> HashSet<&str> {
    let containers = CONTAINERS.iter().flat_map(|list| spec[list].items());
    let mounts = containers.flat_map(|container| container["volumeMounts"].items());
    mounts.map(Lenient::name).collect()
}

/// A source, or null if it may be optional.
fn required(source: &Value) -> &Value {
    match source["optional"] {
        Value::Null | Value::Bool(false) => source,
        _ => &Value::Null,
    }
}

fn in_spec(field: &'static str) -> FieldPath {
    FieldPath::of("spec").field(field)
}

fn indexed(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.items().iter().enumerate()
}

/// No object or key has a longer name, and a volume's is copied for each of its items.
fn text(value: &Value) -> Option<&str> {
    value
        .as_str()
        .filter(|text| (1..=253).contains(&text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn references(spec: &str) -> Vec<String> {
        let pod = &harness::documents(&format!("spec: {spec}"))[0];
        let describe = |found: &Reference| {
            let key = found
                .key
                .as_ref()
                .map(|key| format!("/{key}"))
                .unwrap_or_default();
            let note = if found.is_pull_secret { " (pull)" } else { "" };
            let Reference {
                kind, name, path, ..
            } = found;
            format!("{kind:?} {name}{key}{note} at {path}")
        };
        of(pod, &|_| false).iter().map(describe).collect()
    }

    #[test]
    fn the_environment_and_the_spec_name_objects() {
        let spec = "{priorityClassName: high, runtimeClassName: kata, imagePullSecrets: [{name: hub}],
            initContainers: [{envFrom: [{secretRef: {name: a}}, {configMapRef: {name: b, optional: false}}]}],
            containers: [{env: [{name: A, value: a}, {valueFrom: {secretKeyRef: {name: c, key: k}}},
                                {valueFrom: {configMapKeyRef: {name: d, key: l}}}]}]}";
        assert_eq!(
            references(spec),
            [
                "Secret a at spec.initContainers[0].envFrom[0].secretRef.name",
                "ConfigMap b at spec.initContainers[0].envFrom[1].configMapRef.name",
                "Secret c/k at spec.containers[0].env[1].valueFrom.secretKeyRef",
                "ConfigMap d/l at spec.containers[0].env[2].valueFrom.configMapKeyRef",
                "Secret hub (pull) at spec.imagePullSecrets[0].name",
                "PriorityClass high at spec.priorityClassName",
                "RuntimeClass kata at spec.runtimeClassName",
            ]
        );
    }

    #[test]
    fn a_volume_counts_if_it_is_mounted_and_a_claim_always() {
        let volumes = "[{name: v, secret: {secretName: a, items: [{key: k}]}}, {name: v, configMap: {name: b}},
            {name: v, projected: {sources: [{secret: {name: c}}, {configMap: {name: d, items: [{key: l}]}}]}},
            {name: v, csi: {nodePublishSecretRef: {name: e}}}, {name: v, persistentVolumeClaim: {claimName: f}}]";
        let claim = "PersistentVolumeClaim f at spec.volumes[4].persistentVolumeClaim.claimName";
        assert_eq!(references(&format!("{{volumes: {volumes}}}")), [claim]);
        assert_eq!(
            references(&format!(
                "{{volumes: {volumes}, initContainers: [{{volumeMounts: [{{name: v}}]}}]}}"
            )),
            [
                "Secret a at spec.volumes[0].secret.secretName",
                "Secret a/k at spec.volumes[0].secret.items[0]",
                "ConfigMap b at spec.volumes[1].configMap.name",
                "Secret c at spec.volumes[2].projected.sources[0].secret.name",
                "ConfigMap d at spec.volumes[2].projected.sources[1].configMap.name",
                "ConfigMap d/l at spec.volumes[2].projected.sources[1].configMap.items[0]",
                "Secret e at spec.volumes[3].csi.nodePublishSecretRef.name",
                claim,
            ]
        );
    }

    #[test]
    fn what_is_optional_empty_or_misshapen_is_no_reference() {
        let spec = "{priorityClassName: '', runtimeClassName: [a], imagePullSecrets: [null, hub],
            volumes: [{name: v, secret: {secretName: a, optional: true, items: [{key: k}]}}],
            containers: [7, {volumeMounts: [{name: v}], envFrom: [{secretRef: {name: b, optional: 'true'}}],
                             env: [{valueFrom: {secretKeyRef: {name: c, key: k, optional: true}}}]}]}";
        assert_eq!(references(spec), [""; 0]);
    }
}
