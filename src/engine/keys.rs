//! The labels and annotations that matter here.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

use crate::{flink::pod::TYPE_LABEL, json::Text, kubernetes::apply::LAST_APPLIED};

pub const PREFIX: &str = "flink-admission/";

pub const PLUGINS: &str = "flink-admission/plugins";
pub const HARDEN: &str = "flink-admission/harden";
pub const WRITABLE_PATHS: &str = "flink-admission/writable-paths";
pub const IGNORE: &str = "flink-admission/ignore";
/// Written by us: the directories that a deployment's configuration moves, as a JSON list.
pub const CONFIGURED_PATHS: &str = "flink-admission/configured-paths";
/// Written by us: which keys of a pod template are ours to take off again, separated by commas.
pub const CARRIED: &str = "flink-admission/carried";
/// Written by us: how the keys of a pod template are to be read.
pub const FORMAT: &str = "flink-admission/format";
/// Written by us, on the resource itself: digests of the values that we have replaced in its pod
/// template.
pub const REPLACED: &str = "flink-admission/replaced";
pub const ANNOTATIONS: [&str; 6] = [
    PLUGINS,
    HARDEN,
    WRITABLE_PATHS,
    IGNORE,
    CONFIGURED_PATHS,
    CARRIED,
];

/// The label that opts a pod in (`"true"`) or out (`"false"`).
pub const INJECT: &str = "flink-admission/inject";

pub const APP_NAME: &str = "app.kubernetes.io/name";
pub const TARGET_SESSION: &str = "target.session";
pub const CANARY: &str = "flink.apache.org/canary";
/// The emptyDirs that do not keep the cluster autoscaler from evicting a pod, separated by commas.
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
pub const RESTORED_BY_VELERO: &str = "velero.io/restore-name";
/// The security context constraint under which OpenShift has admitted a pod.
pub const OPENSHIFT_SCC: &str = "openshift.io/scc";
const OTHERS: [&str; 8] = [
    OPENSHIFT_SCC,
    RESTORED_BY_VELERO,
    TYPE_LABEL,
    APP_NAME,
    TARGET_SESSION,
    CANARY,
    LAST_APPLIED,
    SAFE_TO_EVICT,
];

/// Past this many keys, one under our prefix that means nothing to us is skipped too.
const MAX_KEYS: usize = 1000;

/// An object's labels or annotations. Those of no concern here, which can be large, are skipped
/// unread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keys {
    entries: BTreeMap<String, String>,
    /// Whether the object has the map at all, which a patch has to know.
    pub exists: bool,
}

impl Keys {
    pub const NONE: &'static Self = &Self {
        entries: BTreeMap::new(),
        exists: false,
    };

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(String::as_str)
    }

    /// The keys under our prefix that mean something for the pods, with their values.
    pub fn ours(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries
            .iter()
            .filter(|(key, _)| key.starts_with(PREFIX) && *key != REPLACED)
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The items of a value that is a list.
    pub fn items(&self, key: &str) -> impl Iterator<Item = &str> {
        items(self.get(key).unwrap_or_default())
    }
}

/// Splits a list at commas and white space.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace())
        .filter(|item| !item.is_empty())
}

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of labels or annotations")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        self.exists = true;
        while let Some(key) = map.next_key::<Text>()? {
            let is_kept = if self.entries.len() < MAX_KEYS {
                key.starts_with(PREFIX)
            } else {
                ANNOTATIONS.contains(&&*key) || [FORMAT, REPLACED, INJECT].contains(&&*key)
            };
            if !is_kept && !OTHERS.contains(&&*key) {
                map.next_value::<IgnoredAny>()?;
            } else if let Some(value) = map.next_value()? {
                self.entries.insert(key.to_string(), value);
            }
        }
        Ok(self)
    }
}
