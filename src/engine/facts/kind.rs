//! The kinds of object that a verdict can rest on, and what is kept of each.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    flink::{self, field},
    json::Lenient,
    kubernetes::{
        Namespace,
        capacity::{LimitRange, Node, Quota},
        references,
        referent::Referent,
        store::CLUSTER,
    },
};

const MAX_SMALL_SPEC: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    Namespace,
    Node,
    ServiceAccount,
    LimitRange,
    ResourceQuota,
    Role,
    RoleBinding,
    ClusterRole,
    ClusterRoleBinding,
    /// One that a pod can name.
    Referent(references::Kind),
    Flink(flink::Kind),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Namespace(Namespace),
    Node(Arc<Node>),
    LimitRange(Arc<LimitRange>),
    Quota(Arc<Quota>),
    Referent(Arc<Referent>),
    /// A Flink resource as JSON, which takes far less memory than its tree.
    Resource(Arc<str>),
    /// Only that it exists is known, or matters.
    Opaque,
}

impl ObjectKind {
    /// The kind of a manifest, if it is one of these.
    pub fn of(object: &Value) -> Option<Self> {
        let core = [
            Self::Namespace,
            Self::Node,
            Self::ServiceAccount,
            Self::LimitRange,
            Self::ResourceQuota,
        ];
        let rbac = [
            Self::Role,
            Self::RoleBinding,
            Self::ClusterRole,
            Self::ClusterRoleBinding,
        ];
        let mut all = core
            .into_iter()
            .chain(rbac)
            .chain(references::Kind::ALL.map(Self::Referent))
            .chain(flink::Kind::ALL.map(Self::Flink));
        let group = object["apiVersion"].as_str()?.split('/').next();
        all.find(|kind| {
            object["kind"] == kind.name() && group == kind.api_version().split('/').next()
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Namespace => "Namespace",
            Self::Node => "Node",
            Self::ServiceAccount => "ServiceAccount",
            Self::LimitRange => "LimitRange",
            Self::ResourceQuota => "ResourceQuota",
            Self::Role => "Role",
            Self::RoleBinding => "RoleBinding",
            Self::ClusterRole => "ClusterRole",
            Self::ClusterRoleBinding => "ClusterRoleBinding",
            Self::Referent(kind) => kind.name(),
            Self::Flink(kind) => kind.name(),
        }
    }

    pub fn plural(self) -> String {
        let name = self.name().to_lowercase();
        let ending = if name.ends_with('s') { "es" } else { "s" };
        name + ending
    }

    pub fn api_version(self) -> &'static str {
        match self {
            Self::Role | Self::RoleBinding | Self::ClusterRole | Self::ClusterRoleBinding => {
                "rbac.authorization.k8s.io/v1"
            }
            Self::Referent(references::Kind::PriorityClass) => "scheduling.k8s.io/v1",
            Self::Referent(references::Kind::RuntimeClass) => "node.k8s.io/v1",
            Self::Flink(_) => flink::API_VERSION,
            _ => "v1",
        }
    }

    pub fn is_namespaced(self) -> bool {
        match self {
            Self::Namespace | Self::Node | Self::ClusterRole | Self::ClusterRoleBinding => false,
            Self::Referent(kind) => kind.is_namespaced(),
            _ => true,
        }
    }

    /// `namespace`, or [`CLUSTER`] for a kind that has none.
    pub fn scope(self, namespace: &str) -> &str {
        if self.is_namespaced() {
            namespace
        } else {
            CLUSTER
        }
    }

    /// What is kept of an object. Only a Namespace can fail by its shape.
    pub fn read(self, object: &Value) -> serde_json::Result<Object> {
        Ok(match self {
            Self::Namespace => Object::Namespace(Namespace::of(&ObjectMeta::deserialize(
                &object["metadata"],
            )?)),
            Self::Node => Object::Node(Node::of(object).into()),
            Self::LimitRange => Object::LimitRange(LimitRange::of(object).into()),
            Self::ResourceQuota => Object::Quota(Quota::of(object).into()),
            Self::Referent(kind) => Object::Referent(Referent::of(kind, object).into()),
            Self::Flink(_) => Object::Resource(object.to_string().into()),
            _ => Object::Opaque,
        })
    }
}

impl Object {
    /// What a session job's cluster needs to know of it.
    pub fn of_session_job(spec: &Value) -> Self {
        let mut kept = Value::Null;
        for field in [field::DEPLOYMENT_NAME, field::STATE, field::UPGRADE_MODE] {
            let text = field.of(spec).as_str().filter(|text| text.len() <= 253);
            *kept.make("spec").make(field.as_str()) = text.into();
        }
        Self::Resource(kept.to_string().into())
    }

    pub fn resource(&self) -> Option<Value> {
        match self {
            Self::Resource(json) => serde_json::from_str(json).ok(),
            _ => None,
        }
    }

    /// A resource's spec, unless it is too large for each of many requests to hold.
    pub fn small_spec(&self) -> Option<&str> {
        #[derive(Deserialize)]
        struct Resource<'a> {
            #[serde(borrow)]
            spec: &'a RawValue,
        }
        let Self::Resource(json) = self else {
            return None;
        };
        let spec = serde_json::from_str::<Resource>(json).ok()?.spec.get();
        (spec.len() <= MAX_SMALL_SPEC).then_some(spec)
    }
}
