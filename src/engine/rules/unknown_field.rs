//! Compares a manifest's keys with the CRDs'. Only `check` can: the API server drops unknown keys before any webhook.
//!
//! `fields.txt` has a line for each type: its name, then its fields. `field=Type` says what is below a field, or
//! in each item of it. Below any other field, all keys are allowed.

use std::{collections::HashMap, sync::LazyLock};

use serde_json::Value;

use crate::{
    engine::finding::{Basis, Finding, Rule, Severity},
    flink::Kind,
    json::Lenient,
    path::{FieldPath, Step},
    text::{Quoted, nearest},
};

pub static RULE: Rule = Rule {
    id: "spec/unknown-field",
    severity: Severity::Warn,
    basis: Basis::Object,
    cause: "A key is not in the CRD of operator 1.15, so the API server drops it or refuses the manifest. Only `check` \
            sees such keys.",
    fix: "Correct its name or its indentation.",
};

type Fields = HashMap<&'static str, Option<&'static str>>;

static TYPES: LazyLock<HashMap<&str, Fields>> = LazyLock::new(|| {
    let field =
        |word: &'static str| word.split_once('=').map_or((word, None), |(name, below)| (name, Some(below)));
    let lines = include_str!("fields.txt").lines().filter_map(|line| line.split_once(": "));
    lines.map(|(name, fields)| (name, fields.split(' ').map(field).collect())).collect()
});

pub fn check(kind: Kind, object: &Value) -> Vec<Finding> {
    let mut walk = Walk::default();
    walk.visit(object, kind.name(), None);
    walk.findings
}

#[derive(Default)]
struct Walk {
    here: Vec<Step>,
    findings: Vec<Finding>,
}

impl Walk {
    fn visit(&mut self, value: &Value, type_name: &str, parent: Option<&Fields>) {
        let Some(fields) = TYPES.get(type_name) else { return };
        for (index, item) in value.items().iter().enumerate() {
            self.here.push(Step::Index(index));
            self.visit(item, type_name, parent);
            self.here.pop();
        }
        for (key, child) in value.entries() {
            match fields.get_key_value(key) {
                Some((_, None)) => {}
                Some((&name, Some(below))) => {
                    self.here.push(Step::Key(name.into()));
                    self.visit(child, below, Some(fields));
                    self.here.pop();
                }
                None => {
                    let path = FieldPath::default().join(self.here.iter().cloned()).key(key);
                    let message =
                        format!("The CRD has no field {} here, so it would have no effect.", Quoted(key));
                    let finding = self.findings.push_mut(RULE.at(path, message));
                    if let Some(fix) = suggestion(key, fields, parent) {
                        finding.fix(fix);
                    }
                }
            }
        }
    }
}

fn suggestion(key: &str, fields: &Fields, parent: Option<&Fields>) -> Option<String> {
    let has_it =
        |below: Option<&str>| below.and_then(|name| TYPES.get(name)).is_some_and(|own| own.contains_key(key));
    let holder = fields.iter().filter(|(_, below)| has_it(**below)).map(|(name, _)| name).min();
    let misspelt = nearest(key, fields.keys().copied()).map(|name| format!("The nearest field is `{name}`."));
    misspelt
        .or_else(|| holder.map(|name| format!("It is a field of `{name}`: indent it under that.")))
        .or_else(|| parent?.contains_key(key).then(|| "It is a field one level up: indent it less.".into()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::flink::{Role, field};

    #[test]
    fn every_field_that_the_code_reads_is_in_a_crd() {
        // The CRDs of 1.16 are not released yet.
        let unreleased = Role::BOTH.map(field::resources);
        for field in field::ALL.iter().filter(|field| !unreleased.contains(field)) {
            let mut object = json!({});
            *object.make("spec").make(field.as_str()) = true.into();
            assert!(Kind::ALL.into_iter().any(|kind| check(kind, &object).is_empty()), "{field:?}");
        }
    }
}
