//! Reads `job.state` of a resource that was never deployed.

use crate::{engine::rules::prelude::*, flink::release};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "job/initial-state",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A new job is `suspended`, which operators up to 1.6 refuse.",
        fix: "Create it `running`, or upgrade the operator.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    if workload.operator_does(release::REFUSES_SUSPENDED_START)
        && workload.change.last_reconciled.is_none()
        && workload.spec.is_suspended()
    {
        report.at(
            workload.spec.path(field::STATE),
            "This operator release refuses a job that starts out suspended.",
        );
    }
}
