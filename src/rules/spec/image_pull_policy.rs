//! Reads `imagePullPolicy`, which the CRD takes as any string.

use crate::{
    finding::Quoted,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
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

fn run(case: &Case, report: &mut Report) {
    let policy = case.resource.spec["imagePullPolicy"].as_str().unwrap_or_default();
    if !matches!(policy, "Always" | "IfNotPresent" | "Never") && !policy.trim().is_empty() {
        let message = format!("{} is no pull policy, so nothing would be deployed.", Quoted(policy));
        report.at(case.resource.path("imagePullPolicy"), message);
    }
}
