//! What a namespace means for its pods.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::pod_security::Policy;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    pub policy: Policy,
    /// Whether OpenShift assigns its pods' users.
    pub openshift: bool,
}

impl Namespace {
    pub fn of(metadata: &ObjectMeta) -> Self {
        let label = |key| metadata.labels.as_ref()?.get(key).map(String::as_str);
        let annotations = metadata.annotations.as_ref();
        Self {
            policy: Policy::from_labels(
                label("pod-security.kubernetes.io/enforce"),
                label("pod-security.kubernetes.io/enforce-version"),
            ),
            openshift: annotations
                .is_some_and(|keys| keys.contains_key("openshift.io/sa.scc.uid-range")),
        }
    }
}
