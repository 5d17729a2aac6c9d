//! What a write would do to a running job, which decides what may be changed and what may be denied.

use serde_json::{Value, value::RawValue};

use super::{Object, Write};
use crate::{
    finding::{Basis, Rule},
    inject::carry::{self, Carried},
    json::Lenient,
};

/// In rising order of disturbance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The spec is the stored one, nulls and our own keys aside.
    None,
    /// The job is suspended, asked for a snapshot, or being deleted.
    Control,
    /// The operator may apply it without a restart.
    InPlace,
    /// The job is deployed, or deployed again.
    Redeploy,
}

/// An update, set against what is stored.
pub struct Change {
    pub effect: Effect,
    /// The stored spec; null on a create.
    pub stored: Value,
    /// The keys in the new spec's template that are ours.
    pub ours: Carried,
    pub requested: Carried,
}

impl Change {
    pub fn of(write: Write, spec: &Value) -> Self {
        let requested = requested_by(write.object);
        let stored = write.stored.and_then(|stored| stored.spec().ok()).unwrap_or_default().into_owned();
        let carried = carry::listed(&stored);
        let ours = carry::still_ours(spec, &carried, &requested);
        let effect = match write.stored {
            Some(before) if is_deleted(write) || requested_by(before) == requested => {
                let same_template = alike(&users_template(&stored, &carried), &users_template(spec, &ours));
                let effect = effect_on_spec(&stored, spec, same_template);
                if is_deleted(write) { effect.min(Effect::Control) } else { effect }
            }
            _ => Effect::Redeploy,
        };
        Self { effect, stored, ours, requested }
    }
}

pub fn is_deleted(write: Write) -> bool {
    write.stored.is_some() && write.object.metadata.deletion_timestamp.is_some()
}

/// Whether an update leaves our labels and annotations as they are.
pub fn keeps_our_keys(write: Write) -> bool {
    let new = &write.object.metadata;
    write.stored.map(|stored| &stored.metadata).is_some_and(|old| {
        old.annotations.ours().eq(new.annotations.ours()) && old.labels().ours().eq(new.labels().ours())
    })
}

/// Whether an update changes nothing of ours, as far as that shows without parsing the specs.
pub fn is_plainly_idle(write: Write) -> bool {
    let spec = write.object.spec.map(RawValue::get);
    write.stored.is_some_and(|stored| stored.spec.map(RawValue::get) == spec) && keeps_our_keys(write)
}

/// Why `rule` may not deny this write, if it may not.
pub fn protection<'a>(write: Write<'a>, rule: &Rule) -> Option<&'static str> {
    let finalizers = |object: &Object<'a>| object.metadata.finalizers.map_or("[]", RawValue::get);
    if is_deleted(write) || write.stored.is_some_and(|stored| finalizers(stored) != finalizers(write.object))
    {
        Some("A deletion or a change of finalizers is never denied.")
    } else if write.rehearsal && rule.basis == Basis::Cluster {
        Some("This is a dry run, so the rest of the same apply may put it right.")
    } else {
        None
    }
}

fn requested_by(object: &Object) -> Carried {
    carry::requested(object.metadata.labels(), &object.metadata.annotations)
}

/// The common template without our keys, and without the empty maps that may be ours or the user's.
fn users_template(spec: &Value, ours: &Carried) -> Value {
    let is_empty =
        |map: &Value| map.is_null() || (map.is_object() && map.entries().all(|(_, value)| value.is_null()));
    let mut template = spec["podTemplate"].clone();
    carry::take_off(&mut template, ours);
    template.make("metadata").make_map().retain(|_, value| !is_empty(value));
    template.make_map().retain(|_, value| !is_empty(value));
    template
}

fn effect_on_spec(old: &Value, new: &Value, same_template: bool) -> Effect {
    let of_field = |field: &str, old: &Value, new: &Value| match field {
        "podTemplate" if same_template => Effect::None,
        // A blue-green deployment keeps its job's spec further down.
        "template" => worst(old, new, |field, old, new| match field {
            "spec" => effect_on_spec(old, new, false),
            _ => Effect::Redeploy,
        }),
        "job" if old.is_object() && new.is_object() => worst(old, new, |field, _, new| match field {
            "state" if new == "suspended" => Effect::Control,
            "savepointTriggerNonce" | "checkpointTriggerNonce" => Effect::Control,
            "parallelism" | "upgradeMode" | "allowNonRestoredState" | "autoscalerResetNonce" => {
                Effect::InPlace
            }
            _ => Effect::Redeploy,
        }),
        "taskManager" => {
            worst(
                old,
                new,
                |field, _, _| if field == "replicas" { Effect::InPlace } else { Effect::Redeploy },
            )
        }
        "flinkConfiguration" => worst(old, new, |key, _, _| {
            let live =
                ["kubernetes.operator.", "job.autoscaler.", "pipeline.jobvertex-parallelism-overrides"];
            if live.iter().any(|prefix| key.starts_with(prefix)) { Effect::InPlace } else { Effect::Redeploy }
        }),
        _ => Effect::Redeploy,
    };
    worst(old, new, of_field)
}

/// The worst effect among the fields in which two maps differ.
fn worst(old: &Value, new: &Value, effect: impl Fn(&str, &Value, &Value) -> Effect) -> Effect {
    let is_map = |value: &Value| value.is_object() || value.is_null();
    if !is_map(old) || !is_map(new) {
        return Effect::Redeploy;
    }
    let fields = old.entries().chain(new.entries().filter(|(field, _)| old.get(field).is_none()));
    let changed = fields.map(|(field, _)| field).filter(|field| !alike(&old[field], &new[field]));
    changed.map(|field| effect(field, &old[field], &new[field])).max().unwrap_or(Effect::None)
}

/// Equality, nulls aside. Java writes 1 as 1.0.
fn alike(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(_), Value::Object(_)) => {
            old.entries().all(|(field, value)| alike(value, &new[field]))
                && new.entries().all(|(field, value)| value.is_null() || old.get(field).is_some())
        }
        (Value::Array(old), Value::Array(new)) => {
            let [old, new] =
                [old, new].map(|items| items.iter().filter(|item| !item.is_null()).collect::<Vec<_>>());
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| alike(old, new))
        }
        (Value::Number(old), Value::Number(new)) if old.is_f64() != new.is_f64() => {
            old.as_f64() == new.as_f64()
        }
        _ => old == new,
    }
}
