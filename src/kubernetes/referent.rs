//! What matters of an object that a pod refers to. No value of a Secret is kept.

use std::collections::BTreeSet;

use serde_json::Value;

use super::references::Kind;
use crate::json::Lenient;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Referent {
    /// A Secret's or a ConfigMap's.
    Keys(BTreeSet<String>),
    Claim(Sharing),
    /// The PriorityClass of the pods that name none.
    DefaultClass,
    /// Only that it exists is known, or matters.
    Other,
}

/// Who can mount a PersistentVolumeClaim at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    OnePod,
    OneNode,
    Any,
}

impl Referent {
    pub fn of(kind: Kind, object: &Value) -> Self {
        match kind {
            // A controller fills it in.
            Kind::Secret if object["type"] == "kubernetes.io/service-account-token" => Self::Other,
            Kind::Secret | Kind::ConfigMap => {
                let maps = ["data", "stringData", "binaryData"].map(|map| &object[map]);
                let entries = maps.into_iter().flat_map(Lenient::entries);
                Self::Keys(entries.map(|(key, _)| key.into()).collect())
            }
            Kind::PersistentVolumeClaim => Self::Claim(Sharing::of(object)),
            Kind::PriorityClass if object["globalDefault"] == true => Self::DefaultClass,
            Kind::PriorityClass | Kind::RuntimeClass => Self::Other,
        }
    }

    /// Whether every cluster has this object, though no manifest does.
    pub fn is_built_in(kind: Kind, name: &str) -> bool {
        matches!(
            (kind, name),
            (
                Kind::ConfigMap,
                "kube-root-ca.crt" | "openshift-service-ca.crt"
            ) | (
                Kind::PriorityClass,
                "system-cluster-critical" | "system-node-critical"
            )
        )
    }
}

impl Sharing {
    fn of(claim: &Value) -> Self {
        // A bound claim's status has the modes of its volume, which may be more than it asked for.
        let lists = ["spec.accessModes", "status.accessModes"].map(|list| claim.at(list).items());
        let has = |mode: &str| lists.iter().copied().flatten().any(|own| own == mode);
        if has("ReadWriteMany") || has("ReadOnlyMany") {
            Self::Any
        } else if has("ReadWriteOnce") {
            Self::OneNode
        } else if has("ReadWriteOncePod") {
            Self::OnePod
        } else {
            Self::Any
        }
    }
}
