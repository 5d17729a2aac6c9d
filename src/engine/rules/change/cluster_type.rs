//! Compares `job` and `mode` with the last reconciled spec.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/cluster-type",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A deployed cluster changes between session and application, or between native and \
                standalone.",
        fix: "Undo the change. Only a new resource can make it, and the state is lost unless you carry it over: \
              take a savepoint first, and name it in the new one's `job.initialSavepointPath`.",
    },
    kinds: &[Kind::Deployment],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let Some(last) = &workload.change.last_reconciled else {
        return;
    };
    let spec = &workload.spec;
    if field::JOB.of(last).is_object() != spec.has_job() {
        report.at(
            spec.path(field::JOB),
            "The operator refuses a switch between a session cluster and an application.",
        );
    }
    if (field::MODE.of(last) != "standalone") != spec.is_native() {
        report.at(
            spec.path(field::MODE),
            "The operator refuses a switch between native and standalone.",
        );
    }
}
