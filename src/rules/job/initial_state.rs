//! Reads `job.state` of a resource that was never deployed.

use crate::{
    json::Lenient,
    rules::{Basis, Case, Check, JOBS, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "job/initial-state",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "A new job is `suspended`, which operators up to 1.6 refuse.",
        fix: "Create it `running`, or upgrade the operator.",
    },
    kinds: JOBS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    if case.until(6) && case.last_reconciled.is_none() && case.resource.spec.at("job.state") == "suspended" {
        report.at(
            case.resource.path("job.state"),
            "This operator release refuses a job that starts out suspended.",
        );
    }
}
