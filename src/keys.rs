//! The labels and annotations that matter here.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

use crate::json::Text;

pub const PREFIX: &str = "flink-admission/";

pub const PLUGINS: &str = "flink-admission/plugins";
pub const HARDEN: &str = "flink-admission/harden";
pub const WRITABLE_PATHS: &str = "flink-admission/writable-paths";
pub const IGNORE: &str = "flink-admission/ignore";
/// Written by us: the folders that a deployment's configuration moves, as a JSON list.
pub const CONFIGURED_PATHS: &str = "flink-admission/configured-paths";
/// Written by us: which keys of a pod template are ours to take off again, separated by commas.
pub const CARRIED: &str = "flink-admission/carried";
pub const ANNOTATIONS: [&str; 6] = [PLUGINS, HARDEN, WRITABLE_PATHS, IGNORE, CONFIGURED_PATHS, CARRIED];

/// The label that opts a pod in (`"true"`) or out (`"false"`).
pub const INJECT: &str = "flink-admission/inject";

pub const FLINK_POD_TYPE: &str = "type";
pub const APP_NAME: &str = "app.kubernetes.io/name";
pub const TARGET_SESSION: &str = "target.session";
pub const CANARY: &str = "flink.apache.org/canary";

/// An object's labels or annotations. Those of no concern here, which can be large, are skipped unread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keys(BTreeMap<String, String>);

impl Keys {
    pub const NONE: &'static Self = &Self(BTreeMap::new());

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The keys under our prefix, with their values.
    pub fn ours(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .filter(|(key, _)| key.starts_with(PREFIX))
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The items of a value that is a list.
    pub fn items(&self, key: &str) -> impl Iterator<Item = &str> {
        items(self.get(key).unwrap_or_default())
    }
}

/// Splits a list at commas and white space.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty())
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
        while let Some(key) = map.next_key::<Text>()? {
            if !key.starts_with(PREFIX)
                && !matches!(&*key, FLINK_POD_TYPE | APP_NAME | TARGET_SESSION | CANARY)
            {
                map.next_value::<IgnoredAny>()?;
            } else if let Some(value) = map.next_value()? {
                self.0.insert(key.to_string(), value);
            }
        }
        Ok(self)
    }
}
