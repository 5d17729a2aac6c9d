//! What an update would do to a running job, which decides what may be changed and what may be denied.

use serde_json::{Value, value::RawValue};

use super::{Object, Write};
use crate::{
    config::Config,
    finding::{Basis, Rule},
    flink::{Kind, Releases, Role, diff},
    inject::{
        carry::{self, Carried},
        ownership::{self, Replaced},
    },
    json::Lenient,
    keys,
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
    /// The job is certain to be deployed, or deployed again.
    Redeploy,
}

/// An update, set against what is stored.
pub struct Change {
    pub effect: Effect,
    /// The stored spec; null on a create.
    pub stored: Value,
    /// The keys in the new spec's template that are ours.
    pub ours: Carried,
    /// Our keys in the template of the job that runs.
    pub running: Carried,
    pub requested: Carried,
    pub replaced: Replaced,
}

impl Change {
    pub fn of(kind: Kind, write: Write, spec: &Value, config: &Config) -> Self {
        let requested = requested_by(write.object);
        let stored = write.stored.and_then(|stored| stored.spec().ok()).unwrap_or_default().into_owned();
        let history = write.stored.unwrap_or(write.object).metadata.annotations.get(keys::REPLACED);
        let replaced = Replaced::parse(history.unwrap_or_default());
        let ours = ownership::ours(&spec["podTemplate"], &stored["podTemplate"], &requested, &replaced);
        let running = carry::listed(&stored["podTemplate"]);
        let mut change = Self { effect: Effect::Redeploy, stored, ours, running, requested, replaced };
        if let Some(before) = write.stored {
            let readings = config.readings(write.namespace);
            let releases = readings.iter().map(|reading| reading.releases()).min_by_key(|span| span.first);
            change.classify(kind, before, spec, releases.unwrap_or(Releases::UNKNOWN));
        }
        if is_deleted(write) {
            change.effect = change.effect.min(Effect::Control);
        }
        change
    }

    fn classify(&mut self, kind: Kind, before: &Object, sent: &Value, releases: Releases) {
        let (old, new) = (without(&self.stored, &self.running), without(sent, &self.ours));
        if kind == Kind::Deployment && self.asks_for_more(&requested_by(before), &new) {
            return;
        }
        let job_spec = |spec| if kind == Kind::BlueGreen { Value::at(spec, "template.spec") } else { spec };
        if diff::redeploys(job_spec(&old), job_spec(&new), releases) {
            // The operator compares with the spec that it last acted on, to which this update may go back.
            let Some(last) = before.last_reconciled_spec().filter(|_| kind != Kind::BlueGreen) else {
                return;
            };
            let carried = carry::listed(&last["podTemplate"]);
            let asks_the_same = carry::COPIED.iter().all(|key| carried.get(key) == self.running.get(key));
            if !asks_the_same || diff::redeploys(&without(&last, &carried), &new, releases) {
                return;
            }
            (self.effect, self.running) = (Effect::InPlace, carried);
        } else if alike(&without_empty_template(old.clone()), &without_empty_template(new.clone())) {
            self.effect = Effect::None;
        } else if only_controls(kind, old, new) {
            self.effect = Effect::Control;
        } else {
            self.effect = Effect::InPlace;
        }
    }

    /// Whether the update asks for something else than before, which the running pods do not have.
    fn asks_for_more(&self, before: &Carried, users_spec: &Value) -> bool {
        let template = &users_spec["podTemplate"];
        let templates = [
            template,
            &users_spec["jobManager"]["podTemplate"],
            &users_spec[Role::TaskManager.field()]["podTemplate"],
        ];
        let is_injected = carry::COPIED.into_iter().any(|key| {
            self.requested.contains_key(key) || templates.iter().any(|own| carry::get(own, key).is_some())
        });
        carry::CARRIABLE.into_iter().any(|key| {
            if carry::get(template, key).is_some() {
                return self.running.contains_key(key);
            }
            let [before, now, running] = [before, &self.requested, &self.running]
                .map(|keys| keys.get(key).map(|value| carry::meaning(key, value)).unwrap_or_default());
            now != before && now != running && (key != keys::IGNORE || is_injected)
        })
    }
}

pub fn is_deleted(write: Write) -> bool {
    write.stored.is_some() && write.object.metadata.deletion_timestamp.is_some()
}

/// Whether an update leaves our labels and annotations as they are.
pub fn keeps_our_keys(write: Write) -> bool {
    let new = &write.object.metadata;
    write.stored.map(|stored| &stored.metadata).is_some_and(|old| {
        old.annotations.ours().eq(new.annotations.ours()) && old.labels.ours().eq(new.labels.ours())
    })
}

/// Whether an update changes nothing of ours, as far as that shows without parsing the specs.
pub fn is_plainly_idle(write: Write) -> bool {
    let spec = write.object.spec.map(RawValue::get);
    write.stored.is_some_and(|stored| stored.spec.map(RawValue::get) == spec) && keeps_our_keys(write)
}

/// Whether a configured operator makes this request. Anyone can write an owner reference, so that is no sign.
pub fn is_by_operator(write: Write, config: &Config) -> bool {
    config.operators.iter().any(|operator| {
        write.user == format!("system:serviceaccount:{}:{}", operator.namespace, operator.service_account)
    })
}

/// Why `rule` may not deny this write, if it may not.
pub fn protection<'a>(write: Write<'a>, rule: &Rule, config: &Config) -> Option<&'static str> {
    let finalizers = |object: &Object<'a>| object.metadata.finalizers.map_or("[]", RawValue::get);
    if is_by_operator(write, config) {
        Some("The operator's own requests are never denied.")
    } else if is_deleted(write)
        || write.stored.is_some_and(|stored| finalizers(stored) != finalizers(write.object))
    {
        Some("A deletion or a change of finalizers is never denied.")
    } else if write.rehearsal && rule.basis == Basis::Cluster {
        Some("This is a dry run, so the rest of the same apply may put it right.")
    } else {
        None
    }
}

fn requested_by(object: &Object) -> Carried {
    carry::requested(&object.metadata.labels, &object.metadata.annotations)
}

fn without(spec: &Value, ours: &Carried) -> Value {
    let mut spec = spec.clone();
    carry::replace(&mut spec, ours, &Carried::new());
    spec
}

/// Leaves out the empty maps of the common template, which may be ours or the user's.
fn without_empty_template(mut spec: Value) -> Value {
    let is_empty =
        |map: &Value| map.is_null() || (map.is_object() && map.entries().all(|(_, value)| value.is_null()));
    let template = spec.make("podTemplate");
    template.make("metadata").make_map().retain(|_, value| !is_empty(value));
    template.make_map().retain(|_, value| !is_empty(value));
    spec
}

/// Whether the update does no more than to suspend the job or to trigger a snapshot.
fn only_controls(kind: Kind, old: Value, new: Value) -> bool {
    let job = if kind == Kind::BlueGreen { "template.spec.job" } else { "job" };
    let is_suspended = new.at(job)["state"] == "suspended";
    let [old, new] = [old, new].map(|mut spec| {
        spec.make(job).make_map().retain(|field, _| match field.as_str() {
            "savepointTriggerNonce" | "checkpointTriggerNonce" => false,
            "state" => !is_suspended,
            _ => true,
        });
        without_empty_template(spec)
    });
    alike(&old, &new)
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
