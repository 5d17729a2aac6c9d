//! Reads `jobManager.replicas` and the HA type.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "ha/standby",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "There are several JobManagers, and no high availability to elect one.",
        fix: "Set `high-availability.type: kubernetes` and `high-availability.storageDir`, or run one \
                JobManager.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if spec.get(field::JOB_MANAGER_REPLICAS).as_i64() > Some(1)
        && workload.lacks_high_availability()
    {
        let message = "The operator refuses standby JobManagers while high availability is off, and the spec does not turn it on.";
        report
            .at(spec.path(field::JOB_MANAGER_REPLICAS), message)
            .doubt(workload.doubt_about_defaults());
    }
}
