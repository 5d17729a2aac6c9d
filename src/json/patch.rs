//! JSON Patches (RFC 6902), written straight to text.

use json_patch::jsonptr::{Pointer, PointerBuf, Token};
use serde::Serialize;
use serde_json::{Value, value::RawValue};

/// Each operation repeats its whole path, so a patch could be far larger than the object that it is for.
const MAX_DIFF: usize = 1 << 20;

/// The operations so far as a JSON list, or nothing before the first.
#[derive(Debug, Default)]
pub struct Patch(Vec<u8>);

#[derive(Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Operation<'a, T> {
    Add { path: &'a Pointer, value: T },
    Replace { path: &'a Pointer, value: T },
    Remove { path: &'a Pointer },
}

impl Patch {
    /// The patch that turns the top-level `field` from `before` into `after`. One that would be too large
    /// replaces the field instead.
    pub fn between(field: &str, before: &Value, after: &Value) -> Self {
        let (mut patch, mut pointer) = (Self::default(), PointerBuf::from_tokens([field]));
        patch.diff(&mut pointer, before, after);
        if patch.is_too_large() {
            patch.0.clear();
            patch.push(&Operation::Replace { path: &pointer, value: after });
        }
        patch
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_json(&self) -> &[u8] {
        if self.is_empty() { b"[]" } else { &self.0 }
    }

    /// Builds one operation at a time, since all their trees together can be larger than the document's.
    pub fn apply(&self, document: &mut Value) -> Result<(), String> {
        let operations: Vec<&RawValue> = serde_json::from_slice(self.as_json()).map_err(|e| e.to_string())?;
        operations.into_iter().try_for_each(|text| {
            let operation = serde_json::from_str(text.get()).map_err(|e| e.to_string())?;
            json_patch::patch_unsafe(document, &[operation]).map_err(|e| e.to_string())
        })
    }

    /// Adds `value` as the field `key` of the map at `parent`.
    pub fn add(&mut self, parent: &Pointer, key: &str, value: impl Serialize) {
        self.push(&Operation::Add { path: &parent.with_trailing_token(key), value });
    }

    /// Sets a label or an annotation. `map` is `labels` or `annotations`, which the object may not have yet.
    pub fn set_key(&mut self, map: &str, exists: bool, key: &str, value: &str) {
        const METADATA: &Pointer = Pointer::from_static("/metadata");
        if exists {
            self.add(&METADATA.with_trailing_token(map), key, value);
        } else {
            self.add(METADATA, map, serde_json::json!({key: value}));
        }
    }

    /// Appends `items` to the list in the field `key` of the map at `parent`, which holds `present` items.
    pub fn append(&mut self, parent: &Pointer, key: &str, present: usize, items: &[impl Serialize]) {
        if present > 0 {
            let path = &parent.with_trailing_token(key).with_trailing_token("-");
            for value in items {
                self.push(&Operation::Add { path, value });
            }
        } else if !items.is_empty() {
            self.add(parent, key, items);
        }
    }

    fn is_too_large(&self) -> bool {
        self.0.len() > MAX_DIFF
    }

    /// Adds the operations that turn `before`, at `path`, into `after`, until there are too many.
    fn diff(&mut self, path: &mut PointerBuf, before: &Value, after: &Value) {
        match (before, after) {
            (Value::Object(before), Value::Object(after)) => {
                for (key, old) in before {
                    self.diff_child(path, key.into(), old, after.get(key));
                }
                for (key, new) in after.iter().filter(|(key, _)| !before.contains_key(*key)) {
                    if !self.is_too_large() {
                        self.add(path, key, new);
                    }
                }
            }
            (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
                for (index, (old, new)) in before.iter().zip(after).enumerate() {
                    self.diff_child(path, index.into(), old, Some(new));
                }
            }
            // A list that lost its nulls. Working from the end keeps the earlier indices valid.
            (Value::Array(before), Value::Array(after))
                if before.iter().filter(|item| !item.is_null()).count() == after.len() =>
            {
                let mut kept = after.iter().rev();
                for (index, old) in before.iter().enumerate().rev() {
                    self.diff_child(path, index.into(), old, if old.is_null() { None } else { kept.next() });
                }
            }
            _ if before == after => {}
            _ => self.push(&Operation::Replace { path, value: after }),
        }
    }

    fn diff_child(&mut self, path: &mut PointerBuf, child: Token, before: &Value, after: Option<&Value>) {
        if self.is_too_large() || after == Some(before) {
            return;
        }
        path.push_back(child);
        match after {
            Some(after) => self.diff(path, before, after),
            None => self.push(&Operation::Remove::<()> { path }),
        }
        path.pop_back();
    }

    fn push<T: Serialize>(&mut self, operation: &Operation<T>) {
        if let Some(closing_bracket) = self.0.last_mut() {
            *closing_bracket = b',';
        } else {
            self.0.reserve(4096);
            self.0.push(b'[');
        }
        // Only a map whose keys are not strings fails to serialize, and none is passed here.
        let _ = serde_json::to_writer(&mut self.0, operation);
        self.0.push(b']');
    }
}
