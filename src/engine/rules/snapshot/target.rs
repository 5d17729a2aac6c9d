//! Reads the resource that `jobReference` names, and the snapshot's state.

use crate::engine::{facts::Fact, rules::prelude::*};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "snapshot/target",
        severity: Severity::Deny,
        basis: Basis::Cluster,
        cause: "The job of a snapshot that is yet to be taken does not exist.",
        fix: "Name a FlinkDeployment or a FlinkSessionJob in this namespace.",
    },
    kinds: &[Kind::Snapshot],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let state = workload.change.resource.status.state.as_deref();
    if workload.context.target == Fact::Absent
        && state.is_none_or(|state| state == "TRIGGER_PENDING")
        && workload.spec.get(field::SAVEPOINT_EXISTS) != true
    {
        report.at(
            workload.spec.path(field::JOB_REFERENCE),
            "That job does not exist, so the operator would refuse the snapshot.",
        );
    }
}
