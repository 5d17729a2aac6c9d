//! Whether two specs say the same. Unlike `flink::diff`, this must never take a real change for
//! none.

use serde_json::Value;

use crate::{
    flink::{Kind, field},
    json::Lenient,
};

/// Equality, aside from nulls and from the common template's empty maps, which may be ours or the
/// user's.
pub fn is_same(old: &Value, new: &Value) -> bool {
    let template = field::POD_TEMPLATE.as_str();
    let [old_template, new_template] = [old, new].map(|spec| without_empty_maps(&spec[template]));
    let mut others = old
        .entries()
        .chain(new.entries())
        .filter(|(name, _)| *name != template);
    others.all(|(name, _)| alike(&old[name], &new[name])) && alike(&old_template, &new_template)
}

/// Whether an update does no more than to suspend the job or to trigger a snapshot.
pub fn only_controls(kind: Kind, old: &Value, new: &Value) -> bool {
    let is_suspended = field::STATE.of(kind.job_spec(new)) == "suspended";
    let mut controls = vec![field::SAVEPOINT_NONCE, field::CHECKPOINT_NONCE];
    controls.extend(is_suspended.then_some(field::STATE));
    controls.retain(|control| {
        !alike(
            control.of(kind.job_spec(old)),
            control.of(kind.job_spec(new)),
        )
    });
    if controls.is_empty() {
        return false;
    }
    let mut controlled = old.clone();
    let job_spec = if kind == Kind::BlueGreen {
        controlled.make(field::CHILD_SPEC.as_str())
    } else {
        &mut controlled
    };
    for control in controls {
        *job_spec.make(control.as_str()) = control.of(kind.job_spec(new)).clone();
    }
    is_same(&controlled, new)
}

fn without_empty_maps(template: &Value) -> Value {
    let is_empty = |map: &Value| {
        map.is_null() || (map.is_object() && map.entries().all(|(_, value)| value.is_null()))
    };
    let mut template = template.clone();
    template
        .make("metadata")
        .make_map()
        .retain(|_, value| !is_empty(value));
    template.make_map().retain(|_, value| !is_empty(value));
    template
}

/// Equality, nulls aside. Java writes 1 as 1.0.
fn alike(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(_), Value::Object(_)) => {
            old.entries()
                .all(|(field, value)| alike(value, &new[field]))
                && new
                    .entries()
                    .all(|(field, value)| value.is_null() || old.get(field).is_some())
        }
        (Value::Array(old), Value::Array(new)) => {
            let [old, new] = [old, new].map(|items| {
                items
                    .iter()
                    .filter(|item| !item.is_null())
                    .collect::<Vec<_>>()
            });
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| alike(old, new))
        }
        (Value::Number(old), Value::Number(new)) if old.is_f64() != new.is_f64() => {
            old.as_f64() == new.as_f64()
        }
        _ => old == new,
    }
}
