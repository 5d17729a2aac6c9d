//! Finds at apply what injection would refuse in a pod, and annotations that would never reach one.

use super::RuleId;
use crate::{
    engine::{
        carry,
        change::Carrying,
        finding::Finding,
        inject::request::{Annotations, IDLE_ANNOTATION, MAX_ITEMS, annotation_path},
        keys,
        workload::{InjectedPod, Workload},
    },
    flink::{Kind, field},
    path::FieldPath,
};

pub fn check(workload: &Workload) -> Vec<Finding> {
    let annotations = &workload.change.resource.metadata.annotations;
    let mut findings = Vec::new();
    Annotations::read(annotations, workload.injector.plugins, &mut findings);
    findings.extend(unknown_rules(
        annotations.get(keys::IGNORE),
        &annotation_path(keys::IGNORE),
    ));
    for key in carry::COPIED {
        let obstacle = annotations
            .get(key)
            .and_then(|value| obstacle(workload, key, value));
        findings.extend(obstacle.map(|why| IDLE_ANNOTATION.at(annotation_path(key), why)));
    }
    // What is found in a copy of the resource's own annotation is traced back to it, and so is
    // reported once.
    for pod in workload.pods() {
        let in_pod = unknown_rules(
            carry::get(&pod.pod.object, keys::IGNORE),
            &annotation_path(keys::IGNORE),
        );
        for finding in pod.findings.iter().cloned().chain(in_pod) {
            findings.push(Finding {
                path: workload.origin(pod, &finding.path),
                ..finding
            });
        }
    }
    findings
}

fn unknown_rules(list: Option<&str>, path: &FieldPath) -> Vec<Finding> {
    let list = list.unwrap_or_default();
    let ids = keys::items(list).take(2 * MAX_ITEMS);
    let unknown = ids.filter_map(|id| RuleId::in_list(id, list).err());
    unknown
        .map(|problem| {
            IDLE_ANNOTATION.at(
                path.clone(),
                format!("This item has no effect, since {problem}."),
            )
        })
        .collect()
}

/// Why the resource's annotation `key` has no effect on its pods.
fn obstacle(workload: &Workload, key: &str, value: &str) -> Option<&'static str> {
    let all_pods = |holds: &dyn Fn(&InjectedPod) -> bool| workload.pods().iter().all(holds);
    match workload.spec.kind {
        Kind::SessionJob | Kind::Snapshot => {
            Some("This resource has no pods. Annotate its FlinkDeployment, or the operator's pod.")
        }
        Kind::BlueGreen => {
            Some("It reaches the pods only from `spec.template.spec.podTemplate.metadata`.")
        }
        Kind::Deployment if workload.spec.uses_template_file() => Some(
            "Carrying it to the pods would displace the pod template file. Put it in that file.",
        ),
        Kind::Deployment if waits_for_a_redeploy(workload, key, value) => Some(
            "The running pods do not have this value. The change waits for the next redeploy, since it restarts the job.",
        ),
        Kind::Deployment
            if all_pods(&|pod| carry::get(&pod.pod.object, keys::INJECT) == Some("false")) =>
        {
            Some("The pods are labelled `flink-admission/inject: \"false\"`.")
        }
        Kind::Deployment
            if all_pods(&|pod| {
                carry::get(&pod.pod.object, key)
                    .is_some_and(|own| carry::meaning(key, own) != carry::meaning(key, value))
            }) =>
        {
            Some("The pod templates give it another value, which wins.")
        }
        Kind::Deployment => None,
    }
}

/// Whether the annotation changed without our seeing it, as it does while the webhook is not
/// installed.
fn waits_for_a_redeploy(workload: &Workload, key: &str, value: &str) -> bool {
    let Carrying::Unchanged(running) = &workload.change.carrying else {
        return false;
    };
    let is_the_users = carry::get(workload.spec.get(field::POD_TEMPLATE), key).is_some();
    let running = running
        .get(key)
        .map(|running| carry::meaning(key, running))
        .unwrap_or_default();
    !is_the_users && running != carry::meaning(key, value)
}
