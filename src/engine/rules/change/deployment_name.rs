//! Compares a session job's `deploymentName` with the last reconciled spec.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/deployment-name",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "A submitted session job names another cluster.",
        fix: "Undo the change. Only a new job can run on another cluster, and the state is lost unless you carry \
              it over: take a savepoint first, and name it in the new one's `job.initialSavepointPath`.",
    },
    kinds: &[Kind::SessionJob],
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    if workload
        .change
        .last_reconciled
        .as_ref()
        .is_some_and(|last| {
            field::DEPLOYMENT_NAME.of(last) != workload.spec.get(field::DEPLOYMENT_NAME)
        })
    {
        report.at(
            workload.spec.path(field::DEPLOYMENT_NAME),
            "The operator refuses to move a job to another cluster.",
        );
    }
}
