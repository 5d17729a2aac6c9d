//! Reads the three options that the operator sets from the resource's own name.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/reserved-key",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "`kubernetes.namespace`, `kubernetes.cluster-id` or `high-availability.cluster-id` is set.",
        fix: "Remove it. The operator takes it from the resource's name and namespace.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    for key in [
        "kubernetes.namespace",
        "kubernetes.cluster-id",
        "high-availability.cluster-id",
    ] {
        if workload.spec.conf.get(key).is_some() {
            report.at(
                workload.spec.option_path(key),
                "The operator sets this option itself, and refuses a resource that has it.",
            );
        }
    }
}
