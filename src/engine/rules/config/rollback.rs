//! Reads the rollback option and the HA type.

use crate::engine::rules::prelude::*;
use crate::flink::configuration::ROLLBACK;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/rollback",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "Rollback is on without high availability, from whose data the operator would restore.",
        fix: "Set `high-availability.type: kubernetes` and `high-availability.storageDir`, or turn \
                rollback off.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let conf = &workload.spec.conf;
    if conf.is(ROLLBACK, "true") && workload.lacks_high_availability() {
        let message = "The operator refuses rollback while high availability is off, and the spec does not turn it on.";
        report
            .at(workload.spec.option_path(ROLLBACK[0]), message)
            .doubt(workload.doubt_about_defaults());
    }
}
