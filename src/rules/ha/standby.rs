//! Reads `jobManager.replicas` and the HA type.

use crate::{
    flink::HighAvailability,
    json::Lenient,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "ha/standby",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "There are several JobManagers, and no high availability to elect one.",
        fix: "Set `high-availability.type: kubernetes` and `high-availability.storageDir`, or run one \
                JobManager.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let resource = case.resource;
    if resource.spec.at("jobManager.replicas").as_i64() > Some(1)
        && resource.conf.high_availability() == HighAvailability::Off
    {
        let message =
            "Standby JobManagers need high availability and it is off, so the operator would refuse it.";
        report.at(resource.path("jobManager.replicas"), message).doubt(case.unless_in_defaults());
    }
}
