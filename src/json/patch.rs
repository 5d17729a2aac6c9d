//! Builds JSON Patches (RFC 6902).

pub use json_patch::Patch;
use json_patch::{
    AddOperation, PatchOperation, RemoveOperation, ReplaceOperation,
    jsonptr::{Pointer, PointerBuf, Token},
};
use serde::Serialize;
use serde_json::{Value, json};

/// Each operation repeats its whole path, so a patch could be far larger than the object that it is
/// for.
const MAX_DIFF: usize = 1 << 20;
/// What an operation takes besides its path and its value.
const OPERATION_SIZE: usize = 26;

/// The additions that injection and labelling need.
pub trait Additions {
    /// Adds `value` as the field `key` of the map at `parent`.
    fn add(&mut self, parent: &Pointer, key: &str, value: impl Serialize);

    /// Appends `items` to the list in the field `key` of the map at `parent`, which holds `present`
    /// items.
    fn append(&mut self, parent: &Pointer, key: &str, present: usize, items: &[impl Serialize]) {
        if present > 0 {
            let list = parent.with_trailing_token(key);
            for item in items {
                self.add(&list, "-", item);
            }
        } else if !items.is_empty() {
            self.add(parent, key, items);
        }
    }

    /// Sets a label or an annotation. `map` is `labels` or `annotations`, which the object may not
    /// have yet.
    fn set_key(&mut self, map: &str, exists: bool, key: &str, value: &str) {
        const METADATA: &Pointer = Pointer::from_static("/metadata");
        if exists {
            self.add(&METADATA.with_trailing_token(map), key, value);
        } else {
            self.add(METADATA, map, json!({key: value}));
        }
    }
}

impl Additions for Patch {
    fn add(&mut self, parent: &Pointer, key: &str, value: impl Serialize) {
        // Only a map whose keys are not strings fails to serialize, and none is passed here.
        let value = serde_json::to_value(value).unwrap_or_default();
        self.0.push(PatchOperation::Add(AddOperation {
            path: parent.with_trailing_token(key),
            value,
        }));
    }
}

/// The patch that turns the top-level `field` from `before` into `after`. One that would be too
/// large replaces the field instead.
///
/// `json_patch::diff` has no such bound, and would rewrite every item after a null that left a
/// list.
pub fn between(field: &str, before: &Value, after: &Value) -> Patch {
    let mut diff = Diff {
        patch: Patch::default(),
        path: PointerBuf::from_tokens([field]),
        size: 0,
    };
    diff.compare(before, after);
    if diff.size > MAX_DIFF {
        return Patch(vec![PatchOperation::Replace(ReplaceOperation {
            path: diff.path,
            value: after.clone(),
        })]);
    }
    diff.patch
}

struct Diff {
    patch: Patch,
    /// Where the comparison is.
    path: PointerBuf,
    size: usize,
}

impl Diff {
    fn compare(&mut self, before: &Value, after: &Value) {
        match (before, after) {
            (Value::Object(before), Value::Object(after)) => {
                for (key, old) in before {
                    self.compare_child(key.into(), Some(old), after.get(key));
                }
                for (key, new) in after.iter().filter(|(key, _)| !before.contains_key(*key)) {
                    self.compare_child(key.into(), None, Some(new));
                }
            }
            (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
                for (index, (old, new)) in before.iter().zip(after).enumerate() {
                    self.compare_child(index.into(), Some(old), Some(new));
                }
            }
            // This list lost its nulls. Working from the end keeps the earlier indices valid.
            (Value::Array(before), Value::Array(after))
                if before.iter().filter(|item| !item.is_null()).count() == after.len() =>
            {
                let mut kept = after.iter().rev();
                for (index, old) in before.iter().enumerate().rev() {
                    self.compare_child(
                        index.into(),
                        Some(old),
                        if old.is_null() { None } else { kept.next() },
                    );
                }
            }
            _ if before == after => {}
            _ => self.push(|path| {
                PatchOperation::Replace(ReplaceOperation {
                    path,
                    value: after.clone(),
                })
            }),
        }
    }

    fn compare_child(&mut self, child: Token, before: Option<&Value>, after: Option<&Value>) {
        if self.size > MAX_DIFF || before == after {
            return;
        }
        self.path.push_back(child);
        match (before, after) {
            (Some(before), Some(after)) => self.compare(before, after),
            (None, Some(after)) => {
                self.push(|path| {
                    PatchOperation::Add(AddOperation {
                        path,
                        value: after.clone(),
                    })
                });
            }
            (_, None) => self.push(|path| PatchOperation::Remove(RemoveOperation { path })),
        }
        self.path.pop_back();
    }

    fn push(&mut self, operation: impl FnOnce(PointerBuf) -> PatchOperation) {
        self.size += self.path.as_str().len() + OPERATION_SIZE;
        self.patch.0.push(operation(self.path.clone()));
    }
}
