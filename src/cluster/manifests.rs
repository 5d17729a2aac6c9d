//! A cluster's state as manifests describe it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use super::{
    layered::{Layer, Layered},
    store::CLUSTER,
};
use crate::{
    engine::{Fact, facts::Unknown},
    flink::Kind,
    json::shape_error,
    kubernetes::{
        Namespace,
        capacity::{LimitRange, Node, Quota},
        rbac::{Decision, Question, Roles, ServiceAccount, user_name},
        references,
        referent::Referent,
    },
};

#[derive(Default)]
pub struct Manifests {
    namespaces: HashMap<String, Namespace>,
    /// By user name.
    accounts: HashSet<String>,
    roles: Roles,
    /// The specs of what session jobs and snapshots refer to. None if the manifests disagree, as
    /// overlays may.
    resources: HashMap<(Kind, String, String), Option<Value>>,
    pub(super) limit_ranges: Layered<LimitRange>,
    pub(super) quotas: Layered<Quota>,
    pub(super) nodes: Arc<Vec<Node>>,
    /// By `references::Kind`.
    referents: [Layered<Referent>; references::Kind::ALL.len()],
    layer: Layer,
}

#[derive(Debug, thiserror::Error)]
#[error("this {kind} has the wrong shape: {problem}")]
pub struct WrongShape {
    kind: String,
    problem: String,
}

impl Manifests {
    /// What is added from now on replaces what has the same name.
    pub fn end_state(&mut self) {
        self.layer = Layer::Inputs;
    }

    /// Takes in an object of a kind in [`crate::manifest::kinds::STATE`], and ignores anything else.
    /// `namespace` is for an object that names none.
    pub fn add(&mut self, object: &Value, namespace: &str) -> Result<(), WrongShape> {
        let kind = object["kind"].as_str().unwrap_or_default();
        let group = object["apiVersion"]
            .as_str()
            .and_then(|version| version.split('/').next())
            .unwrap_or_default();
        let metadata = &object["metadata"];
        let name = metadata["name"].as_str().unwrap_or_default();
        let namespace = metadata["namespace"]
            .as_str()
            .filter(|own| !own.is_empty())
            .unwrap_or(namespace);
        let scope = if kind.starts_with("Cluster") {
            None
        } else {
            Some(namespace)
        };
        let added = match (group, kind) {
            ("v1", "Namespace") => ObjectMeta::deserialize(metadata).map(|metadata| {
                self.namespaces
                    .insert(name.into(), Namespace::of(&metadata));
            }),
            ("v1", "ServiceAccount") => {
                self.accounts.insert(user_name(namespace, name));
                Ok(())
            }
            ("rbac.authorization.k8s.io", "Role" | "ClusterRole") => {
                self.roles.add_role(scope, name, object)
            }
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => {
                self.roles.add_binding(scope, object)
            }
            ("v1" | "scheduling.k8s.io" | "node.k8s.io", _) => {
                self.add_surrounding(kind, namespace, name, object);
                Ok(())
            }
            _ => Ok(()),
        };
        added.map_err(|error| WrongShape {
            kind: kind.into(),
            problem: shape_error(&error),
        })
    }

    /// These kinds are read leniently, so that none of them can fail a run by its shape.
    fn add_surrounding(&mut self, kind: &str, namespace: &str, name: &str, object: &Value) {
        let layer = self.layer;
        match kind {
            "LimitRange" => self
                .limit_ranges
                .add(layer, namespace, name, LimitRange::of(object)),
            "ResourceQuota" => self.quotas.add(layer, namespace, name, Quota::of(object)),
            "Node" => Arc::make_mut(&mut self.nodes).push(Node::of(object)),
            _ => {}
        }
        if let Some(kind) = references::Kind::ALL
            .into_iter()
            .find(|own| own.name() == kind)
        {
            let namespace = if kind.is_namespaced() {
                namespace
            } else {
                CLUSTER
            };
            self.referents[kind as usize].add(layer, namespace, name, Referent::of(kind, object));
        }
    }

    pub(super) fn referents(&self, kind: references::Kind) -> &Layered<Referent> {
        &self.referents[kind as usize]
    }

    pub fn add_resource(&mut self, kind: Kind, namespace: &str, name: &str, spec: &Value) {
        // Of the other kinds only their existence matters.
        let spec = if kind == Kind::Deployment {
            spec
        } else {
            &Value::Null
        };
        let known = self
            .resources
            .entry((kind, namespace.into(), name.into()))
            .or_insert_with(|| Some(spec.clone()));
        known.take_if(|known| known != spec);
    }

    pub fn resource(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Value> {
        self.resources
            .get(&(kind, namespace.into(), name.into()))?
            .as_ref()
    }

    pub fn namespace(&self, name: &str) -> Option<Namespace> {
        self.namespaces.get(name).cloned()
    }

    pub fn defines(&self, account: &ServiceAccount) -> bool {
        !self.accounts.is_empty() && self.accounts.contains(&account.user())
    }

    pub fn answer(
        &self,
        Question {
            service_account,
            access,
        }: &Question,
    ) -> Fact {
        let Some(access) = access else {
            // Kubernetes makes `default` in every namespace.
            let exists =
                self.defines(service_account) || service_account.name.as_str() == "default";
            return if exists {
                Fact::Found(())
            } else {
                Fact::Absent
            };
        };
        match self.roles.allow(service_account, access) {
            Decision::Allowed => Fact::Found(()),
            Decision::Refused => Fact::Absent,
            Decision::Unless(role) => Fact::Unknown(Unknown::BoundTo(role)),
        }
    }
}
