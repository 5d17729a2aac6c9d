//! A node, without its passing states: that it is cordoned, not ready or about to be removed says
//! nothing about the nodes that will take its place.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;

use super::demand::is_compute;
use crate::{json::Lenient, kubernetes::quantity::Quantity};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub name: String,
    labels: BTreeMap<Box<str>, Box<str>>,
    allocatable: Box<[(Box<str>, Quantity)]>,
    /// Those that last, and keep pods away.
    pub(super) taints: Box<[Taint]>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Taint {
    pub key: Box<str>,
    value: Box<str>,
    /// Its effect is `NoExecute`, not `NoSchedule`.
    pub evicts: bool,
}

/// How the keys of taints start that mark a node's condition, its start or its removal.
const PASSING_TAINTS: &[&str] = &[
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cilium.io/agent-not-ready",
    "ToBeDeletedByClusterAutoscaler",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
];

impl Node {
    pub fn of(manifest: &Value) -> Self {
        let labels = manifest.at("metadata.labels").entries();
        let allocatable = match manifest.at("status.allocatable") {
            Value::Null => manifest.at("status.capacity"),
            allocatable => allocatable,
        };
        let taints = manifest.at("spec.taints").items();
        Self {
            name: manifest["metadata"].name().into(),
            labels: labels
                .filter_map(|(key, value)| Some((key.into(), value.text()?.into())))
                .collect(),
            allocatable: allocatable
                .entries()
                .filter_map(|(resource, amount)| Some((resource.into(), Quantity::of(amount)?)))
                .collect(),
            taints: taints.iter().filter_map(Taint::lasting).collect(),
        }
    }

    pub(super) fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(AsRef::as_ref)
    }

    /// How much of a resource it has for pods, unless its manifest leaves that open.
    pub(super) fn allocatable(&self, resource: &str) -> Option<Quantity> {
        let mut amounts = self.allocatable.iter();
        match amounts.find(|(name, _)| **name == *resource) {
            Some((_, amount)) => Some(*amount),
            None if self.allocatable.is_empty() || is_compute(resource) => None,
            None => Some(Quantity::ZERO),
        }
    }

    /// Whether it matches one of the `nodeSelectorTerms`. An empty term matches no node.
    pub(super) fn matches(&self, term: &Value) -> bool {
        let labels = term["matchExpressions"].items();
        let fields = term["matchFields"].items();
        !(labels.is_empty() && fields.is_empty())
            && labels.iter().all(|item| self.has_label(item))
            && fields.iter().all(|item| self.has_name(item))
    }

    /// Whether it meets one of a term's `matchExpressions`.
    pub(super) fn has_label(&self, requirement: &Value) -> bool {
        let key = requirement["key"].as_str();
        key.is_none_or(|key| meets(self.label(key), requirement))
    }

    /// Whether it meets one of a term's `matchFields`, which can only be about its name.
    pub(super) fn has_name(&self, requirement: &Value) -> bool {
        requirement["key"] != "metadata.name" || meets(Some(&self.name), requirement)
    }
}

/// An operator that is not known rules no node out.
fn meets(actual: Option<&str>, requirement: &Value) -> bool {
    let values = requirement["values"].items();
    let mut values = values.iter().filter_map(Lenient::text);
    let number = |text: &str| text.parse::<i64>().ok();
    match requirement["operator"].as_str() {
        Some("In") => values.any(|value| Some(&*value) == actual),
        Some("NotIn") => values.all(|value| Some(&*value) != actual),
        Some("Exists") => actual.is_some(),
        Some("DoesNotExist") => actual.is_none(),
        Some(operator @ ("Gt" | "Lt")) => {
            let bound = values.next().and_then(|value| number(&value));
            match actual.and_then(number).zip(bound) {
                Some((actual, bound)) if operator == "Gt" => actual > bound,
                Some((actual, bound)) => actual < bound,
                None => false,
            }
        }
        _ => true,
    }
}

impl Taint {
    fn lasting(taint: &Value) -> Option<Self> {
        let key = taint["key"].as_str()?;
        let evicts = match taint["effect"].as_str()? {
            "NoSchedule" => false,
            "NoExecute" => true,
            _ => return None,
        };
        let is_passing = PASSING_TAINTS.iter().any(|start| key.starts_with(start));
        (!is_passing).then(|| Self {
            key: key.into(),
            value: taint["value"].text().unwrap_or_default().into(),
            evicts,
        })
    }

    pub fn is_tolerated_by(&self, toleration: &Value) -> bool {
        let field = |name: &str| toleration[name].text().unwrap_or_default();
        let allows = |name, own: &str| field(name).is_empty() || field(name) == own;
        let compares_values = matches!(&*field("operator"), "" | "Equal");
        allows("key", &self.key)
            && allows("effect", self.effect())
            && (!compares_values || field("value") == *self.value)
    }

    fn effect(&self) -> &'static str {
        if self.evicts {
            "NoExecute"
        } else {
            "NoSchedule"
        }
    }
}

/// As `kubectl taint` writes it.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect())
    }
}
