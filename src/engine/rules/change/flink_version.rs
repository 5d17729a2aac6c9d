//! Compares `flinkVersion` with the last reconciled spec.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/flink-version",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "The Flink version changes while the job is suspended with `last-state`, whose HA data \
                another version may not read.",
        fix: "Resume the job on its present version, and then upgrade it with `upgradeMode: savepoint`.",
    },
    kinds: &[Kind::Deployment],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let Some(last) = &workload.change.last_reconciled else {
        return;
    };
    let spec = &workload.spec;
    if field::STATE.of(last) == "suspended"
        && field::UPGRADE_MODE.of(last) == "last-state"
        && matches!(
            spec.string(field::UPGRADE_MODE),
            Some("savepoint" | "last-state")
        )
        && field::FLINK_VERSION.of(last) != spec.get(field::FLINK_VERSION)
    {
        report.at(
            spec.path(field::FLINK_VERSION),
            "The operator refuses a new Flink version after a `last-state` suspend.",
        );
    }
}
