//! Reads the rollback option and the HA type.

use crate::{
    flink::HighAvailability,
    rules::{Basis, CLUSTERS, Case, Check, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "config/rollback",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "Rollback is on without high availability, from whose data the operator would restore.",
        fix: "Set `high-availability.type: kubernetes` and `high-availability.storageDir`, or turn \
                rollback off.",
    },
    kinds: CLUSTERS,
    run,
};

const ROLLBACK: &str = "kubernetes.operator.deployment.rollback.enabled";

fn run(case: &Case, report: &mut Report) {
    let conf = &case.resource.conf;
    if conf.is(&[ROLLBACK], "true") && conf.high_availability() == HighAvailability::Off {
        let message = "Rollback is on and high availability is off, so the operator would refuse it.";
        report.at(case.resource.option_path(ROLLBACK), message).doubt(case.unless_in_defaults());
    }
}
