//! Compares `pipeline.max-parallelism` and the parallelism with the spec that saved the state.

use crate::{
    engine::rules::{prelude::*, updates},
    flink::upgrade::Setting,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "change/max-parallelism",
        severity: Severity::Deny,
        basis: Basis::Pods,
        cause: "A stateful job's maximum parallelism changes, or its parallelism rises above the maximum of its state. \
                The job would not come back, and a revert usually fails too.",
        fix: "Keep the maximum that the state has, and a parallelism within it. Another maximum needs \
              `upgradeMode: stateless`, which loses the state.",
    },
    kinds: JOBS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    updates::report_mismatch(workload, Setting::MaxParallelism, report);
}
