//! Reads `job.upgradeMode` and the HA type, for an operator that is known to be old.

use crate::{engine::rules::prelude::*, flink::release};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "state/last-state",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "Operators up to 1.9 refuse `last-state` upgrades without high availability, and for any \
                session job.",
        fix: "Turn on high availability, use `upgradeMode: savepoint`, or upgrade the operator.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if !workload.operator_does(release::REFUSES_LAST_STATE_WITHOUT_HA)
        || spec.get(field::UPGRADE_MODE) != "last-state"
    {
        return;
    }
    let path = spec.path(field::UPGRADE_MODE);
    if spec.kind == Kind::SessionJob {
        report
            .at(
                path,
                "This operator release refuses `last-state` for a session job.",
            )
            .fix("Use `upgradeMode: savepoint`, or upgrade the operator.");
    } else if workload.lacks_high_availability() {
        report
            .at(
                path,
                "This operator release refuses `last-state` without high availability.",
            )
            .doubt(workload.doubt_about_defaults());
    }
}
