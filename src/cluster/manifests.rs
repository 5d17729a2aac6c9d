//! A cluster's state as manifests describe it.

use std::collections::{HashMap, HashSet};

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use super::{Account, Answer, Namespace, Question, question::user_name, roles::Roles};
use crate::{flink::Kind, json::shape_error};

#[derive(Default)]
pub struct Manifests {
    namespaces: HashMap<String, Namespace>,
    /// By user name.
    accounts: HashSet<String>,
    roles: Roles,
    /// The specs of what session jobs and snapshots refer to. None if the manifests disagree, as overlays may.
    resources: HashMap<(Kind, String, String), Option<Value>>,
}

impl Manifests {
    /// A word in the name of each kind that `add` takes in.
    pub const WORDS: [&str; 3] = ["Namespace", "ServiceAccount", "Role"];

    /// Takes in a Namespace, a ServiceAccount, a role or a binding, and ignores anything else.
    /// `namespace` is for an object that names none.
    pub fn add(&mut self, object: &Value, namespace: &str) -> Result<(), String> {
        let kind = object["kind"].as_str().unwrap_or_default();
        let group =
            object["apiVersion"].as_str().and_then(|version| version.split('/').next()).unwrap_or_default();
        let metadata = &object["metadata"];
        let name = metadata["name"].as_str().unwrap_or_default();
        let namespace = metadata["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(namespace);
        let scope = Some(namespace).filter(|_| !kind.starts_with("Cluster"));
        let added = match (group, kind) {
            ("v1", "Namespace") => ObjectMeta::deserialize(metadata).map(|metadata| {
                self.namespaces.insert(name.into(), Namespace::of(&metadata));
            }),
            ("v1", "ServiceAccount") => {
                self.accounts.insert(user_name(namespace, name));
                Ok(())
            }
            ("rbac.authorization.k8s.io", "Role" | "ClusterRole") => self.roles.add_role(scope, name, object),
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => {
                self.roles.add_binding(scope, object)
            }
            _ => Ok(()),
        };
        added.map_err(|error| format!("this {kind} has the wrong shape: {}", shape_error(&error)))
    }

    pub fn add_resource(&mut self, kind: Kind, namespace: &str, name: &str, spec: &Value) {
        // Of the other kinds only their existence matters.
        let spec = if kind == Kind::Deployment { spec } else { &Value::Null };
        let known =
            self.resources.entry((kind, namespace.into(), name.into())).or_insert_with(|| Some(spec.clone()));
        known.take_if(|known| known != spec);
    }

    pub fn resource(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Value> {
        self.resources.get(&(kind, namespace.into(), name.into()))?.as_ref()
    }

    pub fn namespace(&self, name: &str) -> Option<Namespace> {
        self.namespaces.get(name).copied()
    }

    pub fn defines(&self, account: &Account) -> bool {
        !self.accounts.is_empty() && self.accounts.contains(&account.user())
    }

    pub fn answer(&self, Question { account, access }: &Question) -> Answer {
        match access {
            Some(access) => self.roles.allow(account, access),
            // Kubernetes makes `default` in every namespace.
            None if self.defines(account) || account.name.as_str() == "default" => Answer::Yes,
            None => Answer::No,
        }
    }
}
