//! Compares the lists of `podTemplate` with those of each role's template.

use serde_json::Value;

use crate::{
    engine::rules::prelude::*,
    flink::{Role, merge::all_named},
    json::Lenient,
    path::FieldPath,
    text::Quoted,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "pod/merge",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "The operator merges the lists of two templates by position, and different items share one.",
        fix: "Set `kubernetes.operator.pod-template.merge-arrays-by-name: \"true\"`, or list the same \
                items in the same order in both templates.",
    },
    kinds: CLUSTERS,
    run,
};

/// No field of a pod has a longer name, and each finding below one copies it.
const MAX_FIELD: usize = 63;

fn run(workload: &Workload, report: &mut Report) {
    for role in Role::BOTH {
        let (common, own) = workload.spec.templates(role);
        if common.is_object() && own.is_object() {
            let path = workload.spec.path(field::pod_template(role));
            compare(common, own, &path, workload.spec.merges_by_name(), report);
        }
    }
}

fn compare(common: &Value, own: &Value, path: &FieldPath, by_name: bool, report: &mut Report) {
    let nested = own
        .entries()
        .filter(|(key, own)| (own.is_object() || own.is_array()) && key.len() <= MAX_FIELD);
    for (key, own) in nested.filter(|(key, _)| common.get(key).is_some()) {
        compare(&common[key], own, &path.key(key), by_name, report);
    }
    let (Value::Array(common), Value::Array(own)) = (common, own) else {
        return;
    };
    if by_name && all_named(common) && all_named(own) {
        return;
    }
    for (index, (common, own)) in common
        .iter()
        .zip(own)
        .enumerate()
        .filter(|(_, (common, own))| common != own)
    {
        let path = path.index(index);
        match (identity(common), identity(own)) {
            (Some(first), Some(second)) if first != second => {
                let (first, second) = (Quoted(first), Quoted(second));
                report.at(path, format!("This and the common template's {first} share a position, so they merge into one, named {second}."));
            }
            _ if common.is_object() => compare(common, own, &path, by_name, report),
            _ => {
                let message = "The common template has another item in this position, so this one is dropped.";
                report
                    .at(path, message)
                    .fix("Write this list in one template only.");
            }
        }
    }
}

/// What tells an item from the others in its list. Tolerations have a key.
fn identity(item: &Value) -> Option<&str> {
    item["name"].as_str().or(item["key"].as_str())
}
