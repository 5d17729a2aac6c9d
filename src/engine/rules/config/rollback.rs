//! Reads the rollback option and the HA type.

use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::HighAvailability,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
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

fn run(workload: &Workload, report: &mut Report) {
    let conf = &workload.spec.conf;
    if conf.is(&[ROLLBACK], "true") && conf.high_availability() == HighAvailability::Off {
        let message = "Rollback is on and high availability is off, so the operator would refuse it.";
        report.at(workload.spec.option_path(ROLLBACK), message).doubt(workload.doubt_about_defaults());
    }
}
