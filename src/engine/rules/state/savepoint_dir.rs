//! Reads the savepoint folder, and the four things that need one.

use crate::{
    engine::rules::{Basis, Check, JOBS, Report, Rule, Severity, Workload},
    flink::{configuration::SAVEPOINT_DIR, field, release},
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "state/savepoint-dir",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "No savepoint folder is set for savepoint upgrades, a savepoint nonce, periodic savepoints or \
                a maximum checkpoint age.",
        fix: "Set `state.savepoints.dir`.",
    },
    kinds: JOBS,
    run,
};

const PERIODIC: &str = "kubernetes.operator.periodic.savepoint.interval";
const MAX_AGE: &str = "kubernetes.operator.job.upgrade.last-state.max.allowed.checkpoint.age";

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    if !workload.has_configured_job() || spec.validator_sees(SAVEPOINT_DIR) {
        return;
    }
    let (path, what, doubt) = if spec.get(field::UPGRADE_MODE) == "savepoint" {
        (spec.path(field::UPGRADE_MODE), "A `savepoint` upgrade", None)
    } else if spec.has(field::SAVEPOINT_NONCE) {
        (spec.path(field::SAVEPOINT_NONCE), "A savepoint trigger", None)
    } else if spec.conf.get(PERIODIC).is_some() {
        (spec.option_path(PERIODIC), "A periodic savepoint", None)
    } else if spec.conf.get(MAX_AGE).is_some() && workload.operator_may(release::CHECKS_MAX_CHECKPOINT_AGE) {
        let doubt = workload.doubt_about_release(release::CHECKS_MAX_CHECKPOINT_AGE);
        (spec.option_path(MAX_AGE), "A maximum checkpoint age", doubt)
    } else {
        return;
    };
    let message =
        format!("{what} needs a savepoint folder and none is set, so the operator would refuse it.");
    report.at(path, message).doubt(workload.doubt_about_defaults()).doubt(doubt);
}
