//! A quota's scopes, which choose the pods that it counts.

use serde_json::Value;

use super::{
    Demand,
    container::Amounts,
    demand::{Class, Reading},
};
use crate::json::Lenient;

/// Ordered so that `min` is "and", and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    No,
    Perhaps,
    Yes,
}

impl Answer {
    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Perhaps => Self::Perhaps,
            Self::Yes => Self::No,
        }
    }

    /// The answer where either of two may be the true one.
    fn either(self, other: Self) -> Self {
        if self == other { self } else { Self::Perhaps }
    }
}

impl From<bool> for Answer {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Terminating,
    NotTerminating,
    BestEffort,
    NotBestEffort,
    CrossNamespacePodAffinity,
    AnyClass,
    NoClass,
    ClassIn(Box<[Box<str>]>),
    ClassNotIn(Box<[Box<str>]>),
    /// One that is not about pods, or not known.
    Other,
}

impl Scope {
    /// The scopes of a quota's `spec`. A pod has to be in all of them.
    pub fn all(spec: &Value) -> impl Iterator<Item = Self> {
        let names = spec["scopes"].items().iter();
        let expressions = spec.at("scopeSelector.matchExpressions").items().iter();
        let plain = names.map(|name| Self::new(name, Some("Exists"), &[]));
        plain.chain(expressions.map(|expression| {
            Self::new(
                &expression["scopeName"],
                expression["operator"].as_str(),
                expression["values"].items(),
            )
        }))
    }

    fn new(name: &Value, operator: Option<&str>, values: &[Value]) -> Self {
        let classes = values.iter().filter_map(Value::as_str).map(Box::from);
        match (name.as_str(), operator) {
            (Some("Terminating"), _) => Self::Terminating,
            (Some("NotTerminating"), _) => Self::NotTerminating,
            (Some("BestEffort"), _) => Self::BestEffort,
            (Some("NotBestEffort"), _) => Self::NotBestEffort,
            (Some("CrossNamespacePodAffinity"), _) => Self::CrossNamespacePodAffinity,
            (Some("PriorityClass"), Some("Exists")) => Self::AnyClass,
            (Some("PriorityClass"), Some("DoesNotExist")) => Self::NoClass,
            (Some("PriorityClass"), Some("In")) => Self::ClassIn(classes.collect()),
            (Some("PriorityClass"), Some("NotIn")) => Self::ClassNotIn(classes.collect()),
            _ => Self::Other,
        }
    }

    pub fn holds(&self, demand: &Demand<'_>) -> Answer {
        match self {
            Self::Terminating => has_deadline(demand.spec).into(),
            Self::NotTerminating => (!has_deadline(demand.spec)).into(),
            Self::BestEffort => reserves_anything(demand).not(),
            Self::NotBestEffort => reserves_anything(demand),
            Self::CrossNamespacePodAffinity => looks_across_namespaces(demand.spec).into(),
            Self::AnyClass => has_class(demand, |_| true),
            Self::NoClass => has_class(demand, |_| true).not(),
            Self::ClassIn(names) => has_class(demand, |name| is_among(name, names)),
            Self::ClassNotIn(names) => has_class(demand, |name| is_among(name, names)).not(),
            Self::Other => Answer::No,
        }
    }
}

fn has_deadline(spec: &Value) -> bool {
    !spec["activeDeadlineSeconds"].is_null()
}

fn has_class(demand: &Demand<'_>, matches: impl Fn(&str) -> bool) -> Answer {
    match demand.class {
        Class::Named(name) => matches(name).into(),
        Class::Absent => Answer::No,
        Class::Unknown => Answer::Perhaps,
    }
}

fn is_among(name: &str, names: &[Box<str>]) -> bool {
    names.iter().any(|other| **other == *name)
}

/// Whether the pod's QoS class is above `BestEffort`. Where a server knows pod-level resources,
/// those alone decide.
fn reserves_anything(demand: &Demand<'_>) -> Answer {
    let is_positive = |amounts: Option<Amounts>| {
        amounts.map_or(Answer::Perhaps, |amounts| amounts.is_positive().into())
    };
    let in_containers = |resource| {
        let peak = |reading: Reading<'_>| demand.peak(resource, reading.defaults.amounts);
        let answers = demand.readings(resource).map(peak).map(is_positive);
        answers.reduce(Answer::either).unwrap_or(Answer::Perhaps)
    };
    let containers = in_containers("cpu").max(in_containers("memory"));
    if !demand.pod_level.is_object() {
        return containers;
    }
    let in_pod = |resource| is_positive(demand.pod_level_amounts(resource));
    containers.either(in_pod("cpu").max(in_pod("memory")))
}

fn looks_across_namespaces(spec: &Value) -> bool {
    ["podAffinity", "podAntiAffinity"].into_iter().any(|kind| {
        let terms = &spec["affinity"][kind];
        let required = terms["requiredDuringSchedulingIgnoredDuringExecution"].items();
        let preferred = terms["preferredDuringSchedulingIgnoredDuringExecution"].items();
        let preferred = preferred.iter().map(|item| &item["podAffinityTerm"]);
        required.iter().chain(preferred).any(|term| {
            !term["namespaces"].items().is_empty() || term["namespaceSelector"].is_object()
        })
    })
}
