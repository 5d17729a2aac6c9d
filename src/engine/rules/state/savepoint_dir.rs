//! Reads the savepoint directory, and the four things that need one.

use crate::{
    engine::rules::{directories, prelude::*},
    flink::{configuration::SAVEPOINT_DIR, release},
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "state/savepoint-dir",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "No savepoint directory is set for savepoint upgrades, a savepoint nonce, periodic savepoints or \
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
    let options = spec.validated_options();
    let (path, what, doubt) = if spec.get(field::UPGRADE_MODE) == "savepoint" {
        (
            spec.path(field::UPGRADE_MODE),
            "a `savepoint` upgrade",
            None,
        )
    } else if spec.has(field::SAVEPOINT_NONCE) {
        (
            spec.path(field::SAVEPOINT_NONCE),
            "a savepoint trigger",
            None,
        )
    } else if options.get(PERIODIC).is_some() {
        (spec.option_path(PERIODIC), "periodic savepoints", None)
    } else if options.get(MAX_AGE).is_some()
        && workload.operator_may(release::CHECKS_MAX_CHECKPOINT_AGE)
    {
        let doubt = workload.doubt_about_release(release::CHECKS_MAX_CHECKPOINT_AGE);
        (spec.option_path(MAX_AGE), "a maximum checkpoint age", doubt)
    } else {
        return;
    };
    let message = format!(
        "The operator refuses {what} without a savepoint directory, and {}.",
        directories::why_unseen(spec, SAVEPOINT_DIR)
    );
    report
        .at(path, message)
        .doubt(workload.doubt_about_defaults())
        .doubt(doubt);
}
