//! Reads `job.upgradeMode` and the checkpoint folder.

use crate::{
    flink::configuration::CHECKPOINT_DIR,
    rules::{Basis, Case, Check, JOBS, Report, Rule, Severity},
};

pub(in crate::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "state/checkpoint-dir",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "The upgrade mode is `savepoint` or `last-state`, and no checkpoint folder is set.",
        fix: "Set `state.checkpoints.dir`, or use `upgradeMode: stateless`.",
    },
    kinds: JOBS,
    run,
};

fn run(case: &Case, report: &mut Report) {
    let Some(mode @ ("savepoint" | "last-state")) =
        case.configured_job().and_then(|job| job["upgradeMode"].as_str())
    else {
        return;
    };
    if case.folder(CHECKPOINT_DIR).is_none() {
        let message = format!(
            "A `{mode}` upgrade needs a checkpoint folder and none is set, so the operator would refuse it."
        );
        report.at(case.resource.path("job.upgradeMode"), message).doubt(case.unless_in_defaults());
    }
}
