//! An object in a review, with only the metadata that matters built. Its spec stays text until it is needed.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::{
    finding::{Basis, Finding, Rule, Severity},
    json::{Text, bounds, shape_error},
    keys::Keys,
    path::FieldPath,
};

pub static MALFORMED: Rule = Rule {
    id: "request/malformed",
    severity: Severity::Warn,
    basis: Basis::Object,
    cause: "The object does not have the shape of its kind, so it was neither changed nor checked. The API server's \
            own validation has the last word.",
    fix: "Compare the object with its kind's schema: `kubectl explain` shows it.",
};

pub static TOO_COMPLEX: Rule = Rule {
    id: "request/too-complex",
    severity: Severity::Deny,
    basis: Basis::Object,
    cause: "A spec is nested more than 100 levels deep, or holds more than 50,000 maps or 300,000 values.",
    fix: "Move bulk data into a ConfigMap or the image.",
};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with `metadata` and `spec`")]
pub struct Object<'a> {
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    pub spec: Option<&'a RawValue>,
    pub status: Option<&'a RawValue>,
    /// The tree that `spec` was written from, which saves parsing it again.
    #[serde(skip)]
    pub built_spec: Option<&'a Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object's metadata")]
pub struct Metadata<'a> {
    #[serde(borrow)]
    pub name: Option<Text<'a>>,
    pub generate_name: Option<Text<'a>>,
    pub labels: Keys,
    pub annotations: Keys,
    pub finalizers: Option<&'a RawValue>,
    pub managed_fields: Option<&'a RawValue>,
    pub deletion_timestamp: Option<IgnoredAny>,
}

impl Metadata<'_> {
    /// The name, or before one is generated its prefix.
    pub fn display_name(&self) -> &str {
        self.name
            .as_deref()
            .filter(|name| !name.is_empty())
            .or(self.generate_name.as_deref())
            .unwrap_or_default()
    }
}

impl Object<'_> {
    /// The spec as a tree; null if there is none.
    pub fn spec(&self) -> Result<Cow<'_, Value>, Finding> {
        match self.built_spec.zip(self.spec) {
            Some((built, text)) if built.is_object() && bounds::check(text.get()).is_ok() => {
                Ok(Cow::Borrowed(built))
            }
            _ => tree("spec", self.spec).map(Cow::Owned),
        }
    }

    /// The spec that the operator last acted on, which its status keeps as text.
    pub fn last_reconciled_spec(&self) -> Option<Value> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Status {
            reconciliation_status: Reconciliation,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reconciliation {
            last_reconciled_spec: String,
        }
        let text = serde_json::from_str::<Status>(self.status?.get())
            .ok()?
            .reconciliation_status
            .last_reconciled_spec;
        bounds::check(&text).ok()?;
        let mut stored: Value = serde_json::from_str(&text).ok()?;
        // Early releases stored the bare spec.
        Some(stored.get_mut("spec").map(Value::take).unwrap_or(stored)).filter(Value::is_object)
    }
}

/// The map in the top-level field `name` as a tree; null if there is none.
pub fn tree(name: &'static str, field: Option<&RawValue>) -> Result<Value, Finding> {
    field.map_or(Ok(Value::Null), |field| read(name, field).map(Value::Object))
}

pub fn read<'a, T: Deserialize<'a>>(name: &'static str, field: &'a RawValue) -> Result<T, Finding> {
    bounds::check(field.get())
        .map_err(|excess| TOO_COMPLEX.at(FieldPath::of(name), format!("It {excess}.")))?;
    serde_json::from_str(field.get()).map_err(|error| malformed(name, &shape_error(&error)))
}

pub fn malformed(name: &'static str, problem: &str) -> Finding {
    MALFORMED.at(
        FieldPath::of(name),
        format!("The object was not checked, since it has the wrong shape: {problem}."),
    )
}
