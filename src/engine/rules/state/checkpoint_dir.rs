//! Reads `job.upgradeMode` and the checkpoint directory.

use crate::{
    engine::rules::{directories, prelude::*},
    flink::configuration::CHECKPOINT_DIR,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "state/checkpoint-dir",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "The upgrade mode is `savepoint` or `last-state`, and no checkpoint directory is set.",
        fix: "Set `state.checkpoints.dir` to a directory that all pods reach, such as `s3://BUCKET/checkpoints`.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let Some(mode @ ("savepoint" | "last-state")) = workload.spec.string(field::UPGRADE_MODE)
    else {
        return;
    };
    if workload.has_configured_job() && !workload.spec.validator_sees(CHECKPOINT_DIR) {
        let message = format!(
            "The operator refuses a `{mode}` upgrade without a checkpoint directory, and {}.",
            directories::why_unseen(&workload.spec, CHECKPOINT_DIR)
        );
        report
            .at(workload.spec.path(field::UPGRADE_MODE), message)
            .doubt(workload.doubt_about_defaults());
    }
}
