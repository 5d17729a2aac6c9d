//! Reads the health check and deployment recovery options.

use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::configuration::Names,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "config/health-check",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "The cluster health check is on and deployment recovery, by which it restarts a cluster, is \
                off.",
        fix: "Turn on `kubernetes.operator.jm-deployment-recovery.enabled`, or turn the health check off.",
    },
    kinds: CLUSTERS,
    run,
};

const HEALTH_CHECK: &str = "kubernetes.operator.cluster.health-check.enabled";
const RECOVERY: Names = &[
    "kubernetes.operator.jm-deployment-recovery.enabled",
    "kubernetes.operator.reconciler.jm-deployment-recovery.enabled",
];

fn run(workload: &Workload, report: &mut Report) {
    let conf = &workload.spec.conf;
    if conf.is(&[HEALTH_CHECK], "true") && conf.is(RECOVERY, "false") {
        let message =
            "The health check is on and deployment recovery is off, so the operator would refuse it.";
        report.at(workload.spec.option_path(HEALTH_CHECK), message);
    }
}
