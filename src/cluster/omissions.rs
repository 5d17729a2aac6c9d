//! What a command leaves out because its user may not see it.
//!
//! The server has every right that it needs, so to it a refusal is a failure. A user may have few.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Mutex, PoisonError},
};

use super::error::Error;
use crate::kubernetes::Name;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    /// The audit of every namespace but this one.
    OtherNamespaces(Name),
    /// The audit of a Flink kind, by its plural.
    Audit(&'static str),
    /// Looking up a resource of a Flink kind, by its plural.
    Lookup(&'static str),
    Namespace,
    ServiceAccount,
    PermissionsAcrossTheCluster,
    PermissionsInANamespace,
    ClusterRoles,
}

/// Each with the first refusal that caused it.
#[derive(Default)]
pub struct Omissions(Mutex<BTreeMap<Omission, Error>>);

impl Omissions {
    pub fn add(&self, omission: Omission, refusal: &Error) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry(omission).or_insert_with(|| refusal.clone());
    }

    pub fn all(&self) -> BTreeMap<Omission, Error> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.clone()
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherNamespaces(own) => {
                write!(f, "only {own}, the context's namespace, was audited")
            }
            Self::Audit(kind) => write!(f, "{kind} were not audited"),
            Self::Lookup(kind) => write!(f, "the rules that look up {kind} were skipped"),
            Self::Namespace => {
                f.write_str("Pod Security was skipped where you may not read the Namespace")
            }
            Self::ServiceAccount => f.write_str(
                "whether a ServiceAccount exists was not checked where you may not read it",
            ),
            Self::PermissionsAcrossTheCluster => {
                f.write_str("permissions across the cluster were not checked")
            }
            Self::PermissionsInANamespace => f.write_str(
                "permissions were not checked where you may neither review access nor list Roles and RoleBindings",
            ),
            Self::ClusterRoles => f.write_str(
                "permissions were judged by the namespace's own Roles, so one that is missing is only a warning",
            ),
        }
    }
}
