//! What the engine is told about the cluster.

use foldhash::{HashMap, HashMapExt};
use serde_json::Value;

use super::finding::{Basis, Finding, Rule, Severity};
use crate::{
    kubernetes::{Namespace, rbac::Question},
    path::FieldPath,
    text::one_line,
};

pub static UNAVAILABLE: Rule = Rule {
    id: "cluster/unavailable",
    severity: Severity::Deny,
    basis: Basis::Cluster,
    cause: "The API server did not answer in time, or refused the question, so some checks were not made. This is a \
            warning unless `onClusterError` is `deny`.",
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
    /// The API server gave no answer, for this reason.
    Failed(String),
}

impl<T> Default for Fact<T> {
    fn default() -> Self {
        Self::Unknown(Unknown::NotAsked)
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

/// What has to be known before a workload can be built.
#[derive(Default)]
pub struct Context {
    pub namespace: Fact<Namespace>,
    /// The spec of the resource that a session job runs on, or that a snapshot is taken of.
    pub target: Fact<Value>,
    /// Whether OwnerReferencesPermissionEnforcement is on.
    pub owner_references: bool,
}

impl Context {
    /// A namespace that is not known counts as one with no labels.
    pub fn namespace(&self) -> Namespace {
        self.namespace.found().copied().unwrap_or_default()
    }

    pub fn failure(&self) -> Option<&str> {
        self.namespace.failure().or(self.target.failure())
    }
}

/// The answers about ServiceAccounts. What was never asked is unknown.
#[derive(Default)]
pub struct Facts(HashMap<Question, Fact>);

impl Facts {
    pub fn with_room_for(questions: usize) -> Self {
        Self(HashMap::with_capacity(questions))
    }

    pub fn get(&self, question: &Question) -> &Fact {
        self.0
            .get(question)
            .unwrap_or(&Fact::Unknown(Unknown::NotAsked))
    }

    pub fn set(&mut self, question: &Question, answer: Fact) {
        self.0.insert(question.clone(), answer);
    }

    /// Why a question went unanswered, if one did. Of several reasons, it is always the same one.
    pub fn failure(&self) -> Option<&str> {
        self.0.values().filter_map(Fact::failure).min()
    }
}

pub fn unavailable(failure: &str) -> Finding {
    let message = format!(
        "Not every check could be made: {}.",
        one_line(failure, 400).trim_end_matches('.')
    );
    UNAVAILABLE.at(FieldPath::of("metadata.namespace"), message)
}
