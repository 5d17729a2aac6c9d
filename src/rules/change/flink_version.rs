//! Compares `flinkVersion` with the last reconciled spec.

use crate::{
    flink::Kind,
    json::Lenient,
    rules::{Basis, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "change/flink-version",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "The Flink version changes while the job is suspended with `last-state`, whose HA data \
                another version may not read.",
        fix: "Resume the job on its present version, and upgrade it then.",
    },
    kinds: &[Kind::Deployment],
    run,
};

fn run(case: &Case, report: &mut Report) {
    let (Some(last), spec) = (case.last_reconciled, case.resource.spec) else { return };
    if last.at("job.state") == "suspended"
        && last.at("job.upgradeMode") == "last-state"
        && matches!(spec.at("job.upgradeMode").as_str(), Some("savepoint" | "last-state"))
        && last["flinkVersion"] != spec["flinkVersion"]
    {
        report.at(
            case.resource.path("flinkVersion"),
            "The operator refuses a new Flink version after a `last-state` suspend.",
        );
    }
}
