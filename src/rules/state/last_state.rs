//! Reads `job.upgradeMode` and the HA type, for an operator that is known to be old.

use crate::{
    flink::HighAvailability,
    flink::Kind,
    json::Lenient,
    rules::{Basis, Case, Check, JOBS, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "state/last-state",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "Operators up to 1.9 refuse `last-state` upgrades without high availability, and for any \
                session job.",
        fix: "Turn on high availability, use `upgradeMode: savepoint`, or upgrade the operator.",
    },
    kinds: JOBS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    if !case.until(9) || resource.spec.at("job.upgradeMode") != "last-state" {
        return;
    }
    let path = resource.path("job.upgradeMode");
    if resource.kind == Kind::SessionJob {
        report
            .at(path, "This operator release refuses `last-state` for a session job.")
            .fix("Use `upgradeMode: savepoint`, or upgrade the operator.");
    } else if resource.conf.high_availability() == HighAvailability::Off {
        report
            .at(path, "This operator release refuses `last-state` without high availability.")
            .doubt(case.unless_in_defaults());
    }
}
