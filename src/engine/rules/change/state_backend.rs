//! Compares `state.backend.type` with the spec that saved the state.

use crate::{
    engine::rules::{prelude::*, updates},
    flink::upgrade::Setting,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/state-backend",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "The state backend changes in an upgrade that restores a checkpoint or a native savepoint. Only the \
                backend that wrote those can read them.",
        fix: "Change the backend while the job runs, with `upgradeMode: savepoint` and the canonical savepoint format.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    updates::report_mismatch(workload, Setting::StateBackend, report);
}
