//! What is asked about a ServiceAccount.

use std::fmt;

use crate::kubernetes::Name;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServiceAccount {
    pub namespace: Name,
    pub name: Name,
}

impl ServiceAccount {
    pub fn user(&self) -> String {
        user_name(self.namespace.as_str(), self.name.as_str())
    }

    /// Kubernetes makes this one in every namespace, though a moment after the namespace itself.
    pub fn is_default(&self) -> bool {
        self.name.as_str() == "default"
    }

    /// The groups that its token gives. An access review adds none by itself.
    pub fn groups(&self) -> [String; 3] {
        [
            "system:serviceaccounts".into(),
            format!("system:serviceaccounts:{}", self.namespace),
            "system:authenticated".into(),
        ]
    }
}

/// The user that a ServiceAccount authenticates as.
pub fn user_name(namespace: &str, account: &str) -> String {
    ["system:serviceaccount", namespace, account].join(":")
}

impl fmt::Display for ServiceAccount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// One request to the API. Its verb and resource are static, so users' text cannot pick the
/// question.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub verb: &'static str,
    pub group: &'static str,
    /// With its subresource, as in a Role: `deployments/finalizers`.
    pub resource: &'static str,
    /// None for the cluster's scope.
    pub namespace: Option<Name>,
    pub name: Option<Name>,
}

/// Whether a ServiceAccount may make a request, or with none, whether it exists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    pub service_account: ServiceAccount,
    pub access: Option<Access>,
}
