//! Compares `job.initialSavepointPath` with the stored spec.

use crate::{
    engine::rules::{prelude::*, updates},
    flink::{release, upgrade::State},
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/initial-savepoint",
        severity: Severity::Warn,
        basis: Basis::Object,
        cause: "`initialSavepointPath` changes on a deployed job with no new `savepointRedeployNonce`, so the operator \
                ignores it.",
        fix: "To restore it, also set a new `savepointRedeployNonce`. That loses the job's present state.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let (Some(stored), Some(history)) = (updates::stored_job(workload), &workload.change.history)
    else {
        return;
    };
    let path = spec.get(field::INITIAL_SAVEPOINT);
    let last = spec.kind.job_spec(&history.reconciled);
    let is_new = |field: field::Field| spec.has(field) && spec.get(field) != field.of(last);
    if !is_new(field::INITIAL_SAVEPOINT)
        || is_new(field::REDEPLOY_NONCE)
        || path == field::INITIAL_SAVEPOINT.of(stored)
        || workload.prediction().state == State::Named
    {
        return;
    }
    let finding = report.at(
        spec.path(field::INITIAL_SAVEPOINT),
        "The job is already deployed, so the operator ignores this path and does not restore it.",
    );
    if !workload.operator_may(release::REDEPLOYS_FROM_SAVEPOINT) {
        finding.fix("To restore it, delete the resource and create it again. That loses the job's present state.");
    }
}
