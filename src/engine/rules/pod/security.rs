//! Judges both pods, as injection will leave them, by their namespace's Pod Security labels.

use crate::{
    engine::{
        finding::Doubt,
        rules::{
            pods::{self, Fault},
            prelude::*,
        },
        workload::Coverage,
    },
    kubernetes::pod_security::{Violation, violations},
};

pub static CHECK: Check = Check {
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

fn run(workload: &Workload, report: &mut Report) {
    let policy = workload.context.namespace().policy;
    pods::report(workload, report, |pod| {
        let object = &pod.pod.object;
        let fault = |Violation { path, message, fix }| {
            // What a pod sets itself is refused in any case. What it lacks, someone else may still
            // fill in.
            let doubt = match pod.coverage {
                _ if path.get(object).is_some() => None,
                Coverage::LeftOut => Some(Doubt::OtherWebhook),
                Coverage::Unreadable => Some(Doubt::Particular(
                    "a field of the template has the wrong type, so what injection would add is unknown",
                )),
                Coverage::Changed | Coverage::NeedsNothing => None,
            };
            Fault {
                path,
                clause: format!("{message}, which Pod Security `{policy}` refuses"),
                fix: Some(fix),
                doubt,
            }
        };
        violations(policy, object).into_iter().map(fault).collect()
    });
}
