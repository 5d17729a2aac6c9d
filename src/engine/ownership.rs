//! Which keys of a pod template are ours, when a create or an update sends it.
//!
//! The list in `flink-admission/carried` cannot settle that alone. A patch keeps the list while it
//! gives a listed key the user's own value. A file from `kubectl get -o yaml` keeps sending a value
//! that we have since replaced. And an empty `annotations:` in a manifest deletes the list, but not
//! our label. The answer has to be the same when the same input is sent again, or each apply would
//! restart the job.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use sha2::{Digest, Sha256};

use super::{
    carry::{self, Carried},
    keys,
    resource::Metadata,
};
use crate::{
    flink::field,
    json::{Lenient, bounds},
    kubernetes::apply::LAST_APPLIED,
};

/// A file that was exported this many edits ago is still recognised.
const MAX_REPLACED: usize = 8;

/// The values that we have replaced in a resource's template, as digests, the newest first.
///
/// They are kept in the resource's own annotation `flink-admission/replaced`, where a change
/// restarts nothing.
#[derive(Debug, Default)]
pub struct Replaced(Vec<String>);

impl Replaced {
    pub fn parse(annotation: &str) -> Self {
        Self(
            keys::items(annotation)
                .take(MAX_REPLACED)
                .map(Into::into)
                .collect(),
        )
    }

    /// The annotation once `ours` has given way to `wanted`. It notes the values that could later
    /// pass for the user's.
    pub fn after(&self, ours: &Carried, wanted: &Carried) -> Option<String> {
        let mut digests = self.0.clone();
        for key in carry::CARRIABLE
            .into_iter()
            .filter(|key| *key != keys::CONFIGURED_PATHS)
        {
            let Some(value) = ours.get(key) else { continue };
            let could_pass = match wanted.get(key) {
                Some(new) => new != value,
                None => is_opt_out(key, value),
            };
            if could_pass && !self.contains(key, value) {
                digests.insert(0, digest(key, value));
            }
        }
        digests.truncate(MAX_REPLACED);
        (!digests.is_empty()).then(|| digests.join(","))
    }

    fn contains(&self, key: &str, value: &str) -> bool {
        self.0.contains(&digest(key, value))
    }
}

fn digest(key: &str, value: &str) -> String {
    hex::encode(&Sha256::digest([key, "=", value].concat())[..4])
}

fn is_opt_out(key: &str, value: &str) -> bool {
    key == keys::INJECT && value != "true"
}

/// The keys of the template `sent` that are ours. `stored` is null on a create.
pub fn ours(sent: &Value, stored: &Value, requested: &Carried, replaced: &Replaced) -> Carried {
    let listed_in_stored = carry::listed(stored);
    let mut ours = carry::listed(sent);
    ours.retain(|key, value| {
        if matches!(*key, keys::CARRIED | keys::FORMAT | keys::CONFIGURED_PATHS) {
            return true;
        }
        let is_known = requested.get(key) == Some(value) || replaced.contains(key, value);
        match carry::get(stored, key) {
            Some(before) if listed_in_stored.contains_key(key) => before == value || is_known,
            Some(before) if before == value => false,
            _ => is_known || !is_opt_out(key, value),
        }
    });
    let is_unchanged = |(key, value): &(&str, String)| carry::get(sent, key) == Some(value);
    ours.extend(listed_in_stored.into_iter().filter(is_unchanged));
    ours
}

/// Takes out of `ours` the keys that the user's manifest has too, and would bring back if they were
/// taken off.
///
/// kubectl records that manifest in an annotation, or for a server-side apply in `managedFields`.
/// An exported manifest has all of our keys, but says in its list that they are ours.
pub fn take_shared(ours: &mut Carried, sent: &Value, metadata: &Metadata) -> Carried {
    if ours.is_empty() {
        return Carried::new();
    }
    let listed = carry::listed(sent);
    let last_applied = metadata
        .annotations
        .get(LAST_APPLIED)
        .and_then(bounds::parse)
        .unwrap_or_default();
    let manifest = field::POD_TEMPLATE.of(&last_applied["spec"]);
    let applied = metadata
        .managed_fields
        .as_deref()
        .map(applied_keys)
        .unwrap_or_default();
    let is_shared = |key: &&str, value: &mut String| {
        let is_in_manifest = carry::get(manifest, key) == Some(value)
            && carry::get(manifest, keys::CARRIED).is_none();
        carry::CARRIABLE.contains(key)
            && (!listed.contains_key(key) || is_in_manifest || applied.contains(key))
    };
    ours.extract_if(.., is_shared).collect()
}

/// The keys that a server-side apply has in the common template, without having our list.
fn applied_keys(managed_fields: &RawValue) -> BTreeSet<&'static str> {
    #[derive(Deserialize)]
    struct Entry<'a> {
        operation: &'a str,
        #[serde(rename = "fieldsV1")]
        fields: &'a RawValue,
    }
    let entries: Vec<Entry> = serde_json::from_str(managed_fields.get()).unwrap_or_default();
    let applies = entries.iter().filter(|entry| entry.operation == "Apply");
    let mut found = BTreeSet::new();
    // One tree at a time, since only each is bounded and not their number.
    for fields in applies.filter_map(|entry| bounds::parse(entry.fields.get())) {
        let metadata = fields.at("f:spec.f:podTemplate.f:metadata");
        if !manages(metadata, keys::CARRIED) {
            let carriable = carry::CARRIABLE.into_iter();
            found.extend(carriable.filter(|key| manages(metadata, key)));
        }
    }
    found
}

fn manages(metadata: &Value, key: &str) -> bool {
    !metadata[format!("f:{}", carry::map_of(key))][format!("f:{key}")].is_null()
}
