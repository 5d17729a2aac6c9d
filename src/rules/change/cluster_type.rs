//! Compares `job` and `mode` with the last reconciled spec.

use crate::{
    flink::Kind,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "change/cluster-type",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "A deployed cluster changes between session and application, or between native and \
                standalone.",
        fix: "Undo the change, or delete the resource and create it anew.",
    },
    kinds: &[Kind::Deployment],
    run,
};

fn run(case: &Case, report: &mut Report) {
    let (Some(last), resource) = (case.last_reconciled, case.resource) else { return };
    if last["job"].is_object() != resource.job().is_some() {
        report.at(
            resource.path("job"),
            "The operator refuses a switch between a session cluster and an application.",
        );
    }
    if (last["mode"] != "standalone") != resource.is_native() {
        report.at(resource.path("mode"), "The operator refuses a switch between native and standalone.");
    }
}
