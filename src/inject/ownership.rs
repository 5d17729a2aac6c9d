//! Which keys of a pod template are ours, when a create or an update sends it.
//!
//! The list in `flink-admission/carried` cannot settle that alone. A patch keeps the list while it gives a listed key
//! the user's own value. A file from `kubectl get -o yaml` keeps sending a value that we have since replaced. And an
//! empty `annotations:` in a manifest deletes the list, but not our label. The answer has to be the same when the
//! same input is sent again, or each apply would restart the job.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use sha2::{Digest, Sha256};

use super::carry::{self, Carried};
use crate::{json::bounds, keys};

/// A file that was exported this many edits ago is still recognised.
const MAX_REPLACED: usize = 8;

/// The values that we have replaced in a resource's template, as digests, the newest first.
///
/// They are kept in the resource's own annotation `flink-admission/replaced`, where a change restarts nothing.
#[derive(Debug, Default)]
pub struct Replaced(Vec<String>);

impl Replaced {
    pub fn parse(annotation: &str) -> Self {
        Self(keys::items(annotation).take(MAX_REPLACED).map(Into::into).collect())
    }

    /// Notes the values that `ours` has and `wanted` does not, if they could later pass for the user's.
    pub fn note(&mut self, ours: &Carried, wanted: &Carried) {
        for key in carry::CARRIABLE.into_iter().filter(|key| *key != keys::CONFIGURED_PATHS) {
            let Some(value) = ours.get(key) else { continue };
            let could_pass = match wanted.get(key) {
                Some(new) => new != value,
                None => is_opt_out(key, value),
            };
            if could_pass && !self.contains(key, value) {
                self.0.insert(0, digest(key, value));
            }
        }
        self.0.truncate(MAX_REPLACED);
    }

    pub fn annotation(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0.join(","))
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

/// What a tool recorded of the manifest that it applied.
#[derive(Clone, Copy, Default)]
pub struct Applied<'a> {
    /// The annotation of a client-side apply.
    pub last_applied: Option<&'a str>,
    /// Where a server-side apply has its fields.
    pub managed_fields: Option<&'a RawValue>,
}

impl Applied<'_> {
    /// Those of `ours` that the user's manifest has too, and would bring back if they were taken off.
    ///
    /// An exported manifest has all of them, but says in its list that they are ours.
    pub fn claims(self, sent: &Value, ours: &Carried) -> Vec<&'static str> {
        let candidates = Vec::from_iter(carry::CARRIABLE.into_iter().filter(|key| ours.contains_key(key)));
        if candidates.is_empty() {
            return candidates;
        }
        let listed = carry::listed(sent);
        let last_applied = self.last_applied.map(tree).unwrap_or_default();
        let manifest = &last_applied["spec"]["podTemplate"];
        let managed = self.applied_fields();
        let is_claimed = |key: &&str| {
            let is_in_manifest = carry::get(manifest, keys::CARRIED).is_none()
                && carry::get(manifest, key) == carry::get(sent, key);
            let is_managed =
                managed.iter().any(|fields| manages(fields, key) && !manages(fields, keys::CARRIED));
            !listed.contains_key(key) || is_in_manifest || is_managed
        };
        candidates.into_iter().filter(is_claimed).collect()
    }

    fn applied_fields(self) -> Vec<Value> {
        #[derive(Deserialize)]
        struct Entry<'a> {
            operation: &'a str,
            #[serde(rename = "fieldsV1")]
            fields: &'a RawValue,
        }
        let entries: Option<Vec<Entry>> =
            self.managed_fields.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let applies = entries.into_iter().flatten().filter(|entry| entry.operation == "Apply");
        applies
            .map(|entry| tree(entry.fields.get())["f:spec"]["f:podTemplate"]["f:metadata"].clone())
            .collect()
    }
}

fn manages(metadata: &Value, key: &str) -> bool {
    !metadata[format!("f:{}", carry::map_of(key))][format!("f:{key}")].is_null()
}

/// Null for what cannot be read within the bounds.
fn tree(json: &str) -> Value {
    bounds::check(json).ok().and_then(|()| serde_json::from_str(json).ok()).unwrap_or_default()
}
