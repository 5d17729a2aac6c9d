//! Finds at apply what injection would refuse in a pod, and annotations that would never reach one.

use super::Case;
use crate::{
    finding::Finding,
    flink::{Kind, Role},
    inject::{
        carry, inject_value,
        request::{IDLE_ANNOTATION, Request, annotation_path},
    },
    keys,
};

pub fn check(case: &Case) -> Vec<Finding> {
    let Case { resource, annotations, config, .. } = *case;
    let mut findings = Vec::new();
    Request::read(annotations, config, &mut findings);
    for key in carry::COPIED.into_iter().filter(|key| annotations.get(key).is_some()) {
        findings.extend(obstacle(case, key).map(|why| IDLE_ANNOTATION.at(annotation_path(key), why)));
    }
    let asks = |role: &Role| resource.kind.has_pods() && resource.template(*role)["metadata"].is_object();
    for role in resource.distinct_roles().iter().copied().filter(asks) {
        for mut finding in
            inject_value(&resource.pod(role), case.facts.namespace, config).unwrap_or_default().findings
        {
            // A copy of the resource's own annotation has been reported at the original.
            if !findings.iter().any(|other| other.path == finding.path && other.message == finding.message) {
                finding.path = resource.source_of(role, &finding.path);
                findings.push(finding);
            }
        }
    }
    findings
}

/// Why the resource's annotation `key` has no effect on its pods.
fn obstacle(case: &Case, key: &str) -> Option<&'static str> {
    let metadata = Role::BOTH.map(|role| &case.resource.template(role)["metadata"]);
    let is_overridden =
        |own: &serde_json::Value| own.as_str().is_some_and(|own| Some(own) != case.annotations.get(key));
    match case.resource.kind {
        Kind::SessionJob | Kind::Snapshot => {
            Some("This resource has no pods. Annotate its FlinkDeployment, or the operator's pod.")
        }
        Kind::BlueGreen => Some("It reaches the pods only from `spec.template.spec.podTemplate.metadata`."),
        Kind::Deployment if case.resource.uses_template_file() => {
            Some("Carrying it to the pods would displace the pod template file. Put it in that file.")
        }
        Kind::Deployment if metadata.iter().all(|own| own["labels"][keys::INJECT] == "false") => {
            Some("The pods are labelled `flink-admission/inject: \"false\"`.")
        }
        Kind::Deployment if metadata.iter().all(|own| is_overridden(&own["annotations"][key])) => {
            Some("The pod templates give it another value, which wins.")
        }
        Kind::Deployment => None,
    }
}
