//! Judges both pods, as injection will leave them, by their namespace's Pod Security labels.

use crate::{
    inject::inject_value,
    keys,
    pod_security::{Level, Violation, violations},
    rules::{
        Basis, CLUSTERS, Case, Check, Report, Rule, Severity,
        pods::{self, Fault},
    },
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "pod/security",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A pod breaks its namespace's Pod Security level in a way that injection does not repair. The \
                API server would refuse it, and say so only in a ReplicaSet's events.",
        fix: "Change the template, or the namespace's `pod-security.kubernetes.io/enforce` label.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let namespace = case.facts.namespace;
    if namespace.policy.level == Level::Privileged {
        return;
    }
    pods::report(case, report, |role| {
        let mut pod = case.resource.pod(role);
        let is_opted_out = pod["metadata"]["labels"][keys::INJECT] == "false";
        if inject_value(&pod, namespace, case.config)
            .is_none_or(|injection| injection.patch.apply(&mut pod).is_err())
        {
            return Vec::new();
        }
        let fault = |Violation { path, message, fix }| Fault {
            doubt: (is_opted_out && path.get(&pod).is_none()).then_some("Another webhook may fill it in."),
            clause: format!("{message}, which Pod Security `{}` refuses", namespace.policy),
            fix: Some(fix),
            path,
        };
        violations(namespace.policy, &pod).into_iter().map(fault).collect()
    });
}
