//! Reads the health check and deployment recovery options.

use crate::engine::rules::prelude::*;
use crate::flink::configuration::{HEALTH_CHECK, RECOVERY};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/health-check",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "The cluster health check is on and deployment recovery, by which it restarts a cluster, is \
                off.",
        fix: "Turn on `kubernetes.operator.jm-deployment-recovery.enabled`, or turn the health check off.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let conf = &workload.spec.conf;
    if conf.is(HEALTH_CHECK, "true") && conf.is(RECOVERY, "false") {
        let message = "The health check is on and deployment recovery is off, so the operator would refuse it.";
        report.at(workload.spec.option_path(HEALTH_CHECK[0]), message);
    }
}
