//! What gives a ServiceAccount something that it lacks: as a command to paste, and as manifests to
//! keep in Git.
//!
//! Every word is fixed text or a checked [`Name`], so none needs quoting or can pass for a flag.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::question::ServiceAccount;
use crate::kubernetes::Name;

const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grant {
    /// The ServiceAccount itself.
    Account(ServiceAccount),
    Rights(Rights),
}

/// Rights on every object of one resource, so that the next deployment works too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rights {
    pub account: ServiceAccount,
    /// None for the cluster's scope.
    pub namespace: Option<Name>,
    pub group: &'static str,
    pub resource: &'static str,
    pub verbs: BTreeSet<&'static str>,
}

impl Grant {
    /// Whether this gives all that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Rights(own), Self::Rights(other)) => {
                (&own.account, &own.namespace) == (&other.account, &other.namespace)
                    && (own.group, own.resource) == (other.group, other.resource)
                    && own.verbs.is_superset(&other.verbs)
            }
            _ => self == other,
        }
    }

    pub fn command(&self) -> String {
        match self {
            Self::Account(ServiceAccount { namespace, name }) => {
                format!("kubectl -n {namespace} create serviceaccount {name}")
            }
            Self::Rights(rights) => rights.command(),
        }
    }

    /// The objects that the command would create.
    pub fn manifests(&self) -> Vec<Value> {
        match self {
            Self::Account(account) => vec![service_account(account)],
            Self::Rights(grant) => {
                let rules = json!([{
                    "apiGroups": [grant.group], "resources": [grant.resource], "verbs": grant.verbs,
                }]);
                let namespace = grant.namespace.as_ref();
                role_and_binding(&grant.role(), namespace, &rules, &grant.account).into()
            }
        }
    }
}

impl Rights {
    /// A role is named for what it holds, so it never replaces one that holds something else.
    fn role(&self) -> String {
        let ServiceAccount { namespace, name } = &self.account;
        // Operators in two namespaces often have ServiceAccounts of one name.
        let home = if self.namespace.as_ref() == Some(namespace) || namespace == name {
            String::new()
        } else {
            format!("{namespace}-")
        };
        let resource = self.resource.replace('/', "-");
        format!("{home}{name}-{resource}-{}", self.joined("-"))
    }

    fn command(&self) -> String {
        let (create, cluster) = match &self.namespace {
            Some(namespace) => (format!("kubectl -n {namespace} create"), ""),
            None => ("kubectl create".into(), "cluster"),
        };
        let (role, verbs) = (self.role(), self.joined(","));
        let resource = qualified_resource(self.group, self.resource);
        let ServiceAccount { namespace, name } = &self.account;
        format!(
            "{create} {cluster}role {role} --verb={verbs} --resource={resource} && \
             {create} {cluster}rolebinding {role} --{cluster}role={role} --serviceaccount={namespace}:{name}"
        )
    }

    fn joined(&self, separator: &str) -> String {
        Vec::from_iter(self.verbs.clone()).join(separator)
    }
}

/// A resource as kubectl names it: `deployments.apps/finalizers`.
pub fn qualified_resource(group: &str, resource: &str) -> String {
    let (resource, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
    let dot = if group.is_empty() { "" } else { "." };
    format!("{resource}{dot}{group}{subresource}")
}

pub fn service_account(ServiceAccount { namespace, name }: &ServiceAccount) -> Value {
    let metadata = json!({"name": name.as_str(), "namespace": namespace.as_str()});
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
}

/// A Role, or with no namespace a ClusterRole, and its binding to `account`.
pub fn role_and_binding(
    name: &str,
    namespace: Option<&Name>,
    rules: &Value,
    account: &ServiceAccount,
) -> [Value; 2] {
    let (kind, metadata) = match namespace {
        Some(namespace) => (
            "Role",
            json!({"name": name, "namespace": namespace.as_str()}),
        ),
        None => ("ClusterRole", json!({"name": name})),
    };
    let subject = json!({
        "kind": "ServiceAccount", "name": account.name.as_str(), "namespace": account.namespace.as_str(),
    });
    [
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata, "rules": rules}),
        json!({
            "apiVersion": format!("{RBAC}/v1"), "kind": format!("{kind}Binding"), "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name}, "subjects": [subject],
        }),
    ]
}
