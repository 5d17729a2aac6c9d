//! Compares a session job's `deploymentName` with the last reconciled spec.

use crate::{
    flink::Kind,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "change/deployment-name",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "A submitted session job names another cluster.",
        fix: "Undo the change, or delete the job and create it anew.",
    },
    kinds: &[Kind::SessionJob],
    run,
};

fn run(case: &Case, report: &mut Report) {
    if case.last_reconciled.is_some_and(|last| last["deploymentName"] != case.resource.spec["deploymentName"])
    {
        report.at(
            case.resource.path("deploymentName"),
            "The operator refuses to move a job to another cluster.",
        );
    }
}
