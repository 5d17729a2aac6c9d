//! What the engine is told about the cluster.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use foldhash::HashMap;
use serde_json::Value;

use super::finding::{Basis, Finding, Rule, Severity};
use crate::{
    kubernetes::{
        Namespace,
        capacity::{Demand, LimitRange, Node, Quota},
        rbac::Question,
        references::Kind,
        referent::Referent,
    },
    path::FieldPath,
    text::one_line,
};

pub static UNAVAILABLE: Rule = Rule {
    id: "cluster/unavailable",
    severity: Severity::Deny,
    basis: Basis::Cluster,
    cause: "The API server did not answer in time, or refused the question, so some checks were not made. This is a \
            warning unless `onClusterError` is `deny`. A caller other than the API server always gets it as a warning.",
    fix: "Apply again. If it lasts, check the API server and this webhook's own RBAC.",
};

/// An object or a permission, as far as it could be looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact<T = ()> {
    Found(T),
    Absent,
    Unknown(Unknown),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Nobody looked, or the manifests are only some of the cluster's.
    NotAsked,
    /// No known role grants it, but this one is bound and is not among the manifests.
    BoundTo(String),
    /// No Role of the namespace grants it, and the cluster's bindings cannot be read.
    NotInNamespace,
    /// The API server gave no answer, for this reason.
    Failed(String),
}

impl<T> Default for Fact<T> {
    fn default() -> Self {
        Self::Unknown(Unknown::NotAsked)
    }
}

/// The outcome of a search that has seen everything.
impl<T> From<Option<T>> for Fact<T> {
    fn from(found: Option<T>) -> Self {
        found.map_or(Self::Absent, Self::Found)
    }
}

/// A certain yes or no.
impl From<bool> for Fact {
    fn from(holds: bool) -> Self {
        holds.then_some(()).into()
    }
}

impl<T> Fact<T> {
    pub fn found(&self) -> Option<&T> {
        if let Self::Found(value) = self {
            Some(value)
        } else {
            None
        }
    }

    pub fn is_found(&self) -> bool {
        self.found().is_some()
    }

    pub fn failure(&self) -> Option<&str> {
        if let Self::Unknown(Unknown::Failed(why)) = self {
            Some(why)
        } else {
            None
        }
    }
}

impl Fact<Namespace> {
    /// A namespace that is not known counts as one with no labels.
    pub fn or_plain(&self) -> &Namespace {
        static PLAIN: LazyLock<Namespace> = LazyLock::new(Namespace::default);
        self.found().unwrap_or(&PLAIN)
    }
}

/// What has to be known before a workload can be built.
#[derive(Default)]
pub struct Context {
    pub namespace: Fact<Namespace>,
    /// The spec of the resource that a session job runs on, or that a snapshot is taken of.
    pub target: Fact<Value>,
    /// Whether OwnerReferencesPermissionEnforcement is on.
    pub owner_references: bool,
    pub capacity: Capacity,
    /// For a manifest, the spec that the cluster holds under its name. It is looked up only where
    /// there is a quota, of which that job may use a part.
    pub deployed: Fact<Value>,
    /// For an update of a session cluster, the spec of each FlinkSessionJob on it, by name.
    pub session_jobs: Fact<BTreeMap<String, Value>>,
}

/// What bounds the pods of a namespace. A kind that is not known has no objects here.
#[derive(Default)]
pub struct Capacity {
    pub limit_ranges: Vec<LimitRange>,
    /// If not, one that is unknown may give containers their requests and limits.
    pub has_every_limit_range: bool,
    pub quotas: Vec<Quota>,
    pub default_priority_class: Fact<String>,
    pub nodes: Arc<Vec<Node>>,
    /// Whether there are bounds that come from a watch, which trails the API server.
    pub may_be_stale: bool,
}

impl Capacity {
    /// What a pod asks for, once the API server has given it the namespace's defaults.
    pub fn demand<'a>(&'a self, pod: &'a Value) -> Demand<'a> {
        let demand = Demand::of(pod, &self.limit_ranges);
        match &self.default_priority_class {
            Fact::Found(class) => demand.with_default_class(Some(class)),
            Fact::Absent => demand.with_default_class(None),
            Fact::Unknown(_) => demand,
        }
    }
}

impl Context {
    pub fn namespace(&self) -> &Namespace {
        self.namespace.or_plain()
    }

    pub fn failure(&self) -> Option<&str> {
        self.namespace.failure().or(self.target.failure())
    }
}

/// The answers to a workload's questions. What was never asked is unknown.
#[derive(Default)]
pub struct Facts {
    access: HashMap<Question, Fact>,
    /// Whether every question was put and got a yes, which saves listing them.
    is_all_granted: bool,
    pub referents: Referents,
}

impl Facts {
    pub fn all_granted() -> Self {
        Self {
            is_all_granted: true,
            ..Self::default()
        }
    }

    pub fn get(&self, question: &Question) -> &Fact {
        match self.access.get(question) {
            Some(answer) => answer,
            None if self.is_all_granted => &Fact::Found(()),
            None => &Fact::Unknown(Unknown::NotAsked),
        }
    }

    pub fn set(&mut self, question: &Question, answer: Fact) {
        self.access.insert(question.clone(), answer);
    }

    /// Why a question went unanswered, if one did. Of several reasons, it is always the same one.
    pub fn failure(&self) -> Option<&str> {
        self.access.values().filter_map(Fact::failure).min()
    }
}

/// The objects that the pods refer to.
#[derive(Default)]
pub struct Referents(HashMap<(Kind, String), Fact<Referent>>);

impl Referents {
    pub fn get(&self, kind: Kind, name: &str) -> &Fact<Referent> {
        self.0
            .get(&(kind, name.into()))
            .unwrap_or(&Fact::Unknown(Unknown::NotAsked))
    }

    pub fn set(&mut self, kind: Kind, name: &str, answer: Fact<Referent>) {
        self.0.insert((kind, name.into()), answer);
    }
}

pub fn unavailable(failure: &str) -> Finding {
    let message = format!(
        "Not every check could be made: {}.",
        one_line(failure, 400).trim_end_matches('.')
    );
    UNAVAILABLE.at(FieldPath::of("metadata.namespace"), message)
}

/// What a caller is told that is not known to be the API server.
pub fn withheld() -> Finding {
    let message =
        "This answer rests on the posted object alone, since the caller is not the API server.";
    let mut finding = UNAVAILABLE.at(FieldPath::of("metadata.namespace"), message);
    finding.fix("For the whole verdict, use `kubectl apply --dry-run=server`.");
    finding
}
