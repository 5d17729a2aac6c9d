//! What a namespace means for its pods, and the labels by which a selector finds it.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::pod_security::Policy;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    pub policy: Policy,
    /// Whether OpenShift assigns its pods' users.
    pub openshift: bool,
    pub labels: Arc<BTreeMap<String, String>>,
}

impl Namespace {
    /// One of which only the name is known.
    pub fn named(name: &str) -> Self {
        Self::of(&ObjectMeta {
            name: Some(name.into()),
            ..ObjectMeta::default()
        })
    }

    pub fn of(metadata: &ObjectMeta) -> Self {
        let label = |key| metadata.labels.as_ref()?.get(key).map(String::as_str);
        let annotations = metadata.annotations.as_ref();
        let mut labels = metadata.labels.clone().unwrap_or_default();
        // The API server adds this label, though only from 1.21, and a manifest lacks it.
        labels.extend(metadata.name.clone().map(|name| (NAME_LABEL.into(), name)));
        Self {
            labels: labels.into(),
            policy: Policy::from_labels(
                label("pod-security.kubernetes.io/enforce"),
                label("pod-security.kubernetes.io/enforce-version"),
            ),
            openshift: annotations
                .is_some_and(|keys| keys.contains_key("openshift.io/sa.scc.uid-range")),
        }
    }
}
