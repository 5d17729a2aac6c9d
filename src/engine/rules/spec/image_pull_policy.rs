//! Reads `imagePullPolicy`, which the CRD takes as any string.

use crate::{engine::rules::prelude::*, text::Quoted};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "spec/image-pull-policy",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "`imagePullPolicy` is none of the three that Kubernetes knows.",
        fix: "Write `Always`, `IfNotPresent` or `Never`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let policy = workload
        .spec
        .string(field::IMAGE_PULL_POLICY)
        .unwrap_or_default();
    if !matches!(policy, "Always" | "IfNotPresent" | "Never") && !policy.trim().is_empty() {
        let message = format!(
            "{} is not a pull policy, so nothing would be deployed.",
            Quoted(policy)
        );
        report.at(workload.spec.path(field::IMAGE_PULL_POLICY), message);
    }
}
